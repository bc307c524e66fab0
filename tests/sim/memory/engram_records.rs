//! Writing, finding and reviewing records in Engram.

use serde_json::{Value, json};

use super::engram_calls::*;
use crate::harness::engram_server::Version;
use crate::harness::script::*;
use crate::harness::world::assert_has;

#[test]
fn an_observation_is_written_and_read_as_pi_chalin_does() {
    for version in VERSIONS {
        let (mut world, server) = using(version, "engram");
        assert_eq!(find(&mut world, "anything"), [""; 0]);
        let arguments = json!({ "category": "tooling", "content": "Builds use pnpm.", "evidence": "README.md", "topicKey": "tools/build" });
        let saved = tool(&mut world, "write", arguments);
        insta::allow_duplicates!(insta::assert_snapshot!(format!(
            "{:#}\n{:#}",
            server.borrow().observations[0],
            saved.details()
        )));
        assert!(!world.database(".pi-chalin/memory.sqlite").exists());

        server.borrow_mut().sessions.clear();
        assert_eq!(save(&mut world, "testing", "Tests need Redis.").text(), "Saved as engram-2 (active).");
        assert_eq!(save(&mut world, "testing", "tests need redis").text(), "Already known as engram-2 (active).");
    }
}

#[test]
fn questions_find_their_answers_behind_hundreds_of_others() {
    let answers = [
        ("how does auth work?", "auth uses JWT"),
        ("what is \"foo-bar.ts\"? NOT *", "foo-bar.ts holds the parser"),
        ("where is the migration kept", "All migrations live in db/"),
        (
            "which queue does the worker read in staging?",
            "A remark, with many more words than the others have, on how a worker drains its queue",
        ),
    ];
    let (mut world, server) = using(Version::First, "engram");
    answers.iter().for_each(|(_, answer)| server.borrow_mut().seed("discovery", answer));
    (0..120).for_each(|at| {
        server.borrow_mut().seed("discovery", &format!("{} number {at}", ["worker", "queue", "other"][at % 3]))
    });
    server.borrow_mut().seed("discovery", "認証トークンを更新した");
    for (question, answer) in answers.into_iter().chain([("認証", "認証トークンを更新した")]) {
        assert_eq!(find(&mut world, question)[0], answer);
    }
    assert_has(
        recall(&mut world, "how does auth work?").as_str().unwrap(),
        "[engram-1, discovery] A note: auth uses JWT",
    );
    assert_eq!(recall(&mut world, "heat sink thermal simulation"), Value::Null);
    world.route(with(with(single("scout"), "needsMemory", true), "task", "Explain auth"));
    assert_has(world.asked[0].opening(), "auth uses JWT");
}

#[test]
fn what_needs_review_reaches_engram_only_when_approved_and_a_rejection_holds() {
    for version in VERSIONS {
        let (mut world, server) = using(version, "engram");
        let pending = id(&save(&mut world, "decision", "We ship on Fridays."));
        assert!(server.borrow().observations.is_empty() && find(&mut world, "ship").is_empty());
        world.command(&format!("memory approve {pending}"));
        assert_eq!(find(&mut world, "when do we ship?"), ["We ship on Fridays."]);
        assert_has(save(&mut world, "decision", "We ship on Fridays.").text(), "Already known as engram-1");

        let revision =
            json!({ "id": "engram-1", "content": "We ship on Mondays.", "reason": "Changed", "category": "workflow" });
        let pending = id(&tool(&mut world, "revise", revision));
        assert_eq!(server.borrow().contents(), ["We ship on Fridays."]);
        world.command(&format!("memory approve {pending}"));
        assert_eq!(server.borrow().contents(), ["We ship on Mondays."]);
        assert_has(world.command("memory history engram-1"), "Before: We ship on Fridays.");

        world.command("memory reject engram-1 --yes");
        assert_has(save(&mut world, "workflow", "We ship on Mondays.").text(), "(rejected)");
        assert!(server.borrow().live().is_empty());
        assert_has(world.command("memory delete engram-1 --yes"), "There is no memory \"engram-1\"");
    }
}

#[test]
fn a_topic_key_overwrites_an_agents_note_but_not_a_decision() {
    let (mut world, server) = using(Version::Second, "auto");
    let mut keyed = |content: &str| {
        tool(&mut world, "write", json!({ "category": "tooling", "content": content, "topicKey": "Build Tool" }))
    };
    keyed("Builds use make.");
    assert_has(keyed("Builds use just.").text(), "Revised engram-1, which said: Builds use make.");
    server.borrow_mut().observations[0]["type"] = "decision".into();
    assert_has(keyed("Builds use bazel.").text(), "Once approved it replaces engram-1.");
    assert_eq!(server.borrow().contents(), ["Builds use just."]);
}

#[test]
fn a_text_that_engram_cuts_is_reported_kept_and_not_saved_twice() {
    let (mut world, server) = using(Version::First, "engram");
    let long = format!("Long {}終", "認証".repeat(400));
    assert_has(save(&mut world, "tooling", &long).text(), "Engram has cut off its end");
    assert_has(save(&mut world, "tooling", &long).text(), "Already known");
    assert_has(world.command("memory history engram-1"), &long);
    assert_eq!(server.borrow().live().len(), 1);
}

#[test]
fn neither_a_write_nor_an_approval_overwrites_the_holder_of_a_key_unseen() {
    let (mut world, server) = using(Version::First, "auto");
    server.borrow_mut().seed("decision", "We use PostgreSQL.");
    server.borrow_mut().observations[0]["topic_key"] = "db".into();
    (0..100).for_each(|at| server.borrow_mut().seed("discovery", &format!("note {at}")));
    assert_has(keyed(&mut world, "tooling", "db", "Storage is SQLite.").text(), "Once approved it replaces engram-1.");

    let line = json!({ "record": { "id": "memory-a", "status": "pending", "content": "Backups run nightly.", "topicKey": "db" } });
    let mut world = world.file("old.jsonl", line.to_string());
    world.command("memory import old.jsonl");
    world.command("memory approve memory-a");
    let server = server.borrow();
    assert_eq!([server.contents()[0], server.contents()[101]], ["We use PostgreSQL.", "Backups run nightly."]);
}

#[test]
fn an_observations_own_title_is_shown_recalled_and_kept() {
    let (mut world, server) = using(Version::First, "engram");
    server.borrow_mut().seed("bugfix", "Added a preload call.");
    server.borrow_mut().observations[0]["title"] = "Fixed N+1 query in UserList".into();
    let recalled = recall(&mut world, "Why was the UserList query slow?");
    assert_has(recalled.as_str().unwrap(), "Fixed N+1 query in UserList: Added a preload call.");
    world.command("memory revise engram-1 Added an includes call.");
    assert_has(world.command("memory search UserList"), "Fixed N+1 query in UserList: Added an includes call.");
}
