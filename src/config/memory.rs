//! The settings under `memory`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::named_enum;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MemoryConfig {
    /// Whether each prompt recalls the records that clearly bear on it.
    pub auto_recall: bool,
    pub embeddings: Embeddings,
    /// Accepted. This version always uses its built-in store.
    provider: MemoryProvider,
    /// Accepted, and not used by this version.
    engram: Engram,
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Engram {
    base_url: String,
    command: String,
    auto_start: bool,
    auto_sync: bool,
    #[schemars(range(min = 0, max = 300_000))]
    sync_throttle_ms: u64,
    #[schemars(range(min = 100, max = 10_000))]
    timeout_ms: u64,
    project: String,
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
