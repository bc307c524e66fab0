//! A command that starts one program, taken apart into how it is started and what it is asked.

use super::parser;
use super::syntax::{Command, Kind, Piece, Pipeline, Runs};

#[derive(Clone, PartialEq)]
pub enum Setup {
    Folder(String),
    /// A script that is read into the shell, such as `.venv/bin/activate`.
    Script(String),
    Variable {
        name: String,
        value: String,
    },
}

#[derive(PartialEq)]
pub struct Invocation {
    pub setup: Vec<Setup>,
    /// The words that start the program, such as `uv run` or `python -m`.
    pub launcher: Vec<String>,
    pub program: String,
    pub arguments: Vec<String>,
}

impl Invocation {
    /// Nothing for a command that does more, or whose words are known only when it runs.
    pub fn parse(command: &str) -> Option<Self> {
        (command.len() <= super::MAX_COMMAND_BYTES).then_some(())?;
        let script = parser::parse(command, 0).ok()?;
        let (last, before) = script.split_last()?;
        let mut setup = Vec::new();
        for pipeline in before {
            let words = words_of(pipeline, &mut setup)?;
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [] | ["cd", "." | "./"] => {}
                ["cd", folder] => setup.push(Setup::Folder(folder.trim_start_matches("./").into())),
                ["source" | ".", file] => setup.push(Setup::Script(file.into())),
                ["export", assignment] => {
                    let (name, value) = assignment.split_once('=')?;
                    setup.push(Setup::Variable { name: name.into(), value: value.into() });
                }
                _ => return None,
            }
        }
        let mut launcher = words_of(last, &mut setup)?;
        let mut arguments = launcher.split_off(launcher_length(&launcher));
        let program = (!arguments.is_empty()).then(|| arguments.remove(0))?;
        Some(Self { setup, launcher, program, arguments })
    }

    /// The program without its folder.
    pub fn name(&self) -> &str {
        self.program.rsplit('/').next().unwrap_or_default()
    }
}

fn launcher_length(words: &[String]) -> usize {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [python, "-m", ..] if python.contains("python") => 2,
        ["uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "pipx", "run", ..]
        | ["bundle" | "pnpm" | "npm", "exec", ..] => 2 + launcher_length(&words[2..]),
        ["npx" | "bunx" | "uvx", ..] => 1,
        _ => 0,
    }
}

/// The words of a lone command. Its assignments are added to `setup`.
fn words_of(pipeline: &Pipeline, setup: &mut Vec<Setup>) -> Option<Vec<String>> {
    let [Command { kind: Kind::Simple { assignments, words }, .. }] = &pipeline.commands[..] else { return None };
    if pipeline.in_background || pipeline.runs == Runs::AfterFailure {
        return None;
    }
    for (name, value) in assignments {
        setup.push(Setup::Variable { name: name.clone(), value: text_of(value)? });
    }
    words.iter().map(|word| text_of(word)).collect()
}

fn text_of(word: &[Piece]) -> Option<String> {
    let text = |piece: &Piece| match piece {
        Piece::Text { text, .. } => Some(text.clone()),
        Piece::Variable { name, .. } => Some(format!("${name}")),
        _ => None,
    };
    word.iter().map(text).collect()
}
