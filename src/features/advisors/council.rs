//! A council: seats that answer alone, and a synthesis that cannot hide their split.

use std::collections::BTreeMap;

use futures::future::join_all;

use super::ConsultError;
use super::advice::Advice;
use super::consultation::{Asking, Consultation, Seat, Turn};
use super::details::{Member, ModeDetails};
use super::personas::Persona;
use super::split::{self, Split};
use super::staffing::{Responder, SeatRequest};
use super::verdict::Confidence;
use crate::base::text;

const MOST_SEATS: usize = 16;

impl Consultation<'_> {
    /// `guest` gets a seat too.
    pub(super) async fn council(&self, guest: Option<Persona>) -> Result<Advice, ConsultError> {
        let config = &self.config.modes.council;
        if !(1..=MOST_SEATS).contains(&config.members.len()) {
            return Err(ConsultError::Members(MOST_SEATS));
        }
        let members: Result<Vec<_>, _> = config.members.iter().map(|name| Persona::find(self.config, name)).collect();
        let mut members = members?;
        let guest = guest.filter(|guest| members.iter().all(|member| member.key != guest.key));
        members.extend(guest);
        let seat =
            |member: &Persona| self.seat(member.name.clone(), self.staffing.staff(&member.seat_request(self.config)));
        let seats: Vec<Seat> = members.iter().map(seat).collect();
        let synthesizer = self.seat("synthesizer".into(), self.staffing.staff(&SeatRequest::synthesizer(self.config)));

        let asks = members.iter().zip(&seats).map(async |(member, seat)| {
            let instructions = member.instructions().into_iter().chain([self.declaring()]).collect();
            let asking =
                Asking { instructions, limit_ms: config.timeout_ms, may_investigate: true, ..Asking::default() };
            self.ask(seat, &asking).await
        });
        let mut turns = Vec::new();
        if config.parallel {
            turns = join_all(asks).await;
        } else {
            for ask in asks {
                turns.push(ask.await);
            }
        }

        let answered: Vec<&Turn> = turns.iter().filter(|turn| turn.outcome.is_ok()).collect();
        let positions: Vec<_> = answered.iter().map(|turn| turn.position()).collect();
        let split = Split::of(&turns);
        let disagreement = split.disagreement();
        let confidence = Confidence::new(turns.len(), &positions);
        let synthesis = self.synthesize(&synthesizer, &turns, disagreement.as_deref()).await;
        // The synthesizer has weighed the reasons, which a count of seats cannot.
        let recommendation = synthesis.position().or(split.leading());
        let lead = match recommendation {
            Some(position) if split.leading().is_some_and(|leading| leading != position) => {
                format!(
                    "{} That is the synthesizer's, and differs from the seats' vote.",
                    split::recommending(position)
                )
            }
            Some(position) => split::recommending(position),
            None => "No recommendation was declared.".into(),
        };

        let declared = if self.options.is_some() { "choice" } else { "verdict" };
        let mut paragraphs = vec![
            format!("{lead} Council: {}.", split.in_words()),
            turns.iter().map(|turn| roll_call(turn, declared)).collect::<Vec<_>>().join("\n"),
            disagreement.clone().unwrap_or_default(),
        ];
        match synthesis.section() {
            Some(section) => paragraphs.push(section),
            None if answered.is_empty() => {}
            None => paragraphs.extend([synthesis.words()].into_iter().chain(turns.iter().filter_map(Turn::section))),
        }
        paragraphs.extend(likeness_note(&answered, &seats));
        let member = |(member, turn): (&Persona, &Turn)| {
            let verdict = turn.verdict().map(|verdict| verdict.decision);
            turn.details(Member { persona: member.key.clone(), stance: member.stance, verdict, choice: turn.choice() })
        };
        let details = ModeDetails::Council {
            members: members.iter().zip(&turns).map(member).collect(),
            synthesizer: synthesis.responder.clone(),
            confidence: confidence.score(),
            confidence_breakdown: confidence,
            disagreement,
            recommendation: recommendation.map(String::from),
            split: split.in_words(),
        };
        Ok(self.advice(paragraphs, &turns, &synthesis, details))
    }

    async fn synthesize(&self, seat: &Seat, turns: &[Turn], disagreement: Option<&str>) -> Turn {
        let statements: Vec<_> = turns.iter().filter_map(Turn::statement).collect();
        if statements.is_empty() {
            return seat.unasked("no seat answered");
        }
        let silent = turns.iter().filter(|turn| turn.outcome.is_err()).map(|turn| &turn.label);
        let silent = (statements.len() < turns.len()).then(|| format!("No answer came from: {}.", text::list(silent)));
        let instructions =
            [Some(include_str!("prompts/synthesizer.md")), disagreement, silent.as_deref(), Some(self.declaring())];
        let asking = Asking {
            instructions: instructions.into_iter().flatten().collect(),
            statements: &statements,
            limit_ms: self.config.modes.council.timeout_ms,
            ..Asking::default()
        };
        self.ask(seat, &asking).await
    }
}

/// `declared` is the word for what seats were to declare.
fn roll_call(turn: &Turn, declared: &str) -> String {
    match (&turn.outcome, turn.declaration()) {
        (Err(_), _) => format!("- {}", turn.words()),
        (Ok(answer), None) if answer.is_cut_off => format!("- {}: cut off before its {declared}", turn.who()),
        (Ok(_), None) => format!("- {}: declared no {declared}", turn.who()),
        (Ok(_), Some((position, ""))) => format!("- {}: {}", turn.who(), split::brief(position)),
        (Ok(_), Some((position, reason))) => format!("- {}: {} - {reason}", turn.who(), split::brief(position)),
    }
}

/// Seats on one model, or from one provider, share blind spots, so their agreement says less.
fn likeness_note(answered: &[&Turn], seats: &[Seat]) -> Option<String> {
    let mut by_identity: BTreeMap<&str, Vec<&Turn>> = BTreeMap::new();
    answered.iter().for_each(|turn| by_identity.entry(&turn.identity).or_default().push(turn));
    let shared = by_identity.values().filter(|turns| turns.len() > 1).map(|turns| {
        format!("{} are the same model ({})", text::list(turns.iter().map(|turn| &turn.label)), turns[0].responder)
    });
    let providers: Vec<_> = seats
        .iter()
        .map(|seat| match &seat.responder {
            Responder::Model { choice, .. } => Some(&choice.model.provider),
            _ => None,
        })
        .collect();
    let likeness = match (shared.collect::<Vec<_>>().join("; "), providers[0]) {
        (shared, _) if !shared.is_empty() => shared,
        (_, Some(provider)) if answered.len() > 1 && providers.iter().all(|other| *other == Some(provider)) => {
            format!("all seats share the provider {provider}")
        }
        _ => return None,
    };
    Some(format!("Note: {likeness}, so their views are not independent."))
}
