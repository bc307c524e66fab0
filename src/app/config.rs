//! The shape of `config.json`: which groups of settings it has, and in what order.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json;
use crate::base::schema::{self, Reader};
use crate::features::agents::settings::AgentsConfig;
use crate::features::discovery::settings::Tests;
use crate::features::guard::settings::Safety;
use crate::features::memory::settings::MemoryConfig;
use crate::features::web::settings::WebConfig;
use crate::features::workspace::settings::Worktrees;
use crate::kernel::config::{Autonomy, BudgetConfig, Config, Features, Format, Routes};

pub static FORMAT: Format<Config> =
    Format { schema: || &SCHEMA, read: |document| json::take::<ConfigFile>(document).map(Config::from) };

static SCHEMA: LazyLock<Value> = LazyLock::new(|| schema::of::<ConfigFile>(Reader::Person));

/// Chalin's settings, in `~/.pi/chalin/config.json` or a project's `.pi-chalin/config.json`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "Config")]
struct ConfigFile {
    /// False takes the routing guidance and `chalin_route` away from the primary agent.
    #[schemars(extend("x-sensitive" = false))]
    enabled: bool,
    /// How readily the primary agent is told to route. `low` also always asks before writers.
    autonomy: Autonomy,
    safety: Safety,
    agents: AgentsConfig,
    routes: Routes,
    budget: BudgetConfig,
    #[schemars(extend("x-needs" = "processes"))]
    worktrees: Worktrees,
    tests: Tests,
    features: Features,
    memory: MemoryConfig,
    #[schemars(extend("x-needs" = "network"))]
    web: WebConfig,
}

impl Default for ConfigFile {
    fn default() -> Self {
        Self {
            enabled: true,
            autonomy: Autonomy::Balanced,
            safety: Safety::default(),
            agents: AgentsConfig::default(),
            routes: Routes::default(),
            budget: BudgetConfig::default(),
            worktrees: Worktrees::default(),
            tests: Tests::default(),
            features: Features::default(),
            memory: MemoryConfig::default(),
            web: WebConfig::default(),
        }
    }
}

impl From<ConfigFile> for Config {
    fn from(file: ConfigFile) -> Self {
        let ConfigFile { enabled, autonomy, safety, agents, routes, budget, worktrees, tests, features, memory, web } =
            file;
        Self {
            enabled,
            autonomy,
            routes,
            budget,
            features,
            of_features: vec![
                Box::new(safety),
                Box::new(agents),
                Box::new(worktrees),
                Box::new(tests),
                Box::new(memory),
                Box::new(web),
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::features::guard::settings::Threshold;
    use crate::kernel::config::Layer;

    fn check(document: Value) -> (Layer<Config>, Vec<String>) {
        let (layer, diagnostics) = Layer::check(&FORMAT, "config.json", document.as_object().unwrap());
        (layer, diagnostics.into_iter().map(|diagnostic| diagnostic.message).collect())
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let (layer, problems) = check(json!({
            "autonomy": " LOW ", "enabled": "False", "safety.approvalRiskThreshold": "None",
            "safety": { "denyCommands": "git push" }, "routes": { "maxConcurrency": "3" }, "agents": null,
        }));
        let config = Layer::merge(&FORMAT, [&layer]);
        assert_eq!(problems, [""; 0]);
        assert_eq!((config.autonomy, config.enabled, config.routes.max_concurrency), (Autonomy::Low, false, 3));
        assert_eq!(config.group::<Safety>().approval_risk_threshold, Threshold::None);
        assert_eq!(config.group::<Safety>().deny_commands, ["git push"]);
    }

    #[test]
    fn a_bad_setting_is_explained_and_hides_no_other() {
        let (layer, problems) = check(json!({
            "autonomy": "high", "safty": {}, "routes": { "maxConcurrency": 0 }, "features": true,
            "safety": { "blockCritical": false, "approvalRiskThreshold": "hihg" },
        }));
        assert_eq!(Layer::merge(&FORMAT, [&layer]).autonomy, Autonomy::High);
        insta::assert_snapshot!(problems.join("\n"));
    }

    #[test]
    fn later_layers_win_and_lists_add_up() {
        let (user, _) = check(
            json!({ "autonomy": "low", "safety": { "denyCommands": ["a"] }, "agents": { "modelOverrides": { "x.y": "p/1" } } }),
        );
        let (project, _) = check(
            json!({ "autonomy": "high", "safety": { "denyCommands": ["b"] }, "agents": { "modelOverrides": { "z": "p/2" } } }),
        );
        let config = Layer::merge(&FORMAT, [&user, &project]);
        assert_eq!(config.autonomy, Autonomy::High);
        assert_eq!(config.group::<Safety>().deny_commands, ["a", "b"]);
        assert_eq!(config.group::<AgentsConfig>().model_overrides.keys().collect::<Vec<_>>(), ["x.y", "z"]);
    }

    #[test]
    fn each_group_goes_by_its_key_in_the_file() {
        assert_eq!(json!(FORMAT.defaults()), json!(ConfigFile::default()));
    }

    #[test]
    fn the_defaults_pass_their_own_check() {
        assert_eq!(check(serde_json::to_value(FORMAT.defaults()).unwrap()).1, [""; 0]);
    }
}
