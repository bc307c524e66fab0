//! The valid settings of one source, and their merging.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Config, schema};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// The keys that lead to a setting. Not a dotted string, since an agent's name may hold a dot.
pub type Key = Vec<String>;

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub(super) settings: BTreeMap<Key, Value>,
}

impl Layer {
    /// Keeps each setting that fits the schema, and explains each one that does not.
    pub fn check(source: &str, document: &Map<String, Value>) -> (Self, Vec<Diagnostic>) {
        let mut checker = Checker { layer: Self::default(), problems: Vec::new() };
        for (name, value) in document.iter().filter(|(name, _)| *name != "$schema") {
            checker.member(&[], schema(), name, value);
        }
        (checker.layer, checker.problems.into_iter().map(|problem| Diagnostic::new(source, problem)).collect())
    }

    /// A later layer wins, except that lists add up: a project cannot drop the user's denials.
    pub fn merge<'a>(layers: impl IntoIterator<Item = &'a Self>) -> Config {
        let mut merged = json!({});
        for (key, value) in layers.into_iter().flat_map(|layer| &layer.settings) {
            match (key.iter().fold(&mut merged, |parent, name| &mut parent[name]), value) {
                (Value::Array(earlier), Value::Array(more)) => earlier.extend(more.iter().cloned()),
                (slot, _) => *slot = value.clone(),
            }
        }
        serde_json::from_value(merged).expect("every setting was checked against the schema of this type")
    }
}

struct Checker {
    layer: Layer,
    problems: Vec<String>,
}

impl Checker {
    fn member(&mut self, parent_key: &[String], parent: &Value, name: &str, value: &Value) {
        let key = [parent_key, &[name.to_owned()]].concat();
        let properties = parent["properties"].as_object();
        let known = |name| properties.and_then(|properties| properties.get(name));
        if let Some(schema) = known(name).or(parent.get("additionalProperties")) {
            return self.value(key, schema, value);
        }
        // The docs write `safety.denyCommands`, and so do people.
        if let Some((first, rest)) = name.split_once('.').filter(|(first, _)| known(first).is_some()) {
            return self.member(parent_key, parent, first, &json!({ rest: value }));
        }
        let suggestion = text::did_you_mean(name, properties.into_iter().flat_map(Map::keys).map(String::as_str));
        self.problems.push(format!("\"{}\" is not a setting, so it has no effect.{suggestion}", shown(&key)));
    }

    fn value(&mut self, key: Key, schema: &Value, value: &Value) {
        match value {
            Value::Null => {}
            Value::Object(members) if schema["type"] == "object" => {
                members.iter().for_each(|(name, value)| self.member(&key, schema, name, value));
            }
            _ => match coerce(schema, value) {
                Ok(value) => drop(self.layer.settings.insert(key, value)),
                Err(wanted) => {
                    let found = text::one_line(&value.to_string(), 60);
                    self.problems.push(format!("\"{}\" is {found}, which is ignored. {wanted}", shown(&key)));
                }
            },
        }
    }
}

fn shown(key: &[String]) -> String {
    text::one_line(&key.join("."), 100)
}

/// The value in its canonical form, or a sentence on what is wanted.
fn coerce(schema: &Value, value: &Value) -> Result<Value, String> {
    let typed = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    if let Some(choices) = schema["enum"].as_array() {
        let names = || choices.iter().filter_map(Value::as_str);
        let found = names().find(|name| name.eq_ignore_ascii_case(&typed)).map(Value::from);
        return found
            .ok_or_else(|| format!("Use one of: {}.{}", text::list(names()), text::did_you_mean(&typed, names())));
    }
    match schema["type"].as_str() {
        Some("boolean") => match typed.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true.into()),
            _ if schema["const"] == true => Err("This guard cannot be switched off.".into()),
            "false" | "no" | "off" | "0" => Ok(false.into()),
            _ => Err("Use true or false.".into()),
        },
        Some("integer") => {
            let (least, most) = (&schema["minimum"], &schema["maximum"]);
            let range = least.as_f64().unwrap_or(0.0)..=most.as_f64().unwrap_or(f64::from(u32::MAX));
            let number = typed.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && range.contains(number));
            number
                .map(|number| (number as u64).into())
                .ok_or_else(|| format!("Use a whole number from {least} to {most}."))
        }
        Some("string") if value.is_string() => Ok(typed.into()),
        Some("string") => Err("Use text in quotes.".into()),
        Some("array") => {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let items: Result<Value, _> = items.iter().map(|item| coerce(&schema["items"], item)).collect();
            items.map_err(|_| "Use a list of texts in quotes.".into())
        }
        _ => Err("Use an object in braces.".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Autonomy, Threshold};

    fn check(document: Value) -> (Layer, Vec<String>) {
        let (layer, diagnostics) = Layer::check("config.json", document.as_object().unwrap());
        (layer, diagnostics.into_iter().map(|diagnostic| diagnostic.message).collect())
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let (layer, problems) = check(json!({
            "autonomy": " LOW ", "enabled": "False", "safety.approvalRiskThreshold": "None",
            "safety": { "denyCommands": "git push" }, "routes": { "maxConcurrency": "3" }, "agents": null,
        }));
        let config = Layer::merge([&layer]);
        assert_eq!(problems, [""; 0]);
        assert_eq!((config.autonomy, config.enabled, config.routes.max_concurrency), (Autonomy::Low, false, 3));
        assert_eq!(config.safety.approval_risk_threshold, Threshold::None);
        assert_eq!(config.safety.deny_commands, ["git push"]);
    }

    #[test]
    fn a_bad_setting_is_explained_and_hides_no_other() {
        let (layer, problems) = check(json!({
            "autonomy": "high", "safty": {}, "routes": { "maxConcurrency": 0 }, "features": true,
            "safety": { "blockCritical": false, "approvalRiskThreshold": "hihg" },
        }));
        assert_eq!(Layer::merge([&layer]).autonomy, Autonomy::High);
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
        let config = Layer::merge([&user, &project]);
        assert_eq!(config.autonomy, Autonomy::High);
        assert_eq!(config.safety.deny_commands, ["a", "b"]);
        assert_eq!(config.agents.model_overrides.keys().collect::<Vec<_>>(), ["x.y", "z"]);
    }

    #[test]
    fn the_defaults_pass_their_own_check() {
        assert_eq!(check(serde_json::to_value(Config::default()).unwrap()).1, [""; 0]);
    }
}
