//! The host in memory, and what scripts it.

pub mod disk;
pub mod engram_server;
pub mod manual;
pub mod script;
pub mod session;
pub mod world;
