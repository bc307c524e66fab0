//! A run as scripts and other extensions get it. It is smaller than `details`, and the manual names every field.
//! The comments on fields are what a model reads when a script looks the type up.

use schemars::JsonSchema;
use serde::Serialize;

use super::state::RunState;
use super::verdicts;
use crate::base::text;
use crate::features::routes::step::Status;
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::features::routes::step::verdict::Verdict;
use crate::features::workspace::changes::Changes;

#[derive(Serialize, JsonSchema)]
pub struct RouteOutput {
    #[serde(flatten)]
    pub run: RunOutput,
    /// The result as text, which also says why nothing ran
    pub report: String,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunOutput {
    /// Null if nothing ran
    run_id: Option<String>,
    /// Only "complete" means done
    #[schemars(schema_with = "run_statuses")]
    #[serde(serialize_with = "status_or_not_run")]
    status: Option<Status>,
    /// The worst of its reviewers' verdicts
    verdict: Option<Verdict>,
    steps: Vec<StepOutput>,
    changed_files: Vec<String>,
    cost_usd: f64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepOutput {
    id: String,
    agent: String,
    #[schemars(schema_with = "step_statuses")]
    status: Status,
    /// Its whole final message
    answer: String,
    /// Why it is not complete, or what it asks if it is blocked
    problem: Option<String>,
    verdict: Option<Verdict>,
    checks: Vec<CheckOutput>,
    /// Why its passed checks may prove little
    doubts: Vec<String>,
    changed_files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct CheckOutput {
    command: String,
    status: CheckStatus,
}

const NOT_RUN: &str = "not-run";

fn status_or_not_run<S: serde::Serializer>(status: &Option<Status>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.map_or(NOT_RUN, Status::name))
}

fn run_statuses(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let names = [Status::NAMES, &[NOT_RUN]].concat();
    schemars::json_schema!({ "type": "string", "enum": names })
}

/// The derived schema would bring along the comments on `Status`, which are not for a model.
fn step_statuses(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let names = Status::NAMES;
    schemars::json_schema!({ "type": "string", "enum": names })
}

impl RunOutput {
    pub fn new(state: &RunState) -> Self {
        Self {
            run_id: Some(state.header.id.to_string()),
            status: Some(state.status()),
            verdict: verdicts::overall(state).flatten(),
            steps: (0..state.steps.len()).map(|at| StepOutput::new(state, at)).collect(),
            changed_files: paths(&state.changes),
            cost_usd: state.usage().cost.total,
        }
    }
}

impl StepOutput {
    pub fn new(state: &RunState, at: usize) -> Self {
        let planned = &state.header.route.steps[at];
        let step = &state.steps[at];
        // What a check says of the merged tree counts, once it has run there.
        let latest = |check: Check| CheckOutput {
            status: step.rechecks.get(&check.command).map_or(check.status, |recheck| recheck.status),
            command: check.command,
        };
        Self {
            id: planned.id.to_string(),
            agent: planned.agent.clone(),
            status: step.status,
            answer: text::printable(&step.final_message().text),
            problem: step.problem.as_deref().map(text::printable),
            verdict: verdicts::of_step(step),
            checks: step.checks_of(planned).into_iter().map(latest).collect(),
            doubts: step.doubts.iter().map(|doubt| doubt.describe()).collect(),
            changed_files: paths(&step.changes),
        }
    }
}

fn paths(changes: &Changes) -> Vec<String> {
    changes.files.keys().cloned().collect()
}
