//! What the user does with records: look them over, approve, reject and delete.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use rusqlite::Connection;

use super::database::Database;
use super::engram::{self, Urgency};
use super::record::{Event, Record, Scope, Status};
use super::{Memory, MemoryError, store};
use crate::base::text;

/// How many of each kind an overview shows, and how many records it checks for changed files.
const SHOWN: usize = 20;
pub const LISTED_OF_ENGRAM: usize = 100;
/// How many decisions share a transaction.
const BATCH: usize = 200;
const MAX_CHECKED: usize = 2_000;
pub(super) const REVIEWER: &str = "human-review";

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Approve,
    Reject,
    Delete,
}

#[derive(Default)]
pub struct Overview {
    pub counts: BTreeMap<Status, usize>,
    pub pending: Vec<Record>,
    pub conflicting: Vec<Record>,
    /// The records that rest on files that have changed, each with those files.
    pub stale: Vec<(Record, Vec<String>)>,
    /// What a step has found about such a record, by its id, where that waits for the user.
    pub findings: HashMap<String, String>,
    pub newest: Vec<Record>,
    pub problems: Vec<MemoryError>,
    /// The newest of Engram's.
    pub observations: Vec<Record>,
    /// How many active records are not searched, because only Engram is.
    pub unsearched: usize,
}

/// For any status that is not one of the others, as in `Record::status`.
const IS_ACTIVE: &str = "lower(status) NOT IN ('pending', 'rejected', 'superseded', 'stale', 'quarantined')";

impl Memory<'_> {
    /// Takes an id, with or without its `memory-`.
    pub(super) async fn find(&self, id: &str) -> Result<(Rc<Database>, Scope, Record), MemoryError> {
        let mut problem = self.distrust.clone().map(MemoryError::Distrusted);
        for scope in self.readable_scopes() {
            let database = self.database(scope);
            match database
                .read(self.host, |sql| Ok(store::select(sql, "WHERE id IN (?1, 'memory-' || ?1)", [id.trim()])?.pop()))
                .await
            {
                Ok(Some(Some(record))) => return Ok((database, scope, record)),
                Ok(_) => {}
                Err(error) => problem = Some(error),
            }
        }
        Err(problem.unwrap_or_else(|| MemoryError::Unknown(text::one_line(id, 60))))
    }

    pub async fn get(&self, id: &str) -> Result<Record, MemoryError> {
        if engram::is_id(id) {
            return Ok(self.observation(id, Urgency::User).await?.1.to_record());
        }
        self.find(id).await.map(|(.., record)| record)
    }

    /// Each record once, with the scope of its store. One that is not there is an error.
    pub async fn get_all(&self, ids: &[&str]) -> Result<Vec<(Scope, Record)>, MemoryError> {
        let mut known = HashMap::new();
        for scope in self.readable_scopes() {
            let each = |sql: &Connection| ids.iter().map(|id| store::get(sql, id)).collect::<Result<Vec<_>, _>>();
            // What cannot be read here is explained below.
            let records = self.database(scope).read(self.host, each).await.ok().flatten();
            for record in records.into_iter().flatten().flatten() {
                known.entry(record.id.clone()).or_insert((scope, record));
            }
        }
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        for id in ids {
            let found = match known.remove(*id) {
                Some(found) => found,
                None if engram::is_id(id) => self.get(id).await.map(|record| (record.scope(), record))?,
                None => self.find(id).await.map(|(_, scope, record)| (scope, record))?,
            };
            all.extend(seen.insert(found.1.id.clone()).then_some(found));
        }
        Ok(all)
    }

    pub async fn decide(&self, id: &str, decision: Decision) -> Result<(), MemoryError> {
        self.decide_all(&self.get_all(&[id]).await?, decision).await
    }

    /// Approving also says that a record holds for its files as they are now.
    pub async fn decide_all(&self, records: &[(Scope, Record)], decision: Decision) -> Result<(), MemoryError> {
        let is_local = records.len() > 1 && matches!(self.engram(Urgency::User).await, Ok(None));
        // What Engram has been told must be noted here before it is told more.
        let batches =
            records.chunk_by(|a, b| a.0 == b.0).flat_map(|same| same.chunks(if is_local { BATCH } else { 1 }));
        for (at, batch) in batches.enumerate() {
            if at > 0 {
                // Lets the host draw, and hear of a cancellation.
                self.host.sleep(0).await;
            }
            let mut rulings = Vec::new();
            for (_, found) in batch {
                if engram::is_id(&found.id) {
                    self.decide_in_engram(&found.id, decision).await?;
                    continue;
                }
                let in_engram = match (decision, found.status()) {
                    (Decision::Approve, Status::Active) => None,
                    (Decision::Approve, _) => self.hand_over(&found.clone().redacted()).await?,
                    _ if is_local => None,
                    _ => self.delete_copies_of(found).await.map(|()| None)?,
                };
                let files = self.cited_files(&text::list(found.evidence_files.keys())).await;
                rulings.push(Ruling { found, decision, files, in_engram });
            }
            if rulings.is_empty() {
                continue;
            }
            let now = self.timestamp();
            let apply = |sql: &Connection| rulings.iter().map(|it| it.apply(sql, &now)).collect::<Result<Vec<_>, _>>();
            let applied = self.database(batch[0].0).write(self.host, apply).await?;
            self.wake_embedder();
            if let Some((ruling, _)) = rulings.iter().zip(applied).find(|(_, is_applied)| !is_applied) {
                return Err(MemoryError::Invalid(format!("{} has just changed. Look at it again.", ruling.found.id)));
            }
        }
        Ok(())
    }

    /// Oldest first, and also for a record that was deleted. An empty id gives the latest of all.
    pub async fn history(&self, id: &str) -> Result<Vec<Event>, MemoryError> {
        let mut events = Vec::new();
        for database in self.readable() {
            let read = |sql: &Connection| match id {
                "" => store::events(sql, "ORDER BY rowid DESC LIMIT ?", [SHOWN as i64]),
                _ => store::events(sql, "WHERE recordId IN (?1, 'memory-' || ?1) ORDER BY rowid DESC", [id]),
            };
            events.extend(database.read(self.host, read).await?.into_iter().flatten().rev());
        }
        events.sort_by(|a, b| a.at.cmp(&b.at));
        Ok(events)
    }

    /// Engram's, newest first. None where it is not in use.
    pub async fn observations(&self, limit: usize) -> Result<Vec<Record>, MemoryError> {
        let Some(client) = self.engram(Urgency::User).await? else { return Ok(Vec::new()) };
        self.import_soon();
        Ok(client.recent(limit).await?.iter().map(|observation| observation.to_record()).collect())
    }

    /// All of the built-in store that have one of these statuses, newest first.
    pub async fn with_status(&self, statuses: &[Status]) -> Result<Vec<Record>, MemoryError> {
        let condition = |status: &Status| match status {
            Status::Active => IS_ACTIVE.to_owned(),
            other => format!("lower(status) = '{other}'"),
        };
        let clause =
            format!("WHERE {} ORDER BY rowid DESC", statuses.iter().map(condition).collect::<Vec<_>>().join(" OR "));
        let mut records = Vec::new();
        for database in self.readable() {
            records
                .extend(database.read(self.host, |sql| store::select(sql, &clause, [])).await?.into_iter().flatten());
        }
        Ok(records)
    }

    pub async fn overview(&self) -> Overview {
        let mut overview = Overview::default();
        let mut resting_on_files = Vec::new();
        let read = |sql: &Connection| {
            let newest = |condition: &str, limit: usize| {
                store::select(sql, &format!("WHERE {condition} ORDER BY rowid DESC LIMIT ?"), [limit as i64])
            };
            let mut counts = sql.prepare_cached("SELECT status, count(*) FROM memory_records GROUP BY status")?;
            let counts: Vec<(String, u32)> =
                counts.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
            let active = |condition: &str, limit| newest(&format!("{IS_ACTIVE} AND {condition}"), limit);
            let lists = [
                newest("lower(status) = 'pending'", SHOWN)?,
                active("conflictsWith IS NOT NULL", SHOWN)?,
                active("evidenceFiles IS NOT NULL", MAX_CHECKED)?,
                active("1", SHOWN)?,
            ];
            Ok((counts, lists))
        };
        for database in self.readable() {
            match database.read(self.host, read).await {
                Ok(Some((counts, [pending, conflicting, with_files, newest]))) => {
                    for (status, count) in counts {
                        *overview.counts.entry(Status::parse(&status).unwrap_or(Status::Active)).or_default() +=
                            count as usize;
                    }
                    overview.pending.extend(pending);
                    overview.conflicting.extend(conflicting);
                    overview.newest.extend(newest);
                    resting_on_files.extend(with_files);
                }
                Ok(None) => {}
                Err(error) => overview.problems.push(error),
            }
        }
        match self.observations(LISTED_OF_ENGRAM).await {
            Ok(observations) => overview.observations = observations,
            Err(error) => overview.problems.push(error),
        }
        if !self.uses_built_in() {
            overview.unsearched = overview.counts.remove(&Status::Active).unwrap_or(0);
            overview.newest = Default::default();
            overview.conflicting = Default::default();
            resting_on_files = Default::default();
        }
        overview.problems.extend(self.distrust.clone().map(MemoryError::Distrusted));
        let changed = self.changed_files(&resting_on_files.iter().collect::<Vec<_>>()).await;
        overview.stale = resting_on_files.into_iter().zip(changed).filter(|(_, files)| !files.is_empty()).collect();
        let ids: Vec<&str> = overview.stale.iter().map(|(record, _)| record.id.as_str()).collect();
        overview.findings = self.open_findings(&ids).await;
        overview.stale.sort_by_key(|(record, _)| !overview.findings.contains_key(&record.id));
        overview
    }
}

/// A decision on a record, as the user saw it.
struct Ruling<'a> {
    found: &'a Record,
    decision: Decision,
    files: BTreeMap<String, String>,
    /// The observation that takes its place.
    in_engram: Option<String>,
}

impl Ruling<'_> {
    /// False if another Pi has revised the record since.
    fn apply(&self, sql: &Connection, now: &str) -> rusqlite::Result<bool> {
        let Self { found, decision, files, in_engram } = self;
        let Some(mut record) = store::get(sql, &found.id)?.filter(|record| record.content == found.content) else {
            return Ok(false);
        };
        let event = |kind, summary| Event {
            previous_content: Some(found.content.clone()),
            ..by_user(kind, &found.id, summary, now)
        };
        // A pending record keeps its flag, so that the user sees it again beside its rival.
        if *decision != Decision::Approve || record.status() == Status::Active {
            settle_conflicts(sql, &record.id)?;
            record.conflicts_with = None;
        }
        match decision {
            Decision::Approve => {
                approve(sql, &mut Record { evidence_files: files.clone(), ..record }, now)?;
                in_engram.iter().try_for_each(|id| supersede(sql, &found.id, id, REVIEWER, now))?;
            }
            Decision::Reject => {
                record.set_status(Status::Rejected);
                store::save(sql, &Record { reviewed_at: Some(now.into()), ..record })?;
                store::log(sql, event("reject", "Rejected."))?;
            }
            Decision::Delete => {
                store::delete(sql, &record.id)?;
                store::log(sql, event("delete", "Deleted."))?;
            }
        }
        Ok(true)
    }
}

pub(super) fn by_user(kind: &str, record_id: &str, summary: &str, at: &str) -> Event {
    Event::new(kind, record_id, summary, REVIEWER, at)
}

pub(super) fn approve(sql: &Connection, record: &mut Record, now: &str) -> rusqlite::Result<()> {
    // Bringing back a record that was replaced undoes that replacement.
    let replaced = record.superseded_by.take().or(if record.status() == Status::Active {
        None
    } else {
        record.supersedes_id.clone()
    });
    if let Some(replaced) = replaced {
        supersede(sql, &replaced, &record.id, REVIEWER, now)?;
    }
    record.set_status(Status::Active);
    record.reviewed_at = Some(now.into());
    store::save(sql, record)?;
    store::log(sql, by_user("approve", &record.id, "Approved.", now))
}

/// Retires a record, or the one that has taken its place since.
pub(super) fn supersede(sql: &Connection, old_id: &str, new_id: &str, actor: &str, now: &str) -> rusqlite::Result<()> {
    let (mut next, mut seen) = (Some(old_id.to_owned()), HashSet::from([new_id.to_owned()]));
    while let Some(id) = next.filter(|id| seen.insert(id.clone())) {
        let Some(mut old) = store::get(sql, &id)? else { break };
        // A pending revision stands for the record that it would have replaced.
        next = if old.status() == Status::Pending { old.supersedes_id.clone() } else { old.superseded_by.clone() };
        if matches!(old.status(), Status::Active | Status::Pending) {
            old.set_status(Status::Superseded);
            settle_conflicts(sql, &id)?;
            let event = Event::new("revise", &id, &format!("Replaced by {new_id}."), actor, now);
            store::log(sql, Event { previous_content: Some(old.content.clone()), ..event })?;
            store::save(sql, &Record { superseded_by: Some(new_id.into()), ..old })?;
        }
    }
    Ok(())
}

/// Clears the flags that point at a record.
pub(super) fn settle_conflicts(sql: &Connection, id: &str) -> rusqlite::Result<()> {
    sql.prepare_cached("UPDATE memory_records SET conflictsWith = NULL WHERE conflictsWith = ?")?
        .execute([id])
        .map(drop)
}
