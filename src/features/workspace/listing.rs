//! Which files belong to a tree: what git tracks, and what it neither tracks nor ignores.

use std::collections::BTreeSet;

use futures::future::try_join3;

use super::comparison::walk;
use super::git::{Failure, Git};
use super::patch::Versions;
use crate::base::{path, text};
use crate::host::Host;
use crate::kernel::layout::{Layout, STATE_FOLDER};

const MAX_REPOSITORIES: usize = 200;
const SUBMODULE: &str = "160000 ";

/// Paths are relative to the tree. The files of a submodule or a nested repository count as its own.
#[derive(Default)]
pub struct Listing {
    /// Some of these files may have been deleted from the disk.
    pub files: BTreeSet<String>,
    pub untracked: Vec<String>,
    /// Files and whole folders.
    pub ignored: BTreeSet<String>,
    /// Untracked files that were taken out of `files` and `untracked`, since the store does not keep them.
    pub too_large: BTreeSet<String>,
    /// The user's index: the version of each file in it.
    pub staged: Versions,
    pub has_submodules: bool,
}

impl Listing {
    /// A worktree is made from the store, so it would lack what is not kept.
    pub fn check_fits_worktree(&self) -> Result<(), Failure> {
        if self.too_large.is_empty() {
            return Ok(());
        }
        let files = text::short_list(&self.too_large, 3);
        Err(Failure(format!("{files}, which git neither tracks nor ignores, is too large for a worktree")))
    }

    pub async fn of_tree(host: &Host, layout: &Layout) -> Result<Self, Failure> {
        if layout.in_git {
            return Self::of_checkout(host, &layout.tree, true).await;
        }
        let walked = walk(host, &layout.tree)
            .await
            .ok_or_else(|| Failure("the folder is too large to be watched without git".into()))?;
        let cache = path::below(&layout.tree, &layout.cache_folder()).map(str::to_owned);
        let files = walked.into_keys().filter(|file| cache.as_ref().is_none_or(|cache| !path::is_within(cache, file)));
        let untracked: Vec<String> = files.collect();
        Ok(Self { files: untracked.iter().cloned().collect(), untracked, ..Self::default() })
    }

    /// Lists only the files that HEAD lacks, or that are staged.
    pub async fn of_newcomers(host: &Host, folder: &str) -> Result<Self, Failure> {
        let mut listing = Self::of_checkout(host, folder, false).await?;
        let staged = Git::new(host, folder).run(&["diff-index", "--cached", "--name-only", "-z", "HEAD"]).await?;
        listing.files.extend(staged.split_terminator('\0').map(str::to_owned));
        Ok(listing)
    }

    async fn of_checkout(host: &Host, folder: &str, with_tracked: bool) -> Result<Self, Failure> {
        let mut listing = Self::default();
        let mut repositories = vec![String::new()];
        for _ in 0..MAX_REPOSITORIES {
            let Some(prefix) = repositories.pop() else { return Ok(listing) };
            let git = Git::new(host, &path::join(folder, &prefix));
            let (tracked, untracked, ignored) = try_join3(
                async {
                    if with_tracked || !prefix.is_empty() {
                        git.run(&["ls-files", "-z", "--stage"]).await
                    } else {
                        Ok(String::new())
                    }
                },
                git.run(&["ls-files", "-z", "--others", "--exclude-standard"]),
                git.run(&["ls-files", "-z", "--others", "--exclude-standard", "--ignored", "--directory"]),
            )
            .await?;
            for (details, name) in tracked.split_terminator('\0').filter_map(|entry| entry.split_once('\t')) {
                if !details.starts_with(SUBMODULE) {
                    listing.files.insert(format!("{prefix}{name}"));
                    listing.staged.insert(format!("{prefix}{name}"), details.trim_end_matches(" 0").into());
                } else if host.stat(&path::join(&git.cwd, &format!("{name}/.git"))).await?.is_some() {
                    listing.has_submodules = true;
                    repositories.push(format!("{prefix}{name}/"));
                }
            }
            for file in untracked.split_terminator('\0').map(|name| format!("{prefix}{name}")) {
                if file.ends_with('/') {
                    repositories.push(file);
                } else if !is_our_state(&file) {
                    listing.files.insert(file.clone());
                    listing.untracked.push(file);
                }
            }
            // A folder that only happens to hold nothing else is followed by its ignored files.
            let ignored: Vec<&str> = ignored.split_terminator('\0').collect();
            let is_ignored_itself = |at: &usize| {
                !ignored[*at].ends_with('/') || ignored.get(at + 1).is_none_or(|next| !next.starts_with(ignored[*at]))
            };
            let names = (0..ignored.len()).filter(is_ignored_itself).map(|at| ignored[at].trim_end_matches('/'));
            listing.ignored.extend(names.map(|name| format!("{prefix}{name}")));
        }
        Err(Failure(format!("the tree holds more than {MAX_REPOSITORIES} repositories")))
    }
}

/// It ignores itself, unless the user has written an ignore file of their own for it.
fn is_our_state(file: &str) -> bool {
    let below = file.split_once(STATE_FOLDER).map(|(_, rest)| rest);
    below.is_some_and(|rest| {
        ["/runs/", "/artifacts/", "/cache/", "/locks/", "/memory.", "/.ignore", "/.gitignore"]
            .iter()
            .any(|state| rest.starts_with(state))
    })
}

/// The path and each folder above it.
pub fn with_folders(file: &str) -> impl Iterator<Item = &str> {
    file.match_indices('/').map(|(at, _)| &file[..at]).chain([file])
}
