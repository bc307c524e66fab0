//! Writers that may run at once: their worktrees, their merges, and the work that could not be merged.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures::FutureExt;

use super::Run;
use super::replay::{Attempt, Merge};
use crate::base::order::Gather;
use crate::base::{path, text};
use crate::step::briefing::{self, Briefing, Handoff};
use crate::step::proof::Demands;
use crate::step::{Bench, Ending, Event, JournalFailure, Observer, Progress, Status, Unmerged};
use crate::workspace::Failure;
use crate::workspace::changes::Changes;
use crate::workspace::merge::{Conflict, Outcome};
use crate::workspace::patch::{Patch, Patches};
use crate::workspace::worktree::{Base, Origin, Work, Worktree};

/// Files the resolver's events under the step whose conflict it is.
struct AsResolver<O>(O);

impl<O: Observer> Observer for AsResolver<O> {
    async fn record(&self, event: Event) -> Result<(), JournalFailure> {
        self.0.record(Event::Resolver { event: Box::new(event) }).await
    }

    fn note(&self, event: Event) {
        self.0.note(Event::Resolver { event: Box::new(event) });
    }

    fn unheard(&self) -> Vec<String> {
        self.0.unheard()
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self::unfinished(Status::Failed, format!("its work was not merged, because {failure}"))
    }
}

fn unchecked(failure: Failure) -> Ending {
    let problem = format!("the tree may hold all or part of its work, which could not be checked, because {failure}");
    Ending { changes: Changes { partial: true, ..Changes::default() }, ..Ending::unfinished(Status::Failed, problem) }
}

impl From<JournalFailure> for Ending {
    fn from(failure: JournalFailure) -> Self {
        Self::unfinished(Status::Failed, failure)
    }
}

impl Run<'_> {
    /// Which steps get a worktree. One that has begun stays where it was.
    pub(super) async fn plan_isolation(&self) -> Vec<bool> {
        let (steps, max_concurrency) = (&self.route.steps, self.job.config.routes.max_concurrency);
        let begun: Vec<Option<bool>> = (self.journal.state.borrow().steps.iter().zip(self.replays.borrow().iter()))
            .map(|(step, replay)| {
                let has_begun = replay.own.progress.has_begun || step.status == Status::Complete;
                (has_begun || step.worktree.is_some()).then_some(step.worktree.is_some())
            })
            .collect();
        let is_wanted = |&at: &usize| {
            let is_beside_others = max_concurrency > 1 && self.order.writes_beside_others(at);
            begun[at].is_none() && (is_beside_others || (self.route.background && steps[at].rights.is_writer()))
        };
        let wanted: Vec<usize> = (0..steps.len()).filter(is_wanted).collect();
        let mut isolated: Vec<bool> = begun.iter().map(|&it| it == Some(true)).collect();
        if wanted.is_empty() {
            return isolated;
        }
        let obstacle =
            self.base().await.err().filter(|_| !self.job.cancel.is_cancelled()).map(|failure| failure.to_string());
        for at in wanted {
            match obstacle.clone().or_else(|| steps[at].why_not_isolated().map(str::to_owned)) {
                Some(cause) => self.journal.of_step(at).note(Event::NotIsolated { cause }),
                None => isolated[at] = true,
            }
        }
        isolated
    }

    /// A killed Pi leaves the worktrees of merged steps behind, and those that it was still making.
    pub(super) async fn clear_leftovers(&self) {
        if !self.journal.state.borrow().was_resumed {
            return;
        }
        // Git may still list one whose folder is gone.
        let known: Vec<String> = self
            .journal
            .state
            .borrow()
            .steps
            .iter()
            .filter_map(|step| Some(path::file_name(&step.worktree.as_ref()?.0).into()))
            .collect();
        for name in
            self.workspace.worktree_names().await.unwrap_or_default().into_iter().chain(known).gather::<BTreeSet<_>>()
        {
            if self.journal.state.borrow().is_leftover(&name) {
                self.workspace.discard_worktree(&name).await.ok();
            }
        }
    }

    /// Steps that start together share one look at the main tree.
    async fn base(&self) -> Result<Rc<Base>, Failure> {
        let mut shared = self.base.lock().await;
        let moment = self.moment.get();
        if let Some((_, base)) = shared.as_ref().filter(|(taken_at, _)| *taken_at == moment) {
            return Ok(base.clone());
        }
        let base =
            self.job.cancel.guard(self.workspace.base()).await.map_err(|_| Failure("it was stopped".into()))??;
        Ok(shared.insert((moment, Rc::new(base))).1.clone())
    }

    /// The worktree with finished work in it, or else how the step ended.
    pub(super) async fn work_apart(&self, at: usize) -> Result<Worktree, Ending> {
        let (Attempt { mut progress, place, edited }, mut is_finished) = {
            let replay = &mut self.replays.borrow_mut()[at];
            (std::mem::take(&mut replay.own), replay.is_finished)
        };
        let kept = match self.reopen(place.as_ref(), &edited).await {
            None => self.restore(at, place.as_ref()).await,
            reopened => reopened,
        };
        let worktree = match kept {
            Some(worktree) => Ok(worktree),
            None => {
                if place.is_some() && progress.has_begun {
                    self.warn(
                        at,
                        format!(
                            "The worktree of {} was gone, with what it had changed there.",
                            self.route.steps[at].label()
                        ),
                    );
                    progress.set_back("its copy of the project was lost, with all that it had changed there");
                    is_finished = false;
                }
                async { self.add_worktree(at, "", &*self.base().await?).await }.await
            }
        };
        let worktree = worktree.map_err(|failure| match self.job.cancel.is_cancelled() {
            true => Ending::paused(),
            false => Ending::unfinished(Status::Failed, format!("it got no worktree, because {failure}")),
        })?;
        let observer = self.journal.of_step(at);
        let ending = match observer.record(self.entering(&worktree)).await {
            Err(failure) => failure.into(),
            Ok(()) if is_finished => Ending::complete(),
            Ok(()) => self.work(at, Some(&worktree), progress).await,
        };
        if ending.status != Status::Complete {
            self.set_aside(at, &worktree).await;
            return Err(ending);
        }
        observer.note(Event::Finished);
        Ok(worktree)
    }

    async fn reopen(&self, place: Option<&(String, Origin)>, edited: &BTreeSet<String>) -> Option<Worktree> {
        let (folder, origin) = place?;
        self.workspace.reopen_worktree(folder, origin.clone(), edited).await
    }

    /// A worktree that was deleted after its work was set aside is made again from that work.
    async fn restore(&self, at: usize, place: Option<&(String, Origin)>) -> Option<Worktree> {
        let kept = self.journal.state.borrow().steps[at].unmerged.clone()?;
        let restored = async {
            let origin = &place.filter(|_| !kept.patch.is_empty())?.1;
            let base = self.workspace.with_work(&*self.base().await.ok()?, origin, &kept.patch).await.ok()?;
            Some(self.add_worktree(at, "", &base).await.ok()?.begun_at(origin))
        };
        let restored = restored.await;
        if let (None, Some(file)) = (&restored, &kept.patch_file) {
            self.warn(at, format!("Its earlier work is still in {}.", self.job.layout.display(file)));
        }
        restored
    }

    fn entering(&self, worktree: &Worktree) -> Event {
        let (tree, origin) = (self.job.layout.tree.clone(), worktree.origin.clone());
        Event::Isolated { worktree: worktree.layout.tree.clone(), tree, origin }
    }

    /// What is there under the usual name may be work that was kept, so it is left alone.
    async fn add_worktree(&self, at: usize, suffix: &str, base: &Base) -> Result<Worktree, Failure> {
        let usual = format!("{}-{}{suffix}", self.id, at + 1);
        let was_resumed = self.journal.state.borrow().was_resumed;
        let taken = if was_resumed { self.workspace.worktree_names().await? } else { Vec::new() };
        let mut names = [usual.clone()].into_iter().chain((2..).map(|number| format!("{usual}-{number}")));
        let name = names.find(|name| !taken.contains(name)).unwrap_or_default();
        self.workspace.add_worktree(&name, base, &self.job.config.worktrees.link).await
    }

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
                true
            }
            Merge::Begun(begun) => {
                let _turn = self.writers_turn(at).await?;
                let patch = self.workspace.finish_applying(&begun).await?.map_err(unchecked)?;
                patches.add(&patch);
                self.journal.of_step(at).note(Event::Changed { patch: patch.clone() });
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
        let Some(then) = worktree.origin.branch.as_ref().filter(|_| may_have_switched) else { return Ok(()) };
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
        let conflict = match self.merge_once(at, &work).await? {
            Ok(patch) => return Ok(patch),
            Err(conflict) => conflict,
        };
        self.journal.of_step(at).note(Event::Conflict { files: conflict.files.clone(), sides: conflict.sides.clone() });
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
            AsResolver(self.journal.of_step(at)).note(Event::Ended(ending.clone()));
            match (ending.status, ending.problem) {
                (Status::Complete, _) => {}
                (Status::Paused, _) => return Err(Ending::paused()),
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

    /// Once it has its turn it is not stopped, since half a merge is worse than a late stop.
    async fn merge_once(&self, at: usize, work: &Work) -> Result<Result<Patch, Conflict>, Ending> {
        if work.patch.is_empty() {
            return Ok(Ok(Patch::default()));
        }
        let _turn = self.writers_turn(at).await?;
        let observer = &self.journal.of_step(at);
        let announce = |patch| {
            let recorded = observer.record(Event::Merging { patch });
            recorded.map(|recorded| recorded.map_err(|failure| Failure(failure.to_string()))).boxed_local()
        };
        match self.workspace.merge(work, &announce).await? {
            Outcome::Applied(patch) if patch.is_empty() => Ok(Ok(patch)),
            Outcome::Applied(patch) => {
                observer.note(Event::Changed { patch: patch.clone() });
                Ok(Ok(patch))
            }
            Outcome::Conflict(conflict) => Ok(Err(conflict)),
            Outcome::Unchecked(failure) => Err(unchecked(failure)),
        }
    }

    /// A resolver that has worked on this very conflict goes on.
    async fn resolvers_place(&self, at: usize, conflict: &Conflict) -> Result<(Worktree, Progress), Failure> {
        let Attempt { progress, place, edited } = {
            let replay = &mut self.replays.borrow_mut()[at];
            if replay.sides == conflict.sides { std::mem::take(&mut replay.resolver) } else { Attempt::default() }
        };
        let worktree = match self.reopen(place.as_ref(), &edited).await {
            Some(worktree) => worktree,
            None => self.add_worktree(at, "-resolver", &conflict.marked).await?,
        };
        AsResolver(self.journal.of_step(at)).note(self.entering(&worktree));
        Ok((worktree, progress))
    }

    async fn resolve(&self, at: usize, conflict: &Conflict, place: &Worktree, progress: Progress) -> Ending {
        let (planned, observer) = (&self.route.steps[at], AsResolver(self.journal.of_step(at)));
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
        let briefing =
            Briefing { overall_task: &self.route.task, own_task: &task, handoffs: &handoffs, ..Briefing::default() };
        let opening = briefing::opening(self.job.conversation, briefing);
        let rights = resolver.rights.within(&planned.rights);
        let label = format!("the resolver of {}", planned.label());
        let bench = Bench { label, rights: &rights, ..self.bench(at, Some(place), &observer) };
        self.step(format!("{at}-resolver"), bench, resolver, agent, Demands::default())
            .run(opening, progress, self.job.cancel)
            .await
    }

    fn has_changed_any(&self, at: usize, files: &[String]) -> bool {
        files.iter().any(|file| self.journal.state.borrow().steps[at].changes.files.contains_key(file))
    }

    /// Removes the worktree only if it is known to hold no work. Otherwise that is saved as a patch too.
    pub(super) async fn set_aside(&self, at: usize, worktree: &Worktree) {
        let work = worktree.collect().await;
        if work.as_ref().is_ok_and(|work| work.patch.is_empty()) {
            return self.remove_worktree(at, worktree).await;
        }
        let file = self.journal.state.borrow().file_ending_in(&format!("-{}.patch", at + 1));
        let saved = async { self.workspace.save_patch(&work.clone()?.patch, &file).await };
        let patch_file = saved
            .await
            .map_err(|failure| self.warn(at, format!("No patch could be saved, because {failure}.")))
            .ok()
            .map(|()| file);
        let patch = work.map(|work| work.patch).unwrap_or_default();
        let changes = self.workspace.summarize(&Patches::from(&patch)).await;
        self.journal.of_step(at).note(Event::Unmerged(Unmerged {
            worktree: worktree.layout.tree.clone(),
            patch_file,
            patch,
            changes,
        }));
    }

    pub(super) async fn remove_worktree(&self, at: usize, worktree: &Worktree) {
        if let Err(failure) = self.workspace.remove_worktree(worktree).await {
            self.warn(at, format!("The worktree {} could not be removed, because {failure}.", worktree.layout.tree));
        }
    }

    pub(super) fn warn(&self, at: usize, text: String) {
        self.journal.of_step(at).note(Event::Warning { text });
    }
}
