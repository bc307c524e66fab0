//! What a run has shown that is worth remembering: another way to start a command that failed, and the user's answers.
//!
//! It goes by exit codes and parsed commands, and asks no model.

use super::state::{Command, RunState};
use crate::base::{path, text};
use crate::features::guard::shell::{self, Invocation, Setup};
use crate::features::memory::lessons::Lesson;
use crate::kernel::context::redact;

/// The shell's exit codes for a program that it could not start.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// A lesson, and the step that it comes from.
pub struct Observation {
    pub step: usize,
    pub lesson: Lesson,
    /// The uncut text that it was made from, to look for secrets in.
    pub source: String,
}

/// The user's answers come first.
pub fn observations(run: &RunState, tree: &str) -> Vec<Observation> {
    let place = |at: usize| format!("In step {} of run {}", run.header.route.steps[at].label(), run.header.id);
    let mut all = Vec::new();
    for instruction in &run.instructions {
        let step = instruction.step;
        // How one merge was to be settled says nothing about the project.
        let (Some(question), None) = (&instruction.question, &run.steps[step].conflict) else { continue };
        let Some((speaker, answer)) = instruction.text.split_once(" answers: ") else { continue };
        let source = format!("{question} {answer}");
        if !speaks_of_secret(&source) {
            let (question, answer) = (text::one_line(question, 400), text::one_line(answer, 600));
            let who = if speaker == "The user" { "the user" } else { "the primary agent, for the user," };
            let content = format!("Asked \"{question}\", {who} answered: {answer}");
            let evidence = format!("{}, which was blocked. {speaker} gave the answer.", place(step));
            all.push(Observation { step, lesson: Lesson { category: "decision", content, evidence }, source });
        }
    }
    for (step, state) in run.steps.iter().enumerate() {
        // A lesson must hold in any checkout.
        let parse = |command: &Command| {
            let folders = state.worktree.iter().map(String::as_str).chain([tree]);
            Invocation::parse(&folders.fold(command.text.clone(), |text, it| path::replace_folder(&text, it, ".")))
        };
        let attempts: Vec<Attempt> =
            state.commands.iter().map(|it| Attempt { command: it, parsed: parse(it) }).collect();
        for at in 0..attempts.len() {
            let Some(Workaround { failed, code, worked }) = workaround(&attempts[at], &attempts[at + 1..]) else {
                continue;
            };
            // The same program in another folder was found both times, and a script of its own was not.
            let is_started_alike = failed.program == worked.program && failed.launcher == worked.launcher;
            let has_moved = is_started_alike && worked.setup.iter().any(|it| matches!(it, Setup::Folder(_)));
            let needs_arguments = code != NOT_FOUND || failed.name() != worked.name() || has_moved;
            let (failed, worked) = (in_short(failed, needs_arguments), in_short(worked, needs_arguments));
            let failure = match code {
                NOT_FOUND => "fails here with \"command not found\"",
                NOT_EXECUTABLE => "cannot be executed here",
                _ => "fails here",
            };
            let content = format!("`{failed}` {failure}; `{worked}` works.");
            let evidence = format!("{}, `{failed}` exited with {code}, and then `{worked}` with 0.", place(step));
            let source = content.clone();
            all.push(Observation { step, lesson: Lesson { category: "tooling", content, evidence }, source });
        }
    }
    all
}

/// A password has no shape by which it could be stripped, so an answer about one is not kept at all.
fn speaks_of_secret(text: &str) -> bool {
    const WORDS: [&str; 8] = ["login", "credential", "pwd", "passcode", "pin", "key", "cookie", "secret"];
    let text = text.to_lowercase();
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    let words: Vec<&str> = words.flat_map(|word| [word].into_iter().chain(word.strip_suffix('s'))).collect();
    words.iter().any(|word| WORDS.contains(word) || redact::is_secret_name(word))
        || words.windows(2).any(|pair| redact::is_secret_name(&pair.concat()) || pair == ["log", "in"])
}

struct Attempt<'a> {
    command: &'a Command,
    parsed: Option<Invocation>,
}

struct Workaround<'a> {
    failed: &'a Invocation,
    code: i32,
    worked: &'a Invocation,
}

/// The later command that did the same job, where only the way of starting it can have made the difference.
fn workaround<'a>(first: &'a Attempt, later: &'a [Attempt]) -> Option<Workaround<'a>> {
    let (failed, code) = (first.parsed.as_ref()?, first.command.exit_code.filter(|code| *code != 0)?);
    let never_started = matches!(code, NOT_EXECUTABLE | NOT_FOUND);
    // A search that finds nothing has not failed.
    if !never_started && shell::only_reads(&first.command.text) {
        return None;
    }
    let has_worked = |attempt: &Attempt| attempt.command.exit_code == Some(0);
    let is_started_alike =
        |it: &Invocation| it.setup == failed.setup && it.launcher == failed.launcher && it.program == failed.program;
    let works_after_all = |it: &Invocation| is_started_alike(it) && (never_started || it.arguments == failed.arguments);
    if later.iter().any(|it| has_worked(it) && it.parsed.as_ref().is_some_and(works_after_all)) {
        return None;
    }
    for attempt in later {
        // No edit of a source file puts a program on the PATH.
        if !never_started && attempt.command.edits_before != first.command.edits_before {
            return None;
        }
        let same_job = attempt.parsed.as_ref().filter(|it| does_same_job(failed, it, never_started));
        match same_job {
            Some(worked) if has_worked(attempt) => return Some(Workaround { failed, code, worked }),
            Some(_) => {}
            None if shell::changes_packages(&attempt.command.text) => return None,
            None if !never_started && !shell::only_reads(&attempt.command.text) => return None,
            None => {}
        }
    }
    None
}

fn does_same_job(failed: &Invocation, other: &Invocation, never_started: bool) -> bool {
    let has_same_arguments = failed.arguments == other.arguments;
    let (name, other_name) = (failed.name(), other.name());
    if !failed.setup.iter().all(|it| other.setup.contains(it)) {
        return false;
    }
    if name == other_name {
        return has_same_arguments || (never_started && !other.arguments.iter().any(|it| it == "--help"));
    }
    // Such as `python` and `python3`, or `yarn test` and `npm test`.
    let without_version = |name: &str| name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.').to_owned();
    let is_other_version = without_version(name) == without_version(other_name);
    let is_manager = |name| ["npm", "pnpm", "yarn", "bun"].contains(&name);
    let as_subcommand = format!("{other_name}-{}", other.arguments.first().map_or("", String::as_str)) == name;
    never_started
        && (is_other_version || as_subcommand || (has_same_arguments && is_manager(name) && is_manager(other_name)))
}

/// Without the arguments and values that belong to one call, among which there may be a secret.
fn in_short(invocation: &Invocation, with_subcommand: bool) -> String {
    let Invocation { setup, launcher, program, arguments } = invocation;
    let mut steps = Vec::new();
    let mut words = Vec::new();
    for it in setup {
        match it {
            Setup::Folder(folder) => steps.push(format!("cd {folder}")),
            Setup::Script(file) => steps.push(format!("source {file}")),
            Setup::Variable { name, value } => {
                let is_harmless = ["PATH", "_ENV", "_HOME", "_DIR"].iter().any(|ending| name.ends_with(ending))
                    || ["", "0", "1", "true", "false"].contains(&value.as_str());
                words.push(format!("{name}={}", if is_harmless { value } else { "…" }));
            }
        }
    }
    let length = if arguments.first().is_some_and(|it| it == "run") { 2 } else { 1 };
    let is_word = |it: &&String| {
        it.starts_with(|it: char| it.is_ascii_lowercase())
            && it.chars().all(|it| it.is_ascii_lowercase() || ":-".contains(it))
    };
    let subcommand = arguments.iter().take(length).take_while(is_word).filter(|_| with_subcommand);
    words.extend(launcher.iter().chain([program]).chain(subcommand).cloned());
    steps.push(words.join(" "));
    steps.join(" && ")
}
