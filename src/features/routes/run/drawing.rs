//! A run as a graph of boxes and arrows, from its state or from the stored details of its result.

use super::state::RunState;
use super::{screens, verdicts};
use crate::base::text;
use crate::view::Mark;
use crate::view::digest::dotted;
use crate::view::graph::{Graph, Node};

/// Other steps are named by their position.
pub struct DrawnStep<'a> {
    pub id: &'a str,
    pub agent: &'a str,
    pub mark: Mark,
    pub outcome: String,
    pub after: Vec<usize>,
    /// How often its findings have gone back.
    pub fix_rounds: usize,
    /// The writers that they went to.
    pub sent_back: Vec<usize>,
    pub attempt_of: Option<&'a str>,
    pub is_chosen: bool,
}

pub fn of_run(run: &RunState) -> Graph {
    let drawn = run.each_step().enumerate().map(|(at, (planned, step))| DrawnStep {
        id: planned.id.as_str(),
        agent: &planned.agent,
        mark: screens::mark_of(step),
        outcome: verdicts::outcome_of(planned, step),
        after: planned.inputs.clone(),
        fix_rounds: step.review.rounds as usize,
        sent_back: step.review.sent_back.iter().copied().collect(),
        attempt_of: planned.attempt_of().map(|id| id.as_str()),
        is_chosen: run.choice_of(at).is_some_and(|choice| choice.winner == at),
    });
    of_steps(&drawn.collect::<Vec<_>>())
}

pub fn of_steps(steps: &[DrawnStep]) -> Graph {
    let node = |step: &DrawnStep| {
        let is_decided = steps.iter().any(|other| other.is_chosen && other.attempt_of == step.attempt_of);
        let role = match step.attempt_of {
            Some(_) if step.is_chosen => "chosen".into(),
            Some(_) => "attempt".into(),
            None if step.fix_rounds > 0 => text::count(step.fix_rounds, "fix round"),
            None => String::new(),
        };
        Node {
            mark: step.mark,
            label: step.id.into(),
            state: step.outcome.clone(),
            note: dotted([role.as_str(), step.agent]),
            after: step.after.clone(),
            returns_to: step.sent_back.clone(),
            is_unused: is_decided && !step.is_chosen,
        }
    };
    Graph::new(steps.iter().map(node).collect())
}
