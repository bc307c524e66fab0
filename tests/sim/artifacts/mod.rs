//! Features, interviews and run summaries.

mod comments;
mod interviews;
mod notes;
mod of_pi_chalin;
mod run_summaries;
mod stored;
mod trust;
