//! Prompt modes and profiles.

mod mode_files;
mod modes;
mod profiles;
