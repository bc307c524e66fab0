//! What to do next in a graph of steps. Pure.

use crate::features::routes::plan::{Hold, Order, Role, Route, RouteStep};
use crate::features::routes::step::Status;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Pending,
    Working,
    /// Done in its worktree. It waits for its merge, and takes no place meanwhile.
    Finished,
    Merging,
    /// Merged, but its checks have not run on the tree as it is now.
    Unchecked,
    Rechecking,
    Ended(Status),
}

pub enum Next {
    Start(usize),
    /// `which_ended` is `Rejected` for a reviewer whose findings stay open.
    Skip {
        step: usize,
        because_of: usize,
        which_ended: Status,
    },
    Merge(usize),
    Recheck(Vec<usize>),
    /// The findings of `reviewers` go back. `recalled` are their writers, and all who have reviewed those.
    FixRound {
        reviewers: Vec<usize>,
        recalled: Vec<usize>,
    },
}

/// A reviewer that has asked for changes to the work of `writers`.
#[derive(Clone)]
pub struct Objection {
    pub reviewer: usize,
    pub writers: Vec<usize>,
    pub has_round_left: bool,
}

/// What reviewers and pickers have decided so far.
#[derive(Default)]
pub struct Judgements {
    pub objections: Vec<Objection>,
    /// The attempts that are to be merged, and those that are not.
    pub winners: Vec<usize>,
    pub passed_over: Vec<usize>,
}

/// How something that was started has come out.
pub enum Done {
    Finished(usize),
    Ended(usize, Status),
    Merged(usize, Status),
    Rechecked(Vec<(usize, Status)>),
}

/// What a journal tells of a step's success.
#[derive(Clone, Copy, PartialEq)]
pub enum Milestone {
    Completed(usize),
    Rechecked(usize),
    /// Its work has left the tree, or has returned, since the writers beside it were checked.
    Moved(usize),
}

#[derive(Default, PartialEq)]
pub struct LeftOver {
    pub unstarted: Vec<usize>,
    /// Finished in their worktrees, and never merged.
    pub unmerged: Vec<usize>,
    /// Merged, and not checked again on the merged tree.
    pub unchecked: Vec<usize>,
}

pub struct Schedule<'a> {
    route: &'a Route,
    steps: &'a [RouteStep],
    order: &'a Order,
    /// Which steps get a worktree.
    isolated: &'a [bool],
    max_concurrency: usize,
    phases: Vec<Phase>,
    judgements: Judgements,
}

impl<'a> Schedule<'a> {
    pub fn new(route: &'a Route, order: &'a Order, isolated: &'a [bool], max_concurrency: usize) -> Self {
        let steps = &route.steps;
        let phases = vec![Phase::Pending; steps.len()];
        Self { route, steps, order, isolated, max_concurrency, phases, judgements: Judgements::default() }
    }

    pub fn heed(&mut self, judgements: Judgements) {
        judgements.passed_over.iter().for_each(|&at| self.phases[at] = Phase::Ended(Status::NotChosen));
        self.judgements = judgements;
    }

    /// For a run that has come this far.
    pub fn after(mut self, milestones: &[Milestone]) -> Self {
        for &milestone in milestones {
            match milestone {
                Milestone::Completed(at) => self.note(Done::Ended(at, Status::Complete)),
                Milestone::Rechecked(at) => self.note(Done::Rechecked(vec![(at, Status::Complete)])),
                Milestone::Moved(at) => self.doubt_checks(at, true),
            }
        }
        self
    }

    pub fn working(&self) -> usize {
        self.in_phase(Phase::Working).count()
    }

    /// The next thing to do, which then counts as begun. Nothing while all must wait.
    pub fn take_next(&mut self) -> Option<Next> {
        let next = self.next_merge().or_else(|| self.next_start()).or_else(|| self.next_recheck());
        let next = next.or_else(|| self.next_fix_round()).or_else(|| self.next_behind_objection())?;
        match &next {
            Next::Start(at) => self.phases[*at] = Phase::Working,
            Next::Skip { step, .. } => self.phases[*step] = Phase::Ended(Status::Skipped),
            Next::Merge(at) => self.phases[*at] = Phase::Merging,
            Next::Recheck(steps) => steps.iter().for_each(|&at| self.phases[at] = Phase::Rechecking),
            Next::FixRound { recalled, .. } => recalled.iter().for_each(|&at| self.phases[at] = Phase::Pending),
        }
        Some(next)
    }

    pub fn note(&mut self, done: Done) {
        match done {
            Done::Finished(at) => self.phases[at] = Phase::Finished,
            Done::Rechecked(outcomes) => {
                outcomes.into_iter().for_each(|(at, status)| self.phases[at] = Phase::Ended(status))
            }
            Done::Ended(ended, status) | Done::Merged(ended, status) => {
                self.phases[ended] = Phase::Ended(status);
                if status == Status::Complete && self.steps[ended].rights.is_writer() {
                    // Nobody but the run's own writers changes a held tree.
                    let may_differ = self.route.hold != Hold::Apart || self.order.writes_beside_others(ended);
                    self.doubt_checks(ended, self.isolated[ended] && may_differ);
                }
            }
        }
    }

    /// A step's work can break what a writer beside it has proven, and in a worktree it has not seen theirs.
    /// After a fix round, the same holds for the steps that had come after it.
    fn doubt_checks(&mut self, changed: usize, also_its_own: bool) {
        let is_touched = |at: usize| {
            let is_beside = self.order.writes_beside_others(at) && self.order.are_apart(at, changed);
            if at == changed { also_its_own } else { is_beside || self.order.waits_for(at, changed) }
        };
        for at in (0..self.steps.len()).filter(|&at| is_touched(at) && !self.steps[at].verify.is_empty()) {
            if self.phases[at] == Phase::Ended(Status::Complete) {
                self.phases[at] = Phase::Unchecked;
            }
        }
    }

    /// The steps that a stop has left open.
    pub fn left_over(&self) -> LeftOver {
        LeftOver {
            unstarted: self.in_phase(Phase::Pending).collect(),
            unmerged: self.in_phase(Phase::Finished).collect(),
            unchecked: self.in_phase(Phase::Unchecked).collect(),
        }
    }

    fn in_phase(&self, phase: Phase) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(move |&at| self.phases[at] == phase)
    }

    fn has_ended(&self, at: usize) -> bool {
        matches!(self.phases[at], Phase::Ended(_))
    }

    fn is_complete(&self, at: usize) -> bool {
        self.phases[at] == Phase::Ended(Status::Complete)
    }

    /// The picker of an attempt that has neither won nor lost.
    fn undecided_picker_of(&self, at: usize) -> Option<usize> {
        let Judgements { winners, passed_over, .. } = &self.judgements;
        self.steps[at].attempt_of()?;
        self.route.picker_of(at).filter(|_| !winners.contains(&at) && !passed_over.contains(&at))
    }

    fn objection_of(&self, at: usize) -> Option<&Objection> {
        self.judgements.objections.iter().find(|it| it.reviewer == at && self.is_complete(at))
    }

    /// Its inputs first. A fix round can reopen a step that it only waits for through others.
    fn earlier_than(&self, at: usize) -> impl Iterator<Item = usize> {
        let all = (0..self.steps.len()).filter(move |&other| self.order.waits_for(at, other));
        self.steps[at].inputs.iter().copied().chain(all)
    }

    /// One at a time and in plan order, so that the outcome does not depend on who was quicker.
    fn next_merge(&self) -> Option<Next> {
        let is_open = |&at: &usize| {
            let step = &self.steps[at];
            let has_merge = step.rights.is_writer() && (self.isolated[at] || step.attempt_of().is_some());
            let is_given_up = self.undecided_picker_of(at).is_some_and(|picker| self.has_ended(picker));
            let is_over = matches!(self.phases[at], Phase::Unchecked | Phase::Rechecking | Phase::Ended(_));
            has_merge && !is_given_up && !is_over
        };
        let first = self.order.steps.iter().copied().find(is_open)?;
        let is_due = self.phases[first] == Phase::Finished && self.undecided_picker_of(first).is_none();
        (is_due && self.in_phase(Phase::Rechecking).next().is_none()).then_some(Next::Merge(first))
    }

    fn next_start(&self) -> Option<Next> {
        let has_room = self.working() < self.max_concurrency;
        let needs_main_tree = |at: usize| self.steps[at].rights.is_writer() && !self.isolated[at];
        // A second one would only wait for the tree, and keep a reader from its place meanwhile.
        let is_tree_taken = self.in_phase(Phase::Working).any(needs_main_tree);
        self.in_phase(Phase::Pending).find_map(|at| {
            let can_start = has_room && !(is_tree_taken && needs_main_tree(at)) && self.is_ready(at);
            self.skip_of(at).or(can_start.then_some(Next::Start(at)))
        })
    }

    fn is_ready(&self, at: usize) -> bool {
        if self.steps[at].role == Role::Picker {
            return self.steps[at].inputs.iter().all(|&it| !matches!(self.phases[it], Phase::Pending | Phase::Working));
        }
        let is_settled = |earlier: usize| self.is_complete(earlier) && self.objection_of(earlier).is_none();
        self.earlier_than(at)
            .all(|earlier| is_settled(earlier) || self.phases[earlier] == Phase::Ended(Status::NotChosen))
    }

    fn skip_of(&self, step: usize) -> Option<Next> {
        let skip_for = |because_of: usize| match self.phases[because_of] {
            Phase::Ended(Status::Complete | Status::NotChosen) => None,
            Phase::Ended(which_ended) => Some(Next::Skip { step, because_of, which_ended }),
            _ => None,
        };
        if self.steps[step].role == Role::Picker {
            let attempts = &self.steps[step].inputs;
            return attempts.iter().map(|&at| skip_for(at)).collect::<Option<Vec<_>>>()?.into_iter().next();
        }
        // One attempt's failure says nothing until its picker has ended.
        self.earlier_than(step).filter(|&at| self.undecided_picker_of(at).is_none()).find_map(skip_for)
    }

    fn is_active(&self, at: usize) -> bool {
        matches!(self.phases[at], Phase::Working | Phase::Merging | Phase::Rechecking)
    }

    fn is_idle(&self) -> bool {
        !(0..self.steps.len()).any(|at| self.is_active(at))
    }

    /// Once nothing that builds on the writers is at work, so that all findings on their work go back together.
    fn next_fix_round(&self) -> Option<Next> {
        let all = || 0..self.steps.len();
        let follows = |at: usize, writers: &[usize]| writers.iter().any(|&writer| self.order.waits_for(at, writer));
        let is_due = |objection: &&Objection| {
            let is_busy = |at: usize| self.is_active(at) || (self.phases[at] == Phase::Finished && !self.is_idle());
            objection.has_round_left
                && objection.writers.iter().all(|&writer| self.is_complete(writer))
                && !all().any(|at| is_busy(at) && follows(at, &objection.writers))
        };
        let due: Vec<&Objection> = all().filter_map(|at| self.objection_of(at)).filter(is_due).collect();
        let writers: Vec<usize> = due.iter().flat_map(|objection| objection.writers.clone()).collect();
        let looks_again = |at: usize| self.steps[at].is_review && self.is_complete(at) && follows(at, &writers);
        let recalled = all().filter(|&at| writers.contains(&at) || looks_again(at)).collect();
        (!due.is_empty()).then(|| Next::FixRound { reviewers: due.iter().map(|it| it.reviewer).collect(), recalled })
    }

    /// Last of all, since another reviewer's round may yet settle the objection.
    fn next_behind_objection(&self) -> Option<Next> {
        if !self.is_idle() {
            return None;
        }
        self.in_phase(Phase::Pending).find_map(|step| {
            let because_of = self.earlier_than(step).find(|&at| self.objection_of(at).is_some())?;
            Some(Next::Skip { step, because_of, which_ended: Status::Rejected })
        })
    }

    /// Once no more merges are on their way, so that a whole group is checked once.
    fn next_recheck(&self) -> Option<Next> {
        let is_busy = |at: usize| {
            self.phases[at] == Phase::Rechecking || (self.order.writes_beside_others(at) && self.is_active(at))
        };
        let unchecked: Vec<usize> = self.in_phase(Phase::Unchecked).collect();
        (!unchecked.is_empty() && !(0..self.steps.len()).any(is_busy)).then_some(Next::Recheck(unchecked))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::host::models::ModelInfo;

    fn step(inputs: Vec<usize>, is_writer: bool, has_checks: bool) -> RouteStep {
        let tools = if is_writer { vec!["edit"] } else { vec![] };
        serde_json::from_value(json!({
            "id": "", "task": "", "inputs": inputs, "agent": "", "resolvedAgent": "", "promptHash": "", "budget": "normal",
            "rights": { "capabilities": [], "tools": tools, "otherTools": [] }, "maxToolCalls": 1, "maxTimeMs": 1,
            "expectsChanges": false,
            "model": { "model": ModelInfo::default(), "thinking": "off" }, "verify": Vec::from_iter(has_checks.then_some("x")),
        }))
        .unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_graph_ends_with_merges_in_order_and_checks_after_them(
            nodes in prop::collection::vec((any::<u8>(), any::<u8>(), 0..4_u8, any::<bool>()), 1..8),
            is_backwards in any::<bool>(),
            limit in 2..4_usize,
            mut luck in any::<u64>(),
        ) {
            let place = |at: usize| if is_backwards { nodes.len() - 1 - at } else { at };
            let steps: Vec<RouteStep> = (0..nodes.len()).map(place).map(|at| {
                let (mask, sparser, kind, has_checks) = nodes[at];
                step((0..at).filter(|input| (mask & sparser) >> input & 1 == 1).map(place).collect(), kind > 0, has_checks)
            }).collect();
            let order = Order::new(&steps);
            let isolated: Vec<bool> = (0..steps.len()).map(|at| order.writes_beside_others(at)).collect();
            let route = Route { steps: steps.clone(), ..Route::default() };
            let mut schedule = Schedule::new(&route, &order, &isolated, limit);
            let (mut running, mut merged, mut unchecked) = (Vec::new(), Vec::new(), vec![false; steps.len()]);
            loop {
                while let Some(next) = schedule.take_next() {
                    if let Next::Start(at) = next {
                        prop_assert!(steps[at].inputs.iter().all(|&input| !unchecked[input] && (!isolated[input] || merged.contains(&input))));
                    }
                    running.extend((!matches!(next, Next::Skip { .. })).then_some(next));
                }
                if running.is_empty() {
                    break;
                }
                luck = luck.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let status = if luck >> 60 == 0 { Status::Failed } else { Status::Complete };
                schedule.note(match running.swap_remove((luck >> 33) as usize % running.len()) {
                    Next::Start(at) if isolated[at] && status == Status::Complete => Done::Finished(at),
                    Next::Start(at) | Next::Skip { step: at, .. } => Done::Ended(at, status),
                    Next::Merge(at) => {
                        merged.push(at);
                        let touched = merged.iter().filter(|&&other| other == at || order.are_apart(at, other));
                        touched.for_each(|&other| unchecked[other] = !steps[other].verify.is_empty());
                        Done::Merged(at, Status::Complete)
                    }
                    Next::FixRound { .. } => unreachable!("no step reviews"),
                    Next::Recheck(checked) => {
                        checked.iter().for_each(|&at| unchecked[at] = false);
                        Done::Rechecked(checked.into_iter().map(|at| (at, Status::Complete)).collect())
                    }
                });
            }
            prop_assert!(schedule.left_over() == LeftOver::default() && !unchecked.contains(&true));
            prop_assert_eq!(&merged, &order.steps.iter().copied().filter(|at| merged.contains(at)).collect::<Vec<_>>());
        }
    }
}
