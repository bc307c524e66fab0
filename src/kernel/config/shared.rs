//! The settings that several features go by.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Group;
use crate::named_enum;

named_enum! {
    pub enum Autonomy { Low = "low", Balanced = "balanced", High = "high" }
}

named_enum! {
    pub enum Persistence { Session = "session", Project = "project", User = "user" }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Routes {
    /// How many steps of one route run at once.
    #[schemars(range(min = 1, max = 64))]
    #[schemars(extend("x-sensitive" = false))]
    pub max_concurrency: usize,
    /// How long a model or a tool may show no sign of life. Unset, a tool has 3 minutes, and a model Pi's `httpIdleTimeoutMs`.
    #[schemars(range(min = 1, max = 86_400_000))]
    #[schemars(extend("x-sensitive" = false))]
    pub idle_timeout_ms: Option<u64>,
    /// The longest that one shell command may run.
    #[schemars(range(min = 1, max = 86_400_000))]
    #[schemars(extend("x-sensitive" = false))]
    #[schemars(extend("x-needs" = "processes"))]
    pub command_timeout_ms: u64,
    /// How often a model request is sent again after a 429, a 5xx or a time-out. Unset, Pi's `retry` applies, or else a busy provider gets 3 minutes.
    #[schemars(range(min = 0, max = 10))]
    #[schemars(extend("x-sensitive" = false))]
    pub max_retries: Option<u32>,
    /// How much of the conversation a step gets at most, if it gets it.
    #[schemars(range(min = 1_000, max = 1_000_000))]
    pub conversation_tokens: usize,
}

impl Default for Routes {
    fn default() -> Self {
        Self {
            max_concurrency: 8,
            idle_timeout_ms: None,
            command_timeout_ms: 600_000,
            max_retries: None,
            conversation_tokens: 16_000,
        }
    }
}

impl Group for Routes {
    fn name(&self) -> &'static str {
        "routes"
    }

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        name == "maxConcurrency" && value.as_u64().is_some_and(|limit| limit < self.max_concurrency as u64)
    }
}

impl Routes {
    pub fn tool_idle_timeout_ms(&self) -> u64 {
        self.idle_timeout_ms.unwrap_or(180_000)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetConfig {
    /// The most that one run may cost, in US dollars.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub max_usd: f64,
    /// The most tokens that one run may use on subscriptions and on models without prices. Cache reads count as little as they cost.
    #[schemars(range(min = 0, max = 1_000_000_000_000_u64))]
    pub max_tokens: u64,
    /// Multiplies every step's limits on tool calls and time.
    #[schemars(range(min = 0.1, max = 100))]
    pub step_scale: f64,
}

impl Default for BudgetConfig {
    fn default() -> Self {
        Self { max_usd: 5.0, max_tokens: 10_000_000, step_scale: 1.0 }
    }
}

impl Group for BudgetConfig {
    fn name(&self) -> &'static str {
        "budget"
    }

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        match name {
            "maxUsd" => value.as_f64().is_some_and(|limit| limit < self.max_usd),
            "maxTokens" => value.as_u64().is_some_and(|limit| limit < self.max_tokens),
            "stepScale" => value.as_f64().is_some_and(|scale| scale < self.step_scale),
            _ => false,
        }
    }
}

/// False switches a part off, with its tools and its prompt text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Features {
    #[schemars(extend("x-sensitive" = false))]
    pub routes: bool,
    #[schemars(extend("x-sensitive" = false))]
    pub memory: bool,
    #[schemars(extend("x-sensitive" = false))]
    pub consult: bool,
    #[schemars(extend("x-sensitive" = false))]
    pub modes: bool,
    #[schemars(extend("x-sensitive" = false))]
    pub profiles: bool,
    #[schemars(extend("x-sensitive" = false))]
    #[schemars(extend("x-needs" = "network"))]
    pub web: bool,
    #[schemars(extend("x-sensitive" = false))]
    pub checkpoints: bool,
}

impl Default for Features {
    fn default() -> Self {
        Self { routes: true, memory: true, consult: true, modes: true, profiles: true, web: true, checkpoints: true }
    }
}

impl Group for Features {
    fn name(&self) -> &'static str {
        "features"
    }

    fn is_tightened_by(&self, _: &str, value: &Value) -> bool {
        value == false
    }
}
