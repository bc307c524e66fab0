//! Why a tool call may not run.
//!
//! A person is told only the cause, which is the `Display` form. The model is also told what to do instead.

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::host::HostError;
use crate::kernel::context::redact::MASK;

/// It is journaled, so this is a stored format. Each `cause` and `because` is a clause without a full stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Refusal {
    #[error("the arguments were not valid JSON ({problem})")]
    Malformed { problem: String },
    #[error("the step has no tool \"{tool}\"")]
    NoSuchTool { tool: String, granted: Vec<String> },
    #[error("`{name}` must be given, as text")]
    MissingArgument { name: String },
    #[error("the path is a file:// URL")]
    FileUrl,
    #[error("Windows can read the path in two ways")]
    AmbiguousPath,
    #[error("a path could not be checked ({cause})")]
    UncheckedPath { cause: String },
    #[error("no step may write in {folder}/")]
    Protected { folder: String },
    #[error("{path} is outside the project")]
    OutsideProject { path: String, tree: String },
    #[error("{cause}")]
    Forbidden { cause: String },
    #[error("{cause}")]
    TooComplex { cause: String },
    #[error("{cause}")]
    NoSandbox { cause: String },
    #[error("this worktree shares the user's branches, tags and stash")]
    SharedHistory,
    #[error("{cause}, which a step that only reads may not do")]
    ReachesOut { cause: String },
    #[error("{cause}")]
    NotACheck { cause: String, checks: Vec<String> },
    #[error("{cause}")]
    NotReadOnly { cause: String },
    #[error("{pattern} matches too many files to check")]
    TooManyMatches { pattern: String },
    #[error("{pattern} matches a file whose name would be taken for a flag")]
    MatchesFlag { pattern: String },
    #[error("there is no folder {folder} yet")]
    MissingFolder { folder: String },
    #[error("this needs the user's consent, because {because}, and there is no user to ask")]
    NoUser { because: String },
    #[error("the user declined, having been told that {because}")]
    Declined { because: String },
    #[error("it would write {MASK}, which stands for a secret that the step was not shown")]
    WritesMask,
    #[error("it would write the marker that stands for a secret in the journal")]
    WritesMarker,
    #[error("the file is not UTF-8, and the call would damage it")]
    NotUtf8,
    #[error("the edit matches only loosely, and would change other characters too")]
    LooseEdit { lines: String },
    #[error("this file is too large to check that its other bytes would stay")]
    TooLargeToCheck,
}

impl Refusal {
    /// Whether the step has tried what it was told not to, or what no one may. A question that got no yes is not that.
    pub fn is_steps_fault(&self) -> bool {
        !matches!(
            self,
            Self::Declined { .. } | Self::NoUser { .. } | Self::NoSandbox { .. } | Self::UncheckedPath { .. }
        )
    }

    pub fn for_person(&self) -> String {
        format!("Refused: {self}.")
    }

    pub fn for_model(&self) -> String {
        format!("Refused: {}", self.with_advice())
    }

    /// The cause, and what the model can do instead.
    pub fn with_advice(&self) -> String {
        let advising = |advice: &str| format!("{self}. {advice}");
        let whole = match self {
            Self::Malformed { .. }
            | Self::MissingArgument { .. }
            | Self::UncheckedPath { .. }
            | Self::Forbidden { .. }
            | Self::NoSandbox { .. }
            | Self::ReachesOut { .. } => advising(""),
            Self::NoSuchTool { tool, granted } => {
                let granted = if granted.is_empty() { "none".into() } else { text::list(granted) };
                format!("you have no tool \"{tool}\". Your tools: {granted}.")
            }
            Self::FileUrl => advising("Give a plain path."),
            Self::AmbiguousPath => advising("Give a relative path, or one that starts with its drive, such as C:/."),
            Self::Protected { .. } => advising("If a change there is needed, say so in your handoff."),
            Self::OutsideProject { tree, .. } => advising(&format!("This tool changes files only in {tree}.")),
            Self::TooComplex { .. } => advising("Split it into simpler commands."),
            Self::SharedHistory => advising(include_str!("prompts/shared_history.md")),
            Self::NotACheck { checks, .. } => {
                let examples = if checks.is_empty() {
                    "none were found".into()
                } else {
                    format!("such as {}", text::short_list(checks, 6))
                };
                advising(&format!("You may run commands that only read, and the project's checks ({examples})."))
            }
            Self::NotReadOnly { .. } => {
                advising("You may run only commands that read, such as ls, cat, grep and git diff.")
            }
            Self::TooManyMatches { .. } => advising("Use a narrower pattern."),
            Self::MatchesFlag { .. } => advising("Name the files one by one."),
            Self::MissingFolder { .. } => advising("Put && after the cd."),
            Self::NoUser { .. } => advising(include_str!("prompts/no_user.md")),
            Self::Declined { .. } => advising(include_str!("prompts/declined.md")),
            Self::WritesMask => text::fill(include_str!("prompts/mask_refused.md"), &[("mask", MASK)]),
            Self::WritesMarker => include_str!("prompts/marker_refused.md").into(),
            Self::NotUtf8 => include_str!("prompts/not_utf8.md").into(),
            Self::LooseEdit { lines } => {
                let quoted = serde_json::Value::from(lines.as_str()).to_string();
                text::fill(include_str!("prompts/loose_edit.md"), &[("lines", &quoted)])
            }
            Self::TooLargeToCheck => advising("Change it with a command."),
        };
        whole.trim_end().into()
    }
}

impl From<HostError> for Refusal {
    fn from(error: HostError) -> Self {
        Self::UncheckedPath { cause: error.to_string() }
    }
}
