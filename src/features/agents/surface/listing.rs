//! `/chalin agents`.

use std::rc::Rc;

use super::loading::{Borrowed, with_agents_named};
use crate::base::text;
use crate::features::agents::{Agent, Catalog, Scope};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::kernel::feature::{Candidates, Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

const MAX_FOUND: usize = 20;

pub async fn agents_command(cx: &Context, query: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Agents, Asking::IfUnanswered).await?;
    let project = with_agents_named(cx, project, &[query.trim_matches('"')]).await?;
    let catalog = project.part::<Catalog>();
    if let Some(agent) = catalog.get(query.trim_matches('"')) {
        return agent_detail(cx, &project, agent).await;
    }
    if !query.is_empty() {
        let found = catalog.search(query);
        let title = format!("{} for \"{}\"", text::count(found.len(), "agent"), text::one_line(query, 60));
        return Ok(
            Screen::info(title).list("", found.into_iter().take(MAX_FOUND).map(|(_, agent)| item(&project, agent)))
        );
    }
    let by_scope = Scope::ALL.iter().fold(Screen::info(text::count(catalog.all().len(), "agent")), |screen, scope| {
        screen.list(
            scope.name(),
            catalog.all().iter().filter(|agent| agent.scope == *scope).map(|agent| item(&project, agent)),
        )
    });
    let of_borrowed = project.part::<Borrowed>().problems.iter().map(|problem| {
        let mut problem = problem.clone();
        problem.source = project.layout.display(&problem.source);
        problem.to_string()
    });
    let diagnostics = project.diagnostics.iter().map(ToString::to_string).chain(of_borrowed);
    let problems = project.ignored_note().into_iter().chain(diagnostics);
    Ok(by_scope
        .bullets(
            "From other tools, once you name one and trust the project",
            waiting(&project).map(|agent| format!("{} ({})", agent.name, agent.source_in(&project.layout))),
        )
        .bullets("Problems", problems)
        .actions([("/chalin agents <name>", "shows one agent's rights, model and warnings")]))
}

pub async fn agent_detail(cx: &Context, project: &Project, agent: &Rc<Agent>) -> HostResult<Screen> {
    let mut warnings = agent.warnings.clone();
    let models = cx.host.request(ListModels).await?;
    let model = agent.choose_model(&project.config, &project.environment, &models, &mut warnings);
    let fields = [
        ("Model", model.map_or_else(|| "none is available".into(), |model| model.to_string())),
        ("Rights", agent.rights.usable(&project.layout.facts).own_summary()),
        ("Tools", text::list(&agent.rights.usable(&project.layout.facts).tools)),
        ("If installed", text::list(&agent.rights.other_tools)),
        ("File", if agent.scope == Scope::BuiltIn { String::new() } else { project.layout.display(&agent.path) }),
        (
            "Shadowed by",
            project
                .part::<Catalog>()
                .shadowed_by(agent)
                .map(|winner| winner.source_in(&project.layout))
                .unwrap_or_default(),
        ),
        ("Concern", agent.concern.to_string()),
        ("Tier", agent.tier.to_string()),
    ];
    let screen = Screen::info(agent.qualified_name()).bullets("Warnings", warnings);
    let screen = screen.fields(fields.into_iter().filter(|(_, value)| !value.is_empty()));
    Ok(screen.text(text::one_line(&agent.description, 600)))
}

fn item(project: &Project, agent: &Rc<Agent>) -> Item {
    match project.part::<Catalog>().shadowed_by(agent) {
        Some(winner) => Item::new(
            Mark::Skipped,
            format!(
                "{}: {} is shadowed by {}",
                agent.name,
                agent.source_in(&project.layout),
                winner.source_in(&project.layout)
            ),
        ),
        None => {
            let mark = if agent.warnings.is_empty() { Mark::Plain } else { Mark::Attention };
            let others = text::short_list(&agent.rights.other_tools, 3);
            let others = if others.is_empty() { others } else { format!("; if installed: {others}") };
            let label = format!(
                "{}: {} ({}{others})",
                agent.name,
                text::one_line(&agent.description, 70),
                agent.rights.usable(&project.layout.facts).own_summary()
            );
            agent.warnings.iter().take(2).fold(Item::new(mark, label), Item::detail)
        }
    }
}

pub async fn agent_names(cx: &Context) -> HostResult<Candidates> {
    let project = cx.project(Need::Agents, Asking::Never).await?;
    let catalog = project.part::<Catalog>();
    let ready = catalog.reachable().map(|(name, agent)| (name.to_owned(), agent.description.clone()));
    let waiting = waiting(&project).filter(|agent| catalog.get(&agent.stem).is_none());
    Ok(ready.chain(waiting.map(|agent| (agent.stem.clone(), "Needs your trust in the project".into()))).collect())
}

fn waiting(project: &Project) -> impl Iterator<Item = &Rc<Agent>> {
    project.part::<Borrowed>().waiting.iter()
}
