//! `/chalin transcript`: what one step said and did, and what it changed.

use super::diff::diff_text;
use super::stored_runs::{journal_of, named_or_latest_run};
use crate::base::text;
use crate::features::routes::run::state::RunState;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::{Format, Screen};

pub async fn transcript_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    let (step, run) = text::first_argument(arguments);
    let run = match named_or_latest_run(cx, &project, run).await {
        Ok(run) => run,
        Err(screen) => return Ok(screen),
    };
    let steps = &run.header.route.steps;
    let named = steps.iter().position(|it| it.id == step).or(steps.iter().position(|it| it.agent == step));
    Ok(match named.or((step.is_empty() && steps.len() == 1).then_some(0)) {
        Some(at) => transcript_of(cx, &project, &run, at).await,
        None => {
            Screen::error(format!("Name one of its steps: {}.", text::short_list(steps.iter().map(|it| &it.id), 20)))
        }
    })
}

pub async fn transcript_of(cx: &Context, project: &Project, run: &RunState, at: usize) -> Screen {
    let label = run.header.route.steps[at].label();
    match journal_of(cx, project, &run.header.id).await {
        Ok(_) if run.steps[at].started_at.is_none() => Screen::info(format!("{label} has not begun.")),
        Ok(stored) => stored.transcript(at, Screen::info(format!("{label} in run {}", run.header.id))),
        Err(error) => Screen::error(error),
    }
}

pub async fn diff_of_step(cx: &Context, project: &Project, run: &RunState, at: usize) -> Screen {
    let patches = run.steps[at].spare.clone().map_or_else(|| run.work_of(at), |spare| spare.work);
    let step = &run.steps[at];
    let unmerged = step.unmerged.as_ref().map(|kept| ("Not merged:\n".to_owned(), &kept.patch));
    let all = patches.each().iter().map(|patch| (String::new(), patch)).chain(unmerged);
    match (diff_text(cx, project, all).await, &step.worktree) {
        (Err(why), _) => Screen::error("Its diff cannot be shown.").text(why),
        (Ok(diff), _) if !diff.is_empty() => Screen::info("").passage("", Format::Diff, &diff),
        (_, Some(worktree)) if step.ended_at.is_none() => {
            Screen::info("Its changes are shown once they are merged.").text(format!("It works in {worktree}."))
        }
        _ if step.changes.files.is_empty() => Screen::info("It has changed no file."),
        _ => Screen::info("Its changes have no diff.").text(step.changes.describe(30)),
    }
}
