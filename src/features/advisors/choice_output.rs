//! What a script gets of a consult's recommendation and choices, beside the advice.

use schemars::JsonSchema;
use serde::Serialize;

use super::Advice;
use super::details::ModeDetails;
use super::output::AdviceOutput;

#[derive(Serialize, JsonSchema)]
pub struct ConsultOutput {
    #[serde(flatten)]
    advice: AdviceOutput,
    /// One of the options or "none"; without options, a verdict
    recommendation: Option<String>,
    /// The option of the advisor, of a debate's ruling, or of every member of a council
    choice: Option<String>,
    /// The option of each of `members`
    choices: Vec<Option<String>>,
}

impl ConsultOutput {
    pub fn new(advice: &Advice) -> Self {
        let (recommendation, choice, choices) = match advice.details.consult.as_ref().map(|it| &it.of_mode) {
            Some(ModeDetails::Council { members, recommendation, .. }) => {
                let choices: Vec<_> = members.iter().map(|member| member.part.choice.clone()).collect();
                let is_shared = choices.windows(2).all(|pair| pair[0] == pair[1]);
                let shared = if is_shared { choices.first().cloned().flatten() } else { None };
                (recommendation.clone(), shared, choices)
            }
            Some(ModeDetails::Debate { verdict, choice, .. }) => {
                (choice.clone().or(verdict.map(|it| it.name().into())), choice.clone(), Vec::new())
            }
            Some(ModeDetails::Solo { choice, .. }) => (choice.clone(), choice.clone(), Vec::new()),
            None => (None, None, Vec::new()),
        };
        Self { advice: AdviceOutput::new(advice), recommendation, choice, choices }
    }
}
