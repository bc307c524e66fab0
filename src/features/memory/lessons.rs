//! What Chalin has itself observed in a run, proposed as a record. It always waits for review.

use rusqlite::Connection;

use super::record::{Scope, Status};
use super::write::{Candidate, Source};
use super::{Memory, store};

pub struct Lesson {
    pub category: &'static str,
    /// It names no run, so that the same lesson is always the same text.
    pub content: String,
    pub evidence: String,
}

impl Memory<'_> {
    /// Says what became of it. Nothing if it was not stored, or was proposed before, whatever the user did with it.
    pub async fn propose(&self, lesson: Lesson) -> Option<String> {
        let Lesson { category, content, evidence } = lesson;
        let is_known = |sql: &Connection| {
            let created = store::events(sql, "WHERE type = 'create' AND nextContent = ? LIMIT 1", [&content])?;
            Ok(!created.is_empty() || !store::duplicates_of(sql, &content)?.is_empty())
        };
        for database in self.readable() {
            if database.read(self.host, is_known).await.ok()? == Some(true) {
                return None;
            }
        }
        let candidate =
            Candidate { category: category.into(), content, evidence, confidence: 0.9, ..Candidate::default() };
        let source = Source::Proposal { agent: "observation", why: "it was only observed" };
        let record = self.write(candidate, source, Scope::Project).await.ok()?.record;
        (record.status() == Status::Pending)
            .then(|| format!("Proposed {} for the user's review: {}", record.id, record.content))
    }
}
