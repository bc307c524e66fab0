//! The list of features, the table of calls, and the screens that span the features.

pub mod calls;
mod chalin;
pub(crate) mod config;
mod conversation;
mod doctor;
mod events;
mod home;
mod live;
mod pure;
#[cfg(test)]
mod reference;
mod settings;
mod settings_panel;
mod status;
mod switch;

use std::rc::Rc;

use crate::features::advisors::surface::AdvisorsFeature;
use crate::features::agents::surface::AgentsFeature;
use crate::features::artifacts::surface::ArtifactsFeature;
use crate::features::checkpoints::surface::CheckpointsFeature;
use crate::features::memory::surface::MemoryFeature;
use crate::features::prompts::surface::PromptsFeature;
use crate::features::routes::surface::RoutesFeature;
use crate::features::web::surface::WebFeature;
use crate::kernel::feature::{Feature, Session};

/// Verbs and commands are listed, and hooks run, in this order.
fn features() -> Vec<Box<dyn Feature>> {
    vec![
        Box::new(chalin::Overview),
        Box::<AgentsFeature>::default(),
        Box::<RoutesFeature>::default(),
        Box::<CheckpointsFeature>::default(),
        Box::<MemoryFeature>::default(),
        Box::<ArtifactsFeature>::default(),
        Box::new(WebFeature),
        Box::<AdvisorsFeature>::default(),
        Box::<PromptsFeature>::default(),
        Box::new(chalin::Maintenance),
    ]
}

pub struct App {
    session: Rc<Session>,
}

impl Default for App {
    fn default() -> Self {
        Self { session: Rc::new(Session::new(features(), &config::FORMAT)) }
    }
}
