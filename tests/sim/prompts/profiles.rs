//! `/agent`.

use serde_json::{Value, json};

use crate::harness::script::single;
use crate::harness::world::{HOME, World, assert_has};

const ORIGINAL: &str = "p/main medium read bash edit write chalin_route";

fn with_profiles() -> World {
    World::new()
        .user_agent("a", "model: p/other\nthinking: low\ntools: read, chalin_route")
        .user_agent("b", "model: p/small\nthinking: xhigh")
        .user_agent("plain", "description: Only words")
}

fn after(world: &mut World, commands: &[&str]) -> String {
    commands.iter().for_each(|command| drop(world.slash("agent", command)));
    world.session.setup()
}

fn overlay(world: &mut World) -> Value {
    world.prompt_edits()["sections"]["profile"].clone()
}

fn resumed(world: &World) -> World {
    let mut next = world.restarted();
    next.session = world.session.clone();
    next.call("sessionStart", json!({ "reason": "resume" }));
    next
}

#[test]
fn a_profile_sets_model_thinking_tools_prompt_and_footer() {
    let mut world = with_profiles();
    let shown = ["A", "show", "clear", "reset"].map(|command| world.slash("agent", command));
    insta::assert_snapshot!(format!("{}\n\n{:#}", shown.join("\n\n"), world.session.entries[0].1));
    assert_eq!(after(&mut world, &["a"]), "p/other low read chalin_route");
    assert_eq!(world.footer("session-agent"), Some("agent: a"));
    assert_has(overlay(&mut world).as_str().unwrap(), "You are a.");
    assert_eq!(after(&mut world, &["clear"]), "p/main medium read chalin_route");
    assert!(overlay(&mut world).is_null() && world.footer("session-agent").is_none());
    assert_eq!(after(&mut resumed(&world), &["reset"]), ORIGINAL);
}

#[test]
fn one_profile_never_inherits_from_another_and_clearing_goes_back_to_the_original() {
    assert_eq!(after(&mut with_profiles(), &["a", "b"]), "p/small high read bash edit write chalin_route");
    for commands in [
        &["a", "b", "clear"][..],
        &["a", "plain"],
        &["a", "a", "reset"],
        &["a", "clear", "a", "reset"],
        &["b", "clear"],
    ] {
        assert_eq!(after(&mut with_profiles(), commands), ORIGINAL, "{commands:?}");
    }
}

#[test]
fn what_the_user_chose_by_hand_outlasts_a_resume_and_a_clear() {
    for (field, value, cleared) in [("model", "p/small", "p/small medium"), ("thinking", "off", "p/main off")] {
        let mut world = with_profiles();
        world.slash("agent", "a");
        world.session.primary[field] = value.into();
        let mut world = resumed(&world);
        assert_eq!(world.session.primary[field], value);
        assert_eq!(after(&mut world, &["clear"]), format!("{cleared} read chalin_route"));
    }
}

#[test]
fn the_tool_list_is_exact_and_an_unclear_one_grants_nothing() {
    for (fields, tools, warning) in [
        ("tools: Read, Glob, Task, git/*", " read find chalin_route mcp__git__log", ""),
        ("tools: read\nconcern: implementation", " read", ""),
        ("disallowedTools: Bash(rm:*), Write", " read edit chalin_route", ""),
        ("tools: raed, bsah", "", "not available here: raed, bsah"),
        ("tools: []", "", "leaves it no tools"),
        ("tools: read\nmodel: x/y\nthinking: lots", " read", "\"x/y\" is unknown"),
    ] {
        let mut world = World::new().user_agent("it", fields);
        let shown = world.slash("agent", "it");
        assert_eq!(world.session.setup(), format!("p/main medium{tools}"));
        assert!(shown.contains(warning) && shown.contains("Warnings") != warning.is_empty(), "{shown}");
        assert_eq!(world.prompt().is_some(), tools.contains("chalin_route"));
    }
}

#[test]
fn a_tool_that_registers_late_is_held_back_until_the_reset() {
    let mut world = with_profiles();
    world.slash("agent", "a");
    world.session.primary["activeTools"] = json!(["read", "chalin_route", "mcp__git__log"]);
    world.prompt();
    assert_eq!(world.session.setup(), "p/other low read chalin_route");
    assert_eq!(after(&mut world, &["reset"]), format!("{ORIGINAL} mcp__git__log"));
}

#[test]
fn the_limits_are_known_to_a_fresh_instance_and_when_the_file_is_broken() {
    let mut world = with_profiles();
    assert_eq!(world.prompt_edits()["limitsTools"], false);
    world.slash("agent", "a");
    assert_eq!(world.prompt_edits()["limitsTools"], true);
    for mut fresh in [world.restarted(), world.restarted().file("~/.pi/chalin/agents/a.md", "---\ntools: read")] {
        fresh.session = world.session.clone();
        let refused = fresh.call("refusedTools", json!(["read", "late"]));
        assert_eq!(refused.as_object().unwrap().keys().collect::<Vec<_>>(), ["late"]);
    }
}

#[test]
fn two_files_of_one_name_fail_with_both_paths_and_the_picker_tells_them_apart() {
    let mut world =
        with_profiles().file("~/.pi/agent/agents/A.md", "The other one.").answering(&["agent/agents/A.md", "(clear)"]);
    assert_has(world.slash("agent", "a"), "- ~/.pi/chalin/agents/a.md\n- ~/.pi/agent/agents/A.md");
    assert!(world.session.entries.is_empty());
    world.slash("agent", "");
    assert_has(overlay(&mut resumed(&world)).as_str().unwrap(), "The other one.");
    assert_has(world.slash("agent", ""), "is cleared");
    assert_has(World::new().user_agent("scout", "").slash("agent", "scout"), "Profile: user/scout");
}

#[test]
fn a_session_of_pi_agent_selector_resumes_with_its_profile() {
    let set = |name: &str, before: Value, applied: Value| {
        let path = format!("{HOME}/.pi/chalin/agents/{name}.md");
        json!({ "action": "set", "path": path, "name": name, "previousModel": before, "agentAppliedModel": applied, "timestamp": 1 })
    };
    let entries = [
        set("b", json!({ "provider": "p", "id": "main" }), json!({ "provider": "p", "id": "small" })),
        set("a", json!("p/small"), json!("p/other")),
        json!({ "action": "set" }),
        Value::Null,
    ];
    let mut world = with_profiles();
    world.session.entries = entries.map(|data| ("session-agent-selector".into(), data)).into();
    world.session.primary["model"] = json!("p/other");
    world.session.primary["activeTools"] = json!(["read"]);
    let mut world = resumed(&world);
    assert_eq!(
        (world.session.setup().as_str(), world.footer("session-agent")),
        ("p/other medium read chalin_route", Some("agent: a"))
    );
    assert_eq!(after(&mut world, &["reset"]), format!("{ORIGINAL} mcp__git__log"));
}

#[test]
fn a_file_that_is_gone_clears_its_profile_and_a_broken_one_keeps_its_limits() {
    let mut world = with_profiles();
    world.slash("agent", "a");
    let mut broken = resumed(&world).file("~/.pi/chalin/agents/a.md", "---\ntools: read");
    assert!(overlay(&mut broken).is_null() && broken.session.entries.len() == 1);
    assert_eq!(broken.session.setup(), "p/other low read chalin_route");

    world.disk.files.retain(|path, _| !path.ends_with("/a.md"));
    let gone = resumed(&world);
    assert_has(gone.texts("ui.show")[0], "is cleared, because ~/.pi/chalin/agents/a.md is gone");
    assert_eq!(gone.session.entries[1].1["action"], "clear");
}

#[test]
fn each_branch_has_its_own_profile() {
    let mut world = with_profiles();
    world.slash("agent", "a");
    let with_profile = std::mem::take(&mut world.session.entries);
    world.call("branchChange", Value::Null);
    assert_eq!((world.session.setup().as_str(), world.footer("session-agent")), (ORIGINAL, None));
    world.session.entries = with_profile;
    world.session.primary["branchModel"] = json!("p/small");
    world.session.primary["branchThinking"] = json!("low");
    world.call("branchChange", Value::Null);
    assert_eq!(world.session.setup(), "p/small low read chalin_route");
}

#[test]
fn an_agent_that_cannot_write_is_asked_before_a_step_uses_another_extensions_tool() {
    for (inactive, asks) in [(vec!["deploy"], 0), (vec!["deploy", "bash", "edit", "write"], 1)] {
        let mut world = World::ungated().user_agent("deployer", "tools: deploy");
        world.other_tools = vec!["deploy"];
        world.inactive_tools = inactive;
        world.route(single("deployer"));
        assert_eq!(world.inputs("ui.ask").len(), asks);
    }
}

#[test]
fn a_profile_is_found_by_its_files_name_and_a_wrong_verb_shows_the_right_ones() {
    let mut world = World::new().user_agent("docs-writer", "name: scribe");
    world.slash("agent", "");
    assert!(world.inputs("ui.pick").iter().any(|picker| picker.to_string().contains("user/docs-writer")));
    assert_has(world.slash("agent", "off"), "/agent clear");
}
