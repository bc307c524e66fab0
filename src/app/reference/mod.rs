//! Writes `docs/reference/` from the tables of commands, tools and settings. It is no part of the module.
//!
//! Names, types, choices, ranges and defaults come from the tables. `notes.txt` adds the sentences
//! that would cost bytes in the module or tokens in every request.

mod usages;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::App;
use super::config;
use crate::base::text;
use crate::features::advisors::settings as advisor_settings;
use crate::features::{artifacts, discovery};
use crate::host::tools::ToolSpec;
use crate::kernel::config::Format;

const NOTES: &str = "src/app/reference/notes.txt";

struct Writer {
    notes: BTreeMap<&'static str, &'static str>,
    used: BTreeSet<&'static str>,
    unexplained: Vec<String>,
}

/// One parameter or setting.
struct Field<'a> {
    path: String,
    schema: &'a Value,
    is_required: bool,
}

/// Depth first. An entry of a list is `name[]`, and of a map `name.<name>`.
fn fields<'a>(prefix: &str, schema: &'a Value, all: &mut Vec<Field<'a>>) {
    for (name, own) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
        all.push(Field { path: path.clone(), schema: own, is_required });
        for (suffix, inner) in [(".", own), ("[].", &own["items"]), (".<name>.", &own["additionalProperties"])] {
            fields(&format!("{path}{suffix}"), inner, all);
        }
    }
}

fn code(value: &Value) -> String {
    match value {
        Value::String(text) => format!("`{text}`"),
        Value::Number(_) => format!("`{}`", value.as_f64().unwrap()),
        Value::Array(items) => text::list(items.iter().map(code)),
        _ => format!("`{value}`"),
    }
}

fn kind(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return text::list(choices.iter().filter(|choice| !choice.is_null()).map(code));
    }
    let name = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or_default();
    let entries = &schema["additionalProperties"];
    match name {
        _ if !schema["const"].is_null() => format!("only {}", code(&schema["const"])),
        "string" => "text".into(),
        "integer" | "number" if schema["maximum"].is_number() => {
            let bound = |name: &str| schema[name].as_u64().map_or(schema[name].to_string(), text::grouped);
            format!("{} to {}", bound("minimum"), bound("maximum"))
        }
        "integer" => "number".into(),
        "array" if schema["items"]["type"] == "string" => "list of texts".into(),
        "array" => "list".into(),
        "object" if entries.is_object() => format!("map to {}", kind(entries)),
        other => other.into(),
    }
}

fn table(head: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
    };
    let head = [head.iter().map(|name| name.to_string()).collect(), vec!["---".into(); head.len()]];
    head.into_iter().chain(rows).map(line).collect()
}

fn sentence(words: &str) -> String {
    let words = words.replace('\n', " ").replace('<', "\\<");
    let mut letters = words.trim_end_matches('.').chars();
    letters.next().map_or_else(String::new, |first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
}

impl Writer {
    fn new() -> Self {
        let lines = include_str!("notes.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let notes = lines.map(|line| line.split_once(" = ").expect(line)).collect();
        Self { notes, used: BTreeSet::new(), unexplained: Vec::new() }
    }

    fn note(&mut self, key: &str) -> Option<&'static str> {
        let (key, note) = self.notes.get_key_value(key)?;
        self.used.insert(key);
        Some(note)
    }

    /// The table's own words and then the note. With neither, the note for all keys of that ending.
    fn meaning(&mut self, key: &str, own: &str) -> String {
        let mut note = self.note(key);
        if own.is_empty() && note.is_none() {
            note = key.rsplit_once('.').and_then(|(_, last)| self.note(&format!("*.{last}")));
            self.unexplained.extend(note.is_none().then(|| key.to_owned()));
        }
        format!("{} {}", sentence(own), note.unwrap_or_default()).trim().into()
    }

    fn heading(&mut self, level: &str, title: &str) -> String {
        let lead = self.note(&format!("[{title}]")).map_or_else(String::new, |lead| format!("{lead}\n\n"));
        format!("\n{level} {title}\n\n{lead}")
    }

    fn commands(&mut self) -> String {
        let mut page = self.heading("#", "Commands");
        for (title, usages) in usages::all(&App::default().session) {
            page += &self.heading("##", &title);
            let rows = usages.iter().map(|(usage, does)| {
                let words = usage.split(' ').take_while(|word| !word.starts_with(['<', '[']));
                vec![format!("`{usage}`"), self.meaning(&words.collect::<Vec<_>>().join(" "), does)]
            });
            page += &table(&["Command", "Does"], rows);
        }
        page
    }

    fn tools(&mut self) -> String {
        let mut page = self.heading("#", "Tools");
        let of_steps = discovery::specs().into_iter().chain(artifacts::step_specs());
        for ToolSpec { name, description, parameters, .. } in primary_specs().into_iter().chain(of_steps) {
            let about = self.meaning(&name, "");
            page += &format!("\n## {name}\n\n> {}\n\n{about}\n\n", description.trim().replace('\n', " "));
            let mut all = Vec::new();
            fields("", &parameters, &mut all);
            all.retain(|field| !field.path.starts_with("stages[].tasks[]."));
            // A parameter's own description is shorthand for a model.
            let rows = all.iter().map(|Field { path, schema, is_required }| {
                let shown = format!("`{path}`{}", if *is_required { " (required)" } else { "" });
                vec![shown, kind(schema), self.meaning(&format!("{name}.{path}"), "")]
            });
            page += &if all.is_empty() {
                "It has no parameters.".into()
            } else {
                table(&["Parameter", "Takes", "Meaning"], rows)
            };
        }
        page
    }

    fn settings(&mut self) -> String {
        let mut page = self.heading("#", "Settings");
        for (title, schema) in
            [("config.json", config::FORMAT.schema()), ("bpx-consult.json", advisor_settings::FORMAT.schema())]
        {
            page += &self.heading("##", title);
            let mut all = Vec::new();
            fields("", schema, &mut all);
            // Every seat can have a back end, whose keys are listed once, under `backends`.
            all.retain(|field| !field.path.contains(".backend."));
            let has_members =
                |it: &Value| it["properties"].is_object() || it["additionalProperties"]["properties"].is_object();
            all.retain(|Field { path, schema, .. }| {
                !has_members(schema) || schema["description"].is_string() || path.ends_with(".backend")
            });
            let rows = all.iter().map(|Field { path, schema, .. }| {
                let default = &schema["default"];
                let default = if default.is_null() || default.is_object() || default == "" {
                    String::new()
                } else {
                    code(default)
                };
                let meaning = self.meaning(path, schema["description"].as_str().unwrap_or_default());
                vec![
                    format!("`{path}`"),
                    if has_members(schema) { "object".into() } else { kind(schema) },
                    default,
                    meaning,
                ]
            });
            page += &table(&["Key", "Takes", "Default", "Meaning"], rows);
        }
        page
    }
}

#[test]
fn the_reference_is_that_of_the_tables() {
    let mut writer = Writer::new();
    let pages = [("commands", writer.commands()), ("tools", writer.tools()), ("settings", writer.settings())];
    let unused: Vec<_> = writer.notes.keys().filter(|key| !writer.used.contains(*key)).collect();
    assert!(writer.unexplained.is_empty(), "add a note to {NOTES} for {:?}", writer.unexplained);
    assert!(unused.is_empty(), "{NOTES} explains what is not there: {unused:?}");

    for (name, page) in pages {
        let page = format!("<!-- Generated from the Rust tables and {NOTES}. Do not edit. -->\n{page}");
        assert_is_current(
            &format!("docs/reference/{name}.md"),
            &format!("{}\n", page.replace("\n\n\n", "\n\n").trim_end()),
        );
    }
}

/// Holds a generated file of the repository to what generates it.
pub fn assert_is_current(file: &str, text: &str) {
    let path = format!("{}/{file}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(&path, text).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    assert!(stored == text, "{file} is stale. Run: INSTA_UPDATE=always cargo test --lib");
}

fn primary_specs() -> Vec<ToolSpec> {
    App::default().session.tools().iter().map(|tool| tool.spec().clone()).collect()
}

/// A stored answer to the question of trust holds a hash of the sensitive settings. Moving a setting into or out of this list asks its users again.
#[test]
fn only_these_settings_are_not_sensitive() {
    fn harmless<T>(format: &Format<T>) -> String {
        let mut all = Vec::new();
        fields("", format.schema(), &mut all);
        all.retain(|field| !format.is_sensitive(&field.path.split('.').map(String::from).collect::<Vec<_>>()));
        all.iter().map(|field| field.path.as_str()).collect::<Vec<_>>().join(" ")
    }
    assert_eq!(
        harmless(&config::FORMAT),
        "enabled agents.modelOverrides agents.thinkingOverrides agents.modelPersistenceDefaults \
         routes.maxConcurrency routes.idleTimeoutMs routes.commandTimeoutMs routes.maxRetries \
         features.routes features.memory features.consult features.modes features.profiles features.web features.checkpoints \
         web.denyHosts web.timeoutMs web.maxCacheMb"
    );
    assert_eq!(
        harmless(&advisor_settings::FORMAT),
        "modes.solo.thinkingLevel modes.solo.terse modes.gutCheck.thinkingLevel modes.gutCheck.terse \
         modes.council.synthesizer.thinkingLevel personas.<name>.name personas.<name>.systemPrompt \
         personas.<name>.stance personas.<name>.thinkingLevel"
    );
}
