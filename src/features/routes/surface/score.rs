//! `/chalin score`.

use super::stored_runs::{journal_of, named_or_latest_run};
use crate::features::routes::run::state::RunState;
use crate::features::routes::score::{trace, trajectory};
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::host::session::GetMessages;
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// A route's result names its run at its end, so results are wanted whole, as far back as this.
const MESSAGES: GetMessages = GetMessages { whole_characters: 16 << 20, most_of_one: 1 << 20, start_characters: 300 };

pub async fn score_command(cx: &Context, wanted: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    Ok(match named_or_latest_run(cx, &project, wanted).await {
        Ok(run) => score_of(cx, &project, &run).await,
        Err(screen) => screen,
    })
}

pub async fn score_of(cx: &Context, project: &Project, run: &RunState) -> Screen {
    let id = &run.header.id;
    let stored = match journal_of(cx, project, id).await {
        Ok(stored) => stored,
        Err(error) => return Screen::error(error),
    };
    let screen = Screen::info(format!("Score of run {id} ({}, {})", run.status(), run.tally()));
    if run.status() == Status::Running {
        return trajectory::score(&stored, run).add_to(screen, "The steps so far");
    }
    let screen = trajectory::score(&stored, run).add_to(screen, "The steps");
    let messages = cx.host.request(MESSAGES).await.unwrap_or_default();
    let screen = match trace::episode_of(&messages, id) {
        Some(own) => trace::score(&messages[..own.start], &messages[own]).add_to(screen, "The primary agent"),
        None => screen.text("The primary agent is not scored, since this conversation has no result of that run."),
    };
    screen.text("This scores how the work was done, not whether it is right.")
}
