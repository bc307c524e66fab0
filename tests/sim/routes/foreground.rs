//! What the user can do while the primary agent waits for a route.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

fn slow() -> World {
    World::new().script(|_| say("Found it.").after(10_000))
}

fn send(world: &mut World, text: &str, is_follow_up: bool) {
    let call = world.start("input", json!({ "text": text, "isFollowUp": is_follow_up }));
    assert_eq!(world.finish(call)["handled"], false);
}

#[test]
fn typed_text_reaches_the_steps_at_work_and_those_after_them() {
    let mut world = slow();
    let steps = [step("a", "scout", &[]), step("b", "scout", &[]), step("c", "scout", &["a", "b"])];
    let running = world.start_route(route("dag", &steps));
    world.advance(1_000);
    send(&mut world, "Leave the tests alone", false);
    send(&mut world, "Then release it", true);
    send(&mut world, "/skill:release", false);
    let result = Outcome(world.finish(running));
    assert_has(world.texts("ui.show").join("\n"), "Passed on to a (scout), b (scout).");
    let told: Vec<String> = world.asked.iter().filter(|it| it.has_heard("Leave the tests")).map(Asked::task).collect();
    assert_eq!(told, ["a", "b", "c"]);
    assert!(!world.asked.iter().any(|asked| asked.has_heard("release")));
    assert_has(
        result.text(),
        "Passed on to a, b during the run, so a message with the same words is not a new request: The user says: Leave the tests alone",
    );
}

#[test]
fn a_run_that_is_sent_to_the_background_goes_on_unbroken_and_reports_once() {
    let mut world = slow();
    let running = world.start_route(single("scout"));
    world.advance(1_000);
    let command = world.start("command", json!({ "name": "chalin", "arguments": "background" }));
    world.finish(command);
    world.advance(1_000);
    assert_has(world.inputs("calls.detach")[0]["result"]["text"].as_str().unwrap(), "The user has sent run chalin-");
    assert!(world.offered_tools().contains(&"chalin_control"));
    send(&mut world, "Something else", false);
    world.finish(running);
    assert_eq!((world.asked.len(), world.texts("session.post").len()), (1, 1));
    assert_has(world.texts("session.post")[0], "Found it.");
    assert_has(world.command("background"), "No such run is in the foreground.");
}

#[test]
fn a_host_that_cannot_detach_a_call_gets_the_result_as_usual() {
    let mut world = slow();
    world.services = Box::new(|port, _| (port == "calls.detach").then(|| (0, Err(("unsupported", "no".into())))));
    let running = world.start_route(single("scout"));
    world.advance(1_000);
    let command = world.start("command", json!({ "name": "chalin", "arguments": "background" }));
    world.finish(command);
    assert_has(Outcome(world.finish(running)).text(), "Found it.");
    assert!(world.texts("session.post").is_empty());
}
