//! A tool of another extension or of an MCP server as an advisor.

use serde_json::Value;

use super::settings::Backend;
use super::staffing::Responder;
use crate::base::text;
use crate::features::agents::rights::Tool;
use crate::host::Host;
use crate::host::message::Block;
use crate::host::tools::{ListTools, RunTool, ToolSpec};

#[derive(Clone)]
pub struct ToolSeat {
    pub name: String,
    pub backend: Backend,
}

impl ToolSeat {
    pub fn responder(backend: &Backend) -> Responder {
        let nobody = |wanted: String, reason: &str| Responder::Nobody { wanted, reason: reason.into() };
        match backend.tool.as_deref().unwrap_or_default() {
            "" => nobody("tool".into(), "its back end names no \"tool\""),
            // They would run the conversation as a command, or write it to a file.
            name if Tool::parse(name).is_some() || name == "powershell" || name == "codemode" => nobody(
                format!("tool:{name}"),
                "Pi's own tools cannot advise. Name another extension's, or an MCP server's",
            ),
            name => Responder::Tool(Self { name: name.into(), backend: backend.clone() }),
        }
    }

    /// The tool as the host offers it to this call.
    pub async fn find(&self, host: &Host) -> Result<ToolSpec, String> {
        let mut tools = host.request(ListTools).await.map_err(|error| error.to_string())?.available;
        let suggestion = text::did_you_mean(&self.name, tools.iter().map(|tool| tool.name.as_str()));
        tools.retain(|tool| tool.name == self.name);
        tools.pop().ok_or_else(|| {
            format!("that tool is not there. Pi lends tools only to the primary agent's own call of `consult`, not to commands, phrases or triggers.{suggestion}")
        })
    }

    pub async fn ask(&self, host: &Host, spec: &ToolSpec, input: String) -> Result<String, String> {
        let parameter = self.backend.argument.as_deref().or_else(|| self.text_parameter(&spec.parameters));
        let parameter = parameter
            .ok_or("it is not clear which parameter takes the text. Name it as the back end's \"argument\"")?;
        let mut arguments = self.backend.arguments.clone();
        arguments.insert(parameter.into(), input.into());
        let run = RunTool::new(&self.name, arguments.into());
        let output = host.request(run).await.map_err(|error| error.to_string())?;
        let said = Block::all_text(&output.content);
        if output.is_error { Err(format!("it reported an error: {}", text::one_line(&said, 500))) } else { Ok(said) }
    }

    /// The only open parameter for text among the required ones, or else among all.
    fn text_parameter<'a>(&self, schema: &'a Value) -> Option<&'a str> {
        let properties = schema["properties"].as_object()?;
        let open = properties
            .iter()
            .filter(|(name, it)| it["type"] == "string" && !self.backend.arguments.contains_key(*name));
        let open: Vec<&str> = open.map(|(name, _)| name.as_str()).collect();
        let is_required =
            |name: &&str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let required: Vec<&str> = open.iter().copied().filter(is_required).collect();
        match (required.as_slice(), open.as_slice()) {
            ([only], _) | ([], [only]) => Some(only),
            _ => None,
        }
    }
}
