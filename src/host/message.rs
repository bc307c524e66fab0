//! Messages and usage, in Pi's own format. Fields that we do not read are carried along untouched,
//! because providers sign some of them.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ts_rs::TS;

use crate::base::json;
use crate::named_enum;

named_enum! {
    pub enum Role { User = "user", Assistant = "assistant", ToolResult = "toolResult" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: Vec<Block>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block(pub Value);

#[derive(Clone, Copy)]
pub struct ToolCall<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a Value,
    /// Set when the model's arguments were not valid JSON.
    pub malformed: Option<&'a str>,
}

impl ToolCall<'_> {
    /// The tool's name and what it is used on.
    pub fn describe(&self) -> String {
        let subject = ["command", "pattern", "path"].iter().find_map(|key| self.arguments[key].as_str());
        subject.map_or_else(|| self.name.to_owned(), |subject| format!("{} {subject}", self.name))
    }
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self(json!({ "type": "text", "text": text.into() }))
    }

    pub fn as_text(&self) -> Option<&str> {
        if self.0["type"] == "text" { self.0["text"].as_str() } else { None }
    }

    pub fn is_image(&self) -> bool {
        self.0["type"] == "image"
    }

    pub fn is_thinking(&self) -> bool {
        self.0["type"] == "thinking"
    }

    pub fn all_text(blocks: &[Self]) -> String {
        blocks.iter().filter_map(Self::as_text).collect::<Vec<_>>().join("\n")
    }

    fn as_tool_call(&self) -> Option<ToolCall<'_>> {
        let text = |key| self.0[key].as_str();
        (self.0["type"] == "toolCall").then(|| ToolCall {
            id: text("id").unwrap_or_default(),
            name: text("name").unwrap_or_default(),
            arguments: &self.0["arguments"],
            malformed: text("argumentsError"),
        })
    }
}

impl Message {
    pub fn user(content: Vec<Block>, timestamp: u64) -> Self {
        Self { role: Role::User, content, rest: Map::from_iter([("timestamp".into(), timestamp.into())]) }
    }

    pub fn tool_result(call: ToolCall, content: Vec<Block>, is_error: bool, timestamp: u64) -> Self {
        let mut message = Self { role: Role::ToolResult, ..Self::user(content, timestamp) };
        message.rest.extend([
            ("toolCallId".into(), call.id.into()),
            ("toolName".into(), call.name.into()),
            ("isError".into(), is_error.into()),
        ]);
        message
    }

    pub fn with_content(&self, content: Vec<Block>) -> Self {
        Self { role: self.role, content, rest: self.rest.clone() }
    }

    pub fn text(&self) -> String {
        Block::all_text(&self.content)
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = ToolCall<'_>> {
        self.content.iter().filter_map(Block::as_tool_call)
    }

    /// A field of a reply such as `stopReason`, or empty.
    pub fn field(&self, name: &str) -> &str {
        self.rest.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn set_field(&mut self, name: &str, value: String) {
        self.rest.insert(name.into(), value.into());
    }

    pub fn remove_field(&mut self, name: &str) {
        self.rest.shift_remove(name);
    }

    /// Whether this reply has reached the output limit.
    pub fn is_cut_off(&self) -> bool {
        self.field("stopReason") == "length"
    }

    /// Whether this reply's request was written to a cache that lasts an hour.
    pub fn was_cached_long(&self) -> bool {
        self.rest.get("usage").and_then(|usage| usage["cacheWrite1h"].as_u64()).is_some_and(|tokens| tokens > 0)
    }

    pub fn is_error(&self) -> bool {
        self.rest.get("isError").is_some_and(|is_error| is_error == true)
    }

    pub fn usage(&self) -> Usage {
        self.rest.get("usage").and_then(|usage| json::read::<Usage>(usage).ok()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total_tokens: u64,
    pub cost: Cost,
}

/// In US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

impl Usage {
    /// The size of the request, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.total_tokens = self.total_tokens.saturating_add(other.total_tokens);
        self.cost.input += other.cost.input;
        self.cost.output += other.cost.output;
        self.cost.cache_read += other.cost.cache_read;
        self.cost.cache_write += other.cost.cache_write;
        self.cost.total += other.cost.total;
    }
}
