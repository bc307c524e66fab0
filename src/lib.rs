//! Chalin's core. Every decision is made here; a host only does what it is asked.
//!
//! Each module uses only those listed before it. `docs/architecture.md` has the map.

#![warn(clippy::disallowed_methods)]

pub mod base;

pub mod view;

pub mod host;

pub mod layout;

pub mod config;
pub mod context;
pub mod trust;

pub mod model;

pub mod agents;

pub mod sandbox;

pub mod guard;
pub mod memory;
pub mod web;
pub mod workspace;

pub mod artifacts;
pub mod discovery;
pub mod step;

pub mod consult;
pub mod modes;
pub mod profile;
pub mod prompt;
pub mod route;

pub mod run;
pub mod score;
pub mod transcript;

pub mod app;

pub mod bridge;
