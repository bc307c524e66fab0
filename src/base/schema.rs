//! The JSON Schemas of tools and settings.
//!
//! They are derived from the types, but the module reads them from `schemas.jsonl`, which is
//! smaller and quicker than the code that derives them. A test keeps that file true.

use schemars::JsonSchema;
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Reader {
    /// It gets nothing that it does not need, since a tool's schema is part of every request.
    Model,
    Person,
}

#[cfg(target_arch = "wasm32")]
pub fn of<T: JsonSchema>(name: &str, _: Reader) -> Value {
    stored(name).expect("a test holds that every schema is stored")
}

#[cfg(not(target_arch = "wasm32"))]
pub fn of<T: JsonSchema>(name: &str, reader: Reader) -> Value {
    debug_assert!(cfg!(test) || stored(name).is_some(), "the test of schemas.jsonl does not know {name}");
    let mut settings = schemars::generate::SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    if let Reader::Model = reader {
        let trim = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
            ["title", "default", "format"].into_iter().for_each(|key| drop(schema.remove(key)))
        });
        settings = settings.with(|it| it.meta_schema = None).with_transform(trim);
    }
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Each line is a pair of a name and its schema.
fn stored(name: &str) -> Option<Value> {
    let start = format!("[\"{name}\",");
    let schema = include_str!("schemas.jsonl").lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix(']'));
    serde_json::from_str(schema?).ok()
}
