//! What a step may do and see.

mod paths_and_commands;
mod provider_hooks;
mod secrets;
