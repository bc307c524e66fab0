//! Where each step of a stored run has stopped.

use std::collections::BTreeSet;

use super::journal::Line;
use crate::features::routes::step::{Event, Progress};
use crate::features::workspace::patch::Patch;
use crate::features::workspace::worktree::Origin;

/// One agent's work so far: a step's, or that of the resolver of its conflict.
#[derive(Default)]
pub struct Attempt {
    pub progress: Progress,
    /// Its worktree, while there may be work in it.
    pub place: Option<(String, Origin)>,
    /// The files there that it has edited.
    pub edited: BTreeSet<String>,
}

#[derive(Default)]
pub struct Replay {
    pub own: Attempt,
    /// The worktree that it had last, which may outlive its merge.
    pub last_place: Option<(String, Origin)>,
    /// Whether it only waits for its merge.
    pub is_finished: bool,
    pub merge: Merge,
    pub resolver: Attempt,
    /// The trees of the conflict that `resolver` has worked on.
    pub sides: [String; 3],
    has_unmerged_work: bool,
    /// Whether it has had its worktree since the run was last taken up.
    has_entered: bool,
    /// Whether its next `Changed` only returns work that it has told of before.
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

impl Attempt {
    fn apply(&mut self, event: &Event) {
        match event {
            Event::Isolated { worktree, origin, .. } => self.place = Some((worktree.clone(), origin.clone())),
            Event::Editing { file, .. } => drop(self.edited.insert(file.clone())),
            _ => {}
        }
        self.progress.replay(event);
    }
}

impl Replay {
    pub fn of_steps(count: usize, lines: &[Line]) -> Vec<Self> {
        let mut steps: Vec<Self> = (0..count).map(|_| Self::default()).collect();
        for line in lines {
            match line {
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

    fn interrupt(&mut self) {
        self.own.progress.interrupt();
        self.resolver.progress.interrupt();
        self.has_entered = false;
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Resolver { event } => return self.resolver.apply(event),
            Event::Moving { .. } => self.is_moving = true,
            Event::NotMoved => self.is_moving = false,
            Event::Changed { .. } if self.is_moving => return self.is_moving = false,
            Event::TakenBack { .. } => {
                let own = Attempt { place: None, ..std::mem::take(&mut self.own) };
                *self = Self { own, ..Self::default() };
            }
            Event::Changed { patch } if self.is_finished => return self.merge = Merge::Done(patch.clone()),
            Event::Isolated { worktree, origin, .. } => {
                (self.has_entered, self.has_unmerged_work) = (true, false);
                self.last_place = Some((worktree.clone(), origin.clone()));
            }
            Event::Finished => self.is_finished = true,
            Event::Continued => self.is_finished = false,
            Event::Merging { patch } => self.merge = Merge::Begun(patch.clone()),
            Event::Conflict { sides, .. } => {
                self.merge = Merge::NotBegun;
                if *sides != self.sides {
                    (self.sides, self.resolver) = (sides.clone(), Attempt::default());
                }
            }
            Event::Unmerged(_) => self.has_unmerged_work = true,
            Event::Ended(_) if self.has_entered => {
                self.own.place.take_if(|_| !self.has_unmerged_work);
            }
            _ => {}
        }
        self.own.apply(event);
    }
}
