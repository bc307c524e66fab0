//! What a feature gives the app, and the small context that it gets in return.

mod browsing;
mod checkup;
mod command;
mod context;
mod editor;
mod overlap;
mod panel;
mod pickers;
mod project;
mod rendering;
mod settings;
mod tool;
mod tool_call;

use std::any::Any;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

pub use self::checkup::{Area, Checkup};
pub use self::command::{
    Candidates, Command, CommandCall, CommandSpec, Completion, Usage, Verb, complete_command, complete_verb,
    completions, panel_of_verb, run_command, run_verb, with_verbs_listed,
};
pub use self::context::{CallError, Context, Session};
pub use self::editor::edit_until_saved;
pub use self::overlap::taken_names;
pub use self::panel::{
    HomeEntry, NEEDS_YOU, Next, OpenPanel, PanelContext, PanelView, ask_line, browse_panels, needs_you, open_panel_of,
    panel_command, panel_or,
};
pub use self::pickers::{ask_value, describe_model, pick_model, pick_word};
pub use self::project::{Affected, CONFIG_FILE, Need, Project, Survey};
pub use self::rendering::{
    MessageKind, call_digest, first_line, found_digest, message_digest, prose, result_digest, split_lead, told,
    warning_line, wrapping,
};
pub use self::settings::{
    destination, document, save_settings, setting_in, settings_on_host, sources_of, store_settings, target_in,
};
pub use self::tool::{Tool, ToolCall, ToolResult, leniently, mend_arguments, offer_tools, run_tool};
use crate::host::HostResult;
use crate::kernel::layout::Layout;

/// One part of Chalin. The value holds the part's state, and lasts as long as the Pi session.
#[async_trait(?Send)]
pub trait Feature: Any {
    /// The tools that it has for the primary agent.
    fn tools(&self) -> Vec<Tool> {
        Vec::new()
    }

    /// The words that it adds to `/chalin`.
    fn verbs(&self) -> Vec<Verb> {
        Vec::new()
    }

    fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    fn flags(&self) -> Vec<FlagSpec> {
        Vec::new()
    }

    /// The messages that it adds to the conversation.
    fn messages(&self) -> Vec<MessageKind> {
        Vec::new()
    }

    /// Its panel, and its state in a few words, for the home panel.
    async fn home_entry(&self, _cx: &Context, _project: &Project) -> Option<HomeEntry> {
        None
    }

    /// Its part of `/chalin doctor`.
    async fn check(&self, _cx: &Context, _project: &Project, _checkup: &mut Checkup) -> HostResult<()> {
        Ok(())
    }

    /// Runs before any of the project's files is read.
    async fn before_load(&self, _cx: &Context, _layout: &Layout) {}

    /// Reads its files in the project, and says what trusting them would change. Nothing may be used yet.
    async fn survey(&self, _cx: &Context, _survey: &mut Survey<'_>) {}

    /// Trust is decided. It turns what it has surveyed into its part of the project.
    async fn apply_trust(&self, _cx: &Context, _project: &mut Project) {}

    /// `is_fresh` is false for a session that is resumed, forked or reloaded.
    async fn on_session_start(&self, _cx: &Context, _project: &Project, _is_fresh: bool) -> HostResult<()> {
        Ok(())
    }

    /// The host cancels all calls next.
    fn on_session_end(&self) {}

    async fn on_branch_change(&self, _cx: &Context) -> HostResult<()> {
        Ok(())
    }

    /// The user has sent a prompt. This comes before the question of trust.
    fn on_user_prompt(&self) {}

    async fn on_prompt_start(&self, _cx: &Context, _project: &Project, _prompt: &mut Prompt<'_>) {}

    /// A run that may change files begins or is resumed. If a command has started it, `title` stands for that.
    async fn on_writing_run(&self, _cx: &Context, _project: &Project, _id: &str, _title: Option<&str>) {}

    /// Runs before tools are offered to the primary agent, and before it calls one.
    async fn before_tools(&self, _cx: &Context) {}

    async fn on_settings_saved(&self, _cx: &Context, _project: &Project) -> HostResult<()> {
        Ok(())
    }

    /// Stops what it does in the background, for `/chalin stop`. Returns what that was, as in "2 consults".
    fn stop(&self) -> Option<String> {
        None
    }
}

/// A command-line flag that takes a value.
#[derive(Serialize, TS)]
pub struct FlagSpec {
    pub name: &'static str,
    pub description: &'static str,
}

/// A prompt on its way to the primary agent.
pub struct Prompt<'a> {
    /// Nothing for a turn that another extension started.
    pub text: Option<&'a str>,
    pub can_route: bool,
    /// What memory has on the prompt.
    pub recalled: Option<PromptMessage>,
    /// The runs that were cut short.
    pub notice: Option<PromptMessage>,
}

/// A message that goes to the model with the user's prompt.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptMessage {
    custom_type: &'static str,
    content: String,
    details: Value,
}

impl PromptMessage {
    pub fn new(custom_type: &'static str, content: String, details: impl Serialize) -> Self {
        Self { custom_type, content, details: json!(details) }
    }
}
