//! A built-in record and its copies in Engram, which `push` made, or a write that was saved but answered too late.
//!
//! They are one memory: what protects, revises or deletes the record does the same to its copies.
//! Only the record's history makes an observation a copy. The same text does not, since a teammate may have saved it.

use rusqlite::Connection;

use super::observation::{self, Observation};
use super::{Client, EngramError, Urgency};
use crate::features::memory::record::{Event, Record, Scope, Status};
use crate::features::memory::review::by_user;
use crate::features::memory::write::Source;
use crate::features::memory::{Memory, MemoryError, store};

const EVENT: &str = "push";
const UNANSWERED_EVENT: &str = "unanswered";

/// The built-in records that an observation is a copy of.
pub(super) fn originals(sql: &Connection, copy: &Record) -> rusqlite::Result<Vec<Record>> {
    let clause = "WHERE id IN (SELECT recordId FROM memory_events WHERE type = ? AND metadata = ?)";
    let mut found = store::select(sql, clause, [EVENT, &format!("\"{}\"", copy.id)])?;
    found.extend(store::duplicates_of(sql, &copy.content)?);
    Ok(found)
}

impl Memory<'_> {
    /// The number of a record's copy, and the text that was sent.
    pub(super) async fn logged_copy(&self, record: &Record) -> Option<(u64, String)> {
        let read = |sql: &_| store::events(sql, "WHERE recordId = ? AND type = ? ORDER BY rowid", [&record.id, EVENT]);
        let event = self.database(record.scope()).read(self.host, read).await.ok()??.pop()?;
        Some((observation::number_of(&event.metadata?.replace('"', ""))?, event.next_content?))
    }

    pub(super) async fn log_copy(&self, record: &Record, number: u64) {
        let id = observation::id_of(number);
        let event = by_user(EVENT, &record.id, &format!("Copied to Engram as {id}."), &self.timestamp());
        let (metadata, next_content) = (Some(format!("\"{id}\"")), Some(record.content.clone()));
        self.note(record.scope(), Event { metadata, next_content, ..event }).await;
    }

    /// Adds a record whose text Engram lacks. Without an answer it may be saved all the same, which is logged.
    pub(super) async fn add_to_engram(&self, client: &Client<'_>, record: &Record) -> Result<u64, EngramError> {
        let added = client.add(record).await;
        if matches!(added, Err(EngramError::Silent(_) | EngramError::Unreachable { .. })) {
            let summary = "Sent to Engram, which did not answer.";
            let event = Event::new(UNANSWERED_EVENT, &record.id, summary, &record.source_agent, &self.timestamp());
            let metadata = Some(format!("\"{}\"", client.session()));
            self.note(record.scope(), Event { metadata, next_content: Some(record.content.clone()), ..event }).await;
        }
        added
    }

    /// Each write of the record that got no answer, as its session and the text that was sent.
    async fn unanswered_writes(&self, record: &Record) -> Vec<(String, String)> {
        let read = |sql: &_| store::events(sql, "WHERE recordId = ? AND type = ?", [&record.id, UNANSWERED_EVENT]);
        let events = self.database(record.scope()).read(self.host, read).await.ok().flatten().unwrap_or_default();
        events.into_iter().filter_map(|event| Some((event.metadata?.replace('"', ""), event.next_content?))).collect()
    }

    async fn may_have_copies(&self, record: &Record) -> bool {
        self.logged_copy(record).await.is_some() || !self.unanswered_writes(record).await.is_empty()
    }

    /// The observations that would go with these records, each with its text. While Engram is down, those that are logged.
    pub async fn copies_in_engram(&self, records: &[(Scope, Record)]) -> Vec<(String, String)> {
        let mut copied = Vec::new();
        for (_, record) in records {
            if self.may_use_engram() && self.may_have_copies(record).await {
                copied.push(record);
            }
        }
        let client = if copied.is_empty() { None } else { self.connect(Urgency::User).await.ok() };
        let mut named = Vec::new();
        for record in copied {
            let found = match &client {
                Some(client) => self.copies_of(client, record).await.ok(),
                None => None,
            };
            match found {
                Some(copies) => named.extend(copies.iter().map(Observation::to_record).map(|it| (it.id, it.content))),
                None => named.extend(self.logged_copy(record).await.map(|(it, sent)| (observation::id_of(it), sent))),
            }
        }
        named
    }

    pub(super) async fn copies_of(
        &self,
        client: &Client<'_>,
        record: &Record,
    ) -> Result<Vec<Observation>, EngramError> {
        let (record, mut copies) = (record.clone().redacted(), Vec::new());
        if let Some((number, sent)) = self.logged_copy(&record).await {
            match client.fetch(number).await {
                // The id may be of another server's, or the copy changed since.
                Ok(copy) => copies.extend((copy.is_ours() && copy.says(&sent)).then_some(copy)),
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
        }
        for (session, sent) in self.unanswered_writes(&record).await {
            for found in client.gather(&sent).await? {
                let is_copy = found.session_id == session && found.scope() == record.scope() && found.says(&sent);
                if is_copy && copies.iter().all(|known| known.id != found.id) {
                    copies.push(found);
                }
            }
        }
        Ok(copies)
    }

    /// Brings the copies of `old` up to date, and says so if it cannot. The revision itself is made.
    pub(in crate::features::memory) async fn revise_copies(
        &self,
        old: &Record,
        new: &Record,
        source: Source<'_>,
    ) -> &'static str {
        if !self.may_use_engram() || new.status() != Status::Active || !self.may_have_copies(old).await {
            return "";
        }
        let is_from_user = matches!(source, Source::User);
        let revise = async {
            let client = self.connect(if is_from_user { Urgency::User } else { Urgency::Agent }).await?;
            let mut note = "";
            for copy in self.copies_of(&client, old).await? {
                if !is_from_user && self.is_protected(&copy.to_record()).await {
                    note = " Its copy in Engram keeps the earlier text, which only the user may change.";
                    continue;
                }
                client.update(&copy, new).await?;
                self.log_copy(new, copy.id).await;
                self.export_soon();
            }
            Ok::<_, EngramError>(note)
        };
        match revise.await {
            Ok(note) => note,
            Err(_) if self.logged_copy(old).await.is_none() => "",
            Err(_) => " Its copy in Engram keeps the earlier text until /chalin memory push.",
        }
    }

    /// A record that is taken out of memory must not live on as a copy.
    pub(in crate::features::memory) async fn delete_copies_of(&self, record: &Record) -> Result<(), MemoryError> {
        if !self.may_have_copies(record).await {
            return Ok(());
        }
        let Some(client) = self.engram(Urgency::User).await? else { return Ok(()) };
        for copy in self.or_built_in(self.copies_of(&client, record).await)?.unwrap_or_default() {
            client.delete(copy.id).await?;
            self.export_soon();
        }
        Ok(())
    }
}
