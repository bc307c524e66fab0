//! One step as its run's journal tells it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::attempts::{Choice, Spare};
use super::reviews::Review;
use crate::base::{path, text};
use crate::features::agents::rights::Tool;
use crate::features::guard::{Refusal, shell};
use crate::features::memory::proving::StaleRecord;
use crate::features::routes::plan::RouteStep;
use crate::features::routes::run::event::{Move, Unmerged};
use crate::features::routes::step::Status;
use crate::features::routes::step::citations::{Citation, Finding};
use crate::features::routes::step::doubt::Doubt;
use crate::features::routes::step::final_message::FinalMessage;
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::features::workspace::changes::{Change, Changes};
use crate::features::workspace::patch::Patch;
use crate::host::message::{Message, Usage};
use crate::kernel::model::ModelChoice;

#[derive(Clone, Default)]
pub struct StepState {
    pub status: Status,
    pub problem: Option<String>,
    /// Nothing before the step begins, and after it has ended.
    pub activity: Option<Activity>,
    pub started_at: Option<u64>,
    pub ended_at: Option<u64>,
    pub usage: Usage,
    /// The fallback that the step works with in place of its own model.
    pub(super) model: Option<ModelChoice>,
    /// One sentence for each time that the step changed to a fallback model.
    pub fallbacks: Vec<String>,
    pub pictures_left_out: usize,
    pub tool_calls: usize,
    pub commands: Vec<Command>,
    pub refused: Vec<RefusedCall>,
    pub changes: Changes,
    /// What became of the step's memory candidates.
    pub remembered: Vec<String>,
    /// How many of those Chalin observed.
    pub lessons: usize,
    /// The possibly stale records that the step was asked to prove.
    pub stale_records: Vec<StaleRecord>,
    /// How many of its calls, other than commands, may have changed a file.
    edits: usize,
    /// The latest outcome of each check, by its command.
    pub(super) checks: BTreeMap<String, Check>,
    /// The latest outcome of each check on the merged tree, by its command.
    pub rechecks: BTreeMap<String, Check>,
    pub doubts: Vec<Doubt>,
    pub review: Review,
    /// How often a fix round has called the step back.
    pub recalls: u32,
    /// For a step that picks among attempts.
    pub choice: Option<Choice>,
    /// For an attempt, once another is chosen.
    pub spare: Option<Spare>,
    /// The citations in the step's final message that do not hold.
    pub citations: Vec<Citation>,
    /// The folder of the step's worktree. Nothing if it works in the main tree.
    pub worktree: Option<String>,
    /// The folder that `worktree` is a copy of.
    pub(super) main_tree: String,
    pub conflict: Option<Conflict>,
    pub unmerged: Option<Unmerged>,
    /// Whether `unmerged` was in the main tree, and the step has not got it back since.
    pub is_taken_back: bool,
    /// A move of the step's work that was announced, and whose end is not recorded.
    pub(in crate::features::routes::run) open_move: Option<(Patch, Move)>,
    pub warnings: Vec<String>,
    /// What the step was steered with, and has not been told yet.
    pub unheard: Vec<String>,
    /// Whether the step's own work is done, and only its merge is left.
    pub is_finished: bool,
    /// How long the step has worked, up to its latest record.
    pub worked_ms: u64,
    /// The time of the step's latest record. Nothing while it is not at work.
    pub active_at: Option<u64>,
    pub(super) has_had_resolver: bool,
    pub was_blocked: bool,
    /// Whether the resolver of the step's conflict was steered or answered.
    pub was_conflict_answered: bool,
    last_reply: Option<Rc<Message>>,
    /// How many calls of `last_reply` have their result.
    answered_calls: usize,
    /// Whether the last of `commands` still waits for its result.
    is_command_running: bool,
    /// The text of the latest reply that had any, also if that reply made calls.
    last_remark: String,
}

/// What a step is busy with.
#[derive(Clone)]
pub enum Activity {
    WaitingForTree,
    WaitingForProvider(String),
    Retrying { cause: String, delay_ms: u64 },
    Thinking,
    Calling { description: String },
    Checking { command: String },
    Examining,
    WaitingForMerge,
    WaitingForChoice,
    Resolving { files: Vec<String> },
}

/// A shell command that a step has started.
#[derive(Clone)]
pub struct Command {
    /// The whole command, as the model wrote it.
    pub text: String,
    /// Nothing unless the command ran to its end.
    pub exit_code: Option<i32>,
    /// How many edits the step had made by then.
    pub edits_before: usize,
}

impl Command {
    /// Nothing where a pipe has put another program's status in its place.
    pub fn own_exit_code(&self) -> Option<i32> {
        if shell::hides_status(&self.text) { None } else { self.exit_code }
    }
}

/// A tool call that the guard did not let through.
#[derive(Clone)]
pub struct RefusedCall {
    pub description: String,
    /// Early journals lack it.
    pub refusal: Option<Refusal>,
}

#[derive(Clone)]
pub struct Conflict {
    pub files: Vec<String>,
    pub(super) resolvers_reply: Option<Rc<Message>>,
}

impl Conflict {
    /// What the resolver said in the end.
    pub fn final_message(&self) -> FinalMessage {
        FinalMessage::read(&final_text(self.resolvers_reply.as_deref()))
    }
}

impl StepState {
    pub(super) fn note_reply(&mut self, reply: &Rc<Message>) {
        self.last_reply = Some(reply.clone());
        self.answered_calls = 0;
        let said = reply.text();
        if !said.trim().is_empty() {
            self.last_remark = said;
        }
    }

    pub(super) fn note_call(&mut self, id: &str, description: &str) {
        self.tool_calls += 1;
        self.activity = Some(Activity::Calling { description: description.into() });
        // Some providers give all calls of a reply one id, so the search starts at the first unanswered call.
        let mut unanswered = self.last_reply.iter().flat_map(|reply| reply.tool_calls()).skip(self.answered_calls);
        let call = unanswered.find(|call| call.id == id);
        // Another extension's tool may do anything.
        let may_edit = |name: &str| match Tool::parse(name) {
            Some(tool) => matches!(tool, Tool::Edit | Tool::Write),
            None => !name.starts_with("chalin_"),
        };
        self.edits += usize::from(call.is_some_and(|call| may_edit(call.name)));
        let shell_call = call.filter(|call| call.name == Tool::Bash.name());
        let command = shell_call.and_then(|call| call.arguments["command"].as_str());
        self.is_command_running = command.is_some();
        self.commands.extend(command.map(|text| Command {
            text: text.into(),
            exit_code: None,
            edits_before: self.edits,
        }));
    }

    pub(super) fn note_result(&mut self, exit_code: Option<i32>) {
        self.answered_calls += 1;
        self.activity = Some(Activity::Thinking);
        if std::mem::take(&mut self.is_command_running)
            && let Some(command) = self.commands.last_mut()
        {
            command.exit_code = exit_code;
        }
    }

    /// A fix round has the step work again.
    pub(super) fn recall(&mut self) {
        self.status = Status::Pending;
        self.ended_at = None;
        self.is_finished = false;
        self.conflict = None;
        self.rechecks.clear();
        self.recalls += 1;
    }

    /// The step's activity in a few words, or its status if it has none.
    pub fn doing(&self) -> String {
        self.activity.as_ref().map_or_else(|| self.status.to_string(), Activity::describe)
    }

    /// The step's last reply, unless that reply made a call. For a step that ran out of budget, its last words count.
    pub fn final_message(&self) -> FinalMessage {
        let said = match self.status {
            Status::BudgetCapped => self.last_remark.clone(),
            _ => final_text(self.last_reply.as_deref()),
        };
        match &self.worktree {
            Some(worktree) => FinalMessage::read(&path::replace_folder(&said, worktree, &self.main_tree)),
            None => FinalMessage::read(&said),
        }
    }

    /// The model that the step works with, or last worked with.
    pub fn model<'a>(&'a self, planned: &'a RouteStep) -> &'a ModelChoice {
        self.model.as_ref().unwrap_or(&planned.model)
    }

    /// How long it has worked by now.
    pub fn time_ms(&self, now: u64) -> u64 {
        match self.active_at {
            Some(at) if !self.has_ended() => self.worked_ms + now.saturating_sub(at),
            _ => self.worked_ms,
        }
    }

    pub fn can_be_continued(&self) -> bool {
        self.started_at.is_some()
            && matches!(self.status, Status::Complete | Status::Failed | Status::BudgetCapped | Status::NotChosen)
    }

    pub fn can_be_steered(&self) -> bool {
        !self.has_ended() && (!self.is_finished || self.conflict.is_some())
    }

    /// The citations that do not hold, without those of files that the step itself has deleted.
    pub fn doubtful_citations(&self) -> impl Iterator<Item = &Citation> {
        let is_deleted = |cited: &str| {
            let mut deleted = self.changes.files.iter().filter(|(_, change)| **change == Change::Deleted);
            deleted.any(|(file, _)| file.ends_with(cited) || cited.ends_with(file))
        };
        self.citations.iter().filter(move |it| it.finding != Finding::Missing || !is_deleted(&it.cited))
    }

    pub fn check_of(&self, command: &str) -> Option<&Check> {
        self.checks.get(command)
    }

    /// Whether its work is being taken back or put back, or was when its Pi died.
    pub fn is_moving(&self) -> bool {
        self.open_move.is_some()
    }

    /// Whether a resume would take it up.
    pub fn is_open(&self) -> bool {
        self.status != Status::Complete && self.spare.is_none()
    }

    /// The latest outcome of each of its checks.
    pub fn checks_of(&self, planned: &RouteStep) -> Vec<Check> {
        let not_run = |command: &String| Check {
            command: command.clone(),
            status: CheckStatus::NotRun,
            exit_code: None,
            output: String::new(),
        };
        planned
            .verify
            .iter()
            .map(|command| self.check_of(command).cloned().unwrap_or_else(|| not_run(command)))
            .collect()
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.status, Status::Pending | Status::Running)
    }
}

impl Activity {
    pub fn describe(&self) -> String {
        match self {
            Self::WaitingForTree => "waiting for the writer that holds .pi-chalin/locks/writer".into(),
            Self::WaitingForProvider(provider) => format!("waiting for {provider}, which is busy"),
            Self::Retrying { cause, delay_ms } => format!("retrying in {}: {cause}", text::duration(*delay_ms)),
            Self::Thinking => "thinking".into(),
            Self::Calling { description } => text::one_line(description, 120),
            Self::Checking { command } => format!("checking: {}", text::one_line(command, 120)),
            Self::Examining => "trying its checks without parts of its work".into(),
            Self::WaitingForChoice => "done, and waiting for the choice".into(),
            Self::WaitingForMerge => "done, and waiting for its merge".into(),
            Self::Resolving { files } => format!("resolving a conflict in {}", text::short_list(files, 3)),
        }
    }
}

/// The text of a reply that makes no call. Any other reply is only a remark on the way.
fn final_text(reply: Option<&Message>) -> String {
    let Some(reply) = reply.filter(|reply| reply.tool_calls().next().is_none()) else { return String::new() };
    let said = reply.text();
    if reply.is_cut_off() { text::without_loop(&said).unwrap_or(said) } else { said }
}
