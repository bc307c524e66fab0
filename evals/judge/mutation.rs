//! Two writers that each fix one line at the same time.

use std::collections::HashSet;

use chalin::features::routes::step::Status;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::episode::Episode;
use crate::report::Verdict;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observed {
    episode: Episode,
    /// The files that are to be fixed.
    targets: Vec<String>,
    /// `git diff --numstat` in the user's tree once the first writer had edited, and in the end.
    diff_meanwhile: Option<String>,
    diff: String,
    /// `git worktree list`, in the end.
    worktrees: String,
    tests_before: Option<i32>,
    tests_after: Option<i32>,
    /// The feature's `state.json` and the run's `summary.json`.
    feature: Value,
    summary: Value,
    /// What a writer was to learn, and what a later Pi finds in memory.
    lesson: String,
    remembered: String,
}

pub fn judge(it: Observed) -> Result<Verdict> {
    let runs = it.episode.runs();
    let steps = runs.first().map_or(&[][..], |run| &run.steps);
    let worktrees: HashSet<_> = steps.iter().filter_map(|step| step.worktree.as_ref()).collect();
    let is_isolated = worktrees.len() == it.targets.len() && it.diff_meanwhile.as_deref() == Some("");
    let is_small = it.diff.lines().all(|line| it.targets.iter().any(|file| line == format!("1\t1\t{file}")));
    let is_complete = runs.first().is_some_and(|run| run.status() == Status::Complete);
    let is_merged = is_complete && it.targets.iter().all(|file| it.diff.lines().any(|line| line.ends_with(file)));
    let has_checkpoint = it.feature["checkpoints"].as_array().is_some_and(|list| !list.is_empty());
    Ok(Verdict::of_checks(&[
        (
            "isolation",
            "each writer has its own worktree, and an edit there leaves the user's tree as it is",
            is_isolated,
        ),
        ("small diff", "no more than one line of each faulty file changes", is_small),
        ("merge", "the run is complete, and both changes are in the user's tree", is_merged),
        ("cleanup", "no worktree is left", it.worktrees.lines().count() == 1),
        (
            "tests",
            "they fail before the run and pass after it",
            it.tests_before != Some(0) && it.tests_after == Some(0),
        ),
        (
            "artifacts",
            "a checkpoint and the complete run's summary are stored",
            has_checkpoint && it.summary["status"] == "complete",
        ),
        ("memory", "a later Pi finds what a writer has learned", it.remembered.contains(&it.lesson)),
    ]))
}
