//! How fast one provider is asked, by all steps and advisors together.
//!
//! There is no limit until the provider refuses. A refusal beside other requests shows how many it
//! serves at once. A refusal of a lone request shows that it serves none, so everyone waits.

use std::cell::Cell;

use futures::channel::oneshot;

use crate::host::Host;

/// After a refusal beside others, one more request at once is tried no sooner than this.
const SETTLING_MS: u64 = 20_000;
/// This long after the last refusal, there is no limit again.
const MEMORY_MS: u64 = 300_000;

#[derive(Default)]
pub struct Pace {
    in_flight: Cell<usize>,
    most_in_flight: Cell<Option<usize>>,
    not_before: Cell<u64>,
    next_raise_at: Cell<u64>,
    last_refused_at: Cell<u64>,
    pub last_served_at: Cell<u64>,
    /// Requests wait here, so that only one of them at a time watches for room.
    line: futures::lock::Mutex<()>,
    waiting: Cell<Option<oneshot::Sender<()>>>,
}

/// Held while a request is in flight.
pub struct Slot<'a>(&'a Pace);

impl Pace {
    pub fn has_room(&self, now: u64) -> bool {
        now >= self.not_before.get() && !self.is_full(now) && self.line.try_lock().is_some()
    }

    fn is_full(&self, now: u64) -> bool {
        let is_recent = now < self.last_refused_at.get() + MEMORY_MS;
        is_recent && self.most_in_flight.get().is_some_and(|most| self.in_flight.get() >= most)
    }

    pub async fn slot(&self, host: &Host) -> Slot<'_> {
        let _first_in_line = self.line.lock().await;
        loop {
            let wait_ms = self.not_before.get().saturating_sub(host.now());
            if wait_ms > 0 {
                host.sleep(wait_ms).await;
            } else if self.is_full(host.now()) {
                let (wake, woken) = oneshot::channel();
                self.waiting.set(Some(wake));
                woken.await.ok();
            } else {
                self.in_flight.update(|count| count + 1);
                return Slot(self);
            }
        }
    }
}

impl Slot<'_> {
    pub fn served(self, now: u64) {
        self.0.last_served_at.set(now);
        if now >= self.0.next_raise_at.get() {
            self.0.most_in_flight.update(|most| most.map(|most| most + 1));
        }
    }

    /// The provider is busy, and this request will wait for `delay_ms`.
    pub fn refused(self, now: u64, delay_ms: u64) {
        let others = self.0.in_flight.get() - 1;
        self.0.most_in_flight.set(Some(others.max(1)));
        self.0.last_refused_at.set(now);
        if others == 0 {
            self.0.not_before.set(now.saturating_add(delay_ms));
        }
        self.0.next_raise_at.set(if others == 0 { 0 } else { now + SETTLING_MS });
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.in_flight.update(|count| count - 1);
        // Dropping a sender wakes its waiter.
        self.0.waiting.take();
    }
}
