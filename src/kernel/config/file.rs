//! Reading and changing a config file. Comments, trailing commas and unknown keys survive both.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::{Map, Value};

use super::denials::{DenyList, LostDenials};
use super::layer::Key;
use super::{Format, Layer, Settings};
use crate::base::diagnostic::Diagnostic;
use crate::host::files::{HAND_WRITTEN_LIMIT, ReadError, WriteMode};
use crate::host::{Host, HostError};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("it is not valid JSON ({0})")]
    Syntax(String),
    #[error("it must hold one JSON object, in braces")]
    NotAnObject,
    #[error("its path has a link in it, which is not followed for a project's files")]
    Linked,
    #[error("{0}")]
    Host(#[from] HostError),
}

/// The user's own file may be a link, as dotfile managers make them. A project's may not.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Refuse,
}

pub struct Loaded<T> {
    pub layer: Layer<T>,
    pub diagnostics: Vec<Diagnostic>,
    pub lost_denials: Vec<LostDenials>,
}

/// Loads the config files of one format. Each is read every time, which costs no more than asking whether it has
/// changed and misses no edit. It is parsed and checked only when its text is new.
pub struct Loader<T> {
    /// By path.
    last: RefCell<BTreeMap<String, Checked<T>>>,
}

struct Checked<T> {
    text: String,
    loaded: Rc<Loaded<T>>,
}

impl<T> Default for Loader<T> {
    fn default() -> Self {
        Self { last: RefCell::default() }
    }
}

impl<T: Settings> Loader<T> {
    /// A missing file is an empty layer. So is a broken one, with a diagnostic.
    pub async fn load(&self, host: &Host, format: &Format<T>, path: &str, links: Links) -> Rc<Loaded<T>> {
        let text = match read(host, path, links).await {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => return Rc::new(skipped(path, &error)),
        };
        if let Some(last) = self.last.borrow().get(path).filter(|last| last.text == text) {
            return last.loaded.clone();
        }
        let loaded = Rc::new(check(format, path, &text));
        self.last.borrow_mut().insert(path.into(), Checked { text, loaded: loaded.clone() });
        loaded
    }
}

fn skipped<T>(path: &str, error: &FileError) -> Loaded<T> {
    Loaded {
        layer: Layer::default(),
        diagnostics: vec![Diagnostic::new(path, format!("skipped, because {error}."))],
        lost_denials: DenyList::ALL
            .map(|list| LostDenials { list, file: path.into(), cause: error.to_string() })
            .into(),
    }
}

fn check<T: Settings>(format: &Format<T>, path: &str, text: &str) -> Loaded<T> {
    let lost = |list, cause| LostDenials { list, file: path.into(), cause };
    let document = match parse(text) {
        Ok(document) => document,
        Err(error) => return skipped(path, &error),
    };
    let (layer, mut diagnostics) = Layer::check(format, path, &document);
    let mut lost_denials = Vec::new();
    for list in DenyList::ALL {
        let [group, name] = list.key();
        let times_in_force = usize::from(layer.settings.contains_key(&vec![group.to_owned(), name.to_owned()]));
        if let Some(cause) = layer.rejection_of(format, list) {
            lost_denials.push(lost(list, cause));
        } else if times_written(text, name) > times_in_force {
            let cause = format!("\"{group}\" or \"{name}\" stands twice in it, and only the last one counts");
            diagnostics.push(Diagnostic::new(path, format!("{cause}. Make one of the two.")));
            lost_denials.push(lost(list, cause));
        }
    }
    Loaded { layer, diagnostics, lost_denials }
}

/// How often a setting of this name has a value. Parsing keeps only the last of two equal keys.
fn times_written(text: &str, name: &str) -> usize {
    fn count(object: &CstObject, name: &str) -> usize {
        let in_property = |property: &CstObjectProp| {
            let key = property.name().and_then(|key| key.decoded_value().ok()).unwrap_or_default();
            let has_value = property.value().is_some_and(|value| value.to_string() != "null");
            usize::from(has_value && key.rsplit('.').next() == Some(name))
                + property.object_value().map_or(0, |inner| count(&inner, name))
        };
        object.properties().iter().map(in_property).sum()
    }
    if !text.contains(name) {
        return 0;
    }
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok();
    root.as_ref().and_then(CstRootNode::object_value).map_or(0, |object| count(&object, name))
}

/// Changes these settings and nothing else; a `null` removes one. A file that cannot be parsed is left alone.
pub async fn set(host: &Host, path: &str, links: Links, settings: &BTreeMap<Key, Value>) -> Result<(), FileError> {
    let text = read(host, path, links).await?;
    let before = text.as_deref().unwrap_or_default();
    parse(before)?;
    let root =
        CstRootNode::parse(before, &ParseOptions::default()).map_err(|error| FileError::Syntax(error.to_string()))?;
    settings.iter().for_each(|(key, value)| set_in(&root.object_value_or_set(), key, value));
    let changed = root.to_string();
    let changed = if before.is_empty() { format!("{}\n", changed.trim_end()) } else { changed };
    // The user's own file can name commands and keys. A project's is there to be shared.
    let mode = if text.is_none() && links == Links::Follow { WriteMode::CreatePrivate } else { WriteMode::Replace };
    Ok(host.write(&write_target(host, path, links).await?, changed, mode).await?)
}

/// A key can stand twice, or in dotted form, and the last one counts. So each is set.
fn set_in(object: &CstObject, key: &[String], value: &Value) {
    let mut is_set = false;
    for property in object.properties() {
        let name = property.name().and_then(|name| name.decoded_value().ok()).unwrap_or_default();
        let Some(length) = (1..=key.len()).find(|&length| key[..length].join(".") == name) else { continue };
        is_set = true;
        match (&key[length..], value) {
            ([], Value::Null) => property.remove(),
            ([], _) => property.set_value(input(value)),
            (rest, Value::Null) => property.object_value().iter().for_each(|inner| set_in(inner, rest, value)),
            (rest, _) => set_in(&property.object_value_or_set(), rest, value),
        }
    }
    if let (false, false, [name, rest @ ..]) = (is_set, value.is_null(), key) {
        let nested = |inner, name: &String| CstInputValue::Object(vec![(name.clone(), inner)]);
        object.append(name, rest.iter().rev().fold(input(value), nested));
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}

/// Nothing if there is no such file.
pub async fn read(host: &Host, path: &str, links: Links) -> Result<Option<String>, FileError> {
    let text = host.read_text(path, HAND_WRITTEN_LIMIT).await;
    if !matches!(text, Ok(None)) {
        check_links(host, path, links).await?;
    }
    Ok(text?)
}

/// Saves what the user has edited. `on_disk` is what they began with, or nothing for a new file.
pub async fn save_edited(
    host: &Host,
    path: &str,
    links: Links,
    on_disk: &mut Option<String>,
    text: &str,
) -> Result<(), String> {
    let failed = |error: FileError| error.to_string();
    check_links(host, path, links).await.map_err(failed)?;
    let now = read(host, path, links).await.map_err(failed)?;
    if on_disk.is_some() && now != *on_disk {
        *on_disk = now;
        return Err("the file has changed on disk meanwhile. Save again to overwrite that".into());
    }
    let (target, how) = match on_disk {
        None => (path.to_owned(), WriteMode::Create),
        Some(_) => (write_target(host, path, links).await.map_err(failed)?, WriteMode::Replace),
    };
    host.write(&target, text.into(), how).await.map_err(|error| error.to_string())
}

/// Replacing a link would cut it, so one that is followed is written where it leads.
pub async fn write_target(host: &Host, path: &str, links: Links) -> Result<String, FileError> {
    Ok(if links == Links::Follow { host.resolve(path).await?.path } else { path.to_owned() })
}

pub async fn check_links(host: &Host, path: &str, links: Links) -> Result<(), FileError> {
    if links == Links::Refuse && host.resolve(path).await?.path != path { Err(FileError::Linked) } else { Ok(()) }
}

pub fn parse(text: &str) -> Result<Map<String, Value>, FileError> {
    match parse_to_serde_value(text, &ParseOptions::default()) {
        Ok(Value::Object(document)) => Ok(document),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(FileError::NotAnObject),
        Err(error) => Err(FileError::Syntax(error.to_string())),
    }
}

/// A value as typed after a command, if it is JSON.
pub fn parse_value(typed: &str) -> Option<Value> {
    match serde_json::from_str(typed) {
        Ok(value) => Some(value),
        Err(_) if typed.starts_with(['[', '{']) => parse_to_serde_value(typed, &ParseOptions::default()).ok(),
        Err(_) => None,
    }
}
