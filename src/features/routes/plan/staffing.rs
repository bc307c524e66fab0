//! Giving each step its agent, model, rights and limits, as the files and settings are now.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::checked::{Plan, PlanError};
use super::expansion::expand;
use super::request::RouteRequest;
use super::{Hold, Order, Role, Route, RouteStep};
use crate::base::ids::StepId;
use crate::base::{sha256, text};
use crate::features::agents::rights::{Capability, Concern, Rights, Tool};
use crate::features::agents::settings::AgentsConfig;
use crate::features::agents::{Agent, Catalog, StartingPoint, UnknownAgent, chosen_providers};
use crate::features::routes::step::limits::Limits;
use crate::host::models::Models;
use crate::host::session::Skill;
use crate::host::tools::{Tools, Unseen};
use crate::kernel::config::Config;
use crate::kernel::config::environment::Environment;
use crate::kernel::model::{ModelChoice, find_model};

const RESOLVER: &str = "conflict-resolver";

#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("Step \"{0}\": {1}")]
    UnknownAgent(StepId, UnknownAgent),
    #[error("No model is available for {0}. Tell the user: {1}")]
    NoModel(String, &'static str),
    #[error(
        "Step \"{step}\" has the model \"{wanted}\", which is unknown or has no credentials.{suggestion} Give fast, balanced, strong or a provider/id that the user has, or leave `model` out."
    )]
    UnknownModel { step: StepId, wanted: String, suggestion: String },
}

/// What a route is staffed from.
pub struct Resources<'a> {
    pub catalog: &'a Catalog,
    pub config: &'a Config,
    pub environment: &'a Environment,
    pub models: &'a Models,
    pub tools: &'a Tools,
    pub lacks_processes: bool,
}

/// The agents behind the steps that are to run, by position.
#[derive(Default)]
pub struct Staff {
    pub steps: BTreeMap<usize, Rc<Agent>>,
    pub resolver: Option<Rc<Agent>>,
}

impl Route {
    pub fn new(request: RouteRequest, resources: &Resources) -> Result<(Self, Staff), RouteError> {
        let Plan { steps, warnings, .. } = Plan::check(&request)?;
        let feature_id = request.feature_id.trim().to_owned();
        let mut route = Self {
            request: Some(Rc::new(request.written())),
            task: request.task,
            topology: request.topology,
            reason: request.reason,
            declared_risk: request.risk,
            needs_memory: request.needs_memory.unwrap_or(true),
            needs_artifacts: request.needs_artifacts || !feature_id.is_empty(),
            feature_id,
            background: request.background,
            limit: resources.config.budget.into(),
            steps: expand(&steps)?,
            warnings,
            ..Self::default()
        };
        let staff = route.staff(&Vec::from_iter(0..route.steps.len()), resources)?;
        for planned in &steps {
            let is_it = |step: &&RouteStep| step.id == planned.id || step.attempt_of() == Some(&planned.id);
            let Some(step) = route.steps.iter().find(is_it) else { continue };
            if planned.attempts > 1 && !step.rights.is_writer() {
                return Err(PlanError::AttemptsOfReader(planned.id.clone()).into());
            }
            if let Some(earlier) = step.continues.as_ref().filter(|it| it.resolved_agent != step.resolved_agent) {
                let (earlier, agent) = (earlier.to_string(), earlier.resolved_agent.clone());
                return Err(PlanError::OtherAgent { step: planned.id.clone(), earlier, agent }.into());
            }
            if planned.expect_changes == Some(true) && !step.expects_changes {
                warn(&mut route.warnings, &step.resolved_agent, "It cannot change files, so expectChanges is ignored.");
            }
            if planned.fix_rounds.is_some_and(|rounds| rounds > 0) && !step.is_review {
                warn(&mut route.warnings, &step.resolved_agent, "It is no reviewer, so fixRounds is ignored.");
            }
        }
        route.let_reviewers_read_along();
        if request.hold && route.has_writer() {
            route.hold = route.possible_hold();
        }
        Ok((route, staff))
    }

    /// A reviewer cannot judge work on what was discussed without reading the discussion.
    fn let_reviewers_read_along(&mut self) {
        let order = Order::new(&self.steps);
        let reviews_such_work = |&at: &usize| {
            self.steps[at].is_review && order.writers_before(at).any(|writer| self.steps[writer].gets_conversation())
        };
        let reviewers: Vec<usize> = (0..self.steps.len()).filter(reviews_such_work).collect();
        for at in reviewers {
            self.steps[at].context.get_or_insert(StartingPoint::Conversation);
        }
    }

    pub fn warn_of_missing_skills(&mut self, staff: &Staff, skills: &[Skill]) {
        let known = || skills.iter().map(|skill| skill.name.as_str());
        for agent in staff.steps.values() {
            for name in agent.skills.iter().filter(|name| !known().any(|it| it == *name)) {
                let (shown, suggestion) = (text::one_line(name, 60), text::did_you_mean(name, known()));
                let warning = format!("It names the skill \"{shown}\", which Pi does not have.{suggestion}");
                warn(&mut self.warnings, &agent.qualified_name(), &warning);
            }
        }
    }

    /// How its changes are held on the host that has staffed it.
    pub fn possible_hold(&self) -> Hold {
        if self.lacks_processes { Hold::TakenOut } else { Hold::Apart }
    }

    /// Staffs these steps, and leaves the others as they are.
    pub fn staff(&mut self, open: &[usize], resources: &Resources) -> Result<Staff, RouteError> {
        let mut staff = Staff::default();
        for &at in open {
            let step = &mut self.steps[at];
            let agent = resources
                .catalog
                .find(&step.agent)
                .map_err(|error| RouteError::UnknownAgent(step.id.clone(), error))?;
            step.staff(agent, resources, &mut self.warnings)?;
            staff.steps.insert(at, agent.clone());
        }
        let order = Order::new(&self.steps);
        let may_conflict = |&at: &usize| {
            let step = &self.steps[at];
            order.writes_beside_others(at)
                || step.attempt_of().is_some()
                || (self.background && step.rights.is_writer())
        };
        self.lacks_processes = resources.lacks_processes;
        let is_needed = !self.lacks_processes && (self.resolver.is_some() || open.iter().any(may_conflict));
        let mut resolver = RouteStep { id: StepId::new("resolver"), agent: RESOLVER.into(), ..RouteStep::default() };
        let agent = if is_needed { resources.catalog.get(RESOLVER) } else { None };
        staff.resolver = agent.filter(|agent| resolver.staff(agent, resources, &mut self.warnings).is_ok()).cloned();
        self.resolver = staff.resolver.is_some().then_some(resolver);
        self.note_unusual(open, resources);
        Ok(staff)
    }

    /// Notes what the gate asks about in these steps, whatever their risk.
    pub fn note_unusual(&mut self, open: &[usize], resources: &Resources) {
        let open = self.part(open).steps;
        self.foreign_models = foreign_models(&open, resources);
        self.beyond_primary = beyond_primary(&open, resources.tools);
        self.unseen_calls = unseen_calls(&open, resources.tools);
        self.skipped_hooks = resources.tools.skipped_hooks("steps").filter(|_| !open.is_empty());
    }

    /// A feature's contracts are about its finished work. So they go to the last writers, or with
    /// none to the last steps that may run checks.
    pub fn add_contracts(&mut self, commands: &[String], tools: &Tools) {
        let order = Order::new(&self.steps);
        let has_writer = self.has_writer();
        let can_prove = |rights: &Rights| {
            if has_writer { rights.is_writer() } else { rights.capabilities.contains(&Capability::Validate) }
        };
        let able: Vec<usize> = (0..self.steps.len()).filter(|&at| can_prove(&self.steps[at].rights)).collect();
        for &at in able.iter().filter(|&&at| !able.iter().any(|&later| order.waits_for(later, at))) {
            let verify = &mut self.steps[at].verify;
            for command in commands {
                verify.extend((!verify.contains(command)).then(|| command.clone()));
            }
        }
        if able.is_empty() && !commands.is_empty() {
            self.warnings.push("The feature's contracts are not run, since no step writes or runs checks.".into());
        }
        self.beyond_primary = beyond_primary(&self.steps, tools);
        self.unseen_calls = unseen_calls(&self.steps, tools);
    }
}

impl RouteStep {
    pub(super) fn staff(
        &mut self,
        agent: &Agent,
        resources: &Resources,
        warnings: &mut Vec<String>,
    ) -> Result<(), RouteError> {
        let Resources { config, environment, models, tools, .. } = resources;
        let mut own_warnings = agent.warnings.clone();
        let model = match &self.wanted_model {
            None => agent.choose_model(config, environment, models, &mut own_warnings),
            Some(wanted) => {
                let named = agent.choose_named_model(wanted, config, environment, models, &mut own_warnings);
                Some(named.ok_or_else(|| unknown_model(&self.id, wanted, models))?)
            }
        };
        let (rights, mut missing) =
            agent.rights.on_host(&tools.available.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>());
        // The status says so once.
        missing.retain(|tool| !(resources.lacks_processes && *tool == Tool::Bash.name()));
        if !missing.is_empty() {
            own_warnings.push(format!(
                "It names tools that are not available here: {}.",
                text::one_line(&text::short_list(missing, 8), 300)
            ));
        }
        own_warnings.iter().for_each(|warning| warn(warnings, &agent.qualified_name(), warning));
        self.model = model.ok_or_else(|| RouteError::NoModel(self.agent.clone(), models.how_to_get_one()))?;
        self.fallbacks = fallbacks(&self.model, resources, warnings);
        self.resolved_agent = agent.qualified_name();
        self.prompt_hash = sha256(&agent.body);
        self.limits = Limits::new(agent.concern, &rights, self.budget.scale() * config.budget.step_scale);
        self.context = self.context.or(agent.context);
        self.expects_changes &= rights.is_writer();
        self.is_review = agent.concern == Concern::Review && self.role == Role::Plain && !self.withholds_verdict;
        if !self.is_review {
            self.fix_rounds = 0;
        }
        let rights = if self.role == Role::Picker { rights.reading_only() } else { rights };
        self.rights = Rights { web: rights.web && config.features.web, ..rights };
        Ok(())
    }
}

fn unknown_model(step: &StepId, wanted: &str, models: &Models) -> RouteError {
    let keys: Vec<String> = models.available.iter().map(|model| model.key().to_string()).collect();
    let suggestion = text::did_you_mean(wanted, keys.iter().map(String::as_str));
    RouteError::UnknownModel { step: step.clone(), wanted: text::one_line(wanted, 120), suggestion }
}

/// Credentials alone do not mean that the user wants their project sent to a provider.
fn foreign_models(steps: &[RouteStep], resources: &Resources) -> Vec<String> {
    let chosen = chosen_providers(resources.config, resources.environment, resources.models);
    let named = steps.iter().filter(|step| step.wanted_model.is_some()).map(|step| &step.model.model);
    let foreign = named.filter(|model| !chosen.contains(&model.provider)).map(|model| model.key().to_string());
    foreign.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The models of `agents.fallbackModels` that can stand in for this one.
fn fallbacks(own: &ModelChoice, resources: &Resources, warnings: &mut Vec<String>) -> Vec<ModelChoice> {
    let mut found: Vec<ModelChoice> = Vec::new();
    for name in &resources.config.group::<AgentsConfig>().fallback_models {
        let Some((model, level)) = find_model(name, resources.models) else {
            let name = text::one_line(name, 120);
            warn(
                warnings,
                "agents.fallbackModels",
                &format!("\"{name}\" is unknown or has no credentials, so it is passed over."),
            );
            continue;
        };
        if found.iter().chain([own]).all(|known| known.model.key() != model.key()) {
            found.push(ModelChoice::new(model.clone(), level.unwrap_or(own.thinking)));
        }
    }
    found
}

fn warn(warnings: &mut Vec<String>, agent: &str, warning: &str) {
    let warning = format!("{agent}: {warning}");
    if !warnings.contains(&warning) {
        warnings.push(warning);
    }
}

fn unseen_calls(steps: &[RouteStep], tools: &Tools) -> Option<String> {
    if steps.is_empty() {
        return None;
    }
    let Unseen { extensions, tools } = tools.unseen.as_ref()?;
    let extensions = text::one_line(&text::short_list(extensions, 4), 200);
    let lead = format!("the rules of your other extensions ({extensions}) will not see");
    let Some(tools) = tools else {
        return Some(format!("{lead} any call of its steps, as they would if the primary agent started it"));
    };
    let used = text::list(tools.iter().filter(|tool| steps.iter().any(|step| step.reach().grants(tool))));
    (!used.is_empty()).then(|| format!("{lead} its steps' calls of {used}, which Pi was started without"))
}

fn beyond_primary(steps: &[RouteStep], tools: &Tools) -> Vec<String> {
    let lacks = |tool: &str| tools.inactive.iter().any(|name| name == tool);
    let changing = [Tool::Bash, Tool::Edit, Tool::Write].map(Tool::name);
    let reaches: Vec<Rights> = steps.iter().map(RouteStep::reach).collect();
    let writers = || reaches.iter().filter(|rights| rights.is_writer());
    // Other extensions' tools are often inactive until they are needed, so they count only for an agent that cannot write.
    let mut others = BTreeSet::new();
    if changing.iter().all(|tool| lacks(tool)) {
        others.extend(writers().flat_map(|rights| &rights.other_tools).map(String::as_str));
    }
    let used = changing.into_iter().filter(|tool| writers().any(|rights| rights.grants(tool))).chain(others);
    used.filter(|tool| lacks(tool)).map(str::to_owned).collect()
}
