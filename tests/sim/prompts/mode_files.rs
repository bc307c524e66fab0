//! Making, changing and deleting modes.

use serde_json::json;

use crate::harness::world::{World, assert_has};
use crate::prompts::modes::{mode, mode_text};

const OWN: &str = "~/.pi/agent/modes/own.json";

fn titles(world: &World) -> Vec<&str> {
    world.inputs("ui.edit").into_iter().map(|edit| edit["title"].as_str().unwrap()).collect()
}

#[test]
fn a_new_mode_is_saved_from_its_template_and_never_overwrites() {
    let mut world = World::new().editing(&[|text| text.replace("Say here", "Mine")]);
    assert_has(world.slash("mode-new", "own"), "Saved ~/.pi/agent/modes/own.json");
    assert!(mode_text(&mut world).is_null());
    world.slash("mode", "own");
    assert_has(mode_text(&mut world).as_str().unwrap(), "Mine");
    assert_has(world.slash("mode-new", "own"), "is already there");
    assert_has(world.slash("mode-new", "other"), "Nothing was saved");
    assert_eq!(world.inputs("files.write").len(), 1);
}

#[test]
fn no_typed_text_becomes_a_path() {
    let mut world = World::new().file("secret.json", "{}").editing(&[str::to_owned]).answering(&["Yes"]);
    for key in ["../x", "A", "off", "a/b", &"k".repeat(65), "--global x", "two words", ""] {
        world.slash("mode-new", key);
    }
    for command in ["mode-edit", "mode-delete"] {
        assert_has(world.slash(command, "/work/app/secret.json"), "There is no mode");
    }
    assert!(["ui.edit", "ui.ask", "files.write", "files.remove"].iter().all(|port| world.inputs(port).is_empty()));
}

#[test]
fn a_project_mode_of_the_users_own_needs_no_trust_until_someone_changes_it() {
    let mut world = World::new().editing(&[str::to_owned]);
    world.facts["cwd"] = "/work/app/sub".into();
    world.slash("mode-new", "--project plan");
    assert_has(world.read("sub/.pi/modes/plan.json").unwrap(), "The user wants a plan");
    world.slash("mode", "plan");
    assert!(world.inputs("ui.ask").is_empty());
    let mut world = world.file("sub/.pi/modes/plan.json", mode("plan", "append", "pulled"));
    assert!(mode_text(&mut world) != "pulled" && world.inputs("ui.ask").len() == 1);
}

#[test]
fn an_invalid_edit_opens_again_with_its_text() {
    let edits: [fn(&str) -> String; 3] = [
        |text| text.replace("\"old\"", "\"new"),
        |text| text.replace("\"new", "\"new\"").replace("\"own\"", "\"other\""),
        |text| text.replace("\"other\"", "\"own\""),
    ];
    let mut world = World::new().file(OWN, format!("// mine\n{:#}", mode("own", "append", "old"))).editing(&edits);
    world.slash("mode", "own");
    world.slash("mode-edit", "own");
    assert_has(titles(&world)[1], "is not saved: line 8: it is not valid JSON");
    assert_has(titles(&world)[2], "its key must stay \"own\"");
    assert!(mode_text(&mut world) == "new" && world.read(OWN).unwrap().starts_with("// mine"));
}

#[test]
fn a_broken_file_can_be_mended_and_a_full_disk_loses_no_text() {
    let mut world = World::new().file(OWN, "{ \"systemPrompt\": ").editing(&[|text| format!("{text} \"mended\" }}")]);
    world.disk.writes_left = Some(0);
    world.slash("mode-edit", "own");
    assert_has(titles(&world)[1], "ENOSPC");
    assert_has(world.texts("ui.edit")[1], "mended");
}

#[test]
fn built_in_and_inherited_modes_are_read_only_and_say_where_to_go() {
    let mut world = World::new().file("/work/.pi/modes/team.json", mode("team", "append", "x"));
    world.pi_trust["flag"] = true.into();
    for command in ["mode-edit", "mode-delete"] {
        assert_has(world.slash(command, "plan"), "/mode-new plan");
        assert_has(world.slash(command, "team"), "To change /work/.pi/modes/team.json, start Pi in /work.");
    }
}

#[test]
fn deleting_asks_first_and_leaves_no_selection_behind() {
    let mut world = World::new().file(OWN, mode("own", "append", "x")).answering(&["No", "Yes"]);
    world.slash("mode", "own");
    world.slash("mode-delete", "own");
    assert!(world.read(OWN).is_some());
    assert_has(world.slash("mode-delete", "own"), "Pi's own prompt is used");
    assert_eq!((world.read(OWN), world.footer("chalin-mode")), (None, None));
    assert_eq!(world.session.entries.last().unwrap().1, json!({ "version": 1, "key": null }));
}

#[test]
fn a_key_in_capitals_is_the_same_key() {
    let mut world = World::new().file("~/.pi/agent/modes/a.json", r#"{ "key": "TERSE", "systemPrompt": "Be brief." }"#);
    assert_has(world.slash("mode", "terse"), "from your next prompt on");
}
