//! Ignored files and folders that go along when a step moves their folder, and go back with it.
//!
//! They are the user's own and are only ever renamed, so none is replaced or removed and their size
//! does not matter. Renaming them a second time does nothing, which lets a resume finish the job.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::coverage::Coverage;
use super::git::Failure;
use super::listing::{Listing, with_folders};
use super::patch::Patches;
use super::preparation::programs;
use super::protected::is_protected;
use super::worktree::Work;
use crate::base::{path, text};
use crate::host::files::{EntryKind, Move};

/// Paths are relative to the tree. It is journaled, so this is a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub from: String,
    pub to: String,
    /// It belongs at `to` while its step has a change in this folder. Empty for the whole tree.
    pub folder: String,
}

impl Relocation {
    pub fn goes_with<'a>(&self, mut changed: impl Iterator<Item = &'a str>) -> bool {
        changed.any(|file| self.folder.is_empty() || path::is_within(&self.folder, file))
    }

    pub fn reversed(&self) -> Self {
        Self { from: self.to.clone(), to: self.from.clone(), folder: self.folder.clone() }
    }
}

#[derive(Default)]
pub struct Relocated {
    pub moved: Vec<Relocation>,
    /// The paths that could not be moved, each with the reason.
    stuck: Vec<String>,
}

impl Relocated {
    pub fn describe_moved(&self) -> Option<String> {
        let moves = text::short_list(self.moved.iter().map(|it| format!("{} to {}", it.from, it.to)), 10);
        (!moves.is_empty()).then(|| format!("Ignored files were moved along: {moves}."))
    }

    pub fn describe_stuck(&self) -> Option<String> {
        let stuck = text::short_list(&self.stuck, 10);
        (!stuck.is_empty()).then(|| format!("Ignored files could not be moved along, and stay: {stuck}."))
    }
}

impl Workspace<'_> {
    /// What must move in the main tree with this work. Asked before its merge, which may change what git ignores.
    pub async fn relocations_for(&self, work: &Work) -> Result<Vec<Relocation>, Failure> {
        if work.renames.0.is_empty() {
            return Ok(Vec::new());
        }
        let ignored = Listing::of_tree(self.host, self.layout).await?.ignored;
        let is_in_ignored = |file: &&String| with_folders(file).any(|it| it != *file && ignored.contains(it));
        // What leaves an ignored folder does so before that folder moves.
        let sources = work.renames.0.keys().rev().filter(is_in_ignored).chain(&ignored);
        let relocation = |from: &String| {
            let folder = work.renames.nearest(from)?.1;
            let to = work.renames.place_of(from);
            let has_changes = work.patch.paths().any(|file| path::is_within(folder, file));
            let folder = if has_changes { folder.clone() } else { String::new() };
            (to != *from && !is_protected(from) && !is_protected(&to)).then(|| Relocation {
                from: from.clone(),
                to,
                folder,
            })
        };
        Ok(sources.filter_map(relocation).collect())
    }

    /// What went along, unrecorded, when these changes moved folders in the main tree: all that is in the new
    /// folder, was there before `since`, and has no versions kept. `seen` is what changed during the run.
    pub async fn relocations_behind(&self, changes: &Patches, seen: &BTreeSet<String>, since: u64) -> Vec<Relocation> {
        let mut found = Vec::new();
        for (from, to) in moved_folders(changes) {
            if matches!(self.host.stat(&path::join(&self.layout.tree, from)).await, Ok(None)) {
                let unrecorded = self.unrecorded_in(to, changes, seen, since).await.unwrap_or_default();
                found.extend(unrecorded.into_iter().map(|file| Relocation {
                    from: format!("{from}{}", &file[to.len()..]),
                    to: file,
                    folder: to.into(),
                }));
            }
        }
        found
    }

    /// Nothing if an old file in it shows that the folder was there before, and so was not moved there.
    async fn unrecorded_in(
        &self,
        top: &str,
        changes: &Patches,
        seen: &BTreeSet<String>,
        since: u64,
    ) -> Option<Vec<String>> {
        let host = self.host;
        let tree = &self.layout.tree;
        let mut listing = Listing::of_tree(host, self.layout).await.ok()?;
        let mut coverage = Coverage::limit_untracked(host, tree, &mut listing).await.ok()?;
        coverage.add_ignored(host, self.layout, &listing).await.ok()?;
        let changed: BTreeSet<&str> = changes.paths().flat_map(with_folders).collect();
        let kept = listing.files.iter().chain(&coverage.kept_ignored);
        let unmoved: BTreeSet<&str> = kept.filter(|it| !seen.contains(*it)).flat_map(|it| with_folders(it)).collect();
        let mut found = Vec::new();
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in host.list(&path::join(tree, &folder)).await.ok()? {
                let file = path::join(&folder, &entry.name);
                if changed.contains(file.as_str()) {
                    folders.extend((entry.kind == EntryKind::Folder && !entry.is_link).then_some(file));
                } else if entry.dates_from.is_some_and(|time| time < since as f64) && !is_protected(&file) {
                    if unmoved.contains(file.as_str()) {
                        return None;
                    }
                    found.push(file);
                }
            }
        }
        Some(found)
    }

    /// Renames them in `tree`, which is the main tree or a worktree. One that is not at its old place is passed over.
    pub async fn relocate(&self, tree: &str, mut waiting: Vec<Relocation>) -> Relocated {
        let mut outcome = Relocated::default();
        // One rename may make room for another, or bring the path that another moves on.
        loop {
            let moved_before = outcome.moved.len();
            outcome.stuck.clear();
            for relocation in std::mem::take(&mut waiting) {
                match self.rename(tree, &relocation).await {
                    Ok(true) => outcome.moved.push(relocation),
                    unmoved => {
                        outcome.stuck.extend(unmoved.err().map(|why| format!("{} ({why})", relocation.from)));
                        waiting.push(relocation);
                    }
                }
            }
            if outcome.moved.len() == moved_before {
                break;
            }
        }
        let above = outcome.moved.iter().flat_map(|it| with_folders(&it.from).filter(|folder| *folder != it.from));
        let above = above.collect::<BTreeSet<_>>().into_iter().rev().map(|folder| path::join(tree, folder));
        let emptied: Vec<String> = above.filter(|folder| !path::is_within(folder, &self.layout.facts.cwd)).collect();
        programs::remove_if_empty(self.host, &emptied).await;
        outcome
    }

    /// Makes one rename, and returns whether there was anything to rename.
    async fn rename(&self, tree: &str, relocation: &Relocation) -> Result<bool, Failure> {
        let [from, to] = [&relocation.from, &relocation.to].map(|file| path::resolve(tree, file));
        if self.host.stat(&from).await?.is_none() {
            return Ok(false);
        }
        // A journal can come with a repository, and a step can have made a link.
        for file in [&from, &to] {
            let folder = path::parent(file).unwrap_or_default();
            let is_open = path::below(tree, file).is_some_and(|inner| !inner.is_empty() && !is_protected(inner));
            if !is_open || self.host.resolve(folder).await?.path != folder {
                return Err(Failure(format!("{} is no plain place in the project", path::shorten(tree, file))));
            }
        }
        if self.host.stat(&to).await?.is_some() {
            return Err(Failure(format!("{} is taken", relocation.to)));
        }
        self.host.request(Move { from, to }).await?;
        Ok(true)
    }
}

/// The folders from which files went, each with one in which files of the same inner paths came. Outer ones are first.
fn moved_folders(changes: &Patches) -> BTreeSet<(&str, &str)> {
    let all = || changes.each().iter().flat_map(|patch| &patch.0);
    let mut deleted = BTreeMap::<&str, Vec<&str>>::new();
    for (file, _) in all().filter(|(_, (_, after))| after.is_none()) {
        deleted.entry(path::file_name(file)).or_default().push(file);
    }
    let mut folders = BTreeSet::new();
    for (new, versions) in all().filter(|(_, (before, _))| before.is_none()) {
        let namesakes = deleted.get(path::file_name(new)).map_or(&[][..], Vec::as_slice);
        let had_content =
            |old: &str| changes.each().iter().any(|it| it.0.get(old).is_some_and(|it| it.0 == versions.1));
        let shared = |old: &str| old.rsplit('/').zip(new.rsplit('/')).take_while(|(a, b)| a == b).count();
        let Some(old) = namesakes.iter().copied().max_by_key(|old| (had_content(old), shared(old))) else { continue };
        let above = |file| with_folders(file).collect::<Vec<_>>().into_iter().rev().skip(1);
        folders.extend(above(old).zip(above(new)).take(shared(old)));
    }
    folders
}
