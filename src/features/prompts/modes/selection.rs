//! Which mode is selected. It lives in Pi's session and nowhere else, so each branch has its own.

use serde_json::json;

use super::Key;
use crate::host::session::{AddEntry, GetEntries};
use crate::host::{Host, HostResult};

const ENTRY_TYPE: &str = "chalin-mode";
const VERSION: u64 = 1;

#[derive(Default)]
pub struct Selection {
    pub key: Option<String>,
}

impl Selection {
    pub async fn load(host: &Host) -> Self {
        let mut entries =
            host.request(GetEntries { custom_type: ENTRY_TYPE, since_last_reply: false }).await.unwrap_or_default();
        entries.retain(|entry| entry["version"] == VERSION);
        let key = entries.last().and_then(|entry| entry["key"].as_str()).map(str::to_owned);
        Self { key }
    }

    pub async fn save(host: &Host, key: Option<&Key>) -> HostResult<()> {
        let key = key.map(Key::as_str);
        if Self::load(host).await.key.as_deref() == key {
            return Ok(());
        }
        host.request(AddEntry { custom_type: ENTRY_TYPE, data: json!({ "version": VERSION, "key": key }) }).await
    }
}
