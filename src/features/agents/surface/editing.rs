//! `/chalin agent`: writing agent files, and giving an agent a model or a thinking level.

use std::rc::Rc;

use serde_json::Value;

use super::loading::with_agents_named;
use crate::base::{path, text};
use crate::features::agents;
use crate::features::agents::settings::AgentsConfig;
use crate::features::agents::{Agent, Catalog, Scope};
use crate::host::HostResult;
use crate::kernel::config::file::Links;
use crate::kernel::config::{Persistence, file};
use crate::kernel::feature::{
    Context, Need, Project, document, edit_until_saved, save_settings, setting_in, target_in,
};
use crate::kernel::trust::Asking;
use crate::view::Screen;

pub const VERBS: [(&str, &str, &str); 5] = [
    ("new", "[--project] <name>", "Write a new agent"),
    ("copy", "[--project] <agent>", "Start from a built-in agent, and take its place"),
    ("edit", "<agent>", "Change an agent's file"),
    ("model", "[--session|--project|--user] <agent> [provider/model]", "Set its model, or with none take that back"),
    ("thinking", "[--session|--project|--user] <agent> [level]", "The same for its thinking level"),
];

pub fn is_plain_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    (1..=64).contains(&name.chars().count()) && name.chars().all(is_plain) && !name.eq_ignore_ascii_case("readme")
}

/// A file that is open in the editor.
struct Draft {
    path: String,
    scope: Scope,
    /// What is on disk, or nothing for a new file.
    on_disk: Option<String>,
}

impl Draft {
    fn links(&self) -> Links {
        if self.scope == Scope::Project { Links::Refuse } else { Links::Follow }
    }
}

pub async fn agent_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let (verb, rest) = text::first_word(arguments);
    let (target, rest) = target_in(rest);
    let (name, value) = text::first_argument(rest);
    if name.is_empty() || !VERBS.iter().any(|(known, ..)| *known == verb) {
        let usage = VERBS.map(|(verb, arguments, summary)| (format!("/chalin agent {verb} {arguments}"), summary));
        return Ok(Screen::error("Say what to do, and to which agent.").actions(usage));
    }
    let project = cx.project(Need::Agents, Asking::IfUnanswered).await?;
    let project = if verb == "new" { project } else { with_agents_named(cx, project, &[name]).await? };
    let scope = if target == Some(Persistence::Project) { Scope::Project } else { Scope::User };
    match (verb, project.part::<Catalog>().find(name)) {
        ("new", _) => new_agent(cx, &project, scope, name).await,
        (_, Err(unknown)) => Ok(Screen::error(unknown.to_string())),
        ("copy", Ok(agent)) => copy_agent(cx, &project, scope, agent).await,
        ("edit", Ok(agent)) => edit_agent(cx, &project, agent).await,
        (_, Ok(agent)) => {
            let target = target.unwrap_or(project.config.group::<AgentsConfig>().persistence_for(agent.scope.name()));
            let value = if value.is_empty() { Value::Null } else { value.into() };
            override_agent(cx, target, agent, verb, value).await
        }
    }
}

/// `what` is `model` or `thinking`.
pub async fn override_agent(
    cx: &Context,
    target: Persistence,
    agent: &Agent,
    what: &str,
    value: Value,
) -> HostResult<Screen> {
    let (project, map) = (cx.project(Need::Agents, Asking::Never).await?, format!("{what}Overrides"));
    // Left in place, another name for it would come back into force, or never leave it.
    let is_set = |name: &String| setting_in(cx, &project, target, &vec!["agents".into(), map.clone(), name.clone()]);
    let others = agent.override_keys().into_iter().filter(|name| is_set(name).is_some());
    let entries = others.map(|name| (name, Value::Null)).chain([(agent.qualified_name(), value)]);
    save_settings(cx, target, &document(&["agents", &map], Value::Object(entries.collect()))).await
}

pub async fn new_agent(cx: &Context, project: &Project, scope: Scope, name: &str) -> HostResult<Screen> {
    if !is_plain_name(name) {
        return Ok(Screen::error("An agent's name has 1 to 64 letters, digits, dashes and underscores."));
    }
    write_agent(cx, project, scope, name, text::fill(include_str!("new_agent.md"), &[("name", name)])).await
}

pub async fn copy_agent(cx: &Context, project: &Project, scope: Scope, agent: &Agent) -> HostResult<Screen> {
    match agents::built_in_text(agent) {
        Some(text) => write_agent(cx, project, scope, &agent.stem, text.into()).await,
        None => Ok(Screen::error(format!("{} is not built in. Edit its file instead.", agent.qualified_name()))),
    }
}

pub async fn edit_agent(cx: &Context, project: &Project, agent: &Rc<Agent>) -> HostResult<Screen> {
    if agent.scope == Scope::BuiltIn {
        return Ok(Screen::error(format!("{} is built in, and cannot be changed.", agent.name))
            .actions([(format!("/chalin agent copy {}", agent.name), "starts from a copy, which takes its place")]));
    }
    let draft = Draft { path: agent.path.clone(), scope: agent.scope, on_disk: None };
    match file::read(&cx.host, &draft.path, draft.links()).await {
        Ok(on_disk) => {
            let text = on_disk.clone().unwrap_or_default();
            edit_agent_draft(cx, project, Draft { on_disk, ..draft }, text).await
        }
        Err(error) => {
            Ok(Screen::error(format!("{} cannot be edited, because {error}.", agent.source_in(&project.layout))))
        }
    }
}

async fn write_agent(cx: &Context, project: &Project, scope: Scope, name: &str, text: String) -> HostResult<Screen> {
    let layout = &project.layout;
    let folder = if scope == Scope::Project { layout.project_file("agents") } else { layout.user_file("agents") };
    let path = path::join(&folder, &format!("{name}.md"));
    if cx.host.stat(&path).await?.is_some() {
        return Ok(Screen::error(format!("{} is already there, and is left as it is.", layout.display(&path))));
    }
    edit_agent_draft(cx, project, Draft { path, scope, on_disk: None }, text).await
}

async fn edit_agent_draft(cx: &Context, project: &Project, mut draft: Draft, text: String) -> HostResult<Screen> {
    let shown = project.layout.display(&draft.path);
    if !project.layout.facts.has_ui {
        return Ok(Screen::error(format!("There is no UI to edit in. You can write {shown} by hand.")));
    }
    let save = async |text: &str| save_agent(cx, project, &mut draft, text).await;
    let Some((agent, _)) = edit_until_saved(cx, &shown, "", text, save).await else {
        return Ok(Screen::info("Nothing was saved."));
    };
    let project = cx.project(Need::Agents, Asking::IfUnanswered).await?;
    let ignored = if draft.scope == Scope::Project { project.ignored_note() } else { None };
    Ok(Screen::info(format!("Saved {shown}. Rights: {}.", agent.rights.usable(&project.layout.facts).own_summary()))
        .bullets("", agent.warnings.into_iter().chain(ignored)))
}

async fn save_agent(cx: &Context, project: &Project, draft: &mut Draft, text: &str) -> Result<Agent, String> {
    let agent = agents::parse(&draft.path, draft.scope, text).map_err(|error| error.to_string())?;
    if draft.scope == Scope::Project && draft.on_disk.is_none() {
        project.layout.open_state(&cx.host).await.map_err(|error| error.to_string())?;
    }
    let links = draft.links();
    file::save_edited(&cx.host, &draft.path, links, &mut draft.on_disk, text).await.map(|()| agent)
}
