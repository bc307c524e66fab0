//! A held tree: one in the store that stands in for the main tree, so that a run merges nothing of the user's.

use super::Workspace;
use super::apply::Announce;
use super::git::Failure;
use super::merge::{Conflict, Outcome};
use super::patch::{Patch, Patches};
use super::worktree::{Base, Work};

impl Workspace<'_> {
    /// From now on, worktrees start from this tree with these changes, and work is merged into it.
    pub async fn hold(&self, base: &str, changes: &Patches) -> Result<(), Failure> {
        let store = self.store().await?;
        let mut tree = base.to_owned();
        for patch in changes.each() {
            tree = store.overlay(Some(&tree), patch).await?;
        }
        self.held.replace(Some(tree));
        Ok(())
    }

    pub(super) fn held_tree(&self) -> Option<String> {
        self.held.borrow().clone()
    }

    pub(super) async fn merge_into_held(
        &self,
        held: String,
        work: &Work,
        announce: Announce<'_>,
    ) -> Result<Outcome<Conflict>, Failure> {
        let store = self.store().await?;
        let merged = store.merge(&work.base, &held, &work.tree).await?;
        if !merged.conflicts.is_empty() {
            let marked = Base { tree: merged.tree, ..self.base().await? };
            let sides = [work.base.clone(), held, work.tree.clone()];
            return Ok(Outcome::Conflict(Conflict { files: merged.conflicts, marked, sides }));
        }
        let patch = store.compare(&held, &merged.tree).await?;
        store.keep(std::slice::from_ref(&patch)).await?;
        announce(patch.clone()).await?;
        self.held.replace(Some(merged.tree));
        Ok(Outcome::Applied(patch))
    }

    /// Nobody else changes the held tree, so a change that was begun there can always be made whole.
    pub(super) async fn finish_in_held(&self, held: &str, begun: &Patch) -> Result<Patch, Failure> {
        self.hold(held, &Patches::from(begun)).await.map(|()| begun.clone())
    }
}
