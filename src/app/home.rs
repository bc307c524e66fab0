//! The Smart Panel: what needs the user now, then the state of each part.

use async_trait::async_trait;

use super::chalin::help;
use super::doctor::examine;
use crate::base::text;
use crate::features::agents::surface::run_and_watch;
use crate::features::memory::surface::ask_and_remember;
use crate::features::routes::surface::{ACTIVITY_LABEL, RoutesFeature, RunPanel, run_row};
use crate::host::HostResult;
use crate::kernel::feature::{
    Context, Need, Next, OpenPanel, PanelContext, PanelView, Project, needs_you, open_panel_of, panel_command,
};
use crate::view::Mark;
use crate::view::panel::{Panel, Row};

const FIRST_STEPS: [&str; 3] =
    ["Have a scout map this project", "Teach it a fact to remember", "Check that all is set up"];

#[derive(Default)]
pub struct Home {
    /// The rows above and below those of the live runs, which alone are made anew as time passes.
    needs: Vec<Row>,
    others: Vec<Row>,
    live: Vec<String>,
    /// The features' panels, by their labels.
    panels: Vec<(&'static str, OpenPanel)>,
}

impl Home {
    async fn gather(&mut self, cx: &Context, project: &Project) {
        let mut entries = Vec::new();
        for feature in cx.session.features() {
            entries.extend(feature.home_entry(cx, project).await);
        }
        entries.sort_by_key(|entry| entry.label != ACTIVITY_LABEL);
        self.panels = entries.iter().map(|entry| (entry.label, entry.open)).collect();

        self.needs.clear();
        if cx.host.is_asking() {
            self.needs.push(needs_you("question", "A question is open".into(), "close this panel to answer it"));
        }
        self.needs.extend(entries.iter().flat_map(|entry| entry.needs.clone()));
        if let Some(first) = project.diagnostics.first() {
            let label = format!("{} in files", text::count(project.diagnostics.len(), "problem"));
            self.needs.push(needs_you("doctor files", label, first.to_string()));
        }
        self.needs
            .extend(project.ignored.first().map(|first| needs_you("trust", "Project is not trusted".into(), first)));

        self.others.clear();
        if !entries.iter().any(|entry| entry.is_used) {
            self.others.extend(FIRST_STEPS.iter().zip('1'..).map(|(label, number)| {
                Row::new(format!("try {number}"), Mark::Plain, label).group("Three things to try").shortcut(number)
            }));
        }
        let panels = entries.iter().map(|it| (it.label, it.label, it.shortcut, it.state.as_str()));
        let more = [("doctor", "Doctor", 'd', "check the set-up"), ("help", "Help", '?', "all commands")];
        self.others.extend(panels.chain(more).map(|(id, label, letter, state)| {
            Row::new(id, Mark::Plain, label).shortcut(letter).cell(state).group("Panels")
        }));
    }
}

#[async_trait(?Send)]
impl PanelView for Home {
    fn need(&self) -> Need {
        Need::Runs
    }

    fn is_live(&self) -> bool {
        !self.live.is_empty()
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let (routes, config) = (ui.cx.feature::<RoutesFeature>(), &ui.project.config);
        if !ui.is_tick || self.live != routes.live_ids() {
            self.live = routes.live_ids();
            self.gather(ui.cx, ui.project).await;
        }
        let running = routes.live_runs().into_iter().map(|run| run_row(&run, run.tally(), "Running"));

        let routing = if config.routing_is_on() { "on" } else { "off" };
        Ok(Panel::menu("Chalin", self.needs.iter().cloned().chain(running).chain(self.others.clone()))
            .summary(format!("Routing is {routing}, with {} autonomy.", config.autonomy)))
    }

    async fn open(&mut self, ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        if let Some((_, open)) = self.panels.iter().find(|(label, _)| *label == row) {
            return Ok(Next::Open(open()));
        }
        match text::first_word(row) {
            ("run", id) => Ok(Next::open(RunPanel::named(id))),
            ("review", _) => Ok(open_panel_of(ui, "memory")),
            ("trust", _) => panel_command(ui, "trust").await,
            ("help", _) => Ok(Next::page("Help", help(&ui.cx.session, &ui.project.layout.facts))),
            ("doctor", _) | ("try", "3") => Ok(Next::page("Doctor", examine(ui.cx).await?)),
            ("try", "1") => {
                run_and_watch(ui, "scout", "Map this project: what it does, its parts, and how it is tested.").await
            }
            ("try", _) => ask_and_remember(ui).await,
            _ => Ok(Next::Close),
        }
    }
}
