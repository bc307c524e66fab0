//! An agent's tools as the primary agent's. A subagent's come from its rights instead.

use super::rights::Capability;
use super::tool_names::{Meaning, meaning, names_other_tool};
use crate::base::text;

/// The names in an agent's file, as written.
#[derive(Clone, Debug, Default)]
pub struct ToolList {
    /// Nothing if the file has no list that stands for all its tools.
    pub granted: Option<Vec<String>>,
    pub denied: Vec<String>,
    pub is_copilot_file: bool,
}

impl ToolList {
    pub fn is_silent(&self) -> bool {
        self.granted.is_none() && self.denied.is_empty()
    }

    /// `all` has the names of the tools that the host has.
    pub fn allows(&self, tool: &str, all: &[String]) -> bool {
        let denies = |name: &str| {
            self.stands_for(name, tool, all) || (name == "*" && !["read", "ls", "grep", "find"].contains(&tool))
        };
        self.granted.as_ref().is_none_or(|granted| granted.iter().any(|name| self.stands_for(name, tool, all)))
            && !self.denied.iter().any(|rule| denies(rule.split('(').next().unwrap_or(rule).trim()))
    }

    fn stands_for(&self, written: &str, tool: &str, all: &[String]) -> bool {
        match meaning(written, self.is_copilot_file) {
            _ if written.eq_ignore_ascii_case(tool) => true,
            Meaning::Tools(tools) => tools.iter().any(|own| own.name() == tool),
            Meaning::Delegation => tool == "chalin_route" && !all.iter().any(|name| name == written),
            Meaning::Capability(Capability::ExternalContext) => {
                tool == "chalin_web_search" && !all.iter().any(|name| name.eq_ignore_ascii_case(written))
            }
            Meaning::Capability(_) | Meaning::Unknown => names_other_tool(written, tool),
        }
    }

    /// The exact set of tools, in the order of `all`, or nothing if the file leaves the `usual` ones.
    pub fn applied_to(&self, usual: &[String], all: &[String], warnings: &mut Vec<String>) -> Option<Vec<String>> {
        if self.is_silent() {
            return None;
        }
        let Some(granted) = &self.granted else {
            return Some(usual.iter().filter(|tool| self.allows(tool, all)).cloned().collect());
        };
        let unknown: Vec<_> =
            granted.iter().filter(|name| !all.iter().any(|tool| self.stands_for(name, tool, all))).collect();
        if !unknown.is_empty() {
            warnings.push(format!(
                "It names tools that are not available here: {}.",
                text::one_line(&text::short_list(unknown, 8), 300)
            ));
        }
        let tools: Vec<String> = all.iter().filter(|tool| self.allows(tool, all)).cloned().collect();
        if tools.is_empty() {
            warnings.push("Its list leaves it no tools. Without a `tools` field it would keep the usual ones.".into());
        }
        Some(tools)
    }
}
