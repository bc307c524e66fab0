//! From what has changed around a call to the records of its checkpoint.

use super::journal::Event;
use crate::base::{path, text};
use crate::features::workspace::patch::Patch;
use crate::features::workspace::sampling::Sampler;
use crate::features::workspace::{Findings, is_by_product};
use crate::host::Host;
use crate::host::files::Stat;
use crate::kernel::layout::Layout;

/// A note on those of a command's targets that are outside the project.
pub fn elsewhere(layout: &Layout, targets: &[&str]) -> Option<Event> {
    let places = [&layout.tree, &layout.facts.temp_dir, "/tmp", "/dev"];
    let outside = targets.iter().filter(|file| !places.iter().any(|place| path::is_within(place, file)));
    let files = text::short_list(outside.map(|file| layout.display(file)), 8);
    (!files.is_empty()).then(|| Event::Note(format!("Outside the project, and so not covered: {files}.")))
}

/// The look after a command is taken while the user may already be saving again. A file's own time tells that.
pub async fn leave_out_later_saves(
    host: &Host,
    layout: &Layout,
    findings: &mut Findings,
    sampler: &Sampler<'_>,
    ended_at: u64,
) {
    let saved_later = async |patch: &Patch| -> Vec<String> {
        let paths = patch.paths().map(|file| path::join(&layout.tree, file)).collect();
        let entries = host.request(Stat { paths }).await.unwrap_or_default();
        // A time that has yet to come is that of another machine's clock.
        let since_end = (ended_at + 1) as f64..(host.now() + 1) as f64;
        let late = patch
            .paths()
            .zip(entries)
            .filter(|(_, it)| it.as_ref().is_some_and(|it| since_end.contains(&it.changed_at)));
        late.map(|(file, _)| file.to_owned()).collect()
    };
    for patch in &mut findings.unpinned {
        saved_later(patch).await.iter().for_each(|file| drop(patch.0.remove(file)));
    }
    let Some(last) = findings.pinned.last_mut() else { return };
    let mut mixed = Patch::default();
    for file in saved_later(last).await {
        let Some((before, after)) = last.0.remove(&file) else { continue };
        match sampler.version_at_end(&file, &before).await {
            Some(left) => last.0.extend((left != before).then_some((file, (before, left)))),
            None => mixed.0.extend([(file, (before, after))]),
        }
    }
    findings.unpinned.push(mixed);
}

/// `has_news` says whether the prompt has a checkpoint already. What is only worth a note does not start one.
pub async fn events_of_command(findings: Findings, sampler: &Sampler<'_>, has_news: bool) -> Vec<Event> {
    let Findings { pinned, unpinned, unkept, has_changed_unkept, commits, staged } = findings;
    let mut changes = sampler.split(&pinned).await;
    for mut patch in unpinned {
        patch.0.retain(|file, _| !is_by_product(file));
        changes.extend((!patch.is_empty()).then_some((false, patch)));
    }
    let mut events = events_of(changes);
    let is_news = !events.is_empty() || has_news;
    if has_changed_unkept || (is_news && !unkept.is_empty()) {
        let note = format!("Changed, and too large for undo to keep: {}.", text::short_list(unkept, 20));
        events.push(if has_changed_unkept { Event::Missed(note) } else { Event::Note(note) });
    }
    if is_news && !commits.is_empty() {
        events.push(Event::Note(format!("Undo takes back no commit. HEAD came to: {}.", text::list(commits))));
    }
    if is_news && !staged.is_empty() {
        let files = text::short_list(staged, 20);
        events.push(Event::Note(format!("Undo leaves git's index as it is. That has changed for: {files}.")));
    }
    events
}

/// Takes each change with whether it is the call's own.
pub fn events_of(changes: Vec<(bool, Patch)>) -> Vec<Event> {
    changes.into_iter().map(|(is_own, it)| if is_own { Event::Changed(it) } else { Event::Unpinned(it) }).collect()
}
