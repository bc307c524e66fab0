//! Denials that a config file may have been meant to hold, and that are not in force.
//!
//! Any other bad setting leaves a safe default. Here the default is to deny nothing.

use serde_json::Value;

use super::Key;
use crate::base::spelling::resembles;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DenyList {
    Commands,
    Hosts,
}

#[derive(Clone)]
pub struct LostDenials {
    pub list: DenyList,
    pub file: String,
    /// A clause on what is wrong with the file.
    pub cause: String,
}

impl DenyList {
    pub const ALL: [Self; 2] = [Self::Commands, Self::Hosts];

    pub fn key(self) -> [&'static str; 2] {
        match self {
            Self::Commands => ["safety", "denyCommands"],
            Self::Hosts => ["web", "denyHosts"],
        }
    }

    /// Whether a setting that was rejected may have been this list, or have held it.
    pub(super) fn may_be(self, schema: &Value, key: &Key, value: &Value) -> bool {
        let [group, list] = self.key();
        let names: Vec<&str> = key.iter().flat_map(|name| name.split('.')).collect();
        let is_other_setting = |name: &str| {
            let known = schema["properties"][group]["properties"].as_object();
            known.is_some_and(|known| known.keys().any(|other| resembles(name, other)))
        };
        let is_in_its_place = match names[..] {
            [first] => resembles(first, group),
            [first, name] => resembles(first, group) && value.is_array() && !is_other_setting(name),
            _ => false,
        };
        is_in_its_place || names.iter().any(|name| resembles(name, list)) || has_key_like(value, list)
    }
}

fn has_key_like(value: &Value, name: &str) -> bool {
    match value {
        Value::Object(members) => members
            .iter()
            .any(|(key, inner)| key.split('.').any(|part| resembles(part, name)) || has_key_like(inner, name)),
        Value::Array(items) => items.iter().any(|item| has_key_like(item, name)),
        _ => false,
    }
}
