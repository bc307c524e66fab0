//! Routes, from the plan to the score.

mod approval;
mod attempts_in_turn;
mod background;
mod continuing;
mod drawing;
mod events;
mod export;
mod fix_rounds;
mod foreground;
mod holding;
mod journal;
mod knowledge;
mod plans;
mod proof;
mod repetition;
mod resume;
mod revising;
mod run_limit;
mod saved;
mod saved_files;
mod scheduler;
mod score;
mod signed_reasoning;
mod step_limits;
mod steps;
mod weak_models;
