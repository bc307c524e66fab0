//! Where each step of a stored run has stopped.

use std::collections::BTreeSet;

use super::event::{Event, RunEvent};
use super::journal::{Line, Record};
use crate::features::routes::step::{Progress, StepEvent};
use crate::features::workspace::patch::Patch;
use crate::features::workspace::worktree::Origin;

/// One agent's work so far: a step's, or that of the resolver of its conflict.
#[derive(Default)]
pub struct Effort {
    pub progress: Progress,
    /// The folder and origin of the agent's worktree, while there may be work in it.
    pub place: Option<(String, Origin)>,
    /// The files that the agent has edited in its worktree.
    pub edited: BTreeSet<String>,
}

#[derive(Default)]
pub struct Replay {
    pub own: Effort,
    /// The step's latest worktree, which may outlive its merge.
    pub last_place: Option<(String, Origin)>,
    /// Whether it only waits for its merge.
    pub is_finished: bool,
    pub merge: Merge,
    pub resolver: Effort,
    /// The trees of the conflict that `resolver` has worked on.
    pub sides: [String; 3],
    has_unmerged_work: bool,
    /// Whether the step has entered its worktree since the last resume.
    has_entered: bool,
    /// Whether the step's next `Changed` only puts back work that was journaled before.
    is_moving: bool,
}

#[derive(Clone, Default)]
pub enum Merge {
    #[default]
    NotBegun,
    /// The main tree may have the work already.
    Begun(Patch),
    Done(Patch),
}

impl Effort {
    fn apply(&mut self, event: &Event) {
        match event {
            Event::Step(event) => {
                if let StepEvent::Editing { file, .. } = event {
                    self.edited.insert(file.clone());
                }
                self.progress.replay(event);
            }
            Event::Run(RunEvent::Isolated { worktree, origin, .. }) => {
                self.place = Some((worktree.clone(), origin.clone()))
            }
            Event::Run(RunEvent::TakenBack { problem, .. }) => self.progress.note_taken_back(problem),
            Event::Run(
                RunEvent::Waiting
                | RunEvent::LimitRaised { .. }
                | RunEvent::Recalled { .. }
                | RunEvent::Steered { .. }
                | RunEvent::NotIsolated { .. }
                | RunEvent::Finished
                | RunEvent::Relocating { .. }
                | RunEvent::Merging { .. }
                | RunEvent::Conflict { .. }
                | RunEvent::Resolver { .. }
                | RunEvent::Unmerged(_)
                | RunEvent::Warning { .. }
                | RunEvent::Rechecked(_)
                | RunEvent::Moving { .. }
                | RunEvent::NotMoved
                | RunEvent::Undoing { .. }
                | RunEvent::SetAside { .. }
                | RunEvent::Examining
                | RunEvent::Recounted { .. }
                | RunEvent::Doubted { .. }
                | RunEvent::FixRound { .. }
                | RunEvent::Accepted
                | RunEvent::Chosen { .. }
                | RunEvent::BeganOn { .. }
                | RunEvent::Holding { .. }
                | RunEvent::Held
                | RunEvent::Dropped
                | RunEvent::NotUndone
                | RunEvent::Undone { .. },
            ) => {}
        }
    }
}

impl Replay {
    pub fn of_steps(count: usize, lines: &[Line]) -> Vec<Self> {
        let mut steps: Vec<Self> = (0..count).map(|_| Self::default()).collect();
        for line in lines {
            match line {
                Line::Record(Record { event: Event::Run(RunEvent::FixRound { recalled, .. }), .. }) => {
                    recalled.iter().for_each(|&at| steps.get_mut(at).into_iter().for_each(Self::recall))
                }
                Line::Record(record) => {
                    steps.get_mut(record.step).into_iter().for_each(|step| step.apply(&record.event))
                }
                Line::Mark(_) => {}
                Line::Resumption(_) => steps.iter_mut().for_each(Self::interrupt),
            }
        }
        steps.iter_mut().for_each(Self::interrupt);
        steps
    }

    /// A fix round keeps the step's conversation, and nothing of its last merge.
    pub fn recall(&mut self) {
        let mut progress = std::mem::take(&mut self.own.progress);
        progress.is_recalled = true;
        let own = Effort { progress, ..Effort::default() };
        *self = Self { own, last_place: self.last_place.take(), ..Self::default() };
    }

    fn interrupt(&mut self) {
        self.own.progress.interrupt();
        self.resolver.progress.interrupt();
        self.has_entered = false;
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Run(event) => self.apply_run_event(event),
            // A move or a merge only brings in work that the step has already made, so its progress stays as it is.
            Event::Step(StepEvent::Changed { .. }) if self.is_moving => {
                self.is_moving = false;
                return;
            }
            Event::Step(StepEvent::Changed { patch }) if self.is_finished => {
                self.merge = Merge::Done(patch.clone());
                return;
            }
            Event::Step(StepEvent::Continued) => self.is_finished = false,
            Event::Step(StepEvent::Ended(_)) => {
                if self.has_entered && !self.has_unmerged_work {
                    self.own.place = None;
                }
            }
            Event::Step(
                StepEvent::Started { .. }
                | StepEvent::Summarized { .. }
                | StepEvent::Rebudgeted { .. }
                | StepEvent::Reply { .. }
                | StepEvent::Retry { .. }
                | StepEvent::Queued { .. }
                | StepEvent::Sent
                | StepEvent::Wasted { .. }
                | StepEvent::PicturesLeftOut { .. }
                | StepEvent::Exhausted { .. }
                | StepEvent::Refused { .. }
                | StepEvent::Call { .. }
                | StepEvent::Editing { .. }
                | StepEvent::Result { .. }
                | StepEvent::Remembered { .. }
                | StepEvent::Changed { .. }
                | StepEvent::Unpinned { .. }
                | StepEvent::GitChanged { .. }
                | StepEvent::Unrecorded { .. }
                | StepEvent::Compared { .. }
                | StepEvent::Told { .. }
                | StepEvent::Reached { .. }
                | StepEvent::SentBack { .. }
                | StepEvent::Checking { .. }
                | StepEvent::Checked { .. }
                | StepEvent::Cited { .. },
            ) => {}
        }
        self.own.apply(event);
    }

    fn apply_run_event(&mut self, event: &RunEvent) {
        match event {
            RunEvent::Resolver { event } => self.resolver.apply(event),
            RunEvent::Moving { .. } => self.is_moving = true,
            RunEvent::NotMoved | RunEvent::SetAside { .. } => self.is_moving = false,
            RunEvent::TakenBack { .. } => {
                let own = Effort { place: None, ..std::mem::take(&mut self.own) };
                *self = Self { own, ..Self::default() };
            }
            RunEvent::Isolated { worktree, origin, .. } => {
                self.has_entered = true;
                self.has_unmerged_work = false;
                self.last_place = Some((worktree.clone(), origin.clone()));
            }
            RunEvent::Finished => self.is_finished = true,
            RunEvent::Merging { patch } => self.merge = Merge::Begun(patch.clone()),
            RunEvent::Conflict { sides, .. } => {
                self.merge = Merge::NotBegun;
                if *sides != self.sides {
                    self.sides.clone_from(sides);
                    self.resolver = Effort::default();
                }
            }
            RunEvent::Unmerged(_) => self.has_unmerged_work = true,
            RunEvent::Waiting
            | RunEvent::LimitRaised { .. }
            | RunEvent::Recalled { .. }
            | RunEvent::Steered { .. }
            | RunEvent::NotIsolated { .. }
            | RunEvent::Relocating { .. }
            | RunEvent::Warning { .. }
            | RunEvent::Rechecked(_)
            | RunEvent::Undoing { .. }
            | RunEvent::Examining
            | RunEvent::Recounted { .. }
            | RunEvent::Doubted { .. }
            | RunEvent::FixRound { .. }
            | RunEvent::Accepted
            | RunEvent::Chosen { .. }
            | RunEvent::BeganOn { .. }
            | RunEvent::Holding { .. }
            | RunEvent::Held
            | RunEvent::Dropped
            | RunEvent::NotUndone
            | RunEvent::Undone { .. } => {}
        }
    }
}
