//! A route's result in the conversation: its outcome, and then what most needs the user.
//!
//! The types are the parts of the stored details that are shown. pi-chalin's results lack some of them.

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::features::memory::surface::count_memories;
use crate::features::routes::plan::checked::MAX_STEPS;
use crate::features::routes::plan::gate::Action;
use crate::features::routes::run::drawing::{self, DrawnStep};
use crate::features::routes::run::{screens, verdicts};
use crate::features::routes::step::Status;
use crate::features::routes::step::doubt::Doubt;
use crate::features::routes::step::verdict::Verdict;
use crate::host::message::Usage;
use crate::kernel::feature::{MessageKind, prose, split_lead, told, warning_line, wrapping};
use crate::view::digest::{Digest, DigestLine, dotted};
use crate::view::graph::Graph;
use crate::view::{Format, Mark};

pub const RUN_MESSAGE: &str = "run";
pub const UNDO_MESSAGE: &str = "undo";
pub const NOTICE_TYPE: &str = "chalin-runs";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShownResult {
    run: Option<ShownRun>,
    route: ShownRoute,
    approval: Option<ShownApproval>,
    /// Why the gate stopped it, in words for the user.
    refusal: Option<String>,
    memories_used: usize,
    diagnostics: Vec<String>,
}

#[derive(Deserialize)]
pub struct ShownRunResult {
    run: ShownRun,
    #[serde(default)]
    route: ShownRoute,
    #[serde(default)]
    diagnostics: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownRoute {
    background: bool,
    plan: Option<ShownPlan>,
}

/// Each kind of plan has one of these. A stage has `tasks`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownPlan {
    task: Option<String>,
    steps: Vec<ShownLinks>,
    tasks: Vec<ShownLinks>,
    stages: Vec<ShownPlan>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownLinks {
    id: String,
    after: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ShownApproval {
    action: Action,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownRun {
    id: String,
    task: Option<String>,
    status: String,
    steps: Vec<ShownStep>,
    changed_files: Vec<serde::de::IgnoredAny>,
    metrics: ShownMetrics,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownMetrics {
    duration_ms: Option<u64>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownStep {
    id: String,
    agent: String,
    status: String,
    error: Option<String>,
    handoff: Option<String>,
    verdict: Option<Verdict>,
    /// Only a reviewer has it.
    fix_rounds: Option<usize>,
    sent_back: Vec<String>,
    doubts: Vec<Doubt>,
    attempt_of: Option<String>,
    chosen: bool,
    picked: Option<String>,
}

impl ShownStep {
    fn label(&self) -> String {
        if self.id.is_empty() { self.agent.clone() } else { format!("{} ({})", self.id, self.agent) }
    }

    fn is_complete(&self) -> bool {
        Status::parse(&self.status) == Some(Status::Complete)
    }
}

#[derive(Serialize, Deserialize)]
pub struct UndoDetails {
    pub run: String,
    pub undone: bool,
    /// What became of the files.
    pub summary: Option<String>,
    /// What the user has done with the run, if it is neither an undo nor a redo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NoticeDetails {
    pub runs: Vec<String>,
    pub notices: Vec<RunNotice>,
}

#[derive(Serialize, Deserialize)]
pub struct RunNotice {
    pub task: String,
    /// How and when it ended.
    pub ending: String,
}

pub fn messages() -> Vec<MessageKind> {
    vec![
        MessageKind::posted(RUN_MESSAGE, run_message),
        MessageKind::posted(UNDO_MESSAGE, undo_message),
        MessageKind::with_prompt(NOTICE_TYPE, notice_message),
    ]
}

pub fn route(text: &str, details: ShownResult) -> Digest {
    if let Some(run) = &details.run {
        return run_digest(text, run, &details.route, &details.diagnostics);
    }
    let Some(approval) = details.approval else {
        return told(if details.diagnostics.is_empty() { Mark::Plain } else { Mark::Attention }, text);
    };
    let refusal = details.refusal.as_deref().or(first_release::refusal(text));
    let text = refusal.unwrap_or(text);
    match approval.action {
        Action::Block => told(Mark::Failed, text),
        Action::Decline => told(Mark::Attention, text),
        _ if refusal.is_some() => told(Mark::Attention, text),
        _ if details.memories_used > 0 => {
            let line = DigestLine::new(Mark::Done, &count_memories(details.memories_used), "");
            Digest::default().gist(line).section("", Format::Plain, text)
        }
        _ => told(Mark::Skipped, text),
    }
}

pub fn control(text: &str, _: ShownRunResult) -> Digest {
    told(Mark::Done, text)
}

fn run_digest(text: &str, run: &ShownRun, route: &ShownRoute, diagnostics: &[String]) -> Digest {
    let status = Status::parse(&run.status);
    if status == Some(Status::Running) {
        // This row stays when the run has long ended.
        let line = DigestLine::new(Mark::Done, "goes on in the background", "");
        return Digest::default().gist(line).section("", Format::Plain, text);
    }
    // An attempt that has lost is no step of the request. Its picker stands for all of them.
    let counted: Vec<&ShownStep> = run.steps.iter().filter(|step| step.attempt_of.is_none()).collect();
    let complete = counted.iter().filter(|step| step.is_complete()).count();
    let tally = match &run.steps[..] {
        [only] => only.agent.clone(),
        _ if complete == counted.len() => text::count(complete, "step"),
        _ => format!("{complete} of {} complete", text::count(counted.len(), "step")),
    };
    let files = match run.changed_files.len() {
        0 => String::new(),
        count if status == Some(Status::Held) => format!("{} to apply", text::count(count, "file")),
        count => format!("{} changed", text::count(count, "file")),
    };
    let time = run.metrics.duration_ms.map(text::duration);
    let cost = run.metrics.usage.map(|usage| usage.cost.total).filter(|&usd| usd > 0.0).map(text::dollars);
    let review = worst_review(&run.steps);
    let verdict = review.map(|step| format!("verdict: {}", step.verdict.map_or("none", Verdict::name)));
    let mark = match status {
        Some(Status::Complete) if review.is_some_and(|step| step.verdict == Some(Verdict::Changes)) => Mark::Attention,
        _ => status.map_or(Mark::Attention, screens::mark),
    };
    let outcome = DigestLine::new(mark, &run.status, &dotted([verdict.unwrap_or_default(), tally, files]))
        .figures(time.into_iter().chain(cost));

    let graph = route.plan.as_ref().and_then(|plan| graph_of(&run.steps, plan));
    let digest = Digest { graph, ..Digest::default() }.line(outcome).section("", Format::Markdown, text);
    let doubts = run.steps.iter().filter(|step| step.attempt_of.is_none() || step.chosen).flat_map(|step| {
        step.doubts.iter().map(|doubt| warning_line(&format!("{}: {}", step.label(), doubt.describe())).wrapping())
    });
    let gist = answer(run, review).into_iter().chain(doubts).chain(diagnostics.first().map(|it| warning_line(it)));
    gist.map(DigestLine::nested).fold(digest, Digest::gist)
}

/// Nothing for a single step, or if the plan does not say what each step waits for.
fn graph_of(steps: &[ShownStep], plan: &ShownPlan) -> Option<Graph> {
    if !(2..=MAX_STEPS).contains(&steps.len()) {
        return None;
    }
    let staged = plan.stages.iter().flat_map(|stage| &stage.tasks);
    let links: Vec<&ShownLinks> = plan.steps.iter().chain(&plan.tasks).chain(staged).collect();
    let positions = |ids: &[String]| (0..steps.len()).filter(|&at| ids.contains(&steps[at].id)).collect();
    let drawn = steps.iter().map(|step| {
        let status = Status::parse(&step.status)?;
        Some(DrawnStep {
            id: &step.id,
            agent: &step.agent,
            mark: screens::reserved_mark(status, step.verdict, step.doubts.len()),
            outcome: verdicts::outcome(status, step.fix_rounds.map(|_| step.verdict), step.doubts.len()),
            after: positions(links.iter().find(|it| it.id == step.id)?.after.as_ref()?),
            fix_rounds: step.fix_rounds.unwrap_or(0),
            sent_back: positions(&step.sent_back),
            attempt_of: step.attempt_of.as_deref(),
            is_chosen: step.chosen,
        })
    });
    Some(drawing::of_steps(&drawn.collect::<Option<Vec<_>>>()?))
}

/// Of the reviewers that have had a look, one that asks for changes, or else one that gave no verdict, or else the last.
fn worst_review(steps: &[ShownStep]) -> Option<&ShownStep> {
    let reviews =
        steps.iter().filter(|step| step.fix_rounds.is_some() && (step.is_complete() || step.verdict.is_some()));
    reviews.max_by_key(|step| step.verdict.map_or(1, |verdict| if verdict == Verdict::Changes { 2 } else { 0 }))
}

/// What has gone wrong, or else what the step said that has the last word.
fn answer(run: &ShownRun, review: Option<&ShownStep>) -> Vec<DigestLine> {
    const MOST_OUTPUT_LINES: usize = 4;
    if let Some(step) = run.steps.iter().find(|step| step.status == run.status && !step.is_complete()) {
        let mut lines = step.error.as_deref().unwrap_or_default().lines();
        let cause = DigestLine::new(Mark::Plain, &step.label(), lines.next().unwrap_or_default()).wrapping();
        // A check's output ends with what matters.
        let output: Vec<&str> = lines.collect();
        let end = &output[output.len().saturating_sub(MOST_OUTPUT_LINES)..];
        return [cause].into_iter().chain(end.iter().map(|line| DigestLine::plain(line))).collect();
    }
    let said = |step: &ShownStep| prose(step.handoff.as_deref().unwrap_or_default());
    if let Some(step) = review.filter(|step| step.verdict == Some(Verdict::Changes)) {
        return vec![DigestLine::new(Mark::Plain, &step.label(), &said(step)).wrapping()];
    }
    // An approval is shown as a verdict, and says less than the work that it approves.
    let last = run.steps.iter().rfind(|step| step.verdict != Some(Verdict::Approve)).or(run.steps.last());
    let winner = last.and_then(|last| run.steps.iter().find(|step| Some(&step.id) == last.picked.as_ref()));
    Vec::from_iter(winner.or(last).map(|step| DigestLine::plain(&said(step))))
}

fn run_message(text: &str, ShownRunResult { run, route, diagnostics }: ShownRunResult) -> Digest {
    let (_, report) = split_lead(text);
    let task = run.task.as_ref().or(route.plan.as_ref().and_then(|plan| plan.task.as_ref()));
    let place = if route.background { "background" } else { "" };
    wrapping(run_digest(report, &run, &route, &diagnostics)).heading("run", task.unwrap_or(&run.id), &[place])
}

fn undo_message(text: &str, details: UndoDetails) -> Digest {
    let summary = details.summary.as_deref().unwrap_or_else(|| first_release::undo_summary(text));
    let label = details.action.as_deref().unwrap_or(if details.undone { "undo" } else { "redo" });
    Digest::default().heading(label, &details.run, &[]).open_section("", Format::Plain, summary, None)
}

fn notice_message(text: &str, details: Option<NoticeDetails>) -> Digest {
    let stored = details.unwrap_or_default().notices;
    let notices = if stored.is_empty() { first_release::notices(text) } else { stored };
    let digest = Digest::default().heading("run", "unfinished", &["/chalin resume"]).section("", Format::Plain, text);
    let lines = notices.iter().flat_map(|it| [warning_line(&it.task), DigestLine::plain(&it.ending).nested()]);
    lines.fold(digest, Digest::gist)
}

/// The first release stored these only as a part of the text, in words that can no longer change.
mod first_release {
    use super::RunNotice;
    use crate::kernel::feature::first_line;

    pub fn refusal(text: &str) -> Option<&str> {
        text.starts_with("The route was ").then_some(text)
    }

    pub fn undo_summary(text: &str) -> &str {
        text.split_once(". ").map_or(text, |(_, summary)| summary)
    }

    pub fn notices(text: &str) -> Vec<RunNotice> {
        let notice = |paragraph| {
            let line = first_line(paragraph).0;
            let parts = line.split_once(" was ").and_then(|(_, rest)| rest.split_once(". Its task: "));
            let (ending, task) = parts.unwrap_or(("", line));
            RunNotice { task: task.into(), ending: ending.into() }
        };
        text.split("\n\n").map(notice).collect()
    }
}
