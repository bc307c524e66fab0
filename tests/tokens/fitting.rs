use std::path::Path;

use chalin::kernel::context::brief::Brief;
use chalin::kernel::context::estimate;
use chalin::kernel::context::evidence::Evidence;
use chalin::kernel::model::{Allowance, Budget};
use serde_json::{Value, json};

use crate::kinds;
use crate::real_counts;

const WINDOWS: [usize; 3] = [8_000, 32_000, 128_000];
const RESERVE: usize = 4_096;
const PROMPT: &str = include_str!("../../src/features/advisors/prompts/advisor.md");
/// What a provider puts around two messages and the reply.
const FRAMING: usize = 12;

/// The real size of an advisor's request under each tokenizer, over the room that the window leaves it.
fn fill(evidence: &Evidence, window: usize) -> [f64; 2] {
    let budget = Budget::new(window as u32, 0, Allowance { answer_tokens: Some(RESERVE), input_tokens: None });
    assert_eq!(budget.reply_limit, RESERVE);
    let fitted = budget.fit(&Brief::new(evidence, 12, &[], "Is this right?"), estimate::text(PROMPT), None).unwrap();
    let request = fitted.messages.iter().fold(PROMPT.to_owned(), |request, message| request + &message.text());
    real_counts(&request).map(|tokens| (tokens + FRAMING) as f64 / (window - RESERVE) as f64)
}

fn evidence(messages: &[Value]) -> Evidence {
    let mut messages = messages.to_vec();
    for block in messages.iter_mut().filter_map(|message| message["content"].as_array_mut()).flatten() {
        block["argumentsJson"] = block["arguments"].to_string().into();
    }
    Evidence::new(serde_json::from_value(messages.into()).unwrap())
}

/// Said by the user, given to a tool and returned by it, in pieces both larger and smaller than a window.
fn conversation_of(text: &str) -> Evidence {
    let characters: Vec<char> = text.chars().collect();
    let (large, small) = characters.split_at(characters.len() / 2);
    let mut messages = vec![json!({ "role": "user", "content": String::from_iter(large) })];
    for piece in small.chunks(1_500) {
        let (argument, result) = piece.split_at(piece.len() / 4);
        let call = json!({ "type": "toolCall", "id": "1", "name": "write", "arguments": { "content": String::from_iter(argument) } });
        messages.push(json!({ "role": "assistant", "content": [call] }));
        messages.push(json!({ "role": "toolResult", "toolCallId": "1", "content": String::from_iter(result) }));
    }
    evidence(&messages)
}

#[test]
fn no_kind_of_content_overflows_any_window() {
    let kinds = kinds::all(40_000);
    assert!(kinds.len() >= 60);
    for (at, (name, sample)) in kinds.into_iter().enumerate() {
        // The largest window takes most of the time, so every second kind is tried in it.
        let windows = &WINDOWS[..3 - at % 2];
        let copies = windows[windows.len() - 1] / estimate::text(&sample) + 1;
        let evidence = conversation_of(&format!("{sample}\n").repeat(copies));
        for &window in windows {
            let fill = fill(&evidence, window);
            assert!(fill.iter().all(|&fill| fill <= 1.0), "{name} at {window}: {fill:?}");
        }
    }
}

#[test]
#[ignore = "needs CHALIN_EVAL_DATA"]
fn a_real_conversation_fills_most_of_each_window() {
    let data = std::env::var_os("CHALIN_EVAL_DATA").expect("CHALIN_EVAL_DATA names the folder of outside data");
    let entries = std::fs::read_to_string(Path::new(&data).join("transcripts/large-session.jsonl")).unwrap();
    let message = |line| serde_json::from_str::<Value>(line).unwrap().get("message").cloned();
    let messages: Vec<Value> = entries.lines().filter_map(message).collect();
    // The conversation as it stood at ten moments, each with more than the largest window holds.
    let moments: Vec<_> = (0..10).map(|at| evidence(&messages[..messages.len() - at * messages.len() / 60])).collect();
    for window in WINDOWS {
        let fills: Vec<[f64; 2]> = moments.iter().map(|evidence| fill(evidence, window)).collect();
        for tokenizer in 0..2 {
            let mut fills: Vec<f64> = fills.iter().map(|fill| fill[tokenizer]).collect();
            fills.sort_by(f64::total_cmp);
            println!(
                "{window}, {}: median {:.3}, {:.3} to {:.3}",
                ["o200k", "cl100k"][tokenizer],
                fills[4],
                fills[0],
                fills[9]
            );
            assert!(fills[4] >= 0.7 && fills[9] <= 1.0, "{window}: {fills:?}");
        }
    }
}
