//! Prices for a model that lists none but may report a cost, such as a router: the highest that its replies imply.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use futures::lock::{Mutex, OwnedMutexGuard};

use super::amount::{Rates, USUAL_CACHE_READ_WEIGHT, is_flat_rate};
use crate::base::ids::ModelRef;
use crate::host::message::Usage;
use crate::host::models::{ModelInfo, Prices};

/// What most providers charge for a token of a reply, as a multiple of one of input.
const USUAL_OUTPUT_WEIGHT: f64 = 5.0;

#[derive(Default)]
pub(super) struct ObservedPrices {
    /// In US dollars for a million input tokens, for each model that has replied. 0 if it has been free.
    input: RefCell<HashMap<ModelRef, f64>>,
    first_requests: RefCell<HashMap<ModelRef, Arc<Mutex<()>>>>,
}

/// While this is held, no other request goes to its model.
pub(super) type FirstRequest = OwnedMutexGuard<()>;

fn lacks_prices(model: &ModelInfo) -> bool {
    !Rates::of(model, 0, false).is_in_dollars && !is_flat_rate(model)
}

impl ObservedPrices {
    /// Whether nothing shows yet what the model costs. A local one is taken to be free until it reports a cost.
    pub fn is_unknown(&self, model: &ModelInfo) -> bool {
        lacks_prices(model) && !model.is_local && !self.input.borrow().contains_key(&model.key())
    }

    /// Lets requests go one at a time until one has shown what the model costs.
    pub async fn wait_for_first_cost(&self, model: &ModelInfo) -> Option<FirstRequest> {
        if !self.is_unknown(model) {
            return None;
        }
        let lock = self.first_requests.borrow_mut().entry(model.key()).or_default().clone();
        let turn = lock.lock_owned().await;
        self.is_unknown(model).then_some(turn)
    }

    /// `estimated_input` stands in for a count that the server has left out.
    pub fn note(&self, model: &ModelInfo, usage: Usage, estimated_input: usize) {
        if !lacks_prices(model) {
            return;
        }
        let uncached = match usage.prompt_tokens() {
            0 => estimated_input.max(1) as u64,
            counted => counted - usage.cache_read,
        };
        let tokens = uncached as f64
            + usage.cache_read as f64 * USUAL_CACHE_READ_WEIGHT
            + usage.output as f64 * USUAL_OUTPUT_WEIGHT;
        let mut all = self.input.borrow_mut();
        let highest = all.entry(model.key()).or_default();
        *highest = highest.max(usage.cost.total / tokens * 1e6);
    }

    /// The model, with its observed prices if it has any.
    pub fn applied_to<'m>(&self, model: &'m ModelInfo) -> Cow<'m, ModelInfo> {
        let Some(&input) = self.input.borrow().get(&model.key()).filter(|&&price| price > 0.0) else {
            return Cow::Borrowed(model);
        };
        let prices = Prices { input, output: input * USUAL_OUTPUT_WEIGHT, ..Prices::default() };
        Cow::Owned(ModelInfo { prices: vec![prices], ..model.clone() })
    }
}
