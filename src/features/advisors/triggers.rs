//! When a consult happens unasked. Only the primary agent's own finished turns are seen here, so a
//! subagent's calls and an advisor's never count.

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::TOOL;
use super::settings::TriggerConfig;
use crate::base::{sha256, text};

/// One reply of the primary agent, with the results of its calls.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TurnEnd {
    calls: Vec<FinishedCall>,
    /// False if it failed or the user stopped it.
    completed: bool,
    #[serde(default)]
    pub aborted: bool,
    /// Whether messages wait, so that the agent goes on anyway.
    has_pending_messages: bool,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
struct FinishedCall {
    name: String,
    arguments_json: String,
    is_error: bool,
}

impl TurnEnd {
    /// Whether the agent has done what it was asked so far.
    pub fn is_answer(&self) -> bool {
        self.completed && self.calls.is_empty()
    }

    pub fn is_last(&self) -> bool {
        self.is_answer() && !self.has_pending_messages
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    Failing(u32),
    Repeating(u32),
    Done,
}

impl Trigger {
    pub fn request(self) -> String {
        let (template, count) = match self {
            Self::Failing(count) => {
                (include_str!("prompts/failing_request.md"), text::count(count as usize, "tool call"))
            }
            Self::Repeating(count) => {
                (include_str!("prompts/repeating_request.md"), text::count(count as usize, "time"))
            }
            Self::Done => (include_str!("prompts/done_request.md"), String::new()),
        };
        text::fill(template, &[("count", &count)])
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Failing(_) => "An advisor was consulted because your tool calls keep failing.",
            Self::Repeating(_) => "An advisor was consulted because you keep making the same call.",
            Self::Done => "An advisor has reviewed your work before you stop.",
        }
    }
}

/// What has happened since the user's latest prompt.
#[derive(Default)]
pub struct Watch {
    config: TriggerConfig,
    failures: u32,
    repeats: u32,
    last_call: String,
    is_reviewed: bool,
}

impl Watch {
    pub fn new(config: TriggerConfig) -> Self {
        Self { config, ..Self::default() }
    }

    /// For a run that no user began, which may be the one that our own advice began.
    pub fn resume(&mut self, config: TriggerConfig) {
        *self = Self { is_reviewed: self.is_reviewed, ..Self::new(config) };
    }

    pub fn mark_reviewed(&mut self) {
        self.is_reviewed = true;
    }

    pub fn observe(&mut self, turn: &TurnEnd) -> Option<Trigger> {
        if turn.is_last() {
            return (self.config.on_done && !std::mem::replace(&mut self.is_reviewed, true)).then_some(Trigger::Done);
        }
        let limit = Some(self.config.when_stuck).filter(|&limit| limit > 0 && turn.completed)?;
        let mut trigger = None;
        for call in turn.calls.iter().filter(|call| call.name != TOOL) {
            let mut arguments: Value =
                serde_json::from_str(&call.arguments_json).unwrap_or_else(|_| call.arguments_json.as_str().into());
            arguments.sort_all_objects();
            let fingerprint = sha256(&format!("{}:{arguments}", call.name));
            self.failures = if call.is_error { self.failures + 1 } else { 0 };
            self.repeats = if fingerprint == self.last_call { self.repeats + 1 } else { 1 };
            self.last_call = fingerprint;
            if self.failures >= limit {
                trigger = Some(Trigger::Failing(limit));
                self.failures = 0;
                self.repeats = 0;
            } else if self.repeats >= limit {
                trigger = trigger.or(Some(Trigger::Repeating(limit)));
                self.repeats = 0;
            }
        }
        trigger
    }
}
