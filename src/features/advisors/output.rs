//! A consult as a script gets it. The comments on fields are what a model reads when a script looks the type up.

use schemars::JsonSchema;
use serde::Serialize;

use super::Advice;
use super::details::{Member, ModeDetails, SeatDetails, SeatOutcome};
use super::verdict::Decision;
use crate::base::text;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdviceOutput {
    has_advice: bool,
    /// The advice, or why there is none
    text: String,
    /// A debate's ruling, or what every member of a council has declared
    verdict: Option<Decision>,
    /// A council's, from 0 to 1
    confidence: Option<f64>,
    /// A council's
    members: Vec<MemberOutput>,
}

#[derive(Serialize, JsonSchema)]
struct MemberOutput {
    persona: String,
    model: String,
    verdict: Option<Decision>,
    /// Null if it gave no answer
    text: Option<String>,
}

impl AdviceOutput {
    pub fn new(advice: &Advice) -> Self {
        let (verdict, confidence, members) = match advice.details.consult.as_ref().map(|consult| &consult.of_mode) {
            Some(ModeDetails::Council { members, confidence, .. }) => {
                (shared_verdict(members), Some(*confidence), members.iter().map(MemberOutput::new).collect())
            }
            Some(ModeDetails::Debate { verdict, .. }) => (*verdict, None, Vec::new()),
            Some(ModeDetails::Solo { .. }) | None => (None, None, Vec::new()),
        };
        Self { has_advice: advice.has_advice, text: advice.text.clone(), verdict, confidence, members }
    }
}

/// A member that has failed or declared nothing has not agreed.
fn shared_verdict(members: &[SeatDetails<Member>]) -> Option<Decision> {
    let first = members.first()?.part.verdict?;
    members.iter().all(|member| member.part.verdict == Some(first)).then_some(first)
}

impl MemberOutput {
    fn new(seat: &SeatDetails<Member>) -> Self {
        let said = match &seat.outcome {
            SeatOutcome::Answered { text: said, .. } => Some(text::printable(said)),
            SeatOutcome::Failed { .. } => None,
        };
        Self { persona: seat.part.persona.clone(), model: seat.model.clone(), verdict: seat.part.verdict, text: said }
    }
}
