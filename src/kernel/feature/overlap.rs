//! Living beside an extension that Chalin replaces.
//!
//! Pi refuses to start when two extensions register one tool while loading. Ours are offered once
//! the session has started, and a name that is taken by then is left to its owner.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Context, Session};
use crate::base::text;
use crate::host::session::{GetInventory, Registration};
use crate::view::{Item, Mark, Screen};

/// The names of our tools and commands that others have taken. The first time, the user is told.
pub async fn taken_names(cx: &Context) -> BTreeSet<String> {
    if let Some(taken) = cx.session.taken.borrow().clone() {
        return taken;
    }
    let mut overlaps = cx.host.request(GetInventory).await.unwrap_or_default();
    overlaps.retain(|other| is_ours_too(&cx.session, other));
    if !overlaps.is_empty() {
        cx.host.show(screen(&overlaps));
    }
    let taken = overlaps.iter().map(shown_name).collect();
    cx.session.taken.borrow_mut().insert(taken).clone()
}

/// Pi numbers commands of the same name: `chalin:1`, `chalin:2`.
fn unnumbered(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

fn shown_name(other: &Registration) -> String {
    if other.is_command { format!("/{}", unnumbered(&other.name)) } else { other.name.clone() }
}

fn is_ours_too(session: &Session, other: &Registration) -> bool {
    if other.is_command {
        session.commands().any(|ours| ours.spec.name == unnumbered(&other.name))
    } else {
        session.tool(&other.name).is_some()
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
