//! The whole core against an in-memory host with a virtual clock.

mod advisors;
mod agents;
mod app;
mod artifacts;
mod discovery;
mod guard;
mod harness;
mod kernel;
mod memory;
mod prompts;
mod routes;
mod web;
