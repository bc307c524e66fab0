//! The turns that a full window drops, as a model reads them in order to summarise them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::estimate;
use super::fit::{self, Fit, Fitted, Ledger, share};
use crate::host::message::{Block, Message, Role};

const LEAST_OF_A_PART: usize = 24;

/// What a conversation's first turns came to. It is journaled, so this is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    /// How many turns it covers.
    pub turns: usize,
    pub text: String,
}

pub struct DroppedTurns {
    /// How many turns are dropped, with those of an earlier summary.
    pub turns: usize,
    /// The room that the summary will have.
    pub answer_tokens: usize,
    pub(super) opening: Rc<Message>,
    pub(super) earlier: Option<Summary>,
    /// Those that no summary covers yet.
    pub(super) messages: Vec<Rc<Message>>,
    /// The messages of the last request, if that still had all those turns.
    pub(super) last_request: Option<Vec<Rc<Message>>>,
}

/// Messages that are sent as they are, or not at all.
struct Unaltered(Vec<Rc<Message>>);

/// Texts under their headings, as one message. The longest are clipped first.
struct Record(Vec<(String, String)>);

impl DroppedTurns {
    pub fn after_last_request(&self, order: Message) -> Option<impl Fit + use<>> {
        let messages = self.last_request.iter().flatten().cloned().chain([Rc::new(order)]);
        self.last_request.is_some().then(|| Unaltered(messages.collect()))
    }

    pub fn as_text(&self, order: &str) -> impl Fit + use<> {
        let task = self.opening.content.iter().rev().find_map(Block::as_text).unwrap_or_default();
        let mut parts = vec![("The end of your first message".to_owned(), task.to_owned())];
        parts.extend(self.earlier.iter().map(|summary| ("Earlier notes".into(), summary.text.clone())));
        for message in &self.messages {
            let heading = match message.role {
                Role::User => "You were told",
                Role::Assistant => "You said",
                Role::ToolResult if message.is_error() => "The call failed",
                Role::ToolResult => "Result",
            };
            parts.push((heading.into(), message.text()));
            let calls = message.tool_calls();
            parts.extend(calls.map(|call| (format!("You called {}", call.name), call.arguments.to_string())));
        }
        parts.retain(|(_, text)| !text.trim().is_empty());
        parts.push(("Now".into(), order.into()));
        Record(parts)
    }
}

impl Fit for Unaltered {
    fn fit(&self, room: usize) -> Option<Fitted> {
        let tokens: usize = self.0.iter().map(|message| estimate::message(message)).sum();
        (tokens <= room).then(|| Fitted { messages: self.0.clone(), ledger: Ledger::default() })
    }
}

impl Fit for Record {
    fn fit(&self, room: usize) -> Option<Fitted> {
        let message = |text: String| Message::user(vec![Block::text(text)], 0);
        let framed = |heading: &str, text: &str| format!("=== {heading} ===\n{text}\n\n");
        let frames: usize = self.0.iter().map(|(heading, _)| estimate::text(&framed(heading, "")) + 2).sum();
        let room = room.checked_sub(estimate::message(&message(String::new())) + frames)?;
        let sizes = self.0.iter().map(|(_, text)| estimate::text(text));
        let mut sizes: Vec<_> = sizes.map(|size| (size.min(LEAST_OF_A_PART), size)).collect();
        // The last part is the order.
        sizes.last_mut().into_iter().for_each(|(least, whole)| *least = *whole);
        let shares = Some(share(&sizes, room)).filter(|shares| shares.iter().sum::<usize>() <= room)?;
        let parts = self.0.iter().zip(sizes).zip(shares).map(|(((heading, text), (_, size)), room)| {
            if size <= room { framed(heading, text) } else { framed(heading, &fit::clip(text, room)) }
        });
        Some(Fitted { messages: vec![Rc::new(message(parts.collect()))], ledger: Ledger::default() })
    }
}
