//! The agents as the user and the primary agent meet them.

mod editing;
mod health;
mod listing;
mod loading;
mod panel;
mod tool;

use async_trait::async_trait;

pub use self::editing::is_plain_name;
pub use self::health::is_of_agent;
pub use self::listing::agent_names;
pub use self::loading::with_agents_named;
pub use self::panel::run_and_watch;
pub use self::tool::{ROUTE_TOOL, has_routing, routing_refusal};
use crate::base::text;
use crate::features::agents::Catalog;
use crate::features::agents::folders::Loader;
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::kernel::feature::{Checkup, Context, Feature, HomeEntry, Project, Survey, Tool, Verb};

#[derive(Default)]
pub struct AgentsFeature {
    files: Loader,
}

#[async_trait(?Send)]
impl Feature for AgentsFeature {
    fn tools(&self) -> Vec<Tool> {
        vec![tool::find_agents()]
    }

    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(&["agents"], " [name or words]", "List, search or inspect the agents", listing::agents_command)
                .opening(|| Box::new(panel::Agents))
                .completed_from(listing::agent_names),
            Verb::new(
                &["agent"],
                " <verb> <agent>",
                "Write, copy or edit an agent, or set its model",
                editing::agent_command,
            )
            .with_usages(&editing::VERBS),
        ]
    }

    async fn home_entry(&self, _cx: &Context, project: &Project) -> Option<HomeEntry> {
        let count = text::count(project.part::<Catalog>().all().len(), "agent");
        Some(HomeEntry::new("Agents", 'a', || Box::new(panel::Agents), count))
    }

    async fn check(&self, cx: &Context, project: &Project, checkup: &mut Checkup) -> HostResult<()> {
        health::check_agents(project, checkup);
        health::check_models(project, &cx.host.request(ListModels).await?, checkup);
        Ok(())
    }

    async fn survey(&self, cx: &Context, survey: &mut Survey<'_>) {
        loading::survey(&cx.host, &self.files, survey).await;
    }

    async fn apply_trust(&self, cx: &Context, project: &mut Project) {
        loading::load_catalog(&cx.host, &self.files, project).await;
    }
}
