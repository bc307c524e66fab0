//! Runs one step's tool calls: has the guard judge them, and records what they change.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::future::{Either, select};

use super::pauses::Pauses;
use super::{Observer, Progress, StepContext, StepEvent, markers, other_bytes};
use crate::base::path;

use crate::features::guard::consents::Grant;
use crate::features::guard::{self, Effect, Guard, Permit, Reach, Refusal, secrets};
use crate::features::sandbox::Profile;
use crate::features::workspace::changes::Changes;
use crate::features::workspace::tracker::{CallChanges, Tracker};
use crate::host::message::{Block, ToolCall};
use crate::host::tools::ToolOutput;
use crate::kernel::context::redact;

pub fn error_output(message: impl ToString) -> ToolOutput {
    ToolOutput { content: vec![Block::text(message.to_string())], is_error: true, exit_code: None }
}

pub struct ToolRunner<'a, O> {
    pub(super) context: &'a StepContext<'a, O>,
    guard: Guard<'a>,
    pub(super) tracker: Tracker<'a>,
    /// The files that the step has read, by their real paths in the main tree.
    pub(super) files_read: BTreeSet<String>,
}

impl<'a, O: Observer> ToolRunner<'a, O> {
    pub fn new(context: &'a StepContext<'a, O>) -> Self {
        let tracker = Tracker::new(context.workspace, context.worktree, context.rights.is_writer());
        Self {
            context,
            guard: context.guard(context.rights, context.label.clone()),
            tracker,
            files_read: BTreeSet::new(),
        }
    }

    /// `file` is a real path in this step's tree.
    pub(super) fn note_read(&mut self, file: &str) {
        let in_tree = path::shorten(&self.context.layout().tree, file);
        self.files_read.insert(path::resolve(&self.context.workspace.layout.tree, in_tree));
    }

    pub(super) async fn check_call(&self, call: ToolCall<'_>) -> Result<Permit, Refusal> {
        let StepContext { host, has_lost_secrets, .. } = *self.context;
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
        let StepContext { workspace, worktree, observer, .. } = *self.context;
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
        let own = self.context.layout();
        for file in progress.files_read.iter().filter_map(|typed| guard::absolute_path(typed, own).ok()) {
            self.note_read(&file);
        }
        self.tracker.carry_on(progress.changes.clone());
        self.record_changes().await;
    }

    /// Runs a call that the guard has let through. Gives what the model may see of it, and how long it took.
    pub(super) async fn run(&self, call: ToolCall<'_>, permit: &Permit) -> (ToolOutput, u64) {
        let timed = self.context.run_timed(call, permit, None).await;
        self.screened(call, permit, timed).await
    }

    async fn screened(&self, call: ToolCall<'_>, permit: &Permit, timed: (ToolOutput, u64)) -> (ToolOutput, u64) {
        let (mut output, ran_ms) = timed;
        self.guard.screen_output(call, &permit.grants, &mut output.content).await;
        self.context.withhold_secrets(&mut output, &permit.grants).await;
        // Providers reject an empty message.
        output.content.retain(|block| block.as_text().is_none_or(|text| !text.trim().is_empty()));
        if output.content.is_empty() {
            output.content.push(Block::text("(no output)"));
        }
        (output, ran_ms)
    }

    /// Like `run`, but looks at the tree between the parts of a command.
    async fn run_in_parts(&mut self, call: ToolCall<'_>, permit: &Permit) -> (ToolOutput, u64) {
        let context = self.context;
        // Another extension's shell may run on another machine, where no pause would ever end.
        let can_pause = self.tracker.is_watching() && !context.tools.has_foreign_shell;
        let (Some(parts), true) = (&permit.parts, can_pause) else {
            return self.tracker.sample_during(self.run(call, permit)).await;
        };
        let Some(pauses) = Pauses::open(context.host, &context.layout().facts.temp_dir).await else {
            return self.tracker.sample_during(self.run(call, permit)).await;
        };
        let pausing = pauses.insert_into(parts);
        let reach_of = async |part: usize| match parts.verdicts.get(part) {
            Some(verdict) => Reach::of_command(context.host, verdict).await,
            None => Reach::default(),
        };
        let mut has_paused = false;
        let mut running = pin!(context.run_timed(call, permit, Some(&pausing)));
        loop {
            match self.tracker.sample_during(select(running.as_mut(), pin!(pauses.next()))).await {
                Either::Left((timed, _)) => return self.screened(call, permit, timed).await,
                Either::Right((part, _)) => {
                    // Before its first pause it has only read.
                    if std::mem::replace(&mut has_paused, true) {
                        let findings = self.tracker.findings_so_far().await;
                        self.record(findings).await;
                    }
                    self.tracker.before_part(reach_of(part).await).await;
                    pauses.release(part).await;
                }
            }
        }
    }

    /// Runs a call that the guard has let through, and journals what it has changed.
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
            self.context.observer.note(StepEvent::Editing { file, before });
        }
        let outcome = Box::pin(self.run_in_parts(call, permit)).await;
        self.record_changes().await;
        if effect.may_write()
            && let Some(failure) = &self.tracker.unrecorded
        {
            let compared = StepEvent::Compared { changes: self.tracker.compared().await, cause: failure.to_string() };
            self.context.observer.record(compared).await.ok();
        }
        outcome
    }

    async fn record_changes(&mut self) {
        let findings = self.tracker.after_call().await;
        self.record(findings).await;
    }

    async fn record(&self, CallChanges { changes, commits, staged }: CallChanges) {
        let of_git = (!commits.is_empty() || !staged.is_empty())
            .then(|| StepEvent::GitChanged { commits, staged: staged.into_iter().collect() });
        let event_of =
            |(is_own, patch)| if is_own { StepEvent::Changed { patch } } else { StepEvent::Unpinned { patch } };
        for event in changes.into_iter().map(event_of).chain(of_git) {
            // A failure shows at the next record, which must not be stored without this one.
            self.context.observer.record(event).await.ok();
        }
    }

    /// What the step has changed in the main tree, including the changes of a call that was stopped halfway.
    pub async fn finish(mut self) -> Changes {
        self.record_changes().await;
        let changes = self.tracker.finish().await;
        if (changes.partial || !changes.files.is_empty())
            && let Some(failure) = self.tracker.unrecorded
        {
            self.context.observer.record(StepEvent::Unrecorded { cause: failure.to_string() }).await.ok();
        }
        changes
    }
}
