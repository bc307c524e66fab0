//! Which features came with the project, and what they would run.

use std::cell::RefCell;

use super::feature::Feature;
use super::location::{folders_in, state_in_project};
use super::{Artifacts, FEATURES};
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
    /// The folders of the features of which any file came with the project.
    pub async fn tracked(&self, host: &Host, layout: &Layout) -> Vec<String> {
        let features = layout.project_file(FEATURES);
        let mut tracked =
            if layout.can_tell_origin() { folders_in(host, &features).await.unwrap_or_default() } else { Vec::new() };
        if tracked.is_empty() {
            return tracked;
        }
        let files: Vec<String> = tracked.iter().map(|folder| state_in_project(layout, folder)).collect();
        let Ok(states) = host.request(Stat { paths: files.clone() }).await else { return tracked };
        if let Some(known) = self.0.borrow().as_ref().filter(|known| known.files == files && known.states == states) {
            return known.tracked.clone();
        }
        // Where git cannot tell, every feature counts as someone else's.
        let Some(listed) = layout.brought_files(host, FEATURES, &[]).await else { return tracked };
        // Some file systems change a name's letter case or its accents' encoding.
        let mut tops: Vec<&str> = listed.iter().filter_map(|file| file.split('/').next()).collect();
        tops.dedup();
        tracked.retain(|folder| tops.iter().any(|top| *top == folder || super::names::is_same(top, folder)));
        self.0.replace(Some(Known { files, states, tracked: tracked.clone() }));
        tracked
    }
}

/// The commands of these features' contracts, each with its feature's folder. A state that cannot be read runs nothing.
pub async fn commands_in(host: &Host, layout: &Layout, folders: &[String]) -> Vec<(String, String)> {
    let artifacts = Artifacts { host, layout, ignored: &[], distrust: "", turns: Default::default() };
    let mut commands = Vec::new();
    for folder in folders {
        if let Ok(Some(state)) = artifacts.read_document(&state_in_project(layout, folder)).await {
            let feature = Feature::read(folder.clone(), String::new(), &state);
            commands.extend(feature.commands().into_iter().map(|command| (folder.clone(), command)));
        }
    }
    commands
}
