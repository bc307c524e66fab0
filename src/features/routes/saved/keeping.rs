//! The plan of a run as it was requested, to be run again or written to a file.

use serde_json::{Map, Value};

use crate::base::{json, text};
use crate::features::routes::plan::request::{RouteRequest, StepRequest, Topology};
use crate::features::routes::plan::{Route, RouteStep};
use crate::kernel::context::redact::{MARKER, MASK};

pub fn request_of(route: &Route) -> serde_json::Result<RouteRequest> {
    route.request.as_deref().map_or_else(|| Ok(from_steps(route)), json::read)
}

/// For a run of the first release or of pi-chalin, whose journal has only the steps.
fn from_steps(route: &Route) -> RouteRequest {
    let is_chain = !matches!(route.topology, Topology::Parallel | Topology::Dag | Topology::MemoryOnly);
    let step = |(at, step): (usize, &RouteStep)| {
        let inputs = step.inputs.iter().filter(|&&input| !(is_chain && input + 1 == at));
        StepRequest {
            id: step.id.to_string(),
            agent: step.agent.clone(),
            task: step.task.clone(),
            after: inputs.map(|&input| route.steps[input].id.to_string()).collect(),
            budget: step.budget,
            verify: step.verify.clone(),
            expect_changes: (step.rights.is_writer() && !step.expects_changes).then_some(false),
            ..StepRequest::default()
        }
    };
    RouteRequest {
        task: route.task.clone(),
        topology: route.topology,
        steps: route.steps.iter().enumerate().map(step).collect(),
        risk: route.declared_risk,
        needs_artifacts: route.needs_artifacts,
        feature_id: route.feature_id.clone(),
        background: route.background,
        reason: route.reason.clone(),
        ..RouteRequest::default()
    }
}

/// From a written request to what goes into its file. That lacks what is only about the one run: its reason,
/// and its feature and the steps that it continues, which no teammate has.
pub fn document_to_keep(mut request: Value) -> Value {
    forget_earlier_steps(&mut request);
    let description = text::one_line(request["task"].as_str().unwrap_or_default(), 100);
    let mut document = Map::from_iter([("description".to_owned(), description.into())]);
    if let Value::Object(parameters) = request {
        document.extend(parameters.into_iter().filter(|(name, _)| !["reason", "featureId"].contains(&name.as_str())));
    }
    document.into()
}

fn forget_earlier_steps(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_earlier_steps),
        Value::Object(members) => {
            members.shift_remove("continues");
            members.values_mut().for_each(forget_earlier_steps);
        }
        _ => {}
    }
}

/// Whether a mark stands where a secret was.
pub fn lacks_a_secret(text: &str) -> bool {
    text.contains(MARKER) || text.contains(MASK)
}
