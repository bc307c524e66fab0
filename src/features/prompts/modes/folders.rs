//! Finding mode files. They are read anew on each use, so an edit needs no restart.

use std::collections::HashMap;
use std::rc::Rc;

use super::{ModeFile, Modes, Origin, file};
use crate::base::diagnostic::Diagnostic;
use crate::base::{path, sha256};
use crate::host::Host;
use crate::host::files::{EntryKind, Stat};
use crate::kernel::config::file::{self as config_file, FileError, Links};
use crate::kernel::layout::Layout;

const MAX_FILES: usize = 1_000;

pub fn global_folder(layout: &Layout) -> String {
    path::join(&layout.facts.agent_dir, "modes")
}

pub fn project_folder(folder: &str) -> String {
    path::join(folder, ".pi/modes")
}

impl Origin {
    pub fn links(self) -> Links {
        if self == Self::Global { Links::Follow } else { Links::Refuse }
    }
}

impl Modes {
    /// The built-in modes and the user's.
    pub async fn of_user(host: &Host, layout: &Layout) -> Self {
        let mut modes = Self::built_in();
        modes.read_folder(host, &global_folder(layout), Origin::Global).await;
        modes
    }

    /// The modes of every folder from the file system's root down to the working folder.
    pub async fn of_project(host: &Host, layout: &Layout) -> Self {
        let paths: Vec<String> = path::ancestors(&layout.facts.cwd).map(project_folder).collect();
        let entries = host.request(Stat { paths: paths.clone() }).await.unwrap_or_default();
        let mut modes = Self::default();
        for (depth, (folder, entry)) in paths.iter().zip(entries).enumerate().rev() {
            if entry.is_some() && *folder != global_folder(layout) {
                modes.read_folder(host, folder, if depth == 0 { Origin::Project } else { Origin::Inherited }).await;
            }
        }
        modes
    }

    async fn read_folder(&mut self, host: &Host, folder: &str, origin: Origin) {
        let listed = async {
            config_file::check_links(host, folder, origin.links()).await?;
            Ok::<_, FileError>(host.list(folder).await?)
        };
        let mut entries = match listed.await {
            Ok(entries) => entries,
            Err(error) => return self.diagnostics.push(Diagnostic::new(folder, format!("skipped, because {error}."))),
        };
        entries.retain(|it| it.kind != EntryKind::Folder && !it.name.starts_with('.') && stem(&it.name).is_some());
        if entries.len() > MAX_FILES {
            self.diagnostics.push(Diagnostic::new(folder, format!("only its first {MAX_FILES} files are read.")));
        }
        let mut files = Vec::new();
        for entry in entries.iter().take(MAX_FILES) {
            files.push(self.read_file(host, path::join(folder, &entry.name), origin).await);
        }
        // Of two files with one key, such as a mode and its copy, the one named after the key counts.
        files.sort_by_key(|file| stem(path::file_name(&file.path)) != Some(&file.name));
        let mut owners = HashMap::new();
        for file in files {
            let owner = file.mode.as_ref().map(|_| owners.entry(file.name.clone()).or_insert(file.path.clone()));
            match owner.filter(|owner| **owner != file.path) {
                Some(owner) => {
                    let cause =
                        format!("skipped, because {} has the key \"{}\" too.", path::file_name(owner), file.name);
                    self.diagnostics.push(Diagnostic::new(&file.path, cause));
                    // It can be mended like a broken one.
                    let name = stem(path::file_name(&file.path)).unwrap_or_default().to_owned();
                    self.files.push(Rc::new(ModeFile { name, mode: None, ..file }));
                }
                None => self.files.push(Rc::new(file)),
            }
        }
    }

    async fn read_file(&mut self, host: &Host, path: String, origin: Origin) -> ModeFile {
        let name = stem(path::file_name(&path)).unwrap_or_default().to_owned();
        let mut found = ModeFile { origin, path, name, mode: None, hash: String::new() };
        let text = match config_file::read(host, &found.path, origin.links()).await {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => {
                self.diagnostics.push(Diagnostic::new(&found.path, format!("skipped, because {error}.")));
                return found;
            }
        };
        let at_line = |line| format!("{}:{line}", found.path);
        match file::parse(&text, &found.name) {
            Ok((mode, warnings)) => {
                self.diagnostics.extend(warnings.iter().map(|it| Diagnostic::new(&at_line(it.line), &it.cause)));
                found.name = mode.key.to_string();
                found.hash = sha256(&text);
                found.mode = Some(Rc::new(mode));
            }
            Err(it) => {
                self.diagnostics.push(Diagnostic::new(&at_line(it.line), format!("skipped, because {}.", it.cause)))
            }
        }
        found
    }
}

fn stem(file_name: &str) -> Option<&str> {
    file_name.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("json")).map(|(stem, _)| stem)
}
