//! Who an advisor is: seven built-in personas, with the user's own laid over them.

use super::default_seat::DefaultSeat;
use super::settings::{ConsultConfig, PersonaConfig, SeatConfig, Stance};
use super::staffing::SeatRequest;
use crate::base::text;

/// A persona without a default seat gets the solo advisor's.
const BUILT_IN: [(&str, Stance, Option<DefaultSeat>, &str); 7] = [
    ("architect", Stance::For, Some(DefaultSeat::STRONGER), include_str!("personas/architect.md")),
    ("critic", Stance::Against, Some(DefaultSeat::SAME), include_str!("personas/critic.md")),
    ("simplifier", Stance::Neutral, Some(DefaultSeat::CHEAPER), include_str!("personas/simplifier.md")),
    ("pragmatist", Stance::Neutral, None, include_str!("personas/pragmatist.md")),
    ("tester", Stance::Neutral, None, include_str!("personas/tester.md")),
    ("security", Stance::Neutral, None, include_str!("personas/security.md")),
    ("performance", Stance::Neutral, None, include_str!("personas/performance.md")),
];

pub struct Persona {
    pub key: String,
    /// What results call it.
    pub name: String,
    pub stance: Stance,
    prompt: String,
    own_seat: SeatConfig,
    default: Option<DefaultSeat>,
}

#[derive(Debug, thiserror::Error)]
pub enum PersonaError {
    #[error("There is no persona \"{name}\".{suggestion} The personas are {known}.")]
    Unknown { name: String, suggestion: String, known: String },
    #[error("The persona \"{0}\" has no prompt. Give it personas.{0}.systemPrompt in bpx-consult.json.")]
    NoPrompt(String),
}

pub fn names(config: &ConsultConfig) -> Vec<&str> {
    let is_new = |key: &&str| !BUILT_IN.iter().any(|(built_in, ..)| built_in.eq_ignore_ascii_case(key));
    BUILT_IN.iter().map(|(key, ..)| *key).chain(config.personas.keys().map(String::as_str).filter(is_new)).collect()
}

impl Persona {
    pub fn find(config: &ConsultConfig, wanted: &str) -> Result<Self, PersonaError> {
        let lowered = wanted.trim().to_lowercase();
        let own = config.personas.get_key_value(wanted);
        let own = own.or_else(|| config.personas.iter().find(|(key, _)| key.to_lowercase() == lowered));
        let built_in = BUILT_IN.iter().find(|(key, ..)| *key == lowered);
        let Some(key) = built_in.map(|(key, ..)| *key).or(own.map(|(key, _)| key.as_str())) else {
            let (name, known) = (text::one_line(wanted, 60), names(config));
            let suggestion = text::did_you_mean(wanted, known.iter().copied());
            return Err(PersonaError::Unknown { name, suggestion, known: text::short_list(known, 30) });
        };
        let own: PersonaConfig = own.map(|(_, own)| own.clone()).unwrap_or_default();
        let prompt = own.system_prompt.filter(|it| !it.is_empty()).or(built_in.map(|(.., prompt)| prompt.to_string()));
        Ok(Self {
            key: key.into(),
            name: text::one_line(own.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(key), 60),
            stance: own.stance.or(built_in.map(|(_, stance, ..)| *stance)).unwrap_or(Stance::Neutral),
            prompt: prompt.ok_or_else(|| PersonaError::NoPrompt(key.into()))?,
            own_seat: SeatConfig { model: own.default_model, thinking_level: own.thinking_level, backend: own.backend },
            default: built_in.and_then(|(_, _, default, _)| *default),
        })
    }

    /// Its prompt, and where its stance has it look.
    pub fn instructions(&self) -> [&str; 2] {
        let stance = match self.stance {
            Stance::For => include_str!("prompts/stance_for.md"),
            Stance::Against => include_str!("prompts/stance_against.md"),
            Stance::Neutral => include_str!("prompts/stance_neutral.md"),
        };
        [&self.prompt, stance]
    }

    /// Its seat in a council or a debate.
    pub fn seat_request(&self, config: &ConsultConfig) -> SeatRequest {
        match self.default {
            Some(default) => SeatRequest { seat: self.own_seat.clone(), default },
            None => self.in_place_of(SeatRequest::solo(config)),
        }
    }

    /// The seat `other`, changed by what the user has set for this persona.
    pub fn in_place_of(&self, other: SeatRequest) -> SeatRequest {
        let thinking_level = self.own_seat.thinking_level.or(other.seat.thinking_level);
        let names_its_own = self.own_seat.model.is_some() || self.own_seat.backend.is_some();
        let seat = if names_its_own { self.own_seat.clone() } else { other.seat };
        SeatRequest { seat: SeatConfig { thinking_level, ..seat }, default: other.default }
    }
}
