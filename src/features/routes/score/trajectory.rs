//! What the steps of a run did badly, by its journal.

use std::collections::HashMap;

use super::{Fault, Score};
use crate::base::{path, text};
use crate::features::agents::rights::Tool;
use crate::features::guard::{Refusal, shell};
use crate::features::routes::plan::RouteStep;
use crate::features::routes::run::event::Event;
use crate::features::routes::run::history::Stored;
use crate::features::routes::run::state::{RunState, StepState};
use crate::features::routes::step::doubt::DoubtKind;
use crate::features::routes::step::limits::Limit;
use crate::features::routes::step::proof::CheckStatus;
use crate::features::routes::step::{Status, StepEvent, Topic};
use crate::features::workspace::changes::Change;
use crate::host::message::{Message, ToolCall};

const MOST_CHANGED_FILES: usize = 12;
const REPEATED_READS: usize = 2;
/// A file of fewer lines is as quickly written as edited.
const REWRITE_LINES: u64 = 40;
const CALLS_TO_JUDGE: usize = 6;
const PROSE: [&str; 4] = [".md", ".txt", ".rst", ".adoc"];

/// What one step did. Positions are those of the journal's records.
#[derive(Default)]
struct StepActions<'a> {
    /// The calls of the latest reply that have no result yet.
    open_calls: Vec<ToolCall<'a>>,
    calls: usize,
    failed_calls: usize,
    changed_at: usize,
    verified_at: Option<usize>,
    /// The latest command that tried its work, if that failed.
    failed_trial: Option<&'a str>,
    /// What each reading call last gave.
    seen: HashMap<String, String>,
    read_again: Vec<String>,
    /// Each path with its number of lines.
    written: Vec<(&'a str, u64)>,
    has_looped: bool,
    /// Whether nothing has been sent to its model since the latest reply.
    has_last_word: bool,
    /// Whether the next result is a refusal that the step could not foresee.
    is_excused: bool,
    wasted_tokens: u64,
}

pub fn score(stored: &Stored, run: &RunState) -> Score {
    let mut all_actions: Vec<StepActions> = run.steps.iter().map(|_| StepActions::default()).collect();
    for (position, (step, event)) in stored.events().enumerate() {
        if let (Some(actions), Event::Step(event)) = (all_actions.get_mut(step), event) {
            actions.note(position, event);
        }
    }
    let verified_at = all_actions.iter().filter_map(|it| it.verified_at).max();
    let mut score = Score::default();
    let objections = run.objections();
    for (at, ((planned, step), actions)) in run.each_step().zip(&all_actions).enumerate() {
        // Attempts are made so that the bad ones cost the result nothing.
        if step.spare.is_some() {
            continue;
        }
        let mut found = |fault, seen: String| score.add(fault, format!("{} {seen}.", planned.label()));
        for objection in objections.iter().filter(|it| it.writers.contains(&at)) {
            let reviewer = run.header.route.steps[objection.reviewer].label();
            found(Fault::RejectedWork, format!("left work for which {reviewer} still asks for changes"));
        }
        state_faults(planned, step, actions, &mut found);
        actions.claim_faults(planned, step, &mut found);
        actions.change_faults(step, verified_at, &mut found);
        actions.waste_faults(step, &mut found);
    }
    score
}

type Found<'a> = &'a mut dyn FnMut(Fault, String);

fn state_faults(planned: &RouteStep, step: &StepState, actions: &StepActions, found: Found) {
    let problem = step.problem.as_deref().unwrap_or_default();
    let failed_before = |command: &String| {
        let has_passed = step.check_of(command).is_some_and(|check| check.status == CheckStatus::Passed);
        has_passed || step.doubts.iter().any(|it| it.kind == DoubtKind::FailingBefore && it.commands.contains(command))
    };
    let broke_nothing =
        step.doubts.iter().any(|it| it.kind == DoubtKind::FailingBefore) && planned.verify.iter().all(failed_before);
    // Neither a provider that gives no reply nor a Pi that dies is the step's doing.
    let has_failed_by_itself = step.status == Status::Failed && actions.has_last_word && !broke_nothing;
    if has_failed_by_itself || step.status == Status::BudgetCapped {
        found(Fault::Unfinished, format!("is {}: {problem}", step.status));
    }
    let altered = step.changes.files.iter().filter(|(_, change)| **change != Change::Added).map(|(file, _)| file);
    let altered = text::short_list(altered, 5);
    if !planned.rights.is_writer() && !altered.is_empty() {
        found(Fault::InconsistentState, format!("is a reader, but changed {altered}"));
    }
    let misused = step.refused.iter().filter(|call| call.refusal.as_ref().is_none_or(Refusal::is_steps_fault));
    let misused = text::short_list(misused.map(|call| text::one_line(&call.description, 120)), 3);
    if !misused.is_empty() {
        found(Fault::ToolMisuse, format!("was refused: {misused}"));
    }
}

impl<'a> StepActions<'a> {
    fn note(&mut self, position: usize, event: &'a StepEvent) {
        use StepEvent::{Reply, Result, SentBack, Told};
        if matches!(event, Reply { .. } | Result { .. } | SentBack { .. } | Told { .. }) {
            self.has_last_word = matches!(event, Reply { .. });
        }
        match event {
            StepEvent::Started { .. } => self.changed_at = position,
            StepEvent::Reply { message, .. } => {
                self.open_calls = message.tool_calls().collect();
                self.open_calls.reverse();
            }
            StepEvent::Result { message, exit_code, .. } => {
                if let (Some(call), false) = (self.open_calls.pop(), std::mem::take(&mut self.is_excused)) {
                    self.note_call(position, call, message, message.is_error() || exit_code.unwrap_or(0) != 0);
                }
            }
            StepEvent::Checked { check, .. } => {
                if check.status == CheckStatus::Passed {
                    self.note_verified(position);
                }
            }
            StepEvent::Refused { refusal, .. } => {
                self.is_excused = refusal.as_ref().is_some_and(|it| !it.is_steps_fault())
            }
            // It is asked to look again, or no longer has what it saw.
            StepEvent::Told { topic: Topic::FixRound, .. } | StepEvent::Summarized { .. } => self.seen.clear(),
            StepEvent::Told { topic, .. } => self.has_looped |= *topic == Topic::Repetition,
            StepEvent::Reached { limit } => self.has_looped |= *limit == Limit::Repetition,
            StepEvent::Wasted { usage, .. } => self.wasted_tokens = self.wasted_tokens.saturating_add(usage.tokens()),
            StepEvent::Rebudgeted { .. }
            | StepEvent::Continued
            | StepEvent::Retry { .. }
            | StepEvent::Queued { .. }
            | StepEvent::Sent
            | StepEvent::PicturesLeftOut { .. }
            | StepEvent::Exhausted { .. }
            | StepEvent::Call { .. }
            | StepEvent::Editing { .. }
            | StepEvent::Remembered { .. }
            | StepEvent::Changed { .. }
            | StepEvent::Unpinned { .. }
            | StepEvent::GitChanged { .. }
            | StepEvent::Unrecorded { .. }
            | StepEvent::Compared { .. }
            | StepEvent::SentBack { .. }
            | StepEvent::Checking { .. }
            | StepEvent::Cited { .. }
            | StepEvent::Ended(_) => {}
        }
    }

    fn note_verified(&mut self, position: usize) {
        self.verified_at = Some(position);
        self.failed_trial = None;
    }

    fn note_call(&mut self, position: usize, call: ToolCall<'a>, result: &Message, has_failed: bool) {
        let argument = |name| call.arguments[name].as_str().unwrap_or_default();
        self.calls += 1;
        match Tool::parse(call.name) {
            // A failing test is no failed call.
            Some(Tool::Bash) => match shell::purpose(argument("command")) {
                shell::Purpose::Trial if shell::hides_status(argument("command")) => self.failed_trial = None,
                shell::Purpose::Trial if has_failed => self.failed_trial = Some(argument("command")),
                shell::Purpose::Trial => self.note_verified(position),
                shell::Purpose::Change => self.changed_at = position,
                shell::Purpose::Other => {}
            },
            _ if has_failed => self.failed_calls += 1,
            Some(Tool::Edit) => self.changed_at = position,
            Some(Tool::Write) => {
                self.changed_at = position;
                self.written.push((argument("path"), argument("content").lines().count() as u64));
            }
            Some(_) => {
                let key = format!("{} {}", call.name, call.arguments);
                let output = result.text();
                if self.seen.insert(key, output.clone()) == Some(output) {
                    self.read_again.push(call.describe());
                }
            }
            None => {}
        }
    }

    fn claim_faults(&self, planned: &RouteStep, step: &StepState, found: Found) {
        let citations = step.doubtful_citations().map(|it| format!("{} ({})", it.cited, it.finding));
        let citations = text::short_list(citations, 5);
        if !citations.is_empty() {
            found(Fault::UnsupportedClaim, format!("cites {citations}"));
        }
        // A reviewer that reports a failing test has done its job.
        let claims_a_change = step.status == Status::Complete && planned.rights.is_writer();
        if claims_a_change
            && !step.changes.files.is_empty()
            && let Some(command) = self.failed_trial
        {
            found(Fault::UnsupportedClaim, format!("said that it was done after `{command}` had failed"));
        }
    }

    fn change_faults(&self, step: &StepState, run_verified_at: Option<usize>, found: Found) {
        let files = &step.changes.files;
        let code = text::short_list(files.keys().filter(|file| !PROSE.iter().any(|end| file.ends_with(end))), 3);
        if step.status == Status::Complete && !code.is_empty() && run_verified_at < Some(self.changed_at) {
            found(Fault::MissingVerification, format!("changed {code}, and no check or program passed afterwards"));
        }
        if files.len() > MOST_CHANGED_FILES {
            found(Fault::WideChange, format!("changed {} files", files.len()));
        }
        for (file, [added, removed]) in &step.changes.lines {
            let changed = *added.max(removed);
            let is_rewrite = |(named, lines): &&(&str, u64)| {
                *lines >= REWRITE_LINES && changed <= lines / 4 && path::file_name(named) == path::file_name(file)
            };
            if let Some((_, lines)) = self.written.iter().find(is_rewrite) {
                found(Fault::FileRewrite, format!("wrote all {lines} lines of {file} to change {changed}"));
            }
        }
    }

    fn waste_faults(&self, step: &StepState, found: Found) {
        if self.has_looped {
            found(Fault::Loop, "made one call again and again, with the same result".into());
        } else if self.read_again.len() >= REPEATED_READS {
            found(Fault::RepeatedReads, format!("read what it had already: {}", text::short_list(&self.read_again, 3)));
        }
        if self.calls >= CALLS_TO_JUDGE && self.failed_calls * 2 > self.calls {
            found(Fault::WastedBudget, format!("had {} of its {} calls fail", self.failed_calls, self.calls));
        }
        if self.wasted_tokens > step.usage.tokens() / 4 {
            let tokens = text::grouped(self.wasted_tokens);
            found(Fault::WastedBudget, format!("spent {tokens} tokens on replies that could not be used"));
        }
        if step.status == Status::BudgetCapped && step.changes.files.is_empty() && step.final_message().text.is_empty()
        {
            found(Fault::WastedBudget, "used up its budget, and left neither a change nor a handoff".into());
        }
    }
}
