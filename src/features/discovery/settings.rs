//! The settings under `tests`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kernel::config::Group;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tests {
    /// Patterns for test files and folders, beside those that each ecosystem has.
    pub files: Vec<String>,
}

impl Group for Tests {
    fn name(&self) -> &'static str {
        "tests"
    }
}
