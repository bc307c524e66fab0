//! What a project's files would change, as the question of trust lists it and remembers it.

use crate::base::{path, sha256, text};
use crate::features::agents::folders::Found;
use crate::features::agents::{Agent, Catalog};
use crate::features::prompts::modes::ModeFile;
use crate::kernel::layout::Layout;
use std::rc::Rc;

pub(super) fn describe_modes(files: &[Rc<ModeFile>], layout: &Layout) -> Vec<String> {
    let folder_of = |file: &Rc<ModeFile>| layout.display(path::parent(&file.path).unwrap_or_default());
    let by_folder = files.chunk_by(|a, b| folder_of(a) == folder_of(b));
    let line = |files: &[Rc<ModeFile>]| {
        format!(
            "the prompt modes in {}: {}",
            folder_of(&files[0]),
            text::short_list(files.iter().map(|file| &file.name), 12)
        )
    };
    by_folder.map(line).collect()
}

pub(super) fn describe_features(folders: &[String]) -> Option<String> {
    (!folders.is_empty()).then(|| {
        let (count, names) = (text::count(folders.len(), "feature"), text::short_list(folders, 6));
        format!("{count} tracked in git, whose notes would reach your models and whose contracts would run: {names}")
    })
}

/// An agent that takes a built-in one's name and has wider rights loosens safety, as a setting can.
pub(super) fn fingerprint(sensitive_settings: String, found: &Found, built_in: &Catalog) -> String {
    let widened = found
        .agents
        .iter()
        .filter(|agent| replaced(built_in, agent).is_some_and(|it| !it.rights.covers(&agent.rights)));
    sha256(
        &widened.fold(sensitive_settings, |text, agent| format!("{text}{}={}\n", agent.name, agent.rights.summary())),
    )
}

fn replaced<'a>(built_in: &'a Catalog, agent: &Agent) -> Option<&'a Agent> {
    built_in.get(&agent.name).or(built_in.get(&agent.stem)).map(AsRef::as_ref)
}

pub(super) fn describe_offer(found: &Found, built_in: &Catalog, tracked_runs: &[String]) -> Vec<String> {
    const MAX_LISTED: usize = 6;
    let replaced = |agent: &Agent| replaced(built_in, agent).map(|it| it.name.clone());
    let mut agents: Vec<_> = found.agents.iter().collect();
    agents.sort_by_key(|agent| (replaced(agent).is_none(), !agent.rights.is_writer()));
    let listed = agents.iter().take(MAX_LISTED).map(|agent| {
        let replaces = replaced(agent).map_or_else(String::new, |name| format!(", in place of the built-in {name}"));
        format!("the agent {}{replaces} ({})", agent.name, text::one_line(&agent.rights.summary(), 120))
    });
    let more = (agents.len() > MAX_LISTED).then(|| format!("{} more agents", agents.len() - MAX_LISTED));
    let runs =
        (!tracked_runs.is_empty()).then(|| format!("{} tracked in git", text::count(tracked_runs.len(), "stored run")));
    listed.chain(more).chain(runs).collect()
}
