//! A conversation that a model takes part in, as a step's does.
//!
//! The opening message and the newest turns stay. A reply and the results of its calls are kept or
//! dropped as one, a reply is never altered, and every cut is marked.

use std::collections::HashSet;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::estimate;
use super::fit::{self, Fit, Fitted, Ledger, share};
use crate::base::text;
use crate::host::message::{Block, Message, Role};

/// The least that a clipped block keeps.
const SMALLEST_BLOCK: usize = 64;
/// Room for the note that stands in for dropped turns.
const NOTE_ROOM: usize = 256;
/// When the window is full, the older turns that stay take one part in so many of it.
const KEPT_PART: usize = 4;
const DROPPED_NOTE: &str = "[{count} of yours left out to fit the context window. The last calls in there: {calls}]";

/// A conversation that begins with one user message. Each message is measured once.
#[derive(Clone)]
pub struct MessageHistory {
    opening: Measured,
    turns: Vec<Turn>,
}

/// The place of a picture in a message history. It is journaled, so this is a stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    turn: usize,
    message: usize,
    block: usize,
}

#[derive(Clone)]
struct Measured {
    message: Rc<Message>,
    tokens: usize,
}

/// A reply, and what answered it.
#[derive(Clone, Default)]
struct Turn(Vec<Measured>);

impl Measured {
    fn new(message: Rc<Message>) -> Self {
        Self { tokens: estimate::message(&message), message }
    }

    /// The size below which it cannot be clipped.
    fn floor(&self) -> usize {
        let smallest = estimate::frame(&self.message) + self.message.content.len() * SMALLEST_BLOCK;
        if self.message.role == Role::Assistant { self.tokens } else { self.tokens.min(smallest) }
    }

    fn clipped(&self, room: usize) -> Rc<Message> {
        if self.tokens <= room {
            return self.message.clone();
        }
        let blocks = &self.message.content;
        let sizes: Vec<_> = blocks.iter().map(estimate::block).map(|size| (size.min(SMALLEST_BLOCK), size)).collect();
        let shares = share(&sizes, room.saturating_sub(estimate::frame(&self.message)));
        Rc::new(self.message.with_content(blocks.iter().zip(shares).map(|(block, room)| clip(block, room)).collect()))
    }
}

impl Turn {
    fn tokens(&self) -> usize {
        self.0.iter().map(|message| message.tokens).sum()
    }

    fn floor(&self) -> usize {
        self.0.iter().map(Measured::floor).sum()
    }

    /// Its size when clipped as near to `room` as it can be. A reply over `limit` gives way to a note.
    fn size_within(&self, room: usize, limit: usize) -> usize {
        let size = self.tokens().min(room.max(self.floor()));
        if size > limit { NOTE_ROOM.min(limit) } else { size }
    }

    fn clipped(&self, room: usize) -> Vec<Rc<Message>> {
        if self.floor() > room {
            let mut note = Message::user(Vec::new(), 0);
            note.content.push(note_on(std::slice::from_ref(self), room.saturating_sub(estimate::frame(&note))));
            return vec![Rc::new(note)];
        }
        let sizes: Vec<_> = self.0.iter().map(|message| (message.floor(), message.tokens)).collect();
        self.0.iter().zip(share(&sizes, room)).map(|(message, room)| message.clipped(room)).collect()
    }

    /// Each call with how it ended.
    fn calls(&self) -> Vec<String> {
        let outcome = |id: &str| {
            let result = self.0.iter().find(|it| it.message.field("toolCallId") == id);
            if result.is_none_or(|it| it.message.is_error()) { "failed" } else { "done" }
        };
        let calls = self.0.iter().flat_map(|it| it.message.tool_calls());
        calls.map(|call| format!("{} ({})", text::one_line(&call.describe(), 60), outcome(call.id))).collect()
    }
}

impl Default for MessageHistory {
    fn default() -> Self {
        Self::new(Rc::new(Message::user(Vec::new(), 0)))
    }
}

impl MessageHistory {
    pub fn new(opening: Rc<Message>) -> Self {
        Self { opening: Measured::new(opening), turns: Vec::new() }
    }

    pub fn push(&mut self, message: Rc<Message>) {
        if message.role == Role::Assistant || self.turns.is_empty() {
            self.turns.push(Turn::default());
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.0.push(Measured::new(message));
        }
    }

    /// Whether this text is in a call or in a call's result.
    pub fn tools_have_named(&self, text: &str) -> bool {
        self.turns.iter().flat_map(|turn| &turn.0).any(|Measured { message, .. }| match message.role {
            Role::Assistant => message.tool_calls().any(|call| call.describe().contains(text)),
            _ => message.content.iter().filter_map(Block::as_text).any(|said| said.contains(text)),
        })
    }

    /// The messages to send, or nothing if not even the clipped opening fits.
    fn messages(&self, room: usize) -> Option<Vec<Rc<Message>>> {
        let turn_tokens: usize = self.turns.iter().map(Turn::tokens).sum();
        if self.opening.tokens + turn_tokens <= room {
            let messages = self.turns.iter().flat_map(|turn| &turn.0);
            return Some([&self.opening].into_iter().chain(messages).map(|it| it.message.clone()).collect());
        }
        let room = room.checked_sub(NOTE_ROOM)?;
        let share_of_opening = if self.turns.is_empty() { room } else { room / 2 };
        let opening_room = self.opening.tokens.min(share_of_opening).max(self.opening.floor());
        let sizes = self.turn_sizes(room.checked_sub(opening_room)?);
        let (dropped, kept) = self.turns.split_at(self.turns.len() - sizes.len());

        let mut opening = self.opening.clipped(opening_room);
        if !dropped.is_empty() {
            Rc::make_mut(&mut opening).content.push(note_on(dropped, NOTE_ROOM));
        }
        Some([opening].into_iter().chain(kept.iter().zip(sizes).flat_map(|(turn, size)| turn.clipped(size))).collect())
    }

    /// The room for each of the newest turns that stay. A turn's room is settled when it arrives, and
    /// changes only when the window is full. Then most turns go at once. So the start of the request
    /// stays the same for many turns, and the provider's prompt cache goes on working.
    fn turn_sizes(&self, room: usize) -> Vec<usize> {
        if room < 2 * NOTE_ROOM {
            return Vec::new();
        }
        let mut sizes = Vec::new();
        let mut total = 0;
        for (at, turn) in self.turns.iter().enumerate() {
            let needed = turn.size_within(room / 2, room);
            if total + needed > room {
                let older = &self.turns[at - sizes.len()..at];
                sizes = newest_within(older, (room / KEPT_PART).min(room - needed));
                total = sizes.iter().sum();
            }
            let size = turn.size_within(room - total, room);
            sizes.push(size);
            total += size;
        }
        sizes
    }

    /// Where the pictures are, from the oldest to the newest.
    pub fn pictures(&self) -> Vec<Picture> {
        let of_turn = |(turn, messages): (usize, &Turn)| {
            let messages = messages.0.iter().enumerate();
            let blocks = messages.flat_map(|(message, it)| {
                let images = it.message.content.iter().enumerate().filter(|(_, block)| block.is_image());
                images.map(move |(block, _)| Picture { turn, message, block })
            });
            blocks.collect::<Vec<_>>()
        };
        self.turns.iter().enumerate().flat_map(of_turn).collect()
    }

    /// Whether no reply has followed this picture yet.
    pub fn is_new(&self, picture: &Picture) -> bool {
        picture.turn + 1 == self.turns.len()
    }

    /// Puts a note in the place of each of these.
    pub fn leave_out(&mut self, pictures: &[Picture], note: &str) {
        for picture in pictures {
            let turn = self.turns.get_mut(picture.turn);
            let Some(measured) = turn.and_then(|turn| turn.0.get_mut(picture.message)) else { continue };
            let mut message = Message::clone(&measured.message);
            if let Some(block) = message.content.get_mut(picture.block) {
                *block = Block::text(note);
            }
            *measured = Measured::new(Rc::new(message));
        }
    }
}

/// The sizes of as many of the newest turns as `room` holds whole, or else of the newest one clipped.
fn newest_within(turns: &[Turn], room: usize) -> Vec<usize> {
    let mut left = room;
    let whole = turns.iter().rev().map(Turn::tokens).map_while(|size| {
        left = left.checked_sub(size)?;
        Some(size)
    });
    let mut sizes: Vec<usize> = whole.collect();
    sizes.reverse();
    if sizes.is_empty() && room >= NOTE_ROOM {
        sizes.extend(turns.last().map(|turn| turn.size_within(room, room)));
    }
    sizes
}

impl Fit for MessageHistory {
    fn fit(&self, room: usize) -> Option<Fitted> {
        let messages = self.messages(room)?;
        let originals = || [&self.opening].into_iter().chain(self.turns.iter().flat_map(|turn| &turn.0));
        let sent: HashSet<_> = messages.iter().map(Rc::as_ptr).collect();
        let kept = originals().filter(|original| sent.contains(&Rc::as_ptr(&original.message))).count();
        let clipped = messages.len() - kept;
        let dropped = originals().count() - messages.len();
        Some(Fitted { messages, ledger: Ledger { kept, compressed: 0, clipped, dropped } })
    }
}

fn clip(block: &Block, room: usize) -> Block {
    if estimate::block(block) <= room {
        return block.clone();
    }
    let Some(whole) = block.as_text() else { return Block::text("[An image was left out to fit the context window.]") };
    Block::text(fit::clip(whole, room.saturating_sub(estimate::block(&Block::text("")))))
}

fn note_on(left_out: &[Turn], room: usize) -> Block {
    let mut calls: Vec<String> =
        left_out.iter().rev().flat_map(|turn| turn.calls().into_iter().rev()).take(8).collect();
    calls.reverse();
    let count = text::count(left_out.len(), "turn");
    clip(&Block::text(text::fill(DROPPED_NOTE, &[("count", &count), ("calls", &calls.join("; "))])), room)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn reply(turn: usize, calls: usize, thinking: &str) -> Rc<Message> {
        let thinking = json!({ "type": "thinking", "thinking": thinking, "thinkingSignature": format!("sig{turn}") });
        let calls = (0..calls).map(|call| json!({ "type": "toolCall", "id": format!("c{turn}-{call}"), "name": "read", "arguments": { "path": format!("f{turn}") } }));
        let content: Vec<_> = [thinking].into_iter().chain(calls).collect();
        Rc::new(serde_json::from_value(json!({ "role": "assistant", "content": content })).unwrap())
    }

    fn history(handoff: &str, turns: &[(String, Vec<String>)]) -> MessageHistory {
        let mut history =
            MessageHistory::new(Rc::new(Message::user(vec![Block::text(handoff), Block::text("THE TASK")], 0)));
        for (turn, (thinking, results)) in turns.iter().enumerate() {
            let reply = reply(turn, results.len(), thinking);
            history.push(reply.clone());
            for (call, result) in reply.tool_calls().zip(results) {
                history.push(Rc::new(Message::tool_result(call, vec![Block::text(result)], false, 0)));
            }
        }
        history
    }

    fn filler() -> impl Strategy<Value = String> {
        (prop::sample::select(vec!["word ", "認証", "🎉", "9", "\n", "QmFz"]), 0..3000_usize)
            .prop_map(|(unit, times)| unit.repeat(times))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_sent_fits_and_is_well_formed(
            handoff in filler(),
            turns in prop::collection::vec((filler(), prop::collection::vec(filler(), 1..3)), 0..8),
            room in 600..30_000_usize,
        ) {
            let sent = history(&handoff, &turns).messages(room).unwrap();
            prop_assert!(sent.iter().map(|message| estimate::message(message)).sum::<usize>() <= room);
            prop_assert!(sent[0].text().contains("THE TASK"));
            let calls: Vec<_> = sent.iter().flat_map(|message| message.tool_calls()).map(|call| call.id).collect();
            let results: Vec<_> = sent.iter().map(|message| message.field("toolCallId")).filter(|id| !id.is_empty()).collect();
            prop_assert_eq!(calls, results);

            let replies: Vec<_> = sent.iter().filter(|message| message.role == Role::Assistant).cloned().collect();
            let mut originals = turns.iter().enumerate().map(|(turn, (thinking, results))| reply(turn, results.len(), thinking));
            prop_assert!(replies.iter().all(|sent| originals.any(|original| original == *sent)));
            let is_marked = sent.iter().any(|message| message.role == Role::User && message.text().contains("left out to fit"));
            prop_assert_eq!(replies.len() < turns.len(), is_marked);
        }
    }

    #[test]
    fn a_huge_newest_result_keeps_both_ends_and_most_of_the_room() {
        let result = format!("FIRST {} LAST", "word ".repeat(50_000));
        let sent = history("", &[(String::new(), vec![result])]).messages(8_000).unwrap();
        let text = sent[2].text();
        assert!(text.starts_with("FIRST") && text.ends_with("LAST") && text.contains("characters cut"));
        assert!(estimate::text(&text) > 7_000);
    }

    #[test]
    fn a_reply_too_large_to_send_again_gives_way_to_a_note_on_how_it_went() {
        let turns = [(String::new(), vec!["small".into()]), ("huge ".repeat(9_000), vec!["ok".into()])];
        let sent = history("", &turns).messages(4_000).unwrap();
        assert_eq!((sent.len(), sent[2].text().as_str()), (4, "small"));
        assert!(sent[3].role == Role::User && sent[3].text().ends_with("read f1 (done)]"));
    }

    #[test]
    fn the_start_of_a_long_conversation_rarely_moves() {
        let turns = vec![(String::new(), vec!["word ".repeat(50)]); 200];
        let mut starts: Vec<_> =
            (100..200).map(|length| history("", &turns[..length]).messages(8_000).unwrap()[1].clone()).collect();
        starts.dedup();
        assert!((2..10).contains(&starts.len()), "{}", starts.len());
    }
}
