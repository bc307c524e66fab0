//! What the user has told us about one project. It lives in the user's folder, where no clone can
//! put it, and in a file of its own, so that Pis in different projects never write the same one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json;
use crate::base::sha256;
use crate::host::Host;
use crate::host::files::{HAND_WRITTEN_LIMIT, WriteMode};
use crate::kernel::layout::Layout;

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    version: u64,
    root: String,
    answer: Option<Decision>,
    /// Project settings that the user set through our commands, by dotted key.
    pub own_settings: BTreeMap<String, Value>,
    /// The hashes of the routes that the user saved in the project through our command, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub own_routes: BTreeMap<String, String>,
    /// The hashes of the commands in stored work that the user has trusted, or that their own Chalin wrote.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    commands: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Decision {
    trusted: bool,
    fingerprint: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct RecordError {
    pub path: String,
    pub problem: String,
}

impl Record {
    pub async fn load(host: &Host, layout: &Layout) -> Result<Self, RecordError> {
        let path = record_path(layout);
        let failed = |problem| RecordError { path: path.clone(), problem };
        let unreadable =
            |cause| failed(format!("this record of your trust is unreadable ({cause}). Delete it to start afresh."));
        let Some(text) =
            host.read_text(&path, HAND_WRITTEN_LIMIT).await.map_err(|error| unreadable(error.to_string()))?
        else {
            return Ok(Self::default());
        };
        let document: Value = serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
        if document["version"].as_u64() > Some(VERSION) {
            return Err(failed("a newer Chalin wrote this record of your trust. Update Chalin to use it.".into()));
        }
        json::read::<Self>(&document).map_err(|error| unreadable(error.to_string()))
    }

    /// A record that cannot be read is never overwritten.
    pub async fn update(host: &Host, layout: &Layout, change: impl FnOnce(&mut Self)) -> Result<(), RecordError> {
        let mut record = Self { version: VERSION, root: layout.root.clone(), ..Self::load(host, layout).await? };
        change(&mut record);
        let path = record_path(layout);
        let written = host.write(&path, format!("{:#}\n", serde_json::json!(record)), WriteMode::Replace).await;
        written.map_err(|error| RecordError { path, problem: format!("could not be written ({error}).") })
    }

    pub fn knows_command(&self, command: &str) -> bool {
        self.commands.contains(&sha256(command))
    }

    pub fn add_commands(&mut self, commands: &[String]) {
        self.commands.extend(commands.iter().map(|command| sha256(command)));
    }

    pub(super) fn answer_to(&self, fingerprint: &str) -> Option<bool> {
        self.answer.as_ref().filter(|answer| answer.fingerprint == fingerprint).map(|answer| answer.trusted)
    }

    pub(super) fn set_answer(&mut self, trusted: bool, fingerprint: &str) {
        self.answer = Some(Decision { trusted, fingerprint: fingerprint.into() });
    }
}

fn record_path(layout: &Layout) -> String {
    layout.user_file(&format!("trust/{}.json", &sha256(&layout.root)[..32]))
}
