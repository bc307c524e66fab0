//! Writers that may run at once: their worktrees, and the work that could not be merged.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures::future::{Either, select};

use super::Run;
use super::event::{RunEvent, Unmerged};
use super::replay::Effort;
use crate::base::{path, text};
use crate::features::routes::plan::Hold;
use crate::features::routes::step::{Ending, JournalFailure, Progress, Status};
use crate::features::workspace::Failure;
use crate::features::workspace::patch::Patches;
use crate::features::workspace::settings::Worktrees;
use crate::features::workspace::worktree::{Base, Origin, Work, Worktree};
use crate::host::files::{Move, Remove};

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self::unfinished(Status::Failed, format!("its work was not merged, because {failure}"))
    }
}

impl From<JournalFailure> for Ending {
    fn from(failure: JournalFailure) -> Self {
        Self::unfinished(Status::Failed, failure)
    }
}

impl Run<'_> {
    /// Which steps get a worktree. One that has begun stays where it was.
    pub(super) async fn plan_isolation(&self) -> Vec<bool> {
        let steps = &self.route.steps;
        let max_concurrency = self.job.config.routes.max_concurrency;
        let begun: Vec<Option<bool>> = (self.journal.state.borrow().steps.iter().zip(self.replays.borrow().iter()))
            .map(|(step, replay)| {
                let has_begun = replay.own.progress.has_begun || step.status == Status::Complete;
                (has_begun || step.worktree.is_some()).then_some(step.worktree.is_some())
            })
            .collect();
        let is_wanted =
            |&at: &usize| begun[at].is_none() && self.route.wants_worktree(at, &self.order, max_concurrency);
        let wanted: Vec<usize> = (0..steps.len()).filter(is_wanted).collect();
        let mut isolated: Vec<bool> = begun.iter().map(|&it| it == Some(true)).collect();
        if wanted.is_empty() {
            return isolated;
        }
        if self.route.hold == Hold::Apart {
            // Whatever goes wrong, no step may fall back to the main tree.
            wanted.into_iter().for_each(|at| isolated[at] = true);
            return isolated;
        }
        let checked = self.job.cancel.guard(self.check_copies()).await;
        let obstacle = match checked {
            Ok(Err(failure)) => Some(failure),
            _ => self.base().await.err(),
        };
        let obstacle = if self.job.cancel.is_cancelled() { None } else { obstacle.map(|failure| failure.to_string()) };
        for at in wanted {
            match obstacle.clone().or_else(|| steps[at].why_not_isolated().map(str::to_owned)) {
                Some(cause) => self.journal.of_step(at).note(RunEvent::NotIsolated { cause }),
                None => isolated[at] = true,
            }
        }
        isolated
    }

    /// Why a worktree would not be a step's own. It is looked into once.
    pub(super) async fn check_copies(&self) -> Result<(), Failure> {
        let mut known = self.copies_checked.lock().await;
        match &*known {
            Some(outcome) => outcome.clone(),
            None => known.insert(self.workspace.check_copies(self.job.config.group::<Worktrees>()).await).clone(),
        }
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
            .filter_map(|step| Some(path::file_name(step.worktree.as_ref()?).into()))
            .collect();
        for name in
            self.workspace.worktree_names().await.unwrap_or_default().into_iter().chain(known).collect::<BTreeSet<_>>()
        {
            if self.journal.state.borrow().is_leftover(&name) && !self.is_kept_for_checks(&name) {
                self.workspace.discard_worktree(&name).await.ok();
            }
        }
    }

    /// Steps that start together share one look at the main tree.
    pub(super) async fn base(&self) -> Result<Rc<Base>, Failure> {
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
        let mut is_finished = self.replays.borrow()[at].is_finished;
        let Effort { mut progress, place, edited } = std::mem::take(&mut self.replays.borrow_mut()[at].own);
        let kept = match self.reopen(place.as_ref(), &edited).await {
            None if place.is_none() && progress.is_recalled => self.renew(at).await,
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
                let base = self.base().await;
                match self.job.config.group::<Worktrees>().setup.is_empty() {
                    true => async { self.begin_worktree(at, "", &*base?).await }.await,
                    // What a failed setup leaves must not be kept as the step's work.
                    false => async { self.add_worktree(at, "", &*base?).await }.await,
                }
            }
        };
        let worktree = worktree.map_err(|failure| match self.job.cancel.is_cancelled() {
            true => Ending::paused(),
            false => Ending::unfinished(Status::Failed, format!("it got no worktree, because {failure}")),
        })?;
        self.replays.borrow_mut()[at].last_place = Some((worktree.layout.tree.clone(), worktree.origin.clone()));
        let observer = self.journal.of_step(at);
        let ending = match observer.record(self.entering(&worktree)).await {
            Err(failure) => failure.into(),
            Ok(()) if is_finished => {
                // A fix round may yet have it go on.
                self.replays.borrow_mut()[at].own.progress = progress;
                Ending::complete()
            }
            Ok(()) => self.work_while_preparing(at, &worktree, progress).await,
        };
        if ending.status != Status::Complete {
            self.set_aside(at, &worktree).await;
            return Err(ending);
        }
        observer.note(RunEvent::Finished);
        Ok(worktree)
    }

    /// A step reads and edits while its dependency folders are cloned. What a setup changes must come first.
    async fn work_while_preparing(&self, at: usize, worktree: &Worktree, progress: Progress) -> Ending {
        let unprepared = |failure| match self.job.cancel.is_cancelled() {
            true => Ending::paused(),
            false => {
                Ending::unfinished(Status::Failed, format!("its worktree could not be prepared, because {failure}"))
            }
        };
        if !self.job.config.group::<Worktrees>().setup.is_empty()
            && let Err(failure) = self.prepare(worktree).await
        {
            return unprepared(failure);
        }
        let working = Box::pin(self.work(at, Some(worktree), progress));
        let ending = match select(Box::pin(self.prepare(worktree)), working).await {
            Either::Left((_, working)) => working.await,
            Either::Right((ending, _)) => ending,
        };
        worktree.preparation_failure().map_or(ending, unprepared)
    }

    async fn prepare(&self, worktree: &Worktree) -> Result<(), Failure> {
        if self.job.cancel.guard(worktree.prepare(self.workspace.layout, self.job.config)).await.is_err() {
            worktree.stop_preparing();
        }
        worktree.preparation_failure().map_or(Ok(()), Err)
    }

    pub(super) async fn reopen(&self, place: Option<&(String, Origin)>, edited: &BTreeSet<String>) -> Option<Worktree> {
        let (folder, origin) = place?;
        self.workspace.reopen_worktree(folder, origin.clone(), edited).await
    }

    /// The worktree of a step's last round, with the files as they are now, if it has packages that the step installed.
    /// Otherwise it is removed, so that a new one gets the path that the step knows.
    async fn renew(&self, at: usize) -> Option<Worktree> {
        self.finished.borrow_mut().remove(&at);
        self.installers.borrow_mut().retain(|&installer| installer != at);
        let place = self.replays.borrow()[at].last_place.clone()?;
        let renewed = async {
            let worktree = self.reopen(Some(&place), &BTreeSet::new()).await?;
            if worktree.changed_dependencies().await.is_empty() {
                return None;
            }
            self.workspace.renew(worktree, &*self.base().await.ok()?).await.ok()
        };
        let renewed = renewed.await;
        if renewed.is_none() {
            self.workspace.discard_worktree(path::file_name(&place.0)).await.ok();
        }
        renewed
    }

    /// A worktree that was deleted after its work was set aside is made again from that work.
    async fn restore(&self, at: usize, place: Option<&(String, Origin)>) -> Option<Worktree> {
        let kept = self.journal.state.borrow().steps[at].unmerged.clone()?;
        let restored = async {
            if kept.patch.is_empty() {
                return None;
            }
            let (_, origin) = place?;
            let base = self.workspace.with_work(&*self.base().await.ok()?, origin, &kept.patch).await.ok()?;
            let worktree = self.add_worktree(at, "", &base).await.ok()?.begun_at(origin);
            self.move_copies_along(at, &kept.patch, &worktree).await;
            Some(worktree)
        };
        let restored = restored.await;
        if let (None, Some(file)) = (&restored, &kept.patch_file) {
            // Under its usual name it would be replaced by the step's new work, or removed with the merge of that.
            let earlier = self.journal.state.borrow().file_ending_in(&format!("-{}-earlier.patch", at + 1));
            let from = self.patch_file(at);
            let is_free = matches!(self.job.host.stat(&earlier).await, Ok(None));
            let is_renamed = is_free && self.job.host.request(Move { from, to: earlier.clone() }).await.is_ok();
            let file = self.job.layout.display(if is_renamed { &earlier } else { file });
            self.warn(at, format!("Its earlier work is still in {file}."));
        }
        restored
    }

    pub(super) fn entering(&self, worktree: &Worktree) -> RunEvent {
        RunEvent::Isolated {
            worktree: worktree.layout.tree.clone(),
            tree: self.job.layout.tree.clone(),
            origin: worktree.origin.clone(),
        }
    }

    /// A worktree that is ready for commands.
    pub(super) async fn add_worktree(&self, at: usize, suffix: &str, base: &Base) -> Result<Worktree, Failure> {
        let worktree = self.begin_worktree(at, suffix, base).await?;
        if let Err(failure) = self.prepare(&worktree).await {
            self.remove_worktree(at, &worktree).await;
            return Err(failure);
        }
        Ok(worktree)
    }

    /// What is there under the usual name may be work that was kept, so it is left alone.
    async fn begin_worktree(&self, at: usize, suffix: &str, base: &Base) -> Result<Worktree, Failure> {
        let usual = format!("{}-{}{suffix}", self.id, at + 1);
        let was_resumed = self.journal.state.borrow().was_resumed;
        let taken = if was_resumed { self.workspace.worktree_names().await? } else { Vec::new() };
        let mut names = [usual.clone()].into_iter().chain((2..).map(|number| format!("{usual}-{number}")));
        let name = names.find(|name| !taken.contains(name)).unwrap_or_default();
        let mut worktree = self.workspace.add_worktree(&name, base, &self.job.config.group::<Worktrees>().link).await?;
        for installer in self.installers_before(at) {
            worktree.take_packages_from(&installer).await;
        }
        Ok(worktree)
    }

    /// Removes the worktree only if it is known to hold no work. Otherwise that is saved as a patch too.
    pub(super) async fn set_aside(&self, at: usize, worktree: &Worktree) {
        let work = worktree.collect().await;
        if let Ok(work) = &work {
            self.name_withheld(at, worktree, work).await;
            self.plan_relocations(at, work).await.ok();
        }
        if work.as_ref().is_ok_and(|work| work.patch.is_empty()) {
            return self.remove_worktree(at, worktree).await;
        }
        let file = self.patch_file(at);
        let saved = async { self.workspace.save_patch(&work.clone()?.patch, &file).await };
        let patch_file = saved
            .await
            .map_err(|failure| self.warn(at, format!("No patch could be saved, because {failure}.")))
            .ok()
            .map(|()| file);
        let patch = work.map(|work| work.patch).unwrap_or_default();
        let changes = self.workspace.summarize(&Patches::from(&patch)).await;
        self.journal.of_step(at).note(RunEvent::Unmerged(Unmerged {
            worktree: worktree.layout.tree.clone(),
            patch_file,
            patch,
            changes,
        }));
    }

    pub(super) async fn name_withheld(&self, at: usize, worktree: &Worktree, work: &Work) {
        let label = self.route.steps[at].label();
        let files = text::short_list(worktree.withheld(work).await, 8);
        if !files.is_empty() {
            self.warn(
                at,
                format!("{label} changed paths in .git, .pi or .pi-chalin, which are never merged: {files}."),
            );
        }
    }

    /// Where a step's unmerged work is saved.
    pub(super) fn patch_file(&self, at: usize) -> String {
        self.journal.state.borrow().file_ending_in(&format!("-{}.patch", at + 1))
    }

    /// Removes the saved patch of work that is in the main tree now, unless the journal has failed to record that.
    pub(super) async fn remove_patch(&self, at: usize) {
        if self.journal.state.borrow().journal_failure.is_none() {
            self.job.host.request(Remove { path: self.patch_file(at) }).await.ok();
        }
    }

    pub(super) async fn remove_worktree(&self, at: usize, worktree: &Worktree) {
        if let Err(failure) = self.workspace.remove_worktree(worktree).await {
            self.warn(at, format!("The worktree {} could not be removed, because {failure}.", worktree.layout.tree));
        }
    }

    pub(super) fn warn(&self, at: usize, text: String) {
        self.journal.of_step(at).note(RunEvent::Warning { text });
    }
}
