//! One agent working on one task: ask the model, run its calls, and ask again until it answers.
//!
//! Each reply is journaled before it is acted on, and each call before it runs. A step knows nothing
//! of other steps.

pub mod answer;
mod asking;
pub mod briefing;
mod calls;
pub mod citations;
mod event;
mod hands;
pub mod limits;
mod markers;
mod other_bytes;
mod progress;
pub mod proof;
mod repetition;
mod running;
mod toolbox;
mod work;

use futures::future::LocalBoxFuture;

use self::answer::Answer;
use self::citations::Knowledge;
pub use self::event::{Ending, JournalFailure, Observer, Status, StepEvent, Topic};
pub use self::hands::{Bench, Hands};
use self::limits::Limits;
pub use self::progress::Progress;
use self::proof::Demands;
pub use self::toolbox::{Caller, Toolbox};
use self::work::Work;
use crate::features::agents::Agent;
use crate::features::agents::rights::Capability;
use crate::features::memory::Memory;
use crate::features::memory::write::Source;
use crate::host::cancel::Cancel;
use crate::host::message::{Block, Message};
use crate::host::tools::ToolSpec;
use crate::kernel::context::transcript::Transcript;
use crate::kernel::model::{Door, Exhaustions, ModelChoice, Purse, Session};

/// Who can raise the run's limit.
pub trait Sponsor {
    /// Says whether the limit is higher now.
    fn grants_more(&self) -> LocalBoxFuture<'_, bool>;
}

pub struct Step<'a, O> {
    pub bench: Bench<'a, O>,
    pub door: &'a Door,
    pub purse: &'a Purse,
    pub sponsor: Box<dyn Sponsor + 'a>,
    pub exhaustions: &'a Exhaustions,
    pub run: &'a str,
    pub cache_key: String,
    pub agent: &'a Agent,
    pub appended_prompt: &'a str,
    /// Nothing where memory is switched off.
    pub memory: Option<&'a Memory<'a>>,
    pub toolbox: &'a dyn Toolbox,
    pub tools: Vec<ToolSpec>,
    /// Whether it can read the project, or is told of it by other steps or from memory.
    pub knows_project: bool,
    pub model: &'a ModelChoice,
    pub fallbacks: &'a [ModelChoice],
    pub limits: Limits,
    pub demands: Demands<'a>,
}

impl<O: Observer> Step<'_, O> {
    /// `opening` is for a step whose `progress` has not begun.
    pub async fn run(&self, opening: Vec<Block>, progress: Progress, cancel: &Cancel) -> Ending {
        let mut hands = Hands::new(&self.bench);
        hands.carry_on(&progress).await;
        let host = self.bench.host;
        let mut work = Work {
            step: self,
            hands,
            progress,
            session: Session::new(host, self.cache_key.clone()).in_run(self.purse, self.exhaustions),
            model: self.model,
            fallbacks: self.fallbacks.iter(),
            started_at: host.working_time(),
        };
        let ending = match cancel.guard(work.converse(opening)).await {
            Ok(Ok(ending)) => ending,
            Ok(Err(interruption)) => Ending::unfinished(Status::Failed, interruption),
            Err(_) => Ending::paused(),
        };
        // However it ended, the user needs to know what it left behind.
        Ending { changes: work.hands.finish().await, ..ending }
    }

    async fn check_citations(&self, reply: &Message, transcript: &Transcript) {
        let has_seen = |name: &str| transcript.tools_have_named(name);
        let knowledge = Knowledge { layout: self.bench.layout(), has_seen: &has_seen };
        let citations = citations::doubtful(self.bench.host, &Answer::read(&reply.text()).text, &knowledge).await;
        if !citations.is_empty() {
            self.bench.observer.note(StepEvent::Cited { citations });
        }
    }

    fn writable_memory(&self) -> Option<&Memory<'_>> {
        self.memory.filter(|_| self.bench.rights.capabilities.contains(&Capability::MemoryWrite))
    }

    /// The last candidate of a cut-off reply may be half a sentence, so none of them is taken.
    async fn submit_candidates(&self, reply: &Message, hands: &Hands<'_, O>) {
        let Some(memory) = self.writable_memory().filter(|_| !reply.is_cut_off()) else { return };
        let source = Source::Step { agent: &self.agent.name, files_read: &hands.files_read };
        let outcomes = memory.submit(&Answer::read(&reply.text()).memory_candidates, source).await;
        if !outcomes.is_empty() {
            self.bench.observer.note(StepEvent::Remembered { outcomes });
        }
    }
}
