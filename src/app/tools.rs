//! The table of the primary agent's tools.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use super::control::ControlRequest;
use super::project::{Need, Project};
use super::resuming::ResumeRequest;
use super::{Call, CallError};
use crate::base::{arguments, json, text};
use crate::features::advisors::{self, ConsultRequest};
use crate::features::artifacts;
use crate::features::memory::tools as memory_tools;
use crate::features::memory::write::Source;
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::run::report::Report;
use crate::features::web;
use crate::host::HostResult;
use crate::host::database::LockDatabase;
use crate::host::ports::Port;
use crate::host::session::{GetConversation, GetMessages};
use crate::host::tools::{OfferTools, OfferedTool, ToolSpec};
use crate::host::web::WebRequest;
use crate::kernel::trust::Asking;

pub const ROUTE: &str = "chalin_route";
const AGENTS: &str = "chalin_agents";

const MAX_AGENTS_FOUND: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Handler {
    Route,
    Resume,
    Control,
    FindAgents,
    Memory,
    Artifacts,
    Consult,
    Web,
}

impl Handler {
    fn port(self) -> Option<&'static str> {
        match self {
            Self::Memory => Some(LockDatabase::NAME),
            Self::Consult => Some(GetMessages::NAME),
            Self::Web => Some(WebRequest::NAME),
            _ => None,
        }
    }
}

/// Built once, since making the schemas is most of the work of a prompt.
static TOOLS: LazyLock<Vec<(OfferedTool, Handler)>> = LazyLock::new(|| {
    let route =
        "Run subagent steps, which the user may have to approve. Returns their handoffs and what really changed.";
    let consult = "Ask other models, which read this conversation, for a second opinion. Costly: only before a big decision or when stuck.";
    let [search, write, revise] = memory_tools::SPECS.clone();
    [
        (ToolSpec::taking::<RouteRequest>(ROUTE, route), "Chalin route", Some("Delegate to subagents"), Handler::Route),
        (
            ToolSpec::taking::<ResumeRequest>("chalin_resume", "Continue an unfinished run where it stopped."),
            "Chalin resume",
            None,
            Handler::Resume,
        ),
        (
            ToolSpec::taking::<ControlRequest>("chalin_control", "Look at, steer or pause a run in the background."),
            "Chalin control",
            None,
            Handler::Control,
        ),
        (
            ToolSpec::taking::<AgentQuery>(AGENTS, "Search the agents that chalin_route can run."),
            "Chalin agents",
            None,
            Handler::FindAgents,
        ),
        (search, "Search memory", None, Handler::Memory),
        (write, "Remember", None, Handler::Memory),
        (revise, "Revise memory", None, Handler::Memory),
        (ToolSpec::taking::<ConsultRequest>(advisors::TOOL, consult), "Consult", None, Handler::Consult),
        (web::spec(), "Web", None, Handler::Web),
    ]
    .into_iter()
    .chain(artifacts::primary_specs().into_iter().map(|(spec, label)| (spec, label, None, Handler::Artifacts)))
    .map(|(spec, label, snippet, handler)| {
        let is_for_steps = matches!(handler, Handler::Memory | Handler::Web);
        (OfferedTool { spec, label, snippet, needs: handler.port(), is_for_steps }, handler)
    })
    .collect()
});

#[cfg(test)]
pub fn primary_specs() -> Vec<ToolSpec> {
    TOOLS.iter().map(|(tool, _)| tool.spec.clone()).collect()
}

pub fn is_our_tool(name: &str) -> bool {
    TOOLS.iter().any(|(tool, _)| tool.spec.name == name)
}

#[derive(Deserialize, JsonSchema)]
struct AgentQuery {
    /// A few words on the job
    query: String,
}

#[derive(Deserialize, TS)]
pub struct ToolCall {
    name: String,
    #[ts(type = "unknown")]
    arguments: Value,
}

impl ToolCall {
    fn mended(mut self) -> Self {
        if let Some((tool, _)) = TOOLS.iter().find(|(tool, _)| tool.spec.name == self.name) {
            arguments::mend(&accepted(&tool.spec), &mut self.arguments);
        }
        self
    }
}

/// The schema with the parameters that are taken but not offered, since each costs every request.
fn accepted(spec: &ToolSpec) -> Value {
    let mut schema = spec.parameters.clone();
    let fields = &mut schema["properties"];
    if spec.name == ROUTE {
        let steps = fields["steps"].clone();
        let stage = &mut fields["stages"]["items"]["properties"];
        (stage["tasks"], stage["name"]) = (steps, stage["id"].clone());
    } else if spec.name == artifacts::INTERVIEW {
        fields["batchSize"] = json!({ "type": "number" });
    }
    schema
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub text: String,
    pub details: Value,
    /// True when the call itself was wrong. A refused or failed route is an ordinary result.
    pub is_error: bool,
}

impl ToolResult {
    pub fn error(text: String) -> Self {
        Self { details: json!({ "diagnostics": [text] }), text: text::printable(&text), is_error: true }
    }

    /// For a call that was right, and cannot be granted.
    pub fn refusal(text: String) -> Self {
        Self { is_error: false, ..Self::error(text) }
    }
}

impl From<Report> for ToolResult {
    fn from(report: Report) -> Self {
        Self { text: report.text, details: report.details, is_error: false }
    }
}

/// At any depth of a JSON Schema.
fn remove_parameter(schema: &mut Value, name: &str) {
    if let Some(members) = schema.as_object_mut() {
        members.get_mut("properties").and_then(Value::as_object_mut).map(|properties| properties.shift_remove(name));
        members.values_mut().for_each(|inner| remove_parameter(inner, name));
    }
}

impl Call<'_> {
    /// Brings the primary agent's tools in line with the settings, and returns those that are active.
    pub(super) async fn offer_tools(&self, project: &Project) -> HostResult<Vec<String>> {
        // This runs at every prompt and change of branch, and a branch's summary can carry web text over.
        self.track_web_text(false).await;
        let taken = self.taken_names().await;
        let routes = project.config.routing_is_on() && !taken.contains(ROUTE);
        let has_memory = self.has_memory(project).await;
        let has_advisors = self.consult_obstacle(project).await.is_none();
        let is_offered = |handler| match handler {
            Handler::Route | Handler::Resume | Handler::Artifacts => routes,
            Handler::Control => routes && self.app.dispatch.has_used_background.get(),
            Handler::FindAgents => routes && project.catalog.has_custom_agents(),
            Handler::Memory => has_memory,
            Handler::Consult => has_advisors,
            Handler::Web => project.config.features.web,
        };
        let tools = TOOLS.iter().filter(|(tool, handler)| is_offered(*handler) && !taken.contains(&tool.spec.name));
        let mut tools: Vec<OfferedTool> = tools.map(|(tool, _)| tool.clone()).collect();
        if project.layout.facts.lacks_processes {
            tools.iter_mut().for_each(|tool| remove_parameter(&mut tool.spec.parameters, "verify"));
        }
        self.host.request(OfferTools { tools }).await
    }

    /// For a host that checks arguments against the schema itself. It makes no request.
    pub(super) async fn mend_arguments(&self, call: ToolCall) -> Result<Value, CallError> {
        Ok(call.mended().arguments)
    }

    pub(super) async fn run_tool(&self, call: ToolCall) -> Result<ToolResult, CallError> {
        let call = call.mended();
        let unknown = || CallError::Unknown { kind: "tool", name: call.name.clone() };
        let (_, handler) = TOOLS.iter().find(|(tool, _)| tool.spec.name == call.name).ok_or_else(unknown)?;
        let need = match handler {
            Handler::Resume => Need::Runs,
            Handler::Route | Handler::Artifacts => Need::Artifacts,
            _ => Need::Memory,
        };
        let project = self.project(need, Asking::IfUnanswered).await?;
        // Any tool may end in a write to memory.
        self.track_web_text(false).await;
        Ok(match handler {
            Handler::Web => self.web_tool(&project, &call.arguments).await,
            Handler::Memory => self.memory_tool(&project, &call).await,
            Handler::Consult => {
                let request: Option<ConsultRequest> = json::read(&call.arguments)?;
                self.consult_tool(&project, request.unwrap_or_default()).await?
            }
            _ if !project.config.routing_is_on() => {
                ToolResult::error("Routing is switched off. The user can switch it on with /chalin on.".into())
            }
            Handler::Artifacts => self.artifact_tool(&project, &call.name, &call.arguments).await,
            Handler::FindAgents => find_agents(&project, &json::read::<AgentQuery>(&call.arguments)?.query),
            Handler::Control => self.control(&project, json::read(&call.arguments)?),
            Handler::Resume => {
                let request: Option<ResumeRequest> = json::read(&call.arguments)?;
                self.resume(project, request.unwrap_or_default()).await?
            }
            Handler::Route => {
                let conversation = self.host.request(GetConversation).await?;
                let mut request: RouteRequest = json::read(&call.arguments)?;
                if request.feature_id.trim().is_empty() {
                    request.feature_id.clone_from(&self.app.dispatch.interviewed.borrow());
                }
                self.route(project, request, conversation, None).await?
            }
        })
    }

    async fn memory_tool(&self, project: &Project, call: &ToolCall) -> ToolResult {
        let Some(memory) = self.memory(project).await else {
            return ToolResult::error("Memory is switched off.".into());
        };
        match self.cancel.guard(memory.call_tool(&call.name, &call.arguments, Source::PrimaryAgent)).await {
            Ok(Ok(answer)) => ToolResult { text: answer.text, details: answer.details, is_error: false },
            Ok(Err(error)) => ToolResult::error(error.to_string()),
            Err(_) => ToolResult::error("Stopped by the user. Nothing was changed.".into()),
        }
    }
}

fn find_agents(project: &Project, query: &str) -> ToolResult {
    let mut found = project.catalog.search(query);
    found.truncate(MAX_AGENTS_FOUND);
    let lines: Vec<String> = found
        .iter()
        .map(|(name, agent)| {
            format!("- {name}: {} [{}]", text::one_line(&agent.description, 240), agent.rights.own_summary())
        })
        .collect();
    let text = if lines.is_empty() {
        "No agent matches. Try other words, or use a built-in agent.".into()
    } else {
        lines.join("\n")
    };
    let agents: Vec<Value> = found.iter().map(|(name, agent)| json!({ "name": name, "scope": agent.scope })).collect();
    ToolResult { text: text::printable(&text), details: json!({ "agents": agents }), is_error: false }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::kernel::config::consult::ConsultConfig;
    use crate::kernel::config::{Config, Settings};

    #[test]
    fn the_stored_schemas_are_those_of_the_types() {
        let tools =
            primary_specs().into_iter().chain(crate::features::discovery::specs()).chain(artifacts::step_specs());
        let mut schemas: BTreeMap<String, Value> = tools.map(|spec| (spec.name, spec.parameters)).collect();
        schemas.insert("config".into(), Config::schema().clone());
        schemas.insert("advisors".into(), ConsultConfig::schema().clone());
        let derived: String = schemas.iter().map(|pair| format!("{}\n", serde_json::json!(pair))).collect();
        crate::app::reference::assert_is_current("src/base/schemas.jsonl", &derived);
    }
}
