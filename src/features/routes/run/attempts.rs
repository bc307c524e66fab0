//! Choosing among the attempts at one step, and letting them take turns where there are no worktrees.

use super::Run;
use super::diffs::MOST_DIFF_BYTES;
use super::event::{Grounds, Move, RunEvent};
use super::state::RunState;
use crate::base::{path, sha256, text};
use crate::features::routes::step::briefing::{self, Briefing, section};
use crate::features::routes::step::final_message::declarations;
use crate::features::routes::step::proof::Requirements;
use crate::features::routes::step::{Ending, Status, StepEvent};
use crate::features::workspace::Failure;

/// The attempts that are left once checks and doubts have had their say, or the one that has won by them.
fn shortlist(state: &RunState, attempts: &[usize]) -> Result<Vec<usize>, (usize, Grounds)> {
    let has_passed = |&at: &usize| state.steps[at].is_finished && state.steps[at].status == Status::Running;
    let passed: Vec<usize> = attempts.iter().copied().filter(has_passed).collect();
    let undoubted: Vec<usize> = passed.iter().copied().filter(|&at| state.steps[at].doubts.is_empty()).collect();
    match (&passed[..], &undoubted[..]) {
        (&[only], _) => return Err((only, Grounds::OnlyOneThatPassed)),
        (_, &[only]) => return Err((only, Grounds::OnlyOneWithoutDoubts)),
        _ => {}
    }
    let mut distinct: Vec<usize> = Vec::new();
    for at in if undoubted.is_empty() { passed } else { undoubted } {
        if distinct.iter().all(|&other| state.work_anywhere(other).work != state.work_anywhere(at).work) {
            distinct.push(at);
        }
    }
    if let [only] = distinct[..] { Err((only, Grounds::AllAlike)) } else { Ok(distinct) }
}

impl Run<'_> {
    /// A picker's whole work. It asks its model only if checks and doubts leave several attempts.
    pub(super) async fn pick(&self, at: usize) -> Ending {
        let attempts = &self.route.steps[at].inputs;
        if self.journal.state.borrow().steps[at].choice.is_some() {
            return Ending::complete();
        }
        let shortlist = shortlist(&self.journal.state.borrow(), attempts);
        let (winner, grounds) = match shortlist {
            Err(choice) => choice,
            Ok(candidates) => match self.ask_picker(at, &candidates).await {
                Ok(choice) => choice,
                Err(ending) => return ending,
            },
        };
        if let Err(failure) = self.journal.of_step(at).record(RunEvent::Chosen { winner, grounds }).await {
            return failure.into();
        }
        // The store has the work of the others, and the winner's is about to be merged.
        for &attempt in attempts {
            self.remove_patch(attempt).await;
            let worktree = self.journal.state.borrow().steps[attempt].worktree.clone();
            if let (Some(folder), true) = (worktree, attempt != winner) {
                self.workspace.discard_worktree(path::file_name(&folder)).await.ok();
            }
        }
        Ending::complete()
    }

    /// The name under which the picker knows an attempt. It tells nothing of its number, and so nothing of its model.
    fn letter_of(&self, attempt: usize) -> char {
        let lot = |at: usize| sha256(&format!("{} {at}", self.id));
        let place = self.route.rivals_of(attempt).filter(|&rival| lot(rival) < lot(attempt)).count();
        char::from(b'A' + place as u8)
    }

    async fn ask_picker(&self, at: usize, candidates: &[usize]) -> Result<(usize, Grounds), Ending> {
        let planned = &self.route.steps[at];
        let size = |&attempt: &usize| {
            self.journal.state.borrow().work_anywhere(attempt).changes.lines.values().flatten().sum::<u64>()
        };
        let smallest = candidates.iter().copied().min_by_key(size);
        let smallest = smallest.ok_or_else(|| Ending::unfinished(Status::Skipped, "no attempt has passed"))?;
        let agent =
            self.job.staff.steps.get(&at).ok_or_else(|| Ending::unfinished(Status::Failed, "it has no agent"))?;
        let observer = self.journal.of_step(at);
        let place = self.place_for_picker(at).await?;
        let context = self.context(at, place.as_ref(), &observer);

        let mut candidates = candidates.to_vec();
        candidates.sort_by_key(|&attempt| self.letter_of(attempt));
        let mut to_judge = Vec::new();
        for &attempt in &candidates {
            let work = self.journal.state.borrow().work_anywhere(attempt).work;
            let diff = self.diff_for(&context, &work, MOST_DIFF_BYTES / candidates.len()).await;
            let state = self.journal.state.borrow();
            let doubts: String =
                state.steps[attempt].doubts.iter().map(|it| format!("A doubt: {}.\n", it.describe())).collect();
            let diff = if diff.is_empty() { "It has changed nothing." } else { &diff };
            to_judge.extend(section(&format!("Candidate {}", self.letter_of(attempt)), &(doubts + diff)));
        }
        let task = text::fill(include_str!("prompts/pick.md"), &[("task", &planned.task)]);
        let briefing = Briefing {
            overall_task: &self.route.task,
            own_task: &task,
            instructions: &self.instructions_for(at),
            for_role: &to_judge,
            max_tool_calls: planned.limits.max_tool_calls,
            ..Briefing::default()
        };
        let opening = briefing::opening(self.job.conversation, briefing);
        let step = self.step(at, at.to_string(), context, planned, agent, Requirements::default());
        let (ending, _) = step.run(opening, self.take_progress(at), self.job.cancel).await;
        if ending.status != Status::Complete {
            return Err(ending);
        }
        let answer = self.journal.state.borrow().steps[at].final_message().text;
        let named = declarations(&answer, "pick").last().unwrap_or_default();
        let is_named = |&attempt: &usize| {
            let mut words =
                named.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.eq_ignore_ascii_case("candidate"));
            words
                .find(|word| !word.is_empty())
                .is_some_and(|word| word.eq_ignore_ascii_case(&self.letter_of(attempt).to_string()))
        };
        Ok(candidates.into_iter().find(is_named).map_or((smallest, Grounds::Smallest), |it| (it, Grounds::Picked)))
    }

    /// One attempt's turn in the main tree, which it leaves as it found it. Nothing if it has passed.
    pub(super) async fn attempt_in_turn(&self, at: usize) -> Option<Status> {
        let _turn = match self.writers_turn(at).await {
            Ok(turn) => turn,
            Err(ending) => return Some(self.end(at, ending).await),
        };
        // Once it has won, it is only its merge that is left.
        if self.journal.state.borrow().choice_of(at).is_some() {
            self.journal.of_step(at).note(RunEvent::Finished);
            return None;
        }
        for rival in self.route.rivals_of(at) {
            if let Err(failure) = self.set_attempt_aside(rival).await {
                let label = self.route.steps[rival].label();
                let problem = format!("the tree still holds the work of {label}, because {failure}");
                return Some(self.end(at, Ending::unfinished(Status::Failed, problem)).await);
            }
        }
        let observer = self.journal.of_step(at);
        let is_finished = self.replays.borrow()[at].is_finished;
        let ending = if is_finished { Ending::complete() } else { self.work_in_main_tree(at).await };
        if !ending.changes.unpinned.is_empty() {
            let files = ending.changes.list_unpinned(10);
            let label = self.route.steps[at].label();
            self.warn(
                at,
                format!("While {label} ran, it or someone else changed {files}. That stays, whichever attempt wins."),
            );
        }
        match ending.status {
            Status::Complete => observer.note(RunEvent::Finished),
            _ => observer.note(StepEvent::Ended(ending.clone())),
        }
        match (self.set_attempt_aside(at).await, ending.status) {
            (Ok(()), Status::Complete) => None,
            (Ok(()), status) => Some(status),
            (Err(failure), status) => {
                let problem = format!("its work could not be taken out of the tree again, because {failure}");
                let changes = if status == Status::Complete { ending.changes } else { Default::default() };
                Some(self.end(at, Ending { changes, ..Ending::unfinished(Status::Failed, problem) }).await)
            }
        }
    }

    async fn set_attempt_aside(&self, at: usize) -> Result<(), Failure> {
        let has_work = !self.journal.state.borrow().work_of(at).is_empty();
        if has_work { self.move_out(at, Move::Aside).await } else { Ok(()) }
    }

    /// Brings the winner of attempts that took turns into the main tree again.
    pub(super) async fn put_winner_back(&self, at: usize) -> Ending {
        let _turn = match self.writers_turn(at).await {
            Ok(turn) => turn,
            Err(ending) => return ending,
        };
        if !self.journal.state.borrow().steps[at].is_taken_back {
            return Ending::complete();
        }
        self.put_back(at, false).await.map_or_else(Ending::from, |()| Ending::complete())
    }
}
