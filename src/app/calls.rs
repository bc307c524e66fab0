//! The table of calls: everything that a host can ask of the core, with its input and its result.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::LocalBoxFuture;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::App;
use super::conversation::{Shown, digest_of};
use super::events::{
    Dialog, PromptAdditions, PromptStart, SessionStart, on_branch_change, on_dialog, on_input, on_prompt_start,
    on_session_end, on_session_start, on_settling,
};
use super::pure::{
    AgentFile, CheckedPlan, FitRequest, FittedConversation, ParsedAgent, PromptLayers, RankRequest, check_plan,
    compose_prompt, fit_conversation, parse_agent, rank_records,
};
use crate::base::json;
use crate::features::advisors::surface::{InputOutcome, UserInput, consult_in_background, on_turn_end};
use crate::features::advisors::triggers::TurnEnd;
use crate::features::checkpoints::surface::{Destination, PrimaryCall, on_navigation, watch_call};
use crate::features::discovery::find::{self, FileSearch, FoundFile};
use crate::features::memory::surface::{embed_memory, keep_engram_up};
use crate::features::prompts::surface::{RunStart, offer_plan, on_run_start, refused_tools, withdraw_tools};
use crate::features::routes::surface::{Settling, run_in_background};
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::ports::TableVisitor;
use crate::host::tools::OfferedTool;
use crate::kernel::config::environment::{Environment, OffSwitch};
use crate::kernel::feature::{
    CallError, CommandCall, CommandSpec, Completion, Context, FlagSpec, Session, ToolCall, ToolResult, browse_panels,
    complete_command, mend_arguments, run_command, run_tool,
};
use crate::view::digest::Digest;

macro_rules! calls {
    ($($name:literal: $handler:ident($input:ty) -> $output:ty,)*) => {
        impl App {
            pub async fn handle(&self, host: Host, cancel: Cancel, name: &str, input: &str) -> Result<Value, CallError> {
                let cx = Context { host, cancel, session: self.session.clone() };
                // Each row is a future of its own. Awaited here, all would be inlined into one huge function
                // that every reply passes through, and that the engine spends much memory on optimising.
                let work: LocalBoxFuture<Result<Value, CallError>> = match name {
                    $($name => Box::pin(async {
                        let output: $output = $handler(&cx, json::parse::<$input>(input)?).await?;
                        Ok(serde_json::to_value(&output)?)
                    }),)*
                    _ => return Err(CallError::Unknown { kind: "call", name: name.into() }),
                };
                work.await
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
    "navigation": on_navigation(Destination) -> (),
    "promptStart": on_prompt_start(PromptStart) -> PromptAdditions,
    "runStart": on_run_start(RunStart) -> Option<String>,
    "refusedTools": refused_tools(Vec<String>) -> BTreeMap<String, String>,
    "withdrawTools": withdraw_tools(()) -> (),
    "input": on_input(UserInput) -> InputOutcome,
    "watchCall": watch_call(PrimaryCall) -> (),
    "turnEnd": on_turn_end(TurnEnd) -> (),
    "settling": on_settling(Settling) -> bool,
    "runInBackground": run_in_background(()) -> (),
    "consultInBackground": consult_in_background(()) -> (),
    "offerPlan": offer_plan(()) -> (),
    "embedMemory": embed_memory(()) -> (),
    "engramUpkeep": keep_engram_up(()) -> (),
    "browse": browse_panels(()) -> (),
    "dialog": on_dialog(Dialog) -> (),
    "digest": digest_of(Shown) -> Digest,
    "fitConversation": fit_conversation(FitRequest) -> FittedConversation,
    "composePrompt": compose_prompt(PromptLayers) -> String,
    "checkPlan": check_plan(Value) -> CheckedPlan,
    "parseAgent": parse_agent(AgentFile) -> ParsedAgent,
    "findFiles": find_files(FileSearch) -> Vec<FoundFile>,
    "rankRecords": rank_records(RankRequest) -> Vec<(usize, f64)>,
}

/// What a host registers at once. `tools.offer` says later which of the tools the settings allow.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    commands: Vec<CommandSpec>,
    flags: Vec<FlagSpec>,
    /// Every tool that may be offered.
    tools: Vec<OfferedTool>,
    /// The types of message that the call `digest` knows. It knows each of the tools too.
    drawn_messages: Vec<&'static str>,
    /// Chalin registers nothing if one of these variables has one of these values, in any case.
    off_switch: OffSwitch,
}

impl Manifest {
    fn of(session: &Session) -> Self {
        let messages = session.features().flat_map(|feature| feature.messages());
        let message_types: BTreeSet<&str> = messages.map(|message| message.custom_type).collect();
        Self {
            commands: session.commands().map(|command| command.spec).collect(),
            flags: session.features().flat_map(|feature| feature.flags()).collect(),
            tools: session.tools().iter().map(|tool| tool.offer().clone()).collect(),
            drawn_messages: message_types.into_iter().collect(),
            off_switch: OffSwitch::default(),
        }
    }
}

impl App {
    /// For the build, which writes it to a file so that Pi can start without the module.
    pub fn manifest(&self) -> Value {
        serde_json::json!(Manifest::of(&self.session))
    }
}

async fn find_files(cx: &Context, search: FileSearch) -> Result<Vec<FoundFile>, CallError> {
    find::find_files(&cx.host, &cx.cancel, search).await.map_err(CallError::Invalid)
}

/// Nothing if Chalin is to stay out of this process.
async fn describe(cx: &Context, (): ()) -> Result<Option<Manifest>, CallError> {
    let is_off = Environment::read(&cx.host).await?.disables_chalin();
    Ok((!is_off).then(|| Manifest::of(&cx.session)))
}
