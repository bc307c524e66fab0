//! One agent working on one task: ask the model, run its calls, and ask again until it answers.
//!
//! Each reply is journaled before it is acted on, and each call before it runs. A step knows nothing
//! of other steps.

mod asking;
pub(crate) mod briefing;
mod calls;
pub(crate) mod citations;
mod context;
pub(crate) mod doubt;
mod event;
pub(crate) mod excerpt;
pub(crate) mod final_message;
pub(crate) mod limits;
mod markers;
mod other_bytes;
mod pauses;
mod progress;
pub(crate) mod proof;
mod repetition;
mod running;
mod step_loop;
mod summarizing;
mod tool_runner;
mod toolbox;
pub(crate) mod verdict;

use std::cell::Cell;
use std::rc::Rc;

use futures::future::LocalBoxFuture;

use self::citations::KnownFiles;
pub use self::context::StepContext;
pub use self::event::{EarlierWork, Ending, JournalFailure, Observer, Status, StepEvent, Topic};
use self::final_message::FinalMessage;
use self::limits::Limits;
pub use self::progress::Progress;
use self::proof::Requirements;
use self::step_loop::StepLoop;
pub use self::tool_runner::ToolRunner;
pub use self::toolbox::{Caller, Toolbox};
use crate::base::ids::RunId;
use crate::features::agents::Agent;
use crate::features::agents::rights::Capability;
use crate::features::memory::Memory;
use crate::features::memory::write::Source;
use crate::host::cancel::Cancel;
use crate::host::message::{Block, Message};
use crate::host::tools::ToolSpec;
use crate::kernel::context::message_history::MessageHistory;
use crate::kernel::model::{Allowance, Door, Exhaustions, ModelChoice, RunBudget, Session};

/// Decides whether a run may spend more than its limit.
pub trait LimitApprover {
    /// Says whether the limit is higher now.
    fn grants_more(&self) -> LocalBoxFuture<'_, bool>;
}

/// Whom a step works for.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Run(&'a RunId),
    /// The step is an advisor. Its agent's body is its whole system prompt, and it declares no outcome.
    Consult(Allowance),
}

pub struct Step<'a, O> {
    pub context: StepContext<'a, O>,
    pub door: &'a Door,
    pub run_budget: &'a RunBudget,
    pub limit_approver: Box<dyn LimitApprover + 'a>,
    pub exhaustions: &'a Exhaustions,
    pub owner: Owner<'a>,
    pub cache_key: String,
    pub agent: &'a Agent,
    /// Whether it stands for an agent without Chalin, and so is told nothing of steps and handoffs.
    pub is_plain: bool,
    pub appended_prompt: &'a str,
    /// The working folder that its system prompt names.
    pub prompt_folder: &'a str,
    /// The conversation of the step that it continues. Needed only until it has begun.
    pub earlier_work: Option<Rc<EarlierWork>>,
    /// Nothing where memory is switched off.
    pub memory: Option<&'a Memory<'a>>,
    pub toolbox: &'a dyn Toolbox,
    pub tools: Vec<ToolSpec>,
    /// Whether it can read the project, or is told of it by other steps or from memory.
    pub knows_project: bool,
    pub model: &'a ModelChoice,
    pub fallbacks: &'a [ModelChoice],
    pub limits: Limits,
    pub requirements: Requirements<'a>,
}

impl<O: Observer> Step<'_, O> {
    /// Works until the step ends, and returns how far it has come then. `opening` is its first message,
    /// or the one that begins a fix round. It is ignored if the step goes on with anything else.
    pub async fn run(&self, opening: Vec<Block>, progress: Progress, cancel: &Cancel) -> (Ending, Progress) {
        let mut runner = ToolRunner::new(&self.context);
        runner.carry_on(&progress).await;
        let host = self.context.host;
        let mut work = StepLoop {
            step: self,
            runner,
            progress,
            session: Session::new(host, self.cache_key.clone()).in_run(self.run_budget, self.exhaustions),
            model: self.model,
            fallbacks: self.fallbacks.iter(),
            started_at: host.working_time(),
            last_room: Cell::default(),
            summary_tried_for: 0,
        };
        let ending = match cancel.guard(work.converse(opening)).await {
            Ok(Ok(ending)) => ending,
            Ok(Err(interruption)) => Ending::unfinished(Status::Failed, interruption),
            Err(_) => Ending::paused(),
        };
        // However it ended, the user needs to know what it left behind.
        let ending = Ending { changes: work.runner.finish().await, ..ending };
        work.progress.apply(&StepEvent::Ended(ending.clone()));
        (ending, work.progress)
    }

    async fn check_citations(&self, reply: &Message, history: &MessageHistory) {
        let has_seen = |name: &str| history.tools_have_named(name);
        let known_files = KnownFiles { layout: self.context.layout(), has_seen: &has_seen };
        let citations =
            citations::doubtful(self.context.host, &FinalMessage::read(&reply.text()).text, &known_files).await;
        if !citations.is_empty() {
            self.context.observer.note(StepEvent::Cited { citations });
        }
    }

    fn writable_memory(&self) -> Option<&Memory<'_>> {
        if self.context.rights.capabilities.contains(&Capability::MemoryWrite) { self.memory } else { None }
    }

    /// The last candidate of a cut-off reply may be half a sentence, so none of them is taken.
    async fn submit_candidates(&self, reply: &Message, runner: &ToolRunner<'_, O>) {
        if reply.is_cut_off() {
            return;
        }
        let Some(memory) = self.writable_memory() else { return };
        let source = Source::Step { agent: &self.agent.name, files_read: &runner.files_read };
        let outcomes = memory.submit(&FinalMessage::read(&reply.text()).memory_candidates, source).await;
        if !outcomes.is_empty() {
            self.context.observer.note(StepEvent::Remembered { outcomes, is_lesson: false });
        }
    }
}
