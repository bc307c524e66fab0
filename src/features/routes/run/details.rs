//! The `details` of a route's result, which programs read and sessions store. They extend pi-chalin's.

use serde::Serialize;

use super::state::{RunState, StepState};
use super::verdicts;
use crate::base::ids::{ModelRef, RunId, StepId};
use crate::base::text;
use crate::features::routes::plan::details::RouteDetails;
use crate::features::routes::plan::gate::Approval;
use crate::features::routes::plan::{Route, RouteStep};
use crate::features::routes::step::Status;
use crate::features::routes::step::citations::Citation;
use crate::features::routes::step::doubt::Doubt;
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::features::routes::step::verdict::Verdict;
use crate::features::workspace::changes::{Change, Changes};
use crate::host::message::Usage;
use crate::host::models::Thinking;

const HANDOFF_BYTES: usize = 4_000;
const MOST_COMMANDS: usize = 50;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultDetails {
    route: RouteDetails,
    approval: Approval,
    pub memories_used: usize,
    diagnostics: Vec<String>,
    /// Why the gate stopped the route, in words for the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<RunDetails>,
}

/// What a host is told while the run goes on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProgressDetails {
    memories_used: usize,
    run: RunDetails,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunDetails {
    id: RunId,
    task: String,
    status: Status,
    logs_path: String,
    metrics: Metrics,
    steps: Vec<StepDetails>,
    changed_files: Vec<ChangedFile>,
    unpinned_files: Vec<ChangedFile>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    duration_ms: u64,
    tool_calls: usize,
    usage: Usage,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepDetails {
    id: StepId,
    agent: String,
    status: Status,
    model: ModelRef,
    thinking_level: Thinking,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    review: Option<ReviewDetails>,
    #[serde(flatten)]
    attempt: Option<AttemptDetails>,
    /// The attempt that this step has chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    picked: Option<StepId>,
    doubts: Vec<Doubt>,
    /// Only in a result, and only of a step that has begun.
    #[serde(flatten)]
    work: Option<StepWork>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewDetails {
    verdict: Option<Verdict>,
    /// How often its findings have gone back.
    fix_rounds: u32,
    /// The writers that they have gone back to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sent_back: Vec<StepId>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AttemptDetails {
    attempt_of: StepId,
    chosen: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepWork {
    handoff: String,
    changed_files: Vec<ChangedFile>,
    commands: Vec<CommandDetails>,
    checks: Vec<CheckDetails>,
    checks_after_merge: Vec<CheckDetails>,
    citations: Vec<Citation>,
    isolated: bool,
    unmerged: Option<UnmergedWork>,
}

#[derive(Serialize)]
struct ChangedFile {
    path: String,
    change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    added: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CommandDetails {
    command: String,
    exit_code: Option<i32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CheckDetails {
    command: String,
    status: CheckStatus,
    exit_code: Option<i32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UnmergedWork {
    worktree: Option<String>,
    patch: Option<String>,
    changed_files: Vec<ChangedFile>,
}

impl ResultDetails {
    pub fn without_run(route: &Route, approval: &Approval) -> Self {
        Self {
            route: route.details(),
            approval: approval.clone(),
            memories_used: 0,
            diagnostics: route.warnings.clone(),
            refusal: None,
            run: None,
        }
    }

    pub fn of_run(state: &RunState, diagnostics: Vec<String>) -> Self {
        let steps = state.each_step().enumerate().map(|(at, (planned, step))| StepDetails {
            work: step.started_at.map(|_| StepWork::new(planned, step)),
            ..StepDetails::new(state, at)
        });
        Self {
            memories_used: state.recalled.len(),
            diagnostics,
            run: Some(RunDetails::new(state, steps.collect())),
            ..Self::without_run(&state.header.route, &state.header.approval)
        }
    }
}

impl ProgressDetails {
    pub fn new(state: &RunState) -> Self {
        let steps = (0..state.steps.len()).map(|at| StepDetails::new(state, at));
        Self { memories_used: state.recalled.len(), run: RunDetails::new(state, steps.collect()) }
    }
}

impl RunDetails {
    fn new(state: &RunState, steps: Vec<StepDetails>) -> Self {
        let unpinned = state.changes.unpinned.iter().map(|(path, change)| ChangedFile::new(path, *change, None));
        Self {
            id: state.header.id.clone(),
            task: text::one_line(&state.header.route.task, 200),
            status: state.status(),
            logs_path: state.path.clone(),
            metrics: Metrics::new(state),
            steps,
            changed_files: ChangedFile::all(&state.changes),
            unpinned_files: unpinned.collect(),
        }
    }
}

impl Metrics {
    pub fn new(state: &RunState) -> Self {
        let tool_calls = state.steps.iter().map(|step| step.tool_calls).sum();
        Self { duration_ms: state.duration_ms(), tool_calls, usage: state.usage() }
    }
}

impl StepDetails {
    fn new(state: &RunState, at: usize) -> Self {
        let planned = &state.header.route.steps[at];
        let step = &state.steps[at];
        let chosen = state.choice_of(at).is_some_and(|choice| choice.winner == at);
        Self {
            review: planned.is_review.then(|| ReviewDetails {
                verdict: verdicts::of_step(step),
                fix_rounds: step.review.rounds,
                sent_back: step
                    .review
                    .sent_back
                    .iter()
                    .map(|&writer| state.header.route.steps[writer].id.clone())
                    .collect(),
            }),
            attempt: planned.attempt_of().map(|id| AttemptDetails { attempt_of: id.clone(), chosen }),
            picked: step.choice.map(|choice| state.header.route.steps[choice.winner].id.clone()),
            doubts: step.doubts.clone(),
            id: planned.id.clone(),
            agent: planned.agent.clone(),
            status: step.status,
            model: step.model(planned).model.key(),
            thinking_level: step.model(planned).thinking,
            error: step.problem.clone(),
            work: None,
        }
    }
}

impl StepWork {
    fn new(planned: &RouteStep, step: &StepState) -> Self {
        let latest = step.commands[step.commands.len().saturating_sub(MOST_COMMANDS)..].iter();
        let check =
            |it: &Check| CheckDetails { command: it.command.clone(), status: it.status, exit_code: it.exit_code };
        let unmerged = step.unmerged.as_ref().map(|it| UnmergedWork {
            worktree: (!it.worktree.is_empty()).then(|| it.worktree.clone()),
            patch: it.patch_file.clone(),
            changed_files: ChangedFile::all(&it.changes),
        });
        Self {
            handoff: text::clip_middle(&step.final_message().handoff, HANDOFF_BYTES).into(),
            changed_files: ChangedFile::all(&step.changes),
            commands: latest
                .map(|it| CommandDetails { command: it.text.clone(), exit_code: it.own_exit_code() })
                .collect(),
            checks: step.checks_of(planned).iter().map(check).collect(),
            checks_after_merge: step.rechecks.values().map(check).collect(),
            citations: step.citations.clone(),
            isolated: step.worktree.is_some(),
            unmerged,
        }
    }
}

impl ChangedFile {
    fn new(path: &str, change: Change, lines: Option<[u64; 2]>) -> Self {
        let (added, removed) = lines.map(|[added, removed]| (added, removed)).unzip();
        Self { path: path.into(), change, added, removed }
    }

    fn all(changes: &Changes) -> Vec<Self> {
        changes.files.iter().map(|(path, change)| Self::new(path, *change, changes.lines.get(path).copied())).collect()
    }
}
