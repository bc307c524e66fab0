//! pi-chalin's run files, read as journals. They hold what each step answered, and none of its turns.

use std::rc::Rc;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::journal::{Header, Line, Record, VERSION};
use crate::base::ids::{RunId, StepId};
use crate::base::json;
use crate::features::routes::plan::checked::MAX_STEPS;
use crate::features::routes::plan::gate::{Action, Approval};
use crate::features::routes::plan::request::{Budget, Risk, Topology};
use crate::features::routes::plan::{Route, RouteStep};
use crate::features::routes::step::{Ending, Status, StepEvent};
use crate::host::session::ProcessId;

pub const EXTENSION: &str = ".json";

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn time(value: &Value) -> Option<u64> {
    Some(humantime::parse_rfc3339_weak(value.as_str()?).ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
}

/// Nothing for a file that is no run.
pub fn read(id: &str, file: &Value) -> Option<(Header, Vec<Line>)> {
    let stored = file["steps"].as_array().filter(|steps| steps.len() <= MAX_STEPS)?;
    let old = &file["route"];
    let topology = match old["kind"].as_str()? {
        "multi-agent-parallel" => Topology::Parallel,
        "multi-agent-dag" => Topology::Dag,
        _ => Topology::Chain,
    };
    let step = |(at, (step, inputs)): (usize, (&Value, Vec<usize>))| RouteStep {
        id: StepId::new(step["id"].as_str().map_or_else(|| format!("step-{}", at + 1), str::to_owned)),
        task: text(&step["task"]),
        inputs,
        agent: text(&step["agent"]),
        resolved_agent: text(&step["agent"]),
        budget: Budget::parse(&text(&step["budget"])).unwrap_or_default(),
        expects_changes: true,
        ..RouteStep::default()
    };
    let steps: Vec<RouteStep> = stored.iter().zip(inputs(topology, old, stored.len())).enumerate().map(step).collect();
    let route = Route {
        // The file does not keep the overall task.
        task: steps.first().map_or_else(|| text(&old["reason"]), |step| step.task.clone()),
        topology,
        reason: text(&old["reason"]),
        declared_risk: Risk::parse(&text(&old["risk"])).unwrap_or(Risk::Medium),
        needs_memory: old["needsMemory"] == true,
        needs_artifacts: old["needsArtifacts"] == true,
        steps,
        ..Route::default()
    };
    let at = time(&file["startedAt"]).unwrap_or(0);
    let approval = Approval::new(Action::Allow, "pi-chalin started it.");
    let process = ProcessId { machine: String::new(), pid: 0 };
    let header = Header {
        version: VERSION,
        id: RunId::new(id),
        at,
        process,
        route,
        approval,
        user_message: String::new(),
        excerpt: Default::default(),
        folder: None,
        tree: None,
    };
    Some((header, stored.iter().enumerate().flat_map(|(position, step)| lines(position, step, at)).collect()))
}

/// Each layer of steps waits for the one before it.
fn inputs(topology: Topology, route: &Value, count: usize) -> Vec<Vec<usize>> {
    let stages = route["plan"]["stages"].as_array().into_iter().flatten();
    let staged: Vec<usize> = stages.map(|stage| stage["tasks"].as_array().map_or(0, Vec::len)).collect();
    let layers = match topology {
        Topology::Parallel => vec![count],
        Topology::Dag if staged.iter().sum::<usize>() == count => staged,
        _ => vec![1; count],
    };
    let mut inputs = Vec::new();
    let mut previous = 0..0;
    for size in layers.into_iter().filter(|&size| size > 0) {
        inputs.extend(std::iter::repeat_n(previous.clone().collect(), size));
        previous = previous.end..inputs.len();
    }
    inputs
}

fn lines(position: usize, step: &Value, run_started_at: u64) -> Vec<Line> {
    let started_at = time(&step["startedAt"]).unwrap_or(run_started_at);
    let ended_at = time(&step["endedAt"]).unwrap_or(started_at);
    let record = |at, event: StepEvent| Line::Record(Record { at, step: position, event: event.into() });
    let ending = match Status::parse(&text(&step["status"])) {
        Some(Status::Complete) => Ending::complete(),
        Some(status @ (Status::Failed | Status::Paused | Status::BudgetCapped)) => {
            Ending::unfinished(status, step["error"].as_str().unwrap_or("pi-chalin gave no reason"))
        }
        _ => return Vec::new(),
    };
    let mut said = text(&step["output"]["text"]);
    let handoff = text(&step["output"]["handoff"]);
    if !said.contains(&handoff) {
        said = format!("{said}\n\n## Handoff\n{handoff}");
    }
    let mut lines = vec![record(started_at, StepEvent::Continued)];
    if ending.status == Status::Complete
        && let Ok(reply) = json::read(&json!({ "role": "assistant", "content": [{ "type": "text", "text": said }] }))
    {
        lines.push(record(ended_at, StepEvent::Reply { message: Rc::new(reply), charge: None }));
    }
    lines.push(record(ended_at, StepEvent::Ended(ending)));
    lines
}
