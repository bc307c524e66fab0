//! Cuts text into pieces where tokenizers do (words, numbers, runs of symbols or of blanks), and
//! prices each. A piece that o200k_base and cl100k_base both have as a token is one token. Any other
//! is spelt out from the tokens known here, with a surcharge, since a tokenizer may cut it worse.
//!
//! A line never costs more for what surrounds it, and a line break costs at most one token.

use super::filter::{self, Key};

static VOCABULARY: &[u8; filter::BYTES] = include_bytes!("vocabulary.bin");

// Prices are in thirty-seconds of a token.
const TOKEN: usize = 32;
/// A known piece, with a margin for the places where these cuts differ from a tokenizer's.
const KNOWN: usize = 33;
/// A token of several bytes that is only part of a piece.
const PART: usize = 43;
/// A known word with another right against it: cl100k_base does not cut where the case changes.
const GLUED: usize = 34;

/// No longer piece is looked up, which bounds the harm of one that the filter mistakes for a token.
const LONGEST: usize = 20;
const SHORTEST_STEM: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Symbol,
    Blank,
    Break,
    /// A later byte of a character, which goes where the first one went.
    Tail,
}
use Class::*;

static CLASSES: [Class; 256] = {
    let mut classes = [Symbol; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'A'..=b'Z' => Upper,
            b'0'..=b'9' => Digit,
            b' ' | b'\t' | 0x0b | 0x0c => Blank,
            b'\n' | b'\r' => Break,
            0x80..=0xbf => Tail,
            // Outside ASCII, the first byte tells letters from symbols well enough.
            b'a'..=b'z' | 0xc3..=0xe1 | 0xe3..=0xed => Lower,
            _ => Symbol,
        };
        byte += 1;
    }
    classes
};

pub fn text(text: &str) -> usize {
    let bytes = text.as_bytes();
    let class = |at: usize| bytes.get(at).map_or(Break, |&byte| CLASSES[usize::from(byte)]);
    let skip = |mut at: usize, one: Class, other: Class| {
        while class(at) == one || class(at) == other {
            at += 1;
        }
        at
    };
    let word_end = |at: usize| skip(skip(at, Upper, Upper), Lower, Tail);

    let mut total = 0;
    let mut start = 0;
    // Where the token begins that a line break here could join.
    let mut open = None;
    while let Some(&first) = bytes.get(start) {
        let before = open.take();
        let (end, price) = match (class(start), class(start + 1)) {
            (Digit, _) => {
                let end = skip(start, Digit, Digit);
                (end, (end - start).div_ceil(3) * KNOWN)
            }
            (Break, _) => {
                let end = start + 1 + usize::from(bytes[start..].starts_with(b"\r\n"));
                let joins = before.filter(|&from| takes_break(&bytes[from..start], &bytes[start..end]));
                open = joins.or(Some(start));
                (end, if joins.is_some() { 0 } else { TOKEN })
            }
            (Lower | Upper, _) => {
                let end = word_end(start);
                let is_glued = class(end) == Upper || (start > 0 && class(start - 1) == Lower);
                (end, price(&bytes[start..end], if is_glued { GLUED } else { KNOWN }))
            }
            // A blank never joins a number, in any script.
            (Blank, Lower | Symbol)
                if !bytes[start + 1].is_ascii() && text[start + 1..].starts_with(char::is_numeric) =>
            {
                (start + 1, KNOWN)
            }
            // o200k_base may give a line's first slash to the line before.
            (Blank | Symbol, Lower | Upper) if first != b'/' || (start > 0 && class(start - 1) != Break) => {
                let end = contraction(&bytes[start..]).map_or_else(|| word_end(start + 1), |length| start + length);
                (end, price(&bytes[start..end], if class(end) == Upper { GLUED } else { KNOWN }))
            }
            (Blank, next) if first != b' ' || next != Symbol => {
                let end = skip(start, Blank, Blank);
                // The last blank goes with what follows.
                let end = if class(end) == Break { end } else { (end - 1).max(start + 1) };
                open = Some(start);
                (end, price(&bytes[start..end], KNOWN))
            }
            _ => {
                let end = skip(start + 1, Symbol, Tail);
                open = Some(start);
                (end, price(&bytes[start..end], KNOWN))
            }
        };
        total += price as u64;
        start = end;
    }
    total.div_ceil(TOKEN as u64) as usize
}

/// cl100k_base cuts these off even when the word goes on, as in `'text'`.
fn contraction(bytes: &[u8]) -> Option<usize> {
    let [b'\'', rest @ ..] = bytes else { return None };
    let endings: [&[u8]; 7] = [b"s", b"t", b"d", b"m", b"re", b"ve", b"ll"];
    let is_next = |ending: &&[u8]| rest.get(..ending.len()).is_some_and(|next| next.eq_ignore_ascii_case(ending));
    endings.into_iter().find(is_next).map(|ending| 1 + ending.len())
}

/// A token takes two like breaks at most, so that where a run of them begins cannot make it dearer.
fn takes_break(token: &[u8], line_break: &[u8]) -> bool {
    let rest = token.strip_suffix(line_break).unwrap_or(token);
    line_break != b"\r"
        && !matches!(rest.last(), Some(b'\r' | b'\n'))
        && line_break.iter().fold(Key::of(token), |key, &byte| key.then(byte)).is_in(VOCABULARY)
}

#[inline(always)]
fn price(piece: &[u8], if_known: usize) -> usize {
    if is_token(piece) { if_known } else { price_unknown(piece) }
}

#[inline(always)]
fn is_token(piece: &[u8]) -> bool {
    piece.len() == 1 || (piece.len() <= LONGEST && Key::of(piece).is_in(VOCABULARY))
}

fn price_unknown(piece: &[u8]) -> usize {
    // A known word after a symbol, as in `.length`.
    if piece.len() > 3 && !piece[0].is_ascii_alphabetic() && piece[1].is_ascii_alphabetic() && is_token(&piece[1..]) {
        return KNOWN + GLUED;
    }
    // A long word is often a known one with an ending.
    let mut stems = (SHORTEST_STEM.max(piece.len().saturating_sub(4))..piece.len()).rev();
    let stem = stems.find(|&length| is_token(&piece[..length]));
    let (mut total, mut rest) = stem.map_or((0, piece), |length| (PART, &piece[length..]));
    while !rest.is_empty() {
        let length = first_token(rest);
        total += if length == 1 { KNOWN } else { PART };
        rest = &rest[length..];
    }
    total
}

/// Stops at the first character that leads to no token, as merging pair by pair tends to.
#[inline(always)]
fn first_token(bytes: &[u8]) -> usize {
    let mut key = Key::of(&bytes[..1]);
    let mut length = 1;
    for at in 1..bytes.len() {
        key = key.then(bytes[at]);
        if key.is_in(VOCABULARY) {
            length = at + 1;
        } else if bytes.get(at + 1).is_none_or(|&next| CLASSES[usize::from(next)] != Tail) {
            break;
        }
    }
    // A run of one byte merges into pairs, then pairs of pairs, so `www` is no use inside a longer run.
    let is_run = bytes.get(..=length).is_some_and(|run| run.iter().all(|&byte| byte == bytes[0]));
    if is_run { 1 << length.ilog2() } else { length }
}
