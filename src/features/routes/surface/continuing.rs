//! Finding the earlier step that `continues` or `/chalin steer` names.

use super::stored_runs::{MAX_SEARCHED, journal_of, run_ids, run_state};
use crate::base::text;
use crate::features::routes::plan::checked::Plan;
use crate::features::routes::plan::request::{RouteRequest, StepRequest};
use crate::features::routes::plan::{EarlierStep, Role, RouteStep};
use crate::features::routes::run::history::{self, HistoryError};
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::kernel::feature::{Context, Project};

/// Gives each step with `continues` the step that it names.
pub async fn resolve_continuations(cx: &Context, project: &Project, request: &mut RouteRequest) -> Result<(), String> {
    // The plan's own faults come first, since they can be why a step is not found.
    Plan::check(request).map_err(|error| error.to_string())?;
    let staged = request.stages.iter_mut().flat_map(|stage| &mut stage.tasks);
    for step in request.steps.iter_mut().chain(staged).filter(|step| !step.continues.trim().is_empty()) {
        let (run, at) = find_step(cx, project, step.continues.trim()).await?;
        let earlier = earlier_step(cx, project, &run, at).await?;
        // A plan that is run again must mean the same step.
        step.continues = earlier.to_string();
        step.earlier = Some(earlier);
        if step.verify.is_empty() {
            step.verify.clone_from(&run.header.route.steps[at].verify);
        }
        if step.model.is_empty() {
            step.model.extend(run.header.route.steps[at].wanted_model.clone());
        }
    }
    Ok(())
}

/// A route of one step, in which a step that has ended goes on with the user's words.
pub fn follow_up(run: &RunState, at: usize, words: &str) -> RouteRequest {
    let planned = &run.header.route.steps[at];
    let step = StepRequest {
        // The same name then finds the latest part of the conversation.
        id: planned.attempt_of().unwrap_or(&planned.id).to_string(),
        agent: planned.agent.clone(),
        task: words.into(),
        continues: format!("{}/{}", run.header.id, planned.id),
        budget: planned.budget,
        // The words may be only a question.
        expect_changes: Some(false),
        ..StepRequest::default()
    };
    let route = &run.header.route;
    RouteRequest {
        task: words.into(),
        steps: vec![step],
        risk: route.declared_risk,
        needs_memory: Some(route.needs_memory),
        needs_artifacts: route.needs_artifacts,
        feature_id: route.feature_id.clone(),
        ..RouteRequest::default()
    }
}

/// `name` is `<run>/<step>`, or a step of the latest run that has one. A step is named by its id or its agent.
pub async fn find_step(cx: &Context, project: &Project, name: &str) -> Result<(RunState, usize), String> {
    let mut ids = run_ids(cx, project).await;
    ids.retain(|id| !history::is_contender(id));
    let names_run = |id: &str, typed: &str| typed.len() >= 4 && id.ends_with(typed);
    let in_run = name.split_once('/').filter(|(run, _)| ids.iter().any(|id| names_run(id, run)));
    ids.retain(|id| in_run.is_none_or(|(run, _)| names_run(id, run)));
    let wanted = in_run.map_or(name, |(_, step)| step);
    let mut latest_steps = None;
    for id in ids.iter().take(MAX_SEARCHED) {
        let run = match run_state(cx, project, id).await {
            Ok(run) => run,
            // A file without its first line never held any work.
            Err(HistoryError::Damaged | HistoryError::NotARun) => continue,
            // It may have the step, and an older run's step of that name would be the wrong one.
            Err(error) => {
                return Err(format!("Run {id} cannot be read, because {error}. Name the step as <run>/<id>."));
            }
        };
        match steps_named(&run, wanted)[..] {
            [] => {}
            [at] => return Ok((run, at)),
            ref several => {
                let names = several.iter().map(|&at| format!("{id}/{}", run.header.route.steps[at].id));
                return Err(format!("Several steps fit \"{wanted}\". Name one: {}.", text::short_list(names, 8)));
            }
        }
        let labels = run.header.route.steps.iter().map(RouteStep::label);
        latest_steps.get_or_insert_with(|| format!(" Run {id} has: {}.", text::short_list(labels, 12)));
    }
    Err(format!("No earlier run has a step \"{}\".{}", text::one_line(name, 120), latest_steps.unwrap_or_default()))
}

/// The name of a step with attempts stands for the attempt that was chosen.
fn steps_named(run: &RunState, name: &str) -> Vec<usize> {
    let steps = &run.header.route.steps;
    let fitting = |fits: &dyn Fn(usize) -> bool| Vec::from_iter((0..steps.len()).filter(|&at| fits(at)));
    let counts = |at: usize| run.steps[at].spare.is_none() && steps[at].role != Role::Picker;
    let ways = [
        fitting(&|at| steps[at].id == name),
        fitting(&|at| counts(at) && steps[at].attempt_of().is_some_and(|of| *of == name)),
        fitting(&|at| counts(at) && steps[at].agent == name),
    ];
    ways.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

async fn earlier_step(cx: &Context, project: &Project, run: &RunState, at: usize) -> Result<EarlierStep, String> {
    let name = format!("{} of run {}", run.header.route.steps[at].label(), run.header.id);
    if !run.steps[at].has_ended() {
        return Err(format!("{name} has not ended. Steer it, or wait for its result."));
    }
    let (id, status) = (&run.header.id, run.steps[at].status);
    // The steps after it would go on waiting, and a later resume would know nothing of the new work.
    if matches!(status, Status::Blocked | Status::Paused | Status::Stale) && !run.ledger.has_undos() {
        return Err(format!(
            "{name} is {status}, and not finished. Resume that run with the words: /chalin resume {id} <text>"
        ));
    }
    if run.ledger.has_held() {
        return Err(format!(
            "Run {id} still holds its changes, so its step would go on without them. First use /chalin apply {id}, with --drop if they are not wanted."
        ));
    }
    let stored = journal_of(cx, project, &run.header.id).await?;
    let earlier = stored.to_continue(at, &project.layout);
    earlier.ok_or_else(|| format!("{name} has had no conversation to go on with. Start a new step."))
}
