//! Finding the files at a few places of a tree without git, and giving up where there are too many.

use super::coverage::{Coverage, Files};
use super::rebuilt::{is_mark, is_tools_name};
use crate::base::path;
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::kernel::layout::STATE_FOLDER;

pub(super) struct Walker<'a> {
    pub host: &'a Host,
    pub tree: &'a str,
    /// What it lacks is not entered, and what tools have made is added to it.
    pub coverage: &'a mut Coverage,
    pub most_entries: usize,
    /// Whether a folder cannot be judged without asking git.
    pub needs_git: &'a dyn Fn(&str) -> bool,
}

impl Walker<'_> {
    /// The files and links at or below these paths in the tree. Nothing if it has given up.
    pub async fn files_at(self, mut waiting: Files) -> Option<Files> {
        let mut room = self.most_entries;
        let mut files = Files::new();
        while let Some((name, entry)) = waiting.pop() {
            let own_name = path::file_name(&name);
            let is_folder = entry.kind == EntryKind::Folder && !entry.is_link;
            if self.coverage.lacks(&name) {
                continue;
            }
            if name.split('/').any(|part| part == STATE_FOLDER) || (is_folder && is_tools_name(own_name)) {
                self.coverage.passed_over.insert(name);
                continue;
            }
            if (is_folder || own_name == ".git") && (self.needs_git)(&name) {
                return None;
            }
            if own_name == ".git" {
                continue;
            }
            room = room.checked_sub(1)?;
            if !is_folder {
                files.extend((entry.is_link || entry.kind == EntryKind::File).then_some((name, entry)));
                continue;
            }
            match self.host.list(&path::resolve(self.tree, &name)).await {
                Ok(inside) if name.is_empty() || !inside.iter().any(|it| is_mark(&it.name)) => {
                    let prefix = if name.is_empty() { name } else { format!("{name}/") };
                    waiting.extend(inside.into_iter().map(|it| (format!("{prefix}{}", it.name), it)));
                }
                _ => drop(self.coverage.passed_over.insert(name)),
            }
        }
        Some(files)
    }
}
