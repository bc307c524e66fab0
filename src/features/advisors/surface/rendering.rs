//! The result of a consult. A council shows each seat's verdict and the split, even when collapsed.
//!
//! The types are the parts of the stored details that are shown. bpx-consult's results lack some of them.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::base::text;
use crate::features::advisors::details::{ReportedMode, SeatStatus, StopReason};
use crate::features::advisors::split::brief;
use crate::kernel::feature::{first_line, prose, split_lead, told, wrapping};
use crate::view::digest::{Digest, DigestLine, dotted};
use crate::view::{Format, Mark};

pub const ADVICE_MESSAGE: &str = "advice";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownAdvice {
    mode: ReportedMode,
    requested_mode: Option<String>,
    advisor_model: Option<String>,
    stop_reason: Option<String>,
    error_message: Option<String>,
    #[serde(default)]
    members: Vec<Statement>,
    disagreement: Option<Value>,
    #[serde(default)]
    steps: Vec<Statement>,
    verdict: Option<String>,
    choice: Option<String>,
    recommendation: Option<String>,
    /// The first release stored none.
    split: Option<String>,
    #[serde(default)]
    investigations: Vec<ShownInspection>,
    advocate: Option<String>,
    critic: Option<String>,
    /// What was asked, or else why there was a consult. Only a message has it.
    subject: Option<String>,
    excerpt: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownInspection {
    doubtful_citations: Vec<Value>,
}

impl ShownAdvice {
    fn doubts(&self) -> Option<String> {
        let doubtful: usize = self.investigations.iter().map(|seat| seat.doubtful_citations.len()).sum();
        (doubtful > 0).then(|| text::count(doubtful, "doubtful citation"))
    }
}

/// What one seat of a council said, or one turn of a debate.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Statement {
    persona: String,
    role: String,
    round: u32,
    model: String,
    status: String,
    verdict: Option<String>,
    choice: Option<String>,
    text: String,
}

impl Statement {
    fn is_given(&self) -> bool {
        self.status == SeatStatus::Ok.name()
    }

    fn position(&self) -> Option<&str> {
        self.choice.as_deref().or(self.verdict.as_deref())
    }

    fn verdict(&self) -> &str {
        self.position().unwrap_or(if self.is_given() { "no verdict" } else { "no answer" })
    }

    /// It is left out if the result quotes it already.
    fn add_to(&self, digest: Digest, heading: &str, result: &str) -> Digest {
        digest.section(heading, Format::Markdown, if result.contains(&self.text) { "" } else { &self.text })
    }
}

pub fn result(text: &str, details: ShownAdvice) -> Digest {
    match details.mode {
        ReportedMode::Council if !details.members.is_empty() => council(text, &details),
        ReportedMode::Debate if !details.steps.is_empty() => debate(text, &details),
        ReportedMode::Disabled | ReportedMode::Capped => told(Mark::Attention, text),
        _ if details.error_message.is_some() => told(Mark::Failed, text),
        ReportedMode::Solo => solo(text, &details),
        ReportedMode::GutCheck | ReportedMode::Council | ReportedMode::Debate => told(Mark::Plain, text),
    }
}

pub fn message(text: &str, details: ShownAdvice) -> Digest {
    let (lead, advice) = split_lead(text);
    let subject = details.subject.clone().unwrap_or_else(|| first_release::subject(lead, advice).into());
    let mode = details.requested_mode.clone().unwrap_or(details.mode.to_string());
    wrapping(result(advice, details)).heading("consult", &subject, &[&mode])
}

fn solo(text: &str, details: &ShownAdvice) -> Digest {
    // bpx-consult's advice, which has no requested mode, has no title either.
    let said = if details.requested_mode.is_some() { first_release::without_title(text) } else { text };
    let excerpt = details.excerpt.clone().unwrap_or_else(|| prose(said));
    let is_cut_off = details.stop_reason.as_deref() == Some(StopReason::Length.name());
    let (mark, label) = match &details.choice {
        _ if is_cut_off => (Mark::Attention, "cut off".into()),
        Some(option) => (Mark::Done, format!("recommends {}", brief(option))),
        None => (Mark::Done, "advice".into()),
    };
    Digest::default()
        .line(
            DigestLine::new(mark, &label, details.advisor_model.as_deref().unwrap_or_default())
                .figures(details.doubts()),
        )
        .gist(DigestLine::plain(&excerpt).nested())
        .section("", Format::Markdown, text)
}

fn council(text: &str, details: &ShownAdvice) -> Digest {
    let seats = &details.members;
    let count = |side: &str| seats.iter().filter(|seat| seat.position() == Some(side)).count();
    let sides: BTreeSet<&str> = seats.iter().filter_map(Statement::position).collect();
    let sides: Vec<String> = sides.into_iter().map(|side| format!("{} {side}", count(side))).collect();
    let answered = seats.iter().filter(|seat| seat.is_given() || seat.verdict.is_some()).count();
    let disagreement = details.disagreement.as_ref().and_then(Value::as_str).unwrap_or_default();
    let (mark, label) = match sides.len() {
        _ if answered == 0 => (Mark::Failed, "no answer"),
        2.. => (Mark::Attention, "split"),
        // bpx-consult stored no verdicts.
        0 if !disagreement.is_empty() => (Mark::Attention, "split"),
        1 if answered > 1 && seats.iter().all(|seat| seat.position().is_some()) => (Mark::Done, "agreed"),
        _ if answered < seats.len() => (Mark::Attention, "incomplete"),
        _ => (Mark::Done, "answered"),
    };
    let turnout = (answered < seats.len()).then(|| format!("{answered} of {} answered", seats.len()));
    let headline = match (&details.split, &details.recommendation) {
        (Some(split), Some(position)) => {
            let mark = if count(position) == 0 { Mark::Attention } else { mark };
            DigestLine::new(mark, &format!("recommends {}", brief(position)), split)
        }
        (Some(split), None) => DigestLine::new(mark, label, split),
        (None, _) => DigestLine::new(mark, label, &text::list(sides)).figures(turnout),
    };
    let roll = seats.iter().map(|seat| format!("{}: {}", seat.persona, text::one_line(seat.verdict(), 40)));
    let digest = Digest::default()
        .line(if details.doubts().is_some() { headline.figures(details.doubts()) } else { headline })
        .gist(DigestLine::plain(&dotted(roll)).wrapping().nested())
        .section("", Format::Markdown, text);
    seats
        .iter()
        .fold(digest, |digest, seat| seat.add_to(digest, &dotted([&seat.persona, &seat.model, seat.verdict()]), text))
}

fn debate(text: &str, details: &ShownAdvice) -> Digest {
    let finished = details.steps.iter().filter(|turn| turn.is_given()).count();
    let (mark, label) = match details.choice.as_ref().or(details.verdict.as_ref()) {
        Some(position) => (Mark::Done, format!("ruled {}", brief(position))),
        None if finished == 0 => (Mark::Failed, "no answer".into()),
        None if details.error_message.is_some() => (Mark::Attention, "no ruling".into()),
        None => (Mark::Done, "debated".into()),
    };
    let sides = [&details.advocate, &details.critic].map(|side| side.as_deref().unwrap_or_default()).join(" against ");
    let excerpt = details.excerpt.clone().unwrap_or_else(|| prose(first_line(text).1));
    let digest = Digest::default()
        .line(
            DigestLine::new(mark, &label, &sides)
                .figures([text::count(finished, "turn")].into_iter().chain(details.doubts())),
        )
        .gist(DigestLine::plain(&excerpt).nested())
        .section("", Format::Markdown, text);
    details.steps.iter().fold(digest, |digest, turn| {
        turn.add_to(digest, &dotted([&format!("round {}", turn.round), &turn.role, &turn.model]), text)
    })
}

/// The first release stored these only as a part of the text, in words that can no longer change.
mod first_release {
    use crate::kernel::feature::first_line;

    pub fn subject<'a>(lead: &'a str, advice: &'a str) -> &'a str {
        let reason = lead.split_once(" This consult").map_or(lead, |(reason, _)| reason);
        advice.strip_prefix("Question: ").map_or(reason, |question| first_line(question).0)
    }

    pub fn without_title(advice: &str) -> &str {
        advice.split_once("):\n\n").map_or(advice, |(_, said)| said)
    }
}
