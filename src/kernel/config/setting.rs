//! The settings one by one, as the schema describes them, for showing and changing them.

use serde_json::Value;

use super::Format;
use super::coerce::type_of;
use super::layer::Key;
use crate::host::session::{Facility, Facts};

pub struct Setting {
    pub key: Key,
    /// Its own, or else that of its group.
    pub description: String,
    pub kind: Kind,
}

#[derive(PartialEq)]
pub enum Kind {
    Switch,
    OneOf(Vec<String>),
    List,
    /// A number or a text.
    Line,
}

impl Setting {
    /// All that can be changed. Of a map, the entries that `values` has.
    pub fn all<T>(format: &Format<T>, values: &Value) -> Vec<Self> {
        let mut all = Vec::new();
        collect(Vec::new(), format.schema(), values, "", &mut all);
        all
    }

    /// What this host lacks for the setting to have an effect. A setting or its group declares that with `x-needs`.
    pub fn missing_facility<T>(format: &Format<T>, key: &Key, facts: &Facts) -> Option<Facility> {
        let mut schema = format.schema();
        key.iter().find_map(|name| {
            schema = &schema["properties"][name];
            schema["x-needs"].as_str().and_then(Facility::parse).filter(|&facility| !facts.has(facility))
        })
    }

    pub fn name(&self) -> String {
        self.key.join(".")
    }

    pub fn value_in<'a>(&self, values: &'a Value) -> &'a Value {
        self.key.iter().fold(values, |parent, name| &parent[name])
    }
}

fn collect(key: Key, schema: &Value, value: &Value, inherited: &str, all: &mut Vec<Setting>) {
    let description = schema["description"].as_str().unwrap_or(inherited);
    let kind = match (schema["enum"].as_array(), type_of(schema)) {
        (Some(names), _) => Kind::OneOf(names.iter().filter_map(Value::as_str).map(String::from).collect()),
        (_, "object") => {
            let entries = &schema["additionalProperties"];
            let named = entries.as_object().and(value.as_object()).into_iter().flatten();
            let members = schema["properties"].as_object().into_iter().flatten();
            for (name, schema) in members.chain(named.map(|(name, _)| (name, entries))) {
                let inherited = if key.is_empty() { "" } else { description };
                collect([&key[..], std::slice::from_ref(name)].concat(), schema, &value[name], inherited, all);
            }
            return;
        }
        _ if schema.get("const").is_some() => return,
        (_, "boolean") => Kind::Switch,
        (_, "array") => Kind::List,
        _ => Kind::Line,
    };
    all.push(Setting {
        key,
        description: description.replace('\n', " ").replace('`', "").replace("False ", "Off "),
        kind,
    });
}

/// A value as people read it.
pub fn shown(value: &Value) -> String {
    match value {
        Value::Null => "not set".into(),
        Value::Bool(switch) => if *switch { "on" } else { "off" }.into(),
        Value::String(text) if text.is_empty() => "not set".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => crate::base::text::list(items.iter().map(shown)),
        Value::Number(number) if number.is_u64() => crate::base::text::grouped(number.as_u64().unwrap_or(0)),
        Value::Number(number) => number.as_f64().map_or_else(String::new, |number| number.to_string()),
        Value::Object(_) => value.to_string(),
    }
}
