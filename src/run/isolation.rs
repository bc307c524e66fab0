//! Writers that may run at once: their worktrees, their merges, and the work that could not be merged.

use std::rc::Rc;

use super::Run;
use crate::base::text;
use crate::step::briefing::{self, Handoff};
use crate::step::proof::Demands;
use crate::step::{Bench, Ending, Event, JournalFailure, Observer, Status, Unmerged};
use crate::workspace::Failure;
use crate::workspace::merge::{Conflict, Outcome};
use crate::workspace::patch::{Patch, Patches};
use crate::workspace::worktree::{Base, Work, Worktree};

/// Files the resolver's events under the step whose conflict it is.
struct AsResolver<O>(O);

impl<O: Observer> Observer for AsResolver<O> {
    async fn record(&self, event: Event) -> Result<(), JournalFailure> {
        self.0.record(Event::Resolver { event: Box::new(event) }).await
    }

    fn note(&self, event: Event) {
        self.0.note(Event::Resolver { event: Box::new(event) });
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self::unfinished(Status::Failed, format!("its work was not merged, because {failure}"))
    }
}

impl Run<'_> {
    /// Which steps get a worktree.
    pub(super) async fn plan_isolation(&self) -> Vec<bool> {
        let steps = &self.route.steps;
        let mut isolated: Vec<bool> = (0..steps.len())
            .map(|at| self.job.config.routes.max_concurrency > 1 && self.order.writes_beside_others(at))
            .collect();
        if !isolated.contains(&true) {
            return isolated;
        }
        let obstacle =
            self.base().await.err().filter(|_| !self.job.cancel.is_cancelled()).map(|failure| failure.to_string());
        for at in (0..steps.len()).filter(|&at| self.order.writes_beside_others(at)) {
            let foreign = || {
                (!steps[at].rights.other_tools.is_empty())
                    .then(|| "other extensions' tools cannot be moved to a worktree".into())
            };
            if let Some(cause) = obstacle.clone().or_else(foreign) {
                isolated[at] = false;
                self.journal.of_step(at).note(Event::NotIsolated { cause });
            }
        }
        isolated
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
        let worktree = async { self.add_worktree(at, "", &*self.base().await?).await };
        let worktree = worktree.await.map_err(|failure| match self.job.cancel.is_cancelled() {
            true => Ending::paused(),
            false => Ending::unfinished(Status::Failed, format!("it got no worktree, because {failure}")),
        })?;
        let observer = self.journal.of_step(at);
        observer.note(Event::Isolated { worktree: worktree.layout.tree.clone(), tree: self.job.layout.tree.clone() });
        let ending = self.work(at, Some(&worktree)).await;
        if ending.status != Status::Complete {
            self.set_aside(at, &worktree).await;
            return Err(ending);
        }
        observer.note(Event::Finished);
        Ok(worktree)
    }

    async fn add_worktree(&self, at: usize, suffix: &str, base: &Base) -> Result<Worktree, Failure> {
        let name = format!("{}-{}{suffix}", self.id(), at + 1);
        self.workspace.add_worktree(&name, base, &self.job.config.worktrees.link).await
    }

    pub(super) async fn merge(&self, at: usize, worktree: &Worktree) -> Ending {
        match self.merge_or_resolve(at, worktree).await {
            Ok(patch) => {
                let patches = Patches::from(&patch);
                self.journal.of_step(at).note(Event::Changed { patch });
                Ending { changes: self.workspace.summarize(&patches).await, ..Ending::complete() }
            }
            Err(ending) => ending,
        }
    }

    async fn merge_or_resolve(&self, at: usize, worktree: &Worktree) -> Result<Patch, Ending> {
        let work = worktree.collect().await?;
        for caveat in worktree.caveats(&work).await {
            self.warn(at, format!("{} {caveat}", self.route.steps[at].label()));
        }
        let conflict = match self.merge_once(at, &work).await? {
            Outcome::Applied(patch) => return Ok(patch),
            Outcome::Conflict(conflict) => conflict,
        };
        self.journal.of_step(at).note(Event::Conflict { files: conflict.files.clone() });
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
        let place = self.add_worktree(at, "-resolver", &conflict.marked).await?;
        let outcome = async {
            let ending = self.resolve(at, &conflict, &place).await;
            match (ending.status, ending.problem) {
                (Status::Complete, _) => {}
                (Status::Paused, _) => return Err(Ending::paused()),
                (status, problem) => {
                    return Err(undecided(
                        &conflict.files,
                        format!("the resolver ended {status} ({})", problem.unwrap_or_default()),
                    ));
                }
            }
            let settled = self.workspace.settle(&conflict, &place.collect().await?).await?;
            let settled = settled.map_err(|open| undecided(&open, "the resolver left that open".into()))?;
            match self.merge_once(at, &settled).await? {
                Outcome::Applied(patch) => Ok(patch),
                Outcome::Conflict(again) => {
                    Err(undecided(&again.files, "they changed again while the resolver worked".into()))
                }
            }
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
    async fn merge_once(&self, at: usize, work: &Work) -> Result<Outcome<Conflict>, Ending> {
        if work.patch.is_empty() {
            return Ok(Outcome::Applied(Patch::default()));
        }
        let _turn = self.writers_turn(at).await?;
        Ok(self.workspace.merge(work).await?)
    }

    async fn resolve(&self, at: usize, conflict: &Conflict, place: &Worktree) -> Ending {
        let (planned, observer) = (&self.route.steps[at], AsResolver(self.journal.of_step(at)));
        let (Some(resolver), Some(agent)) = (&self.route.resolver, self.job.agents.get(self.route.steps.len())) else {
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
        let opening = briefing::opening(self.job.conversation, &self.route.task, &task, &handoffs, "", &[]);
        let rights = resolver.rights.within(&planned.rights);
        let label = format!("the resolver of {}", planned.label());
        let bench = Bench { label, rights: &rights, ..self.bench(at, Some(place), &observer) };
        self.step(format!("{at}-resolver"), bench, resolver, agent, Demands::default())
            .run(opening, self.job.cancel)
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

    fn warn(&self, at: usize, text: String) {
        self.journal.of_step(at).note(Event::Warning { text });
    }
}
