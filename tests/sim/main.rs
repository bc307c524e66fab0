//! The whole core against an in-memory host with a virtual clock.

mod agent_files;
mod commands;
mod consult_context;
mod consult_modes;
mod consult_seats;
mod consult_settings;
mod consult_triggers;
mod disk;
mod door;
mod gate;
mod guards;
mod journal;
mod memory;
mod memory_ranking;
mod memory_store;
mod mode_files;
mod modes;
mod plans;
mod profiles;
mod proof;
mod scheduler;
mod script;
mod session;
mod steps;
mod trust;
mod world;
