//! One agent working on one task: ask the model, run its calls, and ask again until it answers.
//!
//! Each reply is journaled before it is acted on, and each call before it runs. A step knows nothing
//! of other steps.

pub mod answer;
pub mod briefing;
mod tool;

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use self::answer::{Answer, Outcome};
use crate::agents::Agent;
use crate::agents::rights::{Capability, Rights};
use crate::base::text;
use crate::config::Config;
use crate::context::transcript::Transcript;
use crate::guard::Guard;
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::message::{Block, Message, Usage};
use crate::host::tools::ToolSpec;
use crate::layout::Layout;
use crate::memory::Memory;
use crate::memory::write::Source;
use crate::model::{self, Allowance, Door, ModelChoice, ModelError, Notice};
use crate::named_enum;
use crate::workspace::changes::{Changes, Tracker};

named_enum! {
    /// Of a step or a run.
    pub enum Status {
        Pending = "pending",
        Running = "running",
        Complete = "complete",
        Failed = "failed",
        Blocked = "blocked",
        BudgetCapped = "budget-capped",
        Paused = "paused",
        Skipped = "skipped",
    }
}

/// What happens in a step. These are the journal's records, so their names are a stored format.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// Another writer holds the tree.
    Waiting,
    Started {
        system_prompt: String,
        opening: Rc<Message>,
    },
    Reply {
        message: Rc<Message>,
    },
    Retry {
        cause: String,
        delay_ms: u64,
    },
    Wasted {
        usage: Usage,
    },
    Refused {
        description: String,
        reason: String,
    },
    Call {
        id: String,
        description: String,
    },
    Result {
        message: Rc<Message>,
        exit_code: Option<i32>,
    },
    Recalled {
        ids: Vec<String>,
    },
    /// What became of each of its memory candidates.
    Remembered {
        outcomes: Vec<String>,
    },
    Ended(Ending),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    /// Why it is not complete.
    pub problem: Option<String>,
    pub changes: Changes,
}

impl Ending {
    pub fn unfinished(status: Status, problem: impl ToString) -> Self {
        Self { status, problem: Some(problem.to_string()), changes: Changes::default() }
    }

    pub fn paused() -> Self {
        Self::unfinished(Status::Paused, "stopped by the user")
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the journal could not be written ({0}), and no work is done without it")]
pub struct JournalFailure(pub String);

pub trait Observer {
    /// Returns once the event is on disk.
    fn record(&self, event: Event) -> impl Future<Output = Result<(), JournalFailure>>;
    /// For an event that nothing depends on.
    fn note(&self, event: Event);
}

#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error("{0}{advice}", advice = advice_on(.0))]
    Model(#[from] ModelError),
    #[error(transparent)]
    Journal(#[from] JournalFailure),
}

fn advice_on(error: &ModelError) -> &'static str {
    match error {
        ModelError::WindowTooSmall { .. } => ". Give the agent a model with a larger window in agents.modelOverrides.",
        ModelError::Failed { .. } => "",
    }
}

pub struct Step<'a, O> {
    pub host: &'a Host,
    pub door: &'a Door,
    pub layout: &'a Layout,
    pub config: &'a Config,
    pub observer: &'a O,
    /// How the user knows this step.
    pub label: String,
    pub cache_key: String,
    pub agent: &'a Agent,
    /// Nothing where memory is switched off.
    pub memory: Option<&'a Memory<'a>>,
    pub rights: &'a Rights,
    pub tools: Vec<ToolSpec>,
    pub model: &'a ModelChoice,
    pub max_tool_calls: u32,
}

impl<O: Observer> Step<'_, O> {
    pub async fn run(&self, opening: Vec<Block>, cancel: &Cancel) -> Ending {
        let mut tracker = Tracker::default();
        let ending = match cancel.guard(self.converse(opening, &mut tracker)).await {
            Ok(Ok(ending)) => ending,
            Ok(Err(interruption)) => Ending::unfinished(Status::Failed, interruption),
            Err(_) => Ending::paused(),
        };
        // However it ended, the user needs to know what it left behind.
        Ending { changes: tracker.finish(self.host, self.layout).await, ..ending }
    }

    async fn converse(&self, opening: Vec<Block>, tracker: &mut Tracker) -> Result<Ending, Interruption> {
        let system_prompt = briefing::system_prompt(
            &self.agent.body,
            self.rights,
            self.max_tool_calls,
            &self.layout.facts.cwd,
            self.writable_memory().is_some(),
        );
        let opening = Rc::new(Message::user(opening, self.host.now()));
        self.observer.record(Event::Started { system_prompt: system_prompt.clone(), opening: opening.clone() }).await?;

        let guard = Guard::new(self.host, self.layout, &self.config.safety, self.rights, self.label.clone());
        let mut transcript = Transcript::new(opening);
        let (mut calls, mut files_read) = (0, BTreeSet::new());
        loop {
            let reply = Rc::new(self.ask_model(&system_prompt, &transcript).await?);
            self.observer.record(Event::Reply { message: reply.clone() }).await?;
            if let Some(ending) = self.ending_at(&reply, calls) {
                self.submit_candidates(&reply, &files_read).await;
                return Ok(ending);
            }
            transcript.push(reply.clone());
            for call in reply.tool_calls() {
                calls += 1;
                let output = if calls > self.max_tool_calls {
                    tool::error_output(text::fill(
                        include_str!("limit_reached.md"),
                        &[("limit", &self.max_tool_calls.to_string())],
                    ))
                } else {
                    self.use_tool(call, &guard, tracker, &mut files_read).await?
                };
                let message = Rc::new(Message::tool_result(call, output.content, output.is_error, self.host.now()));
                self.observer.record(Event::Result { message: message.clone(), exit_code: output.exit_code }).await?;
                transcript.push(message);
            }
        }
    }

    fn writable_memory(&self) -> Option<&Memory<'_>> {
        self.memory.filter(|_| self.rights.capabilities.contains(&Capability::MemoryWrite))
    }

    /// The last candidate of a cut-off reply may be half a sentence, so none of them is taken.
    async fn submit_candidates(&self, reply: &Message, files_read: &BTreeSet<String>) {
        let Some(memory) = self.writable_memory().filter(|_| reply.field("stopReason") != "length") else { return };
        let source = Source::Step { agent: &self.agent.name, files_read };
        let outcomes = memory.submit(&Answer::read(&reply.text()).memory_candidates, source).await;
        if !outcomes.is_empty() {
            self.observer.note(Event::Remembered { outcomes });
        }
    }

    async fn ask_model(&self, system_prompt: &str, transcript: &Transcript) -> Result<Message, ModelError> {
        let request = model::Request {
            choice: self.model,
            system_prompt,
            tools: &self.tools,
            content: transcript,
            allowance: Allowance::default(),
            limits: self.config.routes,
            cache_key: &self.cache_key,
            spender: &self.label,
        };
        let on_notice = |notice: Notice| match notice {
            Notice::Wasted(usage) if usage == Usage::default() => {}
            Notice::Wasted(usage) => self.observer.note(Event::Wasted { usage }),
            Notice::Retrying { cause, delay_ms } => self.observer.note(Event::Retry { cause: cause.into(), delay_ms }),
        };
        Ok(self.door.complete(self.host, request, on_notice).await?.message)
    }

    /// How the step ends with this reply, or nothing if it goes on.
    fn ending_at(&self, reply: &Message, calls_so_far: u32) -> Option<Ending> {
        let unfinished = |status, problem: &str| Some(Ending::unfinished(status, problem));
        // After the limit the model gets one turn for its handoff, whatever it does with it.
        if calls_so_far > self.max_tool_calls {
            return unfinished(
                Status::BudgetCapped,
                &format!("it used all of its {} tool calls; a larger `budget` gives it more", self.max_tool_calls),
            );
        }
        // The arguments of a cut-off call may be cut off too, so it is never run.
        if reply.field("stopReason") == "length" {
            return unfinished(Status::Failed, "its reply was cut off at the model's output limit");
        }
        if reply.tool_calls().next().is_some() {
            return None;
        }
        match Answer::read(&reply.text()).outcome {
            Outcome::Blocked(decision) => unfinished(Status::Blocked, &decision),
            Outcome::Unfinished(cause) => unfinished(Status::Failed, &cause),
            Outcome::Empty => unfinished(Status::Failed, "its reply was empty"),
            Outcome::Done => Some(Ending { status: Status::Complete, problem: None, changes: Changes::default() }),
        }
    }
}
