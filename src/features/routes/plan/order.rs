//! Which steps come before which.

use super::RouteStep;
use crate::base::ids::StepId;

pub struct Order {
    /// Plan order, but each step after its inputs.
    pub steps: Vec<usize>,
    /// For each step, a bit for each one that it waits for, however indirectly. A plan has 64 steps at most.
    earlier: Vec<u64>,
    writers: Vec<usize>,
    /// For each attempt, the step that it is an attempt at.
    attempted: Vec<Option<StepId>>,
}

impl Order {
    pub fn new(steps: &[RouteStep]) -> Self {
        let writers = (0..steps.len()).filter(|&at| steps[at].rights.is_writer()).collect();
        let attempted = steps.iter().map(|step| step.attempt_of().cloned()).collect();
        let mut order = Self { steps: Vec::new(), earlier: vec![0; steps.len()], writers, attempted };
        let is_next = |at: usize, placed: &[usize]| {
            !placed.contains(&at) && steps[at].inputs.iter().all(|input| placed.contains(input))
        };
        while let Some(at) = (0..steps.len()).find(|&at| is_next(at, &order.steps)) {
            order.earlier[at] = steps[at].inputs.iter().fold(0, |all, &input| all | order.earlier[input] | 1 << input);
            order.steps.push(at);
        }
        order
    }

    /// Whether two steps may run at the same time.
    pub fn are_apart(&self, a: usize, b: usize) -> bool {
        a != b && !self.waits_for(a, b) && !self.waits_for(b, a)
    }

    pub fn waits_for(&self, step: usize, other: usize) -> bool {
        self.earlier[step] >> other & 1 == 1
    }

    pub fn writers(&self) -> impl Iterator<Item = usize> {
        self.writers.iter().copied()
    }

    pub fn writers_before(&self, at: usize) -> impl Iterator<Item = usize> {
        self.writers().filter(move |&writer| self.waits_for(at, writer))
    }

    /// Attempts at one step do not count for each other, since only one of them is merged.
    pub fn writes_beside_others(&self, at: usize) -> bool {
        let is_rival = |other: usize| self.attempted[at].is_some() && self.attempted[at] == self.attempted[other];
        self.writers.contains(&at) && self.writers().any(|other| self.are_apart(at, other) && !is_rival(other))
    }
}
