//! The routes of a comparison: an earlier run's plan once more, and one plain agent with the same task and checks.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Hold, Order, Resources, Route, RouteError, RouteStep, Staff};
use crate::base::ids::{RunId, StepId};
use crate::features::agents::{self, Scope, StartingPoint};
use crate::features::workspace::starting::StartingTree;
use crate::kernel::model::{Amount, ModelChoice};

const PLAIN: &str = "plain";

/// What makes a route a part of a comparison. It is journaled, so this is a stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contender {
    /// The run whose task it repeats.
    pub of: RunId,
    /// Such as "plain agent" or "route on fast".
    pub name: String,
    pub start: StartingTree,
    pub is_plain: bool,
}

impl Route {
    pub fn is_contender(&self) -> bool {
        self.contender.is_some()
    }

    pub fn is_plain_agent(&self) -> bool {
        self.contender.as_ref().is_some_and(|contender| contender.is_plain)
    }

    /// The steps whose checks judge the finished work. An earlier check may well demand that a test fails.
    pub fn judging_steps(&self) -> Vec<usize> {
        let order = Order::new(&self.steps);
        let checked = || (0..self.steps.len()).filter(|&at| !self.steps[at].verify.is_empty());
        let sees_all_work = |at: &usize| order.writers().all(|later| !order.waits_for(later, *at));
        let last: Vec<usize> = checked().filter(sees_all_work).collect();
        if last.is_empty() { checked().collect() } else { last }
    }

    /// The checks of those steps, each once.
    pub fn judging_checks(&self) -> Vec<String> {
        let mut commands = Vec::new();
        for command in self.judging_steps().into_iter().flat_map(|at| &self.steps[at].verify) {
            if !commands.contains(command) {
                commands.push(command.clone());
            }
        }
        commands
    }

    /// Has every step, and the resolver, work with this tier or model.
    pub fn put_on_model(&mut self, model: &str, resources: &Resources) -> Result<Staff, RouteError> {
        self.steps.iter_mut().for_each(|step| step.wanted_model = Some(model.into()));
        let staff = self.staff(&Vec::from_iter(0..self.steps.len()), resources)?;
        if let (Some(resolver), Some(first)) = (&mut self.resolver, self.steps.first()) {
            resolver.model = first.model.clone();
        }
        Ok(staff)
    }

    /// One agent on the primary model, with this route's task and the checks of its finished work.
    pub fn as_plain_agent(&self, resources: &Resources) -> Result<(Self, Staff), RouteError> {
        let agent = agents::parse("plain.md", Scope::BuiltIn, include_str!("prompts/plain_agent.md"));
        let agent = agent.expect("the file is our own");
        let primary = resources
            .models
            .current
            .clone()
            .ok_or_else(|| RouteError::NoModel("the plain agent".into(), resources.models.how_to_get_one()))?;
        let writers = || self.steps.iter().filter(|step| step.rights.is_writer());
        let mut step = RouteStep {
            id: StepId::new(PLAIN),
            agent: PLAIN.into(),
            task: self.task.clone(),
            budget: writers()
                .map(|step| step.budget)
                .max_by(|a, b| a.scale().total_cmp(&b.scale()))
                .unwrap_or_default(),
            verify: self.judging_checks(),
            expects_changes: writers().any(|step| step.expects_changes),
            context: self.steps.iter().any(RouteStep::gets_conversation).then_some(StartingPoint::Conversation),
            ..RouteStep::default()
        };
        step.staff(&agent, resources, &mut Vec::new())?;
        step.model = ModelChoice::new(primary, resources.models.thinking);
        let mut route =
            Self { task: self.task.clone(), declared_risk: self.declared_risk, steps: vec![step], ..Self::default() };
        route.note_unusual(&[0], resources);
        Ok((route, Staff { steps: [(0, Rc::new(agent))].into(), resolver: None }))
    }

    /// Keeps it away from the user's files, and from the notes that the earlier run may have left.
    pub fn enter_comparison(&mut self, contender: Contender, share: Amount) {
        self.contender = Some(contender);
        self.limit = share;
        self.hold = Hold::Apart;
        self.background = false;
        self.needs_memory = false;
        self.needs_artifacts = false;
        self.feature_id.clear();
        // With a fallback, the figures would be another model's.
        self.steps.iter_mut().chain(&mut self.resolver).for_each(|step| step.fallbacks.clear());
    }
}
