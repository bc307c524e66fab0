//! `/chalin run`, `resume`, `steer` and `stop`.

use super::RoutesFeature;
use super::continuing::{find_step, follow_up};
use super::outcome::RouteOutcome;
use super::rendering::RUN_MESSAGE;
use super::resuming::{RESUMED_BY_USER, ResumeRequest, resume_route};
use super::routing::start_route;
use super::running::after_command;
use super::stored_runs::{named_or_latest_run, run_ids};
use crate::base::text;
use crate::features::agents::{Catalog, StartingPoint};
use crate::features::routes::plan::gate::Action;
use crate::features::routes::plan::request::{Budget, RouteRequest, StepRequest};
use crate::features::routes::run::live::SteerError;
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
    is_fresh: bool,
}

impl Options {
    /// Takes them off the start of `typed`, and returns the rest.
    fn read<'a>(&mut self, mut typed: &'a str) -> Result<&'a str, Screen> {
        while let (Some(name), rest) = (text::first_word(typed).0.strip_prefix("--"), text::first_word(typed).1) {
            match (name, Budget::parse(name)) {
                ("background" | "foreground", _) => self.background = Some(name == "background"),
                ("hold", _) => self.holds = true,
                ("fresh", _) => self.is_fresh = true,
                (_, Some(budget)) => self.budget = Some(budget),
                _ => {
                    let known = ["background", "foreground", "hold", "fresh"]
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
    let of_file = project.part::<Catalog>().find(agent).ok().and_then(|agent| agent.context);
    let context = if options.is_fresh { StartingPoint::Fresh } else { of_file.unwrap_or(StartingPoint::Conversation) };
    let step = StepRequest {
        agent: agent.into(),
        task: task.trim().into(),
        budget,
        context: Some(context),
        ..StepRequest::default()
    };
    let request = RouteRequest {
        task: step.task.clone(),
        steps: vec![step],
        background: options.background == Some(true),
        hold: options.holds,
        ..RouteRequest::default()
    };
    let lead = format!("The user ran the agent {agent} on: {}", text::one_line(task, 500));
    start_for_user(cx, project, request, String::new(), &lead).await
}

/// `lead` tells the primary agent what the user has typed. The steps get `user_message`, and not the
/// conversation's latest one, which was about something else.
pub async fn start_for_user(
    cx: &Context,
    project: Project,
    mut request: RouteRequest,
    user_message: String,
    lead: &str,
) -> HostResult<Option<Screen>> {
    // Without a UI, Pi exits when the command ends.
    request.background &= project.layout.facts.has_ui;
    let conversation = Conversation { user_message, ..cx.host.request(GetConversation).await? };
    let result = start_route(cx, project, request, conversation, Some(lead.into())).await?;
    hand_over(cx, result, lead).await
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
    if options.holds || options.is_fresh {
        return Ok(Some(Screen::error("Only a run that is about to start takes --hold or --fresh.")));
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
    if cx.feature::<RoutesFeature>().dispatch.foreground.is_empty() {
        cx.feature::<RoutesFeature>().gate.begin_prompt();
    }
    Ok(Ok(project))
}

/// A step that has ended goes on in a run of its own.
pub async fn steer_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let (live, (first, rest)) = (&cx.feature::<RoutesFeature>().runs.live, text::first_word(arguments));
    let is_run = first.starts_with("chalin-") && !first.contains('/');
    let (run, arguments) = if is_run { (first, rest) } else { ("", arguments) };
    let (step, words) = text::first_argument(arguments);
    if words.trim().is_empty() {
        return Ok(Some(Screen::error("Name a step, and say what it should do.").actions([
            ("/chalin steer <step> <text>", "for example: /chalin steer fix leave the tests as they are"),
            ("/chalin activity", "shows the steps"),
        ])));
    }
    let live_error = match live.steer(run, step, format!("The user says: {words}")) {
        Ok(label) => return Ok(Some(Screen::info(format!("{label} hears it before it does anything more.")))),
        Err(error @ SteerError::Several(..)) => return Ok(Some(Screen::error(error.to_string()))),
        Err(error @ SteerError::NoStep { .. }) => Some(error.to_string()),
        Err(SteerError::NoRun) => None,
    };
    let project = match project_to_run(cx, Need::Runs).await? {
        Ok(project) => project,
        Err(screen) => return Ok(Some(screen)),
    };
    let name = if is_run { format!("{run}/{step}") } else { step.into() };
    let (earlier, at) = match find_step(cx, &project, &name).await {
        Ok(found) => found,
        Err(why) => return Ok(Some(Screen::error(live_error.unwrap_or(why)))),
    };
    let label = earlier.header.route.steps[at].label();
    let lead = format!("The user had {label} of run {} go on with: {}", earlier.header.id, text::one_line(words, 500));
    start_for_user(cx, project, follow_up(&earlier, at, words.trim()), String::new(), &lead).await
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

/// The steps that can be steered, or else those of the latest run, as they are typed, each with its task.
pub async fn steerable(cx: &Context) -> HostResult<Vec<(String, String)>> {
    let mut runs = cx.feature::<RoutesFeature>().runs.live.states("");
    if runs.is_empty() {
        let project = cx.project(Need::Runs, Asking::Never).await?;
        runs.extend(named_or_latest_run(cx, &project, "").await.ok());
    }
    let steps = runs.iter().flat_map(|run| run.each_step());
    let open = steps.filter(|(_, step)| step.can_be_steered() || step.can_be_continued());
    Ok(open.map(|(planned, _)| (format!("{} ", text::as_argument(&planned.id)), planned.task.clone())).collect())
}

/// The result goes into the conversation, so that the primary agent knows what was done.
async fn hand_over(cx: &Context, outcome: RouteOutcome, lead: &str) -> HostResult<Option<Screen>> {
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
