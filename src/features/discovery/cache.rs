//! Keeps answers until the tree changes. Only a scan can tell that it has not, so each call makes
//! one, or shares one that began after it asked.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use futures::lock::{Mutex, OwnedMutexGuard};

use super::index::{Bounds, Index};
use super::listing::Listing;
use super::snapshot::Snapshot;
use crate::host::Host;
use crate::kernel::layout::Layout;

/// Worktrees come and go, so the one that was asked about longest ago makes room.
const MAX_TREES: usize = 8;

#[derive(Default)]
pub struct Cache {
    /// By working folder, the latest last.
    trees: RefCell<Vec<(String, Arc<Mutex<Known>>)>>,
    /// How many calls have asked. It orders calls and scans where a clock would be too coarse.
    asked: Cell<u64>,
}

#[derive(Default)]
struct Known {
    listing: Listing,
    /// The last call that had asked when the scan began.
    good_for: u64,
    index: Option<Index>,
    snapshot: Option<Snapshot>,
}

impl Cache {
    pub async fn index(&self, host: &Host, layout: &Layout, bounds: Bounds) -> Result<String, String> {
        let mut must_be_exact = false;
        loop {
            let known = &mut *self.scanned(host, layout, must_be_exact).await?;
            let kept = known.index.take().filter(|index| index.bounds == bounds);
            let index = known.index.insert(kept.unwrap_or_else(|| Index::of(&known.listing, bounds)));
            if known.listing.is_exact || index.is_on_disk(host, &layout.tree).await {
                return Ok(index.text.clone());
            }
            must_be_exact = true;
        }
    }

    pub async fn snapshot(&self, host: &Host, layout: &Layout) -> Result<String, String> {
        let known = &mut *self.scanned(host, layout, true).await?;
        let snapshot = match known.snapshot.take() {
            Some(kept) if kept.is_current(host, &layout.tree).await => kept,
            _ => Snapshot::of(host, layout, &known.listing).await,
        };
        Ok(known.snapshot.insert(snapshot).text.clone())
    }

    async fn scanned(
        &self,
        host: &Host,
        layout: &Layout,
        must_be_exact: bool,
    ) -> Result<OwnedMutexGuard<Known>, String> {
        let call = self.asked.get() + 1;
        self.asked.set(call);
        let mut known = self.tree(&layout.facts.cwd).lock_owned().await;
        if known.good_for < call || (must_be_exact && !known.listing.is_exact) {
            // Lets the steps that ask in the same moment get in line.
            host.sleep(1).await;
            let good_for = self.asked.get();
            let listing = Listing::scan(host, layout, must_be_exact || known.listing.has_deletions()).await?;
            if !listing.has_same_files(&known.listing) {
                (known.index, known.snapshot) = (None, None);
            }
            (known.listing, known.good_for) = (listing, good_for);
        }
        Ok(known)
    }

    fn tree(&self, cwd: &str) -> Arc<Mutex<Known>> {
        let mut trees = self.trees.borrow_mut();
        let at = trees.iter().position(|(folder, _)| folder == cwd);
        let known = at.map(|at| trees.remove(at).1).unwrap_or_default();
        if trees.len() == MAX_TREES {
            trees.remove(0);
        }
        trees.push((cwd.into(), known.clone()));
        known
    }
}
