//! `details.route` of a result, in pi-chalin's shape.

use serde::Serialize;

use super::request::{Budget, Risk, Topology};
use super::{Route, RouteStep};
use crate::base::ids::StepId;
use crate::named_enum;

named_enum! {
    pub enum RouteKind {
        MemoryOnly = "memory-only",
        Single = "single-agent",
        Parallel = "multi-agent-parallel",
        Dag = "multi-agent-dag",
        Chain = "multi-agent-chain",
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteDetails {
    kind: RouteKind,
    agents: Vec<String>,
    risk: Risk,
    needs_memory: bool,
    needs_artifacts: bool,
    feature_id: String,
    background: bool,
    reason: String,
    plan: Option<Plan>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Plan {
    Single { agent: String, task: String, budget: Budget },
    Parallel { tasks: Vec<PlannedStep> },
    Dag { stages: Vec<Stage> },
    Chain { steps: Vec<PlannedStep> },
}

#[derive(Serialize)]
struct Stage {
    id: String,
    tasks: Vec<PlannedStep>,
}

#[derive(Serialize)]
struct PlannedStep {
    id: StepId,
    agent: String,
    task: String,
    budget: Budget,
    after: Vec<StepId>,
    verify: Vec<String>,
}

impl Route {
    pub fn kind(&self) -> RouteKind {
        match self.topology {
            Topology::MemoryOnly => RouteKind::MemoryOnly,
            Topology::Single if self.steps.len() == 1 => RouteKind::Single,
            Topology::Parallel => RouteKind::Parallel,
            Topology::Dag => RouteKind::Dag,
            _ => RouteKind::Chain,
        }
    }

    pub fn details(&self) -> RouteDetails {
        RouteDetails {
            kind: self.kind(),
            agents: self.steps.iter().map(|step| step.agent.clone()).collect(),
            risk: self.risk(),
            needs_memory: self.needs_memory,
            needs_artifacts: self.needs_artifacts,
            feature_id: self.feature_id.clone(),
            background: self.background,
            reason: self.reason.clone(),
            plan: self.plan(),
        }
    }

    fn plan(&self) -> Option<Plan> {
        let planned = |step: &RouteStep| PlannedStep {
            id: step.id.clone(),
            agent: step.agent.clone(),
            task: step.task.clone(),
            budget: step.budget,
            after: step.inputs.iter().map(|&input| self.steps[input].id.clone()).collect(),
            verify: step.verify.clone(),
        };
        Some(match self.kind() {
            RouteKind::MemoryOnly => return None,
            RouteKind::Single => {
                let PlannedStep { agent, task, budget, .. } = planned(&self.steps[0]);
                Plan::Single { agent, task, budget }
            }
            RouteKind::Parallel => Plan::Parallel { tasks: self.steps.iter().map(planned).collect() },
            RouteKind::Dag => {
                let stages = (1..).zip(self.stages()).map(|(number, steps)| Stage {
                    id: format!("stage-{number}"),
                    tasks: steps.into_iter().map(planned).collect(),
                });
                Plan::Dag { stages: stages.collect() }
            }
            RouteKind::Chain => Plan::Chain { steps: self.steps.iter().map(planned).collect() },
        })
    }
}
