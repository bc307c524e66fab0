//! The loop of one step. All that it knows is in its `Progress`, so it can begin at any point of its journal.

use std::rc::Rc;

use super::answer::{Answer, Outcome};
use super::hands::error_output;
use super::limits::Limit;
use super::proof::Ruling;
use super::{Bench, Caller, Ending, Event, Hands, JournalFailure, Observer, Progress, Status, Step, Topic, briefing};
use crate::base::{arguments, text};
use crate::host::message::{Block, Message, ToolCall};
use crate::host::tools::ToolOutput;
use crate::model::{Allowance, Budget, ModelError};

#[derive(Debug, thiserror::Error)]
pub(super) enum Interruption {
    #[error("{0}{advice}", advice = advice_on(.0))]
    Model(#[from] ModelError),
    #[error(transparent)]
    Journal(#[from] JournalFailure),
}

fn advice_on(error: &ModelError) -> &'static str {
    match error {
        ModelError::WindowTooSmall { .. } => ". Give the agent a model with a larger window in agents.modelOverrides.",
        ModelError::Failed { .. } | ModelError::OutOfBudget => "",
    }
}

pub(super) struct Work<'a, O> {
    pub step: &'a Step<'a, O>,
    pub hands: Hands<'a, O>,
    pub progress: Progress,
    /// In working time.
    pub started_at: u64,
}

impl<O: Observer> Work<'_, O> {
    pub async fn converse(&mut self, opening: Vec<Block>) -> Result<Ending, Interruption> {
        let Step { bench, agent, limits, .. } = self.step;
        let remembers = self.step.writable_memory().is_some();
        let system_prompt = briefing::system_prompt(
            &agent.body,
            bench.rights,
            limits.max_tool_calls,
            &bench.layout().facts.cwd,
            remembers,
        );
        if self.progress.has_begun {
            self.take_up().await?;
        } else {
            let opening = Rc::new(Message::user(opening, bench.host.now()));
            self.record(Event::Started { system_prompt: system_prompt.clone(), opening }).await?;
        }
        loop {
            let ending = match self.progress.open.clone() {
                None => self.ask(&system_prompt).await?,
                Some(reply) => match self.ending_at(&reply) {
                    Some(_) if self.must_be_asked_again(&reply) => {
                        self.tell(Topic::Unclear, include_str!("prompts/unclear.md"), &[]).await.map(|()| None)?
                    }
                    Some(ending) => self.conclude(&reply, ending).await?,
                    None => self.answer_calls(&reply, None).await.map(|()| None)?,
                },
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    async fn record(&mut self, event: Event) -> Result<(), JournalFailure> {
        self.progress.apply(&event);
        self.step.bench.observer.record(event).await
    }

    fn message(&self, text: String) -> Rc<Message> {
        Rc::new(Message::user(vec![Block::text(text)], self.step.bench.host.now()))
    }

    async fn tell(&mut self, topic: Topic, template: &str, values: &[(&str, &str)]) -> Result<(), JournalFailure> {
        self.record(Event::Told { message: self.message(text::fill(template, values)), topic }).await
    }

    fn elapsed_ms(&self) -> u64 {
        self.step.bench.host.working_time().saturating_sub(self.started_at)
    }

    /// A step that was only interrupted goes on without a word. One that had come to an end is told why it goes on.
    async fn take_up(&mut self) -> Result<(), JournalFailure> {
        self.record(Event::Continued).await?;
        let Some(problem) = self.progress.setback.clone() else { return Ok(()) };
        if let Some(reply) = self.progress.open.clone() {
            self.answer_calls(&reply, Some("Not run: your step had ended.")).await?;
        }
        self.tell(Topic::Resumed, include_str!("prompts/resumed.md"), &[("problem", &problem)]).await
    }

    /// Gets the next reply, or else says how the step ends.
    async fn ask(&mut self, system_prompt: &str) -> Result<Option<Ending>, Interruption> {
        self.pass_on_steering().await?;
        if self.progress.reached.is_none() {
            self.warn().await?;
        }
        let reply = match self.step.ask_model(system_prompt, &self.progress.transcript).await {
            Err(ModelError::OutOfBudget) => {
                self.record(Event::Reached { limit: Limit::Run }).await?;
                return Ok(Some(self.step.limits.ending_at(Limit::Run)));
            }
            reply => reply?,
        };
        if reply.was_held_short && reply.message.field("stopReason") == "length" {
            self.record(Event::Reached { limit: Limit::Run }).await?;
        }
        self.record(Event::Reply { message: Rc::new(reply.message) }).await?;
        Ok(None)
    }

    /// Says whether there was any.
    async fn pass_on_steering(&mut self) -> Result<bool, JournalFailure> {
        let texts = self.step.bench.observer.unheard();
        if !texts.is_empty() {
            self.tell(Topic::Steering, include_str!("prompts/steered.md"), &[("texts", &texts.join("\n\n"))]).await?;
        }
        Ok(!texts.is_empty())
    }

    async fn warn(&mut self) -> Result<(), JournalFailure> {
        let Step { limits, purse, model, .. } = self.step;
        if self.progress.meter.needs_warning_of_repeats() {
            self.tell(Topic::Repetition, include_str!("prompts/repeating.md"), &[]).await?;
        }
        let meter = &self.progress.meter;
        let of_run = || purse.is_running_low(&model.model, self.progress.last_usage).then_some(Limit::Run);
        match meter.near(limits, self.elapsed_ms()).or_else(of_run).filter(|_| !meter.was_told_to_wrap_up) {
            Some(limit) => {
                self.tell(Topic::WrapUp, include_str!("prompts/wrap_up.md"), &[("used", &limits.name(limit))]).await
            }
            None => Ok(()),
        }
    }

    /// How the step ends with this reply, or nothing if it has calls to run.
    fn ending_at(&self, reply: &Message) -> Option<Ending> {
        let unfinished = |status, problem: &str| Some(Ending::unfinished(status, problem));
        // After a limit the model gets one turn for its handoff, whatever it does with it.
        if let Some(limit) = self.progress.ends_for {
            return Some(self.step.limits.ending_at(limit));
        }
        // The arguments of a cut-off call may be cut off too, so it is never run.
        if reply.field("stopReason") == "length" {
            return unfinished(Status::Failed, &self.why_cut_off(reply));
        }
        if reply.tool_calls().next().is_some() {
            return None;
        }
        match Answer::read(&reply.text()).outcome {
            Outcome::Blocked(decision) => unfinished(Status::Blocked, &decision),
            Outcome::Unfinished(cause) => unfinished(Status::Failed, &cause),
            Outcome::Empty => unfinished(Status::Failed, "its reply was empty"),
            Outcome::Unsaid if !self.progress.was_unclear => Some(Ending::complete()),
            Outcome::Unsaid | Outcome::Unclear => unfinished(
                Status::Failed,
                "it did not say whether it was done, or wrote its tool calls as text, also when asked again",
            ),
            Outcome::Done => Some(Ending::complete()),
        }
    }

    fn must_be_asked_again(&self, reply: &Message) -> bool {
        let may_go_on = self.progress.ends_for.is_none() && reply.field("stopReason") != "length";
        may_go_on && !self.progress.was_unclear && Answer::read(&reply.text()).outcome == Outcome::Unclear
    }

    /// A local server also cuts a reply off where its own window ends.
    fn why_cut_off(&self, reply: &Message) -> String {
        let (model, used) = (&self.step.model.model, reply.usage().output as usize);
        let limit = Budget::new(model.context_window, model.max_tokens, Allowance::default()).reply_limit;
        if text::without_loop(&reply.text()).is_some() {
            "it repeated itself until its reply was cut off".into()
        } else if used > 0 && used < limit / 2 {
            format!(
                "its reply was cut off after {used} of {limit} tokens. Check the model's contextWindow and maxTokens against its server"
            )
        } else {
            "its reply was cut off at the model's output limit".into()
        }
    }

    /// Nothing if the step must go on after all.
    async fn conclude(&mut self, reply: &Message, mut ending: Ending) -> Result<Option<Ending>, JournalFailure> {
        let may_go_on = self.progress.ends_for.is_none() && reply.tool_calls().next().is_none();
        if ending.status == Status::Complete && self.step.bench.observer.unheard().is_empty() {
            match self.progress.proof.rule(self.step.demands, &mut self.hands).await? {
                Ruling::Proven => {}
                Ruling::Failed(problem) => ending = Ending::unfinished(Status::Failed, problem),
                Ruling::SendBack(why) => {
                    return self.record(Event::SentBack { message: self.message(why) }).await.map(|()| None);
                }
            }
        }
        if may_go_on && self.pass_on_steering().await? {
            return Ok(None);
        }
        self.step.check_citations(reply, &self.progress.transcript).await;
        self.step.submit_candidates(reply, &self.hands).await;
        Ok(Some(ending))
    }

    /// Answers those that have no result yet. With a `refusal`, none of them is run.
    async fn answer_calls(&mut self, reply: &Message, refusal: Option<&str>) -> Result<(), JournalFailure> {
        for call in reply.tool_calls().skip(self.progress.answered) {
            let output = match refusal {
                _ if self.progress.is_in_flight => error_output(include_str!("prompts/unknown_outcome.md").trim_end()),
                Some(refusal) => error_output(refusal),
                None => self.answer_call(call).await?,
            };
            let message = Message::tool_result(call, output.content, output.is_error, self.step.bench.host.now());
            self.record(Event::Result { message: Rc::new(message), exit_code: output.exit_code }).await?;
        }
        Ok(())
    }

    async fn answer_call(&mut self, call: ToolCall<'_>) -> Result<ToolOutput, JournalFailure> {
        let Step { bench, limits, tools, toolbox, agent, .. } = self.step;
        let Bench { observer, rights, .. } = bench;
        if let (None, Some(limit)) = (self.progress.reached, self.progress.meter.reached(limits, self.elapsed_ms())) {
            self.record(Event::Reached { limit }).await?;
        }
        if let Some(limit) = self.progress.reached {
            return Ok(error_output(text::fill(
                include_str!("prompts/limit_reached.md"),
                &[("used", &limits.name(limit))],
            )));
        }
        if !observer.unheard().is_empty() {
            return Ok(error_output(include_str!("prompts/superseded.md").trim_end()));
        }
        let spec = tools.iter().find(|tool| tool.name == call.name);
        let mut mended = call.arguments.clone();
        spec.inspect(|spec| arguments::mend(&spec.parameters, &mut mended));
        let call = ToolCall { arguments: &mended, ..call };
        // The guard refuses an unknown tool, and arguments that were not JSON.
        if rights.grants(call.name) || spec.is_none() || call.malformed.is_some() {
            return self.hands.use_tool(call).await;
        }
        observer.record(Event::Call { id: call.id.into(), description: call.describe() }).await?;
        let caller = Caller { agent: &agent.name, layout: bench.layout(), files_read: &self.hands.files_read };
        let answer = toolbox.call(call, caller).await;
        Ok(answer.map_or_else(error_output, |answer| ToolOutput { is_error: false, ..error_output(answer) }))
    }
}
