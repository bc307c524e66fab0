//! Telling a step that goes round in circles from one that waits for something.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::host::message::{Message, ToolCall};

const REPEATS_TO_WARN: u32 = 3;
pub(super) const REPEATS_TO_STOP: u32 = 5;
/// A command that takes this long may be waiting in a way that we cannot see.
const SLOW_MS: u64 = 1_000;
/// A slow command may be repeated this many times as often as a quick one.
const SLOW_TOLERANCE: f64 = 4.0;
const SHORTEST_SLEEP_MS: u64 = 100;
/// When it has slept this long and seen nothing new, sleeping is no excuse any more.
const LONGEST_WAIT_MS: u64 = 600_000;

#[derive(Default)]
pub struct Repetition {
    /// By the hash of a call with its result.
    seen: HashMap<u64, Sighting>,
    time: Time,
    /// `time.asleep_ms` at the last result that was new.
    asleep_ms_at_news: u64,
    /// How often the latest call has been made with the same result, where a slow repeat counts less.
    repeats: f64,
    pub(super) was_warned: bool,
}

/// How long the step's commands have taken so far.
#[derive(Clone, Copy, Default)]
struct Time {
    asleep_ms: u64,
    slow_ms: u64,
}

struct Sighting {
    /// How many different calls had been seen by then.
    known: usize,
    time: Time,
    repeats: f64,
}

impl Repetition {
    /// Counts a call. A new call or result in between starts the count again, so editing and retesting never counts.
    pub(super) fn count(&mut self, call: ToolCall, result: &Message, ran_ms: u64) {
        if ran_ms >= SHORTEST_SLEEP_MS && sleeps(call) {
            self.time.asleep_ms = self.time.asleep_ms.saturating_add(ran_ms);
        } else if ran_ms >= SLOW_MS {
            self.time.slow_ms = self.time.slow_ms.saturating_add(ran_ms);
        }
        let mut hasher = DefaultHasher::new();
        (call.name, call.arguments.to_string(), result.text()).hash(&mut hasher);
        let key = hasher.finish();
        let is_new = !self.seen.contains_key(&key);
        if is_new {
            self.asleep_ms_at_news = self.time.asleep_ms;
        }
        let known = self.seen.len() + usize::from(is_new);
        let earlier = self.seen.get(&key).filter(|earlier| earlier.known == known);
        self.repeats = earlier.map_or(1.0, |earlier| earlier.repeats + self.weight_since(earlier.time));
        self.was_warned &= earlier.is_some();
        self.seen.insert(key, Sighting { known, time: self.time, repeats: self.repeats });
    }

    fn weight_since(&self, then: Time) -> f64 {
        let may_wait = self.time.asleep_ms - self.asleep_ms_at_news <= LONGEST_WAIT_MS;
        if self.time.asleep_ms > then.asleep_ms && may_wait {
            0.0
        } else if self.time.slow_ms > then.slow_ms {
            1.0 / SLOW_TOLERANCE
        } else {
            1.0
        }
    }

    pub(super) fn needs_warning(&self) -> bool {
        self.repeats >= f64::from(REPEATS_TO_WARN) && !self.was_warned
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.repeats >= f64::from(REPEATS_TO_STOP) && self.was_warned
    }
}

/// Whether a call's command has the word `sleep`, as a script's `time.sleep(2)` does too.
pub(super) fn sleeps(call: ToolCall) -> bool {
    let command = call.arguments["command"].as_str().unwrap_or_default();
    command.split(|it: char| !it.is_ascii_alphabetic()).any(|word| word.eq_ignore_ascii_case("sleep"))
}
