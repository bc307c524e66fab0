//! What a run's reviewers have said of its changes, and the fix rounds that follow from that.

use std::collections::BTreeSet;

use super::{RunState, StepState};
use crate::features::routes::plan::Order;
use crate::features::routes::run::schedule::{Milestone, Objection};
use crate::features::routes::step::Status;
use crate::features::routes::step::verdict::Verdict;
use crate::features::workspace::patch::Patches;

/// One reviewer's part in a run.
#[derive(Clone, Default)]
pub struct Review {
    /// What its latest look has declared.
    pub verdict: Option<Verdict>,
    /// What it said when it last asked for changes. Only its approval, or the user's, closes them.
    pub open_findings: Option<String>,
    /// The writers whose changes its latest look was about. Empty if the run did not write what it reviewed.
    pub writers: Vec<usize>,
    /// Their changes as it has seen them.
    pub seen: Patches,
    pub seen_unpinned: Patches,
    /// How often its findings have gone back.
    pub rounds: u32,
    /// The writers that they have gone back to.
    pub sent_back: BTreeSet<usize>,
    /// What it had found before each of those rounds.
    pub earlier_findings: Vec<String>,
    /// The value of `rounds` at which they go back no more.
    pub(super) last_round: u32,
    pub was_overruled: bool,
}

/// What the user, or the primary agent for them, has told one step.
#[derive(Clone)]
pub struct Instruction {
    pub step: usize,
    /// What the step had asked, if it was blocked.
    pub question: Option<String>,
    pub text: String,
}

impl RunState {
    /// The writers before this step that have changed something.
    pub fn writers_reviewed_by(&self, at: usize) -> Vec<usize> {
        let has_changes = |&writer: &usize| {
            let StepState { changes, spare, .. } = &self.steps[writer];
            let has_changed = !changes.files.is_empty() || !changes.unpinned.is_empty() || changes.partial;
            // One that has taken all its work back is still the one to answer the findings.
            spare.is_none() && (has_changed || self.steps[at].review.writers.contains(&writer))
        };
        Order::new(&self.header.route.steps).writers_before(at).filter(has_changes).collect()
    }

    pub fn work_of_all(&self, writers: &[usize]) -> Patches {
        self.ledger.patches_of(|piece| piece.pinned && writers.contains(&piece.step))
    }

    /// The reviewers that stand against the run's own changes.
    pub fn objections(&self) -> Vec<Objection> {
        let objection = |(reviewer, step): (usize, &StepState)| {
            let review = &step.review;
            (review.open_findings.is_some() && !review.writers.is_empty() && !review.was_overruled).then(|| Objection {
                reviewer,
                writers: review.writers.clone(),
                has_round_left: review.verdict == Some(Verdict::Changes) && review.rounds < review.last_round,
            })
        };
        self.steps.iter().enumerate().filter_map(objection).collect()
    }

    /// The reviewers whose findings are about to go back.
    pub fn reviewers_before_a_round(&self) -> Vec<usize> {
        let is_complete = |&at: &usize| self.steps[at].status == Status::Complete;
        let is_due =
            |it: &Objection| it.has_round_left && is_complete(&it.reviewer) && it.writers.iter().all(is_complete);
        self.objections().into_iter().filter(is_due).map(|it| it.reviewer).collect()
    }

    /// The complete steps that a fix round may call back if the run goes on.
    pub fn recallable_steps(&self) -> Vec<usize> {
        let planned = &self.header.route.steps;
        let order = Order::new(planned);
        let objections = self.objections();
        let may_object = |&at: &usize| {
            let is_open = self.steps[at].status != Status::Complete && planned[at].fix_rounds > 0;
            is_open || objections.iter().any(|it| it.reviewer == at)
        };
        let mut reviewers: Vec<usize> = (0..planned.len()).filter(may_object).collect();
        let mut writers = BTreeSet::new();
        // One that looks again may in turn send other writers back.
        while reviewers.iter().flat_map(|&at| order.writers_before(at)).filter(|&writer| writers.insert(writer)).count()
            > 0
        {
            let looks_again =
                |&at: &usize| planned[at].is_review && order.writers_before(at).any(|it| writers.contains(&it));
            reviewers = (0..planned.len()).filter(looks_again).collect();
        }
        let is_recallable =
            |at: &usize| self.steps[*at].status == Status::Complete && (reviewers.contains(at) || writers.contains(at));
        (0..planned.len()).filter(is_recallable).collect()
    }

    /// What has changed while these writers' commands ran, and could not be pinned on them.
    pub fn unpinned_of(&self, writers: &[usize]) -> Patches {
        self.ledger.patches_of(|piece| !piece.pinned && writers.contains(&piece.step))
    }

    pub(super) fn note_review(&mut self, at: usize) {
        let writers = self.writers_reviewed_by(at);
        let seen = self.work_of_all(&writers);
        let seen_unpinned = self.unpinned_of(&writers);
        let answer = self.steps[at].final_message();
        let review = &mut self.steps[at].review;
        review.verdict = answer.verdict;
        review.writers = writers;
        review.seen = seen;
        review.seen_unpinned = seen_unpinned;
        match answer.verdict {
            Some(Verdict::Approve) => review.open_findings = None,
            Some(Verdict::Changes) => {
                review.open_findings = Some(answer.text);
                review.was_overruled = false;
            }
            None => {}
        }
    }

    pub(super) fn note_fix_round(&mut self, reviewers: &[usize], recalled: &[usize]) {
        for (at, step) in self.steps.iter_mut().enumerate() {
            if reviewers.contains(&at) {
                let review = &mut step.review;
                review.rounds += 1;
                review.sent_back.extend(review.writers.iter().filter(|writer| recalled.contains(writer)));
                review.earlier_findings.push(review.open_findings.clone().unwrap_or_default());
            }
            if recalled.contains(&at) {
                step.recall();
                self.milestones.retain(|it| ![Milestone::Completed(at), Milestone::Rechecked(at)].contains(it));
            }
        }
    }

    pub(super) fn note_accepted(&mut self) {
        for objection in self.objections() {
            self.steps[objection.reviewer].review.was_overruled = true;
        }
    }

    /// Resuming a rejected run is a request for more rounds, also where the route had none.
    pub(super) fn grant_more_rounds(&mut self) {
        for Objection { reviewer, .. } in self.objections().into_iter().filter(|it| !it.has_round_left) {
            let review = &mut self.steps[reviewer].review;
            review.last_round = review.rounds + self.header.route.steps[reviewer].fix_rounds.max(1);
            review.verdict = Some(Verdict::Changes);
        }
    }
}
