//! From JSON to our types, with errors that begin with the path of the field.

use serde::de::{DeserializeOwned, Error as _};
use serde_json::{Error, Result, Value};

use super::text;

const LONGEST_PATH: usize = 200;

pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    take(value.clone())
}

pub fn take<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(with_path)
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    take(serde_json::from_str(text)?)
}

fn with_path(error: serde_path_to_error::Error<Error>) -> Error {
    if error.path().iter().next().is_none() {
        return error.into_inner();
    }
    Error::custom(format!("`{}`: {}", text::one_line(&error.path().to_string(), LONGEST_PATH), error.inner()))
}

/// Every text in a value, at any depth.
pub fn texts_mut(value: &mut Value) -> Vec<&mut String> {
    let mut texts = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            Value::String(text) => texts.push(text),
            _ => {}
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct Plan {
        steps: Vec<Step>,
        sizes: BTreeMap<String, (u8, Option<f64>)>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Step {
        kind: Kind,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    enum Kind {
        Plain,
    }

    #[test]
    fn an_error_names_the_path_of_its_field() {
        for (text, start) in [
            (r#"{"steps":"x"}"#, "`steps`: invalid type: string"),
            (r#"{"steps":[{"kind":"Plain"},{}]}"#, "`steps[1]`: missing field `kind`"),
            (r#"{"steps":[{"kind":"Odd"}]}"#, "`steps[0].kind`: unknown variant `Odd`"),
            (r#"{"sizes":{"a":[300,null]}}"#, "`sizes.a[0]`: invalid value: integer `300`"),
            ("null", "invalid type: null"),
        ] {
            let error = parse::<Plan>(text).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
