//! What happens when a session or a prompt starts.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::project::{Need, Project};
use super::{Call, CallError};
use crate::base::text;
use crate::features::prompts::composer::PromptEdits;
use crate::kernel::trust::{Asking, Verdict};
use crate::view::Screen;

const MAX_PROBLEMS_SHOWN: usize = 5;

#[derive(Deserialize, TS)]
pub struct SessionStart {
    /// Pi's word for it: `startup`, `new`, `reload`, `resume` or `fork`.
    reason: String,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptStart {
    /// Absent for a turn that another extension started.
    prompt: Option<String>,
    /// The whole prompt, if another extension has replaced it.
    forced_prompt: Option<String>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptAdditions {
    #[serde(flatten)]
    edits: PromptEdits,
    /// What memory has on the prompt.
    message: Option<PromptMessage>,
    /// The runs that were cut short.
    notice: Option<PromptMessage>,
    /// Whether the host must ask `refusedTools` about each request and each call, until the next prompt.
    limits_tools: bool,
}

/// A message that goes to the model with the user's prompt.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptMessage {
    pub custom_type: &'static str,
    pub content: String,
    pub details: Value,
}

/// A dialog of any extension has opened, or the last one has closed.
#[derive(Deserialize, TS)]
pub struct Dialog {
    open: bool,
}

impl Call<'_> {
    pub(super) async fn on_session_start(&self, event: Option<SessionStart>) -> Result<(), CallError> {
        let project = self.project(Need::Agents, Asking::Never).await?;
        if event.is_none_or(|event| matches!(event.reason.as_str(), "startup" | "new")) {
            self.start_with_mode_of_environment(&project).await?;
        }
        self.arrive(&project).await?;
        self.tell_new_problems(&project);
        Ok(())
    }

    /// It makes no request. The host cancels all calls next.
    pub(super) async fn on_session_end(&self, (): ()) -> Result<(), CallError> {
        self.app.runs.is_session_ending.set(true);
        Ok(())
    }

    pub(super) async fn on_prompt_start(&self, event: PromptStart) -> Result<PromptAdditions, CallError> {
        if event.prompt.is_some() {
            self.app.gate.begin_prompt();
            self.app.dispatch.interviewed.take();
        }
        let project = self.project(Need::Memory, Asking::BeforePrompt).await?;
        let layers = self.select(&project).await?;
        self.tell_new_problems(&project);
        if let Some(agent) = &layers.profile {
            self.tell_once(agent.lost_limit.iter().map(|warning| format!("{}: {warning}", project.source_of(agent))));
        }
        self.watch_prompt(&project, event.prompt.is_some()).await;
        let message = self.recall(&project, event.prompt.as_deref().unwrap_or_default()).await;
        let can_resume = event.prompt.is_some() && layers.guidance.is_some();
        let notice = if can_resume { self.notice_of_runs(&project).await } else { None };
        let edits = self.edits_for_run(layers, event.forced_prompt).await;
        Ok(PromptAdditions { edits, message, notice, limits_tools: self.limits_tools() })
    }

    pub(super) async fn on_dialog(&self, event: Dialog) -> Result<(), CallError> {
        self.host.set_dialog_open(event.open);
        Ok(())
    }

    /// Each problem is told once a session. `/chalin status` always has them all.
    pub(super) fn tell_new_problems(&self, project: &Project) {
        // The user knows of their own answer, and is about to be asked where there is none.
        let ignored =
            project.ignored_note().filter(|_| matches!(project.trust, Verdict::NobodyToAsk | Verdict::PiSaysNo));
        self.tell_once(ignored.into_iter().chain(project.diagnostics.iter().map(ToString::to_string)));
    }

    pub(super) fn tell_once(&self, problems: impl Iterator<Item = String>) {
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
