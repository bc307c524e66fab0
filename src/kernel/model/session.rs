//! What the door keeps between the turns of one conversation.

use std::cell::{Cell, RefCell};

use super::amount::Amount;
use super::failure::Exhaustions;
use super::run_budget::{Economy, Purpose, RunBudget, Shortage, StepAccount};
use crate::host::Host;
use crate::host::exchange::Pending;
use crate::host::kept_request::KeptRequest;
use crate::host::models::KeepConnection;
use crate::kernel::context::binding::LastRequest;

pub struct Session<'a> {
    pub(super) cache_key: String,
    pub(super) last_request: RefCell<LastRequest>,
    pub(super) kept_request: RefCell<KeptRequest>,
    /// Nothing outside a run.
    pub(super) run: Option<RunShare<'a>>,
    /// The size that requests are held to since the run's money became short.
    pub(super) economy: Cell<Option<Economy>>,
    /// The last request's size as it was estimated, and as the provider counted it.
    last_size: Cell<(usize, usize)>,
    /// How much of the last request the provider has cached, as far as it has said so.
    pub(super) cached_tokens: Cell<u64>,
    pub(super) keeps_cache_long: Cell<bool>,
    pub(super) has_had_reply: Cell<bool>,
    pub(super) waited_ms: Cell<u64>,
    _connection: Pending<()>,
}

pub(super) struct RunShare<'a> {
    pub account: StepAccount<'a>,
    pub exhaustions: &'a Exhaustions,
}

impl<'a> Session<'a> {
    pub fn new(host: &Host, cache_key: String) -> Self {
        Self {
            _connection: host.request(KeepConnection { cache_key: cache_key.clone() }),
            cache_key,
            last_request: RefCell::default(),
            kept_request: KeptRequest::new(host).into(),
            run: None,
            economy: Cell::default(),
            last_size: Cell::default(),
            cached_tokens: Cell::default(),
            keeps_cache_long: Cell::default(),
            has_had_reply: Cell::default(),
            waited_ms: Cell::default(),
        }
    }

    pub fn in_run(self, run_budget: &'a RunBudget, exhaustions: &'a Exhaustions) -> Self {
        Self { run: Some(RunShare { account: run_budget.account(), exhaustions }), ..self }
    }

    /// Holds later requests to a size that the run can afford, and says whether there is one.
    pub fn economize(&self, shortage: &Shortage, purpose: Purpose) -> bool {
        let Some(way_out) = shortage.way_out(purpose) else { return false };
        let before = self.economy.get();
        let reply = way_out.reply.or(before.and_then(|it| it.reply));
        let input = way_out.input.into_iter().chain(before.and_then(|it| it.input)).min();
        self.economy.set(Some(Economy { input, reply }));
        self.economy.get() != before
    }

    pub fn has_had_reply(&self) -> bool {
        self.has_had_reply.get()
    }

    /// How long its requests have waited for their provider or for other steps.
    pub fn waited_ms(&self) -> u64 {
        self.waited_ms.get()
    }

    /// From now on its requests wait for other steps, and are not given shorter replies for their sake.
    /// Says whether that is new.
    pub fn stop_sharing(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.account.shares.replace(false))
    }

    pub fn is_economizing(&self) -> bool {
        self.economy.get().is_some()
    }

    /// For a run that has been given more money.
    pub fn stop_economizing(&self) {
        self.economy.take();
    }

    pub(super) fn pay(&self, charge: Amount) {
        if let Some(run) = &self.run {
            run.account.pay(charge);
        }
    }

    pub(super) fn note_size(&self, estimated: usize, counted: u64) {
        self.last_size.set((estimated, usize::try_from(counted).unwrap_or(usize::MAX)));
    }

    /// An estimate, raised by as much as the provider's count was above the last one.
    pub(super) fn as_counted(&self, estimated: usize) -> usize {
        let (last_estimated, last_counted) = self.last_size.get();
        let share = (estimated as f64 / last_estimated.max(1) as f64).min(1.0);
        estimated.saturating_add((last_counted.saturating_sub(last_estimated) as f64 * share) as usize)
    }

    /// The largest estimate that `as_counted` puts at no more than this.
    pub(super) fn as_estimated(&self, counted: usize) -> usize {
        let (last_estimated, last_counted) = self.last_size.get();
        match last_counted.checked_sub(last_estimated).filter(|&surplus| surplus > 0) {
            None => counted,
            Some(surplus) if counted >= last_counted => counted - surplus,
            Some(_) => (counted as f64 * last_estimated as f64 / last_counted as f64) as usize,
        }
    }
}
