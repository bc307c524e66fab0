//! What a look at the tree adds to a route before the gate: where its writers can work, and what could check them.

use super::RoutesFeature;
use crate::base::text;
use crate::features::discovery;
use crate::features::routes::plan::{Hold, Order, Route};
use crate::features::routes::run::state::RunState;
use crate::features::workspace::Workspace;
use crate::features::workspace::settings::Worktrees;
use crate::kernel::feature::{Context, Project};

fn workspace<'a>(cx: &'a Context, project: &'a Project) -> Workspace<'a> {
    Workspace::new(&cx.host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace)
}

/// Adds what the user should know at the gate, or says why the route cannot run here. `so_far` is the run that is being resumed.
pub async fn add_cautions(
    cx: &Context,
    project: &Project,
    route: &mut Route,
    so_far: Option<&RunState>,
) -> Result<(), String> {
    route.cautions.clear();
    if !route.has_writer() {
        return Ok(());
    }
    check_isolation(cx, project, route, so_far).await?;
    let unkept = text::short_list(workspace(cx, project).too_large_to_keep().await, 8);
    if !unkept.is_empty() {
        route.cautions.push(format!(
            "Undo does not cover {unkept}: too large to keep. A step asks before it changes that by name."
        ));
    }
    Ok(())
}

/// Adds the choices that only a user who is asked gets: holding the changes, and the project's tests as checks.
pub async fn add_offers(cx: &Context, project: &Project, route: &mut Route) {
    if route.hold == Hold::No && route.has_writer() && !route.takes_turns {
        let hold = route.possible_hold();
        let has_copies = async || why_no_worktrees(cx, project).await.is_none() && why_in_main_tree(route).is_none();
        if hold == Hold::TakenOut || has_copies().await {
            route.offered_hold = hold;
        }
    }
    if !route.lacks_processes && !route.unchecked_writers().is_empty() {
        let commands = cx.cancel.guard(discovery::test_commands(&cx.host, &project.layout)).await;
        route.propose_checks(&commands.unwrap_or_default());
    }
}

async fn why_no_worktrees(cx: &Context, project: &Project) -> Option<String> {
    let checked = cx.cancel.guard(workspace(cx, project).check_copies(project.config.group::<Worktrees>())).await;
    checked.ok()?.err().map(|failure| failure.to_string())
}

fn why_in_main_tree(route: &Route) -> Option<String> {
    route.steps.iter().find_map(|step| step.why_not_isolated()).map(str::to_owned)
}

/// Says why writers get no worktrees, or else what prepares those.
/// Nobody could keep working beside a writer in the main tree, so such a route stays in the foreground.
async fn check_isolation(
    cx: &Context,
    project: &Project,
    route: &mut Route,
    so_far: Option<&RunState>,
) -> Result<(), String> {
    let order = Order::new(&route.steps);
    let max_concurrency = project.config.routes.max_concurrency;
    if !order.writers().any(|at| route.wants_worktree(at, &order, max_concurrency)) {
        return Ok(());
    }
    let of_tree = why_no_worktrees(cx, project).await;
    let of_step = why_in_main_tree(route);
    if let Some(cause) = of_tree.as_ref().or(of_step.as_ref()) {
        if route.hold == Hold::Apart {
            return Err(format!(
                "Its changes cannot be held, since writers would have to work in the user's tree, because {cause}. Ask the user whether to run it without `hold`; /chalin undo then takes it back."
            ));
        }
        if route.has_attempts() {
            let why_not = |failure| {
                format!("An attempt could not be taken out of the tree again, because {failure}. Leave `attempts` out.")
            };
            workspace(cx, project).check_versions().await.map_err(why_not)?;
        }
    }
    if let Some(cause) = &of_tree {
        let is_parallel =
            route.has_attempts() || (max_concurrency > 1 && order.writers().any(|at| order.writes_beside_others(at)));
        let who = if is_parallel { "Writers take turns" } else { "It works" };
        let how = if route.background { " and in the foreground" } else { "" };
        route.cautions.push(format!("{who} in your tree{how}, because {cause}."));
        route.takes_turns = true;
    } else {
        let setup = project.config.group::<Worktrees>().setup.iter().map(|command| command.replace('\n', " ⏎ "));
        route.cautions.extend(setup.map(|command| format!("Each new worktree first runs: {command}")));
        route.cautions.extend(of_step.iter().map(|cause| format!("A writer works in your tree, because {cause}.")));
    }
    let has_begun = so_far.is_some_and(has_writer_in_main_tree).then(|| "a writer has begun in the main tree".into());
    if route.background
        && let Some(cause) = of_step.or(has_begun).or(of_tree)
    {
        route.background = false;
        route
            .warnings
            .push(format!("It does not run in the background, where writers need worktrees, because {cause}."));
    }
    Ok(())
}

/// Whether a writer that may go on has begun there.
fn has_writer_in_main_tree(run: &RunState) -> bool {
    let recallable = run.recallable_steps();
    run.each_step().enumerate().any(|(at, (planned, step))| {
        let may_go_on = planned.rights.is_writer() && (step.is_open() || recallable.contains(&at));
        may_go_on && step.started_at.is_some() && step.worktree.is_none()
    })
}
