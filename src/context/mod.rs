//! What goes into a model's window, and what must not leave the machine. All of it is pure.

pub mod estimate;
pub mod fit;
pub mod redact;
