//! Carries out an allowed call: shows it to other extensions, runs it in its sandbox, and masks secrets in its output.

use serde_json::Value;

use super::StepContext;
use super::tool_runner::error_output;
use crate::base::{path, text};
use crate::features::agents::rights::Tool;
use crate::features::guard::consents::Grant;
use crate::features::guard::secrets::MASK;
use crate::features::guard::{Effect, Permit};
use crate::features::sandbox::{Confinement, Contents, Enclosure, Profile, Site};
use crate::features::workspace::worktree::Worktree;
use crate::host::message::{Block, ToolCall};
use crate::host::ports::Port;
use crate::host::tools::{Admission, AnnounceCall, ConcludeCall, RunTool, ShellCommand, ToolOutput, ToolSpec};
use crate::kernel::config::environment;

/// How long after a command's own deadline we wait for Pi to report it.
const DEADLINE_GRACE_MS: u64 = 5_000;

/// A call that other extensions have let through.
struct Admitted {
    arguments: Value,
    ticket: Option<u32>,
}

impl<'a, O> StepContext<'a, O> {
    /// Has the host run one of its tools. Gives the output, and how long it took. `pausing` is the
    /// call's command with pauses between its parts, which runs in its place.
    pub(super) async fn run_timed(
        &self,
        call: ToolCall<'_>,
        permit: &Permit,
        pausing: Option<&str>,
    ) -> (ToolOutput, u64) {
        if let Effect::FindsNothing(missing) = &permit.effect {
            return (error_output(format!("There is no {missing}. List its folder for the exact spelling.")), 0);
        }
        // The call may move a credential file away, and its sandbox goes by the same look at the tree.
        if permit.effect.may_write() || permit.confinement.is_some() {
            self.safeguards.learn_secrets(self.host, self.workspace.layout).await;
        }
        let began = self.host.working_time();
        let output = self.run_in_host(call, permit, pausing).await;
        (output, self.host.working_time().saturating_sub(began))
    }

    async fn run_in_host(&self, call: ToolCall<'_>, permit: &Permit, pausing: Option<&str>) -> ToolOutput {
        let Admitted { arguments, ticket } = match self.announce(call, None).await {
            Ok(admitted) => admitted,
            Err(blocked) => return blocked,
        };
        let mut request = RunTool { ticket, ..RunTool::new(call.name, arguments) };
        if call.name == Tool::Bash.name() {
            // What a hook has made of the command was not judged, and may write.
            let is_as_judged = request.arguments["command"] == call.arguments["command"];
            if let (Some(pausing), true) = (pausing, is_as_judged) {
                request.arguments["command"] = pausing.into();
            }
            let confinement =
                permit.confinement.clone().map(|it| Confinement { only_reads: it.only_reads && is_as_judged, ..it });
            return Box::pin(self.run_command(request, confinement.as_ref())).await;
        }
        self.unless_silent(request, self.config.routes.tool_idle_timeout_ms()).await.unwrap_or_else(|failed| failed)
    }

    /// Has `answer` answer a call of one of Chalin's own tools.
    pub(super) async fn run_in_core(
        &self,
        call: ToolCall<'_>,
        spec: Option<&ToolSpec>,
        answer: impl AsyncFnOnce(&Value) -> ToolOutput,
    ) -> ToolOutput {
        match self.announce(call, spec).await {
            Ok(Admitted { arguments, ticket }) => self.conclude(ticket, answer(&arguments).await).await,
            Err(blocked) => blocked,
        }
    }

    async fn announce(&self, call: ToolCall<'_>, spec: Option<&ToolSpec>) -> Result<Admitted, ToolOutput> {
        let as_it_is = || Admitted { arguments: call.arguments.clone(), ticket: None };
        if !self.tools.wants_announcements {
            return Ok(as_it_is());
        }
        let announcement =
            AnnounceCall { name: call.name.into(), arguments: self.as_in_project(call), spec: spec.cloned() };
        match self.unless_silent(announcement, self.config.routes.tool_idle_timeout_ms()).await? {
            Admission::Admitted { ticket, arguments } => {
                Ok(Admitted { arguments: self.located(call.name, &arguments).await, ticket: Some(ticket) })
            }
            Admission::Blocked(output) => Err(output),
            Admission::Unseen => Ok(as_it_is()),
        }
    }

    /// The arguments with the paths that they would have in the user's tree, for which other extensions' rules are written.
    fn as_in_project(&self, call: ToolCall<'_>) -> Value {
        let mut arguments = call.arguments.clone();
        let Some((worktree, tool)) = self.worktree.zip(Tool::parse(call.name)) else { return arguments };
        if let Some(Value::String(text)) = arguments.get_mut(if tool == Tool::Bash { "command" } else { "path" }) {
            *text = path::replace_folder(text, &worktree.layout.tree, &self.workspace.layout.tree);
        }
        arguments
    }

    async fn conclude(&self, ticket: Option<u32>, output: ToolOutput) -> ToolOutput {
        let Some(ticket) = ticket else { return output };
        let concluded = self.unless_silent(ConcludeCall { ticket, output }, self.config.routes.tool_idle_timeout_ms());
        concluded.await.unwrap_or_else(|failed| failed)
    }

    /// The host's reply, or what the model is told in its place.
    async fn unless_silent<P: Port>(&self, request: P, limit_ms: u64) -> Result<P::Output, ToolOutput> {
        match self.host.unless_idle(self.host.request(request), limit_ms).await {
            Some(reply) => reply.map_err(error_output),
            None => Err(error_output(format!("Stopped after {} without any output.", text::duration(limit_ms)))),
        }
    }

    async fn run_command(&self, mut request: RunTool, confinement: Option<&Confinement>) -> ToolOutput {
        let limits = self.config.routes;
        // Pi enforces the deadline, so the output up to it is kept. A model that sets one expects silence.
        let asked = request.arguments["timeout"].as_f64().filter(|seconds| *seconds > 0.0);
        let asked_ms = asked.map(|seconds| (seconds * 1000.0).ceil() as u64);
        let deadline_ms = asked_ms.unwrap_or(u64::MAX).min(limits.command_timeout_ms);
        let idle_ms = asked_ms.map_or(limits.tool_idle_timeout_ms(), |_| deadline_ms + DEADLINE_GRACE_MS);

        let own = request.arguments["command"].as_str().unwrap_or_default();
        let prefix = Some(&self.tools.command_prefix).filter(|it| !it.is_empty()).map(|prefix| format!("{prefix}\n"));
        let command: String =
            prefix.into_iter().chain(self.worktree.map(Worktree::preamble)).chain([own.into()]).collect();
        let enclosed = async {
            let Some(confinement) = confinement else { return Ok((None, command)) };
            let enclosure = self.enclose(own, confinement).await?;
            enclosure.wrap(&command).await.map(|wrapped| (Some(enclosure), wrapped))
        };
        let (enclosure, command) = match enclosed.await {
            Ok(enclosed) => enclosed,
            Err(cause) => {
                let output = error_output(format!("Not run: its sandbox could not be set up ({cause})."));
                return self.conclude(request.ticket, output).await;
            }
        };
        if let Some(arguments) = request.arguments.as_object_mut() {
            arguments.insert("timeout".into(), (deadline_ms as f64 / 1000.0).into());
            arguments.insert("command".into(), command.as_str().into());
        }
        let environment = [
            // Keeps Chalin out of any Pi that the command starts.
            (environment::CHILD, "1"),
            // Keeps git out of the user's index.
            ("GIT_OPTIONAL_LOCKS", "0"),
            // The guard has judged the command with this value.
            ("TMPDIR", &self.layout().facts.temp_dir),
        ];
        let environment = environment.into_iter().map(|(name, value)| (name, value.to_owned())).collect();
        request.shell = Some(ShellCommand { command, environment });

        let mut output = self.unless_silent(request, idle_ms).await.unwrap_or_else(|failed| failed);
        if let Some(enclosure) = enclosure {
            let note = enclosure.close(&Block::all_text(&output.content), output.is_error).await;
            note.into_iter().for_each(|note| append(&mut output, &note));
        }
        output
    }

    async fn enclose(&self, command: &str, confinement: &Confinement) -> Result<Enclosure<'_>, String> {
        let contents = match confinement.profile {
            Profile::Check => self.workspace.contents(self.layout()).await.map_err(|failure| failure.to_string())?,
            Profile::Writer | Profile::Throwaway => Contents::default(),
        };
        let site = Site {
            layout: self.layout(),
            users_tree: &self.workspace.layout.tree,
            step: &self.label,
            beside_worktree: self.worktree.map(Worktree::needs_beside),
            // A merge leaves out what is written in such a folder of a worktree.
            protected: if self.worktree.is_some() {
                Vec::new()
            } else {
                self.safeguards.survey.protected_folders().await
            },
            contents,
        };
        self.safeguards.sandbox.enclose(self.host, site, confinement, command).await
    }

    /// Masks the secrets in what another step has written. That one may have been allowed a file that this step is not.
    pub async fn withhold_from(&self, text: &mut String) {
        self.safeguards.learn_secrets(self.host, self.workspace.layout).await;
        let grants = Vec::from_iter(self.safeguards.consents.granted());
        if let Some(masked) = self.without_secrets(text, &grants).await {
            *text = masked;
        }
    }

    /// Takes the secrets that these grants do not cover out of a text. Nothing if it has none.
    async fn without_secrets(&self, text: &str, grants: &[Grant]) -> Option<String> {
        self.safeguards.secrets.mask(self.host, self.workspace.layout, text, grants).await
    }

    pub(super) async fn withhold_secrets(&self, output: &mut ToolOutput, grants: &[Grant]) {
        self.safeguards.learn_secrets(self.host, self.workspace.layout).await;
        let mut has_masked = false;
        for block in &mut output.content {
            if let Some(masked) = self.without_secrets(block.as_text().unwrap_or_default(), grants).await {
                *block = Block::text(masked);
                has_masked = true;
            }
        }
        if has_masked {
            append(output, &text::fill(include_str!("prompts/masked.md"), &[("mask", MASK)]));
        }
    }
}

/// Some providers join the blocks of a result with nothing in between.
fn append(output: &mut ToolOutput, note: &str) {
    match output.content.last_mut() {
        Some(last) if last.as_text().is_some() => {
            *last = Block::text(format!("{}\n\n{note}", last.as_text().unwrap_or_default().trim_end()));
        }
        _ => output.content.push(Block::text(note.to_owned())),
    }
}
