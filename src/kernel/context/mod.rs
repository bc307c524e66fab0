//! What goes into a model's window, and what must not leave the machine. All of it is pure.
//!
//! A step goes on with its own `message_history`. An advisor reads a `brief`, which holds the `evidence`
//! of the primary agent's conversation. Both are measured by `estimate` and cut by `fit`.

pub(crate) mod binding;
pub mod brief;
pub mod estimate;
pub mod evidence;
pub mod fit;
pub(crate) mod message_history;
pub(crate) mod redact;
mod selection;
pub mod summary;
