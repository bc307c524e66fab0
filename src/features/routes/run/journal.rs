//! A run's journal: one JSON record a line, only ever appended to, with secrets taken out.

use std::cell::RefCell;
use std::rc::Rc;

use futures::FutureExt;
use futures::channel::mpsc;
use serde::{Deserialize, Serialize};

use super::state::RunState;
use crate::base::json;
use crate::features::routes::plan::Route;
use crate::features::routes::plan::gate::Approval;
use crate::features::routes::step::{Event, JournalFailure, Observer};
use crate::features::workspace::patch::Patches;
use crate::host::cancel::Cancel;
use crate::host::exchange::Pending;
use crate::host::files::{Write, WriteMode};
use crate::host::session::ProcessId;
use crate::host::{Host, HostResult};
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

pub const VERSION: u64 = 1;
pub const FOLDER: &str = "runs";
pub const EXTENSION: &str = ".jsonl";

/// The first line.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub version: u64,
    pub id: String,
    pub at: u64,
    pub process: ProcessId,
    pub route: Route,
    pub approval: Approval,
    /// What the user had last said, for steps that begin after a resume.
    #[serde(default)]
    pub user_message: String,
    /// The working folder, by its path in the tree.
    pub folder: Option<String>,
    /// Where the tree was.
    pub tree: Option<String>,
}

/// Every other line.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Line {
    Record(Record),
    Resumption(Box<Resumption>),
    Mark(Mark),
}

impl Line {
    pub fn parse(text: &str) -> Option<Self> {
        json::parse(text)
            .map(Self::Record)
            .or_else(|_| json::parse(text).map(Self::Resumption))
            .or_else(|_| json::parse(text).map(Self::Mark))
            .ok()
    }
}

/// A Pi has taken the run up again, with the route as it is staffed now.
#[derive(Serialize, Deserialize)]
pub struct Resumption {
    pub at: u64,
    pub process: ProcessId,
    pub route: Route,
    pub approval: Approval,
    /// The positions of the steps that go on.
    pub resumed: Vec<usize>,
    pub tree: Option<String>,
}

/// What has happened to the run as a whole.
#[derive(Serialize, Deserialize)]
#[serde(tag = "mark", rename_all = "camelCase")]
pub enum Mark {
    /// Its folder has moved, so its steps were cut short, with no chance to put their work away.
    Moved { at: u64 },
    /// The versions of its files are gone from the cache.
    Pruned { at: u64 },
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub at: u64,
    /// The step's position in the route.
    pub step: usize,
    pub event: Event,
}

pub struct Journal {
    /// Of the call that carries the run out, since a host serves no call that has ended.
    pub host: RefCell<Host>,
    pub state: RefCell<RunState>,
    layout: Layout,
    /// Fires when the project is found to have left its path.
    pub moved: Cancel,
    changed: RefCell<mpsc::Sender<()>>,
    /// The writes that nobody waits for. One of them can fail like any other.
    notes: RefCell<Vec<Pending<()>>>,
}

impl Journal {
    /// Also gives a stream that wakes whenever the state has changed.
    pub fn new(host: &Host, layout: &Layout, state: RunState) -> (Rc<Self>, mpsc::Receiver<()>) {
        let (changed, changes) = mpsc::channel(0);
        let (host, notes) = (host.clone().into(), RefCell::default());
        let (layout, moved) = (layout.clone(), Cancel::default());
        (Rc::new(Self { host, layout, moved, state: state.into(), changed: changed.into(), notes }), changes)
    }

    pub fn id(&self) -> String {
        self.state.borrow().header.id.clone()
    }

    pub fn of_step(&self, step: usize) -> StepJournal<'_> {
        StepJournal { journal: self, step }
    }

    /// Waits until every note is on disk, or known not to be.
    pub async fn flush(&self) {
        let next = || self.notes.borrow_mut().pop();
        while let Some(note) = next() {
            self.heed(note.await);
        }
    }

    /// Never returns once the project has moved, since what a step sees or does from then on is at the wrong path.
    async fn halt_if_moved(&self) {
        let host = self.host.borrow().clone();
        if self.layout.has_moved(&host).await {
            self.moved.cancel();
            std::future::pending::<()>().await;
        }
    }

    pub async fn mark_moved(&self) {
        let host = self.host.borrow().clone();
        if let Ok(write) = self.append_line(Line::Mark(Mark::Moved { at: host.now() })) {
            self.heed(host.request(write).await);
        }
    }

    fn heed(&self, written: HostResult<()>) {
        if let Err(error) = written {
            self.state.borrow_mut().journal_failure.get_or_insert(JournalFailure(error.message));
        }
    }

    fn failure(&self) -> Option<JournalFailure> {
        self.notes.borrow_mut().retain_mut(|note| note.now_or_never().map(|written| self.heed(written)).is_none());
        self.state.borrow().journal_failure.clone()
    }

    /// Applies the event, and gives the write that stores it. After one failed write there are no
    /// more, since they would follow a torn line.
    fn append(&self, step: usize, event: Event) -> Result<Write, JournalFailure> {
        let at = self.host.borrow().now();
        self.append_line(Line::Record(Record { at, step, event }))
    }

    fn append_line(&self, record: Line) -> Result<Write, JournalFailure> {
        let failure = self.failure();
        let mut state = self.state.borrow_mut();
        state.apply(&record);
        // A full channel means that a wake-up is already on its way.
        self.changed.borrow_mut().try_send(()).ok();
        failure.map_or_else(
            || Ok(Write { path: state.path.clone(), text: redact::json_line(&record), mode: WriteMode::Append }),
            Err,
        )
    }
}

pub struct StepJournal<'a> {
    journal: &'a Journal,
    step: usize,
}

impl Observer for StepJournal<'_> {
    async fn record(&self, event: Event) -> Result<(), JournalFailure> {
        // A reply is paid for, and holds wherever the project is.
        if !matches!(event, Event::Reply { .. }) {
            self.journal.halt_if_moved().await;
        }
        let written = self.journal.host.borrow().request(self.journal.append(self.step, event)?);
        self.journal.heed(written.await);
        self.journal.failure().map_or(Ok(()), Err)
    }

    fn note(&self, event: Event) {
        if let Ok(write) = self.journal.append(self.step, event) {
            self.journal.notes.borrow_mut().push(self.journal.host.borrow().request(write));
        }
    }

    fn unheard(&self) -> Vec<String> {
        self.journal.state.borrow().steps[self.step].unheard.clone()
    }

    fn patches_of_run(&self) -> Patches {
        self.journal.state.borrow().patches.clone()
    }
}
