//! What to do next in a graph of steps. Pure.

use crate::route::RouteStep;
use crate::step::Status;

pub enum Next {
    Start(usize),
    Skip { step: usize, because_of: usize },
}

/// The first step in plan order that can start or must be skipped. Nothing while all must wait.
pub fn next(steps: &[RouteStep], statuses: &[Status], max_concurrency: usize) -> Option<Next> {
    let running = || steps.iter().zip(statuses).filter(|(_, status)| **status == Status::Running);
    let has_room = running().count() < max_concurrency;
    // A second writer would only wait for the tree, and keep a reader from its place meanwhile.
    let writer_is_running = running().any(|(step, _)| step.rights.is_writer());
    let has_ended_badly =
        |input: &&usize| !matches!(statuses[**input], Status::Pending | Status::Running | Status::Complete);

    steps.iter().enumerate().filter(|(at, _)| statuses[*at] == Status::Pending).find_map(|(at, step)| {
        let is_ready = step.inputs.iter().all(|&input| statuses[input] == Status::Complete);
        match step.inputs.iter().find(has_ended_badly) {
            Some(&because_of) => Some(Next::Skip { step: at, because_of }),
            None => {
                (is_ready && has_room && !(writer_is_running && step.rights.is_writer())).then_some(Next::Start(at))
            }
        }
    })
}
