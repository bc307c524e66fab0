//! What happens when a session or a prompt starts.

use serde::Deserialize;
use ts_rs::TS;

use super::project::{Need, Project};
use super::tools::ROUTE;
use super::{Call, CallError};
use crate::base::text;
use crate::prompt::{self, PromptEdits};
use crate::trust::{Asking, Verdict};
use crate::view::Screen;

const MAX_PROBLEMS_SHOWN: usize = 5;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptStart {
    /// False for a turn that another extension started.
    from_user: bool,
    /// The whole prompt, if another extension has replaced it.
    forced_prompt: Option<String>,
}

/// A dialog of any extension has opened, or the last one has closed.
#[derive(Deserialize, TS)]
pub struct Dialog {
    open: bool,
}

impl Call<'_> {
    pub(super) async fn on_session_start(&self, (): ()) -> Result<(), CallError> {
        let project = self.project(Need::Agents, Asking::Never).await?;
        self.offer_tools(&project).await?;
        self.tell_new_problems(&project);
        Ok(())
    }

    pub(super) async fn on_prompt_start(&self, event: PromptStart) -> Result<PromptEdits, CallError> {
        if event.from_user {
            self.app.gate.begin_prompt();
        }
        let project = self.project(Need::Agents, Asking::BeforePrompt).await?;
        let can_route = self.offer_tools(&project).await?.iter().any(|tool| tool == ROUTE);
        self.tell_new_problems(&project);
        Ok(prompt::compose(
            can_route.then(|| prompt::guidance(project.config.autonomy, &project.catalog)),
            event.forced_prompt,
        ))
    }

    pub(super) async fn on_dialog(&self, event: Dialog) -> Result<(), CallError> {
        self.host.set_dialog_open(event.open);
        Ok(())
    }

    /// Each problem is told once a session. `/chalin status` always has them all.
    fn tell_new_problems(&self, project: &Project) {
        // The user knows of their own answer, and is about to be asked where there is none.
        let ignored =
            project.ignored_note().filter(|_| matches!(project.trust, Verdict::NobodyToAsk | Verdict::PiSaysNo));
        let problems = ignored.into_iter().chain(project.diagnostics.iter().map(ToString::to_string));
        let new: Vec<String> = problems.filter(|problem| self.app.told.borrow_mut().insert(problem.clone())).collect();
        if !new.is_empty() {
            let screen = Screen::warning(format!("Chalin found {}", text::count(new.len(), "problem")))
                .bullets("", new.iter().take(MAX_PROBLEMS_SHOWN));
            self.host.show(if new.len() > MAX_PROBLEMS_SHOWN {
                screen.actions([("/chalin status", "lists them all")])
            } else {
                screen
            });
        }
    }
}
