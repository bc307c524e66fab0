//! What Chalin does for its user. Each feature uses only those listed before it.

pub mod agents;

pub mod sandbox;

pub mod guard;

pub(crate) mod memory;

pub mod web;

pub mod workspace;

pub mod artifacts;

pub mod discovery;

pub mod routes;

pub(crate) mod advisors;

pub(crate) mod prompts;
