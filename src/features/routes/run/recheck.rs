//! Running the checks of parallel writers once more, on the merged tree, and taking back what fails them.
//!
//! Work goes, the latest first, until the checks of what is left pass. The last to go was at fault. Each
//! of the others is then put back, and stays if the checks pass with it.

use std::collections::BTreeMap;

use super::Run;
use super::event::RunEvent;
use super::trials::Trials;
use crate::base::text;
use crate::features::routes::plan::Hold;
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::features::routes::step::{Ending, Status, StepEvent, ToolRunner};
use crate::features::workspace::Failure;

/// A step whose checks do not pass.
struct Fault {
    step: usize,
    problem: String,
    /// A check that was refused says nothing of the work of other steps.
    has_run: bool,
}

#[derive(Default)]
struct Trial {
    /// The steps whose checks must pass while their work is merged.
    steps: Vec<usize>,
    faults: Vec<Fault>,
    /// The steps whose work could not be taken back, and why.
    stuck: BTreeMap<usize, Failure>,
}

impl Run<'_> {
    pub(super) async fn recheck(&self, steps: Vec<usize>) -> Vec<(usize, Status)> {
        let mut trial = Trial { steps, ..Trial::default() };
        let outcome = self.keep_what_passes(&mut trial).await;
        let mut statuses = Vec::new();
        for &at in &trial.steps {
            if !self.is_merged(at) {
                statuses.push((at, Status::Failed));
                continue;
            }
            let ending = match (&outcome, trial.faults.iter().find(|fault| fault.step == at)) {
                (Err(ending), _) => ending.clone(),
                (Ok(()), None) => Ending::complete(),
                (Ok(()), Some(Fault { problem, .. })) => {
                    let why =
                        trial.stuck.get(&at).map(|why| format!(" Its work could not be taken back, because {why}."));
                    let why = why.unwrap_or_default();
                    Ending::unfinished(
                        Status::Failed,
                        format!("its checks do not pass on the merged tree: {problem}{why}"),
                    )
                }
            };
            statuses.push((at, ending.status));
            self.journal.of_step(at).record(RunEvent::Rechecked(ending)).await.ok();
        }
        statuses
    }

    async fn keep_what_passes(&self, trial: &mut Trial) -> Result<(), Ending> {
        let Some(&first) = trial.steps.first() else { return Ok(()) };
        let _turn = self.writers_turn(first).await?;
        self.run_checks(trial).await?;
        let mut taken = Vec::new();
        while let Some(suspect) = self.next_suspect(trial) {
            if self.try_without(suspect, trial).await? {
                taken.push(suspect);
            }
        }
        if trial.faults.is_empty() {
            taken.pop();
        }
        for at in taken.into_iter().rev() {
            let lacks_input = |input: usize| self.order.waits_for(at, input) && !self.is_merged(input);
            if (0..self.route.steps.len()).any(lacks_input) || self.put_back(at, true).await.is_err() {
                continue;
            }
            let known: Vec<usize> = trial.faults.iter().map(|fault| fault.step).collect();
            self.run_checks(trial).await?;
            if trial.faults.iter().any(|fault| !known.contains(&fault.step)) {
                self.try_without(at, trial).await?;
            }
        }
        Ok(())
    }

    /// Takes a step's work back and checks the rest. Says whether it could be taken back.
    async fn try_without(&self, at: usize, trial: &mut Trial) -> Result<bool, Ending> {
        let own = trial.faults.iter().find(|fault| fault.step == at);
        let Some(fault) = own.or(trial.faults.first()) else { return Ok(false) };
        let whose = match own {
            Some(_) => "its checks".into(),
            None => format!("the checks of {}", self.route.steps[fault.step].label()),
        };
        let problem = format!(
            "its work was taken back, because {whose} did not pass on the merged tree{}: {}",
            self.company_of(at),
            fault.problem
        );
        if let Err(failure) = self.take_back(at, &problem).await {
            trial.stuck.insert(at, failure);
            return Ok(false);
        }
        // What the others have proven, they may have proven with this work.
        for other in 0..self.route.steps.len() {
            let is_beside = self.order.writes_beside_others(other) && self.order.are_apart(at, other);
            let has_seen_it = is_beside || self.order.waits_for(other, at);
            let is_affected = has_seen_it && self.is_merged(other) && !self.route.steps[other].verify.is_empty();
            if (other == at || is_affected) && !trial.steps.contains(&other) {
                trial.steps.push(other);
            }
        }
        self.run_checks(trial).await?;
        Ok(true)
    }

    /// The latest work that may be the cause of a fault, and on which no other writer has built.
    fn next_suspect(&self, trial: &Trial) -> Option<usize> {
        let state = self.journal.state.borrow();
        let is_writer = |at: usize| self.route.steps[at].rights.is_writer();
        let is_built_on = |at: usize| {
            state.steps.iter().enumerate().any(|(later, step)| {
                let holds_work = step.status == Status::Running || !step.changes.files.is_empty();
                self.order.waits_for(later, at) && is_writer(later) && holds_work
            })
        };
        state.merged_steps().rev().find(|&at| {
            let may_cause = |fault: &Fault| fault.step == at || (fault.has_run && self.order.are_apart(at, fault.step));
            let can_go = !state.steps[at].changes.files.is_empty() && !trial.stuck.contains_key(&at);
            is_writer(at) && can_go && trial.faults.iter().any(may_cause) && !is_built_on(at)
        })
    }

    fn is_merged(&self, at: usize) -> bool {
        self.journal.state.borrow().is_merged(at)
    }

    /// A command that several steps name runs once for each set of packages.
    async fn run_checks(&self, trial: &mut Trial) -> Result<(), Ending> {
        let mut checks = BTreeMap::<_, BTreeMap<_, _>>::new();
        trial.faults.clear();
        for &at in trial.steps.iter().filter(|&&at| self.is_merged(at)) {
            let installer = self.installer_for(at);
            let copies = Trials::new(self, at, None);
            let checked = self.check_step(at, installer, &copies, checks.entry(installer).or_default());
            let fault = self.job.cancel.guard(checked).await;
            copies.clear_away().await;
            trial.faults.extend(fault.map_err(|_| Ending::paused())??);
        }
        Ok(())
    }

    async fn check_step(
        &self,
        at: usize,
        installer: Option<usize>,
        copies: &Trials<'_, '_>,
        checks: &mut BTreeMap<String, Check>,
    ) -> Result<Option<Fault>, Ending> {
        let worktree = match installer {
            Some(installer) => self.with_merged_files(installer).await.map(Some),
            None if self.route.hold == Hold::Apart => {
                async { copies.copy_of(&self.workspace.base().await?).await }.await.map(Some)
            }
            None => Ok(None),
        };
        let worktree = worktree.map_err(|failure| {
            Ending::unfinished(
                Status::Failed,
                format!("its checks could not run on the merged tree, because {failure}"),
            )
        })?;
        let observer = self.journal.of_step(at);
        let verify = &self.route.steps[at].verify;
        let context = self.context(at, worktree.as_deref(), &observer);
        let mut runner = ToolRunner::new(&context);
        for command in verify {
            if !checks.contains_key(command) {
                checks.insert(command.clone(), runner.check(command).await?);
            }
            observer.record(StepEvent::Checked { check: checks[command].clone(), after_merge: true }).await?;
        }
        let changed = runner.finish().await.files;
        if worktree.is_none() && !changed.is_empty() {
            let label = self.route.steps[at].label();
            let files = text::short_list(changed.keys(), 10);
            self.warn(at, format!("On the merged tree, the checks of {label} changed {files}. Undo covers that."));
        }
        let own = || verify.iter().map(|command| &checks[command]);
        let has_run = own().any(|check| check.status == CheckStatus::Failed);
        Ok(Check::problem(own()).map(|problem| Fault { step: at, problem, has_run }))
    }
}
