//! Memory, in SQLite and in Engram.

mod engram;
mod ranking;
mod records;
mod store;
