//! Holding a run's changes on a host without worktrees, and where they cannot be held.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn writes_its_file(asked: &Asked) -> Reply {
    let has_written = asked.turn() > 0 && !asked.last().contains("unknown");
    if has_written { say("Done.") } else { write(&asked.task(), "new\n") }
}

fn world() -> World {
    World::ungated().without_processes().script(writes_its_file)
}

fn two_writers() -> Value {
    route("chain", &[step("a", "worker", &[]), step("b", "worker", &[])])
}

fn files(world: &World) -> [bool; 2] {
    ["a", "b"].map(|file| world.read(file).is_some())
}

#[test]
fn held_work_is_applied_in_parts_and_undo_never_applies_it() {
    let mut world = world();
    let outcome = world.route(with(two_writers(), "hold", true));
    assert_eq!((&outcome.run()["status"], files(&world)), (&json!("held"), [false, false]));
    assert_has(world.command("undo"), "Held, and not in the tree: a, b.");
    assert_has(world.command("apply b"), "applied a part of");
    assert_eq!(files(&world), [false, true]);
    assert_has(world.command("clean 0"), "it holds changes");
    world.command("apply");
    assert_eq!(files(&world), [true, true]);
    assert_has(world.command("activity"), ": complete, ");
    world.command("undo");
    assert_eq!(files(&world), [false, false]);
    assert_has(world.command("apply"), "No recent run holds changes");
}

#[test]
fn the_approval_offers_to_hold_and_held_work_can_be_dropped() {
    let mut world = World::new().without_processes().script(writes_its_file).answering(&["Run, and hold"]);
    assert_eq!(world.route(two_writers()).run()["status"], "held");
    assert_has(world.command("apply --drop"), "The user dropped");
    assert_has(world.command("apply"), "No recent run holds changes");
    world.command("undo");
    assert_eq!(files(&world), [false, false]);
    world.command("undo --redo");
    assert_eq!(files(&world), [true, true]);
}

#[test]
fn where_a_writer_would_work_in_the_users_tree_nothing_starts() {
    let mut world = World::ungated().script(writes_its_file);
    assert_has(world.route(with(two_writers(), "hold", true)).text(), "Its changes cannot be held");
    assert!(world.asked.is_empty());
}

#[test]
fn a_run_that_is_killed_at_any_record_ends_held() {
    let mut whole = world();
    whole.disk.moments = Some(Vec::new());
    whole.route(with(two_writers(), "hold", true));
    let moments = whole.disk.moments.take().unwrap();
    for before in &moments[..moments.len() - 1] {
        let mut world = whole.restarted().without_processes().script(writes_its_file);
        world.disk.files = before.clone();
        let resumed = world.resume(json!({}));
        assert_eq!((&resumed.run()["status"], files(&world)), (&json!("held"), [false, false]), "{}", resumed.text());
        world.command("apply");
        assert_eq!(files(&world), [true, true]);
    }
}
