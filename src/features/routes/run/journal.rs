//! A run's journal: one JSON record a line, only ever appended to, with secrets taken out.

use std::cell::RefCell;
use std::rc::Rc;

use futures::FutureExt;
use futures::channel::mpsc;
use serde::{Deserialize, Serialize};

use super::announcer::announcing_steps;
use super::event::Event;
use super::state::RunState;
use crate::base::ids::RunId;
use crate::base::json;
use crate::features::routes::plan::Route;
use crate::features::routes::plan::gate::Approval;
use crate::features::routes::step::excerpt::SessionExcerpt;
use crate::features::routes::step::{JournalFailure, Observer, StepEvent};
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

/// The first line of a journal.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub version: u64,
    pub id: RunId,
    pub at: u64,
    pub process: ProcessId,
    pub route: Route,
    pub approval: Approval,
    /// What the user had last said, for steps that begin after a resume.
    pub user_message: String,
    /// Early journals lack this.
    #[serde(default)]
    pub excerpt: Rc<SessionExcerpt>,
    /// The working folder, by its path in the tree.
    pub folder: Option<String>,
    /// Where the main tree was when the run began or was last resumed.
    pub tree: Option<String>,
}

/// A line of a journal after its header.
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
    /// The host of the call that carries the run out, since a host serves no call that has ended.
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
        let journal = Self {
            host: host.clone().into(),
            layout: layout.clone(),
            moved: Cancel::default(),
            state: state.into(),
            changed: changed.into(),
            notes: RefCell::default(),
        };
        (Rc::new(journal), changes)
    }

    pub fn id(&self) -> RunId {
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
        announcing_steps(&self.host.borrow(), &mut state, |state| state.apply(&record));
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

impl StepJournal<'_> {
    /// Returns once the event is on disk.
    pub async fn record(&self, event: impl Into<Event>) -> Result<(), JournalFailure> {
        let event = event.into();
        // A reply is paid for, so it is stored even if the project has moved.
        if !matches!(event, Event::Step(StepEvent::Reply { .. })) {
            self.journal.halt_if_moved().await;
        }
        let written = self.journal.host.borrow().request(self.journal.append(self.step, event)?);
        self.journal.heed(written.await);
        self.journal.failure().map_or(Ok(()), Err)
    }

    /// Journals an event without waiting for the disk, for one that nothing depends on.
    pub fn note(&self, event: impl Into<Event>) {
        if let Ok(write) = self.journal.append(self.step, event.into()) {
            self.journal.notes.borrow_mut().push(self.journal.host.borrow().request(write));
        }
    }
}

impl Observer for StepJournal<'_> {
    async fn record(&self, event: StepEvent) -> Result<(), JournalFailure> {
        StepJournal::record(self, event).await
    }

    fn note(&self, event: StepEvent) {
        StepJournal::note(self, event);
    }

    fn unheard(&self) -> Vec<String> {
        self.journal.state.borrow().steps[self.step].unheard.clone()
    }

    fn patches_of_run(&self) -> Patches {
        self.journal.state.borrow().patches.clone()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Line;

    /// A line that cannot be read is passed over in silence, so only this shows that none is lost.
    #[test]
    fn every_kind_of_record_of_the_first_release_is_read() {
        let patch = json!({ "a.txt": [null, "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"] });
        let changes = json!({ "files": { "a.txt": "added" }, "lines": {}, "partial": false, "after_commands": false });
        let message = json!({ "role": "user", "content": [{ "type": "text", "text": "Go on." }], "timestamp": 1 });
        let origin = json!({ "base": "b", "branch": "main", "linked": [["node_modules", "/p/node_modules"]] });
        let isolated = json!({ "type": "isolated", "worktree": "/w", "tree": "/p", "origin": origin });
        let events = [
            json!({ "type": "waiting" }),
            json!({ "type": "retry", "cause": "busy", "delayMs": 1 }),
            json!({ "type": "wasted", "usage": { "input": 1, "output": 1, "cost": { "total": 0.1 } } }),
            json!({ "type": "editing", "file": "a.txt", "before": null }),
            json!({ "type": "recalled", "ids": ["m"] }),
            json!({ "type": "remembered", "outcomes": ["Saved."] }),
            json!({ "type": "changed", "patch": patch }),
            json!({ "type": "steered", "text": "Stop." }),
            json!({ "type": "told", "message": message, "topic": "steering" }),
            json!({ "type": "reached", "limit": "cost" }),
            json!({ "type": "sentBack", "message": message }),
            json!({ "type": "cited", "citations": [] }),
            json!({ "type": "notIsolated", "cause": "no git" }),
            json!({ "type": "finished" }),
            json!({ "type": "merging", "patch": patch }),
            json!({ "type": "conflict", "files": ["a.txt"], "sides": ["a", "b", "c"] }),
            json!({ "type": "resolver", "event": isolated }),
            json!({ "type": "resolver", "event": { "type": "continued" } }),
            json!({ "type": "unmerged", "worktree": "/w", "patchFile": null, "patch": patch, "changes": changes }),
            json!({ "type": "warning", "text": "Mind." }),
            json!({ "type": "rechecked", "status": "complete", "problem": null, "changes": changes }),
            json!({ "type": "undone", "patch": patch }),
            isolated,
        ];
        let by_hand = events.map(|event| json!({ "at": 1, "step": 0, "event": event }).to_string());
        let recorded = include_str!("../../../../tests/sim/routes/fixtures/first-release.jsonl").lines().skip(1);
        for text in by_hand.iter().map(String::as_str).chain(recorded).filter(|text| !text.is_empty()) {
            let line = Line::parse(text).unwrap_or_else(|| panic!("{text}"));
            assert_eq!(json!(line)["event"]["type"], serde_json::from_str::<Value>(text).unwrap()["event"]["type"]);
        }
    }
}
