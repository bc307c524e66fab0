//! What one contender's journal says of it.

use crate::base::ids::RunId;
use crate::base::text;
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::verdicts;
use crate::features::routes::step::Status;
use crate::features::routes::step::doubt::DoubtKind;
use crate::features::routes::step::proof::CheckStatus;
use crate::host::message::Usage;
use crate::named_enum;

named_enum! {
    pub enum End {
        Done = "done",
        Failed = "failed",
        Rejected = "rejected",
        Blocked = "blocked",
        CutByBudget = "cut by budget",
        CutByStepLimit = "cut by step limit",
        OutOfCredit = "out of credit",
        Stopped = "stopped",
        NotStarted = "not started",
    }
}

impl End {
    fn of(run: &RunState) -> Self {
        match run.status() {
            Status::Complete => Self::Done,
            // Whatever else went wrong, more money might have mended it.
            _ if run.is_out_of_budget => Self::CutByBudget,
            _ if run.waits_for_provider => Self::OutOfCredit,
            Status::BudgetCapped => Self::CutByStepLimit,
            Status::Paused | Status::Stale | Status::Running => Self::Stopped,
            Status::Rejected => Self::Rejected,
            Status::Blocked => Self::Blocked,
            _ => Self::Failed,
        }
    }

    /// Whether the contender came to an end by itself, so that its checks say something of it.
    pub fn is_its_own(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Rejected | Self::Blocked)
    }
}

pub struct Outcome {
    pub name: String,
    pub end: End,
    /// Nothing if it did not start.
    pub run: Option<RunId>,
    /// How many of the judging checks passed, and how many there are. Nothing if none was run.
    pub checks: Option<[usize; 2]>,
    /// Whether its checks pass only with the tests or settings that it has edited.
    pub needs_edited_tests: bool,
    pub doubts: usize,
    pub usage: Usage,
    pub duration_ms: u64,
    /// Its problems, doubts and verdicts.
    pub remarks: Vec<String>,
}

/// Whether the check passed for every step that counts, the last time that it ran.
fn has_passed(run: &RunState, command: &String) -> bool {
    let route = &run.header.route;
    let has_it = |at: &usize| route.steps[*at].verify.contains(command) && run.steps[*at].spare.is_none();
    let latest = |at: usize| run.steps[at].rechecks.get(command).or(run.steps[at].check_of(command));
    let mut checks = route.judging_steps().into_iter().filter(has_it).map(latest).peekable();
    checks.peek().is_some() && checks.all(|check| check.is_some_and(|check| check.status == CheckStatus::Passed))
}

impl Outcome {
    /// `why` is empty if the user has stopped the comparison.
    pub fn unstarted(name: String, why: String) -> Self {
        let remarks = Vec::from_iter((!why.is_empty()).then_some(why));
        Self {
            name,
            end: End::NotStarted,
            run: None,
            checks: None,
            needs_edited_tests: false,
            doubts: 0,
            usage: Usage::default(),
            duration_ms: 0,
            remarks,
        }
    }

    pub fn of_run(name: String, run: &RunState) -> Self {
        let route = &run.header.route;
        let end = End::of(run);
        let commands = route.judging_checks();
        let counted = || run.each_step().filter(|(_, step)| step.spare.is_none());
        let problems = counted().filter(|(_, step)| step.status != Status::Skipped && end != End::Stopped);
        // What follows the first line is a check's output.
        let problems = problems.filter_map(|(planned, step)| {
            let cause = step.problem.as_ref()?.lines().next()?.trim_end_matches(':');
            Some(format!("{}: {}", planned.id, text::one_line(cause, 240)))
        });
        let all_doubts = || counted().flat_map(|(_, step)| &step.doubts);
        let doubts: Vec<String> = all_doubts().map(|doubt| format!("Doubt: {}.", doubt.describe())).collect();
        let has_run = |at: usize| commands.iter().any(|command| run.steps[at].check_of(command).is_some());
        let was_checked = route.judging_steps().into_iter().any(has_run);
        let passed = commands.iter().filter(|command| has_passed(run, command)).count();
        let steered = (!run.instructions.is_empty()).then(|| "You steered it, so it had more to go on.".to_owned());
        Self {
            name,
            end,
            run: Some(run.header.id.clone()),
            checks: was_checked.then_some([passed, commands.len()]),
            needs_edited_tests: all_doubts().any(|doubt| doubt.kind == DoubtKind::NeedsEditedTests),
            doubts: doubts.len(),
            usage: run.usage(),
            duration_ms: run.duration_ms(),
            remarks: problems.chain(doubts).chain(verdicts::sentence(run)).chain(steered).collect(),
        }
    }
}
