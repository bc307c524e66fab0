//! The log of every request, in numbered files of JSON lines. It is outside the cache, which can be cleaned.

use serde::{Deserialize, Serialize};

use super::{Failure, Web, request};
use crate::base::json;
use crate::base::{path, text, time};
use crate::host::Host;
use crate::host::files::{self, Remove, Write, WriteMode};
use crate::kernel::context::redact;
use crate::named_enum;

const FOLDER: &str = "web";
const VERSION: u64 = 1;
/// A file of this size is followed by a new one, and those before it go.
const FULL_BYTES: u64 = 512 * 1024;

named_enum! {
    pub enum Outcome {
        Fetched = "fetched",
        NoResults = "no-results",
        Cached = "cached",
        Stale = "stale",
        Refused = "refused",
        RateLimited = "rate-limited",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

#[derive(Serialize, Deserialize)]
pub struct LogEntry {
    version: u64,
    pub at: String,
    pub who: String,
    /// `search`, `fetch`, or `call` for arguments that could not be read.
    pub kind: String,
    pub what: String,
    pub outcome: Outcome,
    pub detail: String,
}

pub struct Log<'a> {
    host: &'a Host,
    file: String,
    who: &'a str,
}

/// Written when it is dropped, so that a request that is stopped halfway is logged too.
pub struct OpenEntry<'a> {
    log: &'a Log<'a>,
    entry: LogEntry,
}

impl Log<'_> {
    pub fn begin(&self, kind: &str, what: &str) -> OpenEntry<'_> {
        let entry = LogEntry {
            version: VERSION,
            at: time::timestamp(self.host.now()),
            who: self.who.into(),
            kind: kind.into(),
            what: request::shown(what),
            outcome: Outcome::Cancelled,
            detail: String::new(),
        };
        OpenEntry { log: self, entry }
    }
}

impl OpenEntry<'_> {
    pub fn end(mut self, outcome: Outcome, detail: &str) {
        self.entry.outcome = outcome;
        self.entry.detail = text::one_line(&redact::text(detail), 500);
    }
}

impl Drop for OpenEntry<'_> {
    fn drop(&mut self) {
        let text = redact::json_line(&self.entry);
        self.log.host.notify(Write { path: self.log.file.clone(), text, mode: WriteMode::Append });
    }
}

fn number_of(entry: &files::Entry) -> Option<u32> {
    entry.name.strip_prefix("audit-")?.strip_suffix(".jsonl")?.parse().ok()
}

impl Web<'_> {
    /// Oldest first.
    async fn log_files(&self) -> Vec<files::Entry> {
        let mut files = self.host.list(&self.layout.private_file(FOLDER)).await.unwrap_or_default();
        files.retain(|entry| number_of(entry).is_some());
        files
    }

    /// No request is made that could not be logged.
    pub(super) async fn open_log<'a>(&'a self, who: &'a str) -> Result<Log<'a>, Failure> {
        let failed = |cause: String| {
            Failure::Failed(format!("the audit log cannot be written. {}", cause.trim_end_matches('.')))
        };
        let folder = self.layout.open_private_folder(self.host, FOLDER).await.map_err(|it| failed(it.to_string()))?;
        let files = self.log_files().await;
        let next = |last: &files::Entry| number_of(last)?.checked_add((last.size >= FULL_BYTES || last.is_link).into());
        let number = files.last().and_then(next).unwrap_or(1);
        for old in files.iter().filter(|entry| entry.is_link || number_of(entry) < Some(number.saturating_sub(1))) {
            self.host.request(Remove { path: path::join(&folder, &old.name) }).await.ok();
        }
        let file = path::join(&folder, &format!("audit-{number:06}.jsonl"));
        self.host.write(&file, String::new(), WriteMode::Append).await.map_err(|it| failed(it.to_string()))?;
        Ok(Log { host: self.host, file, who })
    }

    /// The latest entries, newest first.
    pub async fn log(&self, most: usize) -> Vec<LogEntry> {
        let (folder, mut entries) = (self.layout.private_file(FOLDER), Vec::new());
        for file in self.log_files().await.iter().rev() {
            let text = self.host.read_lossy(&path::join(&folder, &file.name), 4 * FULL_BYTES).await;
            let text = text.ok().flatten().unwrap_or_default();
            let read = |line| json::parse::<LogEntry>(line).ok();
            let known = text.lines().rev().filter_map(read).filter(|entry| entry.version <= VERSION);
            entries.extend(known.take(most - entries.len()));
        }
        entries
    }
}
