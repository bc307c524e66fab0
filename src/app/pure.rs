//! The calls that need no host: the parts of Chalin that other programs use as plain functions.
//!
//! They make no request, so each has ended when the module returns. Their inputs and results are
//! the public interface of `pi-chalin-wasm/core`, which is why they have types of their own.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use crate::base::json;
use crate::features::agents;
use crate::features::agents::{Scope, Tier};
use crate::features::memory::search;
use crate::features::prompts::composer::{Persona, PromptEdits};
use crate::features::prompts::modes::Strategy;
use crate::features::routes::plan::checked::Plan;
use crate::host::message::{Message, Role};
use crate::host::models::Thinking;
use crate::kernel::context::estimate;
use crate::kernel::context::fit::Fit;
use crate::kernel::context::message_history::MessageHistory;
use crate::kernel::feature::{CallError, Context};

/// Each result is compared with all before it, to leave out near-duplicates.
const MOST_RANKED: usize = 100;

#[derive(Deserialize, TS)]
pub struct FitRequest {
    #[ts(type = "readonly unknown[]")]
    messages: Vec<Value>,
    tokens: usize,
}

#[derive(Serialize, TS)]
pub struct FittedConversation {
    #[ts(type = "unknown[]")]
    messages: Vec<Value>,
    /// The estimated size of `messages`.
    tokens: usize,
    /// How many messages were changed: cut in the middle, or given a note on what was left out.
    clipped: usize,
    /// How many messages were left out.
    dropped: usize,
}

#[derive(Deserialize, TS)]
#[ts(optional_fields)]
pub struct PromptLayers {
    /// The host's own system prompt.
    base: String,
    mode: Option<ModeLayer>,
    /// A parsed agent will do.
    profile: Option<Persona>,
}

#[derive(Deserialize, TS)]
struct ModeLayer {
    strategy: Strategy,
    text: String,
}

#[derive(Serialize, TS)]
pub struct CheckedPlan {
    /// In the order of the request.
    steps: Vec<CheckedStep>,
    warnings: Vec<String>,
}

#[derive(Serialize, TS)]
struct CheckedStep {
    id: String,
    agent: String,
    task: String,
    /// The ids of the steps that it waits for, whatever the topology.
    after: Vec<String>,
}

#[derive(Deserialize, TS)]
pub struct AgentFile {
    name: String,
    text: String,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ParsedAgent {
    name: String,
    description: String,
    /// Its prompt.
    body: String,
    /// Which of read, ls, grep, find, bash, edit and write it gets as a subagent.
    tools: Vec<&'static str>,
    /// The other tools that it asks for, in the file's own words.
    other_tools: Vec<String>,
    /// Best first. Empty if it inherits the primary agent's.
    models: Vec<String>,
    thinking: Option<Thinking>,
    tier: Tier,
    warnings: Vec<String>,
}

#[derive(Deserialize, TS)]
pub struct RankRequest {
    query: String,
    contents: Vec<String>,
    limit: usize,
}

pub async fn fit_conversation(_: &Context, request: FitRequest) -> Result<FittedConversation, CallError> {
    let mut history: Option<MessageHistory> = None;
    for (number, mut message) in (1..).zip(request.messages) {
        // Pi lets a user's message be bare text.
        if let Some(content) = message.get_mut("content").filter(|content| content.is_string()) {
            *content = json!([{ "type": "text", "text": content.take() }]);
        }
        let message: Message = json::take(message)
            .map_err(|error| CallError::Invalid(format!("Message {number} is not valid: {error}.")))?;
        match &mut history {
            Some(history) => history.push(Rc::new(message)),
            None if message.role == Role::User => history = Some(MessageHistory::new(Rc::new(message))),
            None => break,
        }
    }
    let no_opening = || CallError::Invalid("A conversation must begin with a user's message.".into());
    let too_small = || CallError::Invalid(format!("No part of the conversation fits {} tokens.", request.tokens));
    let fitted = history.ok_or_else(no_opening)?.fit(request.tokens).ok_or_else(too_small)?;
    Ok(FittedConversation {
        messages: fitted.messages.iter().map(|message| json!(**message)).collect(),
        tokens: fitted.messages.iter().map(|message| estimate::message(message)).sum(),
        clipped: fitted.ledger.clipped,
        dropped: fitted.ledger.dropped,
    })
}

pub async fn compose_prompt(_: &Context, layers: PromptLayers) -> Result<String, CallError> {
    let mode = layers.mode.as_ref().map(|mode| (mode.strategy, mode.text.as_str()));
    Ok(PromptEdits::of(mode, layers.profile, None).applied_to(layers.base))
}

pub async fn check_plan(_: &Context, request: Value) -> Result<CheckedPlan, CallError> {
    let Plan { steps, warnings, .. } =
        Plan::check(&json::read(&request)?).map_err(|error| CallError::Invalid(error.to_string()))?;
    let checked = steps.iter().map(|step| CheckedStep {
        id: step.id.to_string(),
        agent: step.agent.clone(),
        task: step.task.clone(),
        after: step.inputs.iter().map(|&input| steps[input].id.to_string()).collect(),
    });
    Ok(CheckedPlan { steps: checked.collect(), warnings })
}

pub async fn parse_agent(_: &Context, file: AgentFile) -> Result<ParsedAgent, CallError> {
    let name = file.name.replace('\\', "/");
    let agent = agents::parse(&name, Scope::User, file.text.trim_start_matches('\u{feff}'))
        .map_err(|error| CallError::Invalid(format!("{} cannot be used, because {error}.", file.name)))?;
    Ok(ParsedAgent {
        name: agent.name,
        description: agent.description,
        body: agent.body,
        tools: agent.rights.tools.iter().map(|tool| tool.name()).collect(),
        other_tools: agent.rights.other_tools.into_iter().collect(),
        models: agent.models,
        thinking: agent.thinking,
        tier: agent.tier,
        warnings: agent.warnings,
    })
}

/// The position and the score of each match, best first.
pub async fn rank_records(_: &Context, request: RankRequest) -> Result<Vec<(usize, f64)>, CallError> {
    if request.limit > MOST_RANKED {
        return Err(CallError::Invalid(format!("The limit is {}, and the most is {MOST_RANKED}.", request.limit)));
    }
    search::rank(&request.query, request.contents, request.limit)
        .map_err(|error| CallError::Invalid(format!("The records could not be ranked: {error}.")))
}
