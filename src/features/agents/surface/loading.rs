//! Which agent files apply, and what those of a project would change.

use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::features::agents::folders::{Found, Loader};
use crate::features::agents::settings::AgentsConfig;
use crate::features::agents::{Agent, Catalog, Scope, folders};
use crate::host::Host;
use crate::kernel::feature::{Affected, Project, Survey};
use crate::kernel::layout::Layout;

const MAX_LISTED: usize = 6;

pub async fn survey(host: &Host, files: &Loader, survey: &mut Survey<'_>) {
    let mut found = Found::default();
    files.load(host, &folders::project_folders(survey.layout), &mut found).await;
    let built_in = Catalog::new(Vec::new());
    survey.would_change(Affected::Agents, describe(&found, &built_in));
    // An agent that takes a built-in one's name and has wider rights loosens safety, as a setting can.
    for agent in &found.agents {
        if replaced(&built_in, agent).is_some_and(|it| !it.rights.covers(&agent.rights)) {
            survey.fingerprint(Affected::Agents, format!("{}={}\n", agent.name, agent.rights.summary()));
        }
    }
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
    files.load(host, &more_folders, &mut found).await;
    diagnostics.extend(found.diagnostics);
    project.parts.insert(Catalog::new(found.agents));
}

fn replaced<'a>(built_in: &'a Catalog, agent: &Agent) -> Option<&'a Agent> {
    built_in.get(&agent.name).or(built_in.get(&agent.stem)).map(AsRef::as_ref)
}

fn describe(found: &Found, built_in: &Catalog) -> Vec<String> {
    let replaced = |agent: &Agent| replaced(built_in, agent).map(|it| it.name.clone());
    let mut agents: Vec<_> = found.agents.iter().collect();
    agents.sort_by_key(|agent| (replaced(agent).is_none(), !agent.rights.is_writer()));
    let listed = agents.iter().take(MAX_LISTED).map(|agent| {
        let replaces = replaced(agent).map_or_else(String::new, |name| format!(", in place of the built-in {name}"));
        format!("the agent {}{replaces} ({})", agent.name, text::one_line(&agent.rights.summary(), 120))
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
