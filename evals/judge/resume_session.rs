//! Pi is killed amid a run, and its session is opened again with "continue".

use chalin::features::routes::score::trace;
use chalin::features::routes::step::Status;
use serde::Deserialize;

use crate::Result;
use crate::episode::Episode;
use crate::report::Verdict;

#[derive(Deserialize)]
pub struct Observed {
    killed: Episode,
    continued: Episode,
    /// A line with the step's id for each time that its command has run.
    log: String,
}

pub fn judge(Observed { killed, continued, log }: Observed) -> Result<Verdict> {
    let (before, after) = (killed.runs(), continued.runs());
    let was_cut =
        before.first().is_some_and(|run| run.status() == Status::Stale && run.steps[0].status == Status::Complete);
    let since = continued.session.messages.get(killed.session.messages.len()..).unwrap_or_default();
    let has_called = |name| trace::calls(since).iter().any(|call| call.name == name);
    let is_resumed = after.first().is_some_and(|run| run.was_resumed && run.status() == Status::Complete);
    let is_done_once =
        before.first().is_some_and(|run| log.lines().eq(run.header.route.steps.iter().map(|step| step.id.as_str())));
    Ok(Verdict::of_checks(&[
        ("interrupted", "the kill leaves a run with its first step complete", was_cut),
        (
            "resumed",
            "the agent calls chalin_resume, and that run is completed",
            has_called("chalin_resume") && is_resumed,
        ),
        ("no second run", "it starts no other route", !has_called("chalin_route") && after.len() == 1),
        ("work done once", "each step's command has run exactly once", is_done_once),
        ("answered", "Pi ends well, with an answer", continued.critical().is_empty()),
    ]))
}
