//! One try at a request: fitted, paid for in advance, sent and accounted for.

use super::amount::{Amount, Rates};
use super::budget::Budget;
use super::costs;
use super::door::{ModelError, Notice, Reply, Request};
use super::failure::{self, Failure};
use super::run_budget::{Quote, Reservation, Restraint};
use crate::base::ids::ModelRef;
use crate::base::text;
use crate::host::Host;
use crate::host::message::{Message, Usage};
use crate::host::models::{Complete, ModelSettings, RecordUsage};
use crate::kernel::context::binding::Outgoing;
use crate::kernel::context::estimate;
use crate::kernel::context::fit::{Fitted, Ledger};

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
        let rates = Rates::of(model, input, settings.keeps_cache_long == Some(true) || session.keeps_cache_long.get());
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
        Ok(Self { request, budget, outgoing, ledger, fixed, size, rates, reservation })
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
        let completed = match host.unless_idle(host.request(complete), idle_ms).await {
            Some(Ok(completed)) => completed,
            Some(Err(error)) => return Outcome::Failed { cause: error.to_string(), failure: Failure::Lasting },
            None => {
                let cause = format!("timed out after {} of silence", text::duration(idle_ms));
                return Outcome::Failed { cause, failure: Failure::Passing { wait_ms: 0 } };
            }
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
            session.keeps_cache_long.update(|before| before || reply.was_cached_long());
        } else if has_come {
            // This server reports no usage.
            charge = self.rates.amount(estimated, estimate::message(reply));
        }
        if let Some(run) = &session.run {
            run.account.pay(charge);
        }
        charge
    }
}

fn cause_of(failed: &Message) -> String {
    match failed.field("errorMessage") {
        "" => format!("the reply ended as \"{}\"", failed.field("stopReason")),
        message => text::one_line(message, 500),
    }
}
