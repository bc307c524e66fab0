//! Tool calls in one step's tree: moved there, guarded, watched, and run by the host.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Observer, Progress, StepEvent, markers, other_bytes};
use crate::base::path;
use crate::features::agents::rights::{Rights, Tool};
use crate::features::guard::consents::Grant;
use crate::features::guard::{self, Effect, Guard, Permit, Reach, Refusal, Safeguards, secrets};
use crate::features::sandbox::Profile;
use crate::features::workspace::changes::Changes;
use crate::features::workspace::tracker::Tracker;
use crate::features::workspace::worktree::Worktree;
use crate::features::workspace::{Findings, Workspace};
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::host::message::{Block, ToolCall};
use crate::host::tools::{ToolOutput, Tools};
use crate::kernel::config::Config;
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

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
    pub safeguards: &'a Safeguards,
    /// The host's.
    pub tools: &'a Tools,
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

    pub(super) fn has_shell(&self) -> bool {
        self.tools.available.iter().any(|tool| tool.name == Tool::Bash.name())
    }

    pub(super) fn guard(&'a self, rights: &'a Rights, asker: String) -> Guard<'a> {
        let guard = Guard::new(self.host, self.safeguards, self.layout(), &self.config.safety, rights, asker);
        if self.worktree.is_some() { guard.in_worktree() } else { guard }
    }

    /// A reader's commands have a temp folder of their own, in which its file tools must find the same files.
    async fn in_private_temp(&self, named: &str) -> Option<String> {
        let own = self.safeguards.sandbox.private_temp(&self.label).filter(|_| !self.rights.is_writer())?;
        let file = [&self.layout().facts.temp_dir, "/tmp"].into_iter().find_map(|temp| path::below(temp, named))?;
        let (entry, file) = (self.host.stat(&path::join(&own, file)).await.ok()??, path::join(&own, file));
        // The rest are the places at which the real temp folder's entries were mounted.
        (entry.kind == EntryKind::File && entry.size > 0).then_some(file)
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
            (_, Ok(named)) => self.in_private_temp(&named).await.unwrap_or(named),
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

    pub(super) async fn check_call(&self, call: ToolCall<'_>) -> Result<Permit, Refusal> {
        let Bench { host, has_lost_secrets, .. } = *self.bench;
        let permit = self.guard.check(call, async |reach| self.stakes(reach).await).await?;
        if markers::would_be_written(host, call, &permit.effect, secrets::MASK).await {
            return Err(Refusal::WritesMask);
        }
        if has_lost_secrets && markers::would_be_written(host, call, &permit.effect, redact::MARKER).await {
            return Err(Refusal::WritesMarker);
        }
        other_bytes::check(host, call, &permit.effect).await?;
        Ok(permit)
    }

    pub(super) fn grants(&self) -> Vec<Grant> {
        self.guard.grants()
    }

    /// What a command would do that cannot be taken back, as clauses.
    pub(super) async fn stakes(&self, reach: &Reach) -> Vec<String> {
        let Bench { workspace, worktree, observer, .. } = *self.bench;
        let mut stakes = Vec::new();
        for discard in &reach.discards {
            stakes.extend(workspace.loss(discard, worktree, &observer.patches_of_run()).await);
        }
        // A worktree has nothing too large to keep, and no command commits there.
        if worktree.is_none() {
            stakes.extend(workspace.stakes(reach, || observer.patches_of_run()).await);
        }
        stakes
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
    pub(super) async fn run(&self, call: ToolCall<'_>, permit: &Permit) -> (ToolOutput, u64) {
        let Bench { host, safeguards, workspace, .. } = *self.bench;
        if let Effect::FindsNothing(missing) = &permit.effect {
            return (error_output(format!("There is no {missing}. List its folder for the exact spelling.")), 0);
        }
        // The call may move a credential file away, and its sandbox goes by the same look at the tree.
        if permit.effect.may_write() || permit.confinement.is_some() {
            safeguards.learn_secrets(host, workspace.layout).await;
        }
        let began = host.working_time();
        let mut output = self.bench.run_in_host(call, permit).await;
        let ran_ms = host.working_time().saturating_sub(began);
        self.guard.screen_output(call, &permit.grants, &mut output.content).await;
        self.bench.withhold_secrets(&mut output, &permit.grants).await;
        // Providers reject an empty message.
        output.content.retain(|block| block.as_text().is_none_or(|text| !text.trim().is_empty()));
        if output.content.is_empty() {
            output.content.push(Block::text("(no output)"));
        }
        (output, ran_ms)
    }

    /// The same, and journals what the call has changed.
    pub(super) async fn run_watched(&mut self, call: ToolCall<'_>, permit: &Permit) -> (ToolOutput, u64) {
        let effect = &permit.effect;
        let edit = match effect {
            _ if permit.confinement.as_ref().is_some_and(|it| it.profile == Profile::Throwaway) => None,
            Effect::WritesFile(file) => self.tracker.before_edit(file).await,
            Effect::Unknown(reach) => {
                self.tracker.before_command(reach).await;
                None
            }
            Effect::Reads | Effect::ReadsFile(_) | Effect::FindsNothing(_) => None,
        };
        if let Some((file, before)) = edit {
            self.bench.observer.note(StepEvent::Editing { file, before });
        }
        let outcome = self.run(call, permit).await;
        self.record_changes().await;
        if let Some(failure) = self.tracker.unrecorded.as_ref().filter(|_| effect.may_write()) {
            let compared = StepEvent::Compared { changes: self.tracker.compared().await, cause: failure.to_string() };
            self.bench.observer.record(compared).await.ok();
        }
        outcome
    }

    async fn record_changes(&mut self) {
        let Findings { pinned, unpinned, commits, staged, .. } = self.tracker.after_call().await;
        let of_git = (!commits.is_empty() || !staged.is_empty())
            .then(|| StepEvent::GitChanged { commits, staged: staged.into_iter().collect() });
        let pinned = pinned.into_iter().map(|patch| StepEvent::Changed { patch });
        for event in pinned.chain(unpinned.into_iter().map(|patch| StepEvent::Unpinned { patch })).chain(of_git) {
            // A failure shows at the next record, which must not be stored without this one.
            self.bench.observer.record(event).await.ok();
        }
    }

    /// What it has changed in the main tree, also with a call that was stopped halfway.
    pub async fn finish(mut self) -> Changes {
        self.record_changes().await;
        let changes = self.tracker.finish().await;
        if let Some(failure) = self.tracker.unrecorded.filter(|_| changes.partial || !changes.files.is_empty()) {
            self.bench.observer.record(StepEvent::Unrecorded { cause: failure.to_string() }).await.ok();
        }
        changes
    }
}
