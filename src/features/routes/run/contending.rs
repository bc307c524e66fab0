//! A run's part in comparisons: recording the tree that it begins on, and working as a contender.

use super::Run;
use super::event::RunEvent;
use crate::features::routes::step::{Ending, Status};
use crate::features::workspace::worktree::Worktree;

impl Run<'_> {
    /// Where there can be no worktrees there is no record, and the run goes on without one.
    pub(super) async fn record_start(&self) {
        if self.journal.state.borrow().was_resumed || !self.route.has_writer() || self.route.is_contender() {
            return;
        }
        if let Ok(base) = self.base().await
            && let Ok(start) = self.workspace.starting_tree(&base).await
        {
            self.journal.of_step(0).note(RunEvent::BeganOn { start });
        }
    }

    /// A contender's picker must not read the main tree, which may have the answer. Nothing for any other picker.
    pub(super) async fn place_for_picker(&self, at: usize) -> Result<Option<Worktree>, Ending> {
        if !self.route.is_contender() {
            return Ok(None);
        }
        let worktree = async { self.add_worktree(at, "", &*self.base().await?).await }.await;
        worktree.map(Some).map_err(|failure| match self.job.cancel.is_cancelled() {
            true => Ending::paused(),
            false => Ending::unfinished(Status::Failed, format!("it got no worktree, because {failure}")),
        })
    }

    /// A contender is never resumed, and the next one must not find its work.
    pub(super) async fn clear_contenders_worktrees(&self) {
        if !self.route.is_contender() {
            return;
        }
        for name in self.workspace.worktree_names().await.unwrap_or_default() {
            if self.journal.state.borrow().is_leftover(&name)
                && let Err(failure) = self.workspace.discard_worktree(&name).await
            {
                self.warn(0, format!("The worktree {name} could not be removed, because {failure}."));
            }
        }
    }
}
