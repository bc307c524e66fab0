//! How each line of a journal changes a run's state.

use super::reviews::Instruction;
use super::step::{Activity, Conflict};
use super::{RefusedCall, RunState, StepState};
use crate::features::routes::plan::Hold;
use crate::features::routes::run::event::{Event, Move, RunEvent, Unmerged};
use crate::features::routes::run::journal::{Line, Mark, Record, Resumption};
use crate::features::routes::run::schedule::Milestone;
use crate::features::routes::step::limits::Limit;
use crate::features::routes::step::proof::CheckStatus;
use crate::features::routes::step::{Ending, Status, StepEvent, Topic};
use crate::features::workspace::changes::Changes;
use crate::features::workspace::ledger::Part;
use crate::features::workspace::patch::{Patch, Patches};
use crate::host::message::Usage;
use crate::kernel::model::Amount;

/// Whose loop a `StepEvent` comes from.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Step,
    Resolver,
}

impl RunState {
    pub fn apply(&mut self, line: &Line) {
        match line {
            Line::Record(record) => self.apply_record(record),
            Line::Resumption(resumption) => self.resume(resumption),
            Line::Mark(Mark::Moved { at }) => self.pause_after_move(*at),
            Line::Mark(Mark::Pruned { .. }) => {
                self.is_pruned = true;
                self.patches = Patches::default();
                self.unrecorded = Some("the versions of its files were pruned from Chalin's cache".into());
            }
        }
    }

    fn pause_after_move(&mut self, at: u64) {
        let unchecked = [self.unchecked_steps(), self.reviewers_before_a_round()].concat();
        self.last_at = at;
        for (position, step) in self.steps.iter_mut().enumerate() {
            if !step.has_ended() || (step.status == Status::Complete && unchecked.contains(&position)) {
                step.status = Status::Paused;
                step.problem =
                    Some("the project's folder was moved or renamed; start Pi in its new place to go on".into());
                step.activity = None;
            }
        }
        let has_cut_a_writer = self.unended_writers().any(|(_, step)| step.worktree.is_none());
        self.changes.partial |= has_cut_a_writer;
    }

    fn resume(&mut self, Resumption { at, process, route, approval, resumed, tree }: &Resumption) {
        if self.status() == Status::Rejected {
            self.grant_more_rounds();
        }
        self.header.tree.clone_from(tree);
        self.header.process.clone_from(process);
        self.header.route.clone_from(route);
        self.header.approval.clone_from(approval);
        self.rested_ms += at.saturating_sub(self.last_at);
        self.last_at = *at;
        self.was_resumed = true;
        self.is_out_of_budget = false;
        self.waits_for_provider = false;
        self.is_taken_out = false;
        for (at, step) in self.steps.iter_mut().enumerate().filter(|(at, _)| resumed.contains(at)) {
            step.problem = None;
            step.active_at = None;
            if self.milestones.contains(&Milestone::Completed(at)) {
                step.status = Status::Complete;
            } else {
                step.status = Status::Pending;
                step.ended_at = None;
                step.activity = None;
                step.model = None;
            }
        }
    }

    fn apply_record(&mut self, record: &Record) {
        let Some(step) = self.steps.get_mut(record.step) else { return };
        self.ledger.now = record.at;
        if !may_come_at_rest(&record.event) {
            self.last_at = record.at;
            if let Some(since) = &mut step.active_at {
                step.worked_ms += record.at.saturating_sub(std::mem::replace(since, record.at));
            }
        }
        match &record.event {
            Event::Step(event) => self.apply_step_event(record.step, event, Author::Step),
            Event::Run(event) => self.apply_run_event(record.step, event),
        }
    }

    fn apply_step_event(&mut self, at: usize, event: &StepEvent, author: Author) {
        let step = &mut self.steps[at];
        match event {
            StepEvent::Reply { message, charge } => {
                match (author, &mut step.conflict) {
                    (Author::Step, _) => step.note_reply(message),
                    (Author::Resolver, Some(conflict)) => conflict.resolvers_reply = Some(message.clone()),
                    (Author::Resolver, None) => {}
                }
                self.note_spending(at, message.usage(), *charge);
            }
            StepEvent::Wasted { usage, charge } | StepEvent::Summarized { usage, charge, .. } => {
                self.note_spending(at, *usage, *charge)
            }
            StepEvent::Reached { limit } => self.is_out_of_budget |= *limit == Limit::Run,
            StepEvent::Told { topic, .. } => {
                self.is_out_of_budget |= *topic == Topic::LastTurn;
                if *topic == Topic::Steering {
                    step.unheard.clear();
                    step.was_conflict_answered |= author == Author::Resolver;
                }
                if author == Author::Step {
                    step.activity = Some(Activity::Thinking);
                }
            }
            StepEvent::Exhausted { fallback: None, .. } => self.waits_for_provider = true,
            StepEvent::Exhausted { fallback: Some(model), cause } => {
                step.fallbacks.push(format!("It went on with {model} from agents.fallbackModels, because {cause}"));
                if author == Author::Step {
                    step.model = Some(model.clone());
                }
            }
            StepEvent::PicturesLeftOut { pictures, .. } => step.pictures_left_out += pictures.len(),
            StepEvent::Retry { cause, delay_ms } => {
                step.activity = Some(Activity::Retrying { cause: cause.clone(), delay_ms: *delay_ms });
            }
            StepEvent::Queued { provider } => step.activity = Some(Activity::WaitingForProvider(provider.clone())),
            StepEvent::Sent => step.activity = Some(Activity::Thinking),

            // A resolver's requests count as its step's. Its calls, changes and ending do not.
            _ if author == Author::Resolver => {}

            StepEvent::Started { .. } | StepEvent::Continued => {
                step.status = Status::Running;
                step.activity = Some(Activity::Thinking);
                step.started_at.get_or_insert(self.last_at);
                step.active_at = Some(self.last_at);
                step.is_finished = false;
                step.is_taken_back = false;
            }
            StepEvent::Refused { description, refusal } => {
                step.refused.push(RefusedCall { description: description.clone(), refusal: refusal.clone() });
            }
            StepEvent::Call { id, description } => {
                // A pass says nothing about work that comes after it.
                for checks in [&mut step.checks, &mut step.rechecks] {
                    checks.retain(|_, check| check.status != CheckStatus::Passed);
                }
                step.note_call(id, description);
            }
            StepEvent::Result { exit_code, .. } => step.note_result(*exit_code),
            StepEvent::Remembered { outcomes, is_lesson } => {
                step.remembered.retain(|earlier| !outcomes.contains(earlier));
                step.remembered.extend(outcomes.iter().cloned());
                step.lessons += usize::from(*is_lesson);
            }
            StepEvent::Changed { patch } => self.note_change(at, patch),
            StepEvent::Unpinned { patch } => self.ledger.add(at, false, patch),
            StepEvent::GitChanged { commits, staged } => {
                self.commits.extend(commits.iter().cloned());
                self.staged.extend(staged.iter().cloned());
            }
            StepEvent::Unrecorded { cause } => self.unrecorded = Some(cause.clone()),
            StepEvent::Compared { changes, cause } => {
                if !changes.files.is_empty() {
                    self.unrecorded.get_or_insert_with(|| cause.clone());
                }
            }
            StepEvent::SentBack { .. } => step.activity = Some(Activity::Thinking),
            StepEvent::Checking { command } => step.activity = Some(Activity::Checking { command: command.clone() }),
            StepEvent::Checked { check, after_merge } => {
                let checks = if *after_merge { &mut step.rechecks } else { &mut step.checks };
                checks.insert(check.command.clone(), check.clone());
            }
            StepEvent::Cited { citations } => step.citations.clone_from(citations),
            StepEvent::Ended(ending) => self.note_ending(at, ending),
            StepEvent::Rebudgeted { .. } | StepEvent::Editing { .. } => {}
        }
    }

    fn apply_run_event(&mut self, at: usize, event: &RunEvent) {
        let step = &mut self.steps[at];
        match event {
            RunEvent::Waiting => step.activity = Some(Activity::WaitingForTree),
            RunEvent::LimitRaised { limit } => self.header.route.limit = *limit,
            RunEvent::Recalled { ids, stale } => {
                step.stale_records.clone_from(stale);
                self.recalled.extend(ids.iter().cloned());
            }
            RunEvent::Steered { text, is_instruction } => {
                step.unheard.push(text.clone());
                if *is_instruction {
                    let question = if step.status == Status::Blocked { step.problem.clone() } else { None };
                    self.instructions.push(Instruction { step: at, question, text: text.clone() });
                }
            }
            RunEvent::Isolated { worktree, tree, .. } => {
                step.worktree = Some(worktree.clone());
                step.main_tree.clone_from(tree);
                step.unmerged = None;
                step.is_taken_back = false;
            }
            RunEvent::NotIsolated { cause } => {
                self.not_isolated.insert(cause.clone());
            }
            RunEvent::Finished => {
                let is_unchosen = self.header.route.steps[at].attempt_of().is_some() && self.choice_of(at).is_none();
                let step = &mut self.steps[at];
                step.status = Status::Running;
                step.activity = Some(if is_unchosen { Activity::WaitingForChoice } else { Activity::WaitingForMerge });
                step.is_finished = true;
            }
            RunEvent::Relocating { relocations } => self.ledger.set_relocations(at, relocations),
            RunEvent::Merging { .. } => {}
            RunEvent::Conflict { files, .. } => {
                step.activity = Some(Activity::Resolving { files: files.clone() });
                let resolvers_reply = step.conflict.take().and_then(|earlier| earlier.resolvers_reply);
                step.conflict = Some(Conflict { files: files.clone(), resolvers_reply });
            }
            RunEvent::Resolver { event } => {
                step.has_had_resolver = true;
                if let Event::Step(event) = event.as_ref() {
                    self.apply_step_event(at, event, Author::Resolver);
                }
            }
            RunEvent::Unmerged(unmerged) => step.unmerged = Some(unmerged.clone()),
            RunEvent::Warning { text } => {
                if !step.warnings.contains(text) {
                    step.warnings.push(text.clone());
                }
            }
            RunEvent::Rechecked(ending) => {
                step.status = ending.status;
                step.problem.clone_from(&ending.problem);
                step.activity = None;
                if ending.status == Status::Complete {
                    self.milestones.push(Milestone::Rechecked(at));
                }
            }
            RunEvent::Moving { patch, way } => step.open_move = Some((patch.clone(), way.clone())),
            RunEvent::NotMoved => step.open_move = None,
            RunEvent::TakenBack { work, problem } => self.note_taken_back(at, work, problem),
            RunEvent::SetAside { work } => self.note_set_aside(at, work),
            RunEvent::Examining => step.activity = Some(Activity::Examining),
            RunEvent::Doubted { doubts } => step.doubts.clone_from(doubts),
            RunEvent::FixRound { reviewers, recalled } => self.note_fix_round(reviewers, recalled),
            RunEvent::Recounted { lines, of_run, restored } => {
                let changes = if *of_run { &mut self.changes } else { &mut step.changes };
                changes.lines.extend(lines.clone());
                for file in restored {
                    changes.files.remove(file);
                    changes.lines.remove(file);
                }
            }
            RunEvent::Accepted => self.note_accepted(),
            RunEvent::Chosen { winner, grounds } => self.note_chosen(at, *winner, *grounds),
            RunEvent::BeganOn { start } => self.start = Some(start.clone()),
            RunEvent::Holding { base } => self.held_base = Some(base.clone()),
            RunEvent::Held => {
                self.is_taken_out = true;
                self.ledger.hold_what_is_undone();
            }
            RunEvent::Dropped => self.ledger.drop_held(),
            RunEvent::Undoing { patch, part } => self.ledger.begun = Some((patch.clone(), part.clone())),
            RunEvent::NotUndone => self.ledger.begun = None,
            RunEvent::Undone { patch, part } => self.note_undone(patch, part.as_ref()),
        }
    }

    pub fn note_undone(&mut self, patch: &Patch, part: Option<&Part>) {
        match part.and_then(|part| part.swaps_in).filter(|&at| at < self.steps.len()) {
            Some(at) => {
                self.ledger.begun = None;
                self.note_swapped_in(at);
            }
            None => self.ledger.note_undone(patch, part),
        }
    }

    fn note_spending(&mut self, at: usize, usage: Usage, charge: Option<Amount>) {
        self.steps[at].usage += usage;
        self.spent = self.spent + charge.unwrap_or_else(|| Amount::of(usage));
    }

    fn note_ending(&mut self, at: usize, ending: &Ending) {
        let step = &mut self.steps[at];
        step.status = ending.status;
        step.problem.clone_from(&ending.problem);
        step.activity = None;
        step.ended_at = Some(self.last_at);
        step.active_at = None;
        step.was_blocked |= ending.status == Status::Blocked;
        step.changes.add(&ending.changes);
        self.changes.add(&ending.changes);
        if ending.status == Status::Complete {
            self.milestones.push(Milestone::Completed(at));
            if self.header.route.steps[at].is_review {
                self.note_review(at);
            }
        }
    }

    fn note_change(&mut self, at: usize, patch: &Patch) {
        self.patches.add(patch);
        self.ledger.add(at, true, patch);
        self.keep_holding();
        let step = &mut self.steps[at];
        let Some((_, Move::In { is_complete })) = step.open_move.take() else { return };
        step.is_taken_back = false;
        step.changes = step.unmerged.take().map(|work| work.changes).unwrap_or_default();
        self.changes.add(&step.changes);
        if is_complete {
            step.status = Status::Complete;
            step.problem = None;
            step.ended_at = Some(self.last_at);
            self.milestones.extend([Milestone::Completed(at), Milestone::Moved(at)]);
        }
    }

    fn note_taken_back(&mut self, at: usize, work: &Unmerged, problem: &str) {
        let step = &mut self.steps[at];
        step.status = Status::Failed;
        step.problem = Some(problem.into());
        step.activity = None;
        step.unmerged = Some(work.clone());
        step.is_taken_back = true;
        step.is_finished = false;
        step.open_move = None;
        if self.is_merged(at) {
            self.milestones.retain(|it| ![Milestone::Completed(at), Milestone::Rechecked(at)].contains(it));
            self.milestones.push(Milestone::Moved(at));
        }
        self.forget_work(at);
        self.keep_holding();
    }

    /// What a run merges into its held tree is not in the main tree.
    fn keep_holding(&mut self) {
        if self.header.route.hold == Hold::Apart {
            self.ledger.hold_all();
        }
    }

    /// For a step whose work is no longer among the run's changes.
    pub(super) fn forget_work(&mut self, at: usize) {
        let changes = &mut self.steps[at].changes;
        *changes = Changes { partial: changes.partial, ..Changes::default() };
        self.ledger.forget(at);
        self.patches = self.ledger.patches_of(|piece| piece.pinned);
        let mut steps: Vec<&StepState> = self.steps.iter().collect();
        steps.sort_by_key(|step| step.ended_at);
        self.changes = Changes::default();
        steps.iter().for_each(|step| self.changes.add(&step.changes));
    }
}

/// Whether the event can be journaled long after the run has stopped. Its time then does not count as work.
fn may_come_at_rest(event: &Event) -> bool {
    use RunEvent::{Accepted, Dropped, NotUndone, Relocating, Steered, Undoing, Undone};
    matches!(
        event,
        Event::Run(
            Accepted | Dropped | Undoing { .. } | NotUndone | Undone { .. } | Steered { .. } | Relocating { .. }
        )
    )
}
