//! Whether a command that throws files or edits away would take anything that is not its run's own.
//!
//! It is always the user's tree that is looked at. A worktree began as a copy of it, so what only the
//! worktree has is its step's, and the rest would be lost at the merge.

use std::collections::BTreeSet;

use super::Workspace;
use super::git::{Failure, Git};
use super::listing::Listing;
use super::patch::{Patches, content_id};
use super::rebuilt::is_named_like_output;
use super::worktree::Worktree;
use crate::base::{glob, path, text};
use crate::features::guard::Discarding;
use crate::features::guard::shell::is_cache_name;
use crate::host::files::{EntryKind, Stat};
use crate::kernel::layout::STATE_FOLDER;

/// One discarding part of a command, by paths in the user's tree.
struct PlannedDiscard<'a> {
    discard: &'a Discarding,
    places: Option<Vec<String>>,
    folders: Vec<String>,
    /// Ignored files in a worktree are copies.
    is_in_worktree: bool,
    of_run: &'a Patches,
}

impl PlannedDiscard<'_> {
    fn covers(&self, file: &str) -> bool {
        self.places.as_ref().is_none_or(|places| places.iter().any(|place| holds(place, file) || holds(file, place)))
    }
}

fn holds(folder: &str, file: &str) -> bool {
    folder.is_empty() || path::is_within(folder, file)
}

impl Workspace<'_> {
    /// A clause for a question, if the user should be asked.
    pub async fn loss(&self, discard: &Discarding, worktree: Option<&Worktree>, of_run: &Patches) -> Option<String> {
        let tree = worktree.map_or(&self.layout.tree, |worktree| &worktree.layout.tree);
        let inside =
            |paths: &[String]| paths.iter().filter_map(|it| path::below(tree, it)).map(str::to_owned).collect();
        let (places, folders): (Option<Vec<String>>, Vec<String>) =
            (discard.places.as_deref().map(inside), inside(&discard.folders));
        // The guard asks about what is outside the tree.
        if places.as_ref().unwrap_or(&folders).is_empty() {
            return None;
        }
        if discard.stashes || discard.extent.stash {
            match self.takes_users_stash(discard, of_run).await {
                Ok(false) => {}
                Ok(true) => return Some("it would take away an entry of your stash".into()),
                Err(_) => return Some(discard.reason.clone()),
            }
        }
        let planned = PlannedDiscard { discard, places, folders, is_in_worktree: worktree.is_some(), of_run };
        let lost =
            if discard.extent.tracked { self.removed_by(&planned).await } else { self.reverted_by(&planned).await };
        let Ok(lost) = lost else { return Some(discard.reason.clone()) };
        let is_deleted_file = |named: &String| of_run.paths().any(|file| path::join(tree, file) == *named);
        if !lost.is_empty() {
            Some(format!("it would discard what is not this run's own: {}", text::short_list(lost, 6)))
        } else {
            (!discard.possible_commits.iter().all(is_deleted_file))
                .then(|| "it may move HEAD, which undo does not take back".into())
        }
    }

    /// A stash with nothing to keep makes no entry, so the pop after it gets the one that was there.
    async fn takes_users_stash(&self, discard: &Discarding, of_run: &Patches) -> Result<bool, Failure> {
        let git = Git::new(self.host, &self.layout.tree);
        let entries = git.run(&["stash", "list", "--format=%H"]).await?;
        // Every command that stashes is judged here first, so the first look sees only the user's entries.
        let users = self.users_stash.get_or_init(|| entries.clone());
        if !discard.extent.stash || !entries.lines().next().is_some_and(|latest| users.contains(latest)) {
            return Ok(false);
        }
        let has_edits = of_run.each().iter().flat_map(|patch| patch.0.values()).any(|(before, _)| before.is_some());
        Ok(!(discard.follows_stashing && has_edits && !git.run(&["status", "--porcelain", "-uno"]).await?.is_empty()))
    }

    /// What a recursive delete would take. A whole folder of tracked files counts, even if git has them all.
    async fn removed_by(&self, planned: &PlannedDiscard<'_>) -> Result<BTreeSet<String>, Failure> {
        let places = planned.places.clone().unwrap_or_else(|| planned.folders.clone());
        let entries = self.host.request(Stat { paths: places.iter().map(|it| self.in_tree(it)).collect() }).await?;
        let present: Vec<_> = places.iter().zip(entries).filter_map(|(place, entry)| Some((place, entry?))).collect();
        if present.is_empty() {
            return Ok(BTreeSet::new());
        }
        self.need_processes()?;
        let listing = Listing::of_tree(self.host, self.layout).await?;
        let mut files = Vec::new();
        let mut others = Vec::new();
        let mut single = Vec::new();
        for (place, entry) in present {
            let within = |file: &&String| holds(place, file);
            if entry.kind != EntryKind::Folder && listing.staged.contains_key(place) {
                single.push(place.clone());
            } else if listing.files.iter().any(|file| within(&file)) {
                files.extend(listing.files.iter().filter(within).map(String::as_str));
                others.extend(listing.ignored.iter().filter(within).cloned());
            } else {
                others.push(place.clone());
                others.extend(listing.ignored.iter().filter(within).cloned());
            }
        }
        let names = &planned.discard.names;
        if !names.is_empty() {
            let fits =
                |file: &str| file.split('/').any(|name| names.iter().any(|pattern| glob::matches(pattern, name)));
            files.retain(|file| fits(file));
            single.retain(|file| fits(file));
            // What is in an ignored folder is not listed, so it may hold such names.
            let paths = others.iter().map(|entry| self.in_tree(entry)).collect();
            let mut found = self.host.request(Stat { paths }).await?.into_iter();
            let may_hold =
                |entry: &str| !entry.split('/').any(|name| is_named_like_output(name) || name == STATE_FOLDER);
            others.retain(|entry| {
                (found.next().flatten().is_some_and(|it| it.kind == EntryKind::Folder) && may_hold(entry))
                    || fits(entry)
            });
        }
        let paths = files.iter().map(|file| self.in_tree(file)).collect();
        let mut found = self.host.request(Stat { paths }).await?.into_iter();
        files.retain(|file| {
            found.next().flatten().is_some() && (listing.staged.contains_key(*file) || !is_in_cache(file))
        });
        let own = self.made_by_run(&files, planned.of_run).await?;
        let mut lost: BTreeSet<String> =
            files.into_iter().filter(|file| !own.contains(*file)).map(str::to_owned).collect();
        if !planned.is_in_worktree {
            lost.extend(self.older_than_run(others).await?);
        }
        if !single.is_empty() {
            lost.extend(
                self.reverted_by(&PlannedDiscard {
                    places: Some(single),
                    folders: planned.folders.clone(),
                    ..*planned
                })
                .await?,
            );
        }
        Ok(lost)
    }

    /// The uncommitted work that git would put aside or overwrite.
    async fn reverted_by(&self, planned: &PlannedDiscard<'_>) -> Result<BTreeSet<String>, Failure> {
        let extent = planned.discard.extent;
        let mut changed = Vec::new();
        let mut ignored = Vec::new();
        if !(extent.edits || extent.untracked) {
            return Ok(BTreeSet::new());
        }
        for folder in &planned.folders {
            // It may be in a nested repository, or in a folder that the command has yet to make.
            let mut repository = None;
            for above in
                path::ancestors(&self.in_tree(folder)).filter(|above| path::is_within(&self.layout.tree, above))
            {
                if self.host.stat(&path::join(above, ".git")).await?.is_some() {
                    repository = Some(above.to_owned());
                    break;
                }
            }
            let repository = repository.ok_or_else(|| Failure("there is no repository".into()))?;
            let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"];
            let status = Git::new(self.host, &repository).run(&status).await?;
            for (state, name) in status.split_terminator('\0').filter_map(|entry| entry.split_at_checked(3)) {
                let file =
                    path::shorten(&self.layout.tree, &path::resolve(&repository, &format!("./{name}"))).to_owned();
                match state {
                    _ if !planned.covers(&file) => {}
                    "!! " => ignored.extend((extent.ignored && !planned.is_in_worktree).then_some(file)),
                    "?? " => changed.extend((extent.untracked && !is_in_cache(&file)).then_some(file)),
                    _ => changed.extend(extent.edits.then_some(file)),
                }
            }
        }
        let files: Vec<&str> = changed.iter().map(String::as_str).collect();
        let made = self.made_by_run(&files, planned.of_run).await?;
        let edited = self.wholly_the_runs(&files, planned.of_run).await?;
        let moved = |file: &String| is_moved_here(file, planned.of_run);
        changed.retain(|file| !(made.contains(file) || (edited.contains(file) && !moved(file))));
        Ok(changed.into_iter().chain(self.older_than_run(ignored).await?).collect())
    }

    /// Those of the files that were not there before the run, and that nobody else has changed.
    async fn made_by_run(&self, files: &[&str], of_run: &Patches) -> Result<BTreeSet<String>, Failure> {
        let is_added = |file: &&str| {
            of_run.each().first().and_then(|first| first.0.get(*file)).is_some_and(|(before, _)| before.is_none())
        };
        let added = files.iter().copied().filter(|file| is_added(file) && !is_moved_here(file, of_run));
        self.as_the_run_left(added.collect(), of_run).await
    }

    /// Of these ignored files and folders, those that the user had. Caches do not count.
    async fn older_than_run(&self, mut entries: Vec<String>) -> Result<Vec<String>, Failure> {
        entries.retain(|entry| !is_in_cache(entry));
        let paths = entries.iter().map(|entry| self.in_tree(entry)).collect();
        let mut found = self.host.request(Stat { paths }).await?.into_iter();
        let is_old = |born: Option<f64>| born.is_none_or(|born| born < self.opened_at as f64);
        entries.retain(|_| found.next().flatten().is_some_and(|entry| is_old(entry.dates_from)));
        Ok(entries)
    }

    fn in_tree(&self, file: &str) -> String {
        path::resolve(&self.layout.tree, &format!("./{file}"))
    }
}

fn is_in_cache(file: &str) -> bool {
    file.split('/').any(is_cache_name) || file.contains("node_modules/.cache")
}

/// Whether the run has given this file the content or the name of one that it took away elsewhere.
fn is_moved_here(file: &str, of_run: &Patches) -> bool {
    let changes = || of_run.each().iter().flat_map(|patch| &patch.0);
    let Some(content) = of_run.each().first().and_then(|first| content_id(&first.0.get(file)?.1)) else { return false };
    let is_origin =
        |other: &str, before| content_id(before) == Some(content) || path::file_name(other) == path::file_name(file);
    changes().any(|(other, (before, after))| after.is_none() && is_origin(other, before))
}
