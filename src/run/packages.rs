//! Checking merged work that needs packages which only its worktree has.

use std::rc::Rc;

use super::Run;
use crate::workspace::worktree::Worktree;

impl Run<'_> {
    /// Notes a merged step whose worktree must stay for the checks. The main tree would fail them for its packages.
    pub(super) async fn note_packages(&self, at: usize, worktree: &Worktree) {
        let has_checks = self.route.steps.iter().any(|step| !step.verify.is_empty());
        if has_checks && !worktree.changed_dependencies().await.is_empty() {
            self.installers.borrow_mut().push(at);
        }
    }

    /// The step among whose packages this one's checks run. Nothing for those of the main tree.
    pub(super) fn installer_for(&self, at: usize) -> Option<usize> {
        let state = self.journal.state.borrow();
        let installers = self.installers.borrow();
        let merged = || installers.iter().copied().filter(|&it| state.is_merged(it) && state.journal_failure.is_none());
        merged().find(|&it| it == at).or(merged().next_back())
    }

    /// Its worktree, with the main tree's files as they are now.
    pub(super) async fn with_merged_files(&self, installer: usize) -> Option<Rc<Worktree>> {
        let worktree = self.finished.borrow().get(&installer)?.clone();
        self.workspace.level(&worktree).await.ok()?;
        Some(worktree)
    }
}
