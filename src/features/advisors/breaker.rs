//! Rests an advisor that keeps failing, so that each consult does not wait for it anew.

use std::cell::RefCell;
use std::collections::HashMap;

const FAILURES_BEFORE_REST: u32 = 3;
const FIRST_REST_MS: u64 = 30_000;
const LONGEST_REST_MS: u64 = 15 * 60_000;

#[derive(Default)]
pub struct Breaker {
    /// By advisor: its failures in a row, and when the last one was.
    failing: RefCell<HashMap<String, (u32, u64)>>,
}

/// Leave to ask one advisor once.
pub struct Ticket {
    advisor: String,
    failures_before: u32,
}

impl Breaker {
    /// A ticket, or how long the advisor still rests. One more failure after a rest doubles it.
    pub fn admit(&self, advisor: String, now: u64) -> Result<Ticket, u64> {
        let (failures, last_at) = self.failing.borrow().get(&advisor).copied().unwrap_or_default();
        let rest = failures.checked_sub(FAILURES_BEFORE_REST).map_or(0, |more| FIRST_REST_MS << more.min(8));
        match (last_at + rest.min(LONGEST_REST_MS)).checked_sub(now) {
            Some(left @ 1..) if rest > 0 => Err(left),
            _ => Ok(Ticket { advisor, failures_before: failures }),
        }
    }

    pub fn succeeded(&self, ticket: Ticket) {
        self.failing.borrow_mut().remove(&ticket.advisor);
    }

    /// Seats that shared one outage count as one failure.
    pub fn failed(&self, ticket: Ticket, now: u64) {
        let mut failing = self.failing.borrow_mut();
        let entry = failing.entry(ticket.advisor).or_default();
        if entry.0 == ticket.failures_before {
            *entry = (entry.0 + 1, now);
        }
    }
}
