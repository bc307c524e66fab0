use chalin::kernel::context::estimate;
use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn on_small_model() -> World {
    World::new()
        .user_config(json!({ "agents": { "modelOverrides": { "tier/fast": "p/small", "tier/balanced": "p/small" } } }))
}

#[test]
fn usage_is_recorded_once_for_every_attempt_that_had_any() {
    let mut broken = say("half a rep");
    broken.output["message"]["stopReason"] = "error".into();
    let mut world = World::new().replies([error("500"), broken.with("transient", json!(true)), call("ls", json!({}))]);
    let outcome = world.route(single("scout"));
    assert_eq!(world.inputs("models.recordUsage").len(), 3);
    assert_has(outcome.text(), "330 tokens, $0.0075");
    assert!(outcome.0.get("usage").is_none());
}

#[test]
fn each_request_is_fitted_to_its_own_models_window() {
    let mut turns = 0;
    let mut world = on_small_model().file("big.txt", "word ".repeat(9_000)).script(move |asked| {
        if asked.last().contains("Write the notes") {
            return say("Some notes.");
        }
        turns += 1;
        if turns % 7 == 0 { say(&asked.task()) } else { call("read", json!({ "path": "big.txt", "offset": turns })) }
    });
    assert_eq!(
        world.route(route("chain", &[step("small", "scout", &[]), step("large", "oracle", &[])])).statuses(),
        ["complete"; 2]
    );
    let measure = |message: &serde_json::Value| estimate::message(&serde_json::from_value(message.clone()).unwrap());
    let size = |asked: &Asked| estimate::text(asked.system()) + asked.messages().iter().map(measure).sum::<usize>();
    world.asked.retain(|asked| !asked.last().contains("Write the notes"));
    let (small, large) = (&world.asked[6], &world.asked[13]);
    assert!(size(small) + small.input["maxTokens"].as_u64().unwrap() as usize <= 8_000);
    assert!(small.last().contains("characters cut") && small.opening().contains("left out to fit"));
    assert!(large.turn() == 6 && !large.input.to_string().contains("characters cut"));
}

#[test]
fn a_request_refused_as_too_long_is_sent_smaller_and_the_size_is_remembered() {
    let mut world = World::new().file("big.txt", "word ".repeat(9_000)).script(|asked| match asked.turn() {
        0 => call("read", json!({ "path": "big.txt" })),
        _ if asked.last().len() > 25_000 => error("400: too long").with("overflow", json!(true)),
        _ => say("ok"),
    });
    assert_eq!(world.route(single("scout")).statuses(), ["complete"]);
    let first_route = world.asked.len();
    world.route(single("scout"));
    assert_eq!((first_route, world.asked.len() - first_route), (4, 2));
}

#[test]
fn a_prompt_that_cannot_fit_is_an_error_and_is_never_cut() {
    let mut world = on_small_model().file("~/.pi/chalin/agents/wordy.md", "rule ".repeat(9_000));
    assert_has(world.route(single("wordy")).text(), "Give the agent a model with a larger window");
    assert!(world.asked.is_empty());
}

#[test]
fn throttling_that_is_worded_like_an_overflow_shrinks_nothing() {
    let throttled = error("503: Too many tokens, please wait").with("overflow", json!(true));
    let read = call("read", json!({ "path": "big.txt" }));
    let mut world = World::new().file("big.txt", "word ".repeat(9_000)).replies([read, throttled]);
    world.route(single("scout"));
    assert_eq!(world.asked[2].input, world.asked[1].input);
}

#[test]
fn thinking_leaves_half_of_the_reply_for_the_answer() {
    let mut world = World::new();
    world.route(single("oracle"));
    assert_eq!([&world.asked[0].input["maxTokens"], &world.asked[0].input["thinkingTokens"]], [4_096, 2_048]);
}
