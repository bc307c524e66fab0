//! Doing what the schedule says, until every step has come to one of its ends.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryFutureExt};

use super::Run;
use super::event::RunEvent;
use super::schedule::{Done, LeftOver, Next, Schedule};
use crate::features::routes::plan::Role;
use crate::features::routes::step::{Ending, Status, StepEvent};

impl Run<'_> {
    pub(super) async fn all_steps(&self) {
        match self.begin_holding().await {
            Ok(()) => {
                self.record_start().await;
                self.follow_schedule().await;
            }
            Err(failure) => {
                let problem = format!("the run's changes cannot be held, because {failure}");
                self.end_all_open(&Ending::unfinished(Status::Failed, problem)).await;
            }
        }
        // A run that was stopped has its lessons proposed when it goes on.
        if !self.job.cancel.is_cancelled() {
            self.job.cancel.guard(Box::pin(self.propose_lessons())).await.ok();
        }
        self.recount_lines().await;
        self.end_holding().await;
        self.clear_contenders_worktrees().await;
    }

    /// The counts of two changes to one line do not add up to what a diff shows.
    async fn recount_lines(&self) {
        let state = self.journal.state.borrow().clone();
        let mut files = BTreeSet::new();
        let is_shared = !state.steps.iter().flat_map(|step| step.changes.files.keys()).all(|file| files.insert(file));
        let repeated: Vec<usize> =
            (0..state.steps.len()).filter(|&at| state.steps[at].recalls > 0 || state.was_resumed).collect();
        let of_steps = repeated.iter().map(|&at| (at, false, state.work_of(at)));
        let of_run = (is_shared || !repeated.is_empty()).then(|| (0, true, state.patches.clone()));
        for (at, of_run, work) in of_steps.chain(of_run) {
            let known = if of_run { &state.changes } else { &state.steps[at].changes };
            let mut lines = self.workspace.summarize(&work).await.lines;
            lines.retain(|file, counts| known.lines.get(file).is_some_and(|sums| sums != counts));
            let still_changed: BTreeSet<&str> = work.paths().collect();
            // Where a change has no patch, or its patch is not in the tree yet, a missing patch shows nothing.
            let is_recorded = state.unrecorded.is_none()
                && state.steps.iter().all(|step| step.status == Status::Complete && !step.changes.partial)
                && (of_run || !self.route.has_attempts());
            let is_restored = |file: &&String| is_recorded && !still_changed.contains(file.as_str());
            let restored: Vec<String> = known.lines.keys().filter(is_restored).cloned().collect();
            if !lines.is_empty() || !restored.is_empty() {
                self.journal.of_step(at).note(RunEvent::Recounted { lines, of_run, restored });
            }
        }
    }

    async fn follow_schedule(&self) {
        self.finish_moves().await;
        let isolated = self.plan_isolation().await;
        let mut schedule =
            self.restored(Schedule::new(self.route, &self.order, &isolated, self.job.config.routes.max_concurrency));
        self.restore_installers().await;
        self.clear_leftovers().await;
        // The merged steps whose worktrees stay, since a fix round may need them.
        let mut recallable = BTreeSet::new();
        let mut running = FuturesUnordered::new();
        loop {
            schedule.heed(self.journal.state.borrow().judgements());
            self.run_budget.sharers.set(schedule.working());
            match if self.job.cancel.is_cancelled() { None } else { schedule.take_next() } {
                Some(Next::Start(at)) => {
                    recallable.remove(&at);
                    running.push(self.start(at, isolated[at]).map(Some).boxed_local());
                }
                Some(Next::Merge(at)) => running.push(self.finish(at).map(Some).boxed_local()),
                Some(Next::Recheck(steps)) => {
                    running.push(self.recheck(steps).map(Done::Rechecked).map(Some).boxed_local())
                }
                Some(Next::Skip { step, because_of, which_ended }) => self.skip(step, because_of, which_ended),
                Some(Next::FixRound { reviewers, recalled }) => {
                    recalled.iter().for_each(|&at| self.replays.borrow_mut()[at].recall());
                    self.journal.of_step(reviewers[0]).note(RunEvent::FixRound { reviewers, recalled });
                }
                None => match running.next().await {
                    None => break,
                    Some(None) => {}
                    Some(Some(done)) => {
                        match done {
                            Done::Merged(at, Status::Complete) if !isolated[at] || self.is_installer(at) => {}
                            Done::Merged(at, Status::Complete) if self.may_be_recalled(at) => {
                                recallable.insert(at);
                            }
                            // Nothing waits for a merged worktree to be removed, but the run's end.
                            Done::Merged(at, Status::Complete) => {
                                running.push(self.clear_away(at).map(|()| None).boxed_local())
                            }
                            _ => {}
                        }
                        self.moment.set(self.moment.get() + 1);
                        schedule.note(done);
                    }
                },
            }
        }
        self.end_left_over(schedule.left_over()).await;
        for at in recallable {
            self.clear_away(at).await;
        }
        self.release_installers().await;
        self.clear_leftovers().await;
    }

    fn is_installer(&self, at: usize) -> bool {
        self.installers.borrow().contains(&at)
    }

    /// A resumed run does not do again what it has done, nor what still waits for an answer.
    fn restored<'s>(&self, schedule: Schedule<'s>) -> Schedule<'s> {
        let state = self.journal.state.borrow();
        let mut schedule = schedule.after(&state.milestones);
        let blocked = state.steps.iter().enumerate().filter(|(_, step)| step.status == Status::Blocked);
        blocked.for_each(|(at, _)| schedule.note(Done::Ended(at, Status::Blocked)));
        schedule
    }

    fn skip(&self, at: usize, because_of: usize, which_ended: Status) {
        let steps = &self.route.steps;
        let problem = match which_ended {
            _ if steps[at].role == Role::Picker => "no attempt has passed".into(),
            Status::Rejected => format!("it needs {}, which asks for changes", steps[because_of].id),
            _ => format!("it needs {}, which ended {which_ended}", steps[because_of].id),
        };
        self.journal.of_step(at).note(StepEvent::Ended(Ending::unfinished(Status::Skipped, problem)));
    }

    async fn start(&self, at: usize, is_isolated: bool) -> Done {
        let planned = &self.route.steps[at];
        if is_isolated {
            return self.start_apart(at).await;
        }
        let is_rerun = self.journal.state.borrow().steps[at].recalls > 0 || self.has_lost_its_merge(at);
        let status = match planned.role {
            Role::Picker => self.end(at, self.pick(at).await).await,
            Role::Attempt { .. } if !is_rerun => match self.attempt_in_turn(at).await {
                Some(status) => status,
                None => return Done::Finished(at),
            },
            _ if planned.rights.is_writer() => self.work_in_turn(at).await,
            _ => self.end(at, self.work(at, None, self.take_progress(at)).await).await,
        };
        Done::Ended(at, status)
    }

    /// Whether this attempt has won, and has work to do again since its work was taken back.
    fn has_lost_its_merge(&self, at: usize) -> bool {
        self.journal.state.borrow().choice_of(at).is_some() && !self.replays.borrow()[at].is_finished
    }

    async fn start_apart(&self, at: usize) -> Done {
        let planned = &self.route.steps[at];
        let worktree = match self.return_to_worktree(at).and_then(|()| self.work_apart(at)).await {
            Ok(worktree) => worktree,
            Err(ending) => return Done::Ended(at, self.end(at, ending).await),
        };
        if !planned.rights.is_writer() {
            let status = self.end(at, Ending::complete()).await;
            self.remove_worktree(at, &worktree).await;
            return Done::Ended(at, status);
        }
        self.finished.borrow_mut().insert(at, Rc::new(worktree));
        if planned.attempt_of().is_some() && self.journal.state.borrow().choice_of(at).is_none() {
            self.keep_unmerged(at).await;
        }
        Done::Finished(at)
    }

    async fn finish(&self, at: usize) -> Done {
        let Some(worktree) = self.finished.borrow().get(&at).cloned() else {
            return Done::Merged(at, self.end(at, self.put_winner_back(at).await).await);
        };
        let ending = self.merge(at, &worktree).await;
        match ending.status {
            Status::Complete => self.note_packages(at, &worktree).await,
            _ => self.keep_unmerged(at).await,
        }
        let status = self.end(at, ending).await;
        if status == Status::Complete && self.journal.state.borrow().was_resumed {
            self.remove_patch(at).await;
        }
        Done::Merged(at, status)
    }

    async fn end_left_over(&self, LeftOver { unstarted, unmerged, .. }: LeftOver) {
        let stopped = |before: &str| Ending::unfinished(Status::Paused, format!("stopped by the user before {before}"));
        for at in unstarted {
            let has_begun = self.journal.state.borrow().steps[at].recalls > 0;
            self.end(at, stopped(if has_begun { "its part in the fix round" } else { "it began" })).await;
        }
        for at in unmerged {
            self.keep_unmerged(at).await;
            let ending = match self.job.cancel.is_cancelled() {
                true => stopped("its work was merged"),
                false => Ending::unfinished(Status::Skipped, "it has passed, but no attempt was chosen"),
            };
            self.end(at, ending).await;
        }
        self.end_unsettled(&stopped("its checks ran on the merged tree"), &stopped("its findings went back")).await;
    }

    async fn end_all_open(&self, ending: &Ending) {
        for at in 0..self.route.steps.len() {
            if !self.journal.state.borrow().steps[at].has_ended() {
                self.end(at, ending.clone()).await;
            }
        }
        self.end_unsettled(ending, ending).await;
    }

    /// Ends the complete steps for which something is still due: checks on the merged tree, or a fix round.
    async fn end_unsettled(&self, of_unchecked: &Ending, of_reviewers: &Ending) {
        let (mut unchecked, reviewers) = {
            let state = self.journal.state.borrow();
            (state.unchecked_steps(), state.reviewers_before_a_round())
        };
        unchecked.retain(|&at| self.journal.state.borrow().steps[at].status == Status::Complete);
        for (steps, ending) in [(unchecked, of_unchecked), (reviewers, of_reviewers)] {
            for at in steps {
                self.journal.of_step(at).record(RunEvent::Rechecked(ending.clone())).await.ok();
            }
        }
    }
}
