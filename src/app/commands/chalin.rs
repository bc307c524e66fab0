//! `/chalin` and its verbs.

use super::{COMMANDS, Completion, agent_files, completions, memory, web};
use crate::app::Call;
use crate::app::panels::Entrance;
use crate::app::project::Need;
use crate::base::text;
use crate::features::routes::run::history;
use crate::host::HostResult;
use crate::kernel::trust::Asking;
use crate::view::Screen;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Panel,
    Status,
    Settings,
    Agents,
    Agent,
    Transcript,
    Run,
    Activity,
    Diff,
    Undo,
    Resume,
    Steer,
    Stop,
    Cost,
    Score,
    Clean,
    Memory,
    Artifacts,
    Web,
    Doctor,
    Trust,
    On,
    Off,
    Help,
}

/// Each with its names (the first is shown), its arguments and what it does.
pub(super) const VERBS: &[(Verb, &[&str], &str, &str)] = &[
    (Verb::Panel, &["panel", ""], "", "Show what needs you, and each part (or just /chalin)"),
    (Verb::Status, &["status"], "", "Show the settings in force, and any problems"),
    (Verb::Settings, &["settings"], " [set|unset …]", "See and change the settings"),
    (Verb::Agents, &["agents"], " [name or words]", "List, search or inspect the agents"),
    (Verb::Agent, &["agent"], " <verb> <agent>", "Write, copy or edit an agent, or set its model"),
    (Verb::Run, &["run"], " <agent> <task>", "Start one agent yourself"),
    (Verb::Activity, &["activity", "runs"], " [run]", "Show the live or latest run, and earlier ones"),
    (Verb::Transcript, &["transcript"], " <step> [run]", "Show what a step said and did"),
    (Verb::Diff, &["diff"], " [run]", "Show what a run changed"),
    (Verb::Undo, &["undo"], " [run] [part…]", "Take back a run, a step or paths, or redo that"),
    (Verb::Resume, &["resume"], " [run] [answer]", "Continue a run where it stopped"),
    (Verb::Steer, &["steer"], " <step> <text>", "Redirect a step that is at work"),
    (Verb::Stop, &["stop"], " [run]", "Pause a run, or whatever is running"),
    (Verb::Cost, &["cost"], " [run]", "Sum what steps and advisors have spent"),
    (Verb::Score, &["score"], " [run]", "Show what a run did badly: claims, checks, loops, waste"),
    (Verb::Clean, &["clean"], " [days]", "Remove old finished runs and caches, after asking"),
    (Verb::Memory, &["memory"], " [words or verb]", "Review, search and change what is remembered"),
    (Verb::Artifacts, &["artifacts"], " [feature]", "List the features, or load one into the conversation"),
    (Verb::Web, &["web", "webfetch"], " [verb]", "Show cached searches and pages, and the log of requests"),
    (Verb::Doctor, &["doctor"], "", "Check the set-up, and say how to fix what is wrong"),
    (Verb::Trust, &["trust"], "", "Decide again whether this project's Chalin files apply"),
    (Verb::On, &["on"], "", "Let the primary agent route in this project"),
    (Verb::Off, &["off"], "", "Stop the primary agent from routing in this project"),
    (Verb::Help, &["help"], "", "List these commands"),
];

fn verb(word: &str) -> Option<Verb> {
    VERBS.iter().find(|(_, names, ..)| names.iter().any(|name| name.eq_ignore_ascii_case(word))).map(|(verb, ..)| *verb)
}

fn with_help(screen: Screen) -> Screen {
    screen.actions(
        VERBS.iter().map(|(_, names, arguments, summary)| (format!("/chalin {}{arguments}", names[0]), *summary)),
    )
}

pub fn help() -> Screen {
    let others = COMMANDS.iter().filter(|spec| spec.name != "chalin");
    let memory = memory::VERBS.map(|(verb, _, summary)| (format!("/chalin memory {verb}"), summary));
    with_help(Screen::info("Chalin's commands"))
        .actions(memory)
        .actions(others.map(|spec| (format!("/{}", spec.name), spec.description)))
}

impl Call<'_> {
    pub(super) async fn chalin_command(&self, arguments: &str) -> HostResult<Option<Screen>> {
        let entrance = match verb(arguments) {
            Some(Verb::Panel) => Some(Entrance::Home),
            Some(Verb::Settings) => Some(Entrance::Settings),
            Some(Verb::Agents) => Some(Entrance::Agents),
            Some(Verb::Activity) => Some(Entrance::Activity),
            Some(Verb::Memory) => Some(Entrance::Memory),
            Some(Verb::Artifacts) => Some(Entrance::Artifacts),
            Some(Verb::Web) => Some(Entrance::Web),
            _ => None,
        };
        self.panel_or(entrance, Box::pin(self.chalin_in_text(arguments))).await
    }

    pub(in crate::app) async fn chalin_in_text(&self, arguments: &str) -> HostResult<Option<Screen>> {
        let (word, rest) = text::first_word(arguments);
        let screen = match verb(word) {
            Some(Verb::Panel | Verb::Status) => self.status().await?,
            Some(Verb::Settings) => self.settings_command(rest).await?,
            Some(Verb::Agent) => self.agent_command(rest).await?,
            Some(Verb::Transcript) => self.transcript(rest).await?,
            Some(Verb::Agents) => self.agents(rest).await?,
            Some(Verb::Run) => return Box::pin(self.run_agent(rest)).await,
            Some(Verb::Resume) => return Box::pin(self.resume_command(rest)).await,
            Some(Verb::Steer) => self.steer(rest),
            Some(Verb::Cost) => self.cost(rest).await?,
            Some(Verb::Score) => self.score(rest).await?,
            Some(Verb::Clean) => self.clean(rest).await?,
            Some(Verb::Activity) => self.activity(rest).await?,
            Some(Verb::Diff) => return self.diff(rest).await,
            Some(Verb::Undo) => return self.undo(rest).await,
            Some(Verb::Memory) => self.memory_command(rest).await?,
            Some(Verb::Artifacts) => return self.artifacts_command(rest).await,
            Some(Verb::Web) => self.web_command(rest).await?,
            Some(Verb::Stop) => self.stop(rest),
            Some(Verb::Doctor) => self.doctor().await?,
            Some(Verb::Trust) => self.trust().await?,
            Some(Verb::On) => self.switch(true).await?,
            Some(Verb::Off) => self.switch(false).await?,
            Some(Verb::Help) => help(),
            None => {
                let suggestion = text::did_you_mean(word, VERBS.iter().map(|(_, names, ..)| names[0]));
                with_help(Screen::error(format!("There is no /chalin {}.{suggestion}", text::one_line(word, 40))))
            }
        };
        Ok(Some(screen))
    }

    pub(super) async fn complete_chalin(&self, typed: &str) -> HostResult<Vec<Completion>> {
        let Some((word, partial)) = typed.split_once(' ') else {
            // The space after a verb with arguments leads on to their completion.
            let verbs = VERBS.iter().map(|(_, names, arguments, summary)| {
                (format!("{}{}", names[0], &arguments[..arguments.len().min(1)]), summary.to_string())
            });
            return Ok(completions("", typed, verbs));
        };
        let before = format!("{word} ");
        Ok(match verb(word) {
            // With nothing typed, Enter must open the panel and not pick the first agent.
            Some(Verb::Agents) if partial.trim().is_empty() => Vec::new(),
            Some(verb @ (Verb::Run | Verb::Agents)) => {
                let project = self.project(Need::Agents, Asking::Never).await?;
                let as_typed = |name: &str| match verb {
                    Verb::Run => format!("{} ", text::as_argument(name)),
                    _ => name.to_owned(),
                };
                completions(
                    &before,
                    partial,
                    project.catalog.reachable().map(|(name, agent)| (as_typed(name), agent.description.clone())),
                )
            }
            Some(Verb::Steer) => completions(&before, partial, self.steerable().into_iter()),
            // With nothing typed, Enter must send the command and not pick the first candidate.
            _ if partial.trim().is_empty() => Vec::new(),
            Some(Verb::Stop) => {
                completions(&before, partial, self.app.runs.live.ids().into_iter().map(|id| (id, String::new())))
            }
            Some(Verb::Activity | Verb::Diff | Verb::Undo | Verb::Resume | Verb::Cost | Verb::Score) => {
                let project = self.project(Need::Agents, Asking::Never).await?;
                completions(
                    &before,
                    partial,
                    history::ids(&self.host, &project.layout).await.into_iter().map(|id| (id, String::new())),
                )
            }
            Some(Verb::Artifacts) => completions(&before, partial, self.feature_names().await?.into_iter()),
            Some(verb @ (Verb::Memory | Verb::Agent | Verb::Web)) => {
                let verbs = match verb {
                    Verb::Memory => &memory::VERBS[..],
                    Verb::Web => &web::VERBS,
                    _ => &agent_files::VERBS,
                };
                completions(
                    &before,
                    partial,
                    verbs.iter().map(|(name, _, does)| (format!("{name} "), does.to_string())),
                )
            }
            _ => Vec::new(),
        })
    }
}
