//! The settings under `web`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kernel::config::Group;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WebConfig {
    /// Hosts that may be read although they are not public: `name`, `name:port`, `*.name` or an address range.
    pub allow_hosts: Vec<String>,
    /// Hosts that are never read, with their subdomains. Wins over `allowHosts`.
    #[schemars(extend("x-sensitive" = false))]
    pub deny_hosts: Vec<String>,
    /// A SearXNG instance to search with, in place of Exa.
    pub searxng_url: String,
    /// Exa's MCP endpoint. `EXA_API_KEY` is sent to it.
    pub exa_url: String,
    /// The longest that one search or one page may take, with its redirects.
    #[schemars(range(min = 100, max = 600_000))]
    #[schemars(extend("x-sensitive" = false))]
    pub timeout_ms: u64,
    /// The size of the cache in megabytes. Beyond it the oldest bundles go.
    #[schemars(range(min = 0, max = 10_000))]
    #[schemars(extend("x-sensitive" = false))]
    pub max_cache_mb: f64,
}

impl Group for WebConfig {
    fn name(&self) -> &'static str {
        "web"
    }

    fn is_tightened_by(&self, name: &str, _: &Value) -> bool {
        name == "denyHosts"
    }
}

impl Default for WebConfig {
    fn default() -> Self {
        Self {
            allow_hosts: Vec::new(),
            deny_hosts: Vec::new(),
            searxng_url: String::new(),
            exa_url: "https://mcp.exa.ai/mcp?tools=web_search_exa".into(),
            timeout_ms: 45_000,
            max_cache_mb: 50.0,
        }
    }
}
