//! What a run tells the journal about a step: where the step works, and what becomes of its work.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::features::memory::proving::StaleRecord;
use crate::features::routes::step::doubt::Doubt;
use crate::features::routes::step::{Ending, StepEvent};
use crate::features::workspace::changes::Changes;
use crate::features::workspace::ledger::Part;
use crate::features::workspace::patch::Patch;
use crate::features::workspace::relocation::Relocation;
use crate::features::workspace::starting::StartingTree;
use crate::features::workspace::worktree::Origin;
use crate::kernel::model::Amount;

/// Any event in a journal. Both kinds are stored alike, so no name may be in both.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Event {
    Step(StepEvent),
    Run(RunEvent),
}

impl From<StepEvent> for Event {
    fn from(event: StepEvent) -> Self {
        Self::Step(event)
    }
}

impl From<RunEvent> for Event {
    fn from(event: RunEvent) -> Self {
        Self::Run(event)
    }
}

/// These are journal records, so their names are a stored format.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum RunEvent {
    /// The step waits, because another writer holds the main tree.
    Waiting,
    /// The user has let the run spend up to this amount.
    LimitRaised {
        limit: Amount,
    },
    /// These memories were put into the step's opening message.
    Recalled {
        ids: Vec<String>,
        /// Those that the step was asked to prove.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stale: Vec<StaleRecord>,
    },
    /// Words for the step from the user or the primary agent, which it has not been told yet.
    Steered {
        text: String,
        /// Whether later steps are told too. Chalin's own notices are for this step alone.
        #[serde(default)]
        is_instruction: bool,
    },
    /// The step works in `worktree`, which is a copy of the main tree at `tree`.
    Isolated {
        worktree: String,
        tree: String,
        origin: Origin,
    },
    /// The step could have run beside other writers, but works in the main tree.
    NotIsolated {
        cause: String,
    },
    /// The step is done in its worktree, and waits for the merges before its own.
    Finished,
    /// From now on these ignored files go along with the step's work, into the main tree and out of it.
    Relocating {
        relocations: Vec<Relocation>,
    },
    /// The step's merge is about to apply this patch to the main tree.
    Merging {
        patch: Patch,
    },
    Conflict {
        files: Vec<String>,
        /// The ids of the three git trees that were merged, by which the same conflict is known again.
        sides: [String; 3],
    },
    /// An event of the agent that resolves the step's conflict.
    Resolver {
        event: Box<Event>,
    },
    Unmerged(Unmerged),
    /// Something that the user should know, and that changes no status.
    Warning {
        text: String,
    },
    /// After the step ended, its checks ran on the merged tree. If they failed, it is no longer complete.
    Rechecked(Ending),
    /// This patch is about to take the step's work out of the main tree, or to put it back.
    /// `TakenBack`, `StepEvent::Changed` or `NotMoved` follows.
    Moving {
        patch: Patch,
        way: Move,
    },
    /// The move that `Moving` announced has changed nothing.
    NotMoved,
    /// The step has failed, and none of its work is in the main tree any more.
    TakenBack {
        work: Unmerged,
        problem: String,
    },
    /// The attempt's work has left the main tree, so that the next attempt can begin.
    SetAside {
        work: Unmerged,
    },
    /// The step's checks are being run on other trees than its own.
    Examining,
    /// The doubts about the step's latest checks, in the place of any earlier ones.
    Doubted {
        doubts: Vec<Doubt>,
    },
    /// The findings of `reviewers` go back to the writers. All of `recalled` work again.
    FixRound {
        reviewers: Vec<usize>,
        recalled: Vec<usize>,
    },
    /// The lines added and removed in files that were changed more than once, from the first version to the last.
    Recounted {
        lines: BTreeMap<String, [u64; 2]>,
        /// Whether they are the whole run's, and not the step's.
        of_run: bool,
        /// The files whose last version is their first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        restored: Vec<String>,
    },
    /// The user has accepted the run's changes against its reviewers.
    Accepted,
    /// Of the attempts that this step picks from, `winner` is the one to merge.
    Chosen {
        winner: usize,
        grounds: Grounds,
    },
    /// The main tree before the run's first step.
    BeganOn {
        start: StartingTree,
    },
    /// The run's changes are merged into this git tree of the store, and not into the main tree.
    Holding {
        base: String,
    },
    /// What has just been taken out of the main tree waits for the user.
    Held,
    /// The user does not want what is still held.
    Dropped,
    /// This patch is about to undo or redo a part of the run.
    Undoing {
        patch: Patch,
        part: Part,
    },
    /// The change that `Undoing` announced has failed, and has left the tree as it was.
    NotUndone,
    /// The user has undone or redone a part of the run.
    Undone {
        patch: Patch,
        /// Nothing for the whole run, which is undone, or redone if it was undone before.
        part: Option<Part>,
    },
}

/// Why an attempt has won.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Grounds {
    OnlyOneThatPassed,
    OnlyOneWithoutDoubts,
    AllAlike,
    Picked,
    /// The picker has named none.
    Smallest,
}

/// Which way a step's work moves: out of the main tree, or back into it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Move {
    Out {
        problem: String,
    },
    /// Out, to make room for another attempt.
    Aside,
    /// Whether the step is complete once its work is back. Otherwise it goes on working.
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
