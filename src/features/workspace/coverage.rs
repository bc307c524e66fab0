//! Which of the files that git does not track have their versions kept, so that undo covers them.

use std::collections::{BTreeMap, BTreeSet};

use super::apply::is_private;
use super::git::Failure;
use super::listing::{Listing, with_folders};
use super::rebuilt::{RebuiltFolders, is_mark};
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, Stat};
use crate::kernel::layout::{Layout, STATE_FOLDER};

pub(super) const MAX_FILE_BYTES: u64 = 64 << 20;
pub(super) const MAX_UNTRACKED_BYTES: u64 = 512 << 20;
const MAX_IGNORED_BYTES: u64 = 256 << 20;
/// The most entries that are looked at in one ignored folder, and in all of them.
const MAX_FOLDER_ENTRIES: usize = 2_000;
const MAX_ENTRIES: usize = 10_000;

/// Paths are relative to the tree.
#[derive(Clone, Default)]
pub struct Coverage {
    pub kept_ignored: BTreeSet<String>,
    /// Files and folders that are too large, each with a stamp that changes with it.
    pub unkept: BTreeMap<String, String>,
    /// The kept files that only their owner may read, which git does not record.
    pub private: BTreeSet<String>,
    /// What a tool can make again, and our own folders.
    pub passed_over: BTreeSet<String>,
}

pub(super) type Files = Vec<(String, Entry)>;

impl Coverage {
    /// Takes the untracked files that are too large out of the listing.
    pub async fn limit_untracked(host: &Host, tree: &str, listing: &mut Listing) -> Result<Self, Failure> {
        let mut coverage = Self::default();
        let files = entries(host, tree, listing.untracked.iter()).await?;
        coverage.keep_smallest(files, MAX_UNTRACKED_BYTES);
        if !coverage.unkept.is_empty() {
            listing.untracked.retain(|file| !coverage.unkept.contains_key(file));
            listing.files.retain(|file| !coverage.unkept.contains_key(file));
            listing.too_large.extend(coverage.unkept.keys().cloned());
        }
        Ok(coverage)
    }

    pub async fn add_ignored(&mut self, host: &Host, layout: &Layout, listing: &Listing) -> Result<(), Failure> {
        let cache = path::below(&layout.tree, &layout.cache_folder()).map(str::to_owned);
        let is_ours = |name: &str| {
            let holds_cache = |cache: &String| path::is_within(name, cache) || path::is_within(cache, name);
            name.split('/').any(|part| part == STATE_FOLDER) || cache.as_ref().is_some_and(holds_cache)
        };
        let (ours, others): (Vec<_>, Vec<_>) = listing.ignored.iter().partition(|name| is_ours(name));
        self.passed_over.extend(ours.into_iter().cloned());
        let mut files = Files::new();
        let mut room = MAX_ENTRIES;
        let mut rebuilt = RebuiltFolders::new(host, &layout.tree, listing);
        for (name, entry) in entries(host, &layout.tree, others.into_iter()).await? {
            let is_folder = entry.kind == EntryKind::Folder && !entry.is_link;
            let mut is_rebuilt = false;
            for folder in with_folders(&name).filter(|folder| is_folder || *folder != name) {
                is_rebuilt = is_rebuilt || rebuilt.contains(folder).await;
            }
            if is_rebuilt {
                self.passed_over.insert(name);
            } else if !is_folder {
                files.push((name, entry));
            } else if let Some(inside) = self.walk(host, &layout.tree, &name, room, &mut rebuilt).await {
                room = room.saturating_sub(inside.len());
                files.extend(inside);
            } else {
                self.unkept.insert(name, stamp(&entry));
            }
        }
        self.kept_ignored = self.keep_smallest(files, MAX_IGNORED_BYTES);
        Ok(())
    }

    /// Nothing if it has more entries than `room` or a folder may have, or cannot be read.
    async fn walk(
        &mut self,
        host: &Host,
        tree: &str,
        top: &str,
        room: usize,
        rebuilt: &mut RebuiltFolders<'_>,
    ) -> Option<Files> {
        let mut room = room.min(MAX_FOLDER_ENTRIES);
        let mut files = Files::new();
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let entries = host.list(&path::join(tree, &folder)).await.ok()?;
            if entries.iter().any(|entry| is_mark(&entry.name)) {
                self.passed_over.insert(folder);
                continue;
            }
            room = room.checked_sub(entries.len())?;
            for entry in entries {
                let name = path::join(&folder, &entry.name);
                if entry.name == ".git" || (entry.kind == EntryKind::Folder && rebuilt.contains(&name).await) {
                    self.passed_over.insert(name);
                } else if entry.kind == EntryKind::Folder && !entry.is_link {
                    folders.push(name);
                } else {
                    files.push((name, entry));
                }
            }
        }
        Some(files)
    }

    /// The smallest come first, since that keeps the most files.
    pub(super) fn keep_smallest(&mut self, mut files: Files, mut room: u64) -> BTreeSet<String> {
        let size = |entry: &Entry| if entry.is_link { 0 } else { entry.size };
        files.retain(|(_, entry)| entry.is_link || entry.kind == EntryKind::File);
        files.sort_by_key(|(_, entry)| size(entry));
        let mut kept = BTreeSet::new();
        for (file, entry) in files {
            if size(&entry) <= MAX_FILE_BYTES.min(room) {
                room -= size(&entry);
                self.private.extend(is_private(&entry).then(|| file.clone()));
                kept.insert(file);
            } else {
                self.unkept.insert(file, stamp(&entry));
            }
        }
        kept
    }

    /// Whether the versions of this file are not kept, for whatever reason.
    pub fn lacks(&self, file: &str) -> bool {
        super::listing::with_folders(file).any(|path| self.unkept.contains_key(path) || self.passed_over.contains(path))
    }
}

pub(super) fn stamp(entry: &Entry) -> String {
    format!("{} {}", entry.size, entry.changed_at)
}

pub(super) async fn entries<'a>(
    host: &Host,
    tree: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<Files, Failure> {
    let paths: Vec<String> = names.clone().map(|name| path::join(tree, name)).collect();
    if paths.is_empty() {
        return Ok(Files::new());
    }
    let found = host.request(Stat { paths }).await?;
    Ok(names.zip(found).filter_map(|(name, entry)| Some((name.clone(), entry?))).collect())
}
