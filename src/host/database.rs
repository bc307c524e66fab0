//! Ports for SQLite files. Their pages are read and written by synchronous imports (`bridge::vfs`).

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Null if there is no such file. A link is an error.
#[derive(Serialize, TS)]
pub struct Identify {
    pub path: String,
}

#[derive(Deserialize, TS)]
pub struct DatabaseFile {
    /// Changes when another file takes this one's place.
    pub identity: String,
    /// The name to open it by.
    pub location: String,
}

/// Held like `files.lock`. It keeps out other Pis, and any program that uses SQLite itself.
/// A lock for writing also makes the file.
#[derive(Serialize, TS)]
pub struct LockDatabase {
    pub path: String,
    pub write: bool,
}
