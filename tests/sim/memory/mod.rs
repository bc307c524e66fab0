//! Memory, in SQLite and in Engram.

mod engram_calls;
mod engram_copies;
mod engram_outages;
mod engram_records;
mod engram_server;
mod importing;
mod lessons;
mod proving;
mod ranking;
mod records;
mod refused_texts;
mod store;
mod symbols;
