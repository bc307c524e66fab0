//! The environment variables that Chalin reads.

use std::collections::BTreeMap;

use serde_json::Map;

use super::{Config, Layer};
use crate::base::diagnostic::Diagnostic;
use crate::host::session::Variables;
use crate::host::{Host, HostResult};

pub const CHILD: &str = "PI_CHALIN_CHILD";
pub const APPROVE: &str = "PI_CHALIN_APPROVE";
pub const MODE: &str = "PI_MODE";
const DISABLED: &str = "PI_CHALIN_DISABLED";
const IDLE_TIMEOUT: &str = "PI_CHALIN_SDK_STEP_IDLE_TIMEOUT_MS";
pub const TIER_MODELS: [&str; 3] = ["PI_CHALIN_FAST_MODEL", "PI_CHALIN_BALANCED_MODEL", "PI_CHALIN_STRONG_MODEL"];

pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub async fn read(host: &Host) -> HostResult<Self> {
        let names = [CHILD, APPROVE, MODE, DISABLED, IDLE_TIMEOUT].into_iter().chain(TIER_MODELS).collect();
        host.request(Variables { names }).await.map(Self)
    }

    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Whether Chalin should register nothing at all.
    pub fn disables_chalin(&self) -> bool {
        let is_set = |value: &str| value == "1" || value.eq_ignore_ascii_case("true");
        [DISABLED, CHILD].iter().any(|name| self.get(name).is_some_and(is_set))
    }

    pub fn layer(&self) -> (Layer<Config>, Vec<Diagnostic>) {
        let setting = self.get(IDLE_TIMEOUT).map(|ms| ("routes.idleTimeoutMs".to_owned(), ms.into()));
        Layer::check(IDLE_TIMEOUT, &Map::from_iter(setting))
    }
}
