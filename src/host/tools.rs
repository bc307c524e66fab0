//! Ports for tools: ours, which the primary agent calls, and the host's, which steps call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::message::Block;
use crate::base::schema::{self, Reader};
use crate::base::text;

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
            parameters: schema::of::<Parameters>(Reader::Model),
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
    /// Whether steps have it too, so that their calls of it are announced.
    #[serde(rename = "isForSteps")]
    pub is_for_steps: bool,
    /// Whether it has nothing to work on yet. It can be called, but the model is not told of it.
    #[serde(rename = "isUndeclared", skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub is_undeclared: bool,
    /// The JSON Schema of its results' `structuredContent`. Scripts may call a tool that has one.
    #[serde(rename = "outputSchema", skip_serializing_if = "Option::is_none")]
    #[ts(type = "object", optional)]
    pub output_schema: Option<Value>,
}

/// The tools that the host could run for a step of this call.
#[derive(Serialize, TS)]
pub struct ListTools;

#[derive(Clone, Deserialize, TS)]
pub struct Tools {
    pub available: Vec<ToolSpec>,
    /// The tools that are registered, but that the primary agent does not have.
    pub inactive: Vec<String>,
    /// Whether each call of a step is to be announced before it runs.
    #[serde(default, rename = "wantsAnnouncements")]
    #[ts(as = "Option<bool>", optional)]
    pub wants_announcements: bool,
    /// Other extensions, if there are tools whose calls they cannot be shown.
    #[serde(default)]
    #[ts(optional)]
    pub unseen: Option<Unseen>,
    /// The extensions that hook into the primary agent's model requests. No other request passes their hooks.
    #[serde(default, rename = "providerHooks")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub provider_hooks: Vec<String>,
    /// What the user has set to run before each command. The core puts it there.
    #[serde(default, rename = "commandPrefix")]
    #[ts(as = "Option<String>", optional)]
    pub command_prefix: String,
    /// Whether another extension runs the shell, perhaps on another machine.
    #[serde(default, rename = "hasForeignShell")]
    #[ts(as = "Option<bool>", optional)]
    pub has_foreign_shell: bool,
}

impl Tools {
    /// A clause on the hooks that the model requests of `whom` skip, if there are such.
    pub fn skipped_hooks(&self, whom: &str) -> Option<String> {
        let extensions = text::one_line(&text::short_list(&self.provider_hooks, 4), 200);
        (!self.provider_hooks.is_empty()).then(|| {
            format!(
                "your other extensions ({extensions}) can change or redact model requests, but the requests of {whom} will skip them"
            )
        })
    }
}

#[derive(Clone, Deserialize, TS)]
pub struct Unseen {
    pub extensions: Vec<String>,
    /// Nothing for every tool.
    pub tools: Option<Vec<String>>,
}

/// Shows a step's call to whatever has rules for the primary agent's calls. Its paths are those of the user's project.
#[derive(Serialize, TS)]
pub struct AnnounceCall {
    pub name: String,
    pub arguments: Value,
    /// Given for a tool that the core answers itself.
    pub spec: Option<ToolSpec>,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Admission {
    /// The rules may have changed its arguments. It is ended with this ticket, by `tools.run` or `tools.conclude`.
    Admitted {
        ticket: u32,
        arguments: Value,
    },
    Blocked(ToolOutput),
    /// The host has no way to show it.
    Unseen,
}

/// Ends an admitted call that the core has answered itself. The reply is that answer as the rules leave it.
#[derive(Serialize, TS)]
pub struct ConcludeCall {
    pub ticket: u32,
    pub output: ToolOutput,
}

/// Runs a tool in the working folder. The host pulses when the tool reports progress. The `path` of a
/// file tool is absolute, and must be used exactly as it is.
#[derive(Serialize, TS)]
pub struct RunTool {
    pub name: String,
    pub arguments: Value,
    pub shell: Option<ShellCommand>,
    /// Given for a call that was announced.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub ticket: Option<u32>,
}

impl RunTool {
    pub fn new(name: &str, arguments: Value) -> Self {
        Self { name: name.into(), arguments, shell: None, ticket: None }
    }
}

/// Given when the tool is the shell. The host ends the command's processes when the tool returns.
#[derive(Serialize, TS)]
pub struct ShellCommand {
    pub command: String,
    /// Added to the command's environment.
    pub environment: BTreeMap<&'static str, String>,
}

#[derive(Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolOutput {
    #[ts(type = "unknown[]")]
    pub content: Vec<Block>,
    pub is_error: bool,
    /// Given for a shell command that ran to its end.
    pub exit_code: Option<i32>,
}
