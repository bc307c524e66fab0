//! The settings under `worktrees`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kernel::config::Group;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Worktrees {
    /// Ignored folders that a worktree gets its own copy of, by name or path. Yours take the place of the defaults.
    pub link: Vec<String>,
    /// Shell commands that prepare each new worktree, in order, before its step begins.
    pub setup: Vec<String>,
}

impl Default for Worktrees {
    fn default() -> Self {
        Self { link: ["node_modules", ".venv", "venv", "vendor"].map(String::from).into(), setup: Vec::new() }
    }
}

impl Group for Worktrees {
    fn name(&self) -> &'static str {
        "worktrees"
    }
}
