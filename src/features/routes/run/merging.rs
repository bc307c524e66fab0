//! Bringing a worktree's work into the main tree, with a resolver where it conflicts.

use super::Run;
use super::event::{Event, RunEvent};
use super::journal::StepJournal;
use super::replay::{Effort, Merge};
use crate::base::text;
use crate::features::routes::step::briefing::{self, Briefing, Handoff};
use crate::features::routes::step::proof::Requirements;
use crate::features::routes::step::{Ending, JournalFailure, Observer, Progress, Status, StepContext, StepEvent};
use crate::features::workspace::Failure;
use crate::features::workspace::changes::Changes;
use crate::features::workspace::merge::{Conflict, Outcome};
use crate::features::workspace::patch::{Patch, Patches};
use crate::features::workspace::worktree::{Work, Worktree};
use futures::FutureExt;

/// Files the resolver's events under the step whose conflict it is.
struct AsResolver<'a>(StepJournal<'a>);

fn of_resolver(event: impl Into<Event>) -> RunEvent {
    RunEvent::Resolver { event: Box::new(event.into()) }
}

impl Observer for AsResolver<'_> {
    async fn record(&self, event: StepEvent) -> Result<(), JournalFailure> {
        self.0.record(of_resolver(event)).await
    }

    fn note(&self, event: StepEvent) {
        self.0.note(of_resolver(event));
    }

    fn unheard(&self) -> Vec<String> {
        self.0.unheard()
    }

    fn patches_of_run(&self) -> Patches {
        self.0.patches_of_run()
    }
}

fn unchecked(failure: Failure) -> Ending {
    let problem = format!("the tree may hold all or part of its work, which could not be checked, because {failure}");
    Ending { changes: Changes { partial: true, ..Changes::default() }, ..Ending::unfinished(Status::Failed, problem) }
}

impl Run<'_> {
    pub(super) async fn merge(&self, at: usize, worktree: &Worktree) -> Ending {
        let mut patches = Patches::default();
        let mut ending = self.merge_all(at, worktree, &mut patches).await.err().unwrap_or_else(Ending::complete);
        ending.changes.add(&self.workspace.summarize(&patches).await);
        ending
    }

    /// `patches` gets what has reached the main tree, also if the rest does not.
    async fn merge_all(&self, at: usize, worktree: &Worktree, patches: &mut Patches) -> Result<(), Ending> {
        let earlier = self.replays.borrow()[at].merge.clone();
        let is_whole = match earlier {
            Merge::Done(patch) => {
                patches.add(&patch);
                if !self.journal.state.borrow().ledger.relocations_of(at).is_empty() {
                    let _turn = self.writers_turn(at).await?;
                    self.move_along(at, &patch).await;
                }
                true
            }
            Merge::Begun(begun) => {
                let _turn = self.writers_turn(at).await?;
                let patch = self.workspace.finish_applying(&begun).await?.map_err(unchecked)?;
                patches.add(&patch);
                self.journal.of_step(at).note(StepEvent::Changed { patch: patch.clone() });
                self.move_along(at, &patch).await;
                patch == begun
            }
            Merge::NotBegun => false,
        };
        if !is_whole {
            self.check_branch(at, worktree).await?;
            patches.add(&self.merge_or_resolve(at, worktree).await?);
        }
        Ok(())
    }

    /// Work that was begun on one branch goes to another only on the user's word.
    async fn check_branch(&self, at: usize, worktree: &Worktree) -> Result<(), Ending> {
        let observer = self.journal.of_step(at);
        let may_have_switched = self.route.background || self.journal.state.borrow().was_resumed;
        if !may_have_switched {
            return Ok(());
        }
        let Some(then) = &worktree.origin.branch else { return Ok(()) };
        match self.workspace.branch().await.filter(|now| now != then) {
            Some(now) if observer.unheard().is_empty() => Err(Ending::unfinished(
                Status::Blocked,
                format!(
                    "its work was begun on the branch {then}, and {now} is checked out now. Switch back and resume, or resume with an answer to merge it here"
                ),
            )),
            _ => Ok(()),
        }
    }

    async fn merge_or_resolve(&self, at: usize, worktree: &Worktree) -> Result<Patch, Ending> {
        let work = worktree.collect().await?;
        for caveat in worktree.caveats(&work).await {
            self.warn(at, format!("{} {caveat}", self.route.steps[at].label()));
        }
        self.name_withheld(at, worktree, &work).await;
        self.plan_relocations(at, &work).await?;
        let conflict = match self.merge_once(at, &work).await? {
            Ok(patch) => return Ok(patch),
            Err(conflict) => conflict,
        };
        self.journal
            .of_step(at)
            .note(RunEvent::Conflict { files: conflict.files.clone(), sides: conflict.sides.clone() });
        let undecided = |files: &[String], why: String| {
            // Where a file meets a folder, git adds a commit's id to the file's name.
            let plain = |file: &String| {
                file.rsplit_once('~').filter(|(_, id)| id.len() >= 40).map_or(file.clone(), |(name, _)| name.into())
            };
            let files = text::short_list(files.iter().map(plain), 10);
            let decision = format!(
                "its work clashes with the tree in {files}, and was not merged: {why}. Decide which version of those files should stand, or how to combine them"
            );
            Ending::unfinished(Status::Blocked, decision)
        };
        let (place, progress) = self.resolvers_place(at, &conflict).await?;
        let outcome = async {
            let ending = self.resolve(at, &conflict, &place, progress).await;
            AsResolver(self.journal.of_step(at)).note(StepEvent::Ended(ending.clone()));
            match (ending.status, ending.problem) {
                (Status::Complete, _) => {}
                (Status::Paused, problem) => {
                    return Err(Ending::unfinished(Status::Paused, problem.unwrap_or_default()));
                }
                (Status::BudgetCapped, problem) => {
                    let problem = format!(
                        "its work clashes with the tree, and the resolver stopped: {}",
                        problem.unwrap_or_default()
                    );
                    return Err(Ending::unfinished(Status::BudgetCapped, problem));
                }
                (status, problem) => {
                    return Err(undecided(
                        &conflict.files,
                        format!("the resolver ended {status} ({})", problem.unwrap_or_default()),
                    ));
                }
            }
            let was_answered = self.journal.state.borrow().steps[at].was_conflict_answered;
            let settled = self.workspace.settle(&conflict, &place.collect().await?, was_answered).await?;
            let settled = settled.map_err(|open| undecided(&open, "the resolver left that open".into()))?;
            let merged = self.merge_once(at, &settled).await?;
            merged.map_err(|again| undecided(&again.files, "they changed again while the resolver worked".into()))
        };
        let outcome = outcome.await;
        if outcome.is_ok() || place.collect().await.is_ok_and(|work| work.patch.is_empty()) {
            self.remove_worktree(at, &place).await;
        } else {
            self.warn(
                at,
                format!("The resolver's attempt is kept in {}.", self.job.layout.display(&place.layout.tree)),
            );
        }
        outcome
    }

    /// A merge that holds the writer's turn is not stopped, since half a merge is worse than a late stop.
    async fn merge_once(&self, at: usize, work: &Work) -> Result<Result<Patch, Conflict>, Ending> {
        if work.patch.is_empty() {
            return Ok(Ok(Patch::default()));
        }
        let _turn = self.writers_turn(at).await?;
        let observer = &self.journal.of_step(at);
        let announce = |patch| {
            let recorded = observer.record(RunEvent::Merging { patch });
            recorded.map(|recorded| recorded.map_err(|failure| Failure(failure.to_string()))).boxed_local()
        };
        match self.workspace.merge(work, &announce).await? {
            Outcome::Applied(patch) if patch.is_empty() => Ok(Ok(patch)),
            Outcome::Applied(patch) => {
                observer.note(StepEvent::Changed { patch: patch.clone() });
                self.move_along(at, &patch).await;
                Ok(Ok(patch))
            }
            Outcome::Conflict(conflict) => Ok(Err(conflict)),
            Outcome::Unchecked(failure) => Err(unchecked(failure)),
        }
    }

    /// A resolver that has worked on this very conflict goes on.
    async fn resolvers_place(&self, at: usize, conflict: &Conflict) -> Result<(Worktree, Progress), Failure> {
        let Effort { progress, place, edited } = {
            let replay = &mut self.replays.borrow_mut()[at];
            if replay.sides == conflict.sides { std::mem::take(&mut replay.resolver) } else { Effort::default() }
        };
        let worktree = match self.reopen(place.as_ref(), &edited).await {
            Some(worktree) => worktree,
            None => self.add_worktree(at, "-resolver", &conflict.marked).await?,
        };
        self.journal.of_step(at).note(of_resolver(self.entering(&worktree)));
        Ok((worktree, progress))
    }

    async fn resolve(&self, at: usize, conflict: &Conflict, place: &Worktree, progress: Progress) -> Ending {
        let planned = &self.route.steps[at];
        let observer = AsResolver(self.journal.of_step(at));
        let (Some(resolver), Some(agent)) = (&self.route.resolver, &self.job.staff.resolver) else {
            return Ending::unfinished(Status::Skipped, "there is none");
        };
        let values =
            [("step", planned.label()), ("files", text::list(&conflict.files)), ("task", planned.task.clone())];
        let task =
            text::fill(include_str!("resolve.md"), &values.each_ref().map(|(name, value)| (*name, value.as_str())));
        let merged_before =
            |other: &usize| self.order.are_apart(at, *other) && self.has_changed_any(*other, &conflict.files);
        let handoffs: Vec<Handoff> =
            (0..self.route.steps.len()).filter(merged_before).chain([at]).map(|from| self.handoff(from)).collect();
        let briefing = Briefing {
            overall_task: &self.route.task,
            own_task: &task,
            handoffs: &handoffs,
            instructions: &self.instructions_for(at),
            max_tool_calls: resolver.limits.max_tool_calls,
            ..Briefing::default()
        };
        let opening = briefing::opening(self.job.conversation, briefing);
        let rights = resolver.rights.within(&planned.rights);
        let label = format!("the resolver of {}", planned.label());
        let context = StepContext { label, rights: &rights, ..self.context(at, Some(place), &observer) };
        let step = self.step(at, format!("{at}-resolver"), context, resolver, agent, Requirements::default());
        step.run(opening, progress, self.job.cancel).await.0
    }

    fn has_changed_any(&self, at: usize, files: &[String]) -> bool {
        files.iter().any(|file| self.journal.state.borrow().steps[at].changes.files.contains_key(file))
    }
}
