//! How often each record has reached a model, and which never have.

use std::pin::pin;

use futures::future::select;
use rusqlite::Connection;

use super::record::{Record, Scope, Status};
use super::search::Hit;
use super::{Memory, MemoryError, engram};
use crate::base::time;

/// A count is not worth a longer wait for a locked store.
const LONGEST_WAIT_MS: u64 = 250;
pub const UNUSED_AFTER_DAYS: u64 = 30;
const DAY_MS: u64 = 86_400_000;
/// With fewer recalls than this in a store, a count of 0 says nothing about a record.
pub const LEAST_RECALLS: i64 = 10;

/// The active records that were never recalled, oldest first.
#[derive(Default)]
pub struct NeverRecalled {
    /// Those that are offered for removal.
    pub unused: Vec<Record>,
    pub too_soon: Vec<Record>,
}

impl Memory<'_> {
    /// Reading must not change a file that git tracks.
    pub(super) async fn counts_recalls(&self, scope: Scope) -> bool {
        scope == Scope::User || !self.stores.tracking.is_tracked(self.host, self.home).await
    }

    /// A failure is passed over, since the recall itself has worked.
    pub(super) async fn count_recalls(&self, hits: &[Hit]) {
        let now = self.timestamp();
        for scope in self.readable_scopes() {
            let records = hits.iter().map(|hit| &hit.record);
            let records: Vec<_> = records.filter(|it| it.scope() == scope && !engram::is_id(&it.id)).collect();
            let database = self.database(scope);
            if records.is_empty() || !database.is_open() || !self.counts_recalls(scope).await {
                continue;
            }
            let count = |sql: &Connection| {
                let update = "UPDATE memory_records SET useCount = useCount + 1, lastUsedAt = ? WHERE id = ?";
                records.iter().try_for_each(|record| sql.prepare_cached(update)?.execute([&now, &record.id]).map(drop))
            };
            select(pin!(database.write(self.host, count)), pin!(self.host.sleep(LONGEST_WAIT_MS))).await;
        }
    }

    pub async fn never_recalled(&self) -> Result<NeverRecalled, MemoryError> {
        let limit = time::timestamp(self.host.now().saturating_sub(UNUSED_AFTER_DAYS * DAY_MS));
        let read = |sql: &Connection| {
            let recalls: f64 = sql.query_row("SELECT total(useCount) FROM memory_records", [], |row| row.get(0))?;
            Ok((recalls as i64, super::store::select(sql, "WHERE useCount = 0 ORDER BY rowid", [])?))
        };
        let mut never = NeverRecalled::default();
        for scope in self.readable_scopes() {
            if !self.uses_built_in() || !self.counts_recalls(scope).await {
                continue;
            }
            let Some((recalls, records)) = self.database(scope).read(self.host, read).await? else { continue };
            for record in records.into_iter().filter(|record| record.status() == Status::Active) {
                // Approving a record is how the user keeps it.
                let touched_at = record.changed_at().max(record.reviewed_at.as_deref().unwrap_or_default());
                let had_its_chance = recalls >= LEAST_RECALLS && touched_at <= limit.as_str();
                if had_its_chance { never.unused.push(record) } else { never.too_soon.push(record) }
            }
        }
        Ok(never)
    }
}
