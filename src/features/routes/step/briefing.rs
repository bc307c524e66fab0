//! What a step is told.

use crate::base::text;
use crate::features::agents::rights::{Rights, Shell};
use crate::features::sandbox::Sandbox;
use crate::host::message::Block;
use crate::host::session::Conversation;
use crate::host::tools::ToolSpec;

/// All that goes into a step's system prompt. Nothing in it changes with a resume or a budget, since
/// the provider's cache and the model's signed thinking both rest on it.
pub struct Role<'a> {
    pub agent_body: &'a str,
    pub appended_prompt: &'a str,
    pub rights: &'a Rights,
    pub tools: &'a [ToolSpec],
    pub cwd: &'a str,
    pub remembers: bool,
}

pub fn system_prompt(Role { agent_body, appended_prompt, rights, tools, cwd, remembers }: Role) -> String {
    let memory =
        if remembers { format!("\n\n{}", include_str!("prompts/memory_note.md").trim_end()) } else { String::new() };
    let shell = if rights.shell() == Shell::None {
        String::new()
    } else {
        format!(" {}", include_str!("prompts/shell_note.md").trim_end())
    };
    let values = [
        ("cwd", cwd),
        ("rights", &rights.summary()),
        ("shell", &shell),
        ("guidelines", &guidelines(tools)),
        ("memory", &memory),
    ];
    let protocol = text::fill(include_str!("prompts/protocol.md"), &values);
    let parts = [agent_body, appended_prompt.trim(), &protocol].into_iter().filter(|part| !part.trim().is_empty());
    parts.collect::<Vec<_>>().join("\n\n").trim_start().to_owned()
}

pub fn plain_prompt(Role { agent_body, appended_prompt, tools, cwd, .. }: Role) -> String {
    let values =
        [("body", agent_body), ("cwd", cwd), ("guidelines", &guidelines(tools)), ("appended", appended_prompt)];
    text::fill(include_str!("prompts/plain.md"), &values).trim_end().to_owned()
}

fn guidelines(tools: &[ToolSpec]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for line in tools.iter().flat_map(|tool| &tool.guidelines).map(|guideline| format!("\n- {}", guideline.trim())) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    if lines.is_empty() { String::new() } else { format!("\n\nOn your tools:{}", lines.concat()) }
}

/// What a reader may do beyond the project's checks. Empty where that is nothing, and for any other step.
pub fn on_commands(rights: &Rights, sandbox: &Sandbox) -> String {
    if rights.shell() != Shell::Checks || !sandbox.is_on() {
        return String::new();
    }
    let project = match sandbox.has_layers() {
        true => include_str!("prompts/project_is_layered.md"),
        false => include_str!("prompts/project_is_read_only.md"),
    };
    text::fill(include_str!("prompts/sandboxed_reader.md"), &[("project", project.trim_end())])
}

/// What an earlier step passes on.
pub struct Handoff {
    pub from: String,
    pub text: String,
}

impl Handoff {
    pub fn section(&self) -> Option<Block> {
        section(&format!("Handoff from {}", self.from), &self.text)
    }
}

/// Nothing for an empty body.
pub fn section(heading: &str, body: &str) -> Option<Block> {
    (!body.trim().is_empty()).then(|| Block::text(format!("# {heading}\n\n{}\n\n", body.trim())))
}

pub fn instructions_section(instructions: &str) -> Option<Block> {
    section("Decided during this run, which goes before the tasks where they differ", instructions)
}

pub fn verdict_section() -> Option<Block> {
    section("Your verdict", include_str!("prompts/verdict.md"))
}

#[derive(Clone, Copy, Default)]
pub struct Briefing<'a> {
    pub overall_task: &'a str,
    pub own_task: &'a str,
    pub handoffs: &'a [Handoff],
    /// For a step that continues another, in the place of the project's instructions, which it has read.
    pub going_on: Option<&'a Block>,
    pub skills: &'a [Block],
    /// What came before the user's latest message.
    pub lead_up: Option<&'a Block>,
    pub pictures: &'a [Block],
    pub recalled: &'a str,
    pub feature: &'a str,
    /// What the user has told other steps of the run.
    pub instructions: &'a str,
    /// What only a reviewer, an attempt or a picker is told, such as the diff to judge.
    pub for_role: &'a [Block],
    pub verify: &'a [String],
    /// It is not in the system prompt, since a run may be resumed where the sandbox is another.
    pub on_commands: &'a str,
    pub max_tool_calls: u32,
}

/// The first message. Each part is a block of its own, so that fitting clips the large ones and
/// leaves the task whole.
pub fn opening(conversation: &Conversation, briefing: Briefing) -> Vec<Block> {
    let Briefing { overall_task, own_task, handoffs, recalled, feature, verify, on_commands, max_tool_calls, .. } =
        briefing;
    let instructions = conversation
        .context_files
        .iter()
        .filter(|_| briefing.going_on.is_none())
        .map(|file| section(&format!("Project instructions from {}", file.path), &file.content));
    let overall_task = if overall_task == own_task { "" } else { overall_task };
    instructions
        .chain([briefing.going_on.cloned()])
        .chain(briefing.skills.iter().cloned().map(Some))
        .chain([
            section("From memory", recalled),
            section("The feature that this is part of", feature),
            briefing.lead_up.cloned(),
            section("The user's latest message", &conversation.user_message),
        ])
        .chain(briefing.pictures.iter().cloned().map(Some))
        .chain([section("The overall task", overall_task), instructions_section(briefing.instructions)])
        .chain(handoffs.iter().map(Handoff::section))
        .chain(briefing.for_role.iter().cloned().map(Some))
        .chain([
            section("Your commands", on_commands),
            section("Checks that are run when you say that you are done", &verify.join("\n")),
            section("Your budget", &format!("You have {max_tool_calls} tool calls.")),
            section("Your task", own_task),
        ])
        .flatten()
        .collect()
}
