//! Routes: from a request to a plan, its steps and their run. Each module uses only those listed before it.

pub mod step;

pub mod plan;

pub(crate) mod saved;

pub mod run;

pub mod score;

pub(crate) mod surface;
