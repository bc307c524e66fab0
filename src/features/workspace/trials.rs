//! Trees that a step's work has never been, on which its checks are tried.

use super::Workspace;
use super::git::Failure;
use super::glance::Glance;
use super::patch::{Patches, Version, content_id};
use super::worktree::{Base, Worktree};
use crate::base::{glob, path};
use crate::host::files::Stat;
use crate::kernel::layout::STATE_FOLDER;

/// What tools leave behind, and no check needs to find.
const BY_PRODUCTS: &str = "__pycache__ .*cache .hypothesis .idea .DS_Store .coverage *.pyc *.log";

pub fn is_by_product(file: &str) -> bool {
    let fits = |name: &str| glob::matches_any(BY_PRODUCTS, name);
    file.split('/').any(|name| name == STATE_FOLDER || fits(name))
}

impl Workspace<'_> {
    /// The files of a worktree, or else of the main tree, as they are now.
    pub async fn snapshot_of(&self, worktree: Option<&Worktree>) -> Result<Base, Failure> {
        let main = self.base().await?;
        match worktree {
            Some(worktree) => Ok(Base { tree: worktree.collect().await?.tree, ..main }),
            None => Ok(main),
        }
    }

    /// Whether `copy` lacks an ignored file, such as a build's output, that a worktree or else the main tree has.
    pub async fn lacks_ignored(&self, copy: &Worktree, worktree: Option<&Worktree>) -> Result<bool, Failure> {
        let ignored = match worktree {
            Some(worktree) => worktree.collect().await?.ignored,
            None => Vec::from_iter(self.base().await?.ignored),
        };
        let needed = ignored.iter().filter(|file| !is_by_product(file));
        let paths = needed.map(|file| path::join(&copy.layout.tree, file)).collect();
        Ok(self.host.request(Stat { paths }).await?.iter().any(Option::is_none))
    }

    /// The text of a version. Empty for a file that is not there.
    pub async fn text_of_version(&self, version: &Version) -> Result<String, Failure> {
        match (self.copies(), content_id(version)) {
            (Some(copies), _) => Ok(copies.text_of(version).await?.unwrap_or_default()),
            (None, Some(id)) => self.store().await?.git().run(&["cat-file", "blob", id]).await,
            (None, None) => Ok(String::new()),
        }
    }

    /// A version that no file has had.
    pub async fn version_with(&self, text: String) -> Result<Version, Failure> {
        self.version_of(Glance::Text { text, is_executable: false }).await
    }

    /// The same files without these changes. Nothing if later edits overlap them.
    pub async fn without(&self, base: &Base, changes: &Patches) -> Result<Option<Base>, Failure> {
        // A worktree gets its ignored files from the main tree, whatever it starts from.
        let changes = changes.of_files(|file, _| !base.ignores(file));
        let tree = self.store().await?.replay(&base.tree, changes.reversed().each()).await?;
        Ok(tree.ok().map(|tree| Base { tree, ignored: base.ignored.clone(), branch: None }))
    }
}
