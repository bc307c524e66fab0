//! An agent of the catalog as the primary agent's profile: putting it on, taking it off, and
//! following the session from branch to branch.
//!
//! What the user has changed by hand since is never undone, and a profile never inherits from the one before.

mod limits;
mod state;

use std::rc::Rc;

pub use self::limits::ToolLimits;
use self::state::Change;
pub use self::state::{Active, State};
use crate::base::{path, text};
use crate::features::agents::{Agent, Catalog, Scope};
use crate::host::models::{ListModels, Thinking};
use crate::host::primary::{Configure, Primary};
use crate::host::{Host, HostResult};
use crate::kernel::model::find_model;

/// What Pi starts with, for a session whose entries do not say.
const PI_TOOLS: [&str; 4] = ["read", "bash", "edit", "write"];

pub struct Switch {
    pub state: State,
    pub before: Primary,
    pub after: Primary,
    pub warnings: Vec<String>,
}

impl<T: Clone + PartialEq> Change<T> {
    /// What there would be now if no profile had been applied.
    fn undone(change: &Option<Self>, now: &T) -> T {
        change.as_ref().filter(|change| change.applied == *now).map_or(now, |change| &change.before).clone()
    }

    fn between(before: T, applied: T) -> Option<Self> {
        (before != applied).then_some(Self { before, applied })
    }
}

impl Active {
    /// Its agent, if the catalog still has that file.
    pub async fn find(&self, host: &Host, catalog: &Catalog) -> Option<Rc<Agent>> {
        for agent in catalog.all().iter().filter(|agent| path::file_name(&agent.path) == path::file_name(&self.path)) {
            if agent.path == self.path || real_path(host, agent).await == self.path {
                return Some(agent.clone());
            }
        }
        None
    }
}

async fn real_path(host: &Host, agent: &Agent) -> String {
    let resolved = if agent.scope == Scope::BuiltIn { None } else { host.resolve(&agent.path).await.ok() };
    resolved.map_or_else(|| agent.path.clone(), |resolved| resolved.path)
}

impl State {
    /// The model, thinking level and tools that there would be without any profile.
    fn original(&self, now: &Primary) -> (String, Thinking, Vec<String>) {
        let tools = self.tools.as_ref().map_or(&now.active_tools, |tools| &tools.before).clone();
        (Change::undone(&self.model, &now.model), Change::undone(&self.thinking, &now.thinking), tools)
    }

    pub async fn activate(&self, host: &Host, agent: &Agent) -> HostResult<Switch> {
        let (before, models) = (host.request(Configure::default()).await?, host.request(ListModels).await?);
        let (model, thinking, tools) = self.original(&before);
        let mut warnings = agent.warnings_as_profile();
        let wanted = agent.models.iter().find_map(|name| find_model(name, &models));
        if wanted.is_none() && !agent.models.is_empty() {
            let names = text::one_line(&agent.models.join(", "), 120);
            warnings.push(format!("Its model \"{names}\" is unknown or has no credentials, so it is not applied."));
        }
        let wanted_thinking = agent.thinking.or(wanted.and_then(|(_, suffix)| suffix));
        let wanted_tools = agent.tool_list.applied_to(&tools, &before.all_tools, &mut warnings);
        let wanted_model = wanted.map_or(model.clone(), |(model, _)| model.key().into());
        let configure = Configure {
            model: Some(wanted_model.clone()),
            thinking: Some(wanted_thinking.unwrap_or(thinking)),
            tools: Some(wanted_tools.clone().unwrap_or(tools.clone())),
        };
        let after = host.request(configure).await?;
        if after.model != wanted_model {
            warnings.push(format!("{wanted_model} could not be selected, so the model stays {}.", after.model));
        }
        if let Some(level) = wanted_thinking.filter(|&level| level != after.thinking) {
            warnings.push(format!("{} has no thinking level {level}, so it is {}.", after.model, after.thinking));
        }
        let state = Self {
            active: Some(Active { path: real_path(host, agent).await, name: agent.name.clone() }),
            model: Change::between(model, after.model.clone()),
            thinking: Change::between(thinking, after.thinking),
            tools: wanted_tools.map(|_| Change { before: tools, applied: after.active_tools.clone() }),
            is_foreign: false,
        };
        state.save(host, &after.active_tools).await?;
        Ok(Switch { state, before, after, warnings })
    }

    pub async fn clear(&self, host: &Host, restores_tools: bool) -> HostResult<Switch> {
        let before = host.request(Configure::default()).await?;
        let (model, thinking, tools) = self.original(&before);
        let configure =
            Configure { model: Some(model.clone()), thinking: Some(thinking), tools: restores_tools.then_some(tools) };
        let after = host.request(configure).await?;
        let lost = (after.model != model)
            .then(|| format!("{model} is no longer available, so the model stays {}.", after.model));
        let state = Self { tools: if restores_tools { None } else { self.tools.clone() }, ..Self::default() };
        state.save(host, &after.active_tools).await?;
        Ok(Switch { state, before, after, warnings: lost.into_iter().collect() })
    }

    /// Makes the active tools exactly the profile's again, since a tool that registers late is active
    /// at once and a file can be edited. Without `agent` they are those that it had.
    pub async fn hold_tools(&mut self, host: &Host, agent: Option<&Agent>) -> HostResult<Option<Vec<String>>> {
        if self.tools.is_none() && agent.is_none_or(|agent| agent.tool_list.is_silent()) {
            return Ok(None);
        }
        let now = host.request(Configure::default()).await?;
        let usual = || PI_TOOLS.map(String::from).into_iter().chain(now.extension_tools.iter().cloned()).collect();
        let Change { mut before, applied } = self.tools.clone().unwrap_or_else(|| {
            let before = if self.is_foreign { usual() } else { now.active_tools.clone() };
            Change { before, applied: now.active_tools.clone() }
        });
        let newcomers = now.active_tools.iter().filter(|name| !applied.contains(name) && !before.contains(name));
        before.extend(newcomers.filter(|name| now.extension_tools.contains(name)).cloned().collect::<Vec<_>>());
        let wanted = match agent {
            Some(agent) => agent.tool_list.applied_to(&before, &now.all_tools, &mut Vec::new()),
            None => Some(applied),
        };
        let after = host
            .request(Configure { tools: Some(wanted.clone().unwrap_or(before.clone())), ..Configure::default() })
            .await?;
        let tools = wanted.map(|applied| Change { before, applied });
        if tools != self.tools {
            self.tools = tools;
            self.save(host, &after.active_tools).await?;
        }
        Ok(Some(after.active_tools))
    }

    /// Pi keeps the model, and at times the tools, of the branch that it has `left`.
    pub async fn arrive_from(&self, host: &Host, left: &Self) -> HostResult<()> {
        if (&self.active, &self.model, &self.thinking, &self.tools)
            == (&left.active, &left.model, &left.thinking, &left.tools)
        {
            return Ok(());
        }
        let now = host.request(Configure::default()).await?;
        let (model, thinking, tools) = left.original(&now);
        let configure = Configure {
            // The branch's own record includes what the user chose by hand after the profile's.
            model: Some(self.model.as_ref().map_or(model, |it| now.branch_model.clone().unwrap_or(it.applied.clone()))),
            thinking: Some(if self.thinking.is_some() { now.branch_thinking } else { thinking }),
            tools: Some(tools),
        };
        host.request(configure).await.map(drop)
    }
}
