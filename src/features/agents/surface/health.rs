//! The doctor's checks of the agents and their models.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::features::agents::Catalog;
use crate::host::models::{ModelInfo, Models};
use crate::kernel::feature::{Area, Checkup, Project};
use crate::view::Finding;

pub fn is_of_agent(diagnostic: &Diagnostic) -> bool {
    diagnostic.source.contains(".md")
}

pub fn check_agents(project: &Project, checkup: &mut Checkup) {
    let catalog = project.part::<Catalog>();
    checkup
        .of(Area::Agents)
        .push(Finding::fine(format!("{} ready", text::count(catalog.reachable().count(), "agent"))));
    checkup.add_broken_files(Area::Agents, project.diagnostics.iter().filter(|it| is_of_agent(it)));
    checkup.of(Area::Agents).extend(catalog.reachable().filter_map(|(name, agent)| {
        let fix = format!("Correct {}. /chalin agents {name} shows more.", project.layout.display(&agent.path));
        Some(Finding::doubtful(format!("{name}: {}", agent.warnings.first()?), fix))
    }));
}

pub fn check_models(project: &Project, models: &Models, checkup: &mut Checkup) {
    checkup.models.extend(models.current.as_ref().map(ModelInfo::key));
    let primary = match &models.current {
        Some(model) => Finding::fine(format!("The primary agent uses {}", model.key())),
        None => Finding::failed("The primary agent has no usable model", models.how_to_get_one()),
    };
    let mut agents_by_warning: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (name, agent) in project.part::<Catalog>().reachable() {
        let mut warnings = Vec::new();
        let choice = agent.choose_model(&project.config, &project.environment, models, &mut warnings);
        checkup.models.extend(choice.map(|choice| choice.model.key()));
        warnings.into_iter().for_each(|warning| agents_by_warning.entry(warning).or_default().push(name));
    }
    let passed_over = agents_by_warning.into_iter().map(|(warning, agents)| {
        let get_key = if models.lacks_login { "Give its provider a key" } else { "Log in to its provider with /login" };
        let fix = format!("{get_key}, or pick another model in /chalin agents.");
        Finding::doubtful(format!("{}: {warning}", text::short_list(agents, 3)), fix)
    });
    checkup.of(Area::Models).extend([primary].into_iter().chain(passed_over));
}
