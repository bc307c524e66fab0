//! `/chalin apply`: bringing held work into the tree, dropping it, and swapping one attempt in for another.

use std::collections::BTreeSet;

use super::diff::run_with_changes;
use super::stored_runs::{append_at_rest, run_ids};
use super::undo::change_tree;
use super::undo_choice::{Choice, is_part_of};
use crate::base::text;
use crate::features::routes::run::event::RunEvent;
use crate::features::routes::run::state::RunState;
use crate::features::workspace::ledger::{Piece, Reversal};
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// The attempt that a word names: by its id, or by its number if only one step has attempts.
fn attempt_named(word: &str, run: &RunState) -> Option<usize> {
    let attempts = || run.header.route.steps.iter().enumerate().filter(|(_, step)| step.attempt_of().is_some());
    let ending = format!("#{}", word.trim_start_matches('#'));
    let named: Vec<usize> =
        attempts().filter(|(_, step)| step.id == word || step.id.ends_with(&ending)).map(|it| it.0).collect();
    if let [only] = named[..] { Some(only) } else { None }
}

pub async fn apply_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    let mut choice = Choice::read(arguments);
    let drops = choice.take_flag("--drop");
    let is_number = |word: &str| word.trim_start_matches('#').parse::<u8>().is_ok();
    let names_attempt = choice.words.first().is_some_and(|word| is_number(word) || word.contains('#'));
    let fits = |run: &RunState| if names_attempt { run.header.route.has_attempts() } else { run.ledger.has_held() };
    let mut run = run_with_changes(cx, &project, "", fits).await;
    // Any part of a run's id names it, so attempts and the latest run's own steps and files go first.
    if let Some(first) = choice.words.first()
        && !names_attempt
        && !run.as_ref().is_ok_and(|run| is_part_of(first, run, &project.layout))
        && run_ids(cx, &project).await.iter().any(|id| id.contains(first))
    {
        run = run_with_changes(cx, &project, &choice.words.remove(0), |_| true).await;
    } else if run.is_err() && names_attempt {
        return Ok(Some(Screen::info("No recent run has attempts.")));
    } else if run.is_err() {
        let screen = Screen::info("No recent run holds changes.");
        return Ok(Some(screen.actions([("/chalin apply <attempt>", "swaps another attempt in")])));
    }
    let run = match run {
        Ok(run) => run,
        Err(screen) => return Ok(Some(screen)),
    };
    if drops {
        return Ok(Some(match choice.words.is_empty() {
            true => drop_held(cx, &project, &run).await,
            false => Screen::error("--drop drops all that a run still holds. Apply the part that you want first."),
        }));
    }
    if let [word] = &choice.words[..]
        && let Some(at) = attempt_named(word, &run)
    {
        return apply_attempt(cx, &project, &run, at).await;
    }
    apply_pieces(cx, &project, &run, &|run| choice.named_among(run.ledger.held(), run, &project.layout)).await
}

/// Applies those of the chosen pieces that are held. A screen says why not.
pub async fn apply_pieces(
    cx: &Context,
    project: &Project,
    run: &RunState,
    choose: &dyn Fn(&RunState) -> Result<BTreeSet<Piece>, String>,
) -> HostResult<Option<Screen>> {
    let plan = |run: &RunState| {
        let pieces: BTreeSet<Piece> = choose(run)?.intersection(run.ledger.held()).cloned().collect();
        if pieces.is_empty() { Err(nothing_to_apply(run)) } else { Ok(run.ledger.reversal(&pieces)) }
    };
    change_tree(cx, project, run, "applied", &plan).await
}

fn nothing_to_apply(run: &RunState) -> String {
    let spares = text::list(run.each_step().filter(|(_, step)| step.spare.is_some()).map(|(planned, _)| &planned.id));
    match (run.ledger.has_held(), spares.is_empty()) {
        (true, _) => "None of that is held any more.".into(),
        (false, true) => "It holds no changes.".into(),
        (false, false) => format!("It holds no changes. To swap another attempt in, name one: {spares}."),
    }
}

/// Brings one attempt's work into the tree, in the place of the one that had won.
pub async fn apply_attempt(cx: &Context, project: &Project, run: &RunState, at: usize) -> HostResult<Option<Screen>> {
    change_tree(cx, project, run, "applied", &|run| plan_attempt(run, at)).await
}

fn plan_attempt(run: &RunState, at: usize) -> Result<Reversal, String> {
    let id = &run.header.route.steps[at].id;
    let Some(choice) = run.choice_of(at) else {
        return Err(format!("No attempt has been chosen, so {id} can replace none. /chalin resume goes on with them."));
    };
    if let Some(spare) = &run.steps[at].spare {
        let has_work = !spare.work.is_empty();
        return has_work
            .then(|| run.ledger.swap(choice.winner, at, &spare.work))
            .ok_or(format!("{id} has changed nothing."));
    }
    let missing: BTreeSet<Piece> = run.ledger.undone().into_iter().filter(|it| it.pinned && it.step == at).collect();
    if missing.is_empty() {
        Err(format!("{id} is the attempt that your tree has."))
    } else {
        Ok(run.ledger.reversal(&missing))
    }
}

pub async fn drop_held(cx: &Context, project: &Project, run: &RunState) -> Screen {
    let id = &run.header.id;
    if !run.ledger.has_held() {
        return Screen::info(format!("Run {id} holds no changes."));
    }
    let files = text::short_list(run.ledger.held().iter().map(|piece| &piece.file).collect::<BTreeSet<_>>(), 10);
    let news = format!("The user dropped what run {id} held: {files}. None of that is in the project.");
    match append_at_rest(cx, project, run, RunEvent::Dropped, "drop", news).await {
        Ok(()) => Screen::info("Dropped.")
            .actions([(format!("/chalin undo {id} --redo"), "applies it after all, until the run is cleaned away")]),
        Err(why) => Screen::error(format!("Nothing of run {id} was dropped.")).text(why),
    }
}
