//! Records of the built-in store that are copied to Engram.

use serde_json::json;

use super::engram_calls::*;
use crate::harness::engram_server::{Health, Version};
use crate::harness::world::assert_has;

#[test]
fn push_copies_each_record_once_and_a_deleted_one_stays_deleted() {
    let (mut world, server) = using(Version::First, "auto");
    world.variables = json!({ "PI_CHALIN_MEMORY_PROVIDER": "pi-chalin" });
    let texts =
        ["The API is REST.", "The UI is Vue.", "Ask <private>Kim</private> for access.", &"Very long. ".repeat(200)];
    let lines =
        texts.map(|content| json!({ "record": { "content": content, "topicKey": "architecture" } }).to_string());
    let mut world = world.file("old.jsonl", lines.join("\n"));
    world.command("memory import old.jsonl");
    save(&mut world, "decision", "Not approved yet.");
    assert!(world.inputs("http.json").is_empty());

    world.variables = json!({});
    assert_eq!(world.command("memory push"), "Copied 4 records to Engram; 0 already there.");
    assert_eq!(world.command("memory push"), "Copied 0 records to Engram; 4 already there.");
    assert_eq!(server.borrow().live().len(), 4);
    assert_eq!(find(&mut world, "REST"), [texts[0]]);

    world.command("memory delete engram-1 --yes");
    assert_eq!(find(&mut world, "REST"), [""; 0]);
    world.variables = json!({ "PI_CHALIN_MEMORY_PROVIDER": "pi-chalin" });
    let vue = tool(&mut world, "search", json!({ "query": "Vue" })).details()["results"][0]["record"]["id"].clone();
    world.variables = json!({});
    world.command(&format!("memory delete {} --yes", vue.as_str().unwrap()));
    assert_eq!(find(&mut world, "Vue"), [""; 0]);
}

#[test]
fn a_copy_is_protected_revised_and_deleted_with_its_record() {
    let (mut world, server, own) = pushed("Staging listens on port 5432.");
    assert_has(revise(&mut world, "engram-1", "Staging listens on port 1111.").text(), "(pending)");
    world.command(&format!("memory revise {own} Staging listens on port 6543."));
    assert_eq!(server.borrow().contents(), ["Staging listens on port 6543."]);

    server.borrow_mut().health = Health::Down;
    assert_has(world.command(&format!("memory revise {own} Staging listens on port 7654.")), "keeps the earlier text");
    server.borrow_mut().health = Health::Up;
    world.command(&format!("memory delete {own} --yes"));
    assert!(server.borrow().live().is_empty());
}

#[test]
fn an_approved_revision_takes_the_place_of_the_copy() {
    let (mut world, server, own) = pushed("Staging listens on port 5432.");
    let pending = id(&revise(&mut world, &own, "Staging listens on port 6543."));
    world.command(&format!("memory approve {pending}"));
    assert_eq!(server.borrow().contents(), ["Staging listens on port 6543."]);
    assert_eq!(find(&mut world, "staging"), ["Staging listens on port 6543."]);
}

#[test]
fn a_personal_record_is_pushed_once_for_all_projects() {
    let (mut world, server, _) = pushed("--user I like tabs in all my code.");
    server.borrow_mut().observations[0]["project"] = "other".into();
    assert_eq!(world.command("memory push"), "Copied 0 records to Engram; 1 already there.");
}

#[test]
fn a_teammates_observation_with_the_same_text_is_no_copy() {
    const TEXT: &str = "Staging listens on port 5432.";
    for is_pushed in [false, true] {
        for (verb, rest) in [("delete", "--yes"), ("reject", "--yes"), ("revise", "Staging listens on port 1.")] {
            let (mut world, server) = using(Version::First, "auto");
            server.borrow_mut().health = Health::Down;
            let own = add(&mut world, TEXT);
            server.borrow_mut().health = Health::Up;
            server.borrow_mut().seed("discovery", TEXT);
            server.borrow_mut().observations[0]["session_id"] = "pi-chalin-teammate".into();
            if is_pushed {
                assert_has(world.command("memory push"), "1 already there");
            }
            assert_has(world.command(&format!("memory {verb} {own} {rest}")).to_lowercase(), verb);
            assert_eq!(server.borrow().contents(), [TEXT], "{verb}");
        }
    }
}

#[test]
fn the_question_names_the_copy_that_would_go() {
    let (mut world, server, own) = pushed("Staging listens on port 5432.");
    world.facts["hasUi"] = true.into();
    world.answers = ["No"].into();
    world.command(&format!("memory delete {own}"));
    assert_has(world.texts("ui.ask")[0], "engram-1: Staging listens on port 5432.");
    assert_eq!(server.borrow().live().len(), 1);
}
