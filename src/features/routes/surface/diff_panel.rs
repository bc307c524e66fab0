//! What a run changed, file by file, and taking a part of that back.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::apply::{apply_pieces, drop_held};
use super::attempts_panel::Attempts;
use super::diff::{UNPINNED_HEADING, diff_of, diff_text};
use super::stored_runs::run_state;
use super::undo::undo_pieces;
use crate::base::text;
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::features::workspace::ledger::Piece;
use crate::host::HostResult;
use crate::kernel::feature::{Need, Next, PanelContext, PanelView};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

const TABS: [&str; 2] = ["Files", "Whole diff"];
const PREVIEW_BYTES: usize = 4_000;

pub struct Diff {
    run_id: String,
    run: Option<RunState>,
    /// A row's id is its place in here.
    pieces: Vec<Piece>,
}

impl Diff {
    pub fn new(run_id: &str) -> Self {
        Self { run_id: run_id.into(), run: None, pieces: Vec::new() }
    }

    fn piece(&self, row: &str) -> Option<&Piece> {
        self.pieces.get(row.parse::<usize>().ok()?)
    }

    async fn diff_of(&self, ui: &PanelContext<'_>, row: &str, most_bytes: usize) -> Screen {
        let (Some(run), Some(wanted)) = (&self.run, self.piece(row)) else { return Screen::info("") };
        let patches = run.ledger.patches_of(|piece| piece == wanted);
        match diff_text(ui.cx, ui.project, patches.each().iter().map(|patch| (String::new(), patch))).await {
            Ok(diff) => Screen::info("").passage("", Format::Diff, text::start(&diff, most_bytes)),
            Err(why) => Screen::error("Its diff cannot be shown.").text(why),
        }
    }
}

#[async_trait(?Send)]
impl PanelView for Diff {
    fn subject(&self) -> &str {
        &self.run_id
    }

    fn need(&self) -> Need {
        Need::Runs
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        self.run = run_state(ui.cx, ui.project, &self.run_id).await.ok();
        let Some(run) = &self.run else { return Ok(Panel::page("Diff", Screen::warning("Its run cannot be read."))) };
        self.pieces = run.ledger.pieces().into_iter().collect();
        self.pieces.sort_by_key(|piece| (!piece.pinned, piece.step));
        if ui.tab == 1 || self.pieces.is_empty() {
            let screen = match diff_of(ui.cx, ui.project, run).await {
                Ok((screen, diff)) => screen.passage("", Format::Diff, &diff),
                Err(screen) => screen,
            };
            let page = Panel::page("Diff", screen);
            return Ok(if self.pieces.is_empty() { page } else { page.tabs(TABS, ui.tab) });
        }
        let undone = run.ledger.undone();
        let row = |(at, piece): (usize, &Piece)| {
            let author = run.header.route.steps[piece.step].label();
            let (mark, group) =
                if piece.pinned { (Mark::Plain, author.as_str()) } else { (Mark::Attention, UNPINNED_HEADING) };
            let (mark, state) = match (run.ledger.held().contains(piece), undone.contains(piece)) {
                (true, _) => (Mark::Waiting, "held"),
                (false, true) => (Mark::Skipped, "undone"),
                (false, false) => (mark, ""),
            };
            Row::new(at.to_string(), mark, &piece.file).group(group).cell(state)
        };
        let is_at_rest = run.status() != Status::Running;
        let has_held = is_at_rest && run.ledger.has_held();
        Ok(Panel::list("Diff", self.pieces.iter().enumerate().map(row), "show", "")
            .tabs(TABS, ui.tab)
            .summary(text::one_line(&run.header.route.task, 200))
            .key_if(has_held, 'a', "apply", Target::Rows)
            .key_if(has_held, 'p', "apply all", Target::Panel)
            .key_if(has_held, 'x', "drop the rest", Target::Panel)
            .key_if(is_at_rest && self.pieces.len() > run.ledger.held().len(), 'u', "undo or redo", Target::Rows)
            .key_if(run.header.route.has_attempts(), 't', "attempts", Target::Panel))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        Ok(self.diff_of(ui, row, PREVIEW_BYTES).await)
    }

    async fn open(&mut self, ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        let Some(piece) = self.piece(row) else { return Ok(Next::Stay) };
        Ok(Next::page(&piece.file, self.diff_of(ui, row, usize::MAX).await))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        let Some(run) = &self.run else { return Ok(Next::Stay) };
        let mut picked = BTreeSet::new();
        picked.extend(rows.iter().filter_map(|row| self.piece(row)).cloned());
        let refusal = match letter {
            't' => return Ok(Next::open(Attempts::new(&self.run_id))),
            'a' => apply_pieces(ui.cx, ui.project, run, &|_| Ok(picked.clone())).await?,
            'p' => apply_pieces(ui.cx, ui.project, run, &|run| Ok(run.ledger.held().clone())).await?,
            'x' => Some(drop_held(ui.cx, ui.project, run).await),
            _ => undo_pieces(ui.cx, ui.project, run, &|_| Ok(picked.clone())).await?,
        };
        Ok(refusal.map_or(Next::Stay, Next::Tell))
    }
}
