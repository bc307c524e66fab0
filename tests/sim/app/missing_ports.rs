//! A host that has no processes and no network, as a browser is.

use serde_json::json;

use crate::harness::script::{route, say, single, step, with, write};
use crate::harness::world::{World, assert_has};

const BEFORE: &str = "\u{feff}one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n";

fn sandboxed() -> World {
    let mut world = World::ungated();
    world.facts["lacksProcesses"] = true.into();
    world.facts["lacksNetwork"] = true.into();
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
    assert_has(world.command("doctor"), "Doctor: all is well");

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
