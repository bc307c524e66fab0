//! The Rewind panel: the prompts of this branch, what each has changed, and going back to before one.

use async_trait::async_trait;

use super::diff::{diff_of, summary_of};
use super::prompts::{PromptRow, SessionChanges};
use super::rewind::{Extent, rewind};
use super::wait_for_journal;
use crate::base::text;
use crate::host::HostResult;
use crate::kernel::feature::{Need, Next, PanelContext, PanelView};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

const PREVIEW_BYTES: usize = 4_000;
const CHOICES: [(&str, Extent); 3] = [
    ("Files and conversation", Extent::Both),
    ("Files only", Extent::Files),
    ("Conversation only", Extent::Conversation),
];

#[derive(Default)]
pub struct Prompts {
    session: SessionChanges,
    rows: Vec<PromptRow>,
    /// The id of the prompt to go back to once the panel has closed.
    chosen: Option<(String, Extent)>,
}

impl Prompts {
    fn row(&self, id: &str) -> Option<&PromptRow> {
        self.rows.iter().find(|row| row.prompt.id == id)
    }

    async fn describe(&self, ui: &PanelContext<'_>, id: &str, most_bytes: usize) -> Screen {
        let Some(PromptRow { change, .. }) = self.row(id).filter(|row| !row.change.shares.is_empty()) else {
            let is_gone = self.row(id).is_some_and(|row| row.is_gone);
            return Screen::info(if is_gone {
                "Its checkpoint is gone from the cache."
            } else {
                "It made no change of its own: no edit, command or route changed a file."
            });
        };
        match diff_of(ui.cx, ui.project, change, |_| true).await {
            Ok(diff) => {
                summary_of(ui.cx, ui.project, change).await.passage("", Format::Diff, text::start(&diff, most_bytes))
            }
            Err(screen) => screen,
        }
    }
}

#[async_trait(?Send)]
impl PanelView for Prompts {
    fn need(&self) -> Need {
        Need::Runs
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        wait_for_journal(ui.cx).await;
        self.session = match SessionChanges::load(ui.cx, ui.project).await {
            Ok(session) => session,
            Err(why) => return Ok(Panel::page("Rewind", Screen::warning(why))),
        };
        self.rows = self.session.rows();
        let now = ui.cx.host.now();
        let row = |row: &PromptRow| {
            let PromptRow { prompt, change, number, .. } = row;
            let mark = if change.state() == "undone" { Mark::Skipped } else { Mark::Plain };
            let number = number.map_or(String::new(), |number| number.to_string());
            Row::new(&prompt.id, mark, text::one_line(&prompt.text, 60))
                .lead(format!("{number:>2} "))
                .cell(row.files(3))
                .cell(change.state())
                .cell(format!("{} ago", text::duration(now.saturating_sub(prompt.at).max(1_000))))
        };
        Ok(Panel::list("Rewind", self.rows.iter().map(row), "go back", "This branch has no prompt yet.")
            .summary("Go back to before a prompt. Your own edits stay.")
            .key('d', "whole diff", Target::Row))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        Ok(self.describe(ui, row, PREVIEW_BYTES).await)
    }

    async fn open(&mut self, ui: &PanelContext<'_>, id: &str) -> HostResult<Next> {
        let Some(PromptRow { prompt, .. }) = self.row(id) else { return Ok(Next::Stay) };
        let files = text::short_list(self.session.files_that_differ(prompt.at), 12);
        let question = Screen::info(format!("Go back to before \"{}\"?", text::one_line(&prompt.text, 60)))
            .text(if files.is_empty() {
                "No file would change.".into()
            } else {
                format!("Files that would change: {files}.")
            })
            .bullets("", self.session.leftovers(prompt.at));
        let Some(extent) = ui.cx.host.ask(question, &CHOICES).await else { return Ok(Next::Stay) };
        self.chosen = Some((id.into(), extent));
        Ok(Next::Close)
    }

    async fn press(&mut self, ui: &PanelContext<'_>, _letter: char, rows: &[String]) -> HostResult<Next> {
        let Some(id) = rows.first() else { return Ok(Next::Stay) };
        Ok(Next::page("Diff", self.describe(ui, id, usize::MAX).await))
    }

    async fn after_closing(&mut self, ui: &PanelContext<'_>) -> HostResult<Option<Screen>> {
        let Some((id, extent)) = self.chosen.take() else { return Ok(None) };
        let Some(PromptRow { prompt, .. }) = self.row(&id) else { return Ok(None) };
        rewind(ui.cx, ui.project, &self.session, prompt, extent).await
    }
}
