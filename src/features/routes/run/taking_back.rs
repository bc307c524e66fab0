//! Taking a step's work out of the main tree, and putting it back. Each move is journaled before it
//! is made, so that a resume can finish it.

use futures::FutureExt;

use super::Run;
use super::event::{Event, Move, RunEvent, Unmerged};
use crate::base::text;
use crate::features::routes::step::proof::CheckStatus;
use crate::features::routes::step::{Ending, Status, StepEvent};
use crate::features::workspace::Failure;
use crate::features::workspace::merge::Outcome;
use crate::features::workspace::patch::{Patch, Patches};

impl Run<'_> {
    /// Takes a step's work out of the main tree, and fails the step with `problem`. The caller holds the writer's turn.
    pub(super) async fn take_back(&self, at: usize, problem: &str) -> Result<(), Failure> {
        self.move_out(at, Move::Out { problem: problem.into() }).await
    }

    pub(super) async fn move_out(&self, at: usize, way: Move) -> Result<(), Failure> {
        let reverse: Vec<Patch> = {
            let state = self.journal.state.borrow();
            if let Some(cause) = &state.unrecorded {
                return Err(Failure(cause.clone()));
            }
            state.work_of(at).each().iter().rev().map(Patch::reversed).collect()
        };
        self.find_relocations(at).await.map_err(|ending| Failure(ending.problem.unwrap_or_default()))?;
        self.make_move(at, &reverse, way).await
    }

    /// Puts work that was taken back into the main tree again. The caller holds the writer's turn.
    pub(super) async fn put_back(&self, at: usize, is_complete: bool) -> Result<(), Failure> {
        let work = self.work_taken_back(at).map(|kept| kept.patch).unwrap_or_default();
        self.make_move(at, &[work], Move::In { is_complete }).await
    }

    fn work_taken_back(&self, at: usize) -> Option<Unmerged> {
        let step = &self.journal.state.borrow().steps[at];
        if step.is_taken_back { step.unmerged.clone() } else { None }
    }

    async fn make_move(&self, at: usize, patches: &[Patch], way: Move) -> Result<(), Failure> {
        let observer = &self.journal.of_step(at);
        let announce = |patch| {
            let recorded = observer.record(RunEvent::Moving { patch, way: way.clone() });
            recorded.map(|recorded| recorded.map_err(|failure| Failure(failure.to_string()))).boxed_local()
        };
        let failure = match self.workspace.shift(patches, &announce).await {
            Ok(Outcome::Applied(patch)) => {
                self.record_move(at, patch, way.clone()).await;
                return Ok(());
            }
            // The move stays open, for a resume to finish.
            Ok(Outcome::Unchecked(failure)) => {
                return Err(Failure(format!("the tree could not be checked afterwards ({failure})")));
            }
            Ok(Outcome::Conflict(files)) => {
                Failure(format!("later edits overlap it in {}", text::short_list(files, 10)))
            }
            Err(failure) => failure,
        };
        if self.journal.state.borrow().steps[at].open_move.is_some() {
            observer.note(RunEvent::NotMoved);
        }
        Err(failure)
    }

    async fn record_move(&self, at: usize, patch: Patch, way: Move) {
        let is_back_in = matches!(way, Move::In { .. });
        let event = match way {
            Move::In { .. } => {
                self.move_along(at, &patch).await;
                Event::Step(StepEvent::Changed { patch })
            }
            Move::Out { problem } => {
                let event =
                    Event::Run(RunEvent::TakenBack { work: self.keep_work(at, patch.reversed()).await, problem });
                self.replays.borrow_mut()[at].apply(&event);
                event
            }
            Move::Aside => Event::Run(RunEvent::SetAside { work: self.keep_work(at, patch.reversed()).await }),
        };
        // The state has it even if the disk has not, and a resume then finishes the move.
        self.journal.of_step(at).record(event).await.ok();
        if is_back_in {
            self.remove_patch(at).await;
        }
    }

    /// For work that has just left the main tree.
    async fn keep_work(&self, at: usize, work: Patch) -> Unmerged {
        self.move_back(at, &work).await;
        let mut patch_file = None;
        if !self.job.layout.facts.lacks_processes {
            let file = self.patch_file(at);
            match self.workspace.save_patch(&work, &file).await {
                Ok(()) => patch_file = Some(file),
                Err(failure) => self.warn(at, format!("No patch could be saved, because {failure}.")),
            }
        }
        let changes = self.workspace.summarize(&Patches::from(&work)).await;
        Unmerged { worktree: String::new(), patch_file, patch: work, changes }
    }

    /// Completes the move during which a Pi was killed.
    pub(super) async fn finish_moves(&self) {
        for at in 0..self.route.steps.len() {
            let Some((begun, way)) = self.journal.state.borrow().steps[at].open_move.clone() else { continue };
            let Ok(_turn) = self.writers_turn(at).await else { return };
            let label = self.route.steps[at].label();
            let made = match self.workspace.finish_applying(&begun).await.and_then(|checked| checked) {
                Ok(made) => made,
                Err(failure) => {
                    self.warn(at, format!("The tree may hold a part of the work of {label}, because {failure}."));
                    continue;
                }
            };
            if made != begun {
                let left = text::short_list(begun.paths().filter(|file| !made.0.contains_key(*file)), 10);
                self.warn(at, format!("While the work of {label} was moved, someone changed {left}. Check there."));
            }
            let patch = if matches!(way, Move::In { .. }) { made } else { begun };
            self.record_move(at, patch, way).await;
        }
    }

    /// Gives a resumed step a worktree of the tree as it is now, with the work that was taken back.
    pub(super) async fn return_to_worktree(&self, at: usize) -> Result<(), Ending> {
        let Some(kept) = self.work_taken_back(at) else { return Ok(()) };
        let worktree = self.add_worktree(at, "", &*self.base().await?).await?;
        let clashes = self.workspace.shift_into(&worktree, &kept.patch).await?;
        self.move_copies_along(at, &kept.patch, &worktree).await;
        let observer = self.journal.of_step(at);
        let mut text = include_str!("returned.md").trim().to_owned();
        if !clashes.is_empty() {
            text += &format!(" First settle the conflicts in {}.", text::short_list(clashes, 20));
        }
        observer.record(RunEvent::Steered { text, is_instruction: false }).await?;
        let entering = Event::Run(self.entering(&worktree));
        self.replays.borrow_mut()[at].apply(&entering);
        Ok(observer.record(entering).await?)
    }

    /// A writer's whole turn in the main tree. Beside others it leaves no work there that fails its checks.
    pub(super) async fn work_in_turn(&self, at: usize) -> Status {
        let _turn = match self.writers_turn(at).await {
            Ok(turn) => turn,
            Err(ending) => return self.end(at, ending).await,
        };
        let ending = self.work_in_main_tree(at).await;
        let problem = ending.problem.clone().unwrap_or_default();
        let status = self.end(at, ending).await;
        if status == Status::Failed && self.order.writes_beside_others(at) && self.has_left_failing_work(at) {
            let label = self.route.steps[at].label();
            let problem = match self.company_of(at) {
                company if company.is_empty() => format!("its work was taken back, because {problem}"),
                company => format!("its work was taken back, because{company}, {problem}"),
            };
            if let Err(failure) = self.take_back(at, &problem).await {
                self.warn(at, format!("The work of {label} could not be taken back, because {failure}."));
            }
        }
        status
    }

    /// The caller holds the writer's turn.
    pub(super) async fn work_in_main_tree(&self, at: usize) -> Ending {
        let mut progress = self.take_progress(at);
        if let Some(kept) = self.work_taken_back(at)
            && let Err(failure) = self.put_back(at, false).await
        {
            let file = kept.patch_file.map(|file| format!(" It is in {file}.")).unwrap_or_default();
            progress.set_back(&format!("its work was taken back, and cannot be put back: {failure}.{file}"));
        }
        self.work(at, None, progress).await
    }

    /// A clause on the steps whose work is in the tree with this one's, and that it did not wait for.
    pub(super) fn company_of(&self, at: usize) -> String {
        let state = self.journal.state.borrow();
        let is_beside =
            |&it: &usize| it != at && self.order.are_apart(at, it) && !state.steps[it].changes.files.is_empty();
        let labels = text::short_list(state.merged_steps().filter(is_beside).map(|it| self.route.steps[it].label()), 8);
        if labels.is_empty() { labels } else { format!(" beside the work of {labels}") }
    }

    fn has_left_failing_work(&self, at: usize) -> bool {
        let step = &self.journal.state.borrow().steps[at];
        let mut checks = self.route.steps[at].verify.iter().filter_map(|command| step.check_of(command));
        !step.changes.files.is_empty() && checks.any(|check| check.status == CheckStatus::Failed)
    }
}
