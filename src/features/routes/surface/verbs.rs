//! The verbs of `/chalin` that start runs, and look at or change them.

use super::{
    RoutesFeature, accept, activity, activity_panel, again, apply, clean, commands, compare, cost, export, foreground,
    save, saved_routes, score, transcript,
};
use crate::base::text;
use crate::features::agents::surface::agent_names;
use crate::features::routes::run::history;
use crate::host::HostResult;
use crate::kernel::feature::{Candidates, Context, Need, Verb};
use crate::kernel::trust::Asking;

pub fn all() -> Vec<Verb> {
    vec![
        Verb::new(&["run"], " <agent> <task>", "Start one agent yourself", commands::run_agent)
            .completed_from(runnable_agents)
            .needing_argument(),
        Verb::new(
            &["route", "routes"],
            " <name> [task]",
            "Run a saved route, or list them",
            saved_routes::route_command,
        )
        .completed_from(saved_routes::names)
        .needing_argument(),
        Verb::new(&["save"], " <name> [run]", "Keep a run's plan as a saved route", save::save_command),
        Verb::new(&["again"], " [run]", "Start a run's plan once more", again::again_command)
            .completed_from(stored_ids),
        Verb::new(
            &["compare"],
            " [run] [model…]",
            "Repeat a run's task as a plain agent and as the route",
            compare::compare_command,
        )
        .completed_from(stored_ids),
        Verb::new(
            &["activity", "runs"],
            " [run]",
            "Show the live or latest run, and earlier ones",
            activity::activity_command,
        )
        .opening(|| Box::<activity_panel::RunPanel>::default())
        .completed_from(stored_ids),
        Verb::new(&["transcript"], " <step> [run]", "Show what a step said and did", transcript::transcript_command),
        Verb::new(&["apply"], " [run] [part…]", "Apply held work or an attempt, or --drop it", apply::apply_command)
            .completed_from(stored_ids),
        Verb::new(&["accept"], " [run]", "Keep a run that its reviewer rejects", accept::accept_command)
            .completed_from(stored_ids),
        Verb::new(&["resume"], " [run] [answer]", "Continue a run where it stopped", commands::resume_command)
            .completed_from(stored_ids),
        Verb::new(
            &["steer"],
            " <step> <text>",
            "Redirect a step, or have a finished one go on",
            commands::steer_command,
        )
        .completed_from(commands::steerable)
        .needing_argument(),
        Verb::new(&["background"], " [run]", "Let a run go on in the background", async |cx, run| {
            Ok(foreground::background_command(cx, run))
        })
        .completed_from(async |cx| Ok(undescribed(cx.feature::<RoutesFeature>().live_ids()))),
        Verb::new(&["stop"], " [run]", "Pause a run, or whatever is running", async |cx, run| {
            Ok(commands::stop_command(cx, run))
        })
        .completed_from(async |cx| Ok(undescribed(cx.feature::<RoutesFeature>().live_ids()))),
        Verb::new(&["cost"], " [run]", "Sum what steps and advisors have spent", cost::cost_command)
            .completed_from(stored_ids),
        Verb::new(
            &["score"],
            " [run]",
            "Show what a run did badly: claims, checks, loops, waste",
            score::score_command,
        )
        .completed_from(stored_ids),
        Verb::new(&["export"], " [run]", "Write a run as one HTML file for a reviewer", export::export_command)
            .completed_from(stored_ids),
        Verb::new(&["clean"], " [days]", "Remove old finished runs and caches, after asking", clean::clean_command),
    ]
}

async fn runnable_agents(cx: &Context) -> HostResult<Candidates> {
    let agents = agent_names(cx).await?.into_iter();
    Ok(agents.map(|(name, description)| (format!("{} ", text::as_argument(&name)), description)).collect())
}

pub async fn stored_ids(cx: &Context) -> HostResult<Candidates> {
    let project = cx.project(Need::Agents, Asking::Never).await?;
    Ok(undescribed(history::ids(&cx.host, &project.layout).await))
}

fn undescribed(ids: Vec<String>) -> Candidates {
    ids.into_iter().map(|id| (id, String::new())).collect()
}
