//! How far a step has come, as a fold over its events. A live step and a resumed one keep it alike.

use std::rc::Rc;

use super::limits::{Limit, Meter};
use super::proof::Proof;
use super::{EarlierWork, Status, StepEvent, Topic};
use crate::base::ids::ModelRef;
use crate::features::agents::rights::Tool;
use crate::features::workspace::tracker::EarlierChanges;
use crate::host::message::{Block, Message};
use crate::kernel::context::binding::is_broken_by_redaction;
use crate::kernel::context::message_history::MessageHistory;

#[derive(Default)]
pub struct Progress {
    pub(super) history: MessageHistory,
    pub has_begun: bool,
    /// The latest reply, until all its calls are answered or the step is told something.
    pub(super) open: Option<Rc<Message>>,
    pub(super) answered: usize,
    /// Whether the first unanswered call of `open` was started.
    pub(super) is_in_flight: bool,
    /// The limit that the step has reached. No more calls are run, and the next reply is the last.
    pub(super) reached: Option<Limit>,
    /// The limit because of which the open reply is the step's last.
    pub(super) ends_for: Option<Limit>,
    /// Why the step ended before its resume, if it must be told that in order to go on.
    pub(super) setback: Option<String>,
    /// Whether a fix round has called the step back, and it has not been told of that yet.
    pub is_recalled: bool,
    pub(super) is_in_fix_round: bool,
    /// Whether the step was asked to declare its outcome. From then on, a reply without one fails.
    pub(super) was_unclear: bool,
    pub(super) meter: Meter,
    /// The budget of tool calls that the step was last told of.
    pub(super) known_budget: u32,
    pub(super) has_replied: bool,
    /// The model that wrote the latest reply. Nothing once a message to the step has followed that reply.
    pub(super) caller: Option<ModelRef>,
    /// How many of its latest replies in a row have reached the output limit.
    pub(super) cut_off_replies: u32,
    /// Whether the step was told that the run's limit leaves money only for its handoff.
    pub(super) is_last_turn: bool,
    pub(super) proof: Proof,
    /// The files that the step has read, spelt as the model named them.
    pub files_read: Vec<String>,
    /// How many of those were read by the step that this one continues.
    earlier_reads: usize,
    pub(super) changes: EarlierChanges,
    /// Whether the step has started or continued since its last ending. Only then does an ending list its changes.
    is_at_work: bool,
}

impl Progress {
    pub fn apply(&mut self, event: &StepEvent) {
        match event {
            StepEvent::Started { opening, max_tool_calls, earlier, .. } => {
                match earlier {
                    Some(earlier) => {
                        self.history = MessageHistory::after(&earlier.turns, opening.clone());
                        self.files_read.clone_from(&earlier.files_read);
                        self.earlier_reads = earlier.files_read.len();
                    }
                    None => self.history = MessageHistory::new(opening.clone()),
                }
                self.has_begun = true;
                self.is_recalled = false;
                self.is_at_work = true;
                self.setback = None;
                self.known_budget = *max_tool_calls;
            }
            StepEvent::Summarized { summary, .. } => self.history.set_summary(summary.clone()),
            StepEvent::Continued => self.is_at_work = true,
            StepEvent::Rebudgeted { message, max_tool_calls } => {
                self.known_budget = *max_tool_calls;
                message.iter().for_each(|message| self.hear(message));
            }
            StepEvent::PicturesLeftOut { pictures, note } => self.history.leave_out(pictures, note),
            StepEvent::Reply { message, .. } => {
                self.has_replied = true;
                self.caller = Some(ModelRef::new(message.field("provider"), message.field("model")));
                self.cut_off_replies = if message.is_cut_off() { self.cut_off_replies + 1 } else { 0 };
                // A provider rejects an empty message, and a step that failed for one can be resumed.
                self.history.push(if is_empty(message) { stand_in(message) } else { message.clone() });
                self.open = Some(message.clone());
                self.answered = 0;
                let is_handoff = self.is_last_turn && message.tool_calls().next().is_none();
                self.ends_for = self.reached.take().or(is_handoff.then_some(Limit::Run));
            }
            StepEvent::Call { .. } => self.is_in_flight = true,
            StepEvent::Editing { file, before } => self.changes.open_edit = Some((file.clone(), before.clone())),
            StepEvent::Changed { patch } => {
                self.changes.recorded.add(patch);
                self.changes.open_edit = None;
            }
            StepEvent::Unpinned { patch } => self.changes.unpinned.add(patch),
            StepEvent::Compared { changes, .. } => self.changes.compared = changes.clone(),
            StepEvent::Result { message, ran_ms, .. } => self.take_result(message, *ran_ms),
            StepEvent::Reached { limit } => self.reached = Some(*limit),
            StepEvent::Checked { check, .. } => self.proof.note(check),
            StepEvent::SentBack { message } => {
                self.proof.note_sent_back();
                self.hear(message);
            }
            StepEvent::Told { message, topic } => {
                match topic {
                    Topic::Resumed => self.begin_afresh(),
                    Topic::FixRound => {
                        self.begin_afresh();
                        self.is_recalled = false;
                        self.is_in_fix_round = true;
                        self.was_unclear = false;
                    }
                    Topic::LastTurn => self.is_last_turn = true,
                    Topic::WrapUp => self.meter.was_told_to_wrap_up = true,
                    Topic::Repetition => self.meter.repetition.was_warned = true,
                    Topic::Unclear => self.was_unclear = true,
                    Topic::Steering | Topic::Economizing | Topic::NewModel => {}
                }
                self.hear(message);
            }

            StepEvent::Ended(ending) => {
                if std::mem::take(&mut self.is_at_work) {
                    self.changes = self.changes.after(&ending.changes);
                }
                // A failed request is just sent again, and a blocked step hears its answer.
                if ending.status == Status::BudgetCapped || (ending.status == Status::Failed && self.open.is_some()) {
                    self.setback.clone_from(&ending.problem);
                }
            }
            StepEvent::Retry { .. }
            | StepEvent::Queued { .. }
            | StepEvent::Sent
            | StepEvent::Wasted { .. }
            | StepEvent::Exhausted { .. }
            | StepEvent::Refused { .. }
            | StepEvent::Remembered { .. }
            | StepEvent::GitChanged { .. }
            | StepEvent::Unrecorded { .. }
            | StepEvent::Checking { .. }
            | StepEvent::Cited { .. } => {}
        }
    }

    /// Applies a stored event. Signed reasoning from which a secret was redacted is dropped, since providers refuse it.
    pub fn replay(&mut self, event: &StepEvent) {
        match event {
            StepEvent::Reply { message, charge } if message.content.iter().any(is_broken_by_redaction) => {
                let content = message.content.iter().filter(|block| !is_broken_by_redaction(block)).cloned().collect();
                self.apply(&StepEvent::Reply { message: Rc::new(message.with_content(content)), charge: *charge });
            }
            _ => self.apply(event),
        }
    }

    /// The files that it has read since its own opening message.
    pub fn own_reads(&self) -> &[String] {
        &self.files_read[self.earlier_reads..]
    }

    /// The conversation for another step to go on in. Providers refuse a call that has no result.
    pub fn hand_on(mut self, now: u64) -> EarlierWork {
        for call in self.open.iter().flat_map(|reply| reply.tool_calls().skip(self.answered)) {
            let said = vec![Block::text("Your step ended here. This call may not have run.")];
            self.history.push(Rc::new(Message::tool_result(call, said, true, now)));
        }
        EarlierWork { turns: self.history.into_turns(), files_read: self.files_read }
    }

    /// Notes that the run is resumed. If the step was still at work, it was cut short.
    pub fn interrupt(&mut self) {
        let call = self.open.as_ref().and_then(|reply| reply.tool_calls().nth(self.answered));
        let may_write =
            call.is_some_and(|call| matches!(Tool::parse(call.name), Some(Tool::Bash | Tool::Edit | Tool::Write)));
        let is_unseen = self.is_in_flight && may_write && self.changes.open_edit.is_none();
        self.changes.has_unseen_call |= std::mem::take(&mut self.is_at_work) && is_unseen;
    }

    /// The step's work was taken out of the main tree. It is told why when it goes on.
    pub fn note_taken_back(&mut self, problem: &str) {
        self.setback = Some(problem.into());
    }

    /// Has the step go on as if it had failed for this reason.
    pub fn set_back(&mut self, problem: &str) {
        self.setback = Some(problem.into());
        self.changes = EarlierChanges::default();
    }

    /// Gives the step a new budget, and new chances to pass its checks.
    fn begin_afresh(&mut self) {
        self.meter = Meter::default();
        self.proof = Proof::default();
        self.reached = None;
        self.setback = None;
        self.is_last_turn = false;
        self.cut_off_replies = 0;
    }

    fn take_result(&mut self, result: &Rc<Message>, ran_ms: u64) {
        let Some(reply) = self.open.clone() else { return };
        let Some(call) = reply.tool_calls().nth(self.answered) else { return };
        self.meter.tool_calls += 1;
        self.meter.repetition.count(call, result, ran_ms);
        if call.name == Tool::Read.name() && !result.is_error() {
            self.files_read.extend(call.arguments["path"].as_str().map(str::to_owned));
        }
        self.history.push(result.clone());
        self.answered += 1;
        self.is_in_flight = false;
        self.changes.open_edit = None;
        self.open.take_if(|reply| reply.tool_calls().count() == self.answered);
    }

    fn hear(&mut self, message: &Rc<Message>) {
        self.history.push(message.clone());
        self.open = None;
        self.caller = None;
    }
}

fn is_empty(reply: &Message) -> bool {
    reply.text().trim().is_empty() && reply.tool_calls().next().is_none()
}

fn stand_in(reply: &Message) -> Rc<Message> {
    Rc::new(reply.with_content(vec![Block::text("(no reply)")]))
}
