//! The one door to models. Each request is fitted to its model's own window, timed out, retried and
//! accounted for here, and nowhere else.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::ModelChoice;
use super::budget::{Allowance, Budget};
use super::costs::{self, Spender};
use super::purse::Purse;
use super::retry::{self, Failure};
use crate::base::text;
use crate::config::Routes;
use crate::context::estimate;
use crate::context::fit::{Fit, Fitted, Ledger};
use crate::host::Host;
use crate::host::message::{Message, Usage};
use crate::host::models::{Complete, RecordUsage, Thinking};
use crate::host::system::Random;
use crate::host::tools::ToolSpec;

const MAX_SHRINKS: u32 = 4;
/// After this long the stated window is tried again, in case the refusal was a passing one.
const LEARNED_ROOM_LASTS_MS: u64 = 15 * 60_000;

pub struct Request<'a> {
    pub choice: &'a ModelChoice,
    pub system_prompt: &'a str,
    pub tools: &'a [ToolSpec],
    pub content: &'a dyn Fit,
    pub allowance: Allowance,
    pub limits: Routes,
    /// The same for every turn of one conversation.
    pub cache_key: &'a str,
    pub spender: Spender<'a>,
    /// The limit of the run that it is part of.
    pub purse: Option<&'a Purse>,
}

pub struct Reply {
    pub message: Message,
    /// The level that was asked for, which is `off` where the reply limit left no room to think.
    pub thinking: Thinking,
    /// The estimate of the request that was answered.
    pub fitted_tokens: usize,
    pub ledger: Ledger,
    /// Whether the purse has lowered the reply limit.
    pub was_held_short: bool,
}

/// What happens on the way to a reply.
pub enum Notice<'a> {
    /// The usage of an attempt that failed. That of a reply is in the reply.
    Wasted(Usage),
    Retrying {
        cause: &'a str,
        delay_ms: u64,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{model} failed{}: {cause}", if *.attempts > 1 { format!(" {attempts} times") } else { String::new() })]
    Failed { model: String, attempts: u32, cause: String },
    #[error("{model} has room for about {room} tokens, too few for the prompt and tools (about {needed}) and a task")]
    WindowTooSmall { model: String, room: usize, needed: usize },
    #[error("too little is left of the run's limit for another request")]
    OutOfBudget,
}

#[derive(Default)]
pub struct Door {
    /// For each model that has refused a request as too long: what it then took, and when.
    learned: RefCell<HashMap<String, (Capacity, u64)>>,
}

#[derive(Clone, Copy)]
struct Capacity {
    /// The model's own, or the smaller one that its server has named.
    window: u32,
    /// A size of request that was found by trying.
    room: Option<usize>,
}

impl Door {
    /// A reply that the provider finished or cut off at the output limit.
    pub async fn complete(
        &self,
        host: &Host,
        request: Request<'_>,
        notice: impl Fn(Notice),
    ) -> Result<Reply, ModelError> {
        let model = &request.choice.model;
        let (fixed, mut retries, mut shrinks) = (fixed_tokens(&request), 0, 0);
        let learned = self.learned.borrow().get(&model.key()).copied();
        let learned = learned.filter(|(_, at)| host.now() < at + LEARNED_ROOM_LASTS_MS);
        let mut capacity = learned.map_or(Capacity { window: model.context_window, room: None }, |(it, _)| it);
        loop {
            let (mut budget, Fitted { messages, ledger }) = fit(&request, fixed, capacity)?;
            let size: usize = messages.iter().map(|message| estimate::message(message)).sum();
            let (wanted, mut reservation) = (budget.reply_limit, None);
            if let Some(purse) = request.purse {
                let granted = purse.reserve(model, fixed + size, wanted).await.ok_or(ModelError::OutOfBudget)?;
                budget.reply_limit = reservation.insert(granted).reply_limit;
            }
            let complete = for_provider(&request, &budget, messages);
            let thinking = complete.thinking;
            let idle_ms = request.limits.idle_timeout_ms;
            let (cause, failure) = match host.unless_idle(host.request(complete), idle_ms).await {
                None => (
                    format!("timed out after {} of silence", text::duration(idle_ms)),
                    Failure::Passing { retry_after_ms: 0 },
                ),
                Some(Err(error)) => (error.to_string(), Failure::Lasting),
                Some(Ok(completed)) => {
                    let usage = record_usage(host, &request, &completed.message);
                    let has_come = matches!(completed.message.field("stopReason"), "stop" | "toolUse" | "length");
                    if let Some(reservation) = reservation.take() {
                        reservation.settle(usage, has_come.then(|| estimate::message(&completed.message)));
                    }
                    if has_come {
                        let learned = (shrinks > 0).then(|| (model.key(), (capacity, host.now())));
                        self.learned.borrow_mut().extend(learned);
                        let (message, was_held_short) = (completed.message, budget.reply_limit < wanted);
                        return Ok(Reply { message, thinking, fitted_tokens: fixed + size, ledger, was_held_short });
                    }
                    notice(Notice::Wasted(usage));
                    (cause_of(&completed.message), retry::classify(&completed))
                }
            };
            drop(reservation);
            match failure {
                Failure::Passing { retry_after_ms } if retries < request.limits.max_retries => {
                    let delay_ms = retry::delay_ms(retries, retry_after_ms, host.request(Random).await.unwrap_or(0));
                    notice(Notice::Retrying { cause: &cause, delay_ms });
                    host.sleep(delay_ms).await;
                    retries += 1;
                    continue;
                }
                Failure::TooLong if shrinks < MAX_SHRINKS => {
                    let smaller = size * 2 / 3;
                    // A window far below the declared one is out of reach of a few shrinks.
                    let window =
                        retry::stated_window(&cause).filter(|&it| capacity.window == 0 || it < capacity.window);
                    if window.is_some() || request.content.fit(smaller).is_some() {
                        notice(Notice::Retrying { cause: &cause, delay_ms: 0 });
                        match window {
                            Some(window) => capacity.window = window,
                            None => capacity.room = Some(fixed + smaller),
                        }
                        shrinks += 1;
                        continue;
                    }
                }
                _ => {}
            }
            return Err(ModelError::Failed { model: model.key(), attempts: 1 + retries + shrinks, cause });
        }
    }
}

fn fit(request: &Request, needed: usize, capacity: Capacity) -> Result<(Budget, Fitted), ModelError> {
    let model = &request.choice.model;
    let budget = Budget::new(capacity.window, model.max_tokens, request.allowance);
    match budget.fit(request.content, needed, capacity.room) {
        Some(fitted) => Ok((budget, fitted)),
        None => Err(ModelError::WindowTooSmall { model: model.key(), room: budget.room, needed }),
    }
}

fn for_provider(request: &Request, budget: &Budget, messages: Vec<Rc<Message>>) -> Complete {
    let (model, (thinking, thinking_tokens)) = (&request.choice.model, budget.thinking(request.choice));
    Complete {
        provider: model.provider.clone(),
        model: model.id.clone(),
        thinking,
        thinking_tokens: thinking_tokens as u32,
        max_tokens: budget.reply_limit as u32,
        cache_key: request.cache_key.into(),
        system_prompt: request.system_prompt.into(),
        tools: request.tools.to_vec(),
        messages,
    }
}

fn fixed_tokens(request: &Request) -> usize {
    estimate::text(request.system_prompt) + request.tools.iter().map(estimate::tool).sum::<usize>()
}

fn record_usage(host: &Host, request: &Request, reply: &Message) -> Usage {
    let usage = reply.usage();
    if usage != Usage::default() {
        // A virtual model's reply names the real one that answered.
        let named =
            |field, asked: &str| Some(reply.field(field)).filter(|name| !name.is_empty()).unwrap_or(asked).to_owned();
        let model = &request.choice.model;
        let (provider, model) = (named("provider", &model.provider), named("model", &model.id));
        costs::record(host, request.spender, format!("{provider}/{model}"), usage);
        host.notify(RecordUsage { provider, model, usage, note: request.spender.label.into() });
    }
    usage
}

fn cause_of(failed: &Message) -> String {
    match failed.field("errorMessage") {
        "" => format!("the reply ended as \"{}\"", failed.field("stopReason")),
        message => text::one_line(message, 500),
    }
}
