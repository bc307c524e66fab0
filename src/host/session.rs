//! Ports for the session that Chalin runs in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::base::json;
use crate::named_enum;

/// The named environment variables that are set.
#[derive(Serialize, TS)]
pub struct Variables {
    pub names: Vec<&'static str>,
    /// Variables whose value the host gives only as `set`.
    pub secrets: Vec<&'static str>,
}

/// Every environment variable, so that the secrets among them can be kept from steps' models.
#[derive(Serialize, TS)]
pub struct AllVariables;

#[derive(Serialize, TS)]
pub struct GetFacts;

/// Paths are absolute, with forward slashes and no links.
#[derive(Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub cwd: String,
    pub home: String,
    pub agent_dir: String,
    pub temp_dir: String,
    /// If it is not `~/.cache`.
    #[ts(optional)]
    pub cache_dir: Option<String>,
    pub process: ProcessId,
    /// Without it, steps' commands have no sandbox.
    #[ts(optional)]
    pub system: Option<System>,
    pub has_ui: bool,
    /// Whether the user can type nothing else while a command runs.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub commands_hold_input: bool,
    /// How the host shows panels. Without it, commands answer in text.
    #[ts(optional)]
    pub panels: Option<Panels>,
    /// Without processes there is no shell, git or worktree, and the versions of files are kept as copies.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub lacks_processes: bool,
    /// Whether it has neither the `web` ports nor `http.json`.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub lacks_network: bool,
    /// Whether the primary agent's model keeps its cache when a tool is declared later in the conversation.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub takes_tools_later: bool,
    /// What else it cannot do, in sentences for the status.
    #[serde(default)]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub limits: Vec<String>,
    /// The values given for the flags of the manifest.
    pub flags: BTreeMap<String, String>,
}

/// Where `process.run` and the steps' shell run their programs.
#[derive(Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct System {
    /// As Node's `process.platform` has it.
    pub platform: String,
    pub user_id: u32,
    pub group_id: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ProcessId {
    pub machine: String,
    pub pid: u32,
}

#[derive(Serialize, TS)]
pub struct GetTrust {
    pub folder: String,
}

/// What Pi knows about trust.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HostTrust {
    /// Pi's verdict on the working folder. True also when it saw no need to ask.
    pub cwd_trusted: bool,
    /// Whether the working folder held files that make Pi decide, when the session began.
    pub cwd_needed_decision: bool,
    /// `--approve` or `--no-approve`.
    pub flag: Option<bool>,
    /// The decision that Pi has saved for the folder that was asked about.
    pub saved: Option<bool>,
}

#[derive(Serialize, TS)]
pub struct GetConversation;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    /// The user's latest message, or empty.
    pub user_message: String,
    /// AGENTS.md and its kin, as Pi loaded them.
    pub context_files: Vec<ContextFile>,
    /// What the user has appended to the system prompt.
    #[serde(default)]
    #[ts(as = "Option<String>", optional)]
    pub appended_prompt: String,
    #[serde(default)]
    #[ts(as = "Option<Vec<Skill>>", optional)]
    pub skills: Vec<Skill>,
}

/// One of the skills that the primary agent has.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Absolute, with forward slashes.
    pub file_path: String,
    /// Whether only the user may call it up. No model is told that it exists.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub disable_model_invocation: bool,
}

/// The image blocks of the user's latest messages in `session.messages`, oldest first.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct GetPictures {
    pub of_latest_messages: usize,
}

#[derive(Deserialize, TS)]
pub struct ContextFile {
    pub path: String,
    pub content: String,
}

/// The tools and commands that other extensions have registered.
#[derive(Serialize, TS)]
pub struct GetInventory;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub name: String,
    pub is_command: bool,
    /// What `pi remove` takes, when the extension came as a package.
    pub package: Option<String>,
    pub path: String,
}

/// Adds a message to the conversation, for the user and the primary agent.
#[derive(Serialize, TS)]
pub struct Post {
    pub text: String,
    pub details: Value,
    pub delivery: Delivery,
}

named_enum! {
    /// The last two start a turn if the primary agent is idle.
    pub enum Delivery {
        Quiet = "quiet",
        /// Before its next request.
        Steer = "steer",
        /// When it would otherwise stop.
        FollowUp = "followUp",
    }
}

/// What the primary agent has in its context: the current branch, after compaction.
///
/// Most of a long session is old tool results, of which no more than a line is read. So a host may
/// cut those that did not fail behind the newest `wholeCharacters` of results, toward which one counts `mostOfOne` at most.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct GetMessages {
    pub whole_characters: usize,
    pub most_of_one: usize,
    /// What a cut text keeps.
    pub start_characters: usize,
}

/// A message of any of Pi's roles. Other extensions write some, so nothing is taken for granted.
#[derive(Default, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionMessage {
    pub role: String,
    /// A text, or a list of blocks, of which `type`, `text`, `id`, `name` and `argumentsJson` are read.
    /// The last is a call's arguments as JSON text, which is parsed only if it is shown.
    pub content: Value,
    pub tool_call_id: Option<String>,
    pub is_error: Option<bool>,
    /// Of a tool result's details, only `run.id` and `run.status` are read, and a host need give no more.
    #[ts(optional)]
    pub details: Option<Value>,
    /// Whether the host has cut a text of it.
    pub is_cut: bool,
    /// The summary of a compaction or a branch.
    pub summary: Option<String>,
    /// The rest are of a shell command that the user ran.
    pub command: Option<String>,
    pub output: Option<String>,
    pub exit_code: Option<i64>,
    pub exclude_from_context: Option<bool>,
}

impl SessionMessage {
    /// All of its texts that a model may be shown.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let others = [&mut self.summary, &mut self.command, &mut self.output].into_iter().flatten();
        json::texts_mut(&mut self.content).into_iter().chain(others)
    }
}

/// A text member of one of a message's blocks. Empty if it has none.
pub fn field<'a>(block: &'a Value, name: &str) -> &'a str {
    block[name].as_str().unwrap_or_default()
}

/// The details of our messages of one type that the primary agent still has in its context.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct GetMessageDetails {
    pub custom_type: &'static str,
}

/// The data of the custom entries of one type on the current branch, oldest first.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct GetEntries {
    pub custom_type: &'static str,
    /// Only those that no reply of the primary agent follows.
    pub since_last_reply: bool,
}

/// The user's messages, and the custom entries of one type, oldest first.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct GetPrompts {
    /// The data of such an entry has its `text`.
    pub custom_type: &'static str,
    /// Whether only the last of the current branch is wanted, and not those of all branches.
    pub only_latest: bool,
}

#[derive(Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionPrompt {
    /// Letters and digits. It stays the same in a fork and after a restart.
    pub id: String,
    /// When it joined the conversation, in milliseconds since 1970.
    pub at: u64,
    pub text: String,
    pub is_entry: bool,
    pub is_on_branch: bool,
}

/// Takes the conversation back to just before a prompt, and gives the user its text. False if something has prevented that.
#[derive(Serialize, TS)]
pub struct GoBack {
    pub id: String,
}

/// Saves data on the current branch, where no model sees it.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AddEntry {
    pub custom_type: &'static str,
    pub data: Value,
}

crate::named_enum! {
    pub enum Panels {
        /// Through `ui.panel`.
        Drawn = "drawn",
        /// Panels are shown as a series of `ui.pick` dialogs.
        Dialogs = "dialogs",
    }
}

named_enum! {
    /// What a verb or a setting may need, and a host may lack.
    pub enum Facility { Processes = "processes", Network = "network" }
}

impl Facts {
    pub fn has(&self, facility: Facility) -> bool {
        match facility {
            Facility::Processes => !self.lacks_processes,
            Facility::Network => !self.lacks_network,
        }
    }

    /// What does not work on this host, and why.
    pub fn all_limits(&self) -> Vec<&str> {
        let known = [
            (
                self.lacks_processes,
                "This host has no processes, so there is no shell, verify, worktree, CLI advisor or Engram sync. \
                 Writers take turns.",
            ),
            (self.lacks_network, "This host gives Chalin no network, so there is no web, Engram or embedding."),
        ];
        let known = known.into_iter().filter(|(applies, _)| *applies).map(|(_, limit)| limit);
        known.chain(self.limits.iter().map(String::as_str)).collect()
    }
}
