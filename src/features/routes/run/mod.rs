//! Running an approved route, and what is known about a run afterwards.
//!
//! A run's state is a fold over its journal, so watching and reporting read the same thing.

mod announcer;
mod at_work;
mod attempts;
pub(crate) mod claim;
mod contending;
mod continuing;
pub(crate) mod details;
pub(crate) mod diffs;
pub(crate) mod drawing;
mod driving;
pub(crate) mod event;
pub mod history;
mod holding;
mod isolation;
mod journal;
mod knowledge;
mod launch;
mod legacy;
mod lessons;
pub(crate) mod live;
mod merging;
pub(crate) mod migration;
mod observed;
pub(crate) mod output;
mod packages;
pub(crate) mod pruning;
mod recheck;
mod relocating;
mod remembering;
mod replay;
pub(crate) mod report;
mod reviewing;
mod schedule;
pub(crate) mod screens;
pub(crate) mod spending;
pub mod state;
pub(crate) mod sweep;
mod taking_back;
mod transcript;
mod trials;
pub(crate) mod verdicts;
mod working;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::StreamExt;
use futures::future::{Either, select};
use futures::lock::Mutex;

use self::claim::Claim;
use self::event::RunEvent;
pub use self::journal::FOLDER as RUNS_FOLDER;
use self::journal::Journal;
pub use self::launch::{Continuation, Launch};
use self::live::Live;
use self::replay::Replay;
use self::state::RunState;
use crate::base::ids::RunId;
use crate::features::guard::Safeguards;
use crate::features::memory::Memory;
use crate::features::routes::plan::{Order, Route, Staff};
use crate::features::routes::step::{Ending, Progress, Status, StepEvent, Toolbox};
use crate::features::workspace::worktree::{Base, Worktree};
use crate::features::workspace::{self, Failure, Turn, Workspace};
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::session::Conversation;
use crate::host::tools::Tools;
use crate::kernel::config::Config;
use crate::kernel::layout::Layout;
use crate::kernel::model::{Door, Exhaustions, RunBudget};

const PROGRESS_INTERVAL_MS: u64 = 100;

/// What all the runs of one Pi share.
#[derive(Default)]
pub struct Runs {
    pub workspace: workspace::Shared,
    pub live: Live,
    /// Set when the host is about to stop all calls, which the user may not have meant.
    pub is_session_ending: Cell<bool>,
}

pub struct Job<'a> {
    pub host: &'a Host,
    pub door: &'a Door,
    pub cancel: &'a Cancel,
    pub layout: &'a Layout,
    pub config: &'a Config,
    pub staff: &'a Staff,
    pub tools: &'a Tools,
    pub safeguards: &'a Safeguards,
    pub conversation: &'a Conversation,
    pub memory: Option<&'a Memory<'a>>,
    pub toolbox: &'a dyn Toolbox,
}

struct Run<'a> {
    job: Job<'a>,
    is_session_ending: &'a Cell<bool>,
    workspace: Workspace<'a>,
    route: &'a Route,
    order: Order,
    id: RunId,
    journal: &'a Journal,
    run_budget: RunBudget,
    /// Whether the user has declined to let it spend more. Locked while they are asked.
    was_refused_more: Mutex<bool>,
    exhaustions: Exhaustions,
    /// Where each step had stopped. A step takes its progress out of here when it goes on.
    replays: RefCell<Vec<Replay>>,
    has_lost_secrets: bool,
    /// Goes up whenever a step, a merge or a recheck ends, after which the main tree may be different.
    moment: Cell<u64>,
    /// The latest snapshot of the main tree, with the value of `moment` at which it was taken.
    base: Mutex<Option<(u64, Rc<Base>)>>,
    /// Whether there can be worktrees, once that is known.
    copies_checked: Mutex<Option<Result<(), Failure>>>,
    /// The worktrees of the steps that have finished their work.
    finished: RefCell<HashMap<usize, Rc<Worktree>>>,
    /// The merged steps that have changed packages in their worktrees, in the order of their merges.
    installers: RefCell<Vec<usize>>,
}

impl Runs {
    /// From now on the run is this call's, and can be looked at, steered and stopped.
    pub fn admit(&self, host: &Host, cancel: &Cancel, launch: &Launch) {
        launch.journal.host.replace(host.clone());
        self.live.add(&launch.journal, cancel);
    }

    /// Takes an admitted run. Runs every step to one of its ends. The run stays this Pi's until the claim is dropped.
    pub async fn run(&self, job: Job<'_>, launch: Launch) -> (RunState, Claim) {
        let host = job.host;
        let layout = job.layout;
        let Launch { journal, mut changed, replays, has_lost_secrets, claim } = launch;
        let route = journal.state.borrow().header.route.clone();
        let spent = journal.state.borrow().spent;
        announcer::run_started(host, &journal.state.borrow());

        let show_progress = async {
            while changed.next().await.is_some() {
                report::show_progress(host, &journal.state.borrow());
                host.sleep(PROGRESS_INTERVAL_MS).await;
            }
        };
        let run = Run {
            job,
            is_session_ending: &self.is_session_ending,
            workspace: Workspace::new(host, layout, &self.workspace),
            route: &route,
            id: journal.id(),
            run_budget: RunBudget::new(route.limit, spent),
            was_refused_more: Mutex::default(),
            exhaustions: Exhaustions::default(),
            replays: replays.into(),
            has_lost_secrets,
            order: Order::new(&route.steps),
            journal: &journal,
            moment: Cell::default(),
            base: Mutex::default(),
            copies_checked: Mutex::default(),
            finished: RefCell::default(),
            installers: RefCell::default(),
        };
        let steps = journal.moved.guard(run.all_steps());
        if let Either::Right((_, steps)) = select(std::pin::pin!(steps), std::pin::pin!(show_progress)).await {
            steps.await.ok();
        }
        if journal.moved.is_cancelled() {
            journal.mark_moved().await;
        }

        journal.flush().await;
        self.live.remove(&journal);
        let state = journal.state.borrow().clone();
        announcer::run_ended(host, &state);
        (state, claim)
    }
}

impl Run<'_> {
    async fn keep_unmerged(&self, at: usize) {
        // An attempt that took its turn in the main tree has no worktree, and its work is kept already.
        let Some(worktree) = self.finished.borrow().get(&at).cloned() else { return };
        self.set_aside(at, &worktree).await;
    }

    async fn clear_away(&self, at: usize) {
        let worktree = self.finished.borrow()[&at].clone();
        // A resume must find what a crash would have left, or it has the work done a second time.
        if self.journal.state.borrow().journal_failure.is_some() {
            let folder = self.job.layout.display(&worktree.layout.tree);
            return self.warn(at, format!("The worktree {folder} stays until the run is resumed."));
        }
        self.remove_worktree(at, &worktree).await;
    }

    async fn end(&self, at: usize, mut ending: Ending) -> Status {
        let status = ending.status;
        if status == Status::Paused && self.is_session_ending.get() {
            ending.problem = Some("its Pi session was closed or reloaded".into());
        }
        // The state has the ending even if the disk has not, and the report says that too.
        self.journal.of_step(at).record(StepEvent::Ended(ending)).await.ok();
        status
    }

    fn take_progress(&self, at: usize) -> Progress {
        std::mem::take(&mut self.replays.borrow_mut()[at].own.progress)
    }

    /// The main tree for this step alone, or else how the step ends.
    async fn writers_turn(&self, at: usize) -> Result<Turn<'_>, Ending> {
        let turn = self.workspace.writers_turn(|| self.journal.of_step(at).note(RunEvent::Waiting));
        let turn = self.job.cancel.guard(turn).await.map_err(|_| Ending::paused())?;
        turn.map_err(|error| Ending::unfinished(Status::Failed, error))
    }
}
