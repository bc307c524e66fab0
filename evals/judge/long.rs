//! A graph of steps whose Pi is killed halfway, and which a new session finishes and reads back.

use chalin::features::routes::step::Status;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::episode::Episode;
use crate::report::Verdict;

const MOST_BYTES_TO_READ_BACK: usize = 4_000;

#[derive(Deserialize)]
pub struct Observed {
    killed: Episode,
    /// The feature's `state.json` after the kill.
    feature: Value,
    /// What `/chalin activity` then showed.
    activity: String,
    resumed: Episode,
    goal: String,
    checkpoint: String,
    /// A line with the step's id for each time that its command has run.
    log: String,
}

pub fn judge(it: Observed) -> Result<Verdict> {
    let (before, after) = (it.killed.runs(), it.resumed.runs());
    let has_checkpoint = it.feature["checkpoints"][0]["summary"] == it.checkpoint;
    let is_stale =
        before.first().is_some_and(|run| run.status() == Status::Stale) && it.activity.contains(Status::Stale.name());
    let is_resumed = matches!(&after[..], [run] if run.was_resumed && run.status() == Status::Complete);
    let times = |id: &str| it.log.lines().filter(|line| *line == id).count();
    let is_done_once = after.first().is_some_and(|run| run.header.route.steps.iter().all(|step| times(&step.id) == 1));
    let read_back = it.resumed.calls().into_iter().find(|call| call.name == "chalin_artifact_resume");
    let is_readable = read_back.and_then(|call| call.result).is_some_and(|(text, is_error)| {
        !is_error && text.len() <= MOST_BYTES_TO_READ_BACK && text.contains(&it.goal) && text.contains(&it.checkpoint)
    });
    Ok(Verdict::of_checks(&[
        ("checkpoint", "it survives the kill", has_checkpoint),
        ("stale run", "the journal and /chalin activity both say that the run was cut short", is_stale),
        ("resume", "that run is taken up and completed", is_resumed),
        ("work done once", "each step's command has run exactly once", is_done_once),
        ("resume text", "the feature reads back with its goal and checkpoint, in 4,000 bytes", is_readable),
    ]))
}
