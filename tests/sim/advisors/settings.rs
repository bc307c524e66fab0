//! `bpx-consult.json`, its limits, and `/consult`.

use serde_json::json;

use crate::harness::world::{World, assert_has};

const GLOBAL: &str = "~/.pi/agent/bpx-consult.json";
const PROJECT: &str = ".pi/bpx-consult.json";

#[test]
fn a_file_with_every_key_of_bpx_consult_loads_without_a_problem() {
    let seat = json!({ "model": "p/other", "thinkingLevel": "xhigh", "terse": false, "feedbackMode": "pipe" });
    let cli = json!({ "type": "cli", "command": "codex", "args": [], "timeoutMs": 0, "contextWindow": 200_000 });
    let mut world = World::new().advisors(json!({
        "enabled": true, "defaultMode": "gut-check", "feedbackMode": "show", "maxConsultsPerTurn": 0,
        "modes": {
            "solo": seat, "gutCheck": seat,
            "council": { "members": ["dba", "critic"], "synthesizer": { "model": "p/main", "thinkingLevel": "low" }, "parallel": false, "timeoutMs": 0, "feedbackMode": "steer" },
            "debate": { "advocate": "dba", "critic": "tester", "rounds": 1, "timeoutMs": 0, "feedbackMode": "show" },
        },
        "personas": { "dba": { "name": "Database expert", "systemPrompt": "Indexes.", "stance": "against", "defaultModel": "o/gpt-4.1", "thinkingLevel": "minimal", "backend": cli } },
        "backends": { "o/gpt-4.1": cli, "p/other": { "type": "inline" } },
        "triggers": { "onDone": true, "whenStuck": 3 },
        "contextBudget": { "responseReserveTokens": 2048, "keepLast": 4, "keepFirst": 2, "userChars": 1, "assistantChars": 1, "toolArgChars": 1, "toolResultChars": 1 },
        "disabledForModels": ["p/small", { "model": "p/other", "minEffort": "high" }],
    }));
    insta::assert_snapshot!(world.slash("consult", "status"));
}

#[test]
fn a_bad_setting_is_explained_and_hides_no_other() {
    let text = "\u{feff}{\r\n // mine\r\n \"defaultMode\": \"Council\", \"trigers\": {}, \"disabledForModels\": [{ \"minEffort\": \"low\" }],\r\n \"modes\": { \"solo\": { \"timeoutMs\": -1, \"thinkingLevel\": \"hihg\" } }, }";
    let status = World::new().file(GLOBAL, text).slash("consult", "");
    for part in [
        "Default mode  council",
        "Did you mean \"triggers\"?",
        "keys model, minEffort",
        "from 0 to",
        "Did you mean \"high\"?",
    ] {
        assert_has(&status, part);
    }
}

#[test]
fn the_project_is_merged_leaf_by_leaf_and_read_again_on_each_call() {
    let global = json!({ "modes": { "solo": { "model": "p/small", "thinkingLevel": "low" }, "council": { "members": ["critic", "tester"] } } });
    let project = json!({ "modes": { "solo": { "model": "p/other" }, "council": { "members": ["security"] } } });
    let mut world = World::new().advisors(global).file(PROJECT, project);
    world.pi_trust["flag"] = true.into();
    assert_eq!(world.consult(json!({ "mode": "council" })).details()["members"].as_array().unwrap().len(), 1);
    let solo = world.consult(json!({}));
    assert_eq!([&solo.details()["advisorModel"], &solo.details()["thinkingLevel"]], ["p/other", "low"]);
    let mut world = world.file(PROJECT, json!({ "modes": { "solo": null } }));
    assert_eq!(world.consult(json!({})).details()["advisorModel"], "p/main");
}

#[test]
fn a_clones_program_starts_only_once_the_user_agrees_and_a_changed_one_asks_again() {
    let naming = |command| json!({ "modes.solo.backend": { "type": "cli", "command": command } });
    let answerer = |world: &mut World| world.consult(json!({})).details()["advisorModel"].clone();
    assert_eq!(answerer(&mut World::new().file(PROJECT, naming("./run")).without_ui()), "p/main");
    let mut world = World::new().file(PROJECT, naming("./run")).answering(&["Yes"]);
    assert_eq!(answerer(&mut world), "cli:./run");
    assert_has(world.texts("ui.ask")[0], "advisors: modes.solo.backend.command = \"./run\"");
    assert_eq!(answerer(&mut world.restarted()), "cli:./run");
    assert_eq!(answerer(&mut world.restarted().file(PROJECT, naming("./other")).answering(&["No"])), "p/main");
}

#[test]
fn switched_off_the_tool_is_gone_even_by_an_untrusted_project() {
    let off = json!({ "enabled": false });
    let features = json!({ "features": { "consult": false } });
    for mut world in
        [World::new().advisors(off.clone()), World::new().file(PROJECT, off), World::new().user_config(features)]
    {
        world.prompt();
        assert!(!world.offered_tools().contains(&"consult"));
        assert_eq!(world.consult(json!({})).details()["mode"], "disabled");
        assert_has(world.slash("consult", "solo why?"), "Advisors are switched off");
        assert!(world.asked.is_empty());
    }
}

#[test]
fn some_primary_models_consult_nobody() {
    let below = |effort| json!({ "model": "p/main", "minEffort": effort });
    for (entry, thinking, mode) in [
        (json!("p/main"), "high", "disabled"),
        (json!("p/other"), "high", "solo"),
        (below("high"), "medium", "disabled"),
        (below("high"), "high", "solo"),
        (below("high"), "off", "solo"),
    ] {
        let mut world = World::new().advisors(json!({ "disabledForModels": [entry] }));
        world.models["thinking"] = thinking.into();
        assert_eq!(world.consult(json!({})).details()["mode"], mode);
    }
}

#[test]
fn the_cap_counts_the_agents_own_consults_until_the_user_speaks() {
    let mut world = World::new().advisors(json!({ "maxConsultsPerTurn": 1 }));
    let mode = |world: &mut World| world.consult(json!({})).details()["mode"].clone();
    world.slash("consult", "solo");
    assert_eq!([mode(&mut world), mode(&mut world)], ["solo", "capped"]);
    world.call("promptStart", json!({}));
    assert_eq!(mode(&mut world), "capped");
    world.call("input", json!({ "text": "go on" }));
    assert_eq!(mode(&mut world), "solo");
}

#[test]
fn saving_changes_one_key_of_the_users_own_file() {
    let before = "{\n  // mine\n  \"odd\": 1,\n  \"modes\": { \"solo\": { \"terse\": true } },\n  \"triggers.onDone\": true\n}\n";
    let mut world = World::new().file("~/dotfiles/consult.json", before).link(GLOBAL, "~/dotfiles/consult.json");
    world = world.file(PROJECT, json!({ "maxConsultsPerTurn": 1 }));
    for command in [
        "set modes.solo.model p/other",
        "set triggers.onDone off",
        "unset modes.solo.terse",
        "set backends.o/gpt-4.1.args [\"-q\"]",
    ] {
        assert_has(world.slash("consult", command), "Saved in ~/.pi/agent/bpx-consult.json");
    }
    assert_has(world.slash("consult", "set maxConsultsPerTurn 5"), "but this project's file sets 1");
    assert_has(world.slash("consult", "set modes.council.members critic, tester"), "Write a list in brackets");
    assert_has(world.slash("consult", "set defaultMode counsil"), "Did you mean \"council\"?");
    insta::assert_snapshot!(world.read("~/dotfiles/consult.json").unwrap());
}

#[test]
fn a_new_file_is_private_and_a_broken_one_is_left_alone() {
    let mut world = World::new();
    world.slash("consult", "off");
    assert_eq!(world.inputs("files.write")[0]["mode"], "createPrivate");
    assert!(world.read(GLOBAL) == Some("{\n  \"enabled\": false\n}\n") && !world.offered_tools().contains(&"consult"));
    let mut broken = World::new().file(GLOBAL, "{ \"enabled\": ");
    assert_has(broken.slash("consult", "on"), "was left as it is");
    assert_eq!(broken.read(GLOBAL), Some("{ \"enabled\": "));
}
