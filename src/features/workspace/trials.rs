//! Trees that a step's work has never been, on which its checks are tried.

use super::Workspace;
use super::git::Failure;
use super::patch::Patches;
use super::worktree::{Base, Worktree};

impl Workspace<'_> {
    /// The files of a worktree, or else of the main tree, as they are now.
    pub async fn snapshot_of(&self, worktree: Option<&Worktree>) -> Result<Base, Failure> {
        let main = self.base().await?;
        match worktree {
            Some(worktree) => Ok(Base { tree: worktree.collect().await?.tree, ..main }),
            None => Ok(main),
        }
    }

    /// The same files without these changes. Nothing if later edits overlap them.
    pub async fn without(&self, base: &Base, changes: &Patches) -> Result<Option<Base>, Failure> {
        // A worktree gets its ignored files from the main tree, whatever it starts from.
        let changes = changes.of_files(|file, _| !base.ignores(file));
        let tree = self.store().await?.replay(&base.tree, changes.reversed().each()).await?;
        Ok(tree.ok().map(|tree| Base { tree, ignored: base.ignored.clone(), branch: None }))
    }
}
