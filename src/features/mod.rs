//! What Chalin does for its user. Each feature uses only those listed before it.

pub mod agents;

pub(crate) mod sandbox;

pub mod guard;

pub(crate) mod memory;

pub(crate) mod web;

pub(crate) mod workspace;

pub mod artifacts;

pub(crate) mod discovery;

pub mod routes;

pub(crate) mod checkpoints;

pub(crate) mod advisors;

pub(crate) mod prompts;
