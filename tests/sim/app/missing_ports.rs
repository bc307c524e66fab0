//! A host that has no processes and no network, as a browser is.

use serde_json::json;

use crate::harness::script::{route, say, single, step, with, write};
use crate::harness::world::{World, assert_has};

const BEFORE: &str = "\u{feff}one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n";

pub fn sandboxed() -> World {
    let mut world = World::ungated();
    world.facts["lacksProcesses"] = true.into();
    world.facts["lacksNetwork"] = true.into();
    world.models["lacksLogin"] = true.into();
    world.variables = json!({});
    world
}

fn after_a_writer() -> World {
    let replies = [write("a.txt", &BEFORE.replace("one", "ONE")), write("new.txt", "new\n"), say("Done.")];
    let mut world = sandboxed().file("a.txt", BEFORE).replies(replies);
    assert_has(world.route(single("worker")).text(), "a.txt (modified, +1 -1), new.txt (added, +1 -0)");
    world
}

#[test]
fn a_run_has_its_diff_and_is_undone_around_a_later_edit() {
    let mut world = after_a_writer().restarted().file("a.txt", BEFORE.replace("one", "ONE").replace("five", "FIVE"));
    world.facts["lacksProcesses"] = true.into();
    world.command("diff");
    assert_has(
        world.inputs("ui.card")[0]["diff"].as_str().unwrap(),
        "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n",
    );

    world.command("undo");
    assert_eq!((world.read("a.txt"), world.read("new.txt")), (Some(BEFORE.replace("five", "FIVE").as_str()), None));
    world.command("undo");
    assert!(world.read("a.txt").unwrap().contains("ONE") && world.read("new.txt") == Some("new\n"));
}

#[test]
fn an_edit_that_overlaps_keeps_every_file_as_it_is() {
    let mut world = after_a_writer().file("a.txt", BEFORE.replace("one", "mine"));
    assert_has(world.command("undo"), "Later edits overlap it in a.txt");
    assert_eq!(world.read("new.txt"), Some("new\n"));
}

#[test]
fn what_cannot_work_is_not_offered_and_the_status_says_why() {
    let mut world =
        sandboxed().script(|asked| if asked.turn() == 0 { write(&asked.task(), "x") } else { say("Done.") });
    world.facts["limits"] = json!(["Nothing is kept."]);
    world.prompt();
    let offered = world.inputs("tools.offer").last().unwrap().to_string();
    assert!(offered.contains("expectChanges") && !offered.contains("verify") && !offered.contains("chalin_web_search"));
    for part in ["no processes", "no network", "Nothing is kept."] {
        assert_has(world.command("status"), part);
    }
    assert_has(world.command("doctor"), "Doctor: no problem found");

    let writers = ["a", "b"].map(|id| with(step(id, "worker", &[]), "task", id));
    assert_has(world.route(route("parallel", &writers)).text(), "this host has no processes");
    assert!(world.inputs("process.run").is_empty());
}

#[test]
fn the_approval_promises_no_worktree_and_no_check() {
    let mut world = World::new().answering(&["Decline"]);
    world.facts["lacksProcesses"] = true.into();
    let writers = ["a", "b"].map(|id| with(step(id, "worker", &[]), "verify", json!(["npm test"])));
    world.route(route("parallel", &writers));
    let question = world.texts("ui.ask")[0];
    assert!(question.contains("cannot run on this host") && !question.contains("worktrees"), "{question}");
}

/// Fails if the text speaks of something that such a host lacks.
#[track_caller]
pub fn assert_all_can_work(shown: &str) {
    let lacking = "web engram embeddings worktree sandbox git bash shell /login push commandtimeout allowcommands";
    let words = shown.to_lowercase();
    for part in lacking.split(' ').chain(["runs commands", "read-only commands", "project's checks"]) {
        assert!(!words.contains(part), "\"{part}\" in {shown}");
    }
}

#[test]
fn no_list_or_completion_offers_what_cannot_work() {
    let mut world = sandboxed();
    for command in ["help", "weeb", "memory help", "settings", "agents", "agents worker", "doctor"] {
        assert_all_can_work(&world.command(command));
    }
    let complete =
        |world: &mut World, typed| world.call("complete", json!({ "name": "chalin", "arguments": typed })).to_string();
    for (typed, elsewhere) in [("", "web"), ("web l", "log"), ("memory p", "push")] {
        assert_all_can_work(&complete(&mut world, typed));
        assert_has(complete(&mut World::new(), typed), elsewhere);
    }
    assert_has(complete(&mut world, "memory p"), "prune");

    world.facts["panels"] = "drawn".into();
    for command in ["web", "web log", "memory push"] {
        assert_has(world.command(command), "here: this host gives Chalin no network.");
    }
}

#[test]
fn a_setting_that_cannot_work_is_listed_only_while_it_is_set() {
    let mut world = sandboxed();
    assert_has(world.command("settings set memory.provider engram"), "does not give Chalin: network");
    assert_has(world.command("settings"), "memory.provider");
    world.command("settings unset memory.provider");
    assert!(!world.command("settings").contains("memory.provider"));
}

#[test]
fn the_doctor_gives_no_fix_that_cannot_be_made() {
    let solo = json!({ "backend": { "type": "cli", "command": "codex" } });
    let mut world = sandboxed().advisors(json!({ "modes": { "solo": solo } }));
    world.models["current"] = json!(null);
    let report = world.command("doctor");
    assert_has(&report, "this host cannot run the program codex");
    assert_has(&report, "no usable model\n    Choose a model");
    assert_all_can_work(&report);
}
