//! What a step must show before it counts as done.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn only(agent: &str, fields: Value) -> Value {
    let mut step = json!({ "id": "only", "agent": agent, "task": "only" });
    step.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    route("single", &[step])
}

fn commands(world: &World) -> Vec<&str> {
    world.inputs("tools.run").into_iter().filter_map(|run| run["arguments"]["command"].as_str()).collect()
}

#[test]
fn a_failed_check_goes_back_twice_and_then_the_step_has_failed_whatever_it_claims() {
    for (exit_codes, status, runs) in
        [(vec![], "complete", 1), (vec![1, 1], "complete", 3), (vec![1, 1, 1], "failed", 3)]
    {
        let mut world =
            World::ungated().replies([write("a.txt", "a"), say("All tests pass.\n[observed] Checks: passed")]);
        world.exit_codes = exit_codes.into();
        world.bash_output = "expected 3, got 4".into();
        let outcome = world.route(only("worker", json!({ "verify": ["./check"] })));
        assert_eq!((outcome.statuses(), commands(&world).len(), world.asked.len()), (vec![status], runs, runs + 1));
        assert_has(world.asked[0].opening(), "you are done\n\n./check");
        match (status, runs) {
            (_, 1) => assert_has(outcome.text(), "[claimed] Checks: passed\n[observed] Checks: `./check` passed"),
            ("complete", _) => assert_has(world.asked[2].last(), "`./check` failed (exit 1)\nexpected 3, got 4"),
            _ => insta::assert_snapshot!(outcome.text()),
        }
    }
}

#[test]
fn a_pass_is_not_reported_for_work_that_came_after_it() {
    let replies = [write("a.txt", "a"), say("Done."), write("a.txt", "b"), say("Step: unfinished No time.")];
    let mut world = World::ungated().replies(replies);
    world.exit_codes = [0, 1].into();
    let outcome = world.route(only("worker", json!({ "verify": ["./test", "./lint"] })));
    assert_eq!(commands(&world), ["./test", "./lint"]);
    assert_eq!(outcome.run()["steps"][0]["checks"][0]["status"], "not run");
}

#[test]
fn checks_are_shown_whole_at_the_approval_and_widen_no_standing_one() {
    let mut world = World::new().user_agent("editor", "tools: edit").answering(&["Approve such", "Decline"]);
    world.route(only("editor", json!({ "expectChanges": false })));
    let long = format!("./check {}; last", "-x ".repeat(200));
    assert_eq!(world.route(only("editor", json!({ "verify": [long] }))).approval(), "decline");
    assert_has(world.texts("ui.ask")[1], &format!("Checks that will be run:\n- {long} (only)"));
}

#[test]
fn checks_pass_the_guard_and_one_that_cannot_run_proves_nothing() {
    for (agent, command) in [("scout", "rm a.txt"), ("worker", "git push"), ("worker", "docker ps")] {
        let config = json!({ "safety": { "approvalRiskThreshold": "none", "denyCommands": ["docker"] } });
        let mut world = World::new().user_config(config);
        let outcome = world.route(only(agent, json!({ "verify": [command], "expectChanges": false })));
        assert_eq!((outcome.statuses(), commands(&world).len(), world.asked.len()), (vec!["failed"], 0, 1));
        assert_has(outcome.text(), &format!("`{command}` not run: Refused"));
    }
    let mut world = World::new().file("package.json", json!({ "scripts": { "test": "jest" } }));
    assert_eq!(world.route(only("scout", json!({ "verify": ["npm test"] }))).statuses(), ["complete"]);
    assert_eq!(commands(&world), ["npm test"]);
}

#[test]
fn a_pipes_last_status_is_never_shown_as_a_checks() {
    let replies =
        ["pytest | tail -3", "git log | head", "cat in | python3 a.py", "set -o pipefail; pytest | tail"].map(bash);
    let mut world = World::ungated().replies(replies);
    let outcome = world.route(only("worker", json!({ "verify": ["pytest | tail"], "expectChanges": false })));
    let codes = outcome.run()["steps"][0]["commands"].as_array().unwrap().iter().map(|it| it["exitCode"].as_i64());
    assert_eq!(Vec::from_iter(codes), [None, Some(0), Some(0), Some(0)]);
    assert_has(outcome.text(), "`pytest | tail -3` (its pipe hides whether it passed)");
    assert_eq!(commands(&world).last(), Some(&"set -o pipefail; pytest | tail"));

    let mut world = World::new().file("package.json", json!({ "scripts": { "test": "jest" } }));
    assert_eq!(world.route(only("scout", json!({ "verify": ["npm test | tail"] }))).statuses(), ["complete"]);
}

#[test]
fn the_checks_of_a_step_that_is_not_done_are_reported_as_not_run() {
    let mut world = World::ungated().replies([say("Step: blocked which port?")]);
    let outcome = world.route(only("worker", json!({ "verify": ["./check"] })));
    assert!(outcome.run()["steps"][0]["checks"][0]["status"] == "not run" && commands(&world).is_empty());
}

#[test]
fn a_writer_that_changed_nothing_is_asked_once() {
    let mut idle = World::ungated().replies([write("README.md", "A project."), say("I created a.txt.")]);
    let outcome = idle.route(only("worker", json!({})));
    assert_eq!((outcome.statuses(), idle.asked.len()), (vec!["failed"], 3));
    assert_has(outcome.text(), "it changed no file");
    assert_has(idle.asked[2].last(), "no file has changed");

    let mut mended = World::ungated().replies([say("I created a.txt."), write("a.txt", "a")]);
    assert_eq!(mended.route(only("worker", json!({}))).statuses(), ["complete"]);
    assert_has(World::new().route(only("scout", json!({ "expectChanges": true }))).text(), "expectChanges is ignored");
}

#[test]
fn citations_are_held_against_the_tree_and_what_was_read_and_reach_the_next_step() {
    let answer = say("See src/a.rs:2, a.rs:1, `src/b.rs`, src/gone.rs:4, src/short.rs:90 and /etc/hosts.txt.");
    let files = World::new().file("src/a.rs", "1\n2").file("src/b.rs", "").file("src/short.rs", "1");
    let mut world = files.replies([call("read", json!({ "path": "src/a.rs" })), answer]);
    world.disk.files.retain(|path, _| !path.contains(".git"));
    let outcome = world.route(route("chain", &[step("look", "scout", &[]), step("next", "planner", &[])]));
    let marks = [
        "It cites files that do not exist: src/gone.rs\n",
        "It cites lines that do not exist: src/short.rs:90\n",
        "It cites files that it never looked at: src/b.rs\n",
    ];
    for mark in marks {
        assert_has(outcome.text(), mark);
        assert_has(world.asked[2].opening(), mark);
    }
}

#[test]
fn without_git_writers_take_turns_and_nothing_pretends_to_be_undone() {
    let mut world =
        World::ungated().script(|asked| if asked.turn() == 0 { write(&asked.task(), "x") } else { say("Done.") });
    let outcome = world.route(route("parallel", &[step("a", "worker", &[]), step("b", "worker", &[])]));
    assert_has(outcome.text(), "Writers took turns in the main tree, because git could not be run");
    assert_has(outcome.text(), "This run cannot be undone");
    assert_has(world.command("undo"), "was not undone, and nothing was changed");
    assert_has(world.command("diff"), "Some changes have no diff");
}

#[test]
fn a_writer_that_took_its_turn_is_checked_again_after_the_others() {
    let mut world = World::ungated();
    world.exit_codes = [0, 1].into();
    let outcome = world.route(route(
        "parallel",
        &[with(step("a", "worker", &[]), "verify", json!(["./check"])), step("b", "worker", &[])],
    ));
    assert_eq!(outcome.statuses(), ["failed", "complete"]);
}

#[test]
fn diff_and_undo_say_what_a_killed_pi_left_unrecorded() {
    let mut world = World::ungated().replies([bash("./slow")]);
    world.bash_takes_ms = 60_000;
    world.start_route(single("worker"));
    world.advance(1_000);
    assert_has(
        world.restarted().command("diff"),
        "only (worker) has not ended, so what its last call changed is not covered",
    );
}
