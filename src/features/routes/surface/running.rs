//! Carrying out a run, within its call or in the background, and the way of its result to the primary agent.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::future::pending;

use serde::Deserialize;
use ts_rs::TS;

use crate::features::routes::run::details::Metrics;
use serde_json::json;

use super::RoutesFeature;
use super::outcome::RouteOutcome;
use super::rendering::RUN_MESSAGE;
use super::routing::sandbox_for;
use super::step_tools::StepTools;
use crate::base::ids::RunId;
use crate::base::text;
use crate::features::artifacts::surface::open_artifacts;
use crate::features::artifacts::{RunSummary, StepHandoff};
use crate::features::guard::Safeguards;
use crate::features::memory::surface::{MemoryFeature, open_memory};
use crate::features::routes::plan::{Route, Staff};
use crate::features::routes::run::claim::Claim;
use crate::features::routes::run::report::Report;
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{Job, Launch, pruning, report};
use crate::features::routes::step::Status;
use crate::features::web::GivenAddresses;
use crate::features::web::surface::track_web_text;
use crate::host::cancel::Cancel;
use crate::host::primary::IsBusy;
use crate::host::session::{Conversation, Delivery, GetFacts};
use crate::host::system::StartCall;
use crate::host::tools::Tools;
use crate::kernel::feature::{CallError, Context, Project, offer_tools};
use crate::kernel::layout::Layout;

/// All that a run needs. It owns it, since it may outlive the call that made it.
pub struct Ready {
    pub project: Project,
    pub staff: Staff,
    pub tools: Tools,
    pub conversation: Conversation,
    pub launch: Launch,
    /// What the user has typed to start it, as the primary agent is told.
    pub command: Option<String>,
}

#[derive(Default)]
pub struct Dispatch {
    /// The runs that have passed the gate in this Pi.
    pub approved: RefCell<BTreeSet<RunId>>,
    /// The runs that the primary agent has been told of since they last ran.
    pub noticed: RefCell<BTreeSet<String>>,

    pub has_used_background: Cell<bool>,
    queue: RefCell<VecDeque<Ready>>,
    /// For each run in the background, a token that fires once its result is posted.
    awaited: RefCell<Vec<Cancel>>,
    /// Whether a result came while the primary agent was at work.
    pub has_news: Cell<bool>,
}

/// The primary agent has nothing left to do.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Settling {
    /// Whether its last turn ended as it should.
    completed: bool,
    /// Whether a message follows its last reply.
    has_unanswered: bool,
}

pub fn as_message(report: &Report) -> String {
    text::fill(include_str!("prompts/background_ended.md"), &[("report", &report.text)])
}

pub fn after_command(lead: &str, report: &str) -> String {
    text::printable(&format!("{lead}\n\n{report}"))
}

pub async fn start_run(cx: &Context, mut ready: Ready) -> RouteOutcome {
    let (dispatch, state) = (&cx.feature::<RoutesFeature>().dispatch, ready.launch.state());
    dispatch.approved.borrow_mut().insert(state.header.id.clone());
    dispatch.noticed.borrow_mut().remove(state.header.id.as_str());
    let is_background = state.header.route.background;
    if is_background {
        dispatch.has_used_background.set(true);
        offer_tools(cx, &ready.project).await.ok();
    }
    // Or the user could not steer or stop it by a command.
    if is_background || (ready.command.is_some() && ready.project.layout.facts.commands_hold_input) {
        dispatch.queue.borrow_mut().push_back(ready);
        let begun = cx.host.request(StartCall { name: "runInBackground", interruptible: !is_background }).await;
        // A host that cannot start calls gets the result here.
        let Some(unbegun) = begun.err().and_then(|_| dispatch.queue.borrow_mut().pop_back()) else {
            let text = text::fill(include_str!("prompts/background_begun.md"), &[("id", &state.header.id)]);
            let report = Report::of_live(text, &state);
            return RouteOutcome::Running { id: state.header.id, is_background, report };
        };
        ready = unbegun;
    }
    let layout = ready.project.layout.clone();
    let (report, status, claim) = carry_out(cx, ready).await;
    let_go(cx, claim, status, &layout).await;
    RouteOutcome::Ended(report)
}

pub async fn run_in_background(cx: &Context, (): ()) -> Result<(), CallError> {
    let dispatch = &cx.feature::<RoutesFeature>().dispatch;
    let Some(ready) = dispatch.queue.borrow_mut().pop_front() else { return Ok(()) };
    let lead = if ready.launch.state().header.route.background { None } else { ready.command.clone() };
    let posted = Cancel::default();
    dispatch.awaited.borrow_mut().push(posted.clone());
    let layout = ready.project.layout.clone();
    let (report, status, claim) = carry_out(cx, ready).await;

    // Pi drops its queue of follow-ups when the user interrupts, but never a quiet message.
    let is_busy = cx.host.request(IsBusy).await.unwrap_or(false);
    let wakes = lead.is_none() && !cx.cancel.is_cancelled();
    let text = lead.map_or_else(|| as_message(&report), |lead| after_command(&lead, &report.text));
    dispatch.has_news.set(dispatch.has_news.get() || (wakes && is_busy));
    let delivery = if wakes && !is_busy { Delivery::FollowUp } else { Delivery::Quiet };
    let sent = cx.post(RUN_MESSAGE, text, report.details, delivery).await;
    if sent.is_ok() {
        let_go(cx, claim, status, &layout).await;
    }
    dispatch.awaited.borrow_mut().retain(|other| !other.is_same(&posted));
    posted.cancel();
    Ok(sent?)
}

/// Says whether the primary agent is to take another turn, for a result that it has not seen.
pub async fn on_settling(cx: &Context, event: Settling) -> Result<bool, CallError> {
    let (dispatch, mut has_unanswered) = (&cx.feature::<RoutesFeature>().dispatch, event.has_unanswered);
    let awaited = dispatch.awaited.borrow().clone();
    // Without a UI, Pi would exit now.
    if !cx.host.request(GetFacts).await?.has_ui {
        has_unanswered |= !awaited.is_empty();
        for posted in awaited {
            cx.cancel.guard(posted.guard(pending::<()>())).await.ok();
        }
        cx.cancel.guard(cx.feature::<MemoryFeature>().stores.finish_syncing()).await.ok();
    }
    Ok(dispatch.has_news.take() && has_unanswered && event.completed && !cx.cancel.is_cancelled())
}

/// A paused run keeps its note, so that the next prompt tells of it.
async fn let_go(cx: &Context, claim: Claim, status: Status, layout: &Layout) {
    if status != Status::Paused {
        claim.close(&cx.host).await;
        cx.cancel.guard(pruning::prune_if_due(&cx.host, layout)).await.ok();
    }
}

async fn carry_out(cx: &Context, ready: Ready) -> (Report, Status, Claim) {
    let Ready { project, staff, tools, conversation, launch, .. } = ready;
    cx.feature::<RoutesFeature>().runs.admit(&cx.host, &cx.cancel, &launch);
    let so_far = launch.state();
    // A run from an earlier session brings along what its steps have read.
    track_web_text(cx, so_far.was_resumed && so_far.each_step().any(|(planned, _)| planned.rights.web)).await;
    let safeguards = Safeguards::new(&cx.host, sandbox_for(cx, &project, &so_far.header.route, &tools).await);
    let Route { needs_artifacts, feature_id, task, steps, .. } = so_far.header.route;
    let given = GivenAddresses::default();
    if steps.iter().any(|step| step.rights.web) {
        let instructions = conversation.context_files.iter().map(|file| &file.content);
        let tasks = steps.iter().map(|step| &step.task).chain([&task, &conversation.user_message]);
        tasks.chain(instructions).for_each(|text| given.hear(text));
    }
    let (memory, artifacts) = (open_memory(cx, &project).await, open_artifacts(cx, &project));
    let toolbox = StepTools {
        cx,
        project: &project,
        run_id: &so_far.header.id,
        memory: memory.as_ref(),
        artifacts: needs_artifacts.then_some(&artifacts),
        feature_id: &feature_id,
        safeguards: &safeguards,
        given,
    };
    let job = Job {
        host: &cx.host,
        door: cx.door(),
        cancel: &cx.cancel,
        layout: &project.layout,
        config: &project.config,
        staff: &staff,
        tools: &tools,
        safeguards: &safeguards,
        conversation: &conversation,
        memory: memory.as_ref(),
        toolbox: &toolbox,
    };
    let (mut state, claim) = cx.feature::<RoutesFeature>().runs.run(job, launch).await;
    safeguards.sandbox.close(&cx.host, &project.layout).await;
    if (needs_artifacts || state.steps.len() > 1 || state.was_resumed)
        && let Err(why) = artifacts.save_summary(summary_of(&state)).await
    {
        state.header.route.warnings.push(format!("The run's summary was not saved. {why}"));
    }
    (Report::write(&cx.host, &project.layout, &state).await, state.status(), claim)
}

fn summary_of(run: &RunState) -> RunSummary {
    let handoffs = run.each_step().map(|(planned, step)| StepHandoff {
        agent: planned.agent.clone(),
        status: step.status.to_string(),
        summary: Some(step.final_message().handoff)
            .filter(|it| !it.is_empty())
            .or(step.problem.clone())
            .unwrap_or_default(),
    });
    let route = &run.header.route;
    RunSummary {
        run_id: run.header.id.to_string(),
        feature_id: route.feature_id.clone(),
        goal: route.task.clone(),
        route_kind: route.kind().to_string(),
        status: run.status().to_string(),
        started_at: run.header.at,
        ended_at: run.last_at,
        handoffs: handoffs.collect(),
        warnings: report::warnings(run),
        metrics: json!(Metrics::new(run)),
    }
}
