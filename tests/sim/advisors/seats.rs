//! Who answers: models, programs and tools.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has, model};

/// The first is the primary agent's.
fn offering(models: &[(&str, f64)]) -> World {
    let priced = |(key, price): &(&str, f64)| with(model(key, 128_000), "inputPrice", *price);
    let available: Vec<Value> = models.iter().map(priced).collect();
    let mut world = World::new();
    world.models = json!({ "current": available[0], "available": available, "thinking": "off" });
    world
}

const ANTHROPIC: [(&str, f64); 4] = [
    ("anthropic/claude-sonnet-4-6", 3.0),
    ("anthropic/claude-opus-4-6", 5.0),
    ("anthropic/claude-haiku-5", 1.0),
    ("anthropic/claude-3-haiku", 0.25),
];

fn solo_on(backend: Value) -> World {
    World::new().advisors(json!({ "modes.solo.model": "any/thing", "backends": { "any/thing": backend } }))
}

fn printing(backend: Value, output: Value) -> String {
    let mut world = solo_on(backend);
    world.program = (0, Ok(output));
    world.consult(json!({})).text().into()
}

#[test]
fn the_default_seats_survive_a_config_without_personas() {
    let mut world = offering(&ANTHROPIC).advisors(json!({ "personas": { "critic": { "stance": "neutral" } } }));
    let outcome = world.consult(json!({ "mode": "council" }));
    assert_eq!(world.models_asked(), [1, 0, 2, 0].map(|at| ANTHROPIC[at].0));
    assert_has(outcome.text(), "all seats share the provider anthropic");
}

#[test]
fn credentials_alone_send_a_conversation_to_no_provider() {
    let others = [("o/fam-2-large", 2.0), ("o/fam-2-mini", 0.5), ("o/fam-1-toy", 0.01), ("other/fam-3-mini", 0.3)];
    let mut world = offering(&[&others[..], &ANTHROPIC].concat());
    let (large, mini) = (others[0].0, others[1].0);
    world.consult(json!({ "mode": "gut-check" }));
    let council = world.consult(json!({ "mode": "council" }));
    assert_has(council.text(), "architect, critic are the same model (o/fam-2-large)");
    assert_eq!(world.models_asked(), [mini, large, large, mini, large]);

    // A provider that was named for one seat gets no other.
    let mut world = world.advisors(json!({ "modes.solo.model": "anthropic:claude-opus-4-6" }));
    assert_eq!(world.consult(json!({ "mode": "council" })).details()["synthesizer"], large);
}

#[test]
fn default_seats_come_from_the_primary_models_series_and_are_never_older() {
    let catalog = [
        ("o/fam-4-old", 0.05),
        ("o/fam-5", 2.0),
        ("o/fam-5-medium-fast", 4.0),
        ("o/fam-5-medium", 2.0),
        ("o/fam-5-pro", 24.0),
        ("o/fam-5-large", 4.0),
        ("o/fam-5.1-small-20270101", 1.0),
        ("o/fam-5.1-small", 1.0),
        ("o/fam-5-tiny", 0.1),
        ("o/fam-5-tiny:batch", 0.05),
        ("o/fam-6-tiny-preview", 0.05),
        ("o/eu.fam-5-medium", 2.0),
        ("o/fam-latest", 2.0),
    ];
    // The architect, the simplifier and the gut-check.
    let seats = |primary: &str| {
        let mut world = offering(&catalog);
        let at = catalog.iter().position(|(key, _)| *key == primary).unwrap();
        world.models["current"] = world.models["available"][at].clone();
        world.consult(json!({ "mode": "council" }));
        world.consult(json!({ "mode": "gut-check" }));
        let asked = world.models_asked();
        assert_eq!([&asked[1], &asked[3]], [primary; 2]);
        [0, 2, 4].map(|at| asked[at].clone())
    };
    assert_eq!(seats("o/fam-5"), ["o/fam-5", "o/fam-5.1-small", "o/fam-5-tiny"]);
    assert_eq!(seats("o/fam-5-large"), ["o/fam-5-large", "o/fam-5.1-small", "o/fam-5-tiny"]);
    assert_eq!(seats("o/fam-5-medium")[0], "o/fam-5-large");
    for alone in ["o/fam-5.1-small", "o/fam-5-tiny:batch", "o/eu.fam-5-medium", "o/fam-latest"] {
        assert_eq!(seats(alone), [alone; 3]);
    }
}

#[test]
fn a_back_end_for_a_default_model_of_bpx_consult_keeps_its_seats() {
    let backends = json!({ "anthropic/claude-sonnet-4-6": { "type": "cli", "command": "claude" } });
    let answering = |config: Value, mode| {
        World::new().advisors(config).consult(json!({ "mode": mode })).details()["advisorModel"].clone()
    };
    assert_eq!(answering(json!({ "backends": backends }), "solo"), "cli:claude");
    assert_eq!(answering(json!({ "backends": backends }), "gut-check"), "p/main");
    let for_one_seat = json!({ "backends": backends, "personas.tester.defaultModel": "anthropic/claude-sonnet-4-6" });
    assert_eq!(answering(for_one_seat, "solo"), "p/main");
}

#[test]
fn a_seat_asks_only_for_a_level_that_its_model_has() {
    for (levels, wanted, asked) in [
        (json!(["off", "low", "high"]), Value::Null, "low"),
        (json!(["off", "high"]), Value::Null, "off"),
        (json!(["medium", "high"]), Value::Null, "medium"),
        (json!(["minimal", "high"]), json!("off"), "minimal"),
        (json!(["off", "high"]), json!("low"), "high"),
        (json!(["off"]), json!("high"), "off"),
    ] {
        let mut world = World::new().advisors(json!({ "modes.gutCheck.thinkingLevel": wanted }));
        world.models["current"]["thinkingLevels"] = levels.clone();
        world.consult(json!({ "mode": "gut-check" }));
        assert_eq!(world.asked[0].input["thinking"], asked, "{levels} {wanted}");
    }
}

#[test]
fn reasoning_that_was_cut_off_is_never_advice() {
    let advice = |kind: &str, text: &str, stop_reason| {
        let reply = blocks(json!([{ "type": kind, kind: text }]), stop_reason);
        World::new().replies([reply]).consult(json!({})).text().to_owned()
    };
    for (kind, text) in [
        ("thinking", "MUSING"),
        ("text", "\n<think>MUSING"),
        ("text", "<thinking>MUSING</thinking>\n"),
        ("text", "MUSING\n</think>"),
    ] {
        let cut_off = advice(kind, text, "length");
        assert_has(&cut_off, "reached its reply limit before it said anything");
        assert!(!cut_off.contains("MUSING"), "{cut_off}");
        assert!(advice(kind, text, "stop").ends_with(":\n\nMUSING"), "{text}");
    }
    assert_has(advice("text", "<think>MUSING</think>Use a", "length"), ":\n\nUse a\n\n[Cut off");
    for about_tags in ["Strip <think> and </think> first.", "It ends with\n```\n</think>\n```"] {
        assert!(advice("text", about_tags, "stop").ends_with(about_tags));
    }
}

#[test]
fn a_stand_in_that_the_account_cannot_use_gives_way_to_the_primary_agents_model() {
    let mut world = offering(&ANTHROPIC).replies([error("404: no such model")]);
    assert_has(world.consult(json!({ "mode": "gut-check" })).text(), "from the advisor (anthropic/claude-sonnet-4-6)");
    assert_eq!(world.models_asked(), [ANTHROPIC[2].0, ANTHROPIC[0].0]);
}

#[test]
fn a_named_model_is_never_replaced_and_no_model_is_an_error() {
    let mut unknown = World::new().advisors(json!({ "modes.solo.model": "p/othre" }));
    assert_has(
        unknown.consult(json!({})).text(),
        "has no credentials. Log in to its provider, or name another in bpx-consult.json. Did you mean \"p/other\"?",
    );
    let mut failing = World::new().advisors(json!({ "modes.solo.model": "p/other" })).replies([error("404: gone")]);
    assert_has(failing.consult(json!({})).text(), "404: gone");
    let mut none = World::new();
    none.models = json!({ "current": null, "available": [], "thinking": "off" });
    assert_has(none.consult(json!({})).text(), "no model is available");
    assert_eq!([unknown.asked.len(), failing.asked.len(), none.asked.len()], [0, 1, 0]);
}

#[test]
fn a_model_that_keeps_failing_rests_for_longer_each_time_until_it_answers() {
    let mut world = World::new().advisors(json!({ "maxConsultsPerTurn": 0 })).replies(vec![error("400: no"); 6]);
    // Three seats in one outage are one failure.
    world.consult(json!({ "mode": "council" }));
    let mut asked_after = |wait_ms| {
        world.advance(wait_ms);
        let before = world.asked.len();
        let rests = world.consult(json!({})).text().contains("rests for another");
        assert_eq!(rests, world.asked.len() == before);
        !rests
    };
    assert_eq!(
        [0, 0, 29_000, 1_000, 59_000, 1_000, 0].map(&mut asked_after),
        [true, true, false, true, false, true, true]
    );
}

#[test]
fn a_program_reads_fitted_text_in_its_own_window_and_needs_no_registered_model() {
    let mut world =
        solo_on(json!({ "type": "cli", "command": "ask me", "args": ["-x", " ; rm"], "contextWindow": 6_000 }));
    world.messages = vec![json!({ "role": "user", "content": "word ".repeat(50_000) })];
    let outcome = world.consult(json!({}));
    assert_has(outcome.text(), "(cli:ask me):\n\nFrom the program.");
    let run = *world.inputs("process.run").last().unwrap();
    assert_eq!((&run["args"], &run["environment"]), (&json!(["-x", " ; rm"]), &json!({ "PI_CHALIN_CHILD": "1" })));
    assert_has(run["input"].as_str().unwrap(), "\n\n---\n\n=== User ===\nword");
    assert!((2_500..3_000).contains(&outcome.details()["fittedTokens"].as_u64().unwrap()) && world.asked.is_empty());
}

#[test]
fn the_presets_let_no_program_act() {
    let runs = [Value::Null, "claude".into(), "opencode".into()].map(|command| {
        let mut world = solo_on(json!({ "type": "cli", "command": command }));
        world.consult(json!({}));
        let run = *world.inputs("process.run").last().unwrap();
        format!("{} {}\n{:#}", run["program"], run["args"], run["environment"])
    });
    insta::assert_snapshot!(runs.join("\n\n"));
}

#[test]
fn a_presets_answer_is_found_in_text_and_in_json() {
    let item = |kind, text| json!({ "type": "item.completed", "item": { "type": kind, "text": text } });
    let prose = "Use this:\n{\"text\": \"a\"}\nand no more.";
    for (command, stdout, answer) in [
        (
            "codex",
            format!(
                "{}\n{}\n{}",
                item("agent_message", "Looking"),
                item("reasoning", "hm"),
                item("agent_message", "Yes")
            ),
            "Yes",
        ),
        ("opencode", json!({ "type": "text", "part": { "text": "Yes" } }).to_string(), "Yes"),
        ("claude", json!([{ "type": "system" }, { "type": "result", "result": "Yes" }]).to_string(), "Yes"),
        ("codex", prose.into(), prose),
    ] {
        let text = printing(json!({ "type": "cli", "command": command }), json!({ "exitCode": 0, "stdout": stdout }));
        assert_eq!(text, format!("Advice from the advisor (cli:{command}):\n\n{answer}"));
    }
}

#[test]
fn codex_has_each_of_its_mcp_servers_switched_off() {
    let mut world = solo_on(json!({ "type": "cli" }));
    world.services = Box::new(|port, input| {
        let listing = json!({ "exitCode": 0, "stdout": r#"[{"name":"db"},{"name":"my.files"}]"# });
        (port == "process.run" && input["args"][0] == "mcp").then_some((0, Ok(listing)))
    });
    world.consult(json!({}));
    let args = world.inputs("process.run").last().unwrap()["args"].to_string();
    assert_has(&args, r#""-c","mcp_servers={'db'={enabled=false},'my.files'={enabled=false}}","-"]"#);
}

#[test]
fn a_program_fails_in_every_way_that_it_can() {
    const CUT_OFF: &str = r#"{"type":"text","part":{"text":"Half"}}
{"type":"error","error":{"name":"APIError","data":{"message":"cut off"}}}"#;
    for (output, cause) in [
        (json!({ "exitCode": null, "stdout": "half" }), "ended by a signal"),
        (json!({ "exitCode": 1, "stdout": "", "stderr": format!("{}ERROR: 401", "echo ".repeat(900)) }), "ERROR: 401"),
        (json!({ "exitCode": 1, "stdout": "Not logged in" }), "exited with 1: Not logged in"),
        (json!({ "exitCode": 0, "stdout": "\n" }), "reply was empty"),
        (json!({ "exitCode": 0, "stdout": r#"{"type":"turn.started"}"# }), "reply was empty"),
        (
            json!({ "exitCode": 0, "stdout": r#"{"type":"result","is_error":true,"result":"bad key"}"# }),
            "no answer: bad key",
        ),
        (json!({ "exitCode": 0, "stdout": "API Error: 529 overloaded\n" }), "no answer: API Error: 529"),
        (json!({ "exitCode": 0, "stdout": "{\n \"error\": {\"message\": \"no credit\"}\n}" }), "no answer: no credit"),
        (json!({ "exitCode": 1, "stdout": CUT_OFF, "stderr": "noise" }), "exited with 1: cut off"),
        (json!({ "exitCode": 0, "stdout": CUT_OFF }), "no answer: cut off"),
    ] {
        assert_has(printing(json!({ "type": "cli" }), output), cause);
    }
    let mut hung = solo_on(json!({ "type": "cli", "timeoutMs": 300_000 }));
    hung.program.0 = 900_000;
    assert_has(hung.consult(json!({})).text(), "timed out after 5m");
}

#[test]
fn a_back_end_with_a_bad_type_sends_nothing_to_a_model() {
    let mut world = World::new().advisors(json!({ "modes.solo.backend": { "type": "clii", "command": "local" } }));
    assert_has(world.consult(json!({})).text(), "no valid \"type\"");
    assert!(world.asked.is_empty());
}

#[test]
fn a_council_mixes_a_model_a_program_and_a_tool() {
    let mut world = World::new().advisors(json!({ "personas": {
        "critic": { "backend": { "type": "cli", "command": "claude" } },
        "simplifier": { "backend": { "type": "tool", "tool": "mcp__wise__ask", "arguments": { "depth": 2 } } },
    } }));
    world.other_tools.push("mcp__wise__ask");
    let outcome = world.consult(json!({ "mode": "council" }));
    let members = outcome.details()["members"].as_array().unwrap();
    let answered: Vec<_> = members.iter().filter(|it| it["status"] == "ok").map(|it| &it["model"]).collect();
    assert_eq!(answered, ["p/main", "cli:claude", "tool:mcp__wise__ask"]);
    let arguments = &world.inputs("tools.run")[0]["arguments"];
    assert!(arguments["depth"] == 2 && arguments["prompt"].as_str().unwrap().contains("You are a simplifier"));
}

#[test]
fn a_conversation_is_never_given_to_pis_own_tools_or_to_a_missing_one() {
    for (tool, reason) in [("bash", "Pi's own tools cannot advise"), ("absent", "that tool is not there")] {
        let mut world = solo_on(json!({ "type": "tool", "tool": tool }));
        assert_has(world.consult(json!({})).text(), reason);
        assert!(world.inputs("tools.run").is_empty());
    }
}
