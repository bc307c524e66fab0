//! Routes, from the plan to the score.

mod approval;
mod attempts_in_turn;
mod background;
mod events;
mod fix_rounds;
mod holding;
mod journal;
mod plans;
mod proof;
mod repetition;
mod resume;
mod run_limit;
mod saved;
mod saved_files;
mod scheduler;
mod score;
mod signed_reasoning;
mod step_limits;
mod steps;
mod weak_models;
