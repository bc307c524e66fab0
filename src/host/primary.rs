//! Ports for the primary agent's prompt, model and tools.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use super::models::Thinking;

/// The system prompt that the host would make with this base and these sections. Nothing is changed.
/// Only while a prompt starts, or for a command while the agent is idle.
#[derive(Serialize, TS)]
pub struct RenderPrompt {
    pub base: Option<String>,
    #[ts(type = "Record<string, string>")]
    pub sections: Map<String, Value>,
}

/// Sets what is given, in this order, for this session alone. What cannot be set stays as it is.
#[derive(Default, Serialize, TS)]
pub struct Configure {
    /// As `provider/id`.
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
    pub tools: Option<Vec<String>>,
}

/// How the primary agent is set up.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Primary {
    /// As `provider/id`, or empty.
    pub model: String,
    pub thinking: Thinking,
    pub active_tools: Vec<String>,
    pub all_tools: Vec<String>,
    /// The tools that extensions have registered for the model to see.
    pub extension_tools: Vec<String>,
    /// What the current branch has last recorded.
    pub branch_model: Option<String>,
    pub branch_thinking: Thinking,
}

/// Lets the primary agent's call go on that the call `watchCall` is about. Asked again after `waited`.
#[derive(Serialize, TS)]
pub struct RunCall;

crate::named_enum! {
    pub enum CallNews {
        /// A dialog has just closed, and the call is not known to have begun. It may have waited for an answer.
        Waited = "waited",
        Ended = "ended",
        /// It has run, and has ended with an error.
        Failed = "failed",
        NotRun = "notRun",
    }
}

/// Sends the primary agent a prompt that the user has chosen. Answered once it is on its way.
#[derive(Serialize, TS)]
pub struct SendPrompt {
    pub text: String,
}

/// Whether the primary agent is at work.
#[derive(Serialize, TS)]
pub struct IsBusy;

/// Answered when its run and the messages that are queued for it have ended. Only for commands.
#[derive(Serialize, TS)]
pub struct WaitUntilIdle;
