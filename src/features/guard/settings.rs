//! The settings under `safety`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::features::sandbox::Sandboxing;
use crate::kernel::config::Group;
use crate::named_enum;

named_enum! {
    pub enum Threshold { Low = "low", Medium = "medium", High = "high", Critical = "critical", None = "none" }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Safety {
    /// Routes at or above this risk need approval. `none` never asks; critical routes stay blocked.
    pub approval_risk_threshold: Threshold,
    /// The sandbox for steps' commands. `auto` uses one wherever the system has one; with `required`, no command runs without.
    #[schemars(extend("x-needs" = "processes"))]
    pub sandbox: Sandboxing,
    /// Commands that any agent with a shell may run without asking and outside the sandbox, by their first words.
    #[schemars(extend("x-needs" = "processes"))]
    pub allow_commands: Vec<String>,
    /// Commands that no agent may run, by their first words. Wins over everything else.
    #[schemars(extend("x-needs" = "processes"))]
    pub deny_commands: Vec<String>,
    /// Commands that count as the project's checks, beside those found in its manifests.
    #[schemars(extend("x-needs" = "processes"))]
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

impl Group for Safety {
    fn name(&self) -> &'static str {
        "safety"
    }

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        let word = value.as_str().unwrap_or_default();
        match name {
            "approvalRiskThreshold" => Threshold::parse(word).is_some_and(|it| it < self.approval_risk_threshold),
            "sandbox" => Sandboxing::parse(word).is_some_and(|it| it < self.sandbox),
            "denyCommands" => true,
            _ => false,
        }
    }
}
