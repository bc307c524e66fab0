//! Getting a step's next reply when something is in the way: the run's limit, a model that is used
//! up, or a picture that the provider will not take.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use super::limits::Limit;
use super::step_loop::{Interruption, StepLoop};
use super::{Ending, JournalFailure, Observer, Owner, Status, Step, StepEvent, Topic};
use crate::base::ids::ModelRef;
use crate::base::text;
use crate::kernel::context::fit::{Fit, Fitted};
use crate::kernel::context::message_history::{MessageHistory, Picture};
use crate::kernel::model::costs::Spender;
use crate::kernel::model::{
    Allowance, Amount, Exhaustion, ModelError, Notice, Purpose, Reply, Request, Restraint, Shortage,
};

/// With more new pictures than this, they are not tried one by one.
const MOST_SINGLE_SUSPECTS: usize = 8;

/// The search for the pictures that made a provider refuse a request. A refusal costs nothing.
struct PictureSearch {
    refusal: ModelError,
    note: String,
    left_out: Vec<Picture>,
    /// The sets of pictures to leave out in later tries. The last set is tried first.
    untried: Vec<Vec<Picture>>,
}

impl PictureSearch {
    fn new(history: &MessageHistory, refusal: ModelError, cause: &str) -> Self {
        let all = history.pictures();
        let new: Vec<Picture> = all.iter().copied().filter(|picture| history.is_new(picture)).collect();
        let mut untried = vec![all, new.clone()];
        if new.len() <= MOST_SINGLE_SUSPECTS {
            untried.extend(new.iter().map(|&picture| vec![picture]));
        }
        untried.retain(|pictures| !pictures.is_empty());
        untried.dedup();
        let cause = text::one_line(cause, 300);
        let note = text::fill(include_str!("prompts/picture_refused.md").trim_end(), &[("cause", &cause)]);
        Self { refusal, note, left_out: Vec::new(), untried }
    }
}

/// A conversation that notes how much room it is given.
struct Gauged<'a> {
    history: &'a MessageHistory,
    room: &'a Cell<Option<usize>>,
}

impl Fit for Gauged<'_> {
    fn fit(&self, room: usize) -> Option<Fitted> {
        self.room.set(Some(room));
        self.history.fit(room)
    }
}

impl<O: Observer> StepLoop<'_, O> {
    /// Gets the next reply, or else says how the step ends.
    pub(super) async fn ask(&mut self, system_prompt: &str) -> Result<Option<Ending>, Interruption> {
        self.announce_budget().await?;
        self.pass_on_steering().await?;
        if self.is_resumed_with_another_model() {
            self.introduce_model().await?;
        }
        if self.purpose() == Purpose::Work {
            self.warn().await?;
        }
        self.summarize_dropped_turns(system_prompt).await?;
        let mut suspects: Option<PictureSearch> = None;
        loop {
            let ending = match self.ask_model(system_prompt, suspects.as_ref()).await {
                Ok(reply) if self.gets_more_room(&reply).await => {
                    self.record(StepEvent::Wasted { usage: reply.message.usage(), charge: Some(reply.charge) }).await?;
                    None
                }
                Ok(reply) => return Ok(self.take_reply(reply, suspects).await.map(|()| None)?),
                Err(ModelError::OutOfBudget(shortage)) => self.handle_shortage(&shortage).await?,
                Err(ModelError::Exhausted(exhaustion)) => self.fall_back(&exhaustion).await?,
                Err(error) => {
                    let ModelError::Failed { is_invalid: true, cause, .. } = &error else { return Err(error.into()) };
                    let cause = cause.clone();
                    let mut search =
                        suspects.unwrap_or_else(|| PictureSearch::new(&self.progress.history, error, &cause));
                    let Some(next) = search.untried.pop() else { return Err(search.refusal.into()) };
                    search.left_out = next;
                    suspects = Some(search);
                    None
                }
            };
            if ending.is_some() {
                return Ok(ending);
            }
        }
    }

    fn is_resumed_with_another_model(&self) -> bool {
        // A host need not say which model wrote a reply.
        let unnamed = ModelRef::new("", "");
        let is_another = |caller: &ModelRef| *caller != unnamed && *caller != self.model.model.key();
        !self.session.has_had_reply() && self.progress.caller.as_ref().is_some_and(is_another)
    }

    /// Gemini refuses to go on from calls that it has not signed, unless a message of the user's follows them.
    async fn introduce_model(&mut self) -> Result<(), JournalFailure> {
        self.tell(Topic::NewModel, include_str!("prompts/new_model.md"), &[]).await
    }

    /// Whether a reply that the run's budget has cut off is to be asked for again, with more room.
    async fn gets_more_room(&self, reply: &Reply) -> bool {
        if !reply.message.is_cut_off() {
            return false;
        }
        match reply.held_short_by {
            Some(Restraint::OtherSteps) => self.session.stop_sharing(),
            Some(Restraint::Limit) => self.purpose() == Purpose::Work && self.is_granted_more().await,
            None => false,
        }
    }

    fn purpose(&self) -> Purpose {
        if self.progress.reached.is_some() || self.progress.is_last_turn { Purpose::Handoff } else { Purpose::Work }
    }

    async fn warn(&mut self) -> Result<(), JournalFailure> {
        let Step { limits, run_budget, .. } = self.step;
        if self.progress.meter.repetition.needs_warning() {
            self.tell(Topic::Repetition, include_str!("prompts/repeating.md"), &[]).await?;
        }
        let mut near = self.progress.meter.near(limits, self.elapsed_ms());
        if self.progress.has_replied && run_budget.is_running_low(&self.model.model) && !self.is_granted_more().await {
            near = near.or(Some(Limit::Run));
        }
        match near {
            Some(limit) if !self.progress.meter.was_told_to_wrap_up => {
                self.tell(Topic::WrapUp, include_str!("prompts/wrap_up.md"), &[("used", &limits.name(limit))]).await
            }
            _ => Ok(()),
        }
    }

    async fn is_granted_more(&self) -> bool {
        let is_granted = self.step.limit_approver.grants_more().await;
        if is_granted {
            self.session.stop_economizing();
        }
        is_granted
    }

    /// Finds more money, or else a smaller request, or else has the step hand off. With nothing left, it ends.
    async fn handle_shortage(&mut self, shortage: &Shortage) -> Result<Option<Ending>, JournalFailure> {
        let purpose = self.purpose();
        if purpose == Purpose::Work && self.is_granted_more().await {
            return Ok(None);
        }
        let was_economizing = self.session.is_economizing();
        if self.session.economize(shortage, purpose) {
            if purpose == Purpose::Work && self.progress.has_replied && !was_economizing {
                self.tell(Topic::Economizing, include_str!("prompts/economizing.md"), &[]).await?;
            }
            return Ok(None);
        }
        if purpose == Purpose::Work && self.progress.has_replied {
            return self.tell(Topic::LastTurn, include_str!("prompts/last_turn.md"), &[]).await.map(|()| None);
        }
        self.record(StepEvent::Reached { limit: Limit::Run }).await?;
        Ok(Some(self.step.limits.ending_at(Limit::Run)))
    }

    async fn fall_back(&mut self, exhaustion: &Exhaustion) -> Result<Option<Ending>, JournalFailure> {
        let fallback = self.fallbacks.next();
        self.record(StepEvent::Exhausted { cause: exhaustion.to_string(), fallback: fallback.cloned() }).await?;
        let Some(model) = fallback else { return Ok(Some(Ending::unfinished(Status::Paused, exhaustion))) };
        self.model = model;
        self.session.stop_economizing();
        if self.progress.caller.is_some() {
            self.introduce_model().await?;
        }
        Ok(None)
    }

    async fn take_reply(&mut self, reply: Reply, suspects: Option<PictureSearch>) -> Result<(), JournalFailure> {
        if let Some(PictureSearch { left_out: pictures, note, .. }) = suspects {
            self.record(StepEvent::PicturesLeftOut { pictures, note }).await?;
        }
        // A call that is cut off can be made again in parts, but an answer cannot.
        let is_cut_by_limit =
            reply.held_short_by.is_some() && reply.message.is_cut_off() && reply.message.tool_calls().next().is_none();
        let must_hand_off = is_cut_by_limit && self.purpose() == Purpose::Work;
        self.record(StepEvent::Reply { message: Rc::new(reply.message), charge: Some(reply.charge) }).await?;
        if must_hand_off {
            self.tell(Topic::LastTurn, include_str!("prompts/last_turn.md"), &[]).await?;
        }
        Ok(())
    }

    async fn ask_model(&self, system_prompt: &str, suspects: Option<&PictureSearch>) -> Result<Reply, ModelError> {
        let mut history = Cow::Borrowed(&self.progress.history);
        if let Some(PictureSearch { left_out, note, .. }) = suspects {
            history.to_mut().leave_out(left_out, note);
        }
        self.send(self.request(system_prompt, &Gauged { history: &history, room: &self.last_room })).await
    }

    pub(super) fn request<'r>(&'r self, system_prompt: &'r str, content: &'r dyn Fit) -> Request<'r> {
        let Step { context, tools, agent, owner, .. } = self.step;
        let (run, allowance) = match *owner {
            Owner::Run(run) => (Some(run), Allowance::default()),
            Owner::Consult(allowance) => (None, allowance),
        };
        Request {
            choice: self.model,
            system_prompt,
            tools,
            content,
            allowance,
            limits: context.config.routes,
            session: &self.session,
            purpose: self.purpose(),
            spender: Spender { layout: context.workspace.layout, label: &context.label, run, name: &agent.name },
        }
    }

    pub(super) async fn send(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let Step { context, door, .. } = self.step;
        let on_notice = |notice: Notice| {
            context.observer.note(match notice {
                Notice::Wasted { charge, .. } if charge == Amount::default() => return,
                Notice::Wasted { usage, charge } => StepEvent::Wasted { usage, charge: Some(charge) },
                Notice::Retrying { cause, delay_ms } => StepEvent::Retry { cause: cause.into(), delay_ms },
                Notice::Queued { provider } => StepEvent::Queued { provider: provider.into() },
                Notice::Sent => StepEvent::Sent,
            })
        };
        door.complete(context.host, request, on_notice).await
    }
}
