//! The settings under `agents`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::host::models::Thinking;
use crate::kernel::config::{Group, Persistence};
use crate::named_enum;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentsConfig {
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

impl Group for AgentsConfig {
    fn name(&self) -> &'static str {
        "agents"
    }
}

impl AgentsConfig {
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
