//! A step's prefix, and the signed reasoning that rests on it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::World;

const SECRET: &str = "sk-test-1234567890abcdef";

fn signature(asked: &Asked, messages_before: usize) -> String {
    let mut hasher = DefaultHasher::new();
    json!([asked.system(), asked.input["tools"], asked.messages()[..messages_before]]).to_string().hash(&mut hasher);
    hasher.finish().to_string()
}

/// Reads a file for so many turns, and fails once at `stumbles_at`. It refuses thinking whose history has changed.
fn claude(turns: usize, stumbles_at: usize) -> impl FnMut(&Asked) -> Reply {
    let mut count = 0;
    move |asked| {
        for (at, message) in asked.messages().iter().enumerate() {
            let signed = message["content"][0]["thinkingSignature"].as_str();
            assert!(signed.is_none_or(|signed| signed == signature(asked, at)), "message {at} of request {count}");
        }
        count += 1;
        if count == stumbles_at {
            return error("401 signed out");
        }
        let mut reply =
            if count <= turns { call("read", json!({ "path": "a.txt", "offset": count })) } else { say("Done.") };
        let thinking = json!({ "type": "thinking", "thinking": "Hm.", "thinkingSignature": signature(asked, asked.messages().len()) });
        reply.output["message"]["content"].as_array_mut().unwrap().insert(0, thinking);
        reply.output["message"]["api"] = "anthropic-messages".into();
        reply
    }
}

/// For each reply in the request, whether it has its thinking.
fn thinks(asked: &Asked) -> Vec<bool> {
    let replies = asked.messages().iter().filter(|message| message["role"] == "assistant");
    replies.map(|reply| reply["content"][0]["type"] == "thinking").collect()
}

fn extends(later: &Asked, earlier: &Asked) -> bool {
    ["systemPrompt", "tools", "thinking", "thinkingTokens", "cacheKey"]
        .iter()
        .all(|it| later.input[it] == earlier.input[it])
        && later.messages().starts_with(earlier.messages())
}

#[test]
fn a_resume_with_another_budget_only_adds_to_the_request() {
    let mut world = World::new().file("a.txt", "text").script(claude(4, 3));
    world.route(single("scout"));
    assert_eq!(world.resume(json!({ "budget": "deep" })).statuses(), ["complete"]);
    assert!(world.asked.windows(2).all(|pair| extends(&pair[1], &pair[0])));
    assert!(world.asked[0].has_heard("You have 40 tool calls") && world.asked[3].last().contains("now 80 tool calls"));
    assert_eq!(thinks(world.asked.last().unwrap()), [true; 3]);
}

#[test]
fn thinking_goes_from_where_history_has_changed_and_no_earlier() {
    let mut world = World::new().file("a.txt", format!("KEY={SECRET}")).script(claude(4, 3));
    world.route(single("scout"));
    world.resume(json!({}));
    assert_eq!(thinks(&world.asked[2]), [true, true]);
    assert_eq!(thinks(world.asked.last().unwrap()), [true, false, true]);

    let mut world = World::new().file("a.txt", "text").user_agent("mine", "tools: read").script(claude(4, 3));
    world.route(single("mine"));
    let mut world = world.file("~/.pi/chalin/agents/mine.md", "---\ntools: read\n---\nNew words.");
    assert_eq!(world.resume(json!({})).statuses(), ["complete"]);
    assert_eq!(thinks(world.asked.last().unwrap()), [false, false, true]);
}

#[test]
fn a_full_window_seldom_changes_the_start_and_keeps_the_thinking_since() {
    let mut world = World::new().file("a.txt", "word ".repeat(1_000)).script(claude(39, 30));
    world.models["current"]["contextWindow"] = 24_000.into();
    world.route(single("planner"));
    world.resume(json!({ "budget": "deep" }));
    world.asked.retain(|asked| !asked.last().contains("Write the notes that will stand"));
    let changes = world.asked.windows(2).filter(|pair| !extends(&pair[1], &pair[0])).count();
    assert!((1..=3).contains(&changes), "{changes}");
    assert!(
        world.asked.iter().any(|asked| thinks(asked).first() == Some(&false) && thinks(asked).last() == Some(&true))
    );
}

#[test]
fn a_secret_in_a_signature_is_not_journaled_and_a_reasoning_item_keeps_its_call() {
    let thought = format!("The key is {SECRET}.");
    let item = |text: &str| json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "text": text }], "encrypted_content": "sk-opaque-opaque-opaque" });
    let details = json!([{ "type": "reasoning.text", "text": thought, "signature": "c2ln" }]);
    for (signature, resent) in [(item(&thought), Some(item("The key is [redacted]."))), (details, None)] {
        let content = json!([
            { "type": "thinking", "thinking": thought, "thinkingSignature": signature.to_string() },
            { "type": "toolCall", "id": "call_1|fc_1", "name": "ls", "arguments": {} },
        ]);
        let mut world = World::new().replies([blocks(content, "toolUse"), error("401 signed out")]);
        world.route(single("scout"));
        assert!(world.asked[1].input.to_string().contains(SECRET));
        assert!(world.disk.files.values().all(|text| !text.contains(SECRET)));

        world.resume(json!({}));
        let signature = world.asked[2].messages()[1]["content"][0]["thinkingSignature"].as_str();
        assert_eq!(signature.map(|it| serde_json::from_str::<Value>(it).unwrap()), resent);
    }
}
