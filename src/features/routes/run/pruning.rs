//! Keeping the stored versions of files, of all projects together, under one size.
//!
//! What no journal names goes first, and then what only the oldest runs and checkpoints name. A store is pruned under its lock and
//! while none of its runs is live, so nothing can come to need an object while it is removed.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{self, HistoryError, MAX_JOURNAL_BYTES, Stored};
use super::journal::{FOLDER, Line, Mark};
use super::{claim, packages, sweep};
use crate::base::path;
use crate::features::workspace::checkpoint_files;
use crate::features::workspace::objects::{self, ObjectFile};
use crate::host::files::{HeldLock, Lock, WriteMode};
use crate::host::{Host, HostErrorKind};
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

const MAX_BYTES: u64 = 2 << 30;
const INTERVAL_MS: u64 = 10 * 60_000;
/// A checkpoint that was written more recently may belong to a call that is still running.
const IN_USE_MS: u64 = 60 * 60_000;
/// The time until which an object is needed, if it is never to be pruned.
const ALWAYS: u64 = u64::MAX;

struct IdleStore {
    folder: String,
    _lock: Option<HeldLock>,
    /// Each object that is named, with the end of the latest run that names it.
    needed_until: BTreeMap<String, u64>,
    /// The journals of the runs and checkpoints that may lose their undo, with the objects that they name.
    finished: Vec<(String, BTreeSet<String>)>,
}

/// Called at the end of a run, and after the primary agent has changed files. Does nothing in a project that has no store.
pub async fn prune_if_due(host: &Host, layout: &Layout) {
    if !matches!(host.stat(&layout.cache_folder()).await, Ok(Some(_))) {
        return;
    }
    let stamp = path::resolve(&layout.trees_folder(), "../pruned-at");
    let last: Option<u64> = host.read_lossy(&stamp, 64).await.ok().flatten().and_then(|text| text.parse().ok());
    if last.is_none_or(|last| host.now().abs_diff(last) >= INTERVAL_MS) {
        prune(host, layout).await;
        host.write(&stamp, host.now().to_string(), WriteMode::Replace).await.ok();
    }
}

async fn prune(host: &Host, layout: &Layout) {
    let mut folders = Vec::new();
    let mut total = 0;
    for entry in host.list(&layout.trees_folder()).await.unwrap_or_default().iter().filter(|it| !it.is_link) {
        let folder = path::join(&layout.trees_folder(), &entry.name);
        total += objects::files(host, &folder).await.iter().map(|file| file.bytes).sum::<u64>();
        folders.push(folder);
    }
    if total <= MAX_BYTES {
        return;
    }
    let mut stores = Vec::new();
    let mut candidates: Vec<(u64, usize, ObjectFile, Vec<String>)> = Vec::new();
    for folder in folders {
        let Some(store) = IdleStore::open(host, layout, folder).await else { continue };
        for file in objects::files(host, &store.folder).await {
            let Some(ids) = file.ids(host).await else { continue };
            let until = ids.iter().filter_map(|id| store.needed_until.get(id)).max().copied().unwrap_or(0);
            candidates.extend((until != ALWAYS).then_some((until, stores.len(), file, ids)));
        }
        stores.push(store);
    }
    candidates.sort_by(|a, b| a.0.cmp(&b.0).then(a.2.changed_at.total_cmp(&b.2.changed_at)));
    let mut unindexed = BTreeSet::new();
    for (_, at, file, ids) in candidates {
        if total <= MAX_BYTES {
            return;
        }
        let store = &mut stores[at];
        let is_other_tree = store.folder != layout.cache_folder();
        if is_other_tree && unindexed.insert(at) && objects::forget_indexes(host, &store.folder).await.is_none() {
            return;
        }
        if store.give_up(host, &ids).await.is_some() && file.remove(host).await.is_some() {
            total = total.saturating_sub(file.bytes);
        }
    }
}

/// Whatever looks like an object's id counts, so that no kind of record can be overlooked.
fn ids_in(journal: &str) -> BTreeSet<String> {
    let words = journal.split(|letter: char| !letter.is_ascii_hexdigit());
    words.filter(|word| matches!(word.len(), 40 | 64)).map(str::to_owned).collect()
}

impl IdleStore {
    /// Nothing if it is in use, or if anything about its runs cannot be known.
    async fn open(host: &Host, ours: &Layout, folder: String) -> Option<Self> {
        let lock = match host.hold(Lock { path: path::join(&folder, "lock") }).await {
            Err(error) if error.kind == HostErrorKind::Unsupported => None,
            held => Some(held.ok()?.ok()?),
        };
        let worktrees = host.list(&path::join(&folder, "worktrees")).await.ok()?;
        let worktrees: Vec<String> = worktrees.into_iter().map(|entry| entry.name).collect();
        let mut store = Self { folder, _lock: lock, needed_until: BTreeMap::new(), finished: Vec::new() };
        let mut pinned = BTreeSet::new();
        for root in host.list(&path::join(&store.folder, "roots")).await.ok()? {
            let layout = ours.of_key(host, &root.name).await?;
            store.read_runs(host, &layout, &worktrees, &mut pinned).await?;
        }
        // The tree in use keeps its index, which would take long to make again.
        let keeps_index = store.folder == ours.cache_folder();
        let newest = store.read_checkpoints(host, &mut pinned).await?;
        if !keeps_index && newest.is_some_and(|at| host.now().saturating_sub(at) < IN_USE_MS) {
            return None;
        }
        let pinned = objects::with_all_needed(host, &store.folder, pinned, keeps_index).await?;
        store.needed_until.extend(pinned.into_iter().map(|id| (id, ALWAYS)));
        Some(store)
    }

    /// The newest keeps its undo, and its time is returned.
    async fn read_checkpoints(&mut self, host: &Host, pinned: &mut BTreeSet<String>) -> Option<Option<u64>> {
        let files = checkpoint_files::list(host, &self.folder).await.ok()?;
        let newest = files.iter().map(|file| file.changed_at as u64).max();
        for (at, file) in files.iter().enumerate() {
            let path = checkpoint_files::path_of(&self.folder, &file.name);
            let ids = ids_in(&host.read_lossy(&path, MAX_JOURNAL_BYTES).await.ok()?.unwrap_or_default());
            if at + 1 == files.len() {
                pinned.extend(ids);
            } else {
                self.add_finished(path, ids, file.changed_at as u64);
            }
        }
        Some(newest)
    }

    fn add_finished(&mut self, journal: String, ids: BTreeSet<String>, ended_at: u64) {
        for id in &ids {
            let until = self.needed_until.entry(id.clone()).or_default();
            *until = ended_at.max(*until);
        }
        self.finished.push((journal, ids));
    }

    async fn read_runs(
        &mut self,
        host: &Host,
        layout: &Layout,
        worktrees: &[String],
        pinned: &mut BTreeSet<String>,
    ) -> Option<()> {
        let mut has_met_latest = false;
        for id in history::ids_among(&history::files(host, layout).await.ok()?) {
            if claim::is_taken(host, layout, &id).await {
                return None;
            }
            let run = match Stored::read(host, layout, &id).await {
                Err(HistoryError::Damaged | HistoryError::NotARun) => continue,
                stored => stored.ok()?.state_at_rest(),
            };
            let ids = ids_in(&host.read_lossy(&run.path, MAX_JOURNAL_BYTES).await.ok()??);
            let has_changes = !run.ledger.pieces().is_empty();
            let is_latest =
                has_changes && !run.header.route.is_contender() && !std::mem::replace(&mut has_met_latest, true);
            let is_ours_to_mark = path::is_within(&layout.private_file(FOLDER), &run.path);
            let holds_packages =
                packages::may_check_again(&run) && worktrees.iter().any(|name| name.starts_with(&format!("{id}-")));
            if is_latest
                || holds_packages
                || !is_ours_to_mark
                || sweep::reason_to_keep(&run, worktrees, false).is_some()
            {
                pinned.extend(ids);
            } else if has_changes {
                self.add_finished(run.path, ids, run.last_at);
            }
        }
        Some(())
    }

    /// Marks the journals that name one of these objects, before it goes.
    async fn give_up(&mut self, host: &Host, ids: &[String]) -> Option<()> {
        while let Some(at) = self.finished.iter().position(|(_, named)| ids.iter().any(|id| named.contains(id))) {
            // The line before may be torn.
            let line = format!("\n{}", redact::json_line(&Line::Mark(Mark::Pruned { at: host.now() })));
            host.write(&self.finished[at].0, line, WriteMode::Append).await.ok()?;
            self.finished.swap_remove(at);
        }
        Some(())
    }
}
