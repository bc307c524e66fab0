//! Going on with a step that has ended.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

fn going_on(agent: &str, name: &str) -> Value {
    route("single", &[with(step("more", agent, &[]), "continues", name)])
}

#[test]
fn the_conversation_goes_on_with_its_prefix_as_it_was() {
    let mut first = World::new().replies([call("read", json!({ "path": "README.md" })), say("It is a project.")]);
    first.route(single("scout"));
    let mut world = first.restarted();
    world.advance(1_000);
    assert_eq!(world.route(going_on("scout", "only")).statuses(), ["complete"]);
    world.advance(1_000);
    world.route(going_on("scout", "more"));
    for (before, after) in [(&first.asked[1], &world.asked[0]), (&world.asked[0], &world.asked[1])] {
        for field in ["systemPrompt", "tools", "cacheKey"] {
            assert_eq!(before.input[field], after.input[field]);
        }
        assert_eq!(before.messages(), &after.messages()[..after.messages().len() - 2]);
        assert!(after.last().ends_with("# Your task\n\nmore\n\n") && !after.last().contains("Use tabs."));
    }
}

#[test]
fn a_name_means_the_latest_run_that_has_it_unless_it_names_the_run() {
    let mut world = World::new();
    let mut ids = Vec::new();
    for task in ["first", "second"] {
        let result = world.route(route("single", &[with(step("only", "scout", &[]), "task", task)]));
        ids.push(result.run()["id"].as_str().unwrap().to_owned());
        world.advance(1_000);
    }
    for (name, task) in [("only".to_owned(), "second"), (format!("{}/only", ids[0]), "first")] {
        world.route(going_on("scout", &name));
        assert_eq!(world.asked.last().unwrap().task(), task);
        world.advance(1_000);
    }
}

#[test]
fn an_older_step_does_not_stand_in_for_one_of_a_run_that_cannot_be_read() {
    let mut world = World::new();
    world.route(single("scout"));
    world.advance(1_000);
    let journal = world.route(single("scout")).run()["logsPath"].as_str().unwrap().to_owned();
    let newer = world.read(&journal).unwrap().replacen("\"version\":1", "\"version\":2", 1);
    let mut world = world.file(&journal, newer);
    assert_has(world.route(going_on("scout", "only")).text(), "cannot be read, because a newer Chalin wrote it");
    assert_eq!(world.asked.len(), 2);
}

#[test]
fn what_cannot_be_continued_is_refused_with_the_cause() {
    let mut world = World::new().replies([say("Step: unfinished no luck")]);
    world.route(route("chain", &[step("a", "scout", &[]), step("b", "scout", &[])]));
    let within = route("chain", &[step("a", "scout", &[]), with(step("c", "scout", &[]), "continues", "a")]);
    for (request, cause) in [
        (going_on("scout", "z"), "No earlier run has a step \"z\". Run chalin-"),
        (going_on("scout", "b"), "has had no conversation"),
        (going_on("scout", "scout"), "Several steps fit"),
        (going_on("worker", "a"), "whose agent is built-in/scout"),
        (within, "takes a step of an earlier run"),
    ] {
        assert_has(world.route(request).text(), cause);
    }
    assert_eq!(world.asked.len(), 1);
}

#[test]
fn a_call_that_never_ran_gets_a_result() {
    let mut world = World::ungated().replies([(); 3].map(|()| bash("make").cut_off()));
    assert_eq!(world.route(single("worker")).statuses(), ["failed"]);
    world.route(going_on("worker", "only"));
    let roles: Vec<&Value> = world.asked[3].messages().iter().rev().take(3).map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "toolResult", "assistant"]);
}

#[test]
fn a_step_that_is_at_work_or_waits_for_a_resume_is_not_forked() {
    let mut world = World::ungated().replies([bash("sleep 100")]);
    world.bash_takes_ms = 100_000;
    let running = world.start_route(single("worker"));
    world.advance(1_000);
    let too_early = world.start_route(going_on("worker", "only"));
    assert_has(Outcome(world.finish(too_early)).text(), "has not ended");
    world.cancel(running);
    world.finish(running);
    assert_has(world.command("steer only go on"), "is paused, and not finished. Resume that run");
    assert_eq!(world.asked.len(), 1);
}

#[test]
fn the_new_task_stays_when_the_window_fills() {
    let mut world = World::ungated().script(|asked| match asked.turn() {
        _ if asked.last().contains("Write the notes") => error("400 No"),
        _ if !asked.has_heard("Handle None") || asked.has_heard("left out to fit") => say("Done."),
        turn => bash(&format!("echo {turn}")),
    });
    world.models["current"]["contextWindow"] = 16_000.into();
    world.bash_output = "word ".repeat(1_500);
    world.route(single("worker"));
    world.command("steer only Handle None");
    let opening = world.asked.last().unwrap().opening();
    assert!(opening.contains("left out to fit") && opening.ends_with("# Your task\n\nHandle None\n\n"), "{opening}");
}

#[test]
fn steering_a_finished_step_passes_the_gate_and_keeps_its_checks() {
    let mut world = World::new().answering(&["Approve once", "Decline", "Approve once"]);
    world.route(route("single", &[with(step("fix", "worker", &[]), "verify", json!(["npm test"]))]));
    world.advance(1_000);
    assert_has(world.command("steer fix also handle None"), "Nothing was started.");
    assert_has(world.texts("ui.ask")[1], "continues chalin-");
    world.command("steer worker also handle None");
    let asked = world.asked.last().unwrap();
    assert!(
        asked.has_heard("Did fix.") && asked.last().contains("also handle None") && asked.last().contains("npm test")
    );
    assert_has(world.texts("session.post")[0], "The user had fix (worker) of run");
}
