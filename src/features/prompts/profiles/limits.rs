//! What the active profile allows while the agent works. Other extensions can register or activate
//! a tool at any moment, and some tools can be called without being active.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::State;
use crate::base::text;
use crate::features::agents::Agent;
use crate::host::primary::Configure;
use crate::host::{Host, HostResult};

pub struct ToolLimits {
    profile: String,
    rule: Rule,
}

enum Rule {
    OfFile(Rc<Agent>),
    /// The tools that the profile had when its file could last be read.
    Exactly(Vec<String>),
}

impl ToolLimits {
    /// Nothing unless a profile is active and says something about tools.
    pub fn of(state: &State, agent: Option<&Rc<Agent>>) -> Option<Self> {
        let rule = match agent {
            Some(agent) if agent.tool_list.is_silent() => return None,
            Some(agent) => Rule::OfFile(agent.clone()),
            None => Rule::Exactly(state.tools.as_ref()?.applied.clone()),
        };
        Some(Self { profile: state.active.as_ref()?.name.clone(), rule })
    }

    fn allows(&self, tool: &str, all: &[String]) -> bool {
        match &self.rule {
            Rule::OfFile(agent) => agent.tool_list.allows(tool, all),
            Rule::Exactly(tools) => tools.iter().any(|allowed| allowed == tool),
        }
    }

    /// For each of these tools that is not allowed, what a model that calls it is told.
    pub async fn refusals(&self, host: &Host, tools: Vec<String>) -> HostResult<BTreeMap<String, String>> {
        let all = host.request(Configure::default()).await?.all_tools;
        let with_refusal = |tool: String| {
            let refusal = text::fill(include_str!("refused.md"), &[("profile", &self.profile), ("tool", &tool)]);
            (tool, refusal)
        };
        Ok(tools.into_iter().filter(|tool| !self.allows(tool, &all)).map(with_refusal).collect())
    }

    /// Deactivates what is not allowed, so that the system prompt does not describe it. A reset brings it back.
    pub async fn withdraw_others(&self, host: &Host, state: &mut State) -> HostResult<()> {
        let now = host.request(Configure::default()).await?;
        let (kept, mut others): (Vec<String>, Vec<String>) =
            now.active_tools.into_iter().partition(|tool| self.allows(tool, &now.all_tools));
        if others.is_empty() {
            return Ok(());
        }
        let after = host.request(Configure { tools: Some(kept), ..Configure::default() }).await?;
        let Some(tools) = &mut state.tools else { return Ok(()) };
        others.retain(|tool| now.extension_tools.contains(tool) && !tools.before.contains(tool));
        if others.is_empty() {
            return Ok(());
        }
        tools.before.extend(others);
        state.save(host, &after.active_tools).await
    }
}
