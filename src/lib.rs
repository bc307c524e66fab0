//! Chalin's core. Every decision is made here; a host only does what it is asked.
//!
//! Each module uses only those listed before it. `docs/architecture.md` has the map.

pub mod base;

mod view;

pub mod host;

pub mod kernel;

pub mod features;

pub mod app;

pub mod bridge;
