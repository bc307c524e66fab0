//! Cuts a command such as `sed -i … a.py && pytest` into parts that can be watched one by one.
//!
//! A file that the user saves while the tests run must not be pinned on `sed`, which ended long before.

use super::judge::Judge;
use super::syntax::{Command, Kind, Piece, Pipeline, Runs, bare};
use super::{Class, Setting, Verdict, parser};

pub struct Parts {
    command: String,
    /// The verdict on each part by itself.
    pub verdicts: Vec<Verdict>,
    starts: Vec<Start>,
}

/// A pipeline with which a part may begin. It has several, since `&&` and `||` may skip the first.
struct Start {
    offset: usize,
    runs: Runs,
    part: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    /// It only reads, and goes with the part before it.
    Reads,
    /// It changes files and is over at once. Neighbours of this kind are one part.
    Brief,
    /// It runs a program or sleeps, and is a part by itself.
    Lasting,
}

/// Nothing if the command is one part, or if a call between two parts would change what it does.
pub fn parts(command: &str, setting: &Setting) -> Option<Parts> {
    let script = parser::parse(command, 0).ok()?;
    let mut pipelines = Vec::new();
    flatten(&script, &mut pipelines)?;
    if pipelines.iter().any(|pipeline| acts_later(pipeline)) {
        return None;
    }
    let offset = |pipeline: &Pipeline| command.len() - pipeline.bytes_left;
    let ends = pipelines.iter().skip(1).map(|next| offset(next)).chain([command.len()]);
    let verdicts = judge_between(&script, pipelines.get(1..)?, setting);

    let mut cuts = Vec::new();
    let mut starts = Vec::new();
    let mut previous = Pace::Reads;
    for ((&pipeline, end), verdict) in pipelines.iter().zip(ends).zip(&verdicts) {
        let pace = pace(verdict);
        if pace == Pace::Reads {
            continue;
        }
        if previous == Pace::Lasting || (previous == Pace::Brief && pace == Pace::Lasting) {
            cuts.push(pipeline);
        }
        previous = pace;
        if ["PIPESTATUS", "$_", "${_}"].iter().any(|variable| command[offset(pipeline)..end].contains(variable)) {
            return None;
        }
        starts.push(Start { offset: offset(pipeline), runs: pipeline.runs, part: cuts.len() });
    }
    let verdicts = (!cuts.is_empty()).then(|| judge_between(&script, &cuts, setting))?;
    let is_whole = verdicts.len() == cuts.len() + 1;
    is_whole.then(|| Parts { command: command.into(), verdicts, starts })
}

/// Whether the output of a program such as the project's tests is piped into another, whose status then stands for both.
pub(super) fn pipes_a_program(command: &str, setting: &Setting) -> bool {
    let Ok(script) = parser::parse(command, 0) else { return false };
    let mut pipelines = Vec::new();
    flatten(&script, &mut pipelines);
    let mut judge = Judge::new(setting);
    let leading = pipelines.iter().flat_map(|pipeline| pipeline.commands.iter().rev().skip(1));
    leading.for_each(|command| judge.command(command));
    judge.verdict.runs_other_code || !judge.verdict.service_uses.is_empty()
}

/// Lists the pipelines that run one after another. Nothing if one goes on in the background.
fn flatten<'s>(script: &'s [Pipeline], into: &mut Vec<&'s Pipeline>) -> Option<()> {
    for pipeline in script {
        match pipeline.commands.as_slice() {
            _ if pipeline.in_background => return None,
            [Command { kind: Kind::Subshell(body), redirects }] if redirects.is_empty() => flatten(body, into)?,
            [Command { kind: Kind::Compound { words, body }, redirects }]
                if redirects.is_empty() && words.is_empty() =>
            {
                flatten(body, into)?
            }
            _ => into.push(pipeline),
        }
    }
    Some(())
}

/// A verdict on what comes before the first cut, and one on what follows each.
fn judge_between(script: &[Pipeline], cuts: &[&Pipeline], setting: &Setting) -> Vec<Verdict> {
    let mut judge = Judge::new(setting);
    judge.cuts = cuts;
    judge.nested(|judge| judge.script(script));
    judge.earlier_verdicts.into_iter().chain([judge.verdict]).collect()
}

fn runs_program(pipeline: &Pipeline, names: &[&str]) -> bool {
    pipeline.commands.iter().any(|command| match &command.kind {
        Kind::Simple { words, .. } => {
            words.first().and_then(|word| bare(word)).is_some_and(|name| names.contains(&name))
        }
        _ => false,
    })
}

/// Whether what it says is done during other parts: a trap, a function, or a redirection of the whole shell.
fn acts_later(pipeline: &Pipeline) -> bool {
    let is_function = |command: &Command| match &command.kind {
        Kind::Compound { words, body } => {
            !body.is_empty() && matches!(words.first().map(Vec::as_slice), Some([Piece::Evaluated(_)]))
        }
        _ => false,
    };
    runs_program(pipeline, &["trap", "exec"]) || pipeline.commands.iter().any(is_function)
}

fn pace(verdict: &Verdict) -> Pace {
    if verdict.lasts() {
        Pace::Lasting
    } else if verdict.class > Class::Reads {
        Pace::Brief
    } else {
        Pace::Reads
    }
}

impl Parts {
    /// The command with a call of `function` before each part. The function gets the part's
    /// number, and must return the status that it was called with.
    pub fn with_calls_of(&self, function: &str) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for Start { offset, runs, part } in &self.starts {
            text += &self.command[copied..*offset];
            copied = *offset;
            // The redirection keeps the call out of the output of `set -x`, and `&& :` keeps `set -e` from ending the shell.
            text += &match runs {
                Runs::Always => format!("{{ {function} {part} && :; }} 2>/dev/null; "),
                Runs::AfterSuccess => format!("{{ {function} {part}; }} 2>/dev/null && "),
                Runs::AfterFailure => format!("{{ {function} {part}; }} 2>/dev/null || "),
            };
        }
        text + &self.command[copied..]
    }
}
