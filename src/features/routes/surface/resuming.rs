//! Taking up a stored run again, for the tool and for `/chalin resume` alike.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::RoutesFeature;
use super::carrying_out::Work;
use super::outcome::RouteOutcome;
use super::placement::add_cautions;
use super::routing::{Passage, explain, note_protection, pass_gate, resources};
use super::running::{Ready, start_run};
use super::stored_runs::find_run;
use crate::base::{json, path, text};
use crate::features::routes::plan::Route;
use crate::features::routes::plan::gate::{Action, Approval, Occasion};
use crate::features::routes::plan::request::Budget;
use crate::features::routes::run::claim::Claim;
use crate::features::routes::run::history::Stored;
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{Continuation, Launch, spending};
use crate::features::routes::step::Status;
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::host::session::{Conversation, GetConversation};
use crate::host::tools::ListTools;
use crate::kernel::feature::{Context, Project};
use crate::kernel::model::Amount;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ResumeRequest {
    /// Default: the newest such run
    pub run_id: String,
    /// The user's answer to a blocked step, or their words for the steps that go on
    pub answer: String,
    #[schemars(with = "Budget")]
    pub budget: Option<Budget>,
    #[schemars(with = "bool")]
    pub background: Option<bool>,
    /// Whether the user has typed this themselves.
    #[serde(skip)]
    pub is_from_user: bool,
}

pub const RESUMED_BY_USER: &str = "The user resumed a run.";

fn refusal(id: &str, why: impl std::fmt::Display) -> RouteOutcome {
    RouteOutcome::Refused(format!("Run {id} was not resumed. {why}"))
}

/// Tasks and checks can name the tree by its path.
fn with_tree_moved(route: &Route, old: &str, new: &str) -> Option<Route> {
    fn replace(value: &mut Value, old: &str, new: &str) {
        match value {
            Value::String(text) => *text = path::replace_folder(text, old, new),
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, old, new)),
            Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, old, new)),
            _ => {}
        }
    }
    let mut route = serde_json::to_value(route).ok()?;
    replace(&mut route, old, new);
    json::read(&route).ok()
}

pub async fn resume_route(cx: &Context, project: Project, request: ResumeRequest) -> HostResult<RouteOutcome> {
    let (host, layout) = (&cx.host, &project.layout);
    let id = match find_run(cx, &project, request.run_id.trim(), RunState::is_resumable).await {
        Ok(Some(run)) if run.header.route.is_contender() => {
            return Ok(refusal(&run.header.id, "It was a part of a comparison. /chalin compare starts a new one."));
        }
        Ok(Some(run)) => run.header.id,
        Ok(None) => {
            return Ok(RouteOutcome::Refused(
                "No recent run is paused, failed, blocked, rejected, capped or stale.".into(),
            ));
        }
        Err(why) => return Ok(RouteOutcome::Refused(why)),
    };
    if cx.feature::<RoutesFeature>().runs.live.ids().iter().any(|live| id == live.as_str()) {
        return Ok(refusal(&id, "It is running."));
    }
    let claim = match Claim::take(host, layout, &id).await {
        Ok(claim) => claim,
        Err(error) => return Ok(refusal(&id, error)),
    };
    // Read again, since another Pi may have gone on with it before the claim was ours.
    let stored = match Stored::read(host, layout, &id).await {
        Ok(stored) => stored,
        Err(error) => return Ok(refusal(&id, format!("It cannot be read, because {error}."))),
    };
    let run = stored.state_at_rest();
    let (steps, words) = match steps_to_resume(cx, &project, &run, &request).await {
        Ok(chosen) => chosen,
        Err(why) => return Ok(refusal(&id, why)),
    };

    let (models, tools) = (host.request(ListModels).await?, host.request(ListTools).await?);
    let (resources, mut route) = (resources(&project, &models, &tools), run.header.route.clone());
    let mut notices = Vec::new();
    if let Some(old) = run.header.tree.as_ref().filter(|old| **old != layout.tree) {
        route = with_tree_moved(&route, old, &layout.tree).unwrap_or(route);
        let notice = format!("The project has moved from {old} to {}. Use only the new path.", layout.tree);
        let knows_old_path = |&&at: &&usize| {
            let step = &run.steps[at];
            step.started_at.is_some() && !step.is_finished && !run.is_merged(at)
        };
        notices.extend(steps.iter().filter(knows_old_path).map(|&at| (at, notice.clone())));
    }
    route.is_from_agent = !request.is_from_user;
    route.background = request.background.unwrap_or(route.background);
    for &at in &steps {
        route.steps[at].budget = request.budget.unwrap_or(route.steps[at].budget);
    }
    let staff = match route.staff(&steps, &resources) {
        Ok(staff) => staff,
        Err(error) => return Ok(refusal(&id, explain(&project, &error))),
    };
    if let Err(why) = note_protection(cx, &project, &mut route, &tools).await {
        return Ok(refusal(&id, why));
    }
    if let Err(why) = add_cautions(cx, &project, &mut route, Some(&run)).await {
        return Ok(refusal(&id, why));
    }
    route.limit = match limit_to_resume(cx, &project, &run, project.config.budget.into(), request.is_from_user).await {
        Ok(limit) => limit,
        Err(why) => return Ok(refusal(&id, why)),
    };
    let approval = match approve_again(cx, &project, &run, &route, &steps).await {
        Ok(approval) => approval,
        Err(refusal) => return Ok(refusal),
    };

    // The steps that have yet to begin are about what the user said then, and not about "continue".
    let conversation = Conversation { user_message: run.header.user_message, ..host.request(GetConversation).await? };
    let command = request.is_from_user.then(|| RESUMED_BY_USER.into());
    match Launch::resume(host, layout, claim, stored, Continuation { route, approval, steps, words, notices }).await {
        Ok(launch) => {
            Ok(start_run(cx, Ready { project, work: Work { staff, tools, conversation, launch }, command }).await)
        }
        Err(error) => Ok(refusal(&id, error)),
    }
}

/// The steps that go on, and what they are told. A step that waits for a decision goes on only with one.
async fn steps_to_resume(
    cx: &Context,
    project: &Project,
    run: &RunState,
    request: &ResumeRequest,
) -> Result<(Vec<usize>, Vec<(usize, String)>), String> {
    if run.has_released_work() || run.was_swapped() {
        return Err(
            "Its changes have been applied, dropped or swapped since. Start a new route from the tree as it is.".into(),
        );
    }
    if run.ledger.has_undos() && !run.is_yet_to_be_taken_out() {
        return Err(format!(
            "It was undone, in whole or in part. /chalin redo {} brings its changes back first.",
            run.header.id
        ));
    }
    // Its steps' paths and checks start there.
    if let Some(folder) = run.header.folder.as_ref().filter(|folder| **folder != project.layout.folder()) {
        return Err(format!(
            "It was started in {}. Start Pi there to go on.",
            path::resolve(&project.layout.tree, folder)
        ));
    }
    let (mut steps, mut words, mut questions) = (Vec::new(), Vec::new(), Vec::new());
    let (given, has_blocked) =
        (request.answer.trim(), run.steps.iter().any(|step| step.is_open() && step.status == Status::Blocked));
    let speaker = if request.is_from_user { "The user" } else { "The primary agent, for the user," };
    for (at, (planned, step)) in run.each_step().enumerate().filter(|(_, (_, step))| step.is_open()) {
        let is_blocked = step.status == Status::Blocked;
        let question =
            format!("{} asks: {}", planned.label(), text::one_line(step.problem.as_deref().unwrap_or_default(), 1_000));
        // A merge that was blocked is tried again in any case: the user may have settled it by hand.
        let needs_answer = is_blocked && step.unheard.is_empty() && !step.is_finished;
        let answer = match given {
            _ if run.is_merged(at) => None,
            "" if is_blocked && step.unheard.is_empty() && project.layout.facts.has_ui => {
                let typed = cx.cancel.guard(cx.host.input(&question)).await.ok().flatten();
                typed.filter(|it| !it.trim().is_empty()).map(|typed| format!("The user answers: {typed}"))
            }
            "" => None,
            _ if is_blocked => Some(format!("{speaker} answers: {given}")),
            _ => (!has_blocked).then(|| format!("{speaker} adds: {given}")),
        };
        if needs_answer && answer.is_none() {
            questions.push(question);
        } else {
            steps.push(at);
            words.extend(answer.map(|answer| (at, answer)));
        }
    }
    // A fix round begins at once, and its writers hear the words. Its reviewers get them as any later step does.
    let mut objections = run.objections();
    objections.retain(|it| it.has_round_left || run.status() == Status::Rejected);
    let objected: BTreeSet<usize> =
        objections.iter().flat_map(|it| it.writers.clone()).filter(|&at| !run.steps[at].is_open()).collect();
    if !given.is_empty() && !has_blocked {
        words.extend(objected.iter().map(|&at| (at, format!("{speaker} adds: {given}"))));
    }
    if !given.is_empty() && words.is_empty() && !steps.is_empty() {
        return Err("No step is left to hear that: their work is merged, and only their checks would run again. Fix the cause in another way, then resume without words.".into());
    }
    let can_go_on = !objected.is_empty() || steps.iter().any(|&at| run.steps[at].status != Status::Skipped);
    match (can_go_on, questions.is_empty()) {
        (false, false) => Err(format!("It waits for the user's answer. {}", questions.join(" "))),
        (false, true) if steps.is_empty() => Err(format!("It is {}.", run.status())),
        _ => {
            steps.extend(run.recallable_steps());
            steps.sort();
            Ok((steps, words))
        }
    }
}

/// Only the user can let a run spend more than the settings allow.
async fn limit_to_resume(
    cx: &Context,
    project: &Project,
    run: &RunState,
    allowed: Amount,
    is_from_user: bool,
) -> Result<Amount, String> {
    let route = &run.header.route;
    let limit = route.limit.max(allowed);
    if !run.is_out_of_budget || limit != route.limit {
        return Ok(limit);
    }
    let spent = route.describe_amount(run.spent);
    let is_granted = match project.layout.facts.has_ui {
        true => spending::user_allows(&cx.host, run, allowed, "If you decline, it stays as it is.").await,
        false => is_from_user,
    };
    is_granted.then(|| limit.max(run.spent + allowed)).ok_or_else(|| {
        format!("It has spent {spent}, and the user has not allowed more. They can raise budget.maxUsd or budget.maxTokens, or use /chalin resume.")
    })
}

/// An approval lasts as long as the Pi that got it, and covers the agents as they were then.
async fn approve_again(
    cx: &Context,
    project: &Project,
    run: &RunState,
    route: &Route,
    steps: &[usize],
) -> Result<Approval, RouteOutcome> {
    let before = &run.header.route;
    let is_same = steps.iter().all(|&at| route.steps[at].is_same_as(&before.steps[at]))
        && route.resolver.iter().all(|now| before.resolver.as_ref().is_some_and(|then| now.is_same_as(then)))
        && route.beyond_primary.iter().all(|tool| before.beyond_primary.contains(tool))
        && route.unseen_calls.is_none()
        && run.header.process == project.layout.facts.process;
    if is_same && cx.feature::<RoutesFeature>().dispatch.approved.borrow().contains(&run.header.id) {
        return Ok(Approval::new(Action::Allow, "It was approved in this session, and has not changed."));
    }
    match pass_gate(cx, project, &mut route.part(steps), Occasion::Resume).await {
        Passage::Approved(approval) => Ok(approval),
        Passage::Refused(outcome) => Err(*outcome),
        Passage::Opened => Err(refusal(&run.header.id, "The plan of a run that has begun cannot be changed.")),
    }
}
