//! The folders of git, Pi and Chalin, whose files decide what runs and what is allowed. No step may
//! write there, and what a script has written there in a worktree is never merged.

use super::listing::with_folders;
use super::worktree::{Work, Worktree};
use crate::kernel::layout::STATE_FOLDER;

/// Windows and macOS ignore letter case in a name, and Windows also trailing dots and `:streams`.
fn is_in(file: &str, folder: &str) -> bool {
    let mut plain = file.split('/').map(|name| name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']));
    plain.any(|name| name.eq_ignore_ascii_case(folder))
}

pub fn is_gits(file: &str) -> bool {
    is_in(file, ".git")
}

pub fn is_protected(file: &str) -> bool {
    is_gits(file) || is_in(file, ".pi") || is_in(file, STATE_FOLDER)
}

impl Worktree {
    /// The protected paths that the step has made or changed. Git lists no `.git`, so those are searched for.
    pub async fn withheld(&self, work: &Work) -> Vec<String> {
        let mut repositories = self.inner_repositories(&work.renames).await;
        repositories.retain(|found| !with_folders(found).any(|place| work.ignored.iter().any(|it| it == place)));
        [work.withheld.clone(), repositories].concat()
    }
}
