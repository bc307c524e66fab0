//! The tables of calls, tools and commands, and the wiring of the features behind them.

mod artifacts;
pub mod calls;
mod commands;
mod consulting;
mod control;
mod events;
mod offer;
mod overlap;
mod panels;
mod project;
mod prompting;
mod pure;
#[cfg(test)]
mod reference;
mod remembering;
mod resuming;
mod routing;
mod running;
mod settings;
mod stored_runs;
mod toolbox;
mod tools;
mod web;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::features::advisors;
use crate::features::agents::folders::Loader;
use crate::features::artifacts::tracking::Tracking;
use crate::features::discovery::Discovery;
use crate::features::memory;
use crate::features::routes::plan;
use crate::features::routes::run::Runs;
use crate::features::sandbox;
use crate::host::cancel::Cancel;
use crate::host::{Host, HostError};
use crate::kernel::config::{Config, Layer};
use crate::kernel::model::Door;
use crate::kernel::trust;

/// Everything that lasts from one call to the next. It ends with the Pi session.
#[derive(Default)]
pub struct App {
    agent_files: Loader,
    trust: trust::Gate,
    gate: plan::gate::Gate,
    door: Door,
    runs: Runs,
    sandboxes: sandbox::Probes,
    dispatch: running::Dispatch,
    discovery: Discovery,
    features: Tracking,
    advisors: advisors::Advisors,
    desk: consulting::Desk,
    stage: prompting::Stage,
    memory: memory::Stores,
    lobby: panels::Lobby,
    /// What the user has set for this Pi session only.
    session_settings: RefCell<Layer<Config>>,
    /// The names of our tools, and after a slash of our commands, that another extension has taken.
    taken: RefCell<Option<BTreeSet<String>>>,
    /// Whether nothing is left in the project that an earlier version stored and that can be moved.
    is_migrated: Cell<bool>,
    /// The problems that the user has been told of.
    told: RefCell<BTreeSet<String>>,
}

/// One call's view of the app and the host.
struct Call<'a> {
    app: &'a App,
    host: Host,
    cancel: Cancel,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("Chalin has no {kind} named \"{name}\".")]
    Unknown { kind: &'static str, name: String },
    #[error("The input is not valid: {0}.")]
    Input(#[from] serde_json::Error),
    #[error("{0}")]
    Invalid(String),
    #[error("Chalin could not get what it needs from its host: {0}")]
    Host(#[from] HostError),
}
