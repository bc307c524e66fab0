//! What a reviewer is given to judge, and the messages of a fix round.

use std::collections::BTreeSet;

use super::Run;
use super::diffs::MOST_DIFF_BYTES;
use super::observed::as_claim;
use crate::base::text;
use crate::features::routes::step::StepContext;
use crate::features::routes::step::briefing::{self, section};
use crate::features::routes::step::verdict::Verdict;
use crate::features::workspace::patch::Patches;
use crate::host::message::Block;

impl Run<'_> {
    /// Whether a fix round could have this step go on.
    pub(super) fn may_be_recalled(&self, at: usize) -> bool {
        let steps = &self.route.steps;
        let is_reviewed = || (0..steps.len()).any(|later| steps[later].is_review && self.order.waits_for(later, at));
        (steps[at].rights.is_writer() && is_reviewed())
            || (steps[at].is_review && self.order.writers_before(at).next().is_some())
    }

    /// The part of a reviewer's first message that no other step gets.
    pub(super) async fn to_review<O>(&self, at: usize, context: &StepContext<'_, O>) -> Vec<Block> {
        let changes = section("The changes to review", &self.unseen_changes(at, context).await);
        let writers = self.journal.state.borrow().writers_reviewed_by(at);
        let task_of = |&writer: &usize| {
            let planned = &self.route.steps[writer];
            let task = Some(planned.task.as_str()).filter(|task| *task != self.route.task)?;
            section(&format!("What {} was asked to do", planned.label()), task)
        };
        writers.iter().filter_map(task_of).chain(changes).chain(briefing::verdict_section()).collect()
    }

    /// The message with which a fix round calls a step back.
    pub(super) async fn recall_message<O>(&self, at: usize, context: &StepContext<'_, O>) -> Vec<Block> {
        let mut blocks = Vec::from_iter(briefing::instructions_section(&self.instructions_for(at)));
        let limit = self.route.steps[at].limits.max_tool_calls.to_string();
        let request = |prompt| section("What to do now", &text::fill(prompt, &[("limit", &limit)]));
        let findings = self.findings_on(at);
        let has_findings = !findings.is_empty();
        for (reviewer, mut text) in findings {
            context.withhold_from(&mut text).await;
            blocks.extend(section(&format!("Findings of {}", self.route.steps[reviewer].label()), &text));
        }
        if self.route.steps[at].is_review {
            let writers = self.journal.state.borrow().steps[at].review.writers.clone();
            blocks.extend(self.handoffs(&writers, context).await.iter().filter_map(briefing::Handoff::section));
            let since = Some(self.unseen_changes(at, context).await).filter(|since| !since.is_empty());
            blocks.extend(section("What has changed since your last look", since.as_deref().unwrap_or("Nothing.")));
            blocks.extend(request(include_str!("prompts/look_again.md")));
        }
        if has_findings || !self.route.steps[at].is_review {
            blocks.extend(request(include_str!("prompts/fix.md")));
        }
        blocks
    }

    /// A reviewer that has approved need not be paid to see that nothing has changed.
    pub(super) fn has_nothing_new_for(&self, at: usize) -> bool {
        let state = self.journal.state.borrow();
        let has_approved = state.steps[at].review.verdict == Some(Verdict::Approve);
        let is_unchanged =
            state.unrecorded.is_none() && self.unseen_work(at).is_empty() && self.unseen_unpinned(at).is_empty();
        has_approved && is_unchanged && self.findings_on(at).is_empty()
    }

    /// The open findings on a writer's work, each with its reviewer.
    fn findings_on(&self, writer: usize) -> Vec<(usize, String)> {
        let state = self.journal.state.borrow();
        let reviewers = state.objections().into_iter().filter(|it| it.writers.contains(&writer)).map(|it| it.reviewer);
        reviewers.filter_map(|at| Some((at, as_claim(state.steps[at].review.open_findings.as_ref()?)))).collect()
    }

    fn unseen_work(&self, reviewer: usize) -> Patches {
        let state = self.journal.state.borrow();
        state.steps[reviewer]
            .review
            .seen
            .reversed()
            .followed_by(&state.work_of_all(&state.writers_reviewed_by(reviewer)))
    }

    /// The files that a writer's generator or formatter may have changed, or else the user.
    fn unseen_unpinned(&self, reviewer: usize) -> String {
        let state = self.journal.state.borrow();
        let now = state.unpinned_of(&state.writers_reviewed_by(reviewer));
        let unseen = state.steps[reviewer].review.seen_unpinned.reversed().followed_by(&now);
        text::short_list(unseen.paths().collect::<BTreeSet<_>>(), 100)
    }

    /// The changes of the writers before a reviewer that it has not seen, with the doubts about them. Empty if there are none.
    async fn unseen_changes<O>(&self, at: usize, context: &StepContext<'_, O>) -> String {
        let diff = self.diff_for(context, &self.unseen_work(at), MOST_DIFF_BYTES).await;
        let state = self.journal.state.borrow();
        let writers = state.writers_reviewed_by(at);
        let doubts_of = |&writer: &usize| {
            let label = self.route.steps[writer].label();
            state.steps[writer].doubts.iter().map(move |doubt| format!("- {label}: {}.", doubt.describe()))
        };
        let doubts = writers.iter().flat_map(doubts_of).collect::<Vec<_>>().join("\n");
        let files = text::short_list(writers.iter().flat_map(|&writer| state.steps[writer].changes.files.keys()), 100);
        let without_diff = if diff.is_empty() && state.unrecorded.is_some() { files } else { String::new() };
        let parts = [
            (include_str!("prompts/doubts.md"), doubts),
            (include_str!("prompts/review_unpinned.md"), self.unseen_unpinned(at)),
            (include_str!("prompts/review_without_diff.md"), without_diff),
            (include_str!("prompts/review.md"), diff),
        ];
        let parts = parts.iter().filter(|(_, items)| !items.is_empty());
        parts.map(|(prompt, items)| text::fill(prompt, &[("items", items)])).collect::<Vec<_>>().join("\n\n")
    }

    /// What the user has told other steps. What they tell a step that is still to come is for that step.
    pub(super) fn instructions_for(&self, at: usize) -> String {
        let state = self.journal.state.borrow();
        let mut told: Vec<&str> =
            state.instructions.iter().filter(|it| it.step == at).map(|it| it.text.as_str()).collect();
        let revised = |change: &String| format!("- At the approval the user {change}.");
        let mut lines: Vec<String> = self.route.revisions.iter().map(revised).collect();
        for instruction in &state.instructions {
            let is_to_come =
                self.order.waits_for(instruction.step, at) && state.steps[instruction.step].started_at.is_none();
            if is_to_come || told.contains(&instruction.text.as_str()) {
                continue;
            }
            told.push(&instruction.text);
            let label = self.route.steps[instruction.step].label();
            lines.push(match &instruction.question {
                Some(question) => {
                    format!("- {label} asked: {}\n  {}", text::one_line(question, 1_000), instruction.text)
                }
                None => format!("- To {label}: {}", instruction.text),
            });
        }
        lines.join("\n")
    }
}
