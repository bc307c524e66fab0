//! The web tool, against sites and search services in memory.

mod address_rules;
mod agents;
mod cache;
mod pages;
mod search;
mod sites;
