//! Which agent files apply, and what those of a project would change.

use std::rc::Rc;

use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::features::agents::catalog::built_in_named;
use crate::features::agents::folders::{Folder, Found, Loader};
use crate::features::agents::settings::AgentsConfig;
use crate::features::agents::{Agent, Catalog, Scope, folders};
use crate::host::{Host, HostResult};
use crate::kernel::feature::{Affected, Context, Need, Project, Survey};
use crate::kernel::layout::Layout;
use crate::kernel::trust::Asking;

const MAX_LISTED: usize = 6;

/// The agents in other tools' folders of the project.
#[derive(Default)]
pub struct Borrowed {
    folders: Vec<Folder>,
    /// Those that are not in the catalog, because the project is not trusted.
    pub waiting: Vec<Rc<Agent>>,
    /// Why other files there would not load. Until the project is trusted, only the list of agents tells of them.
    pub problems: Vec<Diagnostic>,
}

pub async fn survey(host: &Host, files: &Loader, survey: &mut Survey<'_>) {
    let mut found = Found::default();
    files.load(host, &folders::project_folders(survey.layout), &mut found).await;
    survey.would_change(Affected::Agents, describe(&found, survey.layout));
    // An agent that takes a built-in one's name and has wider rights loosens safety, as a setting can.
    for agent in &found.agents {
        if replaced(agent).is_some_and(|it| !it.rights.covers(&agent.rights)) {
            survey.fingerprint(Affected::Agents, format!("{}={}\n", agent.name, agent.rights.summary()));
        }
    }
    let folders = folders::borrowed_folders(host, survey.layout).await;
    let mut borrowed = found.further();
    files.load(host, &folders, &mut borrowed).await;
    survey.would_offer(describe(&borrowed, survey.layout));
    survey.parts.insert(Borrowed { folders, waiting: borrowed.agents, problems: borrowed.diagnostics });
    survey.parts.insert(found);
}

pub async fn load_catalog(host: &Host, files: &Loader, project: &mut Project) {
    let Project { layout, settings, diagnostics, .. } = project;
    let mut found = std::mem::take(project.parts.get_mut::<Found>());
    let mut more_folders = Vec::new();
    if project.trust.applies() {
        more_folders =
            folders::configured_folders(layout, Scope::Project, &settings.of_project().group::<AgentsConfig>().paths);
    } else {
        found = Found::problems_of(found);
    }
    let configured =
        folders::configured_folders(layout, Scope::User, &settings.of_user().group::<AgentsConfig>().paths);
    for folder in more_folders.iter().chain(&configured) {
        if host.stat(folder.path()).await.is_ok_and(|entry| entry.is_none()) {
            diagnostics.push(Diagnostic::new(folder.path(), "agents.paths names this folder, but it is not there."));
        }
    }
    more_folders.extend(folders::user_folders(layout).into_iter().chain(configured));
    if project.trust.applies() {
        // They come last, so that one which agents.paths names keeps the rank that it has there.
        more_folders.extend(std::mem::take(project.parts.get_mut::<Borrowed>()).folders);
    }
    files.load(host, &more_folders, &mut found).await;
    diagnostics.extend(found.diagnostics);
    project.parts.insert(files.catalog(found.agents));
}

/// Raises the question of trust if one of the names stands only for an agent that waits for it.
pub async fn with_agents_named(cx: &Context, project: Project, names: &[&str]) -> HostResult<Project> {
    let waiting = Catalog::new(project.part::<Borrowed>().waiting.clone());
    let is_waiting = |name: &&str| project.part::<Catalog>().get(name).is_none() && waiting.get(name).is_some();
    if !names.iter().any(is_waiting) {
        return Ok(project);
    }
    // The answer is about the whole project, so the question must list all that it has.
    cx.project(Need::Runs, Asking::OnDemand).await
}

fn replaced(agent: &Agent) -> Option<Rc<Agent>> {
    if agent.is_borrowed { None } else { built_in_named(&agent.name, &agent.stem) }
}

fn describe(found: &Found, layout: &Layout) -> Vec<String> {
    let replaced = |agent: &Agent| replaced(agent).map(|it| it.name.clone());
    let mut agents: Vec<_> = found.agents.iter().collect();
    agents.sort_by_cached_key(|agent| (replaced(agent).is_none(), !agent.rights.is_writer()));
    let listed = agents.iter().take(MAX_LISTED).map(|agent| {
        let replaces = replaced(agent).map_or_else(String::new, |name| format!(", in place of the built-in {name}"));
        let source = if agent.is_borrowed { format!(" in {}", agent.source_in(layout)) } else { String::new() };
        format!("the agent {}{source}{replaces} ({})", agent.name, text::one_line(&agent.rights.summary(), 120))
    });
    let more = (agents.len() > MAX_LISTED).then(|| format!("{} more agents", agents.len() - MAX_LISTED));
    listed.chain(more).collect()
}

impl Agent {
    /// Where it comes from, as the user is told.
    pub fn source_in(&self, layout: &Layout) -> String {
        if self.scope == Scope::BuiltIn { self.qualified_name() } else { layout.display(&self.path) }
    }
}
