//! Which files in `.pi-chalin/` came with the project, so that someone else may have written them.

use super::Layout;
use crate::host::files::ListLoaded;
use crate::host::{Host, HostErrorKind};

impl Layout {
    /// Git knows, and so does a host without processes, such as a page, into which the project was loaded.
    pub fn can_tell_origin(&self) -> bool {
        self.in_git || self.facts.lacks_processes
    }

    /// How such a file came, to follow "it is".
    pub fn origin(&self) -> &'static str {
        if self.in_git { "tracked in git" } else { "loaded with the project" }
    }

    /// Those in a folder of `.pi-chalin/`, by their paths in it. `only` names the files that matter, which spares git
    /// the others. Nothing if the question fails, and then every file counts as someone else's.
    pub async fn brought_files(&self, host: &Host, folder: &str, only: &[&str]) -> Option<Vec<String>> {
        let path = self.project_file(folder);
        if self.in_git {
            let listed = host.git(&path, &[&["ls-files", "-z", "--"], only].concat()).await?;
            return Some(listed.split_terminator('\0').map(str::to_owned).collect());
        }
        if !self.can_tell_origin() {
            return Some(Vec::new());
        }
        match host.request(ListLoaded { path }).await {
            Err(error) if error.kind == HostErrorKind::Unsupported => Some(Vec::new()),
            listed => listed.ok(),
        }
    }
}
