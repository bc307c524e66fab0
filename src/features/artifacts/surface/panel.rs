//! The features, with what long work has left in each.

use async_trait::async_trait;

use super::command::{ABOUT_FEATURES, artifacts_command, contents, mark};
use super::open_artifacts;
use crate::base::text;
use crate::features::artifacts::feature::Feature;
use crate::host::HostResult;
use crate::kernel::feature::{Need, Next, PanelContext, PanelView};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Item, Mark, Screen};

#[derive(Default)]
pub struct Features(Vec<Feature>);

struct Detail {
    id: String,
    screen: Screen,
}

fn outline(feature: &Feature) -> Screen {
    let latest = feature.checkpoints.last().map(|it| format!("{}: {}", it.title, text::one_line(&it.summary, 200)));
    let fields = [
        ("Goal", feature.goal.clone()),
        ("Holds", contents(feature)),
        ("Latest", latest.unwrap_or_default()),
        ("Last run", feature.last_run.as_ref().map(|run| format!("{}, {}", run.id, run.status)).unwrap_or_default()),
        ("File", feature.file.clone()),
    ];
    Screen::info(format!("{}: {}", feature.id, feature.status))
        .fields(fields.into_iter().filter(|(_, it)| !it.is_empty()))
}

fn in_full(feature: &Feature) -> Screen {
    let item = |label: &str, details: &[String]| details.iter().fold(Item::new(Mark::Plain, label), Item::detail);
    let checkpoints = feature.checkpoints.iter().rev().map(|it| {
        let facts = [&it.status, &it.agent, &it.created_at].into_iter().filter(|fact| !fact.is_empty());
        item(&it.title, &[it.summary.clone(), text::list(facts)])
    });
    let contracts = feature.contracts.iter().map(|it| {
        let commands = it.commands.iter().map(|command| format!("$ {command}"));
        item(&it.title, &commands.chain(it.success_criteria.iter().cloned()).collect::<Vec<_>>())
    });
    let handoffs = feature.last_run.iter().flat_map(|run| &run.handoffs);
    outline(feature)
        .list("Checkpoints, newest first", checkpoints)
        .list("Contracts", contracts)
        .list("Decisions from interviews", feature.decisions().map(|it| item(&it.question, &[]).detail(&it.answer)))
        .list("Skills", feature.skills.iter().map(|it| item(&format!("{}: {}", it.name, it.summary), &it.rules)))
        .list("Handoffs", handoffs.map(|it| item(&format!("{}: {}", it.agent, it.status), &[]).detail(&it.summary)))
}

/// The panel closes, since the next thing to do is to tell the agent to go on.
async fn resume(ui: &PanelContext<'_>, id: &str) -> HostResult<Next> {
    Ok(artifacts_command(ui.cx, id).await?.map_or(Next::Close, Next::Tell))
}

impl Features {
    fn get(&self, id: &str) -> Option<&Feature> {
        self.0.iter().find(|feature| feature.id == id)
    }
}

#[async_trait(?Send)]
impl PanelView for Features {
    fn need(&self) -> Need {
        Need::Artifacts
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let listing = open_artifacts(ui.cx, ui.project).list().await;
        self.0 = listing.features;
        let features = self.0.iter().map(|it| Row::new(&it.id, mark(it), &it.id).cell(it.status.name()).cell(&it.goal));
        let problems = listing.problems.iter().map(ToString::to_string);
        let problems =
            problems.map(|it| Row::new(&it, Mark::Attention, &it).group("Not available").only_if(false, "r"));
        Ok(Panel::list("Artifacts", features.chain(problems), "open", &format!("No features yet. {ABOUT_FEATURES}"))
            .summary(if self.0.is_empty() { String::new() } else { text::count(self.0.len(), "feature") })
            .key('r', "resume in the conversation", Target::Row))
    }

    async fn preview(&self, _ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        Ok(self.get(row).map_or_else(|| Screen::warning(row), outline))
    }

    async fn open(&mut self, _ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(self.get(row).map_or(Next::Stay, |it| Next::open(Detail { id: it.id.clone(), screen: in_full(it) })))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, _letter: char, rows: &[String]) -> HostResult<Next> {
        resume(ui, &rows.concat()).await
    }
}

#[async_trait(?Send)]
impl PanelView for Detail {
    async fn draw(&mut self, _ui: &PanelContext<'_>) -> HostResult<Panel> {
        Ok(Panel::page(&self.id, self.screen.clone()).key('r', "resume in the conversation", Target::Panel))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, _letter: char, _rows: &[String]) -> HostResult<Next> {
        resume(ui, &self.id).await
    }
}
