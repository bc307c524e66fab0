//! What a consult returns. The fields of `details` are those of bpx-consult.

use serde_json::{Value, json};

use super::consultation::{Consultation, SeatReply, Turn};
use crate::base::text;

pub struct Advice {
    pub text: String,
    pub details: Value,
    /// False if no advisor said anything, so that the text is only an explanation.
    pub has_advice: bool,
}

impl Advice {
    /// For a consult that did not begin. `mode` may be `disabled` or `capped`.
    pub fn refusal(mode: &str, text: String) -> Self {
        let text = text::printable(&text);
        Self { details: json!({ "mode": mode, "stopReason": "error", "errorMessage": text }), text, has_advice: false }
    }
}

impl Turn {
    pub fn status(&self) -> &'static str {
        if self.outcome.is_ok() { "ok" } else { "error" }
    }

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

    /// What is known of each seat, beside the mode's own `fields`.
    pub fn details(&self, fields: Value) -> Value {
        let mut details = json!({ "model": self.responder, "status": self.status() });
        merge(&mut details, fields);
        let more = match &self.outcome {
            Ok(answer) => json!({ "text": answer.text, "fittedTokens": answer.fitted_tokens, "ledger": answer.ledger }),
            Err(cause) => json!({ "errorMessage": cause }),
        };
        merge(&mut details, more);
        details
    }
}

fn merge(details: &mut Value, more: Value) {
    if let (Value::Object(details), Value::Object(more)) = (details, more) {
        details.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

impl Consultation<'_> {
    /// `last` is the turn that was to give the result, and `earlier` those that led up to it.
    pub fn advice(&self, paragraphs: Vec<String>, earlier: &[Turn], last: &Turn, fields: Value) -> Advice {
        let answers = || earlier.iter().chain([last]).filter_map(|turn| turn.outcome.as_ref().ok());
        let shown = answers().next_back().cloned().unwrap_or_default();
        let usage = *self.usage.borrow();
        let mut details = json!({
            "mode": self.mode,
            "advisorModel": last.responder,
            "usage": { "input": usage.tokens() - usage.output, "output": usage.output, "total": usage.tokens() },
            "fittedTokens": shown.fitted_tokens,
            "omitted": shown.ledger.dropped,
            "ledger": shown.ledger,
            "stopReason": match &last.outcome {
                Ok(answer) => if answer.is_cut_off { "length" } else { "stop" },
                Err(_) => if self.cancel.is_cancelled() { "aborted" } else { "error" },
            },
        });
        merge(&mut details, json!({ "thinkingLevel": shown.thinking, "errorMessage": last.outcome.as_ref().err() }));
        merge(&mut details, fields);
        let paragraphs = paragraphs.into_iter().chain(cuts_note(answers().collect())).filter(|it| !it.is_empty());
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
