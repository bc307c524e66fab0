//! The catalog of agents: Markdown files with frontmatter, whichever tool they were written for.
//!
//! What a file leaves unclear grants nothing. This module knows nothing of routes or steps.

mod catalog;
mod file;
pub(crate) mod folders;
mod frontmatter;
mod grant;
mod model_choice;
pub mod rights;
mod search;
pub(crate) mod settings;
pub(crate) mod surface;
mod tool_list;
mod tool_names;
mod typos;
mod yaml;

pub use self::catalog::{Catalog, UnknownAgent, built_in_text};
pub use self::file::parse;
pub use self::frontmatter::without_frontmatter;
pub use self::model_choice::chosen_providers;
use self::rights::{Concern, Rights};
use self::tool_list::ToolList;
use crate::host::models::Thinking;
use crate::named_enum;

named_enum! {
    /// In order of precedence.
    pub enum Scope { Project = "project", User = "user", BuiltIn = "built-in" }
}

named_enum! {
    pub enum Tier { Fast = "fast", Balanced = "balanced", Strong = "strong" }
}

named_enum! {
    /// Whether a step gets the primary agent's conversation.
    pub enum StartingPoint { Fresh = "fresh", Conversation = "conversation" }
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    /// The file's name without `.md` or `.agent.md`. The agent answers to this too.
    pub stem: String,
    pub scope: Scope,
    pub path: String,
    /// Whether it is from another tool's folder in the project. Any other agent of its name then wins.
    pub is_borrowed: bool,
    pub description: String,
    pub concern: Concern,
    pub rights: Rights,
    pub tool_list: ToolList,
    /// The models as its file names them, best first. Empty for `inherit`.
    pub models: Vec<String>,
    pub thinking: Option<Thinking>,
    pub tier: Tier,
    pub context: Option<StartingPoint>,
    /// The names of the skills that its steps are given whole.
    pub skills: Vec<String>,
    pub body: String,
    pub warnings: Vec<String>,
    /// The warning on a misspelt limit, for which it only reads. It is also the first of `warnings`.
    pub lost_limit: Option<String>,
}

impl Agent {
    /// The primary agent may start other agents, so that warning is left out.
    pub fn warnings_as_profile(&self) -> Vec<String> {
        self.warnings.iter().filter(|warning| !warning.ends_with(grant::NO_DELEGATION)).cloned().collect()
    }

    pub fn qualified_name(&self) -> String {
        format!("{}/{}", self.scope, self.name)
    }
}
