//! What a step may do and see.

mod paths_and_commands;
mod secrets;
