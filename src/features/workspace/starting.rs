//! The tree on which a run began, and working on that tree again later.

use serde::{Deserialize, Serialize};

use super::git::{Failure, Git};
use super::worktree::Base;
use super::{Workspace, is_by_product};
use crate::base::{path, text};
use crate::host::files::WriteMode;

const MAX_COPIED_BYTES: u64 = 16 << 20;

/// It is journaled, so this is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct StartingTree {
    /// The id of a git tree in the store, with the user's uncommitted work.
    pub tree: String,
    /// The commit that HEAD was at.
    pub commit: String,
}

impl Base {
    /// What git ignores, without by-products.
    pub fn ignored_paths(&self) -> impl Iterator<Item = &str> {
        self.ignored.iter().map(String::as_str).filter(|file| !is_by_product(file))
    }
}

impl Workspace<'_> {
    fn users_git(&self) -> Git {
        Git::new(self.host, &self.layout.tree)
    }

    /// Takes a snapshot that has just been made.
    pub async fn starting_tree(&self, now: &Base) -> Result<StartingTree, Failure> {
        let commit = self.users_git().word(&["rev-parse", "--verify", "HEAD"]).await?;
        Ok(StartingTree { tree: now.id().into(), commit })
    }

    /// Why this tree cannot be made again. The store borrows objects, which the user's git may have discarded.
    pub async fn check_start(&self, start: &StartingTree) -> Result<(), Failure> {
        let StartingTree { tree, commit } = start;
        // A journal may have come with the repository.
        if ![tree, commit].iter().all(|id| !id.is_empty() && id.bytes().all(|digit| digit.is_ascii_hexdigit())) {
            return Err(Failure("the record of it is damaged".into()));
        }
        if self.users_git().run(&["cat-file", "-e", &format!("{commit}^{{tree}}")]).await.is_err() {
            return Err(Failure(format!("the repository no longer has the commit {}", text::start(commit, 12))));
        }
        let listed = self.store().await?.git().run(&["rev-list", "--objects", "--missing=print", tree]).await;
        let listed = listed.map_err(|_| Failure("it is no longer in Chalin's cache".into()))?;
        match listed.lines().filter(|line| line.starts_with('?')).count() {
            0 => Ok(()),
            lost => Err(Failure(format!("neither git nor Chalin's cache still has {lost} of its files and folders"))),
        }
    }

    /// Nothing if the tree has no regular file at this path.
    pub async fn text_at_start(&self, start: &StartingTree, file: &str) -> Result<Option<String>, Failure> {
        let git = self.store().await?.git();
        let entry = git.run(&["ls-tree", "--full-tree", &start.tree, "--", file]).await?;
        match entry.split_whitespace().collect::<Vec<_>>()[..] {
            ["100644" | "100755", _, id, ..] => git.run(&["cat-file", "blob", id]).await.map(Some),
            _ => Ok(None),
        }
    }

    /// From now on, each worktree is a repository of its own, whose history ends at this commit.
    pub fn end_history_at(&self, start: &StartingTree) {
        self.last_commit.replace(Some(start.commit.clone()));
    }

    /// A linked worktree would share the user's branches, and so show every later commit.
    pub(super) async fn make_repository(&self, folder: &str, commit: &str) -> Result<(), Failure> {
        let users = self.users_git();
        let facts = users.word(&["rev-parse", "--git-common-dir", "--show-object-format"]).await?;
        let (original, format) = facts.rsplit_once('\n').unwrap_or((&facts, "sha1"));
        let original = path::resolve(&self.layout.tree, original);
        users.run(&["init", "--quiet", "--template=", &format!("--object-format={format}"), folder]).await?;
        let append = async |name: &str, text: String| {
            self.host.write(&path::join(folder, &format!(".git/{name}")), text, WriteMode::Append).await
        };
        append("objects/info/alternates", format!("{original}/objects\n")).await?;
        for name in ["info/exclude", "info/attributes", "shallow"] {
            if let Ok(Some(text)) = self.host.read_text(&path::join(&original, name), MAX_COPIED_BYTES).await {
                append(name, text).await?;
            }
        }
        let own = Git::new(self.host, folder);
        // Some builds take their version from a tag.
        let as_commands = "--format=create %(refname) %(objectname)";
        let tags = users.run(&["for-each-ref", as_commands, "--merged", commit, "refs/tags"]).await?;
        own.feed(&["update-ref", "--stdin"], tags).await?;
        own.run(&["update-ref", "--no-deref", "HEAD", commit]).await?;
        own.run(&["read-tree", commit]).await?;
        // The user's line endings and filters decide what git takes for a change.
        own.run(&["config", "include.path", &path::join(&original, "config")]).await?;
        Ok(append("config", "[core]\n\tbare = false\n".into()).await?)
    }
}
