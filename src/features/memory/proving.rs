//! A step that was given a possibly stale record, and has read the changed file, says whether the record holds.
//!
//! Only a declared line counts. What the step may not settle by itself is kept as a finding for the user.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::record::{Event, Record, Scope, Status};
use super::search::Hit;
use super::write::{self, Candidate, Source};
use super::{Memory, MemoryError, review, store, write_guard};
use crate::base::{path, text};
use crate::kernel::context::redact;

pub const REQUEST: &str = include_str!("proving.md");
/// The kinds of the events that hold a finding which waits for the user.
const FOUND_TRUE: &str = "propose-confirm";
const FOUND_FALSE: &str = "propose-retire";
const LACKS_RIGHT: &str = "the step may not write to memory";

/// A possibly stale record, as a step was given it. This is a part of the journal's format.
#[derive(Clone, Serialize, Deserialize)]
pub struct StaleRecord {
    id: String,
    revision: i64,
    /// Each changed file, with its digest at that time. A later version has not been proven.
    files: Vec<(String, String)>,
}

pub struct Witness<'a> {
    pub agent: &'a str,
    /// By their real paths in the main tree.
    pub files_read: &'a BTreeSet<String>,
    pub may_write: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Finding {
    Confirm,
    Correct,
    Retire,
}

pub(super) struct Declaration<'a> {
    finding: Finding,
    id: &'a str,
    /// The new text, or the reason.
    words: &'a str,
}

impl<'a> Declaration<'a> {
    /// Reads a line such as `- retire memory-1a: the flag is gone`, with any Markdown around its head.
    pub(super) fn read(line: &'a str) -> Option<Self> {
        let is_decoration = |it: char| it.is_whitespace() || "-*•`[]<>:：.,".contains(it);
        let line = line.trim_start_matches(is_decoration);
        let (verb, rest) = line.split_at(line.find(is_decoration)?);
        let finding = match verb.to_lowercase().as_str() {
            "confirm" => Finding::Confirm,
            "correct" => Finding::Correct,
            "retire" => Finding::Retire,
            _ => return None,
        };
        let rest = rest.trim_start_matches(is_decoration);
        let (id, rest) = rest.split_at(rest.find(|it| it != '-' && is_decoration(it)).unwrap_or(rest.len()));
        let words = rest.split_once([':', '：']).map_or("", |(_, words)| words.trim_start_matches('*').trim());
        Some(Self { finding, id, words })
    }

    fn is_about(&self, id: &str) -> bool {
        self.id == id || id.strip_prefix("memory-") == Some(self.id)
    }
}

impl Memory<'_> {
    /// The hits that reading a file can prove. A file that is gone cannot be read.
    pub async fn provable(&self, hits: &[Hit]) -> Vec<StaleRecord> {
        let mut stale = Vec::new();
        for Hit { record, changed_files, .. } in hits {
            let paths = changed_files.iter().map(|file| path::resolve(&self.layout.tree, file)).collect();
            let digests = changed_files.iter().zip(self.digests(paths).await);
            let files: Vec<_> = digests.filter_map(|(file, digest)| Some((file.clone(), digest?))).collect();
            if !files.is_empty() {
                stale.push(StaleRecord { id: record.id.clone(), revision: record.revision_count, files });
            }
        }
        stale
    }

    /// Acts on the declarations in a step's Memory Candidates, and says what became of each.
    pub async fn prove(&self, given: &[StaleRecord], section: &str, witness: &Witness<'_>) -> Vec<String> {
        let mut outcomes = Vec::new();
        for stale in given {
            let declared: Vec<_> =
                section.lines().filter_map(Declaration::read).filter(|it| it.is_about(&stale.id)).collect();
            // A weak model copies all the lines of the form.
            let [declaration] = &declared[..] else { continue };
            match self.settle(stale, declaration, witness).await {
                Ok(outcome) => outcomes.extend(outcome),
                Err(error) => outcomes.push(format!("{} is unchanged. {error}", stale.id)),
            }
        }
        outcomes
    }

    /// Nothing if the record was settled in the meantime.
    async fn settle(
        &self,
        stale: &StaleRecord,
        declaration: &Declaration<'_>,
        witness: &Witness<'_>,
    ) -> Result<Option<String>, MemoryError> {
        let was_read = |file: &str| witness.files_read.contains(&path::join(&self.layout.tree, file));
        let read: BTreeMap<String, String> = stale.files.iter().filter(|(file, _)| was_read(file)).cloned().collect();
        if read.is_empty() {
            let files = text::list(stale.files.iter().map(|(file, _)| file));
            return Ok(Some(format!("{} is unchanged, because the step did not read {files}.", stale.id)));
        }
        let (_, scope, record) = self.find(&stale.id).await?;
        let changed = self.changed_files(&[&record]).await.concat();
        if record.status() != Status::Active || record.revision_count != stale.revision || changed.is_empty() {
            return Ok(None);
        }
        if declaration.finding == Finding::Correct {
            let proven = record.evidence_files.keys().filter(|file| was_read(file) || !changed.contains(file));
            return self.correct(scope, &record, declaration.words, text::list(proven), witness).await.map(Some);
        }
        let holds = declaration.finding == Finding::Confirm;
        let held = match () {
            _ if !witness.may_write => Some(LACKS_RIGHT),
            _ if write::is_users(&record) || write_guard::is_sensitive(&record.category) => {
                Some("the user wrote or must review it")
            }
            _ if self.stores.has_seen_web.get() => Some("it may rest on text from the web"),
            _ if !holds && !self.copies_in_engram(&[(scope, record.clone())]).await.is_empty() => {
                Some("Engram has a copy of it")
            }
            _ => None,
        };
        let files = text::list(read.keys());
        let summary = match holds {
            true => format!("Read {files}, and found that it holds."),
            false => format!("Read {files}, and found that it no longer holds. {}", redact::text(declaration.words)),
        };
        let kind = match (holds, held) {
            (true, None) => "confirm",
            (true, Some(_)) => FOUND_TRUE,
            (false, None) => "retire",
            (false, Some(_)) => FOUND_FALSE,
        };
        let event = Event::new(kind, &record.id, &text::one_line(&summary, 500), witness.agent, &self.timestamp());
        let event = Event { metadata: Some(serde_json::json!({ "files": read }).to_string()), ..event };
        let change = |sql: &Connection| {
            let is_same = |now: &Record| now.content == record.content && now.status == record.status;
            let Some(mut now) = store::get(sql, &record.id)?.filter(is_same) else { return Ok(false) };
            if latest_event(sql, &now.id)?.is_some_and(|it| it.kind == event.kind && it.metadata == event.metadata) {
                return Ok(true);
            }
            if held.is_none() && holds {
                now.evidence_files.extend(read.clone());
                store::update(sql, &now)?;
            } else if held.is_none() {
                now.set_status(Status::Stale);
                store::save(sql, &Record { conflicts_with: None, ..now })?;
                review::settle_conflicts(sql, &record.id)?;
            }
            store::log(sql, event).map(|()| true)
        };
        let is_noted = self.writable(scope).await?.write(self.host, change).await?;
        let id = &record.id;
        Ok(is_noted.then(|| match (holds, held) {
            (true, None) => format!("Confirmed {id} against {files}."),
            (false, None) => {
                format!("Retired {id}, which said: {}", text::one_line(&redact::text(&record.content), 200))
            }
            (true, Some(why)) => format!("Confirming {id} waits for the user's review, because {why}."),
            (false, Some(why)) => format!("Retiring {id} waits for the user's review, because {why}."),
        }))
    }

    async fn correct(
        &self,
        scope: Scope,
        record: &Record,
        content: &str,
        evidence: String,
        witness: &Witness<'_>,
    ) -> Result<String, MemoryError> {
        // Each step would word the same correction anew.
        let waiting = |sql: &Connection| {
            store::select(sql, "WHERE supersedesId = ? AND lower(status) = 'pending' LIMIT 1", [&record.id])
        };
        if let Some(waiting) = self.database(scope).read(self.host, waiting).await?.into_iter().flatten().next() {
            return Ok(format!("A correction of {} already waits for review, as {}.", record.id, waiting.id));
        }
        let Witness { agent, files_read, may_write } = *witness;
        let source =
            if may_write { Source::Step { agent, files_read } } else { Source::Proposal { agent, why: LACKS_RIGHT } };
        let reason = format!("Corrected after reading {evidence}.");
        let candidate = Candidate { content: content.into(), confidence: 0.9, evidence, ..Candidate::default() };
        Ok(self.revise(&record.id, candidate, &reason, source).await?.outcome)
    }

    /// What steps have found about these records and the user has not acted on, as sentences by id.
    pub(super) async fn open_findings(&self, ids: &[&str]) -> HashMap<String, String> {
        if ids.is_empty() {
            return HashMap::new();
        }
        let latest = |sql: &Connection| ids.iter().map(|id| latest_event(sql, id)).collect::<Result<Vec<_>, _>>();
        let events = self.database(Scope::Project).read(self.host, latest).await.ok().flatten();
        let open = events.into_iter().flatten().flatten().filter(|it| it.kind == FOUND_TRUE || it.kind == FOUND_FALSE);
        open.map(|event| (event.record_id, format!("{}: {}", event.actor, event.summary))).collect()
    }
}

/// Being said again changes nothing about a record.
fn latest_event(sql: &Connection, id: &str) -> rusqlite::Result<Option<Event>> {
    Ok(store::events(sql, "WHERE recordId = ? AND type != 'duplicate' ORDER BY rowid DESC LIMIT 1", [id])?.pop())
}
