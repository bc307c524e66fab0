//! One try at a request: fitted, paid for in advance, sent and accounted for.

use std::borrow::Cow;

use super::amount::{Amount, Rates, cache_read_weight};
use super::budget::Budget;
use super::costs;
use super::door::{ModelError, Notice, Reply, Request};
use super::failure::{self, Failure};
use super::observed_prices::FirstRequest;
use super::run_budget::{Quote, Reservation, Restraint};
use super::session::Session;
use crate::base::ids::ModelRef;
use crate::base::text;
use crate::host::Host;
use crate::host::message::{Message, Usage};
use crate::host::models::{Complete, ModelSettings, RecordUsage};
use crate::kernel::context::binding::Outgoing;
use crate::kernel::context::estimate;
use crate::kernel::context::fit::{Fitted, Ledger};

/// How many tokens a model is taken to have written when its request ends with no report of usage.
const ABORTED_REPLY: usize = 1_000;

/// How large a request a model takes.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    /// The model's own, or the smaller one that its server has named.
    pub window: u32,
    /// A size of request that was found by trying.
    pub room: Option<usize>,
}

pub(super) struct Attempt<'a> {
    request: &'a Request<'a>,
    budget: Budget,
    outgoing: Outgoing,
    ledger: Ledger,
    /// The estimates of the prompt with the tools, and of the messages.
    pub fixed: usize,
    pub size: usize,
    rates: Rates,
    reservation: Option<Reservation<'a>>,
    _first_request: Option<FirstRequest>,
}

/// A request that has left. If it is dropped before its answer, the provider may still bill it, so an estimate counts.
struct InFlight<'a, N: Fn(Notice)> {
    session: &'a Session<'a>,
    notice: &'a N,
    estimate: Option<Amount>,
}

impl<N: Fn(Notice)> InFlight<'_, N> {
    fn answered(mut self) {
        self.estimate = None;
    }
}

impl<N: Fn(Notice)> Drop for InFlight<'_, N> {
    fn drop(&mut self) {
        if let Some(charge) = self.estimate {
            self.session.pay(charge);
            (self.notice)(Notice::Wasted { usage: Usage::default(), charge });
        }
    }
}

pub(super) enum Outcome {
    Replied(Box<Reply>),
    Failed { cause: String, failure: Failure },
}

impl<'a> Attempt<'a> {
    pub async fn prepare(
        request: &'a Request<'a>,
        settings: &ModelSettings,
        capacity: Capacity,
    ) -> Result<Self, ModelError> {
        let model = &request.choice.model;
        let session = request.session;
        let prices = session.run.as_ref().map(|run| run.account.prices());
        let first_request = match prices {
            Some(prices) => prices.wait_for_first_cost(model).await,
            None => None,
        };
        let economy = session.economy.get();
        let reply_cap = economy.and_then(|economy| economy.reply);
        let budget = Budget::for_model(request.choice, capacity.window, request.allowance, settings, reply_cap);
        let blocks_images = settings.blocks_images == Some(true);
        let fixed = session.last_request.borrow_mut().begin(request.system_prompt, request.tools, blocks_images);
        let affordable = economy.and_then(|economy| economy.input).map(|input| session.as_estimated(input));
        let room = capacity.room.into_iter().chain(affordable).min();
        let Some(Fitted { messages, ledger }) = budget.fit(request.content, fixed, room) else {
            return Err(ModelError::WindowTooSmall { model: model.key(), room: budget.room, needed: fixed });
        };
        let outgoing = session.last_request.borrow_mut().prepare(messages);

        let size = outgoing.tokens;
        let input = session.as_counted(fixed + outgoing.tokens);
        let priced = prices.map_or(Cow::Borrowed(model), |prices| prices.applied_to(model));
        let rates =
            Rates::of(&priced, input, settings.keeps_cache_long == Some(true) || session.keeps_cache_long.get());
        let quote = Quote {
            rates,
            input,
            fixed: session.as_counted(fixed),
            wanted_reply: budget.reply_limit,
            least_reply: budget.least_reply,
        };
        let reservation = match &session.run {
            Some(run) => {
                Some(run.account.reserve(model, quote, request.purpose).await.map_err(ModelError::OutOfBudget)?)
            }
            None => None,
        };
        Ok(Self { request, budget, outgoing, ledger, fixed, size, rates, reservation, _first_request: first_request })
    }

    pub async fn send(mut self, host: &Host, idle_ms: u64, notice: &impl Fn(Notice)) -> Outcome {
        let Request { choice, session, system_prompt, tools, .. } = self.request;
        let messages = std::mem::take(&mut self.outgoing.messages);
        let reply_limit = self.reservation.as_ref().map_or(self.budget.reply_limit, |it| it.reply_limit);
        let complete = Complete {
            provider: choice.model.provider.clone(),
            model: choice.model.id.clone(),
            thinking: self.budget.thinking,
            thinking_tokens: self.budget.thinking_tokens as u32,
            max_tokens: reply_limit as u32,
            cache_key: session.cache_key.clone(),
            content: session.kept_request.borrow_mut().change_to(system_prompt, tools, messages),
        };
        let in_flight = InFlight { session, notice, estimate: Some(self.estimate_if_aborted()) };
        let Some(answer) = host.unless_idle(host.request(complete), idle_ms).await else {
            let cause = format!("timed out after {} of silence", text::duration(idle_ms));
            return Outcome::Failed { cause, failure: Failure::Passing { wait_ms: 0 } };
        };
        in_flight.answered();
        let completed = match answer {
            Ok(completed) => completed,
            Err(error) => return Outcome::Failed { cause: error.to_string(), failure: Failure::Lasting },
        };
        let has_come = matches!(completed.message.field("stopReason"), "stop" | "toolUse" | "length");
        let charge = self.account_for(host, &completed.message, has_come);
        if !has_come {
            notice(Notice::Wasted { usage: completed.message.usage(), charge });
            let failure = failure::classify(&completed, host.now());
            return Outcome::Failed { cause: cause_of(&completed.message), failure };
        }
        session.has_had_reply.set(true);
        let economizes_on_reply = session.economy.get().is_some_and(|economy| economy.reply.is_some());
        Outcome::Replied(Box::new(Reply {
            message: self.outgoing.bind(completed.message),
            thinking: self.budget.thinking,
            fitted_tokens: self.fixed + self.size,
            ledger: self.ledger,
            charge,
            held_short_by: self
                .reservation
                .and_then(|it| it.restraint)
                .or(economizes_on_reply.then_some(Restraint::Limit)),
        }))
    }

    /// Its input, of which the start is cached if the last request was, and a short reply.
    fn estimate_if_aborted(&self) -> Amount {
        let Request { choice, session, .. } = self.request;
        let input = session.as_counted(self.fixed + self.size);
        let cached = session.cached_tokens.get().min(input as u64);
        let saved = cached as f64 * (1.0 - cache_read_weight(&choice.model));
        self.rates.amount(input.saturating_sub(saved as usize), ABORTED_REPLY.min(self.budget.least_reply))
    }

    fn account_for(&self, host: &Host, reply: &Message, has_come: bool) -> Amount {
        let Request { choice, session, spender, .. } = self.request;
        let usage = reply.usage();
        let estimated = self.fixed + self.size;
        let mut charge = Amount::charged(&choice.model, usage);
        if usage != Usage::default() {
            // A virtual model's reply names the real one that answered.
            let named = |field, asked: &str| {
                Some(reply.field(field)).filter(|name| !name.is_empty()).unwrap_or(asked).to_owned()
            };
            let provider = named("provider", &choice.model.provider);
            let model = named("model", &choice.model.id);
            costs::record(host, *spender, ModelRef::new(&provider, &model), usage);
            host.notify(RecordUsage { provider, model, usage, note: spender.label.into() });
            session.note_size(estimated, usage.prompt_tokens());
            let is_cached = usage.cache_read > 0 || usage.cache_write > 0;
            session.cached_tokens.set(if is_cached { usage.prompt_tokens() } else { 0 });
            session.keeps_cache_long.update(|before| before || reply.was_cached_long());
        } else if has_come {
            // This server reports no usage.
            charge = self.rates.amount(estimated, estimate::message(reply));
        } else if !reply.content.is_empty() || reply.field("stopReason") == "aborted" {
            // The stream broke off before its usage, which most providers send last.
            charge = self.estimate_if_aborted();
        }
        if let Some(run) = session.run.as_ref().filter(|_| has_come || usage.cost.total > 0.0) {
            run.account.prices().note(&choice.model, usage, estimated);
        }
        session.pay(charge);
        charge
    }
}

fn cause_of(failed: &Message) -> String {
    match failed.field("errorMessage") {
        "" => format!("the reply ended as \"{}\"", failed.field("stopReason")),
        message => text::one_line(message, 500),
    }
}
