//! The valid settings of one source, and their merging.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde_json::{Map, Value, json};

use super::coerce::{coerce, type_of};
use super::denials::DenyList;
use super::{Format, Settings};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// The keys that lead to a setting. Not a dotted string, since an agent's name may hold a dot.
pub type Key = Vec<String>;

/// What a later layer does to an earlier one's list.
#[derive(PartialEq)]
pub enum Lists {
    /// So a project cannot drop the user's denials. A `null` is passed over for the same reason.
    AddUp,
    /// The later list takes its place, and a `null` brings the default back.
    Replace,
}

pub struct Layer<T> {
    pub(super) settings: BTreeMap<Key, Value>,
    /// The settings that did not fit the schema, as they were written.
    rejected: Vec<(Key, Value)>,
    of: PhantomData<T>,
}

impl<T> Default for Layer<T> {
    fn default() -> Self {
        Self { settings: BTreeMap::new(), rejected: Vec::new(), of: PhantomData }
    }
}

impl<T> Clone for Layer<T> {
    fn clone(&self) -> Self {
        Self { settings: self.settings.clone(), rejected: self.rejected.clone(), of: PhantomData }
    }
}

impl<T: Settings> Layer<T> {
    /// Keeps each setting that fits the schema, and explains each one that does not.
    pub fn check(format: &Format<T>, source: &str, document: &Map<String, Value>) -> (Self, Vec<Diagnostic>) {
        let (mut layer, problems) = Self::check_change(format, source, document);
        layer.settings.retain(|_, value| T::LISTS == Lists::Replace || !value.is_null());
        (layer, problems)
    }

    /// Checks a change to a layer as `check` does a file. A `null` in it takes a setting out.
    pub fn check_change(format: &Format<T>, source: &str, document: &Map<String, Value>) -> (Self, Vec<Diagnostic>) {
        let mut checker = Checker::default();
        for (name, value) in document.iter().filter(|(name, _)| *name != "$schema") {
            checker.member(&[], format.schema(), name, value);
        }
        let Checker { settings, rejected, problems } = checker;
        let problems = problems.into_iter().map(|problem| Diagnostic::new(source, problem));
        (Self { settings, rejected, of: PhantomData }, problems.collect())
    }

    /// A later layer wins, setting by setting.
    pub fn merge<'a>(format: &Format<T>, layers: impl IntoIterator<Item = &'a Self>) -> T {
        let mut merged = json!({});
        let layers: Vec<&Self> = layers.into_iter().collect();
        let settings = layers.iter().enumerate().flat_map(|(at, layer)| layer.settings.iter().map(move |it| (at, it)));
        for (at, (key, value)) in settings {
            if T::broader(key).is_some_and(|key| layers[at + 1..].iter().any(|later| later.settings.contains_key(&key)))
            {
                continue;
            }
            if let (Value::Null, Some((name, parents))) = (value, key.split_last()) {
                let parent = parents.iter().try_fold(&mut merged, |parent, name| parent.get_mut(name));
                parent.and_then(Value::as_object_mut).map(|members| members.remove(name));
                continue;
            }
            match (key.iter().fold(&mut merged, |parent, name| &mut parent[name]), value) {
                (Value::Array(earlier), Value::Array(more)) if T::LISTS == Lists::AddUp => {
                    earlier.extend(more.iter().cloned())
                }
                (slot, _) => *slot = value.clone(),
            }
        }
        format.read_checked(merged)
    }

    /// Takes settings that were checked.
    pub fn change(&mut self, settings: &BTreeMap<Key, Value>) {
        for (key, value) in settings {
            self.settings.retain(|other, _| !other.starts_with(key));
            self.settings.extend((!value.is_null()).then(|| (key.clone(), value.clone())));
        }
    }

    /// Its value for this key, or for one that covers it.
    pub fn covering(&self, key: &Key) -> Option<&Value> {
        self.settings.get(key).or_else(|| self.settings.get(&T::broader(key)?))
    }

    /// A clause on a rejected setting that may have been this list.
    pub(super) fn rejection_of(&self, format: &Format<T>, list: DenyList) -> Option<String> {
        let (key, _) = self.rejected.iter().find(|(key, value)| list.may_be(format.schema(), key, value))?;
        Some(format!("\"{}\" in it is not understood", shown(key)))
    }

    pub fn settings(&self) -> &BTreeMap<Key, Value> {
        &self.settings
    }
}

#[derive(Default)]
struct Checker {
    settings: BTreeMap<Key, Value>,
    rejected: Vec<(Key, Value)>,
    problems: Vec<String>,
}

impl Checker {
    fn member(&mut self, parent_key: &[String], parent: &Value, name: &str, value: &Value) {
        let key = [parent_key, &[name.to_owned()]].concat();
        let (properties, entries) = (&parent["properties"], &parent["additionalProperties"]);
        // The docs write `safety.denyCommands`, and so do people. An entry's own name may hold dots.
        let mut splits = name.match_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..]));
        let starts_a_key = |rest: &str| entries["properties"].get(rest.split('.').next().unwrap_or(rest)).is_some();
        if let Some((first, rest)) = splits.find(|(first, rest)| properties.get(first).is_some() || starts_a_key(rest))
        {
            return self.member(parent_key, parent, first, &json!({ rest: value }));
        }
        if let Some(schema) = properties.get(name).or(Some(entries).filter(|entries| !entries.is_null())) {
            return self.value(key, schema, value);
        }
        let names = properties.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let suggestion = text::did_you_mean(name, names);
        self.problems.push(format!("\"{}\" is not a setting, so it has no effect.{suggestion}", shown(&key)));
        self.rejected.push((key, value.clone()));
    }

    fn value(&mut self, key: Key, schema: &Value, value: &Value) {
        match value {
            Value::Null => drop(self.settings.insert(key, Value::Null)),
            Value::Object(members) if type_of(schema) == "object" => {
                members.iter().for_each(|(name, value)| self.member(&key, schema, name, value));
            }
            _ => match coerce(schema, value) {
                Ok(value) => drop(self.settings.insert(key, value)),
                Err(wanted) => {
                    let found = text::one_line(&value.to_string(), 60);
                    self.problems.push(format!("\"{}\" is {found}, which is ignored. {wanted}", shown(&key)));
                    self.rejected.push((key, value.clone()));
                }
            },
        }
    }
}

fn shown(key: &[String]) -> String {
    text::one_line(&key.join("."), 100)
}
