//! Between Engram's observations and records, as pi-chalin maps them, so that each reads what the other wrote.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::text;
use crate::features::memory::record::{self, Record, Scope, Status};
use crate::features::memory::terms;
use crate::kernel::context::redact;

const ID_PREFIX: &str = "engram-";
const EVIDENCE: &str = "\n\nEvidence: ";
/// What Engram puts after a content that was too long.
const CUT_MARK: &str = "... [truncated]";
const TITLE_CHARS: usize = 90;
pub const SESSION_PREFIX: &str = "pi-chalin-";

#[derive(Clone, Deserialize)]
pub struct Observation {
    pub id: u64,
    #[serde(default)]
    pub session_id: String,
    #[serde(default, rename = "type")]
    kind: String,
    #[serde(default)]
    pub title: String,
    content: String,
    #[serde(default)]
    scope: String,
    topic_key: Option<String>,
    #[serde(default)]
    revision_count: i64,
    #[serde(default)]
    duplicate_count: i64,
    last_seen_at: Option<String>,
    #[serde(default)]
    created_at: String,
    updated_at: Option<String>,
}

pub fn is_id(id: &str) -> bool {
    number_of(id).is_some()
}

pub fn number_of(id: &str) -> Option<u64> {
    id.trim().strip_prefix(ID_PREFIX)?.parse().ok()
}

pub fn id_of(number: u64) -> String {
    format!("{ID_PREFIX}{number}")
}

/// What a POST or a PATCH sends of a record.
pub fn fields(record: &Record) -> Value {
    let subject = record.topic_key.as_deref().and_then(|key| key.rsplit('/').next()).unwrap_or(&record.category);
    let kind = match record.category.as_str() {
        "project-fact" => "discovery",
        "agent-note" => "learning",
        "tooling" => "config",
        "testing" | "workflow" => "pattern",
        "failure" => "bugfix",
        "safety" | "security" => "decision",
        other => other,
    };
    let evidence = record.evidence.iter().filter(|it| !it.is_empty());
    let mut fields = json!({
        "title": text::one_line(&format!("{subject}: {}", record.content), TITLE_CHARS),
        "content": evidence.fold(record.content.clone(), |content, evidence| content + EVIDENCE + evidence),
        "type": kind,
        "scope": if record.scope() == Scope::User { "personal" } else { "project" },
    });
    if let Some(key) = &record.topic_key {
        fields["topic_key"] = key.as_str().into();
    }
    fields
}

/// Engram overwrites an observation with a record of the same topic.
pub fn topic_of(record: &Record) -> Option<(Scope, String)> {
    let key = record.topic_key.as_ref()?.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-");
    Some((record.scope(), text::start(&key, 120).into()))
}

/// The record as it can be added without overwriting another. pi-chalin gave unrelated records one key.
pub fn beside(taken: &HashSet<(Scope, String)>, record: &Record) -> Record {
    let is_free = topic_of(record).is_some_and(|topic| !taken.contains(&topic));
    Record { topic_key: if is_free { record.topic_key.clone() } else { None }, ..record.clone() }
}

/// The first version writes `2026-01-02 03:04:05`, in UTC.
fn timestamp(time: &str) -> String {
    match time.split_once(' ') {
        Some((day, clock)) if clock.len() == "00:00:00".len() => format!("{day}T{clock}.000Z"),
        _ => time.into(),
    }
}

impl Observation {
    fn parts(&self) -> (&str, Option<&str>) {
        self.content
            .rsplit_once(EVIDENCE)
            .map_or((&self.content, None), |(content, evidence)| (content, Some(evidence)))
    }

    /// Whether Chalin or pi-chalin saved it.
    pub fn is_ours(&self) -> bool {
        self.session_id.starts_with(SESSION_PREFIX)
    }

    /// Nothing for one that was made from the content, or from an earlier one: pi-chalin revises the content alone.
    pub fn own_title(&self) -> Option<&str> {
        let title = self.title.trim();
        let repeats = |part: &str| {
            text::one_line(&self.content, 2 * TITLE_CHARS).starts_with(part.trim_end_matches(['…', '.', ' ']))
        };
        let is_made = title.split_once(": ").is_some_and(|(_, rest)| self.is_ours() || repeats(rest));
        (!title.is_empty() && !is_made).then_some(title)
    }

    pub fn scope(&self) -> Scope {
        if self.scope == "personal" { Scope::User } else { Scope::Project }
    }

    pub fn is_cut(&self) -> bool {
        self.content.ends_with(CUT_MARK)
    }

    /// Equal for observations and records that say the very same.
    pub fn fingerprint(&self) -> i64 {
        terms::fingerprint(self.parts().0)
    }

    pub fn says(&self, content: &str) -> bool {
        let start =
            self.parts().0.strip_suffix(CUT_MARK).map(|start| start.trim_end_matches(char::REPLACEMENT_CHARACTER));
        start.map_or_else(|| self.fingerprint() == terms::fingerprint(content), |start| content.starts_with(start))
    }

    pub fn topic(&self) -> Option<(Scope, String)> {
        Some((self.scope(), self.topic_key.clone()?))
    }

    pub fn to_record(&self) -> Record {
        let ((content, evidence), importance) = (self.parts(), record::importance(&self.kind));
        let record = Record {
            id: id_of(self.id),
            category: self.kind.clone(),
            content: content.into(),
            title: self
                .own_title()
                .filter(|title| !content.starts_with(title))
                .map(|title| text::one_line(&redact::text(title), 200)),
            evidence: evidence.map(str::to_owned),
            source_agent: "engram".into(),
            confidence: 0.9,
            scope: self.scope().name().into(),
            status: Status::Active.name().into(),
            topic_key: self.topic_key.clone(),
            created_at: timestamp(&self.created_at),
            updated_at: self.updated_at.as_deref().map(timestamp),
            last_seen_at: self.last_seen_at.as_deref().map(timestamp),
            duplicate_count: self.duplicate_count,
            revision_count: self.revision_count,
            token_cost_estimate: content.encode_utf16().count().div_ceil(4) as i64,
            utility_score: importance / 2.0,
            importance,
            ..Record::default()
        };
        record.redacted()
    }
}
