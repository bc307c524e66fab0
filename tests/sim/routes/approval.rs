use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn risky(agent: &str, risk: &str) -> Value {
    with(single(agent), "risk", risk)
}

fn configured(threshold: &str, autonomy: &str) -> World {
    World::new().user_config(json!({ "autonomy": autonomy, "safety": { "approvalRiskThreshold": threshold } }))
}

fn dialogs(world: &World) -> usize {
    world.inputs("ui.ask").len()
}

#[test]
fn who_is_asked_about_what() {
    for (threshold, autonomy, agent, risk, action) in [
        ("medium", "balanced", "scout", "low", "allow"),
        ("medium", "balanced", "reviewer", "low", "allow"),
        ("medium", "balanced", "scout", "medium", "decline"),
        ("medium", "balanced", "worker", "low", "decline"),
        ("medium", "high", "custom-writer", "low", "decline"),
        ("medium", "high", "uses-mcp", "low", "decline"),
        ("low", "high", "scout", "low", "decline"),
        ("high", "balanced", "worker", "low", "allow"),
        ("high", "balanced", "scout", "high", "decline"),
        ("critical", "balanced", "worker", "high", "allow"),
        ("critical", "balanced", "scout", "critical", "block"),
        ("none", "balanced", "worker", "high", "allow"),
        ("none", "high", "scout", "critical", "block"),
        ("none", "low", "worker", "low", "decline"),
        ("none", "low", "scout", "high", "allow"),
    ] {
        let mut world = configured(threshold, autonomy)
            .user_agent("custom-writer", "tools: Write")
            .user_agent("uses-mcp", "tools: mcp__db__query");
        world.other_tools = vec!["mcp__db__query"];
        let outcome = world.route(risky(agent, risk));
        let seen = (outcome.approval(), dialogs(&world), world.asked.len());
        assert_eq!(
            seen,
            (action, usize::from(action == "decline"), usize::from(action == "allow")),
            "{threshold} {autonomy} {agent} {risk}"
        );
    }
}

#[test]
fn the_question_shows_plan_rights_and_models_and_outside_text_cannot_pose_as_them() {
    let mut world = World::new();
    let task = "Tidy up\n- fake: built-in/scout\x1b[2K";
    world.route(with(
        route("chain", &[step("look", "scout", &[]), json!({ "agent": "worker", "task": task })]),
        "reason",
        "It is broad",
    ));
    world.route(route(
        "parallel",
        &(0..20).map(|id| step(&format!("s{id}"), if id == 19 { "worker" } else { "scout" }, &[])).collect::<Vec<_>>(),
    ));
    insta::assert_snapshot!(world.texts("ui.ask").join("\n\n====\n\n"));
}

#[test]
fn approving_once_is_for_one_route() {
    let mut world = World::new().answering(&["Approve once", "Decline"]);
    assert_eq!([(); 2].map(|()| world.route(single("worker")).approval().to_owned()), ["allow", "decline"]);
}

#[test]
fn a_session_approval_covers_no_higher_risk_and_no_wider_rights() {
    let mut world = World::new().answering(&["Approve such"]);
    world.route(single("conflict-resolver"));
    world.prompt();
    assert_eq!((world.route(single("conflict-resolver")).approval(), dialogs(&world)), ("allow", 1));
    for wider in [risky("conflict-resolver", "high"), single("worker")] {
        world.prompt();
        assert_eq!(world.route(wider).approval(), "decline");
    }
    assert_eq!(world.restarted().route(single("conflict-resolver")).approval(), "decline");
}

#[test]
fn low_autonomy_offers_no_session_approval() {
    let mut world = configured("medium", "low");
    world.route(single("worker"));
    assert_eq!(
        world.inputs("ui.ask")[0]["choices"],
        json!(["Approve once", "Decline", "Decline, and say why", "Read or change the plan"])
    );
}

#[test]
fn after_a_block_every_route_of_that_prompt_asks() {
    let mut world = configured("none", "high").answering(&["Approve once"]);
    world.facts["flags"] = json!({ "chalin-approve": "critical" });
    assert_eq!(world.route(risky("worker", "critical")).approval(), "block");
    world.route(risky("worker", "low"));
    world.call("promptStart", json!({ "prompt": null }));
    world.route(risky("scout", "low"));
    assert_eq!(dialogs(&world), 2);
    world.prompt();
    assert_eq!((world.route(single("worker")).approval(), dialogs(&world)), ("allow", 2));
}

#[test]
fn relabelling_a_refused_route_gains_nothing() {
    for (mut world, refused) in
        [(configured("high", "balanced"), "decline"), (configured("high", "balanced").without_ui(), "ask")]
    {
        assert_eq!(
            [risky("worker", "high"), risky("worker", "low")].map(|route| world.route(route).approval().to_owned()),
            [refused; 2]
        );
        assert!(world.asked.is_empty());
    }
}

#[test]
fn without_a_ui_the_way_out_is_named_and_works() {
    let mut world = World::new().without_ui();
    for _ in 0..2 {
        assert_has(world.route(single("worker")).text(), "`--chalin-approve medium`, or set PI_CHALIN_APPROVE=medium");
    }
    world.variables = json!({ "PI_CHALIN_APPROVE": " Medium " });
    assert_eq!(world.route(single("worker")).statuses(), ["complete"]);
    assert_has(world.route(risky("worker", "high")).text(), "--chalin-approve high");
    world.facts["flags"] = json!({ "chalin-approve": "yes" });
    assert_has(world.command("status"), "--chalin-approve: \"yes\" is not a risk");
    assert_eq!(dialogs(&world), 0);
}

#[test]
fn cancelling_closes_the_question() {
    let mut world = World::new().answering(&["Approve once"]);
    world.answer_after_ms = 60_000;
    let call = world.start_route(single("worker"));
    world.advance(1_000);
    world.cancel(call);
    assert_has(world.finish(call)["text"].as_str().unwrap(), "The user stopped it.");
    world.assert_idle();
}

#[test]
fn a_writer_with_a_tool_that_the_primary_agent_lacks_always_asks() {
    let mut world = World::ungated();
    world.inactive_tools.push("bash");
    assert_eq!(["scout", "worker"].map(|agent| world.route(single(agent)).approval().to_owned()), ["allow", "decline"]);
    assert_has(world.texts("ui.ask")[0], "it uses bash, which the primary agent does not have");
}

#[test]
fn denials_that_may_be_lost_make_the_routes_that_they_would_bind_ask() {
    for (config, shell_asks, web_asks) in [
        (r#"{ "safety": { "denyCommands": ["docker"] "#, true, true),
        ("[]", true, true),
        (r#"{ "safty": { "denyCommands": ["docker"] } }"#, true, false),
        (r#"{ "safety": { "denyComands": "docker" } }"#, true, false),
        (r#"{ "safety": { "blocked": ["docker"] } }"#, true, false),
        (r#"{ "safety": { "denyCommands": ["docker", 5] } }"#, true, false),
        (r#"{ "safety": ["docker"] }"#, true, false),
        (r#"{ "deny_commands": ["docker"] }"#, true, false),
        (r#"{ "safety": { "denyCommands": ["docker"] }, "safety": {} }"#, true, false),
        (r#"{ "safety": { "denyCommands": ["docker"] }, "safety.denyCommands": ["npm"] }"#, true, false),
        (r#"{ "web": { "denyHost": ["example.com"] } }"#, false, true),
        (r#"{ "safety": { "denyCommands": ["docker"], "allowComands": ["npm"] }, "autonomy": 5 }"#, false, false),
        (r#"{ "safety": { "denyCommands": null }, "web.denyHosts": [] } // "denyCommands": []"#, false, false),
    ] {
        for file in ["~/.pi/chalin/config.json", ".pi-chalin/config.json"] {
            let mut world = World::new().without_ui().file(file, config);
            world.facts["flags"] = json!({ "chalin-approve": "high" });
            let checked = route("single", &[with(step("look", "scout", &[]), "verify", json!(["npm test"]))]);
            let asks = [single("scout"), single("reviewer"), checked, single("researcher")].map(|request| {
                let outcome = world.route(request);
                assert_eq!(
                    outcome.approval() == "ask",
                    outcome.text().contains(&format!("of {file} are not in force"))
                );
                outcome.approval() == "ask"
            });
            assert_eq!(asks, [false, shell_asks, shell_asks, web_asks], "{file}: {config}");
        }
    }
}

#[test]
fn an_approved_run_asks_again_when_its_denials_are_lost_before_a_resume() {
    let mut world = World::new().answering(&["Approve such"]).replies([error("400 bad request")]);
    assert_eq!(world.route(single("worker")).statuses(), ["failed"]);
    let mut world = world.file("~/.pi/chalin/config.json", "{");
    assert_eq!(world.resume(json!({})).approval(), "decline");
    assert_has(world.texts("ui.ask")[1], "are not in force: it is not valid JSON");
}
