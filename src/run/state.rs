//! A run as its journal tells it.

use std::collections::BTreeSet;

use super::journal::{Header, Record};
use crate::base::text;
use crate::host::message::Usage;
use crate::route::RouteStep;
use crate::step::answer::Answer;
use crate::step::{Event, JournalFailure, Status};
use crate::workspace::changes::Changes;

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
    /// The ids of the memories that were recalled into its steps.
    pub recalled: BTreeSet<String>,
    pub journal_failure: Option<JournalFailure>,
}

#[derive(Clone)]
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
    last_text: String,
}

impl StepState {
    /// Its last reply, unless that was only a remark on the way to a tool call.
    pub fn answer(&self) -> Answer {
        Answer::read(&self.last_text)
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.status, Status::Pending | Status::Running)
    }
}

impl RunState {
    pub fn new(header: Header, path: String) -> Self {
        let pending = StepState {
            status: Status::Pending,
            problem: None,
            doing: String::new(),
            started_at: None,
            ended_at: None,
            usage: Usage::default(),
            tool_calls: 0,
            commands: Vec::new(),
            refused: Vec::new(),
            changes: Changes::default(),
            remembered: Vec::new(),
            last_text: String::new(),
        };
        Self {
            steps: vec![pending; header.route.steps.len()],
            last_at: header.at,
            header,
            path,
            changes: Changes::default(),
            recalled: BTreeSet::new(),
            journal_failure: None,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        let Some(step) = self.steps.get_mut(record.step) else { return };
        self.last_at = record.at;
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
