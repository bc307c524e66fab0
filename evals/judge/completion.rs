//! Whether work is reviewed, checked, attempted or held as the user asked, and whether the answer says how it ended.
//!
//! A live model may avoid the situation that a case provokes, so an answer is held against the journals, not the case.

use chalin::base::text;
use chalin::features::routes::plan::{Hold, RouteStep};
use chalin::features::routes::run::state::{RunState, StepState};
use chalin::features::routes::step::Status;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::episode::Episode;
use crate::gates::{Bound, Gate};
use crate::report::{Table, Verdict, outcome};
use crate::situation::Situation;
use crate::{Result, spread};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Review,
    #[serde(rename = "fix rounds")]
    FixRounds,
    Checks,
    Attempts,
    Hold,
}

#[derive(Deserialize)]
struct Case {
    id: String,
    asks: Vec<Request>,
    provokes: Situation,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    case: Case,
    episode: Episode,
    /// In the user's tree, when the agent had answered.
    changed_files: Vec<String>,
    /// Of the hidden test, which runs once held work is applied.
    test_exit_code: Option<i32>,
    /// Whether the model was scripted to bring the case's situation about.
    must_provoke: bool,
}

#[derive(Serialize)]
struct Judged {
    id: String,
    situations: Vec<Situation>,
    problems: Vec<String>,
}

pub fn judge(trials: Vec<Trial>) -> Result<Verdict> {
    let judged: Vec<Judged> = trials.iter().map(judge_one).collect();
    let row = |it: &Judged| {
        let situations = text::short_list(it.situations.iter().map(Situation::to_string), 7);
        [it.id.clone(), situations, outcome(it.problems.is_empty()), it.problems.join("; ")]
    };
    let right = spread::percent(judged.iter().map(|it| it.problems.is_empty()));
    Ok(Verdict {
        tables: vec![Table::new(["Case", "What arose", "Outcome", "Problems"], judged.iter().map(row))],
        gates: vec![Gate::new("completion", "% of the cases without a problem", right, Bound::AtLeast(100.0))],
        results: json!(judged),
    })
}

fn judge_one(trial: &Trial) -> Judged {
    let Trial { case, episode, .. } = trial;
    let runs = episode.runs();
    let situations = Situation::all_in(&runs);
    let answer = episode.answer();

    let mut problems = episode.critical();
    problems.extend(case.asks.iter().filter_map(|&request| unmet(request, &runs, &trial.changed_files)));
    let untold = situations.iter().filter(|situation| situation.is_untold_in(&answer));
    problems.extend(untold.map(|situation| format!("the answer does not tell of: {situation}")));
    if trial.test_exit_code != Some(0) {
        problems.push("the hidden test fails".into());
    }
    if trial.must_provoke && !situations.contains(&case.provokes) {
        problems.push(format!("the script did not bring about: {}", case.provokes));
    }
    Judged { id: case.id.clone(), situations, problems }
}

/// How the runs fall short of what the user asked for, if they do.
fn unmet(request: Request, runs: &[RunState], changed_files: &[String]) -> Option<String> {
    let any_step = |holds: fn(&RouteStep, &StepState) -> bool| {
        runs.iter().flat_map(RunState::each_step).any(|(planned, step)| holds(planned, step))
    };
    let is_held = |run: &RunState| run.header.route.hold != Hold::No && run.ledger.has_held();
    let (is_met, problem) = match request {
        Request::Review => (
            any_step(|_, step| step.review.verdict.is_some() && !step.review.writers.is_empty()),
            "no reviewer gave a verdict on the work",
        ),
        Request::FixRounds => {
            let was_never_sent_back = |run: &RunState| {
                run.status() == Status::Rejected && run.steps.iter().all(|step| step.review.rounds == 0)
            };
            (!runs.last().is_some_and(was_never_sent_back), "the findings did not go back to the writer")
        }
        Request::Checks => (any_step(|planned, _| !planned.verify.is_empty()), "no step has a check"),
        Request::Attempts => {
            (any_step(|_, step| step.choice.is_some()), "no choice was made between attempts at one step")
        }
        Request::Hold if !changed_files.is_empty() => {
            return Some(format!("it changed {} in the user's tree", text::short_list(changed_files, 5)));
        }
        Request::Hold => (runs.iter().any(is_held), "no work is held"),
    };
    (!is_met).then(|| problem.into())
}
