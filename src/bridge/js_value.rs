//! The core's messages as JavaScript values.
//!
//! What comes in stays JSON text, because a cyclic object would overflow the stack of a deserializer.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::Value;
use wasm_bindgen::JsValue;

/// What `JSON.parse` would make of the value's text.
pub fn of(value: &Value) -> JsValue {
    AsParsed(value).serialize(&serde_wasm_bindgen::Serializer::json_compatible()).expect("JSON is valid JavaScript")
}

struct AsParsed<'a>(&'a Value);

impl Serialize for AsParsed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            // The library refuses an integer above 2^53, which a model may write.
            Value::Number(number) => number.as_f64().serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(AsParsed)),
            // The library would assign this key, which sets the object's prototype. A tool would then
            // see arguments that the guard has not seen.
            Value::Object(members) if members.contains_key("__proto__") => {
                let parsed = js_sys::JSON::parse(&self.0.to_string()).map_err(|_| S::Error::custom("invalid JSON"))?;
                serde_wasm_bindgen::preserve::serialize(&parsed, serializer)
            }
            Value::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, AsParsed(value)))),
            other => other.serialize(serializer),
        }
    }
}
