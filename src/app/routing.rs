//! From a request to an approved route, for the tool and for `/chalin run` alike.

use super::Call;
use super::project::Project;
use super::running::Ready;
use super::tools::ToolResult;
use crate::base::text;
use crate::features::routes::plan::gate::{Action, Approval, Occasion};
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::plan::{Resources, Route, RouteError};
use crate::features::routes::run::Launch;
use crate::features::routes::run::report::Report;
use crate::features::routes::run::state::RunState;
use crate::features::sandbox::Sandbox;
use crate::features::workspace::Workspace;
use crate::host::HostResult;
use crate::host::models::{ListModels, Models};
use crate::host::session::Conversation;
use crate::host::tools::{ListTools, Tools};
use crate::kernel::config::Sandboxing;

impl Project {
    pub(super) fn resources<'a>(&'a self, models: &'a Models, tools: &'a Tools) -> Resources<'a> {
        let Self { catalog, config, environment, layout, .. } = self;
        Resources { catalog, config, environment, models, tools, lacks_processes: layout.facts.lacks_processes }
    }

    pub(super) fn explain(&self, error: &RouteError) -> String {
        let hint = self.ignored_note().filter(|_| matches!(error, RouteError::UnknownAgent(..)));
        format!("{error} {}", hint.unwrap_or_default()).trim_end().into()
    }
}

impl Call<'_> {
    pub(super) async fn route(
        &self,
        project: Project,
        request: RouteRequest,
        conversation: Conversation,
        command: Option<String>,
    ) -> HostResult<ToolResult> {
        let (host, is_dry_run) = (&self.host, request.dry_run);
        let not_started = |why: String| Ok(ToolResult::error(format!("The route was not started. {why}")));
        let (models, tools) = (host.request(ListModels).await?, host.request(ListTools).await?);
        let (mut route, staff) = match Route::new(request, &project.resources(&models, &tools)) {
            Ok(staffed) => staffed,
            Err(error) => return not_started(project.explain(&error)),
        };
        route.warnings.extend(project.ignored_note());
        if !route.feature_id.is_empty() {
            match self.artifacts(&project).context_of(&route.feature_id).await {
                Ok(feature) => route.add_contracts(&feature.commands, &tools),
                Err(why) => return not_started(why),
            }
        }
        if let Err(why) = self.note_protection(&project, &mut route, &tools).await {
            return not_started(why);
        }
        self.add_cautions(&project, &mut route, None).await;

        let preview = self.app.gate.preview(&route, &project.policy);
        if is_dry_run {
            return Ok(Report::without_run(route.dry_run_screen(&preview).to_text(), &route, &preview).into());
        }
        if route.steps.is_empty() && preview.action != Action::Block {
            return Ok(self.answer_from_memory(&project, &route).await);
        }
        let approval = match self.pass_gate(&project, &route, Occasion::Start).await {
            Ok(approval) => approval,
            Err(refusal) => return Ok(refusal),
        };
        match Launch::begin(host, &project.layout, route, approval, conversation.user_message.clone()).await {
            Ok(launch) => Ok(self.start(Ready { project, staff, tools, conversation, launch, command }).await),
            Err(error) => not_started(error.to_string()),
        }
    }

    /// Looks at the tree for what the user should know at the gate. `so_far` is the run that is being resumed.
    pub(super) async fn add_cautions(&self, project: &Project, route: &mut Route, so_far: Option<&RunState>) {
        route.cautions.clear();
        self.check_isolation(project, route, so_far).await;
        if route.has_writer() {
            let unkept =
                Workspace::new(&self.host, &project.layout, &self.app.runs.workspace).too_large_to_keep().await;
            let unkept = Some(text::short_list(unkept, 8)).filter(|unkept| !unkept.is_empty());
            route.cautions.extend(unkept.map(|it| {
                format!("Undo does not cover {it}: too large to keep. A step asks before it changes that by name.")
            }));
        }
    }

    /// It is looked for only if a step may run a command.
    pub(super) async fn sandbox_for(&self, project: &Project, route: &Route, tools: &Tools) -> Sandbox {
        let setting = if route.runs_commands() && !project.layout.facts.lacks_processes {
            project.config.safety.sandbox
        } else {
            Sandboxing::Off
        };
        self.app.sandboxes.sandbox(&self.host, &project.layout, setting, tools.has_foreign_shell).await
    }

    /// Fails if the route needs a sandbox that is not there.
    pub(super) async fn note_protection(
        &self,
        project: &Project,
        route: &mut Route,
        tools: &Tools,
    ) -> Result<(), String> {
        let sandbox = self.sandbox_for(project, route, tools).await;
        if route.runs_commands() && !project.layout.facts.lacks_processes {
            route.protection = sandbox.describe();
        }
        sandbox.check_requirement()
    }

    pub(super) async fn pass_gate(
        &self,
        project: &Project,
        route: &Route,
        occasion: Occasion,
    ) -> Result<Approval, ToolResult> {
        let stopped = |_| Approval { action: Action::Decline, reason: "The user stopped it.".into() };
        let decision = self.app.gate.decide(&self.host, route, &project.policy, occasion);
        let approval = self.cancel.guard(decision).await.unwrap_or_else(stopped);
        if approval.action == Action::Allow {
            return Ok(approval);
        }
        Err(Report::of_refusal(route, &approval, occasion).into())
    }

    async fn answer_from_memory(&self, project: &Project, route: &Route) -> ToolResult {
        let Some(memory) = self.memory(project).await else {
            return ToolResult::error("Memory is switched off.".into());
        };
        let recalled = self.cancel.guard(memory.recall_for_route(&route.task)).await.unwrap_or_default();
        let approval = Approval { action: Action::Allow, reason: "It runs no agent.".into() };
        let mut report = Report::without_run(recalled.answer(), route, &approval);
        report.details["memoriesUsed"] = recalled.hits.len().into();
        report.into()
    }
}
