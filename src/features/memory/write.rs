//! Adding and revising records. Nothing that is stored is ever overwritten without an event.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::engram::{self, Urgency};
use super::record::{self, Event, Record, Scope, Status};
use super::terms::{self, Gist, Likeness};
use super::write_guard::{self, Author, Verdict};
use super::{Memory, MemoryError, store, symbols};
use crate::base::{path, text};
use crate::kernel::context::redact;

const MAX_EVIDENCE_CHARS: usize = 1_000;
/// The metadata of the event that created a record with a topic key.
const DECLARED_KEY: &str = r#"{"topicKey":"declared"}"#;
pub(super) const UNDER_KEY: &str = "Revised under its topic key.";
/// How many of the most alike records are looked at for a conflict.
const NEIGHBOURS: usize = 4;

#[derive(Default)]
pub struct Candidate {
    pub category: String,
    pub content: String,
    pub confidence: f64,
    pub evidence: String,
    pub topic_key: String,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    User,
    PrimaryAgent,
    /// A step, with the real paths of the files that it read.
    Step {
        agent: &'a str,
        files_read: &'a BTreeSet<String>,
    },
    /// An author whose text always waits for review, with the reason.
    Proposal {
        agent: &'a str,
        why: &'static str,
    },
}

impl Source<'_> {
    pub(super) fn actor(&self) -> &str {
        match self {
            Self::User => "human-command",
            Self::PrimaryAgent => "primary-pi",
            Self::Step { agent, .. } | Self::Proposal { agent, .. } => agent,
        }
    }
}

pub struct Saved {
    pub record: Record,
    /// What became of it, as a sentence.
    pub outcome: String,
}

/// A checked candidate that is not stored yet.
pub(super) struct Draft {
    pub record: Record,
    /// Why it must wait for review.
    pub held: Option<&'static str>,
    pub is_from_user: bool,
    pub reason: String,
}

impl Memory<'_> {
    pub async fn write(&self, candidate: Candidate, source: Source<'_>, scope: Scope) -> Result<Saved, MemoryError> {
        let mut draft = match self.draft(candidate, source, scope).await {
            Ok(draft) => draft,
            Err(rejected) => return Ok(*rejected),
        };
        if let Some(saved) = self.write_to_engram(&mut draft, scope).await? {
            self.retire_twins(&draft, &saved.record.id).await?;
            return Ok(saved);
        }
        let save = |sql: &Connection| {
            let old = if draft.record.supersedes_id.is_some() { None } else { store::on_topic(sql, &draft.record)? };
            draft.save_over(sql, old)
        };
        let (mut saved, outdated) = self.writable(scope).await?.write(self.host, save).await?;
        if let Some(old) = outdated {
            saved.outcome += Box::pin(self.revise_copies(&old, &saved.record, source)).await;
        }
        self.wake_embedder();
        Ok(saved)
    }

    /// An empty category or evidence keeps the record's own.
    pub async fn revise(
        &self,
        id: &str,
        candidate: Candidate,
        reason: &str,
        source: Source<'_>,
    ) -> Result<Saved, MemoryError> {
        let (scope, old) = match engram::is_id(id) {
            true => self.get(id).await.map(|old| (old.scope(), old))?,
            false => self.find(id).await.map(|(_, scope, old)| (scope, old))?,
        };
        let or_old = |new: String, old: &str| if new.trim().is_empty() { old.to_owned() } else { new };
        let candidate = Candidate {
            category: or_old(candidate.category, &old.category),
            evidence: or_old(candidate.evidence, old.evidence.as_deref().unwrap_or_default()),
            ..candidate
        };
        let mut draft = match self.draft(candidate, source, scope).await {
            Ok(draft) => Draft { reason: text::one_line(&redact::text(reason), 500), ..draft },
            Err(rejected) => return Ok(*rejected),
        };
        if engram::is_id(id)
            && let Some(saved) = self.revise_in_engram(&mut draft, id).await?
        {
            self.retire_twins(&draft, &saved.record.id).await?;
            return Ok(saved);
        }
        // A text that becomes active must not stay where only Engram is searched.
        let must_move = !self.uses_built_in() && draft.held.is_none();
        if must_move {
            self.connect(draft.urgency()).await?;
        }
        let save = |sql: &Connection| draft.save_over(sql, store::get(sql, &old.id)?);
        let (mut saved, outdated) = self.writable(scope).await?.write(self.host, save).await?;
        if let Some(old) = outdated {
            saved.outcome += Box::pin(self.revise_copies(&old, &saved.record, source)).await;
        }
        let replaces = saved.record.supersedes_id.as_deref().is_some_and(engram::is_id);
        if saved.record.status() == Status::Active && (must_move || replaces) {
            saved
                .outcome
                .extend(self.move_to_engram(&saved.record, scope).await?.map(|id| format!(" It is now {id}.")));
        }
        self.wake_embedder();
        Ok(saved)
    }

    async fn draft(&self, candidate: Candidate, source: Source<'_>, scope: Scope) -> Result<Draft, Box<Saved>> {
        let clean = |text: &str, max_chars| {
            Some(text::one_line(&redact::text(text), max_chars)).filter(|text| !text.is_empty())
        };
        let content = redact::text(candidate.content.trim()).into_owned();
        let category = clean(&candidate.category.to_lowercase(), 40).unwrap_or_else(|| "project-fact".into());
        let (evidence, confidence) =
            (clean(&candidate.evidence, MAX_EVIDENCE_CHARS), candidate.confidence.clamp(0.0, 1.0));
        let mut evidence_files = self.cited_files(evidence.as_deref().unwrap_or_default()).await;
        let author = match source {
            Source::User => Author::User,
            Source::PrimaryAgent | Source::Proposal { .. } => Author::PrimaryAgent,
            Source::Step { files_read, .. } => {
                evidence_files.append(&mut self.cited_files(&content).await);
                Author::Step {
                    has_evidence: evidence_files
                        .keys()
                        .any(|file| files_read.contains(&path::join(&self.layout.tree, file))),
                }
            }
        };
        // The user's store serves every project, so it cannot rest on the files of one.
        evidence_files.retain(|_, _| scope == Scope::Project);
        let (status, trigger, reason) = match write_guard::judge(&content, &category, confidence, author) {
            Verdict::Keep if author != Author::User && self.stores.has_seen_web.get() => {
                (Status::Pending, "manual-review".into(), Some("it may rest on text from the web"))
            }
            Verdict::Keep => match source {
                Source::Proposal { why, .. } => (Status::Pending, "manual-review".into(), Some(why)),
                _ => (Status::Active, format!("{category}-learning"), None),
            },
            Verdict::Hold(reason, trigger) => (Status::Pending, trigger, Some(reason)),
            Verdict::Reject(reason, trigger) => (Status::Rejected, trigger.into(), Some(reason)),
        };
        let (now, importance) = (self.timestamp(), record::importance(&category));
        let record = Record {
            id: record::natural_id(&content),
            token_cost_estimate: content.encode_utf16().count().div_ceil(4) as i64,
            content: if status == Status::Rejected { text::one_line(&content, 200) } else { content },
            source_agent: source.actor().into(),
            scope: scope.name().into(),
            status: status.name().into(),
            topic_key: clean(&candidate.topic_key.to_lowercase(), 120),
            last_seen_at: Some(now.clone()),
            updated_at: Some(now.clone()),
            created_at: now,
            duplicate_count: 1,
            revision_count: 1,
            utility_score: importance / 2.0,
            category,
            confidence,
            evidence,
            evidence_files,
            importance,
            trigger,
            ..Record::default()
        };
        match (status, reason) {
            (Status::Rejected, Some(reason)) => {
                let record = Record { status: Status::Rejected.name().into(), ..record };
                Err(Box::new(Saved { record, outcome: format!("Not saved, because {reason}.") }))
            }
            _ => Ok(Draft { record, held: reason, is_from_user: author == Author::User, reason: UNDER_KEY.into() }),
        }
    }
}

impl Draft {
    /// Saves the draft. Returns the result, and the record whose text no longer holds, as it was.
    fn save_over(self, sql: &Connection, replaced: Option<Record>) -> rusqlite::Result<(Saved, Option<Record>)> {
        // A pending revision stands for the record that it would replace.
        let before = match &replaced {
            Some(old @ Record { supersedes_id: Some(id), .. }) if old.status() == Status::Pending => {
                store::get(sql, id)?
            }
            other => other.clone(),
        };
        let saved = self.save(sql, replaced)?;
        let after = before.as_ref().map(|old| store::get(sql, &old.id)).transpose()?.flatten();
        let has_changed = |old: &Record| {
            after.as_ref().is_some_and(|now| now.revision_count != old.revision_count || now.status != old.status)
        };
        Ok((saved, before.filter(has_changed)))
    }

    /// `replaced` is the record that this one is meant to take the place of.
    fn save(self, sql: &Connection, replaced: Option<Record>) -> rusqlite::Result<Saved> {
        let mut same = store::duplicates_of(sql, &self.record.content)?;
        // What was true once can become true again, and the user may overrule their own rejection.
        same.retain(|it| it.status() != Status::Superseded && !(self.is_from_user && replaced.is_some()));
        let same = same.into_iter().min_by_key(|it| it.status() != Status::Rejected);
        let Some(old) = replaced else {
            return match same {
                Some(same) => self.merge(sql, same),
                None => self.create(sql),
            };
        };
        let held = if self.is_from_user { None } else { self.held.or(self.protection_of(sql, &old)?) };
        match same {
            Some(same) if same.id == old.id && held.is_none() => self.replace(sql, old),
            Some(same) if same.id == old.id || same.status() == Status::Rejected => self.merge(sql, same),
            Some(same) if same.status() == Status::Pending => {
                self.merge(sql, Record { supersedes_id: Some(old.id), ..same })
            }
            Some(same) if held.is_none() => {
                super::review::supersede(sql, &old.id, &same.id, &self.record.source_agent, &self.record.created_at)?;
                self.merge(sql, Record { conflicts_with: None, ..same })
            }
            _ if held.is_none() => self.replace(sql, old),
            // It gets an id of its own, so that approving an id never activates text that the user has not seen.
            _ => {
                let record = Record { supersedes_id: Some(old.id), ..self.record };
                Self { record, held, ..self }.create(sql)
            }
        }
    }

    /// Why an agent may not change this record by itself, if it may not.
    fn protection_of(&self, sql: &Connection, old: &Record) -> rusqlite::Result<Option<&'static str>> {
        // pi-chalin made up keys such as "architecture", which unrelated records share.
        let is_key_made_up = self.record.topic_key.is_some()
            && !is_key_declared(sql, old)?
            && Gist::of(&old.content).likeness(&Gist::of(&self.record.content)) == Likeness::Unrelated;
        Ok(match () {
            _ if old.status() != Status::Active => Some("the record that it revises is not active"),
            _ if is_users(old) || write_guard::is_sensitive(&old.category) => {
                Some("it changes what the user wrote or must review")
            }
            _ => is_key_made_up.then_some("its topic key belongs to a record about something else"),
        })
    }

    pub fn urgency(&self) -> Urgency {
        if self.is_from_user { Urgency::User } else { Urgency::Agent }
    }

    pub fn event(&self, kind: &str, record_id: &str, summary: &str) -> Event {
        Event::new(kind, record_id, summary, &self.record.source_agent, &self.record.created_at)
    }

    fn waiting_note(&self) -> String {
        self.held.map_or_else(String::new, |reason| {
            format!(" It waits for the user's review, because {reason}, and is not recalled until then.")
        })
    }

    fn create(mut self, sql: &Connection) -> rusqlite::Result<Saved> {
        let natural_id = self.record.id.clone();
        // A text that differs from a rejected one only in punctuation has the same natural id.
        let is_rejected_twin = |it: Record| {
            it.status() == Status::Rejected && symbols::of(&it.content) == symbols::of(&self.record.content)
        };
        if !self.is_from_user && store::get(sql, &natural_id)?.is_some_and(is_rejected_twin) {
            self.held = self.held.or(Some("it is much like a record that the user rejected"));
        }
        if self.held.is_some() {
            self.record.set_status(Status::Pending);
        }
        self.record.id = store::free_id(sql, &natural_id)?;
        let rival = if self.record.supersedes_id.is_none() { rival_of(sql, &self.record)? } else { None };
        self.record.conflicts_with = rival.as_ref().map(|rival| rival.id.clone());
        store::save(sql, &self.record)?;
        let metadata = self.record.topic_key.as_ref().map(|_| DECLARED_KEY.to_owned());
        let created = self.event("create", &self.record.id, &format!("Saved as {}.", self.record.status));
        store::log(sql, Event { next_content: Some(self.record.content.clone()), metadata, ..created })?;

        let mut outcome = format!("Saved as {} ({}).{}", self.record.id, self.record.status, self.waiting_note());
        outcome.extend(self.record.supersedes_id.iter().map(|old| format!(" Once approved it replaces {old}.")));
        if let Some(rival) = rival {
            outcome +=
                &format!(" It may conflict with {}, which is kept: {}", rival.id, text::one_line(&rival.content, 200));
            if self.held.is_none() {
                store::update(sql, &Record { conflicts_with: Some(self.record.id.clone()), ..rival })?;
            }
        }
        Ok(Saved { record: self.record, outcome })
    }

    /// Being said again makes a record no more certain. Only the user's saying it changes its status.
    fn merge(self, sql: &Connection, mut same: Record) -> rusqlite::Result<Saved> {
        same.duplicate_count += 1;
        same.last_seen_at = Some(self.record.created_at.clone());
        let next_content = Some(self.record.content.clone()).filter(|content| *content != same.content);
        store::log(sql, Event { next_content, ..self.event("duplicate", &same.id, "Submitted again.") })?;
        if self.is_from_user && same.status() != Status::Active {
            super::review::approve(sql, &mut same, &self.record.created_at)?;
        } else {
            store::update(sql, &same)?;
        }
        Ok(Saved { outcome: format!("Already known as {} ({}).", same.id, same.status), record: same })
    }

    fn replace(self, sql: &Connection, old: Record) -> rusqlite::Result<Saved> {
        let event = self.event("revise", &old.id, &self.reason);
        let outcome = format!("Revised {}, which said: {}", old.id, text::one_line(&redact::text(&old.content), 200));
        let new = self.record;
        let replaces = old.would_replace().cloned();
        store::log(
            sql,
            Event { previous_content: Some(old.content.clone()), next_content: Some(new.content.clone()), ..event },
        )?;
        let mut record = Record {
            category: new.category,
            content: new.content,
            confidence: new.confidence,
            evidence: new.evidence,
            evidence_files: new.evidence_files,
            status: new.status,
            importance: new.importance,
            token_cost_estimate: new.token_cost_estimate,
            updated_at: new.updated_at,
            revision_count: old.revision_count + 1,
            reviewed_at: self.is_from_user.then(|| new.created_at.clone()),
            ..old
        };
        super::review::settle_conflicts(sql, &record.id)?;
        let rival = rival_of(sql, &record)?;
        record.conflicts_with = rival.as_ref().map(|rival| rival.id.clone());
        store::save(sql, &record)?;
        if let Some(rival) = rival {
            store::update(sql, &Record { conflicts_with: Some(record.id.clone()), ..rival })?;
        }
        if let Some(replaced) = replaces {
            super::review::supersede(sql, &replaced, &record.id, &new.source_agent, &new.created_at)?;
        }
        Ok(Saved { record, outcome })
    }
}

/// Whether the user wrote or reviewed it.
pub(super) fn is_users(record: &Record) -> bool {
    record.reviewed_at.is_some() || record.source_agent == Source::User.actor() || record.scope == Scope::User.name()
}

/// Whether its author chose its topic key.
pub(super) fn is_key_declared(sql: &Connection, record: &Record) -> rusqlite::Result<bool> {
    Ok(!store::events(sql, "WHERE recordId = ? AND metadata = ?", [&record.id, DECLARED_KEY])?.is_empty())
}

/// An active record that says nearly the same, but not quite.
fn rival_of(sql: &Connection, record: &Record) -> rusqlite::Result<Option<Record>> {
    let gist = Gist::of(&record.content);
    for (key, _) in store::matches(sql, &terms::expression_for_alike(&record.content), NEIGHBOURS)? {
        let is_rival =
            |other: &Record| other.id != record.id && gist.likeness(&Gist::of(&other.content)) == Likeness::MayConflict;
        if let Some(rival) = store::by_key(sql, key)?.filter(is_rival) {
            return Ok(Some(rival));
        }
    }
    Ok(None)
}
