use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const SECRET: &str = "sk-test-1234567890abcdef";

/// A finished run, and the path of its journal.
fn journaled() -> (World, String) {
    let replies = [call("read", json!({ "path": "setup.sh" })), write("a.txt", SECRET), say("## Handoff\nWrote it.")];
    let mut world = World::ungated().file("setup.sh", format!("export API_KEY={SECRET}")).replies(replies);
    let outcome = world.route(with(
        route("chain", &[step("make", "worker", &[]), step("check", "reviewer", &[])]),
        "reason",
        SECRET,
    ));
    let path = outcome.run()["logsPath"].as_str().unwrap().to_owned();
    (world, path)
}

#[test]
fn each_reply_is_on_disk_before_its_calls_run() {
    let (world, _) = journaled();
    let kind = |(port, input): &(String, Value)| match port.as_str() {
        "files.write" if input["mode"] == "append" && input["path"].as_str()?.contains("/runs/") => {
            Some(serde_json::from_str::<Value>(input["text"].as_str()?).unwrap()["event"]["type"].as_str()?.to_owned())
        }
        "models.complete" | "tools.run" => Some(format!("[{port}]")),
        _ => None,
    };
    let order: Vec<String> = world.requests.iter().filter_map(kind).collect();
    let turn = "[models.complete] reply call [tools.run]";
    assert_eq!(
        order.join(" "),
        format!(
            "started {turn} result {turn} compared result [models.complete] reply unrecorded ended started [models.complete] reply ended"
        )
    );
}

#[test]
fn secrets_reach_the_step_and_its_files_but_not_the_journal() {
    let (world, path) = journaled();
    assert_has(world.asked[1].last(), SECRET);
    assert_eq!(world.read("a.txt"), Some(SECRET));
    assert!(!world.read(&path).unwrap().contains(SECRET));
    assert_has(world.read(&path).unwrap(), "export API_KEY=[redacted]");
}

#[test]
fn a_later_session_reads_the_same_run_from_the_journal() {
    let (world, _) = journaled();
    insta::assert_snapshot!(world.restarted().command("activity"));
}

#[test]
fn a_journal_cut_anywhere_is_never_shown_as_complete() {
    let (world, path) = journaled();
    let journal = world.read(&path).unwrap();
    let ends: Vec<usize> = journal.match_indices('\n').map(|(at, _)| at + 1).collect();
    for cut in ends[..ends.len() - 1].iter().flat_map(|&end| [end, end + 20]) {
        let shown = world.restarted().file(&path, &journal[..cut]).command("activity");
        assert_has(shown.lines().next().unwrap(), ": stale, ");
    }
    assert_has(world.restarted().file(&path, &journal[..20]).command("activity"), "its first line is damaged");
    assert_has(
        world.restarted().file(&path, journal.replace("\"version\":1", "\"version\":2")).command("activity"),
        "a newer Chalin wrote it",
    );
}

#[test]
fn a_run_that_is_live_in_another_pi_is_not_taken_for_interrupted() {
    let mut first = World::new().replies([say("").never()]);
    first.start_route(single("scout"));
    first.advance(100);
    assert_has(first.beside().command("activity"), "only (scout): running");
    assert_has(first.restarted().command("activity"), "only (scout): stale");
}

#[test]
fn a_disk_that_fills_up_at_any_point_stops_the_work_and_says_so() {
    let writes = journaled().0.inputs("files.write").iter().filter(|write| write["mode"] == "append").count();
    for writes_left in 0..writes {
        let mut world = World::ungated().replies([call("ls", json!({})), write("a.txt", "a")]);
        world.disk.writes_left = Some(writes_left);
        let outcome = world.route(route("chain", &[step("make", "worker", &[]), step("check", "reviewer", &[])]));
        assert_has(outcome.text(), "ENOSPC");
        assert_ne!(outcome.run()["status"], "complete");
        assert_eq!(world.read("a.txt").is_some(), outcome.text().contains("a.txt (added)"));
    }
}

#[test]
fn state_is_never_written_through_a_link() {
    for link in [".pi-chalin", ".pi-chalin/runs", ".pi-chalin/locks"] {
        let mut world = World::ungated().file("/elsewhere/keep", "").link(link, "/elsewhere");
        assert_has(world.route(single("worker")).text(), "never writes its state through a link");
        world.command("off");
        assert_eq!(world.disk.files.keys().filter(|file| file.starts_with("/elsewhere")).count(), 1);
        assert!(world.asked.is_empty());
    }
}

#[test]
fn the_root_is_the_nearest_state_folder_within_the_checkout() {
    let root = |world: World, cwd: &str| {
        let mut world = world.file("/work/.pi-chalin/x", "").file("~/.pi-chalin/x", "");
        world.facts["cwd"] = cwd.into();
        world.route(single("scout"));
        world
            .disk
            .files
            .keys()
            .filter_map(|file| file.strip_suffix("/.pi-chalin/runs/key"))
            .max_by_key(|it| it.len())
            .unwrap()
            .to_owned()
    };
    assert_eq!(root(World::new(), "/work/app/a/b"), "/work/app");
    assert_eq!(root(World::new().file("a/.pi-chalin/x", ""), "/work/app/a/b"), "/work/app/a");
    assert_eq!(root(World::new(), "/work/plain/deep"), "/work");
    assert_eq!(root(World::new(), "/home/user/notes"), "/home/user/notes");
}

#[test]
fn a_journal_of_the_first_release_opens_and_resumes() {
    // That release wrote it: a step with a long command and a refused call, and one that was resumed and then killed.
    let journal = include_str!("fixtures/first-release.jsonl");
    let mut world = World::ungated().file(".pi-chalin/runs/chalin-mywpiww0-0001.jsonl", journal).file("a.txt", "a");
    let outcome = world.resume(json!({}));
    assert_eq!(outcome.statuses(), ["complete"; 2]);
    assert_eq!((world.asked.len(), world.asked[0].turn()), (1, 1));
    assert_has(world.asked[0].opening(), "Wrote a.txt.");

    let first = &outcome.run()["steps"][0];
    let command = format!("grep -rn '{}' src; ls tests", "a long pattern|".repeat(10));
    assert_eq!(first["commands"], json!([{ "command": command, "exitCode": 0 }]));
    assert_eq!(first["checks"], json!([{ "command": "make test", "status": "passed", "exitCode": 0 }]));
    assert_eq!(first["changedFiles"], json!([{ "path": "a.txt", "change": "added" }]));
    assert_eq!(outcome.run()["metrics"]["usage"]["input"], 600);
    assert_has(outcome.text(), "Refused: `write .git/config`");
}

#[test]
fn each_command_is_reported_whole_with_its_own_exit_code() {
    let long = format!("grep -rn '{}' src; ls tests", "a long pattern|".repeat(10));
    let huge = format!("cat > notes <<EOF\n{}EOF\nls last", "a  line\n".repeat(500));
    let mut calls = all_of([bash(&long), write(".git/config", ""), call("ls", json!({})), bash(&huge)]);
    // Some providers give all calls of a reply one id.
    calls.output["message"]["content"].as_array_mut().unwrap().iter_mut().for_each(|call| call["id"] = "same".into());
    let mut world = World::ungated().replies([calls]);
    world.exit_codes = [1, 2].into();
    let outcome = world.route(single("worker"));
    assert_eq!(
        outcome.run()["steps"][0]["commands"],
        json!([{ "command": long, "exitCode": 1 }, { "command": huge, "exitCode": 2 }])
    );
    assert_has(outcome.text(), &format!("`{long}` (exit 1)"));
    assert_has(outcome.text(), "ls last` (exit 2)");
    assert!(outcome.text().len() < huge.len());
}
