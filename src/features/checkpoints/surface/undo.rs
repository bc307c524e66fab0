//! `/chalin undo` and `/chalin redo`.

use std::collections::BTreeSet;

use super::finding::{self, Latest};
use super::settled_project;
use super::telling::News;
use crate::base::text;
use crate::features::checkpoints::change::Change;
use crate::features::checkpoints::moving::{Moved, finish_cut_short, move_files};
use crate::features::checkpoints::source;
use crate::features::routes::run::state::RunState;
use crate::features::routes::surface::{UndoChoice, names_a_run, run_undo_command};
use crate::host::HostResult;
use crate::kernel::feature::{Context, Project};
use crate::view::Screen;

pub async fn undo_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let project = settled_project(cx).await?;
    match finish_cut_short(cx, &project).await {
        Ok(Some(moved)) => {
            let lead = "The user has finished an undo that was cut short.";
            return News::new("undo", "that was cut short", moved).post(cx, lead).await.map(|()| None);
        }
        Ok(None) => {}
        Err(screen) => return Ok(Some(screen)),
    }
    let mut choice = UndoChoice::read(arguments);
    let (change, later_notes) = match meant(cx, &project, &mut choice).await {
        Ok(Latest { change: Some(change), later_notes }) => (change, later_notes),
        Ok(Latest { later_notes, .. }) => return run_undo_command(cx, &project, arguments, &later_notes).await,
        Err(why) => return Ok(Some(Screen::error(why))),
    };
    match undo_change(cx, &project, &change, &choice).await {
        Ok(mut moved) => {
            let (action, verb, command, next) = match moved.brings_back && change.rewind.is_none() {
                true => ("redo", "has restored", "undo", "takes them back"),
                false if change.rewind.is_some() => ("undo", "has taken back", "undo", "rewinds them again"),
                false => ("undo", "has taken back", "redo", "brings them back, and /chalin rewind goes further back"),
            };
            let part = if choice.words.is_empty() { "" } else { "a part of " };
            let command = ["/chalin", command, &change.id, next].into_iter().filter(|word| !word.is_empty());
            moved.notes.extend(later_notes);
            moved.notes.push(format!("{}.", command.collect::<Vec<_>>().join(" ")));
            let subject = format!("{part}{}", change.title);
            News::new(action, &subject, moved).post(cx, &format!("The user {verb} {subject}.")).await.map(|()| None)
        }
        Err(screen) => Ok(Some(screen.bullets("", later_notes))),
    }
}

pub async fn redo_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    undo_command(cx, &format!("{arguments} --redo")).await
}

/// Takes a checkpoint's id out of the words. There is no change in the result if a run is meant.
async fn meant(cx: &Context, project: &Project, choice: &mut UndoChoice) -> Result<Latest, String> {
    let first = choice.words.first().cloned().unwrap_or_default();
    if let Some(named) = finding::named(cx, project, &first).await {
        choice.words.remove(0);
        return Ok(Latest { change: Some(named?), later_notes: Vec::new() });
    }
    let latest = finding::latest(cx, project, RunState::has_changes).await;
    let has_file = |change: &Change| !change.files_at(&first, &project.layout).is_empty();
    let is_file = latest.as_ref().is_ok_and(|latest| latest.change.as_ref().is_some_and(has_file));
    if !first.is_empty() && !is_file && names_a_run(cx, project, &first).await {
        return Ok(Latest { change: None, later_notes: Vec::new() });
    }
    latest
}

/// Takes back what `choice` means of a change, or brings that back. A screen says why nothing has moved.
pub async fn undo_change(
    cx: &Context,
    project: &Project,
    change: &Change,
    choice: &UndoChoice,
) -> Result<Moved, Screen> {
    let plan = |now: &[source::Source]| change.turnovers(choice, &project.layout, now);
    let moved = move_files(cx, project, &change.names(), &plan, change.rewind.is_some()).await;
    let mut notes = change.notes();
    let now = source::load(cx, project, &change.names()).await.unwrap_or_default();
    let all = UndoChoice { takes_unpinned: true, ..UndoChoice::default() };
    let left = change.turnovers(&all, &project.layout, &now).unwrap_or_default();
    let unpinned = left.iter().flat_map(|it| &it.out).filter(|piece| !piece.pinned).map(|piece| &piece.file);
    let files = text::short_list(unpinned.collect::<BTreeSet<_>>(), 20);
    if !files.is_empty() && change.rewind.is_none() {
        let id = &change.id;
        notes.push(format!(
            "These keep changes that may not be the agent's: {files}. /chalin undo {id} --all takes those back too, even if you made them."
        ));
    }
    match moved {
        Ok(Moved { changes: None, notes: more, .. }) => {
            let what = if choice.only_brings_back { "to bring back" } else { "in the tree to take back" };
            Err(Screen::info(format!("Of {}, there is nothing {what}.", change.title))
                .bullets("", more.into_iter().chain(notes)))
        }
        Ok(mut moved) => {
            moved.notes.extend(notes.into_iter().filter(|_| !moved.brings_back));
            Ok(moved)
        }
        Err(screen) => Err(screen.text(format!("This was about {}.", change.title)).bullets("", notes)),
    }
}
