//! The table of calls: everything that a host can ask of the core, with its input and its result.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::commands::{self, CommandCall, CommandSpec, Completion};
use super::consulting::{InputOutcome, UserInput};
use super::events::{Dialog, PromptAdditions, PromptStart, SessionStart};
use super::prompting::RunStart;
use super::pure::{AgentFile, CheckedPlan, FitRequest, FittedConversation, ParsedAgent, PromptLayers, RankRequest};
use super::running::Settling;
use super::tools::{ToolCall, ToolResult};
use super::{App, Call, CallError};
use crate::base::json;
use crate::features::advisors::triggers::TurnEnd;
use crate::features::routes::plan::gate::APPROVE_FLAG;
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::ports::TableVisitor;
use crate::kernel::config::environment::Environment;
use crate::transcript::{self, Shown};
use crate::view::digest::Digest;

macro_rules! calls {
    ($($name:literal: $handler:ident($input:ty) -> $output:ty,)*) => {
        impl App {
            pub async fn handle(&self, host: Host, cancel: Cancel, name: &str, input: &str) -> Result<Value, CallError> {
                let call = Call { app: self, host, cancel };
                match name {
                    $($name => {
                        let output: $output = Box::pin(call.$handler(json::parse::<$input>(input)?)).await?;
                        Ok(json::value_of(&output)?)
                    })*
                    _ => Err(CallError::Unknown { kind: "call", name: name.into() }),
                }
            }
        }

        pub fn visit(visitor: &mut impl TableVisitor) {
            $(visitor.row::<$input, $output>($name);)*
        }
    };
}

calls! {
    "describe": describe(()) -> Option<Manifest>,
    "tool": run_tool(ToolCall) -> ToolResult,
    "mendArguments": mend_arguments(ToolCall) -> Value,
    "command": run_command(CommandCall) -> (),
    "complete": complete_command(CommandCall) -> Vec<Completion>,
    "sessionStart": on_session_start(Option<SessionStart>) -> (),
    "sessionEnd": on_session_end(()) -> (),
    "branchChange": on_branch_change(()) -> (),
    "promptStart": on_prompt_start(PromptStart) -> PromptAdditions,
    "runStart": on_run_start(RunStart) -> Option<String>,
    "refusedTools": refused_tools(Vec<String>) -> BTreeMap<String, String>,
    "withdrawTools": withdraw_tools(()) -> (),
    "input": on_input(UserInput) -> InputOutcome,
    "turnEnd": on_turn_end(TurnEnd) -> (),
    "settling": on_settling(Settling) -> bool,
    "runInBackground": run_in_background(()) -> (),
    "consultInBackground": consult_in_background(()) -> (),
    "embedMemory": embed_memory(()) -> (),
    "engramUpkeep": keep_engram_up(()) -> (),
    "browse": browse(()) -> (),
    "dialog": on_dialog(Dialog) -> (),
    "digest": digest(Shown) -> Digest,
    "fitConversation": fit_conversation(FitRequest) -> FittedConversation,
    "composePrompt": compose_prompt(PromptLayers) -> String,
    "checkPlan": check_plan(Value) -> CheckedPlan,
    "parseAgent": parse_agent(AgentFile) -> ParsedAgent,
    "rankRecords": rank_records(RankRequest) -> Vec<(usize, f64)>,
}

/// What a host registers at once. Tools come later, through `tools.offer`, as the settings allow.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    commands: Vec<CommandSpec>,
    flags: Vec<FlagSpec>,
    /// The tools and the types of message that the call `digest` knows.
    drawn_tools: Vec<&'static str>,
    drawn_messages: Vec<&'static str>,
}

/// A command-line flag that takes a value.
#[derive(Serialize, TS)]
struct FlagSpec {
    name: &'static str,
    description: &'static str,
}

impl Call<'_> {
    /// Nothing if Chalin is to stay out of this process.
    async fn describe(&self, (): ()) -> Result<Option<Manifest>, CallError> {
        let approve = FlagSpec {
            name: APPROVE_FLAG,
            description: "Approve Chalin's routes up to this risk: low, medium or high",
        };
        let is_enabled = !Environment::read(&self.host).await?.disables_chalin();
        Ok(is_enabled.then(|| Manifest {
            commands: commands::COMMANDS.to_vec(),
            flags: vec![approve],
            drawn_tools: transcript::tool_names(),
            drawn_messages: transcript::MESSAGE_TYPES.into(),
        }))
    }

    /// It makes no request, so a host has the result at once and can call it while it draws.
    async fn digest(&self, shown: Shown) -> Result<Digest, CallError> {
        Ok(transcript::digest(shown, self.host.now()))
    }
}
