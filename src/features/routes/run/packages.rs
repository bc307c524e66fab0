//! Checking and building on merged work that needs packages which only its worktree has.

use std::rc::Rc;

use super::Run;
use super::state::RunState;
use crate::base::path;
use crate::features::routes::step::Status;
use crate::features::workspace::Failure;
use crate::features::workspace::worktree::Worktree;

impl Run<'_> {
    /// Notes a merged step whose worktree must stay for the checks. The main tree would fail them for its packages.
    pub(super) async fn note_packages(&self, at: usize, worktree: &Worktree) {
        let has_checks = self.route.steps.iter().any(|step| !step.verify.is_empty());
        let has_later_step = (0..self.route.steps.len()).any(|later| self.order.waits_for(later, at));
        if (has_checks || has_later_step) && !worktree.changed_dependencies().await.is_empty() {
            self.installers.borrow_mut().push(at);
        }
    }

    /// The worktrees with packages that the steps before this one have installed, in the order of their merges.
    pub(super) fn installers_before(&self, at: usize) -> Vec<Rc<Worktree>> {
        let finished = self.finished.borrow();
        let installers = self.installers.borrow();
        installers.iter().filter(|&&it| self.order.waits_for(at, it)).map(|it| finished[it].clone()).collect()
    }

    /// Takes up the worktrees that an earlier Pi had kept for the checks.
    pub(super) async fn restore_installers(&self) {
        let merged: Vec<usize> = self.journal.state.borrow().merged_steps().collect();
        for at in merged.into_iter().filter(|&at| self.route.steps[at].rights.is_writer()) {
            let place = self.replays.borrow()[at].last_place.clone();
            let Some(worktree) = self.reopen(place.as_ref(), &Default::default()).await else { continue };
            self.note_packages(at, &worktree).await;
            self.finished.borrow_mut().insert(at, Rc::new(worktree));
        }
    }

    /// Removes the worktrees that were kept for their packages, unless a resume may need them.
    pub(super) async fn release_installers(&self) {
        let is_over = matches!(self.journal.state.borrow().status(), Status::Complete | Status::Held);
        for at in self.installers.take() {
            if is_over || !self.journal.state.borrow().is_merged(at) {
                self.clear_away(at).await;
            } else {
                self.installers.borrow_mut().push(at);
            }
        }
    }

    pub(super) fn is_kept_for_checks(&self, name: &str) -> bool {
        let finished = self.finished.borrow();
        self.installers.borrow().iter().any(|at| path::file_name(&finished[at].layout.tree) == name)
    }

    /// The step in whose worktree this step's checks run, for its packages. Nothing if they run in the main tree.
    pub(super) fn installer_for(&self, at: usize) -> Option<usize> {
        let state = self.journal.state.borrow();
        let installers = self.installers.borrow();
        let merged = || installers.iter().copied().filter(|&it| state.is_merged(it) && state.journal_failure.is_none());
        merged().find(|&it| it == at).or(merged().next_back())
    }

    /// The worktree of a step that changed packages, updated to the main tree's files as they are now.
    /// If that fails there is no verdict, since the main tree lacks the packages.
    pub(super) async fn with_merged_files(&self, installer: usize) -> Result<Rc<Worktree>, Failure> {
        let worktree = self.finished.borrow()[&installer].clone();
        self.workspace.level(&worktree, &self.workspace.base().await?).await?;
        Ok(worktree)
    }
}

/// Whether a resume of this run could run checks in the worktree of a merged step.
pub(super) fn may_check_again(run: &RunState) -> bool {
    run.is_resumable() && run.header.route.steps.iter().any(|step| !step.verify.is_empty())
}
