//! From the text of one mode file to a mode, or to the line that is wrong.

use jsonc_parser::ast::{ObjectProp, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::json;

use super::{Key, Mode, Strategy};
use crate::base::text;

const VERSION: u32 = 1;
const STRATEGY: &str = "promptStrategy";
const FIELDS: [&str; 7] = ["schemaVersion", "key", "label", "description", "systemPrompt", STRATEGY, "$schema"];

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Problem {
    pub line: usize,
    pub cause: String,
}

struct Document<'a> {
    text: &'a str,
    start: usize,
    properties: &'a [ObjectProp<'a>],
}

/// The mode, and what is odd about it. A file without a key is known by `file_stem`.
pub fn parse(text: &str, file_stem: &str) -> Result<(Mode, Vec<Problem>), Problem> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default()).map_err(|error| Problem {
        line: error.line_display(),
        cause: format!("it is not valid JSON ({})", error.kind()),
    })?;
    let Some(Node::Object(object)) = &parsed.value else {
        return Err(Problem { line: 1, cause: "it must hold one JSON object, in braces".into() });
    };
    let document = Document { text, start: object.start(), properties: &object.properties };
    document.check_version()?;
    let warnings = document.unknown_fields()?;

    let key = document.text_of("key")?.map_or(file_stem, str::trim);
    let key = Key::parse(&key.to_ascii_lowercase()).map_err(|cause| document.problem("key", cause))?;
    let strategy = document.text_of(STRATEGY)?.map_or(Ok(Strategy::ReplaceBase), |typed| {
        Strategy::parse(&typed.replace('-', "_")).ok_or_else(|| {
            let (names, suggestion) =
                (text::list(Strategy::NAMES), text::did_you_mean(typed, Strategy::NAMES.iter().copied()));
            document.problem(
                STRATEGY,
                format!("\"{}\" is not a strategy.{suggestion} Use one of {names}", text::one_line(typed, 40)),
            )
        })
    })?;
    // Pi takes an empty base for none, and an empty prompt for no system message at all.
    let prompt = document.text_of("systemPrompt")?.filter(|prompt| !prompt.trim().is_empty());
    let prompt = prompt.ok_or_else(|| document.problem("systemPrompt", "\"systemPrompt\" needs some text".into()))?;
    let label = document.text_of("label")?.filter(|label| !label.trim().is_empty());
    let mode = Mode {
        label: text::one_line(label.unwrap_or(key.as_str()), 60),
        description: text::one_line(document.text_of("description")?.unwrap_or_default(), 300),
        key,
        strategy,
        text: prompt.into(),
    };
    Ok((mode, warnings))
}

/// The text for a new file. It starts as a copy of the mode that it will override.
pub fn template(key: &Key, overridden: Option<&Mode>) -> String {
    let document = json!({
        "schemaVersion": VERSION,
        "key": key.as_str(),
        "label": overridden.map_or(key.as_str(), |mode| &mode.label),
        "description": overridden.map_or("", |mode| &mode.description),
        "promptStrategy": overridden.map_or(Strategy::Append, |mode| mode.strategy),
        "systemPrompt": overridden.map_or("Say here how the agent should work in this mode.", |mode| &mode.text),
    });
    format!("{document:#}\n")
}

impl Document<'_> {
    fn property(&self, name: &str) -> Option<&ObjectProp<'_>> {
        self.properties.iter().rfind(|property| property.name.as_str() == name)
    }

    fn problem(&self, field: &str, cause: String) -> Problem {
        let at = self.property(field).map_or(self.start, Ranged::start);
        Problem { line: self.text[..at].matches('\n').count() + 1, cause }
    }

    fn text_of(&self, field: &str) -> Result<Option<&str>, Problem> {
        match self.property(field).map(|property| &property.value) {
            None | Some(Node::NullKeyword(_)) => Ok(None),
            Some(Node::StringLit(text)) => Ok(Some(&text.value)),
            Some(_) => {
                Err(self.problem(field, format!("\"{field}\" must be one text in quotes, with \\n for a line break")))
            }
        }
    }

    fn check_version(&self) -> Result<(), Problem> {
        let Some(property) = self.property("schemaVersion") else { return Ok(()) };
        let cause = match self.text[property.value.start()..property.value.end()].trim_matches('"').parse::<f64>() {
            Ok(version) if version == f64::from(VERSION) => return Ok(()),
            Ok(version) if version > f64::from(VERSION) => {
                format!("its schemaVersion is {version}, and this Chalin reads {VERSION}. Update Chalin")
            }
            _ => format!("\"schemaVersion\" must be {VERSION}"),
        };
        Err(self.problem("schemaVersion", cause))
    }

    fn unknown_fields(&self) -> Result<Vec<Problem>, Problem> {
        const MOST_REPORTED: usize = 5;
        let mut problems = Vec::new();
        for name in self.properties.iter().map(|it| it.name.as_str()).filter(|name| !FIELDS.contains(name)) {
            let suggestion = text::did_you_mean(name, FIELDS);
            let problem =
                || self.problem(name, format!("\"{}\" is not a field.{suggestion}", text::one_line(name, 40)));
            // Passing it over would replace Pi's base, which the author may not have wanted at all.
            if (suggestion.contains(STRATEGY) || name.eq_ignore_ascii_case("strategy"))
                && self.property(STRATEGY).is_none()
            {
                return Err(self.problem(name, format!("\"{name}\" is not a field. Write \"{STRATEGY}\"")));
            }
            problems.extend((problems.len() < MOST_REPORTED).then(problem));
        }
        Ok(problems)
    }
}
