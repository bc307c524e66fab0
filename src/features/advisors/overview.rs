//! Who would answer in each mode, as the settings stand.

use super::personas::{self, Persona};
use super::settings::ConsultConfig;
use super::staffing::{Responder, SeatRequest, Staffing};
use crate::host::models::Models;
use crate::kernel::config::Key;
use crate::view::{Item, Mark};

#[derive(Default)]
pub struct Seat {
    pub group: &'static str,
    pub role: &'static str,
    /// What a seat without a persona is for.
    pub purpose: &'static str,
    pub persona: Option<String>,
    /// What results call the persona.
    name: String,
    pub stance: &'static str,
    /// The key of the settings that say who has this seat.
    pub key: Key,
    pub model: String,
    /// The model with its thinking level, or what answers in its place.
    pub responder: String,
    pub problem: Option<String>,
}

impl Seat {
    fn staffed(self, staffing: &Staffing, seat_request: &SeatRequest) -> Self {
        let responder = staffing.staff(seat_request);
        let seat = Self { model: responder.name(), responder: responder.name(), ..self };
        match responder {
            Responder::Model { choice, .. } => Self { responder: choice.to_string(), ..seat },
            Responder::Nobody { reason, .. } => Self { problem: Some(reason), ..seat },
            _ => seat,
        }
    }

    fn with_persona(self, staffing: &Staffing, config: &ConsultConfig, name: &str) -> Self {
        let found = Persona::find(config, name);
        let name = found.as_ref().map_or(name, |persona| &persona.key).to_owned();
        let seat = Self { key: vec!["personas".into(), name.clone()], persona: Some(name.clone()), name, ..self };
        match found {
            Ok(it) => Self { stance: it.stance.name(), name: it.name.clone(), ..seat }
                .staffed(staffing, &it.seat_request(config)),
            Err(error) => Self { problem: Some(error.to_string()), ..seat },
        }
    }

    pub fn label(&self) -> &str {
        self.persona.as_deref().unwrap_or(self.role)
    }

    pub fn item(&self) -> Item {
        let label = match (&self.persona, self.stance) {
            (None, _) => format!("{}: {}", self.role, self.responder),
            (Some(_), "") => format!("{}, {}", self.group.to_lowercase(), self.name),
            (Some(_), stance) => format!("{}, {} ({stance}): {}", self.group.to_lowercase(), self.name, self.responder),
        };
        let mark = if self.problem.is_some() { Mark::Failed } else { Mark::Plain };
        Item::new(mark, label).detail(self.problem.as_deref().unwrap_or_default())
    }
}

pub fn seats(config: &ConsultConfig, models: &Models) -> Vec<Seat> {
    let staffing = Staffing::new(config, models);
    let own = |group, role, key: &str, purpose, seat_request| {
        let key = key.split('.').map(String::from).collect();
        Seat { group, role, key, purpose, ..Seat::default() }.staffed(&staffing, &seat_request)
    };
    let persona = |group, role, name| Seat { group, role, ..Seat::default() }.with_persona(&staffing, config, name);
    let (council, debate) = (&config.modes.council, &config.modes.debate);
    let weighs = "Weighs the council's views, and closes a debate.";
    [
        own("Alone", "solo", "modes.solo", "Gives a second opinion on the conversation.", SeatRequest::solo(config)),
        own(
            "Alone",
            "gut-check",
            "modes.gutCheck",
            "Answers in a few sentences, cheaply.",
            SeatRequest::gut_check(config),
        ),
    ]
    .into_iter()
    .chain(council.members.iter().map(|name| persona("Council", "member", name)))
    .chain([persona("Debate", "advocate", &debate.advocate), persona("Debate", "critic", &debate.critic)])
    .chain([own("Verdict", "synthesizer", "modes.council.synthesizer", weighs, SeatRequest::synthesizer(config))])
    .collect()
}

/// Every persona, as it would sit in a council.
pub fn personas(config: &ConsultConfig, models: &Models) -> Vec<Seat> {
    let staffing = Staffing::new(config, models);
    let seat = |name: &str| {
        let is_member = config.modes.council.members.iter().any(|member| member.eq_ignore_ascii_case(name));
        let group = if is_member { "In the council" } else { "Not in the council" };
        Seat { group, ..Seat::default() }.with_persona(&staffing, config, name)
    };
    let mut seats: Vec<Seat> = personas::names(config).into_iter().map(seat).collect();
    seats.sort_by_key(|seat| seat.group);
    seats
}
