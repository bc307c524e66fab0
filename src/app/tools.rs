//! The table of the primary agent's tools.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use super::project::{Need, Project};
use super::{Call, CallError};
use crate::base::text;
use crate::host::HostResult;
use crate::host::session::GetConversation;
use crate::host::tools::{OfferTools, OfferedTool, ToolSpec};
use crate::route::request::RouteRequest;
use crate::run::report::Report;
use crate::trust::Asking;

pub const ROUTE: &str = "chalin_route";
const AGENTS: &str = "chalin_agents";
pub const TOOL_NAMES: [&str; 2] = [ROUTE, AGENTS];

const MAX_AGENTS_FOUND: usize = 8;

struct Tool {
    name: &'static str,
    label: &'static str,
    snippet: &'static str,
    description: &'static str,
    parameters: fn() -> Value,
    is_offered: fn(&Project) -> bool,
}

const TOOLS: [Tool; 2] = [
    Tool {
        name: ROUTE,
        label: "Chalin route",
        snippet: "Run subagents on broad, risky or review-heavy work",
        description: "Run a plan of subagent steps. Returns their handoffs and the files that really changed. The user may be asked to approve it.",
        parameters: schema::<RouteRequest>,
        is_offered: |project| project.config.routing_is_on(),
    },
    Tool {
        name: AGENTS,
        label: "Chalin agents",
        snippet: "Find a subagent",
        description: "Search the agents that chalin_route can run.",
        parameters: schema::<AgentQuery>,
        is_offered: |project| project.config.routing_is_on() && project.catalog.has_custom_agents(),
    },
];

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
}

impl From<Report> for ToolResult {
    fn from(report: Report) -> Self {
        Self { text: report.text, details: report.details, is_error: false }
    }
}

impl Call<'_> {
    /// Brings the primary agent's tools in line with the settings, and returns those that are active.
    pub(super) async fn offer_tools(&self, project: &Project) -> HostResult<Vec<String>> {
        let taken = self.taken_tools().await;
        let tools = TOOLS
            .iter()
            .filter(|tool| (tool.is_offered)(project) && !taken.contains(tool.name) && !taken.contains(ROUTE));
        let offered = |tool: &Tool| OfferedTool {
            spec: ToolSpec {
                name: tool.name.into(),
                description: tool.description.into(),
                parameters: (tool.parameters)(),
            },
            label: tool.label,
            snippet: tool.snippet,
        };
        self.host.request(OfferTools { tools: tools.map(offered).collect() }).await
    }

    pub(super) async fn run_tool(&self, call: ToolCall) -> Result<ToolResult, CallError> {
        let unknown = || CallError::Unknown { kind: "tool", name: call.name.clone() };
        let tool = TOOLS.iter().find(|tool| tool.name == call.name).ok_or_else(unknown)?;
        let project = self.project(Need::Agents, Asking::IfUnanswered).await?;
        if !project.config.routing_is_on() {
            return Ok(ToolResult::error("Routing is switched off. The user can switch it on with /chalin on.".into()));
        }
        Ok(match tool.name {
            ROUTE => {
                self.route(
                    &project,
                    serde_json::from_value(call.arguments)?,
                    &self.host.request(GetConversation).await?,
                )
                .await?
            }
            _ => find_agents(&project, &serde_json::from_value::<AgentQuery>(call.arguments)?.query),
        })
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

/// A schema with nothing in it that the model does not need, since it is part of every request.
fn schema<T: JsonSchema>() -> Value {
    let trim = RecursiveTransform(|schema: &mut schemars::Schema| {
        ["title", "default"].into_iter().for_each(|key| drop(schema.remove(key)))
    });
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.with_transform(trim).into_generator().into_root_schema_for::<T>().to_value()
}
