//! Starting a run, within its call or in the background, and the way of its result to the primary agent.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::future::pending;
use std::pin::pin;

use serde::Deserialize;
use serde_json::json;
use ts_rs::TS;

use super::carrying_out::{Ended, Work, carry_out};
use super::foreground::Foreground;
use super::outcome::RouteOutcome;
use super::rendering::RUN_MESSAGE;
use super::{RoutesFeature, compare};
use crate::base::ids::RunId;
use crate::base::text;
use crate::features::memory::surface::MemoryFeature;
use crate::features::routes::plan::Hold;
use crate::features::routes::run::claim::Claim;
use crate::features::routes::run::pruning;
use crate::features::routes::run::report::Report;
use crate::features::routes::run::state::StepState;
use crate::features::routes::step::Status;
use crate::host::cancel::Cancel;
use crate::host::primary::IsBusy;
use crate::host::session::{Delivery, GetFacts};
use crate::host::system::{DetachCall, StartCall};
use crate::kernel::feature::{CallError, Context, Project, ToolResult, offer_tools};
use crate::kernel::layout::Layout;
use crate::view::Screen;

/// All that a run needs. It owns it, since it may outlive the call that made it.
pub struct Ready {
    pub project: Project,
    pub work: Work,
    /// What the user has typed to start it, as the primary agent is told.
    pub command: Option<String>,
}

#[derive(Default)]
pub struct Dispatch {
    /// The runs that have passed the gate in this Pi.
    pub approved: RefCell<BTreeSet<RunId>>,
    /// The runs that the primary agent has been told of since they last ran.
    pub noticed: RefCell<BTreeSet<String>>,

    pub foreground: Foreground,
    pub has_used_background: Cell<bool>,
    queue: RefCell<VecDeque<Ready>>,
    /// For each run in the background, a token that fires once its result is posted.
    awaited: RefCell<Vec<Cancel>>,
    /// Whether a result came while the primary agent was at work.
    pub has_news: Cell<bool>,
}

impl Dispatch {
    fn await_result(&self) -> Cancel {
        let posted = Cancel::default();
        self.awaited.borrow_mut().push(posted.clone());
        posted
    }

    fn note_posted(&self, posted: &Cancel) {
        self.awaited.borrow_mut().retain(|other| !other.is_same(posted));
        posted.cancel();
    }
}

/// The primary agent has nothing left to do.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Settling {
    /// Whether its last turn ended as it should.
    pub completed: bool,
    /// Whether a message follows its last reply.
    has_unanswered: bool,
}

fn as_message(report: &Report) -> String {
    text::fill(include_str!("prompts/background_ended.md"), &[("report", &report.text)])
}

pub fn after_command(lead: &str, report: &str) -> String {
    text::printable(&format!("{lead}\n\n{report}"))
}

pub async fn start_run(cx: &Context, mut ready: Ready) -> RouteOutcome {
    let (dispatch, state) = (&cx.feature::<RoutesFeature>().dispatch, ready.work.launch.state());
    dispatch.approved.borrow_mut().insert(state.header.id.clone());
    dispatch.noticed.borrow_mut().remove(state.header.id.as_str());
    if state.header.route.steps.iter().any(|step| step.rights.is_writer()) {
        let typed = ready.command.as_ref().map(|_| format!("Route: {}", state.header.route.task));
        for feature in cx.session.features() {
            feature.on_writing_run(cx, &ready.project, &state.header.id, typed.as_deref()).await;
        }
    }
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
    let (ended, posted) = see_through(cx, ready).await;
    let Some(posted) = posted else {
        let_go(cx, ended.claim, ended.state.status(), &layout).await;
        return RouteOutcome::Ended(ended.report);
    };
    // The caller has had its answer.
    post_result(cx, ended, None, &posted, &layout).await.ok();
    RouteOutcome::Running { report: Report::of_live(String::new(), &state), id: state.header.id, is_background: false }
}

pub async fn run_in_background(cx: &Context, (): ()) -> Result<(), CallError> {
    let dispatch = &cx.feature::<RoutesFeature>().dispatch;
    let Some(ready) = dispatch.queue.borrow_mut().pop_front() else {
        compare::run_queued(cx).await;
        return Ok(());
    };
    let layout = ready.project.layout.clone();
    let posted = dispatch.await_result();
    if ready.work.launch.state().header.route.background {
        let ended = carry_out(cx, &ready.project, ready.work).await;
        return post_result(cx, ended, None, &posted, &layout).await;
    }
    let lead = ready.command.clone();
    let (ended, detached) = see_through(cx, ready).await;
    let sent = post_result(cx, ended, lead, &posted, &layout).await;
    detached.inspect(|it| dispatch.note_posted(it));
    sent
}

/// Carries out a run that someone waits for. If the user sends it to the background, its result is
/// to be posted, and the token for that comes with it.
async fn see_through(cx: &Context, ready: Ready) -> (Ended, Option<Cancel>) {
    let dispatch = &cx.feature::<RoutesFeature>().dispatch;
    let Ready { project, work, command } = ready;
    let id = work.launch.state().header.id;
    let released = dispatch.foreground.enter(&id, command.is_none());
    let mut running = pin!(carry_out(cx, &project, work));
    let outcome = released.guard(&mut running).await;
    dispatch.foreground.leave(&id);
    match outcome {
        Ok(ended) => (ended, None),
        Err(_) => futures::future::join(running, detach(cx, &project, &id, command)).await,
    }
}

/// Nothing on a host that cannot let a call go on by itself.
async fn detach(cx: &Context, project: &Project, id: &RunId, command: Option<String>) -> Option<Cancel> {
    let RoutesFeature { dispatch, runs, .. } = cx.feature::<RoutesFeature>();
    let state = runs.live.states(id).pop()?;
    let is_apart = |step: &StepState| step.worktree.is_some() || step.has_ended();
    let writes_in_tree = state.header.route.hold != Hold::Apart
        && state.each_step().any(|(planned, step)| planned.rights.is_writer() && !is_apart(step));
    let mut text = text::fill(include_str!("prompts/sent_to_background.md"), &[("id", id)]);
    let mut screen = Screen::info(format!("Run {id} goes on in the background."));
    if writes_in_tree {
        text = format!("{text} {}", include_str!("prompts/writers_in_tree.md").trim_end());
        screen = screen.text("Its writers work in your files, so leave the files of its task to them.");
    }
    dispatch.has_used_background.set(true);
    offer_tools(cx, project).await.ok();
    let result = json!(ToolResult::from(Report::of_live(text.clone(), &state)));
    if cx.host.request(DetachCall { result }).await.is_err() {
        cx.host.show(Screen::error("This host cannot send a run to the background. The run goes on as it is."));
        return None;
    }
    runs.live.note_detached(id);
    // No tool's result tells the primary agent of a run that a command has started.
    if let Some(lead) = command {
        let details = Report::of_live(String::new(), &state).details;
        cx.post(RUN_MESSAGE, after_command(&lead, &text), details, Delivery::Quiet).await.ok();
    }
    cx.host.show(screen.actions([("/chalin activity", "shows it"), ("/chalin stop", "pauses it")]));
    Some(dispatch.await_result())
}

/// `lead` is the command that has started a run in the foreground. Such a result wakes no agent.
async fn post_result(
    cx: &Context,
    Ended { report, state, claim }: Ended,
    lead: Option<String>,
    posted: &Cancel,
    layout: &Layout,
) -> Result<(), CallError> {
    let dispatch = &cx.feature::<RoutesFeature>().dispatch;
    // Pi drops its queue of follow-ups when the user interrupts, but never a quiet message.
    let is_busy = cx.host.request(IsBusy).await.unwrap_or(false);
    let wakes = lead.is_none() && !cx.cancel.is_cancelled();
    let text = lead.map_or_else(|| as_message(&report), |lead| after_command(&lead, &report.text));
    dispatch.has_news.set(dispatch.has_news.get() || (wakes && is_busy));
    let delivery = if wakes && !is_busy { Delivery::FollowUp } else { Delivery::Quiet };
    let sent = cx.post(RUN_MESSAGE, text, report.details, delivery).await;
    if sent.is_ok() {
        let_go(cx, claim, state.status(), layout).await;
    }
    dispatch.note_posted(posted);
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
