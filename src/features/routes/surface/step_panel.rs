//! One step's transcript and diff.

use async_trait::async_trait;

use super::RoutesFeature;
use super::activity_panel::ask_and_steer;
use super::stored_runs::run_state;
use super::transcript::{diff_of_step, transcript_of};
use super::undo::undo_pieces;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::kernel::feature::{Need, Next, PanelContext, PanelView};
use crate::view::Screen;
use crate::view::panel::{Panel, Target};

const TABS: [&str; 2] = ["Transcript", "Diff"];

pub struct Step {
    run_id: String,
    at: usize,
    subject: String,
    run: Option<RunState>,
    /// With the time of the run's latest record, so that an unchanged journal is not read again.
    shown: Option<(u64, Screen)>,
}

impl Step {
    pub fn new(run_id: &str, at: usize) -> Self {
        Self { run_id: run_id.into(), at, subject: format!("{run_id}/{at}"), run: None, shown: None }
    }
}

#[async_trait(?Send)]
impl PanelView for Step {
    fn subject(&self) -> &str {
        &self.subject
    }

    fn need(&self) -> Need {
        Need::Runs
    }

    fn is_live(&self) -> bool {
        self.run.as_ref().is_some_and(|run| !run.steps[self.at].has_ended())
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let PanelContext { cx, project, .. } = ui;
        self.run = run_state(cx, project, &self.run_id).await.ok().filter(|run| self.at < run.steps.len());
        let Some(run) = &self.run else { return Ok(Panel::page("Step", Screen::warning("Its run cannot be read."))) };
        let (planned, step) = (&run.header.route.steps[self.at], &run.steps[self.at]);
        // A record can be a moment ahead of its line in the file.
        let is_settled = cx.host.now().saturating_sub(run.last_at) > 1_500;
        let screen = match self.shown.take().filter(|(at, _)| ui.is_tick && is_settled && *at == run.last_at) {
            Some((_, screen)) => screen,
            None if ui.tab == 0 => transcript_of(cx, project, run, self.at).await,
            None => diff_of_step(cx, project, run, self.at).await,
        };
        self.shown = Some((run.last_at, screen.clone()));
        let title = planned.label();
        let panel = if ui.tab == 0 { Panel::log(&title, screen) } else { Panel::page(&title, screen) };
        let can_steer = step.can_be_steered() && cx.feature::<RoutesFeature>().runs.live.ids().contains(&self.run_id);
        let can_undo = ui.tab == 1 && run.status() != Status::Running && !step.changes.files.is_empty();
        Ok(panel
            .tabs(TABS, ui.tab)
            .summary(format!("{} · {}", step.doing(), step.model(planned)))
            .key_if(can_steer, 's', "steer", Target::Panel)
            .key_if(step.can_be_continued(), 'f', "follow up", Target::Panel)
            .key_if(can_undo, 'u', "undo or redo", Target::Panel))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, _rows: &[String]) -> HostResult<Next> {
        let Some(run) = &self.run else { return Ok(Next::Stay) };
        if matches!(letter, 's' | 'f') {
            return ask_and_steer(ui, run, self.at).await;
        }
        let of_step =
            |run: &RunState| Ok(run.ledger.pieces().into_iter().filter(|it| it.pinned && it.step == self.at).collect());
        let refusal = undo_pieces(ui.cx, ui.project, run, &of_step).await?;
        let was_undone = of_step(run).is_ok_and(|pieces| pieces.is_subset(&run.ledger.undone()));
        let done = if was_undone { "Its changes are back." } else { "Its changes are taken back." };
        Ok(Next::Tell(refusal.unwrap_or_else(|| Screen::info(done))))
    }
}
