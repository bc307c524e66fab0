//! The files that steps work on: who may write to them now, and what really changed.

pub mod changes;
mod snapshot;
pub mod writer;
