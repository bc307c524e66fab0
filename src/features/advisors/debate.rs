//! A debate: an advocate and a critic in turn, and a ruling that has seen every turn.

use super::ConsultError;
use super::advice::Advice;
use super::consultation::{Asking, Consultation, Turn};
use super::details::{DebateTurn, ModeDetails};
use super::personas::Persona;
use super::settings::Stance;
use super::split;
use super::staffing::SeatRequest;
use crate::base::text;
use crate::kernel::context::estimate;
use crate::kernel::feature::prose;

const ROLES: [&str; 2] = ["advocate", "critic"];

impl Consultation<'_> {
    /// `guest` takes the advocate's seat if its stance is `for`, and else the critic's.
    pub(super) async fn debate(&self, guest: Option<Persona>) -> Result<Advice, ConsultError> {
        let config = &self.config.modes.debate;
        let find = |name| Persona::find(self.config, name);
        let sides = match guest {
            Some(guest) if guest.stance == Stance::For => [guest, find(&config.critic)?],
            Some(guest) => [find(&config.advocate)?, guest],
            None => [find(&config.advocate)?, find(&config.critic)?],
        };
        let rounds = config.rounds.clamp(1, 4) as usize;
        let seat = |at: usize| {
            let (side, round) = (&sides[at % 2], at / 2 + 1);
            let role = ROLES[at % 2];
            let label = if side.name == role {
                format!("{role}, round {round}")
            } else {
                format!("{} as {role}, round {round}", side.name)
            };
            self.seat(label, self.staffing.staff(&side.seat_request(self.config)))
        };
        let seats: Vec<_> = (0..2 * rounds).map(seat).collect();
        let judge = self.seat("verdict".into(), self.staffing.staff(&SeatRequest::synthesizer(self.config)));
        let (start, limit_ms) = (self.host.working_time(), u64::from(config.timeout_ms));
        // The last fifth is kept for the verdict, so that a side that hangs does not take that too.
        let [sides_deadline, deadline] = [limit_ms / 5 * 4, limit_ms].map(|ms| (limit_ms > 0).then_some(start + ms));
        let ask = async |seat, instructions, earlier: &[Turn], deadline| {
            let statements: Vec<_> = earlier.iter().filter_map(Turn::statement).collect();
            // Each side looks once, in the first round.
            let may_investigate = earlier.len() < ROLES.len();
            let asking = Asking {
                instructions,
                statements: &statements,
                limit_ms: Some(0),
                deadline,
                is_terse: false,
                may_investigate,
            };
            self.ask(seat, &asking).await
        };

        let mut turns: Vec<Turn> = Vec::new();
        for (at, seat) in seats.iter().enumerate() {
            let part = match at {
                0 => include_str!("prompts/debate_opening.md"),
                _ if at % 2 == 1 => include_str!("prompts/debate_attack.md"),
                _ => include_str!("prompts/debate_rebuttal.md"),
            };
            turns.push(ask(seat, vec![sides[at % 2].instructions()[0], part], &turns, sides_deadline).await);
            if turns[at].outcome.is_err() {
                break;
            }
        }
        let finished: Vec<_> = turns.iter().filter_map(Turn::statement).collect();
        let ruling = if finished.len() < 2 {
            judge.unasked("not both sides were heard")
        } else {
            ask(&judge, vec![include_str!("prompts/judge.md"), self.declaring()], &turns, deadline).await
        };

        let lead = ruling.position().map(|position| split::recommending(position) + " ").unwrap_or_default();
        let mut paragraphs = vec![format!(
            "{lead}Debate of {} ({}) and {} ({}): {} of {} finished.",
            sides[0].name,
            turns[0].responder,
            sides[1].name,
            turns.get(1).map_or_else(|| seats[1].responder.name(), |turn| turn.responder.clone()),
            finished.len(),
            text::count(seats.len(), "turn"),
        )];
        paragraphs.extend(turns.iter().filter(|turn| turn.outcome.is_err()).map(Turn::words));
        match ruling.section() {
            Some(section) => paragraphs.push(section),
            None => paragraphs.extend([ruling.words()].into_iter().chain(turns.iter().filter_map(Turn::section))),
        }
        let step = |(at, turn): (usize, &Turn)| turn.details(DebateTurn { round: at / 2 + 1, role: ROLES[at % 2] });
        let details = ModeDetails::Debate {
            rounds,
            advocate: sides[0].key.clone(),
            critic: sides[1].key.clone(),
            synthesizer: ruling.responder.clone(),
            steps: turns.iter().enumerate().map(step).collect(),
            final_transcript_tokens: finished.iter().map(|(_, said)| estimate::text(said)).sum(),
            verdict: ruling.verdict().map(|verdict| verdict.decision),
            choice: ruling.choice(),
            excerpt: prose(&paragraphs[1..].join("\n")),
        };
        Ok(self.advice(paragraphs, &turns, &ruling, details))
    }
}
