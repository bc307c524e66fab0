//! The statements. Every value is a parameter, and every change keeps the indexes in step.

use std::sync::LazyLock;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Result, Row, params};

use super::record::{Event, Record, Status};
use super::schema::COLUMNS;
use super::symbols::is_symbol;
use super::terms;
use crate::base::json;
use crate::base::sha256;

static NAMES: LazyLock<String> = LazyLock::new(|| COLUMNS.map(|(name, _)| format!("\"{name}\"")).join(", "));
/// Not `REPLACE`, which would empty any column that a later pi-chalin has added.
static UPSERT: LazyLock<String> = LazyLock::new(|| {
    let updates = COLUMNS.map(|(name, _)| format!("\"{name}\" = excluded.\"{name}\""));
    let slots = ["?"; COLUMNS.len()].join(", ");
    format!(
        "INSERT INTO memory_records ({}) VALUES ({slots}) ON CONFLICT (id) DO UPDATE SET {}",
        *NAMES,
        updates[1..].join(", ")
    )
});

/// SQLite lets any column hold any type. One odd value must not hide a record.
fn value<T: FromSql + Default>(row: &Row, at: usize) -> T {
    row.get(at).unwrap_or_default()
}

/// `clause` is fixed text that follows `FROM memory_records`.
pub fn select(sql: &Connection, clause: &str, parameters: impl Params) -> Result<Vec<Record>> {
    let read = |row: &Row| {
        Ok(Record {
            id: value(row, 0),
            category: value(row, 1),
            content: value(row, 2),
            title: None,
            source_agent: value(row, 3),
            confidence: value(row, 4),
            evidence: value(row, 5),
            scope: value(row, 6),
            created_at: value(row, 7),
            status: value(row, 8),
            reviewed_at: value(row, 9),
            topic_key: value(row, 10),
            importance: value(row, 11),
            trigger: value(row, 12),
            last_seen_at: value(row, 13),
            duplicate_count: value(row, 14),
            revision_count: value(row, 15),
            updated_at: value(row, 16),
            last_used_at: value(row, 17),
            use_count: value(row, 18),
            utility_score: value(row, 19),
            token_cost_estimate: value(row, 20),
            supersedes_id: value(row, 21),
            superseded_by: value(row, 22),
            evidence_files: json::parse(&value::<String>(row, 23)).unwrap_or_default(),
            conflicts_with: value(row, 24),
        })
    };
    sql.prepare_cached(&format!("SELECT {} FROM memory_records {clause}", *NAMES))?
        .query_map(parameters, read)?
        .collect()
}

pub fn get(sql: &Connection, id: &str) -> Result<Option<Record>> {
    Ok(select(sql, "WHERE id = ?", [id])?.pop())
}

/// The wanted id, or that with a number after it.
pub fn free_id(sql: &Connection, wanted: &str) -> Result<String> {
    let (mut id, mut number) = (wanted.to_owned(), 1);
    while get(sql, &id)?.is_some() {
        number += 1;
        id = format!("{wanted}-{number}");
    }
    Ok(id)
}

pub fn by_key(sql: &Connection, key: i64) -> Result<Option<Record>> {
    Ok(select(sql, "WHERE id = (SELECT id FROM memory_keys WHERE key = ?)", [key])?.pop())
}

/// The records that say the very same, whatever their status.
pub fn duplicates_of(sql: &Connection, content: &str) -> Result<Vec<Record>> {
    // Stored fingerprints tell the two apostrophes apart.
    let spelt = |from, to| terms::fingerprint(&content.replace(from, to));
    let fingerprints = params![terms::fingerprint(content), spelt("’", "'"), spelt("'", "’")];
    select(sql, "WHERE id IN (SELECT id FROM memory_keys WHERE fingerprint IN (?, ?, ?))", fingerprints)
}

/// The record that holds this one's topic key.
pub fn on_topic(sql: &Connection, record: &Record) -> Result<Option<Record>> {
    // Named by exclusion, since an unknown status counts as active.
    let clause = "WHERE topicKey = ? AND lower(status) NOT IN ('rejected', 'superseded', 'stale', 'quarantined')
        ORDER BY lower(status) = 'pending', rowid DESC LIMIT 1";
    Ok(select(sql, clause, [&record.topic_key])?.pop())
}

/// Saves a record whose text and status are as before.
pub fn update(sql: &Connection, it: &Record) -> Result<()> {
    let files = (!it.evidence_files.is_empty()).then(|| serde_json::json!(it.evidence_files).to_string());
    let values = params![
        it.id,
        it.category,
        it.content,
        it.source_agent,
        it.confidence,
        it.evidence,
        it.scope,
        it.created_at,
        it.status,
        it.reviewed_at,
        it.topic_key,
        it.importance,
        it.trigger,
        it.last_seen_at,
        it.duplicate_count,
        it.revision_count,
        it.updated_at,
        it.last_used_at,
        it.use_count,
        it.utility_score,
        it.token_cost_estimate,
        it.supersedes_id,
        it.superseded_by,
        files,
        it.conflicts_with,
    ];
    sql.prepare_cached(&UPSERT)?.execute(values).map(drop)
}

pub fn save(sql: &Connection, record: &Record) -> Result<()> {
    update(sql, record)?;
    unindex(sql, &record.id)?;
    index(sql, record)
}

pub fn delete(sql: &Connection, id: &str) -> Result<()> {
    unindex(sql, id)?;
    sql.prepare_cached("DELETE FROM memory_records WHERE id = ?")?.execute([id]).map(drop)
}

/// A record that has a key keeps it, and with it its vector.
pub fn index(sql: &Connection, record: &Record) -> Result<()> {
    let upsert =
        "INSERT INTO memory_keys (id, fingerprint) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET fingerprint = ?2";
    sql.prepare_cached(upsert)?.execute(params![record.id, terms::fingerprint(&record.content)])?;
    if record.status() == Status::Active {
        let key: i64 = sql
            .prepare_cached("SELECT key FROM memory_keys WHERE id = ?")?
            .query_row([&record.id], |row| row.get(0))?;
        let (symbols, words): (Vec<String>, Vec<String>) =
            terms::of_record(record).into_iter().partition(|term| is_symbol(term));
        sql.prepare_cached("INSERT INTO memory_terms (rowid, terms) VALUES (?, ?)")?
            .execute(params![key, words.join(" ")])?;
        for symbol in symbols {
            sql.prepare_cached("INSERT OR IGNORE INTO memory_symbols VALUES (?, ?)")?.execute(params![key, symbol])?;
        }
    }
    Ok(())
}

fn unindex(sql: &Connection, id: &str) -> Result<()> {
    let key: Option<i64> =
        sql.prepare_cached("SELECT key FROM memory_keys WHERE id = ?")?.query_row([id], |row| row.get(0)).optional()?;
    let deletions = [
        "DELETE FROM memory_terms WHERE rowid = ?",
        "DELETE FROM memory_symbols WHERE key = ?",
        "DELETE FROM memory_vectors WHERE key = ?",
        "DELETE FROM memory_keys WHERE key = ?",
    ];
    key.into_iter().try_for_each(|key| {
        deletions.iter().try_for_each(|deletion| sql.prepare_cached(deletion)?.execute([key]).map(drop))
    })
}

/// The keys of the active records that fit an expression from `terms`, with their BM25 scores.
pub fn matches(sql: &Connection, expression: &str, limit: usize) -> Result<Vec<(i64, f64)>> {
    if expression.is_empty() {
        return Ok(Vec::new());
    }
    let query = "SELECT rowid, -bm25(memory_terms) AS score FROM memory_terms WHERE memory_terms MATCH ? ORDER BY score DESC, rowid DESC LIMIT ?";
    sql.prepare_cached(query)?
        .query_map(params![expression, limit as i64], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}

/// The keys of the active records that have a symbol.
pub fn having_symbol(sql: &Connection, symbol: &str) -> Result<Vec<i64>> {
    sql.prepare_cached("SELECT key FROM memory_symbols WHERE symbol = ?")?
        .query_map([symbol], |row| row.get(0))?
        .collect()
}

pub fn count_active(sql: &Connection) -> Result<u32> {
    sql.prepare_cached("SELECT count(*) FROM memory_terms_docsize")?.query_row([], |row| row.get(0))
}

/// Gives the event an id, and stores it.
pub fn log(sql: &Connection, event: Event) -> Result<()> {
    let earlier: i64 =
        sql.prepare_cached("SELECT coalesce(max(rowid), 0) FROM memory_events")?.query_row([], |row| row.get(0))?;
    let id = format!("memory-event-{}", &sha256(&format!("{earlier} {event:?}"))[..16]);
    insert_event(sql, &Event { id, ..event })
}

/// An event that is already there is passed over.
pub fn insert_event(sql: &Connection, it: &Event) -> Result<()> {
    let insert = "INSERT OR IGNORE INTO memory_events (id, recordId, type, actor, at, summary, previousContent, nextContent, metadata) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = params![
        it.id,
        it.record_id,
        it.kind,
        it.actor,
        it.at,
        it.summary,
        it.previous_content,
        it.next_content,
        it.metadata
    ];
    sql.prepare_cached(insert)?.execute(values).map(drop)
}

/// `clause` is fixed text that follows `FROM memory_events`.
pub fn events(sql: &Connection, clause: &str, parameters: impl Params) -> Result<Vec<Event>> {
    let read = |row: &Row| {
        Ok(Event {
            id: value(row, 0),
            record_id: value(row, 1),
            kind: value(row, 2),
            actor: value(row, 3),
            at: value(row, 4),
            summary: value(row, 5),
            previous_content: value(row, 6),
            next_content: value(row, 7),
            metadata: value(row, 8),
        })
    };
    let query = format!(
        "SELECT id, recordId, type, actor, at, summary, previousContent, nextContent, metadata FROM memory_events {clause}"
    );
    sql.prepare_cached(&query)?.query_map(parameters, read)?.collect()
}
