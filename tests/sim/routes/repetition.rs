//! A step that repeats itself, and one that waits.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

#[test]
fn a_step_that_repeats_itself_is_warned_and_then_stopped() {
    let mut world = World::new().script(|asked| call("ls", json!({ "limit": asked.turn() % 2 })));
    let outcome = world.route(single("scout"));
    assert_has(outcome.text(), "failed: it used one call 5 times with the same result");
    assert_eq!(world.asked.iter().filter(|asked| asked.last().contains("the same call several times")).count(), 1);
    assert_eq!(world.inputs("tools.run").len(), 10);

    let edit_and_test = (0..8).flat_map(|round| [write("a.txt", &round.to_string()), bash("make test")]);
    let mut world = World::ungated().replies(edit_and_test);
    assert_eq!(world.route(single("worker")).statuses(), ["complete"]);
    assert!(!world.asked.last().unwrap().has_heard("the same call"));
}

#[test]
fn waiting_is_not_looping() {
    let in_turns = vec![bash("sleep 2"), call("read", json!({ "path": "README.md" }))];
    for (round, times) in [(vec![bash("sleep 2; cat job.log")], 60), (in_turns, 60), (vec![bash("./wait-a-bit")], 8)] {
        let mut world = World::ungated().replies(vec![round; times].concat());
        world.bash_takes_ms = 2_000;
        assert_eq!(world.route(single("worker")).statuses(), ["complete"]);
        assert!(!world.asked.last().unwrap().has_heard("the same call"));
    }
}

#[test]
fn a_wait_that_never_ends_is_stopped_too() {
    for (command, takes_ms, calls) in [("sleep 60; cat log", 60_000, 15), ("make test", 5_000, 17), ("sleep 0", 1, 5)] {
        let mut world = World::ungated().script(move |_| bash(command));
        world.bash_takes_ms = takes_ms;
        assert_eq!(
            (world.route(single("worker")).statuses(), world.inputs("tools.run").len()),
            (vec!["failed"], calls)
        );
    }
}
