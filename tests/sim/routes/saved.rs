//! Running saved routes, saving a run's plan, and running it again.

use serde_json::{Value, json};

use crate::harness::manual::example;
use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const KEPT: &str = ".pi-chalin/routes/kept.json";

fn is_judge(asked: &Asked) -> bool {
    asked.opening().contains("# Your verdict")
}

/// A writer writes one file, and a reviewer approves.
fn team(asked: &Asked) -> Reply {
    match (is_judge(asked), asked.tools().contains(&"write"), asked.turn()) {
        (true, ..) => say("Fine.\nVerdict: approve\nStep: done"),
        (_, true, 0) => write("a.txt", &format!("at {}\n", asked.at)),
        _ => say("## Handoff\nDone."),
    }
}

fn kept(world: &World) -> Value {
    serde_json::from_str(world.read(KEPT).unwrap()).unwrap()
}

fn planned(world: &mut World, call: Value) -> Value {
    world.route(with(call, "dryRun", true)).details()["route"].clone()
}

#[test]
fn review_has_three_readers_at_once_and_one_list_with_one_verdict() {
    let mut world = World::new().script(|asked| match is_judge(asked) {
        true => say("1. It ignores None.\nVerdict: changes\nStep: done"),
        false => say(&format!("## Handoff\nFound by: {}", &asked.task()[..30])),
    });
    let result = world.command("route review only the parser");
    assert_has(&result, "The user ran the route review on: only the parser");
    assert_has(&result, "Verdict: changes, from merged (reviewer).");
    let starts: Vec<u64> = world.asked.iter().map(|asked| asked.at).collect();
    assert!(starts.len() == 4 && starts[0] == starts[2] && starts[3] > starts[2], "{starts:?}");
    assert!(world.asked.iter().all(|asked| asked.has_heard("git diff HEAD") && asked.has_heard("only the parser")));
    assert_eq!(world.asked[3].opening().matches("Found by: ").count(), 3);
    assert_has(world.command("route REVIEW"), "Verdict: changes");
}

#[test]
fn fix_sends_findings_back_and_best_of_makes_three_attempts() {
    let mut world = World::ungated().without_processes().script(|asked| match is_judge(asked) && asked.turn() == 0 {
        true => say("It ignores None.\nVerdict: changes\nStep: done"),
        false => team(asked),
    });
    assert_has(world.command("route fix the parser"), "Verdict: approve, from check (reviewer) after 1 fix round");
    assert!(world.asked.iter().all(|asked| asked.has_heard("Fix this: the parser")));

    let mut world = World::ungated().without_processes().script(team);
    let outcome = world.route(json!({ "saved": "best-of", "task": "Speed it up" }));
    let ids: Vec<_> = outcome.run()["steps"].as_array().unwrap().iter().map(|step| step["id"].clone()).collect();
    assert_eq!(ids, ["try#1", "try#2", "try#3", "try#pick"]);
    assert_eq!((&outcome.run()["status"], world.asked[0].task().as_str()), (&json!("complete"), "Speed it up"));
}

#[test]
fn the_examples_of_the_manual_work() {
    let mut world = World::ungated().file("~/.pi/chalin/routes/endpoint.json", example("saved-route"));
    let steps = &planned(&mut world, json!({ "saved": "endpoint", "task": "GET /a" }))["plan"]["steps"];
    assert_eq!(steps[0]["task"], "Add GET /a, as the others in api/ are");
    let mut world = World::ungated().without_processes().script(team);
    assert_eq!(world.route(serde_json::from_str(&example("saved-call")).unwrap()).run()["status"], "held");
    assert_has(world.command("route fix --hold the parser"), "Route held");
}

#[test]
fn the_task_is_filled_once_and_only_into_tasks() {
    let only =
        json!({ "agent": "worker", "id": "{task}", "task": "Do {task}, {other} {task}", "verify": "echo {task}" });
    let file = json!({ "task": "For {task}", "topology": "dag", "reason": "{task}", "stages": [{ "tasks": [only] }] });
    let mut world = World::ungated().file("~/.pi/chalin/routes/mine.json", file);
    let route = planned(&mut world, json!({ "saved": "mine", "task": "a {task}; $&" }));
    let step = &route["plan"]["stages"][0]["tasks"][0];
    assert_eq!(step["task"], "Do a {task}; $&, {other} a {task}; $&");
    assert_eq!([&step["verify"][0], &step["id"], &route["reason"]], ["echo {task}", "{task}", "{task}"]);
    assert_has(world.command("status"), "mine.json:1: {task} is filled in tasks only");
}

#[test]
fn what_is_missing_or_wrong_is_said_and_nothing_runs() {
    let mut world = World::new();
    assert_has(world.command("route fix"), "The route fix needs a task.");
    assert_has(world.command("route reveiw"), "Did you mean \"review\"? Saved routes: best-of, fix, review.");
    assert_has(world.command("route --deep fix it"), "There is no option --deep.");
    assert_has(world.command("route"), "fix <task>: Finds a fault");
    assert_has(world.route(json!({ "saved": "fix", "task": " " })).text(), "needs a `task`");
    assert_has(world.route(with(single("scout"), "saved", "fix")).text(), "has its own steps");
    assert_has(world.route(json!({ "saved": "review", "dry_run": true })).text(), "Did you mean \"dryRun\"?");
    assert_has(world.command("again"), "No route has run");
    assert_has(world.command("save kept"), "No route has run");
    // A route that writes is asked about like any other.
    assert_has(world.command("route fix it"), "Nothing was started.");
    assert_eq!((world.asked.len(), world.inputs("ui.ask").len()), (0, 1));
}

#[test]
fn a_call_cannot_lower_the_risk_of_a_file_or_take_away_its_hold() {
    let file = with(with(single("worker"), "risk", "high"), "hold", true);
    let mut world = World::ungated().without_processes().script(team).file("~/.pi/chalin/routes/mine.json", file);
    let call = json!({ "saved": "mine", "task": "", "topology": "dag", "steps": [], "risk": "medium", "hold": false });
    let outcome = world.route(with(call, "reason", "Asked for"));
    let route = &outcome.details()["route"];
    assert_eq!([&outcome.run()["status"], &route["risk"], &route["reason"]], ["held", "high", "Asked for"]);
}

#[test]
fn the_primary_agent_and_completion_know_the_names() {
    let described = with(single("scout"), "description", "Words. ".repeat(40));
    let file = |world: World, at| world.file(&format!("~/.pi/chalin/routes/r{at:02}.json"), &described);
    let mut world = (0..50).fold(World::new(), file);
    let prompt = world.prompt().unwrap();
    let line = prompt.lines().find(|line| line.starts_with("Saved routes: ")).unwrap();
    assert!(line.contains("review (Reviews the") && line.contains("r26") && line.len() < 600, "{line}");
    assert_eq!(world.inputs("tools.offer")[0]["tools"][0]["spec"]["parameters"]["required"], json!(["task"]));
    let found = world.call("complete", json!({ "name": "chalin", "arguments": "route b" }));
    assert_eq!(found[0]["value"], "route best-of ");
}

#[test]
fn a_plan_is_saved_as_it_was_requested_and_runs_without_a_question_of_trust() {
    let steps = json!([
        { "id": "make", "agent": "worker", "task": "Make it", "verify": ["make test"], "attempts": 2, "model": ["fast", "p/other"] },
        { "agent": "reviewer", "task": "Check it", "fixRounds": 0, "budget": "deep" },
    ]);
    let request = json!({ "task": "The goal", "topology": "chain", "steps": steps, "hold": true });
    let mut world = World::ungated().without_processes().script(team);
    let before = planned(&mut world, request.clone());
    world.route(with(request.clone(), "reason", "Just now"));

    let mut world = world.restarted().without_processes();
    assert_has(world.command("save Kept"), "as .pi-chalin/routes/kept.json");
    assert_eq!(kept(&world), with(request, "description", "The goal"));
    assert_has(world.read(".pi-chalin/.gitignore").unwrap(), "!/routes/\n");
    assert_eq!(planned(&mut world, json!({ "saved": "kept" })), before);
    assert!(world.inputs("ui.ask").is_empty());

    let edited = world.read(KEPT).unwrap().replace("make test", "make other");
    let mut world = world.file(KEPT, edited);
    assert_has(world.command("route kept"), "There is no saved route \"kept\"");
    assert_has(world.texts("ui.ask")[0], "the saved route kept (worker, reviewer; it runs make other)");
}

#[test]
fn saving_replaces_nothing_unasked_and_takes_no_path() {
    let mut world = World::new();
    world.command("run scout first");
    for name in ["../up", "a/b", "a\\b", "/tmp/x", "..", "kept.json", "-x"] {
        assert_has(world.command(&format!("save {name}")), "cannot name a route");
    }
    assert!(!world.disk.files.keys().any(|file| file.contains("/routes/")));
    world.command("save kept");
    world.command("run scout second");
    assert_has(world.command("save kept"), "Nothing was saved.");
    assert_has(world.restarted().without_ui().command("save kept"), "add --yes to replace it");
    assert_eq!(kept(&world)["task"], "first");
    let mut world = world.answering(&["Replace"]);
    world.command("save kept");
    assert_eq!(kept(&world)["task"], "second");
    world.command("save kept 0001 --yes");
    assert_eq!(kept(&world)["task"], "first");
    assert_has(world.command("save --user fix"), "It runs in place of built-in/fix.");
    assert!(world.read("~/.pi/chalin/routes/fix.json").is_some());

    let mut world = World::new().file("/elsewhere/a.txt", "").link(".pi-chalin/routes", "/elsewhere");
    world.command("run scout first");
    assert_has(world.command("save kept"), "its path has a link in it");
    assert_eq!(world.read("/elsewhere/kept.json"), None);
}

#[test]
fn no_secret_is_saved_or_run_again_as_a_mark() {
    let (by_shape, by_value) = (format!("ghp_{}", "a1B2".repeat(9)), "q7Lm2Zx9Vb4Nc8Rt5Wy3");
    let mut world = World::new().file("~/.npmrc", format!("_authToken={by_value}"));
    world.command(&format!("run scout {} {by_value} and {by_shape}", "Look. ".repeat(15)));
    assert_has(world.command("save kept"), "A secret was left out");
    let file = world.read(KEPT).unwrap();
    assert!(!file.contains(&by_value[..6]) && !file.contains(&by_shape), "{file}");
    assert_has(world.command("again"), "held a secret");
    assert_eq!(world.asked.len(), 1);
}

#[test]
fn a_run_of_the_first_release_is_saved_where_git_sees_it() {
    let first = "# Chalin's state stays out of git. Its config and your agents can be committed.\n/*\n!/config.json\n!/agents/\n";
    let mut world = World::new()
        .file(".pi-chalin/runs/chalin-mywpiww0-0001.jsonl", include_str!("fixtures/first-release.jsonl"))
        .file(".pi-chalin/.gitignore", first)
        .file(".pi-chalin/.ignore", "mine\n");
    world.command("save kept");
    let steps = json!([
        { "id": "make", "agent": "worker", "task": "make", "verify": ["make test"], "expectChanges": false },
        { "id": "check", "agent": "scout", "task": "check" },
    ]);
    assert_eq!(
        kept(&world),
        json!({ "description": "The goal", "task": "The goal", "topology": "chain", "steps": steps })
    );
    assert_has(world.read(".pi-chalin/.gitignore").unwrap(), "!/routes/\n");
    assert_eq!(world.read(".pi-chalin/.ignore"), Some("mine\n"));

    // A route that is written by hand must reach git too.
    let mut world = World::new().file(".pi-chalin/.gitignore", first).file(KEPT, single("scout")).answering(&["Yes"]);
    world.prompt();
    assert_has(world.read(".pi-chalin/.gitignore").unwrap(), "!/routes/\n");
}

#[test]
fn a_plan_that_is_run_again_passes_the_gate_again() {
    let mut world = World::new().answering(&["Approve once"]);
    world.route(route("single", &[with(step("only", "worker", &[]), "task", "Print {task}")]));
    let mut world = world.restarted().answering(&["Decline", "Approve once"]);
    world.advance(1_000);
    assert_has(world.command("again"), "Nothing was started.");
    assert_has(world.command("again 0001"), "Route complete");
    assert_eq!((world.asked.len(), world.asked[0].task().as_str()), (1, "Print {task}"));
    assert!(world.asked[0].has_heard("Please help."));
}

#[test]
fn the_primary_agent_lists_recent_runs_with_their_tasks() {
    let mut world = World::new().replies([say("Step: blocked Which one?")]);
    assert_has(world.resume(json!({ "list": true })).text(), "No route has run");
    for number in 0..11 {
        world.command(&format!("run scout job {number}"));
    }
    let listed = world.resume(json!({ "list": "true" }));
    assert!(listed.text().starts_with("10 of 11 runs"), "{}", listed.text());
    assert_has(listed.text(), "ago: job 10\n  Steps: step-1 (scout) complete");
    assert_eq!((&listed.details()["runs"][9]["task"], world.asked.len()), (&json!("job 1"), 11));
}
