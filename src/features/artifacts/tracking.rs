//! Which features came with the repository.

use std::cell::RefCell;

use super::FEATURES;
use super::location::{folders_in, state_in_project};
use crate::host::Host;
use crate::host::files::{Entry, Stat};
use crate::kernel::layout::Layout;

/// Remembers git's answer for as long as no feature's state has changed, since every route asks.
#[derive(Default)]
pub struct Tracking(RefCell<Option<Known>>);

struct Known {
    files: Vec<String>,
    states: Vec<Option<Entry>>,
    tracked: Vec<String>,
}

impl Tracking {
    /// The folders of the features of which git tracks any file.
    pub async fn tracked(&self, host: &Host, layout: &Layout) -> Vec<String> {
        let features = layout.project_file(FEATURES);
        let mut tracked =
            if layout.in_git { folders_in(host, &features).await.unwrap_or_default() } else { Vec::new() };
        if tracked.is_empty() {
            return tracked;
        }
        let files: Vec<String> = tracked.iter().map(|folder| state_in_project(layout, folder)).collect();
        let Ok(states) = host.request(Stat { paths: files.clone() }).await else { return tracked };
        if let Some(known) = self.0.borrow().as_ref().filter(|known| known.files == files && known.states == states) {
            return known.tracked.clone();
        }
        // Where git cannot tell, every feature counts as someone else's.
        let Some(listed) = host.git(&features, &["ls-files", "-z"]).await else { return tracked };
        // Some file systems change a name's letter case or its accents' encoding.
        let mut tops: Vec<&str> = listed.split_terminator('\0').filter_map(|file| file.split('/').next()).collect();
        tops.dedup();
        tracked.retain(|folder| tops.iter().any(|top| *top == folder || super::names::is_same(top, folder)));
        self.0.replace(Some(Known { files, states, tracked: tracked.clone() }));
        tracked
    }
}
