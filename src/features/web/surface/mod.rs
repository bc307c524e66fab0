//! The web as the user and the primary agent meet it.

mod command;
mod panel;
mod tool;

use async_trait::async_trait;

use self::tool::open_web;
pub use self::tool::{ask_web, track_web_text};
use crate::features::web::host_problems;
use crate::features::web::settings::WebConfig;
use crate::host::HostResult;
use crate::host::session::Facility;
use crate::kernel::feature::{Area, Checkup, Context, Feature, HomeEntry, Project, Tool, Verb};

pub struct WebFeature;

#[async_trait(?Send)]
impl Feature for WebFeature {
    fn tools(&self) -> Vec<Tool> {
        vec![tool::web_search()]
    }

    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(
                &["web", "webfetch"],
                " [verb]",
                "Show cached searches and pages, and the log of requests",
                command::web_command,
            )
            .opening(|| Box::<panel::Web>::default())
            .only_with(Facility::Network)
            .with_usages(&command::VERBS),
        ]
    }

    async fn home_entry(&self, cx: &Context, project: &Project) -> Option<HomeEntry> {
        if project.layout.facts.lacks_network {
            return None;
        }
        let bundles = open_web(cx, project).keys().await.len();
        let state = if project.config.features.web { HomeEntry::counted(bundles, "bundle") } else { "off".into() };
        Some(HomeEntry::new("Web", 'w', || Box::<panel::Web>::default(), state))
    }

    async fn check(&self, cx: &Context, project: &Project, checkup: &mut Checkup) -> HostResult<()> {
        if project.config.features.web {
            checkup.of(Area::Services).push(open_web(cx, project).check_provider().await);
        }
        Ok(())
    }

    async fn apply_trust(&self, _cx: &Context, project: &mut Project) {
        project.diagnostics.extend(host_problems(project.config.group::<WebConfig>()));
    }

    /// A branch's summary can carry web text over, and any tool may end in a write to memory.
    async fn before_tools(&self, cx: &Context) {
        track_web_text(cx, false).await;
    }
}
