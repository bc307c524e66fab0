//! From a request to a checked, staffed and approved route. Nothing here calls a model or a tool.

pub(crate) mod checked;
mod describe;
pub(crate) mod details;
pub(crate) mod gate;
pub(crate) mod graph;
mod order;
pub mod request;
mod staffing;

use serde::{Deserialize, Serialize};

pub use self::order::Order;
use self::request::{Budget, Risk, Topology};
pub use self::staffing::{Resources, RouteError, Staff};
use crate::base::ids::StepId;
use crate::features::agents::rights::{Rights, Shell};
use crate::features::routes::step::limits::Limits;
use crate::kernel::model::{Amount, ModelChoice};

/// What was approved. It heads the run's journal, so it is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub task: String,
    pub topology: Topology,
    pub reason: String,
    pub declared_risk: Risk,
    pub needs_memory: bool,
    pub needs_artifacts: bool,
    /// The feature that the route belongs to. Empty if there is none.
    pub feature_id: String,
    pub background: bool,
    /// The most that the whole run may spend.
    pub limit: Amount,
    /// The steps' `inputs` are in range and form no cycle.
    pub steps: Vec<RouteStep>,
    /// Who settles a conflict, if writers may run at once.
    pub resolver: Option<RouteStep>,
    /// The tools for changing things that a writer gets although the primary agent lacks them.
    pub beyond_primary: Vec<String>,
    pub warnings: Vec<String>,
    /// Sentences on this tree that the user should read before approving.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
    /// Whether the last look at the tree found that writers can have no worktrees.
    #[serde(skip)]
    pub takes_turns: bool,
    /// A clause on the calls of its steps that other extensions will not see, if there are such.
    #[serde(skip)]
    pub unseen_calls: Option<String>,
    /// Which protection its steps' commands have. Empty if they run none.
    #[serde(skip)]
    pub protection: String,
    /// Whether the host that last staffed the route cannot start processes.
    #[serde(skip)]
    pub lacks_processes: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteStep {
    pub id: StepId,
    pub task: String,
    /// The steps that it waits for, by position.
    pub inputs: Vec<usize>,
    /// The agent, as the request named it.
    pub agent: String,
    /// The agent's name with its scope, such as `built-in/scout`.
    pub resolved_agent: String,
    /// The hash of the agent's prompt, which tells whether its file has changed since.
    pub prompt_hash: String,
    pub rights: Rights,
    pub model: ModelChoice,
    /// The models to change to, in order, when `model` has no credit or allowance left. Early journals lack this.
    #[serde(default)]
    pub fallbacks: Vec<ModelChoice>,
    pub budget: Budget,
    #[serde(flatten)]
    pub limits: Limits,
    pub verify: Vec<String>,
    pub expects_changes: bool,
}

impl RouteStep {
    /// The step's rights, plus those that its checks need.
    pub fn reach(&self) -> Rights {
        if self.verify.is_empty() { self.rights.clone() } else { self.rights.with_checks() }
    }

    pub fn why_not_isolated(&self) -> Option<&'static str> {
        (!self.rights.other_tools.is_empty()).then_some("other extensions' tools cannot be moved to a worktree")
    }

    /// Whether an approval of one covers the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.resolved_agent, &self.prompt_hash, &self.rights)
            == (&other.resolved_agent, &other.prompt_hash, &other.rights)
    }

    pub fn label(&self) -> String {
        format!("{} ({})", self.id, self.agent)
    }
}

impl Route {
    /// Whether the steps form a graph that can be run. A stored route may have been edited.
    pub fn is_well_formed(&self) -> bool {
        self.steps.len() <= checked::MAX_STEPS && Order::new(&self.steps).steps.len() == self.steps.len()
    }

    /// Only these steps, for the gate to judge what is left of a run.
    pub fn part(&self, kept: &[usize]) -> Self {
        let step = |&at: &usize| {
            let inputs = self.steps[at].inputs.iter().filter_map(|input| kept.iter().position(|it| it == input));
            RouteStep { inputs: inputs.collect(), ..self.steps[at].clone() }
        };
        Self { steps: kept.iter().map(step).collect(), ..self.clone() }
    }

    pub fn runs_commands(&self) -> bool {
        self.steps.iter().any(|step| step.reach().shell() != Shell::None)
    }

    pub fn has_writer(&self) -> bool {
        self.steps.iter().any(|step| step.rights.is_writer())
    }

    /// The higher of what was declared and what the agents can do.
    pub fn risk(&self) -> Risk {
        self.declared_risk.max(if self.has_writer() { Risk::Medium } else { Risk::Low })
    }
}
