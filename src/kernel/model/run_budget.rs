//! The limit of one run. The worst that a request can cost is set aside before it leaves, so
//! requests that run at once cannot pass the limit together. Each step at work also has the price
//! of one short request set aside, so that it can always write its handoff.

use std::cell::{Cell, RefCell};

use futures::channel::oneshot;

use super::amount::{Amount, Rates};
use super::observed_prices::ObservedPrices;
use crate::host::models::{ModelInfo, Thinking};

/// A reply limit is lowered this far to let other steps ask meanwhile.
const ROOMY_REPLY: usize = 16_384;
/// The smallest request that is worth sending: this much of the conversation, and this long a reply.
const LEAST_CONTENT: usize = 2_000;
const LEAST_REPLY: usize = 1_024;
/// With no more than this share of the limit left, no step gives up context in order to work on.
const LAST_SHARE: f64 = 0.15;
/// With no more than this share left, steps are told to wrap up.
const WRAP_UP_SHARE: f64 = 0.12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Work,
    /// The request may use what was set aside for it.
    Handoff,
}

/// Why a reply limit is lower than the model's.
#[derive(Clone, Copy, PartialEq)]
pub enum Restraint {
    /// There would be money for a longer reply, if other steps' requests had to wait.
    OtherSteps,
    Limit,
}

/// The size of one request, in tokens.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quote {
    pub rates: Rates,
    pub input: usize,
    /// The part of the input that cannot be cut.
    pub fixed: usize,
    pub wanted_reply: usize,
    /// Below this, the model would have to think less.
    pub least_reply: usize,
}

/// A request that the run cannot afford as it is.
#[derive(Debug)]
pub struct Shortage {
    quote: Quote,
    /// What there is for it, in the unit of its rates.
    funds: f64,
    is_near_the_end: bool,
}

/// The size of a request that the run can afford.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Economy {
    /// The most tokens of input and of reply. Each is nothing where that part need not shrink.
    pub input: Option<usize>,
    pub reply: Option<usize>,
}

impl Shortage {
    /// Old turns are given up first, and then room to think.
    pub(super) fn way_out(&self, purpose: Purpose) -> Option<Economy> {
        let Quote { rates, input, fixed, least_reply, .. } = self.quote;
        // A shorter conversation misses the cache once, which only pays if some turns can follow.
        let shares: &[f64] = match purpose {
            Purpose::Handoff => &[1.0],
            Purpose::Work if self.is_near_the_end => &[],
            Purpose::Work => &[0.6, 0.8, 1.0],
        };
        let least_input = input.min(fixed + LEAST_CONTENT);
        let within = |reply: usize, share: f64| {
            let funds = self.funds * share;
            // The margin is for the rounding of sums of dollars.
            let is_affordable = rates.cost(least_input, reply) <= funds * (1.0 + 1e-9);
            is_affordable.then(|| rates.longest_input(reply, funds).clamp(least_input, input))
        };
        let shorter_replies = std::iter::successors(Some(least_reply), |&reply| {
            (reply > LEAST_REPLY).then_some((reply / 2).max(LEAST_REPLY))
        });
        shorter_replies.into_iter().find_map(|reply| {
            let affordable = shares.iter().find_map(|&share| within(reply, share))?;
            Some(Economy {
                input: (affordable < input).then_some(affordable),
                reply: (reply < least_reply).then_some(reply),
            })
        })
    }
}

pub struct RunBudget {
    limit: Cell<Amount>,
    spent: Cell<Amount>,
    in_flight: Holdings,
    for_handoffs: Holdings,
    prices: ObservedPrices,
    /// How many steps are at work.
    pub sharers: Cell<usize>,
    waiting: RefCell<Vec<oneshot::Sender<()>>>,
}

#[derive(Default)]
struct Holdings(RefCell<Vec<Amount>>);

impl Holdings {
    fn total(&self) -> Amount {
        self.0.borrow().iter().fold(Amount::default(), |total, &held| total + held)
    }

    fn remove(&self, amount: Amount) {
        let mut all = self.0.borrow_mut();
        if let Some(at) = all.iter().position(|held| *held == amount) {
            all.swap_remove(at);
        }
    }
}

/// One step's use of the run's budget.
pub(super) struct StepAccount<'a> {
    run_budget: &'a RunBudget,
    for_handoff: Cell<Amount>,
    /// Whether it takes shorter replies, so that other steps can ask meanwhile.
    pub shares: Cell<bool>,
}

/// What is not spent of it is free again when it is dropped.
pub(super) struct Reservation<'a> {
    run_budget: &'a RunBudget,
    amount: Amount,
    pub reply_limit: usize,
    pub restraint: Option<Restraint>,
}

impl RunBudget {
    pub fn new(limit: Amount, spent: Amount) -> Self {
        Self {
            limit: limit.into(),
            spent: spent.into(),
            in_flight: Holdings::default(),
            for_handoffs: Holdings::default(),
            prices: ObservedPrices::default(),
            sharers: 1.into(),
            waiting: RefCell::default(),
        }
    }

    pub fn limit(&self) -> Amount {
        self.limit.get()
    }

    pub fn raise_to(&self, limit: Amount) {
        self.limit.set(limit);
        self.wake_all();
    }

    /// Whether a step on this model should come to an end.
    pub fn is_running_low(&self, model: &ModelInfo) -> bool {
        self.has_no_more_than(WRAP_UP_SHARE, Rates::of(&self.prices.applied_to(model), 0, false))
    }

    fn left(&self) -> Amount {
        self.limit.get() - self.spent.get()
    }

    fn has_no_more_than(&self, share: f64, rates: Rates) -> bool {
        rates.part_of(self.left()) <= rates.part_of(self.limit.get()) * share
    }

    fn wake_all(&self) {
        // Dropping a sender wakes its waiter.
        self.waiting.take();
    }

    pub(super) fn account(&self) -> StepAccount<'_> {
        self.for_handoffs.0.borrow_mut().push(Amount::default());
        StepAccount { run_budget: self, for_handoff: Cell::default(), shares: true.into() }
    }
}

impl<'a> StepAccount<'a> {
    /// Waits while others' requests hold what it needs.
    pub async fn reserve(
        &self,
        model: &ModelInfo,
        quote: Quote,
        purpose: Purpose,
    ) -> Result<Reservation<'a>, Shortage> {
        let run_budget = self.run_budget;
        let Quote { rates, input, wanted_reply, least_reply, .. } = quote;
        let must_reason = model.nearest_level(Thinking::Off) != Thinking::Off;
        let handoff_reply = if must_reason { 2 * LEAST_REPLY } else { LEAST_REPLY };
        // It holds a third more input, since the provider may count more tokens than we do.
        let for_handoff = match purpose {
            Purpose::Work => rates.amount((quote.fixed + LEAST_CONTENT) * 4 / 3, handoff_reply),
            Purpose::Handoff => Amount::default(),
        };
        loop {
            if self.is_other_limit_spent(model, rates) {
                return Err(Shortage { quote, funds: 0.0, is_near_the_end: true });
            }
            let is_alone = run_budget.in_flight.0.borrow().is_empty();
            let held =
                run_budget.in_flight.total() + (run_budget.for_handoffs.total() - self.for_handoff.get()) + for_handoff;
            let funds = rates.part_of(run_budget.left() - held);
            let share =
                rates.part_of(run_budget.left()) / run_budget.sharers.get().max(1) as f64 - rates.part_of(for_handoff);
            let roomy = if self.shares.get() { ROOMY_REPLY.max(least_reply).min(wanted_reply) } else { wanted_reply };
            let reply_limit = rates.longest_reply(input, share).clamp(roomy, wanted_reply);
            // The margin is for the rounding of sums of dollars.
            let reply_limit = reply_limit.min(rates.longest_reply(input, funds * (1.0 + 1e-9)));
            if reply_limit >= if is_alone { least_reply } else { roomy } {
                let amount = rates.amount(input, reply_limit);
                let if_alone = rates.longest_reply(input, funds + rates.part_of(run_budget.in_flight.total()));
                let restraint = if if_alone > reply_limit { Restraint::OtherSteps } else { Restraint::Limit };
                let restraint = (reply_limit < wanted_reply).then_some(restraint);
                run_budget.in_flight.0.borrow_mut().push(amount);
                run_budget.for_handoffs.remove(self.for_handoff.replace(for_handoff));
                run_budget.for_handoffs.0.borrow_mut().push(for_handoff);
                return Ok(Reservation { run_budget, amount, reply_limit, restraint });
            }
            if is_alone {
                return Err(Shortage { quote, funds, is_near_the_end: run_budget.has_no_more_than(LAST_SHARE, rates) });
            }
            let (wake, woken) = oneshot::channel();
            run_budget.waiting.borrow_mut().push(wake);
            woken.await.ok();
        }
    }

    /// A model without prices may be charged in either unit, while its reservation is in only one.
    fn is_other_limit_spent(&self, model: &ModelInfo, rates: Rates) -> bool {
        let RunBudget { spent, prices, .. } = self.run_budget;
        let left = self.run_budget.left();
        if rates.is_in_dollars {
            !Rates::of(model, 0, false).is_in_dollars && spent.get().tokens > 0 && left.tokens == 0
        } else {
            prices.is_unknown(model) && spent.get().usd > 0.0 && left.usd <= 0.0
        }
    }

    pub fn prices(&self) -> &'a ObservedPrices {
        &self.run_budget.prices
    }

    pub fn pay(&self, charge: Amount) {
        self.run_budget.spent.set(self.run_budget.spent.get() + charge);
    }
}

impl Drop for StepAccount<'_> {
    fn drop(&mut self) {
        self.run_budget.for_handoffs.remove(self.for_handoff.get());
        self.run_budget.wake_all();
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.run_budget.in_flight.remove(self.amount);
        self.run_budget.wake_all();
    }
}
