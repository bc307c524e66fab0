//! A run as its journal tells it.
//!
//! `fold` builds the state from the journal's lines. This file asks questions of it.

mod attempts;
mod fold;
mod in_tree;
mod reviews;
mod step;

use std::collections::BTreeSet;

use self::reviews::{Instruction, Review};
pub use self::step::{Command, RefusedCall, StepState};
use super::journal::{EXTENSION, Header};
use super::schedule::{Judgements, Milestone, Schedule};
use super::trials::TRIAL;
use crate::base::text;
use crate::features::routes::plan::{Hold, Order, Role, RouteStep};
use crate::features::routes::step::{JournalFailure, Status};
use crate::features::workspace::changes::Changes;
use crate::features::workspace::ledger::Ledger;
use crate::features::workspace::patch::Patches;
use crate::features::workspace::starting::StartingTree;
use crate::host::message::Usage;
use crate::kernel::model::Amount;

#[derive(Clone)]
pub struct RunState {
    pub header: Header,
    /// The path of the run's journal.
    pub path: String,
    pub steps: Vec<StepState>,
    /// The time of the latest record.
    pub last_at: u64,
    /// What all steps changed, in the order in which they ended.
    pub changes: Changes,
    /// The versions of the changed files, as far as they were recorded.
    pub patches: Patches,
    /// Why the versions of some changed files were not recorded.
    pub unrecorded: Option<String>,
    /// The changes by step and file, with what could not be pinned on a step and with what is undone.
    pub ledger: Ledger,
    /// What changed in the user's repository while its commands ran: commits, and files in the index.
    pub commits: Vec<String>,
    pub staged: BTreeSet<String>,
    /// Why writers that could have run at once did not.
    pub not_isolated: BTreeSet<String>,
    /// The ids of the memories that were recalled into its steps.
    pub recalled: BTreeSet<String>,
    pub instructions: Vec<Instruction>,
    /// The main tree before its first step. Only a run with a writer records that, where there can be worktrees.
    pub start: Option<StartingTree>,
    /// The git tree on which its held changes build.
    pub(super) held_base: Option<String>,
    /// Whether its changes have been taken out of the main tree since it last began to work.
    is_taken_out: bool,
    pub journal_failure: Option<JournalFailure>,
    /// What the run has spent of its limit.
    pub spent: Amount,
    /// Whether the run's limit has ended a step since the last resume.
    pub is_out_of_budget: bool,
    /// Whether a step has paused since the last resume, because its model has no credit or allowance left.
    pub waits_for_provider: bool,
    pub was_resumed: bool,
    /// Whether the user has sent it to the background. Only the Pi that runs it knows that.
    pub(super) is_detached: bool,
    /// Whether the versions of its files are gone from the cache.
    pub is_pruned: bool,
    pub(super) milestones: Vec<Milestone>,
    /// How long the run has stood still before its resumes.
    rested_ms: u64,
}

impl RunState {
    pub fn new(header: Header, path: String) -> Self {
        let unbegun = |planned: &RouteStep| {
            let mut step = StepState::default();
            step.review = Review { last_round: planned.fix_rounds, ..Review::default() };
            step
        };
        Self {
            steps: header.route.steps.iter().map(unbegun).collect(),
            last_at: header.at,
            header,
            path,
            changes: Changes::default(),
            patches: Patches::default(),
            unrecorded: None,
            ledger: Ledger::default(),
            commits: Vec::new(),
            staged: BTreeSet::new(),
            not_isolated: BTreeSet::new(),
            recalled: BTreeSet::new(),
            instructions: Vec::new(),
            start: None,
            held_base: None,
            is_taken_out: false,
            journal_failure: None,
            spent: Amount::default(),
            is_out_of_budget: false,
            waits_for_provider: false,
            was_resumed: false,
            is_detached: false,
            is_pruned: false,
            milestones: Vec::new(),
            rested_ms: 0,
        }
    }

    /// What a step has changed in the main tree, and is still there.
    pub fn work_of(&self, at: usize) -> Patches {
        self.ledger.patches_of(|piece| piece.pinned && piece.step == at)
    }

    /// The merged steps, in the order in which their work came into the main tree.
    pub(super) fn merged_steps(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.milestones.iter().filter_map(|milestone| match milestone {
            Milestone::Completed(at) => Some(*at),
            Milestone::Rechecked(_) | Milestone::Moved(_) => None,
        })
    }

    /// Complete only if every step is, and nothing waits for the user. Otherwise the status that most needs attention.
    pub fn status(&self) -> Status {
        if !self.steps.iter().all(StepState::has_ended)
            || self.unchecked_steps().iter().any(|&at| self.steps[at].status == Status::Complete)
            || !self.reviewers_before_a_round().is_empty()
            || (self.is_yet_to_be_taken_out() && self.steps.iter().all(|step| step.status != Status::Stale))
        {
            return Status::Running;
        }
        let applies = |&status: &Status| match status {
            Status::Rejected => !self.objections().is_empty(),
            Status::Held => self.ledger.has_held() && !self.header.route.is_contender(),
            _ => self.steps.iter().any(|step| step.status == status && step.spare.is_none()),
        };
        use Status::{Blocked, BudgetCapped, Failed, Held, Paused, Rejected, Skipped, Stale};
        [Stale, Paused, Failed, Blocked, BudgetCapped, Rejected, Skipped, Held]
            .into_iter()
            .find(applies)
            .unwrap_or(Status::Complete)
    }

    pub fn is_in_background(&self) -> bool {
        self.header.route.background || self.is_detached
    }

    pub fn is_yet_to_be_taken_out(&self) -> bool {
        self.header.route.hold == Hold::TakenOut && !self.is_taken_out
    }

    /// Whether the user has applied or dropped some of what the run was to hold.
    pub fn has_released_work(&self) -> bool {
        let held = self.ledger.held();
        let is_holding = self.header.route.hold != Hold::No && !self.is_yet_to_be_taken_out();
        is_holding && self.ledger.pieces().iter().any(|piece| piece.pinned && !held.contains(piece))
    }

    pub(super) fn judgements(&self) -> Judgements {
        let passed_over = (0..self.steps.len()).filter(|&at| self.steps[at].spare.is_some()).collect();
        let winners = self.steps.iter().filter_map(|step| Some(step.choice?.winner)).collect();
        Judgements { objections: self.objections(), winners, passed_over }
    }

    /// The steps whose work is merged, and whose checks have not passed on the tree as that left it.
    pub fn unchecked_steps(&self) -> Vec<usize> {
        let steps = &self.header.route.steps;
        if steps.iter().all(|step| step.verify.is_empty()) {
            return Vec::new();
        }
        let isolated: Vec<bool> = self.steps.iter().map(|step| step.worktree.is_some()).collect();
        let order = Order::new(steps);
        Schedule::new(&self.header.route, &order, &isolated, 0).after(&self.milestones).left_over().unchecked
    }

    /// Whether this is a worktree of this run's that holds no work to keep: its step is merged, never entered it, or is a contender's.
    pub fn is_leftover(&self, worktree: &str) -> bool {
        let rest =
            worktree.strip_prefix(self.header.id.as_str()).and_then(|rest| rest.strip_prefix('-')).unwrap_or_default();
        let (number, suffix) = rest.split_once('-').unwrap_or((rest, ""));
        let Some(at) = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1)) else { return false };
        self.milestones.contains(&Milestone::Completed(at))
            || self.header.route.is_contender()
            || suffix == TRIAL
            || self.steps.get(at).is_some_and(|step| step.is_taken_back || step.spare.is_some())
            || self.steps.get(at).is_some_and(|step| match suffix {
                "" => step.worktree.is_none(),
                _ => suffix == "resolver" && !step.has_had_resolver,
            })
    }

    /// Whether the step has ended complete, and its work has not been taken back.
    pub fn is_merged(&self, at: usize) -> bool {
        self.milestones.contains(&Milestone::Completed(at))
    }

    pub fn is_resumable(&self) -> bool {
        !matches!(self.status(), Status::Complete | Status::Held | Status::Running) && !self.header.route.is_contender()
    }

    /// The path of a file beside its journal.
    pub fn file_ending_in(&self, ending: &str) -> String {
        format!("{}{ending}", self.path.strip_suffix(EXTENSION).unwrap_or(&self.path))
    }

    /// The writers that began and have recorded no end.
    pub fn unended_writers(&self) -> impl Iterator<Item = (&RouteStep, &StepState)> {
        self.each_step().filter(|(planned, step)| {
            planned.rights.is_writer() && step.started_at.is_some() && step.ended_at.is_none()
        })
    }

    pub fn has_changes(&self) -> bool {
        let Changes { files, unpinned, unkept, partial, .. } = &self.changes;
        let has_files = !self.patches.is_empty() || !files.is_empty() || !unpinned.is_empty() || !unkept.is_empty();
        has_files || self.unrecorded.is_some() || *partial || !self.commits.is_empty()
    }

    /// Whether it has changed anything, merged or not.
    pub fn has_diff(&self) -> bool {
        let is_apart = |step: &StepState| {
            step.unmerged.is_some() || step.spare.is_some() || (step.worktree.is_some() && step.ended_at.is_none())
        };
        self.has_changes() || self.steps.iter().any(is_apart)
    }

    pub fn is_undone(&self) -> bool {
        self.ledger.is_undone()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.steps.iter().for_each(|step| total += step.usage);
        total
    }

    pub fn each_step(&self) -> impl Iterator<Item = (&RouteStep, &StepState)> {
        self.header.route.steps.iter().zip(&self.steps)
    }

    /// How many steps are complete, and how many there are. All attempts at a step count as that one step.
    pub fn progress(&self) -> [usize; 2] {
        let is_complete = |(planned, step): &(&RouteStep, &StepState)| {
            step.status == Status::Complete && planned.role != Role::Picker
        };
        let requested = self.header.route.steps.iter().filter(|planned| planned.attempt_of().is_none());
        [self.each_step().filter(is_complete).count(), requested.count()]
    }

    /// Such as "2 of 3 steps complete".
    pub fn tally(&self) -> String {
        let [complete, all] = self.progress();
        format!("{complete} of {} complete", text::count(all, "step"))
    }

    pub fn duration_ms(&self) -> u64 {
        self.last_at.saturating_sub(self.header.at).saturating_sub(self.rested_ms)
    }
}
