//! Models: finding the one that a name means, and the one door through which every request goes.

mod amount;
mod attempt;
mod budget;
pub(crate) mod costs;
mod door;
mod failure;
pub mod health;
mod lookup;
mod observed_prices;
mod pace;
mod retry;
mod run_budget;
mod session;

use serde::{Deserialize, Serialize};

pub use self::amount::Amount;
pub use self::budget::{Allowance, Budget, DEFAULT_WINDOW};
pub use self::door::{Door, ModelError, Notice, Reply, Request};
pub use self::failure::{Exhaustion, Exhaustions};
pub use self::lookup::find_model;
pub use self::run_budget::{Purpose, Restraint, RunBudget, Shortage};
pub use self::session::Session;
use crate::host::models::{ModelInfo, Thinking};

/// A model, and a thinking level that it supports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub model: ModelInfo,
    pub thinking: Thinking,
}

impl ModelChoice {
    pub fn new(model: ModelInfo, wanted: Thinking) -> Self {
        Self { thinking: model.nearest_level(wanted), model }
    }
}

impl std::fmt::Display for ModelChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.thinking {
            _ if self.model.id.is_empty() => formatter.write_str("unknown model"),
            Thinking::Off => formatter.write_str(&self.model.key()),
            level => write!(formatter, "{}:{level}", self.model.key()),
        }
    }
}
