//! A conversation, read from one of Pi's session files or from what `pi --mode json` printed.

use std::collections::HashMap;
use std::ops::Range;

use chalin::features::routes::score::trace;
use chalin::host::message::Usage;
use chalin::host::session::SessionMessage;
use serde_json::{Value, from_value, json};

#[derive(Default)]
pub struct Session {
    /// Those of the latest branch.
    pub messages: Vec<SessionMessage>,
    /// For each message, how it was cut short.
    stops: Vec<Option<Stop>>,
    /// Of all branches and all steps. Only a session file has the steps' share.
    pub usage: Usage,
}

pub enum Stop {
    Aborted,
    Error(String),
}

impl Session {
    /// A line that cannot be read, such as the last one after a crash, is passed over.
    pub fn parse(text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines();
        let entries: Vec<Value> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
        let mut session = Self::default();
        for entry in entries.iter().filter(|entry| entry["type"] == "message" || entry.get("parentId").is_some()) {
            let usage = entry.get("usage").unwrap_or(&entry["message"]["usage"]);
            session.usage += from_value(usage.clone()).unwrap_or_default();
        }
        for message in latest_branch(&entries).into_iter().filter_map(message_of) {
            session.stops.push(match message["stopReason"].as_str() {
                Some("aborted") => Some(Stop::Aborted),
                Some("error") => Some(Stop::Error(message["errorMessage"].as_str().unwrap_or_default().into())),
                _ => None,
            });
            session.messages.push(from_value(message).unwrap_or_default());
        }
        session
    }

    /// Each prompt with all that followed it.
    pub fn prompts(&self) -> Vec<Range<usize>> {
        let count = self.messages.len();
        let bounds: Vec<usize> = (0..count).filter(|&at| trace::is_prompt(&self.messages, at)).chain([count]).collect();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// How the last reply among these was cut short.
    pub fn stop(&self, mut range: Range<usize>) -> Option<&Stop> {
        self.stops[range.rfind(|&at| self.messages[at].role == "assistant")?].as_ref()
    }
}

/// A session is a tree whose last entry is its leaf. Streams and the oldest sessions are lists.
fn latest_branch(entries: &[Value]) -> Vec<&Value> {
    let Some(leaf) = entries.iter().rfind(|entry| entry.get("parentId").is_some()) else {
        return entries.iter().collect();
    };
    let mut by_id: HashMap<&str, &Value> = entries.iter().filter_map(|it| Some((it["id"].as_str()?, it))).collect();
    let parents = std::iter::successors(Some(leaf), |entry| by_id.remove(entry["parentId"].as_str()?));
    let mut branch: Vec<&Value> = parents.collect();
    branch.reverse();
    branch
}

fn message_of(entry: &Value) -> Option<Value> {
    match entry["type"].as_str()? {
        "message" | "message_end" => Some(entry["message"].clone()),
        "custom_message" => Some(json!({ "role": "custom", "content": entry["content"] })),
        "compaction" | "branch_summary" => Some(json!({ "role": "summary", "summary": entry["summary"] })),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_branch_is_read_and_all_are_paid_for() {
        let said = |id: &str, parent: Option<&str>, role: &str| {
            let message = json!({ "role": role, "content": id, "usage": { "output": 10 } });
            json!({ "type": "message", "id": id, "parentId": parent, "message": message })
        };
        let step = json!({ "type": "usage", "id": "step", "parentId": "kept", "usage": { "input": 5 } });
        let entries = [
            said("ask", None, "user"),
            said("left", Some("ask"), "assistant"),
            said("kept", Some("ask"), "assistant"),
            step,
        ];
        let session = Session::parse(&(entries.map(|entry| format!("{entry}\r\n")).concat() + "{\"type\":\"mess"));
        assert_eq!(session.messages.iter().map(trace::text_of).collect::<Vec<_>>(), ["ask", "kept"]);
        assert_eq!(session.usage.tokens(), 35);
    }
}
