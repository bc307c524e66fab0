//! Which of a step's attempts counts, and the work of the others.

use super::RunState;
use crate::features::routes::run::event::{Grounds, Unmerged};
use crate::features::routes::run::schedule::Milestone;
use crate::features::routes::step::Status;
use crate::features::workspace::changes::Changes;
use crate::features::workspace::patch::Patches;

#[derive(Clone, Copy)]
pub struct Choice {
    pub winner: usize,
    pub grounds: Grounds,
    /// Whether the user has swapped this attempt in for the one that had won.
    pub was_swapped_in: bool,
}

/// The work of an attempt that was not chosen. Only the store has it.
#[derive(Clone, Default)]
pub struct Spare {
    pub work: Patches,
    pub changes: Changes,
}

impl RunState {
    /// The choice between this attempt and its rivals, once it is made.
    pub fn choice_of(&self, at: usize) -> Option<Choice> {
        self.steps[self.header.route.picker_of(at)?].choice
    }

    pub fn was_swapped(&self) -> bool {
        self.steps.iter().any(|step| step.choice.is_some_and(|choice| choice.was_swapped_in))
    }

    /// A step's work and its size, wherever that is: merged, kept for a later merge, or not chosen.
    pub fn work_anywhere(&self, at: usize) -> Spare {
        let step = &self.steps[at];
        if let Some(spare) = &step.spare {
            return spare.clone();
        }
        // A fix round may have left work that is not merged, on top of work that is.
        let mut all = Spare { work: self.work_of(at), changes: step.changes.clone() };
        if let Some(kept) = &step.unmerged {
            all.work.add(&kept.patch);
            all.changes.add(&kept.changes);
        }
        all
    }

    pub(super) fn note_set_aside(&mut self, at: usize, work: &Unmerged) {
        let step = &mut self.steps[at];
        step.unmerged = Some(work.clone());
        step.is_taken_back = true;
        step.open_move = None;
        self.forget_work(at);
    }

    pub(super) fn note_chosen(&mut self, picker: usize, winner: usize, grounds: Grounds) {
        let attempts = self.header.route.steps[picker].inputs.clone();
        if !attempts.contains(&winner) {
            return;
        }
        self.steps[picker].choice = Some(Choice { winner, grounds, was_swapped_in: false });
        for at in attempts.into_iter().filter(|&at| at != winner) {
            self.pass_over(at);
        }
        // Work that was set aside from the main tree has no other place to be merged from.
        let step = &mut self.steps[winner];
        if !step.is_taken_back {
            step.unmerged = None;
        }
    }

    fn pass_over(&mut self, at: usize) {
        let spare = self.work_anywhere(at);
        let step = &mut self.steps[at];
        if step.is_finished || step.status == Status::Complete {
            step.status = Status::NotChosen;
            step.problem = None;
        } else if !step.has_ended() {
            step.status = Status::Skipped;
        }
        step.spare = Some(spare);
        step.unmerged = None;
        step.activity = None;
        step.active_at = None;
        step.ended_at.get_or_insert(self.last_at);
    }

    /// The attempt's work has taken the place of the winner's in the main tree.
    pub(super) fn note_swapped_in(&mut self, at: usize) {
        let Some(picker) = self.header.route.picker_of(at) else { return };
        let Some(choice) = self.steps[picker].choice.filter(|choice| choice.winner != at) else { return };
        self.steps[picker].choice = Some(Choice { winner: at, was_swapped_in: true, ..choice });
        self.pass_over(choice.winner);
        self.milestones
            .retain(|it| ![Milestone::Completed(choice.winner), Milestone::Rechecked(choice.winner)].contains(it));

        let step = &mut self.steps[at];
        let Spare { work, changes } = step.spare.take().unwrap_or_default();
        if step.status == Status::NotChosen {
            step.status = Status::Complete;
        }
        step.changes = changes;
        step.is_taken_back = false;
        work.each().iter().for_each(|patch| self.ledger.add(at, true, patch));
        self.forget_work(choice.winner);
    }
}
