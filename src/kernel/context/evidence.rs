//! The primary agent's conversation as text for an advisor to read.
//!
//! It is text and not messages, so no provider can object to a call, a signature or an order of
//! roles, and a program or a tool reads the same as a model. System messages, reasoning, images and
//! calls without a result are left out. No text leaves a `Piece` unredacted.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::collections::HashMap;

use serde_json::Value;

use super::fit::{self, share};
use super::{estimate, redact};
use crate::base::json;
use crate::base::text;
use crate::host::session::{GetMessages, SessionMessage, field};

const USER: &str = "User";
const ASSISTANT: &str = "Assistant";
const TOOL_RESULT: &str = "Tool result";
const NOTE: &str = "Note";
pub(super) const ADVISOR: &str = "Advisor";
pub(super) const REQUEST: &str = "Request";
const HEADINGS: [&str; 6] = [USER, ASSISTANT, TOOL_RESULT, NOTE, ADVISOR, REQUEST];
const IMAGE_MARK: &str = "[an image was left out]";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Summary,
    User,
    Failure,
    Other,
}

/// What is kept or cut as one: a message, or a call with its result.
pub(super) struct Piece {
    pub kind: Kind,
    /// Only the start of its result is known, so it can only be shown as a line.
    pub is_cut: bool,
    sections: Vec<Section>,
}

/// Most of a long conversation is never shown, so a section is prepared only when it is looked at.
struct Section {
    heading: String,
    /// Says what the body is, and is never clipped.
    label: String,
    body: Body,
    prepared: OnceCell<String>,
    /// How many bytes of that have been measured, and their tokens.
    measured: Cell<(usize, usize)>,
}

enum Body {
    Text(String),
    /// A call's arguments, as JSON text.
    Arguments(String),
}

#[derive(Default)]
pub struct Evidence {
    pub(super) pieces: Vec<Piece>,
}

impl Evidence {
    /// Asks for all that a request of `room` tokens could show.
    pub fn request(room: usize) -> GetMessages {
        const MOST_CHARACTERS_PER_TOKEN: usize = 8;
        let whole_characters = room.saturating_mul(MOST_CHARACTERS_PER_TOKEN);
        GetMessages { whole_characters, most_of_one: whole_characters / 8, start_characters: 300 }
    }

    pub fn new(messages: Vec<SessionMessage>) -> Self {
        let mut evidence = Self::default();
        // Some providers number their calls afresh in each reply, so an id holds until the next one.
        let mut open_calls = HashMap::new();
        for message in messages {
            match message.role.as_str() {
                "user" => evidence.push(Kind::User, USER, "", text_of(message.content)),
                "assistant" => {
                    let (calls, rest): (Vec<_>, Vec<_>) =
                        blocks_of(message.content).into_iter().partition(|block| block["type"] == "toolCall");
                    evidence.push(Kind::Other, ASSISTANT, "", text_of(rest.into()));
                    open_calls = calls.into_iter().map(|call| (field(&call, "id").to_owned(), call)).collect();
                }
                "toolResult" => {
                    let call = open_calls.remove(message.tool_call_id.as_deref().unwrap_or_default());
                    evidence.pieces.extend(call.map(|call| Piece::call(call, message)));
                }
                "compactionSummary" | "branchSummary" => {
                    let label = "[a summary of earlier parts of the conversation]";
                    evidence.push(Kind::Summary, NOTE, label, message.summary.unwrap_or_default());
                }
                "bashExecution" if message.exclude_from_context != Some(true) => {
                    let command = message.command.unwrap_or_default();
                    let output = message.output.unwrap_or_default();
                    let (kind, label) = match message.exit_code.unwrap_or(0) {
                        0 => (Kind::Other, "[the user ran a command]".into()),
                        code => (Kind::Failure, format!("[the user ran a command, which exited with {code}]")),
                    };
                    evidence.push(kind, NOTE, &label, format!("$ {command}\n{output}"));
                }
                "custom" => evidence.push(Kind::Other, NOTE, "[from an extension]", text_of(message.content)),
                _ => {}
            }
        }
        evidence
    }

    /// Adds a prompt that has not reached the conversation yet.
    pub fn end_with_prompt(&mut self, prompt: &str) {
        let latest = self.pieces.iter().rfind(|piece| piece.kind == Kind::User);
        if !latest.is_some_and(|piece| matches!(&piece.sections[0].body, Body::Text(text) if text == prompt)) {
            self.push(Kind::User, USER, "", prompt.into());
        }
    }

    /// As text of at most `room` tokens.
    pub fn within(&self, room: usize) -> String {
        const LATEST_PIECES: usize = 12;
        super::selection::select(self, room, LATEST_PIECES).0
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Its size, or `most` if it is larger. Only that much of it is measured.
    pub(super) fn tokens_up_to(&self, most: usize) -> usize {
        let add = |total: usize, piece: &Piece| Some(total + piece.tokens_up_to(most)).filter(|&total| total < most);
        self.pieces.iter().rev().try_fold(0, add).unwrap_or(most)
    }

    fn push(&mut self, kind: Kind, heading: &str, label: &str, body: String) {
        if !body.trim().is_empty() {
            self.pieces.push(Piece {
                kind,
                is_cut: false,
                sections: vec![Section::new(heading, label, Body::Text(body))],
            });
        }
    }
}

impl Piece {
    pub fn plain(heading: &str, body: &str) -> Self {
        Self { kind: Kind::Other, is_cut: false, sections: vec![Section::new(heading, "", Body::Text(body.into()))] }
    }

    fn call(call: Value, result: SessionMessage) -> Self {
        let label = format!("[tool call: {}]", text::one_line(field(&call, "name"), 80));
        let (kind, outcome) =
            if result.is_error == Some(true) { (Kind::Failure, "[failed]") } else { (Kind::Other, "") };
        let mut output = text_of(result.content);
        if result.is_cut {
            // Its last word may be half a secret.
            output.truncate(output.rfind(char::is_whitespace).unwrap_or(0));
            output.push_str(" …");
        }
        let output = Some(output).filter(|output| !output.trim().is_empty());
        let sections = vec![
            Section::new(ASSISTANT, &label, Body::Arguments(field(&call, "argumentsJson").into())),
            Section::new(TOOL_RESULT, outcome, Body::Text(output.unwrap_or_else(|| "(no output)".into()))),
        ];
        Self { kind, is_cut: result.is_cut, sections }
    }

    /// Its size, or `most` if it is larger.
    pub fn tokens_up_to(&self, most: usize) -> usize {
        if self.is_cut {
            return most;
        }
        self.sections
            .iter()
            .map(|section| section.frame_tokens() + section.body_tokens_up_to(most))
            .sum::<usize>()
            .min(most)
    }

    /// The size below which clipping leaves nothing to read.
    pub fn floor(&self) -> usize {
        self.sections.iter().map(|section| section.frame_tokens() + section.least_body()).sum()
    }

    /// Whole if `room` holds it, and else with the middle of its largest parts cut out.
    pub fn within(&self, room: usize) -> String {
        let frames: usize = self.sections.iter().map(Section::frame_tokens).sum();
        let size = |section: &Section| (section.least_body(), section.body_tokens_up_to(room));
        let sizes: Vec<_> = self.sections.iter().map(size).collect();
        let shares = self.sections.iter().zip(&sizes).zip(share(&sizes, room.saturating_sub(frames)));
        let shown = shares.map(|((section, &(_, size)), room)| match section.prepared() {
            body if size <= room => section.around(body),
            body => section.around(&fit::clip(body, room)),
        });
        shown.collect()
    }

    pub fn line(&self) -> String {
        const CHARACTERS: usize = 90;
        let parts = self.sections.iter().map(|section| {
            let start = match (self.kind == Kind::Failure).then(|| section.prepared()) {
                // A failure usually tells its cause last.
                Some(whole) if whole.len() > 2 * CHARACTERS => {
                    let end = &whole[text::start(whole, whole.len() - CHARACTERS).len()..];
                    let start = text::start(whole, CHARACTERS / 2);
                    text::one_line(&format!("{start} … {end}"), 2 * CHARACTERS)
                }
                _ => text::one_line(&section.start(), CHARACTERS),
            };
            format!("{}: {}", section.heading, format!("{} {start}", section.label).trim_start())
        });
        format!("[shortened] {}\n\n", parts.collect::<Vec<_>>().join(" -> "))
    }
}

impl Section {
    fn new(heading: &str, label: &str, body: Body) -> Self {
        Self {
            heading: heading.into(),
            label: label.into(),
            body,
            prepared: OnceCell::new(),
            measured: Cell::default(),
        }
    }

    /// Redacted before any cut, since half of a secret no longer has a secret's shape.
    fn prepared(&self) -> &str {
        self.prepared.get_or_init(|| {
            let body = match &self.body {
                Body::Text(body) => redacted(body.trim_end()),
                Body::Arguments(arguments) => arguments_text(arguments).into(),
            };
            without_headings(body).into_owned()
        })
    }

    /// Its first lines. Of the secrets only a key block spans lines, and that is known by its start.
    fn start(&self) -> Cow<'_, str> {
        const BYTES: usize = 400;
        match &self.body {
            Body::Text(body) => without_headings(redacted(&body[..end_of_line(body, BYTES)])),
            Body::Arguments(_) => self.prepared().into(),
        }
    }

    fn body_tokens_up_to(&self, most: usize) -> usize {
        const STRIDE_BYTES: usize = 16_000;
        let body = self.prepared();
        let (mut bytes, mut tokens) = self.measured.get();
        while bytes < body.len() && tokens < most {
            let rest = &body[bytes..];
            // Lines add up exactly, so only a very long one is measured in parts.
            let longest = text::start(rest, 2 * STRIDE_BYTES);
            let stride = &longest[..end_of_line(longest, STRIDE_BYTES)];
            bytes += stride.len();
            tokens += estimate::text(stride);
        }
        self.measured.set((bytes, tokens));
        tokens.min(most)
    }

    fn around(&self, body: &str) -> String {
        let line_break = if self.label.is_empty() { "" } else { "\n" };
        format!("=== {} ===\n{}{line_break}{body}\n\n", self.heading, self.label)
    }

    fn frame_tokens(&self) -> usize {
        // The body's ends join the line breaks around it, which can cost a token each.
        estimate::text(&self.around("")) + 2
    }

    fn least_body(&self) -> usize {
        const TOKENS: usize = 48;
        self.body_tokens_up_to(TOKENS)
    }
}

/// Colour codes cost tokens, and can stand in the middle of a secret.
fn redacted(body: &str) -> Cow<'_, str> {
    let Some((first, rest)) = body.split_once('\x1b') else { return redact::text(body) };
    let after_code = |piece: &'_ str| -> usize {
        let parameters =
            piece.strip_prefix('[').map(|rest| rest.bytes().take_while(|byte| matches!(byte, b'0'..=b'?')).count());
        parameters
            .filter(|length| piece.as_bytes().get(length + 1).is_some_and(u8::is_ascii_alphabetic))
            .map_or(0, |length| length + 2)
    };
    let plain: String =
        [first].into_iter().chain(rest.split('\x1b').map(|piece| &piece[after_code(piece)..])).collect();
    redact::text(&plain).into_owned().into()
}

/// Where the line that holds this byte ends.
fn end_of_line(text: &str, byte: usize) -> usize {
    let from = text::start(text, byte).len();
    text[from..].find('\n').map_or(text.len(), |length| from + length + 1)
}

/// Keeps a file or a command's output from posing as the user, an advisor or the request.
fn without_headings(body: Cow<'_, str>) -> Cow<'_, str> {
    let is_heading = |rest: &str| HEADINGS.iter().any(|heading| rest.starts_with(heading));
    let opens_heading = |at: &usize| body[*at..].strip_prefix("=== ").is_some_and(is_heading);
    let starts: Vec<usize> = body.match_indices('=').map(|(at, _)| at).filter(opens_heading).collect();
    starts.into_iter().fold(body, |mut body, at| {
        body.to_mut().replace_range(at + 1..at + 2, " ");
        body
    })
}

/// One `name: value` for each, which is shorter and plainer than JSON with its escapes.
fn arguments_text(json: &str) -> String {
    fn write(name: &str, value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::Object(members) => members.iter().for_each(|(name, member)| write(name, member, lines)),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                items.iter().for_each(|item| write(name, item, lines))
            }
            Value::String(text) => lines.push(format!("{name}: {text}")),
            other => lines.push(format!("{name}: {other}")),
        }
    }
    let mut arguments = serde_json::from_str(json).unwrap_or_else(|_| json.into());
    redact::json(&mut arguments);
    let mut lines = Vec::new();
    write("arguments", &arguments, &mut lines);
    // Once more, for the names and for what `redact::json` takes to be a provider's own data.
    redact::text(&lines.join("\n")).into_owned()
}

fn blocks_of(content: Value) -> Vec<Value> {
    match content {
        Value::Array(blocks) => blocks,
        other => vec![other],
    }
}

fn text_of(content: Value) -> String {
    let texts = blocks_of(content).into_iter().filter_map(|mut block| match field(&block, "type") {
        "image" => Some(IMAGE_MARK.to_owned()),
        "text" => json::take(block["text"].take()).ok(),
        _ => json::take(block).ok(),
    });
    texts.reduce(|joined, next| joined + "\n" + &next).unwrap_or_default()
}
