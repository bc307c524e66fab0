//! Who would answer in each mode, as the settings stand.

use super::personas::Persona;
use super::staffing::{Staffing, Voice, Wish};
use crate::config::consult::ConsultConfig;
use crate::host::models::Models;
use crate::view::{Item, Mark};

pub fn seats(config: &ConsultConfig, models: &Models) -> Vec<Item> {
    let staffing = Staffing::new(config, models);
    let item = |label: &str, wish: Wish| match staffing.staff(&wish) {
        Voice::Model { choice, .. } => Item::new(Mark::Plain, format!("{label}: {choice}")),
        Voice::Nobody { wanted, reason } => Item::new(Mark::Failed, format!("{label}: {wanted}")).detail(reason),
        other => Item::new(Mark::Plain, format!("{label}: {}", other.name())),
    };
    let persona = |role: &str, name: &str| match Persona::find(config, name) {
        Ok(persona) => item(&format!("{role}, {} ({})", persona.name, persona.stance), persona.wish(config)),
        Err(error) => Item::new(Mark::Failed, format!("{role}, {name}")).detail(error.to_string()),
    };
    let (council, debate) = (&config.modes.council, &config.modes.debate);
    [item("solo", Wish::solo(config)), item("gut-check", Wish::gut_check(config))]
        .into_iter()
        .chain(council.members.iter().map(|name| persona("council", name)))
        .chain([persona("debate", &debate.advocate), persona("debate", &debate.critic)])
        .chain([item("synthesizer", Wish::synthesizer(config))])
        .collect()
}
