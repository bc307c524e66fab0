//! Having the user's ignored files follow a folder that a step has moved, into the main tree and out again.

use super::Run;
use super::event::RunEvent;
use crate::features::routes::plan::Hold;
use crate::features::routes::step::Ending;
use crate::features::workspace::patch::Patch;
use crate::features::workspace::relocation::{Relocated, Relocation};
use crate::features::workspace::worktree::{Work, Worktree};

impl Run<'_> {
    fn relocations_with(&self, at: usize, work: &Patch) -> Vec<Relocation> {
        let state = self.journal.state.borrow();
        state.ledger.relocations_of(at).iter().filter(|it| it.goes_with(work.paths())).cloned().collect()
    }

    /// Journals what is to move with a worktree's work.
    pub(super) async fn plan_relocations(&self, at: usize, work: &Work) -> Result<(), Ending> {
        // A worktree that was made again from a patch does not show the move of the folder any more.
        let mut relocations = self.relocations_with(at, &work.patch);
        relocations.retain(|it| !it.folder.is_empty());
        for found in self.workspace.relocations_for(work).await? {
            if !relocations.iter().any(|known| known.from == found.from) {
                relocations.push(found);
            }
        }
        self.record_relocations(at, relocations).await
    }

    /// Journals what has moved with a step's work in the main tree, before that is taken back.
    pub(super) async fn find_relocations(&self, at: usize) -> Result<(), Ending> {
        let state = self.journal.state.borrow().clone();
        match state.with_unrecorded_relocations(&self.workspace, at, &state.work_of(at)).await {
            Some(relocations) => self.record_relocations(at, relocations).await,
            None => Ok(()),
        }
    }

    async fn record_relocations(&self, at: usize, relocations: Vec<Relocation>) -> Result<(), Ending> {
        if self.journal.state.borrow().ledger.relocations_of(at) != relocations {
            self.journal.of_step(at).record(RunEvent::Relocating { relocations }).await?;
        }
        Ok(())
    }

    /// Moves ignored files after work that has just come into the main tree. The caller holds the writer's turn.
    pub(super) async fn move_along(&self, at: usize, work: &Patch) {
        let outcome = self.relocate_in_main_tree(self.relocations_with(at, work)).await;
        let label = self.route.steps[at].label();
        for sentence in outcome.describe_moved().into_iter().chain(outcome.describe_stuck()) {
            self.warn(at, format!("{label} moved files or folders. {sentence}"));
        }
    }

    /// Moves ignored files back after work has left the main tree. The caller holds the writer's turn.
    pub(super) async fn move_back(&self, at: usize, work: &Patch) {
        let back = self.relocations_with(at, work).iter().rev().map(Relocation::reversed).collect();
        let outcome = self.relocate_in_main_tree(back).await;
        let label = self.route.steps[at].label();
        for sentence in outcome.describe_moved().into_iter().chain(outcome.describe_stuck()) {
            self.warn(at, format!("The work of {label} was taken back. {sentence}"));
        }
    }

    /// For held work they move when it is applied.
    async fn relocate_in_main_tree(&self, relocations: Vec<Relocation>) -> Relocated {
        if self.route.hold == Hold::Apart {
            return Relocated::default();
        }
        self.workspace.relocate(&self.job.layout.tree, relocations).await
    }

    /// Moves a new worktree's copies of ignored files to where the work that was put into it expects them.
    pub(super) async fn move_copies_along(&self, at: usize, work: &Patch, worktree: &Worktree) {
        self.workspace.relocate(&worktree.layout.tree, self.relocations_with(at, work)).await;
    }
}
