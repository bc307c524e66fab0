//! A run as its journal tells it.

use std::collections::{BTreeMap, BTreeSet};

use super::journal::{EXTENSION, Header, Line, Mark, Record, Resumption};
use super::schedule::{Milestone, Schedule};
use crate::base::{path, text};
use crate::features::routes::plan::{Order, RouteStep};
use crate::features::routes::step::answer::Answer;
use crate::features::routes::step::citations::{Citation, Finding};
use crate::features::routes::step::limits::Limit;
use crate::features::routes::step::proof::Check;
use crate::features::routes::step::{Event, JournalFailure, Move, Status, Topic, Unmerged};
use crate::features::workspace::Workspace;
use crate::features::workspace::changes::{Change, Changes};
use crate::features::workspace::ledger::Ledger;
use crate::features::workspace::patch::{Patch, Patches};
use crate::features::workspace::relocation::Relocation;
use crate::host::message::{Message, Usage};
use crate::kernel::model::{Amount, ModelChoice};

#[derive(Clone)]
pub struct RunState {
    pub header: Header,
    /// The journal's.
    pub path: String,
    pub steps: Vec<StepState>,
    /// The time of the latest record.
    pub last_at: u64,
    /// What all steps changed, in the order in which they ended.
    pub changes: Changes,
    /// The same with the files' versions, as far as they were recorded.
    pub patches: Patches,
    /// Why some were not.
    pub unrecorded: Option<String>,
    /// The same by step and file, with what could not be pinned on a step and with what is undone.
    pub ledger: Ledger,
    /// What changed in the user's repository while its commands ran: commits, and files in the index.
    pub commits: Vec<String>,
    pub staged: BTreeSet<String>,
    /// Why writers that could have run at once did not.
    pub not_isolated: BTreeSet<String>,
    /// The ids of the memories that were recalled into its steps.
    pub recalled: BTreeSet<String>,
    pub journal_failure: Option<JournalFailure>,
    /// Against the run's limit.
    pub spent: Amount,
    /// Whether that limit has ended a step since the run was last taken up.
    pub is_out_of_budget: bool,
    /// Whether a step has paused since then, because its model has no credit or allowance left.
    pub waits_for_provider: bool,
    pub was_resumed: bool,
    /// Whether the versions of its files are gone from the cache.
    pub is_pruned: bool,
    pub(super) milestones: Vec<Milestone>,
    /// How long it lay between an end and a resume.
    rested_ms: u64,
}

#[derive(Clone, Default)]
pub struct StepState {
    pub status: Status,
    pub problem: Option<String>,
    /// What it is busy with, while it runs.
    pub doing: String,
    pub started_at: Option<u64>,
    pub ended_at: Option<u64>,
    pub usage: Usage,
    /// The fallback that it works with in place of its own model.
    model: Option<ModelChoice>,
    /// A sentence on each time that it changed to one.
    pub fallbacks: Vec<String>,
    pub pictures_left_out: usize,
    pub tool_calls: usize,
    /// Each shell command that was started, with its exit code if it ran to its end.
    pub commands: Vec<(String, Option<i32>)>,
    /// The calls that the guard did not let through.
    pub refused: Vec<String>,
    /// The first sentence of the reason for each.
    pub refusal_reasons: Vec<String>,
    pub changes: Changes,
    /// What became of its memory candidates.
    pub remembered: Vec<String>,
    /// The latest outcome of each check, by its command.
    checks: BTreeMap<String, Check>,
    /// The same on the merged tree.
    pub rechecks: BTreeMap<String, Check>,
    /// Those that do not hold.
    pub citations: Vec<Citation>,
    /// Its worktree, and the tree that this stands for.
    pub worktree: Option<(String, String)>,
    pub conflict: Option<Conflict>,
    pub unmerged: Option<Unmerged>,
    /// Whether `unmerged` was in the main tree, and the step has not got it back since.
    pub is_taken_back: bool,
    /// A move of its work that was announced, and whose end is not recorded.
    pub(super) open_move: Option<(Patch, Move)>,
    pub warnings: Vec<String>,
    /// What it was steered with, and has not been told yet.
    pub unheard: Vec<String>,
    /// Whether its own work is done, and only its merge is left.
    pub is_finished: bool,
    /// How long it has worked, up to its latest record.
    pub worked_ms: u64,
    /// The time of that record, while it works.
    pub active_at: Option<u64>,
    last_text: String,
    last_remark: String,
    has_had_resolver: bool,
    pub was_blocked: bool,
    /// Whether its resolver was steered or answered.
    pub was_conflict_answered: bool,
}

#[derive(Clone)]
pub struct Conflict {
    pub files: Vec<String>,
    resolvers_text: String,
}

impl Conflict {
    pub fn answer(&self) -> Answer {
        Answer::read(&self.resolvers_text)
    }
}

impl StepState {
    /// Its last reply, unless that was only a remark on the way to a tool call. Of a capped step that may be all there is.
    pub fn answer(&self) -> Answer {
        let said = if self.status == Status::BudgetCapped { &self.last_remark } else { &self.last_text };
        match &self.worktree {
            Some((worktree, tree)) => Answer::read(&path::replace_folder(said, worktree, tree)),
            None => Answer::read(said),
        }
    }

    /// The model that it works with, or last did.
    pub fn model<'a>(&'a self, planned: &'a RouteStep) -> &'a ModelChoice {
        self.model.as_ref().unwrap_or(&planned.model)
    }

    /// How long it has worked by now.
    pub fn time_ms(&self, now: u64) -> u64 {
        self.worked_ms + self.active_at.filter(|_| !self.has_ended()).map_or(0, |at| now.saturating_sub(at))
    }

    pub fn can_be_steered(&self) -> bool {
        !self.has_ended() && (!self.is_finished || self.conflict.is_some())
    }

    /// A step that deletes a file rightly names it.
    pub fn doubtful_citations(&self) -> impl Iterator<Item = &Citation> {
        let is_deleted = |cited: &str| {
            let mut deleted = self.changes.files.iter().filter(|(_, change)| **change == Change::Deleted);
            deleted.any(|(file, _)| file.ends_with(cited) || cited.ends_with(file))
        };
        self.citations.iter().filter(move |it| it.finding != Finding::Missing || !is_deleted(&it.cited))
    }

    pub fn check_of(&self, command: &str) -> Option<&Check> {
        self.checks.get(command)
    }

    /// Whether its work is being taken back or put back, or was when its Pi died.
    pub fn is_moving(&self) -> bool {
        self.open_move.is_some()
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.status, Status::Pending | Status::Running)
    }
}

impl RunState {
    pub fn new(header: Header, path: String) -> Self {
        Self {
            steps: vec![StepState::default(); header.route.steps.len()],
            last_at: header.at,
            header,
            path,
            changes: Changes::default(),
            patches: Patches::default(),
            unrecorded: None,
            ledger: Ledger::default(),
            commits: Vec::new(),
            staged: BTreeSet::new(),
            not_isolated: BTreeSet::new(),
            recalled: BTreeSet::new(),
            journal_failure: None,
            spent: Amount::default(),
            is_out_of_budget: false,
            waits_for_provider: false,
            was_resumed: false,
            is_pruned: false,
            milestones: Vec::new(),
            rested_ms: 0,
        }
    }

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
        let unchecked = self.unchecked_steps();
        self.last_at = at;
        for (position, step) in self.steps.iter_mut().enumerate() {
            if !step.has_ended() || (step.status == Status::Complete && unchecked.contains(&position)) {
                step.status = Status::Paused;
                step.problem =
                    Some("the project's folder was moved or renamed; start Pi in its new place to go on".into());
                step.doing.clear();
            }
        }
        let has_cut_a_writer = self.unended_writers().any(|(_, step)| step.worktree.is_none());
        self.changes.partial |= has_cut_a_writer;
    }

    fn resume(&mut self, Resumption { at, process, route, approval, resumed, tree }: &Resumption) {
        self.header.tree.clone_from(tree);
        (self.header.process, self.header.route, self.header.approval) =
            (process.clone(), route.clone(), approval.clone());
        (self.rested_ms, self.last_at) = (self.rested_ms + at.saturating_sub(self.last_at), *at);
        self.was_resumed = true;
        self.is_out_of_budget = false;
        self.waits_for_provider = false;
        for (at, step) in self.steps.iter_mut().enumerate().filter(|(at, _)| resumed.contains(at)) {
            (step.problem, step.active_at) = (None, None);
            if self.milestones.contains(&Milestone::Completed(at)) {
                step.status = Status::Complete;
            } else {
                (step.status, step.ended_at, step.doing) = (Status::Pending, None, String::new());
                step.model = None;
            }
        }
    }

    fn apply_record(&mut self, record: &Record) {
        let Some(step) = self.steps.get_mut(record.step) else { return };
        if !matches!(
            record.event,
            Event::Undoing { .. }
                | Event::NotUndone
                | Event::Undone { .. }
                | Event::Steered { .. }
                | Event::Relocating { .. }
        ) {
            self.last_at = record.at;
            if let Some(since) = &mut step.active_at {
                step.worked_ms += record.at.saturating_sub(std::mem::replace(since, record.at));
            }
        }
        let own = match &record.event {
            Event::Resolver { event } => event,
            own => own,
        };
        let (usage, charge) = match own {
            Event::Reply { message, charge } => (message.usage(), *charge),
            Event::Wasted { usage, charge } => (*usage, *charge),
            _ => Default::default(),
        };
        step.usage += usage;
        self.spent = self.spent + charge.unwrap_or_else(|| Amount::of(usage));
        match own {
            Event::Reached { limit: Limit::Run } | Event::Told { topic: Topic::LastTurn, .. } => {
                self.is_out_of_budget = true;
            }
            Event::LimitRaised { limit } => self.header.route.limit = *limit,
            Event::Exhausted { fallback: None, .. } => self.waits_for_provider = true,
            Event::Exhausted { fallback: Some(model), cause } => {
                step.fallbacks.push(format!("It went on with {model} from agents.fallbackModels, because {cause}"));
            }
            Event::PicturesLeftOut { pictures, .. } => step.pictures_left_out += pictures.len(),
            Event::Retry { cause, delay_ms } => {
                step.doing = format!("retrying in {}: {cause}", text::duration(*delay_ms));
            }
            Event::Queued { provider } => step.doing = format!("waiting for {provider}, which is busy"),
            Event::Sent => step.doing = "thinking".into(),
            _ => {}
        }
        if matches!(own, Event::Told { topic: Topic::Steering, .. }) {
            step.unheard.clear();
        }
        match &record.event {
            Event::Waiting => step.doing = "waiting for the writer that holds .pi-chalin/locks/writer".into(),
            Event::Started { .. } | Event::Continued => {
                step.is_taken_back = false;
                (step.status, step.active_at, step.doing) = (Status::Running, Some(record.at), "thinking".into());
                (step.started_at, step.is_finished) = (step.started_at.or(Some(record.at)), false);
            }
            Event::Reply { message, .. } => {
                step.last_text = final_text(message);
                if !message.text().trim().is_empty() {
                    step.last_remark = message.text();
                }
            }
            Event::Steered { text } => step.unheard.push(text.clone()),
            Event::Exhausted { fallback, .. } => step.model = fallback.clone().or(step.model.take()),
            Event::Retry { .. }
            | Event::Queued { .. }
            | Event::Sent
            | Event::Wasted { .. }
            | Event::PicturesLeftOut { .. }
            | Event::LimitRaised { .. }
            | Event::Rebudgeted { .. }
            | Event::Editing { .. }
            | Event::Reached { .. }
            | Event::Merging { .. } => {}
            Event::Refused { description, reason } => {
                step.refused.push(text::one_line(description, 120));
                // The rest tells the step what to do instead.
                let reason = text::one_line(reason.trim_start_matches("Refused: "), usize::MAX);
                let first = reason.split(". ").next().unwrap_or_default().trim_end_matches('.');
                step.refusal_reasons.push(text::one_line(first, 240));
            }
            Event::Call { description, .. } => {
                (step.tool_calls, step.doing) = (step.tool_calls + 1, text::one_line(description, 120));
                step.commands.extend(step.doing.strip_prefix("bash ").map(|command| (command.to_owned(), None)));
            }
            Event::Result { exit_code, .. } => {
                let was_command = std::mem::replace(&mut step.doing, "thinking".into()).starts_with("bash ");
                if let Some((_, code)) = step.commands.last_mut().filter(|_| was_command) {
                    *code = *exit_code;
                }
            }
            Event::Recalled { ids } => self.recalled.extend(ids.iter().cloned()),
            Event::Remembered { outcomes } => step.remembered.clone_from(outcomes),
            Event::Changed { patch } => self.note_change(record.step, patch),
            Event::Moving { patch, way } => step.open_move = Some((patch.clone(), way.clone())),
            Event::Relocating { relocations } => self.ledger.set_relocations(record.step, relocations),
            Event::NotMoved => step.open_move = None,
            Event::TakenBack { work, problem } => self.note_taken_back(record.step, work, problem),
            Event::Unpinned { patch } => self.ledger.add(record.step, false, patch),
            Event::GitChanged { commits, staged } => {
                self.commits.extend(commits.iter().cloned());
                self.staged.extend(staged.iter().cloned());
            }
            Event::Unrecorded { cause } => self.unrecorded = Some(cause.clone()),
            Event::Compared { changes, cause } => {
                self.unrecorded = self.unrecorded.take().or((!changes.files.is_empty()).then(|| cause.clone()));
            }
            Event::SentBack { .. } | Event::Told { .. } => step.doing = "thinking".into(),
            Event::Checking { command } => step.doing = format!("checking: {}", text::one_line(command, 120)),
            Event::Checked { check, after_merge } => {
                let checks = if *after_merge { &mut step.rechecks } else { &mut step.checks };
                checks.insert(check.command.clone(), check.clone());
            }
            Event::Cited { citations } => step.citations.clone_from(citations),
            Event::Isolated { worktree, tree, .. } => {
                step.is_taken_back = false;
                (step.worktree, step.unmerged) = (Some((worktree.clone(), tree.clone())), None)
            }
            Event::NotIsolated { cause } => drop(self.not_isolated.insert(cause.clone())),
            Event::Finished => {
                (step.status, step.is_finished, step.doing) =
                    (Status::Running, true, "done, and waiting for its merge".into())
            }
            Event::Conflict { files, .. } => {
                step.doing = format!("resolving a conflict in {}", text::short_list(files, 3));
                let resolvers_text = step.conflict.take().map(|earlier| earlier.resolvers_text).unwrap_or_default();
                step.conflict = Some(Conflict { files: files.clone(), resolvers_text });
            }
            Event::Resolver { event } => {
                step.has_had_resolver = true;
                step.was_conflict_answered |= matches!(**event, Event::Told { topic: Topic::Steering, .. });
                if let (Event::Reply { message, .. }, Some(conflict)) = (event.as_ref(), &mut step.conflict) {
                    conflict.resolvers_text = final_text(message);
                }
            }
            Event::Unmerged(unmerged) => step.unmerged = Some(unmerged.clone()),
            Event::Warning { text } => step.warnings.extend((!step.warnings.contains(text)).then(|| text.clone())),
            Event::Rechecked(ending) => {
                (step.status, step.problem, step.doing) = (ending.status, ending.problem.clone(), String::new());
                self.milestones
                    .extend((ending.status == Status::Complete).then_some(Milestone::Rechecked(record.step)));
            }
            Event::Undoing { patch, part } => self.ledger.begun = Some((patch.clone(), part.clone())),
            Event::NotUndone => self.ledger.begun = None,
            Event::Undone { patch, part } => self.ledger.note_undone(patch, part.as_ref()),
            Event::Ended(ending) => {
                (step.status, step.problem) = (ending.status, ending.problem.clone());
                (step.ended_at, step.active_at, step.doing) = (Some(record.at), None, String::new());
                self.milestones
                    .extend((ending.status == Status::Complete).then_some(Milestone::Completed(record.step)));
                step.changes.add(&ending.changes);
                step.was_blocked |= ending.status == Status::Blocked;
                self.changes.add(&ending.changes);
            }
        }
    }

    fn note_change(&mut self, at: usize, patch: &Patch) {
        self.patches.add(patch);
        self.ledger.add(at, true, patch);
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
        step.doing.clear();
        step.changes = Changes { partial: step.changes.partial, ..Changes::default() };
        step.unmerged = Some(work.clone());
        step.is_taken_back = true;
        step.is_finished = false;
        step.open_move = None;
        if self.is_merged(at) {
            self.milestones.retain(|it| ![Milestone::Completed(at), Milestone::Rechecked(at)].contains(it));
            self.milestones.push(Milestone::Moved(at));
        }

        self.ledger.forget(at);
        self.patches = self.ledger.patches_of(|piece| piece.pinned);
        let mut steps: Vec<&StepState> = self.steps.iter().collect();
        steps.sort_by_key(|step| step.ended_at);
        self.changes = Changes::default();
        steps.iter().for_each(|step| self.changes.add(&step.changes));
    }

    /// What a step has changed in the main tree, and is still there.
    pub fn work_of(&self, at: usize) -> Patches {
        self.ledger.patches_of(|piece| piece.pinned && piece.step == at)
    }

    /// A step's relocations with those that these changes have made in the main tree, if there are any more.
    pub async fn with_unrecorded_relocations(
        &self,
        workspace: &Workspace<'_>,
        at: usize,
        changes: &Patches,
    ) -> Option<Vec<Relocation>> {
        if self.steps[at].worktree.is_some() {
            return None;
        }
        let (seen, own) = (self.ledger.pieces().into_iter().map(|it| it.file).collect(), self.work_of(at));
        let mut relocations = self.ledger.relocations_of(at).to_vec();
        for found in workspace.relocations_behind(changes, &seen, self.header.at).await {
            if found.goes_with(own.paths()) && !relocations.iter().any(|known| path::is_within(&known.to, &found.to)) {
                relocations.push(found);
            }
        }
        (relocations != self.ledger.relocations_of(at)).then_some(relocations)
    }

    /// The run as far as the tree shows it, while work is being taken back or put back. The journal has only the plan.
    pub async fn with_open_moves_seen(&self, workspace: &Workspace<'_>) -> Self {
        let mut run = self.clone();
        for (at, step) in run.steps.iter_mut().enumerate() {
            let Some((begun, way)) = &step.open_move else { continue };
            let Ok(made) = workspace.part_made(begun).await else { continue };
            run.patches.add(&made);
            run.ledger.add(at, true, &made);
            match (way, &mut step.unmerged) {
                (Move::In { .. }, Some(kept)) => kept.patch.0.retain(|file, _| !made.0.contains_key(file)),
                (_, kept) => *kept = Some(Unmerged { patch: made.reversed(), ..Unmerged::default() }),
            }
        }
        run
    }

    /// In the order in which their work came into the main tree.
    pub(super) fn merged_steps(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.milestones.iter().filter_map(|milestone| match milestone {
            Milestone::Completed(at) => Some(*at),
            Milestone::Rechecked(_) | Milestone::Moved(_) => None,
        })
    }

    /// Complete only if every step is. Otherwise the status that most needs attention.
    pub fn status(&self) -> Status {
        let any = |status| self.steps.iter().any(|step| step.status == status);
        if !self.steps.iter().all(StepState::has_ended)
            || self.unchecked_steps().iter().any(|&at| self.steps[at].status == Status::Complete)
        {
            return Status::Running;
        }
        let worst =
            [Status::Stale, Status::Paused, Status::Failed, Status::Blocked, Status::BudgetCapped, Status::Skipped]
                .into_iter()
                .find(|&status| any(status));
        worst.unwrap_or(Status::Complete)
    }

    /// The steps whose work is merged, and whose checks have not passed on the tree as that left it.
    pub fn unchecked_steps(&self) -> Vec<usize> {
        let steps = &self.header.route.steps;
        if steps.iter().all(|step| step.verify.is_empty()) {
            return Vec::new();
        }
        let isolated: Vec<bool> = self.steps.iter().map(|step| step.worktree.is_some()).collect();
        let [_, _, unchecked] =
            Schedule::new(steps, &Order::new(steps), &isolated, 0).after(&self.milestones).left_over();
        unchecked
    }

    /// Whether this is a worktree of this run's that holds no work: its step is merged, or never entered it.
    pub fn is_leftover(&self, worktree: &str) -> bool {
        let rest = worktree.strip_prefix(&self.header.id).and_then(|rest| rest.strip_prefix('-')).unwrap_or_default();
        let (number, suffix) = rest.split_once('-').unwrap_or((rest, ""));
        let Some(at) = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1)) else { return false };
        self.milestones.contains(&Milestone::Completed(at))
            || self.steps.get(at).is_some_and(|step| step.is_taken_back)
            || self.steps.get(at).is_some_and(|step| match suffix {
                "" => step.worktree.is_none(),
                _ => suffix == "resolver" && !step.has_had_resolver,
            })
    }

    /// Whether the step has ended complete, and its work has not been taken back.
    pub fn is_merged(&self, at: usize) -> bool {
        self.milestones.contains(&Milestone::Completed(at))
    }

    pub fn is_resumable(&self) -> bool {
        !matches!(self.status(), Status::Complete | Status::Running)
    }

    /// The path of a file beside its journal.
    pub fn file_ending_in(&self, ending: &str) -> String {
        format!("{}{ending}", self.path.strip_suffix(EXTENSION).unwrap_or(&self.path))
    }

    /// The writers that began and have recorded no end.
    pub fn unended_writers(&self) -> impl Iterator<Item = (&RouteStep, &StepState)> {
        self.each_step().filter(|(planned, step)| {
            planned.rights.is_writer() && step.started_at.is_some() && step.ended_at.is_none()
        })
    }

    pub fn has_changes(&self) -> bool {
        let Changes { files, unpinned, unkept, partial, .. } = &self.changes;
        let has_files = !self.patches.is_empty() || !files.is_empty() || !unpinned.is_empty() || !unkept.is_empty();
        has_files || self.unrecorded.is_some() || *partial || !self.commits.is_empty()
    }

    /// Whether it has changed anything, merged or not.
    pub fn has_diff(&self) -> bool {
        let is_apart =
            |step: &StepState| step.unmerged.is_some() || (step.worktree.is_some() && step.ended_at.is_none());
        self.has_changes() || self.steps.iter().any(is_apart)
    }

    pub fn is_undone(&self) -> bool {
        self.ledger.is_undone()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.steps.iter().for_each(|step| total += step.usage);
        total
    }

    pub fn each_step(&self) -> impl Iterator<Item = (&RouteStep, &StepState)> {
        self.header.route.steps.iter().zip(&self.steps)
    }

    /// Such as "2 of 3 steps complete".
    pub fn tally(&self) -> String {
        let complete = self.steps.iter().filter(|step| step.status == Status::Complete).count();
        format!("{complete} of {} complete", text::count(self.steps.len(), "step"))
    }

    pub fn duration_ms(&self) -> u64 {
        self.last_at.saturating_sub(self.header.at).saturating_sub(self.rested_ms)
    }
}

fn final_text(reply: &Message) -> String {
    let mut said = reply.text();
    if reply.is_cut_off() {
        said = text::without_loop(&said).unwrap_or(said);
    }
    if reply.tool_calls().next().is_none() { said } else { String::new() }
}
