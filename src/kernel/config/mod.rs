//! Settings: defaults, then the user's file, then the project's, then the environment.
//!
//! The types below are the one definition. Their JSON Schema is shipped for editors, and it is also
//! what each file is checked against, setting by setting, so one bad value never hides the others.

mod coerce;
pub mod denials;
pub mod environment;
pub mod file;
mod layer;
mod memory;
pub mod setting;
mod stack;
mod web;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::layer::{Key, Layer, Lists};
pub use self::memory::{MemoryConfig, MemoryProvider};
pub use self::stack::Stack;
pub use self::web::WebConfig;
use crate::base::schema::{self, Reader};
use crate::host::models::Thinking;
use crate::named_enum;

/// The settings of one kind of file.
pub trait Settings: Default + Serialize + DeserializeOwned {
    const LISTS: Lists;

    fn schema() -> &'static Value;

    /// Whether a change to this setting reopens the question of trust. It does unless the setting has
    /// `x-sensitive: false`, which is for one that starts no program, names no server and loosens no safety.
    fn is_sensitive(key: &[String]) -> bool {
        let mut schema = Self::schema();
        for name in key {
            schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            if schema["x-sensitive"] == false {
                return false;
            }
        }
        true
    }

    /// Whether this value only narrows what these settings allow, and so needs no trust.
    fn is_tightened_by(&self, name: &str, value: &Value) -> bool;

    /// A key that covers this one, and so takes its place from a later layer.
    fn broader(_: &Key) -> Option<Key> {
        None
    }
}

/// Chalin's settings, in `~/.pi/chalin/config.json` or a project's `.pi-chalin/config.json`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// False takes the routing guidance and `chalin_route` away from the primary agent.
    #[schemars(extend("x-sensitive" = false))]
    pub enabled: bool,
    /// How readily the primary agent is told to route. `low` also always asks before writers.
    pub autonomy: Autonomy,
    pub safety: Safety,
    pub agents: Agents,
    pub routes: Routes,
    pub budget: BudgetConfig,
    pub worktrees: Worktrees,
    pub features: Features,
    pub memory: MemoryConfig,
    pub web: WebConfig,
}

named_enum! {
    pub enum Autonomy { Low = "low", Balanced = "balanced", High = "high" }
}

named_enum! {
    pub enum Threshold { Low = "low", Medium = "medium", High = "high", Critical = "critical", None = "none" }
}

named_enum! {
    pub enum Sandboxing { Required = "required", Auto = "auto", Off = "off" }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Safety {
    /// Routes at or above this risk need approval. `none` never asks; critical routes stay blocked.
    pub approval_risk_threshold: Threshold,
    /// The sandbox for steps' commands. `auto` uses one wherever the system has one; with `required`, no command runs without.
    pub sandbox: Sandboxing,
    /// Commands that any agent with a shell may run without asking and outside the sandbox, by their first words.
    pub allow_commands: Vec<String>,
    /// Commands that no agent may run, by their first words. Wins over everything else.
    pub deny_commands: Vec<String>,
    /// Commands that count as the project's checks, beside those found in its manifests.
    pub check_commands: Vec<String>,
    #[schemars(extend("const" = true))]
    recursion_guard: bool,
    #[schemars(extend("const" = true))]
    single_writer_guard: bool,
    #[schemars(extend("const" = true))]
    mutation_expectation_guard: bool,
    #[schemars(extend("const" = true))]
    block_critical: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Agents {
    /// `provider/model[:thinking]` by `scope/name`, `name`, `tier/fast`, `tier/balanced` or `tier/strong`.
    #[schemars(extend("x-sensitive" = false))]
    pub model_overrides: BTreeMap<String, String>,
    /// A thinking level by `scope/name` or `name`.
    #[schemars(extend("x-sensitive" = false))]
    pub thinking_overrides: BTreeMap<String, ThinkingChoice>,
    /// Where a step goes on when its model's credit or plan is used up, tried in order. Each is `provider/model[:thinking]`.
    pub fallback_models: Vec<String>,
    /// More folders of agent files. A relative one starts at the project's root, or at `~/.pi/chalin`.
    pub paths: Vec<String>,
    /// Where an override is saved unless you say otherwise, by the agent's scope.
    #[schemars(extend("x-sensitive" = false))]
    model_persistence_defaults: BTreeMap<String, Persistence>,
}

impl Agents {
    pub fn persistence_for(&self, scope: &str) -> Persistence {
        let usual = if scope == "project" { Persistence::Project } else { Persistence::User };
        self.model_persistence_defaults.get(scope).copied().unwrap_or(usual)
    }
}

named_enum! {
    pub enum ThinkingChoice {
        Inherit = "inherit",
        Off = "off",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        Xhigh = "xhigh",
        Max = "max",
    }
}

impl ThinkingChoice {
    /// Nothing for `inherit`.
    pub fn level(self) -> Option<Thinking> {
        Thinking::parse(self.name())
    }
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
    pub command_timeout_ms: u64,
    /// How often a model request is sent again after a 429, a 5xx or a time-out. Unset, Pi's `retry` applies, or else a busy provider gets 3 minutes.
    #[schemars(range(min = 0, max = 10))]
    #[schemars(extend("x-sensitive" = false))]
    pub max_retries: Option<u32>,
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Worktrees {
    /// Ignored folders that a worktree gets its own copy of, by name or path. Yours take the place of the defaults.
    pub link: Vec<String>,
    /// Shell commands that prepare each new worktree, in order, before its step begins.
    pub setup: Vec<String>,
}

impl Default for Worktrees {
    fn default() -> Self {
        Self { link: ["node_modules", ".venv", "venv", "vendor"].map(String::from).into(), setup: Vec::new() }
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
    pub web: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            autonomy: Autonomy::Balanced,
            safety: Safety::default(),
            agents: Agents::default(),
            routes: Routes::default(),
            budget: BudgetConfig::default(),
            worktrees: Worktrees::default(),
            features: Features::default(),
            memory: MemoryConfig::default(),
            web: WebConfig::default(),
        }
    }
}

impl Default for Safety {
    fn default() -> Self {
        Self {
            approval_risk_threshold: Threshold::Medium,
            sandbox: Sandboxing::Auto,
            allow_commands: Vec::new(),
            deny_commands: Vec::new(),
            check_commands: Vec::new(),
            recursion_guard: true,
            single_writer_guard: true,
            mutation_expectation_guard: true,
            block_critical: true,
        }
    }
}

impl Default for Routes {
    fn default() -> Self {
        Self { max_concurrency: 8, idle_timeout_ms: None, command_timeout_ms: 600_000, max_retries: None }
    }
}

impl Default for Features {
    fn default() -> Self {
        Self { routes: true, memory: true, consult: true, modes: true, profiles: true, web: true }
    }
}

impl Config {
    /// For a host without one. Engram is left on where it was asked for, so that its absence is an error.
    pub fn keep_off_the_network(&mut self) {
        (self.features.web, self.memory.embeddings) = Default::default();
        if self.memory.provider == MemoryProvider::Auto {
            self.memory.provider = MemoryProvider::BuiltIn;
        }
    }

    /// Whether the primary agent may route.
    pub fn routing_is_on(&self) -> bool {
        self.enabled && self.features.routes
    }
}

impl Settings for Config {
    const LISTS: Lists = Lists::AddUp;

    fn schema() -> &'static Value {
        static SCHEMA: LazyLock<Value> = LazyLock::new(|| schema::of::<Config>(Reader::Person));
        &SCHEMA
    }

    /// An override for `scout` covers `built-in/scout`.
    fn broader(key: &Key) -> Option<Key> {
        let [group, map, entry] = &key[..] else { return None };
        let (scope, name) = entry.split_once('/')?;
        (map.ends_with("Overrides") && scope != "tier").then(|| vec![group.clone(), map.clone(), name.into()])
    }

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        let word = value.as_str().unwrap_or_default();
        match name {
            "autonomy" => Autonomy::parse(word).is_some_and(|autonomy| autonomy < self.autonomy),
            "safety.approvalRiskThreshold" => {
                Threshold::parse(word).is_some_and(|it| it < self.safety.approval_risk_threshold)
            }
            "safety.sandbox" => Sandboxing::parse(word).is_some_and(|it| it < self.safety.sandbox),
            "safety.denyCommands" | "web.denyHosts" => true,
            "routes.maxConcurrency" => value.as_u64().is_some_and(|limit| limit < self.routes.max_concurrency as u64),
            "budget.maxUsd" => value.as_f64().is_some_and(|limit| limit < self.budget.max_usd),
            "budget.maxTokens" => value.as_u64().is_some_and(|limit| limit < self.budget.max_tokens),
            "budget.stepScale" => value.as_f64().is_some_and(|scale| scale < self.budget.step_scale),
            _ if name == "enabled" || name == "memory.autoRecall" || name.starts_with("features.") => value == false,
            _ => value.as_array().is_some_and(Vec::is_empty),
        }
    }
}
