//! The primary agent's tools for routes.

use schemars::JsonSchema;
use serde_json::{Value, json};

use super::control::{ControlRequest, control_run};
use super::resuming::{ResumeRequest, resume_route};
use super::routing::start_route;
use super::{RoutesFeature, recent_runs, rendering, saved_routes};
use crate::base::json;
use crate::features::agents::surface::{ROUTE_TOOL, has_routing, routing_refusal};
use crate::features::artifacts::surface::ArtifactsFeature;
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::run::RUNS_FOLDER;
use crate::features::routes::run::output::RouteOutput;
use crate::host::session::GetConversation;
use crate::host::tools::ToolSpec;
use crate::kernel::feature::{CallError, Context, Need, Project, Tool, ToolResult};

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct RouteCall {
    #[serde(flatten)]
    request: RouteRequest,
    /// A saved route to run on `task`, in place of `topology` and `steps`
    #[serde(default)]
    saved: String,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct ResumeCall {
    #[serde(flatten)]
    request: ResumeRequest,
    /// Only list the recent runs, with their tasks and steps
    #[serde(default)]
    list: bool,
}

fn route_spec(description: &str) -> ToolSpec {
    let mut spec = ToolSpec::taking::<RouteCall>(ROUTE_TOOL, description);
    spec.parameters["required"] = json!(["task"]);
    spec
}

pub fn all() -> Vec<Tool> {
    let route = "Run a plan of steps, each one subagent with one task. The user may have to approve it. Returns their answers, verdicts, checks and changed files.";
    let resume = ToolSpec::taking::<ResumeCall>(
        "chalin_resume",
        "Continue a run of chalin_route that is paused, failed, blocked or rejected, where it stopped. Or list runs.",
    );
    let control =
        ToolSpec::taking::<ControlRequest>("chalin_control", "Look at, steer or pause a run in the background.");
    let tools = [
        Tool::new(route_spec(route), "Chalin route", has_routing, route_tool)
            .needing(Need::Artifacts)
            .returning::<RouteOutput>()
            .with_snippet("Delegate to subagents")
            .headed("route", &["task"], &["saved", "dryRun", "background"])
            .rendered_by(rendering::route),
        Tool::new(resume, "Chalin resume", has_routing, resume_tool)
            .declared_once(async |cx, project| project.layout.has_stored(&cx.host, RUNS_FOLDER).await)
            .needing(Need::Runs)
            .returning::<RouteOutput>()
            .headed("resume", &["runId", "answer"], &["list", "background"])
            .rendered_by(recent_runs::render_list_or_run),
        Tool::new(control, "Chalin control", has_used_background, control_tool)
            .headed("control", &["text", "runId"], &["action", "step"])
            .rendered_by(rendering::control),
    ];
    tools.map(|tool| tool.ranked(0)).into()
}

async fn has_used_background(cx: &Context, project: &Project) -> bool {
    has_routing(cx, project).await && cx.feature::<RoutesFeature>().dispatch.has_used_background.get()
}

async fn route_tool(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    if let Some(refusal) = routing_refusal(&project) {
        return Ok(refusal);
    }
    let conversation = cx.host.request(GetConversation).await?;
    let project = saved_routes::with_agents_of(cx, project, arguments["saved"].as_str().unwrap_or_default()).await?;
    let mut request = match saved_routes::request_of_call(&project, arguments)? {
        Ok(request) => request,
        Err(why) => return Ok(ToolResult::error(format!("The route was not started. {why}"))),
    };
    if request.feature_id.trim().is_empty() {
        request.feature_id = cx.feature::<ArtifactsFeature>().interviewed();
    }
    Ok(start_route(cx, project, request, conversation, None).await?.into())
}

async fn resume_tool(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    if let Some(refusal) = routing_refusal(&project) {
        return Ok(refusal);
    }
    if arguments["list"] == true {
        return Ok(recent_runs::list(cx, &project).await);
    }
    let request: Option<ResumeRequest> = json::read(arguments)?;
    Ok(resume_route(cx, project, request.unwrap_or_default()).await?.into())
}

async fn control_tool(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    match routing_refusal(&project) {
        Some(refusal) => Ok(refusal),
        None => Ok(control_run(cx, &project, json::read(arguments)?)),
    }
}
