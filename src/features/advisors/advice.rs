//! What a consult returns.

use super::consultation::{Consultation, SeatReply, Turn};
use super::details::{
    AdviceDetails, ConsultDetails, ModeDetails, ReportedMode, SeatDetails, SeatInspection, SeatOutcome, SeatStatus,
    StopReason, Tokens,
};
use super::settings::ConsultMode;
use crate::base::text;

pub struct Advice {
    pub text: String,
    pub details: AdviceDetails,
    /// False if no advisor said anything, so that the text is only an explanation.
    pub has_advice: bool,
}

impl Advice {
    /// For a consult that did not begin.
    pub fn refusal(mode: ReportedMode, text: String) -> Self {
        let text = text::printable(&text);
        let details = AdviceDetails {
            mode,
            stop_reason: StopReason::Error,
            error_message: Some(text.clone()),
            consult: None,
            subject: None,
        };
        Self { details, text, has_advice: false }
    }
}

impl Turn {
    pub fn who(&self) -> String {
        format!("{} ({})", self.label, self.responder)
    }

    /// What it said, or a sentence on why it said nothing.
    pub fn words(&self) -> String {
        match &self.outcome {
            Ok(answer) if answer.is_cut_off => format!("{}\n\n[Cut off at the reply limit.]", answer.text),
            Ok(answer) => answer.text.clone(),
            Err(cause) => {
                format!("{} gave no answer: {cause}{}", self.who(), if cause.ends_with(['.', '?']) { "" } else { "." })
            }
        }
    }

    pub fn section(&self) -> Option<String> {
        self.outcome.is_ok().then(|| format!("### {}\n\n{}", self.who(), self.words()))
    }

    fn inspection(&self) -> Option<SeatInspection> {
        Some(SeatInspection { seat: self.label.clone(), inspection: self.outcome.as_ref().ok()?.inspection.clone()? })
    }

    fn investigation_note(&self) -> Option<String> {
        let answer = self.outcome.as_ref().ok()?;
        let without_tools = answer.lacked_tools.then(|| "was given no tools, since it is no inline model.".into());
        let note: String = answer.inspection.as_ref().map(|it| it.summary()).or(without_tools)?;
        Some(format!("- {} {note}", self.who()))
    }

    /// `part` is what the seat was in its mode.
    pub fn details<Part>(&self, part: Part) -> SeatDetails<Part> {
        let (status, outcome) = match &self.outcome {
            Ok(SeatReply { text, fitted_tokens, ledger, .. }) => (
                SeatStatus::Ok,
                SeatOutcome::Answered { text: text.clone(), fitted_tokens: *fitted_tokens, ledger: *ledger },
            ),
            Err(cause) => (SeatStatus::Error, SeatOutcome::Failed { error_message: cause.clone() }),
        };
        SeatDetails { model: self.responder.clone(), status, part, outcome }
    }
}

impl Consultation<'_> {
    /// `last` is the turn that was to give the result, and `earlier` those that led up to it.
    pub fn advice(&self, paragraphs: Vec<String>, earlier: &[Turn], last: &Turn, of_mode: ModeDetails) -> Advice {
        let answers = || earlier.iter().chain([last]).filter_map(|turn| turn.outcome.as_ref().ok());
        let shown = answers().next_back().cloned().unwrap_or_default();
        let usage = *self.usage.borrow();
        // bpx-consult reports a gut-check as solo.
        let mode = if self.mode == ConsultMode::GutCheck { ReportedMode::Solo } else { self.mode.into() };
        let stop_reason = match &last.outcome {
            Ok(answer) if answer.is_cut_off => StopReason::Length,
            Ok(_) => StopReason::Stop,
            Err(_) if self.cancel.is_cancelled() => StopReason::Aborted,
            Err(_) => StopReason::Error,
        };
        let consult = ConsultDetails {
            advisor_model: last.responder.clone(),
            usage: Tokens { input: usage.tokens() - usage.output, output: usage.output, total: usage.tokens() },
            fitted_tokens: shown.fitted_tokens,
            omitted: shown.ledger.dropped,
            ledger: shown.ledger,
            thinking_level: shown.thinking,
            investigations: earlier.iter().chain([last]).filter_map(Turn::inspection).collect(),
            of_mode,
        };
        let error_message = last.outcome.as_ref().err().cloned();
        let details = AdviceDetails { mode, stop_reason, error_message, consult: Some(consult), subject: None };
        let investigated = match self.investigation {
            Some(Err(reason)) => format!("No claim was checked, because {reason}."),
            _ => earlier.iter().chain([last]).filter_map(Turn::investigation_note).collect::<Vec<_>>().join("\n"),
        };
        let notes = [investigated].into_iter().chain(cuts_note(answers().collect()));
        let paragraphs = paragraphs.into_iter().chain(notes).filter(|it| !it.is_empty());
        let text = text::printable(&paragraphs.collect::<Vec<_>>().join("\n\n"));
        Advice { text, details, has_advice: answers().next().is_some() }
    }
}

/// Whoever weighs the advice should know how much its giver saw.
fn cuts_note(answers: Vec<&SeatReply>) -> Option<String> {
    let ledger = answers.iter().map(|answer| answer.ledger).min_by_key(|ledger| ledger.kept)?;
    let who = if answers.len() > 1 { "The seat with the least room" } else { "The advisor" };
    (ledger.clipped + ledger.compressed + ledger.dropped > 0).then(|| {
        format!(
            "{who} saw {} of the conversation whole, {} clipped and {} as one line; {} left out.",
            text::count(ledger.kept, "piece"),
            ledger.clipped,
            ledger.compressed,
            ledger.dropped
        )
    })
}
