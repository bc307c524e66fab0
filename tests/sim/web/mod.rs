//! The web tool, against sites and search services in memory.

mod fetching;
