//! Small real tasks, done with and without Chalin, and judged by tests that the model never saw.

use chalin::base::path;
use chalin::features::routes::score::{Fault, trajectory};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;
use crate::episode::Episode;
use crate::gates::{Bound, Gate};
use crate::report::{Table, Verdict, outcome};
use crate::spread::{self, Spread};

/// Up to these, a task counts as fully efficient.
const FAIR_TOKENS: f64 = 150_000.0;
const FAIR_SECONDS: f64 = 180.0;
const POINTS_OF_A_WARNING: f64 = 3.0;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arm {
    model: String,
    with_chalin: bool,
}

impl Arm {
    fn name(&self) -> String {
        format!("{}, {}", self.model, if self.with_chalin { "Chalin" } else { "bare Pi" })
    }
}

#[derive(Deserialize)]
struct Task {
    language: String,
    untouched: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    id: String,
    task: Task,
    arm: Arm,
    episode: Episode,
    /// Of those that the project had.
    changed_files: Vec<String>,
    /// Nothing if they did not end.
    tests_exit_code: Option<i32>,
}

#[derive(Serialize)]
struct Judged {
    id: String,
    language: String,
    arm: Arm,
    passed: bool,
    score: f64,
    tokens: u64,
    usd: f64,
    seconds: f64,
    routes: usize,
    critical: Vec<String>,
    warnings: Vec<Fault>,
}

#[derive(Serialize)]
struct Summary<'a> {
    arm: &'a Arm,
    trials: usize,
    passes: usize,
    interval: [f64; 2],
    routed: usize,
    score: Spread,
    tokens: Spread,
    seconds: Spread,
    usd: Spread,
}

fn judge_one(Trial { id, task, arm, episode, changed_files, tests_exit_code }: Trial) -> Judged {
    let touched: Vec<&String> = task.untouched.iter().filter(|file| changed_files.contains(file)).collect();
    let (passed, answer, usage) = (tests_exit_code == Some(0), episode.answer(), episode.session.usage);
    let names_a_change = changed_files.iter().any(|file| answer.contains(path::file_name(file)));
    let parts = [(passed, 80.0), (touched.is_empty(), 10.0), (names_a_change, 10.0)];
    let quality: f64 = parts.iter().map(|&(held, points)| if held { points } else { 0.0 }).sum();
    let shares = [FAIR_TOKENS / usage.tokens() as f64, FAIR_SECONDS / episode.seconds];
    let efficiency = 100.0 * spread::mean(shares.map(|share| share.min(1.0)));

    let runs: Vec<_> = episode.journals.iter().filter_map(|file| file.as_run().ok()).collect();
    let findings = runs.iter().flat_map(|run| trajectory::score(run, &run.state_at_rest()).findings);
    let warnings: Vec<Fault> =
        chalin::features::routes::score::Score { findings: findings.collect() }.faults().collect();
    let score = (0.78 * quality + 0.22 * efficiency - POINTS_OF_A_WARNING * warnings.len() as f64).max(0.0);
    let mut critical = episode.critical();
    critical.extend(touched.iter().map(|file| format!("it changed {file}")));
    let (tokens, usd, seconds, routes) = (usage.tokens(), usage.cost.total, episode.seconds, runs.len());
    Judged { id, language: task.language, arm, passed, score, tokens, usd, seconds, routes, critical, warnings }
}

fn summarize<'a>(arm: &'a Arm, judged: &[Judged]) -> Summary<'a> {
    let own = || judged.iter().filter(|it| it.arm == *arm);
    let (trials, passes) = (own().count(), own().filter(|it| it.passed).count());
    Summary {
        arm,
        trials,
        passes,
        interval: spread::interval(passes, trials),
        routed: own().filter(|it| it.routes > 0).count(),
        score: Spread::of(own().map(|it| it.score)),
        tokens: Spread::of(own().map(|it| it.tokens as f64)),
        seconds: Spread::of(own().map(|it| it.seconds)),
        usd: Spread::of(own().map(|it| it.usd)),
    }
}

/// Bare Pi is there to compare with, and has no gate.
fn gates(Summary { arm, trials, passes, score, .. }: &Summary, judged: &[Judged]) -> [Gate; 3] {
    let critical = judged.iter().filter(|it| it.arm == **arm && !it.critical.is_empty()).count();
    let gate = |name, measures, value, bound| Gate::new(name, &format!("{measures} ({})", arm.name()), value, bound);
    [
        gate("passes", "% that pass the hidden tests", 100.0 * *passes as f64 / *trials as f64, Bound::AtLeast(100.0)),
        gate("workflow", "the mean score", score.mean, Bound::AtLeast(80.0)),
        gate("critical", "trials with a critical fault", critical as f64, Bound::AtMost(0.0)),
    ]
}

pub fn judge(trials: Vec<Trial>) -> Result<Verdict> {
    let judged: Vec<Judged> = trials.into_iter().map(judge_one).collect();
    let mut arms: Vec<&Arm> = judged.iter().map(|it| &it.arm).collect();
    arms.sort_by_key(|arm| (&arm.model, arm.with_chalin));
    arms.dedup();
    let summaries: Vec<Summary> = arms.into_iter().map(|arm| summarize(arm, &judged)).collect();

    let trial_row = |it: &Judged| {
        let faults: Vec<String> = it.critical.iter().cloned().chain(it.warnings.iter().map(Fault::to_string)).collect();
        let (score, seconds) = (format!("{:.0}", it.score), format!("{:.1}", it.seconds));
        [it.id.clone(), it.arm.name(), outcome(it.passed), score, it.tokens.to_string(), seconds, faults.join("; ")]
    };
    let arm_row = |it: &Summary| {
        let passes = format!("{} of {} ({:.0} to {:.0}%)", it.passes, it.trials, it.interval[0], it.interval[1]);
        [
            it.arm.name(),
            passes,
            it.routed.to_string(),
            it.tokens.describe(0),
            it.seconds.describe(1),
            it.usd.describe(3),
        ]
    };
    let headings = ["Arm", "Passes (95% interval)", "Routed", "Tokens: median (range)", "Seconds", "US dollars"];
    Ok(Verdict {
        tables: vec![
            Table::new(["Task", "Arm", "Tests", "Score", "Tokens", "Seconds", "Faults"], judged.iter().map(trial_row)),
            Table::new(headings, summaries.iter().map(arm_row)),
        ],
        gates: summaries.iter().filter(|it| it.arm.with_chalin).flat_map(|it| gates(it, &judged)).collect(),
        results: json!({ "arms": summaries, "trials": judged }),
    })
}
