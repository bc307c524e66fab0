//! Ports for tools: ours, which the primary agent calls, and the host's, which steps call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::message::Block;
use crate::base::schema::{self, Reader};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    #[ts(type = "object")]
    pub parameters: Value,
    /// How the provider is to hold the model to that schema, in Pi's format.
    #[serde(default, rename = "constrainedSampling", skip_serializing_if = "Option::is_none")]
    #[ts(
        type = "false | { type: \"json_schema\"; strict: \"prefer\" | \"require\" } | { type: \"grammar\"; variants: object }",
        optional
    )]
    pub constrained_sampling: Option<Value>,
    /// Advice on its use, for the system prompt of a step that has it.
    #[serde(default, skip_serializing)]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub guidelines: Vec<String>,
}

impl ToolSpec {
    pub fn taking<Parameters: JsonSchema>(name: &str, description: &str) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters: schema::of::<Parameters>(name, Reader::Model),
            constrained_sampling: None,
            guidelines: Vec::new(),
        }
    }
}

/// Makes exactly these tools of ours available to the primary agent. The reply names those of them
/// that are active, since the user can switch tools off in the host as well.
#[derive(Serialize, TS)]
pub struct OfferTools {
    pub tools: Vec<OfferedTool>,
}

#[derive(Clone, Serialize, TS)]
pub struct OfferedTool {
    pub spec: ToolSpec,
    pub label: &'static str,
    /// One line for the list of tools in the system prompt.
    pub snippet: Option<&'static str>,
    /// A port without which it is of no use. A host that lacks the port leaves the tool out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub needs: Option<&'static str>,
}

/// The tools that the host could run for a step of this call.
#[derive(Serialize, TS)]
pub struct ListTools;

#[derive(Deserialize, TS)]
pub struct Tools {
    pub available: Vec<ToolSpec>,
    /// Those of them that the primary agent does not have.
    pub inactive: Vec<String>,
}

/// Runs a tool in the working folder. The host pulses when the tool reports progress. The `path` of a
/// file tool is absolute, and must be used exactly as it is.
#[derive(Serialize, TS)]
pub struct RunTool {
    pub name: String,
    pub arguments: Value,
    pub shell: Option<ShellCommand>,
}

/// Given when the tool is the shell. The host ends the command's processes when the tool returns.
#[derive(Serialize, TS)]
pub struct ShellCommand {
    pub command: String,
    /// Added to the command's environment.
    pub environment: BTreeMap<&'static str, &'static str>,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolOutput {
    #[ts(type = "unknown[]")]
    pub content: Vec<Block>,
    pub is_error: bool,
    /// Of a shell command that ran to its end.
    pub exit_code: Option<i32>,
}
