//! Whether git can do what writers need of it.

use super::Workspace;
use super::git::Git;
use super::worktree::is_too_old;
use crate::view::Finding;

impl Workspace<'_> {
    pub async fn check_git(&self) -> Vec<Finding> {
        let version = match Git::new(self.host, &self.layout.tree).word(&["version"]).await {
            Ok(version) if is_too_old(&version) => {
                let fix = "Update git to 2.38 or later. Until then writers take turns.";
                return vec![Finding::doubtful(format!("{version} is too old to merge worktrees"), fix)];
            }
            Ok(version) => Finding::fine(version),
            Err(failure) => {
                let fix = "Install git 2.38 or later on your PATH. Diff, undo and parallel writers need it.";
                return vec![Finding::failed(failure, fix)];
            }
        };
        let repository = match self.check_isolation().await {
            Ok(()) => Finding::fine("Writers can work side by side in worktrees"),
            Err(cause) => {
                let has_commit = Git::new(self.host, &self.layout.tree).run(&["rev-parse", "--verify", "HEAD"]).await;
                let fix = match (self.layout.in_git, has_commit) {
                    (false, _) => "Run `git init` and make a first commit.",
                    (true, Err(_)) => "Make a first commit.",
                    (true, Ok(_)) => "Routes still work, with one writer at a time and in the foreground.",
                };
                Finding::doubtful(format!("Writers take turns, because {cause}"), fix)
            }
        };
        vec![version, repository]
    }
}
