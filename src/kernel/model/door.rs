//! The one door to models. Each request is fitted to its model's own window, paced, timed out,
//! retried and accounted for here, and nowhere else.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::ModelChoice;
use super::amount::Amount;
use super::attempt::{Attempt, Capacity, Outcome};
use super::budget::Allowance;
use super::costs::Spender;
use super::failure::{self, Exhaustion, Failure};
use super::pace::{Pace, Slot};
use super::retry::Policy;
use super::run_budget::{Purpose, Restraint, Shortage};
use super::session::Session;
use crate::base::ids::ModelRef;
use crate::host::Host;
use crate::host::message::{Message, Usage};
use crate::host::models::{GetModelSettings, Thinking};
use crate::host::tools::ToolSpec;
use crate::kernel::config::Routes;
use crate::kernel::context::fit::{Fit, Ledger};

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
    pub session: &'a Session<'a>,
    pub purpose: Purpose,
    pub spender: Spender<'a>,
}

pub struct Reply {
    pub message: Message,
    /// The level that was asked for, which is the model's lowest where the reply limit left no room to think.
    pub thinking: Thinking,
    /// The estimate of the request that was answered.
    pub fitted_tokens: usize,
    pub ledger: Ledger,
    /// What it counts against a run's limit.
    pub charge: Amount,
    /// Why the run's budget has lowered the reply limit, if it has.
    pub held_short_by: Option<Restraint>,
}

/// What happens on the way to a reply.
pub enum Notice<'a> {
    /// The usage of an attempt that failed or was aborted. That of a reply is in the reply.
    Wasted {
        usage: Usage,
        charge: Amount,
    },
    Retrying {
        cause: &'a str,
        delay_ms: u64,
    },
    /// The provider has refused other requests, and this one waits for its turn.
    Queued {
        provider: &'a str,
    },
    /// The request leaves after a wait.
    Sent,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{model} failed{}: {cause}", if *.attempts > 1 { format!(" {attempts} times") } else { String::new() })]
    Failed {
        model: ModelRef,
        attempts: u32,
        cause: String,
        /// Whether the provider has refused something in the request, and might take another.
        is_invalid: bool,
    },
    #[error("{0}")]
    Exhausted(Exhaustion),
    #[error("{model} has room for about {room} tokens, too few for the prompt and tools (about {needed}) and a task")]
    WindowTooSmall { model: ModelRef, room: usize, needed: usize },
    #[error("too little is left of the run's limit for another request")]
    OutOfBudget(Shortage),
}

#[derive(Default)]
pub struct Door {
    /// For each model that has refused a request as too long: what it then took, and when.
    learned: RefCell<HashMap<ModelRef, (Capacity, u64)>>,
    /// The pace of each provider, by its name.
    paces: RefCell<HashMap<String, Rc<Pace>>>,
}

/// How one request has fared so far.
#[derive(Default)]
struct Setbacks {
    retries: u32,
    shrinks: u32,
    /// When it first failed or had to wait.
    since: Option<u64>,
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
        let run = request.session.run.as_ref();
        let settings = host.request(GetModelSettings).await.unwrap_or_default();
        // Someone is waiting for an advisor, whereas a step that gives up wastes its run.
        let policy = Policy::new(request.limits, &settings, run.is_some());
        let pace = self.paces.borrow_mut().entry(model.provider.clone()).or_default().clone();
        let learned = self.learned.borrow().get(&model.key()).copied();
        let learned = learned.filter(|(_, at)| host.now() < at + LEARNED_ROOM_LASTS_MS);
        let mut capacity = learned.map_or(Capacity { window: model.context_window, room: None }, |(it, _)| it);
        let mut setbacks = Setbacks::default();
        let began = host.working_time();
        let waited_before = request.session.waited_ms();
        loop {
            check_not_exhausted(host, &request)?;
            let attempt = Attempt::prepare(&request, &settings, capacity).await?;
            let slot = wait_for_slot(host, &pace, &model.provider, &mut setbacks, &notice).await;
            check_not_exhausted(host, &request)?;
            request.session.waited_ms.set(waited_before + host.working_time().saturating_sub(began));
            let fixed = attempt.fixed;
            let size = attempt.size;
            let (cause, failure) = match attempt.send(host, policy.idle_timeout_ms, &notice).await {
                Outcome::Replied(reply) => {
                    slot.served(host.now());
                    let learned = (setbacks.shrinks > 0).then(|| (model.key(), (capacity, host.now())));
                    self.learned.borrow_mut().extend(learned);
                    return Ok(*reply);
                }
                Outcome::Failed { cause, failure } => (cause, failure),
            };
            match failure {
                Failure::Exhausted { wait_ms } => return Err(exhausted(host, &request, cause, wait_ms)),
                Failure::Busy { wait_ms } if wait_ms > policy.longest_wait_ms => {
                    return Err(exhausted(host, &request, cause, wait_ms));
                }
                Failure::Busy { wait_ms } | Failure::Passing { wait_ms } => {
                    let is_busy = matches!(failure, Failure::Busy { .. });
                    let mut since = *setbacks.since.get_or_insert(host.now());
                    // A provider that serves others is only crowded, so the wait for it starts anew.
                    if is_busy {
                        since = since.max(pace.last_served_at.get());
                    }
                    if policy.allows_another(setbacks.retries, is_busy, host.now().saturating_sub(since)) {
                        let random = host.random();
                        let delay_ms = policy.delay_ms(setbacks.retries, wait_ms.min(policy.longest_wait_ms), random);
                        if is_busy {
                            slot.refused(host.now(), delay_ms)
                        } else {
                            drop(slot)
                        }
                        notice(Notice::Retrying { cause: &cause, delay_ms });
                        host.sleep(delay_ms).await;
                        setbacks.retries += 1;
                        continue;
                    }
                }
                Failure::TooLong if setbacks.shrinks < MAX_SHRINKS => {
                    if let Some(smaller) = shrunk(capacity, &cause, request.content, fixed, size) {
                        notice(Notice::Retrying { cause: &cause, delay_ms: 0 });
                        capacity = smaller;
                        setbacks.shrinks += 1;
                        continue;
                    }
                }
                Failure::TooLong | Failure::Invalid | Failure::Lasting => {}
            }
            let attempts = 1 + setbacks.retries + setbacks.shrinks;
            let is_invalid = matches!(failure, Failure::Invalid | Failure::TooLong);
            return Err(ModelError::Failed { model: model.key(), attempts, cause, is_invalid });
        }
    }
}

async fn wait_for_slot<'a>(
    host: &Host,
    pace: &'a Pace,
    provider: &str,
    setbacks: &mut Setbacks,
    notice: &impl Fn(Notice),
) -> Slot<'a> {
    if !pace.has_room(host.now()) {
        setbacks.since.get_or_insert(host.now());
        notice(Notice::Queued { provider });
    }
    let slot = pace.slot(host).await;
    if setbacks.since.is_some() || setbacks.shrinks > 0 {
        notice(Notice::Sent);
    }
    slot
}

fn check_not_exhausted(host: &Host, request: &Request) -> Result<(), ModelError> {
    let run = request.session.run.as_ref();
    let known = run.and_then(|run| run.exhaustions.of(&request.choice.model.key(), host.now()));
    known.map_or(Ok(()), |exhaustion| Err(ModelError::Exhausted(exhaustion)))
}

fn exhausted(host: &Host, request: &Request, cause: String, wait_ms: u64) -> ModelError {
    let exhaustion = Exhaustion { model: request.choice.model.key(), cause, at: host.now(), wait_ms };
    if let Some(run) = &request.session.run {
        run.exhaustions.add(&exhaustion);
    }
    ModelError::Exhausted(exhaustion)
}

/// What to try after a request with `size` tokens of content was refused as too long.
fn shrunk(capacity: Capacity, refusal: &str, content: &dyn Fit, fixed: usize, size: usize) -> Option<Capacity> {
    let smaller = size * 2 / 3;
    // A window far below the declared one is out of reach of a few shrinks.
    match failure::stated_window(refusal).filter(|&window| capacity.window == 0 || window < capacity.window) {
        Some(window) => Some(Capacity { window, ..capacity }),
        None => content.fit(smaller).map(|_| Capacity { room: Some(fixed + smaller), ..capacity }),
    }
}
