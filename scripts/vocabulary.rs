//! Writes the estimator's vocabulary: the commonest tokens that o200k_base and cl100k_base share.
//!
//! cargo run --example vocabulary

#[path = "../src/kernel/context/estimate/filter.rs"]
mod filter;

use std::collections::{BTreeSet, HashMap};

use filter::{BYTES, Key, SLOTS};
use tiktoken_rs::CoreBPE;

fn main() -> std::io::Result<()> {
    let tokens = shared_tokens();
    let keys: Vec<_> = tokens.iter().map(|token| Key::of(token)).collect();
    // An xor filter needs about 1.23 slots a member, and some luck.
    let order = (0..SLOTS * 100 / 123).rev().find_map(|members| peel(&keys[..members])).expect("some tokens fit");
    let members = order.len();
    let strangers = likely_strangers(&tokens);
    let filter = (0..u32::MAX)
        .map(|draw| fill(&order, draw))
        .find(|filter| !strangers.iter().any(|stranger| stranger.is_in(filter)))
        .expect("some draw mistakes none of them");
    assert!(keys[..members].iter().all(|key| key.is_in(&filter)));
    println!("{members} of {} tokens in {BYTES} bytes", tokens.len());
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/kernel/context/estimate/vocabulary.bin"), filter)
}

/// Commonest first: the earlier a tokenizer learnt a token, the lower its rank.
fn shared_tokens() -> Vec<Vec<u8>> {
    let newer = ranks(tiktoken_rs::o200k_base_singleton());
    let mut tokens: Vec<_> = ranks(tiktoken_rs::cl100k_base_singleton())
        .into_iter()
        .filter(|(token, _)| newer.contains_key(token) && is_looked_up(token))
        .collect();
    tokens.sort_by_key(|(token, rank)| (rank * weight(token), *rank));
    tokens.into_iter().map(|(token, _)| token).collect()
}

/// Tokens that also serve to spell out unknown pieces are worth keeping longer.
fn weight(token: &[u8]) -> u32 {
    match token {
        _ if !token.is_ascii() => 2,
        [b' ', next, ..] if next.is_ascii_alphabetic() => 5,
        _ => 3,
    }
}

fn ranks(tokenizer: &CoreBPE) -> HashMap<Vec<u8>, u32> {
    (0..).map_while(|rank| Some((tokenizer.decode_bytes(&[rank]).ok()?, rank))).collect()
}

/// Single bytes and numbers are counted by rule, and `camelCase` is cut before it is looked up.
fn is_looked_up(token: &[u8]) -> bool {
    let is_camel_case = token.windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    token.len() > 1 && !token[0].is_ascii_digit() && !is_camel_case
}

/// Strings that are no tokens, and that a text could hold so often that mistaking one would matter.
fn likely_strangers(tokens: &[Vec<u8>]) -> Vec<Key> {
    let pairs = (0..0x80).flat_map(|first| (0..0x80).map(move |second| vec![first, second]));
    let runs = (0..0x80).flat_map(|byte| (3..=32).map(move |length| vec![byte; length]));
    // Rules, tables and progress bars are drawn with these.
    let symbols = ('\u{2000}'..'\u{2c00}').map(|symbol| symbol.to_string().into_bytes());
    // Up to 64 neighbouring characters begin with each of these.
    let beginnings = ('\u{80}'..'\u{20000}').flat_map(|character| {
        let spaced = format!(" {character}").into_bytes();
        let end = (spaced.len() - 1).max(3);
        [spaced[..end].to_vec(), spaced[1..end].to_vec()]
    });
    let mut strangers: BTreeSet<_> = pairs.chain(runs).chain(symbols).chain(beginnings).collect();
    tokens.iter().for_each(|token| _ = strangers.remove(token));
    strangers.iter().map(|stranger| Key::of(stranger)).collect()
}

/// Gives each key a slot that no key after it uses, if that can be done.
fn peel(keys: &[Key]) -> Option<Vec<(Key, usize)>> {
    let mut users = vec![Vec::new(); SLOTS];
    for (index, key) in keys.iter().enumerate() {
        key.slots_and_fingerprint().0.iter().for_each(|&slot| users[slot].push(index));
    }
    let (mut pending, mut order) = (Vec::from_iter(0..SLOTS), Vec::new());
    while let Some(own) = pending.pop() {
        let [index] = users[own][..] else { continue };
        order.push((keys[index], own));
        for slot in keys[index].slots_and_fingerprint().0 {
            users[slot].retain(|&user| user != index);
            pending.push(slot);
        }
    }
    (order.len() == keys.len()).then_some(order)
}

/// The slots that no key owns are free, and each draw of them makes the filter mistake other strings.
fn fill(order: &[(Key, usize)], draw: u32) -> [u8; BYTES] {
    let seed = Key::of(&draw.to_le_bytes());
    let free = |slot: usize| seed.then(slot as u8).then((slot >> 8) as u8).then(0).slots_and_fingerprint().1;
    let mut values: Vec<_> = (0..SLOTS).map(free).collect();
    for &(key, own) in order.iter().rev() {
        let ([first, second, third], fingerprint) = key.slots_and_fingerprint();
        values[own] ^= values[first] ^ values[second] ^ values[third] ^ fingerprint;
    }
    let mut filter = [0; BYTES];
    for (slot, value) in values.into_iter().enumerate() {
        let [low, high] = (value << (slot % 2 * 4)).to_le_bytes();
        filter[slot * 3 / 2] |= low;
        filter[slot * 3 / 2 + 1] |= high;
    }
    filter
}
