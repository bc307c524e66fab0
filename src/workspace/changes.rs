//! Which files a step really changed, seen on disk and never taken from what the model says.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use crate::base::path;
use crate::host::Host;
use crate::host::files::Digest;
use crate::layout::Layout;
use crate::named_enum;

named_enum! {
    pub enum Change { Added = "added", Modified = "modified", Deleted = "deleted" }
}

impl Change {
    pub(super) fn between(before: &Option<String>, after: &Option<String>) -> Option<Self> {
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
    /// By path in the tree.
    pub files: BTreeMap<String, Change>,
    /// Whether there may be more, because the tree could not be compared.
    pub partial: bool,
    /// Whether a command ran, and may have changed files that are not compared.
    pub after_commands: bool,
}

impl Changes {
    pub fn add(&mut self, later: &Self) {
        later.files.iter().for_each(|(file, change)| change.add_to(&mut self.files, file.clone()));
        self.partial |= later.partial;
        self.after_commands |= later.after_commands;
    }

    pub fn describe(&self, most: usize) -> String {
        let files =
            crate::base::text::short_list(self.files.iter().map(|(file, change)| format!("{file} ({change})")), most);
        match (files.is_empty(), self.partial) {
            (true, false) if self.after_commands => "No file changed (ignored files are not compared).".into(),
            (true, false) => "No file changed.".into(),
            (true, true) => "Files changed: unknown, because the tree could not be compared.".into(),
            (false, false) => format!("Files changed: {files}"),
            (false, true) => format!("Files changed: {files}, and maybe more, because the tree could not be compared."),
        }
    }
}

/// Watches the tree for one step. It looks only when a call is about to change something, so a
/// step that only edits files never starts git.
#[derive(Default)]
pub struct Tracker {
    /// The digest of each file before the step's first edit, and whether no command came earlier.
    edited: BTreeMap<String, (Option<String>, bool)>,
    /// Taken before the first command. The inner nothing means that taking it failed.
    snapshot: Option<Option<Snapshot>>,
    partial: bool,
}

impl Tracker {
    pub async fn before_edit(&mut self, host: &Host, file: String) {
        if !self.edited.contains_key(&file) {
            match host.request(Digest { paths: vec![file.clone()] }).await {
                Ok(mut digests) => drop(self.edited.insert(file, (digests.pop().flatten(), self.snapshot.is_none()))),
                Err(_) => self.partial = true,
            }
        }
    }

    pub async fn before_command(&mut self, host: &Host, layout: &Layout) {
        if self.snapshot.is_none() {
            self.snapshot = Some(Snapshot::take(host, layout).await);
        }
    }

    pub async fn finish(self, host: &Host, layout: &Layout) -> Changes {
        let by_commands = match &self.snapshot {
            None => Some(BTreeMap::new()),
            Some(None) => None,
            Some(Some(snapshot)) => snapshot.changes(host, layout).await,
        };
        let digests = if self.edited.is_empty() {
            Ok(Vec::new())
        } else {
            host.request(Digest { paths: self.edited.keys().cloned().collect() }).await
        };
        let mut changes = Changes {
            partial: self.partial || by_commands.is_none() || digests.is_err(),
            after_commands: self.snapshot.is_some(),
            files: by_commands.unwrap_or_default(),
        };
        // Edits count even in files that git ignores.
        for ((file, (before, is_original)), after) in self.edited.iter().zip(digests.unwrap_or_default()) {
            let file = path::shorten(&layout.tree, file);
            if *is_original || !changes.files.contains_key(file) {
                changes.files.remove(file);
                changes.files.extend(Change::between(before, &after).map(|change| (file.to_owned(), change)));
            }
        }
        changes
    }
}
