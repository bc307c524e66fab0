//! The table of commands, and the completion of their arguments.

mod activity;
pub(super) mod agent_files;
mod agents;
pub(super) mod artifacts;
pub(super) mod chalin;
mod clean;
mod consult;
mod cost;
pub(super) mod diff;
mod doctor;
mod editor;
mod memory;
mod memory_screens;
mod mode;
mod mode_files;
mod profile;
mod run;
mod score;
mod search_tools;
mod settings;
mod status;
mod switch;
mod transcript;
mod undo;
mod undo_choice;
#[cfg(test)]
pub(super) mod usages;
pub(super) mod web;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::panels::Entrance;
use super::{Call, CallError};
use crate::base::text;
use crate::host::HostResult;
use crate::kernel::trust::Asking;
use crate::view::Screen;

#[derive(Clone, Copy, PartialEq)]
enum Command {
    Chalin,
    Consult,
    Agent,
    Mode(ModeCommand),
}

#[derive(Clone, Copy, PartialEq)]
enum ModeCommand {
    Switch,
    Status,
    Preview,
    New,
    Edit,
    Delete,
}

#[derive(Clone, Serialize, TS)]
pub struct CommandSpec {
    #[serde(skip)]
    command: Command,
    pub name: &'static str,
    description: &'static str,
}

const fn spec(command: Command, name: &'static str, description: &'static str) -> CommandSpec {
    CommandSpec { command, name, description }
}

pub const COMMANDS: &[CommandSpec] = &[
    spec(Command::Chalin, "chalin", "Open the panel, or: settings, agents, activity, memory, run, resume, undo, help"),
    spec(Command::Consult, "consult", "Advisors: solo, gut-check, council, debate, status, set"),
    spec(Command::Agent, "agent", "Give the primary agent a profile: a name, show, clear or reset"),
    spec(Command::Mode(ModeCommand::Switch), "mode", "Switch the prompt mode: a key, or off"),
    spec(Command::Mode(ModeCommand::Status), "mode-status", "Show the active mode, the others, and any problems"),
    spec(Command::Mode(ModeCommand::Preview), "mode-preview", "Show the system prompt that a mode would send"),
    spec(Command::Mode(ModeCommand::New), "mode-new", "Write a new mode: [--project] <key>"),
    spec(Command::Mode(ModeCommand::Edit), "mode-edit", "Change a mode of your own"),
    spec(Command::Mode(ModeCommand::Delete), "mode-delete", "Delete a mode of your own"),
];

const MAX_COMPLETIONS: usize = 50;

#[derive(Deserialize, TS)]
pub struct CommandCall {
    name: String,
    /// All that was typed after the name.
    arguments: String,
}

#[derive(Serialize, TS)]
pub struct Completion {
    /// Takes the place of all the arguments.
    value: String,
    label: String,
    description: String,
}

impl CommandCall {
    fn command(&self) -> Result<Command, CallError> {
        let spec = COMMANDS.iter().find(|spec| spec.name == self.name);
        spec.map(|spec| spec.command).ok_or_else(|| CallError::Unknown { kind: "command", name: self.name.clone() })
    }
}

impl Call<'_> {
    pub(super) async fn run_command(&self, call: CommandCall) -> Result<(), CallError> {
        let arguments = call.arguments.trim();
        let screen = match call.command()? {
            Command::Chalin => self.chalin_command(arguments).await?,
            Command::Consult => {
                let entrance = arguments.is_empty().then_some(Entrance::Consult);
                self.panel_or(entrance, Box::pin(self.consult_command(arguments))).await?
            }
            Command::Agent => self.profile_command(arguments).await?,
            Command::Mode(command) => self.run_mode_command(command, arguments).await?,
        };
        screen.into_iter().for_each(|screen| self.host.show(screen));
        Ok(())
    }

    async fn run_mode_command(&self, command: ModeCommand, arguments: &str) -> HostResult<Option<Screen>> {
        let asking = if command == ModeCommand::Status { Asking::Never } else { Asking::IfUnanswered };
        let (project, modes) = match self.open_modes(asking).await? {
            Ok(opened) => opened,
            Err(obstacle) => return Ok(Some(obstacle)),
        };
        match command {
            ModeCommand::Switch => self.mode_command(&project, &modes, arguments).await,
            ModeCommand::Status => self.mode_status(&project, &modes).await,
            ModeCommand::Preview => self.mode_preview(&project, &modes, arguments).await,
            ModeCommand::New => self.new_mode(&project, &modes, arguments).await,
            ModeCommand::Edit => self.edit_mode(&project, &modes, arguments).await,
            ModeCommand::Delete => self.delete_mode(&project, &modes, arguments).await,
        }
    }

    pub(super) async fn complete_command(&self, call: CommandCall) -> Result<Vec<Completion>, CallError> {
        let typed = call.arguments.trim_start();
        Ok(match call.command()? {
            Command::Chalin => self.complete_chalin(typed).await?,
            Command::Consult => consult::complete(typed),
            Command::Agent => self.complete_profile(typed).await?,
            Command::Mode(ModeCommand::Switch | ModeCommand::Preview) => self.complete_mode(typed, false).await?,
            Command::Mode(ModeCommand::Edit | ModeCommand::Delete) => self.complete_mode(typed, true).await?,
            Command::Mode(ModeCommand::Status | ModeCommand::New) => Vec::new(),
        })
    }
}

/// Nothing is offered once a word is typed in full, so that Enter sends the command.
fn completions(before: &str, partial: &str, candidates: impl Iterator<Item = (String, String)>) -> Vec<Completion> {
    let partial = partial.trim_start().to_lowercase();
    let matching: Vec<_> =
        candidates.filter(|(value, _)| value.to_lowercase().starts_with(&partial)).take(MAX_COMPLETIONS).collect();
    if matching.iter().any(|(value, _)| value.trim_end().to_lowercase() == partial.trim_end()) {
        return Vec::new();
    }
    let completion = |(value, description): (String, String)| Completion {
        label: text::printable(value.trim_end()),
        value: text::printable(&format!("{before}{value}")),
        description: text::printable(&text::one_line(&description, 80)),
    };
    matching.into_iter().map(completion).collect()
}
