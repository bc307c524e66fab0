//! How one window is divided between a request and its reply.

use super::ModelChoice;
use crate::context::fit::{Fit, Fitted};
use crate::host::models::Thinking;

/// What Pi assumes for a model that does not say.
pub const DEFAULT_WINDOW: usize = 128_000;
const LONGEST_REPLY: usize = 64_000;

/// What a caller is willing to spend on one request.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// Without it, the reply may take a quarter of the window.
    pub reply_tokens: Option<usize>,
    pub input_tokens: Option<usize>,
}

pub struct Budget {
    /// For the whole request.
    pub room: usize,
    /// For the whole reply, reasoning included.
    pub reply_limit: usize,
    input_cap: Option<usize>,
}

impl Budget {
    /// A window or a longest reply of 0 is unknown.
    pub fn new(window: u32, longest_reply: u32, allowance: Allowance) -> Self {
        let or_default = |stated: u32, default| if stated == 0 { default } else { stated as usize };
        let window = or_default(window, DEFAULT_WINDOW);
        let reply_limit = match allowance.reply_tokens.map(|wanted| wanted.min(or_default(longest_reply, wanted))) {
            // The usual reserve of 4,096 is just over half of an 8,000 window, and is still granted.
            Some(wanted) if wanted <= window / 5 * 3 => wanted,
            Some(_) => window / 2,
            None => or_default(longest_reply, LONGEST_REPLY).min(LONGEST_REPLY).min(window / 4),
        };
        Self { room: window - reply_limit - window / 50, reply_limit, input_cap: allowance.input_tokens }
    }

    /// `fixed` is what the prompt and the tools take, and `learned` a size that the provider has
    /// taken after refusing more. It and the caller's cap give way where they leave no room at all.
    pub fn fit(&self, content: &dyn Fit, fixed: usize, learned: Option<usize>) -> Option<Fitted> {
        const LEAST_CONTENT: usize = 1_000;
        let capped = self.input_cap.map_or(self.room, |cap| cap.max(fixed + LEAST_CONTENT).min(self.room));
        let within = |limit: usize| content.fit(limit.checked_sub(fixed)?);
        learned.and_then(|learned| within(learned.min(capped))).or_else(|| within(capped))
    }

    /// The level, and Pi's budget for it, but leaving at least half of the reply for the answer.
    pub(super) fn thinking(&self, choice: &ModelChoice) -> (Thinking, usize) {
        let usual = match choice.thinking {
            Thinking::Off | Thinking::Minimal => 1_024,
            Thinking::Low => 2_048,
            Thinking::Medium => 8_192,
            Thinking::High | Thinking::Xhigh | Thinking::Max => 16_384,
        };
        let tokens = usual.min(self.reply_limit / 2);
        let has_room = tokens >= choice.model.least_thinking_tokens as usize;
        (if has_room { choice.thinking } else { Thinking::Off }, tokens)
    }
}
