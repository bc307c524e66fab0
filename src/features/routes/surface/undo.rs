//! `/chalin undo`, for a run. The change to the tree is journaled before it is made, so one that is cut short can be finished.

use std::cell::Cell;
use std::collections::BTreeSet;

use futures::FutureExt;

use super::diff::{interruptions, lost, run_with_changes};
use super::rendering::{UNDO_MESSAGE, UndoDetails};
use super::stored_runs::{journal_of, run_ids};
use super::undo_choice::Choice;
use super::{RoutesFeature, undo_choice};
use crate::base::text;
use crate::features::routes::run::claim::Claim;
use crate::features::routes::run::event::RunEvent;
use crate::features::routes::run::history;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::features::workspace::ledger::{Part, Piece, Reversal};
use crate::features::workspace::merge::Outcome;
use crate::features::workspace::note_on_packages;
use crate::features::workspace::patch::{Patch, Patches};
use crate::features::workspace::{Failure, Workspace};
use crate::host::HostResult;
use crate::host::session::Delivery;
use crate::kernel::feature::{Context, Project};
use crate::view::Screen;

/// What an undo has done to the tree.
struct Done {
    patch: Patch,
    part: Part,
    notes: Vec<String>,
}

/// `verb` is what was to be done with the run, such as "undone".
fn unchanged(id: &str, verb: &str, why: impl AsRef<str>) -> Screen {
    Screen::error(format!("Run {id} was not {verb}, and nothing was changed.")).text(why)
}

fn unchecked(id: &str, verb: &str, failure: Failure) -> Screen {
    let why = format!("The tree could not be checked afterwards, because {failure}. /chalin undo {id} finishes it.");
    Screen::error(format!("Run {id} may be {verb} in whole or in part.")).text(why)
}

/// What undo leaves of a run, as sentences.
fn leftovers(run: &RunState) -> impl Iterator<Item = String> {
    let (id, undone) = (&run.header.id, run.ledger.undone());
    let pieces = run.ledger.pieces();
    let unpinned: BTreeSet<&str> =
        pieces.difference(&undone).filter(|it| !it.pinned).map(|it| it.file.as_str()).collect();
    let listed = |items: Vec<&str>, sentence: &dyn Fn(String) -> String| {
        (!items.is_empty()).then(|| sentence(text::short_list(items, 20)))
    };
    let held: BTreeSet<&str> = run.ledger.held().iter().map(|it| it.file.as_str()).collect();
    let sentences = [
        listed(held.into_iter().collect(), &|files| {
            format!("Held, and not in the tree: {files}. /chalin apply {id} applies that, and with --drop drops it.")
        }),
        listed(unpinned.into_iter().collect(), &|files| {
            format!(
                "These keep changes that may not be the run's: {files}. /chalin undo {id} --all takes those back too, even if you made them."
            )
        }),
        listed(run.changes.unkept.iter().map(String::as_str).collect(), &|files| {
            format!("Left as they are, since they were too large to keep: {files}.")
        }),
        listed(run.commits.iter().map(String::as_str).collect(), &|commits| {
            format!("Undo takes back no commit. While its commands ran, HEAD came to: {commits}.")
        }),
        listed(run.staged.iter().map(String::as_str).collect(), &|files| {
            format!("Undo leaves git's index as it is. While its commands ran, that changed for: {files}.")
        }),
    ];
    sentences.into_iter().flatten().chain(interruptions(run))
}

/// Whether the word is a part of a run's id, or a step or a file of the latest run that has changed something.
pub async fn names_a_run(cx: &Context, project: &Project, word: &str) -> bool {
    let latest = run_with_changes(cx, project, "", RunState::has_changes).await;
    latest.is_ok_and(|run| undo_choice::is_part_of(word, &run, &project.layout))
        || run_ids(cx, project).await.iter().any(|id| id.contains(word))
}

/// `notes` are shown beside what is said.
pub async fn run_undo_command(
    cx: &Context,
    project: &Project,
    arguments: &str,
    notes: &[String],
) -> HostResult<Option<Screen>> {
    if !notes.is_empty() {
        cx.host.show(Screen::warning("Not all that has happened is covered.").bullets("", notes));
    }
    let mut choice = Choice::read(arguments);
    let mut run = run_with_changes(cx, project, "", RunState::has_changes).await;
    // Any part of a run's id names it, so the latest run's own steps and files go first.
    if let Some(first) = choice.words.first()
        && !run.as_ref().is_ok_and(|run| undo_choice::is_part_of(first, run, &project.layout))
        && (run.is_err() || run_ids(cx, project).await.iter().any(|id| id.contains(first)))
    {
        run = run_with_changes(cx, project, &choice.words.remove(0), RunState::has_changes).await;
    }
    match run {
        Ok(run) => undo_pieces(cx, project, &run, &|run| choice.pieces(run, &project.layout)).await,
        Err(screen) => Ok(Some(screen)),
    }
}

/// Takes back the pieces that `choose` picks from the run as it is then, or brings them back. A screen says why not.
pub async fn undo_pieces(
    cx: &Context,
    project: &Project,
    run: &RunState,
    choose: &dyn Fn(&RunState) -> Result<BTreeSet<Piece>, String>,
) -> HostResult<Option<Screen>> {
    let plan = |run: &RunState| {
        // Only `apply` brings in what is held. The panel has also picked its pieces before the relocations were known.
        let known: BTreeSet<Piece> = run.ledger.pieces().difference(run.ledger.held()).cloned().collect();
        Ok(run.ledger.reversal(&choose(run)?.intersection(&known).cloned().collect()))
    };
    change_tree(cx, project, run, "undone", &plan).await
}

/// Makes the change that `plan` gives for the run as it is then, and tells the primary agent. A screen says why not.
pub async fn change_tree(
    cx: &Context,
    project: &Project,
    run: &RunState,
    verb: &str,
    plan: &dyn Fn(&RunState) -> Result<Reversal, String>,
) -> HostResult<Option<Screen>> {
    let host = &cx.host;
    let id = &run.header.id;
    if run.header.route.is_contender() {
        return Ok(Some(unchanged(id, verb, "It was a part of a comparison, whose work never enters your files.")));
    }
    if run.status() == Status::Running {
        return Ok(Some(Screen::error(format!("Run {id} is still running.")).actions([("/chalin stop", "pauses it")])));
    }
    let workspace = Workspace::new(host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace);
    let waiting = || host.progress(Screen::info("Waiting for the writer that holds the tree"));
    let _turn = match cx.cancel.guard(workspace.writers_turn(waiting)).await {
        Ok(Ok(turn)) => turn,
        Ok(Err(error)) => return Ok(Some(unchanged(id, verb, error.to_string()))),
        Err(_) => return Ok(Some(unchanged(id, verb, "You stopped it."))),
    };
    let _claim = match Claim::take(host, &project.layout, id).await {
        Ok(claim) => claim,
        Err(error) => return Ok(Some(unchanged(id, verb, error.to_string()))),
    };
    // Read again, since another Pi may have undone it while this one waited.
    let mut run = match journal_of(cx, project, id).await {
        Ok(stored) => stored.state_at_rest(),
        Err(error) => return Ok(Some(unchanged(id, verb, error))),
    };
    if let (None, Ok(reversal)) = (&run.ledger.begun, plan(&run))
        && let Err(error) = find_relocations(cx, &workspace, &mut run, &reversal.part.pieces).await
    {
        return Ok(Some(unchanged(id, verb, format!("Its journal cannot be written ({error})."))));
    }
    let done = match (&run.ledger.begun, plan(&run)) {
        (Some((patch, part)), _) => finish(&workspace, id, verb, patch, part).await,
        (None, Ok(reversal)) => reverse(cx, &workspace, &run, verb, reversal).await,
        (None, Err(why)) => Err(unchanged(id, verb, why)),
    };
    match done {
        Ok(done) => report_undo(cx, &workspace, run, done).await.map(|()| None),
        Err(screen) => Ok(Some(screen)),
    }
}

/// Journals what has gone along with folders that were moved in the main tree, so that it can go back.
pub async fn find_relocations(
    cx: &Context,
    workspace: &Workspace<'_>,
    run: &mut RunState,
    pieces: &BTreeSet<Piece>,
) -> HostResult<()> {
    let undone = run.ledger.undone();
    let changes = run.ledger.patches_of(|it| it.pinned && pieces.contains(it) && !undone.contains(it));
    for at in 0..run.steps.len() {
        if let Some(relocations) = run.with_unrecorded_relocations(workspace, at, &changes).await {
            run.ledger.set_relocations(at, &relocations);
            history::append_of_step(&cx.host, run, at, RunEvent::Relocating { relocations }).await?;
        }
    }
    Ok(())
}

async fn reverse(
    cx: &Context,
    workspace: &Workspace<'_>,
    run: &RunState,
    verb: &str,
    Reversal { part, patches, only_copies }: Reversal,
) -> Result<Done, Screen> {
    let id = &run.header.id;
    if let Some(cause) = &run.unrecorded {
        return Err(unchanged(id, verb, format!("Not all of its changes were recorded, because {cause}.")));
    }
    let notes = Vec::from_iter((!only_copies.is_empty()).then(|| {
        let files = text::short_list(only_copies, 20);
        format!("Left as they are, since each is the only copy of a file that was deleted meanwhile: {files}.")
    }));
    let was_announced = Cell::new(false);
    let announce = |patch: Patch| {
        let (part, was_announced) = (part.clone(), &was_announced);
        async move {
            was_announced.set(!patch.is_empty());
            if patch.is_empty() {
                return Ok(());
            }
            let appended = history::append(&cx.host, run, RunEvent::Undoing { patch, part }).await;
            appended.map_err(|error| Failure(format!("its journal cannot be written ({error})")))
        }
        .boxed_local()
    };
    match workspace.revert(&patches, &announce).await {
        // The tree may have had it all already. It is then no longer held, or no longer the other attempt's.
        Ok(Outcome::Applied(patch)) if is_application(run, &part) => Ok(Done { patch, part: part.clone(), notes }),
        Ok(Outcome::Conflict(files)) if is_application(run, &part) => {
            let files = text::short_list(files, 20);
            let why = format!(
                "It clashes with the tree in {files}. If it builds on another step's work, apply that too. Otherwise name the other files, or take back your own edits there first."
            );
            Err(unchanged(id, verb, why))
        }
        Ok(Outcome::Applied(patch)) if patch.is_empty() => {
            let what =
                if part.brings_back && !part.pieces.is_empty() { "to bring back" } else { "in the tree to take back" };
            Err(Screen::info(format!("Run {id} has nothing {what}."))
                .bullets("", notes.into_iter().chain(leftovers(run))))
        }
        Ok(Outcome::Applied(patch)) => Ok(Done { patch, part: part.clone(), notes }),
        Ok(Outcome::Conflict(files)) if part.brings_back => {
            let title = format!("The changes of run {id} were not brought back, and nothing was changed.");
            Err(Screen::error(title).text(format!("Later edits overlap them in {}.", text::short_list(files, 20))))
        }
        Ok(Outcome::Conflict(files)) => {
            let why = format!(
                "Later edits overlap it in {}. Take those back first, name the other files to undo only them, or see /chalin diff {id} and undo it by hand.",
                text::short_list(files, 20)
            );
            Err(unchanged(id, verb, why).bullets("", leftovers(run)))
        }
        Ok(Outcome::Unchecked(failure)) => Err(unchecked(id, verb, failure)),
        Err(failure) => {
            if was_announced.get() {
                history::append(&cx.host, run, RunEvent::NotUndone).await.ok();
            }
            Err(unchanged(
                id,
                verb,
                if was_announced.get() { format!("It failed, because {failure}.") } else { lost(failure) },
            ))
        }
    }
}

/// Whether this brings in work that the user has never had.
fn is_application(run: &RunState, part: &Part) -> bool {
    part.swaps_in.is_some() || (part.brings_back && !part.pieces.is_disjoint(run.ledger.held()))
}

async fn report_undo(cx: &Context, workspace: &Workspace<'_>, mut run: RunState, done: Done) -> HostResult<()> {
    let Done { patch, part, mut notes } = done;
    let id = run.header.id.to_string();
    let changes = workspace.summarize(&Patches::from(&patch)).await.describe(30);
    // Before the end is journaled, so that an undo which is cut short here moves the rest.
    let relocated = workspace.relocate(&workspace.layout.tree, run.ledger.relocations_with(&part)).await;
    notes.extend(relocated.describe_moved().into_iter().chain(relocated.describe_stuck()));
    notes.extend(note_on_packages(&patch));
    let was_undone = run.is_undone();
    let is_applied = is_application(&run, &part);
    run.note_undone(&patch, Some(&part));
    let brings_back = part.brings_back || is_applied;
    let (verb, next) = match (brings_back, run.is_undone()) {
        _ if is_applied && run.ledger.has_held() && part.swaps_in.is_none() => ("applied a part of", "takes it back"),
        _ if is_applied => ("applied the changes of", "takes them back"),
        (true, _) if run.ledger.has_undos() || !was_undone => ("restored a part of", "takes its changes back"),
        (true, _) => ("restored the changes of", "takes them back"),
        (false, true) => ("undid", "brings its changes back"),
        (false, false) => ("undid a part of", "takes back the rest, and /chalin redo brings this back"),
    };
    let command = if !brings_back && run.is_undone() { "redo" } else { "undo" };
    let verb = match part.swaps_in.and_then(|at| run.header.route.steps.get(at)) {
        Some(attempt) => format!("swapped in {} of", attempt.id),
        None => verb.into(),
    };
    if is_applied {
        notes.extend(reservations(&run, &part));
    }
    if !brings_back || is_applied {
        notes.extend(leftovers(&run));
    }
    notes.push(match history::append(&cx.host, &run, RunEvent::Undone { patch, part: Some(part) }).await {
        Ok(()) => format!("/chalin {command} {id} {next}."),
        Err(error) => format!("Its end could not be journaled ({error}). /chalin undo {id} does that."),
    });
    // The primary agent must not go on believing the run's report.
    let summary = text::printable(&format!("{changes}\n{}", notes.join("\n")));
    let text = text::printable(&format!("The user {verb} run {id}. {summary}"));
    let action = is_applied.then(|| "apply".into());
    let details = UndoDetails { run: id, undone: !brings_back, summary: Some(summary), action };
    cx.post(UNDO_MESSAGE, text, details, Delivery::Quiet).await
}

/// What is not known of work that has just been applied, as sentences.
fn reservations(run: &RunState, part: &Part) -> Vec<String> {
    let mut sentences = vec!["Its checks have not been run on the tree as it is now.".to_owned()];
    if let Some((planned, step)) = part.swaps_in.and_then(|at| run.each_step().nth(at)) {
        sentences.push("No later step of the run has seen this attempt.".into());
        sentences.extend(
            step.problem
                .iter()
                .map(|why| format!("{} ended {}: {}", planned.id, step.status, text::one_line(why, 300))),
        );
        sentences.extend(step.doubts.iter().map(|doubt| format!("A doubt: {}.", doubt.describe())));
    }
    let applied = run.each_step().enumerate().filter(|(at, _)| {
        part.swaps_in.map_or_else(|| part.pieces.iter().any(|piece| piece.step == *at), |attempt| attempt == *at)
    });
    // Among these are the packages to install again.
    sentences.extend(applied.flat_map(|(_, (_, step))| step.warnings.clone()));
    sentences
}

/// Completes an undo whose Pi was killed.
async fn finish(workspace: &Workspace<'_>, id: &str, verb: &str, begun: &Patch, part: &Part) -> Result<Done, Screen> {
    let patch = match workspace.finish_applying(begun).await {
        Ok(Ok(patch)) => patch,
        Ok(Err(failure)) | Err(failure) => return Err(unchecked(id, verb, failure)),
    };
    let changed: Vec<&str> = begun.paths().filter(|file| !patch.0.contains_key(*file)).collect();
    let changed = (!changed.is_empty())
        .then(|| format!("Left as they are, since they were changed meanwhile: {}.", text::short_list(changed, 20)));
    let notes = ["This finished an undo that was cut short.".to_owned()].into_iter().chain(changed).collect();
    Ok(Done { patch, part: part.clone(), notes })
}
