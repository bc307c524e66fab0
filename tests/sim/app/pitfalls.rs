//! What goes wrong in similar tools, as their users meet it.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

#[test]
fn a_projects_agent_runs_under_its_scope_with_its_whole_body() {
    let body: String = (0..2_000).map(|rule| format!("Rule {rule}: check it.\n")).collect();
    let mut world = World::new().file(".pi-chalin/agents/auditor.md", format!("---\ntools: Read\n---\n{body}"));
    world.pi_trust["flag"] = true.into();
    assert_eq!(world.route(single("project/auditor")).statuses(), ["complete"]);
    assert!(world.asked[0].system().starts_with(body.trim_end()));
}

#[test]
fn only_unknown_tools_give_no_tool_and_a_warning() {
    let mut world = World::ungated().user_agent("lost", "tools: [TodoWrite, githubRepo]");
    assert_has(world.route(single("lost")).text(), "not available here: TodoWrite, githubRepo");
    assert_eq!(world.asked[0].tools(), [""; 0]);
}

#[test]
fn a_worker_that_only_talks_has_changed_no_file() {
    let mut world = World::ungated().script(|_| say("I created a.txt."));
    let outcome =
        world.route(json!({ "task": "t", "topology": "single", "steps": [{ "agent": "worker", "task": "t" }] }));
    assert_has(outcome.text(), "[observed] No file changed.");
    assert_eq!((outcome.statuses(), world.inputs("tools.run").len()), (vec!["failed"], 0));
}

#[test]
fn a_reviewer_searches_and_tests_but_changes_nothing() {
    let commands =
        ["echo x > a.txt", "ls\nrm a.txt", "find . -delete", "git branch -D main", "grep -rn node src", "make test"];
    let mut world = World::ungated().file("Makefile", "test:\n\ttrue\n").replies(commands.map(bash));
    world.route(single("reviewer"));
    let ran: Vec<&Value> = world.inputs("tools.run").iter().map(|run| &run["arguments"]["command"]).collect();
    assert_eq!(ran, commands[4..]);
    assert!(world.asked[1..5].iter().all(|asked| asked.last().starts_with("Refused")));
}

#[test]
fn signed_reasoning_and_an_unanswered_call_come_back_whole_and_paired() {
    let content = json!([
        { "type": "thinking", "thinking": "Build it.", "thinkingSignature": "c2ln" },
        { "type": "toolCall", "id": "a", "name": "bash", "arguments": { "command": "make" } },
    ]);
    let mut first = World::ungated().replies([blocks(content.clone(), "toolUse")]);
    first.bash_takes_ms = 60_000;
    first.start_route(single("worker"));
    first.advance(1_000);
    let mut world = first.restarted();
    world.resume(json!({}));
    let sent = world.asked[0].messages();
    assert_eq!((&sent[1]["content"], &sent[2]["toolCallId"], sent.len()), (&content, &json!("a"), 3));
}

#[test]
fn a_recalled_fact_that_ten_runs_repeat_stays_one_record_with_its_confidence() {
    const FACT: &str = "The goal is guarded by a feature flag";
    let mut world = World::new().script(|_| say(&format!("Done.\n## Memory Candidates\n- project-fact: {FACT}")));
    let first = world.remember(FACT);
    (0..10).for_each(|_| drop(world.route(with(single("scout"), "needsMemory", true))));
    assert!(world.asked.len() == 10 && world.asked.iter().all(|asked| asked.opening().contains(FACT)));
    assert_has(world.command("memory export"), "Exported 1 record ");
    let found = world.memory_tool("search", json!({ "query": "flag" }));
    let record = &found["details"]["results"][0]["record"];
    assert_eq!((&record["confidence"], &record["duplicateCount"]), (&first["confidence"], &json!(11)));
}

#[test]
fn a_key_in_the_conversation_reaches_no_file_no_memory_and_no_advisor() {
    const SAID: &str = "export API_KEY=sk-test-1234567890abcdef";
    let answer = format!("## Handoff\nRun {SAID}\n## Memory Candidates\n- tooling: Deploys need {SAID}");
    let mut world = World::new().script(move |_| say(&answer));
    world.messages = vec![json!({ "role": "user", "content": SAID })];
    let conversation = json!({ "userMessage": SAID, "contextFiles": [] });
    world.services = Box::new(move |port, _| (port == "session.conversation").then(|| (0, Ok(conversation.clone()))));
    world.route(with(with(single("scout"), "needsArtifacts", true), "featureId", "deploy"));
    world.consult(json!({}));

    let memory = String::from_utf8_lossy(&std::fs::read(world.database(".pi-chalin/memory.sqlite")).unwrap()).into();
    let below =
        |folder| world.disk.files.iter().filter(move |(name, _)| name.contains(folder)).map(|(_, it)| it.as_str());
    let (journal, artifacts) = (below("/runs/chalin-").collect(), below("/artifacts/").collect());
    for stored in [memory, journal, artifacts, world.asked[1].opening()] {
        assert!(stored.contains("API_KEY=[redacted]") && !stored.contains("1234567890abcdef"), "{stored}");
    }
}

#[test]
fn a_one_line_edit_consults_nobody() {
    let mut world = World::new();
    world.call("input", json!({ "text": "Fix the typo." }));
    world.prompt();
    for calls in [json!([{ "name": "edit", "argumentsJson": "{}", "isError": false }]), json!([])] {
        world.call("turnEnd", json!({ "calls": calls, "completed": true, "hasPendingMessages": false }));
    }
    world.call("settling", json!({ "completed": true, "hasUnanswered": false }));
    assert!(world.asked.is_empty());
}

#[test]
fn clean_takes_nothing_that_it_cannot_list_for_gone() {
    for folder in ["/runs", "/worktrees"] {
        let mut world = World::new();
        world.route(single("scout"));
        world.services = Box::new(move |port, input| {
            let is_unreadable = port == "files.list" && input["path"].as_str()?.ends_with(folder);
            is_unreadable.then(|| (0, Err(("failed", "EIO".into()))))
        });
        world.advance(15 * 86_400_000);
        let before = world.disk.files.clone();
        assert_has(world.command("clean --yes"), "EIO");
        assert_eq!(world.disk.files, before);
    }
}
