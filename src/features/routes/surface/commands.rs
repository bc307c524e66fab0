//! `/chalin run`, `resume`, `steer` and `stop`.

use super::RoutesFeature;
use super::outcome::RouteOutcome;
use super::rendering::RUN_MESSAGE;
use super::resuming::{RESUMED_BY_USER, ResumeRequest, resume_route};
use super::routing::start_route;
use super::running::after_command;
use super::stored_runs::run_ids;
use crate::base::text;
use crate::features::routes::plan::gate::Action;
use crate::features::routes::plan::request::{Budget, RouteRequest, StepRequest};
use crate::host::HostResult;
use crate::host::session::{Conversation, Delivery, GetConversation};
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// The options at the start of the arguments.
#[derive(Default)]
struct Options {
    background: Option<bool>,
    budget: Option<Budget>,
    holds: bool,
}

impl Options {
    /// Takes them off the start of `typed`, and returns the rest.
    fn read<'a>(&mut self, mut typed: &'a str) -> Result<&'a str, Screen> {
        while let (Some(name), rest) = (text::first_word(typed).0.strip_prefix("--"), text::first_word(typed).1) {
            match (name, Budget::parse(name)) {
                ("background" | "foreground", _) => self.background = Some(name == "background"),
                ("hold", _) => self.holds = true,
                (_, Some(budget)) => self.budget = Some(budget),
                _ => {
                    let known = ["background", "foreground", "hold"]
                        .iter()
                        .chain(Budget::NAMES)
                        .map(|name| format!("--{name}"));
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

pub async fn run_agent(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let mut options = Options::default();
    let (agent, task) = match options.read(arguments) {
        Ok(rest) => text::first_argument(rest),
        Err(screen) => return Ok(Some(screen)),
    };
    let project = match project_to_run(cx, Need::Artifacts).await? {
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
    let request = RouteRequest {
        task: step.task.clone(),
        steps: vec![step],
        background,
        hold: options.holds,
        ..RouteRequest::default()
    };
    // The task is the user's latest message; the one before it was about something else.
    let conversation = Conversation { user_message: String::new(), ..cx.host.request(GetConversation).await? };
    let lead = format!("The user ran the agent {agent} on: {}", text::one_line(task, 500));
    let result = start_route(cx, project, request, conversation, Some(lead.clone())).await?;
    hand_over(cx, result, &lead).await
}

pub async fn resume_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let project = match project_to_run(cx, Need::Runs).await? {
        Ok(project) => project,
        Err(screen) => return Ok(Some(screen)),
    };
    // An answer such as "2" must not be taken for a part of an id.
    let ids = run_ids(cx, &project).await;
    let is_run =
        |word: &str| word.starts_with("chalin") || (word.len() >= 4 && ids.iter().any(|id| id.ends_with(word)));
    let split = |typed| Some(text::first_word(typed)).filter(|(word, _)| is_run(word)).unwrap_or(("", typed));
    let mut options = Options::default();
    let typed = options.read(arguments).map(split).and_then(|(run, rest)| Ok((run, options.read(rest)?)));
    let (run, answer) = match typed {
        Ok(typed) => typed,
        Err(screen) => return Ok(Some(screen)),
    };
    if options.holds {
        return Ok(Some(Screen::error("Only a run that is about to start can be told to hold its changes.")));
    }
    let background = if project.layout.facts.has_ui { options.background } else { Some(false) };
    let request = ResumeRequest {
        run_id: run.into(),
        answer: answer.into(),
        budget: options.budget,
        background,
        is_from_user: true,
    };
    hand_over(cx, resume_route(cx, project, request).await?, RESUMED_BY_USER).await
}

/// Resumes a run with an answer that is only text, whatever it starts with.
pub async fn resume_run(cx: &Context, id: &str, answer: &str) -> HostResult<Option<Screen>> {
    let (run_id, answer) = (id.into(), answer.into());
    let request = ResumeRequest { run_id, answer, budget: None, background: None, is_from_user: true };
    match project_to_run(cx, Need::Runs).await? {
        Ok(project) => hand_over(cx, resume_route(cx, project, request).await?, RESUMED_BY_USER).await,
        Err(screen) => Ok(Some(screen)),
    }
}

pub async fn project_to_run(cx: &Context, need: Need) -> HostResult<Result<Project, Screen>> {
    let project = cx.project(need, Asking::IfUnanswered).await?;
    if !project.config.features.routes {
        return Ok(Err(Screen::error("No agent can run while features.routes is false.")));
    }
    // The user typed this, so it is a prompt of its own, unless it comes in the middle of one.
    if cx.feature::<RoutesFeature>().runs.live.states("").iter().all(|run| run.header.route.background) {
        cx.feature::<RoutesFeature>().gate.begin_prompt();
    }
    Ok(Ok(project))
}

pub fn steer_command(cx: &Context, arguments: &str) -> Screen {
    let (live, (first, rest)) = (&cx.feature::<RoutesFeature>().runs.live, text::first_word(arguments));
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

pub fn stop_command(cx: &Context, run: &str) -> Screen {
    let others =
        if run.is_empty() { text::list(cx.session.features().filter_map(|it| it.stop())) } else { String::new() };
    Screen::info(match (cx.feature::<RoutesFeature>().runs.live.stop(run), others.as_str()) {
        (0, _) if !run.is_empty() => {
            format!("No run \"{}\" is running in this Pi. One in another Pi is stopped there.", text::one_line(run, 60))
        }
        (0, "") => "Nothing is running.".into(),
        (runs, "") => format!("Paused {}.", text::count(runs, "run")),
        (0, _) => format!("Stopped {others}."),
        (runs, _) => format!("Paused {} and stopped {others}.", text::count(runs, "run")),
    })
}

/// The steps that can be steered, as they are typed, each with its task.
pub fn steerable(cx: &Context) -> Vec<(String, String)> {
    let runs = cx.feature::<RoutesFeature>().runs.live.states("");
    let open = runs.iter().flat_map(|run| run.each_step()).filter(|(_, step)| step.can_be_steered());
    open.map(|(planned, _)| (format!("{} ", text::as_argument(&planned.id)), planned.task.clone())).collect()
}

/// The result goes into the conversation, so that the primary agent knows what was done.
pub async fn hand_over(cx: &Context, outcome: RouteOutcome, lead: &str) -> HostResult<Option<Screen>> {
    Ok(match outcome {
        RouteOutcome::Running { is_background: false, .. } => None,
        RouteOutcome::Running { id, .. } => Some(Screen::info(format!("Run {id} is in the background.")).actions([
            ("/chalin activity", "shows it"),
            ("/chalin steer <step> <text>", "redirects a step"),
            ("/chalin stop", "pauses it"),
        ])),
        RouteOutcome::Ended(report) => {
            cx.post(RUN_MESSAGE, after_command(lead, &report.text), report.details, Delivery::Quiet).await?;
            None
        }
        RouteOutcome::NotRun { action: Action::Decline, .. } => Some(Screen::info("Nothing was started.")),
        RouteOutcome::NotRun { report, .. } => Some(Screen::error(report.details.refusal.unwrap_or(report.text))),
        RouteOutcome::Invalid(why) | RouteOutcome::Refused(why) => Some(Screen::error(why)),
    })
}
