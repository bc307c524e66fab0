//! The user's file of one kind and the project's, whose settings are sorted by whether they need trust.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use futures::future::join;
use serde_json::Value;

use super::denials::LostDenials;
use super::file::{Links, Loader};
use super::{Format, Key, Layer, Settings};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::host::Host;

pub struct Stack<T: 'static> {
    format: &'static Format<T>,
    user: Layer<T>,
    /// What only tightens, changes nothing, or was set through our own commands.
    always: Layer<T>,
    if_trusted: Layer<T>,
    /// A line for each setting in `if_trusted`, the sensitive ones first.
    pub changes: Vec<String>,
    /// The sensitive settings in `if_trusted`, spelt in one way, for hashing.
    pub sensitive: String,
    /// The lost denials of both files, since a project's denials need no trust.
    pub lost_denials: Vec<LostDenials>,
}

impl<T: Settings> Stack<T> {
    /// The settings as they are when neither file is there.
    pub fn empty(format: &'static Format<T>) -> Self {
        Self::sort(format, Layer::default(), Layer::default(), &BTreeMap::new())
    }

    /// `own` is what our commands wrote into the project's file, by dotted key.
    pub async fn load(
        host: &Host,
        loader: &Loader<T>,
        format: &'static Format<T>,
        [user_file, project_file]: [String; 2],
        own: &BTreeMap<String, Value>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let (user, project) = (
            loader.load(host, format, &user_file, Links::Follow),
            loader.load(host, format, &project_file, Links::Refuse),
        );
        let (user, project) = join(user, project).await;
        diagnostics.extend(user.diagnostics.iter().chain(&project.diagnostics).cloned());
        let lost_denials = [&user.lost_denials[..], &project.lost_denials[..]].concat();
        Self { lost_denials, ..Self::sort(format, user.layer.clone(), project.layer.clone(), own) }
    }

    pub fn of_user(&self) -> T {
        Layer::merge(self.format, [&self.user])
    }

    /// The project's settings that need trust, over the defaults.
    pub fn of_project(&self) -> T {
        Layer::merge(self.format, [&self.if_trusted])
    }

    pub fn merged(&self, is_trusted: bool, on_top: Option<&Layer<T>>) -> T {
        Layer::merge(
            self.format,
            [&self.user, &self.always].into_iter().chain(is_trusted.then_some(&self.if_trusted)).chain(on_top),
        )
    }

    pub fn in_user(&self, key: &Key) -> Option<&Value> {
        self.user.settings.get(key)
    }

    /// Whether it applies or not.
    pub fn in_project(&self, key: &Key) -> Option<&Value> {
        self.always.settings.get(key).or(self.if_trusted.settings.get(key))
    }

    /// The files whose value for it applies, the stronger first.
    pub fn sources_of(&self, key: &Key, is_trusted: bool) -> Vec<(&'static str, Value)> {
        let trusted = if is_trusted { self.if_trusted.covering(key) } else { None };
        let in_project = self.always.covering(key).or(trusted);
        let files = [("project", in_project), ("user", self.in_user(key))];
        files.into_iter().filter_map(|(source, value)| Some((source, value?.clone()))).collect()
    }

    fn sort(format: &'static Format<T>, user: Layer<T>, layer: Layer<T>, own: &BTreeMap<String, Value>) -> Self {
        let base = LazyCell::new(|| Layer::merge(format, [&user]));
        let base_values = LazyCell::new(|| serde_json::to_value(&*base).unwrap_or_default());
        let (mut always, mut if_trusted) = (Layer::default(), Layer::default());
        let (mut sensitive, mut ordinary, mut hashed) = (Vec::new(), Vec::new(), String::new());
        for (key, value) in layer.settings {
            let name = key.join(".");
            let before = key.iter().fold(&*base_values, |parent, name| &parent[name]);
            if *before == value || base.is_tightened_by(&name, &value) || own.get(&name) == Some(&value) {
                always.settings.insert(key, value);
                continue;
            }
            // Sensitive values are shown whole: the part that was cut could be the one that matters.
            let now = if before.is_null() || before.is_array() { String::new() } else { format!(" (now {before})") };
            if format.is_sensitive(&key) {
                hashed += &format!("{name}={value}\n");
                sensitive.push(format!("{name} = {value}{now}"));
            } else {
                ordinary.push(text::one_line(&format!("{name} = {value}{now}"), 160));
            }
            if_trusted.settings.insert(key, value);
        }
        Self {
            format,
            user,
            always,
            if_trusted,
            changes: [sensitive, ordinary].concat(),
            sensitive: hashed,
            lost_denials: Vec::new(),
        }
    }
}
