//! A route's result in the conversation: its outcome, and then what most needs the user.
//!
//! The types are the parts of the stored details that are shown. pi-chalin's results lack some of them.

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::features::memory::surface::count_memories;
use crate::features::routes::plan::gate::Action;
use crate::features::routes::run::screens;
use crate::features::routes::step::Status;
use crate::host::message::Usage;
use crate::kernel::feature::{MessageKind, prose, split_lead, told, warning_line, wrapping};
use crate::view::digest::{Digest, DigestLine, dotted};
use crate::view::{Format, Mark};

pub const RUN_MESSAGE: &str = "run";
pub const UNDO_MESSAGE: &str = "undo";
pub const NOTICE_TYPE: &str = "chalin-runs";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShownResult {
    run: Option<ShownRun>,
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

#[derive(Deserialize)]
struct ShownPlan {
    task: Option<String>,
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
#[serde(default)]
struct ShownStep {
    agent: String,
    status: String,
    error: Option<String>,
    handoff: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct UndoDetails {
    pub run: String,
    pub undone: bool,
    /// What became of the files.
    pub summary: Option<String>,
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
        return run_digest(text, run, &details.diagnostics);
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

fn run_digest(text: &str, run: &ShownRun, diagnostics: &[String]) -> Digest {
    let status = Status::parse(&run.status);
    if status == Some(Status::Running) {
        // This row stays when the run has long ended.
        let line = DigestLine::new(Mark::Done, "started in the background", "");
        return Digest::default().gist(line).section("", Format::Plain, text);
    }
    let is_complete = |step: &ShownStep| Status::parse(&step.status) == Some(Status::Complete);
    let complete = run.steps.iter().filter(|step| is_complete(step)).count();
    let tally = match &run.steps[..] {
        [only] => only.agent.clone(),
        steps if complete == steps.len() => text::count(complete, "step"),
        steps => format!("{complete} of {}", text::count(steps.len(), "step")),
    };
    let files = match run.changed_files.len() {
        0 => String::new(),
        count => format!("{} changed", text::count(count, "file")),
    };
    let time = run.metrics.duration_ms.map(text::duration);
    let cost = run.metrics.usage.map(|usage| usage.cost.total).filter(|&usd| usd > 0.0).map(text::dollars);
    let outcome = DigestLine::new(status.map_or(Mark::Attention, screens::mark), &run.status, &dotted([tally, files]))
        .figures(time.into_iter().chain(cost));

    let troubled = run.steps.iter().find(|step| step.status == run.status && !is_complete(step));
    let trouble = troubled
        .map(|step| DigestLine::new(Mark::Plain, &step.agent, step.error.as_deref().unwrap_or_default()).wrapping());
    let handoff = run.steps.last().map(|step| DigestLine::plain(&prose(step.handoff.as_deref().unwrap_or_default())));
    let gist = trouble.or(diagnostics.first().map(|it| warning_line(it))).or(handoff);
    let digest = Digest::default().line(outcome).section("", Format::Markdown, text);
    gist.map(DigestLine::nested).into_iter().fold(digest, Digest::gist)
}

fn run_message(text: &str, ShownRunResult { run, route, diagnostics }: ShownRunResult) -> Digest {
    let (_, report) = split_lead(text);
    let task = run.task.clone().or(route.plan.and_then(|plan| plan.task));
    let place = if route.background { "background" } else { "" };
    wrapping(run_digest(report, &run, &diagnostics)).heading("run", task.as_ref().unwrap_or(&run.id), &[place])
}

fn undo_message(text: &str, details: UndoDetails) -> Digest {
    let summary = details.summary.as_deref().unwrap_or_else(|| first_release::undo_summary(text));
    let label = if details.undone { "undo" } else { "redo" };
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
