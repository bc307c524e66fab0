//! `/chalin run` and `/chalin stop`.

use crate::app::Call;
use crate::app::project::Need;
use crate::base::text;
use crate::host::HostResult;
use crate::host::session::{Conversation, Delivery, GetConversation, Post};
use crate::route::request::{RouteRequest, StepRequest};
use crate::trust::Asking;
use crate::view::Screen;

impl Call<'_> {
    /// The result goes into the conversation, so that the primary agent knows what was done.
    pub(super) async fn run_agent(&self, arguments: &str) -> HostResult<()> {
        let quoted = arguments.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (agent, task) = quoted.unwrap_or_else(|| text::first_word(arguments));
        let project = self.project(Need::Memory, Asking::IfUnanswered).await?;
        let refusal = match (project.config.features.routes, task.trim()) {
            (false, _) => Some(Screen::error("No agent can run while features.routes is false.")),
            (_, "") => Some(Screen::error("Name an agent and give it a task.").actions([
                ("/chalin run <agent> <task>", "for example: /chalin run scout find where sessions are stored"),
                ("/chalin agents", "lists the agents"),
            ])),
            _ => None,
        };
        if let Some(screen) = refusal {
            self.host.show(screen);
            return Ok(());
        }

        // The user typed this, so it is a prompt of its own, unless it comes in the middle of one.
        if self.app.runs.live().is_empty() {
            self.app.gate.begin_prompt();
        }
        let step = StepRequest { agent: agent.into(), task: task.trim().into(), ..StepRequest::default() };
        let request = RouteRequest { task: step.task.clone(), steps: vec![step], ..RouteRequest::default() };
        // The task is the user's latest message; the one before it was about something else.
        let conversation = Conversation { user_message: String::new(), ..self.host.request(GetConversation).await? };
        let result = self.route(&project, request, &conversation).await?;
        match (result.details.get("run"), result.details["approval"]["action"].as_str()) {
            (Some(_), _) => {
                let text =
                    format!("The user ran the agent {agent} on: {}\n\n{}", text::one_line(task, 500), result.text);
                let post = Post { text: text::printable(&text), details: result.details, delivery: Delivery::Quiet };
                self.host.request(post).await?;
            }
            (None, Some("decline")) => self.host.show(Screen::info("Nothing was started.")),
            (None, _) => self.host.show(Screen::error(result.text)),
        }
        Ok(())
    }

    pub(super) fn stop(&self) -> Screen {
        Screen::info(match (self.app.runs.stop_all(), self.stop_consults()) {
            (0, 0) => "Nothing is running.".into(),
            (runs, 0) => format!("Paused {}.", text::count(runs, "run")),
            (0, consults) => format!("Stopped {}.", text::count(consults, "consult")),
            (runs, consults) => {
                format!("Paused {} and stopped {}.", text::count(runs, "run"), text::count(consults, "consult"))
            }
        })
    }
}
