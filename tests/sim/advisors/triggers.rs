//! Consults that nobody calls the tool for, and how their advice arrives.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn with_triggers(triggers: Value) -> World {
    let mut world = World::new().advisors(json!({ "triggers": triggers })).script(|_| say("ADVICE"));
    world.prompt();
    world
}

fn turn_of(calls: &[(&str, Value, bool)]) -> Value {
    let call = |(name, arguments, is_error): &(_, Value, _)| json!({ "name": name, "argumentsJson": arguments.to_string(), "isError": is_error });
    json!({ "calls": calls.iter().map(call).collect::<Value>(), "completed": true, "hasPendingMessages": false })
}

/// Ends a turn with each call, and says after which of them an advisor was asked.
fn fired_at(world: &mut World, calls: &[(&str, Value, bool)]) -> Vec<usize> {
    let mut fires = |at: &usize| {
        let before = world.asked.len();
        world.call("turnEnd", turn_of(&calls[*at..=*at]));
        world.asked.len() > before
    };
    (0..calls.len()).filter(&mut fires).collect()
}

fn failures(count: usize) -> Vec<(&'static str, Value, bool)> {
    (0..count).map(|number| ("bash", json!(number), true)).collect()
}

fn deliveries(world: &World) -> Vec<&Value> {
    world.inputs("session.post").into_iter().map(|post| &post["delivery"]).collect()
}

#[test]
fn by_default_nothing_is_consulted_and_a_turn_costs_no_request() {
    let mut world = with_triggers(json!({}));
    let before = world.requests.len();
    world.call("input", json!({ "text": "Fix the typo; the council met yesterday." }));
    fired_at(&mut world, &failures(9));
    world.call("turnEnd", turn_of(&[]));
    assert_eq!(world.requests.len(), before);
}

#[test]
fn failures_in_a_row_bring_solo_advice_and_a_success_starts_the_count_anew() {
    let mut world = World::new().advisors(json!({ "defaultMode": "council", "triggers.whenStuck": 2 }));
    world.prompt();
    let mut calls = failures(7);
    calls[1].2 = false;
    calls[4] = ("consult", json!({}), true);
    assert_eq!(fired_at(&mut world, &calls), [3, 6]);
    assert!(world.asked.len() == 2 && deliveries(&world) == ["steer"; 2]);
    assert_has(world.asked[0].last(), "last 2 tool calls failed");
    assert_has(world.texts("session.post")[0], "This consult has already run");
}

#[test]
fn identical_calls_count_whatever_the_order_of_their_keys_up_to_the_cap() {
    let same = [json!({ "a": 1, "b": 2 }), json!({ "b": 2, "a": 1 })].map(|arguments| ("read", arguments, false));
    let calls: Vec<_> = [("read", json!({}), false)].iter().chain(same.iter().cycle().take(15)).cloned().collect();
    assert_eq!(fired_at(&mut with_triggers(json!({ "whenStuck": 3 })), &calls), [3, 6, 9]);
}

#[test]
fn the_work_is_reviewed_once_for_each_prompt_and_never_for_its_own_advice() {
    let mut world = with_triggers(json!({ "onDone": true }));
    world.call("turnEnd", with(turn_of(&[]), "completed", false));
    world.call("turnEnd", with(turn_of(&[]), "hasPendingMessages", true));
    assert!(world.asked.is_empty());
    world.call("turnEnd", turn_of(&[]));
    world.call("turnEnd", turn_of(&[]));
    world.call("promptStart", json!({}));
    world.call("turnEnd", turn_of(&[]));
    assert_eq!(deliveries(&world), ["followUp"]);
    world.prompt();
    world.call("turnEnd", turn_of(&[]));
    assert_eq!(world.asked.len(), 2);
}

#[test]
fn nothing_triggers_in_an_untrusted_project_or_beside_bpx_consult() {
    let base = || World::new().advisors(json!({ "triggers": { "onDone": true, "whenStuck": 1 } }));
    let (mut by_pi, mut beside) = (base(), base());
    by_pi.pi_trust["cwdTrusted"] = false.into();
    beside.inventory = json!([{ "name": "consult", "isCommand": false, "package": "npm:bpx-consult", "path": "/x" }]);
    let by_user = base().file(".pi-chalin/config.json", json!({ "autonomy": "high" })).answering(&["No"]);
    for mut world in [by_pi, by_user, beside] {
        world.call("input", json!({ "text": "ask the council" }));
        world.prompt();
        fired_at(&mut world, &failures(2));
        world.call("turnEnd", turn_of(&[]));
        assert!(world.asked.is_empty());
    }
}

#[test]
fn a_failed_consult_is_told_to_the_user_and_never_passed_off_as_advice() {
    let mut world = with_triggers(json!({ "whenStuck": 1 })).script(|_| error("401: bad key"));
    fired_at(&mut world, &failures(1));
    world.start("input", json!({ "text": "get a second opinion" }));
    world.advance(1_000);
    assert!(deliveries(&world).is_empty());
    assert_eq!(world.texts("ui.show").iter().filter(|text| text.contains("401: bad key")).count(), 2);
}

#[test]
fn a_phrase_never_holds_the_prompt_back_and_is_not_consulted_twice() {
    for (config, delivery) in
        [(json!({}), "steer"), (json!({ "feedbackMode": "show", "modes.solo.feedbackMode": "pipe" }), "followUp")]
    {
        let mut world = World::new().advisors(config).replies([say("ADVICE").after(5_000)]);
        let input = world.start("input", json!({ "text": "Ask the advisor about the cache" }));
        assert_eq!((world.finish(input), world.now()), (json!({ "handled": false }), 0));
        world.cancel(input);
        assert_has(world.consult(json!({})).text(), "has already started this consult");
        assert!(world.asked.len() == 1 && deliveries(&world) == [delivery]);
        assert_has(
            world.asked[0].last(),
            "=== User ===\nAsk the advisor about the cache\n\n=== Request ===\nthe cache",
        );
    }
}

#[test]
fn without_a_ui_the_last_turn_waits_for_the_advice_that_was_asked_for() {
    let mut world = World::new().without_ui().replies([say("ADVICE").after(5_000)]);
    let input = world.start("input", json!({ "text": "gut check" }));
    world.finish(input);
    world.call("turnEnd", turn_of(&[]));
    assert_eq!(deliveries(&world), ["steer"]);
}

#[test]
fn shown_advice_never_reaches_the_model() {
    let mut world = World::new().advisors(json!({ "feedbackMode": "show" })).script(|_| say("ADVICE"));
    assert_eq!(world.call("input", json!({ "text": "gut check" }))["handled"], true);
    assert_has(world.slash("consult", "council is it right?"), "ADVICE");
    assert!(world.texts("ui.card").len() == 2 && deliveries(&world).is_empty());
    assert!(world.asked[1].last().ends_with("is it right?\n\n"));
}

#[test]
fn the_agent_is_told_what_the_user_asked_with_the_command() {
    assert_has(World::new().slash("consult", "solo Redis or Postgres?"), "Question: Redis or Postgres?");
}

#[test]
fn a_stop_an_abort_and_another_branch_each_end_what_runs_and_what_waits() {
    let stop = json!({ "name": "chalin", "arguments": "stop" });
    for (call, input) in
        [("command", stop), ("turnEnd", with(turn_of(&[]), "aborted", true)), ("branchChange", Value::Null)]
    {
        let mut world = World::new().script(|_| say("ADVICE").after(5_000));
        for phrase in ["gut check", "second opinion"] {
            world.start("input", json!({ "text": phrase }));
            world.advance(100);
        }
        world.call(call, input);
        assert!(world.asked.len() == 1 && deliveries(&world).is_empty(), "{call}");
    }
}

#[test]
fn the_phrase_of_a_follow_up_waits_until_the_work_before_it_is_done() {
    let mut world = World::new();
    world.call("input", json!({ "text": "Then get a second opinion", "isFollowUp": true }));
    assert!(fired_at(&mut world, &failures(1)).is_empty());
    world.start("turnEnd", with(turn_of(&[]), "hasPendingMessages", true));
    world.advance(100);
    assert_eq!(deliveries(&world), ["steer"]);
}
