//! Changing the user's files: whole, or not at all.

use super::git::Failure;
use super::listing::{Listing, with_folders};
use super::patch::Patch;
use super::store::{Index, Store};
use crate::base::{path, text};
use crate::host::files::{Entry, EntryKind, SetPermissions};

impl Store {
    /// Takes the main tree from `from`, which the index has just read, to `to`.
    pub(super) async fn apply(&self, index: &Index, listing: &Listing, from: &str, to: &str) -> Result<Patch, Failure> {
        let patch = self.compare(from, to).await?;
        if let Some(file) = ignored_in_the_way(index, listing, &patch).await? {
            return Err(Failure(format!("{file}, which git ignores, is in the way")));
        }
        self.keep(std::slice::from_ref(&patch)).await?;
        let permissions = index.stat(patch.paths()).await?;
        // Git checks first that no file has changed since it was read. What fails later, it only reports.
        let checkout = ["read-tree", "-m", "-u", from, to];
        index.git.run(&[&["read-tree", "--dry-run"], &checkout[1..]].concat()).await?;
        let outcome = index.git.run(&checkout).await;
        index.read(patch.paths().collect()).await?;
        let reached = index.write_tree().await?;
        let missed = self.compare(&reached, to).await?;
        if !missed.is_empty() {
            // A file that someone saved in this very moment is neither ours nor to be taken back.
            let mut written = self.compare(from, &reached).await?;
            written
                .0
                .retain(|file, (_, now)| now.is_none() || patch.0.get(file).is_some_and(|(_, meant)| meant == now));
            index
                .git
                .run(&["read-tree", "-m", "-u", &reached, &self.overlay(Some(&reached), &written.reversed()).await?])
                .await?;
        }

        // Git writes a file anew, and knows only whether it is executable.
        for ((file, (before, after)), was) in patch.0.iter().zip(permissions) {
            let keeps_mode =
                before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| before.get(..6) == after.get(..6));
            if let Some(permissions) = was.filter(|was| keeps_mode && !was.is_link).and_then(|was| was.permissions) {
                self.host.request(SetPermissions { path: path::join(&self.tree, file), permissions }).await.ok();
            }
        }
        if missed.is_empty() {
            return Ok(patch);
        }
        let cause = outcome.err().map(|failure| format!(": {failure}")).unwrap_or_default();
        Err(Failure(format!("{} could not be changed{cause}", text::short_list(missed.paths(), 5))))
    }
}

/// Git would overwrite it without a word, and the store has no copy.
async fn ignored_in_the_way(index: &Index, listing: &Listing, patch: &Patch) -> Result<Option<String>, Failure> {
    let added: Vec<&str> =
        patch.0.iter().filter(|(_, (before, _))| before.is_none()).map(|(file, _)| file.as_str()).collect();
    let inside = added.iter().map(|file| format!("{file}/")).find_map(|folder| {
        listing.ignored.range(folder.clone()..).next().filter(|ignored| ignored.starts_with(&folder)).cloned()
    });
    // A folder is in the way of a file, and anything else in the way of a folder.
    let at_stake: Vec<(&str, bool)> = added
        .iter()
        .filter(|file| with_folders(file).any(|path| listing.ignored.contains(path)))
        .flat_map(|file| with_folders(file).map(move |path| (path, path == *file)))
        .filter(|(path, _)| !patch.0.get(*path).is_some_and(|(before, _)| before.is_some()))
        .collect();
    let entries = index.stat(at_stake.iter().map(|(path, _)| *path)).await?;
    let blocks = |is_file: bool, entry: &Entry| is_file || entry.is_link || entry.kind != EntryKind::Folder;
    let blocked = at_stake
        .iter()
        .zip(entries)
        .find(|((_, is_file), entry)| entry.as_ref().is_some_and(|it| blocks(*is_file, it)));
    Ok(inside.or(blocked.map(|((path, _), _)| path.to_string())))
}
