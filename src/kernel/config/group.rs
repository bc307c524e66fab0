//! A group of settings in `config.json`, such as `memory`. Its type lives with the feature that goes by it.

use std::any::Any;

use serde::Serialize;
use serde_json::{Value, json};

pub trait Group: Any + ToJson {
    /// Its key in the file.
    fn name(&self) -> &'static str;

    /// Whether this value only narrows what the group allows, and so needs no trust. `name` is the key within it.
    fn is_tightened_by(&self, _name: &str, _value: &Value) -> bool {
        false
    }

    /// For a host that has no network.
    fn keep_off_the_network(&mut self) {}
}

/// `Serialize` in a form that a `dyn Group` can have.
pub trait ToJson {
    fn to_json(&self) -> Value;
}

impl<T: Serialize> ToJson for T {
    fn to_json(&self) -> Value {
        json!(self)
    }
}
