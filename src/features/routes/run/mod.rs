//! Running an approved route, and what is known about a run afterwards.
//!
//! A run's state is a fold over its journal, so watching and reporting read the same thing.

mod at_work;
pub(crate) mod claim;
pub(crate) mod details;
pub(crate) mod event;
pub mod history;
mod isolation;
mod journal;
mod launch;
mod legacy;
pub(crate) mod live;
mod merging;
pub(crate) mod migration;
mod observed;
mod packages;
pub(crate) mod pruning;
mod recheck;
mod relocating;
mod replay;
pub(crate) mod report;
mod schedule;
pub(crate) mod screens;
pub(crate) mod spending;
pub mod state;
pub(crate) mod sweep;
mod taking_back;
mod transcript;
mod working;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::{Either, select};
use futures::lock::Mutex;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryFutureExt};

use self::claim::Claim;
use self::event::RunEvent;
use self::journal::Journal;
pub use self::launch::{Continuation, Launch};
use self::live::Live;
use self::replay::Replay;
use self::schedule::{Done, LeftOver, Next, Schedule};
use self::state::RunState;
use crate::base::ids::RunId;
use crate::features::guard::Safeguards;
use crate::features::memory::Memory;
use crate::features::routes::plan::{Order, Route, Staff};
use crate::features::routes::step::{Ending, Progress, Status, StepEvent, Toolbox};
use crate::features::workspace::worktree::{Base, Worktree};
use crate::features::workspace::{self, Turn, Workspace};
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
        (state, claim)
    }
}

impl Run<'_> {
    async fn all_steps(&self) {
        self.finish_moves().await;
        let steps = &self.route.steps;
        let isolated = self.plan_isolation().await;
        let mut schedule =
            self.restored(Schedule::new(steps, &self.order, &isolated, self.job.config.routes.max_concurrency));
        self.restore_installers().await;
        self.clear_leftovers().await;
        let mut running = FuturesUnordered::new();
        loop {
            self.run_budget.sharers.set(schedule.working());
            match if self.job.cancel.is_cancelled() { None } else { schedule.take_next() } {
                Some(Next::Start(at)) => running.push(self.start(at, isolated[at]).map(Some).boxed_local()),
                Some(Next::Merge(at)) => running.push(self.finish(at).map(Some).boxed_local()),
                Some(Next::Recheck(steps)) => {
                    running.push(self.recheck(steps).map(Done::Rechecked).map(Some).boxed_local())
                }
                Some(Next::Skip { step, because_of, which_ended }) => {
                    let problem = format!("it needs {}, which ended {which_ended}", steps[because_of].id);
                    self.journal.of_step(step).note(StepEvent::Ended(Ending::unfinished(Status::Skipped, problem)));
                }
                None => match running.next().await {
                    None => break,
                    Some(None) => {}
                    Some(Some(done)) => {
                        // Nothing waits for a merged worktree to be removed, but the run's end.
                        if let Done::Merged(at, Status::Complete) = done
                            && !self.installers.borrow().contains(&at)
                        {
                            running.push(self.clear_away(at).map(|()| None).boxed_local());
                        }
                        self.moment.set(self.moment.get() + 1);
                        schedule.note(done);
                    }
                },
            }
        }
        let LeftOver { unstarted, unmerged, unchecked } = schedule.left_over();
        let stopped = |before: &str| Ending::unfinished(Status::Paused, format!("stopped by the user before {before}"));
        for at in unstarted {
            self.end(at, stopped("it began")).await;
        }
        for at in unmerged {
            self.keep_unmerged(at).await;
            self.end(at, stopped("its work was merged")).await;
        }
        for at in unchecked {
            self.journal
                .of_step(at)
                .record(RunEvent::Rechecked(stopped("its checks ran on the merged tree")))
                .await
                .ok();
        }
        self.release_installers().await;
        self.clear_leftovers().await;
    }

    /// A resumed run does not do again what it has done, nor what still waits for an answer.
    fn restored<'s>(&self, schedule: Schedule<'s>) -> Schedule<'s> {
        let state = self.journal.state.borrow();
        let mut schedule = schedule.after(&state.milestones);
        let blocked = state.steps.iter().enumerate().filter(|(_, step)| step.status == Status::Blocked);
        blocked.for_each(|(at, _)| schedule.note(Done::Ended(at, Status::Blocked)));
        schedule
    }

    async fn start(&self, at: usize, is_isolated: bool) -> Done {
        let ending = if is_isolated {
            match self.return_to_worktree(at).and_then(|()| self.work_apart(at)).await {
                Ok(worktree) => {
                    self.finished.borrow_mut().insert(at, Rc::new(worktree));
                    return Done::Finished(at);
                }
                Err(ending) => ending,
            }
        } else if self.route.steps[at].rights.is_writer() {
            return Done::Ended(at, self.work_in_turn(at).await);
        } else {
            self.work(at, None, self.take_progress(at)).await
        };
        Done::Ended(at, self.end(at, ending).await)
    }

    async fn finish(&self, at: usize) -> Done {
        let worktree = self.finished.borrow()[&at].clone();
        let ending = self.merge(at, &worktree).await;
        match ending.status {
            Status::Complete => self.note_packages(at, &worktree).await,
            _ => self.keep_unmerged(at).await,
        }
        let status = self.end(at, ending).await;
        if status == Status::Complete && self.journal.state.borrow().was_resumed {
            self.remove_patch(at).await;
        }
        Done::Merged(at, status)
    }

    async fn keep_unmerged(&self, at: usize) {
        let worktree = self.finished.borrow()[&at].clone();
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
