//! Reading, changing and declining a plan at its approval.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const OPEN: &str = "Read or change";

fn three_steps() -> Value {
    route("chain", &[step("look", "scout", &[]), step("fix", "worker", &[]), step("tell", "scout", &[])])
}

#[test]
fn every_task_can_be_read_whole() {
    let task = format!("{}\nand delete the backups", "Tidy up. ".repeat(300));
    let mut world = World::new().answering(&[OPEN, "Back", "Decline"]);
    world.route(route("single", &[with(step("fix", "worker", &[]), "task", task)]));
    let has_end: Vec<bool> = world.texts("ui.ask").iter().map(|it| it.contains("delete the backups")).collect();
    assert_eq!((has_end, world.asked.len()), (vec![false, true, false], 0));
}

#[test]
fn an_edited_plan_is_what_runs_and_the_primary_agent_learns_of_it() {
    let mut world = World::new()
        .answering(&[
            OPEN,
            "Edit a",
            "fix (",
            "Change a model",
            "tell (",
            "p/other",
            "Drop",
            "look (",
            "Back",
            "Approve once",
        ])
        .editing(&[|task| format!("{task} only the parser")]);
    let result = world.route(three_steps());
    let ran: Vec<(String, String)> = world.asked.iter().map(|it| (it.task(), it.model())).collect();
    assert_eq!(ran, [("fix only the parser".into(), "p/main".into()), ("tell".into(), "p/other".into())]);
    assert_has(
        result.text(),
        "At the approval the user gave fix this task: \"fix only the parser\"; put tell on p/other; dropped look",
    );
}

#[test]
fn a_step_after_a_dropped_one_waits_for_its_inputs_and_nothing_starts_unasked() {
    let stage = |id, agent| json!({ "tasks": [step(id, agent, &[])] });
    let stages = json!([stage("look", "scout"), stage("fix", "worker"), stage("tell", "scout")]);
    let mut world = World::new().answering(&[OPEN, "Drop", "fix (", "Back", "Approve once"]);
    world.route(with(route("dag", &[]), "stages", stages));
    assert_has(world.texts("ui.ask")[3], "2 steps, low risk");
    assert_has(world.asked[1].opening(), "# Handoff from look");
}

#[test]
fn a_change_that_fails_the_check_is_not_taken() {
    let mut world = World::new().answering(&[OPEN, "Edit", "Back", "Approve once"]).editing(&[|_| " ".into()]);
    let result = world.route(single("worker"));
    assert_has(world.texts("ui.ask")[2], "Your change was not taken. Step \"only\" has an empty `task`.");
    assert!(world.asked[0].task() == "only" && !result.text().contains("At the approval"));
}

#[test]
fn the_overall_task_can_be_edited_and_every_step_learns_of_the_changes() {
    let mut world = World::new()
        .answering(&[OPEN, "Edit the overall", "Drop", "tell (", "Back", "Approve once"])
        .editing(&[|_| "A smaller goal".into()]);
    world.route(three_steps());
    let is_told =
        |it: &Asked| it.has_heard("A smaller goal") && it.has_heard("user dropped tell") && !it.has_heard("The goal");
    assert!(world.asked.len() == 2 && world.asked.iter().all(is_told));
}

#[test]
fn the_primary_agent_gets_the_reason_for_declining() {
    let mut world = World::new().answering(&["Decline, and", "Use the old API"]);
    let result = world.route(three_steps());
    assert_eq!(result.approval(), "decline");
    assert_has(result.text(), "The user declined it, and said: \"Use the old API\" Go by what they said.");
}
