//! How fast one provider is asked, by all steps and advisors together.
//!
//! There is no limit until the provider refuses. A refusal beside other requests shows how many it
//! serves at once. A refusal of a lone request shows that it serves none, so everyone waits.

use std::cell::Cell;
use std::pin::pin;

use futures::channel::oneshot;
use futures::future::select;

use crate::host::Host;

/// How long after a refusal one more request at once is tried. It doubles while that is refused too.
const FIRST_SETTLING_MS: u64 = 2_000;
const LONGEST_SETTLING_MS: u64 = 30_000;
/// This long after the last refusal, there is no limit again.
const MEMORY_MS: u64 = 300_000;

#[derive(Default)]
pub struct Pace {
    in_flight: Cell<usize>,
    limit: Cell<Option<Limit>>,
    pub last_served_at: Cell<u64>,
    /// Requests wait here, so that only one of them at a time watches for room.
    line: futures::lock::Mutex<()>,
    waiting: Cell<Option<oneshot::Sender<()>>>,
}

/// What the latest refusal has shown.
#[derive(Clone, Copy)]
struct Limit {
    refused_at: u64,
    not_before: u64,
    most_in_flight: usize,
    next_raise_at: u64,
    settling_ms: u64,
    was_raised: bool,
    /// Whether the provider served no request at all. Then each reply lets one more request in.
    was_outage: bool,
}

/// Held while a request is in flight.
pub struct Slot<'a>(&'a Pace);

impl Pace {
    pub fn has_room(&self, now: u64) -> bool {
        let allows = |limit: Limit| now >= limit.not_before && self.in_flight.get() < limit.most_in_flight;
        self.limit_at(now).is_none_or(allows) && self.line.try_lock().is_some()
    }

    fn limit_at(&self, now: u64) -> Option<Limit> {
        self.limit.get().filter(|limit| now < limit.not_before.max(limit.refused_at + MEMORY_MS))
    }

    pub async fn slot(&self, host: &Host) -> Slot<'_> {
        let _first_in_line = self.line.lock().await;
        while let Some(limit) = self.limit_at(host.now()) {
            let now = host.now();
            if now < limit.not_before {
                host.sleep(limit.not_before - now).await;
            } else if self.in_flight.get() < limit.most_in_flight {
                break;
            } else if now >= limit.next_raise_at {
                self.raise(limit, now);
            } else {
                let (wake, woken) = oneshot::channel();
                self.waiting.set(Some(wake));
                select(woken, pin!(host.sleep(limit.next_raise_at - now))).await;
            }
        }
        self.in_flight.update(|count| count + 1);
        Slot(self)
    }

    fn raise(&self, limit: Limit, now: u64) {
        let most_in_flight = limit.most_in_flight + 1;
        let next_raise_at = now + limit.settling_ms;
        self.limit.set(Some(Limit { most_in_flight, next_raise_at, was_raised: true, ..limit }));
    }
}

impl Slot<'_> {
    pub fn served(self, now: u64) {
        self.0.last_served_at.set(now);
        if let Some(limit) = self.0.limit_at(now).filter(|limit| limit.was_outage) {
            self.0.raise(limit, now);
        }
    }

    /// The provider is busy, and this request will wait for `delay_ms`.
    pub fn refused(self, now: u64, delay_ms: u64) {
        let others = self.0.in_flight.get() - 1;
        let not_before = if others == 0 { now.saturating_add(delay_ms) } else { now };
        let settling_ms = match self.0.limit_at(now) {
            Some(before) if before.was_raised => (before.settling_ms * 2).min(LONGEST_SETTLING_MS),
            Some(before) => before.settling_ms,
            None => FIRST_SETTLING_MS,
        };
        self.0.limit.set(Some(Limit {
            refused_at: now,
            not_before,
            most_in_flight: others.max(1),
            next_raise_at: not_before.saturating_add(settling_ms),
            settling_ms,
            was_raised: false,
            was_outage: others == 0,
        }));
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.in_flight.update(|count| count - 1);
        // Dropping a sender wakes its waiter.
        self.0.waiting.take();
    }
}
