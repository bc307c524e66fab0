//! Verdicts, doubts and choices in words, for the result and for screens.

use super::event::Grounds;
use super::state::{RunState, StepState};
use crate::base::text;
use crate::features::routes::plan::RouteStep;
use crate::features::routes::step::Status;
use crate::features::routes::step::verdict::Verdict;

fn name_of(verdict: Option<Verdict>) -> &'static str {
    verdict.map_or("none", Verdict::name)
}

/// The reviewers that have finished a look.
fn reviews(run: &RunState) -> impl Iterator<Item = (&RouteStep, &StepState)> {
    run.each_step().filter(|(planned, step)| planned.is_review && (step.status == Status::Complete || step.recalls > 0))
}

/// A step's latest verdict. An approval does not count while a fix round has the work under way again.
pub fn of_step(step: &StepState) -> Option<Verdict> {
    step.review.verdict.filter(|&verdict| verdict == Verdict::Changes || step.status == Status::Complete)
}

/// The worst of the run's verdicts, where a missing one is worse than an approval. The outer nothing is for a run without any review.
pub fn overall(run: &RunState) -> Option<Option<Verdict>> {
    let verdicts: Vec<_> = reviews(run).map(|(_, step)| of_step(step)).collect();
    [Some(Verdict::Changes), None, Some(Verdict::Approve)].into_iter().find(|it| verdicts.contains(it))
}

pub fn in_a_word(run: &RunState) -> Option<String> {
    overall(run).map(|verdict| format!("verdict: {}", name_of(verdict)))
}

/// Such as "Verdict: approve, from check (reviewer) after 1 fix round."
pub fn sentence(run: &RunState) -> Option<String> {
    let describe = |(planned, step): (&RouteStep, &StepState)| {
        let rounds = step.review.rounds as usize;
        let after = (rounds > 0).then(|| format!(" after {}", text::count(rounds, "fix round")));
        let overruled = if step.review.was_overruled { ", which the user has overruled" } else { "" };
        format!("{}, from {}{}{overruled}", name_of(of_step(step)), planned.label(), after.unwrap_or_default())
    };
    let mut reviews: Vec<_> = reviews(run).collect();
    reviews.sort_by_key(|(_, step)| of_step(step).map_or(1, |verdict| if verdict == Verdict::Changes { 0 } else { 2 }));
    let verdicts: Vec<String> = reviews.into_iter().map(describe).collect();
    (!verdicts.is_empty()).then(|| format!("Verdict: {}.", verdicts.join("; ")))
}

/// A step's status, or for a reviewer that is done, its verdict.
pub fn outcome_of(planned: &RouteStep, step: &StepState) -> String {
    outcome(step.status, planned.is_review.then(|| of_step(step)), step.doubts.len())
}

/// `review` is nothing for a step that is no reviewer.
pub fn outcome(status: Status, review: Option<Option<Verdict>>, doubts: usize) -> String {
    match (status, review) {
        (Status::Complete, Some(verdict)) => format!("verdict: {}", name_of(verdict)),
        (Status::Complete, None) if doubts > 0 => format!("complete, with {}", text::count(doubts, "doubt")),
        _ => status.to_string(),
    }
}

/// Which attempt this picker has chosen, and why.
pub fn choice(run: &RunState, picker: usize) -> Option<String> {
    let choice = run.steps[picker].choice?;
    let grounds = match choice.grounds {
        _ if choice.was_swapped_in => "the user has swapped it in",
        Grounds::OnlyOneThatPassed => "no other attempt has passed",
        Grounds::OnlyOneWithoutDoubts => "the others that passed have doubts",
        Grounds::AllAlike => "the best attempts have made the very same change",
        Grounds::Picked => "a reviewer has picked it from the diffs alone",
        Grounds::Smallest => "the reviewer has named none, and it is the smallest change",
    };
    Some(format!("{} is chosen, because {grounds}.", run.header.route.steps[choice.winner].id))
}
