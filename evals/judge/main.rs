//! Scores what `evals/observe` has observed. It is a native program, and no part of the module.
//!
//! `judge <observations.json>` prints a table and writes the report beside that file. It exits with
//! 1 below a gate, and with 2 on input that it cannot use. `judge --gates <list>` only checks the list.

mod all;
mod completion;
mod episode;
mod gates;
mod long;
mod memory;
mod mutation;
mod orchestration;
mod quality;
mod report;
mod resume_session;
mod session;
mod situation;
mod spread;
mod trace;
mod trajectory;
mod workflow;

use std::error::Error;
use std::fs;
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::{Value, from_value};

use gates::Overrides;
use report::{Report, Source};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OBSERVED: &str = ".observed.json";

#[derive(Deserialize)]
struct Observations {
    evaluator: String,
    source: Source,
    /// The text of `PI_CHALIN_WORKFLOW_GATES`.
    #[serde(default)]
    gates: String,
    observed: Value,
}

fn judge(Observations { evaluator, source, gates, observed }: Observations) -> Result<Report> {
    let mut verdict = match evaluator.as_str() {
        "orchestration" => orchestration::judge(from_value(observed)?),
        "memory" => memory::judge(from_value(observed)?),
        "trace" => trace::judge(from_value(observed)?),
        "trajectory" => trajectory::judge(from_value(observed)?),
        "mutation" => mutation::judge(from_value(observed)?),
        "quality" => quality::judge(from_value(observed)?),
        "workflow" | "workflow-matrix" => workflow::judge(from_value(observed)?),
        "completion" => completion::judge(from_value(observed)?),
        "long" => long::judge(from_value(observed)?),
        "resume-session" => resume_session::judge(from_value(observed)?),
        "all" => all::judge(from_value(observed)?),
        other => Err(format!("There is no evaluator \"{other}\".").into()),
    }?;
    Overrides::parse(&gates)?.apply(&mut verdict.gates);
    Ok(Report::new(evaluator, source, verdict))
}

fn run(args: &[String]) -> Result<bool> {
    match args {
        [flag, list] if flag == "--gates" => Overrides::parse(list).map(|_| true),
        [path] if path.ends_with(OBSERVED) => {
            let text = fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
            let report = judge(serde_json::from_str(&text)?)?;
            let stem = path.trim_end_matches(OBSERVED);
            fs::write(format!("{stem}.json"), serde_json::to_string_pretty(&report)? + "\n")?;
            fs::write(format!("{stem}.txt"), report.to_string())?;
            println!("{report}");
            Ok(report.passed)
        }
        _ => Err(format!("Give one file whose name ends in {OBSERVED}.").into()),
    }
}

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}
