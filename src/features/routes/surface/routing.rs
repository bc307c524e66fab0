//! From a request to an approved route, for the tool and for `/chalin run` alike.

use super::RoutesFeature;
use super::outcome::RouteOutcome;
use super::placement::{add_cautions, add_offers};
use super::running::{Ready, start_run};
use crate::features::agents::Catalog;
use crate::features::agents::surface::with_agents_named;
use crate::features::artifacts::surface::open_artifacts;
use crate::features::guard::settings::Safety;
use crate::features::memory::surface::open_memory;
use crate::features::routes::plan::gate::{Action, Approval, Occasion, Policy};
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::plan::{Resources, Route, RouteError};
use crate::features::routes::run::Launch;
use crate::features::routes::run::report::Report;
use crate::features::sandbox::Sandbox;
use crate::features::sandbox::Sandboxing;
use crate::host::HostResult;
use crate::host::models::{ListModels, Models};
use crate::host::session::Conversation;
use crate::host::tools::{ListTools, Tools};
use crate::kernel::feature::{Context, Project};

pub fn resources<'a>(project: &'a Project, models: &'a Models, tools: &'a Tools) -> Resources<'a> {
    let Project { config, environment, layout, .. } = project;
    let catalog = project.part::<Catalog>();
    Resources { catalog, config, environment, models, tools, lacks_processes: layout.facts.lacks_processes }
}

pub fn explain(project: &Project, error: &RouteError) -> String {
    let hint = if matches!(error, RouteError::UnknownAgent(..)) { project.ignored_note() } else { None };
    format!("{error} {}", hint.unwrap_or_default()).trim_end().into()
}

pub async fn start_route(
    cx: &Context,
    project: Project,
    request: RouteRequest,
    conversation: Conversation,
    command: Option<String>,
) -> HostResult<RouteOutcome> {
    let (host, is_dry_run) = (&cx.host, request.dry_run);
    let steps = request.steps.iter().chain(request.stages.iter().flat_map(|stage| &stage.tasks));
    let project = with_agents_named(cx, project, &steps.map(|step| step.agent.as_str()).collect::<Vec<_>>()).await?;
    let not_started = |why: String| Ok(RouteOutcome::Invalid(format!("The route was not started. {why}")));
    let (models, tools) = (host.request(ListModels).await?, host.request(ListTools).await?);
    let (mut route, staff) = match Route::new(request, &resources(&project, &models, &tools)) {
        Ok(staffed) => staffed,
        Err(error) => return not_started(explain(&project, &error)),
    };
    route.warnings.extend(project.ignored_note());
    if !route.feature_id.is_empty() {
        match open_artifacts(cx, &project).context_of(&route.feature_id).await {
            Ok(feature) => route.add_contracts(&feature.commands, &tools),
            Err(why) => return not_started(why),
        }
    }
    if let Err(why) = note_protection(cx, &project, &mut route, &tools).await {
        return not_started(why);
    }
    if let Err(why) = add_cautions(cx, &project, &mut route, None).await {
        return not_started(why);
    }
    if cx.feature::<RoutesFeature>().gate.would_ask(&route, project.part::<Policy>()) {
        add_offers(cx, &project, &mut route).await;
    }

    let preview = cx.feature::<RoutesFeature>().gate.preview(&route, project.part::<Policy>());
    if is_dry_run {
        let report = Report::without_run(route.dry_run_screen(&preview).to_text(), &route, &preview);
        return Ok(RouteOutcome::NotRun { action: preview.action, report });
    }
    if route.steps.is_empty() && preview.action != Action::Block {
        return Ok(answer_from_memory(cx, &project, &route).await);
    }
    let approval = match pass_gate(cx, &project, &mut route, Occasion::Start).await {
        Ok(approval) => approval,
        Err(refusal) => return Ok(refusal),
    };
    match Launch::begin(host, &project.layout, route, approval, conversation.user_message.clone()).await {
        Ok(launch) => Ok(start_run(cx, Ready { project, staff, tools, conversation, launch, command }).await),
        Err(error) => not_started(error.to_string()),
    }
}

/// It is looked for only if a step may run a command.
pub async fn sandbox_for(cx: &Context, project: &Project, route: &Route, tools: &Tools) -> Sandbox {
    let setting = if route.runs_commands() && !project.layout.facts.lacks_processes {
        project.config.group::<Safety>().sandbox
    } else {
        Sandboxing::Off
    };
    cx.feature::<RoutesFeature>().sandboxes.sandbox(&cx.host, &project.layout, setting, tools.has_foreign_shell).await
}

/// Fails if the route needs a sandbox that is not there.
pub async fn note_protection(cx: &Context, project: &Project, route: &mut Route, tools: &Tools) -> Result<(), String> {
    let sandbox = sandbox_for(cx, project, route, tools).await;
    if route.runs_commands() && !project.layout.facts.lacks_processes {
        route.protection = sandbox.describe();
    }
    sandbox.check_requirement()
}

pub async fn pass_gate(
    cx: &Context,
    project: &Project,
    route: &mut Route,
    occasion: Occasion,
) -> Result<Approval, RouteOutcome> {
    let stopped = |_| Approval { action: Action::Decline, reason: "The user stopped it.".into() };
    let decision = cx.feature::<RoutesFeature>().gate.decide(&cx.host, route, project.part::<Policy>(), occasion);
    let approval = cx.cancel.guard(decision).await.unwrap_or_else(stopped);
    if approval.action == Action::Allow {
        return Ok(approval);
    }
    let report = Report::of_refusal(route, &approval, occasion);
    Err(RouteOutcome::NotRun { action: approval.action, report })
}

async fn answer_from_memory(cx: &Context, project: &Project, route: &Route) -> RouteOutcome {
    let Some(memory) = open_memory(cx, project).await else {
        return RouteOutcome::Invalid("Memory is switched off.".into());
    };
    let recalled = cx.cancel.guard(memory.recall_for_route(&route.task)).await.unwrap_or_default();
    let approval = Approval { action: Action::Allow, reason: "It runs no agent.".into() };
    let mut report = Report::without_run(recalled.answer(), route, &approval);
    report.details.memories_used = recalled.hits.len();
    RouteOutcome::NotRun { action: approval.action, report }
}
