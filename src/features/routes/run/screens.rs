//! A run as the user sees it.

use super::state::{RunState, StepState};
use super::verdicts;
use crate::base::text;
use crate::features::routes::plan::RouteStep;
use crate::features::routes::step::Status;
use crate::features::routes::step::verdict::Verdict;
use crate::host::message::Usage;
use crate::kernel::layout::Layout;
use crate::view::{Item, Mark, Screen};

/// Pi shows about ten lines of a running tool or a widget.
const MAX_PROGRESS_STEPS: usize = 8;

pub fn progress(state: &RunState) -> Screen {
    let mut steps: Vec<_> = state.each_step().collect();
    if steps.len() > MAX_PROGRESS_STEPS {
        steps.sort_by_key(|(_, step)| (step.status != Status::Running, step.has_ended()));
    }
    let item = |(planned, step): (&RouteStep, &StepState)| {
        let doing = text::one_line(&step.doing(), 80);
        Item::new(mark(step.status), format!("{}: {doing}", planned.label()))
    };
    let title = if state.header.route.background { "Route in the background" } else { "Route running" };
    Screen::info(format!("{title}: {} · {}", state.tally(), spending(state.usage())))
        .list("", steps.into_iter().take(MAX_PROGRESS_STEPS).map(item))
}

/// Where each step stands.
pub fn steps(state: &RunState, layout: &Layout, now: u64) -> Screen {
    let item = |(planned, step): (&RouteStep, &StepState)| {
        let figures = step.started_at.map_or_else(String::new, |_| {
            let time = text::duration(step.time_ms(now));
            format!(
                "{} · {} · {} · {time}",
                step.model(planned),
                text::count(step.tool_calls, "tool call"),
                spending(step.usage)
            )
        });
        let gist = match (&step.problem, &step.activity) {
            (Some(problem), _) => problem.clone(),
            _ if step.has_ended() => step.final_message().handoff,
            (None, Some(activity)) => activity.describe(),
            (None, None) => String::new(),
        };
        let item = Item::new(mark_of(step), format!("{}: {}", planned.label(), verdicts::outcome_of(planned, step)));
        let doubts = step.doubts.iter().map(|doubt| format!("Doubt: {}", doubt.describe()));
        doubts.fold(item.detail(figures), Item::detail).detail(text::one_line(&gist, 240)).detail(
            step.unmerged.as_ref().map_or_else(String::new, |kept| {
                format!("Unmerged work: {}", layout.display(kept.patch_file.as_ref().unwrap_or(&kept.worktree)))
            }),
        )
    };
    let fields = [
        ("Task", text::one_line(&state.header.route.task, 240)),
        ("Started", ago(state, now)),
        ("Spent", spending(state.usage())),
        ("Journal", layout.display(&state.path)),
    ];
    let screen = Screen::info(format!("Run {}: {}, {}", state.header.id, state.status(), state.tally()));
    screen.text(verdicts::sentence(state).unwrap_or_default()).fields(fields).list("", state.each_step().map(item))
}

/// The steps, and what the user can do with the run.
pub fn detail(state: &RunState, layout: &Layout, now: u64) -> Screen {
    let screen = steps(state, layout, now);
    let id = &state.header.id;
    let is_running = state.status() == Status::Running;
    let has_patches = !is_running && !state.patches.is_empty();
    let actions = [
        (is_running, "/chalin steer <step> <text>".into(), "redirects a step"),
        (is_running, format!("/chalin stop {id}"), "pauses it"),
        (state.is_resumable(), format!("/chalin resume {id}"), "continues it"),
        (state.status() == Status::Rejected, format!("/chalin accept {id}"), "keeps it as it is"),
        (has_patches, format!("/chalin diff {id}"), "shows the changes"),
        (
            !is_running && state.ledger.has_held() && !state.header.route.is_contender(),
            format!("/chalin apply {id}"),
            "applies them",
        ),
        (
            has_patches && (!state.ledger.has_held() || state.has_released_work()),
            format!("/chalin {} {id}", if state.is_undone() { "redo" } else { "undo" }),
            if state.is_undone() { "brings them back" } else { "takes them back" },
        ),
    ];
    let screen = if is_running { screen } else { screen.text(changes(state, 30)) };
    screen.actions(actions.into_iter().filter(|(applies, ..)| *applies).map(|(_, command, label)| (command, label)))
}

/// What the run has changed, and whether that is in the tree.
pub fn changes(state: &RunState, most: usize) -> String {
    match state.ledger.has_held() && !state.has_released_work() {
        true if state.header.route.is_contender() => format!("Changed in its own copy: {}", state.changes.list(most)),
        true => format!("Nothing is merged. Held for the user: {}", state.changes.list(most)),
        false => state.changes.describe(most),
    }
}

pub fn summary(state: &RunState, now: u64) -> Item {
    let task = text::one_line(&state.header.route.task, 60);
    Item::new(mark(state.status()), format!("{}: {}, {} · {task}", state.header.id, state.status(), ago(state, now)))
}

pub fn spending(usage: Usage) -> String {
    format!("{} tokens, ${:.4}", text::grouped(usage.tokens()), usage.cost.total)
}

pub fn ago(state: &RunState, now: u64) -> String {
    format!("{} ago", text::duration(now.saturating_sub(state.header.at).max(1000)))
}

pub fn mark_of(step: &StepState) -> Mark {
    reserved_mark(step.status, step.review.verdict, step.doubts.len())
}

/// A complete step still needs attention if it asks for changes, or if there are doubts about it.
pub fn reserved_mark(status: Status, verdict: Option<Verdict>, doubts: usize) -> Mark {
    let is_reserved = verdict == Some(Verdict::Changes) || doubts > 0;
    if status == Status::Complete && is_reserved { Mark::Attention } else { mark(status) }
}

pub fn mark(status: Status) -> Mark {
    match status {
        Status::Pending => Mark::Waiting,
        Status::Running => Mark::Active,
        Status::Complete => Mark::Done,
        Status::Failed => Mark::Failed,
        Status::Blocked | Status::BudgetCapped | Status::Paused | Status::Stale | Status::Rejected | Status::Held => {
            Mark::Attention
        }
        Status::Skipped | Status::NotChosen => Mark::Skipped,
    }
}
