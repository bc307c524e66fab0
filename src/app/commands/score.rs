//! `/chalin score`.

use crate::app::Call;
use crate::app::project::{Need, Project};
use crate::features::routes::run::state::RunState;
use crate::features::routes::score::{trace, trajectory};
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::host::session::GetMessages;
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// A route's result names its run at its end, so results are wanted whole, as far back as this.
const MESSAGES: GetMessages = GetMessages { whole_characters: 16 << 20, most_of_one: 1 << 20, start_characters: 300 };

impl Call<'_> {
    pub(super) async fn score(&self, wanted: &str) -> HostResult<Screen> {
        let project = self.project(Need::Runs, Asking::IfUnanswered).await?;
        Ok(match self.named_or_latest_run(&project, wanted).await {
            Ok(run) => self.score_of(&project, &run).await,
            Err(screen) => screen,
        })
    }

    pub(in crate::app) async fn score_of(&self, project: &Project, run: &RunState) -> Screen {
        let id = &run.header.id;
        let stored = match self.journal_of(project, id).await {
            Ok(stored) => stored,
            Err(error) => return Screen::error(error),
        };
        let screen = Screen::info(format!("Score of run {id} ({}, {})", run.status(), run.tally()));
        if run.status() == Status::Running {
            return trajectory::score(&stored, run).add_to(screen, "The steps so far");
        }
        let screen = trajectory::score(&stored, run).add_to(screen, "The steps");
        let messages = self.host.request(MESSAGES).await.unwrap_or_default();
        let screen = match trace::episode_of(&messages, id) {
            Some(own) => trace::score(&messages[..own.start], &messages[own]).add_to(screen, "The primary agent"),
            None => screen.text("The primary agent is not scored, since this conversation has no call of that run."),
        };
        screen.text("This scores how the work was done, not whether it is right.")
    }
}
