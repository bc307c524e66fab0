//! `/chalin diff`, for a run.

use super::RoutesFeature;
use super::stored_runs::find_run;
use crate::base::text;
use crate::features::routes::run::state::RunState;
use crate::features::workspace::patch::{Patch, Patches};
use crate::features::workspace::{Failure, Workspace};
use crate::host::HostResult;
use crate::host::ui::Card;
use crate::kernel::feature::{Context, Project};
use crate::view::Screen;

pub const UNPINNED_HEADING: &str = "Changed while a command ran, by it or by someone else";
const MAX_DIFF_BYTES: usize = 200_000;
pub const MAX_PAGED_DIFF_BYTES: usize = 2_000_000;

pub fn lost(failure: Failure) -> String {
    format!("{failure}. A run's files are kept in Chalin's cache, so this fails if that was cleared.")
}

/// What the journal of a killed Pi cannot tell.
pub fn interruptions(run: &RunState) -> impl Iterator<Item = String> {
    let unseen = run.each_step().filter(|(_, step)| step.changes.partial).map(|(planned, _)| {
        format!("{} may have changed more, which is not covered. Check your files.", planned.label())
    });
    let moving = run.each_step().filter(|(_, step)| step.is_moving()).map(|(planned, _)| {
        format!("Taking back or putting back the work of {} has not ended. A resume finishes it.", planned.label())
    });
    unseen.chain(moving).chain(run.unended_writers().map(|(planned, step)| match &step.worktree {
        Some(worktree) => format!("{} has not ended. Its unmerged work is in {worktree}.", planned.label()),
        None => format!(
            "{} has not ended, so what its last call changed is not covered. Check your files.",
            planned.label()
        ),
    }))
}

/// `notes` are added to what is said.
pub async fn run_diff_command(
    cx: &Context,
    project: &Project,
    wanted: &str,
    notes: &[String],
) -> HostResult<Option<Screen>> {
    let diff = match run_with_changes(cx, project, wanted, RunState::has_diff).await {
        Ok(run) => diff_of(cx, project, &run).await,
        Err(screen) => Err(screen),
    };
    let shown = diff.map(|(screen, diff)| show_diff(cx, &screen.bullets("", notes), &diff));
    Ok(shown.err().map(|screen| screen.bullets("", notes)))
}

pub fn show_diff(cx: &Context, summary: &Screen, diff: &str) {
    let diff = text::printable(&text::clip_middle(diff, MAX_DIFF_BYTES));
    cx.host.notify(Card { text: summary.to_text(), diff, ..Card::default() });
}

/// Takes each patch with its heading.
pub async fn diff_text<'a>(
    cx: &Context,
    project: &Project,
    patches: impl Iterator<Item = (String, &'a Patch)>,
) -> Result<String, String> {
    let (workspace, mut diff) =
        (Workspace::new(&cx.host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace), String::new());
    for (heading, patch) in patches {
        diff.extend([heading, workspace.diff(patch).await.map_err(lost)?]);
    }
    Ok(text::clip_middle(&diff, MAX_PAGED_DIFF_BYTES).into_owned())
}

/// All of a run's work, wherever it is, with a heading for what is not simply its own change.
pub fn headed_work(run: &RunState) -> Vec<(String, Patches)> {
    let unmerged = run.each_step().filter_map(|(planned, step)| {
        Some((format!("Not merged, from {}", planned.label()), Patches::from(&step.unmerged.as_ref()?.patch)))
    });
    let spares = run.each_step().filter_map(|(planned, step)| {
        Some((format!("Not chosen, from {}", planned.label()), step.spare.as_ref()?.work.clone()))
    });
    let unpinned = run.ledger.patches_of(|piece| !piece.pinned);
    let in_tree = [(String::new(), run.patches.clone()), (UNPINNED_HEADING.into(), unpinned)];
    in_tree.into_iter().chain(unmerged).chain(spares).collect()
}

/// What there is to say of a run's changes, and their diff.
pub async fn diff_of(cx: &Context, project: &Project, run: &RunState) -> Result<(Screen, String), Screen> {
    let workspace = Workspace::new(&cx.host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace);
    let (id, run) = (&run.header.id, &run.with_open_moves_seen(&workspace).await);
    let work = headed_work(run);
    let patches = work.iter().flat_map(|(heading, patches)| {
        let heading = if heading.is_empty() { String::new() } else { format!("{heading}:\n") };
        patches.each().iter().map(move |patch| (heading.clone(), patch))
    });
    let diff = diff_text(cx, project, patches);
    let diff = diff.await.map_err(|why| Screen::error(format!("The diff of run {id} cannot be shown.")).text(why))?;
    let undone = match (run.is_undone(), run.ledger.has_undos()) {
        _ if run.header.route.is_contender() => " It was a part of a comparison, and is not in your tree.",
        _ if run.ledger.has_held() && run.has_released_work() => " A part of it is still held, and not in your tree.",
        _ if run.ledger.has_held() => " It is held, and not in your tree. /chalin apply applies it.",
        (true, _) => " It has been undone.",
        (_, true) => " A part of it has been undone.",
        _ => "",
    };
    let unpinned = run.ledger.patches_of(|piece| !piece.pinned);
    let mut changes = workspace.summarize(&run.patches).await;
    changes.unpinned = workspace.summarize(&unpinned).await.files;
    changes.unkept.clone_from(&run.changes.unkept);
    let changes = if run.unrecorded.is_some() { &run.changes } else { &changes };
    let is_all_set_aside = changes.files.is_empty() && changes.unpinned.is_empty() && !diff.is_empty();
    let summary = if is_all_set_aside { "None of this work was merged.".into() } else { changes.describe(30) };
    let screen = Screen::info(format!("Run {id}: {}", text::one_line(&run.header.route.task, 80)))
        .text(format!("{summary}{undone}"))
        .bullets("", run.unrecorded.iter().map(|cause| format!("Some changes have no diff, because {cause}.")))
        .bullets("", interruptions(run));
    Ok((screen, diff))
}

/// The run that is named, or else the latest that `fits`.
pub async fn run_with_changes(
    cx: &Context,
    project: &Project,
    wanted: &str,
    fits: impl Fn(&RunState) -> bool,
) -> Result<RunState, Screen> {
    match find_run(cx, project, wanted, &fits).await {
        Ok(Some(run)) if run.is_pruned => Err(Screen::error(format!(
            "Run {} has no diff or undo any more: its versions of files were pruned to keep Chalin's cache small.",
            run.header.id
        ))),
        Ok(Some(run)) if fits(&run) => Ok(run),
        Ok(Some(run)) => Err(Screen::info(format!("Run {} changed no file.", run.header.id))),
        Ok(None) => Err(Screen::info("No recent run has changed a file.")),
        Err(why) => Err(Screen::error(why).actions([("/chalin activity", "lists the latest runs")])),
    }
}
