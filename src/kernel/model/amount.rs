//! What counts against a run's limit: dollars where the user pays by use, and tokens elsewhere.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::host::message::Usage;
use crate::host::models::{ModelInfo, Prices};
use crate::kernel::config::BudgetConfig;

/// Anthropic's plans can bill extra usage, and Copilot bills by use.
const PLANS_THAT_BILL: [&str; 2] = ["anthropic", "github-copilot"];
/// Pi lists API prices for these, but their keys are those of a plan.
const PLANS_WITH_KEYS: [&str; 4] = ["kimi-coding", "opencode-go", "zai", "zai-coding-cn"];
/// What most providers charge for a cached token, as a share of a new one.
pub(super) const USUAL_CACHE_READ_WEIGHT: f64 = 0.1;

/// It is journaled, so this is a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub usd: f64,
    /// Only the tokens of flat-rate plans and of models without prices.
    pub tokens: u64,
}

impl Amount {
    /// For a reply whose model is not known.
    pub fn of(usage: Usage) -> Self {
        Self::charged(&ModelInfo::default(), usage)
    }

    pub(super) fn charged(model: &ModelInfo, usage: Usage) -> Self {
        if usage.cost.total > 0.0 && !is_flat_rate(model) {
            return Self { usd: usage.cost.total, tokens: 0 };
        }
        let weight = cache_read_weight(model);
        let uncached = usage.tokens().saturating_sub(usage.cache_read);
        Self { usd: 0.0, tokens: uncached.saturating_add((usage.cache_read as f64 * weight) as u64) }
    }

    pub fn max(self, other: Self) -> Self {
        Self { usd: self.usd.max(other.usd), tokens: self.tokens.max(other.tokens) }
    }

    /// The parts that apply to these models.
    pub fn describe<'a>(self, models: impl Iterator<Item = &'a ModelInfo> + Clone) -> String {
        let any = |is_billed| models.clone().any(|model| Rates::of(model, 0, false).is_in_dollars == is_billed);
        let usd = text::dollars(self.usd);
        let tokens = format!("{} tokens", text::grouped(self.tokens));
        match (any(true), any(false)) {
            (true, true) => format!("{usd}, and {tokens} on plans and models without prices"),
            (false, true) => tokens,
            _ => usd,
        }
    }
}

impl From<BudgetConfig> for Amount {
    fn from(budget: BudgetConfig) -> Self {
        Self { usd: budget.max_usd, tokens: budget.max_tokens }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { usd: self.usd + other.usd, tokens: self.tokens.saturating_add(other.tokens) }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { usd: (self.usd - other.usd).max(0.0), tokens: self.tokens.saturating_sub(other.tokens) }
    }
}

pub(super) fn is_flat_rate(model: &ModelInfo) -> bool {
    let provider = model.provider.as_str();
    PLANS_WITH_KEYS.contains(&provider) || (model.has_subscription && !PLANS_THAT_BILL.contains(&provider))
}

/// What a cached token costs, as a share of a new one.
pub(super) fn cache_read_weight(model: &ModelInfo) -> f64 {
    let prices = prices_for(model, 0).filter(|prices| prices.cache_read > 0.0 && prices.input > 0.0);
    prices.map_or(USUAL_CACHE_READ_WEIGHT, |prices| (prices.cache_read / prices.input).min(1.0))
}

fn prices_for(model: &ModelInfo, input_tokens: usize) -> Option<&Prices> {
    let tiers = model.prices.iter().filter(|tier| tier.above_tokens <= input_tokens as u64);
    tiers.max_by_key(|tier| tier.above_tokens)
}

/// The most that one token of a request can count, in that model's unit: dollars or tokens.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rates {
    pub is_in_dollars: bool,
    pub input: f64,
    pub output: f64,
}

impl Rates {
    /// No cache is relied on, because any request can miss it.
    pub fn of(model: &ModelInfo, input_tokens: usize, keeps_cache_long: bool) -> Self {
        let is_billed = |prices: &&Prices| (prices.input > 0.0 || prices.output > 0.0) && !is_flat_rate(model);
        let Some(prices) = prices_for(model, input_tokens).filter(is_billed) else {
            return Self { is_in_dollars: false, input: 1.0, output: 1.0 };
        };
        // Where writing to the cache has a price, keeping it for an hour costs twice the input's.
        let factor = if keeps_cache_long && prices.cache_write > 0.0 { 2.0 } else { 1.0 };
        let input = prices.cache_write.max(factor * prices.input);
        Self { is_in_dollars: true, input: input / 1e6, output: prices.output / 1e6 }
    }

    pub fn cost(self, input: usize, reply: usize) -> f64 {
        input as f64 * self.input + reply as f64 * self.output
    }

    pub fn amount(self, input: usize, reply: usize) -> Amount {
        match self.is_in_dollars {
            true => Amount { usd: self.cost(input, reply), tokens: 0 },
            false => Amount { usd: 0.0, tokens: self.cost(input, reply) as u64 },
        }
    }

    /// The part of an amount that is in this unit.
    pub fn part_of(self, amount: Amount) -> f64 {
        if self.is_in_dollars { amount.usd } else { amount.tokens as f64 }
    }

    pub fn longest_reply(self, input: usize, funds: f64) -> usize {
        ((funds - self.cost(input, 0)) / self.output) as usize
    }

    pub fn longest_input(self, reply: usize, funds: f64) -> usize {
        ((funds - self.cost(0, reply)) / self.input) as usize
    }
}
