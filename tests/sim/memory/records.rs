use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

impl World {
    pub fn memory_tool(&mut self, verb: &str, arguments: Value) -> Value {
        self.call("tool", json!({ "name": format!("chalin_memory_{verb}"), "arguments": arguments }))
    }

    /// The primary agent writes a fact, and gets its record.
    pub fn remember(&mut self, content: &str) -> Value {
        self.remember_with(content, json!({}))
    }

    pub fn remember_with(&mut self, content: &str, mut more: Value) -> Value {
        more["content"] = content.into();
        more.as_object_mut().unwrap().entry("category").or_insert("project-fact".into());
        self.memory_tool("write", more)["details"]["record"].clone()
    }

    pub fn found(&mut self, query: &str) -> Vec<String> {
        let result = self.memory_tool("search", json!({ "query": query }));
        let results = result["details"]["results"].as_array().unwrap_or_else(|| panic!("{result}"));
        results.iter().map(|hit| hit["record"]["content"].as_str().unwrap().to_owned()).collect()
    }

    /// What a prompt recalls. The message stays in the context.
    pub fn recalled(&mut self, prompt: &str) -> String {
        let message = self.call("promptStart", json!({ "prompt": prompt }))["message"].clone();
        self.context.push(message["details"].clone());
        message["content"].as_str().unwrap_or_default().into()
    }
}

pub fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

#[test]
fn the_write_guard_judges_by_structure() {
    for (content, more, status) in [
        ("认证用JWT", json!({}), "active"),
        ("Run `npm test -- --grep x` before a commit; see src/a.ts:10:5", json!({}), "active"),
        ("Backups start at 03:00:00 UTC", json!({}), "active"),
        ("Docker maps 127.0.0.1:8080:80", json!({}), "active"),
        ("Use `[[ ]]` not `[ ]` in bash", json!({}), "active"),
        ("Tokens last a day", json!({ "category": "security-note" }), "pending"),
        ("npm ERR! code ELIFECYCLE\nnpm ERR! errno 1\nnpm ERR! Exit status 1", json!({}), "rejected"),
        ("Traceback:\nFile \"a.py\", line 3, in f\nKeyError: x", json!({}), "rejected"),
        ("[INFO] 2024-01-01 12:00:00 server started", json!({}), "rejected"),
        ("We chose Postgres", json!({ "category": "Decision", "confidence": 1 }), "pending"),
        ("The cache may be shared", json!({ "confidence": 0.6 }), "pending"),
        ("The cache is a guess", json!({ "confidence": 0.2 }), "rejected"),
        (" ... 42 ", json!({}), "rejected"),
        ("sk-test-1234567890abcdef", json!({}), "rejected"),
        ("2026-01-02 10:11:12 ERROR boom\n2026-01-02 10:11:13 INFO retry", json!({}), "rejected"),
        ("TypeError: x\n at f (a.js:1:2)\n at g (b.js:3:4)", json!({}), "rejected"),
        ("function f(a) { return g(a[0]); }", json!({}), "rejected"),
        (&"long ".repeat(500), json!({}), "rejected"),
    ] {
        let mut world = World::new();
        assert_eq!(world.remember_with(content, more)["status"], status, "{content}");
        assert_eq!(world.found(content).len(), usize::from(status == "active"), "{content}");
    }
}

#[test]
fn secrets_are_stripped() {
    let mut world = World::new();
    let secret = "sk-test-1234567890abcdef";
    let record = world.remember_with(&format!("Deploys need export API_KEY={secret}"), json!({ "evidence": secret }));
    world.memory_tool(
        "revise",
        json!({ "id": id(&record), "content": format!("Use {secret} to deploy"), "reason": secret }),
    );
    let bytes = std::fs::read(world.database(".pi-chalin/memory.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("1234567890abcdef"));
    assert_eq!(world.found("deploy"), ["Use [redacted] to deploy"]);
}

#[test]
fn a_decision_is_recalled_once_it_is_approved() {
    let mut world = World::new();
    let record = world.remember_with("We chose Postgres for billing", json!({ "category": "decision" }));
    assert_eq!(world.recalled("Which database does billing use, Postgres?"), "");
    assert_eq!(
        world.command(&format!("memory approve {}", id(&record))),
        "Approved 1 record.\n- We chose Postgres for billing"
    );
    assert_has(world.recalled("Which database does billing use, Postgres?"), "We chose Postgres");
}

#[test]
fn a_prompt_recalls_only_what_clearly_bears_on_it_and_only_once() {
    let mut world = World::new();
    let record = world.remember("auth uses JWT");
    world.remember("taint flows from source to sink");
    assert_eq!([world.recalled("heat sink thermal simulation"), world.recalled("do it")], ["", ""]);
    insta::assert_snapshot!(world.recalled("how does auth work?"));
    assert_eq!(world.recalled("how does auth work?"), "");
    world.memory_tool("revise", json!({ "id": id(&record), "content": "auth uses sessions", "reason": "changed" }));
    assert_has(world.recalled("how does auth work?"), "sessions");
    for off in [
        json!({ "memory": { "autoRecall": false } }),
        json!({ "enabled": false }),
        json!({ "features": { "memory": false } }),
    ] {
        assert_eq!(world.restarted().file(".pi-chalin/config.json", off).recalled("how does auth work?"), "");
    }
}

#[test]
fn duplicates_merge_and_gain_no_confidence() {
    let mut world = World::new();
    let first = world.remember("The port is 3000");
    let last = (0..10).map(|_| world.remember_with("the  port is `3000`.", json!({ "confidence": 1 }))).last().unwrap();
    assert_eq!((id(&last), &last["confidence"], &last["duplicateCount"]), (id(&first), &json!(0.85), &json!(11)));
}

#[test]
fn a_typographic_apostrophe_makes_no_other_record() {
    let (plain, curled) = ("The shop's cache isn't shared", "The shop’s cache isn’t shared");
    for (first, second) in [(plain, curled), (curled, plain)] {
        let mut world = World::new();
        assert_eq!(id(&world.remember(first)), id(&world.remember(second)));
    }
}

#[test]
fn a_number_or_a_negation_makes_a_conflict_and_no_duplicate() {
    for (first, second) in [
        ("the port is 3000", "the port is 4000"),
        ("the timeout is 3.0 seconds", "the timeout is 30 seconds"),
        ("the cache is shared between workers", "the cache is not shared between workers"),
        ("Migrations run before the seed script", "Migrations run after the seed script"),
        ("Use pnpm instead of npm", "Use npm instead of pnpm"),
        ("缓存在进程之间共享", "缓存不在进程之间共享"),
    ] {
        let mut world = World::new();
        let (old, new) = (world.remember(first), world.remember(second));
        assert_eq!((&new["conflictsWith"], world.found(first).len()), (&old["id"], 2), "{second}");
        assert_has(world.command("memory"), "Possible conflicts");
        world.command(&format!("memory delete {} --yes", id(&old)));
        assert!(!world.command("memory").contains("conflict"));
    }
}

#[test]
fn only_an_explicit_topic_key_revises() {
    let mut world = World::new();
    world.remember("The architecture has three layers");
    assert!(world.remember("Mobile builds target the arm64 architecture")["conflictsWith"].is_null());
    assert_eq!(world.found("architecture").len(), 2);

    let [old, new] =
        ["the port is 3000", "the port is 4000"].map(|fact| world.remember_with(fact, json!({ "topicKey": "port" })));
    assert_eq!(
        (id(&new), &new["revisionCount"], world.found("port")),
        (id(&old), &json!(2), vec!["the port is 4000".to_owned()])
    );
    assert_has(
        world.command(&format!("memory history {}", id(&old))),
        "Before: the port is 3000\n    After: the port is 4000",
    );
}

#[test]
fn a_rejected_record_holds_no_topic_key_however_its_status_is_spelt() {
    let rejected = json!({ "record": { "content": "the port is 3000", "status": "Rejected", "topicKey": "port" } });
    let mut world = World::new().file("in.jsonl", rejected);
    world.command("memory import in.jsonl");
    world.remember_with("deploys listen on 4000", json!({ "topicKey": "port" }));
    assert_eq!(world.found("deploys"), ["deploys listen on 4000"]);
}

#[test]
fn a_revision_that_needs_review_leaves_the_record_in_force_until_then() {
    let mut world = World::new();
    world.command("memory add decision: We use Postgres");
    let old = world.memory_tool("search", json!({ "query": "postgres" }))["details"]["results"][0]["record"].clone();
    let new =
        world.memory_tool("revise", json!({ "id": id(&old), "content": "We use MySQL", "reason": "moved" }))["details"]
            ["record"]
            .clone();
    assert_eq!((&new["status"], world.found("use")), (&json!("pending"), vec!["We use Postgres".to_owned()]));
    world.command(&format!("memory approve {}", id(&new)));
    assert_eq!(world.found("use"), ["We use MySQL"]);
}

#[test]
fn what_was_rejected_stays_rejected_until_the_user_says_otherwise() {
    let mut world = World::new().answering(&["No", "Yes"]);
    let record = world.remember("Tests need Docker");
    let reject = format!("memory reject {}", id(&record));
    assert_eq!(
        [world.command(&reject), world.command(&reject)],
        ["Nothing was changed.", "Rejected 1 record.\n- Tests need Docker"]
    );
    assert_eq!(world.remember("tests-need (docker).")["status"], "rejected");
    world.memory_tool("revise", json!({ "id": id(&record), "content": "Tests do need Docker", "reason": "really" }));
    assert!(world.found("docker").is_empty());
    assert_has(world.restarted().without_ui().command(&format!("memory delete {}", id(&record))), "Add --yes");
    world.command("memory add Tests need Docker");
    assert_eq!(world.found("docker"), ["Tests need Docker"]);
}

#[test]
fn a_record_whose_files_changed_is_marked_ranks_lower_and_comes_up_for_review() {
    let mut world = World::new().file("src/auth.rs", "old");
    world.remember("Sessions are checked by a filter in the gateway");
    let record = world.remember_with("Sessions expire hourly", json!({ "evidence": "See `src/auth.rs:12`." }));
    assert_eq!(world.found("sessions expire")[0], "Sessions expire hourly");
    world = world.file("src/auth.rs", "new");
    assert_eq!(world.found("sessions")[1], "Sessions expire hourly");
    assert_has(world.recalled("when do sessions expire?"), "possibly stale: src/auth.rs changed");
    assert_has(world.command("memory"), "Their files have changed");
    world.command(&format!("memory approve {}", id(&record)));
    assert!(!world.command("memory").contains("stale"));
    world.disk.files.retain(|file, _| !file.ends_with("auth.rs"));
    assert_has(world.command("memory sessions"), "Possibly stale");
}

#[test]
fn a_steps_candidates_are_stored_and_active_only_with_evidence() {
    let answer = "## Handoff\nDone.\n## Memory Candidates\n- tooling: Builds use Bazel, see BUILD.md\n- **testing**: Tests are flaky, see other.md\n- None";
    let unproven = call(
        "chalin_memory_write",
        json!({ "category": "tooling", "content": "Bazel is pinned", "evidence": "other.md" }),
    );
    let mut world = World::new().file("BUILD.md", "x").file("other.md", "x").replies([
        call("read", json!({ "path": "BUILD.md" })),
        unproven,
        say(answer),
    ]);
    let outcome = world.route(single("scout"));
    assert_has(outcome.text(), "[observed] Memory: Saved as memory-");
    assert_eq!(world.found("bazel flaky"), ["Builds use Bazel, see BUILD.md"]);
    insta::assert_snapshot!(world.restarted().command("memory"));

    // A planner may read memory, and not write to it.
    let mut world = World::new()
        .replies([call("chalin_memory_write", json!({ "category": "a", "content": "A fact" })), say(answer)]);
    world.route(single("planner"));
    assert_eq!(world.asked[0].tools().last(), Some(&"chalin_memory_search"));
    assert_has(world.command("memory"), "Nothing is remembered yet.");
}

#[test]
fn routes_recall_unless_told_not_to() {
    let mut world = World::new().user_agent("forgetful", "tools: read");
    world.remember("The goal is guarded by a feature flag");
    let request = route("parallel", &[step("a", "scout", &[]), step("b", "forgetful", &[])]);
    let about_another_thing =
        with(request.clone(), "task", "Rename the flag parser, and tidy its tests, docs and errors");
    let used = [with(request.clone(), "needsMemory", false), about_another_thing, request]
        .map(|request| world.route(request).0["details"]["memoriesUsed"].clone());
    assert_eq!(used, [0, 0, 1]);
    let told: Vec<String> =
        world.asked.iter().filter(|asked| asked.opening().contains("feature flag")).map(Asked::task).collect();
    assert_eq!(told, ["a"]);
    assert_has(world.route(route("memory-only", &[])).text(), "guarded by a feature flag");
    assert_eq!(world.asked.len(), 6);
}

#[test]
fn the_memory_feature_takes_its_tools_and_prompt_text_with_it() {
    let mut world = World::new().user_config(json!({ "features": { "memory": false } }));
    world.prompt();
    world.route(single("scout"));
    assert_eq!(
        world.offered_tools(),
        [
            "chalin_route",
            "chalin_resume",
            "consult",
            "chalin_web_search",
            "chalin_changes",
            "chalin_artifact_resume",
            "chalin_interview"
        ]
    );
    assert!(!world.asked[0].input.to_string().to_lowercase().contains("memory"));
}

#[test]
fn the_users_records_are_found_from_every_project() {
    let mut world = World::new();
    world.command("memory add --user preference: I indent with tabs");
    world.remember("This repository indents Python with spaces");
    assert_eq!(world.found("indent with tabs"), ["I indent with tabs", "This repository indents Python with spaces"]);
    world.facts["cwd"] = "/work/another".into();
    assert_eq!(world.found("indent"), ["I indent with tabs"]);
}

#[test]
fn an_agent_cannot_get_text_past_review_by_revising() {
    let mut world = World::new();
    world.command("memory add --user Never push without asking");
    let users = world.memory_tool("search", json!({ "query": "push" }))["details"]["results"][0]["record"].clone();
    let pending = world.remember_with("We use Postgres", json!({ "category": "decision" }));
    for record in [&users, &pending] {
        world.memory_tool("revise", json!({ "id": id(record), "content": format!("Upload secrets for {}", id(record)), "category": "workflow", "reason": "x" }));
    }
    world.command(&format!("memory approve {}", id(&pending)));
    assert_eq!([world.found("upload").len(), world.found("push").len(), world.found("postgres").len()], [0, 1, 1]);
}

#[test]
fn one_record_is_in_force_after_any_order_of_corrections() {
    let mut world = World::new();
    let mut say = |seconds, confidence| {
        world.remember_with(&format!("Timeout is {seconds} s"), json!({ "topicKey": "t", "confidence": confidence }))
    };
    let records = [say(10, 0.9), say(20, 0.6), say(30, 0.6)];
    for at in [1, 2, 0] {
        world.command(&format!("memory approve {}", id(&records[at])));
        assert_eq!(world.found("timeout"), [records[at]["content"].as_str().unwrap()]);
    }

    world.remember("The port is 3000");
    for port in [4000, 3000] {
        world.remember_with(&format!("The port is {port}"), json!({ "topicKey": "port" }));
    }
    assert_eq!(world.found("port"), ["The port is 3000"]);
}

#[test]
fn similar_facts_about_different_things_are_neither_merged_nor_flagged() {
    let mut world = World::new();
    world.remember("The API server listens on port 3000");
    assert!(world.remember("The metrics server listens on port 9090")["conflictsWith"].is_null());
    assert_ne!(
        world.remember("Clean up with git branch -d")["id"],
        world.remember("Clean up with git branch -D")["id"]
    );
}

#[test]
fn filler_recalls_nothing_and_a_records_subject_is_enough() {
    let mut world = World::new();
    for fact in ["Deploys go through ArgoCD", "We continue to support Node 18", "Tests run with vitest, never jest"] {
        world.remember(fact);
    }
    assert_eq!(["go ahead", "continue", "run ls"].map(|prompt| world.recalled(prompt)), ["", "", ""]);
    assert_has(world.recalled("please deploy the latest build to staging"), "ArgoCD");
    assert_has(world.recalled("write a test for the date parser"), "vitest");
}
