use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

fn begin(world: &mut World, request: Value) -> Outcome {
    let call = world.start_route(with(request, "background", true));
    Outcome(world.finish(call))
}

fn control(world: &mut World, arguments: Value) -> String {
    let call = world.start("tool", json!({ "name": "chalin_control", "arguments": arguments }));
    Outcome(world.finish(call)).text().into()
}

fn settle(world: &mut World, has_unanswered: bool) -> Value {
    let call = world.start("settling", json!({ "completed": true, "hasUnanswered": has_unanswered }));
    world.finish(call)
}

fn deliveries(world: &World) -> Vec<&str> {
    world.inputs("session.post").iter().map(|post| post["delivery"].as_str().unwrap()).collect()
}

#[test]
fn the_id_comes_at_once_and_the_result_once() {
    let mut world = World::new().replies([say("Found it.").after(60_000)]);
    let begun = begin(&mut world, single("scout"));
    assert_eq!((world.now(), &begun.run()["status"]), (0, &json!("running")));
    assert!(world.offered_tools().contains(&"chalin_control"));
    world.advance(1_000);
    assert_has(control(&mut world, json!({ "action": "status" })), "only (scout): running");
    world.advance(60_000);
    assert_eq!(deliveries(&world), ["followUp"]);
    assert_has(world.texts("session.post")[0], "Found it.");
    assert_eq!(world.prompt_edits()["notice"], Value::Null);
    assert_eq!(world.restarted().prompt_edits()["notice"], Value::Null);
}

#[test]
fn a_busy_agent_gets_another_turn_only_for_a_result_that_it_has_not_seen() {
    for has_unanswered in [true, false] {
        let mut world = World::new();
        world.session.is_busy = true;
        begin(&mut world, single("scout"));
        world.advance(1_000);
        assert_eq!(deliveries(&world), ["quiet"]);
        assert_eq!([settle(&mut world, has_unanswered), settle(&mut world, true)], [has_unanswered, false]);
    }
}

#[test]
fn a_pi_without_a_ui_waits_for_it() {
    let mut world = World::new().without_ui().replies([say("Found it.").after(60_000)]);
    world.session.is_busy = true;
    begin(&mut world, single("scout"));
    assert_eq!((settle(&mut world, false), world.now()), (json!(true), 60_000));
}

#[test]
fn a_result_that_a_dying_pi_never_posted_comes_with_the_next_prompt() {
    let mut first = World::new().replies([say("Found it.")]);
    first.disk.moments = Some(Vec::new());
    begin(&mut first, single("scout"));
    first.advance(1_000);
    let mut world = first.restarted();
    world.disk.files = first.disk.moments.unwrap().pop().unwrap();
    assert_has(world.prompt_edits()["notice"]["content"].as_str().unwrap(), "Found it.");
    assert_eq!(world.restarted().prompt_edits()["notice"], Value::Null);
}

#[test]
fn a_writer_that_can_have_no_worktree_stays_in_the_foreground() {
    let outcome = begin(&mut World::ungated(), single("worker"));
    assert_eq!(outcome.statuses(), ["complete"]);
    assert_has(
        outcome.text(),
        "It does not run in the background, where writers need worktrees, because git could not be run",
    );
}

#[test]
fn stopping_one_run_leaves_the_other_and_wakes_nobody() {
    let mut world = World::new().script(|_| say("Found it.").after(60_000));
    let ids = [(); 2].map(|()| begin(&mut world, single("scout")).run()["id"].as_str().unwrap().to_owned());
    assert_eq!(world.command(&format!("stop {}", ids[0])).lines().next(), Some("Paused 1 run."));
    world.advance(100_000);
    assert_eq!(deliveries(&world), ["quiet", "followUp"]);
    assert_has(world.prompt_edits()["notice"]["content"].as_str().unwrap(), &format!("Run {} was paused", ids[0]));
    assert_has(world.command("resume"), "is in the background");
    world.advance(100_000);
    assert_eq!(deliveries(&world), ["quiet", "followUp", "followUp"]);
}

#[test]
fn steering_comes_before_the_next_call_and_before_the_end() {
    for thinking_of in [write("a.txt", "a"), say("All done.")] {
        let mut world = World::ungated().replies([thinking_of.after(5_000)]);
        let call = world.start_route(route("chain", &[step("fix it", "worker", &[]), step("check", "reviewer", &[])]));
        world.advance(1_000);
        assert_has(world.command("steer \"fix it\" Leave a.txt alone"), "fix it (worker) hears it");
        assert_has(world.command("steer reviewer Mind the docs"), "check (reviewer) hears it");
        assert_has(world.command("steer chek x"), "Did you mean \"check\"?");
        assert_eq!((Outcome(world.finish(call)).statuses(), world.read("a.txt")), (vec!["complete"; 2], None));
        assert_has(world.asked[1].last(), "The user says: Leave a.txt alone");
        assert_has(world.asked[2].last(), "Mind the docs");
    }
}

#[test]
fn steering_that_was_not_heard_survives_a_crash() {
    let mut first = World::new().replies([say("").never()]);
    begin(&mut first, single("scout"));
    first.advance(100);
    control(&mut first, json!({ "action": "steer", "step": "only", "text": "Look in lib/" }));
    let mut world = first.restarted();
    world.resume(json!({ "background": false }));
    assert_has(world.asked[0].last(), "The primary agent says: Look in lib/");
}

#[test]
fn a_command_leaves_the_terminal_free_for_steering() {
    let mut world = World::new().replies([say("Found.").after(5_000)]);
    world.facts["commandsHoldInput"] = true.into();
    assert_eq!((world.command("run scout look"), world.now()), (String::new(), 0));
    assert_has(world.command("steer scout in lib/"), "hears it");
    world.advance(10_000);
    assert_eq!(deliveries(&world), ["quiet"]);
    assert_has(world.texts("session.post")[0], "The user ran the agent scout on: look\n\nRoute complete");
}

#[test]
fn a_run_that_shows_as_ended_is_not_taken_for_another_pis_while_its_result_is_posted() {
    let mut world = World::new().replies([say("Step: unfinished The file is missing."), say("Found it.")]);
    world.services = Box::new(|port, _| (port == "session.post").then_some((5_000, Ok(Value::Null))));
    begin(&mut world, single("scout"));
    world.advance(1_000);
    assert_eq!(deliveries(&world).len(), 1);
    assert_eq!(world.resume(json!({ "background": false })).statuses(), ["complete"]);
}
