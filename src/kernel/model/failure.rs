//! What a failed request means: whether it can pass, and when.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::ids::ModelRef;
use crate::base::{text, time};
use crate::host::models::Completed;

/// The types and codes with which a stream says that its provider is busy. It has had its 200 by then.
const BUSY_CODES: [&str; 6] = [
    "overloaded_error",
    "rate_limit_error",
    "rate_limit_exceeded",
    "server_is_overloaded",
    "slow_down",
    "Throttling error:",
];
/// Those of ChatGPT's plans, which Pi's own list lacks, and the name that Google gives its daily quotas.
const EXHAUSTED_CODES: [&str; 3] = ["usage_limit_reached", "usage_not_included", "PerDay"];

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// The provider has too much to do. It may have asked for a wait.
    Busy {
        wait_ms: u64,
    },
    /// A fault of the server or the connection.
    Passing {
        wait_ms: u64,
    },
    /// There is no credit, or the plan is used up. The wait is 0 if it is not known.
    Exhausted {
        wait_ms: u64,
    },
    TooLong,
    /// The provider will not take something in this request.
    Invalid,
    Lasting,
}

pub fn classify(failed: &Completed, now: u64) -> Failure {
    let message = failed.message.field("errorMessage");
    let body = &failed.error_body;
    let error: Value = serde_json::from_str(body).unwrap_or_default();
    // Pi starts the message with the status. A socket's error event names it.
    let first_word = message.split([' ', ':']).next().and_then(|word| word.parse().ok());
    let of_event = error["status"].as_u64().or(error["status_code"].as_u64());
    let statuses = [first_word, failed.status.map(u64::from), of_event];
    let status = statuses.into_iter().flatten().find(|status| (400..600).contains(status));

    let has_any = |codes: &[&str]| codes.iter().any(|code| body.contains(code) || message.contains(code));
    let retry_info_ms = retry_info_ms(&error["error"]);
    let header_ms = failed.retry_after.as_deref().and_then(milliseconds);
    let wait_ms = reset_ms(&error["error"], now).or(retry_info_ms).or(header_ms).unwrap_or(0);
    // Google and OpenAI speak of billing in their limits by the minute too, but mark those as passing.
    let is_throttled =
        retry_info_ms.is_some() || has_any(&["rate_limit_exceeded"]) || (wait_ms > 0 && has_any(&BUSY_CODES));
    let is_exhausted = has_any(&EXHAUSTED_CODES) || (failed.exhausted && !is_throttled);
    match status {
        Some(402) => Failure::Exhausted { wait_ms },
        // A daily quota comes with the same short wait as one by the minute.
        None | Some(400..500) if is_exhausted => {
            Failure::Exhausted { wait_ms: if retry_info_ms.is_some() { 0 } else { wait_ms } }
        }
        // Throttling is often worded like an overflow: "too many tokens".
        Some(429 | 503 | 529) => Failure::Busy { wait_ms },
        Some(408 | 500..) => Failure::Passing { wait_ms },
        None if has_any(&BUSY_CODES) => Failure::Busy { wait_ms },
        _ if failed.overflow => Failure::TooLong,
        None if failed.transient => Failure::Passing { wait_ms },
        None | Some(400 | 413 | 415 | 422) => Failure::Invalid,
        Some(_) => Failure::Lasting,
    }
}

fn milliseconds(seconds: &str) -> Option<u64> {
    seconds.trim().parse::<f64>().ok().map(|seconds| (seconds * 1000.0) as u64)
}

/// When a ChatGPT plan can be used again.
fn reset_ms(error: &Value, now: u64) -> Option<u64> {
    let of = |field: &str| error[field].as_f64().map(|seconds| (seconds * 1000.0) as u64);
    of("resets_at").map(|at| at.saturating_sub(now)).or(of("resets_in_seconds"))
}

/// The wait in Google's `RetryInfo`.
fn retry_info_ms(error: &Value) -> Option<u64> {
    let details = error["details"].as_array()?;
    details.iter().find_map(|detail| milliseconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

/// The window that a refusal names, or a size above it. Servers give it and the request's size, in either order.
pub fn stated_window(refusal: &str) -> Option<u32> {
    const SMALLEST: u32 = 512;
    let number_at_end = |text: &str| {
        let digits = text.rsplit(|it: char| !it.is_ascii_digit() && it != ',').next()?;
        digits.replace(',', "").parse::<u32>().ok()
    };
    let (before_last, _) = refusal.rsplit_once(" tokens")?;
    before_last.split(" tokens").filter_map(number_at_end).take(2).min().filter(|&window| window >= SMALLEST)
}

/// A model that cannot be used for now.
#[derive(Clone, Debug)]
pub struct Exhaustion {
    pub model: ModelRef,
    pub cause: String,
    /// When the provider said so, and the wait that it named or 0.
    pub at: u64,
    pub wait_ms: u64,
}

impl std::fmt::Display for Exhaustion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { model, cause, at, wait_ms } = self;
        if *wait_ms == 0 {
            return write!(formatter, "{model} has no credit or allowance left, and can go on once it has: {cause}");
        }
        let moment = time::timestamp(at.saturating_add(*wait_ms))[.."2000-01-01T00:00".len()].replace('T', " ");
        let wait = text::duration(*wait_ms);
        write!(formatter, "{model} has reached a usage limit, and can go on in {wait}, at {moment} UTC: {cause}")
    }
}

/// The models that one run has found used up, so that it asks none of them twice.
#[derive(Default)]
pub struct Exhaustions(RefCell<BTreeMap<ModelRef, Exhaustion>>);

impl Exhaustions {
    pub(super) fn add(&self, exhaustion: &Exhaustion) {
        self.0.borrow_mut().insert(exhaustion.model.clone(), exhaustion.clone());
    }

    pub(super) fn of(&self, model: &ModelRef, now: u64) -> Option<Exhaustion> {
        let is_over = |it: &Exhaustion| it.wait_ms > 0 && now >= it.at.saturating_add(it.wait_ms);
        self.0.borrow().get(model).filter(|it| !is_over(it)).cloned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_window_is_read_from_a_refusal() {
        for (refusal, window) in [
            ("400 request (9000 tokens) exceeds the available context size (2048 tokens), try", Some(2_048)),
            (
                "maximum context length is 8,192 tokens. You requested 9000 tokens: 1000 tokens for the reply",
                Some(8_192),
            ),
            ("prompt is too long: 213462 tokens > 200000 maximum", Some(213_462)),
            ("413 too many tokens", None),
            ("over the limit by 12 tokens", None),
        ] {
            assert_eq!(super::stated_window(refusal), window, "{refusal}");
        }
    }
}
