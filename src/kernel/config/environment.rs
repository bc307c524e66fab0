//! The environment variables that Chalin reads.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Map;
use ts_rs::TS;

use super::{Config, Format, Layer};
use crate::base::diagnostic::Diagnostic;
use crate::host::session::Variables;
use crate::host::{Host, HostResult};

pub const CHILD: &str = "PI_CHALIN_CHILD";
pub const APPROVE: &str = "PI_CHALIN_APPROVE";
pub const MODE: &str = "PI_MODE";
pub const OFFLINE: &str = "PI_OFFLINE";
pub const ENGRAM_URL: &str = "ENGRAM_URL";
pub const ENGRAM_PORT: &str = "ENGRAM_PORT";
pub const ENGRAM_CLOUD_TOKEN: &str = "ENGRAM_CLOUD_TOKEN";
pub const ENGRAM_CLOUD_WITHOUT_AUTH: &str = "ENGRAM_CLOUD_INSECURE_NO_AUTH";
const ENGRAM_BIN: &str = "ENGRAM_BIN";
const MEMORY_PROVIDER: &str = "PI_CHALIN_MEMORY_PROVIDER";
const DISABLED: &str = "PI_CHALIN_DISABLED";
const IDLE_TIMEOUT: &str = "PI_CHALIN_SDK_STEP_IDLE_TIMEOUT_MS";
pub const TIER_MODELS: [&str; 3] = ["PI_CHALIN_FAST_MODEL", "PI_CHALIN_BALANCED_MODEL", "PI_CHALIN_STRONG_MODEL"];

/// Each takes the place of a setting.
pub const OVERRIDES: [(&str, &str); 4] = [
    (IDLE_TIMEOUT, "routes.idleTimeoutMs"),
    (MEMORY_PROVIDER, "memory.provider"),
    (ENGRAM_URL, "memory.engram.baseUrl"),
    (ENGRAM_BIN, "memory.engram.command"),
];

const YES: [&str; 3] = ["1", "true", "yes"];

/// The variables that keep Chalin out of a process.
#[derive(Serialize, TS)]
pub struct OffSwitch {
    variables: Vec<&'static str>,
    values: Vec<&'static str>,
}

impl Default for OffSwitch {
    fn default() -> Self {
        Self { variables: vec![DISABLED, CHILD], values: YES.into() }
    }
}

pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub async fn read(host: &Host) -> HostResult<Self> {
        let names = [CHILD, APPROVE, MODE, DISABLED, OFFLINE, ENGRAM_PORT, ENGRAM_CLOUD_WITHOUT_AUTH];
        let names = names.into_iter().chain(TIER_MODELS).chain(OVERRIDES.map(|(name, _)| name)).collect();
        host.request(Variables { names, secrets: vec![ENGRAM_CLOUD_TOKEN] }).await.map(Self)
    }

    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| YES.iter().any(|yes| value.eq_ignore_ascii_case(yes)))
    }

    /// Whether Chalin should register nothing at all.
    pub fn disables_chalin(&self) -> bool {
        OffSwitch::default().variables.iter().any(|name| self.is_on(name))
    }

    pub fn layer(&self, format: &Format<Config>) -> (Layer<Config>, Vec<Diagnostic>) {
        let (mut all, mut problems) = (Layer::default(), Vec::new());
        for (name, key, value) in OVERRIDES.iter().filter_map(|(name, key)| Some((name, key, self.get(name)?))) {
            let (layer, own) = Layer::check(format, name, &Map::from_iter([(key.to_string(), value.into())]));
            all.settings.extend(layer.settings);
            problems.extend(own);
        }
        (all, problems)
    }
}
