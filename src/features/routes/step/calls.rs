//! Answering the tool calls of one reply. Neighbours that only read run at once, and all others one by one.
//!
//! The journal has every call and its result in the order of the reply. A reading call may begin
//! before it is journaled, since doing it again after a crash harms nothing.

use std::rc::Rc;

use futures::StreamExt;
use serde_json::Value;

use super::limits::Limit;
use super::repetition::sleeps;
use super::step_loop::StepLoop;
use super::tool_runner::error_output;
use super::{Caller, JournalFailure, Observer, Progress, Step, StepEvent, ToolRunner};
use crate::base::{arguments, text};
use crate::features::agents::rights::Tool;
use crate::features::guard::{Effect, Permit, Refusal};
use crate::host::message::{Message, ToolCall};
use crate::host::tools::ToolOutput;

const MOST_AT_ONCE: usize = 16;

/// A call that has been judged.
struct Judged<'c> {
    asked: ToolCall<'c>,
    /// The arguments as the tool gets them: mended, and with paths in the step's tree.
    arguments: Value,
    handler: Handler,
}

enum Handler {
    Host(Permit),
    Toolbox { only_reads: bool },
    Refused(Refusal),
}

impl Judged<'_> {
    fn call(&self) -> ToolCall<'_> {
        ToolCall { arguments: &self.arguments, ..self.asked }
    }

    fn only_reads(&self) -> bool {
        match &self.handler {
            // The calls after a sleep are meant to see what is there by then.
            Handler::Host(permit) => !permit.effect.may_write() && !sleeps(self.asked),
            Handler::Toolbox { only_reads } => *only_reads,
            Handler::Refused(_) => true,
        }
    }

    fn start(&self) -> StepEvent {
        let description = self.asked.describe();
        match &self.handler {
            Handler::Refused(refusal) => StepEvent::Refused { description, refusal: Some(refusal.clone()) },
            _ => StepEvent::Call { id: self.asked.id.into(), description },
        }
    }
}

impl<O: Observer> StepLoop<'_, O> {
    /// Answers the reply's calls that have no result yet. With a `refusal`, none is run, and each gets that text.
    pub(super) async fn answer_calls(&mut self, reply: &Message, refusal: Option<&str>) -> Result<(), JournalFailure> {
        let calls: Vec<ToolCall> = reply.tool_calls().collect();
        // The call that has ended a row of readers. It is not judged twice, since the user may have been asked.
        let mut judged_ahead = None;
        while let Some(&call) = calls.get(self.progress.answered) {
            let ahead = judged_ahead.take();
            if let Some(why) = self.why_not_run(refusal).await? {
                record_result(self.step, &mut self.progress, call, error_output(why), 0).await?;
                continue;
            }
            let first = match ahead {
                Some(judged) => judged,
                None => self.judge(call).await,
            };
            if !first.only_reads() {
                self.run_alone(first).await?;
                continue;
            }
            let calls_left = self.step.limits.max_tool_calls.saturating_sub(self.progress.meter.tool_calls) as usize;
            let mut readers = vec![first];
            for &call in calls[self.progress.answered..].iter().take(calls_left.min(MOST_AT_ONCE)).skip(1) {
                let judged = self.judge(call).await;
                if !judged.only_reads() {
                    judged_ahead = Some(judged);
                    break;
                }
                readers.push(judged);
            }
            self.run_together(readers).await?;
        }
        Ok(())
    }

    /// What the model is told in place of the next call's result, if that call is not to run.
    async fn why_not_run(&mut self, refusal: Option<&str>) -> Result<Option<String>, JournalFailure> {
        let Step { context, limits, .. } = self.step;
        if self.progress.is_in_flight {
            return Ok(Some(include_str!("prompts/unknown_outcome.md").trim_end().into()));
        }
        if let Some(refusal) = refusal {
            return Ok(Some(refusal.into()));
        }
        let of_run = self.progress.is_last_turn.then_some(Limit::Run);
        let newly_reached = of_run.or(self.progress.meter.reached(limits, self.elapsed_ms()));
        if let (None, Some(limit)) = (self.progress.reached, newly_reached) {
            self.record(StepEvent::Reached { limit }).await?;
        }
        if let Some(limit) = self.progress.reached {
            return Ok(Some(text::fill(include_str!("prompts/limit_reached.md"), &[("used", &limits.name(limit))])));
        }
        Ok((!context.observer.unheard().is_empty()).then(|| include_str!("prompts/superseded.md").trim_end().into()))
    }

    async fn judge<'c>(&self, asked: ToolCall<'c>) -> Judged<'c> {
        let Step { context, tools, toolbox, .. } = self.step;
        let spec = tools.iter().find(|tool| tool.name == asked.name);
        let mut arguments = asked.arguments.clone();
        spec.inspect(|spec| arguments::mend(&spec.parameters, &mut arguments));
        // The guard refuses an unknown tool, and arguments that were not JSON.
        if spec.is_some() && !context.rights.grants(asked.name) && asked.malformed.is_none() {
            return Judged {
                asked,
                arguments,
                handler: Handler::Toolbox { only_reads: toolbox.only_reads(asked.name) },
            };
        }
        let arguments = context.located(asked.name, &arguments).await;
        let ruling = self.runner.check_call(ToolCall { arguments: &arguments, ..asked }).await;
        Judged { asked, arguments, handler: ruling.map_or_else(Handler::Refused, Handler::Host) }
    }

    async fn run_alone(&mut self, judged: Judged<'_>) -> Result<(), JournalFailure> {
        let context = &self.step.context;
        context.observer.record(judged.start()).await?;
        let (output, ran_ms) = match &judged.handler {
            Handler::Host(permit) => self.runner.run_watched(judged.call(), permit).await,
            _ => run_unwatched(self.step, &self.runner, &judged).await,
        };
        record_result(self.step, &mut self.progress, judged.asked, output, ran_ms).await
    }

    async fn run_together(&mut self, readers: Vec<Judged<'_>>) -> Result<(), JournalFailure> {
        let mut read = Vec::new();
        let running = readers.iter().map(|judged| run_unwatched(self.step, &self.runner, judged));
        let mut outputs = futures::stream::iter(running).buffered(MOST_AT_ONCE);
        for judged in &readers {
            self.step.context.observer.record(judged.start()).await?;
            let Some((output, ran_ms)) = outputs.next().await else { break };
            if let (Handler::Host(Permit { effect: Effect::ReadsFile(file), .. }), false) =
                (&judged.handler, output.is_error)
            {
                read.push(file);
            }
            record_result(self.step, &mut self.progress, judged.asked, output, ran_ms).await?;
        }
        drop(outputs);
        read.into_iter().for_each(|file| self.runner.note_read(file));
        Ok(())
    }
}

/// Runs a call without looking for changes. Returns its output, and how long the host took.
async fn run_unwatched<O: Observer>(
    step: &Step<'_, O>,
    runner: &ToolRunner<'_, O>,
    judged: &Judged<'_>,
) -> (ToolOutput, u64) {
    match &judged.handler {
        Handler::Host(permit) => runner.run(judged.call(), permit).await,
        Handler::Refused(refusal) => (error_output(refusal.for_model()), 0),
        Handler::Toolbox { .. } => {
            let context = &step.context;
            let call = judged.call();
            let caller = Caller {
                agent: &step.agent.name,
                label: &context.label,
                knows_project: step.knows_project,
                layout: context.layout(),
                files_read: &runner.files_read,
            };
            let answer = async |arguments: &Value| match step.toolbox.call(ToolCall { arguments, ..call }, caller).await
            {
                Ok(answer) => ToolOutput { is_error: false, ..error_output(answer) },
                Err(problem) => error_output(problem),
            };
            let mut output =
                context.run_in_core(call, step.tools.iter().find(|tool| tool.name == call.name), answer).await;
            context.withhold_secrets(&mut output, &runner.grants()).await;
            (output, 0)
        }
    }
}

async fn record_result<O: Observer>(
    step: &Step<'_, O>,
    progress: &mut Progress,
    call: ToolCall<'_>,
    output: ToolOutput,
    ran_ms: u64,
) -> Result<(), JournalFailure> {
    let message = Rc::new(Message::tool_result(call, output.content, output.is_error, step.context.host.now()));
    let ran_ms = if call.name == Tool::Bash.name() { ran_ms } else { 0 };
    let event = StepEvent::Result { message, exit_code: output.exit_code, ran_ms };
    progress.apply(&event);
    step.context.observer.record(event).await
}
