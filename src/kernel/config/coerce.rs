//! Reading one value as its author meant it.

use serde_json::{Map, Value};

use crate::base::text;

/// The type that a schema asks for. That of an optional value comes before its "null".
pub(super) fn type_of(schema: &Value) -> &str {
    schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or_default()
}

/// The value in its canonical form, or a sentence on what is wanted.
pub(super) fn coerce(schema: &Value, value: &Value) -> Result<Value, String> {
    if *schema == true {
        return Ok(value.clone());
    }
    if let Some(shapes) = schema["anyOf"].as_array() {
        let shape = shapes.iter().find(|shape| (type_of(shape) == "object") == value.is_object());
        return coerce(shape.unwrap_or(&shapes[0]), value);
    }
    let typed = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    if let Some(choices) = schema["enum"].as_array() {
        let names = || choices.iter().filter_map(Value::as_str);
        let found = names().find(|name| name.eq_ignore_ascii_case(&typed)).map(Value::from);
        return found
            .ok_or_else(|| format!("Use one of: {}.{}", text::list(names()), text::did_you_mean(&typed, names())));
    }
    match type_of(schema) {
        "boolean" => match typed.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true.into()),
            _ if schema["const"] == true => Err("This guard cannot be switched off.".into()),
            "false" | "no" | "off" | "0" => Ok(false.into()),
            _ => Err("Use true or false.".into()),
        },
        kind @ ("integer" | "number") => {
            let least = schema["minimum"].as_f64().unwrap_or(0.0);
            let most = schema["maximum"].as_f64().unwrap_or(f64::from(u32::MAX));
            let number = without_groups(typed.trim_start_matches('$'))
                .parse::<f64>()
                .ok()
                .filter(|it| (least..=most).contains(it));
            match number {
                Some(number) if kind == "number" => Ok(number.into()),
                Some(number) if number.fract() == 0.0 => Ok((number as u64).into()),
                _ => {
                    Err(format!("Use a {}number from {least} to {most}.", if kind == "number" { "" } else { "whole " }))
                }
            }
        }
        "string" if value.is_string() => Ok(typed.into()),
        "string" => Err("Use text in quotes.".into()),
        "array" => {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let item = |item: &Value| match coerce(&schema["items"], item) {
                Ok(_) if schema["x-verbatim"] == true => Ok(item.clone()),
                Err(_) if !item.is_object() || schema["items"].get("anyOf").is_none() => {
                    Err("Use a list of texts in quotes.".into())
                }
                coerced => coerced,
            };
            items.iter().map(item).collect()
        }
        _ => value.as_object().map_or(Err("Use an object in braces.".into()), |members| record(schema, members)),
    }
}

/// Numbers are shown as 10,000, so they are typed so too. 2,5 stays as it is, and is refused.
fn without_groups(typed: &str) -> String {
    let is_grouped = !typed.starts_with('0') && typed.split(',').skip(1).all(|group| group.len() == 3);
    if is_grouped { typed.replace(',', "") } else { typed.into() }
}

/// An object in a list, which stands or falls as a whole.
fn record(schema: &Value, members: &Map<String, Value>) -> Result<Value, String> {
    let names = || schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let given = || members.iter().filter(|(_, value)| !value.is_null());
    if given().any(|(name, _)| !names().any(|known| known == name))
        || required.any(|it| !given().any(|(name, _)| name == it))
    {
        return Err(format!("Use an object with the keys {}.", text::list(names())));
    }
    given().map(|(name, value)| Ok((name.clone(), coerce(&schema["properties"][name], value)?))).collect()
}
