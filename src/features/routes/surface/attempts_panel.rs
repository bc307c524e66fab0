//! A run's attempts side by side, and swapping one in.

use async_trait::async_trait;

use super::apply::apply_attempt;
use super::diff::diff_text;
use super::stored_runs::run_state;
use crate::base::text;
use crate::features::routes::run::screens;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::host::HostResult;
use crate::kernel::feature::{Need, Next, PanelContext, PanelView};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Screen};

const PREVIEW_BYTES: usize = 4_000;

pub struct Attempts {
    run_id: String,
    run: Option<RunState>,
}

impl Attempts {
    pub fn new(run_id: &str) -> Self {
        Self { run_id: run_id.into(), run: None }
    }

    fn attempt(&self, row: &str) -> Option<(&RunState, usize)> {
        let run = self.run.as_ref()?;
        Some((run, row.parse().ok().filter(|&at| at < run.steps.len())?))
    }

    async fn describe(&self, ui: &PanelContext<'_>, row: &str, most_bytes: usize) -> Screen {
        let Some((run, at)) = self.attempt(row) else { return Screen::info("") };
        let step = &run.steps[at];
        let planned = &run.header.route.steps[at];
        let screen = Screen::info(format!("{}: {}", planned.label(), step.model(planned)))
            .bullets("", step.checks_of(planned).iter().map(Check::describe))
            .bullets("Doubts", step.doubts.iter().map(|doubt| doubt.describe()));
        let work = run.work_anywhere(at).work;
        match diff_text(ui.cx, ui.project, work.each().iter().map(|patch| (String::new(), patch))).await {
            Ok(diff) => screen.passage("", Format::Diff, text::start(&diff, most_bytes)),
            Err(why) => screen.text(why),
        }
    }
}

fn row(run: &RunState, at: usize) -> Option<Row> {
    let planned = &run.header.route.steps[at];
    let step = &run.steps[at];
    let attempted = planned.attempt_of()?;
    let checks = step.checks_of(planned);
    let passed = checks.iter().filter(|check| check.status == CheckStatus::Passed).count();
    let checks = if checks.is_empty() { "no checks".into() } else { format!("{passed}/{} checks", checks.len()) };
    let changes = run.work_anywhere(at).changes;
    let [added, removed] = [0, 1].map(|side| changes.lines.values().map(|counts| counts[side]).sum::<u64>());
    let is_winner = run.choice_of(at).is_some_and(|choice| choice.winner == at);
    let row = Row::new(at.to_string(), screens::mark(step.status), planned.id.as_str())
        .group(attempted.as_str())
        .cell(if is_winner { "chosen" } else { step.status.name() })
        .cell(checks)
        .cell(text::count(step.doubts.len(), "doubt"))
        .cell(format!("+{added} -{removed}"))
        .cell(text::dollars(step.usage.cost.total))
        .cell(step.model(planned).to_string());
    Some(row)
}

#[async_trait(?Send)]
impl PanelView for Attempts {
    fn subject(&self) -> &str {
        &self.run_id
    }

    fn need(&self) -> Need {
        Need::Runs
    }

    fn is_live(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.status() == Status::Running)
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        self.run = run_state(ui.cx, ui.project, &self.run_id).await.ok();
        let Some(run) = &self.run else {
            return Ok(Panel::page("Attempts", Screen::warning("Its run cannot be read.")));
        };
        Ok(Panel::list("Attempts", (0..run.steps.len()).filter_map(|at| row(run, at)), "diff", "")
            .summary(text::one_line(&run.header.route.task, 200))
            .key_if(run.status() != Status::Running, 'a', "apply this one", Target::Row))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        Ok(self.describe(ui, row, PREVIEW_BYTES).await)
    }

    async fn open(&mut self, ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::page("Attempt", self.describe(ui, row, usize::MAX).await))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, _letter: char, rows: &[String]) -> HostResult<Next> {
        let Some((run, at)) = rows.first().and_then(|row| self.attempt(row)) else { return Ok(Next::Stay) };
        let refusal = apply_attempt(ui.cx, ui.project, run, at).await?;
        Ok(Next::Tell(refusal.unwrap_or_else(|| Screen::info("Your tree has this attempt now."))))
    }
}
