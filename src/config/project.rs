//! A project's settings, sorted by whether they need the user's trust.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Autonomy, Config, Layer, Threshold};
use crate::base::text;

/// Settings that start a program, name a server or loosen safety. A change to one of them reopens
/// the question of trust.
const SENSITIVE: &[&str] = &["safety.", "autonomy", "memory.", "agents.paths"];

#[derive(Default)]
pub struct ProjectLayer {
    /// What only tightens, changes nothing, or was set through our own commands.
    pub always: Layer,
    pub if_trusted: Layer,
    /// A line for each setting in `if_trusted`, the sensitive ones first.
    pub changes: Vec<String>,
    /// The sensitive settings in `if_trusted`, spelt in one way, for hashing.
    pub sensitive: String,
}

impl ProjectLayer {
    /// `base` is the config without the project; `own` is what our commands wrote, by dotted key.
    pub fn sort(layer: Layer, base: &Config, own: &BTreeMap<String, Value>) -> Self {
        let base_values = serde_json::to_value(base).unwrap_or_default();
        let mut sorted = Self::default();
        let (mut sensitive, mut ordinary, mut hashed) = (Vec::new(), Vec::new(), String::new());
        for (key, value) in layer.settings {
            let name = key.join(".");
            let before = key.iter().fold(&base_values, |parent, name| &parent[name]);
            if *before == value || tightens(&name, &value, base) || own.get(&name) == Some(&value) {
                sorted.always.settings.insert(key, value);
                continue;
            }
            // Sensitive values are shown whole: the part that was cut could be the one that matters.
            let now = if before.is_null() || before.is_array() { String::new() } else { format!(" (now {before})") };
            if SENSITIVE.iter().any(|prefix| name.starts_with(prefix)) {
                hashed += &format!("{name}={value}\n");
                sensitive.push(format!("{name} = {value}{now}"));
            } else {
                ordinary.push(text::one_line(&format!("{name} = {value}{now}"), 160));
            }
            sorted.if_trusted.settings.insert(key, value);
        }
        Self { changes: [sensitive, ordinary].concat(), sensitive: hashed, ..sorted }
    }
}

fn tightens(name: &str, value: &Value, base: &Config) -> bool {
    let word = value.as_str().unwrap_or_default();
    match name {
        "autonomy" => Autonomy::parse(word).is_some_and(|autonomy| autonomy < base.autonomy),
        "safety.approvalRiskThreshold" => {
            Threshold::parse(word).is_some_and(|it| it < base.safety.approval_risk_threshold)
        }
        "safety.denyCommands" => true,
        "routes.maxConcurrency" => value.as_u64().is_some_and(|limit| limit < base.routes.max_concurrency as u64),
        _ if name == "enabled" || name == "memory.autoRecall" || name.starts_with("features.") => value == false,
        _ => value.as_array().is_some_and(Vec::is_empty),
    }
}
