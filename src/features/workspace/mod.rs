//! The files that steps work on: who may write to them now, what really changed, worktrees for
//! writers that run at once, and merging and undoing their work.
//!
//! File contents are kept in a git repository of our own in the user's cache, byte for byte. The
//! user's repository is only read, but for the registration of a worktree while it exists. On a host
//! without processes they are kept as plain copies, and there are no worktrees.

mod apply;
pub mod attribution;
mod authorship;
pub mod changes;
pub mod checkpoint_files;
mod comparison;
mod contents;
mod copies;
mod coverage;
mod git;
mod git_contents;
pub mod glance;
mod health;
mod holding;
pub mod ledger;
mod listing;
mod lookout;
mod losses;
mod manifest_edits;
pub mod merge;
pub mod objects;
pub mod patch;
mod preparation;
pub mod primary;
mod protected;
mod rebuilt;
mod relink;
pub mod relocation;
pub mod sampling;
mod script_text;
pub mod settings;
mod shifting;
mod splitting;
mod stakes;
pub mod starting;
mod store;
pub mod tracker;
mod trees;
mod trials;
mod turns;
mod walker;
mod watch;
mod wording;
pub mod worktree;
mod writers;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use futures::lock::Mutex;

use self::changes::Changes;
pub use self::git::Failure;
pub use self::manifest_edits::note_on_packages;
use self::patch::{Patch, Patches};
use self::store::Store;
pub use self::trials::is_by_product;
pub use self::turns::{Turn, Turns};
pub use self::watch::Findings;
use crate::base::path;
use crate::host::Host;
use crate::host::files::WriteMode;
use crate::kernel::layout::{Layout, STATE_FOLDER, StateError};

/// What all the runs of one Pi share.
#[derive(Default)]
pub struct Shared {
    writers: Turns,
    /// Lets one caller at a time use the store's index of the main tree.
    index: Turns,
    watch: RefCell<watch::Watch>,
    /// Git's own bookkeeping of worktrees is not safe for two changes at once.
    registering: Mutex<()>,
    lookout: lookout::Lookout,
    /// The cache folder whose store is known to be set up, and whether that was for a checkout.
    opened: RefCell<Option<(String, bool)>>,
}

impl Shared {
    /// Tells those who watch commands of a change whose author is known.
    fn take_note(&self, patch: &Patch) {
        self.watch.borrow_mut().take_note(patch);
        self.lookout.watch.borrow_mut().take_note(patch);
    }
}

/// The main tree, for one run or command.
pub struct Workspace<'a> {
    host: &'a Host,
    pub layout: &'a Layout,
    shared: &'a Shared,
    store: Mutex<Option<Result<Rc<Store>, Failure>>>,
    can_isolate: Cell<bool>,
    /// A file that dates from before this was there before the run.
    opened_at: u64,
    /// The entries of git's stash before any step used it, a line each.
    users_stash: OnceCell<String>,
    /// The id of the git tree that stands in for the main tree while a run's changes are held.
    held: RefCell<Option<String>>,
    /// The commit after which worktrees must show no history. Nothing if they share the user's.
    last_commit: RefCell<Option<String>>,
    /// Whether it serves a run. Otherwise it leaves no trace in the project, and does not count as a user of the store.
    is_for_run: bool,
}

impl<'a> Workspace<'a> {
    pub fn new(host: &'a Host, layout: &'a Layout, shared: &'a Shared) -> Self {
        Self {
            host,
            layout,
            shared,
            store: Mutex::default(),
            can_isolate: Cell::default(),
            users_stash: OnceCell::new(),
            held: RefCell::default(),
            last_commit: RefCell::default(),
            opened_at: host.now(),
            is_for_run: true,
        }
    }

    pub fn for_checkpoints(host: &'a Host, layout: &'a Layout, shared: &'a Shared) -> Self {
        Self { is_for_run: false, ..Self::new(host, layout, shared) }
    }

    /// Opened on first use, so that a run that only reads starts no process.
    async fn store(&self) -> Result<Rc<Store>, Failure> {
        self.need_processes()?;
        let mut store = self.store.lock().await;
        match &*store {
            Some(opened) => opened.clone(),
            None => store.insert(self.open_store().await.map(Rc::new)).clone(),
        }
    }

    async fn open_store(&self) -> Result<Store, Failure> {
        let store = Store::in_cache(self.host, self.layout).await?;
        let place = Some((store.folder.clone(), self.layout.in_git));
        // Setting it up starts git, which is too slow for each of the primary agent's calls.
        if self.is_for_run || *self.shared.opened.borrow() != place || !store.exists().await? {
            store.set_up(self.layout, &self.shared.index).await?;
            self.shared.opened.replace(place);
        }
        self.mark_store_as_used().await?;
        Ok(store)
    }

    /// Whoever prunes the store must find the runs that need it.
    async fn mark_store_as_used(&self) -> Result<(), Failure> {
        if self.is_for_run {
            let mark = path::join(&self.layout.cache_folder(), &format!("roots/{}", self.layout.keys.root));
            self.host.write(&mark, String::new(), WriteMode::Append).await?;
        }
        Ok(())
    }

    fn need_processes(&self) -> Result<(), Failure> {
        if self.layout.facts.lacks_processes {
            Err(Failure("this host has no processes, and so no git".into()))
        } else {
            Ok(())
        }
    }

    /// Why work could not be taken out of the main tree again.
    pub async fn check_versions(&self) -> Result<(), Failure> {
        if self.copies().is_some() { Ok(()) } else { self.store().await.map(drop) }
    }

    /// Whether there is a store, and no other `.pi-chalin/` in this tree has used it.
    pub async fn has_store_of_its_own(&self) -> bool {
        let users = self.host.list(&path::join(&self.layout.cache_folder(), "roots")).await.unwrap_or_default();
        let is_there = matches!(self.host.stat(&self.layout.cache_folder()).await, Ok(Some(_)));
        is_there && users.iter().all(|user| user.name == self.layout.keys.root)
    }

    /// The files with their counts of lines.
    pub async fn summarize(&self, patches: &Patches) -> Changes {
        if patches.is_empty() {
            return Changes::default();
        }
        if let Some(copies) = self.copies() {
            return copies.summarize(patches).await;
        }
        match self.store().await {
            Ok(store) => store.summarize(patches).await,
            Err(_) => Changes { partial: true, ..Changes::default() },
        }
    }

    pub async fn diff(&self, patch: &Patch) -> Result<String, Failure> {
        match self.copies() {
            Some(copies) => copies.diff(patch).await,
            None => self.store().await?.diff(patch).await,
        }
    }

    pub async fn save_patch(&self, patch: &Patch, file: &str) -> Result<(), Failure> {
        let store = self.store().await?;
        store.keep(std::slice::from_ref(patch)).await?;
        store.save_patch(patch, file).await
    }

    /// One writer at a time holds the main tree, across routes and Pi processes.
    pub async fn writers_turn(&self, on_wait: impl FnOnce()) -> Result<Turn<'a>, StateError> {
        let state = path::join(&self.layout.tree, STATE_FOLDER);
        // Where no run has ever worked, none can hold the tree.
        let folder = match self.is_for_run || matches!(self.host.stat(&path::join(&state, "locks")).await, Ok(Some(_)))
        {
            true => self.layout.open_lock_folder(self.host).await?,
            false => self.layout.cache_folder(),
        };
        self.shared.writers.take(self.host, path::join(&folder, "writer"), on_wait).await
    }
}

/// Every file of a tree, by its path in it. Nothing if there are too many to list without git.
pub async fn files(host: &Host, layout: &Layout) -> Option<BTreeSet<String>> {
    match listing::Listing::of_tree(host, layout).await {
        Ok(listing) => Some(listing.files),
        Err(_) => Some(comparison::walk(host, &layout.tree).await?.into_keys().collect()),
    }
}
