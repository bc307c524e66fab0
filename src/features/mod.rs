//! What Chalin does for its user. Each feature uses only those listed before it.

pub mod agents;

pub mod sandbox;

pub mod guard;

pub mod memory;

pub mod web;

pub mod workspace;

pub mod artifacts;

pub mod discovery;

pub mod routes;

pub mod advisors;

pub mod prompts;
