//! Which files a step really changed, seen on disk and never taken from what the model says.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::named_enum;

named_enum! {
    pub enum Change { Added = "added", Modified = "modified", Deleted = "deleted" }
}

impl Change {
    pub fn between(before: &Option<String>, after: &Option<String>) -> Option<Self> {
        match (before, after) {
            _ if before == after => None,
            (None, _) => Some(Self::Added),
            (_, None) => Some(Self::Deleted),
            _ => Some(Self::Modified),
        }
    }

    /// Adds a later change to the earlier ones.
    pub(super) fn add_to(self, changes: &mut BTreeMap<String, Self>, file: String) {
        let net = match (changes.remove(&file), self) {
            (Some(Self::Added), Self::Deleted) => return,
            (Some(Self::Added), _) => Self::Added,
            (Some(Self::Deleted), Self::Added) => Self::Modified,
            _ => self,
        };
        changes.insert(file, net);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// How each file has changed, by its path in the tree.
    pub files: BTreeMap<String, Change>,
    /// How many lines were added and removed, for the text files whose contents are known.
    pub lines: BTreeMap<String, [u64; 2]>,
    /// What changed while a command ran, and could not be pinned on it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unpinned: BTreeMap<String, Change>,
    /// What a command changed that is too large to be kept.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unkept: BTreeSet<String>,
    /// Whether there may be more, because the tree could not be compared.
    pub partial: bool,
    /// Whether a command ran, and may have changed files that are not compared.
    pub after_commands: bool,
}

impl Changes {
    pub fn add(&mut self, later: &Self) {
        later.files.iter().for_each(|(file, change)| change.add_to(&mut self.files, file.clone()));
        for (file, [added, removed]) in &later.lines {
            let sums = self.lines.entry(file.clone()).or_default();
            *sums = [sums[0].saturating_add(*added), sums[1].saturating_add(*removed)];
        }
        later.unpinned.iter().for_each(|(file, change)| change.add_to(&mut self.unpinned, file.clone()));
        self.unkept.extend(later.unkept.iter().cloned());
        self.partial |= later.partial;
        self.after_commands |= later.after_commands;
    }

    pub fn list(&self, most: usize) -> String {
        let entry = |(file, change): (&String, &Change)| match self.lines.get(file) {
            Some([added, removed]) => format!("{file} ({change}, +{added} -{removed})"),
            None => format!("{file} ({change})"),
        };
        text::short_list(self.files.iter().map(entry), most)
    }

    pub fn list_unpinned(&self, most: usize) -> String {
        text::short_list(self.unpinned.iter().map(|(file, change)| format!("{file} ({change})")), most)
    }

    pub fn describe(&self, most: usize) -> String {
        let unpinned = (!self.unpinned.is_empty())
            .then(|| format!("Changed while a command ran, by it or by someone else: {}.", self.list_unpinned(most)));
        let unkept = (!self.unkept.is_empty())
            .then(|| format!("Changed, and too large for undo to keep: {}.", text::short_list(&self.unkept, most)));
        let has_own = !self.files.is_empty() || self.partial || (unpinned.is_none() && unkept.is_none());
        let own = has_own.then(|| self.describe_own(most));
        [own, unpinned, unkept].into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn describe_own(&self, most: usize) -> String {
        let files = self.list(most);
        match (files.is_empty(), self.partial) {
            (true, false) if self.after_commands => {
                "No file changed (dependency and build folders are not compared).".into()
            }
            (true, false) => "No file changed.".into(),
            (true, true) => "Files changed: unknown, because the tree could not be compared.".into(),
            (false, false) => format!("Files changed: {files}"),
            (false, true) => format!("Files changed: {files}, and maybe more, because the tree could not be compared."),
        }
    }
}
