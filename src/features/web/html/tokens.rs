//! HTML as a stream of tags and text, from a tokenizer that follows the standard. Any text is valid.

use html5gum::emitters::callback::{Callback, CallbackEmitter, CallbackEvent};
use html5gum::{Span, State, StringReader, Tokenizer};

/// Further attributes are dropped, so that one huge tag takes little memory.
const MOST_ATTRIBUTES: usize = 64;

/// Names are in lower case, and character references are resolved.
pub enum Token {
    Text(String),
    Open(Tag),
    Close(String),
    /// An element whose content is not markup.
    Raw {
        name: String,
        content: String,
    },
}

pub struct Tag {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub closes_itself: bool,
}

impl Tag {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

pub struct Tokens<'a>(Tokenizer<StringReader<'a>, CallbackEmitter<TokenBuilder, Token>>);

impl<'a> Tokens<'a> {
    pub fn new(html: &'a str) -> Self {
        Self(Tokenizer::new_with_emitter(html, CallbackEmitter::new(TokenBuilder::default())))
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let Ok(token) = self.0.next()?;
        let Token::Open(tag @ Tag { closes_itself: false, .. }) = token else { return Some(token) };
        // The standard leaves it to the tokenizer's user to say where markup stops.
        self.0.set_state(match tag.name.as_str() {
            "title" | "textarea" => State::RcData,
            "script" => State::ScriptData,
            "style" | "iframe" | "noembed" | "noframes" => State::RawText,
            _ => return Some(Token::Open(tag)),
        });
        let mut content = String::new();
        while let Some(Ok(Token::Text(text))) = self.0.next() {
            content.push_str(&text);
        }
        Some(Token::Raw { name: tag.name, content })
    }
}

/// Puts the tokenizer's events together.
#[derive(Default)]
struct TokenBuilder {
    /// The start tag that is being read.
    tag: Option<Tag>,
    /// Whether the attribute that is being read is kept.
    keeps_attribute: bool,
}

impl Callback<Token, ()> for TokenBuilder {
    fn handle_event(&mut self, event: CallbackEvent, _: Span<()>) -> Option<Token> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag = Some(Tag { name: text(name), attributes: Vec::new(), closes_itself: false });
            }
            CallbackEvent::AttributeName { name } => {
                let attributes = &mut self.tag.as_mut()?.attributes;
                self.keeps_attribute = attributes.len() < MOST_ATTRIBUTES;
                if self.keeps_attribute {
                    attributes.push((text(name), String::new()));
                }
            }
            CallbackEvent::AttributeValue { value } if self.keeps_attribute => {
                self.tag.as_mut()?.attributes.last_mut()?.1.push_str(&text(value));
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                return Some(Token::Open(Tag { closes_itself: self_closing, ..self.tag.take()? }));
            }
            CallbackEvent::EndTag { name } => return Some(Token::Close(text(name))),
            CallbackEvent::String { value } => return Some(Token::Text(text(value))),
            _ => {}
        }
        None
    }
}
