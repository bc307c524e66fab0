//! How much one step may do, and what it has used of that.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{Ending, Status};
use crate::agents::rights::{Concern, Rights};
use crate::base::text;
use crate::host::message::{Message, ToolCall};
use crate::named_enum;

/// The share of a limit at which a step is told to wrap up.
const NEAR: f64 = 0.8;
const REPEATS_TO_WARN: u32 = 3;
const REPEATS_TO_STOP: u32 = 5;

/// Part of a route, and so a stored format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    pub max_tool_calls: u32,
    pub max_time_ms: u64,
    pub max_usd: f64,
}

named_enum! {
    /// What a step has run into.
    pub enum Limit { ToolCalls = "toolCalls", Time = "time", Cost = "cost", Repetition = "repetition", Run = "run" }
}

impl Limits {
    pub fn new(concern: Concern, rights: &Rights, scale: f64) -> Self {
        let (tool_calls, minutes, usd) = match concern {
            Concern::Planning => (25.0, 15.0, 0.60),
            Concern::Review => (50.0, 20.0, 0.80),
            Concern::Research | Concern::ContextBuilding => (60.0, 25.0, 0.90),
            _ if concern == Concern::Implementation || rights.is_writer() => (80.0, 30.0, 1.20),
            _ => (40.0, 15.0, 0.45),
        };
        Self {
            max_tool_calls: (tool_calls * scale) as u32,
            max_time_ms: (minutes * scale * 60_000.0) as u64,
            max_usd: usd * scale,
        }
    }

    pub fn describe(&self) -> String {
        let minutes = self.max_time_ms.div_ceil(60_000);
        format!("{} calls, {minutes} min, {}", self.max_tool_calls, text::dollars(self.max_usd))
    }

    /// What is used up, for a message to the step or about it.
    pub(super) fn name(&self, limit: Limit) -> String {
        match limit {
            Limit::ToolCalls => format!("all {} tool calls", self.max_tool_calls),
            Limit::Time => format!("all {} of working time", text::duration(self.max_time_ms)),
            Limit::Cost => format!("all {} for this step", text::dollars(self.max_usd)),
            Limit::Repetition => format!("one call {REPEATS_TO_STOP} times with the same result"),
            Limit::Run => "what was left of the run's limit".into(),
        }
    }

    pub(super) fn ending_at(&self, limit: Limit) -> Ending {
        let status = if limit == Limit::Repetition { Status::Failed } else { Status::BudgetCapped };
        Ending::unfinished(status, format!("it used {}", self.name(limit)))
    }
}

/// What a step has used since it was last given a budget.
#[derive(Default)]
pub struct Meter {
    tool_calls: u32,
    pub(super) usd: f64,
    pub(super) was_told_to_wrap_up: bool,
    /// For each call with its result: how many others had been seen at its last time, and how often it has come since then.
    seen: HashMap<u64, (usize, u32)>,
    repeats: u32,
    pub(super) was_told_of_repeats: bool,
}

impl Meter {
    /// Anything new in between makes it no repetition, so editing and testing again is none.
    pub(super) fn count(&mut self, call: ToolCall, result: &Message) {
        let mut hasher = DefaultHasher::new();
        (call.name, call.arguments.to_string(), result.text()).hash(&mut hasher);
        let key = hasher.finish();
        let known = self.seen.len() + usize::from(!self.seen.contains_key(&key));
        let (known_then, times) = self.seen.entry(key).or_default();
        (*times, *known_then) = (if *known_then == known { *times + 1 } else { 1 }, known);
        (self.tool_calls, self.repeats) = (self.tool_calls + 1, *times);
        self.was_told_of_repeats &= self.repeats > 1;
    }

    pub(super) fn needs_warning_of_repeats(&self) -> bool {
        self.repeats >= REPEATS_TO_WARN && !self.was_told_of_repeats
    }

    pub(super) fn reached(&self, limits: &Limits, elapsed_ms: u64) -> Option<Limit> {
        let is_stuck = self.repeats >= REPEATS_TO_STOP && self.was_told_of_repeats;
        is_stuck.then_some(Limit::Repetition).or(self.past(1.0, limits, elapsed_ms))
    }

    pub(super) fn near(&self, limits: &Limits, elapsed_ms: u64) -> Option<Limit> {
        self.past(NEAR, limits, elapsed_ms)
    }

    fn past(&self, share: f64, limits: &Limits, elapsed_ms: u64) -> Option<Limit> {
        let used = [
            (Limit::ToolCalls, f64::from(self.tool_calls), f64::from(limits.max_tool_calls)),
            (Limit::Time, elapsed_ms as f64, limits.max_time_ms as f64),
            (Limit::Cost, self.usd, limits.max_usd),
        ];
        used.into_iter().find(|(_, used, most)| *used >= most * share).map(|(limit, ..)| limit)
    }
}
