//! What a step must show before it counts as done: that it changed something, and that its checks pass.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::doubt::{Doubt, Examiner};
use super::tool_runner::ToolRunner;
use super::verdict::Verdict;
use super::{JournalFailure, Observer, StepEvent};
use crate::base::text;
use crate::features::agents::rights::Tool;
use crate::features::guard::{Effect, shell};
use crate::host::message::{Block, ToolCall};
use crate::kernel::context::redact;
use crate::named_enum;

const MAX_REPAIRS: u32 = 2;
/// The status of a program that `head` or `grep -q` has stopped listening to.
const BROKEN_PIPE: i32 = 141;
const OUTPUT_BYTES: usize = 6_000;

named_enum! {
    pub enum CheckStatus { Passed = "passed", Failed = "failed", NotRun = "not run" }
}

/// One run of one `verify` command. It is journaled, so it is a stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    /// What it printed if it failed, or why it was not run.
    pub output: String,
}

impl Check {
    pub fn describe(&self) -> String {
        let command = text::one_line(&self.command, 120);
        match (self.status, self.exit_code) {
            (CheckStatus::Failed, Some(code)) => format!("`{command}` failed (exit {code})"),
            (status, _) => format!("`{command}` {status}"),
        }
    }

    /// What is to be said of the checks that did not pass, with the last lines of what each printed.
    pub fn problem<'a>(checks: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        const END_CHARACTERS: usize = 500;
        let bad = checks.into_iter().filter(|check| check.status != CheckStatus::Passed).map(|check| {
            let lines: Vec<&str> = check.output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
            let output = lines.join("\n");
            let from = if check.status == CheckStatus::Failed {
                output.char_indices().rev().nth(END_CHARACTERS)
            } else {
                None
            };
            let end = from.map_or(output.clone(), |(at, _)| {
                let end = &output[at..];
                format!("…{}", &end[end.find('\n').or(end.find(' ')).unwrap_or(0)..])
            });
            format!("{}:{}{end}", check.describe(), if end.contains('\n') { '\n' } else { ' ' })
        });
        let bad: Vec<String> = bad.collect();
        let separator = if bad.iter().any(|it| it.contains('\n')) { "\n" } else { "; " };
        Some(bad.join(separator)).filter(|problem| !problem.is_empty())
    }
}

#[derive(Clone, Copy, Default)]
pub struct Requirements<'a> {
    pub verify: &'a [String],
    pub expects_changes: bool,
    pub verdict: Wanted,
    /// Whether the step's first answer is judged as it is, and never sent back.
    pub is_final: bool,
    /// Nothing for a step that changes no file.
    pub examiner: Option<&'a dyn Examiner>,
}

/// When a step is asked once more for its verdict.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Wanted {
    #[default]
    Never,
    IfGarbled,
    IfMissing,
}

impl Requirements<'_> {
    /// A writer may dispute every finding, but a reviewer must say whether its findings stand.
    pub(super) fn in_fix_round(self) -> Self {
        let verdict = if self.verdict == Wanted::Never { Wanted::Never } else { Wanted::IfMissing };
        Self { expects_changes: false, verdict, ..self }
    }
}

/// How often a step has been sent back.
#[derive(Default)]
pub struct Proof {
    was_asked_again: bool,
    repairs: u32,
    has_failed_a_check: bool,
}

pub enum Ruling {
    Proven,
    SendBack(String),
    Failed(String),
}

impl Proof {
    pub(super) fn note(&mut self, check: &Check) {
        self.has_failed_a_check |= check.status == CheckStatus::Failed;
    }

    pub(super) fn note_sent_back(&mut self) {
        match std::mem::take(&mut self.has_failed_a_check) {
            true => self.repairs += 1,
            false => self.was_asked_again = true,
        }
    }

    /// Decides whether a step that says that it is done really is.
    pub async fn rule<O: Observer>(
        &mut self,
        requirements: Requirements<'_>,
        answer: &str,
        runner: &mut ToolRunner<'_, O>,
    ) -> Result<Ruling, JournalFailure> {
        let unpinned = runner.tracker.unpinned();
        // A step may claim an unpinned change as its own. That lets it end, but undo still leaves the file alone.
        let claimed =
            answer.lines().filter_map(|line| line.trim_start_matches(['-', '*', '`', ' ']).strip_prefix("Changed:"));
        let claims_one =
            claimed.map(|file| file.trim_matches(['*', '`', ' '])).any(|file| unpinned.unpinned.contains_key(file));
        if requirements.expects_changes && !claims_one && !runner.tracker.may_have_changed().await {
            return Ok(match self.was_asked_again {
                _ if requirements.is_final => Ruling::Failed("it changed no file".into()),
                false if !unpinned.unpinned.is_empty() => Ruling::SendBack(text::fill(
                    include_str!("prompts/nothing_pinned.md").trim_end(),
                    &[("files", &unpinned.list_unpinned(30))],
                )),
                false => Ruling::SendBack(include_str!("prompts/nothing_changed.md").trim_end().into()),
                true => Ruling::Failed(
                    "it changed no file, though it was expected to change some and was asked again".into(),
                ),
            });
        }
        let lacks_verdict = match requirements.verdict {
            Wanted::Never => false,
            Wanted::IfGarbled => Verdict::is_garbled(answer),
            Wanted::IfMissing => Verdict::read(answer).is_none(),
        };
        if lacks_verdict && !self.was_asked_again {
            return Ok(Ruling::SendBack(include_str!("prompts/no_verdict.md").trim_end().into()));
        }
        let mut checks = Vec::new();
        for command in requirements.verify {
            let check = runner.check(command).await?;
            runner.context.observer.record(StepEvent::Checked { check: check.clone(), after_merge: false }).await?;
            self.note(&check);
            checks.push(check);
        }
        let doubts = match requirements.examiner {
            Some(examiner) if !checks.is_empty() => examiner.doubts(&checks).await,
            _ => Vec::new(),
        };
        let Some(problem) = Check::problem(&checks) else { return Ok(Ruling::Proven) };
        // No work of the step's can make a refused command run.
        if requirements.is_final
            || self.repairs >= MAX_REPAIRS
            || checks.iter().any(|check| check.status == CheckStatus::NotRun)
        {
            return Ok(Ruling::Failed(format!("its checks did not pass: {problem}")));
        }
        let failures = checks.iter().filter(|check| check.status == CheckStatus::Failed);
        let describe = |check: &Check| {
            let is_about_it = |doubt: &Doubt| doubt.commands.contains(&check.command);
            let note = if doubts.iter().any(is_about_it) { include_str!("prompts/failing_before.md") } else { "" };
            format!("## {}\n{note}{}", check.describe(), check.output)
        };
        let failures: Vec<String> = failures.map(describe).collect();
        Ok(Ruling::SendBack(text::fill(
            include_str!("prompts/checks_failed.md"),
            &[("failures", &failures.join("\n\n"))],
        )))
    }
}

impl<O: Observer> ToolRunner<'_, O> {
    /// Runs one `verify` command, through the guard like any other.
    pub async fn check(&mut self, command: &str) -> Result<Check, JournalFailure> {
        let outcome = |status, exit_code, output| Check { command: command.into(), status, exit_code, output };
        let context = self.context;
        if !context.has_shell() {
            return Ok(outcome(CheckStatus::NotRun, None, "this host has no shell".into()));
        }
        // Or `pytest | tail` would pass whenever `tail` does.
        let strict = if shell::hides_status(command) { format!("set -o pipefail; {command}") } else { command.into() };
        // A check may be silent for as long as a command may run.
        let arguments =
            json!({ "command": strict, "timeout": context.config.routes.command_timeout_ms as f64 / 1000.0 });
        let arguments = context.located(Tool::Bash.name(), &arguments).await;
        let call = ToolCall { id: "", name: Tool::Bash.name(), arguments: &arguments, malformed: None };
        if context.has_lost_secrets && command.contains(redact::MARKER) {
            return Ok(outcome(CheckStatus::NotRun, None, "it held a secret, which the journal does not keep".into()));
        }
        let rights = context.rights.with_checks();
        let guard = context.guard(&rights, format!("the check of {}", context.label));
        let mut permit = match guard.check(call, async |reach| self.stakes(reach).await).await {
            Ok(permit) => permit,
            Err(refusal) => return Ok(outcome(CheckStatus::NotRun, None, refusal.for_person())),
        };
        context.observer.record(StepEvent::Checking { command: command.into() }).await?;
        // In the main tree, watching a check that names no file to write could pin nothing on it.
        let names_files = matches!(&permit.effect, Effect::Unknown(reach) if !reach.targets.is_empty());
        if context.worktree.is_none() && !names_files {
            permit.effect = Effect::Reads;
        }
        let (output, _) = self.run_watched(call, &permit).await;
        if !output.is_error && output.exit_code.unwrap_or(0) == 0 {
            return Ok(outcome(CheckStatus::Passed, output.exit_code, String::new()));
        }
        let mut printed = Block::all_text(&output.content);
        if output.exit_code == Some(BROKEN_PIPE) && strict != command {
            printed += "\nThe pipe was closed before the program had ended, so nothing shows that it passes.";
        }
        Ok(outcome(CheckStatus::Failed, output.exit_code, text::clip_middle(&printed, OUTPUT_BYTES).into_owned()))
    }
}
