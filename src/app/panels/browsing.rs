//! The user's way through the panels: showing one, waiting for a gesture, and going on or back.

use std::future::pending;
use std::pin::pin;

use futures::future::{Either, select};

use super::{Next, Place, Scene};
use crate::app::Call;
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::host::session::Panels;
use crate::host::ui::{Choice, OpenPanels, Pick, ShowPanel};
use crate::kernel::trust::Asking;
use crate::view::dialogs::Answer;
use crate::view::panel::{Gesture, Panel};

const REDRAW_MS: u64 = 500;

struct Visit {
    place: Box<dyn Place>,
    title: String,
    /// Nothing until it has been drawn.
    tab: Option<usize>,
}

impl From<Box<dyn Place>> for Visit {
    fn from(place: Box<dyn Place>) -> Self {
        Self { place, title: String::new(), tab: None }
    }
}

/// `close` and the call's own token end only the wait, so that an action is never cut in half.
pub(super) async fn browse(call: &Call<'_>, first: Box<dyn Place>, close: &Cancel) -> HostResult<()> {
    let mut project = call.project(first.need(), Asking::IfUnanswered).await?;
    let is_drawn = project.layout.facts.panels == Some(Panels::Drawn);
    let _browsing = call.host.browsing();
    let mut stage = is_drawn.then(|| call.host.request(OpenPanels));
    let (mut trail, mut notice, mut is_tick) = (vec![Visit::from(first)], None, false);

    while let Some((visit, above)) = trail.split_last_mut() {
        let mut scene =
            Scene { call, project: &project, tab: visit.tab.unwrap_or(0), is_new: visit.tab.is_none(), is_tick };
        let panel = visit.place.draw(&scene).await?;
        scene.tab = *visit.tab.get_or_insert(panel.current_tab());
        visit.title = panel.title().into();
        let above = above.iter().map(|visit| visit.title.clone()).collect();
        let panel = panel.placed(visit.place.subject(), above, notice.clone());

        let place = visit.place.as_ref();
        let waiting = async {
            let Some(stage) = &mut stage else { return in_dialogs(&scene, place, &panel).await.map(Some) };
            match select(stage, pin!(drawn(&scene, place, panel))).await {
                Either::Left((closed, _)) => closed.map(|()| Some(Gesture::Close)),
                Either::Right((gesture, _)) => gesture,
            }
        };
        let Ok(Ok(gesture)) = call.cancel.guard(close.guard(waiting)).await else { break };
        let Some(gesture) = gesture? else {
            is_tick = true;
            continue;
        };
        (notice, is_tick) = (None, false);
        let next = match gesture {
            Gesture::Open { row } => visit.place.open(&scene, &row).await?,
            Gesture::Key { letter, rows } => visit.place.press(&scene, letter, &rows).await?,
            Gesture::Tab { index } => {
                visit.tab = Some(index);
                continue;
            }
            Gesture::Back => {
                trail.pop();
                Next::Stay
            }
            Gesture::Focus { .. } => continue,
            Gesture::Close => Next::Close,
        };
        match next {
            Next::Stay => {}
            Next::Tell(screen) => notice = Some(screen),
            Next::Open(place) => trail.push(place.into()),
            Next::Back(screen) => (_, notice) = (trail.pop(), Some(screen)),
            Next::Close => break,
        }
        if let Some(visit) = trail.last() {
            project = call.project(visit.place.need(), Asking::IfUnanswered).await?;
        }
    }
    Ok(())
}

/// Nothing when it is time to draw it again.
async fn drawn(scene: &Scene<'_>, place: &dyn Place, panel: Panel) -> HostResult<Option<Gesture>> {
    let host = &scene.call.host;
    let mut tick = pin!(async { if place.is_live() { host.sleep(REDRAW_MS).await } else { pending().await } });
    let mut shown = ShowPanel::Panel { panel };
    loop {
        shown = match select(host.request(shown), &mut tick).await {
            Either::Left((Ok(Gesture::Focus { row }), _)) => {
                ShowPanel::Preview { screen: place.preview(scene, &row).await?, row }
            }
            Either::Left((gesture, _)) => return gesture.map(Some),
            Either::Right(_) => return Ok(None),
        };
    }
}

async fn in_dialogs(scene: &Scene<'_>, place: &dyn Place, panel: &Panel) -> HostResult<Gesture> {
    let (mut search, mut row) = (String::new(), None::<String>);
    loop {
        let question = match &row {
            Some(row) => panel.question_about(row, &place.preview(scene, row).await?),
            None => panel.question(&search),
        };
        let choices = question.answers.iter().map(|(label, description, _)| Choice::new(label, description, false));
        let chosen = scene.call.host.request(Pick { title: question.text, choices: choices.collect() }).await?;
        match chosen.and_then(|at| question.answers.into_iter().nth(at)).map(|(.., answer)| answer) {
            Some(Answer::Gesture(gesture)) => return Ok(gesture),
            Some(Answer::Row(id)) => row = Some(id),
            Some(Answer::Search) => search = scene.line("Search for").await.unwrap_or_default(),
            None if row.is_none() => return Ok(Gesture::Back),
            None | Some(Answer::Panel) => row = None,
        }
    }
}
