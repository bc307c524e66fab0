//! Keeping the markers that stand for secrets out of files.

use serde_json::Value;

use crate::features::guard::Effect;
use crate::host::Host;
use crate::host::message::ToolCall;

const MAX_COMPARED_BYTES: u64 = 8 << 20;

/// Whether the call would leave more markers than there are. A file may hold that text of its own.
pub(super) async fn would_be_written(host: &Host, call: ToolCall<'_>, effect: &Effect, marker: &str) -> bool {
    let all = count(call.arguments, marker, "");
    match effect {
        Effect::Reads | Effect::ReadsFile(_) | Effect::FindsNothing(_) => false,
        _ if all == 0 => false,
        Effect::WritesFile(file) if call.arguments["content"].is_string() => {
            let text = host.read_lossy(file, MAX_COMPARED_BYTES).await.ok().flatten().unwrap_or_default();
            all > text.matches(marker).count()
        }
        // An edit's old text has to be in the file.
        Effect::WritesFile(_) => count(call.arguments, marker, "oldText") * 2 > all,
        Effect::Unknown(_) => true,
    }
}

/// The markers in all texts but those under the key `except`.
fn count(value: &Value, marker: &str, except: &str) -> usize {
    match value {
        Value::String(text) => text.matches(marker).count(),
        Value::Array(items) => items.iter().map(|item| count(item, marker, except)).sum(),
        Value::Object(members) => {
            members.iter().filter(|(key, _)| *key != except).map(|(_, it)| count(it, marker, except)).sum()
        }
        _ => 0,
    }
}
