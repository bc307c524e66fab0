//! Token counts without a tokenizer. They err on the high side, because a request over the window
//! is refused, while one under it only shows the model a little less.

use serde_json::Value;

use crate::host::message::{Block, Message};
use crate::host::tools::ToolSpec;

/// The role and separators that providers put around a message, a block or a tool.
const FRAME: usize = 8;
const IMAGE: usize = 1_600;

pub fn text(text: &str) -> usize {
    let (mut quarters, mut run, mut consonants) = (0, 0, 0);
    let mut previous = '\n';
    for character in text.chars() {
        run = if continues_run(previous, character) { run + 1 } else { 0 };
        let is_consonant = character.is_ascii_alphabetic() && !"aeiouy".contains(character.to_ascii_lowercase());
        consonants = if is_consonant { consonants + 1 } else { 0 };
        quarters += match character {
            'a'..='z' | 'A'..='Z' if run == 0 => 4,
            // Letters that no word would join, as in a hash, hardly merge.
            'a'..='z' | 'A'..='Z' if consonants >= 3 => 4,
            'a'..='z' | 'A'..='Z' => usize::from(run >= 2) + usize::from(character.is_ascii_uppercase()),
            // A space is part of the word after it, but not of a number.
            '0'..='9' if previous == ' ' => 8,
            '0'..='9' => 4 * usize::from(run % 2 == 0),
            ' ' => 4 * usize::from(run % 8 == 1),
            '\0'..='\x7f' if run > 0 => 2,
            '\0'..='\x7f' => 4,
            '\u{80}'..='\u{4ff}' => 5,
            '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => 8,
            // Tokenizers fall back to single bytes for rarer scripts and emoji.
            _ => 4 * character.len_utf8(),
        };
        previous = character;
    }
    quarters.div_ceil(4)
}

fn continues_run(previous: char, next: char) -> bool {
    match next {
        'a'..='z' => previous.is_ascii_alphabetic(),
        'A'..='Z' => previous.is_ascii_uppercase(),
        '0'..='9' => previous.is_ascii_digit(),
        _ => previous == next,
    }
}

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
