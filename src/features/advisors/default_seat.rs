//! The model for a seat that the user has left open.
//!
//! It is the primary agent's model, or one of the same provider and series whose version is no lower.
//! Where the catalog does not tell a model's age or price, the primary agent's model is used.

use super::release::Release;
use crate::host::models::{ModelInfo, Thinking};

/// How a seat's model relates to the primary agent's.
#[derive(Clone, Copy, PartialEq)]
enum Strength {
    /// The newest model that costs from as much to twice as much, or a newer one of the same tier.
    Stronger,
    Same,
    /// The newest model that costs at most half as much.
    Cheaper,
    Cheapest,
}

#[derive(Clone, Copy)]
pub struct DefaultSeat {
    strength: Strength,
    thinking: Thinking,
    /// The models that bpx-consult seats here. Its users reach such a seat by giving that model a back end.
    bpx_line: &'static str,
}

impl DefaultSeat {
    pub const STRONGER: Self = Self::new(Strength::Stronger, Thinking::High, "anthropic/claude-opus");
    pub const SAME: Self = Self::new(Strength::Same, Thinking::High, "anthropic/claude-sonnet");
    pub const CHEAPER: Self = Self::new(Strength::Cheaper, Thinking::Medium, "anthropic/claude-haiku");
    pub const CHEAPEST: Self = Self::new(Strength::Cheapest, Thinking::Low, "google/gemini-flash");

    const fn new(strength: Strength, thinking: Thinking, bpx_line: &'static str) -> Self {
        Self { strength, thinking, bpx_line }
    }

    pub fn model<'a>(self, primary: &'a ModelInfo, available: &'a [ModelInfo]) -> &'a ModelInfo {
        let own = match Release::of(&primary.id) {
            Some(own) if primary.input_price > 0.0 => own,
            _ => return primary,
        };
        let mut candidates: Vec<(&ModelInfo, Release)> = available
            .iter()
            .filter(|model| can_stand_in(model, primary))
            .filter_map(|model| Some((model, Release::of(&model.id)?)))
            .filter(|(_, release)| release.series == own.series && release.version >= own.version && !release.is_trial)
            .filter(|(model, release)| self.suits(model, release, primary, &own))
            .collect();
        candidates.sort_by(|(a, a_release), (b, b_release)| {
            let newer_first = b_release.version.cmp(&a_release.version);
            let cheaper_first = a.input_price.total_cmp(&b.input_price);
            let by_strength = match self.strength {
                Strength::Cheapest => cheaper_first.then(newer_first),
                _ => newer_first.then(cheaper_first.reverse()),
            };
            // Of equals, the user's own model wins, and then an id without a date.
            let rank = |model: &ModelInfo| (model.id != primary.id, model.id.len());
            by_strength.then(rank(a).cmp(&rank(b)))
        });
        candidates.first().map_or(primary, |(model, _)| model)
    }

    fn suits(self, model: &ModelInfo, release: &Release, primary: &ModelInfo, own: &Release) -> bool {
        let price_ratio = model.input_price / primary.input_price;
        match self.strength {
            Strength::Same => false,
            // A word added to a name without a tier, as in `-pro` or `-fast`, sells the same model for more.
            Strength::Stronger => {
                let is_step_up = price_ratio >= 1.0 && release.tier.is_some() == own.tier.is_some();
                let is_affordable = price_ratio <= 2.0 && output_price(model) <= 2.0 * output_price(primary);
                is_affordable && (is_step_up || release.tier == own.tier)
            }
            Strength::Cheaper => price_ratio <= 0.5 && output_price(model) <= output_price(primary),
            Strength::Cheapest => price_ratio < 1.0 && output_price(model) <= output_price(primary),
        }
    }

    /// The level to ask of this model. A gut-check has to be quick, so it takes less rather than more.
    pub fn thinking(self, model: &ModelInfo) -> Thinking {
        let at_most = model.thinking_levels.iter().copied().filter(|&level| level <= self.thinking).max();
        match self.strength {
            Strength::Cheapest => at_most.unwrap_or(self.thinking),
            _ => self.thinking,
        }
    }

    /// Whether a key of `backends` names the model that bpx-consult seats here, in any version.
    pub fn is_bpx_default(self, key: &str) -> bool {
        let letters = |key: &str| key.to_lowercase().replace(|it: char| !it.is_alphabetic(), "");
        letters(key) == letters(self.bpx_line)
    }
}

/// Catalogs also list models for speech and pictures, which have small windows or cannot think.
fn can_stand_in(model: &ModelInfo, primary: &ModelInfo) -> bool {
    const AMPLE_WINDOW: u32 = 128_000;
    let can_think = |model: &ModelInfo| model.thinking_levels.iter().any(|&level| level != Thinking::Off);
    model.provider == primary.provider
        && model.input_price > 0.0
        && model.context_window >= primary.context_window.min(AMPLE_WINDOW)
        && (can_think(model) || !can_think(primary))
}

fn output_price(model: &ModelInfo) -> f64 {
    model.prices.first().map_or(0.0, |prices| prices.output)
}
