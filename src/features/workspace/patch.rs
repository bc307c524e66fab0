//! Changes as pairs of file versions in the store. They are journaled, so this is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A file's mode and the id of its content, as in `100644 ab12…`. Nothing for a missing file.
pub type Version = Option<String>;
/// The version of each file, by its path in the tree.
pub type Versions = BTreeMap<String, String>;

/// A version without its mode.
pub fn content_id(version: &Version) -> Option<&str> {
    Some(version.as_deref()?.split_once(' ')?.1)
}

/// For each path, its version before and after.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch(pub BTreeMap<String, (Version, Version)>);

impl Patch {
    pub fn between(before: &Versions, after: &Versions) -> Self {
        let changed = before.iter().filter(|(path, version)| after.get(*path) != Some(version));
        let added = after.iter().filter(|(path, _)| !before.contains_key(*path));
        let pair = |(path, _): (&String, _)| (path.clone(), (before.get(path).cloned(), after.get(path).cloned()));
        Self(changed.chain(added).map(pair).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(|(path, (before, after))| (path.clone(), (after.clone(), before.clone()))).collect())
    }

    pub fn apply_to(&self, versions: &mut Versions) {
        for (path, (_, after)) in &self.0 {
            match after {
                Some(version) => versions.insert(path.clone(), version.clone()),
                None => versions.remove(path),
            };
        }
    }
}

/// Patches in order. There is more than one only where someone else changed a file in between.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patches(Vec<Patch>);

impl Patches {
    pub fn add(&mut self, later: &Patch) {
        for (path, (before, after)) in &later.0 {
            let last = self.0.iter().rposition(|patch| patch.0.contains_key(path));
            let continued = last.and_then(|at| self.0[at].0.remove_entry(path).map(|(_, pair)| (at, pair)));
            let (at, before) = match continued {
                Some((at, (first, until))) if until == *before => (at, first),
                Some((at, pair)) => {
                    self.0[at].0.insert(path.clone(), pair);
                    (at + 1, before.clone())
                }
                None => (0, before.clone()),
            };
            if before != *after {
                self.0.resize(self.0.len().max(at + 1), Patch::default());
                self.0[at].0.insert(path.clone(), (before, after.clone()));
            }
        }
        self.0.retain(|patch| !patch.is_empty());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patches that take these back.
    pub fn reversed(&self) -> Self {
        let mut reversed = Self::default();
        self.0.iter().rev().for_each(|patch| reversed.add(&patch.reversed()));
        reversed
    }

    pub fn followed_by(mut self, later: &Self) -> Self {
        later.0.iter().for_each(|patch| self.add(patch));
        self
    }

    /// Only the changes to these files.
    pub fn of_files(&self, is_wanted: impl Fn(&str, &(Version, Version)) -> bool) -> Self {
        let mut part = Self::default();
        for mut patch in self.0.iter().cloned() {
            patch.0.retain(|file, versions| is_wanted(file, versions));
            part.add(&patch);
        }
        part
    }

    /// A path may come more than once.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(Patch::paths)
    }

    pub fn each(&self) -> &[Patch] {
        &self.0
    }
}

impl From<&Patch> for Patches {
    fn from(patch: &Patch) -> Self {
        let mut patches = Self::default();
        patches.add(patch);
        patches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(changes: &[(&str, &str, &str)]) -> Patch {
        let version = |name: &str| Some(name.to_owned()).filter(|name| !name.is_empty());
        Patch(
            changes.iter().map(|(path, before, after)| (path.to_string(), (version(before), version(after)))).collect(),
        )
    }

    #[test]
    fn changes_chain_unless_someone_else_came_between() {
        let mut patches = Patches::from(&patch(&[("a", "1", "2"), ("b", "1", "2"), ("temp", "", "1")]));
        patches.add(&patch(&[("a", "2", "3"), ("b", "edited", "3"), ("temp", "1", "")]));
        assert_eq!(patches.each(), [patch(&[("a", "1", "3"), ("b", "1", "2")]), patch(&[("b", "edited", "3")])]);
    }
}
