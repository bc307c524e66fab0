//! Engram while it does not answer.

use serde_json::json;

use super::engram_calls::*;
use crate::harness::engram_server::{Health, Version};
use crate::harness::world::{World, assert_has};

#[test]
fn with_engram_alone_an_outage_is_an_error_and_loses_no_pending_record() {
    let (mut world, server) = using(Version::Second, "engram");
    world.variables = json!({ "ENGRAM_URL": "http://127.0.0.1:2" });
    server.borrow_mut().health = Health::Down;
    let down = "Engram cannot be reached at http://127.0.0.1:2 (ECONNREFUSED)";
    for outcome in
        [tool(&mut world, "search", json!({ "query": "x" })), save(&mut world, "tooling", "Builds use pnpm.")]
    {
        assert_eq!(outcome.0["isError"], true);
        assert_has(outcome.text(), down);
    }
    let pending = id(&save(&mut world, "decision", "We ship on Fridays."));
    for command in ["memory", "memory ship", "status", &format!("memory approve {pending}")] {
        assert_has(world.command(command), down);
    }
    let recalled = world.route(json!({ "task": "ship", "topology": "memory-only" }));
    assert!(recalled.text().contains(down) && !recalled.text().contains("Nothing is remembered"));
    assert!(world.inputs("process.launch").is_empty());

    server.borrow_mut().health = Health::Up;
    assert_has(world.command(&format!("memory approve {pending}")), "Approved 1 record");
}

#[test]
fn under_auto_nothing_saved_in_an_outage_disappears_and_a_hung_server_is_waited_for_once() {
    let (mut world, server) = using(Version::Second, "auto");
    save(&mut world, "tooling", "Builds use pnpm.");
    server.borrow_mut().health = Health::Hung;
    let mut waits = Vec::new();
    for _ in 0..4 {
        let start = world.now();
        recall(&mut world, "what do builds use?");
        waits.push(world.now() - start);
        world.advance(40_000);
    }
    assert_eq!(waits, [800, 0, 0, 0]);
    assert_has(world.texts("ui.show").concat(), "The built-in store stands in.");
    assert_has(save(&mut world, "tooling", "Builds need Docker.").text(), "Saved as memory-");
    assert_has(world.command("status"), "built-in (auto: no Engram at http://127.0.0.1:1)");

    server.borrow_mut().health = Health::Up;
    world.advance(40_000);
    recall(&mut world, "builds");
    world.advance(100);
    let recalled = recall(&mut world, "builds").to_string();
    assert!(recalled.contains("pnpm") && recalled.contains("Docker"), "{recalled}");
}

#[test]
fn push_completes_a_revision_that_was_made_in_an_outage() {
    for (kind, is_held) in [("config", false), ("decision", true)] {
        let (mut world, server) = using(Version::First, "auto");
        keyed(&mut world, "tooling", "node", "Builds use Node 20.");
        server.borrow_mut().observations[0]["type"] = kind.into();
        server.borrow_mut().observations[0]["created_at"] = "1970-01-01 00:00:00".into();
        server.borrow_mut().health = Health::Down;
        keyed(&mut world, "tooling", "node", "Builds use Node 22.");
        server.borrow_mut().health = Health::Up;
        assert_eq!(world.command("memory push").contains("review"), is_held);
        let text = if is_held { "Builds use Node 20." } else { "Builds use Node 22." };
        assert_eq!(server.borrow().contents(), [text]);
        assert_eq!(find(&mut world, "node"), [text]);
    }
}

#[test]
fn a_late_answer_and_a_pending_twin_leave_nothing_behind() {
    let (mut world, server) = using(Version::Second, "auto");
    server.borrow_mut().health = Health::Late;
    let own = add(&mut world, "Builds use the turbo cache.");
    assert_eq!(server.borrow().live().len(), 1);
    world.command(&format!("memory delete {own} --yes"));
    assert!(server.borrow().live().is_empty());

    server.borrow_mut().health = Health::Up;
    let pending = id(&save(&mut world, "decision", "We ship on Fridays."));
    world.command("memory add decision: We ship on Fridays.");
    assert_has(world.command(&format!("memory history {pending}")), "Replaced by engram-2.");
}

#[test]
fn a_prompt_looks_for_engram_only_where_something_shows_that_the_user_has_one() {
    let asks = |mut world: World| {
        world.variables = json!({});
        recall(&mut world, "Which database do we use?");
        !world.inputs("http.json").is_empty()
    };
    assert!(!asks(World::new()));
    assert!(asks(World::new().file("/home/user/.engram/engram.db", "")));
    assert!(asks(World::new().user_config(json!({ "memory": { "engram": { "project": "app" } } }))));
}
