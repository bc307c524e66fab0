//! One advisor: a solo consult, or a gut-check.

use super::advice::Advice;
use super::consultation::{Asking, Consultation};
use super::details::ModeDetails;
use super::personas::Persona;
use super::settings::ConsultMode;
use super::split;
use super::staffing::SeatRequest;
use crate::kernel::feature::prose;

const GUT_CHECK_LIMIT_MS: u32 = 60_000;

impl Consultation<'_> {
    pub(super) async fn solo(&self, persona: Option<Persona>) -> Advice {
        let (solo, gut_check) = (&self.config.modes.solo, &self.config.modes.gut_check);
        let is_gut_check = self.mode == ConsultMode::GutCheck;
        let seat_request = match &persona {
            // A persona's own model would make a gut-check dear.
            _ if is_gut_check => SeatRequest::gut_check(self.config),
            Some(persona) => persona.in_place_of(SeatRequest::solo(self.config)),
            None => SeatRequest::solo(self.config),
        };
        let seat =
            self.seat(persona.as_ref().map_or("advisor", |it| &it.name).into(), self.staffing.staff(&seat_request));
        let (is_terse, limit_ms) = if is_gut_check {
            let default_limit = seat.responder.own_limit_ms().unwrap_or(GUT_CHECK_LIMIT_MS);
            (gut_check.terse.unwrap_or(true), gut_check.timeout_ms.or(solo.timeout_ms).or(Some(default_limit)))
        } else {
            (solo.terse.unwrap_or(false), solo.timeout_ms)
        };
        let terse = is_terse.then_some(include_str!("prompts/terse.md"));
        let choosing = self.options.map(|_| self.declaring());
        let instructions = persona.iter().flat_map(Persona::instructions).chain(terse).chain(choosing).collect();
        let asking = Asking { instructions, limit_ms, is_terse, may_investigate: true, ..Asking::default() };
        let turn = self.ask(&seat, &asking).await;

        let title = if is_gut_check { "Gut-check" } else { "Advice" };
        let title = if turn.outcome.is_ok() { format!("{title} from the {}:", turn.who()) } else { String::new() };
        let details = ModeDetails::Solo {
            requested_mode: self.mode,
            persona: persona.map(|it| it.key),
            choice: turn.choice(),
            excerpt: prose(&turn.words()),
        };
        let lead = match turn.choice() {
            Some(option) => split::recommending(&option),
            None if self.options.is_some() && turn.outcome.is_ok() => "No choice was declared.".into(),
            None => String::new(),
        };
        self.advice(vec![lead, title, turn.words()], &[], &turn, details)
    }
}
