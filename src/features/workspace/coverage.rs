//! Which of the files that git does not track have their versions kept, so that undo covers them.

use std::collections::{BTreeMap, BTreeSet};

use super::apply::is_private;
use super::git::Failure;
use super::listing::{Listing, with_folders};
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, Stat};
use crate::kernel::layout::{Layout, STATE_FOLDER};

const MAX_FILE_BYTES: u64 = 64 << 20;
pub(super) const MAX_UNTRACKED_BYTES: u64 = 512 << 20;
const MAX_IGNORED_BYTES: u64 = 256 << 20;
/// The most entries that are looked at in one ignored folder, and in all of them.
const MAX_FOLDER_ENTRIES: usize = 2_000;
const MAX_ENTRIES: usize = 10_000;

/// Ignored folders of these names hold what a package manager or a build can make again.
const REBUILT_FOLDERS: &str = "node_modules bower_components .pnpm-store .venv venv .tox .nox .eggs __pycache__ \
    .pytest_cache .mypy_cache .ruff_cache .hypothesis htmlcov vendor Pods target dist build _build out obj coverage \
    .nyc_output .cache .next .nuxt .svelte-kit .turbo .parcel-cache .gradle .terraform .dart_tool";
/// A folder with one of these entries can be made again by a package manager or a build, whatever its name.
const MARKS_OF_REBUILT: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];

pub(super) fn is_rebuilt_folder(name: &str) -> bool {
    REBUILT_FOLDERS.split_whitespace().any(|known| known == name)
}

/// Some are made again too, but a worktree needs them.
pub(super) fn is_passed_over(name: &str) -> bool {
    is_rebuilt_folder(name) || name == ".yarn" || name.ends_with(".egg-info")
}

/// A folder of sources may have a build folder's name. A placeholder that keeps it in git is no source.
fn has_sources(listing: &Listing, folder: &str) -> bool {
    let prefix = format!("{folder}/");
    let mut inside = listing.files.range(prefix.clone()..).take_while(|file| file.starts_with(&prefix));
    inside.any(|file| !path::file_name(file).starts_with(".git"))
}

/// Paths are relative to the tree.
#[derive(Default)]
pub struct Coverage {
    pub kept_ignored: BTreeSet<String>,
    /// Files and folders that are too large, each with a stamp that changes with it.
    pub unkept: BTreeMap<String, String>,
    /// The kept files that only their owner may read, which git does not record.
    pub private: BTreeSet<String>,
    /// Dependency and build folders, and our own.
    pub passed_over: BTreeSet<String>,
}

type Files = Vec<(String, Entry)>;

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
        for (name, entry) in entries(host, &layout.tree, others.into_iter()).await? {
            let is_folder = entry.kind == EntryKind::Folder && !entry.is_link;
            let is_rebuilt = |folder: &str| is_passed_over(path::file_name(folder)) && !has_sources(listing, folder);
            if with_folders(&name).filter(|folder| is_folder || *folder != name).any(is_rebuilt) {
                self.passed_over.insert(name);
            } else if !is_folder {
                files.push((name, entry));
            } else if let Some(inside) = self.walk(host, &layout.tree, &name, room.min(MAX_FOLDER_ENTRIES)).await {
                room = room.saturating_sub(inside.len());
                files.extend(inside);
            } else {
                self.unkept.insert(name, stamp(&entry));
            }
        }
        self.kept_ignored = self.keep_smallest(files, MAX_IGNORED_BYTES);
        Ok(())
    }

    /// Nothing if it has more entries than `room`, or cannot be read.
    async fn walk(&mut self, host: &Host, tree: &str, top: &str, mut room: usize) -> Option<Files> {
        let mut files = Files::new();
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let entries = host.list(&path::join(tree, &folder)).await.ok()?;
            if entries.iter().any(|entry| MARKS_OF_REBUILT.contains(&entry.name.as_str())) {
                self.passed_over.insert(folder);
                continue;
            }
            room = room.checked_sub(entries.len())?;
            for entry in entries {
                let name = path::join(&folder, &entry.name);
                if entry.name == ".git" || (entry.kind == EntryKind::Folder && is_passed_over(&entry.name)) {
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
    fn keep_smallest(&mut self, mut files: Files, mut room: u64) -> BTreeSet<String> {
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

fn stamp(entry: &Entry) -> String {
    format!("{} {}", entry.size, entry.changed_at)
}

async fn entries<'a>(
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
