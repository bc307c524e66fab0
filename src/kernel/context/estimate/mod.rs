//! Token counts without a tokenizer. They err on the high side, because a request over the window
//! is refused, while one under it only shows the model a little less.

mod filter;
mod pieces;

use serde_json::Value;

pub use self::pieces::text;
use crate::host::message::{Block, Message};
use crate::host::tools::ToolSpec;

/// The role and separators that providers put around a message, a block or a tool.
const FRAME: usize = 8;
const IMAGE: usize = 1_600;

pub fn block(block: &Block) -> usize {
    let field = |name: &str| block.0[name].as_str().unwrap_or_default();
    FRAME
        + match field("type") {
            "text" => text(field("text")),
            "image" => IMAGE,
            // A signature stands for reasoning that the provider restores, at about a quarter of its length.
            "thinking" => text(field("thinking")).max(field("thinkingSignature").len() / 4),
            "toolCall" => text(field("id")) + text(field("name")) + json(&block.0["arguments"]),
            _ => json(&block.0),
        }
}

pub fn message(message: &Message) -> usize {
    frame(message) + message.content.iter().map(block).sum::<usize>()
}

/// What a message costs without its blocks.
pub fn frame(message: &Message) -> usize {
    FRAME + text(message.field("toolCallId"))
}

pub fn tool(tool: &ToolSpec) -> usize {
    FRAME + text(&tool.name) + text(&tool.description) + json(&tool.parameters)
}

fn json(value: &Value) -> usize {
    text(&value.to_string())
}
