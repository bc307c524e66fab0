//! The tables: pi-chalin's two, and ours beside them. Ours can always be rebuilt from the records.

use std::collections::BTreeMap;

use rusqlite::{Connection, OpenFlags, Result};

use super::record::Record;
use super::store;
use super::terms::{Gist, Likeness};

/// Version 1 had no table of symbols, and none in its fingerprints.
const VERSION: i64 = 2;

/// In pi-chalin's order. Its older files lack some from `topicKey` on, and the last two are ours.
pub const COLUMNS: [(&str, &str); 25] = [
    ("id", "TEXT PRIMARY KEY"),
    ("category", "TEXT NOT NULL"),
    ("content", "TEXT NOT NULL"),
    ("sourceAgent", "TEXT NOT NULL"),
    ("confidence", "REAL NOT NULL"),
    ("evidence", "TEXT"),
    ("scope", "TEXT NOT NULL"),
    ("createdAt", "TEXT NOT NULL"),
    ("status", "TEXT NOT NULL"),
    ("reviewedAt", "TEXT"),
    ("topicKey", "TEXT"),
    ("importance", "REAL NOT NULL DEFAULT 0"),
    ("trigger", "TEXT NOT NULL DEFAULT 'unknown'"),
    ("lastSeenAt", "TEXT"),
    ("duplicateCount", "INTEGER NOT NULL DEFAULT 1"),
    ("revisionCount", "INTEGER NOT NULL DEFAULT 1"),
    ("updatedAt", "TEXT"),
    ("lastUsedAt", "TEXT"),
    ("useCount", "INTEGER NOT NULL DEFAULT 0"),
    ("utilityScore", "REAL NOT NULL DEFAULT 0"),
    ("tokenCostEstimate", "INTEGER NOT NULL DEFAULT 0"),
    ("supersedesId", "TEXT"),
    ("supersededBy", "TEXT"),
    ("evidenceFiles", "TEXT"),
    ("conflictsWith", "TEXT"),
];
/// How many of those even the oldest file has.
const OLDEST_COLUMNS: usize = 10;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS memory_events (
        id TEXT PRIMARY KEY, recordId TEXT NOT NULL, type TEXT NOT NULL, actor TEXT NOT NULL, at TEXT NOT NULL,
        summary TEXT NOT NULL, previousContent TEXT, nextContent TEXT, metadata TEXT);
    CREATE INDEX IF NOT EXISTS memory_events_by_record ON memory_events (recordId);
    CREATE INDEX IF NOT EXISTS memory_by_topic ON memory_records (topicKey) WHERE topicKey IS NOT NULL;
    CREATE INDEX IF NOT EXISTS memory_by_conflict ON memory_records (conflictsWith) WHERE conflictsWith IS NOT NULL;
    -- A key of our own, because VACUUM may renumber the rows of memory_records.
    CREATE TABLE IF NOT EXISTS memory_keys (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, fingerprint INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS memory_by_fingerprint ON memory_keys (fingerprint);
    -- The terms of the active records. They are made in Rust, so SQLite only splits at spaces.
    CREATE VIRTUAL TABLE IF NOT EXISTS memory_terms USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii');
    -- Their symbols. Among the terms these would make a record longer, and so lower its score for plain words.
    CREATE TABLE IF NOT EXISTS memory_symbols (key INTEGER NOT NULL, symbol TEXT NOT NULL, PRIMARY KEY (key, symbol)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS memory_by_symbol ON memory_symbols (symbol);
    CREATE TABLE IF NOT EXISTS memory_vectors (key INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
    DROP TABLE IF EXISTS memory_fts;
";

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    /// Empty, or ours but written to by pi-chalin since.
    Incomplete,
    /// Ours, with the terms and fingerprints of an earlier version.
    Outdated,
    /// pi-chalin's.
    Inherited,
    Newer,
    Unusable,
}

pub fn connect(location: &str) -> Result<Connection> {
    let connection =
        Connection::open_with_flags(location, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // A file from a repository must not run anything through its triggers or views.
    connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cache_size = -8000")?;
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_prepared_statement_cache_capacity(48);
    Ok(connection)
}

fn version(sql: &Connection) -> Result<i64> {
    sql.prepare_cached("SELECT user_version FROM pragma_user_version")?.query_row([], |row| row.get(0))
}

/// pi-chalin makes its own index again whenever it writes to the file.
fn has_foreign_index(sql: &Connection) -> Result<bool> {
    sql.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = 'memory_fts'")?.exists([])
}

pub fn is_ready(sql: &Connection) -> Result<bool> {
    Ok(version(sql)? == VERSION && !has_foreign_index(sql)?)
}

pub fn state(sql: &Connection) -> Result<State> {
    if is_ready(sql)? {
        return Ok(State::Ready);
    }
    let columns = columns(sql)?;
    let has_tables = sql.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    let has_records = COLUMNS[..OLDEST_COLUMNS].iter().all(|(name, _)| columns.iter().any(|column| column == name));
    Ok(match version(sql)? {
        newer if newer > VERSION => State::Newer,
        _ if !has_tables => State::Incomplete,
        1..VERSION if has_records && !has_foreign_index(sql)? => State::Outdated,
        _ if !has_records || sql.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? != "ok" => {
            State::Unusable
        }
        1..=VERSION => State::Incomplete,
        _ => State::Inherited,
    })
}

fn columns(sql: &Connection) -> Result<Vec<String>> {
    sql.prepare("SELECT name FROM pragma_table_info('memory_records')")?.query_map([], |row| row.get(0))?.collect()
}

pub fn back_up(sql: &Connection, now: u64) -> Result<()> {
    sql.execute("VACUUM INTO ?", [format!("{}.{now}.backup", sql.path().unwrap_or_default())]).map(drop)
}

/// Changes no record and no event.
pub fn upgrade(sql: &Connection) -> Result<()> {
    let definitions = COLUMNS.map(|(name, kind)| format!("\"{name}\" {kind}"));
    sql.execute_batch(&format!("CREATE TABLE IF NOT EXISTS memory_records ({})", definitions.join(", ")))?;
    let present = columns(sql)?;
    for (_, definition) in
        COLUMNS.iter().zip(&definitions).filter(|((name, _), _)| !present.iter().any(|it| it == name))
    {
        sql.execute_batch(&format!("ALTER TABLE memory_records ADD COLUMN {definition}"))?;
    }
    sql.execute_batch(TABLES)?;
    sql.execute_batch("DELETE FROM memory_keys; DELETE FROM memory_vectors")?;
    index_anew(sql)
}

/// Makes every term and fingerprint again. Changes no record, no event and no vector.
pub fn index_anew(sql: &Connection) -> Result<()> {
    sql.execute_batch(TABLES)?;
    sql.execute_batch("DELETE FROM memory_symbols; INSERT INTO memory_terms (memory_terms) VALUES ('delete-all')")?;
    store::select(sql, "ORDER BY rowid", [])?.iter().try_for_each(|record| store::index(sql, record))?;
    sql.pragma_update(None, "user_version", VERSION)
}

/// Version 1 saw no difference between records that differ only in symbols, and so no conflict.
pub fn flag_conflicts_of_symbols(sql: &Connection) -> Result<()> {
    let mut earlier = BTreeMap::<String, Record>::new();
    for record in store::select(sql, "WHERE status = 'active' ORDER BY rowid", [])? {
        let letters = record.content.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect();
        let is_rival =
            |other: &Record| Gist::of(&record.content).likeness(&Gist::of(&other.content)) == Likeness::MayConflict;
        if let Some(rival) = earlier.insert(letters, record.clone()).filter(is_rival) {
            let flag = "UPDATE memory_records SET conflictsWith = ? WHERE id = ? AND conflictsWith IS NULL";
            sql.execute(flag, [&rival.id, &record.id])?;
        }
    }
    Ok(())
}
