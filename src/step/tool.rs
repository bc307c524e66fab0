//! One tool call of a step: guarded, watched, and run by the host.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Event, Interruption, Observer, Step};
use crate::agents::rights::Tool;
use crate::base::text;
use crate::config::environment;
use crate::guard::{Effect, Guard};
use crate::host::message::{Block, ToolCall};
use crate::host::tools::{RunTool, ShellCommand, ToolOutput};
use crate::memory::tools as memory_tools;
use crate::memory::write::Source;
use crate::workspace::changes::Tracker;

/// How long after a command's own deadline we wait for Pi to report it.
const DEADLINE_GRACE_MS: u64 = 5_000;

pub fn error_output(message: impl ToString) -> ToolOutput {
    ToolOutput { content: vec![Block::text(message.to_string())], is_error: true, exit_code: None }
}

impl<O: Observer> Step<'_, O> {
    pub(super) async fn use_tool(
        &self,
        call: ToolCall<'_>,
        guard: &Guard<'_>,
        tracker: &mut Tracker,
        files_read: &mut BTreeSet<String>,
    ) -> Result<ToolOutput, Interruption> {
        let is_memory_tool =
            memory_tools::NAMES.contains(&call.name) && self.tools.iter().any(|tool| tool.name == call.name);
        if let Some(memory) = self.memory.filter(|_| is_memory_tool) {
            self.observer.record(Event::Call { id: call.id.into(), description: call.describe() }).await?;
            let answer =
                memory.call_tool(call.name, call.arguments, Source::Step { agent: &self.agent.name, files_read }).await;
            return Ok(
                answer.map_or_else(error_output, |answer| ToolOutput { is_error: false, ..error_output(answer.text) })
            );
        }
        let mut file_read = None;
        match guard.check(call).await {
            Err(refusal) => {
                self.observer.note(Event::Refused { description: call.describe(), reason: refusal.to_string() });
                return Ok(error_output(refusal));
            }
            Ok(Effect::WritesFile(file)) => tracker.before_edit(self.host, file).await,
            Ok(Effect::Unknown) => tracker.before_command(self.host, self.layout).await,
            Ok(Effect::ReadsFile(file)) => file_read = Some(file),
            Ok(Effect::Reads) => {}
        }
        self.observer.record(Event::Call { id: call.id.into(), description: call.describe() }).await?;

        let (request, idle_ms) = self.tool_request(call);
        let mut output = match self.host.unless_idle(self.host.request(request), idle_ms).await {
            Some(Ok(output)) => output,
            Some(Err(error)) => error_output(error),
            None => error_output(format!("Stopped after {} without any output.", text::duration(idle_ms))),
        };
        files_read.extend(file_read.filter(|_| !output.is_error));
        guard.screen_output(call, &mut output.content).await;
        // Providers reject an empty message.
        output.content.retain(|block| block.as_text().is_none_or(|text| !text.trim().is_empty()));
        if output.content.is_empty() {
            output.content.push(Block::text("(no output)"));
        }
        Ok(output)
    }

    /// The request, and how long the tool may stay silent.
    fn tool_request(&self, call: ToolCall) -> (RunTool, u64) {
        let limits = self.config.routes;
        let mut request = RunTool { name: call.name.into(), arguments: call.arguments.clone(), shell: None };
        let Some(arguments) = request.arguments.as_object_mut().filter(|_| call.name == Tool::Bash.name()) else {
            return (request, limits.idle_timeout_ms);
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
        let environment = BTreeMap::from([(environment::CHILD, "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        request.shell =
            call.arguments["command"].as_str().map(|command| ShellCommand { command: command.into(), environment });
        (request, asked_ms.map_or(limits.idle_timeout_ms, |_| deadline_ms + DEADLINE_GRACE_MS))
    }
}
