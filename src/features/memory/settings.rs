//! The settings under `memory`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kernel::config::Group;
use crate::named_enum;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MemoryConfig {
    /// Whether each prompt recalls the records that clearly bear on it.
    pub auto_recall: bool,
    #[schemars(extend("x-needs" = "network"))]
    pub embeddings: Embeddings,
    /// `pi-chalin` is the built-in store. `auto` uses Engram while it answers, and searches both.
    #[schemars(extend("x-needs" = "network"))]
    pub provider: MemoryProvider,
    #[schemars(extend("x-needs" = "network"))]
    pub engram: Engram,
}

impl Group for MemoryConfig {
    fn name(&self) -> &'static str {
        "memory"
    }

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        name == "autoRecall" && value == false
    }

    /// Engram is left on where it was asked for, so that its absence is an error.
    fn keep_off_the_network(&mut self) {
        self.embeddings = Embeddings::default();
        if self.provider == MemoryProvider::Auto {
            self.provider = MemoryProvider::BuiltIn;
        }
    }
}

/// An OpenAI-compatible endpoint for search by meaning. Records and queries are sent to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Embeddings {
    /// Such as `http://localhost:11434/v1`.
    base_url: String,
    pub model: String,
    /// The name of the environment variable that holds its API key.
    pub api_key_env: String,
}

impl Embeddings {
    pub fn is_set(&self) -> bool {
        !self.base_url.is_empty() && !self.model.is_empty()
    }

    pub fn url(&self) -> String {
        format!("{}/embeddings", self.base_url.trim_end_matches('/').trim_end_matches("/embeddings"))
    }
}

named_enum! {
    pub enum MemoryProvider { Auto = "auto", Engram = "engram", BuiltIn = "pi-chalin" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Engram {
    pub base_url: String,
    /// The program, for starting the server and for the cloud sync.
    pub command: String,
    /// Under `auto`, start the server if it is not running.
    pub auto_start: bool,
    pub auto_sync: bool,
    /// The least time between two imports from the cloud.
    #[schemars(range(min = 0, max = 300_000))]
    pub sync_throttle_ms: u64,
    /// For one request.
    #[schemars(range(min = 100, max = 10_000))]
    pub timeout_ms: u64,
    /// The project's name in Engram, in place of the one that is detected.
    pub project: String,
}

impl Engram {
    pub fn has_default_url(&self) -> bool {
        self.base_url.trim_end_matches('/') == Self::default().base_url
    }
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self {
            auto_recall: true,
            embeddings: Embeddings::default(),
            provider: MemoryProvider::Auto,
            engram: Engram::default(),
        }
    }
}

impl Default for Engram {
    fn default() -> Self {
        Self {
            base_url: "http://127.0.0.1:7437".into(),
            command: "engram".into(),
            auto_start: false,
            auto_sync: true,
            sync_throttle_ms: 30_000,
            timeout_ms: 800,
            project: String::new(),
        }
    }
}
