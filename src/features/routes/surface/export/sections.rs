//! What an export says of a run as a whole, and of each step. Texts stay whole, so that redaction finds their secrets.

use crate::base::{text, time};
use crate::features::routes::run::state::{RunState, StepState};
use crate::features::routes::run::{screens, verdicts};
use crate::features::routes::step::Status;
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::view::{Format, Item, Mark, Screen};

const MOST_NAMED: usize = 64;

pub fn summary(run: &RunState, now: u64) -> Screen {
    let status = if run.is_undone() { format!("{}, and undone", run.status()) } else { run.status().to_string() };
    let fields = [
        ("Steps", run.tally()),
        ("Checks", tally_of_checks(run)),
        ("Changes", whereabouts(run).into()),
        ("Spent", screens::spending(run.usage())),
        ("Took", text::duration(run.duration_ms())),
        ("Started", date(run.header.at)),
        ("Exported", date(now)),
    ];
    let doubts = run.each_step().filter(|(_, step)| step.spare.is_none()).flat_map(|(planned, step)| {
        step.doubts.iter().map(|doubt| Item::new(Mark::Attention, format!("{}: {}", planned.label(), doubt.describe())))
    });
    Screen::info(format!("Run {}: {status}", run.header.id))
        .passage("Task", Format::Markdown, &run.header.route.task)
        .text(verdicts::sentence(run).unwrap_or_default())
        .fields(fields.into_iter().filter(|(_, value)| !value.is_empty()))
        .list("Doubts", doubts)
}

fn date(ms: u64) -> String {
    format!("{} UTC", text::start(&time::timestamp(ms), "2000-01-01T00:00".len()).replace('T', " "))
}

fn whereabouts(run: &RunState) -> &'static str {
    match run.ledger.has_held() {
        true if run.has_released_work() => "a part is still held, and not in the tree",
        true => "held, and not in the tree",
        false if run.is_undone() => "undone, and not in the tree",
        false if run.ledger.has_undos() => "a part is undone, and not in the tree",
        false => "",
    }
}

/// Of the work that counts. A check's outcome on the merged tree stands for the one before the merge.
fn tally_of_checks(run: &RunState) -> String {
    let mut statuses = Vec::new();
    for (planned, step) in run.each_step().filter(|(_, step)| step.spare.is_none()) {
        statuses.extend(step.checks_of(planned).iter().map(|it| step.rechecks.get(&it.command).unwrap_or(it).status));
    }
    let counted = [CheckStatus::Failed, CheckStatus::NotRun, CheckStatus::Passed].into_iter().filter_map(|wanted| {
        let count = statuses.iter().filter(|&&status| status == wanted).count();
        (count > 0).then(|| format!("{count} {wanted}"))
    });
    if statuses.is_empty() { "none were set".into() } else { text::list(counted) }
}

pub fn step(run: &RunState, at: usize, now: u64) -> Screen {
    let steps = &run.header.route.steps;
    let (planned, step) = (&steps[at], &run.steps[at]);
    let spent = step.started_at.map(|_| {
        let calls = text::count(step.tool_calls, "tool call");
        format!("{}, {calls}, {}", screens::spending(step.usage), text::duration(step.time_ms(now)))
    });
    // A run of pi-chalin names no model, and a step that never began has used none.
    let model = (step.usage.tokens() > 0).then(|| step.model(planned).to_string());
    let fields = [
        ("After", text::short_list(planned.inputs.iter().map(|&input| &steps[input].id), MOST_NAMED)),
        ("Choice", verdicts::choice(run, at).unwrap_or_default()),
        ("Model", model.unwrap_or_default()),
        ("Spent", spent.unwrap_or_default()),
        ("Changed", run.work_anywhere(at).changes.list(MOST_NAMED)),
    ];
    let mut screen = Screen::info(format!("{}: {}", planned.label(), verdicts::outcome_of(planned, step)))
        .fields(fields.into_iter().filter(|(_, value)| !value.is_empty()))
        .passage("Task", Format::Markdown, &planned.task)
        .passage("Problem", Format::Plain, step.problem.as_deref().unwrap_or_default());
    for instruction in run.instructions.iter().filter(|it| it.step == at) {
        screen = screen.passage("It was told", Format::Markdown, &instruction.text);
    }
    screen = with_words(screen, step, planned.is_review);
    screen = with_checks(screen, "Checks", &step.checks_of(planned));
    screen = with_checks(screen, "Checks after the merge", &step.rechecks.values().cloned().collect::<Vec<_>>());
    screen.list("Doubts", step.doubts.iter().map(|doubt| Item::new(Mark::Attention, doubt.describe())))
}

/// A reviewer's findings of each round, or another step's findings and handoff.
fn with_words(mut screen: Screen, step: &StepState, is_review: bool) -> Screen {
    let earlier = &step.review.earlier_findings;
    for (round, findings) in (1..).zip(earlier) {
        screen = screen.passage(&format!("Findings that led to fix round {round}"), Format::Markdown, findings);
    }
    let said = step.final_message();
    match is_review {
        _ if !step.has_ended() => screen,
        // The round was cut short before the reviewer looked again.
        true if step.status != Status::Complete && earlier.last() == Some(&said.text) => screen,
        true => screen.passage("Review", Format::Markdown, &said.text),
        false => screen.passage("Answer", Format::Markdown, &said.text),
    }
}

fn with_checks(screen: Screen, heading: &str, checks: &[Check]) -> Screen {
    let item = |check: &Check| {
        let (mark, exit) = match check.status {
            CheckStatus::Passed => (Mark::Done, None),
            CheckStatus::Failed => (Mark::Failed, check.exit_code.map(|code| format!(" (exit {code})"))),
            CheckStatus::NotRun => (Mark::Skipped, None),
        };
        Item::new(mark, format!("`{}` {}{}", check.command, check.status, exit.unwrap_or_default()))
    };
    let with_output = |screen: Screen, check: &Check| screen.passage(&check.command, Format::Plain, &check.output);
    checks.iter().fold(screen.list(heading, checks.iter().map(item)), with_output)
}
