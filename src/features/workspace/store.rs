//! Our own git repository for one tree, and reading a folder's files into it.
//!
//! It borrows the objects of the user's repository, so it holds only what differs. No attribute or
//! filter applies in it: a file comes back with the very bytes that it had.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::coverage::MAX_UNTRACKED_BYTES;
use super::git::{Failure, Git, null_ended};
use super::listing::{Listing, with_folders};
use super::patch::{Version, Versions};
use super::preparation::Surveys;
use super::turns::{Turn, Turns};
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, MakeFolder, Remove, Stat, WriteMode};
use crate::kernel::layout::Layout;

const RAW_BYTES: &str = "* -text -eol -crlf -ident -filter -working-tree-encoding !diff !merge !conflict-marker-size\n";
const SETTINGS: &[&str] =
    &["core.bare=false", "core.quotePath=false", "merge.directoryRenames=false", "merge.conflictStyle=diff3"];
const ATTRIBUTES: &str = "store/info/attributes";
const IGNORED_INDEX: &str = "ignored-index";

pub struct Store {
    pub(super) host: Host,
    /// Holds the repository, its indexes and the worktrees.
    pub(super) folder: String,
    pub(super) tree: String,
    /// Sets its scratch files apart from those of other runs.
    token: u32,
    scratch_count: Cell<u32>,
    pub(super) surveys: Surveys,
}

/// What the store knows of the files in one folder.
pub struct Index {
    pub(super) git: Git,
    host: Host,
}

impl Store {
    /// Makes its folder. It cannot be used before it has been set up.
    pub(super) async fn in_cache(host: &Host, layout: &Layout) -> Result<Self, Failure> {
        let folder = layout.cache_folder();
        host.request(MakeFolder { path: folder.clone(), private: true }).await?;
        Ok(Self {
            host: host.clone(),
            folder: host.resolve(&folder).await?.path,
            tree: layout.tree.clone(),
            token: host.random(),
            scratch_count: Cell::default(),
            surveys: Surveys::default(),
        })
    }

    pub(super) async fn exists(&self) -> Result<bool, Failure> {
        Ok(self.host.stat(&self.file(ATTRIBUTES)).await?.is_some())
    }

    pub(super) async fn set_up(&self, layout: &Layout, turns: &Turns) -> Result<(), Failure> {
        let host = &self.host;
        let query =
            if layout.in_git { &["rev-parse", "--git-common-dir", "--show-object-format"][..] } else { &["version"] };
        let facts = Git::new(host, &layout.tree).run(query).await?;
        let _turn = turns.take(host, self.file("lock"), || {}).await?;
        let (objects, format) = if layout.in_git { facts.trim_end().rsplit_once('\n').unzip() } else { (None, None) };
        if !self.exists().await? {
            // The cache can itself be in a checkout, as when the home folder is one.
            host.write(&self.file(".gitignore"), "*\n".into(), WriteMode::Replace).await?;
            let format = format!("--object-format={}", format.unwrap_or("sha1"));
            Git::new(host, &self.folder).run(&["init", "--quiet", "--bare", "--template=", &format, "store"]).await?;
            host.write(&self.file(ATTRIBUTES), RAW_BYTES.into(), WriteMode::Replace).await?;
        }
        let borrowed = objects
            .map_or_else(String::new, |git_folder| format!("{}/objects\n", path::resolve(&layout.tree, git_folder)));
        let alternates = self.file("store/objects/info/alternates");
        if host.read_text(&alternates, u64::from(u16::MAX)).await.ok().flatten().as_ref() != Some(&borrowed) {
            super::relink::relink_worktrees(self, borrowed.trim_end()).await?;
            host.write(&alternates, borrowed, WriteMode::Replace).await?;
        }
        Ok(())
    }

    pub(super) fn file(&self, name: &str) -> String {
        path::join(&self.folder, name)
    }

    pub(super) fn git(&self) -> Git {
        self.index(&self.folder, "no-index").git
    }

    pub(super) fn index(&self, folder: &str, name: &str) -> Index {
        let git = Git::new(&self.host, folder).with_settings(SETTINGS).with("GIT_DIR", &self.file("store"));
        let git = git
            .with("GIT_WORK_TREE", folder)
            .with("GIT_INDEX_FILE", &self.file(name))
            .with("GIT_LITERAL_PATHSPECS", "1");
        // The user's config could, for one, have every conflict merged as a union.
        let git = git.with("GIT_CONFIG_GLOBAL", "/dev/null").with("GIT_CONFIG_NOSYSTEM", "1");
        Index { git, host: self.host.clone() }
    }

    pub(super) fn scratch_name(&self) -> String {
        self.scratch_count.set(self.scratch_count.get() + 1);
        format!("scratch-{}-{}", self.token, self.scratch_count.get())
    }

    pub(super) async fn forget(&self, name: &str) {
        self.host.request(Remove { path: self.file(name) }).await.ok();
    }

    /// The index of the main tree, for as long as the turn is held.
    pub(super) async fn main_index<'a>(&self, turns: &'a Turns) -> Result<(Index, Turn<'a>), Failure> {
        let turn = turns.take(&self.host, self.file("lock"), || {}).await?;
        // We hold the turn, so a lock on the index was left by a process that was killed.
        self.forget("index.lock").await;
        Ok((self.index(&self.tree, "index"), turn))
    }

    /// Reads these ignored files of the main tree. They have an index of their own, so that no worktree
    /// starts from them. The caller holds the turn of the main index.
    pub(super) async fn read_ignored(&self, files: &BTreeSet<String>) -> Result<Versions, Failure> {
        if files.is_empty() {
            return Ok(Versions::new());
        }
        self.forget(&format!("{IGNORED_INDEX}.lock")).await;
        let index = self.index(&self.tree, IGNORED_INDEX);
        index.read(files.iter().map(String::as_str).collect()).await?;
        let mut versions = index.versions().await?;
        let stale = null_ended(versions.keys().filter(|file| !files.contains(*file)));
        if !stale.is_empty() {
            index.remove(stale).await?;
            versions.retain(|file, _| files.contains(file));
        }
        Ok(versions)
    }
}

impl Index {
    /// Reads the listed files anew, and those that it has already. With `prunes` it forgets the others.
    pub async fn refresh(&self, listing: &Listing, prunes: bool) -> Result<(), Failure> {
        let known = self.git.run(&["ls-files", "-z"]).await?;
        let known: BTreeSet<&str> = known.split_terminator('\0').collect();
        let unlisted = null_ended(
            known
                .iter()
                .filter(|file| listing.too_large.contains(**file) || (prunes && !listing.files.contains(**file))),
        );
        if !unlisted.is_empty() {
            self.remove(unlisted).await?;
        }
        if !known.is_empty() {
            self.update().await?;
        }
        self.admit(listing, &known).await
    }

    /// Reads anew those of its files that have changed.
    pub async fn update(&self) -> Result<(), Failure> {
        self.git.run(&["add", "--update"]).await.map(drop)
    }

    /// Reads the listed files, but for those that are `known`.
    pub async fn admit(&self, listing: &Listing, known: &BTreeSet<&str>) -> Result<(), Failure> {
        let untracked = listing.untracked.iter().map(String::as_str).filter(|file| !known.contains(file));
        let sizes =
            self.stat(untracked).await?.into_iter().flatten().filter(|entry| !entry.is_link).map(|entry| entry.size);
        if sizes.sum::<u64>() > MAX_UNTRACKED_BYTES {
            return Err(Failure(format!(
                "the tree has more than {} MB of files that git neither tracks nor ignores",
                MAX_UNTRACKED_BYTES >> 20
            )));
        }
        self.read(listing.files.iter().map(String::as_str).filter(|file| !known.contains(file)).collect()).await
    }

    /// Reads these files anew, whether or not git ignores them, and forgets those that are gone.
    pub async fn read(&self, files: Vec<&str>) -> Result<(), Failure> {
        const UPDATE: [&str; 6] = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        if files.is_empty() || self.git.feed(&UPDATE, null_ended(&files)).await.is_ok() {
            return Ok(());
        }
        // Git refuses a path that has become a folder, or that leads through what has become a link.
        let paths: BTreeSet<&str> = files.iter().flat_map(|file| with_folders(file)).collect();
        let entries = paths.iter().copied().zip(self.stat(paths.iter().copied()).await?);
        let leaves: BTreeSet<&str> = entries
            .filter(|(_, it)| it.as_ref().is_some_and(|it| it.is_link || it.kind == EntryKind::File))
            .map(|(path, _)| path)
            .collect();
        let (there, gone): (Vec<&str>, Vec<&str>) =
            files.iter().partition(|file| with_folders(file).find(|path| leaves.contains(path)) == Some(file));
        self.remove(null_ended(gone)).await?;
        self.git.feed(&UPDATE, null_ended(there)).await.map(drop)
    }

    pub(super) async fn remove(&self, null_ended_files: String) -> Result<(), Failure> {
        self.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], null_ended_files).await.map(drop)
    }

    pub async fn versions(&self) -> Result<Versions, Failure> {
        Ok(parse_versions(&self.git.run(&["ls-files", "-z", "--stage"]).await?))
    }

    /// Reads one file anew.
    pub async fn version_of(&self, file: &str) -> Result<Version, Failure> {
        self.read(vec![file]).await?;
        Ok(parse_versions(&self.git.run(&["ls-files", "-z", "--stage", "--", file]).await?).remove(file))
    }

    pub async fn write_tree(&self) -> Result<String, Failure> {
        self.git.word(&["write-tree"]).await
    }

    pub(super) async fn stat(&self, files: impl Iterator<Item = &str>) -> Result<Vec<Option<Entry>>, Failure> {
        Ok(self.host.request(Stat { paths: files.map(|file| path::join(&self.git.cwd, file)).collect() }).await?)
    }
}

pub(super) fn parse_versions(staged: &str) -> Versions {
    let entries = staged.split_terminator('\0').filter_map(|entry| entry.split_once(" 0\t"));
    entries.map(|(version, file)| (file.to_owned(), version.to_owned())).collect()
}
