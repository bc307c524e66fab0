//! The changes that the user can make to a plan at its approval.

use super::checked::{Plan, PlanError};
use super::request::{RouteRequest, StepRequest};
use crate::base::text;

/// A request in which every step has its id and names all its inputs, so that no change shifts another step.
#[derive(Clone)]
pub struct Revision {
    pub request: RouteRequest,
    /// What the user has changed, as clauses for the primary agent.
    pub changes: Vec<String>,
}

impl Revision {
    pub fn new(mut request: RouteRequest) -> Result<Self, PlanError> {
        let plan = Plan::check(&request)?;
        let staged: Vec<StepRequest> =
            std::mem::take(&mut request.stages).into_iter().flat_map(|it| it.tasks).collect();
        if plan.uses_stages {
            request.steps = staged;
        }
        for (step, planned) in request.steps.iter_mut().zip(&plan.steps) {
            step.id = planned.id.to_string();
            step.after = planned.inputs.iter().map(|&input| plan.steps[input].id.to_string()).collect();
        }
        Ok(Self { request, changes: Vec::new() })
    }

    pub fn set_task(&mut self, at: usize, task: &str) {
        let (step, task) = (&mut self.request.steps[at], task.trim());
        if step.task.trim() == task {
            return;
        }
        // Or the step would still be told its former task, as the overall one.
        if self.request.task == step.task {
            self.request.task = task.into();
        }
        step.task = task.into();
        self.changes.push(format!("gave {} this task: \"{}\"", step.id, text::one_line(task, 2_000)));
    }

    pub fn set_overall_task(&mut self, task: &str) {
        if self.request.task.trim() != task.trim() {
            self.request.task = task.trim().into();
            self.changes.push(format!("made this the overall task: \"{}\"", text::one_line(task, 2_000)));
        }
    }

    /// Nothing stands for the agent's own model.
    pub fn set_model(&mut self, at: usize, model: Option<String>) {
        let step = &mut self.request.steps[at];
        self.changes.push(format!("put {} on {}", step.id, model.as_deref().unwrap_or("its agent's own model")));
        step.model = Vec::from_iter(model);
    }

    /// The steps that waited for it wait for its inputs.
    pub fn drop_step(&mut self, at: usize) {
        let dropped = self.request.steps.remove(at);
        for step in self.request.steps.iter_mut().filter(|step| step.after.contains(&dropped.id)) {
            step.after.retain(|id| *id != dropped.id);
            step.after.extend(dropped.after.iter().cloned());
        }
        self.changes.push(format!("dropped {} (\"{}\")", dropped.id, text::one_line(&dropped.task, 200)));
    }
}
