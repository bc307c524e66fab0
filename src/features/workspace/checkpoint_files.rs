//! Where checkpoints are journaled: in the cache, beside the versions of files that they name.

use crate::base::path;
use crate::host::files::{Entry, EntryKind};
use crate::host::{Host, HostResult};

pub const EXTENSION: &str = ".jsonl";

pub fn path_of(cache: &str, name: &str) -> String {
    path::join(&path::join(cache, "checkpoints"), name)
}

/// The journals in a tree's cache folder, by name.
pub async fn list(host: &Host, cache: &str) -> HostResult<Vec<Entry>> {
    let mut entries = host.list(&path::join(cache, "checkpoints")).await?;
    entries.retain(|entry| entry.kind == EntryKind::File && entry.name.ends_with(EXTENSION));
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}
