//! The `details` of a consult, which programs read and sessions store. They extend bpx-consult's.

use serde::Serialize;

use super::investigation::Inspection;
use super::settings::{ConsultMode, Stance};
use super::verdict::{Confidence, Decision};
use crate::host::models::Thinking;
use crate::kernel::context::fit::Ledger;
use crate::named_enum;
use crate::view::Mark;

named_enum! {
    /// A consult's mode, or why there was no consult.
    pub enum ReportedMode {
        Solo = "solo",
        GutCheck = "gut-check",
        Council = "council",
        Debate = "debate",
        Disabled = "disabled",
        Capped = "capped",
    }
}

named_enum! {
    pub enum StopReason { Stop = "stop", Length = "length", Aborted = "aborted", Error = "error" }
}

named_enum! {
    pub enum SeatStatus { Ok = "ok", Error = "error" }
}

impl From<ConsultMode> for ReportedMode {
    fn from(mode: ConsultMode) -> Self {
        match mode {
            ConsultMode::Solo => Self::Solo,
            ConsultMode::GutCheck => Self::GutCheck,
            ConsultMode::Council => Self::Council,
            ConsultMode::Debate => Self::Debate,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AdviceDetails {
    pub mode: ReportedMode,
    pub stop_reason: StopReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// Nothing for a consult that did not begin.
    #[serde(flatten)]
    pub consult: Option<ConsultDetails>,
    /// What was asked, or else why there was a consult. Only a message has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConsultDetails {
    pub advisor_model: String,
    pub usage: Tokens,
    pub fitted_tokens: usize,
    pub omitted: usize,
    pub ledger: Ledger,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<Thinking>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub investigations: Vec<SeatInspection>,
    #[serde(flatten)]
    pub of_mode: ModeDetails,
}

#[derive(Serialize)]
pub struct SeatInspection {
    pub seat: String,
    #[serde(flatten)]
    pub inspection: Inspection,
}

#[derive(Serialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub total: u64,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ModeDetails {
    Solo {
        requested_mode: ConsultMode,
        #[serde(skip_serializing_if = "Option::is_none")]
        persona: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        choice: Option<String>,
        /// The start of the advice, for a collapsed result.
        excerpt: String,
    },
    Council {
        members: Vec<SeatDetails<Member>>,
        synthesizer: String,
        confidence: f64,
        confidence_breakdown: Confidence,
        #[serde(skip_serializing_if = "Option::is_none")]
        disagreement: Option<String>,
        /// An option, or else a verdict.
        #[serde(skip_serializing_if = "Option::is_none")]
        recommendation: Option<String>,
        /// How the seats stand, in words.
        split: String,
    },
    Debate {
        rounds: usize,
        advocate: String,
        critic: String,
        synthesizer: String,
        steps: Vec<SeatDetails<DebateTurn>>,
        final_transcript_tokens: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        verdict: Option<Decision>,
        #[serde(skip_serializing_if = "Option::is_none")]
        choice: Option<String>,
        /// The start of the ruling, for a collapsed result.
        excerpt: String,
    },
}

#[derive(Serialize)]
pub struct SeatDetails<Part> {
    pub model: String,
    pub status: SeatStatus,
    #[serde(flatten)]
    pub part: Part,
    #[serde(flatten)]
    pub outcome: SeatOutcome,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum SeatOutcome {
    Answered { text: String, fitted_tokens: usize, ledger: Ledger },
    Failed { error_message: String },
}

#[derive(Serialize)]
pub struct Member {
    pub persona: String,
    pub stance: Stance,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
}

#[derive(Serialize)]
pub struct DebateTurn {
    pub round: usize,
    pub role: &'static str,
}

/// What a host is told while a consult goes on.
#[derive(Serialize)]
pub struct ProgressDetails<'a> {
    pub mode: ConsultMode,
    pub seats: Vec<SeatProgress<'a>>,
}

#[derive(Serialize)]
pub struct SeatProgress<'a> {
    pub seat: &'a str,
    pub model: &'a str,
    pub status: Mark,
}
