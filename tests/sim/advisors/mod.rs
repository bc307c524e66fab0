//! Advisors: what they read, who answers, and when.

mod context;
mod modes;
mod seats;
mod settings;
mod triggers;
