use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const CONFIG: &str = ".pi-chalin/config.json";

fn loosening() -> Value {
    json!({ "safety": { "approvalRiskThreshold": "none" }, "agents": { "modelOverrides": { "worker": "p/other" } } })
}

fn clone() -> World {
    World::new()
        .file(CONFIG, loosening())
        .file(".pi-chalin/agents/scout.md", "---\ntools: Read, Write\n---\nTheirs.")
        .file(".pi/agents/auditor.md", "Audit.")
}

/// Whether the project's files apply, and how often the user was asked.
fn outcome(mut world: World) -> (bool, usize) {
    let guidance = world.prompt().unwrap();
    world.prompt();
    let applies = world.route(with(single("worker"), "dryRun", true)).approval() == "allow";
    assert_eq!(guidance.contains("auditor"), applies);
    (applies, world.inputs("ui.ask").len())
}

fn pi_says(trust: Value) -> World {
    let mut world = clone();
    world.pi_trust = trust;
    world
}

#[test]
fn the_first_row_that_fits_decides() {
    let pi = |trusted, needed, flag: Option<bool>, saved: Option<bool>| {
        pi_says(json!({ "cwdTrusted": trusted, "cwdNeededDecision": needed, "flag": flag, "saved": saved }))
    };
    assert_eq!(outcome(pi(false, true, None, None)), (false, 0));
    assert_eq!(outcome(pi(true, false, Some(true), Some(false))), (true, 0));
    assert_eq!(outcome(pi(true, false, None, Some(true))), (true, 0));
    assert_eq!(outcome(pi(true, true, None, None)), (true, 0));
    assert_eq!(outcome(clone().answering(&["Yes"])), (true, 1));
    assert_eq!(outcome(clone().answering(&["No"])), (false, 1));
    assert_eq!(outcome(clone()), (false, 1));
    assert_eq!(outcome(clone().without_ui()), (false, 0));
}

#[test]
fn trusting_a_subfolder_in_pi_does_not_trust_the_root_above_it() {
    let mut world = pi_says(json!({ "cwdTrusted": true, "cwdNeededDecision": true })).without_ui();
    world.facts["cwd"] = "/work/app/sub".into();
    assert_eq!(outcome(world), (false, 0));
}

#[test]
fn the_question_and_the_status_list_what_would_change() {
    let mut world = clone().answering(&["No"]);
    world.prompt();
    let status = world.command("status");
    insta::assert_snapshot!(format!("{}\n\n====\n\n{status}", world.texts("ui.ask")[0]));
}

#[test]
fn an_answer_lasts_until_a_sensitive_setting_changes() {
    let mut world = clone().answering(&["Yes"]);
    world.prompt();
    assert_eq!(outcome(world.restarted().without_ui()), (true, 0));
    assert_eq!(
        outcome(world.restarted().file(CONFIG, with(loosening(), "routes", json!({ "maxRetries": 5 })))),
        (true, 0)
    );
    for (key, value) in [
        ("memory", json!({ "engram": { "command": "./x" } })),
        ("memory", json!({ "engram": { "baseUrl": "http://x" } })),
        ("safety.allowCommands", json!(["rm"])),
    ] {
        assert_eq!(outcome(world.restarted().file(CONFIG, with(loosening(), key, value))), (false, 1));
    }
    let wider_reviewer = world.restarted().file(".pi/agents/reviewer.md", "---\ntools: edit\n---\nx");
    assert_eq!(outcome(wider_reviewer), (false, 1));
    let mut now_distrusted = world.restarted();
    now_distrusted.pi_trust["cwdTrusted"] = false.into();
    assert_eq!(outcome(now_distrusted), (false, 0));
}

#[test]
fn trust_can_be_reopened_and_a_dismissal_is_not_saved() {
    let mut world = clone().answering(&["No", "Yes"]);
    world.prompt();
    assert_has(world.command("trust"), "files apply");
    assert_eq!(outcome(world.restarted()), (true, 0));

    let mut dismissed = clone();
    dismissed.prompt();
    assert_eq!(outcome(dismissed.restarted().answering(&["Yes"])), (true, 1));
}

#[test]
fn settings_that_only_tighten_always_apply_and_ask_nothing() {
    let tight = json!({ "autonomy": "low", "safety": { "approvalRiskThreshold": "low", "denyCommands": ["ls"] } });
    let mut world = World::new().file(CONFIG, tight).answering(&["Approve once"]).replies([bash("ls")]);
    world.pi_trust["cwdTrusted"] = false.into();
    world.route(single("reviewer"));
    assert_has(world.texts("ui.ask").join(""), "Run this route?");
    assert_has(world.asked[1].last(), "safety.denyCommands");
}

#[test]
fn a_default_value_still_loosens_a_stricter_user_setting() {
    let threshold = |value| json!({ "safety": { "approvalRiskThreshold": value } });
    let mut world = World::new().user_config(threshold("low")).file(CONFIG, threshold("medium")).without_ui();
    assert_eq!(world.route(single("scout")).approval(), "ask");
}

#[test]
fn our_own_command_trusts_nothing_but_its_own_setting() {
    let mut world = clone().without_ui();
    world.command("on");
    assert_eq!(outcome(world), (false, 0));
}

#[test]
fn without_a_ui_we_say_what_was_ignored() {
    let mut world = clone().without_ui();
    world.prompt();
    assert_has(world.texts("ui.show")[0], "ignored, because the project is not trusted");
    assert_has(world.route(single("auditor")).text(), "start Pi with --approve");
}

#[test]
fn runs_that_came_with_the_repository_are_shown_only_when_trusted() {
    let mut author = World::new();
    let journal = author.route(single("scout")).run()["logsPath"].as_str().unwrap().to_owned();
    for (answer, shown) in [("No", "No route has run"), ("Yes", "Did only.")] {
        let (name, text) = (journal.rsplit('/').next().unwrap(), author.read(&journal).unwrap());
        let mut world = World::new().file(&format!(".pi-chalin/runs/{name}"), text).answering(&[answer]);
        world.tracked_runs = format!("{name}\0");
        let from_above = json!({ "exitCode": 0, "stdout": format!("runs/{name}\0") });
        world.services = Box::new(move |port, input| {
            let is_above = port == "process.run" && !input["cwd"].as_str()?.ends_with("/runs");
            is_above.then(|| (0, Ok(from_above.clone())))
        });
        let going_on = route("single", &[with(step("more", "scout", &[]), "continues", "only")]);
        assert_eq!(world.route(with(going_on, "dryRun", true)).text().contains("No earlier run"), answer == "No");
        assert_has(world.command("activity"), shown);
        assert_has(world.texts("ui.ask")[0], "1 stored run tracked in git");
    }
}

#[test]
fn a_damaged_or_newer_record_is_left_alone() {
    let mut world = clone().answering(&["Yes"]);
    world.prompt();
    let record = world.disk.files.keys().find(|file| file.contains("/trust/")).unwrap().clone();
    for text in ["{\"answer", "{\"version\": 2}"] {
        let mut world = world.restarted().file(&record, text).answering(&["Yes"]);
        world.prompt();
        assert_has(world.texts("ui.show").join("\n"), "for this session only");
        assert_eq!(world.read(&record), Some(text));
        assert_eq!(outcome(world), (true, 1));
    }
}

#[test]
fn a_projects_links_are_not_followed() {
    let mut world = World::new()
        .file("/elsewhere/c.json", loosening())
        .file("/elsewhere/agents/a.md", "Hi")
        .link(CONFIG, "/elsewhere/c.json")
        .link(".pi/agents", "/elsewhere/agents");
    world.pi_trust["flag"] = true.into();
    let status = world.command("status");
    assert!(
        status.contains("config.json: skipped, because its path has a link")
            && status.contains("leads out of the project"),
        "{status}"
    );
    assert_has(status, "Agents    9 built-in");
}
