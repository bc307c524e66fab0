//! Whether Engram answers, found out without starting it or changing what is known of it.

use super::{Client, EngramError, Link};
use crate::features::memory::Memory;
use crate::features::memory::health::PATIENCE_MS;
use crate::features::memory::settings::MemoryProvider;
use crate::host::system::loopback_port;
use crate::kernel::context::redact;
use crate::view::{Finding, Mark};

impl Memory<'_> {
    pub async fn check_engram(&self) -> Option<Finding> {
        self.may_use_engram().then_some(())?;
        let (url, link) = (self.engram_url(), &Link::default());
        let name = format!("Engram at {}", redact::text(&url));
        let known = self.stores.engram.failure.borrow().clone();
        let health = match (loopback_port(&url), known) {
            (None, None) => {
                return Some(Finding::new(Mark::Skipped, format!("{name}: not on this machine, so not contacted"), ""));
            }
            (None, Some((error, _))) => Err(error),
            (Some(_), _) => {
                let (cwd, timeout_ms) = (&self.layout.facts.cwd, self.config.engram.timeout_ms.min(PATIENCE_MS));
                let url = url.clone();
                Client { host: self.host, link, url, project: String::new(), cwd, timeout_ms }.check_health().await
            }
        };
        let is_optional = self.config.provider == MemoryProvider::Auto && !self.stores.engram.has_answered.get();
        match (health, self.stores.engram.sync.problems().next()) {
            (Ok(()), None) => Some(Finding::fine(format!("{name} answers"))),
            (Ok(()), Some(problem)) => Some(Finding::doubtful(format!("{name} answers, but does not sync"), problem)),
            (Err(EngramError::Unreachable { .. }), _) if self.may_start(&url) => Some(Finding::doubtful(
                format!("{name} is not running"),
                format!(
                    "Chalin starts it when it is needed. If that fails, run `{} serve`.",
                    self.config.engram.command
                ),
            )),
            (Err(EngramError::Unreachable { .. }), _) if is_optional => None,
            (Err(error), _) => Some(Finding::failed(format!("{name} does not work"), error)),
        }
    }
}
