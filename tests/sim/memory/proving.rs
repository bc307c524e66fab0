//! Steps prove the records whose files have changed, and recalls are counted.

use serde_json::json;

use super::records::id;
use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const FACT: &str = "The goal is checked hourly";

/// A world with a record whose file has changed, and that record's id.
fn with_stale_record() -> (World, String) {
    let mut world = World::new().file("src/goal.rs", "old").file("other.rs", "x");
    let record = world.remember_with(FACT, json!({ "evidence": "src/goal.rs" }));
    (world.file("src/goal.rs", "new"), id(&record).into())
}

/// Has the agent read a file and declare these lines. Gives the route's report.
fn declare(world: World, agent: &str, file: &str, lines: &str) -> (World, String) {
    let answer = format!("## Handoff\nDone.\n## Memory Candidates\n{lines}\nStep: done");
    let mut world = world.replies([call("read", json!({ "path": file })), say(&answer)]);
    let report = world.route(single(agent)).text().to_owned();
    (world, report)
}

fn is_stale(world: &mut World) -> bool {
    world.command("memory").contains("Their files have changed")
}

#[test]
fn a_step_that_read_the_file_confirms_corrects_or_retires_the_record() {
    let (world, id) = with_stale_record();
    let (mut world, report) = declare(world, "scout", "src/goal.rs", &format!("- **confirm** `{id}`: it is so"));
    assert_has(world.asked[0].opening(), "- retire <id>");
    assert_has(report, &format!("Confirmed {id} against src/goal.rs."));
    assert!(!is_stale(&mut world) && !world.command("memory").contains("pending"));
    world.route(single("scout"));
    assert!(!world.asked.last().unwrap().has_heard("- retire <id>"));

    let line = format!("- correct {id}: The goal is checked daily");
    let (mut world, _) = declare(with_stale_record().0, "scout", "src/goal.rs", &line);
    assert_eq!((world.found("goal"), is_stale(&mut world)), (vec!["The goal is checked daily".into()], false));

    let (mut world, _) = declare(with_stale_record().0, "scout", "src/goal.rs", &format!("- retire {id}: no timer"));
    assert!(world.found("goal").is_empty());
    assert_has(world.command(&format!("memory history {id}")), "no longer holds. no timer");
    world.command(&format!("memory approve {id}"));
    assert_eq!(world.found("goal"), [FACT]);
}

#[test]
fn nothing_changes_without_reading_or_without_one_declaration() {
    let id = with_stale_record().1;
    for (file, lines) in [
        ("other.rs", format!("- confirm {id}")),
        ("other.rs", format!("- retire {id}: gone")),
        ("other.rs", format!("- correct {id}: The goal is gone, see other.rs")),
        ("src/goal.rs", format!("I think that {id} holds.")),
        ("src/goal.rs", format!("- confirm {id}\n- retire {id}: <why>")),
    ] {
        let (mut world, _) = declare(with_stale_record().0, "scout", file, &lines);
        assert_eq!((world.found("goal"), is_stale(&mut world)), (vec![FACT.into()], true), "{lines}");
        assert_has(world.command("memory history"), "1 event");
    }
}

#[test]
fn a_version_that_came_after_the_step_began_is_not_confirmed() {
    let (world, id) = with_stale_record();
    let answer = say(&format!("Done.\n## Memory Candidates\n- confirm {id}"));
    let mut world = world.replies([call("read", json!({ "path": "src/goal.rs" })), answer.after(1_000)]);
    let route = world.start_route(single("scout"));
    world.advance(500);
    world = world.file("src/goal.rs", "newer");
    world.finish(route);
    assert!(is_stale(&mut world));
}

#[test]
fn a_step_without_the_right_and_a_record_of_the_users_wait_for_review() {
    let (world, id) = with_stale_record();
    let retire = format!("- retire {id}: no timer");
    let (world, report) = declare(world, "planner", "src/goal.rs", &retire);
    assert_has(report, "waits for the user's review, because the step may not write to memory");
    let (mut world, _) = declare(world, "planner", "src/goal.rs", &retire);
    assert_has(world.command("memory"), "planner: Read src/goal.rs, and found that it no longer holds. no timer");
    assert_has(world.command("memory history"), "2 events");

    let (world, _) = declare(world, "planner", "src/goal.rs", &format!("- correct {id}: The goal is checked daily"));
    let (mut world, _) = declare(world, "planner", "src/goal.rs", &format!("- correct {id}: It runs each day"));
    assert_has(world.command("memory"), "1 pending");
    assert_eq!(world.found("goal"), [FACT]);

    world.command(&format!("memory approve {id}"));
    let (mut world, report) = declare(world.file("src/goal.rs", "newer"), "scout", "src/goal.rs", &retire);
    assert_has(report, "because the user wrote or must review it");
    assert_eq!(world.found("goal"), [FACT]);
}

#[test]
fn recalls_are_counted_and_records_that_had_their_chance_are_offered_for_removal() {
    let mut world = World::new().without_ui();
    world.remember(FACT);
    world.remember("Invoices are numbered by year");
    let kept = world.remember("Backups go to tape");
    world.recalled("when is the goal checked?");
    world.route(single("scout"));
    world.command("memory invoices");
    assert_has(world.command("memory goal"), "recalled 2 times");
    world.advance(31 * 86_400_000);
    assert_has(world.command("memory prune --yes"), "0 unused records");
    (0..8).for_each(|_| drop(world.found("goal")));
    world.remember("Fonts are bundled");
    assert_has(world.command("memory unused"), "2 unused records");
    world.command(&format!("memory approve {}", id(&kept)));
    assert_has(world.command("memory prune"), "must be confirmed");
    assert_has(world.command("memory prune --yes"), "Deleted 1 record.");
    assert_eq!(world.found("invoices backups fonts goal").len(), 3);
    assert!(world.found("invoices").is_empty());
}
