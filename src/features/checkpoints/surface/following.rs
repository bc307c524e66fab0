//! Offering to bring the files along when the user moves to another point of the conversation.

use serde::Deserialize;
use ts_rs::TS;

use super::prompts::SessionChanges;
use super::telling::News;
use super::{CheckpointsFeature, wait_for_journal};
use crate::base::text;
use crate::features::checkpoints::moving::Moved;
use crate::host::HostResult;
use crate::host::ui::Card;
use crate::kernel::feature::{CallError, Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// Where the user has moved in the session's tree, or forks it.
#[derive(Deserialize, TS)]
pub struct Destination {
    /// When the conversation was at that point, in milliseconds since 1970.
    at: u64,
    occasion: Navigation,
}

crate::named_enum! {
    pub enum Navigation { Tree = "tree", BeforeFork = "beforeFork", AfterFork = "afterFork" }
}

pub async fn on_navigation(cx: &Context, Destination { at, occasion }: Destination) -> Result<(), CallError> {
    if cx.feature::<CheckpointsFeature>().is_going_back.get() {
        return Ok(());
    }
    wait_for_journal(cx).await;
    let project = cx.project(Need::Runs, Asking::Never).await?;
    if !project.config.features.checkpoints {
        return Ok(());
    }
    let session = SessionChanges::load(cx, &project).await.map_err(CallError::Invalid)?;
    let may_ask = project.layout.facts.has_ui && occasion != Navigation::AfterFork;
    let moved = if may_ask { offer(cx, &project, &session, at).await } else { None };
    match (moved, occasion) {
        // The session that is left behind can be resumed.
        (Some(moved), Navigation::BeforeFork) => {
            let lead = "The user has forked this conversation, and has put the files as they were at the fork.";
            News::new("rewind", "files to the fork", moved).post(cx, lead).await?;
        }
        // Pi is about to draw the conversation anew, which would wipe a mere notice away.
        (Some(moved), _) => {
            let screen = Screen::info("The files are as they were at that point.").text(moved.summary());
            cx.host.notify(Card { text: screen.bullets("", moved.notes).to_text(), ..Card::default() });
        }
        (None, Navigation::BeforeFork) => {}
        (None, _) => tell_of_missing_changes(cx, &session, at).await?,
    }
    Ok(())
}

/// Nothing if the files stay as they are.
async fn offer(cx: &Context, project: &Project, session: &SessionChanges, at: u64) -> Option<Moved> {
    let files = Some(session.files_that_differ(at)).filter(|files| !files.is_empty())?;
    let question = Screen::info("The files were different at that point. Bring them along?")
        .text(format!("This would change {}. Your own edits stay.", text::short_list(files, 12)));
    let choices = [("Leave the files as they are", false), ("Bring the files along", true)];
    cx.host.ask(question, &choices).await?.then_some(())?;
    match session.move_to(cx, project, at).await {
        Ok(moved) => Some(moved),
        Err(screen) => cx.host.ask(screen, &[("Go on with the files as they are", ())]).await.and(None),
    }
}

/// The conversation shows changes as made that have been taken back since.
pub async fn tell_of_missing_changes(cx: &Context, session: &SessionChanges, at: u64) -> HostResult<()> {
    let files = text::short_list(session.files_gone_back(at), 30);
    if files.is_empty() {
        return Ok(());
    }
    let summary = text::printable(&format!("Changes that were made before this point are no longer in: {files}."));
    let news = News { action: "files".into(), subject: "differ from this conversation".into(), summary };
    news.post(cx, "The user has taken work back that this conversation shows as done.").await
}
