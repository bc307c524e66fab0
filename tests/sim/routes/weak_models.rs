//! What small models and local servers do that large ones rarely do.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn cut_off(text: &str) -> Reply {
    blocks(json!([{ "type": "text", "text": text }]), "length")
}

#[test]
fn a_steps_arguments_are_mended_and_what_stays_wrong_is_named() {
    let mut broken = call("chalin_project_discovery", json!({}));
    broken.output["message"]["content"][0]["argumentsError"] = "Unexpected end".into();
    let mut world = World::new().replies([
        call("chalin_project_discovery", json!({ "maxDepth": "1", "maxEntries": "" })),
        call("chalin_memory_search", json!({ "query": 3000, "limit": "5", "tokenBudget": null })),
        call("chalin_memory_search", json!({ "query": "port", "limit": "five" })),
        broken,
    ]);
    world.route(single("scout"));
    assert_eq!([2, 4].map(|at| world.asked[2].messages()[at]["isError"].clone()), [false, false]);
    assert_has(world.asked[3].last(), "`limit`: invalid type: string \"five\"");
    assert_has(world.asked[4].last(), "the arguments were not valid JSON (Unexpected end)");
}

#[test]
fn a_route_may_spell_its_steps_as_text() {
    let steps = json!([{ "agent": "scout", "task": "a", "id": 1 }, { "agent": "scout", "task": "b", "after": "[1]" }]);
    let request = json!({ "task": "The goal", "topology": "DAG", "risk": null, "steps": steps.to_string() });
    assert_eq!(World::new().route(request).statuses(), ["complete"; 2]);
}

#[test]
fn what_a_stage_takes_beyond_its_schema_is_mended_too() {
    let first = json!({ "agent": "scout", "task": "a", "id": 1, "budget": "Deep", "verify": null });
    let second = json!({ "agent": "scout", "task": "b", "after": "1", "expectChanges": "false" });
    let stages = json!([{ "name": null, "tasks": [first] }, { "name": 2, "tasks": [second] }]);
    let request = json!({ "task": "The goal", "topology": "dag", "stages": stages });
    assert_eq!(World::new().route(request).statuses(), ["complete"; 2]);
}

#[test]
fn an_unclear_ending_is_asked_about_once_and_never_taken_for_done() {
    let as_text = "<tool_call>\n{\"name\": \"ls\", \"arguments\": {}}\n</tool_call>";
    for (replies, status) in [
        (vec![say(as_text), call("ls", json!({})), say("Two files.\nStep: done")], "complete"),
        (vec![say(as_text), say(as_text)], "failed"),
        (vec![say("No database.\nStep: failed"), say("As I said, no database.")], "failed"),
        (vec![say("Read it.\nStep: done\nStep: blocked <the decision>"); 2], "failed"),
        (vec![say("A or B? Step: blocked"), say("Step: blocked A or B?")], "blocked"),
    ] {
        let mut world = World::new().replies(replies.clone());
        assert_eq!((world.route(single("scout")).statuses(), world.asked.len()), (vec![status], replies.len()));
        assert_has(world.asked[1].last(), "did not say how your step ends");
    }
}

#[test]
fn findings_of_a_step_that_looked_at_nothing_are_marked() {
    const MARK: &str = "[observed] It used no tool";
    let claim = || say("It sorts the numbers.");
    assert_has(World::new().replies([claim()]).route(single("scout")).text(), MARK);
    assert!(!World::new().replies([call("ls", json!({})), claim()]).route(single("scout")).text().contains(MARK));
}

#[test]
fn a_reply_that_loops_until_the_limit_is_passed_on_once() {
    let looping = format!("It sorts.\n{}認", "認証 is checked.\n".repeat(300));
    let mut world = World::new().script(move |_| cut_off(&looping));
    let (run, advice) = (world.route(single("scout")), world.consult(json!({})));
    assert_has(run.text(), "failed: it repeated itself until its reply was cut off");
    for text in [run.text(), advice.text()] {
        assert_has(text, "It sorts.");
        assert_has(text, "more times …]");
        assert!(text.matches("認証").count() == 1, "{text}");
    }
}

#[test]
fn a_reply_cut_off_far_below_its_limit_points_at_the_server() {
    let outcome = World::new().replies([cut_off("It sor")]).route(single("scout"));
    assert_has(outcome.text(), "cut off after 10 of 4096 tokens. Check the model's contextWindow");
}

#[test]
fn a_server_with_a_far_smaller_window_than_declared_is_believed_at_once() {
    let refusal = "400 request (50000 tokens) exceeds the available context size (4096 tokens), try increasing it";
    let mut world = World::new().file("big.txt", "word ".repeat(50_000)).script(move |asked| match asked.turn() {
        0 => call("read", json!({ "path": "big.txt" })),
        _ if asked.last().len() > 4 * 4_096 => error(refusal).with("overflow", json!(true)),
        _ => say("ok"),
    });
    assert_eq!((world.route(single("scout")).statuses(), world.asked.len()), (vec!["complete"], 3));
    world.route(single("scout"));
    assert_eq!((world.asked.len(), &world.asked[3].input["maxTokens"]), (5, &json!(1_024)));
}
