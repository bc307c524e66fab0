//! The user's way through the panels: showing one, waiting for a gesture, and going on or back.

use std::future::pending;
use std::pin::pin;

use futures::future::{Either, select};

use super::context::Context;
use super::panel::{Next, PanelContext, PanelView, ask_line};
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::host::session::Panels;
use crate::host::ui::{Choice, OpenPanels, Pick, ShowPanel};
use crate::kernel::trust::Asking;
use crate::view::dialogs::Selection;
use crate::view::panel::{Gesture, Panel};

const REDRAW_MS: u64 = 500;

struct Visit {
    view: Box<dyn PanelView>,
    title: String,
    /// Nothing until it has been drawn.
    tab: Option<usize>,
}

impl From<Box<dyn PanelView>> for Visit {
    fn from(view: Box<dyn PanelView>) -> Self {
        Self { view, title: String::new(), tab: None }
    }
}

/// `close` and the call's own token end only the wait, so that an action is never cut in half.
pub async fn browse(cx: &Context, first: Box<dyn PanelView>, close: &Cancel) -> HostResult<()> {
    let mut project = cx.project(first.need(), Asking::IfUnanswered).await?;
    let is_drawn = project.layout.facts.panels == Some(Panels::Drawn);
    let _browsing = cx.host.browsing();
    let mut overlay = is_drawn.then(|| cx.host.request(OpenPanels));
    let (mut path, mut notice, mut is_tick) = (vec![Visit::from(first)], None, false);

    while let Some((visit, above)) = path.split_last_mut() {
        let mut ui =
            PanelContext { cx, project: &project, tab: visit.tab.unwrap_or(0), is_new: visit.tab.is_none(), is_tick };
        let panel = visit.view.draw(&ui).await?;
        ui.tab = *visit.tab.get_or_insert(panel.current_tab());
        visit.title = panel.title().into();
        let above = above.iter().map(|visit| visit.title.clone()).collect();
        let panel = panel.placed(visit.view.subject(), above, notice.clone());

        let view = visit.view.as_ref();
        let waiting = async {
            let Some(overlay) = &mut overlay else { return in_dialogs(&ui, view, &panel).await.map(Some) };
            match select(overlay, pin!(drawn(&ui, view, panel))).await {
                Either::Left((closed, _)) => closed.map(|()| Some(Gesture::Close)),
                Either::Right((gesture, _)) => gesture,
            }
        };
        let Ok(Ok(gesture)) = cx.cancel.guard(close.guard(waiting)).await else { break };
        let Some(gesture) = gesture? else {
            is_tick = true;
            continue;
        };
        notice = None;
        is_tick = false;
        let next = match gesture {
            Gesture::Open { row } => visit.view.open(&ui, &row).await?,
            Gesture::Key { letter, rows } => visit.view.press(&ui, letter, &rows).await?,
            Gesture::Tab { index } => {
                visit.tab = Some(index);
                continue;
            }
            Gesture::Back => {
                path.pop();
                Next::Stay
            }
            Gesture::Focus { .. } => continue,
            Gesture::Close => Next::Close,
        };
        match next {
            Next::Stay => {}
            Next::Tell(screen) => notice = Some(screen),
            Next::Open(view) => path.push(view.into()),
            Next::Back(screen) => (_, notice) = (path.pop(), Some(screen)),
            Next::Close => {
                drop(overlay);
                if let Some(visit) = path.last_mut()
                    && let Some(screen) = visit.view.after_closing(&ui).await?
                {
                    cx.host.show(screen);
                }
                break;
            }
        }
        if let Some(visit) = path.last() {
            project = cx.project(visit.view.need(), Asking::IfUnanswered).await?;
        }
    }
    Ok(())
}

/// Nothing when it is time to draw it again.
async fn drawn(ui: &PanelContext<'_>, view: &dyn PanelView, panel: Panel) -> HostResult<Option<Gesture>> {
    let host = &ui.cx.host;
    let mut tick = pin!(async { if view.is_live() { host.sleep(REDRAW_MS).await } else { pending().await } });
    let mut shown = ShowPanel::Panel { panel: Box::new(panel) };
    loop {
        shown = match select(host.request(shown), &mut tick).await {
            Either::Left((Ok(Gesture::Focus { row }), _)) => {
                ShowPanel::Preview { screen: view.preview(ui, &row).await?, row }
            }
            Either::Left((gesture, _)) => return gesture.map(Some),
            Either::Right(_) => return Ok(None),
        };
    }
}

async fn in_dialogs(ui: &PanelContext<'_>, view: &dyn PanelView, panel: &Panel) -> HostResult<Gesture> {
    let (mut search, mut row) = (String::new(), None::<String>);
    loop {
        let question = match &row {
            Some(row) => panel.question_about(row, &view.preview(ui, row).await?),
            None => panel.question(&search),
        };
        let choices = question.answers.iter().map(|(label, description, _)| Choice::new(label, description, false));
        let chosen = ui.cx.host.request(Pick { title: question.text, choices: choices.collect() }).await?;
        match chosen.and_then(|at| question.answers.into_iter().nth(at)).map(|(.., answer)| answer) {
            Some(Selection::Gesture(gesture)) => return Ok(gesture),
            Some(Selection::Row(id)) => row = Some(id),
            Some(Selection::Search) => search = ask_line(ui, "Search for").await.unwrap_or_default(),
            None if row.is_none() => return Ok(Gesture::Back),
            None | Some(Selection::Panel) => row = None,
        }
    }
}
