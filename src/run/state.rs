//! A run as its journal tells it.

use std::collections::{BTreeMap, BTreeSet};

use super::journal::{EXTENSION, Header, Record};
use crate::base::{path, text};
use crate::host::message::Usage;
use crate::route::RouteStep;
use crate::step::answer::Answer;
use crate::step::citations::Citation;
use crate::step::proof::Check;
use crate::step::{Event, JournalFailure, Status, Unmerged};
use crate::workspace::changes::Changes;
use crate::workspace::patch::{Patch, Patches};

#[derive(Clone)]
pub struct RunState {
    pub header: Header,
    /// The journal's.
    pub path: String,
    pub steps: Vec<StepState>,
    /// The time of the latest record.
    pub last_at: u64,
    /// What all steps changed, in the order in which they ended.
    pub changes: Changes,
    /// The same with the files' versions, as far as they were recorded.
    pub patches: Patches,
    /// Why some were not.
    pub unrecorded: Option<String>,
    /// Each takes back the one before it, and the first takes back the run.
    pub undos: Vec<Patch>,
    /// Why writers that could have run at once did not.
    pub not_isolated: BTreeSet<String>,
    /// The ids of the memories that were recalled into its steps.
    pub recalled: BTreeSet<String>,
    pub journal_failure: Option<JournalFailure>,
}

#[derive(Clone, Default)]
pub struct StepState {
    pub status: Status,
    pub problem: Option<String>,
    /// What it is busy with, while it runs.
    pub doing: String,
    pub started_at: Option<u64>,
    pub ended_at: Option<u64>,
    pub usage: Usage,
    pub tool_calls: usize,
    /// Each shell command that was started, with its exit code if it ran to its end.
    pub commands: Vec<(String, Option<i32>)>,
    /// The calls that the guard did not let through.
    pub refused: Vec<String>,
    pub changes: Changes,
    /// What became of its memory candidates.
    pub remembered: Vec<String>,
    /// The latest outcome of each check, by its command.
    checks: BTreeMap<String, Check>,
    /// The same on the merged tree.
    pub rechecks: BTreeMap<String, Check>,
    /// Those that do not hold.
    pub citations: Vec<Citation>,
    /// Its worktree, and the tree that this stands for.
    pub worktree: Option<(String, String)>,
    pub conflict: Option<Conflict>,
    pub unmerged: Option<Unmerged>,
    pub warnings: Vec<String>,
    last_text: String,
}

#[derive(Clone)]
pub struct Conflict {
    pub files: Vec<String>,
    resolvers_text: String,
}

impl Conflict {
    pub fn answer(&self) -> Answer {
        Answer::read(&self.resolvers_text)
    }
}

impl StepState {
    /// Its last reply, unless that was only a remark on the way to a tool call.
    pub fn answer(&self) -> Answer {
        match &self.worktree {
            Some((worktree, tree)) => Answer::read(&path::replace_folder(&self.last_text, worktree, tree)),
            None => Answer::read(&self.last_text),
        }
    }

    pub fn check_of(&self, command: &str) -> Option<&Check> {
        self.checks.get(command)
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.status, Status::Pending | Status::Running)
    }
}

impl RunState {
    pub fn new(header: Header, path: String) -> Self {
        Self {
            steps: vec![StepState::default(); header.route.steps.len()],
            last_at: header.at,
            header,
            path,
            changes: Changes::default(),
            patches: Patches::default(),
            unrecorded: None,
            undos: Vec::new(),
            not_isolated: BTreeSet::new(),
            recalled: BTreeSet::new(),
            journal_failure: None,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        let Some(step) = self.steps.get_mut(record.step) else { return };
        if !matches!(record.event, Event::Undone { .. }) {
            self.last_at = record.at;
        }
        match &record.event {
            Event::Waiting => step.doing = "waiting for the writer that holds .pi-chalin/locks/writer".into(),
            Event::Started { .. } => {
                (step.status, step.started_at, step.doing) = (Status::Running, Some(record.at), "thinking".into())
            }
            Event::Reply { message } => {
                step.usage += message.usage();
                step.last_text = if message.tool_calls().next().is_none() { message.text() } else { String::new() };
            }
            Event::Retry { cause, delay_ms } => {
                step.doing = format!("retrying in {}: {cause}", text::duration(*delay_ms))
            }
            Event::Wasted { usage } => step.usage += *usage,
            Event::Refused { description, .. } => step.refused.push(text::one_line(description, 120)),
            Event::Call { description, .. } => {
                (step.tool_calls, step.doing) = (step.tool_calls + 1, text::one_line(description, 120));
                step.commands.extend(step.doing.strip_prefix("bash ").map(|command| (command.to_owned(), None)));
            }
            Event::Result { exit_code, .. } => {
                let was_command = std::mem::replace(&mut step.doing, "thinking".into()).starts_with("bash ");
                if let Some((_, code)) = step.commands.last_mut().filter(|_| was_command) {
                    *code = *exit_code;
                }
            }
            Event::Recalled { ids } => self.recalled.extend(ids.iter().cloned()),
            Event::Remembered { outcomes } => step.remembered.clone_from(outcomes),
            Event::Changed { patch } => self.patches.add(patch),
            Event::Unrecorded { cause } => self.unrecorded = Some(cause.clone()),
            Event::SentBack { .. } => step.doing = "thinking".into(),
            Event::Checking { command } => step.doing = format!("checking: {}", text::one_line(command, 120)),
            Event::Checked { check, after_merge } => {
                let checks = if *after_merge { &mut step.rechecks } else { &mut step.checks };
                checks.insert(check.command.clone(), check.clone());
            }
            Event::Cited { citations } => step.citations.clone_from(citations),
            Event::Isolated { worktree, tree } => step.worktree = Some((worktree.clone(), tree.clone())),
            Event::NotIsolated { cause } => drop(self.not_isolated.insert(cause.clone())),
            Event::Finished => step.doing = "done, and waiting for its merge".into(),
            Event::Conflict { files } => {
                step.doing = format!("resolving a conflict in {}", text::short_list(files, 3));
                step.conflict = Some(Conflict { files: files.clone(), resolvers_text: String::new() });
            }
            Event::Resolver { event } => match (event.as_ref(), &mut step.conflict) {
                (Event::Reply { message }, Some(conflict)) => {
                    step.usage += message.usage();
                    conflict.resolvers_text =
                        if message.tool_calls().next().is_none() { message.text() } else { String::new() };
                }
                (Event::Wasted { usage }, _) => step.usage += *usage,
                _ => {}
            },
            Event::Unmerged(unmerged) => step.unmerged = Some(unmerged.clone()),
            Event::Warning { text } => step.warnings.push(text.clone()),
            Event::Rechecked(ending) => {
                (step.status, step.problem, step.doing) = (ending.status, ending.problem.clone(), String::new());
            }
            Event::Undone { patch } => self.undos.push(patch.clone()),
            Event::Ended(ending) => {
                (step.status, step.problem, step.changes) =
                    (ending.status, ending.problem.clone(), ending.changes.clone());
                (step.ended_at, step.doing) = (Some(record.at), String::new());
                self.changes.add(&ending.changes);
            }
        }
    }

    /// Complete only if every step is. Otherwise the status that most needs attention.
    pub fn status(&self) -> Status {
        let any = |status| self.steps.iter().any(|step| step.status == status);
        if !self.steps.iter().all(StepState::has_ended) {
            return Status::Running;
        }
        let worst = [Status::Paused, Status::Failed, Status::Blocked, Status::BudgetCapped, Status::Skipped]
            .into_iter()
            .find(|&status| any(status));
        worst.unwrap_or(Status::Complete)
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
        !self.patches.is_empty() || self.unrecorded.is_some() || !self.changes.files.is_empty() || self.changes.partial
    }

    pub fn is_undone(&self) -> bool {
        self.undos.len() % 2 == 1
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.steps.iter().for_each(|step| total += step.usage);
        total
    }

    pub fn each_step(&self) -> impl Iterator<Item = (&RouteStep, &StepState)> {
        self.header.route.steps.iter().zip(&self.steps)
    }

    /// Such as "2 of 3 steps complete".
    pub fn tally(&self) -> String {
        let complete = self.steps.iter().filter(|step| step.status == Status::Complete).count();
        format!("{complete} of {} complete", text::count(self.steps.len(), "step"))
    }

    pub fn duration_ms(&self) -> u64 {
        self.last_at.saturating_sub(self.header.at)
    }
}
