//! Checkpoints: what each prompt has changed in the user's files, and putting them back as they were.
//!
//! A checkpoint and a run each keep a ledger with times. So the files at any point of a conversation are
//! what those ledgers had in the tree at that time, whichever branch the conversation has taken since.

mod change;
mod findings;
mod journal;
mod moving;
mod parts;
mod queue;
mod recorder;
mod source;
pub mod surface;
mod watching;
