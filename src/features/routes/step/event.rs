//! What a step tells its journal.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::citations::Citation;
use super::limits::Limit;
use super::proof::Check;
use crate::features::workspace::changes::Changes;
use crate::features::workspace::ledger::Part;
use crate::features::workspace::patch::{Patch, Patches, Version};
use crate::features::workspace::relocation::Relocation;
use crate::features::workspace::worktree::Origin;
use crate::host::message::{Message, Usage};
use crate::kernel::context::transcript::Picture;
use crate::kernel::model::{Amount, ModelChoice};
use crate::named_enum;

named_enum! {
    /// Of a step or a run.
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
        /// Its Pi died while it ran. Never journaled.
        Stale = "stale",
        Skipped = "skipped",
    }
}

named_enum! {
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
        /// The number of tool calls that the opening names.
        #[serde(default)]
        max_tool_calls: u32,
    },
    /// It was resumed with another number of tool calls. Without a message, it hears that in another.
    Rebudgeted {
        message: Option<Rc<Message>>,
        max_tool_calls: u32,
    },
    /// It is at work again, after its run was resumed.
    Continued,
    Reply {
        message: Rc<Message>,
        /// What it counts against the run's limit. Without it, its usage does.
        charge: Option<Amount>,
    },
    Retry {
        cause: String,
        delay_ms: u64,
    },
    /// Its request waits for its turn with a busy provider.
    Queued {
        provider: String,
    },
    /// Its request has left after a wait.
    Sent,
    Wasted {
        usage: Usage,
        charge: Option<Amount>,
    },
    /// The provider took the next reply's request only with this note in the place of these pictures.
    PicturesLeftOut {
        pictures: Vec<Picture>,
        note: String,
    },
    /// Its model has no credit or allowance left. It goes on with the fallback, or else pauses.
    Exhausted {
        cause: String,
        fallback: Option<ModelChoice>,
    },
    /// The user has let the run spend up to this.
    LimitRaised {
        limit: Amount,
    },
    Refused {
        description: String,
        reason: String,
    },
    Call {
        id: String,
        description: String,
    },
    /// The call that has begun may change this file. In the main tree it was `before` until now.
    Editing {
        file: String,
        before: Version,
    },
    Result {
        message: Rc<Message>,
        exit_code: Option<i32>,
        /// How long a shell command ran.
        #[serde(default)]
        ran_ms: u64,
    },
    Recalled {
        ids: Vec<String>,
    },
    /// What became of each of its memory candidates.
    Remembered {
        outcomes: Vec<String>,
    },
    /// A call or a merge has changed the main tree.
    Changed {
        patch: Patch,
    },
    /// The main tree has changed while its command ran, and that could not be pinned on the command.
    Unpinned {
        patch: Patch,
    },
    /// The user's HEAD or index has changed while its command ran.
    GitChanged {
        /// Each as its short id and subject.
        commits: Vec<String>,
        staged: Vec<String>,
    },
    /// Some changes have no patch, and so cannot be shown or undone.
    Unrecorded {
        cause: String,
    },
    /// Those of them that it has made since it was last at work.
    Compared {
        changes: Changes,
        cause: String,
    },
    /// Words for it from the user or the primary agent, which it has not heard yet.
    Steered {
        text: String,
    },
    Told {
        message: Rc<Message>,
        topic: Topic,
    },
    Reached {
        limit: Limit,
    },
    /// It said that it was done, and was told why it is not.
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
    /// Its citations that do not hold.
    Cited {
        citations: Vec<Citation>,
    },
    /// It works in a worktree, which stands for that tree.
    Isolated {
        worktree: String,
        tree: String,
        #[serde(default)]
        origin: Origin,
    },
    /// It could have run beside other writers, but works in the main tree.
    NotIsolated {
        cause: String,
    },
    /// It is done, and waits for the merges before its own.
    Finished,
    /// These ignored files go along with its work from now on, into the main tree and out of it.
    Relocating {
        relocations: Vec<Relocation>,
    },
    /// The main tree is about to be changed in this way.
    Merging {
        patch: Patch,
    },
    Conflict {
        files: Vec<String>,
        /// The trees that clash.
        #[serde(default)]
        sides: [String; 3],
    },
    /// An event of the agent that resolves its conflict.
    Resolver {
        event: Box<Event>,
    },
    Unmerged(Unmerged),
    /// Something that the user should know, and that changes no status.
    Warning {
        text: String,
    },
    Ended(Ending),
    /// After its end, its checks ran on the merged tree. With a problem it is no longer complete.
    Rechecked(Ending),
    /// Its work is about to leave the main tree with this patch, or to return. `TakenBack` or `Changed` follows.
    Moving {
        patch: Patch,
        way: Move,
    },
    /// The move that was announced has changed nothing.
    NotMoved,
    /// It has failed, and none of what it has `Changed` so far is in the main tree any more.
    TakenBack {
        work: Unmerged,
        problem: String,
    },
    /// The main tree is about to be changed in this way, to take a part of the run back or to bring it back.
    Undoing {
        patch: Patch,
        part: Part,
    },
    /// That has failed, and has left the tree as it was.
    NotUndone,
    /// That is done. Without a part it is all of the run: taken back, or brought back if it was undone.
    Undone {
        patch: Patch,
        part: Option<Part>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Move {
    Out {
        problem: String,
    },
    /// Unless it is complete again with that, the step goes on working.
    In {
        is_complete: bool,
    },
}

/// Work that is not in the main tree, and is kept.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unmerged {
    /// Empty for work that was taken back, which is kept as a patch only.
    pub worktree: String,
    /// Nothing if the work could not even be read, or the file not written.
    pub patch_file: Option<String>,
    pub patch: Patch,
    pub changes: Changes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    /// Why it is not complete.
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
    fn record(&self, event: Event) -> impl Future<Output = Result<(), JournalFailure>>;
    /// For an event that nothing depends on.
    fn note(&self, event: Event);
    /// The `Steered` texts that no `Told` has followed.
    fn unheard(&self) -> Vec<String>;
    /// What the whole run has changed in the main tree so far.
    fn patches_of_run(&self) -> Patches;
}
