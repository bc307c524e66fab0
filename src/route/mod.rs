//! From a request to a checked, staffed and approved route. Nothing here calls a model or a tool.

mod describe;
pub mod gate;
mod order;
pub mod plan;
pub mod request;

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use self::order::Order;
use self::plan::{Plan, PlanError};
use self::request::{Budget, Risk, RouteRequest, Topology};
use crate::agents::rights::{Concern, Rights, Tool};
use crate::agents::{Agent, Catalog, UnknownAgent};
use crate::base::{sha256, text};
use crate::config::Config;
use crate::config::environment::Environment;
use crate::host::models::Models;
use crate::host::tools::Tools;
use crate::model::ModelChoice;

const RESOLVER: &str = "conflict-resolver";

#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("Step \"{0}\": {1}")]
    UnknownAgent(String, UnknownAgent),
    #[error("No model is available for {0}. The user can choose one with /model, or add credentials with /login.")]
    NoModel(String),
}

/// What was approved. It heads the run's journal, so it is a stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub task: String,
    pub topology: Topology,
    pub reason: String,
    pub declared_risk: Risk,
    pub needs_memory: bool,
    pub needs_artifacts: bool,
    /// Their `inputs` are in range and form no cycle.
    pub steps: Vec<RouteStep>,
    /// Who settles a conflict, if writers may run at once.
    #[serde(default)]
    pub resolver: Option<RouteStep>,
    /// The tools for changing things that a writer gets although the primary agent lacks them.
    pub beyond_primary: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteStep {
    pub id: String,
    pub task: String,
    /// The steps that it waits for, by position.
    pub inputs: Vec<usize>,
    /// As the request named it.
    pub agent: String,
    /// With its scope.
    pub resolved_agent: String,
    /// The hash of the agent's prompt, which tells whether its file has changed since.
    pub prompt_hash: String,
    pub rights: Rights,
    pub model: ModelChoice,
    pub budget: Budget,
    pub max_tool_calls: u32,
    #[serde(default)]
    pub verify: Vec<String>,
    #[serde(default)]
    pub expects_changes: bool,
}

impl RouteStep {
    /// All that is done in its name, its checks included.
    pub fn reach(&self) -> Rights {
        if self.verify.is_empty() { self.rights.clone() } else { self.rights.with_checks() }
    }

    pub fn label(&self) -> String {
        format!("{} ({})", self.id, self.agent)
    }
}

/// What a route is staffed from.
pub struct Resources<'a> {
    pub catalog: &'a Catalog,
    pub config: &'a Config,
    pub environment: &'a Environment,
    pub models: &'a Models,
    pub tools: &'a Tools,
}

impl Route {
    /// The route, the agent of each step, and last the resolver's.
    pub fn new(request: RouteRequest, resources: &Resources) -> Result<(Self, Vec<Rc<Agent>>), RouteError> {
        let Plan { steps, mut warnings } = Plan::check(&request)?;
        let find = |step: &plan::PlanStep| {
            resources
                .catalog
                .find(&step.agent)
                .cloned()
                .map_err(|error| RouteError::UnknownAgent(step.id.clone(), error))
        };
        let mut agents: Vec<Rc<Agent>> = steps.iter().map(find).collect::<Result<_, _>>()?;
        let steps: Vec<RouteStep> = steps
            .into_iter()
            .zip(&agents)
            .map(|(step, agent)| staff(step, agent, resources, &mut warnings))
            .collect::<Result<_, _>>()?;
        let order = Order::new(&steps);
        let may_conflict = (0..steps.len()).any(|at| order.writes_beside_others(at));
        let resolver = resources.catalog.get(RESOLVER).filter(|_| may_conflict).and_then(|agent| {
            agents.push(agent.clone());
            let step = plan::PlanStep { id: "resolver".into(), agent: RESOLVER.into(), ..plan::PlanStep::default() };
            staff(step, agent, resources, &mut warnings).ok()
        });
        let route = Self {
            resolver,
            beyond_primary: beyond_primary(&steps, resources.tools),
            task: request.task,
            topology: request.topology,
            reason: request.reason,
            declared_risk: request.risk,
            needs_memory: request.needs_memory,
            needs_artifacts: request.needs_artifacts,
            steps,
            warnings,
        };
        Ok((route, agents))
    }

    pub fn has_writer(&self) -> bool {
        self.steps.iter().any(|step| step.rights.is_writer())
    }

    /// The higher of what was declared and what the agents can do.
    pub fn risk(&self) -> Risk {
        self.declared_risk.max(if self.has_writer() { Risk::Medium } else { Risk::Low })
    }
}

fn beyond_primary(steps: &[RouteStep], tools: &Tools) -> Vec<String> {
    let lacks = |tool: &str| tools.inactive.iter().any(|name| name == tool);
    let changing = [Tool::Bash, Tool::Edit, Tool::Write].map(Tool::name);
    let reaches: Vec<Rights> = steps.iter().map(RouteStep::reach).collect();
    let writers = || reaches.iter().filter(|rights| rights.is_writer());
    // Other extensions' tools are often inactive until they are needed, so they count only for an agent that cannot write.
    let others: BTreeSet<&str> = writers().flat_map(|rights| &rights.other_tools).map(String::as_str).collect();
    let others = others.into_iter().filter(|_| changing.iter().all(|tool| lacks(tool)));
    let used = changing.into_iter().filter(|tool| writers().any(|rights| rights.grants(tool))).chain(others);
    used.filter(|tool| lacks(tool)).map(str::to_owned).collect()
}

fn staff(
    step: plan::PlanStep,
    agent: &Agent,
    resources: &Resources,
    warnings: &mut Vec<String>,
) -> Result<RouteStep, RouteError> {
    let mut own_warnings = agent.warnings.clone();
    let model = agent.choose_model(resources.config, resources.environment, resources.models, &mut own_warnings);
    let (rights, missing) =
        agent.rights.on_host(&resources.tools.available.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>());
    if !missing.is_empty() {
        own_warnings.push(format!(
            "It names tools that are not available here: {}.",
            text::one_line(&text::short_list(missing, 8), 300)
        ));
    }
    if step.expect_changes == Some(true) && !rights.is_writer() {
        own_warnings.push("It cannot change files, so expectChanges is ignored.".into());
    }
    for warning in own_warnings.iter().map(|warning| format!("{}: {warning}", agent.qualified_name())) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    Ok(RouteStep {
        model: model.ok_or_else(|| RouteError::NoModel(step.agent.clone()))?,
        id: step.id,
        task: step.task,
        inputs: step.inputs,
        agent: step.agent,
        resolved_agent: agent.qualified_name(),
        prompt_hash: sha256(&agent.body),
        max_tool_calls: tool_call_limit(agent.concern, &rights, step.budget),
        expects_changes: rights.is_writer() && step.expect_changes.unwrap_or(true),
        verify: step.verify,
        rights,
        budget: step.budget,
    })
}

fn tool_call_limit(concern: Concern, rights: &Rights, budget: Budget) -> u32 {
    let normal = match concern {
        Concern::Planning => 25,
        Concern::Review => 50,
        Concern::Research | Concern::ContextBuilding => 60,
        Concern::Implementation => 80,
        _ if rights.is_writer() => 80,
        _ => 40,
    };
    match budget {
        Budget::Tight => normal / 2,
        Budget::Normal => normal,
        Budget::Deep => normal * 2,
        Budget::Extended => normal * 4,
    }
}
