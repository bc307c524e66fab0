//! A record and an event, under pi-chalin's names. These are stored formats.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::unicode::{Form, normalized};
use crate::kernel::context::redact;
use crate::named_enum;

named_enum! {
    pub enum Scope { Project = "project", User = "user" }
}

named_enum! {
    pub enum Status {
        Pending = "pending",
        Active = "active",
        Rejected = "rejected",
        Superseded = "superseded",
        Stale = "stale",
        Quarantined = "quarantined",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub category: String,
    pub content: String,
    /// Only an observation that another program wrote has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub source_agent: String,
    pub confidence: f64,
    pub evidence: Option<String>,
    /// Text, like `status`, so that a value that we do not know is kept.
    pub scope: String,
    pub created_at: String,
    pub status: String,
    pub reviewed_at: Option<String>,
    pub topic_key: Option<String>,
    pub importance: f64,
    pub trigger: String,
    pub last_seen_at: Option<String>,
    pub duplicate_count: i64,
    pub revision_count: i64,
    pub updated_at: Option<String>,
    pub last_used_at: Option<String>,
    pub use_count: i64,
    pub utility_score: f64,
    pub token_cost_estimate: i64,
    pub supersedes_id: Option<String>,
    pub superseded_by: Option<String>,
    /// The hash of each file that the evidence names, by its path in the tree.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub evidence_files: BTreeMap<String, String>,
    /// A record that says nearly the same, and may contradict this one.
    pub conflicts_with: Option<String>,
}

impl Record {
    /// The record that this one replaces once it is approved.
    pub fn would_replace(&self) -> Option<&String> {
        if self.status() == Status::Pending { self.supersedes_id.as_ref() } else { None }
    }

    /// pi-chalin reads an unknown status as active.
    pub fn status(&self) -> Status {
        Status::parse(&self.status).unwrap_or(Status::Active)
    }

    pub fn scope(&self) -> Scope {
        Scope::parse(&self.scope).unwrap_or(Scope::Project)
    }

    pub fn set_status(&mut self, status: Status) {
        self.status = status.name().into();
    }

    /// pi-chalin stored secrets as they came.
    pub fn redacted(self) -> Self {
        let clean = |text: &str| redact::text(text).into_owned();
        Self { content: clean(&self.content), evidence: self.evidence.as_deref().map(clean), ..self }
    }

    /// The content, after the title if there is one.
    pub fn titled(&self) -> String {
        self.title.as_ref().map_or_else(|| self.content.clone(), |title| format!("{title}: {}", self.content))
    }

    pub fn changed_at(&self) -> &str {
        self.updated_at.as_deref().unwrap_or(&self.created_at)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub id: String,
    pub record_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub actor: String,
    pub at: String,
    pub summary: String,
    pub previous_content: Option<String>,
    pub next_content: Option<String>,
    pub metadata: Option<String>,
}

impl Event {
    /// It gets its id when it is stored.
    pub fn new(kind: &str, record_id: &str, summary: &str, actor: &str, at: &str) -> Self {
        Self {
            record_id: record_id.into(),
            kind: kind.into(),
            actor: actor.into(),
            at: at.into(),
            summary: summary.into(),
            ..Self::default()
        }
    }
}

pub fn importance(category: &str) -> f64 {
    match category {
        "security" | "safety" | "decision" | "architecture" => 0.95,
        "workflow" | "testing" | "tooling" | "pattern" | "failure" | "bugfix" => 0.8,
        "project-fact" => 0.7,
        _ => 0.55,
    }
}

/// pi-chalin's id for this content. It has only 32 bits, so it may be taken by another.
pub fn natural_id(content: &str) -> String {
    let is_dropped =
        |character: &char| ('\u{300}'..='\u{36f}').contains(character) || "`'\".,;:!?()[]{}".contains(*character);
    let plain: String =
        normalized(&content.to_lowercase(), Form::Nfkd).chars().filter(|character| !is_dropped(character)).collect();
    format!("memory-{}", hash(&plain.split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// pi-chalin's.
pub fn hash(text: &str) -> String {
    format!("{:x}", text.encode_utf16().fold(5381_u32, |hash, unit| hash.wrapping_mul(33) ^ u32::from(unit)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_pi_chalins() {
        assert_eq!(super::natural_id(" Héllo,  `World`! "), "memory-f8c65345");
    }
}
