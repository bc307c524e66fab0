//! Advisors: what they read, who answers, and when.

mod choices;
mod context;
mod investigation;
mod modes;
mod seats;
mod settings;
mod triggers;
