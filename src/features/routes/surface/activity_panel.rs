//! One run as a graph, and the list of all runs.

use async_trait::async_trait;

use super::accept::{accept_command, can_be_accepted};
use super::again::again_command;
use super::attempts_panel::Attempts;
use super::commands::resume_run;
use super::cost::cost_command;
use super::diff_panel::Diff;
use super::export::export;
use super::score::score_of;
use super::step_panel::Step;
use super::stored_runs::{run_ids, run_state};
use super::{IgnoredRuns, RoutesFeature};
use crate::base::text;
use crate::features::routes::plan::graph;
use crate::features::routes::run::history;
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{drawing, screens, verdicts};
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::kernel::feature::{
    Context, HomeEntry, NEEDS_YOU, Need, Next, PanelContext, PanelView, Project, ask_line, panel_command,
};
use crate::view::digest::dotted;
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

/// Each is read from its journal, so older ones come on request.
const RUNS_AT_A_TIME: usize = 30;
const NO_RUNS: &str = "No route has run in this project yet. Ask the agent for something large, \
                       or start one agent yourself: /chalin run scout find the entry point";

#[derive(Default)]
pub struct RunPanel {
    /// Empty until the live or latest one is found.
    id: String,
    state: Option<RunState>,
}

struct Runs {
    most: usize,
}

impl RunPanel {
    pub fn named(id: &str) -> Self {
        Self { id: id.into(), state: None }
    }

    /// The panel goes on to the new run, if one has started.
    async fn run_again(&mut self, ui: &PanelContext<'_>) -> HostResult<Next> {
        let before = run_ids(ui.cx, ui.project).await;
        let told = again_command(ui.cx, &self.id).await?;
        if let Some(new) = run_ids(ui.cx, ui.project).await.into_iter().find(|id| !before.contains(id)) {
            *self = Self::named(&new);
        }
        Ok(told.map_or(Next::Stay, Next::Tell))
    }
}

/// The live ones first, then the newest. A contender is listed only while it works.
pub async fn live_first_ids(cx: &Context, project: &Project) -> Vec<String> {
    let (mut ids, live) = (run_ids(cx, project).await, cx.feature::<RoutesFeature>().runs.live.ids());
    ids.retain(|id| live.contains(id) || !history::is_contender(id));
    ids.sort_by_key(|id| !live.contains(id));
    ids
}

pub async fn ask_and_steer(ui: &PanelContext<'_>, run: &RunState, at: usize) -> HostResult<Next> {
    let Some(step) = run.header.route.steps.get(at) else { return Ok(Next::Stay) };
    match ask_line(ui, &format!("Tell {}", step.label())).await {
        Some(words) => {
            panel_command(ui, &format!("steer {} {} {words}", run.header.id, text::as_argument(&step.id))).await
        }
        None => Ok(Next::Stay),
    }
}

async fn ask_and_resume(ui: &PanelContext<'_>, run: &RunState) -> HostResult<Next> {
    let blocked = run.steps.iter().find(|step| step.status == Status::Blocked);
    let answer = match blocked {
        Some(step) => ask_line(ui, &format!("Your answer to: {}", step.problem.as_deref().unwrap_or_default())).await,
        None => Some(String::new()),
    };
    let Some(answer) = answer else { return Ok(Next::Stay) };
    Ok(resume_run(ui.cx, &run.header.id, &answer).await?.map_or(Next::Stay, Next::Tell))
}

#[async_trait(?Send)]
impl PanelView for RunPanel {
    fn subject(&self) -> &str {
        &self.id
    }

    fn need(&self) -> Need {
        Need::Runs
    }

    fn is_live(&self) -> bool {
        self.state.as_ref().is_some_and(|run| run.status() == Status::Running)
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let PanelContext { cx, project, .. } = ui;
        if self.id.is_empty() {
            let Some(id) = live_first_ids(ui.cx, ui.project).await.into_iter().next() else {
                let ignored = if project.part::<IgnoredRuns>().ids.is_empty() { None } else { project.ignored_note() };
                return Ok(Panel::list("Activity", [], "", NO_RUNS).summary(ignored.unwrap_or_default()));
            };
            self.id = id;
        }
        let run = match run_state(cx, project, &self.id).await {
            Ok(run) => self.state.insert(run),
            Err(error) => {
                self.state = None;
                let screen = Screen::warning(format!("Run {} cannot be shown, because {error}.", self.id));
                return Ok(Panel::page("Activity", screen).key('h', "all runs", Target::Panel));
            }
        };
        let (now, is_here) = (cx.host.now(), cx.feature::<RoutesFeature>().runs.live.ids().contains(&self.id));
        let row = |(at, lead): (usize, String)| {
            let (planned, step) = (&run.header.route.steps[at], &run.steps[at]);
            let doing = &step.activity.as_ref().map_or_else(|| verdicts::outcome_of(planned, step), |it| it.describe());
            let row = Row::new(at.to_string(), screens::mark_of(step), planned.label())
                .lead(lead)
                .cell(text::one_line(doing, 28))
                .only_if(is_here && step.can_be_steered(), "s")
                .only_if(step.can_be_continued(), "f");
            let figures = [
                if step.time_ms(now) < 1_000 { "<1s".into() } else { text::duration(step.time_ms(now)) },
                text::dollars(step.usage.cost.total),
                format!("{} tokens", text::grouped(step.usage.tokens())),
            ];
            let figures = figures.map(|figure| if step.started_at.is_some() { figure } else { String::new() });
            figures.into_iter().fold(row, Row::cell).cell(step.model(planned).to_string())
        };
        let status = match (run.status(), is_here, run.is_undone()) {
            (Status::Running, false, _) => "running in another Pi",
            (.., true) => "undone",
            (status, ..) => status.name(),
        };
        let (spent, task) = (text::dollars(run.usage().cost.total), text::one_line(&run.header.route.task, 200));
        let can_undo = run.status() != Status::Running
            && run.ledger.pieces().len() > run.ledger.held().len()
            && !run.patches.is_empty();
        let is_held = run.status() != Status::Running && run.ledger.has_held();
        let summary = dotted([verdicts::in_a_word(run).unwrap_or_default(), status.into(), run.tally(), spent, task]);
        Ok(Panel::list("Activity", graph::leads(&run.header.route.steps).into_iter().map(row), "transcript", "")
            .drawn_as(drawing::of_run(run))
            .summary(summary)
            .key_if(is_here, 's', "steer", Target::Row)
            .key_if(run.steps.iter().any(|step| step.can_be_continued()), 'f', "follow up", Target::Row)
            .key_if(is_here && !run.is_in_background(), 'b', "background", Target::Panel)
            .key_if(is_here, 'x', "stop", Target::Panel)
            .key_if(run.is_resumable() && !run.ledger.has_undos(), 'r', "resume", Target::Panel)
            .key_if(can_be_accepted(run), 'a', "accept", Target::Panel)
            .key_if(is_held, 'p', "apply", Target::Panel)
            .key_if(run.header.route.has_attempts(), 't', "attempts", Target::Panel)
            .key_if(run.has_diff(), 'd', "diff", Target::Panel)
            .key_if(can_undo, 'u', if run.is_undone() { "redo" } else { "undo" }, Target::Panel)
            .key_if(run.status() != Status::Running, 'g', "run again", Target::Panel)
            .key('e', "export", Target::Panel)
            .key('c', "score", Target::Panel)
            .key('h', "all runs", Target::Panel))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        let found = self.state.as_ref().and_then(|run| Some((run, run.each_step().nth(row.parse().ok()?)?)));
        let Some((run, (planned, step))) = found else { return Ok(Screen::info("")) };
        let figures = step.started_at.map(|_| {
            let time = text::duration(step.time_ms(ui.cx.host.now()));
            format!("{time}, {}, {}", text::count(step.tool_calls, "tool call"), screens::spending(step.usage))
        });
        let fields = [
            ("Now", step.activity.as_ref().map(|it| it.describe()).unwrap_or_default()),
            ("Problem", step.problem.clone().unwrap_or_default()),
            ("Doubts", step.doubts.iter().map(|doubt| doubt.describe()).collect::<Vec<_>>().join("; ")),
            ("Task", text::one_line(&planned.task, 300)),
            ("Model", step.model(planned).to_string()),
            ("Spent", figures.unwrap_or_default()),
            ("After", text::short_list(planned.inputs.iter().map(|&at| &run.header.route.steps[at].id), 8)),
            ("Changed", text::short_list(step.changes.files.keys(), 6)),
            ("Run", run.header.id.to_string()),
        ];
        let handoff = if step.has_ended() { step.final_message().handoff } else { String::new() };
        Ok(Screen::info(format!("{}: {}", planned.label(), verdicts::outcome_of(planned, step)))
            .passage("", Format::Markdown, &text::clip_middle(&handoff, 600))
            .fields(fields.into_iter().filter(|(_, value)| !value.is_empty())))
    }

    async fn open(&mut self, _ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(row.parse().map_or(Next::Stay, |at| Next::open(Step::new(&self.id, at))))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        let id = &self.id;
        match (letter, &self.state, rows.first().and_then(|row| row.parse().ok())) {
            ('h', ..) => Ok(Next::open(Runs { most: RUNS_AT_A_TIME })),
            ('b', ..) => panel_command(ui, &format!("background {id}")).await,
            ('s' | 'f', Some(run), Some(at)) => ask_and_steer(ui, run, at).await,
            ('x', ..) => panel_command(ui, &format!("stop {id}")).await,
            ('r', Some(run), _) => ask_and_resume(ui, run).await,
            ('c', Some(run), _) => Ok(Next::page("Score", score_of(ui.cx, ui.project, run).await)),
            ('e', Some(run), _) => Ok(Next::Tell(export(ui.cx, ui.project, run).await)),
            ('a', ..) => Ok(accept_command(ui.cx, id).await?.map_or(Next::Stay, Next::Tell)),
            ('g', ..) => self.run_again(ui).await,
            ('p', ..) => panel_command(ui, &format!("apply {id}")).await,
            ('t', ..) => Ok(Next::open(Attempts::new(id))),
            ('d', ..) => Ok(Next::open(Diff::new(id))),
            ('u', Some(run), _) => Ok(match panel_command(ui, &format!("undo {id}")).await? {
                Next::Stay if run.is_undone() => Next::Tell(Screen::info("Its changes are back.")),
                Next::Stay => Next::Tell(Screen::info("Its changes are taken back. Redo brings them back.")),
                refused => refused,
            }),
            _ => Ok(Next::Stay),
        }
    }
}

#[async_trait(?Send)]
impl PanelView for Runs {
    fn need(&self) -> Need {
        Need::Runs
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let (ids, mut rows) = (live_first_ids(ui.cx, ui.project).await, Vec::new());
        for id in ids.iter().take(self.most) {
            rows.push(match run_state(ui.cx, ui.project, id).await {
                Ok(run) => Row::new(id, screens::mark(run.status()), text::one_line(&run.header.route.task, 60))
                    .cell(run.status().name())
                    .cell(screens::ago(&run, ui.cx.host.now()))
                    .cell(text::dollars(run.usage().cost.total)),
                Err(_) => Row::new(id, Mark::Attention, id).cell("unreadable"),
            });
        }
        let summary = format!("{} of {}", rows.len(), text::count(ids.len(), "run"));
        Ok(Panel::list("Runs", rows, "open", NO_RUNS)
            .summary(summary)
            .key_if(ids.len() > self.most, 'm', "more", Target::Panel)
            .key('c', "costs", Target::Panel))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        Ok(match run_state(ui.cx, ui.project, row).await {
            Ok(run) => screens::steps(&run, &ui.project.layout, ui.cx.host.now()),
            Err(error) => Screen::warning(format!("It cannot be shown, because {error}.")),
        })
    }

    async fn open(&mut self, _ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::open(RunPanel::named(row)))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, _rows: &[String]) -> HostResult<Next> {
        if letter == 'c' {
            return Ok(Next::page("Costs", cost_command(ui.cx, "").await?));
        }
        self.most *= 3;
        Ok(Next::Stay)
    }
}

pub const ACTIVITY_LABEL: &str = "Activity";
const RUNS_LOOKED_AT: usize = 5;
/// After this long a run that was left is no longer news.
const NEWS_LASTS_MS: u64 = 3 * 86_400_000;

pub fn run_row(run: &RunState, label: String, group: &str) -> Row {
    let task = text::one_line(&run.header.route.task, 100);
    Row::new(format!("run {}", run.header.id), screens::mark(run.status()), label).group(group).cell(task)
}

pub async fn home_entry(cx: &Context, project: &Project) -> HomeEntry {
    let mut entry = HomeEntry::new(ACTIVITY_LABEL, 'r', || Box::<RunPanel>::default(), "no run yet".into());
    let now = cx.host.now();
    for id in live_first_ids(cx, project).await.iter().take(RUNS_LOOKED_AT) {
        let Ok(run) = run_state(cx, project, id).await else { continue };
        let is_latest = !entry.is_used;
        let news = match run.status() {
            Status::Blocked => "Run has a question",
            Status::Stale => "Run was interrupted",
            Status::Paused => "Run is paused",
            Status::BudgetCapped => "Run is at its limit",
            Status::Rejected => "Run is rejected",
            status if status != Status::Running && run.ledger.has_held() => "Run holds changes",
            Status::Failed if is_latest => "Run has failed",
            _ => "",
        };
        if !news.is_empty()
            && !run.is_undone()
            && (run.ledger.has_held() || now < run.last_at.saturating_add(NEWS_LASTS_MS))
        {
            entry.needs.push(run_row(&run, news.into(), NEEDS_YOU));
        }
        if is_latest {
            entry.state = format!("latest: {}, {}", run.status(), screens::ago(&run, now));
            entry.is_used = true;
        }
    }
    entry
}
