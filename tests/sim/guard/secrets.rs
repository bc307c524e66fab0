//! Secret values stay out of steps' requests, and the project stays out of their addresses.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const KEY: &str = "q8Zr4Lm2Xv7Tn1Bc9Kd3";
const MASK: &str = "[secret withheld]";

fn project() -> World {
    let settings = format!("PAYMENTS={KEY}\nDB_PASSWORD=\"two wörds!\"\nPORT=3000\nDEBUG=true\nHOST=localhost\n");
    World::ungated().file("services/api/.env", settings).file("config.js", format!("const key = '{KEY}';\nport = 1;"))
}

/// What a reviewer's model gets of a command that prints this.
fn shown(world: World, printed: &str) -> String {
    let mut world = world.replies([bash("find . -type f | xargs cat")]);
    world.bash_output = printed.into();
    world.route(single("reviewer"));
    world.asked[1].last().split("\n\n[Secret values").next().unwrap().into()
}

#[test]
fn a_secret_is_masked_however_it_is_printed_and_everyday_values_are_not() {
    for (printed, expected) in [
        (format!("PAYMENTS={KEY}\nPORT=3000 true localhost"), format!("PAYMENTS={MASK}\nPORT=3000 true localhost")),
        (format!("é{}… [truncated]", &KEY[..14]), format!("é{MASK}… [truncated]")),
        ("login(two wörds!)".into(), format!("login({MASK})")),
        ("?p=two%20w%C3%B6rds%21&".into(), format!("?p={MASK}&")),
    ] {
        assert_eq!(shown(project(), &printed), expected);
    }
    for start in ["", "a", "ab"] {
        assert_has(shown(project(), &BASE64_STANDARD.encode(format!("{start}{KEY}\n"))), MASK);
    }
}

#[test]
fn so_are_those_of_the_environment_and_the_home_folder() {
    let mut world = World::ungated().file("~/.npmrc", "//registry.test/:_authToken=0a1b-2c3d\nfund=false");
    let variables =
        json!({ "DEPLOY_TOKEN": "hunter-22", "DATABASE_URL": "postgres://app:s3cr3t!@db/x", "USER": "someone-22" });
    world.services = Box::new(move |port, _| (port == "session.allVariables").then(|| (0, Ok(variables.clone()))));
    assert_eq!(shown(world, "hunter-22 s3cr3t! 0a1b-2c3d someone-22"), format!("{MASK} {MASK} {MASK} someone-22"));
}

#[test]
fn a_plain_setting_that_the_committed_sources_have_too_is_no_secret() {
    for (files, expected) in [("HEAD:README.md\0", "shop_development"), ("HEAD:.env\0", MASK), ("", MASK)] {
        let mut world = World::ungated().file(".env", "DB_NAME=shop_development");
        world.services = Box::new(move |port, input| {
            (port == "process.run" && input["input"] == "shop_development").then(|| (0, Ok(json!({ "stdout": files }))))
        });
        assert_eq!(shown(world, "shop_development"), expected);
    }
}

#[test]
fn only_the_step_that_was_allowed_a_file_sees_its_values() {
    let mut world =
        project().answering(&["Allow for this step"]).script(|asked| match (asked.task().as_str(), asked.turn()) {
            ("first", 0) => call("read", json!({ "path": "services/api/.env" })),
            ("first", _) => say(&format!("## Handoff\nThe key is {KEY}.")),
            (_, 0) => call("read", json!({ "path": "config.js" })),
            _ => say("Done."),
        });
    world.route(route("chain", &[step("first", "scout", &[]), step("second", "scout", &[])]));
    assert_has(world.asked[1].last(), KEY);
    assert_has(world.asked[3].last(), &format!("const key = '{MASK}';"));
    assert!(!world.asked[3].input.to_string().contains(KEY));
}

#[test]
fn a_secret_that_appears_during_the_run_is_masked_too() {
    let mut world = World::ungated().replies([bash("ls"), write("new/.env", &format!("A={KEY}")), bash("ls")]);
    world.bash_output = KEY.into();
    world.route(single("worker"));
    assert_eq!(world.asked[1].last(), KEY);
    assert!(world.asked[3].last().starts_with(MASK));
}

#[test]
fn the_mask_is_never_written() {
    let text = format!("const key = '{MASK}';");
    let edit = call("edit", json!({ "path": "config.js", "edits": [{ "oldText": "port = 1;", "newText": text }] }));
    for reply in [write("config.js", &text), edit, bash(&format!("echo \"{text}\" > config.js"))] {
        let mut world = project().replies([reply]);
        world.route(single("worker"));
        assert_has(world.asked[1].last(), &format!("Refused: this would write {MASK}"));
        assert!(world.inputs("tools.run").is_empty());
    }
}

fn conversation_with_password() -> World {
    let mut world = World::ungated().file(".env", "DB_PASSWORD=plum-tractor-sky\n");
    let arguments = json!({ "command": "login plum-tractor-sky" }).to_string();
    world.messages = vec![
        json!({ "role": "compactionSummary", "summary": "It is plum-tractor-sky." }),
        json!({ "role": "bashExecution", "command": "echo plum-tractor-sky", "output": "plum-tractor-sky" }),
        json!({ "role": "assistant", "content": [{ "type": "toolCall", "id": "1", "name": "bash", "argumentsJson": arguments }] }),
        json!({ "role": "toolResult", "toolCallId": "1", "content": [{ "type": "text", "text": "Took plum-tractor-sky." }] }),
    ];
    world
}

#[test]
fn an_advisor_gets_no_secret_from_the_conversation_the_request_or_another_seat() {
    let mut world = conversation_with_password().script(|_| say("I found plum-tractor-sky."));
    let options = ["Keep plum-tractor-sky", "Change it"];
    world.consult(json!({ "mode": "debate", "question": "Is plum-tractor-sky weak?", "options": options }));
    assert_has(world.asked[0].opening(), &format!("Took {MASK}."));
    assert_has(world.asked.last().unwrap().opening(), &format!("I found {MASK}."));
    assert!(world.asked.iter().all(|asked| !asked.input.to_string().contains("tractor")));
}

#[test]
fn nor_does_a_step_that_is_given_the_conversation() {
    let mut world = conversation_with_password();
    world.route(route("single", &[with(step("a", "scout", &[]), "context", "conversation")]));
    assert_has(world.asked[0].opening(), &format!("It is {MASK}."));
    assert!(!world.asked[0].input.to_string().contains("tractor"));
}
