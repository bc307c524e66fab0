//! Features, interviews and run summaries.

mod features;
mod interviews;
