use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

const PROJECT_CONFIG: &str = ".pi-chalin/config.json";

#[test]
fn being_idle_costs_no_process_and_no_file() {
    let mut world = World::new();
    world.call("sessionStart", Value::Null);
    world.prompt();
    for port in ["process.run", "files.write", "models.complete", "ui.show", "ui.ask", "session.trust"] {
        assert!(world.inputs(port).is_empty(), "{port}");
    }
}

#[test]
fn what_the_primary_agent_is_told() {
    let mut world = World::new();
    let guidance = world.prompt().unwrap();
    assert_eq!(world.prompt().unwrap(), guidance);
    let mut offer = world.inputs("tools.offer")[0].clone();
    // Only a script that looks a tool up is told its output.
    for tool in offer["tools"].as_array_mut().unwrap() {
        tool.as_object_mut().unwrap().shift_remove("outputSchema");
    }
    insta::assert_snapshot!(format!("{guidance}\n\n{offer:#}"));
    let told = |autonomy| World::new().user_config(json!({ "autonomy": autonomy })).prompt().unwrap();
    assert!(told("low") != guidance && told("high") != guidance && told("low") != told("high"));
}

#[test]
fn guidance_survives_another_extensions_forced_prompt() {
    let edits = World::new().call("promptStart", json!({ "prompt": "Hello", "forcedPrompt": "Theirs." }));
    assert!(edits["systemPrompt"].as_str().unwrap().starts_with("Theirs.\n\n<chalin>\nYou lead"));
}

#[test]
fn the_variables_that_disable_chalin() {
    for (variables, registers) in [
        (json!({ "PI_CHALIN_DISABLED": "1" }), false),
        (json!({ "PI_CHALIN_CHILD": "1" }), false),
        (json!({ "PI_CHALIN_DISABLED": "0" }), true),
    ] {
        let mut world = World::new();
        world.variables = variables;
        assert_eq!(!world.call("describe", Value::Null).is_null(), registers);
    }
}

#[test]
fn off_and_on_take_effect_at_once_and_last() {
    let mut world = World::new().user_config(json!({ "enabled": false }));
    assert_eq!((world.prompt(), world.routing_tools().len()), (None, 0));
    assert_has(world.route(single("scout")).text(), "Routing is switched off");
    world.command("on");
    assert_eq!(world.routing_tools(), ["chalin_route"]);
    assert_eq!(world.read(PROJECT_CONFIG), Some("{\n  \"enabled\": true\n}\n"));
    assert!(world.restarted().without_ui().prompt().is_some());
    world.command("OFF");
    assert!(world.routing_tools().is_empty() && world.inputs("ui.ask").is_empty());
}

#[test]
fn switching_keeps_the_rest_of_the_file_and_never_overwrites_a_broken_one() {
    let mut world = World::new()
        .file(PROJECT_CONFIG, "\u{feff}{\r\n  // Ours\r\n  \"enabled\": true,\r\n  \"future\": [1,],\r\n}\r\n");
    world.command("off");
    assert_eq!(
        world.read(PROJECT_CONFIG),
        Some("{\r\n  // Ours\r\n  \"enabled\": false,\r\n  \"future\": [1,],\r\n}\r\n")
    );

    let mut world = World::new().file(PROJECT_CONFIG, "{\n  \"enabled\": ");
    assert_has(world.command("off"), "was left as it is, because it is not valid JSON");
    assert_eq!(world.read(PROJECT_CONFIG), Some("{\n  \"enabled\": "));
}

#[test]
fn a_broken_config_is_told_once_and_hides_no_other() {
    let deep = "[".repeat(50_000);
    for (text, problem) in [
        ("{\n\"a\": }", "line 2"),
        ("[]", "one JSON object"),
        ("\0\0", "binary"),
        (&" ".repeat(200_000), "larger than 100 KB"),
        (&deep, "not valid JSON"),
    ] {
        let mut world = World::new().user_config(json!({ "autonomy": "low" })).file(PROJECT_CONFIG, text);
        world.prompt();
        world.prompt();
        assert_eq!(world.texts("ui.show").len(), 1);
        assert_has(world.texts("ui.show")[0], problem);
        assert_has(world.command("status"), "Autonomy  low");
    }
}

#[test]
fn the_routes_feature_takes_its_tools_and_prompt_text_with_it() {
    let mut world =
        World::new().user_agent("mine", "").file(PROJECT_CONFIG, json!({ "features": { "routes": false } }));
    assert_eq!((world.prompt(), world.routing_tools().len()), (None, 0));
    assert_has(world.command("run scout look"), "features.routes is false");
}

#[test]
fn the_user_can_run_one_agent_and_the_gate_still_holds() {
    let mut world = World::new().user_agent("x", "name: Two Words");
    assert_has(world.command("run \"two words\" look\naround"), "Route complete");
    assert!(
        world.asked[0].opening().ends_with("# Your task\n\nlook\naround\n\n")
            && !world.asked[0].opening().contains("latest message")
    );
    assert_eq!(world.command("run worker change it"), "Nothing was started.");
    assert_has(world.command("run scuot look"), "Did you mean \"scout\"?");
    assert_has(world.command("run scout"), "Name an agent and give it a task.");
    assert_eq!((world.asked.len(), world.inputs("session.post").len()), (1, 1));
}

#[test]
fn stop_pauses_a_live_run() {
    let mut world = World::new().replies([say("").never()]);
    let call = world.start_route(single("scout"));
    world.advance(100);
    assert_has(world.command("status"), "Running:");
    assert_eq!(world.command("stop"), "Paused 1 run.");
    assert_eq!(Outcome(world.finish(call)).statuses(), ["paused"]);
    assert_eq!(world.command("stop"), "Nothing is running.");
}

#[test]
fn screens() {
    let mut world =
        World::new().user_agent("reviewer", "description: Mine\ntools: Read, TodoWrite\nthinking: hard\nmodle: x");
    let shown = ["", "agents", "agents reviewer", "agents clashing", "runs", "trust", "stauts"]
        .map(|arguments| format!("> /chalin {arguments}\n{}", world.command(arguments)));
    insta::assert_snapshot!(shown.join("\n\n"));
}

#[test]
fn completion() {
    let mut world = World::new().user_agent("x y", "name: Two Words");
    let mut complete = |typed: &str| {
        let found = world.call("complete", json!({ "name": "chalin", "arguments": typed }));
        found.as_array().unwrap().iter().map(|item| item["value"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(complete("o"), ["on", "off"]);
    assert_eq!(complete("ru"), ["run "]);
    assert_eq!(complete("run RE"), ["run reviewer ", "run researcher "]);
    assert_eq!(complete("run \"x"), ["run \"x y\" "]);
    assert_eq!(complete("memory re"), ["memory reject ", "memory revise "]);
    assert_eq!([complete("status"), complete("run scout find"), complete("memory ")], [[""; 0]; 3]);
}

#[test]
fn beside_the_extension_that_it_replaces_chalin_yields_and_says_so_once() {
    let mut world = World::new();
    let theirs = |name, is_command| json!({ "name": name, "isCommand": is_command, "package": "npm:pi-chalin", "path": "/x/index.ts" });
    world.inventory = json!([theirs("chalin_route", false), theirs("chalin:1", true), theirs("unrelated", false)]);
    world.call("sessionStart", Value::Null);
    assert_eq!((world.prompt(), world.routing_tools().len(), world.texts("ui.show").len()), (None, 0, 1));
    assert_has(
        world.texts("ui.show")[0],
        "npm:pi-chalin also has chalin_route, /chalin\n    Remove it: pi remove npm:pi-chalin",
    );
}

#[test]
fn bad_input_at_the_bridge_is_a_failure_and_not_a_panic() {
    let mut world = World::new();
    for (name, input) in [
        ("nope", json!(null)),
        ("tool", json!(3)),
        ("tool", json!({ "name": "chalin_route", "arguments": { "task": 1 } })),
    ] {
        assert!(world.call(name, input)["failure"].is_string());
    }
}
