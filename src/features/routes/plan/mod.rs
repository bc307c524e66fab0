//! From a request to a checked, staffed and approved route. Nothing here calls a model or a tool.

pub(crate) mod checked;
mod contenders;
mod describe;
pub(crate) mod details;
mod expansion;
pub(crate) mod gate;
pub(crate) mod graph;
mod order;
pub mod request;
pub(crate) mod revision;
mod staffing;

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::contenders::Contender;
pub use self::order::Order;
use self::request::{Budget, Risk, Topology};
pub use self::staffing::{Resources, RouteError, Staff};
use crate::base::ids::{RunId, StepId};
use crate::features::agents::StartingPoint;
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
    /// Early journals lack this.
    #[serde(default)]
    pub hold: Hold,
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
    /// The request that it was made from, to be saved or run again. Early journals lack this.
    #[serde(default)]
    pub request: Option<Rc<Value>>,
    /// What the user changed at the approval, as clauses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<String>,
    /// For a route that is a part of a comparison.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contender: Option<Contender>,
    /// Whether the user has opened its plan at the approval. Then only their answer starts it.
    #[serde(skip)]
    pub was_opened: bool,
    /// Whether the primary agent has asked for it, and so can be told why it is declined.
    #[serde(skip)]
    pub is_from_agent: bool,
    /// Whether the last look at the tree found that writers can have no worktrees.
    #[serde(skip)]
    pub takes_turns: bool,
    /// A clause on the calls of its steps that other extensions will not see, if there are such.
    #[serde(skip)]
    pub unseen_calls: Option<String>,
    /// A clause on the hooks of other extensions that its model requests will skip, if there are such.
    #[serde(skip)]
    pub skipped_hooks: Option<String>,
    /// Which protection its steps' commands have. Empty if they run none.
    #[serde(skip)]
    pub protection: String,
    /// Whether the host that last staffed the route cannot start processes.
    #[serde(skip)]
    pub lacks_processes: bool,
    /// How its changes would be held, if the user is to be offered that.
    #[serde(skip)]
    pub offered_hold: Hold,
    /// The steps whose checks were not asked for, but are the project's tests.
    #[serde(skip)]
    pub proposed_for: Vec<usize>,
    /// The models that it names, and whose providers the user has not chosen.
    #[serde(skip)]
    pub foreign_models: Vec<String>,
}

/// Whether a route's changes wait for the user.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hold {
    #[default]
    No,
    /// Steps work in worktrees, and merge into a tree that only the store has.
    Apart,
    /// On a host without processes, steps work in the tree, and their changes are taken out when the run stops.
    TakenOut,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    #[default]
    Plain,
    /// One of several runs of the step `of`, of which one is merged.
    Attempt { of: StepId, number: u32 },
    /// It chooses among its inputs, which are attempts.
    Picker,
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
    /// Early journals lack this field and those below it.
    #[serde(default)]
    pub role: Role,
    /// Whether it declares a verdict.
    #[serde(default)]
    pub is_review: bool,
    /// Whether the request has told it to declare none, whatever its agent.
    #[serde(default)]
    pub withholds_verdict: bool,
    /// How often a review's findings go back to the writers.
    #[serde(default)]
    pub fix_rounds: u32,
    /// The tier or model that the request named.
    #[serde(default)]
    pub wanted_model: Option<String>,
    /// As the request says, or else the agent's file.
    #[serde(default)]
    pub context: Option<StartingPoint>,
    #[serde(default)]
    pub continues: Option<EarlierStep>,
}

/// The step of an earlier run in whose conversation a step goes on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EarlierStep {
    pub run: RunId,
    pub id: StepId,
    /// Its position in that run.
    pub at: usize,
    pub resolved_agent: String,
    /// The key under which the provider has cached the conversation.
    pub cache_key: String,
    /// The working folder that the conversation's system prompt names. That prompt must stay as it is, for the cache.
    pub prompt_folder: Option<String>,
    /// The trees whose paths the conversation uses.
    pub former_trees: Vec<String>,
    /// Whether a marker stands for a secret in the conversation.
    pub has_lost_secrets: bool,
}

impl std::fmt::Display for EarlierStep {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.run, self.id)
    }
}

impl RouteStep {
    pub fn gets_conversation(&self) -> bool {
        self.context == Some(StartingPoint::Conversation) && self.role != Role::Picker
    }

    /// The id that the request gave to this step and the other attempts at it.
    pub fn attempt_of(&self) -> Option<&StepId> {
        if let Role::Attempt { of, .. } = &self.role { Some(of) } else { None }
    }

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

    /// The step that chooses between this attempt and its rivals.
    pub fn picker_of(&self, at: usize) -> Option<usize> {
        self.steps.iter().position(|step| step.role == Role::Picker && step.inputs.contains(&at))
    }

    /// The other attempts at the same step.
    pub fn rivals_of(&self, at: usize) -> impl Iterator<Item = usize> {
        let attempts = self.picker_of(at).map_or(&[][..], |picker| &self.steps[picker].inputs);
        attempts.iter().copied().filter(move |&other| other != at)
    }

    /// Whether this step works in a worktree, where there can be one.
    pub fn wants_worktree(&self, at: usize, order: &Order, max_concurrency: usize) -> bool {
        let step = &self.steps[at];
        if !step.rights.is_writer() {
            // The files that it is to see are not those of the main tree.
            let sees_other_files = self.is_contender() || order.writers_before(at).next().is_some();
            return self.hold == Hold::Apart && step.role != Role::Picker && sees_other_files;
        }
        let is_beside_others = max_concurrency > 1 && order.writes_beside_others(at);
        is_beside_others || self.background || self.hold == Hold::Apart || step.attempt_of().is_some()
    }

    pub fn has_attempts(&self) -> bool {
        self.steps.iter().any(|step| step.attempt_of().is_some())
    }

    /// The writers that no other writer comes after, and whose checks therefore see the finished work.
    pub fn last_writers(&self) -> Vec<usize> {
        let order = Order::new(&self.steps);
        let is_last = |at: &usize| order.writers().all(|later| !order.waits_for(later, *at));
        order.writers().filter(is_last).collect()
    }

    /// Makes the project's tests the checks of the last writers that have none.
    pub fn propose_checks(&mut self, commands: &[String]) {
        if !commands.is_empty() {
            self.proposed_for = self.unchecked_writers();
            self.proposed_for.iter().for_each(|&at| self.steps[at].verify = commands.into());
        }
    }

    /// The last writers without checks that could run the project's tests themselves.
    pub fn unchecked_writers(&self) -> Vec<usize> {
        let is_unchecked =
            |step: &RouteStep| step.verify.is_empty() && step.expects_changes && step.rights.shell() == Shell::Full;
        self.last_writers().into_iter().filter(|&at| is_unchecked(&self.steps[at])).collect()
    }

    pub fn drop_proposed_checks(&mut self) {
        std::mem::take(&mut self.proposed_for).into_iter().for_each(|at| self.steps[at].verify.clear());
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
