//! What other extensions are told of a run. The events follow from the fold of its journal, so they
//! say what a report would, and what is replayed on a resume is not told again.

use serde::Serialize;
use serde_json::json;

use super::output::{RunOutput, StepOutput};
use super::state::RunState;
use crate::base::ids::{ModelRef, RunId, StepId};
use crate::features::routes::step::Status;
use crate::features::routes::step::verdict::Verdict;
use crate::host::Host;
use crate::host::events::EmitEvent;
use crate::kernel::context::redact;

/// The manual names every channel and field.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Announcement<'a> {
    RunStarted { run_id: &'a RunId, task: &'a str, resumed: bool, background: bool, steps: Vec<PlannedStep<'a>> },
    StepStarted { run_id: &'a RunId, step: PlannedStep<'a> },
    StepEnded { run_id: &'a RunId, step: StepOutput },
    Verdict { run_id: &'a RunId, step_id: &'a StepId, verdict: Option<Verdict>, fix_rounds: u32, findings: String },
    RunEnded(RunOutput),
}

#[derive(Serialize)]
struct PlannedStep<'a> {
    id: &'a StepId,
    agent: &'a str,
    task: &'a str,
    model: ModelRef,
}

impl<'a> PlannedStep<'a> {
    fn new(state: &'a RunState, at: usize) -> Self {
        let planned = &state.header.route.steps[at];
        let model = state.steps[at].model(planned).model.key();
        Self { id: &planned.id, agent: &planned.agent, task: &planned.task, model }
    }
}

impl Announcement<'_> {
    fn emit(self, host: &Host) {
        let channel = match self {
            Self::RunStarted { .. } => "chalin:run-started",
            Self::StepStarted { .. } => "chalin:step-started",
            Self::StepEnded { .. } => "chalin:step-ended",
            Self::Verdict { .. } => "chalin:verdict",
            Self::RunEnded(_) => "chalin:run-ended",
        };
        let mut data = json!(self);
        redact::json(&mut data);
        host.notify(EmitEvent { channel, data });
    }
}

pub fn run_started(host: &Host, state: &RunState) {
    let route = &state.header.route;
    let started = Announcement::RunStarted {
        run_id: &state.header.id,
        task: &route.task,
        resumed: state.was_resumed,
        background: route.background,
        steps: (0..state.steps.len()).map(|at| PlannedStep::new(state, at)).collect(),
    };
    started.emit(host);
}

pub fn run_ended(host: &Host, state: &RunState) {
    Announcement::RunEnded(RunOutput::new(state)).emit(host);
}

/// Makes a change to the state, and announces the steps that start or end by it.
pub fn announcing_steps(host: &Host, state: &mut RunState, change: impl FnOnce(&mut RunState)) {
    let before: Vec<Status> = state.steps.iter().map(|step| step.status).collect();
    change(state);
    for (at, was) in before.into_iter().enumerate() {
        if state.steps[at].status != was {
            announce_step(host, state, at);
        }
    }
}

fn announce_step(host: &Host, state: &RunState, at: usize) {
    let run_id = &state.header.id;
    let planned = &state.header.route.steps[at];
    let step = &state.steps[at];
    if step.status == Status::Running {
        Announcement::StepStarted { run_id, step: PlannedStep::new(state, at) }.emit(host);
    } else if step.has_ended() {
        Announcement::StepEnded { run_id, step: StepOutput::new(state, at) }.emit(host);
    }
    if planned.is_review && step.status == Status::Complete {
        let verdict = Announcement::Verdict {
            run_id,
            step_id: &planned.id,
            verdict: step.review.verdict,
            fix_rounds: step.review.rounds,
            findings: step.review.open_findings.clone().unwrap_or_default(),
        };
        verdict.emit(host);
    }
}
