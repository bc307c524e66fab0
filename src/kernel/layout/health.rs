//! Whether Chalin can write where it keeps things, and what is limited where it cannot.

use super::{Layout, STATE_FOLDER};
use crate::base::path;
use crate::host::files::{EntryKind, Remove, WriteMode};
use crate::host::{Host, HostErrorKind};
use crate::view::Finding;

impl Layout {
    pub async fn has_read_only_state(&self, host: &Host) -> bool {
        let state = path::join(&self.root, STATE_FOLDER);
        let entry = host.stat(&state).await.ok().flatten();
        entry.is_some_and(|it| it.kind == EntryKind::Folder && !it.is_link) && !is_writable(host, &state).await
    }

    /// One finding for each of Chalin's folders that cannot be written.
    pub async fn check_folders(&self, host: &Host) -> Vec<Finding> {
        let mut findings = Vec::new();
        let state = path::join(&self.root, STATE_FOLDER);
        let has_state = host.stat(&state).await.is_ok_and(|entry| entry.is_some());
        let limits = "Writers and undo do not, and the project's memory, features and settings cannot be changed";
        let what = match (is_writable(host, &self.root).await, self.has_read_only_state(host).await) {
            (true, false) => None,
            (true, true) => Some(format!("{} is read-only. Readers work. {limits}", self.display(&state))),
            (false, false) if has_state => Some("The project is read-only. Readers work, but writers cannot".into()),
            (false, _) => Some(format!("The project is read-only. Readers work. {limits}")),
        };
        findings.extend(what.map(|what| Finding::doubtful(what, "Make it writable, or work in a copy.")));
        let private = self.user_file("projects");
        for folder in path::ancestors(&private) {
            if host.stat(folder).await.is_ok_and(|entry| entry.is_none()) {
                continue;
            }
            if !is_writable(host, folder).await {
                let what = format!("{} is read-only, so no route can keep its journal and run", self.display(folder));
                findings.push(Finding::failed(what, "Make that folder writable."));
            }
            break;
        }
        findings
    }
}

/// Permissions do not tell of a read-only mount, so an empty file is made and removed.
async fn is_writable(host: &Host, folder: &str) -> bool {
    let probe = path::join(folder, ".chalin-probe");
    match host.write(&probe, String::new(), WriteMode::Create).await {
        Ok(()) => {
            host.request(Remove { path: probe }).await.ok();
            true
        }
        Err(error) => error.kind == HostErrorKind::Exists,
    }
}
