//! Whether the stores and the services behind memory work. Nothing is made, started or sent off this machine.

use rusqlite::Connection;

use super::Memory;
use super::record::Scope;
use crate::base::text;
use crate::host::system::loopback_port;
use crate::kernel::context::redact;
use crate::view::{Finding, Mark};

/// How long a check waits for a service.
pub const PATIENCE_MS: u64 = 2_000;

impl Memory<'_> {
    pub async fn check_stores(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for scope in self.readable_scopes() {
            let look = |sql: &Connection| {
                let integrity: String = sql.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
                Ok((integrity, sql.query_row("SELECT count(*) FROM memory_records", [], |row| row.get::<_, u32>(0))?))
            };
            let name = format!("The {scope} store");
            findings.extend(match self.database(scope).read(self.host, look).await {
                Ok(None) if scope == Scope::User => None,
                Ok(None) => Some(Finding::fine(format!("{name} is made with the first memory"))),
                Ok(Some((integrity, count))) if integrity == "ok" => {
                    Some(Finding::fine(format!("{name} is sound, with {}", text::count(count as usize, "record"))))
                }
                Ok(Some((integrity, _))) => Some(Finding::failed(
                    format!("{name} is damaged: {}", text::one_line(&integrity, 120)),
                    "Save what can be read with /chalin memory export, move memory.sqlite away, and import it again.",
                )),
                Err(error) => Some(Finding::failed(format!("{name} cannot be used"), error)),
            });
        }
        findings.extend(
            self.distrust.as_ref().map(|reason| {
                Finding::doubtful(format!("The project store is {reason}"), "Decide with /chalin trust.")
            }),
        );
        findings
    }

    pub async fn check_embeddings(&self) -> Option<Finding> {
        let url = Some(&self.config.embeddings).filter(|it| it.is_set())?.url();
        let name = format!("Embeddings at {}", redact::text(&url));
        if loopback_port(&url).is_none() && self.embeddings_problem().is_none() {
            return Some(Finding::new(Mark::Skipped, format!("{name}: not on this machine, so not contacted"), ""));
        }
        Some(match self.embed_query("test", PATIENCE_MS).await {
            Ok(_) => Finding::fine(format!("{name} answer")),
            Err(problem) => Finding::failed(problem, "Start the server, or correct memory.embeddings in the config."),
        })
    }
}
