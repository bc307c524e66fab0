//! The Smart Panel: what needs the user now, then the state of each part.

use async_trait::async_trait;

use super::activity::Run;
use super::{Entrance, Next, Place, Scene};
use crate::app::commands::chalin::help;
use crate::app::project::Need;
use crate::base::text;
use crate::features::memory::record::Status as Review;
use crate::features::routes::run::screens;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::kernel::config::Threshold;
use crate::view::Mark;
use crate::view::panel::{Panel, Row};

const NEEDS_YOU: &str = "Needs you";
const RUNS_LOOKED_AT: usize = 5;
/// After this long a run that was left is no longer news.
const NEWS_LASTS_MS: u64 = 3 * 86_400_000;

const PARTS: [(Entrance, &str, char); 7] = [
    (Entrance::Activity, "Activity", 'r'),
    (Entrance::Agents, "Agents", 'a'),
    (Entrance::Memory, "Memory", 'm'),
    (Entrance::Artifacts, "Artifacts", 'f'),
    (Entrance::Web, "Web", 'w'),
    (Entrance::Consult, "Advisors", 'c'),
    (Entrance::Settings, "Settings", 's'),
];

const FIRST_STEPS: [&str; 3] =
    ["Have a scout map this project", "Teach it a fact to remember", "Check that all is set up"];

#[derive(Default)]
pub(super) struct Home {
    /// Those before and after the rows of live runs, which alone are made anew as time passes.
    rows: [Vec<Row>; 2],
    live: Vec<String>,
}

fn run_row(run: &RunState, label: String, group: &str) -> Row {
    let task = text::one_line(&run.header.route.task, 100);
    Row::new(format!("run {}", run.header.id), screens::mark(run.status()), label).group(group).cell(task)
}

fn some(count: usize, noun: &str) -> String {
    if count == 0 { "none yet".into() } else { text::count(count, noun) }
}

fn needing(id: &str, label: String, more: impl AsRef<str>) -> Row {
    Row::new(id, Mark::Attention, label).group(NEEDS_YOU).cell(more)
}

impl Scene<'_> {
    /// The state of the runs in a few words. Those that wait for the user are added to `needs`.
    async fn state_of_runs(&self, needs: &mut Vec<Row>) -> Option<String> {
        let (now, mut latest) = (self.call.host.now(), None);
        for id in self.run_ids().await.iter().take(RUNS_LOOKED_AT) {
            let Ok(run) = self.call.run_state(self.project, id).await else { continue };
            let news = match run.status() {
                Status::Blocked => "Run has a question",
                Status::Stale => "Run was interrupted",
                Status::Paused => "Run is paused",
                Status::BudgetCapped => "Run is at its limit",
                Status::Failed if latest.is_none() => "Run has failed",
                _ => "",
            };
            if !news.is_empty() && !run.is_undone() && now < run.last_at.saturating_add(NEWS_LASTS_MS) {
                needs.push(run_row(&run, news.into(), NEEDS_YOU));
            }
            latest.get_or_insert(format!("latest: {}, {}", run.status(), screens::ago(&run, now)));
        }
        latest
    }

    /// The same for memory, and whether it holds anything.
    async fn state_of_memory(&self, needs: &mut Vec<Row>) -> (String, bool) {
        let Some(memory) = self.call.memory(self.project).await else { return ("off".into(), false) };
        let (standing, overview) = (memory.standing().await, memory.overview().await);
        let count = |status| overview.counts.get(&status).copied().unwrap_or(0);
        if let Some(first) = overview.pending.first() {
            let label = format!("{} to review", text::count(count(Review::Pending), "record"));
            needs.push(needing("review", label, &first.content));
        }
        let problem = overview.problems.first().map(ToString::to_string).or(standing.problems.into_iter().next());
        needs.extend(problem.map(|problem| needing("doctor memory", "Memory has a problem".into(), problem)));
        let stale = (!overview.stale.is_empty()).then(|| format!("{} stale", overview.stale.len()));
        let active =
            (count(Review::Active) > 0).then(|| format!("{} active", text::grouped(count(Review::Active) as u64)));
        let is_used = !overview.counts.is_empty() || !overview.observations.is_empty();
        let nothing = (!is_used).then(|| "nothing yet".into());
        (text::list([active, stale, nothing, Some(standing.store)].into_iter().flatten()), is_used)
    }

    async fn home_rows(&self) -> [Vec<Row>; 2] {
        let (Scene { call, project, .. }, mut needs) = (self, Vec::new());
        let config = &project.config;
        if call.host.is_asking() {
            needs.push(needing("question", "A question is open".into(), "close this panel to answer it"));
        }
        let runs = self.state_of_runs(&mut needs).await;
        let (memory, has_records) = self.state_of_memory(&mut needs).await;
        if let Some(first) = project.diagnostics.first() {
            let label = format!("{} in files", text::count(project.diagnostics.len(), "problem"));
            needs.push(needing("doctor files", label, first.to_string()));
        }
        needs.extend(project.ignored.first().map(|first| needing("trust", "Project is not trusted".into(), first)));

        let is_first_use = runs.is_none() && !has_records;
        let features = call.artifacts(project).list().await.features.len();
        let bundles = call.web(project).keys().await.len();
        let asks = match config.safety.approval_risk_threshold {
            Threshold::None => "never asks".into(),
            threshold => format!("asks at {threshold} risk"),
        };
        let state = |entrance, advisors_are_off: bool| match entrance {
            Entrance::Activity => runs.clone().unwrap_or("no run yet".into()),
            Entrance::Agents => text::count(project.catalog.all().len(), "agent"),
            Entrance::Memory => memory.clone(),
            Entrance::Artifacts => some(features, "feature"),
            Entrance::Web if !config.features.web => "off".into(),
            Entrance::Web => some(bundles, "bundle"),
            Entrance::Consult if advisors_are_off => "off".into(),
            Entrance::Consult => format!("on, {} by default", project.consult.default_mode),
            _ => format!("{asks}, {} a run", text::dollars(config.budget.max_usd)),
        };
        let advisors_are_off = call.consult_obstacle(project).await.is_some();
        let parts = PARTS.map(|(entrance, label, letter)| {
            Row::new(label, Mark::Plain, label).shortcut(letter).cell(state(entrance, advisors_are_off))
        });
        let more = [("doctor", "Doctor", 'd', "check the set-up"), ("help", "Help", '?', "all commands")]
            .map(|(id, label, letter, does)| Row::new(id, Mark::Plain, label).shortcut(letter).cell(does));
        let first_steps = FIRST_STEPS.iter().zip('1'..).filter(|_| is_first_use).map(|(label, number)| {
            Row::new(format!("try {number}"), Mark::Plain, label).group("Three things to try").shortcut(number)
        });
        [needs, first_steps.chain(parts.into_iter().chain(more).map(|row| row.group("Panels"))).collect()]
    }
}

#[async_trait(?Send)]
impl Place for Home {
    fn need(&self) -> Need {
        Need::Runs
    }

    fn is_live(&self) -> bool {
        !self.live.is_empty()
    }

    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel> {
        let (live, config) = (&scene.call.app.runs.live, &scene.project.config);
        if !scene.is_tick || self.live != live.ids() {
            self.live = live.ids();
            self.rows = scene.home_rows().await;
        }
        let running = live.states("").into_iter().map(|run| run_row(&run, run.tally(), "Running"));
        let [needs, others] = self.rows.clone();
        let routing = if config.routing_is_on() { "on" } else { "off" };
        Ok(Panel::menu("Chalin", needs.into_iter().chain(running).chain(others))
            .summary(format!("Routing is {routing}, with {} autonomy.", config.autonomy)))
    }

    async fn open(&mut self, scene: &Scene<'_>, row: &str) -> HostResult<Next> {
        if let Some((entrance, ..)) = PARTS.iter().find(|(_, label, _)| *label == row) {
            return Ok(Next::Open(entrance.place()));
        }
        match text::first_word(row) {
            ("run", id) => Ok(Next::open(Run::named(id))),
            ("review", _) => Ok(Next::Open(Entrance::Memory.place())),
            ("trust", _) => scene.command("trust").await,
            ("help", _) => Ok(Next::page("Help", help())),
            ("doctor", _) | ("try", "3") => Ok(Next::page("Doctor", scene.call.doctor().await?)),
            ("try", "1") => {
                scene.run("scout", "Map this project: what it does, its parts, and how it is tested.").await
            }
            ("try", _) => scene.remember().await,
            _ => Ok(Next::Close),
        }
    }
}
