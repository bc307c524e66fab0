//! `/chalin accept`: the user's word against a reviewer's.

use super::commands::resume_run;
use super::stored_runs::{append_at_rest, find_run, run_state};
use crate::base::text;
use crate::features::routes::run::event::RunEvent;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need};
use crate::kernel::trust::Asking;
use crate::view::Screen;

pub fn can_be_accepted(run: &RunState) -> bool {
    run.status() != Status::Running && !run.objections().is_empty() && !run.is_undone()
}

/// The steps that had waited for an approval then go on.
pub async fn accept_command(cx: &Context, wanted: &str) -> HostResult<Option<Screen>> {
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    let run = match find_run(cx, &project, wanted, can_be_accepted).await {
        Ok(Some(run)) if can_be_accepted(&run) => run,
        Ok(Some(run)) => {
            let status = if run.is_undone() { "undone" } else { run.status().name() };
            return Ok(Some(Screen::info(format!("Run {} is {status}, with no findings to accept.", run.header.id))));
        }
        Ok(None) => return Ok(Some(Screen::info("No recent run is rejected."))),
        Err(why) => return Ok(Some(Screen::error(why).actions([("/chalin activity", "lists the latest runs")]))),
    };
    let id = &run.header.id;
    let reviewers = text::list(run.objections().iter().map(|it| run.header.route.steps[it.reviewer].label()));
    let news = format!("The user accepted run {id} as it is, with the findings of {reviewers} left open.");
    if let Err(why) = append_at_rest(cx, &project, &run, RunEvent::Accepted, "accept", news).await {
        return Ok(Some(Screen::error(format!("Run {id} was not accepted.")).text(why)));
    }
    match run_state(cx, &project, id).await.map(|run| run.status()) {
        Ok(Status::Skipped) => resume_run(cx, id, "").await,
        _ => Ok(None),
    }
}
