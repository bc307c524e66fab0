//! The loop of one step. All that it knows is in its `Progress`, so it can begin at any point of its journal.

use std::cell::Cell;
use std::rc::Rc;

use super::briefing::{self, Role};
use super::final_message::{FinalMessage, Outcome};
use super::proof::Ruling;
use super::{Ending, JournalFailure, Observer, Owner, Progress, Status, Step, StepEvent, ToolRunner, Topic};
use crate::base::text;
use crate::host::message::{Block, Message};
use crate::kernel::model::{Allowance, Budget, ModelChoice, ModelError, Session};

/// A model whose calls are cut off this often in a row will not learn to make them smaller.
const MAX_CUT_OFF_REPLIES: u32 = 3;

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
        ModelError::Failed { .. } | ModelError::Exhausted(_) | ModelError::OutOfBudget(_) => "",
    }
}

pub(super) struct StepLoop<'a, O> {
    pub step: &'a Step<'a, O>,
    pub runner: ToolRunner<'a, O>,
    pub progress: Progress,
    pub session: Session<'a>,
    /// The step's own model, or the fallback that it has changed to.
    pub model: &'a ModelChoice,
    pub fallbacks: std::slice::Iter<'a, ModelChoice>,
    /// When the loop began, by the host's clock of working time.
    pub started_at: u64,
    /// The room that the conversation had in the latest request.
    pub last_room: Cell<Option<usize>>,
    /// The number of dropped turns for which a summary was last asked.
    pub summary_tried_for: usize,
}

impl<O: Observer> StepLoop<'_, O> {
    pub async fn converse(&mut self, opening: Vec<Block>) -> Result<Ending, Interruption> {
        let Step { context, agent, limits, .. } = self.step;
        let role = Role {
            agent_body: &agent.body,
            appended_prompt: self.step.appended_prompt,
            rights: context.rights,
            tools: &self.step.tools,
            cwd: self.step.prompt_folder,
            remembers: self.step.writable_memory().is_some(),
        };
        let system_prompt = match self.step.owner {
            Owner::Run(_) if self.step.is_plain => briefing::plain_prompt(role),
            Owner::Run(_) => briefing::system_prompt(role),
            Owner::Consult(_) => agent.body.clone(),
        };
        if self.progress.has_begun {
            self.take_up(opening).await?;
        } else {
            let opening = Rc::new(Message::user(opening, context.host.now()));
            let max_tool_calls = limits.max_tool_calls;
            let (system_prompt, earlier) = (system_prompt.clone(), self.step.earlier_work.clone());
            self.record(StepEvent::Started { system_prompt, opening, max_tool_calls, earlier }).await?;
        }
        loop {
            let ending = match self.progress.open.clone() {
                None => self.ask(&system_prompt).await?,
                Some(reply) => match self.ending_at(&reply) {
                    Some(_) if self.must_be_asked_again(&reply) => {
                        self.tell(Topic::Unclear, include_str!("prompts/unclear.md"), &[]).await.map(|()| None)?
                    }
                    Some(ending) => self.conclude(&reply, ending).await?,
                    None => {
                        // The arguments of a cut-off call may be cut off too, so it is never run.
                        let refusal = reply.is_cut_off().then_some(include_str!("prompts/cut_off.md").trim_end());
                        self.answer_calls(&reply, refusal).await.map(|()| None)?
                    }
                },
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    pub(super) async fn record(&mut self, event: StepEvent) -> Result<(), JournalFailure> {
        self.progress.apply(&event);
        self.step.context.observer.record(event).await
    }

    fn message(&self, text: String) -> Rc<Message> {
        Rc::new(Message::user(vec![Block::text(text)], self.step.context.host.now()))
    }

    pub(super) async fn tell(
        &mut self,
        topic: Topic,
        template: &str,
        values: &[(&str, &str)],
    ) -> Result<(), JournalFailure> {
        self.record(StepEvent::Told { message: self.message(text::fill(template, values)), topic }).await
    }

    pub(super) fn elapsed_ms(&self) -> u64 {
        let since_start = self.step.context.host.working_time().saturating_sub(self.started_at);
        since_start.saturating_sub(self.session.waited_ms())
    }

    /// A step that was only interrupted goes on without a word. One that had come to an end is told why it goes on.
    async fn take_up(&mut self, recall: Vec<Block>) -> Result<(), JournalFailure> {
        self.record(StepEvent::Continued).await?;
        if self.progress.is_recalled {
            let message = Rc::new(Message::user(recall, self.step.context.host.now()));
            return self.record(StepEvent::Told { message, topic: Topic::FixRound }).await;
        }
        let Some(problem) = self.progress.setback.clone() else { return Ok(()) };
        if let Some(reply) = self.progress.open.clone() {
            self.answer_calls(&reply, Some("Not run: your step had ended.")).await?;
        }
        let max_tool_calls = self.step.limits.max_tool_calls;
        let values = [("problem", problem.as_str()), ("limit", &max_tool_calls.to_string())];
        self.tell(Topic::Resumed, include_str!("prompts/resumed.md"), &values).await?;
        self.record(StepEvent::Rebudgeted { message: None, max_tool_calls }).await
    }

    pub(super) async fn announce_budget(&mut self) -> Result<(), JournalFailure> {
        let max_tool_calls = self.step.limits.max_tool_calls;
        if self.progress.known_budget == max_tool_calls {
            return Ok(());
        }
        let words = text::fill(include_str!("prompts/rebudgeted.md"), &[("limit", &max_tool_calls.to_string())]);
        self.record(StepEvent::Rebudgeted { message: Some(self.message(words)), max_tool_calls }).await
    }

    /// Tells the step what it was steered with. Returns whether there was anything to tell.
    pub(super) async fn pass_on_steering(&mut self) -> Result<bool, JournalFailure> {
        let texts = self.step.context.observer.unheard();
        if !texts.is_empty() {
            texts.iter().for_each(|words| self.step.toolbox.hear(words));
            self.tell(Topic::Steering, include_str!("prompts/steered.md"), &[("texts", &texts.join("\n\n"))]).await?;
        }
        Ok(!texts.is_empty())
    }

    /// How the step ends with this reply, or nothing if it has calls to run.
    fn ending_at(&self, reply: &Message) -> Option<Ending> {
        let unfinished = |status, problem: &str| Some(Ending::unfinished(status, problem));
        // After a limit the model gets one turn for its handoff, whatever it does with it.
        if let Some(limit) = self.progress.ends_for {
            return Some(self.step.limits.ending_at(limit));
        }
        if reply.tool_calls().next().is_some() && self.progress.cut_off_replies < MAX_CUT_OFF_REPLIES {
            return None;
        }
        if reply.is_cut_off() {
            return unfinished(Status::Failed, &self.why_cut_off(reply));
        }
        match FinalMessage::read(&reply.text()).outcome {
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
        let declares_outcome = matches!(self.step.owner, Owner::Run(_));
        let may_go_on = declares_outcome && self.progress.ends_for.is_none() && !reply.is_cut_off();
        may_go_on && !self.progress.was_unclear && FinalMessage::read(&reply.text()).outcome == Outcome::Unclear
    }

    /// A local server also cuts a reply off where its own window ends.
    fn why_cut_off(&self, reply: &Message) -> String {
        let model = &self.model.model;
        let used = reply.usage().output as usize;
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

    /// Checks a step that means to end. Returns its ending, or nothing if it must go on after all.
    async fn conclude(&mut self, reply: &Message, mut ending: Ending) -> Result<Option<Ending>, JournalFailure> {
        let may_go_on = self.progress.ends_for.is_none() && reply.tool_calls().next().is_none();
        if ending.status == Status::Complete && self.step.context.observer.unheard().is_empty() {
            let requirements = self.step.requirements;
            let requirements = if self.progress.is_in_fix_round { requirements.in_fix_round() } else { requirements };
            match self.progress.proof.rule(requirements, &reply.text(), &mut self.runner).await? {
                Ruling::Proven => {}
                Ruling::Failed(problem) => ending = Ending::unfinished(Status::Failed, problem),
                Ruling::SendBack(why) => {
                    return self.record(StepEvent::SentBack { message: self.message(why) }).await.map(|()| None);
                }
            }
        }
        if may_go_on && self.pass_on_steering().await? {
            return Ok(None);
        }
        self.step.check_citations(reply, &self.progress.history).await;
        self.step.submit_candidates(reply, &self.runner).await;
        Ok(Some(ending))
    }
}
