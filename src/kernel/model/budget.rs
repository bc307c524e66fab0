//! How one window is divided between a request and its reply.

use super::ModelChoice;
use crate::host::models::{ModelSettings, Thinking};
use crate::kernel::context::fit::{Fit, Fitted};

/// What Pi assumes for a model that does not say.
pub const DEFAULT_WINDOW: usize = 128_000;
const LONGEST_REPLY: usize = 64_000;
/// Pi lowers a budget for thinking until this much of the reply is left.
const LEAST_ANSWER: usize = 1_024;
/// A model that takes an effort level needs about this much to think and still answer.
const LEAST_REPLY_WITH_EFFORT: usize = 4_096;

/// What a caller is willing to spend on one request.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// Reasoning comes on top. Without it, the whole reply may take a quarter of the window.
    pub answer_tokens: Option<usize>,
    pub input_tokens: Option<usize>,
}

pub struct Budget {
    /// For the whole request.
    pub room: usize,
    /// For the whole reply, reasoning included.
    pub reply_limit: usize,
    pub(super) thinking: Thinking,
    /// For a model that takes a budget in place of a level.
    pub(super) thinking_tokens: usize,
    /// The reply limit can be lowered this far with no change to the thinking, and so to the provider's cache.
    pub(super) least_reply: usize,
    input_cap: Option<usize>,
}

impl Budget {
    /// For an answer with no reasoning. A window or a longest reply of 0 is unknown.
    pub fn new(window: u32, longest_reply: u32, allowance: Allowance) -> Self {
        let window = or_default(window, DEFAULT_WINDOW);
        let reply_limit = match allowance.answer_tokens.map(|wanted| wanted.min(or_default(longest_reply, wanted))) {
            // The usual reserve of 4,096 is just over half of an 8,000 window, and is still granted.
            Some(wanted) if wanted <= window / 5 * 3 => wanted,
            Some(_) => window / 2,
            None => or_default(longest_reply, LONGEST_REPLY).min(LONGEST_REPLY).min(window / 4),
        };
        Self {
            room: window - reply_limit - window / 50,
            reply_limit,
            thinking: Thinking::Off,
            thinking_tokens: 0,
            least_reply: reply_limit.min(LEAST_ANSWER),
            input_cap: allowance.input_tokens,
        }
    }

    /// `reply_cap` is all that a run can still afford.
    pub(super) fn for_model(
        choice: &ModelChoice,
        window: u32,
        allowance: Allowance,
        settings: &ModelSettings,
        reply_cap: Option<usize>,
    ) -> Self {
        let model = &choice.model;
        let least_budget = model.least_thinking_tokens as usize;
        let mut thinking = model.nearest_level(choice.thinking);
        let usual_budget = usual_budget(thinking, settings);
        let plain = Self::new(window, model.max_tokens, allowance);

        // An effort level sets no bound on reasoning, so it gets twice the room of a budget.
        let reasoning = match (allowance.answer_tokens, thinking) {
            (None, _) | (_, Thinking::Off) => 0,
            _ if least_budget > 0 => usual_budget,
            _ => 2 * usual_budget,
        };
        let window = or_default(window, DEFAULT_WINDOW);
        let most = or_default(model.max_tokens, LONGEST_REPLY).min(window / 2);
        let on_top = reasoning.min(window / 6).min(most.saturating_sub(plain.reply_limit));
        let reply_limit = (plain.reply_limit + on_top).min(reply_cap.unwrap_or(usize::MAX));

        let thinking_tokens = usual_budget.min(on_top.max(reply_limit / 2));
        let is_cramped = reply_cap.is_some_and(|cap| cap < LEAST_REPLY_WITH_EFFORT);
        if thinking_tokens < least_budget || is_cramped {
            thinking = model.nearest_level(Thinking::Off);
        }
        let least_reply = match thinking {
            Thinking::Off => LEAST_ANSWER,
            _ if least_budget > 0 => thinking_tokens + LEAST_ANSWER,
            _ => LEAST_REPLY_WITH_EFFORT,
        };
        let least_reply = least_reply.min(reply_limit);
        Self { room: plain.room - on_top, reply_limit, thinking, thinking_tokens, least_reply, ..plain }
    }

    /// `fixed` is what the prompt and the tools take, and `learned` a size that the provider has
    /// taken after refusing more. It and the caller's cap give way where they leave no room at all.
    pub fn fit(&self, content: &dyn Fit, fixed: usize, learned: Option<usize>) -> Option<Fitted> {
        const LEAST_CONTENT: usize = 1_000;
        let capped = self.input_cap.map_or(self.room, |cap| cap.max(fixed + LEAST_CONTENT).min(self.room));
        let within = |limit: usize| content.fit(limit.checked_sub(fixed)?);
        learned.and_then(|learned| within(learned.min(capped))).or_else(|| within(capped))
    }
}

fn or_default(stated: u32, default: usize) -> usize {
    if stated == 0 { default } else { stated as usize }
}

/// Pi's budget for a level, or the one that the user has set in its place.
fn usual_budget(level: Thinking, settings: &ModelSettings) -> usize {
    let set = settings.thinking_budgets.as_ref().and_then(|budgets| budgets.get(level.min(Thinking::High).name()));
    let default = match level {
        Thinking::Off | Thinking::Minimal => 1_024,
        Thinking::Low => 2_048,
        Thinking::Medium => 8_192,
        Thinking::High | Thinking::Xhigh | Thinking::Max => 16_384,
    };
    set.map_or(default, |&tokens| (tokens as usize).min(LONGEST_REPLY))
}
