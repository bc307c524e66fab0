mod update;
mod version;

pub use update::{next_update, Channel};
