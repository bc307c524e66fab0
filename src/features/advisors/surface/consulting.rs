//! The ways into a consult (the tool, a phrase, a trigger), and the way of its advice back.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures::lock::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::AdvisorsFeature;
use super::rendering::ADVICE_MESSAGE;
use crate::base::{json, text};
use crate::features::advisors;
use crate::features::advisors::choice_output::ConsultOutput;
use crate::features::advisors::details::ReportedMode;
use crate::features::advisors::investigation::Investigation;
use crate::features::advisors::settings::{ConsultConfig, ConsultMode, Feedback, TriggerConfig};
use crate::features::advisors::triggers::{Trigger, TurnEnd, Watch};
use crate::features::advisors::{Advice, ConsultRequest, Job, phrases};
use crate::features::routes::surface::{safeguards_without_shell, workspace_for_checkpoints};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::host::session::{Delivery, GetFacts, GetTrust};
use crate::host::system::StartCall;
use crate::host::ui::Card;
use crate::kernel::feature::{CallError, Context, Feature, Need, Project, ToolResult, first_line, taken_names};
use crate::kernel::trust::{Asking, Verdict};
use crate::view::Screen;

/// What has been consulted since the user last spoke.
#[derive(Default)]
pub struct ConsultQueue {
    watch: RefCell<Watch>,
    by_agent: Cell<u32>,
    by_triggers: Cell<u32>,
    /// What phrases have asked for. The first is being consulted, in the background.
    requests: RefCell<VecDeque<Rc<ConsultRequest>>>,
    /// The phrases of follow-up prompts, which wait until the agent has answered the one before.
    held_back: RefCell<Vec<ConsultRequest>>,
    in_background: Mutex<()>,
}

impl ConsultQueue {
    /// Drops the consults that wait.
    pub fn clear(&self) {
        self.requests.borrow_mut().clear();
        self.held_back.borrow_mut().clear();
    }
}

/// What the user has typed, before Pi acts on it.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct UserInput {
    pub text: String,
    /// Whether it waits until the agent has finished its current work.
    #[serde(default)]
    pub is_follow_up: bool,
}

#[derive(Serialize, TS)]
pub struct InputOutcome {
    /// True if the primary agent is not to get it.
    pub handled: bool,
}

/// Why nobody can be consulted here, if that is so.
pub async fn consult_obstacle(cx: &Context, project: &Project) -> Option<&'static str> {
    if !project.config.features.consult {
        Some("Advisors are switched off: features.consult is false in Chalin's config.")
    } else if taken_names(cx).await.contains(advisors::TOOL) {
        Some("Another extension has the consult tool, so Chalin leaves advice to it.")
    } else if !project.part::<ConsultConfig>().enabled {
        Some("Advisors are switched off: enabled is false in bpx-consult.json (/consult on changes that).")
    } else {
        None
    }
}

/// Whether phrases and triggers work. In a project that is not trusted, they would send its
/// text to other models without anyone having asked for that.
pub async fn may_trigger(cx: &Context, project: &Project) -> bool {
    if consult_obstacle(cx, project).await.is_some() {
        return false;
    }
    match project.trust {
        Verdict::NothingToTrust => {
            let pi = cx.host.request(GetTrust { folder: project.layout.root.clone() }).await;
            pi.is_ok_and(|pi| pi.cwd_trusted && pi.flag.or(pi.saved) != Some(false))
        }
        verdict => verdict.applies(),
    }
}

pub async fn consult_tool(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    let request = json::read::<Option<ConsultRequest>>(arguments)?.unwrap_or_default();
    let queue = &cx.feature::<AdvisorsFeature>().queue;
    let is_under_way = |asked: &Rc<ConsultRequest>| {
        let asks_more = request.persona().is_some()
            || request.investigate == Some(true)
            || request.options.as_ref().is_some_and(|options| options.len() > 1);
        !asks_more && request.mode.is_none_or(|mode| asked.mode == Some(mode))
    };
    let advice = if queue.requests.borrow().iter().any(is_under_way) {
        let _ = cx.cancel.guard(queue.in_background.lock()).await;
        Advice::refusal(
            ReportedMode::Capped,
            "The user's prompt has already started this consult. Its advice, if any, comes as a message. Ask again if you have another question.".into(),
        )
    } else {
        consult_within_limits(cx, &project, &request, &queue.by_agent).await?
    };
    let output = ConsultOutput::new(&advice);
    Ok(ToolResult::new(advice.text, advice.details).with_output(output))
}

async fn consult_within_limits(
    cx: &Context,
    project: &Project,
    request: &ConsultRequest,
    count: &Cell<u32>,
) -> HostResult<Advice> {
    if let Some(obstacle) = consult_obstacle(cx, project).await {
        return Ok(Advice::refusal(ReportedMode::Disabled, obstacle.into()));
    }
    let models = cx.host.request(ListModels).await?;
    let primary = models.current.map(|model| model.key());
    if let Some(model) = primary.filter(|model| project.part::<ConsultConfig>().is_disabled_for(model, models.thinking))
    {
        return Ok(Advice::refusal(
            ReportedMode::Disabled,
            format!("disabledForModels switches advisors off for {model}. Go on without them."),
        ));
    }
    let limit = project.part::<ConsultConfig>().max_consults_per_turn;
    if limit > 0 && count.get() >= limit {
        let text = format!(
            "maxConsultsPerTurn allows {limit} until the user speaks again. Go on with the advice that you have."
        );
        return Ok(Advice::refusal(ReportedMode::Capped, text));
    }
    count.set(count.get() + 1);
    Ok(consult(cx, project, request).await)
}

async fn consult(cx: &Context, project: &Project, request: &ConsultRequest) -> Advice {
    cx.tell_new_problems(project);
    if let Err(reason) = cx.feature::<AdvisorsFeature>().hook_consent.obtain(&cx.host, project).await {
        return Advice::refusal(ReportedMode::Disabled, reason);
    }
    let safeguards = &safeguards_without_shell(cx, &project.layout).await;
    let mut investigation = None;
    if request.investigate == Some(true) {
        let workspace = workspace_for_checkpoints(cx, &project.layout);
        investigation = Some(Investigation::open(&cx.host, &project.config, workspace, safeguards).await);
    }
    let job = Job {
        investigation: investigation.as_ref().map(|opened| opened.as_ref().map_err(|reason| *reason)),
        host: &cx.host,
        cancel: &cx.cancel,
        door: cx.door(),
        config: project.part::<ConsultConfig>(),
        limits: project.config.routes,
        layout: &project.layout,
        safeguards,
    };
    cx.feature::<AdvisorsFeature>().advisors.consult(job, request).await
}

/// A consult that the user has asked for, which no limit holds back.
pub async fn consult_for_user(cx: &Context, project: &Project, request: &ConsultRequest, can_start_turn: bool) {
    let mut advice = consult(cx, project, request).await;
    // A command is no part of the conversation, so nothing else would say what was asked.
    if advice.has_advice
        && let Some(question) = request.question()
    {
        advice.text = format!("Question: {}\n\n{}", text::printable(question), advice.text);
    }
    let delivery = match project
        .part::<ConsultConfig>()
        .feedback_for(request.mode.unwrap_or(project.part::<ConsultConfig>().default_mode))
    {
        Feedback::Show => None,
        _ if !can_start_turn => Some(Delivery::Quiet),
        Feedback::Steer => Some(Delivery::Steer),
        Feedback::Pipe => Some(Delivery::FollowUp),
    };
    if delivery.is_some() && advice.has_advice {
        // Else the turn that this advice starts would be reviewed in its turn.
        cx.feature::<AdvisorsFeature>().queue.watch.borrow_mut().mark_reviewed();
    }
    deliver(cx, advice, "The user asked for advice.", request.question(), delivery).await;
}

/// A failure is told to the user alone, and so is what was said before the user stopped it.
async fn deliver(cx: &Context, advice: Advice, reason: &str, question: Option<&str>, delivery: Option<Delivery>) {
    let delivery = if cx.cancel.is_cancelled() { None } else { delivery };
    match delivery {
        _ if !advice.has_advice => cx.host.show(Screen::warning("No advice was given.").text(advice.text)),
        None => cx.host.notify(Card { text: advice.text, markdown: true, ..Card::default() }),
        Some(delivery) => {
            let text = advisors::as_message(reason, &advice);
            let mut details = advice.details;
            details.subject = Some(question.map_or(reason, |it| first_line(it).0).into());
            let _ = cx.post(ADVICE_MESSAGE, text, details, delivery).await;
        }
    }
}

pub async fn on_input(cx: &Context, input: UserInput) -> Result<InputOutcome, CallError> {
    let queue = &cx.feature::<AdvisorsFeature>().queue;
    queue.by_agent.set(0);
    let Some(phrase) = phrases::find(&input.text) else { return Ok(InputOutcome { handled: false }) };
    let project = cx.project(Need::Memory, Asking::IfUnanswered).await?;
    if !may_trigger(cx, &project).await {
        return Ok(InputOutcome { handled: false });
    }
    let request = ConsultRequest {
        mode: Some(phrase.mode),
        question: phrase.question,
        prompt: Some(input.text),
        ..Default::default()
    };
    let handled = project.part::<ConsultConfig>().feedback_for(phrase.mode) == Feedback::Show;
    if input.is_follow_up {
        queue.held_back.borrow_mut().push(request);
    } else if handled {
        consult_for_user(cx, &project, &request, false).await;
    } else {
        start_in_background(cx, request);
    }
    Ok(InputOutcome { handled })
}

/// Pi holds a prompt back until the call that saw it returns.
fn start_in_background(cx: &Context, request: ConsultRequest) {
    cx.feature::<AdvisorsFeature>().queue.requests.borrow_mut().push_back(Rc::new(request));
    cx.host.notify(StartCall { name: "consultInBackground", interruptible: true });
}

pub async fn consult_in_background(cx: &Context, (): ()) -> Result<(), CallError> {
    let queue = &cx.feature::<AdvisorsFeature>().queue;
    let _running = queue.in_background.lock().await;
    let project = cx.project(Need::Memory, Asking::Never).await.inspect_err(|_| queue.requests.borrow_mut().clear())?;
    let is_allowed = may_trigger(cx, &project).await;
    let Some(request) = queue.requests.borrow().front().cloned() else { return Ok(()) };
    if is_allowed {
        consult_for_user(cx, &project, &request, true).await;
    }
    queue.requests.borrow_mut().retain(|other| !Rc::ptr_eq(other, &request) && !cx.cancel.is_cancelled());
    Ok(())
}

/// The triggers are read here, so that a turn costs no file access while they are off.
pub async fn watch_prompt(cx: &Context, project: &Project, is_from_user: bool) {
    let (queue, wanted) = (&cx.feature::<AdvisorsFeature>().queue, project.part::<ConsultConfig>().triggers);
    let is_on = (wanted.on_done || wanted.when_stuck > 0) && may_trigger(cx, project).await;
    let triggers = if is_on { wanted } else { TriggerConfig::default() };
    if is_from_user {
        [&queue.by_agent, &queue.by_triggers].iter().for_each(|count| count.set(0));
        *queue.watch.borrow_mut() = Watch::new(triggers);
    } else {
        queue.watch.borrow_mut().resume(triggers);
    }
}

/// Pi waits for this, so a stuck agent spends nothing more until the advice is there.
pub async fn on_turn_end(cx: &Context, turn: TurnEnd) -> Result<(), CallError> {
    let queue = &cx.feature::<AdvisorsFeature>().queue;
    // Advice must not start again what the user has just stopped.
    if turn.aborted {
        cx.feature::<AdvisorsFeature>().stop();
    }
    if turn.is_answer() {
        queue.held_back.take().into_iter().for_each(|request| start_in_background(cx, request));
    }
    if !queue.requests.borrow().is_empty() {
        // Without a UI, Pi would exit before the advice that the user asked for has come.
        if turn.is_last() && !cx.host.request(GetFacts).await?.has_ui {
            let _ = cx.cancel.guard(queue.in_background.lock()).await;
        }
        return Ok(());
    }
    let Some(trigger) = queue.watch.borrow_mut().observe(&turn) else { return Ok(()) };
    let project = cx.project(Need::Memory, Asking::Never).await?;
    let TriggerConfig { on_done, when_stuck } = project.part::<ConsultConfig>().triggers;
    let (is_still_on, delivery) =
        if trigger == Trigger::Done { (on_done, Delivery::FollowUp) } else { (when_stuck > 0, Delivery::Steer) };
    if is_still_on && may_trigger(cx, &project).await {
        let request =
            ConsultRequest { mode: Some(ConsultMode::Solo), question: Some(trigger.request()), ..Default::default() };
        let advice = consult_within_limits(cx, &project, &request, &queue.by_triggers).await?;
        if advice.details.mode == ReportedMode::Solo {
            deliver(cx, advice, trigger.reason(), None, Some(delivery)).await;
        }
    }
    Ok(())
}
