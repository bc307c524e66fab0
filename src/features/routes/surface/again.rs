//! `/chalin again`: a new run of an earlier run's plan.

use super::commands::project_to_run;
use super::saved_routes::StartOptions;
use super::stored_runs::named_or_latest_run;
use crate::base::text;
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::run::state::RunState;
use crate::features::routes::saved::{lacks_a_secret, request_of};
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need, Project};
use crate::view::Screen;

/// It is staffed and gated anew, since the earlier approval was for the agents and the tree of that time.
pub async fn again_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let (options, wanted) = match StartOptions::split(arguments) {
        Ok((options, wanted, "")) => (options, wanted),
        Ok(_) => return Ok(Some(Screen::error("/chalin again takes one run, and no task."))),
        Err(screen) => return Ok(Some(screen)),
    };
    let project = match project_to_run(cx, Need::Runs).await? {
        Ok(project) => project,
        Err(screen) => return Ok(Some(screen)),
    };
    let (run, request) = match run_and_request(cx, &project, wanted).await {
        Ok(found) => found,
        Err(screen) => return Ok(Some(screen)),
    };
    let id = &run.header.id;
    if lacks_a_secret(&request.written().to_string()) {
        let screen = Screen::error(format!("The plan of {id} held a secret, which its journal does not keep."));
        return Ok(Some(
            screen.actions([(format!("/chalin save <name> {id}"), "writes it to a file that you can mend")]),
        ));
    }
    let lead = format!("The user ran the plan of {id} again: {}", text::one_line(&request.task, 500));
    let request = RouteRequest { excerpt: Some(run.header.excerpt.clone()), ..request };
    options.start(cx, project, request, run.header.user_message.clone(), lead).await
}

/// The named or latest run, with what was asked for.
pub async fn run_and_request(
    cx: &Context,
    project: &Project,
    wanted: &str,
) -> Result<(RunState, RouteRequest), Screen> {
    let run = named_or_latest_run(cx, project, wanted).await?;
    match request_of(&run.header.route) {
        Ok(request) => Ok((run, request)),
        Err(error) => Err(Screen::error(format!("The plan of {} cannot be read: {error}.", run.header.id))),
    }
}
