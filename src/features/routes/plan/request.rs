//! The parameters of `chalin_route`. The comments on fields are what the model reads, in every request.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::named_enum;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteRequest {
    /// The overall goal
    pub task: String,
    /// chain: each gets the last handoff. dag: `steps` with `after`, or `stages`
    pub topology: Topology,
    #[serde(default)]
    pub steps: Vec<StepRequest>,
    /// Each waits for the one before
    #[serde(default)]
    pub stages: Vec<StageRequest>,
    /// Harm if it goes wrong. high: hard to undo. critical: never runs
    #[serde(default)]
    pub risk: Risk,
    /// Recall memory into steps
    #[serde(default)]
    pub needs_memory: bool,
    /// Let steps save checkpoints
    #[serde(default)]
    pub needs_artifacts: bool,
    /// Steps get its notes, answers and checks
    #[serde(default)]
    pub feature_id: String,
    /// Return at once; the result comes as a message
    #[serde(default)]
    pub background: bool,
    /// Why, for the user
    #[serde(default)]
    pub reason: String,
    /// Only show the plan
    #[serde(default)]
    pub dry_run: bool,
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepRequest {
    pub agent: String,
    pub task: String,
    #[serde(default)]
    pub id: String,
    /// Step ids to wait for
    #[serde(default, alias = "dependsOn", alias = "depends_on")]
    pub after: Vec<String>,
    #[serde(default)]
    pub budget: Budget,
    /// Commands that must pass afterwards
    #[serde(default)]
    pub verify: Vec<String>,
    /// false if a writer may change no file
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    pub expect_changes: Option<bool>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize, JsonSchema)]
pub struct StageRequest {
    /// Each takes what a step takes
    #[serde(deserialize_with = "crate::kernel::feature::leniently")]
    #[schemars(with = "Vec<StepOutline>")]
    pub tasks: Vec<StepRequest>,
    #[serde(default)]
    pub id: String,
    // pi-chalin's other word for the id.
    #[serde(default, deserialize_with = "crate::kernel::feature::leniently")]
    #[schemars(skip)]
    pub name: String,
}

// Stands for `StepRequest` in a stage's schema, so that no request spells a step out twice.
#[derive(JsonSchema)]
pub struct StepOutline {
    pub agent: String,
    pub task: String,
}

named_enum! {
    #[derive(Default)]
    pub enum Topology {
        #[default]
        Single = "single",
        Chain = "chain",
        Sequential = "sequential",
        Parallel = "parallel",
        Dag = "dag",
        MemoryOnly = "memory-only",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Risk { #[default] Low = "low", Medium = "medium", High = "high", Critical = "critical" }
}

named_enum! {
    #[derive(Default)]
    pub enum Budget { Tight = "tight", #[default] Normal = "normal", Deep = "deep", Extended = "extended" }
}

impl Budget {
    pub fn scale(self) -> f64 {
        match self {
            Self::Tight => 0.5,
            Self::Normal => 1.0,
            Self::Deep => 2.0,
            Self::Extended => 4.0,
        }
    }
}
