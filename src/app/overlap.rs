//! Living beside an extension that Chalin replaces.
//!
//! Pi refuses to start when two extensions register one tool while loading. Ours are offered once
//! the session has started, and a name that is taken by then is left to its owner.

use std::collections::{BTreeMap, BTreeSet};

use super::Call;
use super::commands::COMMANDS;
use super::tools::is_our_tool;
use crate::base::text;
use crate::host::session::{GetInventory, Registration};
use crate::view::{Item, Mark, Screen};

impl Call<'_> {
    /// The names of our tools and commands that others have taken. The first time, the user is told.
    pub(super) async fn taken_names(&self) -> BTreeSet<String> {
        if let Some(taken) = self.app.taken.borrow().clone() {
            return taken;
        }
        let mut overlaps = self.host.request(GetInventory).await.unwrap_or_default();
        overlaps.retain(is_ours_too);
        if !overlaps.is_empty() {
            self.host.show(screen(&overlaps));
        }
        let taken = overlaps.iter().map(shown_name).collect();
        self.app.taken.borrow_mut().insert(taken).clone()
    }
}

/// Pi numbers commands of the same name: `chalin:1`, `chalin:2`.
fn unnumbered(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

fn shown_name(other: &Registration) -> String {
    if other.is_command { format!("/{}", unnumbered(&other.name)) } else { other.name.clone() }
}

fn is_ours_too(other: &Registration) -> bool {
    if other.is_command {
        COMMANDS.iter().any(|ours| ours.name == unnumbered(&other.name))
    } else {
        is_our_tool(&other.name)
    }
}

fn screen(overlaps: &[Registration]) -> Screen {
    let mut by_extension: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for other in overlaps {
        by_extension
            .entry((&other.package, other.package.as_ref().unwrap_or(&other.path)))
            .or_default()
            .push(shown_name(other));
    }
    let items = by_extension.into_iter().map(|((package, source), names)| {
        let removal = package.as_ref().map_or_else(
            || format!("Remove it: stop loading {source}"),
            |package| format!("Remove it: pi remove {package}"),
        );
        Item::new(Mark::Attention, format!("{source} also has {}", text::list(names))).detail(removal)
    });
    Screen::warning("Chalin overlaps with an extension that it replaces")
        .list("", items)
        .text("Until then it does that part in Chalin's place, and Pi numbers the commands, as in /chalin:1. Your config and agents stay as they are.")
}
