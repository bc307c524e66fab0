//! Offering to bring the files along when the user moves to another point of the conversation.

use serde::Deserialize;
use ts_rs::TS;

use super::prompts::SessionChanges;
use super::telling::News;
use super::{CheckpointsFeature, wait_for_journal};
use crate::base::text;
use crate::host::ui::Card;
use crate::kernel::feature::{CallError, Context, Need};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// Where the user has moved in the session's tree, or is about to fork it.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Destination {
    /// When the conversation was at that point, in milliseconds since 1970.
    at: u64,
    is_fork: bool,
}

pub async fn on_navigation(cx: &Context, Destination { at, is_fork }: Destination) -> Result<(), CallError> {
    if cx.feature::<CheckpointsFeature>().is_going_back.get() {
        return Ok(());
    }
    wait_for_journal(cx).await;
    let project = cx.project(Need::Runs, Asking::Never).await?;
    if !project.config.features.checkpoints || !project.layout.facts.has_ui {
        return Ok(());
    }
    let session = SessionChanges::load(cx, &project).await.map_err(CallError::Invalid)?;
    let files = session.files_that_differ(at);
    if files.is_empty() {
        return Ok(());
    }
    let question = Screen::info("The files were different at that point. Bring them along?")
        .text(format!("This would change {}. Your own edits stay.", text::short_list(files, 12)));
    if cx.host.ask(question, &[("Leave the files as they are", false), ("Bring the files along", true)]).await
        != Some(true)
    {
        return Ok(());
    }
    match session.move_to(cx, &project, at).await {
        // The session that is left behind can be resumed.
        Ok(moved) if is_fork && moved.changes.is_some() => {
            let lead = "The user has forked this conversation, and has put the files as they were at the fork.";
            News::new("rewind", "files to the fork", moved).post(cx, lead).await?;
        }
        // Pi is about to draw the conversation anew, which would wipe a mere notice away.
        Ok(moved) => {
            let screen = Screen::info("The files are as they were at that point.")
                .text(moved.changes.unwrap_or_else(|| "No file had to change.".into()))
                .bullets("", moved.notes);
            cx.host.notify(Card { text: screen.to_text(), ..Card::default() });
        }
        Err(screen) => drop(cx.host.ask(screen, &[("Go on with the files as they are", ())]).await),
    }
    Ok(())
}
