//! Settings: defaults, then the user's file, then the project's, then the environment.
//!
//! The settings' types are their one definition. Their JSON Schema is shipped for editors, and it is also
//! what each file is checked against, setting by setting, so one bad value never hides the others.

mod coerce;
pub(crate) mod denials;
pub(crate) mod environment;
pub(crate) mod file;
mod format;
mod group;
mod layer;
pub(crate) mod setting;
mod shared;
mod stack;

use std::any::Any;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

pub use self::format::{Format, Settings};
pub use self::group::Group;
pub use self::layer::{Key, Layer, Lists};
pub use self::shared::{Autonomy, BudgetConfig, Features, Persistence, Routes};
pub use self::stack::Stack;

/// What `config.json` comes to.
pub struct Config {
    pub enabled: bool,
    pub autonomy: Autonomy,
    pub routes: Routes,
    pub budget: BudgetConfig,
    pub features: Features,
    /// The groups that belong to one feature each.
    pub of_features: Vec<Box<dyn Group>>,
}

impl Config {
    pub fn group<G: Group>(&self) -> &G {
        let found = self.of_features.iter().find_map(|group| (group.as_ref() as &dyn Any).downcast_ref());
        found.expect("the app lists every feature's group")
    }

    fn groups(&self) -> impl Iterator<Item = &dyn Group> {
        let shared: [&dyn Group; 3] = [&self.routes, &self.budget, &self.features];
        shared.into_iter().chain(self.of_features.iter().map(Box::as_ref))
    }

    /// For a host that has no network.
    pub fn keep_off_the_network(&mut self) {
        self.features.web = false;
        self.of_features.iter_mut().for_each(|group| group.keep_off_the_network());
    }

    /// Whether the primary agent may route.
    pub fn routing_is_on(&self) -> bool {
        self.enabled && self.features.routes
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("enabled", &self.enabled)?;
        map.serialize_entry("autonomy", &self.autonomy)?;
        for group in self.groups() {
            map.serialize_entry(group.name(), &group.to_json())?;
        }
        map.end()
    }
}

impl Settings for Config {
    const LISTS: Lists = Lists::AddUp;

    /// An override for `scout` covers `built-in/scout`.
    fn broader(key: &Key) -> Option<Key> {
        let [group, map, entry] = &key[..] else { return None };
        let (scope, name) = entry.split_once('/')?;
        (map.ends_with("Overrides") && scope != "tier").then(|| vec![group.clone(), map.clone(), name.into()])
    }

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        let adds_nothing = value.as_array().is_some_and(Vec::is_empty);
        adds_nothing
            || match name.split_once('.') {
                Some((key, name)) => self.groups().any(|it| it.name() == key && it.is_tightened_by(name, value)),
                None if name == "autonomy" => {
                    value.as_str().and_then(Autonomy::parse).is_some_and(|it| it < self.autonomy)
                }
                None => name == "enabled" && value == false,
            }
    }
}
