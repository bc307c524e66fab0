//! Which failures are worth another try, and how long to wait before it.

use crate::host::models::Completed;

const FIRST_DELAY_MS: u64 = 1_000;
const LONGEST_DELAY_MS: u64 = 60_000;

#[derive(Debug, PartialEq)]
pub enum Failure {
    Passing { retry_after_ms: u64 },
    TooLong,
    Lasting,
}

pub fn classify(failed: &Completed) -> Failure {
    // Pi starts the message with the status. A stream that breaks later has had its 200 already.
    let first_word = failed.message.field("errorMessage").split([' ', ':']).next();
    let is_error = |status: &u16| (400..600).contains(status);
    let status = first_word.and_then(|word| word.parse().ok()).filter(is_error).or(failed.status.filter(is_error));
    let seconds = failed.retry_after.as_deref().and_then(|header| header.trim().parse::<f64>().ok());
    let passing = Failure::Passing { retry_after_ms: (seconds.unwrap_or(0.0) * 1000.0) as u64 };
    match status {
        // Throttling is often worded like an overflow: "too many tokens".
        Some(408 | 429 | 500..) => passing,
        _ if failed.overflow => Failure::TooLong,
        None if failed.transient => passing,
        _ => Failure::Lasting,
    }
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

/// Doubles each time. The jitter keeps parallel steps from coming back all at once.
pub fn delay_ms(retries_so_far: u32, retry_after_ms: u64, random: u32) -> u64 {
    let base = FIRST_DELAY_MS.saturating_mul(1 << retries_so_far.min(16));
    (base + u64::from(random) % (base / 4)).max(retry_after_ms).min(LONGEST_DELAY_MS)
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
