//! Advisors that read the project to check a claim.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn investigating(mode: &str) -> Value {
    json!({ "mode": mode, "investigate": true })
}

fn read(path: &str) -> Reply {
    call("read", json!({ "path": path }))
}

#[test]
fn an_advisor_reads_a_file_and_its_citations_are_checked() {
    let answer = "See src/a.rs:1, src/a.rs:40, src/b.rs and src/gone.rs.";
    let mut world =
        World::new().file("src/a.rs", "fn lock() {}").file("src/b.rs", "").replies([read("src/a.rs"), say(answer)]);
    let outcome = world.consult(investigating("solo"));
    assert_eq!(world.asked[0].tools().len(), 4);
    assert!(!world.asked[0].plays("Step: done") && !world.asked[0].plays("no tools"));
    assert_has(world.asked[1].last(), "fn lock() {}");
    for part in [answer, "in 1 call.", "lines that do not exist: `src/a.rs:40`", "never looked at itself: `src/b.rs`"] {
        assert_has(outcome.text(), part);
    }
    assert_eq!((&outcome.details()["usage"]["total"], world.inputs("models.recordUsage").len()), (&json!(220), 2));
    world.assert_idle();
}

#[test]
fn it_changes_nothing_and_gets_no_credentials() {
    let secret = "hunter2-Zk81mQpw77";
    let calls = all_of([write("a.txt", "x"), bash("ls"), read(".env"), read("/etc/hosts"), read("log.txt")]);
    let mut world = World::new()
        .without_ui()
        .file(".env", format!("DB_PASSWORD={secret}"))
        .file("log.txt", format!("logged in with {secret}"))
        .replies([calls, say("Fine.")]);
    assert_has(world.consult(investigating("solo")).text(), "It was refused 4 calls.");
    let heard = world.asked[1].input.to_string();
    assert!(heard.contains("logged in with") && !heard.contains(secret));
    assert_eq!((world.inputs("tools.run").len(), world.read("a.txt")), (1, None));
}

#[test]
fn its_calls_and_their_time_are_limited_and_it_still_answers() {
    for (reply_ms, calls) in [(10, 8), (25_000, 2)] {
        let mut world = World::new().script(move |asked| match asked.last().contains("Not run") {
            true => say("Enough."),
            false => call("grep", json!({ "pattern": format!("word{}", asked.turn()) })).after(reply_ms),
        });
        world = world.file("a.txt", "");
        assert_has(world.consult(investigating("solo")).text(), "Enough.");
        assert_eq!(world.inputs("tools.run").len(), calls);
    }
}

#[test]
fn members_and_the_first_round_have_tools_and_whoever_weighs_them_hears_of_bad_citations() {
    for (mode, with_tools) in [("council", 3), ("debate", 2)] {
        let mut world = World::new().file("src/a.rs", "one line").script(|_| say("See src/a.rs:9."));
        world.consult(investigating(mode));
        assert_eq!(world.asked.iter().filter(|asked| !asked.tools().is_empty()).count(), with_tools);
        assert_has(world.asked.last().unwrap().opening(), "lines that do not exist: `src/a.rs:9`");
    }
}

#[test]
fn a_program_answers_without_tools_and_the_result_says_so() {
    let mut world = World::new().advisors(json!({ "modes.solo.backend": { "type": "cli", "command": "ask" } }));
    world.program = (0, Ok(json!({ "exitCode": 0, "stdout": "Fine.", "stderr": "" })));
    assert_has(world.consult(investigating("solo")).text(), "(cli:ask) was given no tools");
}

#[test]
fn without_tools_that_other_extensions_can_watch_the_advice_is_unchecked() {
    let reader = json!([{ "name": "read", "description": "", "parameters": {} }]);
    for (tools, reason) in [
        (json!({ "available": [], "inactive": [] }), "this host has no tools"),
        (json!({ "available": reader, "inactive": [], "unseen": { "extensions": ["x"] } }), "the rules of other"),
    ] {
        let mut world = World::new().replies([say("Fine.")]);
        world.services = Box::new(move |port, _| (port == "tools.list").then(|| (0, Ok(tools.clone()))));
        assert_has(world.consult(investigating("solo")).text(), &format!("No claim was checked, because {reason}"));
        assert!(world.asked[0].plays("You have no tools"));
    }
}

#[test]
fn another_extension_can_block_its_call() {
    let reader = json!([{ "name": "read", "description": "", "parameters": {} }]);
    let blocked = json!({ "blocked": { "content": [{ "type": "text", "text": "Not that one." }], "isError": true } });
    let mut world = World::new().file("a.txt", "private").replies([read("a.txt"), say("Fine.")]);
    world.services = Box::new(move |port, _| match port {
        "tools.list" => Some((0, Ok(json!({ "available": reader, "inactive": [], "wantsAnnouncements": true })))),
        "tools.announce" => Some((0, Ok(blocked.clone()))),
        _ => None,
    });
    world.consult(investigating("solo"));
    assert_has(world.asked[1].last(), "Not that one.");
    assert!(world.inputs("tools.run").is_empty());
}
