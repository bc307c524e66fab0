//! A tool call: its name and subject on one line, and every argument when it is expanded.

use serde_json::Value;

use crate::base::text;
use crate::view::Format;
use crate::view::digest::Digest;

pub struct CallHeading<'a> {
    pub label: &'a str,
    /// The arguments that can be its subject.
    pub subjects: &'static [&'static str],
    /// The arguments that are named beside it.
    pub notes: &'static [&'static str],
}

pub fn digest(CallHeading { label, subjects, notes }: &CallHeading, arguments: &Value) -> Digest {
    let subject = subjects.iter().map(|key| inline(&arguments[key])).find(|it| !it.is_empty()).unwrap_or_default();
    let note = |key: &&'static str| match (*key, &arguments[key]) {
        ("dryRun", Value::Bool(true)) => "dry run",
        (key, Value::Bool(true)) => key,
        (_, value) => value.as_str().unwrap_or_default(),
    };
    let notes: Vec<&str> = notes.iter().map(note).collect();
    Digest::default().heading(label, &subject, &notes).section("", Format::Plain, &outline(arguments).join("\n"))
}

fn inline(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => text::list(items.iter().map(inline)),
        other => other.to_string(),
    }
}

/// JSON as an indented list, which is easier to read.
fn outline(value: &Value) -> Vec<String> {
    let indented = |lines: Vec<String>, first: &str| -> Vec<String> {
        lines.iter().enumerate().map(|(at, line)| format!("{}{line}", if at == 0 { first } else { "  " })).collect()
    };
    match value {
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| match outline(value) {
                lines if lines.is_empty() => lines,
                lines if lines.len() == 1 && !lines[0].starts_with("- ") => vec![format!("{key}: {}", lines[0])],
                lines => [format!("{key}:")].into_iter().chain(indented(lines, "  ")).collect(),
            };
            fields.iter().flat_map(field).collect()
        }
        Value::Array(list) => list.iter().flat_map(|item| indented(outline(item), "- ")).collect(),
        other => inline(other).lines().map(str::to_owned).collect(),
    }
}
