//! `/chalin run`, `resume`, `steer` and `stop`.

use crate::app::Call;
use crate::app::project::{Need, Project};
use crate::app::resuming::{RESUMED_BY_USER, ResumeRequest};
use crate::app::running::after_command;
use crate::app::tools::ToolResult;
use crate::base::text;
use crate::features::routes::plan::request::{Budget, RouteRequest, StepRequest};
use crate::host::HostResult;
use crate::host::session::{Conversation, Delivery, GetConversation, Post};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// The options at the start of the arguments.
#[derive(Default)]
struct Options {
    background: Option<bool>,
    budget: Option<Budget>,
}

impl Options {
    /// Takes them off the start of `typed`, and returns the rest.
    fn read<'a>(&mut self, mut typed: &'a str) -> Result<&'a str, Screen> {
        while let (Some(name), rest) = (text::first_word(typed).0.strip_prefix("--"), text::first_word(typed).1) {
            match (name, Budget::parse(name)) {
                ("background" | "foreground", _) => self.background = Some(name == "background"),
                (_, Some(budget)) => self.budget = Some(budget),
                _ => {
                    let known =
                        ["background", "foreground"].iter().chain(Budget::NAMES).map(|name| format!("--{name}"));
                    return Err(Screen::error(format!(
                        "There is no option --{}. Options: {}.",
                        text::one_line(name, 40),
                        text::list(known)
                    )));
                }
            }
            typed = rest;
        }
        Ok(typed)
    }
}

impl Call<'_> {
    pub(super) async fn run_agent(&self, arguments: &str) -> HostResult<Option<Screen>> {
        let mut options = Options::default();
        let (agent, task) = match options.read(arguments) {
            Ok(rest) => text::first_argument(rest),
            Err(screen) => return Ok(Some(screen)),
        };
        let project = match self.project_to_run(Need::Artifacts).await? {
            Ok(_) if task.trim().is_empty() => {
                return Ok(Some(Screen::error("Name an agent and give it a task.").actions([
                    ("/chalin run <agent> <task>", "for example: /chalin run scout find where sessions are stored"),
                    ("/chalin agents", "lists the agents"),
                ])));
            }
            Ok(project) => project,
            Err(screen) => return Ok(Some(screen)),
        };
        let budget = options.budget.unwrap_or_default();
        let step = StepRequest { agent: agent.into(), task: task.trim().into(), budget, ..StepRequest::default() };
        // Without a UI, Pi exits when the command ends.
        let background = options.background == Some(true) && project.layout.facts.has_ui;
        let request =
            RouteRequest { task: step.task.clone(), steps: vec![step], background, ..RouteRequest::default() };
        // The task is the user's latest message; the one before it was about something else.
        let conversation = Conversation { user_message: String::new(), ..self.host.request(GetConversation).await? };
        let lead = format!("The user ran the agent {agent} on: {}", text::one_line(task, 500));
        let result = self.route(project, request, conversation, Some(lead.clone())).await?;
        self.hand_over(result, &lead).await
    }

    pub(super) async fn resume_command(&self, arguments: &str) -> HostResult<Option<Screen>> {
        let project = match self.project_to_run(Need::Runs).await? {
            Ok(project) => project,
            Err(screen) => return Ok(Some(screen)),
        };
        // An answer such as "2" must not be taken for a part of an id.
        let ids = self.run_ids(&project).await;
        let is_run =
            |word: &str| word.starts_with("chalin") || (word.len() >= 4 && ids.iter().any(|id| id.ends_with(word)));
        let split = |typed| Some(text::first_word(typed)).filter(|(word, _)| is_run(word)).unwrap_or(("", typed));
        let mut options = Options::default();
        let typed = options.read(arguments).map(split).and_then(|(run, rest)| Ok((run, options.read(rest)?)));
        let (run, answer) = match typed {
            Ok(typed) => typed,
            Err(screen) => return Ok(Some(screen)),
        };
        let background = if project.layout.facts.has_ui { options.background } else { Some(false) };
        let request = ResumeRequest {
            run_id: run.into(),
            answer: answer.into(),
            budget: options.budget,
            background,
            is_from_user: true,
        };
        self.hand_over(self.resume(project, request).await?, RESUMED_BY_USER).await
    }

    /// The same for an answer that is only text, whatever it starts with.
    pub(in crate::app) async fn resume_run(&self, id: &str, answer: &str) -> HostResult<Option<Screen>> {
        let (run_id, answer) = (id.into(), answer.into());
        let request = ResumeRequest { run_id, answer, budget: None, background: None, is_from_user: true };
        match self.project_to_run(Need::Runs).await? {
            Ok(project) => self.hand_over(self.resume(project, request).await?, RESUMED_BY_USER).await,
            Err(screen) => Ok(Some(screen)),
        }
    }

    async fn project_to_run(&self, need: Need) -> HostResult<Result<Project, Screen>> {
        let project = self.project(need, Asking::IfUnanswered).await?;
        if !project.config.features.routes {
            return Ok(Err(Screen::error("No agent can run while features.routes is false.")));
        }
        // The user typed this, so it is a prompt of its own, unless it comes in the middle of one.
        if self.app.runs.live.states("").iter().all(|run| run.header.route.background) {
            self.app.gate.begin_prompt();
        }
        Ok(Ok(project))
    }

    /// The result goes into the conversation, so that the primary agent knows what was done.
    async fn hand_over(&self, result: ToolResult, lead: &str) -> HostResult<Option<Screen>> {
        Ok(match (result.details.get("run"), result.details["approval"]["action"].as_str()) {
            (Some(run), _) if run["status"] == "running" && result.details["route"]["background"] != true => None,
            (Some(run), _) if run["status"] == "running" => Some(
                Screen::info(format!("Run {} is in the background.", run["id"].as_str().unwrap_or_default())).actions(
                    [
                        ("/chalin activity", "shows it"),
                        ("/chalin steer <step> <text>", "redirects a step"),
                        ("/chalin stop", "pauses it"),
                    ],
                ),
            ),
            (Some(_), _) => {
                let text = after_command(lead, &result.text);
                self.host.request(Post { text, details: result.details, delivery: Delivery::Quiet }).await?;
                None
            }
            (None, Some("decline")) => Some(Screen::info("Nothing was started.")),
            (None, _) => Some(Screen::error(result.details["refusal"].as_str().unwrap_or(&result.text))),
        })
    }

    pub(super) fn steer(&self, arguments: &str) -> Screen {
        let (live, (first, rest)) = (&self.app.runs.live, text::first_word(arguments));
        let (run, arguments) = if live.ids().iter().any(|id| id == first) { (first, rest) } else { ("", arguments) };
        let (step, words) = text::first_argument(arguments);
        if words.trim().is_empty() {
            return Screen::error("Name a step, and say what it should do.").actions([
                ("/chalin steer <step> <text>", "for example: /chalin steer fix leave the tests as they are"),
                ("/chalin activity", "shows the steps"),
            ]);
        }
        match live.steer(run, step, format!("The user says: {words}")) {
            Ok(label) => Screen::info(format!("{label} hears it before it does anything more.")),
            Err(error) => Screen::error(error.to_string())
                .actions([("/chalin resume <run> <text>", "tells it to a run that has ended")]),
        }
    }

    pub(super) fn stop(&self, run: &str) -> Screen {
        let consults = if run.is_empty() { self.stop_consults() } else { 0 };
        Screen::info(match (self.app.runs.live.stop(run), consults) {
            (0, _) if !run.is_empty() => format!(
                "No run \"{}\" is running in this Pi. One in another Pi is stopped there.",
                text::one_line(run, 60)
            ),
            (0, 0) => "Nothing is running.".into(),
            (runs, 0) => format!("Paused {}.", text::count(runs, "run")),
            (0, consults) => format!("Stopped {}.", text::count(consults, "consult")),
            (runs, consults) => {
                format!("Paused {} and stopped {}.", text::count(runs, "run"), text::count(consults, "consult"))
            }
        })
    }

    /// The steps that can be steered, as they are typed, each with its task.
    pub(super) fn steerable(&self) -> Vec<(String, String)> {
        let runs = self.app.runs.live.states("");
        let open = runs.iter().flat_map(|run| run.each_step()).filter(|(_, step)| step.can_be_steered());
        open.map(|(planned, _)| (format!("{} ", text::as_argument(&planned.id)), planned.task.clone())).collect()
    }
}
