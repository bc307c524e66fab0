//! Route files as people write them, and as a clone brings them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const MINE: &str = "~/.pi/chalin/routes/mine.json";
const THEIRS: &str = ".pi-chalin/routes/theirs.json";
const FILE: &str = r#"{
  "description": "Looks at the café",
  "topology": "dag",
  "steps": [
    { "id": "a", "agent": "scout", "task": "Find {task} in the café" },
    {
      "agent": "planner",
      "task": "Plan",
      "after": ["a"],
      "budget": "deep"
    }
  ]
}
"#;

fn plan_of(world: &mut World, name: &str) -> Value {
    world.route(json!({ "saved": name, "task": "it", "dryRun": true })).details()["route"]["plan"].clone()
}

#[test]
fn a_file_loads_however_it_was_saved() {
    let expected = plan_of(&mut World::new().file(MINE, FILE), "mine");
    assert_eq!(expected["stages"][0]["tasks"][0]["task"], "Find it in the café");
    let texts = [
        format!("\u{feff}{FILE}"),
        FILE.replace('\n', "\r\n"),
        FILE.replace("  ", "\t"),
        FILE.replace('\n', ""),
        format!("\n\n// Ours\n/* since May */{FILE}\n\n"),
        FILE.replace("\"deep\"", "\"deep\", // why").replace("}\n  ]", "},\n  ],"),
        FILE.replace("[\"a\"]", "\"a\"").replace("deep", "Deep").replace('é', "\\u00e9"),
        FILE.replace("\"topology\"", "\"$schema\": \"x\", \"stages\": null, \"topology\""),
    ];
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{FILE}").encode_utf16().flat_map(bytes).collect();
    let encoded: [Vec<u8>; 2] = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let mut world = World::new().file("~/.pi/chalin/routes/Mine.JSON", "on disk");
        let contents = json!({ "base64": BASE64_STANDARD.encode(&bytes) });
        world.services = Box::new(move |port, input| {
            (port == "files.read" && input["path"].as_str()?.ends_with("Mine.JSON")).then(|| (0, Ok(contents.clone())))
        });
        assert_eq!(plan_of(&mut world, "mine"), expected, "{}", String::from_utf8_lossy(&bytes));
        assert!(!world.command("status").contains("Mine.JSON"));
    }
}

#[test]
fn a_bad_file_is_reported_with_its_line_and_hides_no_other() {
    for (from, to, line, cause) in [
        ("\"Plan\"", "“Plan”", 8, "not valid JSON"),
        ("\"deep\"", "\"huge\"", 10, "`steps[1].budget`: unknown variant"),
        ("\"budget\"", "\"budgte\"", 10, "Did you mean \"budget\"?"),
        ("\"budget\": \"deep\"", "\"attempts\": 9", 10, "Give a number from 1 to 4"),
        ("\"budget\": \"deep\"", "\"after\": []", 10, "`after` stands twice"),
        ("\"budget\": \"deep\"", "\"id\": \"a\"", 10, "Two steps have the id"),
        ("[\"a\"]", "[\"b\"]", 9, "no step has that id"),
        ("[\"a\"]", "[\"step-2\"]", 9, "in a cycle"),
        ("\"Plan\"", "\" \"", 8, "has an empty `task`"),
        ("\"agent\": \"planner\",", "", 6, "missing field `agent`"),
        ("\"dag\"", "\"tree\"", 3, "unknown variant"),
        ("\"Looks at the café\"", "[]", 2, "must be a text"),
        (FILE, "", 1, "one JSON object"),
    ] {
        let bad = FILE.replace(from, to).replace('\n', "\r\n");
        let mut world = World::new().file(".pi-chalin/routes/review.json", bad).file(MINE, FILE);
        world.pi_trust["saved"] = true.into();
        // The built-in route of that name does not run in its place.
        for told in [world.command("status"), world.command("route review"), world.command("route")] {
            assert_has(&told, &format!(".pi-chalin/routes/review.json:{line}: "));
            assert_has(&told, cause);
        }
        assert!(world.asked.is_empty());
        assert_has(world.command("route mine it"), "Route complete");
    }
    let mut world =
        World::new().file(MINE, FILE.replace("planner", "planer")).file("~/.pi/chalin/routes/a b.json", FILE);
    assert_has(world.command("route mine it"), "mine.json:7: ");
    assert_has(world.command("status"), "a b.json: skipped: a route's name");
}

#[test]
fn a_broken_file_of_an_untrusted_project_disables_no_route() {
    let mut world = World::new().file(".pi-chalin/routes/review.json", "{").answering(&["No"]);
    assert_has(world.command("route review"), "Route complete");
}

#[test]
fn a_project_s_routes_wait_for_trust() {
    let clone = || World::new().file(THEIRS, FILE).file(".pi-chalin/routes/review.json", single("planner"));
    for (mut world, applies) in
        [(clone().answering(&["Yes"]), true), (clone().answering(&["No"]), false), (clone().without_ui(), false)]
    {
        assert_eq!(world.prompt().unwrap().contains("theirs"), applies);
        assert_eq!(plan_of(&mut world, "review")["agent"] == "planner", applies);
        assert_has(world.command("route theirs it"), if applies { "Route complete" } else { "files are ignored" });
    }
    let mut world = clone();
    world.prompt();
    assert_has(world.texts("ui.ask")[0], "the saved route review, in place of the built-in one (planner)");
}

#[test]
fn an_answer_holds_until_a_route_brings_a_command_or_takes_a_name() {
    let mut trusting = World::new().file(".pi-chalin/config.json", json!({ "autonomy": "high" })).answering(&["Yes"]);
    trusting.prompt();
    let checked = route("single", &[with(step("only", "scout", &[]), "verify", json!(["make"]))]);
    for (file, text, questions) in [
        (MINE, checked.clone(), 0),
        (THEIRS, single("scout"), 0),
        (THEIRS, checked, 1),
        (".pi-chalin/routes/fix.json", single("scout"), 1),
    ] {
        let mut world = trusting.restarted().file(file, text);
        world.prompt();
        assert_eq!(world.inputs("ui.ask").len(), questions, "{file}");
    }
}

#[test]
fn only_the_user_s_own_files_may_be_links() {
    let mut world =
        World::new().file("/dotfiles/a.json", FILE).link(MINE, "/dotfiles/a.json").link(THEIRS, "/dotfiles/a.json");
    assert_has(world.command("route mine it"), "Route complete");
    assert_has(world.command("route theirs it"), "its path has a link in it");
}

#[test]
fn naming_another_tool_s_agent_in_a_file_raises_the_question_of_trust() {
    let clone = || {
        World::new().file(".claude/agents/auditor.md", "---\ntools: Read\n---\nAudit.").file(MINE, single("auditor"))
    };
    assert_has(clone().answering(&["Yes"]).command("route mine"), "Route complete");
    assert_eq!(clone().answering(&["Yes"]).route(json!({ "saved": "mine", "task": "Go" })).statuses(), ["complete"]);
}
