//! A run's journal: one JSON record a line, only ever appended to, with secrets taken out.

use std::cell::RefCell;
use std::rc::Rc;

use futures::channel::mpsc;
use serde::{Deserialize, Serialize};

use super::state::RunState;
use crate::base::path;
use crate::context::redact;
use crate::host::Host;
use crate::host::files::{Write, WriteMode};
use crate::host::session::ProcessId;
use crate::host::system::Random;
use crate::layout::{Layout, StateError};
use crate::route::Route;
use crate::route::gate::Approval;
use crate::step::{Event, JournalFailure, Observer};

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
}

/// Every other line.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub at: u64,
    /// The step's position in the route.
    pub step: usize,
    pub event: Event,
}

pub struct Journal {
    host: Host,
    pub state: Rc<RefCell<RunState>>,
    changed: RefCell<mpsc::Sender<()>>,
}

impl Journal {
    /// Also gives a stream that wakes whenever the state has changed.
    pub async fn begin(
        host: &Host,
        layout: &Layout,
        route: Route,
        approval: Approval,
    ) -> Result<(Self, mpsc::Receiver<()>), StateError> {
        let folder = layout.open_state_folder(host, FOLDER).await?;
        let at = host.now();
        let id = format!("chalin-{}-{}", base36(at, 8), base36(host.request(Random).await.unwrap_or(0).into(), 4));
        let path = path::join(&folder, &format!("{id}{EXTENSION}"));
        let header = Header { version: VERSION, id, at, process: layout.facts.process.clone(), route, approval };
        host.write(&path, redact::json_line(&header), WriteMode::Create)
            .await
            .map_err(|cause| StateError::Unwritable { path: folder, cause })?;

        let (changed, changes) = mpsc::channel(0);
        Ok((
            Self {
                host: host.clone(),
                state: Rc::new(RefCell::new(RunState::new(header, path))),
                changed: RefCell::new(changed),
            },
            changes,
        ))
    }

    pub fn of_step(&self, step: usize) -> StepJournal<'_> {
        StepJournal { journal: self, step }
    }

    /// Applies the event, and gives the write that stores it. After one failed write there are no
    /// more, since they would follow a torn line.
    fn append(&self, step: usize, event: Event) -> Result<Write, JournalFailure> {
        let record = Record { at: self.host.now(), step, event };
        let mut state = self.state.borrow_mut();
        state.apply(&record);
        // A full channel means that a wake-up is already on its way.
        self.changed.borrow_mut().try_send(()).ok();
        state.journal_failure.clone().map_or_else(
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
        let written = self.journal.host.request(self.journal.append(self.step, event)?).await;
        written.map_err(|error| {
            self.journal.state.borrow_mut().journal_failure.insert(JournalFailure(error.message)).clone()
        })
    }

    fn note(&self, event: Event) {
        if let Ok(write) = self.journal.append(self.step, event) {
            self.journal.host.notify(write);
        }
    }
}

/// The last `digits` digits.
fn base36(number: u64, digits: u32) -> String {
    let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
    (0..digits).rev().filter_map(digit).collect()
}
