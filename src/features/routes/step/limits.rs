//! How much one step may do, and what it has used of that.

use serde::{Deserialize, Serialize};

use super::repetition::{REPEATS_TO_STOP, Repetition};
use super::{Ending, Status};
use crate::base::text;
use crate::features::agents::rights::{Concern, Rights};
use crate::named_enum;

/// The share of a limit at which a step is told to wrap up.
const NEAR: f64 = 0.8;

/// Part of a route, and so a stored format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub max_tool_calls: u32,
    pub max_time_ms: u64,
}

named_enum! {
    /// What a step has run into.
    pub enum Limit {
        ToolCalls = "toolCalls",
        Time = "time",
        /// Only early journals have this. A step has no limit on money of its own.
        Cost = "cost",
        Repetition = "repetition",
        Run = "run",
    }
}

impl Limits {
    pub fn new(concern: Concern, rights: &Rights, scale: f64) -> Self {
        let (tool_calls, minutes) = match concern {
            // The longest of 500 recorded tasks took 145 calls, which must come before the call to wrap up.
            _ if concern == Concern::Implementation || rights.is_writer() => (200.0, 75.0),
            Concern::Planning => (25.0, 15.0),
            Concern::Review => (50.0, 20.0),
            Concern::Research | Concern::ContextBuilding => (60.0, 25.0),
            _ => (40.0, 15.0),
        };
        Self { max_tool_calls: (tool_calls * scale) as u32, max_time_ms: (minutes * scale * 60_000.0) as u64 }
    }

    pub fn describe(&self) -> String {
        format!("{} calls, {} min", self.max_tool_calls, self.max_time_ms.div_ceil(60_000))
    }

    /// What is used up, for a message to the step or about it.
    pub(super) fn name(&self, limit: Limit) -> String {
        match limit {
            Limit::ToolCalls => format!("all {} tool calls", self.max_tool_calls),
            Limit::Time => format!("all {} of working time", text::duration(self.max_time_ms)),
            Limit::Cost => "all the money for this step".into(),
            Limit::Repetition => format!("one call {REPEATS_TO_STOP} times with the same result"),
            Limit::Run => "what was left of the run's limit".into(),
        }
    }

    pub(super) fn ending_at(&self, limit: Limit) -> Ending {
        let status = if limit == Limit::Repetition { Status::Failed } else { Status::BudgetCapped };
        let cause = match limit {
            // It may have spent nothing, since a request's highest possible cost is reserved.
            Limit::Run => "what was left of the run's limit could not pay for more work".into(),
            _ => format!("it used {}", self.name(limit)),
        };
        Ending::unfinished(status, cause)
    }
}

/// What a step has used since it was last given a budget.
#[derive(Default)]
pub struct Meter {
    pub(super) tool_calls: u32,
    pub(super) was_told_to_wrap_up: bool,
    pub(super) repetition: Repetition,
}

impl Meter {
    pub(super) fn reached(&self, limits: &Limits, elapsed_ms: u64) -> Option<Limit> {
        self.repetition.is_stuck().then_some(Limit::Repetition).or(self.past(1.0, limits, elapsed_ms))
    }

    pub(super) fn near(&self, limits: &Limits, elapsed_ms: u64) -> Option<Limit> {
        self.past(NEAR, limits, elapsed_ms)
    }

    fn past(&self, share: f64, limits: &Limits, elapsed_ms: u64) -> Option<Limit> {
        let used = [
            (Limit::ToolCalls, f64::from(self.tool_calls), f64::from(limits.max_tool_calls)),
            (Limit::Time, elapsed_ms as f64, limits.max_time_ms as f64),
        ];
        used.into_iter().find(|(_, used, most)| *used >= most * share).map(|(limit, ..)| limit)
    }
}
