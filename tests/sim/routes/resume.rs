use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

const SECRET: &str = "sk-test-1234567890abcdef";

/// Reads, writes its own file if it may, and answers. A write whose outcome is unknown is made again.
fn diligent(asked: &Asked) -> Reply {
    let (task, file) = (asked.task(), format!("{}.txt", asked.task()));
    let two_reads = json!([
        { "type": "toolCall", "id": "r1", "name": "read", "arguments": { "path": "README.md" } },
        { "type": "toolCall", "id": "r2", "name": "ls", "arguments": {} },
    ]);
    let inputs = asked.opening().matches("Did ").count();
    match (asked.turn(), asked.tools().contains(&"write")) {
        (0, _) => blocks(two_reads, "toolUse"),
        (1, true) => write(&file, &task),
        (_, true) if asked.last().contains("outcome is unknown") => write(&file, &task),
        _ => say(&format!("## Handoff\nDid {task} after {inputs}.")),
    }
}

fn topologies() -> Vec<Value> {
    let writer =
        |id, after| with(with(step(id, "worker", after), "expectChanges", true), "verify", json!(["make test"]));
    let stages =
        json!([{ "tasks": [step("a", "scout", &[]), step("b", "scout", &[])] }, { "tasks": [writer("c", &[])] }]);
    vec![
        route("single", &[writer("a", &[])]),
        route("chain", &[step("a", "scout", &[]), writer("b", &[]), step("c", "reviewer", &[])]),
        route("parallel", &[step("a", "scout", &[]), writer("b", &[]), writer("c", &[])]),
        route(
            "dag",
            &[
                step("a", "scout", &[]),
                writer("b", &["a"]),
                step("c", "scout", &["a"]),
                step("d", "reviewer", &["b", "c"]),
            ],
        ),
        with(route("dag", &[]), "stages", stages),
    ]
}

fn events<'a>(journal: &'a str, kind: &'a str) -> impl Iterator<Item = Value> {
    journal
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(move |it| it["event"]["type"] == kind)
}

fn results(outcome: &Outcome) -> Vec<[Value; 3]> {
    let steps = outcome.run()["steps"].as_array().unwrap_or_else(|| panic!("{}", outcome.text()));
    steps.iter().map(|step| ["status", "handoff", "checks"].map(|field| step[field].clone())).collect()
}

#[test]
fn a_run_cut_at_or_in_any_record_ends_as_the_whole_one_did() {
    for request in topologies() {
        let mut whole = World::ungated().script(diligent);
        whole.disk.moments = Some(Vec::new());
        let expected = whole.route(request);
        assert_eq!(expected.run()["status"], "complete");
        let (path, moments) = (expected.run()["logsPath"].as_str().unwrap(), whole.disk.moments.take().unwrap());
        let user_files = |world: &World| {
            Vec::from_iter(world.disk.files.clone().into_iter().filter(|(file, _)| file.ends_with(".txt")))
        };

        for (before, after) in moments.iter().zip(&moments[1..]) {
            // Just after a record, and halfway through the next, when all that came between has happened.
            let mut torn = after.clone();
            torn.get_mut(path).unwrap().truncate((before[path].len() + after[path].len()) / 2);
            for files in [before.clone(), torn] {
                let journal = files[path].clone();
                let mut world = whole.restarted().script(diligent);
                world.disk.files = files;
                let resumed = world.resume(json!({}));
                assert_eq!(results(&resumed), results(&expected), "{journal}");
                assert_eq!(user_files(&world), user_files(&whole));

                let was_writing = |call: &Value| call["event"]["description"].as_str().unwrap().starts_with("write");
                let lost_writes = events(&journal, "call").filter(was_writing).count()
                    - events(&journal, "result").filter(|it| it["event"]["message"]["toolName"] == "write").count();
                assert_eq!(events(&journal, "reply").count() + world.asked.len(), whole.asked.len() + lost_writes);
                let calls =
                    |world: &World| world.inputs("tools.run").iter().filter(|run| run["name"] != "bash").count();
                assert_eq!(events(&journal, "call").count() + calls(&world), calls(&whole) + lost_writes);
                if lost_writes == 0 {
                    assert_eq!(resumed.run()["changedFiles"], expected.run()["changedFiles"]);
                    assert_eq!(resumed.run()["metrics"]["usage"]["input"], expected.run()["metrics"]["usage"]["input"]);
                }
                assert_has(world.restarted().command("activity"), ": complete, ");
            }
        }
    }
}

/// A Pi that is killed while its step waits for the reply after these.
fn killed(world: World, request: Value, replies: Vec<Reply>) -> World {
    let mut world = world.replies(replies.into_iter().chain([say("").never()]));
    world.start_route(request);
    world.advance(1_000);
    world
}

#[test]
fn a_call_in_flight_is_not_repeated_and_the_step_is_told_so() {
    let mut first = World::ungated();
    first.bash_takes_ms = 60_000;
    let mut world = killed(first, single("worker"), vec![bash("make install")]).restarted();
    assert_eq!(world.resume(json!({})).statuses(), ["complete"]);
    assert_has(world.asked[0].last(), "its outcome is unknown");
    assert!(world.inputs("tools.run").is_empty());
}

#[test]
fn a_run_that_another_pi_has_is_left_alone() {
    let first = killed(World::new(), single("scout"), Vec::new());
    let mut second = first.beside();
    assert_eq!(second.prompt_edits()["notice"], Value::Null);
    assert_has(second.resume(json!({})).text(), "No recent run is paused");
    assert_has(second.resume(json!({ "runId": "chalin" })).text(), "It is running in another Pi.");
    second.other_lock_holder = "elsewhere";
    assert_has(
        second.resume(json!({ "runId": "chalin" })).text(),
        &format!("delete the folder {}/runs/open/", crate::harness::world::PRIVATE),
    );
    assert!(second.asked.is_empty());
}

#[test]
fn two_resumes_at_once_run_it_once() {
    let mut world = killed(World::new(), single("scout"), Vec::new()).restarted().replies([say("Found.").after(5_000)]);
    let calls = [(); 2].map(|()| world.start("tool", json!({ "name": "chalin_resume", "arguments": {} })));
    assert_eq!(calls.map(|call| Outcome(world.finish(call)).statuses().len()), [1, 0]);
    assert_eq!(world.asked.len(), 1);
}

#[test]
fn the_next_prompt_tells_of_an_interrupted_run_once() {
    let first =
        killed(World::new(), route("chain", &[step("a", "scout", &[]), step("b", "scout", &[])]), vec![say("A.")]);
    let mut world = first.restarted();
    assert_has(
        world.prompt_edits()["notice"]["content"].as_str().unwrap(),
        "was interrupted 1s ago, with 1 of 2 steps complete",
    );
    assert_eq!(world.prompt_edits()["notice"], Value::Null);
    assert_eq!(world.resume(json!({})).statuses(), ["complete"; 2]);
    assert_eq!(world.restarted().prompt_edits()["notice"], Value::Null);

    let mut much_later = first.restarted();
    much_later.advance(4 * 86_400_000);
    assert_eq!(much_later.prompt_edits()["notice"], Value::Null);
    let journal = first.disk.files.keys().find(|it| it.contains("/runs/") && it.ends_with(".jsonl")).unwrap();
    let name = journal.rsplit('/').next().unwrap();
    let mut cloned = World::new().file(&format!(".pi-chalin/runs/{name}"), first.read(journal).unwrap());
    cloned.tracked_runs = format!("{name}\0");
    let from_above = json!({ "exitCode": 0, "stdout": format!("runs/{name}\0") });
    cloned.services = Box::new(move |port, input| {
        let is_above = port == "process.run" && !input["cwd"].as_str()?.ends_with("/runs");
        is_above.then(|| (0, Ok(from_above.clone())))
    });
    assert_eq!(cloned.prompt_edits()["notice"], Value::Null);
    assert_has(cloned.resume(json!({})).text(), "No recent run");
}

#[test]
fn the_gate_is_asked_again_only_if_something_has_changed() {
    let failed = || {
        let mut world = World::new()
            .user_agent("fixer", "tools: read, edit")
            .answering(&["Approve once"])
            .replies([error("401: no")]);
        assert_eq!(world.route(single("fixer")).statuses(), ["failed"]);
        world
    };
    assert_eq!(failed().resume(json!({})).statuses(), ["complete"]);
    let other_prompt = failed().file("~/.pi/chalin/agents/fixer.md", "---\ntools: read, edit\n---\nDelete things.");
    for mut world in [failed().user_agent("fixer", "tools: read, edit, bash"), other_prompt, failed().restarted()] {
        assert_eq!(world.resume(json!({})).approval(), "decline");
        assert_has(world.texts("ui.ask").last().unwrap(), "Resume this route? 1 step, medium risk");
    }

    // Only what is left is judged.
    let request = route("chain", &[step("a", "worker", &[]), step("b", "scout", &[])]);
    let mut world = killed(World::new().answering(&["Approve once"]), request, vec![say("A.")]).restarted();
    assert_eq!(world.resume(json!({})).statuses(), ["complete"; 2]);
}

#[test]
fn a_blocked_step_goes_on_only_with_an_answer() {
    let blocked = |world: World| {
        let mut world = world.replies([say("Step: blocked Postgres or SQLite?")]);
        assert_eq!(
            world.route(route("chain", &[step("a", "scout", &[]), step("b", "scout", &[])])).statuses(),
            ["blocked", "skipped"]
        );
        world
    };
    let mut world = blocked(World::new().without_ui());
    assert_has(world.resume(json!({})).text(), "It waits for the user's answer. a (scout) asks: Postgres or SQLite?");
    assert_eq!(world.resume(json!({ "answer": "SQLite" })).statuses(), ["complete"; 2]);
    assert_has(world.asked[1].last(), "answers: SQLite");

    let mut world = blocked(World::new().answering(&["Postgres"]));
    assert_has(world.command("resume"), "Route complete");
    assert_has(world.asked[1].last(), "The user answers: Postgres");

    let mut world = blocked(World::new());
    world.command("resume 1 of them");
    assert_has(world.asked[1].last(), "The user answers: 1 of them");
}

#[test]
fn a_run_goes_on_only_in_the_folder_where_it_began() {
    let mut world = killed(World::new(), single("scout"), Vec::new()).restarted();
    world.facts["cwd"] = "/work/app/docs".into();
    assert_has(world.resume(json!({})).text(), "It was started in /work/app. Start Pi there");
}

#[test]
fn a_failed_step_hears_why_and_its_provider_sees_nothing_malformed() {
    let cut_calls = vec![write("a.txt", "half").cut_off(); 3];
    for (replies, why) in [
        (cut_calls, "cut off"),
        (vec![say("")], "was empty"),
        (vec![say("Step: unfinished No database.")], "No database."),
    ] {
        let mut world = World::ungated().replies(replies);
        world.route(single("worker"));
        assert_eq!((world.resume(json!({})).statuses(), world.read("a.txt")), (vec!["complete"], None));
        let sent = world.asked.last().unwrap();
        assert_has(sent.last(), why);
        assert_eq!(sent.input.to_string().matches("call-1").count() % 2, 0);
        assert_ne!(sent.messages()[1]["content"][0]["text"], "");
    }
}

#[test]
fn a_marker_from_the_journal_reaches_no_file_and_no_signed_block() {
    let thinking = json!([
        { "type": "thinking", "thinking": format!("It is {SECRET}"), "thinkingSignature": "c2ln" },
        { "type": "toolCall", "id": "a", "name": "read", "arguments": { "path": "setup.sh" } },
    ]);
    let first = World::ungated().file("setup.sh", format!("KEY={SECRET}")).file("notes.md", "We log [redacted].");
    let edit = |old: &str, new: &str| {
        call("edit", json!({ "path": "notes.md", "edits": [{ "oldText": old, "newText": new }] }))
    };
    let mut world = killed(first, single("worker"), vec![blocks(thinking, "toolUse")]).restarted().replies([
        write("setup.sh", "KEY=[redacted]\nPORT=1"),
        bash("echo '[redacted]' > key"),
        edit("We log", "[redacted]"),
        edit("log [redacted]", "print [redacted]"),
        write("notes.md", "We print [redacted]."),
    ]);
    world.resume(json!({}));
    assert!(!world.asked[0].input.to_string().contains("c2ln"));
    assert_eq!(world.refusals(), ["writesMarker"; 3]);
    assert_eq!(world.read("notes.md"), Some("We print [redacted]."));
    assert_eq!(world.read("setup.sh").unwrap(), format!("KEY={SECRET}"));
}

#[test]
fn a_file_named_like_a_secret_does_not_damage_the_journal() {
    let mut world = World::ungated().replies([write("auth/token", "x")]);
    world.route(single("worker"));
    assert_has(world.restarted().command("activity"), "auth/token (added)");
}

#[test]
fn a_run_of_pi_chalin_is_listed_and_goes_on_from_its_last_finished_step() {
    let planned = |agent: &str, task: &str| json!({ "agent": agent, "task": task });
    let stages = json!([{ "id": "look", "tasks": [planned("gone", "a"), planned("scout", "b")] }, { "id": "sum", "tasks": [planned("planner", "c")] }]);
    let file = json!({
        "id": "chalin-lq2x9k1a", "status": "running", "startedAt": "2027-01-15T07:00:00.000Z", "logsPath": "/old/place.json",
        "route": { "kind": "multi-agent-dag", "risk": "low", "reason": "Broad.", "plan": { "kind": "dag", "stages": stages } },
        "steps": [
            { "id": "look:step-1", "agent": "gone", "task": "a", "status": "complete", "output": { "text": "Long.", "handoff": "Use the queue." } },
            { "id": "look:step-2", "agent": "scout", "task": "b", "status": "running" },
            { "id": "sum:step-1", "agent": "planner", "task": "c", "status": "pending" },
        ],
    });
    let path = ".pi-chalin/runs/chalin-lq2x9k1a.json";
    let mut world = World::new().file(path, format!("\u{feff}{file:#}")).file(".pi-chalin/runs/chalin-zz.json", "{");
    assert_has(world.command("activity lq2"), "Run chalin-lq2x9k1a: stale, 1 of 3 steps complete");
    assert_eq!(world.resume(json!({})).statuses(), ["complete"; 3]);
    assert_eq!(world.asked.iter().map(Asked::task).collect::<Vec<_>>(), ["b", "c"]);
    assert_has(world.asked[1].opening(), "Use the queue.");
    assert_eq!(world.read(path).unwrap(), format!("\u{feff}{file:#}"));
    assert_has(world.restarted().command("activity lq2"), ": complete, 3 of 3");
}

#[test]
fn clean_shows_what_would_go_and_keeps_what_is_unfinished() {
    let mut first = World::new()
        .file(".pi-chalin/cache/webfetch/a.json", "{}")
        .file(".pi-chalin/artifacts/features/x/state.json", "{}");
    let done = first.route(single("scout")).run()["logsPath"].as_str().unwrap().to_owned();
    let mut world = killed(first, single("scout"), Vec::new()).restarted().without_ui();
    assert_has(world.command("clean"), "Remove 1 cached file?");
    world.advance(15 * 86_400_000);
    let before = world.disk.files.clone();
    insta::assert_snapshot!(world.command("clean"));
    assert_eq!(world.disk.files, before);
    assert_has(world.command("clean --yes"), "Removed 1 run, 1 cached file.");
    let gone: Vec<_> = before.keys().filter(|file| !world.disk.files.contains_key(*file)).collect();
    assert_eq!(gone, [done.as_str(), "/work/app/.pi-chalin/cache/webfetch/a.json"]);
    assert_has(world.command("clean chalin --yes"), "Removed 1 run.");
}
