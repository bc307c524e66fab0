//! The port by which other programs hear what Chalin does.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

/// Tells whoever listens on the channel. Nothing waits for the reply, or depends on it.
#[derive(Serialize, TS)]
pub struct EmitEvent {
    pub channel: &'static str,
    pub data: Value,
}
