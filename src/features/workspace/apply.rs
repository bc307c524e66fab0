//! Changing the user's files: whole, or not at all.

use std::collections::BTreeSet;

use futures::future::LocalBoxFuture;
use futures::{FutureExt, TryFutureExt};

use super::git::Failure;
use super::listing::{Listing, with_folders};
use super::patch::{Patch, Version};
use super::store::{Index, Store};
use crate::base::{path, text};
use crate::host::files::{Entry, EntryKind, SetPermissions, WriteMode};

/// How git says that it has written nothing, because a file is not as it was read.
const REFUSALS: [&str; 4] = ["not uptodate", "would be overwritten", "would be removed", "would lose untracked"];

const PRIVATE: u32 = 0o700;
const PRIVATE_FOLDER: &str = "private";

/// A callback that is told of a change just before it is made. If it fails, the change is not made.
pub type Announce<'a> = &'a dyn Fn(Patch) -> LocalBoxFuture<'a, Result<(), Failure>>;

pub(super) fn unannounced<'a>(_: Patch) -> LocalBoxFuture<'a, Result<(), Failure>> {
    std::future::ready(Ok(())).boxed_local()
}

impl Store {
    /// Takes the main tree from `from`, which the index has just read, to `to`. After the outer failure
    /// the tree is as it was. After the inner one nobody knows.
    pub(super) async fn apply(
        &self,
        index: &Index,
        listing: &Listing,
        [from, to]: [&str; 2],
        announce: Announce<'_>,
    ) -> Result<Result<Patch, Failure>, Failure> {
        let patch = self.compare(from, to).await?;
        if let Some(file) = ignored_in_the_way(index, listing, &patch).await? {
            return Err(Failure(format!("{file}, which git ignores, is in the way")));
        }
        self.keep(std::slice::from_ref(&patch)).await?;
        let permissions = index.stat(patch.paths()).await?;
        announce(patch.clone()).await?;
        // Git checks first that no file has changed since it was read. What fails later, it only reports.
        let outcome = index.git.clone().with("LC_ALL", "C").run(&["read-tree", "-m", "-u", from, to]).await;
        if let Err(failure) = &outcome
            && REFUSALS.iter().any(|words| failure.0.contains(words))
        {
            return Err(failure.clone());
        }
        // The tree may have changed by now, so a plain failure would no longer be true.
        let check = || self.whole_or_nothing(index, &patch, [from, to], outcome.is_err()).boxed_local();
        let missed = match check().or_else(|_| check()).await {
            Ok(missed) => missed,
            Err(failure) => return Ok(Err(failure)),
        };
        self.restore_permissions(&patch, permissions).await;
        if missed.is_empty() {
            return Ok(Ok(patch));
        }
        let cause = outcome.err().map(|failure| format!(": {failure}")).unwrap_or_default();
        Err(Failure(format!("{} could not be changed{cause}", text::short_list(missed.paths(), 5))))
    }

    /// Returns the files that git has not written. If there are any, the rest of the change is taken back.
    async fn whole_or_nothing(
        &self,
        index: &Index,
        patch: &Patch,
        [from, to]: [&str; 2],
        has_git_failed: bool,
    ) -> Result<Patch, Failure> {
        index.read(patch.paths().collect()).await?;
        let reached = index.write_tree().await?;
        let missed = self.compare(&reached, to).await?;
        if !missed.is_empty() {
            // Unless git has failed, an unexpected content was saved by someone in this very moment, and stays.
            let mut written = self.compare(from, &reached).await?;
            let is_as_meant = |file: &String, now: &Version| patch.0.get(file).is_some_and(|(_, meant)| meant == now);
            written.0.retain(|file, (_, now)| has_git_failed || now.is_none() || is_as_meant(file, now));
            index
                .git
                .run(&["read-tree", "-m", "-u", &reached, &self.overlay(Some(&reached), &written.reversed()).await?])
                .await?;
        }
        Ok(missed)
    }

    pub(super) async fn remember_as_private(&self, version: &str) {
        let mark = path::join(&self.file(PRIVATE_FOLDER), version);
        self.host.write(&mark, String::new(), WriteMode::Replace).await.ok();
    }

    /// Git writes a file anew, and knows only whether it is executable. A private file that goes is
    /// remembered by its content, for when it comes back under this name or another.
    async fn restore_permissions(&self, patch: &Patch, entries: Vec<Option<Entry>>) {
        let folder = self.file(PRIVATE_FOLDER);
        let mut private: BTreeSet<String> =
            self.host.list(&folder).await.unwrap_or_default().into_iter().map(|it| it.name).collect();
        for ((before, after), entry) in patch.0.values().zip(&entries) {
            if let (Some(version), None, true) = (before, after, entry.as_ref().is_some_and(is_private)) {
                self.remember_as_private(version).await;
                private.insert(version.clone());
            }
        }
        let earlier = entries.into_iter().map(|it| it.filter(|it| !it.is_link)?.permissions);
        for ((file, versions), earlier) in patch.0.iter().zip(earlier) {
            let permissions = match versions {
                (_, Some(after)) if private.contains(after) => {
                    Some(if after.starts_with("100755") { PRIVATE } else { 0o600 })
                }
                (Some(before), Some(after)) if before.get(..6) == after.get(..6) => earlier,
                _ => None,
            };
            if let Some(permissions) = permissions {
                self.host.request(SetPermissions { path: path::join(&self.tree, file), permissions }).await.ok();
            }
        }
    }
}

pub(super) fn is_private(entry: &Entry) -> bool {
    !entry.is_link && entry.permissions.is_some_and(|permissions| permissions & !PRIVATE == 0)
}

fn added(patch: &Patch) -> impl Iterator<Item = &str> {
    patch.0.iter().filter(|(_, (before, _))| before.is_none()).map(|(file, _)| file.as_str())
}

/// Git would overwrite it without a word, and the store has no copy.
async fn ignored_in_the_way(index: &Index, listing: &Listing, patch: &Patch) -> Result<Option<String>, Failure> {
    // An ignored file that the patch removes has been read, and so is kept.
    let inside = added(patch).map(|file| format!("{file}/")).find_map(|folder| {
        let mut within = listing.ignored.range(folder.clone()..).take_while(|ignored| ignored.starts_with(&folder));
        within.find(|ignored| !patch.0.contains_key(*ignored)).cloned()
    });
    let mut among_ignored = patch.clone();
    among_ignored
        .0
        .retain(|file, (before, _)| before.is_some() || with_folders(file).any(|path| listing.ignored.contains(path)));
    Ok(inside.or(blocked(index, &among_ignored).await?))
}

/// Something on disk where the patch adds a file, or other than a folder where it needs one.
pub(super) async fn blocked(index: &Index, patch: &Patch) -> Result<Option<String>, Failure> {
    let places = added(patch).flat_map(|file| with_folders(file).map(move |path| (path, path == file)));
    let places: BTreeSet<_> =
        places.filter(|(path, _)| patch.0.get(*path).is_none_or(|(before, _)| before.is_none())).collect();
    let entries = index.stat(places.iter().map(|(path, _)| *path)).await?;
    let blocks = |is_file: bool, entry: &Entry| is_file || entry.is_link || entry.kind != EntryKind::Folder;
    let found =
        places.iter().zip(entries).find(|((_, is_file), entry)| entry.as_ref().is_some_and(|it| blocks(*is_file, it)));
    Ok(found.map(|((path, _), _)| path.to_string()))
}
