//! What long work leaves for later: a feature's checkpoints, contracts, skills and interviews, and run summaries.
//!
//! The files are pi-chalin's. Only a feature's `state.json` and the handoffs in its latest run's summary
//! are read back, and a state changes only under a lock. Text is redacted on its way in, before it is cut.

mod comments;
mod context;
pub(crate) mod feature;
mod interview;
mod location;
mod names;
mod store;
mod summary;
pub(crate) mod surface;
mod tracking;
mod write;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::location::move_features_out_of_project;
pub use self::store::Listing;
pub use self::summary::{RunSummary, StepHandoff};
use crate::base::text;
use crate::features::workspace::Turns;
use crate::host::Host;
use crate::host::tools::ToolSpec;
use crate::kernel::context::redact;
use crate::kernel::layout::{Layout, StateError};

pub const WRITE: &str = "chalin_artifact_write";
pub const RESUME: &str = "chalin_artifact_resume";
pub const INTERVIEW: &str = "chalin_interview";

const FOLDER: &str = "artifacts";
const FEATURES: &str = "artifacts/features";
const STATE_FILE: &str = "state.json";
/// pi-chalin's files have none, and count as this one.
const VERSION: u32 = 1;

/// The tool for steps.
pub fn step_specs() -> Vec<ToolSpec> {
    static SPEC: LazyLock<ToolSpec> =
        LazyLock::new(|| ToolSpec::taking::<write::Request>(WRITE, include_str!("write.md").trim_end()));
    vec![SPEC.clone()]
}

/// The tools for the primary agent, each with its label.
pub fn primary_specs() -> [(ToolSpec, &'static str); 2] {
    let resume = "Load the notes, checks and decisions that earlier routes saved under a featureId.";
    let interview =
        "Ask the user up to 5 multiple-choice questions that block the work. The next route's steps get the answers.";
    [
        (ToolSpec::taking::<ResumeRequest>(RESUME, resume), "Load feature"),
        (ToolSpec::taking::<interview::Request>(INTERVIEW, interview), "Interview"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResumeRequest {
    pub feature_id: String,
}

/// The project's artifacts, as one call sees them.
pub struct Artifacts<'a> {
    pub host: &'a Host,
    pub layout: &'a Layout,
    /// The folders of the features that came with the repository and are not trusted.
    pub ignored: &'a [String],
    /// Why they are not.
    pub distrust: &'a str,
    /// Among this call's steps. Other calls, like other Pis, wait at the lock on disk.
    pub turns: Turns,
}

#[derive(Debug, thiserror::Error)]
pub enum ArtifactError {
    #[error("{0}")]
    Invalid(String),
    #[error("The arguments are not valid: {0}.")]
    Arguments(#[from] serde_json::Error),
    #[error("{file} cannot be used, because {problem}. It is left as it is: repair it, or move it away.")]
    Damaged { file: String, problem: String },
    #[error("A newer Chalin wrote {0}. It is left as it is: update Chalin to use it.")]
    Newer(String),
    #[error("{file} is {origin} and is ignored, because {reason}.")]
    Distrusted { file: String, origin: &'static str, reason: String },
    #[error("Another Pi has been holding {0} for too long. Try again, or if no other Pi runs, delete that folder.")]
    Busy(String),
    #[error(transparent)]
    State(#[from] StateError),
}

/// Outside text as one line that is safe to store and to show.
fn line(words: &str, max_chars: usize) -> String {
    text::printable(&text::one_line(&redact::text(words), max_chars))
}

/// The first that is not blank.
fn first_of<'a>(texts: &[&'a str]) -> &'a str {
    texts.iter().map(|text| text.trim()).find(|text| !text.is_empty()).unwrap_or_default()
}
