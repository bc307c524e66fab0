//! The primary agent's prompt, model and tools. Each module uses only those listed before it.

pub(crate) mod modes;

pub(crate) mod profiles;

pub(crate) mod composer;

pub(crate) mod surface;
