//! The files of a tree, as git prints them. They stay in a few long strings, since there may be
//! hundreds of thousands.

use std::collections::BTreeSet;

use futures::future::join;

use super::{git, walk};
use crate::host::Host;
use crate::kernel::layout::Layout;

/// Finding deleted files takes git longer than all the rest. Up to this size of its list, some
/// 20,000 paths, that is little time.
const ALWAYS_EXACT_BYTES: usize = 1 << 20;

pub struct Listing {
    /// Lines as from `git ls-files -t`: a tag, a space and a path, in which odd characters are escaped.
    present: [String; 2],
    deleted: String,
    /// If not, it may hold tracked files that were deleted.
    pub is_exact: bool,
    /// What a reader must know about its limits, as whole lines.
    pub note: String,
}

impl Listing {
    pub async fn scan(host: &Host, layout: &Layout, must_be_exact: bool) -> Result<Self, String> {
        if layout.in_git
            && let Some(listing) = Self::of_checkout(host, &layout.tree, must_be_exact).await
        {
            return Ok(listing);
        }
        let walked = walk::files(host, &layout.tree).await;
        let (lines, note) = walked.map_err(|error| format!("The project's folder could not be read ({error})."))?;
        Ok(Self { present: [lines, String::new()], deleted: String::new(), is_exact: true, note })
    }

    /// The tracked files cross the bridge while git still looks for the others.
    async fn of_checkout(host: &Host, tree: &str, must_be_exact: bool) -> Option<Self> {
        let list = async |options: &[&str]| git::run(host, tree, &[&["ls-files", "-t"], options].concat()).await;
        let (untracked, tracked) = join(list(&["--others", "--exclude-standard"]), async {
            let tracked = list(&["--cached", "--recurse-submodules"]).await?;
            let is_exact = must_be_exact || tracked.len() <= ALWAYS_EXACT_BYTES;
            Some((tracked, if is_exact { list(&["--deleted"]).await? } else { String::new() }, is_exact))
        })
        .await;
        let (tracked, deleted, is_exact) = tracked?;
        Some(Self { present: [tracked, untracked?], deleted, is_exact, note: String::new() })
    }

    /// Sorted. A path that ends in a slash is a folder that was not looked into.
    pub fn files(&self) -> Vec<&str> {
        let [tracked, untracked] = &self.present;
        let deleted: BTreeSet<&str> = paths(&self.deleted).collect();
        let mut files: Vec<&str> = paths(tracked).filter(|file| !deleted.contains(file)).collect();
        files.extend(paths(untracked));
        files.sort();
        // A file in conflict is listed once for each side.
        files.dedup();
        files
    }
}

fn paths(lines: &str) -> impl Iterator<Item = &str> {
    // `S` is for a file that a sparse checkout leaves out.
    let named = lines.split_terminator('\n').filter(|line| !line.starts_with('S')).filter_map(|line| line.get(2..));
    named.map(|file| file.strip_prefix('"').and_then(|quoted| quoted.strip_suffix('"')).unwrap_or(file))
}

/// The paths that start with `prefix`. `files` must be sorted.
pub fn starting_with<'a, 'b>(files: &'a [&'b str], prefix: &str) -> &'a [&'b str] {
    let rest = &files[files.partition_point(|file| *file < prefix)..];
    &rest[..rest.partition_point(|file| file.starts_with(prefix))]
}

/// A folder as a range of the sorted paths, so that no tree is ever built.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    /// The folder's path with its last slash, or empty for the root.
    pub path: &'a str,
    /// All below it.
    pub files: &'a [&'a str],
}

impl<'a> Folder<'a> {
    /// Its folders, and the names of its own files.
    pub fn entries(self) -> (Vec<Self>, Vec<&'a str>) {
        let (mut folders, mut names, mut rest) = (Vec::new(), Vec::new(), self.files);
        while let Some(first) = rest.first() {
            let name = &first[self.path.len()..];
            let folder = name.find('/').map(|at| self.at(&first[..=self.path.len() + at]));
            rest = &rest[folder.map_or(1, |folder| folder.files.len())..];
            match folder {
                Some(folder) => folders.push(folder),
                None if name.is_empty() => {}
                None => names.push(name),
            }
        }
        (folders, names)
    }

    pub fn at(self, path: &'a str) -> Self {
        Self { path, files: starting_with(self.files, path) }
    }

    pub fn has(self, name: &str) -> bool {
        self.files.binary_search(&[self.path, name].concat().as_str()).is_ok()
    }
}
