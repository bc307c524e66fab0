//! One run as a graph, and the list of all runs.

use async_trait::async_trait;

use super::diff::Diff;
use super::step::Step;
use super::{Next, Place, Scene};
use crate::app::project::Need;
use crate::base::text;
use crate::features::routes::plan::graph;
use crate::features::routes::run::screens;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

/// Each is read from its journal, so older ones come on request.
const RUNS_AT_A_TIME: usize = 30;
const NO_RUNS: &str = "No route has run in this project yet. Ask the agent for something large, \
                       or start one agent yourself: /chalin run scout find the entry point";

#[derive(Default)]
pub(super) struct Run {
    /// Empty until the live or latest one is found.
    id: String,
    state: Option<RunState>,
}

struct Runs {
    most: usize,
}

impl Run {
    pub(super) fn named(id: &str) -> Self {
        Self { id: id.into(), state: None }
    }
}

impl Scene<'_> {
    /// The live ones first, then the newest.
    pub(super) async fn run_ids(&self) -> Vec<String> {
        let (mut ids, live) = (self.call.run_ids(self.project).await, self.call.app.runs.live.ids());
        ids.sort_by_key(|id| !live.contains(id));
        ids
    }

    /// Starts one agent, and shows it at work.
    pub(super) async fn run(&self, agent: &str, task: &str) -> HostResult<Next> {
        Ok(match self.command(&format!("run {} {task}", text::as_argument(agent))).await? {
            Next::Stay => Next::open(Run::default()),
            refused => refused,
        })
    }

    pub(super) async fn steer(&self, run: &RunState, at: usize) -> HostResult<Next> {
        let Some(step) = run.header.route.steps.get(at) else { return Ok(Next::Stay) };
        match self.line(&format!("Tell {}", step.label())).await {
            Some(words) => {
                self.command(&format!("steer {} {} {words}", run.header.id, text::as_argument(&step.id))).await
            }
            None => Ok(Next::Stay),
        }
    }

    async fn resume(&self, run: &RunState) -> HostResult<Next> {
        let blocked = run.steps.iter().find(|step| step.status == Status::Blocked);
        let answer = match blocked {
            Some(step) => self.line(&format!("Your answer to: {}", step.problem.as_deref().unwrap_or_default())).await,
            None => Some(String::new()),
        };
        let Some(answer) = answer else { return Ok(Next::Stay) };
        Ok(self.call.resume_run(&run.header.id, &answer).await?.map_or(Next::Stay, Next::Tell))
    }
}

#[async_trait(?Send)]
impl Place for Run {
    fn subject(&self) -> &str {
        &self.id
    }

    fn need(&self) -> Need {
        Need::Runs
    }

    fn is_live(&self) -> bool {
        self.state.as_ref().is_some_and(|run| run.status() == Status::Running)
    }

    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel> {
        let Scene { call, project, .. } = scene;
        if self.id.is_empty() {
            let Some(id) = scene.run_ids().await.into_iter().next() else {
                let ignored = project.ignored_note().filter(|_| !project.ignored_runs.is_empty());
                return Ok(Panel::list("Activity", [], "", NO_RUNS).summary(ignored.unwrap_or_default()));
            };
            self.id = id;
        }
        let run = match call.run_state(project, &self.id).await {
            Ok(run) => self.state.insert(run),
            Err(error) => {
                self.state = None;
                let screen = Screen::warning(format!("Run {} cannot be shown, because {error}.", self.id));
                return Ok(Panel::page("Activity", screen).key('h', "all runs", Target::Panel));
            }
        };
        let (now, is_here) = (call.host.now(), call.app.runs.live.ids().contains(&self.id));
        let row = |(at, lead): (usize, String)| {
            let (planned, step) = (&run.header.route.steps[at], &run.steps[at]);
            let doing = &step.doing();
            let row = Row::new(at.to_string(), screens::mark(step.status), planned.label())
                .lead(lead)
                .cell(text::one_line(doing, 28))
                .only_if(is_here && step.can_be_steered(), "s");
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
        let can_undo = run.status() != Status::Running && !run.patches.is_empty();
        Ok(Panel::list("Activity", graph::leads(&run.header.route.steps).into_iter().map(row), "transcript", "")
            .summary(format!("{status} · {} · {spent} · {task}", run.tally()))
            .key_if(is_here, 's', "steer", Target::Row)
            .key_if(is_here, 'x', "stop", Target::Panel)
            .key_if(run.is_resumable() && !run.ledger.has_undos(), 'r', "resume", Target::Panel)
            .key_if(run.has_diff(), 'd', "diff", Target::Panel)
            .key_if(can_undo, 'u', if run.is_undone() { "redo" } else { "undo" }, Target::Panel)
            .key('c', "score", Target::Panel)
            .key('h', "all runs", Target::Panel))
    }

    async fn preview(&self, scene: &Scene<'_>, row: &str) -> HostResult<Screen> {
        let found = self.state.as_ref().and_then(|run| Some((run, run.each_step().nth(row.parse().ok()?)?)));
        let Some((run, (planned, step))) = found else { return Ok(Screen::info("")) };
        let figures = step.started_at.map(|_| {
            let time = text::duration(step.time_ms(scene.call.host.now()));
            format!("{time}, {}, {}", text::count(step.tool_calls, "tool call"), screens::spending(step.usage))
        });
        let fields = [
            ("Now", step.activity.as_ref().map(|it| it.describe()).unwrap_or_default()),
            ("Problem", step.problem.clone().unwrap_or_default()),
            ("Task", text::one_line(&planned.task, 300)),
            ("Model", step.model(planned).to_string()),
            ("Spent", figures.unwrap_or_default()),
            ("After", text::short_list(planned.inputs.iter().map(|&at| &run.header.route.steps[at].id), 8)),
            ("Changed", text::short_list(step.changes.files.keys(), 6)),
            ("Run", run.header.id.clone()),
        ];
        let handoff = if step.has_ended() { step.final_message().handoff } else { String::new() };
        Ok(Screen::info(format!("{}: {}", planned.label(), step.status))
            .passage("", Format::Markdown, &text::clip_middle(&handoff, 600))
            .fields(fields.into_iter().filter(|(_, value)| !value.is_empty())))
    }

    async fn open(&mut self, _scene: &Scene<'_>, row: &str) -> HostResult<Next> {
        Ok(row.parse().map_or(Next::Stay, |at| Next::open(Step::new(&self.id, at))))
    }

    async fn press(&mut self, scene: &Scene<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        let id = &self.id;
        match (letter, &self.state, rows.first().and_then(|row| row.parse().ok())) {
            ('h', ..) => Ok(Next::open(Runs { most: RUNS_AT_A_TIME })),
            ('s', Some(run), Some(at)) => scene.steer(run, at).await,
            ('x', ..) => scene.command(&format!("stop {id}")).await,
            ('r', Some(run), _) => scene.resume(run).await,
            ('c', Some(run), _) => Ok(Next::page("Score", scene.call.score_of(scene.project, run).await)),
            ('d', ..) => Ok(Next::open(Diff::new(id))),
            ('u', Some(run), _) => Ok(match scene.command(&format!("undo {id}")).await? {
                Next::Stay if run.is_undone() => Next::Tell(Screen::info("Its changes are back.")),
                Next::Stay => Next::Tell(Screen::info("Its changes are taken back. Redo brings them back.")),
                refused => refused,
            }),
            _ => Ok(Next::Stay),
        }
    }
}

#[async_trait(?Send)]
impl Place for Runs {
    fn need(&self) -> Need {
        Need::Runs
    }

    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel> {
        let (ids, mut rows) = (scene.run_ids().await, Vec::new());
        for id in ids.iter().take(self.most) {
            rows.push(match scene.call.run_state(scene.project, id).await {
                Ok(run) => Row::new(id, screens::mark(run.status()), text::one_line(&run.header.route.task, 60))
                    .cell(run.status().name())
                    .cell(screens::ago(&run, scene.call.host.now()))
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

    async fn preview(&self, scene: &Scene<'_>, row: &str) -> HostResult<Screen> {
        Ok(match scene.call.run_state(scene.project, row).await {
            Ok(run) => screens::steps(&run, &scene.project.layout, scene.call.host.now()),
            Err(error) => Screen::warning(format!("It cannot be shown, because {error}.")),
        })
    }

    async fn open(&mut self, _scene: &Scene<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::open(Run::named(row)))
    }

    async fn press(&mut self, scene: &Scene<'_>, letter: char, _rows: &[String]) -> HostResult<Next> {
        if letter == 'c' {
            return Ok(Next::page("Costs", scene.call.cost("").await?));
        }
        self.most *= 3;
        Ok(Next::Stay)
    }
}
