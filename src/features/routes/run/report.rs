//! A run as the primary agent and programs see it: the outcome first, and failures before the rest.

use super::details::{ProgressDetails, ResultDetails};
use super::output::RunOutput;
use super::state::RunState;
use super::{at_work, observed, screens, verdicts};
use crate::base::text;
use crate::features::routes::plan::Route;
use crate::features::routes::plan::gate::{Action, Approval, Occasion};
use crate::features::routes::step::Status;
use crate::features::routes::step::verdict::Verdict;
use crate::host::Host;
use crate::host::files::WriteMode;
use crate::kernel::context::{fit, redact};
use crate::kernel::layout::Layout;

const MOST_LISTED_INSTRUCTIONS: usize = 5;
/// How much of the primary agent's context the steps' answers may take together.
const ANSWER_BYTES: usize = 20_000;

pub struct Report {
    pub text: String,
    pub details: ResultDetails,
    pub output: RunOutput,
}

/// How much of each thing a text shows.
#[derive(Clone, Copy)]
struct Lengths {
    answer_bytes: usize,
    problem_chars: usize,
    commands: usize,
    files: usize,
}

impl Report {
    /// If the text had to be cut, the whole of it goes to a file beside the journal.
    pub async fn write(host: &Host, layout: &Layout, state: &RunState) -> Self {
        let speakers = state.steps.iter().filter(|step| step.started_at.is_some()).count().max(1);
        let sizes: Vec<_> = state.steps.iter().map(|step| (0, step.final_message().text.len())).collect();
        let short = Lengths {
            answer_bytes: fit::share(&sizes, ANSWER_BYTES).into_iter().max().unwrap_or(0),
            problem_chars: (8_000 / speakers).min(1_000),
            commands: (24 / speakers).clamp(1, 5),
            files: 50,
        };
        let whole = compose(
            state,
            layout,
            Lengths { answer_bytes: usize::MAX, problem_chars: usize::MAX, commands: usize::MAX, files: usize::MAX },
        );
        let mut text = compose(state, layout, short);
        if text != whole {
            let path = state.file_ending_in(".md");
            text += &match host.write(&path, redact::text(&whole).into_owned(), WriteMode::Replace).await {
                Ok(()) => format!("\nThis is shortened. The whole report is in {path}"),
                Err(error) => format!("\nThis is shortened, and the whole report could not be saved ({error})."),
            };
        }
        Self {
            text: text::printable(&text),
            details: ResultDetails::of_run(state, warnings(state)),
            output: RunOutput::new(state),
        }
    }

    /// For a run that goes on.
    pub fn of_live(text: String, state: &RunState) -> Self {
        Self { text, details: ResultDetails::of_run(state, warnings(state)), output: RunOutput::new(state) }
    }

    /// For a route that the gate did not let through. The text is the model's, and `details.refusal` is the person's.
    pub fn of_refusal(route: &Route, approval: &Approval, occasion: Occasion) -> Self {
        let outcome = match (approval.action, occasion) {
            (Action::Block, _) => "was blocked",
            (_, Occasion::Start) => "was not started",
            (_, Occasion::Resume) => "was not resumed",
        };
        let for_person = format!("The route {outcome}. {}", approval.reason);
        let text = approval.advice().map_or_else(|| for_person.clone(), |advice| format!("{for_person} {advice}"));
        let mut details = ResultDetails::without_run(route, approval);
        details.refusal = Some(for_person);
        Self { text, details, output: RunOutput::default() }
    }

    /// For a dry run, or a route that only asks memory.
    pub fn without_run(text: String, route: &Route, approval: &Approval) -> Self {
        Self { text, details: ResultDetails::without_run(route, approval), output: RunOutput::default() }
    }
}

pub(super) fn show_progress(host: &Host, state: &RunState) {
    host.live_progress(screens::progress(state), ProgressDetails::new(state), at_work::of(state));
}

fn compose(state: &RunState, layout: &Layout, lengths: Lengths) -> String {
    let mut problems: Vec<_> = state.each_step().filter(|(_, step)| step.is_open()).collect();
    problems.sort_by_key(|(_, step)| step.status);
    let problems = problems.into_iter().map(|(planned, step)| {
        let lead = if step.status == Status::Blocked { "needs the user's decision" } else { step.status.name() };
        format!(
            "\n- {} {lead}: {}",
            planned.label(),
            fitted(step.problem.as_deref().unwrap_or_default(), lengths.problem_chars)
        )
    });
    let outcome = format!(
        "{}{}{}{}",
        headline(state),
        problems.collect::<String>(),
        reservations(state),
        interventions(state, lengths)
    );
    let findings = open_findings(state, lengths);
    let sections = (0..state.steps.len()).filter_map(|at| section(state, at, layout, lengths));
    let footer = format!(
        "{}{}{}\nSpent {} in {}. Run {}.{}",
        warnings(state).iter().map(|warning| format!("Warning: {warning}\n")).collect::<String>(),
        screens::changes(state, lengths.files),
        way_to_unpinned(state),
        screens::spending(state.usage()),
        text::duration(state.duration_ms()),
        state.header.id,
        way_on(state),
    );
    [outcome].into_iter().chain(findings).chain(sections).chain([footer]).collect::<Vec<_>>().join("\n\n")
}

/// A run that is complete, and whose reviewer asks for changes, must not begin with the good news.
fn headline(state: &RunState) -> String {
    let outcome = format!("Route {}: {}.", state.status(), state.tally());
    let Some(verdict) = verdicts::sentence(state) else { return outcome };
    let is_bad_news = verdicts::overall(state) == Some(Some(Verdict::Changes));
    match state.status() {
        Status::Complete | Status::Held if is_bad_news => format!("{verdict} {outcome}"),
        _ => format!("{outcome} {verdict}"),
    }
}

/// What the user has changed at the approval, and what steps were told on the way.
fn interventions(state: &RunState, lengths: Lengths) -> String {
    let mut heard: Vec<(&str, Vec<&str>)> = Vec::new();
    for instruction in state.instructions.iter().filter(|it| it.question.is_none()) {
        let id = state.header.route.steps[instruction.step].id.as_str();
        match heard.iter_mut().find(|(text, _)| *text == instruction.text) {
            Some((_, ids)) => ids.push(id),
            None => heard.push((&instruction.text, vec![id])),
        }
    }
    let line = |(words, ids): &(&str, Vec<&str>)| {
        format!(
            "\n- Passed on to {} during the run, so a message with the same words is not a new request: {}",
            text::short_list(ids, 4),
            fitted(words, lengths.problem_chars)
        )
    };
    let revised = revisions(&state.header.route).map(|sentence| format!("\n- {sentence}"));
    revised.into_iter().chain(heard.iter().rev().take(MOST_LISTED_INSTRUCTIONS).rev().map(line)).collect()
}

fn revisions(route: &Route) -> Option<String> {
    (!route.revisions.is_empty()).then(|| {
        format!(
            "At the approval the user {}. That goes before the plan as it was asked for.",
            route.revisions.join("; ")
        )
    })
}

/// A line for each doubt about the work that counts, and one for the work that nothing has checked.
fn reservations(state: &RunState) -> String {
    let counted = state.each_step().filter(|(_, step)| step.spare.is_none());
    let doubts = counted.flat_map(|(planned, step)| {
        step.doubts.iter().map(|doubt| format!("\n- Doubt about {}: {}.", planned.label(), doubt.describe()))
    });
    let unchecked = (0..state.steps.len()).filter(|&at| observed::is_unchecked(state, at));
    let unchecked = text::short_list(unchecked.map(|at| state.header.route.steps[at].label()), 8);
    doubts.chain((!unchecked.is_empty()).then(|| format!("\n- Nothing has checked the work of {unchecked}."))).collect()
}

fn open_findings(state: &RunState, lengths: Lengths) -> Vec<String> {
    let describe = |reviewer: usize| {
        let findings =
            text::clip_middle(state.steps[reviewer].review.open_findings.as_ref()?, lengths.answer_bytes.max(1_000));
        let label = state.header.route.steps[reviewer].label();
        Some(format!("# Open findings of {label}\n{}", observed::as_claim(&findings)))
    };
    state.objections().iter().filter_map(|objection| describe(objection.reviewer)).collect()
}

/// Its lines are indented where there is room for them, so that none can pose as a line of the report.
fn fitted(problem: &str, most_chars: usize) -> String {
    let indented = problem.trim().lines().collect::<Vec<_>>().join("\n    ");
    if indented.chars().count() <= most_chars { indented } else { text::one_line(problem, most_chars) }
}

fn way_to_unpinned(state: &RunState) -> String {
    let id = &state.header.id;
    if state.changes.unpinned.is_empty() || state.unrecorded.is_some() {
        return String::new();
    }
    format!(
        "\nThe user can see what is not pinned on a step with /chalin diff {id}, and take it back with /chalin undo {id} <paths>."
    )
}

fn way_on(state: &RunState) -> String {
    let route = &state.header.route;
    let id = &state.header.id;
    let advice = match state.status() {
        Status::Complete => "",
        Status::Held => &format!(
            " The user can look at the changes with /chalin diff {id}, and then use /chalin apply {id}. Do not make them yourself."
        ),
        Status::Rejected => &format!(
            " Tell the user the open findings, and let them choose: chalin_resume sends the findings back again, with any words of theirs; /chalin accept {id} keeps the work as it is; {}.",
            if state.ledger.has_held() {
                format!("/chalin apply {id} --drop drops it")
            } else {
                format!("/chalin undo {id} takes it back")
            }
        ),
        _ if state.waits_for_provider => {
            " Tell the user what the provider said. chalin_resume continues it once that is over, and is of no use before."
        }
        _ if state.is_out_of_budget => &format!(
            " Too little is left of its limit of {} for another turn. chalin_resume continues it once the user allows more, when asked or in the settings budget.maxUsd and budget.maxTokens.",
            route.describe_amount(route.limit)
        ),
        _ if state.steps.iter().any(|step| step.is_open() && step.status == Status::Blocked) => {
            " chalin_resume continues it with the user's answer."
        }
        Status::Failed
            if (0..state.steps.len()).all(|at| {
                state.is_merged(at) || state.steps[at].status == Status::Skipped || state.steps[at].spare.is_some()
            }) =>
        {
            " Once the cause is fixed, chalin_resume runs the checks again and goes on."
        }
        _ if state.steps.iter().any(|step| step.is_taken_back && step.spare.is_none()) && !route.has_attempts() => {
            " chalin_resume gives a step the work that was taken back, on the tree as it is then, and tells it what failed. That work is merged if its step makes the checks pass."
        }
        _ => " chalin_resume continues it from here.",
    };
    advice.into()
}

pub fn warnings(state: &RunState) -> Vec<String> {
    let of_steps = state.each_step().flat_map(|(planned, step)| observed::warnings(planned, step));
    let turns = state.not_isolated.iter().map(|cause| format!("Writers took turns in the main tree, because {cause}."));
    let unrecorded = state.unrecorded.iter().map(|cause| format!("This run cannot be undone, because {cause}."));
    let torn = state.journal_failure.iter().map(|failure| format!("This run is not fully recorded: {failure}."));
    state.header.route.warnings.iter().cloned().chain(of_steps).chain(turns).chain(unrecorded).chain(torn).collect()
}

fn section(state: &RunState, at: usize, layout: &Layout, lengths: Lengths) -> Option<String> {
    let planned = &state.header.route.steps[at];
    let step = &state.steps[at];
    let answer = step.final_message();
    // Open findings stand at the top, and what an attempt says of work that is not used would only mislead.
    let is_at_top = state.objections().iter().any(|it| it.reviewer == at)
        && step.review.open_findings.as_ref() == Some(&answer.text);
    let is_left_out = is_at_top || step.spare.is_some();
    // A cut in the middle keeps the end, where a short handoff is. A long one takes all the room.
    let is_handoff_long = answer.text.len() > lengths.answer_bytes && answer.handoff.len() > lengths.answer_bytes / 4;
    let said = text::clip_middle(if is_handoff_long { &answer.handoff } else { &answer.text }, lengths.answer_bytes);
    let observed = observed::facts(state, at, layout, lengths.commands)
        .into_iter()
        .map(|fact| format!("{} {fact}", observed::MARK));
    let body: Vec<String> = Some(observed::as_claim(&said))
        .filter(|said| !said.is_empty() && !is_left_out)
        .into_iter()
        .chain(observed)
        .collect();
    (!body.is_empty()).then(|| format!("# {}: {}\n{}", planned.label(), step.status, body.join("\n")))
}
