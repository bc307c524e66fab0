//! The JSON Schemas of tools and settings, derived from their types.

use schemars::JsonSchema;
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Reader {
    /// It gets nothing that it does not need, since a tool's schema is part of every request.
    Model,
    Person,
}

pub fn of<T: JsonSchema>(reader: Reader) -> Value {
    let mut settings = schemars::generate::SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    if let Reader::Model = reader {
        let trim = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
            ["title", "default", "format"].into_iter().for_each(|key| drop(schema.remove(key)))
        });
        settings = settings.with(|it| it.meta_schema = None).with_transform(trim);
    }
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Describes a `T` as it is written, so a member that may be null is still required.
pub fn of_output<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07().for_serialize().with(|it| {
        it.inline_subschemas = true;
        it.meta_schema = None;
    });
    let trim = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
        ["title", "format"].into_iter().for_each(|key| drop(schema.remove(key)))
    });
    settings.with_transform(trim).into_generator().into_root_schema_for::<T>().to_value()
}
