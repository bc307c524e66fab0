use std::path::Path;

use chalin::kernel::context::estimate;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::kinds;
use crate::real_counts;

/// Real counts over the estimate: above 1 is an overflow, and far below it wastes the window.
fn ratios(text: &str) -> [f64; 2] {
    let estimate = estimate::text(text) as f64;
    real_counts(text).map(|real| real as f64 / estimate)
}

#[track_caller]
fn assert_none_is_underestimated<Name: std::fmt::Debug>(texts: impl IntoIterator<Item = (Name, String)>) {
    let measured = texts.into_iter().map(|(name, text)| (name, ratios(&text)));
    let misses: Vec<_> = measured.filter(|(_, ratios)| ratios.iter().any(|&ratio| ratio > 1.0)).collect();
    assert!(misses.is_empty(), "underestimated: {misses:?}");
}

#[test]
fn no_kind_of_content_is_underestimated() {
    assert_none_is_underestimated([1_000, 8_000].into_iter().flat_map(kinds::all));
}

#[test]
fn no_run_of_one_character_is_underestimated() {
    let run = |character: char, length: usize| format!("{}\n", character.to_string().repeat(length)).repeat(4);
    let runs = ('\0'..='\x7f').flat_map(|one| [2, 3, 7, 18, 81, 500].map(|length| ((one, length), run(one, length))));
    assert_none_is_underestimated(runs);
}

#[test]
fn no_part_of_unicode_is_underestimated() {
    let pages = (0x80..0x2_0000).step_by(0x80).map(|first| {
        let characters = (first..first + 0x80).filter_map(char::from_u32);
        (first, characters.enumerate().map(|(at, one)| format!("{one}{}", [" ", "", ""][at % 3])).collect())
    });
    assert_none_is_underestimated(pages);
}

#[test]
fn prose_and_code_leave_little_of_the_window_unused() {
    let kinds = kinds::all(8_000).into_iter();
    for (name, text) in kinds.filter(|(name, _)| ["English", "TypeScript", "Rust", "Python"].contains(name)) {
        assert!(ratios(&text).iter().all(|&ratio| ratio >= 0.8), "{name}: {:?}", ratios(&text));
    }
}

#[test]
#[ignore = "needs CHALIN_EVAL_DATA"]
fn a_real_conversation_fits_and_leaves_little_unused() {
    let data = std::env::var_os("CHALIN_EVAL_DATA").expect("CHALIN_EVAL_DATA names the folder of outside data");
    let entries = std::fs::read_to_string(Path::new(&data).join("transcripts/large-session.jsonl")).unwrap();
    let conversation: String = entries.lines().map(|line| said(&serde_json::from_str(line).unwrap())).collect();
    let characters: Vec<_> = conversation.chars().collect();
    assert!(characters.len() > 450_000);
    // About 4, 28 and 120 thousand tokens. The shorter a slice, the more one odd file can sway it.
    for (length, least) in [(15_000, 0.76), (105_000, 0.8), (450_000, 0.8)] {
        for slice in characters.chunks_exact(length) {
            let ratios = ratios(&String::from_iter(slice));
            assert!(ratios.iter().all(|ratio| (least..=1.0).contains(ratio)), "{length} characters: {ratios:?}");
        }
    }
}

fn said(entry: &Value) -> String {
    let line = |value: &Value| value.as_str().map_or_else(|| format!("{value}\n"), |text| format!("{text}\n"));
    let block = |block: &Value| match (&block["text"], block["arguments"].as_object()) {
        (_, Some(arguments)) => arguments.iter().map(|(key, value)| format!("{key}: {}", line(value))).collect(),
        (Value::Null, None) => String::new(),
        (text, None) => line(text),
    };
    match &entry["message"]["content"] {
        Value::Null => String::new(),
        Value::Array(blocks) => blocks.iter().map(block).collect(),
        text => line(text),
    }
}

const LINES: &str = "(\n|\n|\r\n|\r| |\t|;|\\}|/|'s|the|The|[0-9]|\\PC){0,12}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn lines_cost_no_more_together_than_apart(first in LINES, second in LINES) {
        let together = estimate::text(&format!("{first}\n{second}"));
        prop_assert!(together <= estimate::text(&first) + 1 + estimate::text(&second));
        prop_assert!(together <= estimate::text(&(first + "\n")) + estimate::text(&second));
    }
}
