//! The host in memory, and what scripts it.

pub mod disk;
pub mod engram_server;
mod kept_requests;
pub mod manual;
pub mod script;
pub mod session;
pub mod world;
