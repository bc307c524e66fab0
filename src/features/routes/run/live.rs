//! The runs that this Pi is working on: looking at them, steering them and pausing them.

use std::cell::RefCell;
use std::rc::Rc;

use super::event::RunEvent;
use super::journal::Journal;
use super::state::{RunState, StepState};
use crate::base::ids::StepId;
use crate::base::text;
use crate::features::routes::plan::RouteStep;
use crate::host::cancel::Cancel;

#[derive(Default)]
pub struct Live(RefCell<Vec<(Rc<Journal>, Cancel)>>);

#[derive(Debug, thiserror::Error)]
pub enum SteerError {
    #[error("No such run is running in this Pi.")]
    NoRun,
    #[error("No step \"{wanted}\" is at work or waiting.{suggestion} These are: {open}.")]
    NoStep { wanted: String, suggestion: String, open: String },
    #[error("Several steps fit \"{0}\". Name one by its id, and its run if need be: {1}.")]
    Several(String, String),
}

/// A step that can still be steered.
struct OpenStep<'a> {
    journal: &'a Journal,
    at: usize,
    id: StepId,
    agent: String,
}

impl Live {
    pub(super) fn add(&self, journal: &Rc<Journal>, cancel: &Cancel) {
        self.0.borrow_mut().push((journal.clone(), cancel.clone()));
    }

    pub(super) fn remove(&self, journal: &Rc<Journal>) {
        self.0.borrow_mut().retain(|(other, _)| !Rc::ptr_eq(other, journal));
    }

    /// The runs whose id contains `wanted`. An empty text matches all.
    fn matching(&self, wanted: &str) -> Vec<(Rc<Journal>, Cancel)> {
        self.0.borrow().iter().filter(|(journal, _)| journal.id().contains(wanted)).cloned().collect()
    }

    pub fn ids(&self) -> Vec<String> {
        self.matching("").iter().map(|(journal, _)| journal.id().into()).collect()
    }

    pub fn states(&self, wanted: &str) -> Vec<RunState> {
        self.matching(wanted).iter().map(|(journal, _)| journal.state.borrow().clone()).collect()
    }

    /// Pauses the runs whose id contains `wanted`, and returns how many they were.
    pub fn stop(&self, wanted: &str) -> usize {
        self.matching(wanted).iter().map(|(_, cancel)| cancel.cancel()).count()
    }

    pub fn note_detached(&self, run: &str) {
        for (journal, _) in self.matching(run) {
            journal.state.borrow_mut().is_detached = true;
            super::report::show_progress(&journal.host.borrow(), &journal.state.borrow());
        }
    }

    /// Steers the steps at work, or with none those that come next, and returns their labels.
    pub fn steer_all(&self, run: &str, words: &str) -> Vec<String> {
        let mut labels = Vec::new();
        for (journal, _) in self.matching(run) {
            let state = journal.state.borrow().clone();
            let is_due = |&(_, (planned, step)): &(usize, (&RouteStep, &StepState))| {
                step.can_be_steered() && planned.inputs.iter().all(|&input| !state.steps[input].can_be_steered())
            };
            for (at, (planned, _)) in state.each_step().enumerate().filter(is_due) {
                journal.of_step(at).note(RunEvent::Steered { text: words.into(), is_instruction: true });
                labels.push(planned.label());
            }
        }
        labels
    }

    /// `step` is an id, or an agent that only one open step has. Returns that step's label.
    pub fn steer(&self, run: &str, step: &str, words: String) -> Result<String, SteerError> {
        let runs = self.matching(run);
        let mut open = Vec::new();
        for (journal, _) in &runs {
            let state = journal.state.borrow();
            let listening = state.each_step().enumerate().filter(|(_, (_, step))| step.can_be_steered());
            open.extend(listening.map(|(at, (planned, _))| OpenStep {
                journal,
                at,
                id: planned.id.clone(),
                agent: planned.agent.clone(),
            }));
        }
        let by_id = open.iter().any(|it| it.id == step);
        let fitting: Vec<_> = open.iter().filter(|it| if by_id { it.id == step } else { it.agent == step }).collect();
        let ids = || open.iter().map(|it| it.id.as_str());
        let wanted = text::one_line(step, 60);
        match fitting[..] {
            [OpenStep { journal, at, id, agent }] => {
                journal.of_step(*at).note(RunEvent::Steered { text: words, is_instruction: true });
                Ok(format!("{id} ({agent})"))
            }
            [] if open.is_empty() => Err(SteerError::NoRun),
            [] => Err(SteerError::NoStep {
                suggestion: text::did_you_mean(step, ids()),
                open: text::short_list(ids(), 12),
                wanted,
            }),
            _ => {
                let names = fitting.iter().map(|it| format!("{} {}", it.journal.id(), it.id));
                Err(SteerError::Several(wanted, text::short_list(names, 8)))
            }
        }
    }
}
