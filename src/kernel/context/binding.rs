//! Reasoning that a provider has signed, and what it is bound to.
//!
//! Claude's thinking is valid only after the very prompt, tools and messages that it was written
//! after. So such a reply is stamped with a hash of its request, and when anything before it has
//! changed, for whatever reason, it is sent without its thinking.

use std::rc::Rc;

use serde_json::{Value, json};

use super::{estimate, redact};
use crate::base::sha256;
use crate::host::message::{Block, Message};
use crate::host::tools::ToolSpec;

/// The field of a reply that holds the hash. It is journaled, and never sent.
const STAMP: &str = "chalinPrefix";
const STAMP_LENGTH: usize = 16;
/// In chat completions, the "signature" of plain reasoning is only the name of its field.
const UNSIGNED: [&str; 4] = ["", "reasoning_content", "reasoning", "reasoning_text"];
const BLOCKED_IMAGE: &str = "[A picture is left out here, because the user's settings keep pictures from models.]";

/// The last request of a conversation, so that only what is new in the next one is measured and hashed.
#[derive(Default)]
pub struct LastRequest {
    start: Start,
    links: Vec<Link>,
}

/// What all the messages of a request depend on.
#[derive(Default)]
struct Start {
    system_prompt: String,
    tools: Vec<ToolSpec>,
    blocks_images: bool,
    tokens: usize,
    /// Empty before the first request.
    hash: String,
}

struct Link {
    given: Rc<Message>,
    sent: Rc<Message>,
    /// The estimate of the messages up to and including this one.
    tokens: usize,
    /// The hash of the request up to and including this message.
    hash: String,
}

pub struct Outgoing {
    pub messages: Vec<Rc<Message>>,
    pub tokens: usize,
    hash: String,
}

impl LastRequest {
    /// Begins the next request. Returns the estimate of its prompt and tools.
    pub fn begin(&mut self, system_prompt: &str, tools: &[ToolSpec], blocks_images: bool) -> usize {
        let last = &self.start;
        let is_same = last.system_prompt == system_prompt && last.tools == tools && last.blocks_images == blocks_images;
        if !is_same || last.hash.is_empty() {
            self.links.clear();
            self.start = Start {
                system_prompt: system_prompt.into(),
                tools: tools.to_vec(),
                blocks_images,
                tokens: estimate::text(system_prompt) + tools.iter().map(estimate::tool).sum::<usize>(),
                hash: sha256(&json!([redact::text(system_prompt), tools]).to_string()),
            };
        }
        self.start.tokens
    }

    /// Completes the request that was begun.
    pub fn prepare(&mut self, messages: Vec<Rc<Message>>) -> Outgoing {
        let is_same =
            |(link, message): &(&Link, &Rc<Message>)| Rc::ptr_eq(&link.given, message) || link.given == **message;
        let known = self.links.iter().zip(&messages).take_while(is_same).count();
        self.links.truncate(known);
        for given in messages.into_iter().skip(known) {
            let mut sent = as_sent(&given, self.hash());
            if self.start.blocks_images {
                block_images(&mut sent);
            }
            let hash = hash_after(self.hash(), &sent);
            self.links.push(Link { tokens: self.tokens() + estimate::message(&sent), given, sent, hash });
        }
        Outgoing {
            messages: self.links.iter().map(|link| link.sent.clone()).collect(),
            tokens: self.tokens(),
            hash: self.hash().into(),
        }
    }

    fn tokens(&self) -> usize {
        self.links.last().map_or(0, |link| link.tokens)
    }

    fn hash(&self) -> &str {
        &self.links.last().map_or(&self.start.hash, |link| &link.hash)[..STAMP_LENGTH]
    }
}

impl Outgoing {
    /// Stamps the reply to this request, if its thinking is bound to it.
    pub fn bind(&self, mut reply: Message) -> Message {
        if has_bound_thinking(&reply) {
            reply.set_field(STAMP, self.hash.clone());
        }
        reply
    }
}

/// A secret counts only as "there was one", so a hash in a journal gives no way to guess it. A
/// resumed message, which has lost its secrets, still differs from the live one.
fn hash_after(before: &str, message: &Message) -> String {
    let content = json!(message.content);
    let mut redacted = content.clone();
    redact::json(&mut redacted);
    sha256(&json!([before, message.role, redacted != content, redacted]).to_string())
}

fn as_sent(message: &Rc<Message>, hash_before: &str) -> Rc<Message> {
    if message.field(STAMP).is_empty() && !has_bound_thinking(message) {
        return message.clone();
    }
    let mut sent = Message::clone(message);
    sent.remove_field(STAMP);
    if message.field(STAMP) != hash_before {
        sent.content.retain(|block| !is_signed(block));
    }
    Rc::new(sent)
}

fn block_images(message: &mut Rc<Message>) {
    if message.content.iter().any(Block::is_image) {
        let images = Rc::make_mut(message).content.iter_mut().filter(|block| block.is_image());
        images.for_each(|block| *block = Block::text(BLOCKED_IMAGE));
    }
}

fn has_bound_thinking(reply: &Message) -> bool {
    // A proxy can give Claude any name, and a router serves it through any protocol.
    let may_be_claude = reply.field("api") == "anthropic-messages"
        || [reply.field("model"), reply.field("responseModel")].iter().any(|name| name.contains("claude"));
    (may_be_claude || reply.field("api") == "bedrock-converse-stream") && reply.content.iter().any(is_signed)
}

/// A reasoning item of the Responses API does not count: only its encrypted part is checked, and
/// the calls that follow it are refused without it.
fn is_signed(block: &Block) -> bool {
    let signature = block.0["thinkingSignature"].as_str().unwrap_or_default();
    let is_item = || serde_json::from_str::<Value>(signature).is_ok_and(|item| item["type"] == "reasoning");
    block.is_thinking() && !UNSIGNED.contains(&signature) && !is_item()
}

/// Whether this block from a journal has lost a secret that its signature covers.
pub fn is_broken_by_redaction(block: &Block) -> bool {
    let has_marker = |field: &str| block.0[field].as_str().is_some_and(|text| text.contains(redact::MARKER));
    (has_marker("thinking") || has_marker("thinkingSignature")) && is_signed(block)
}
