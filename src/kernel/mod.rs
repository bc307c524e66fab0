//! What every feature stands on. Each module uses only those listed before it.

pub mod layout;

pub mod config;

pub mod context;

pub(crate) mod trust;

pub mod model;

pub(crate) mod feature;
