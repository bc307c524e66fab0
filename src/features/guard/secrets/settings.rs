//! The names and values in a credential file, in whichever of the usual formats it is.
//!
//! Programs differ in how they read a line, so each plausible reading of a value is given.

use serde_json::Value;

use crate::base::path;

pub struct Setting {
    /// Empty for a line that is only a value.
    pub name: String,
    pub value: String,
    pub is_commented_out: bool,
}

impl Setting {
    fn new(name: &str, value: &str) -> Self {
        Self { name: name.into(), value: value.trim().into(), is_commented_out: false }
    }
}

pub fn of_file(file: &str, text: &str) -> Vec<Setting> {
    if let Ok(document @ Value::Object(_)) = serde_json::from_str(text) {
        return of_json("", &document);
    }
    let mut settings = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(whole) = lines.next() {
        let line = whole.trim();
        let bare = line.trim_start_matches(['#', ';', '-', ' ']);
        let bare = bare.strip_prefix("export ").unwrap_or(bare).trim_start();
        let is_name = |name: &str| !name.trim().contains(' ') && !name.contains("://");
        let pairs = ["=", ": "].into_iter().filter_map(|sign| bare.split_once(sign)).filter(|(name, _)| is_name(name));
        let from = settings.len();
        match (path::file_name(file), pairs.min_by_key(|(name, _)| name.len())) {
            (_, None) if line.starts_with("-----BEGIN ") => {
                let body: Vec<&str> = lines.by_ref().take_while(|line| !line.contains("-----END ")).collect();
                settings.push(Setting::new("", &format!("{line}\n{}", body.join("\n"))));
            }
            (".netrc" | "_netrc", _) => {
                let words: Vec<&str> = line.split_whitespace().collect();
                settings.extend(words.windows(2).filter(|it| it[0] == "password").map(|it| Setting::new(it[0], it[1])));
            }
            (".pgpass" | ".htpasswd", _) => {
                settings.push(Setting::new("password", line.rsplit(':').next().unwrap_or(line)))
            }
            // A key alone on its line may end in the padding of base64.
            (_, Some((name, value))) if !value.trim_matches('=').is_empty() => {
                let name = name.trim().trim_matches('"');
                let mut value = value.trim().to_owned();
                let indent = |line: &str| line.len() - line.trim_start().len();
                if matches!(value.as_str(), "|" | "|-" | "|+" | ">" | ">-" | ">+") {
                    value.clear();
                    while let Some(next) = lines.next_if(|next| indent(next) > indent(whole)) {
                        value.extend([next.trim(), "\n"]);
                    }
                } else if !line.starts_with('#')
                    && let Some(quote) = open_quote(&value)
                {
                    // A quote that nothing closes is a part of the value.
                    let rest = lines
                        .clone()
                        .take(200)
                        .position(|next| next.trim_end().ends_with(quote) && !has_own_quotes(next));
                    lines.by_ref().take(rest.map_or(0, |last| last + 1)).for_each(|next| value.extend(["\n", next]));
                }
                settings.extend(readings(&value).iter().map(|value| Setting::new(name, value)));
            }
            _ if !bare.contains(' ') => settings.push(Setting::new("", bare)),
            _ => {}
        }
        settings[from..].iter_mut().for_each(|setting| setting.is_commented_out = line.starts_with(['#', ';']));
    }
    settings
}

/// The settings within a value: the members of JSON, the fields of a connection string or a query, or a default.
pub fn inside(name: &str, value: &str) -> Vec<Setting> {
    if let Ok(document @ Value::Object(_)) = serde_json::from_str(value) {
        return of_json(name, &document);
    }
    if let Some((_, default)) = value.strip_prefix("${").and_then(|it| it.strip_suffix('}')?.split_once(":-")) {
        return vec![Setting::new(name, default)];
    }
    let fields = value.split([';', '&', '?']).filter(|field| field.len() < value.len());
    fields.filter_map(|field| field.split_once('=')).map(|(name, value)| Setting::new(name.trim(), value)).collect()
}

fn of_json(name: &str, value: &Value) -> Vec<Setting> {
    match value {
        Value::String(text) => vec![Setting::new(name, text)],
        Value::Array(items) => items.iter().flat_map(|item| of_json(name, item)).collect(),
        Value::Object(members) => members.iter().flat_map(|(name, member)| of_json(name, member)).collect(),
        _ => Vec::new(),
    }
}

/// What is between a value's quotes. Nothing if it has none, or they are not closed.
fn quoted(value: &str) -> Option<&str> {
    let quote = value.chars().next().filter(|first| "\"'`".contains(*first))?;
    let inner = &value[1..];
    let (end, _) = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\'))?;
    Some(&inner[..end])
}

fn open_quote(value: &str) -> Option<char> {
    value.chars().next().filter(|first| "\"'`".contains(*first) && quoted(value).is_none())
}

/// Tells a later setting that has its own quotes from the end of an open one.
fn has_own_quotes(line: &str) -> bool {
    line.split_once('=').is_some_and(|(_, value)| quoted(value.trim_start()).is_some())
}

fn readings(value: &str) -> Vec<String> {
    let mut readings = match quoted(value) {
        Some(inner) => vec![inner.to_owned(), inner.replace("\\n", "\n").replace("\\\"", "\"").replace("\\\\", "\\")],
        None => {
            let uncommented = value.split(" #").next().and_then(|it| it.split("\t#").next()).unwrap_or(value);
            vec![uncommented.to_owned(), uncommented.split('#').next().unwrap_or(value).to_owned()]
        }
    };
    readings.dedup();
    readings
}
