//! The primary agent's prompt, model and tools. Each module uses only those listed before it.

pub mod modes;

pub mod profiles;

pub mod composer;
