//! A file to import, as people save it: JSON lines or a JSON array, with numbers that may be text.

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::{Map, Value, json};

use super::record;
use crate::base::text;
use crate::kernel::config;

/// What `chalin_memory_write` assumes too.
const DEFAULT_CONFIDENCE: f64 = 0.85;
const FRACTIONS: [&str; 3] = ["confidence", "importance", "utilityScore"];
const COUNTS: [&str; 4] = ["duplicateCount", "revisionCount", "useCount", "tokenCostEstimate"];

/// A line, or an element of the array.
pub struct Entry<'a> {
    text: &'a str,
    line: usize,
    /// Its place in the array, which may be all on one line.
    position: Option<usize>,
}

/// An error is a clause that names the line.
pub fn entries(text: &str) -> Result<Vec<Entry<'_>>, String> {
    let lines: Vec<Entry> = (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')))
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with("//"))
        .map(|(line, text)| Entry { text: text.trim_end().trim_end_matches(','), line, position: None })
        .collect();
    let first = lines.first().map_or("", |entry| entry.text.trim());
    if !first.starts_with('[') && first != "{" {
        return Ok(lines);
    }
    let document = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())
        .map_err(|error| format!("line {} is not JSON ({})", error.line_display(), error.kind()))?;
    let elements = match document.value {
        Some(ast::Value::Array(array)) => array.elements,
        other => other.into_iter().collect(),
    };
    let (mut line, mut counted_to) = (1, 0);
    let entry = |(position, element): (usize, &ast::Value)| {
        let range = element.range();
        line += line_breaks(&text[counted_to..range.start]);
        counted_to = range.start;
        Entry { text: &text[range.start..range.end], line, position: Some(position) }
    };
    Ok((1..).zip(&elements).map(entry).collect())
}

/// The first release took any confidence from an import, and exported it as it was. Such an export must still
/// open. It has every field, and writes `85.0` where a person writes `85`.
fn mend_exported_confidence(record: &mut Map<String, Value>) {
    let is_exported = COUNTS.iter().all(|field| record.contains_key(*field));
    if let Some(confidence) = record.get_mut("confidence").filter(|it| is_exported && it.is_f64()) {
        *confidence = confidence.as_f64().unwrap_or_default().clamp(0.0, 1.0).into();
    }
}

fn line_breaks(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

impl Entry<'_> {
    /// In the shape that an export has.
    pub fn read(&self) -> Result<Value, String> {
        // Only what was edited by hand pays for the lenient parser.
        let strict = serde_json::from_str::<Value>(self.text);
        let read =
            strict.or_else(|error| config::file::parse(self.text).map(Value::Object).map_err(|_| error.column()));
        let mut value = read
            .map_err(|column| self.blame(&format!("is not JSON (see column {column}). Write one object to a line")))?;
        if !value.is_object() {
            return Err(self.blame("is not an object"));
        }
        if value.get("content").is_some() && value.get("record").is_none() {
            value = json!({ "store": value["store"], "record": value });
        }
        if let Some(version) = value["chalinMemory"].as_str().and_then(|typed| typed.trim().parse::<u64>().ok()) {
            value["chalinMemory"] = version.into();
        }
        if let Some(record) = value.get_mut("record").and_then(Value::as_object_mut) {
            mend_exported_confidence(record);
            self.read_numbers(record)?;
        }
        Ok(value)
    }

    /// Also gives those that are missing or blank their defaults.
    fn read_numbers(&self, record: &mut Map<String, Value>) -> Result<(), String> {
        record.retain(|_, value| !value.is_null());
        for field in FRACTIONS.into_iter().chain(COUNTS) {
            let Some(value) = record.remove(field) else { continue };
            let typed = value.as_str().map_or_else(|| value.to_string(), |typed| typed.trim().into());
            if typed.is_empty() {
                continue;
            }
            let (number, wanted) = match field {
                "confidence" => (
                    fraction(&typed).filter(|it| (0.0..=1.0).contains(it)).map(Value::from),
                    "a number from 0 to 1, such as 0.85",
                ),
                _ if FRACTIONS.contains(&field) => (fraction(&typed).map(Value::from), "a number"),
                _ => (typed.trim_end_matches(".0").parse::<i64>().ok().map(Value::from), "a whole number"),
            };
            let refuse = || {
                let start = &self.text[..self.text.find(&format!("\"{field}\"")).unwrap_or(0)];
                let problem = format!("gives {field} as {}. Write {wanted}", text::one_line(&typed, 40));
                Self { line: self.line + line_breaks(start), ..*self }.blame(&problem)
            };
            record.insert(field.into(), number.ok_or_else(refuse)?);
        }
        let category = record.get("category").and_then(Value::as_str).unwrap_or("project-fact");
        let importance = record::importance(category);
        record.entry("importance").or_insert(importance.into());
        record.entry("confidence").or_insert(DEFAULT_CONFIDENCE.into());
        Ok(())
    }

    pub fn blame(&self, problem: &str) -> String {
        let position = self.position.map(|position| format!(" (entry {position})")).unwrap_or_default();
        format!("line {}{position} {problem}", self.line)
    }
}

/// Reads `0.85`, `0,85` and `85%`. No fraction is large enough for a comma to mark thousands.
fn fraction(typed: &str) -> Option<f64> {
    let (digits, whole) = typed.strip_suffix('%').map_or((typed, 1.0), |percent| (percent.trim_end(), 100.0));
    digits.replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number / whole)
}
