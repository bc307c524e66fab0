//! What scripts and other extensions learn of a run.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

/// Each event on one line: its channel, its step, and its status or verdict.
fn told(world: &World) -> Vec<String> {
    let line = |event: &Value| {
        let data = &event["data"];
        let outcome = if data["stepId"].is_null() { &data["status"] } else { &data["verdict"] };
        let words = [&event["channel"], &data["step"]["id"], &data["stepId"], &data["step"]["status"], outcome];
        words.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").replace("chalin:", "")
    };
    world.inputs("events.emit").into_iter().map(line).collect()
}

#[test]
fn a_fix_round_is_announced_in_order_and_the_end_is_what_a_script_gets() {
    let mut world = World::ungated().without_processes().replies([
        write("a.txt", "1"),
        say("Wrote it."),
        say("It ignores None.\nVerdict: changes"),
        write("a.txt", "2"),
        say("Fixed it."),
        say("Verdict: approve"),
    ]);
    let outcome = world.route(route("chain", &[step("fix", "worker", &[]), step("check", "reviewer", &[])]));
    let round = ["step-started fix", "step-ended fix complete", "step-started check", "step-ended check complete"];
    let expected: [&[&str]; 5] = [
        &["run-started"],
        &round,
        &["verdict check changes"],
        &round,
        &["verdict check approve", "run-ended complete"],
    ];
    assert_eq!(told(&world), expected.concat());

    let events = world.inputs("events.emit");
    assert_has(events[5]["data"]["findings"].as_str().unwrap(), "It ignores None.");
    assert!(events.iter().all(|event| event["data"]["runId"] == outcome.run()["id"]));
    let output = &outcome.0["structuredContent"];
    assert_eq!(with(events.last().unwrap()["data"].clone(), "report", outcome.text()), *output);
    assert_eq!(
        [&output["verdict"], &output["changedFiles"], &output["steps"][0]["answer"]],
        [&json!("approve"), &json!(["a.txt"]), &json!("Fixed it.")]
    );
}

#[test]
fn a_resume_announces_only_what_happens_from_then_on() {
    let steps = ["a", "b", "c"].map(|id| step(id, "scout", &[]));
    let mut world = World::ungated().replies([say("Done."), error("400 Bad request")]);
    world.route(route("chain", &steps));
    assert_eq!(told(&world)[4..], ["step-ended b failed", "step-ended c skipped", "run-ended failed"]);

    let mut later = world.restarted();
    assert_eq!(later.resume(json!({})).0["structuredContent"]["status"], "complete");
    assert_eq!(told(&later)[..3], ["run-started", "step-started b", "step-ended b complete"]);
    assert_eq!(later.inputs("events.emit")[0]["data"]["resumed"], true);
}

#[test]
fn no_event_has_a_secret_and_a_host_without_the_port_loses_nothing() {
    const KEY: &str = "sk-test-1234567890abcdef";
    let mut world = World::ungated().replies([say(&format!("Found API_KEY={KEY}"))]);
    world.services = Box::new(|port, _| (port == "events.emit").then(|| (0, Err(("unsupported", port.into())))));
    let request = route("single", &[with(step("a", "scout", &[]), "task", format!("Try API_KEY={KEY}"))]);
    assert_eq!(world.route(with(request, "task", format!("Use API_KEY={KEY}"))).statuses(), ["complete"]);
    let events = json!(world.inputs("events.emit")).to_string();
    assert!(events.contains("Found API_KEY=") && !events.contains(KEY), "{events}");
}

#[test]
fn what_does_not_run_is_not_announced_and_a_script_is_told_why() {
    let mut world = World::new().answering(&["Decline"]);
    let outcomes =
        [world.route(single("worker")), world.route(with(single("scout"), "dryRun", true)), world.resume(json!({}))];
    for outcome in outcomes {
        let output = &outcome.0["structuredContent"];
        assert_eq!([&output["status"], &output["runId"]], [&json!("not-run"), &Value::Null]);
        assert_eq!(output["report"], outcome.text());
    }
    // Pi rejects the script's call only if an error has no output.
    assert_eq!(world.route(single("nobody")).0.get("structuredContent"), None);
    assert!(told(&world).is_empty());
}
