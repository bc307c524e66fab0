//! Making recorded changes again, or their reverse, on files that may have changed since.

use super::Workspace;
use super::apply::Announce;
use super::git::Failure;
use super::merge::Outcome;
use super::patch::{Patch, Patches};
use super::worktree::{Work, Worktree};

impl Workspace<'_> {
    /// Makes the changes in order, three-way, or names the files in which they clash with the main tree.
    /// The caller holds the writer's turn.
    pub async fn shift(&self, patches: &[Patch], announce: Announce<'_>) -> Result<Outcome<Vec<String>>, Failure> {
        if let Some(copies) = self.copies() {
            let forward = patches.iter().fold(Patches::default(), |all, patch| all.followed_by(&patch.into()));
            return copies.revert(&forward.reversed(), announce).await;
        }
        let store = self.store().await?;
        let now = if let Some(held) = self.held_tree() {
            held
        } else {
            let (index, _turn) = store.main_index(&self.shared.index).await?;
            self.read_tree(&store, &index, &patches.iter().flat_map(Patch::paths).collect::<Vec<_>>()).await?.1
        };
        let tree = match store.replay(&now, patches).await? {
            Ok(tree) => tree,
            Err(clashes) => return Ok(Outcome::Conflict(clashes)),
        };
        let work = Work { patch: store.compare(&now, &tree).await?, base: now, tree, ..Work::default() };
        Ok(match self.merge(&work, announce).await? {
            Outcome::Applied(patch) => Outcome::Applied(patch),
            Outcome::Conflict(conflict) => Outcome::Conflict(conflict.files),
            Outcome::Unchecked(failure) => Outcome::Unchecked(failure),
        })
    }

    /// Makes the changes in a worktree, as its own work. Returns the files that clash, which get markers.
    pub async fn shift_into(&self, worktree: &Worktree, patch: &Patch) -> Result<Vec<String>, Failure> {
        let store = self.store().await?;
        let name = store.scratch_name();
        let index = store.index(&worktree.layout.tree, &name);
        patch.paths().for_each(|file| worktree.will_change(Some(file)));
        let outcome = async {
            index.read(patch.paths().collect()).await?;
            let now = index.write_tree().await?;
            let (before, after) = store.sides(patch).await?;
            let merged = store.merge(&before, &now, &after).await?;
            index.git.run(&["read-tree", "-m", "-u", &now, &merged.tree]).await?;
            Ok(merged.conflicts)
        };
        let outcome = outcome.await;
        store.forget(&name).await;
        outcome
    }
}
