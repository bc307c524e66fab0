//! Looking at the whole tree around the primary agent's commands, at about the cost of `git status`.
//!
//! The versions of all kept files stay in memory, and an index of our own tells which to read again. Only
//! the first look, and one that meets something that it cannot judge, survey the tree anew.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures::future::{join, try_join};

use super::Workspace;
use super::coverage::{self, Coverage, Files, MAX_FILE_BYTES, MAX_UNTRACKED_BYTES};
use super::git::{Failure, Git, null_ended};
use super::listing::{Listing, with_folders};
use super::patch::{Patch, Versions};
use super::rebuilt::is_named_like_output;
use super::store::{Index, Store, parse_versions};
use super::trials::is_by_product;
use super::turns::Turns;
use super::walker::Walker;
use super::watch::{Snapshot, Watch};
use crate::base::{path, text};
use crate::host::files::Entry;

const INDEX: &str = "watched-index";
const LOCK: &str = "watched-lock";
const MAX_FILES: usize = 200_000;
const MAX_ENTRIES_WITHOUT_GIT: usize = 50_000;
/// Beyond this many new entries, a survey decides which are kept.
const MAX_NEWCOMERS: usize = 200;
/// An ignored log that grows past this is not kept, or each look would store it again.
const MAX_LOG_BYTES: u64 = 1 << 20;
const RETRY_MS: u64 = 60_000;

#[derive(Default)]
pub struct Lookout {
    pub(super) watch: RefCell<Watch>,
    /// Other Pis in the same tree use the index too.
    turns: Turns,
    /// The index as the last look left it. Nothing if the snapshot cannot be trusted to agree with it.
    index_stamp: RefCell<Option<String>>,
    /// The folders that the last survey has met, and in which it kept nothing.
    surveyed: RefCell<BTreeSet<String>>,
    /// Why the last survey failed, and when.
    failure: RefCell<Option<(u64, Failure)>>,
    /// Whether the last look has read the user's index and HEAD.
    has_read_git: Cell<bool>,
    /// How many looks have ended.
    pub(super) count: Cell<u64>,
}

impl Lookout {
    pub(super) fn is_warm(&self) -> bool {
        self.index_stamp.borrow().is_some()
    }
}

impl Workspace<'_> {
    pub(super) fn holds_home(&self) -> bool {
        path::is_within(&self.layout.tree, &self.layout.facts.home)
    }

    /// Hands what has changed since the last look to the commands in flight. `with_git` adds the user's index and HEAD.
    pub(super) async fn look_out(&self, with_git: bool) -> Result<(), Failure> {
        let lookout = &self.shared.lookout;
        if self.holds_home() {
            return Err(Failure("the home folder is too large to be watched".into()));
        }
        let store = self.store().await?;
        let _turn = lookout.turns.take(self.host, store.file(LOCK), || {}).await?;
        if let Some((at, failure)) = lookout.failure.borrow().clone()
            && self.host.now().abs_diff(at) < RETRY_MS
        {
            return Err(failure);
        }
        // We hold the turn, so a lock on the index was left by a process that was killed.
        store.forget(&format!("{INDEX}.lock")).await;
        let index = store.index(&self.layout.tree, INDEX);
        let is_in_step = lookout.index_stamp.take() == Some(self.stamp_of_index(&store).await?);
        let is_for_command = !lookout.watch.borrow().commands().is_empty();
        let with_git = self.layout.in_git && (with_git || (is_for_command && lookout.has_read_git.get()));
        let changes = async {
            let quick = if is_in_step { self.changes_in(&index).await.ok().flatten() } else { None };
            match quick {
                Some(found) => Ok(found),
                None => self.survey(&index).await,
            }
        };
        let (changes, (staged, head)) = join(changes, self.state_of_git(with_git)).await;
        let (patch, coverage) =
            changes.inspect_err(|failure| drop(lookout.failure.replace(Some((self.host.now(), failure.clone())))))?;
        let now = Snapshot { versions: Versions::new(), coverage, staged, head };
        self.advance(&store, patch, now, with_git).await?;
        lookout.index_stamp.replace(Some(self.stamp_of_index(&store).await?));
        lookout.count.set(lookout.count.get() + 1);
        Ok(())
    }

    async fn stamp_of_index(&self, store: &Store) -> Result<String, Failure> {
        let entry = self.host.stat(&store.file(INDEX)).await?;
        Ok(format!("{} {:?}", store.folder, entry.as_ref().map(coverage::stamp)))
    }

    /// Reads a file that an edit has changed, so that the look before the next command need not. It may do nothing.
    pub async fn catch_up_on(&self, file: &str) -> Option<()> {
        let lookout = &self.shared.lookout;
        let is_due = || {
            let watch = lookout.watch.borrow();
            let is_kept =
                watch.last.as_ref().is_some_and(|it| it.versions.contains_key(file) && !it.coverage.lacks(file));
            lookout.is_warm() && is_kept && watch.commands().is_empty() && !watch.has_open_edit(file)
        };
        is_due().then_some(())?;
        let store = self.store().await.ok()?;
        let _turn = lookout.turns.take(self.host, store.file(LOCK), || {}).await.ok()?;
        let stamp = self.stamp_of_index(&store).await.ok()?;
        (is_due() && *lookout.index_stamp.borrow() == Some(stamp)).then_some(())?;
        // If this fails halfway, the index no longer has the stamp, and the next look surveys the tree.
        let now = store.index(&self.layout.tree, INDEX).version_of(file).await.ok()?;
        let stamp = self.stamp_of_index(&store).await.ok()?;
        let mut watch = lookout.watch.borrow_mut();
        if watch.commands().is_empty() {
            watch.take_note(&Patch([(file.into(), (None, now))].into()));
            lookout.index_stamp.replace(Some(stamp));
        }
        Some(())
    }

    /// Makes `now`, with the versions that the patch leads to, the last snapshot.
    async fn advance(&self, store: &Store, patch: Patch, mut now: Snapshot, with_git: bool) -> Result<(), Failure> {
        let Lookout { watch, has_read_git, .. } = &self.shared.lookout;
        if has_read_git.replace(with_git) != with_git
            && let Some(last) = &mut watch.borrow_mut().last
        {
            last.staged.clone_from(&now.staged);
            last.head.clone_from(&now.head);
        }
        self.hand_out(store, watch, patch.clone(), &now).await?;
        let mut watch = watch.borrow_mut();
        now.versions = watch.last.take().unwrap_or_default().versions;
        patch.apply_to(&mut now.versions);
        watch.last = Some(now);
        Ok(())
    }

    async fn state_of_git(&self, is_wanted: bool) -> (Versions, String) {
        if !is_wanted {
            return Default::default();
        }
        let git = Git::new(self.host, &self.layout.tree);
        let (staged, head) = join(git.run(&["ls-files", "-z", "--stage"]), self.head()).await;
        (parse_versions(&staged.unwrap_or_default()), head)
    }

    /// What the index lacks. A folder of which it has nothing is one entry.
    async fn strangers_to(&self, index: &Index) -> Result<Vec<String>, Failure> {
        let listed = index.git.run(&["ls-files", "-z", "--others", "--directory", "--no-empty-directory"]).await?;
        Ok(listed.split_terminator('\0').map(|name| name.trim_end_matches('/').to_owned()).collect())
    }

    /// The new files among these paths. Nothing if it takes a survey to tell which of them are kept.
    async fn newcomers(&self, strangers: &[String], coverage: &mut Coverage) -> Option<Files> {
        let unknown: Vec<&String> = strangers.iter().filter(|name| !coverage.lacks(name)).collect();
        let places = coverage::entries(self.host, &self.layout.tree, unknown.into_iter()).await.ok()?;
        let surveyed = self.shared.lookout.surveyed.borrow().clone();
        let needs_git = |folder: &str| {
            let name = path::file_name(folder);
            let is_doubtful = self.layout.in_git && (name == ".git" || is_named_like_output(name));
            is_doubtful && !with_folders(folder).any(|it| surveyed.contains(it))
        };
        let tree = &self.layout.tree;
        Walker { host: self.host, tree, coverage, most_entries: MAX_NEWCOMERS, needs_git: &needs_git }
            .files_at(places)
            .await
    }

    /// What has changed since the last snapshot, and what is kept now. Nothing if that takes a survey.
    async fn changes_in(&self, index: &Index) -> Result<Option<(Patch, Coverage)>, Failure> {
        let watch = &self.shared.lookout.watch;
        let (touched, strangers) =
            try_join(index.git.run(&["diff-files", "-z", "--name-only"]), self.strangers_to(index)).await?;
        let mut coverage = watch.borrow().last.as_ref().map(|last| last.coverage.clone()).unwrap_or_default();
        let unkept = coverage::entries(self.host, &self.layout.tree, coverage.unkept.keys()).await?;
        coverage.unkept = unkept.into_iter().map(|(name, entry)| (name, coverage::stamp(&entry))).collect();
        let Some(newcomers) = self.newcomers(&strangers, &mut coverage).await else { return Ok(None) };

        let mut files: BTreeSet<String> = touched.split_terminator('\0').map(str::to_owned).collect();
        let mut present = coverage::entries(self.host, &self.layout.tree, files.iter()).await?;
        let is_long_log = |(file, entry): &mut (String, Entry)| {
            entry.size > MAX_LOG_BYTES && is_by_product(file) && coverage.kept_ignored.contains(file)
        };
        let logs: Vec<String> = present.extract_if(.., is_long_log).map(|(file, _)| file).collect();
        if !logs.is_empty() {
            index.remove(null_ended(&logs)).await?;
            files.retain(|file| !logs.contains(file));
            coverage.passed_over.extend(logs);
        }
        let new: Vec<String> = newcomers.iter().map(|(file, _)| file.clone()).collect();
        present.extend(newcomers);
        let needs_survey = present.iter().any(|(_, entry)| entry.size > MAX_FILE_BYTES && !entry.is_link);
        if needs_survey {
            return Ok(None);
        }
        coverage.keep_smallest(present, u64::MAX);
        files.extend(new.iter().cloned());
        // The edit records its own file, which the next look reads.
        files.retain(|file| !watch.borrow().has_open_edit(file));
        let (now, ignored) = join(self.read_again(index, &files), self.ignored_among(&new)).await;
        coverage.kept_ignored.extend(ignored);
        let watch = watch.borrow();
        let known = |file: &String| Some((file.clone(), watch.last.as_ref()?.versions.get(file)?.clone()));
        Ok(Some((Patch::between(&files.iter().filter_map(known).collect(), &now?), coverage)))
    }

    async fn read_again(&self, index: &Index, files: &BTreeSet<String>) -> Result<Versions, Failure> {
        if files.is_empty() {
            return Ok(Versions::new());
        }
        index.read(files.iter().map(String::as_str).collect()).await?;
        let named = files.iter().map(String::as_str).filter(|_| files.len() <= MAX_NEWCOMERS);
        let args: Vec<&str> = ["ls-files", "-z", "--stage", "--"].into_iter().chain(named).collect();
        let mut versions = parse_versions(&index.git.run(&args).await?);
        versions.retain(|file, _| files.contains(file));
        Ok(versions)
    }

    async fn ignored_among(&self, files: &[String]) -> Vec<String> {
        if files.is_empty() || !self.layout.in_git {
            return Vec::new();
        }
        let git = Git::new(self.host, &self.layout.tree);
        let output = git.allowing(&["check-ignore", "-z", "--stdin"], null_ended(files), 1).await;
        output.map(|it| it.stdout.split_terminator('\0').map(str::to_owned).collect()).unwrap_or_default()
    }

    /// Decides anew which files are kept, and reads them.
    async fn survey(&self, index: &Index) -> Result<(Patch, Coverage), Failure> {
        let lookout = &self.shared.lookout;
        let (mut listing, mut coverage) = self.kept_files().await?;
        let prunes = lookout.watch.borrow().commands().is_empty();
        listing.files.extend(coverage.kept_ignored.iter().cloned());
        if index.refresh(&listing, prunes).await.is_err() {
            // An ignored file that cannot be read must not keep the rest of the tree from being watched.
            let ignored = std::mem::take(&mut coverage.kept_ignored);
            listing.files.retain(|file| !ignored.contains(file));
            let entries = coverage::entries(self.host, &self.layout.tree, ignored.iter()).await?;
            coverage.unkept.extend(entries.into_iter().map(|(file, entry)| (file, coverage::stamp(&entry))));
            index.refresh(&listing, prunes).await?;
        }
        drop(listing);
        let (versions, strangers) = try_join(index.versions(), self.strangers_to(index)).await?;
        lookout.surveyed.replace(strangers.iter().cloned().collect());
        // This notes the folders that tools have made. New files are left to the next look.
        self.newcomers(&strangers, &mut coverage).await;
        let now = Snapshot { versions, ..Snapshot::default() };
        let mut watch = lookout.watch.borrow_mut();
        if watch.last.is_none() {
            watch.last = Some(now);
            return Ok((Patch::default(), coverage));
        }
        Ok((watch.changes_up_to(&now), coverage))
    }

    async fn kept_files(&self) -> Result<(Listing, Coverage), Failure> {
        let Self { host, layout, .. } = *self;
        let too_many = |most: usize| Failure(format!("the project has more than {} files", text::grouped(most as u64)));
        if layout.in_git {
            let mut listing = Listing::of_tree(host, layout).await?;
            if listing.files.len() > MAX_FILES {
                return Err(too_many(MAX_FILES));
            }
            let mut coverage = Coverage::limit_untracked(host, &layout.tree, &mut listing).await?;
            coverage.add_ignored(host, layout, &listing).await?;
            return Ok((listing, coverage));
        }
        let mut coverage = Coverage::default();
        coverage.passed_over.extend(path::below(&layout.tree, &layout.trees_folder()).map(str::to_owned));
        let top = Vec::from_iter(host.stat(&layout.tree).await?.map(|entry| (String::new(), entry)));
        let most_entries = MAX_ENTRIES_WITHOUT_GIT;
        let walker = Walker { host, tree: &layout.tree, coverage: &mut coverage, most_entries, needs_git: &|_| false };
        let found = walker.files_at(top).await.ok_or_else(|| too_many(most_entries))?;
        let files = coverage.keep_smallest(found, MAX_UNTRACKED_BYTES);
        let too_large = coverage.unkept.keys().cloned().collect();
        Ok((Listing { files, too_large, ..Listing::default() }, coverage))
    }
}
