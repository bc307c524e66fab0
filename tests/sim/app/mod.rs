//! What spans the features: commands, panels, digests, the doctor and the manual.

mod commands;
mod digests;
mod doctor;
mod documented_limits;
mod manual_examples;
mod missing_ports;
mod panels;
mod pitfalls;
