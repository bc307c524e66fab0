//! Finding, selecting and composing prompt modes.

use serde_json::{Value, json};

use crate::harness::world::{World, assert_has};

pub fn mode(key: &str, strategy: &str, text: &str) -> Value {
    json!({ "schemaVersion": 1, "key": key, "label": key, "description": "", "promptStrategy": strategy, "systemPrompt": text })
}

fn with_strategies() -> World {
    World::new()
        .file("~/.pi/agent/modes/base.json", json!({ "key": "base", "systemPrompt": " NEW BASE\n" }))
        .file("~/.pi/agent/modes/final.json", mode("final", "replace_final", "ALL OF IT"))
        .user_agent("guide", "description: Shows the way")
}

fn sections(edits: &Value) -> Vec<&str> {
    edits["sections"].as_object().unwrap().keys().map(String::as_str).collect()
}

pub fn mode_text(world: &mut World) -> Value {
    world.prompt_edits()["sections"]["mode"].clone()
}

#[test]
fn with_no_mode_nothing_is_changed_saved_or_pinned() {
    let mut world = with_strategies();
    world.call("sessionStart", json!({ "reason": "startup" }));
    let edits = world.prompt_edits();
    assert_eq!(
        (sections(&edits), &edits["base"], &edits["systemPrompt"]),
        (vec!["chalin"], &Value::Null, &Value::Null)
    );
    assert_eq!(world.call("runStart", json!({ "systemPrompt": "PI'S", "isForced": false })), Value::Null);
    assert!(world.session.entries.is_empty() && world.inputs("primary.configure").is_empty());
}

#[test]
fn a_prompt_that_nobody_forced_is_left_to_pi_with_a_mode_or_a_profile_and_after_them() {
    let mut world = with_strategies();
    world.slash("mode", "base");
    for (command, arguments) in [("mode", "plan"), ("agent", "guide"), ("mode", "off"), ("agent", "reset")] {
        world.slash(command, arguments);
        assert_eq!(world.prompt_edits()["systemPrompt"], Value::Null);
        assert_eq!(world.call("runStart", json!({ "systemPrompt": "PI'S", "isForced": false })), Value::Null);
    }
}

#[test]
fn each_strategy_has_its_place_beside_profile_and_guidance() {
    let mut world = with_strategies();
    world.slash("agent", "guide");
    world.slash("mode", "Plan");
    assert_eq!(
        (sections(&world.prompt_edits()), world.footer("chalin-mode")),
        (vec!["mode", "profile", "chalin"], Some("mode: plan"))
    );
    world.slash("mode", "base");
    let edits = world.prompt_edits();
    assert_eq!((sections(&edits), &edits["base"]), (vec!["profile", "chalin"], &json!(" NEW BASE\n")));
    assert_has(world.slash("mode", "final"), "routing guidance are left out");
    assert_eq!([&world.prompt_edits()["systemPrompt"], &world.prompt_edits()["systemPrompt"]], ["ALL OF IT"; 2]);
    assert_eq!(world.texts("ui.show").iter().filter(|text| text.contains("left out")).count(), 1);
    world.slash("mode", "off");
    assert_eq!((sections(&world.prompt_edits()), world.footer("chalin-mode")), (vec!["profile", "chalin"], None));
    assert!(world.inputs("session.post").is_empty() && world.asked.is_empty());
}

#[test]
fn a_prompt_that_another_extension_forces_still_gets_the_mode() {
    let forced = |world: &mut World, prompt| {
        let first = world.call("promptStart", json!({ "forcedPrompt": prompt }))["systemPrompt"].clone();
        assert_eq!(world.call("runStart", json!({ "systemPrompt": first, "isForced": true })), first);
        first.as_str().unwrap().to_owned()
    };
    let mut world = with_strategies().user_config(json!({ "enabled": false }));
    world.slash("mode", "base");
    assert_eq!(forced(&mut world, "PI'S BASE\n\nPI'S TAIL and theirs"), " NEW BASE\n\n\nPI'S TAIL and theirs");
    assert_eq!(world.texts("ui.show").len(), 1);
    assert_eq!(forced(&mut world, "THEIRS"), "THEIRS\n\n<mode>\n NEW BASE\n\n</mode>");
    assert_has(world.texts("ui.show")[1], "could not take the place of Pi's base");

    world.slash("mode", "final");
    world.prompt_edits();
    assert_eq!(
        world.call("runStart", json!({ "systemPrompt": "ALL OF IT and theirs", "isForced": true })),
        "ALL OF IT"
    );
}

#[test]
fn later_folders_override_earlier_ones_once_trusted() {
    let mut world = World::new()
        .file("~/.pi/agent/modes/plan.json", mode("plan", "append", "global"))
        .file("/.pi/modes/plan.json", mode("plan", "append", "root"))
        .file("/work/.pi/modes/anything.json", mode("plan", "append", "parent"))
        .file(".pi/modes/own.json", mode("own", "append", "project"))
        .answering(&["No", "Yes"]);
    assert_has(world.slash("mode", "own"), "you chose not to trust");
    assert_has(world.texts("ui.ask")[0], "the prompt modes in /work/.pi/modes: plan");
    world.slash("mode", "plan");
    assert_eq!(mode_text(&mut world), "global");
    world.command("trust");
    assert_eq!(mode_text(&mut world), "parent");
    assert_eq!(mode_text(&mut world.file(".pi/modes/plan.json", mode("plan", "append", "here"))), "here");
}

#[test]
fn each_file_is_judged_alone_and_named_with_its_line() {
    let good = "\u{feff}{\r\n  // mine\r\n  \"promptStrategy\": \"Replace-Final\",\r\n  \"systemPrompt\": \"x\",\r\n  \"lable\": \"Good\",\r\n}";
    let files = [
        ("good", good.to_owned()),
        ("good copy", mode("good", "append", "x").to_string()),
        ("syntax", "{\n\"key\": \"a\"\n\"label\" 3 }".into()),
        ("newer", "{\n\"schemaVersion\": 2 }".into()),
        ("escape", mode("../up", "append", "x").to_string()),
        ("off", json!({ "systemPrompt": "x" }).to_string()),
        ("strategy", format!("{:#}", mode("strategy", "apend", "x"))),
        ("typo", "{ \"systemPrompt\": \"x\",\n\"promptStratgy\": \"append\" }".into()),
        ("blank", format!("{:#}", mode("blank", "append", " "))),
        ("list", "{\n\n\"systemPrompt\": [\"x\"] }".into()),
        ("empty", String::new()),
        ("huge", " ".repeat(200_000)),
    ];
    let mut world = files
        .iter()
        .fold(World::new(), |world, (name, text)| world.file(&format!("~/.pi/agent/modes/{name}.json"), text));
    world.slash("mode", "good");
    assert_has(
        world.slash("mode", "strategy"),
        "strategy.json:6: skipped, because \"apend\" is not a strategy. Did you mean \"append\"?",
    );
    assert_has(world.slash("mode", "plna"), "Did you mean \"plan\"?");
    world.slash("mode-status", "");
    let card = world.inputs("ui.card")[0];
    insta::assert_snapshot!(format!("{}\n\n{}", card["text"].as_str().unwrap(), card["more"].as_str().unwrap()));
}

#[test]
fn a_link_anywhere_in_a_project_modes_path_is_refused_but_the_users_own_may_be_one() {
    let base = || World::new().file("/else/modes/x.json", mode("x", "append", "x")).editing(&[str::to_owned]);
    for (link, target) in [(".pi", "/else"), (".pi/modes", "/else/modes"), (".pi/modes/x.json", "/else/modes/x.json")] {
        let mut world = base().link(link, target);
        world.pi_trust["flag"] = true.into();
        world.slash("mode", "x");
        assert!(mode_text(&mut world).is_null());
        assert_has(world.slash("mode", "x"), "has a link in it");
        assert_has(world.slash("mode-new", "--project x"), "has a link in it");
        assert!(world.inputs("files.write").is_empty());
    }
    assert_has(base().link("~/.pi/agent/modes", "/else/modes").slash("mode", "x"), "Mode: x");
}

#[test]
fn the_variable_wins_at_start_up_only() {
    for (variable, reason, expected, warns) in [
        (" Review ", "startup", Some("mode: review"), false),
        ("review", "new", Some("mode: review"), false),
        ("NONE", "startup", None, false),
        ("../x", "startup", None, true),
        (" ", "startup", Some("mode: plan"), false),
        ("review", "reload", Some("mode: plan"), false),
        ("off", "fork", Some("mode: plan"), false),
    ] {
        let mut earlier = World::new();
        earlier.slash("mode", "plan");
        let mut world = World::new();
        world.session = earlier.session;
        world.variables = json!({ "PI_MODE": variable });
        world.call("sessionStart", json!({ "reason": reason }));
        assert_eq!(
            (world.footer("chalin-mode"), world.texts("ui.show").len()),
            (expected, usize::from(warns)),
            "{variable}"
        );
        assert_eq!(mode_text(&mut world).is_string(), expected.is_some());
    }
}

#[test]
fn the_variable_can_name_a_mode_that_is_trusted_with_the_first_prompt() {
    let mut world = World::new().file(".pi/modes/own.json", mode("own", "append", "project")).answering(&["Yes"]);
    world.variables = json!({ "PI_MODE": "own" });
    world.call("sessionStart", json!({ "reason": "startup" }));
    assert_eq!((mode_text(&mut world), world.texts("ui.show").len()), (json!("project"), 0));
}

#[test]
fn a_selected_mode_that_goes_missing_is_told_once_and_comes_back() {
    let mut world = with_strategies();
    world.slash("mode", "base");
    let saved = world.disk.clone();
    world.disk.files.retain(|path, _| !path.ends_with("base.json"));
    assert!(world.prompt_edits()["base"].is_null() && world.prompt_edits()["base"].is_null());
    assert_eq!(world.texts("ui.show").iter().filter(|text| text.contains("not in force")).count(), 1);
    world.disk = saved;
    assert!(world.prompt_edits()["base"].is_string());
}

#[test]
fn a_preview_shows_each_layer_and_activates_nothing() {
    let mut world = with_strategies().user_config(json!({ "enabled": false })).answering(&["\"base\""]);
    world.slash("agent", "guide");
    insta::assert_snapshot!(world.slash("mode-preview", ""));
    assert!(world.prompt_edits()["base"].is_null());
}

#[test]
fn modes_and_profiles_can_be_switched_off_or_left_to_their_old_extensions() {
    let mut beside = with_strategies();
    beside.inventory =
        ["mode:1", "agent:1"].iter().map(|name| json!({ "name": name, "isCommand": true, "path": "/x" })).collect();
    for mut world in
        [with_strategies().user_config(json!({ "features": { "modes": false, "profiles": false } })), beside]
    {
        let mut earlier = with_strategies();
        earlier.slash("mode", "plan");
        earlier.slash("agent", "guide");
        world.session = earlier.session;
        assert_eq!(sections(&world.prompt_edits()), ["chalin"]);
        assert!(world.slash("mode", "review").to_lowercase().contains("modes ") && world.session.entries.len() == 2);
    }
}
