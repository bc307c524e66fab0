//! What a step's own loop tells the journal.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::citations::Citation;
use super::limits::Limit;
use super::proof::Check;
use crate::features::guard::Refusal;
use crate::features::workspace::changes::Changes;
use crate::features::workspace::patch::{Patch, Patches, Version};
use crate::host::message::{Message, Usage};
use crate::kernel::context::message_history::{EarlierTurns, Picture};
use crate::kernel::context::summary::Summary;
use crate::kernel::model::{Amount, ModelChoice};
use crate::named_enum;

named_enum! {
    /// The status of a step or a run.
    #[derive(Default)]
    pub enum Status {
        #[default]
        Pending = "pending",
        Running = "running",
        Complete = "complete",
        Failed = "failed",
        Blocked = "blocked",
        BudgetCapped = "budget-capped",
        Paused = "paused",
        /// The Pi that ran it has died. This status is inferred, and never journaled.
        Stale = "stale",
        Skipped = "skipped",
        /// Of an attempt that passed its checks, when another was chosen.
        NotChosen = "not-chosen",
        /// Of a run, when the last verdict on its changes asks for more.
        Rejected = "rejected",
        /// Of a run whose steps are complete, and whose changes wait for the user.
        Held = "held",
    }
}

named_enum! {
    /// What a message to a working step is about.
    pub enum Topic {
        Steering = "steering",
        Resumed = "resumed",
        WrapUp = "wrapUp",
        NewModel = "newModel",
        /// The run's limit leaves money only for shorter requests.
        Economizing = "economizing",
        /// The run's limit leaves money only for its handoff.
        LastTurn = "lastTurn",
        Repetition = "repetition",
        Unclear = "unclear",
        /// A writer gets a reviewer's findings, or a reviewer what has changed since.
        FixRound = "fixRound",
    }
}

/// What happens while one agent works on its task. These are journal records, so their names are a stored format.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum StepEvent {
    Started {
        system_prompt: String,
        opening: Rc<Message>,
        /// The number of tool calls that the opening message allows. Early journals lack it.
        #[serde(default)]
        max_tool_calls: u32,
        /// The conversation that `opening` goes on from, for a step that continues another.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        earlier: Option<Rc<EarlierWork>>,
    },
    /// The step's oldest turns no longer fit its window, and this stands in for them.
    Summarized {
        summary: Summary,
        usage: Usage,
        charge: Option<Amount>,
    },
    /// The step was resumed with another number of tool calls.
    Rebudgeted {
        /// Nothing if the message that resumed the step has already named the number.
        message: Option<Rc<Message>>,
        max_tool_calls: u32,
    },
    /// The step is at work again, after its run was resumed.
    Continued,
    Reply {
        message: Rc<Message>,
        /// What the reply counts against the run's limit. Where this is missing, the reply's usage counts.
        charge: Option<Amount>,
    },
    Retry {
        cause: String,
        delay_ms: u64,
    },
    /// The step's request waits for its turn with a busy provider.
    Queued {
        provider: String,
    },
    /// The step's request has left after a wait.
    Sent,
    /// A request was paid for, and gave no reply that could be used.
    Wasted {
        usage: Usage,
        charge: Option<Amount>,
    },
    /// The provider accepted the next request only with `note` in the place of these pictures.
    PicturesLeftOut {
        pictures: Vec<Picture>,
        note: String,
    },
    /// The step's model has no credit or allowance left. The step goes on with the fallback, or else pauses.
    Exhausted {
        cause: String,
        fallback: Option<ModelChoice>,
    },
    /// The next unanswered call of the latest `Reply` may not run. A `Result` follows.
    Refused {
        /// The call in a few words, for display only.
        description: String,
        /// Early journals lack it.
        refusal: Option<Refusal>,
    },
    /// The next unanswered call of the latest `Reply` begins. That reply has its name and arguments.
    Call {
        id: String,
        /// The call in a few words, for display only.
        description: String,
    },
    /// The running call may change this file, whose version in the main tree is `before`.
    Editing {
        file: String,
        before: Version,
    },
    /// Answers the next unanswered call of the latest `Reply`, whether or not that call ran.
    Result {
        message: Rc<Message>,
        exit_code: Option<i32>,
        /// How long a shell command ran. Early journals lack it.
        #[serde(default)]
        ran_ms: u64,
    },
    /// What became of each memory candidate of the step's.
    Remembered {
        outcomes: Vec<String>,
        /// Whether Chalin observed it. Otherwise it is from the step's final message.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_lesson: bool,
    },
    /// A call of the step's, or the merge of its work, has changed the main tree.
    Changed {
        patch: Patch,
    },
    /// The main tree changed while a command ran, and the change could not be pinned on that command.
    Unpinned {
        patch: Patch,
    },
    /// The user's HEAD or index changed while a command ran.
    GitChanged {
        /// The short id and subject of each new commit.
        commits: Vec<String>,
        staged: Vec<String>,
    },
    /// Some changes have no patch, and so cannot be shown or undone.
    Unrecorded {
        cause: String,
    },
    /// The files that the step has changed since its last resume, found by comparison because no patch could be made.
    Compared {
        changes: Changes,
        cause: String,
    },
    Told {
        message: Rc<Message>,
        topic: Topic,
    },
    Reached {
        limit: Limit,
    },
    /// The step said that it was done, and was told why it is not.
    SentBack {
        message: Rc<Message>,
    },
    Checking {
        command: String,
    },
    Checked {
        check: Check,
        after_merge: bool,
    },
    /// The citations in the step's final message that do not hold.
    Cited {
        citations: Vec<Citation>,
    },
    Ended(Ending),
}

/// What a step takes over from the one that it continues.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EarlierWork {
    pub turns: EarlierTurns,
    pub files_read: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    /// Why the step is not complete.
    pub problem: Option<String>,
    pub changes: Changes,
}

impl Ending {
    pub fn complete() -> Self {
        Self { status: Status::Complete, problem: None, changes: Changes::default() }
    }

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
    fn record(&self, event: StepEvent) -> impl Future<Output = Result<(), JournalFailure>>;
    /// Journals an event without waiting for the disk, for one that nothing depends on.
    fn note(&self, event: StepEvent);
    /// What the step was steered with and has not been told yet.
    fn unheard(&self) -> Vec<String>;
    /// What the whole run has changed in the main tree so far.
    fn patches_of_run(&self) -> Patches;
}
