//! What all fitting shares: its result, the sharing of room, and the clipping of one text.

use std::rc::Rc;

use serde::Serialize;

use super::estimate;
use crate::base::text;
use crate::host::message::Message;

/// Something to send to a model, in as much detail as there is room for.
pub trait Fit {
    /// Nothing if `room` is too small for the part that cannot go.
    fn fit(&self, room: usize) -> Option<Fitted>;
}

pub struct Fitted {
    pub messages: Vec<Rc<Message>>,
    pub ledger: Ledger,
}

/// What became of each piece of a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Ledger {
    pub kept: usize,
    /// Shrunk to one line.
    pub compressed: usize,
    /// Cut in the middle.
    pub clipped: usize,
    pub dropped: usize,
}

/// Shares `room` among items given as (least, wanted). The largest give way first.
pub fn share(items: &[(usize, usize)], room: usize) -> Vec<usize> {
    let at_level = |level: usize| items.iter().map(move |&(least, wanted)| level.min(wanted).max(least));
    let mut fits = 0;
    let mut too_high = room + 1;
    while too_high - fits > 1 {
        let level = fits + (too_high - fits) / 2;
        if at_level(level).sum::<usize>() <= room { fits = level } else { too_high = level }
    }
    at_level(fits).collect()
}

/// The whole text if `room` holds it, and else its two ends.
pub fn within(whole: &str, room: usize) -> String {
    if estimate::text(whole) <= room { whole.into() } else { clip(whole, room) }
}

/// As much of the two ends as `room` holds, around a mark of the cut. Only the mark can exceed it.
pub fn clip(whole: &str, room: usize) -> String {
    const MOST_GUESSES: usize = 8;
    let mark_tokens = estimate::text(&text::cut_mark(whole.len()));
    let room_for_ends = room.saturating_sub(mark_tokens);
    let mut fits = 0;
    let mut too_much = whole.len();
    let mut keep = room_for_ends.saturating_mul(3);
    for _ in 0..MOST_GUESSES {
        if keep <= fits || keep >= too_much {
            keep = fits + (too_much - fits) / 2;
        }
        let (head, tail) = text::ends(whole, keep);
        // Each end joins a line break of the mark, which can cost a token.
        let tokens = estimate::text(head) + estimate::text(tail) + 2;
        if tokens <= room_for_ends {
            fits = keep
        } else {
            too_much = keep
        }
        if (room_for_ends - room_for_ends / 50..=room_for_ends).contains(&tokens) {
            break;
        }
        keep = (keep as f64 * room_for_ends as f64 / tokens as f64 * 0.99) as usize;
    }
    text::clip_middle(whole, fits).into_owned()
}
