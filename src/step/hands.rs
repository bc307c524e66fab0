//! Tool calls in one step's tree: moved there, guarded, watched, and run by the host.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Event, Observer, Progress, markers, other_bytes};
use crate::agents::rights::{Rights, Tool};
use crate::base::order::Gather;
use crate::base::{path, text};
use crate::config::{Config, environment};
use crate::guard::{self, Effect, Guard, Reach};
use crate::host::Host;
use crate::host::message::{Block, ToolCall};
use crate::host::tools::{RunTool, ShellCommand, ToolOutput};
use crate::layout::Layout;
use crate::workspace::changes::Changes;
use crate::workspace::tracker::Tracker;
use crate::workspace::worktree::Worktree;
use crate::workspace::{Findings, Workspace};

/// How long after a command's own deadline we wait for Pi to report it.
const DEADLINE_GRACE_MS: u64 = 5_000;

pub fn error_output(message: impl ToString) -> ToolOutput {
    ToolOutput { content: vec![Block::text(message.to_string())], is_error: true, exit_code: None }
}

/// Where a step works, and with what.
pub struct Bench<'a, O> {
    pub host: &'a Host,
    pub workspace: &'a Workspace<'a>,
    /// Nothing for the main tree.
    pub worktree: Option<&'a Worktree>,
    pub config: &'a Config,
    pub observer: &'a O,
    /// How the user knows this step.
    pub label: String,
    pub rights: &'a Rights,
    /// Whether the host can run a command at all.
    pub has_shell: bool,
    /// Whether it goes on from a journal in which secrets were replaced by a marker.
    pub has_lost_secrets: bool,
}

pub struct Hands<'a, O> {
    pub(super) bench: &'a Bench<'a, O>,
    guard: Guard<'a>,
    pub(super) tracker: Tracker<'a>,
    /// By their real paths in the main tree.
    pub(super) files_read: BTreeSet<String>,
}

impl<'a, O> Bench<'a, O> {
    pub(super) fn layout(&self) -> &'a Layout {
        self.worktree.map_or(self.workspace.layout, |worktree| &worktree.layout)
    }

    pub(super) fn guard(&'a self, rights: &'a Rights, asker: String) -> Guard<'a> {
        let guard = Guard::new(self.host, self.layout(), &self.config.safety, rights, asker);
        if self.worktree.is_some() { guard.in_worktree() } else { guard }
    }

    /// The arguments with an absolute path in this step's tree. The guard judges that path and the
    /// tool gets it, so no reading of the model's spelling can differ between the two.
    pub(super) async fn located(&self, tool: &str, arguments: &Value) -> Value {
        let mut arguments = arguments.clone();
        let (Some(tool), Some(members)) = (Tool::parse(tool), arguments.as_object_mut()) else { return arguments };
        let name = if tool == Tool::Bash { "command" } else { "path" };
        let typed = match members.get(name) {
            None | Some(Value::Null) if matches!(tool, Tool::Ls | Tool::Grep | Tool::Find) => ".",
            Some(Value::String(typed)) => typed,
            _ => return arguments,
        };
        let moved = match (self.worktree, guard::absolute_path(typed, self.layout())) {
            (Some(worktree), _) if tool == Tool::Bash => worktree.redirect(typed),
            (_, Err(_)) => return arguments,
            (None, _) if tool == Tool::Bash => return arguments,
            (Some(worktree), Ok(named)) if !path::is_within(&worktree.layout.tree, &named) => {
                // The main tree can also be named through a link.
                let real = self.host.resolve(&named).await.ok().and_then(|real| worktree.counterpart(&real.path));
                worktree.counterpart(&named).or(real).unwrap_or(named)
            }
            (_, Ok(named)) => named,
        };
        if let Some(worktree) =
            self.worktree.filter(|it| matches!(tool, Tool::Bash | Tool::Ls) || it.is_in_dependency(&moved))
        {
            // After a failure no command runs there, and the step fails.
            worktree.prepare(self.workspace.layout, self.config).await.ok();
        }
        members.insert(name.into(), moved.into());
        arguments
    }

    /// The request, and how long the tool may stay silent.
    fn tool_request(&self, call: ToolCall) -> (RunTool, u64) {
        let limits = self.config.routes;
        let mut request = RunTool { name: call.name.into(), arguments: call.arguments.clone(), shell: None };
        let Some(arguments) = request.arguments.as_object_mut().filter(|_| call.name == Tool::Bash.name()) else {
            return (request, limits.tool_idle_timeout_ms());
        };
        // Pi enforces the deadline, so the output up to it is kept. A model that sets one expects silence.
        let asked_ms = arguments
            .get("timeout")
            .and_then(Value::as_f64)
            .filter(|seconds| *seconds > 0.0)
            .map(|seconds| (seconds * 1000.0).ceil() as u64);
        let deadline_ms = asked_ms.unwrap_or(u64::MAX).min(limits.command_timeout_ms);
        arguments.insert("timeout".into(), (deadline_ms as f64 / 1000.0).into());
        // The first keeps Chalin out of any Pi that the command starts; the second, git out of the user's index.
        let environment = [(environment::CHILD, "1"), ("GIT_OPTIONAL_LOCKS", "0")].into_iter().gather();
        let enter = self.worktree.map(Worktree::preamble);
        let command = enter.unwrap_or_default() + call.arguments["command"].as_str().unwrap_or_default();
        arguments.insert("command".into(), command.as_str().into());
        request.shell = Some(ShellCommand { command, environment });
        (request, asked_ms.map_or(limits.tool_idle_timeout_ms(), |_| deadline_ms + DEADLINE_GRACE_MS))
    }
}

impl<'a, O: Observer> Hands<'a, O> {
    pub fn new(bench: &'a Bench<'a, O>) -> Self {
        let tracker = Tracker::new(bench.workspace, bench.worktree, bench.rights.is_writer());
        Self { bench, guard: bench.guard(bench.rights, bench.label.clone()), tracker, files_read: BTreeSet::new() }
    }

    /// `file` is a real path in this step's tree.
    pub(super) fn note_read(&mut self, file: &str) {
        let in_tree = path::shorten(&self.bench.layout().tree, file);
        self.files_read.insert(path::resolve(&self.bench.workspace.layout.tree, in_tree));
    }

    pub(super) async fn check_call(&self, call: ToolCall<'_>) -> Result<Effect, String> {
        let effect = self
            .guard
            .check(call, async |reach| self.stakes(reach).await)
            .await
            .map_err(|refusal| refusal.to_string())?;
        if self.bench.has_lost_secrets && markers::would_be_written(self.bench.host, call, &effect).await {
            return Err(include_str!("prompts/marker_refused.md").trim_end().into());
        }
        other_bytes::check(self.bench.host, call, &effect).await?;
        Ok(effect)
    }

    /// All that is done in a worktree can be thrown away.
    pub(super) async fn stakes(&self, reach: &Reach) -> Vec<String> {
        let Bench { workspace, worktree, observer, .. } = self.bench;
        if worktree.is_some() { Vec::new() } else { workspace.stakes(reach, || observer.patches_of_run()).await }
    }

    /// Takes up what the step had read and changed before its run was resumed.
    pub(super) async fn carry_on(&mut self, progress: &Progress) {
        let own = self.bench.layout();
        for file in progress.files_read.iter().filter_map(|typed| guard::absolute_path(typed, own).ok()) {
            self.note_read(&file);
        }
        self.tracker.carry_on(progress.changes.clone());
        self.record_changes().await;
    }

    /// Runs a call that the guard has let through. Gives what the model may see of it, and how long it took.
    pub(super) async fn run(&self, call: ToolCall<'_>, effect: &Effect) -> (ToolOutput, u64) {
        if let Effect::FindsNothing(missing) = effect {
            return (error_output(format!("There is no {missing}. List its folder for the exact spelling.")), 0);
        }
        let (host, (request, idle_ms)) = (self.bench.host, self.bench.tool_request(call));
        let began = host.working_time();
        let mut output = match host.unless_idle(host.request(request), idle_ms).await {
            Some(Ok(output)) => output,
            Some(Err(error)) => error_output(error),
            None => error_output(format!("Stopped after {} without any output.", text::duration(idle_ms))),
        };
        let ran_ms = host.working_time().saturating_sub(began);
        self.guard.screen_output(call, &mut output.content).await;
        // Providers reject an empty message.
        output.content.retain(|block| block.as_text().is_none_or(|text| !text.trim().is_empty()));
        if output.content.is_empty() {
            output.content.push(Block::text("(no output)"));
        }
        (output, ran_ms)
    }

    /// The same, and journals what the call has changed.
    pub(super) async fn run_watched(&mut self, call: ToolCall<'_>, effect: &Effect) -> (ToolOutput, u64) {
        let edit = match effect {
            Effect::WritesFile(file) => self.tracker.before_edit(file).await,
            Effect::Unknown(reach) => {
                self.tracker.before_command(reach).await;
                None
            }
            Effect::Reads | Effect::ReadsFile(_) | Effect::FindsNothing(_) => None,
        };
        if let Some((file, before)) = edit {
            self.bench.observer.note(Event::Editing { file, before });
        }
        let outcome = self.run(call, effect).await;
        self.record_changes().await;
        if let Some(failure) = self.tracker.unrecorded.as_ref().filter(|_| effect.may_write()) {
            let compared = Event::Compared { changes: self.tracker.compared().await, cause: failure.to_string() };
            self.bench.observer.record(compared).await.ok();
        }
        outcome
    }

    async fn record_changes(&mut self) {
        let Findings { pinned, unpinned, commits, staged, .. } = self.tracker.after_call().await;
        let of_git = (!commits.is_empty() || !staged.is_empty())
            .then(|| Event::GitChanged { commits, staged: staged.into_iter().collect() });
        let pinned = pinned.into_iter().map(|patch| Event::Changed { patch });
        for event in pinned.chain(unpinned.into_iter().map(|patch| Event::Unpinned { patch })).chain(of_git) {
            // A failure shows at the next record, which must not be stored without this one.
            self.bench.observer.record(event).await.ok();
        }
    }

    /// What it has changed in the main tree, also with a call that was stopped halfway.
    pub async fn finish(mut self) -> Changes {
        self.record_changes().await;
        let changes = self.tracker.finish().await;
        if let Some(failure) = self.tracker.unrecorded.filter(|_| changes.partial || !changes.files.is_empty()) {
            self.bench.observer.record(Event::Unrecorded { cause: failure.to_string() }).await.ok();
        }
        changes
    }
}
