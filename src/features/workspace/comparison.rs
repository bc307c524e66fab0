//! Telling which files changed where the store cannot be used: by digests, sizes and times. It
//! keeps no contents, so there is no diff and no undo.

use std::collections::BTreeMap;

use super::changes::{Change, Changes};
use crate::base::path;
use crate::host::Host;
use crate::host::files::{EntryKind, Fingerprint};
use crate::kernel::layout::STATE_FOLDER;

/// The most entries that are compared in a folder without git.
const MAX_WALKED: usize = 20_000;

/// For each path in the tree, a stamp that changes whenever the file does. A missing file has none.
type Stamps = BTreeMap<String, Option<String>>;

#[derive(Default)]
pub struct Comparison {
    /// The digest of each file before its first edit, and whether no command came earlier.
    edited: BTreeMap<String, (Option<String>, bool)>,
    /// The stamps from before the first command. `Some(None)` means that they could not be taken.
    walked: Option<Option<Stamps>>,
    partial: bool,
}

impl Comparison {
    pub async fn before_edit(&mut self, host: &Host, file: &str) {
        if !self.edited.contains_key(file) {
            match host.request(Fingerprint { paths: vec![file.into()] }).await {
                Ok(mut digests) => {
                    drop(self.edited.insert(file.into(), (digests.pop().flatten(), self.walked.is_none())))
                }
                Err(_) => self.partial = true,
            }
        }
    }

    pub async fn before_command(&mut self, host: &Host, tree: &str) {
        if self.walked.is_none() {
            self.walked = Some(walk(host, tree).await);
        }
    }

    pub async fn changes(&self, host: &Host, tree: &str) -> Changes {
        let mut changes = Changes { partial: self.partial, ..Changes::default() };
        if let Some(before) = &self.walked {
            let after = if before.is_some() { walk(host, tree).await } else { None };
            changes.partial |= after.is_none();
            for (before, after) in before.iter().zip(&after) {
                let stamp = |stamps: &Stamps, file| stamps.get(file).cloned().flatten();
                let change =
                    |file| Some((String::clone(file), Change::between(&stamp(before, file), &stamp(after, file))?));
                changes.files.extend(before.keys().chain(after.keys()).filter_map(change));
            }
        }
        if self.edited.is_empty() {
            return changes;
        }
        let digests = host.request(Fingerprint { paths: self.edited.keys().cloned().collect() }).await;
        changes.partial |= digests.is_err();
        for ((file, (before, is_original)), after) in self.edited.iter().zip(digests.unwrap_or_default()) {
            let file = path::shorten(tree, file);
            if *is_original || !changes.files.contains_key(file) {
                changes.files.remove(file);
                changes.files.extend(Change::between(before, &after).map(|change| (file.to_owned(), change)));
            }
        }
        changes
    }
}

pub(super) async fn walk(host: &Host, tree: &str) -> Option<Stamps> {
    let mut stamps = Stamps::new();
    let mut folders = vec![tree.to_owned()];
    let mut seen = 0;
    while let Some(folder) = folders.pop() {
        let entries = host.list(&folder).await.ok()?;
        seen += entries.len();
        (seen <= MAX_WALKED).then_some(())?;
        for entry in
            entries.into_iter().filter(|entry| !matches!(entry.name.as_str(), ".git" | "node_modules" | STATE_FOLDER))
        {
            let path = path::join(&folder, &entry.name);
            match (entry.is_link, entry.kind) {
                (false, EntryKind::Folder) => folders.push(path),
                (true, _) => drop(stamps.insert(path::shorten(tree, &path).into(), Some("link".into()))),
                _ => {
                    drop(stamps.insert(
                        path::shorten(tree, &path).into(),
                        Some(format!("{} {}", entry.size, entry.changed_at)),
                    ))
                }
            }
        }
    }
    Some(stamps)
}
