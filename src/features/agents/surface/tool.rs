//! `chalin_agents`, and when the tools that serve routing are there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{json, text};
use crate::features::agents::Catalog;
use crate::host::tools::ToolSpec;
use crate::kernel::feature::{CallError, Context, Project, Tool, ToolResult, found_digest, taken_names};
use crate::view::digest::Digest;

/// The tool that runs agents. The tools that serve it come and go with it.
pub const ROUTE_TOOL: &str = "chalin_route";
const MAX_FOUND: usize = 8;

#[derive(Deserialize, JsonSchema)]
struct AgentQuery {
    /// A few words on the job
    query: String,
}

#[derive(Serialize, Deserialize)]
struct FoundAgents {
    agents: Vec<FoundAgent>,
}

#[derive(Serialize, Deserialize)]
struct FoundAgent {
    name: String,
    scope: String,
}

/// False if routing is switched off, or left to another extension.
pub async fn has_routing(cx: &Context, project: &Project) -> bool {
    project.config.routing_is_on() && !taken_names(cx).await.contains(ROUTE_TOOL)
}

/// A model can still call a tool that was withdrawn.
pub fn routing_refusal(project: &Project) -> Option<ToolResult> {
    let why = "Routing is switched off. The user can switch it on with /chalin on.";
    (!project.config.routing_is_on()).then(|| ToolResult::error(why.into()))
}

pub fn find_agents() -> Tool {
    let spec = ToolSpec::taking::<AgentQuery>("chalin_agents", "Search the agents that chalin_route can run.");
    Tool::new(spec, "Chalin agents", is_offered, run)
        .ranked(1)
        .headed("find agents", &["query"], &[])
        .rendered_by(render)
}

async fn is_offered(cx: &Context, project: &Project) -> bool {
    has_routing(cx, project).await && project.part::<Catalog>().has_custom_agents()
}

async fn run(_cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    if let Some(refusal) = routing_refusal(&project) {
        return Ok(refusal);
    }
    let AgentQuery { query } = json::read(arguments)?;
    let mut found = project.part::<Catalog>().search(&query);
    found.truncate(MAX_FOUND);
    let lines = found.iter().map(|(name, agent)| {
        format!(
            "- {name}: {} [{}]",
            text::one_line(&agent.description, 240),
            agent.rights.usable(&project.layout.facts).own_summary()
        )
    });
    let text = if found.is_empty() {
        "No agent matches. Try other words, or use a built-in agent.".into()
    } else {
        lines.collect::<Vec<_>>().join("\n")
    };
    let agents =
        found.iter().map(|(name, agent)| FoundAgent { name: name.to_string(), scope: agent.scope.to_string() });
    Ok(ToolResult::new(text::printable(&text), FoundAgents { agents: agents.collect() }))
}

fn render(text: &str, found: FoundAgents) -> Digest {
    let names: Vec<&str> = found.agents.iter().map(|agent| agent.name.as_str()).collect();
    found_digest(text, &text::count(names.len(), "agent"), &names)
}
