//! The table of commands, and the completion of their arguments.

mod activity;
mod agents;
mod memory;
mod memory_screens;
mod run;
mod status;
mod switch;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::project::Need;
use super::{Call, CallError};
use crate::base::text;
use crate::run::history;
use crate::trust::Asking;
use crate::view::{Screen, Tone};

#[derive(Clone, Serialize, TS)]
pub struct CommandSpec {
    pub name: &'static str,
    description: &'static str,
}

pub const COMMANDS: [CommandSpec; 1] = [CommandSpec {
    name: "chalin",
    description: "Subagents and memory: status, agents, run, activity, memory, trust, on, off",
}];

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Status,
    Agents,
    Run,
    Activity,
    Stop,
    Memory,
    Trust,
    On,
    Off,
    Help,
}

/// Each with its names (the first is shown), its arguments and what it does.
const VERBS: [(Verb, &[&str], &str, &str); 10] = [
    (Verb::Status, &["status", "panel", ""], "", "Show the settings in force, and any problems"),
    (Verb::Agents, &["agents"], " [name or words]", "List, search or inspect the agents"),
    (Verb::Run, &["run"], " <agent> <task>", "Start one agent yourself"),
    (Verb::Activity, &["activity", "runs"], " [run]", "Show the live or latest run, and earlier ones"),
    (Verb::Stop, &["stop"], "", "Pause whatever is running"),
    (Verb::Memory, &["memory"], " [words or verb]", "Review, search and change what is remembered"),
    (Verb::Trust, &["trust"], "", "Decide again whether this project's Chalin files apply"),
    (Verb::On, &["on"], "", "Let the primary agent route in this project"),
    (Verb::Off, &["off"], "", "Stop the primary agent from routing in this project"),
    (Verb::Help, &["help"], "", "List these commands"),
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

fn verb(word: &str) -> Option<Verb> {
    VERBS.iter().find(|(_, names, ..)| names.iter().any(|name| name.eq_ignore_ascii_case(word))).map(|(verb, ..)| *verb)
}

fn with_help(screen: Screen) -> Screen {
    screen.actions(
        VERBS.iter().map(|(_, names, arguments, summary)| (format!("/chalin {}{arguments}", names[0]), *summary)),
    )
}

impl Call<'_> {
    pub(super) async fn run_command(&self, call: CommandCall) -> Result<(), CallError> {
        if !COMMANDS.iter().any(|command| command.name == call.name) {
            return Err(CallError::Unknown { kind: "command", name: call.name });
        }
        let (word, rest) = text::first_word(call.arguments.trim());
        let screen = match verb(word) {
            Some(Verb::Status) => self.status().await?,
            Some(Verb::Agents) => self.agents(rest).await?,
            Some(Verb::Run) => return Ok(self.run_agent(rest).await?),
            Some(Verb::Activity) => self.activity(rest).await?,
            Some(Verb::Memory) => self.memory_command(rest).await?,
            Some(Verb::Stop) => self.stop(),
            Some(Verb::Trust) => self.trust().await?,
            Some(Verb::On) => self.switch(true).await?,
            Some(Verb::Off) => self.switch(false).await?,
            Some(Verb::Help) => with_help(Screen::info("Chalin's commands")),
            None => {
                let suggestion = text::did_you_mean(word, VERBS.iter().map(|(_, names, ..)| names[0]));
                with_help(Screen::new(
                    Tone::Error,
                    format!("There is no /chalin {}.{suggestion}", text::one_line(word, 40)),
                ))
            }
        };
        self.host.show(screen);
        Ok(())
    }

    pub(super) async fn complete_command(&self, call: CommandCall) -> Result<Vec<Completion>, CallError> {
        let typed = call.arguments.trim_start();
        let Some((word, partial)) = typed.split_once(' ') else {
            // The space after a verb with arguments leads on to their completion.
            let verbs = VERBS.iter().map(|(_, names, arguments, summary)| {
                (format!("{}{}", names[0], &arguments[..arguments.len().min(1)]), summary.to_string())
            });
            return Ok(completions("", typed, verbs));
        };
        let before = format!("{word} ");
        Ok(match verb(word) {
            Some(verb @ (Verb::Run | Verb::Agents)) => {
                let project = self.project(Need::Agents, Asking::Never).await?;
                let as_typed = |name: &str| match verb {
                    Verb::Run if name.contains(' ') => format!("\"{name}\" "),
                    Verb::Run => format!("{name} "),
                    _ => name.to_owned(),
                };
                completions(
                    &before,
                    partial,
                    project.catalog.reachable().map(|(name, agent)| (as_typed(name), agent.description.clone())),
                )
            }
            Some(Verb::Activity) => {
                let project = self.project(Need::Agents, Asking::Never).await?;
                completions(
                    &before,
                    partial,
                    history::ids(&self.host, &project.layout).await.into_iter().map(|id| (id, String::new())),
                )
            }
            // With nothing typed, Enter must open the review and not pick the first verb.
            Some(Verb::Memory) if !partial.trim().is_empty() => completions(
                &before,
                partial,
                memory::VERBS.iter().map(|(name, _, summary)| (format!("{name} "), summary.to_string())),
            ),
            _ => Vec::new(),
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
