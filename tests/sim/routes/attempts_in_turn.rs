//! Attempts on a host without worktrees, where each leaves the tree as it found it.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has, model};

/// An attempt writes its number into one file. The picker takes the one that wrote 2.
fn team(asked: &Asked) -> Reply {
    let opening = asked.opening();
    if let Some(candidate) = opening.split("# Candidate ").skip(1).find(|it| it.contains("+by 2")) {
        return say(&format!("It is the plainest.\nPick: {}\nStep: done", &candidate[..1]));
    }
    let has_written = asked.messages().last().unwrap()["role"] == "toolResult" && !asked.last().contains("unknown");
    match opening.split_once("You are attempt ") {
        Some((_, rest)) if !has_written => write("a.txt", &format!("by {}\n", &rest[..1])),
        _ => say("Done."),
    }
}

fn world() -> World {
    World::ungated().without_processes().file("a.txt", "old\n").script(team)
}

fn three() -> Value {
    let writer = with(with(step("fix", "worker", &[]), "attempts", 3), "model", json!(["p/main", "p/other"]));
    route("chain", &[writer, step("later", "scout", &[])])
}

#[test]
fn one_is_merged_as_a_reviewer_picks_it_blind_and_another_can_be_swapped_in() {
    let mut world = world();
    let outcome = world.route(three());
    assert_eq!(outcome.statuses(), ["not-chosen", "complete", "not-chosen", "complete", "complete"]);
    assert_has(outcome.text(), "Route complete: 2 of 2 steps complete.");
    assert_eq!(world.read("a.txt"), Some("by 2\n"));
    assert_eq!(world.models_asked()[..6], ["p/main", "p/main", "p/other", "p/other", "p/main", "p/main"]);

    let [.., picker, later] = &world.asked[..] else { panic!() };
    assert_eq!(picker.opening().matches("-old\n+by").count(), 3);
    assert!(!["p/other", "fix#"].iter().any(|it| picker.opening().contains(it)) && !picker.tools().contains(&"bash"));
    assert_eq!(later.opening().matches("# Handoff from").collect::<Vec<_>>().len(), 1);
    assert_has(later.opening(), "# Handoff from fix#2 (worker)");

    assert_has(world.command("apply 4"), "\"4\" is none of its steps");
    assert_has(world.command("apply 3"), "swapped in fix#3");
    assert_eq!(world.read("a.txt"), Some("by 3\n"));
    world.command("apply fix#2");
    assert_eq!(world.read("a.txt"), Some("by 2\n"));
    for expected in ["old\n", "by 2\n"] {
        world.command("undo");
        assert_eq!(world.read("a.txt"), Some(expected));
    }
}

#[test]
fn one_that_fails_does_not_fail_the_run_and_with_all_failed_nothing_is_merged() {
    let failing = |numbers: &'static str| {
        world().script(move |asked| {
            let fails = numbers.chars().any(|number| asked.opening().contains(&format!("You are attempt {number}")));
            if fails && asked.turn() > 0 { say("Step: unfinished no idea") } else { team(asked) }
        })
    };
    let mut world = failing("12");
    let outcome = world.route(three());
    assert_eq!((&outcome.run()["status"], world.read("a.txt")), (&json!("complete"), Some("by 3\n")));
    assert!(!world.asked.iter().any(|asked| asked.opening().contains("# Candidate")));

    let mut world = failing("123");
    assert_eq!(world.route(three()).statuses(), ["failed", "failed", "failed", "skipped", "skipped"]);
    assert_eq!(world.read("a.txt"), Some("old\n"));
}

#[test]
fn a_wrong_request_is_refused_with_its_cause() {
    for (agent, fields, cause) in [
        ("worker", json!({ "attempts": 5 }), "has `attempts` 5"),
        ("scout", json!({ "attempts": 2 }), "its agent cannot change files"),
        ("worker", json!({ "model": ["p/main", "p/other"] }), "more models in `model` than it has `attempts`"),
        ("worker", json!({ "model": "p/othr" }), "Did you mean \"p/other\"?"),
    ] {
        let step = fields
            .as_object()
            .unwrap()
            .iter()
            .fold(step("a", agent, &[]), |it, (name, value)| with(it, name, value.clone()));
        assert_has(world().route(route("single", &[step])).text(), cause);
    }
}

#[test]
fn a_provider_that_the_user_has_not_chosen_asks_whatever_the_threshold() {
    let mut world = world().answering(&["Decline"]);
    world.models["available"].as_array_mut().unwrap().push(model("q/far", 128_000));
    let on = |model: &str| route("single", &[with(step("a", "scout", &[]), "model", model)]);
    assert_eq!(world.route(on("p/other")).approval(), "allow");
    assert_eq!(world.route(on("q/far")).approval(), "decline");
    assert_has(world.texts("ui.ask")[0], "it uses q/far, whose provider");
}

#[test]
fn a_run_that_is_killed_at_any_record_merges_the_same_one() {
    let mut whole = world();
    whole.disk.moments = Some(Vec::new());
    let expected = whole.route(three());
    let moments = whole.disk.moments.take().unwrap();
    for files in &moments[..moments.len() - 1] {
        let mut world = whole.restarted().without_processes().script(team);
        world.disk.files = files.clone();
        let resumed = world.resume(json!({}));
        assert_eq!(
            (resumed.statuses(), world.read("a.txt")),
            (expected.statuses(), Some("by 2\n")),
            "{}",
            resumed.text()
        );
        world.command("undo");
        assert_eq!(world.read("a.txt"), Some("old\n"));
    }
}
