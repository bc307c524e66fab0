//! From a request to an approved route, for the tool and for `/chalin run` alike.

use std::rc::Rc;

use super::RoutesFeature;
use super::carrying_out::Work;
use super::continuing::resolve_continuations;
use super::excerpt::excerpt_for;
use super::outcome::RouteOutcome;
use super::placement::{add_cautions, add_offers};
use super::revising::revise;
use super::running::{Ready, start_run};
use crate::features::agents::Catalog;
use crate::features::agents::surface::with_agents_named;
use crate::features::artifacts::surface::open_artifacts;
use crate::features::guard::settings::Safety;
use crate::features::memory::surface::open_memory;
use crate::features::routes::plan::gate::{Action, Approval, Occasion, PlanOpened, Policy};
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::plan::revision::Revision;
use crate::features::routes::plan::{Resources, Route, RouteError, Staff};
use crate::features::routes::run::Launch;
use crate::features::routes::run::report::Report;
use crate::features::sandbox::Sandbox;
use crate::features::sandbox::Sandboxing;
use crate::host::HostResult;
use crate::host::models::{ListModels, Models};
use crate::host::session::Conversation;
use crate::host::tools::{ListTools, Tools};
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::trust::Asking;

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
    mut request: RouteRequest,
    conversation: Conversation,
    command: Option<String>,
) -> HostResult<RouteOutcome> {
    let (host, is_dry_run) = (&cx.host, request.dry_run);
    let steps = || request.steps.iter().chain(request.stages.iter().flat_map(|stage| &stage.tasks));
    // A stored run may have come with the repository.
    let reads_runs = steps().any(|step| !step.continues.trim().is_empty());
    let project = if reads_runs { cx.project(Need::Runs, Asking::IfUnanswered).await? } else { project };
    let project = with_agents_named(cx, project, &steps().map(|step| step.agent.as_str()).collect::<Vec<_>>()).await?;
    let not_started = |why: String| Ok(RouteOutcome::Invalid(format!("The route was not started. {why}")));
    if reads_runs && let Err(why) = resolve_continuations(cx, &project, &mut request).await {
        return not_started(why);
    }
    let (models, tools) = (host.request(ListModels).await?, host.request(ListTools).await?);
    let planner = Planner {
        cx,
        project: &project,
        models: &models,
        tools: &tools,
        conversation: &conversation,
        is_for_agent: command.is_none(),
    };
    let mut staffed = match planner.prepare(request.clone(), None).await {
        Ok(staffed) => staffed,
        Err(why) => return not_started(why),
    };

    let route = &staffed.route;
    let preview = cx.feature::<RoutesFeature>().gate.preview(route, project.part::<Policy>());
    if is_dry_run {
        let report = Report::without_run(route.dry_run_screen(&preview).to_text(), route, &preview);
        return Ok(RouteOutcome::NotRun { action: preview.action, report });
    }
    if route.steps.is_empty() && preview.action != Action::Block {
        return Ok(answer_from_memory(cx, &project, route).await);
    }
    let mut revision = None;
    let approval = loop {
        match pass_gate(cx, &project, &mut staffed.route, Occasion::Start).await {
            Passage::Approved(approval) => break approval,
            Passage::Refused(outcome) => return Ok(*outcome),
            Passage::Opened => match revision.take().map_or_else(|| Revision::new(request.clone()), Ok) {
                Ok(so_far) => revision = Some(planner.let_user_revise(so_far, &mut staffed).await),
                Err(error) => return not_started(error.to_string()),
            },
        }
    };
    let Staffed { route, staff } = staffed;
    let latest = conversation.user_message.clone();
    let excerpt = match request.excerpt {
        Some(excerpt) => excerpt,
        None => Rc::new(excerpt_for(cx, &project, &route, &latest, command.is_none()).await),
    };
    match Launch::begin(host, &project.layout, route, approval, latest, excerpt).await {
        Ok(launch) => {
            Ok(start_run(cx, Ready { project, work: Work { staff, tools, conversation, launch }, command }).await)
        }
        Err(error) => not_started(error.to_string()),
    }
}

struct Staffed {
    route: Route,
    staff: Staff,
}

/// Makes routes that are ready for the gate.
struct Planner<'a> {
    cx: &'a Context,
    project: &'a Project,
    models: &'a Models,
    tools: &'a Tools,
    conversation: &'a Conversation,
    is_for_agent: bool,
}

impl Planner<'_> {
    /// `revisions` is nothing for a plan that the user has not opened.
    async fn prepare(&self, request: RouteRequest, revisions: Option<&[String]>) -> Result<Staffed, String> {
        let Self { cx, project, models, tools, .. } = *self;
        let (mut route, staff) =
            Route::new(request, &resources(project, models, tools)).map_err(|error| explain(project, &error))?;
        route.is_from_agent = self.is_for_agent;
        route.was_opened = revisions.is_some();
        route.revisions = revisions.unwrap_or_default().into();
        route.warnings.extend(project.ignored_note());
        route.warn_of_missing_skills(&staff, &self.conversation.skills);
        if !route.feature_id.is_empty() {
            let feature = open_artifacts(cx, project).context_of(&route.feature_id).await?;
            route.add_contracts(&feature.commands, tools);
        }
        note_protection(cx, project, &mut route, tools).await?;
        add_cautions(cx, project, &mut route, None).await?;
        if cx.feature::<RoutesFeature>().gate.would_ask(&route, project.part::<Policy>()) {
            add_offers(cx, project, &mut route).await;
        }
        Ok(Staffed { route, staff })
    }

    /// Each change is checked as a new request is. One that fails leaves the plan as it was.
    async fn let_user_revise(&self, mut revision: Revision, staffed: &mut Staffed) -> Revision {
        let mut problem = None;
        staffed.route.was_opened = true;
        while let Some(revised) =
            revise(&self.cx.host, &revision, &staffed.route, self.models, problem.as_deref()).await
        {
            match self.prepare(revised.request.clone(), Some(&revised.changes)).await {
                Ok(anew) => {
                    *staffed = anew;
                    revision = revised;
                    problem = None;
                }
                Err(why) => problem = Some(why),
            }
        }
        revision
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

pub enum Passage {
    Approved(Approval),
    Refused(Box<RouteOutcome>),
    /// The user wants to read or change the plan. Only a route that is about to start offers that.
    Opened,
}

pub async fn pass_gate(cx: &Context, project: &Project, route: &mut Route, occasion: Occasion) -> Passage {
    let stopped = |_| Ok(Approval::new(Action::Decline, "The user stopped it."));
    let decision = cx.feature::<RoutesFeature>().gate.decide(&cx.host, route, project.part::<Policy>(), occasion);
    match cx.cancel.guard(decision).await.unwrap_or_else(stopped) {
        Ok(approval) if approval.action == Action::Allow => Passage::Approved(approval),
        Ok(approval) => {
            let report = Report::of_refusal(route, &approval, occasion);
            Passage::Refused(Box::new(RouteOutcome::NotRun { action: approval.action, report }))
        }
        Err(PlanOpened) => Passage::Opened,
    }
}

async fn answer_from_memory(cx: &Context, project: &Project, route: &Route) -> RouteOutcome {
    let Some(memory) = open_memory(cx, project).await else {
        return RouteOutcome::Invalid("Memory is switched off.".into());
    };
    let recalled = cx.cancel.guard(memory.recall_for_route(&route.task)).await.unwrap_or_default();
    let approval = Approval::new(Action::Allow, "It runs no agent.");
    let mut report = Report::without_run(recalled.answer(), route, &approval);
    report.details.memories_used = recalled.hits.len();
    RouteOutcome::NotRun { action: approval.action, report }
}
