//! A tool's arguments as the model meant them.
//!
//! Only the spelling of a value changes, and only where the schema leaves one reading. Nothing is
//! made up: what still does not fit is left for the tool to refuse.

use serde_json::Value;

pub fn mend(schema: &Value, value: &mut Value) {
    let kind = kind_of(schema);
    // Pi puts a text where a list is wanted into a list, also one that spells a list.
    let spelt = match &*value {
        Value::Array(items) if kind == "array" && items.len() == 1 => items[0].as_str(),
        other => other.as_str(),
    };
    let meant = match (kind, spelt.map(str::trim)) {
        ("string", Some(text)) => {
            let mut choices = schema["enum"].as_array().into_iter().flatten();
            choices.find(|choice| choice.as_str().is_some_and(|it| it.eq_ignore_ascii_case(text))).cloned()
        }
        ("string", None) if value.is_number() => Some(value.to_string().into()),
        ("boolean", Some(text)) => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
        ("number" | "integer", Some(text)) => serde_json::from_str(text).ok().filter(Value::is_number),
        ("array", Some(text)) => serde_json::from_str(text).ok().filter(Value::is_array),
        ("object", Some(text)) => serde_json::from_str(text).ok().filter(Value::is_object),
        _ => None,
    };
    if let Some(meant) = meant {
        *value = meant;
    }
    if kind == "array" && !value.is_array() && !value.is_null() {
        *value = Value::Array(vec![value.take()]);
    }
    match value {
        Value::Array(items) if kind == "array" => items.iter_mut().for_each(|item| mend(&schema["items"], item)),
        Value::Object(members) if kind == "object" => members.retain(|name, member| {
            let schema = &schema["properties"][name];
            let is_given = !stands_for_nothing(schema, member);
            mend(schema, member);
            is_given
        }),
        _ => {}
    }
}

/// Empty where a schema allows several types besides null.
fn kind_of(schema: &Value) -> &str {
    let kinds = &schema["type"];
    let is_optional = kinds[1] == "null" && kinds[2].is_null();
    if is_optional { &kinds[0] } else { kinds }.as_str().unwrap_or_default()
}

/// Models send null or "" for what they leave out. Pi would turn that null into the text "null".
fn stands_for_nothing(schema: &Value, value: &Value) -> bool {
    let takes_any_text = matches!(kind_of(schema), "string" | "") && schema["enum"].is_null();
    let is_a_choice = schema["enum"].as_array().is_some_and(|choices| choices.contains(value));
    !is_a_choice && if value.is_null() { schema["type"].is_string() } else { *value == "" && !takes_any_text }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn mended(mut value: Value) -> Value {
        let texts = json!({ "type": "array", "items": { "type": "string" } });
        let schema = json!({ "type": "object", "properties": {
            "text": { "type": "string" },
            "size": { "type": "number" },
            "depth": { "type": ["number", "null"] },
            "either": { "type": ["number", "string"] },
            "flag": { "type": "boolean" },
            "risk": { "type": "string", "enum": ["low", "high"] },
            "texts": texts,
            "steps": { "type": "array", "items": { "type": "object", "properties": { "after": texts } } },
        } });
        mend(&schema, &mut value);
        value
    }

    #[test]
    fn a_value_in_another_spelling_is_read_as_it_was_meant() {
        for (sent, meant) in [
            (json!({ "size": " 5", "depth": "2.5", "text": 7 }), json!({ "size": 5, "depth": 2.5, "text": "7" })),
            (json!({ "flag": "False", "risk": "HIGH " }), json!({ "flag": false, "risk": "high" })),
            (json!({ "texts": "[\"a\", 1]" }), json!({ "texts": ["a", "1"] })),
            (json!({ "texts": ["[\"a\", \"b\"]"] }), json!({ "texts": ["a", "b"] })),
            (json!({ "texts": "[ -f a.txt ]" }), json!({ "texts": ["[ -f a.txt ]"] })),
            (json!({ "steps": "{\"after\": \"a\"}" }), json!({ "steps": [{ "after": ["a"] }] })),
            (json!("{\"steps\": [{\"after\": null}]}"), json!({ "steps": [{}] })),
            (json!({ "text": null, "size": "", "risk": "", "texts": "" }), json!({})),
        ] {
            assert_eq!(mended(sent), meant);
        }
    }

    #[test]
    fn what_is_right_or_unclear_stays_as_it_is() {
        for sent in [
            json!({ "text": " [1] ", "depth": null, "either": "5", "other": null }),
            json!({ "text": "", "texts": [] }),
            json!({ "size": "five", "flag": "maybe", "risk": "severe", "text": ["a"] }),
            json!({ "steps": ["[{\"after\": "] }),
            json!([1]),
        ] {
            assert_eq!(mended(sent.clone()), sent);
        }
    }
}
