use serde_json::{Value, json};

use crate::harness::engram_server::{Health, Server, Version};
use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

const VERSIONS: [Version; 2] = [Version::First, Version::Second];

fn using(version: Version, provider: &str) -> (World, Server) {
    World::new()
        .without_ui()
        .with_engram(version, json!({ "provider": provider, "engram": { "baseUrl": "http://127.0.0.1:1" } }))
}

fn tool(world: &mut World, name: &str, arguments: Value) -> Outcome {
    let call = world.start("tool", json!({ "name": format!("chalin_memory_{name}"), "arguments": arguments }));
    Outcome(world.finish(call))
}

fn save(world: &mut World, category: &str, content: &str) -> Outcome {
    tool(world, "write", json!({ "category": category, "content": content }))
}

fn find(world: &mut World, query: &str) -> Vec<String> {
    let found = tool(world, "search", json!({ "query": query }));
    let results = found.details()["results"].as_array().unwrap_or_else(|| panic!("{}", found.text()));
    results.iter().map(|it| it["record"]["content"].as_str().unwrap().to_owned()).collect()
}

fn id(saved: &Outcome) -> String {
    saved.details()["record"]["id"].as_str().unwrap().into()
}

fn recall(world: &mut World, prompt: &str) -> Value {
    let call = world.start("promptStart", json!({ "prompt": prompt }));
    world.finish(call)["message"]["content"].clone()
}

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
fn push_copies_each_record_once_and_a_deleted_one_stays_deleted() {
    let (mut world, server) = using(Version::First, "auto");
    world.variables = json!({ "PI_CHALIN_MEMORY_PROVIDER": "pi-chalin" });
    let texts =
        ["The API is REST.", "The UI is Vue.", "Ask <private>Kim</private> for access.", &"Very long. ".repeat(200)];
    let lines =
        texts.map(|content| json!({ "record": { "content": content, "topicKey": "architecture" } }).to_string());
    let mut world = world.file("old.jsonl", lines.join("\n"));
    world.command("memory import old.jsonl");
    save(&mut world, "decision", "Not approved yet.");
    assert!(world.inputs("http.json").is_empty());

    world.variables = json!({});
    assert_eq!(world.command("memory push"), "Copied 4 records to Engram; 0 already there.");
    assert_eq!(world.command("memory push"), "Copied 0 records to Engram; 4 already there.");
    assert_eq!(server.borrow().live().len(), 4);
    assert_eq!(find(&mut world, "REST"), [texts[0]]);

    world.command("memory delete engram-1 --yes");
    assert_eq!(find(&mut world, "REST"), [""; 0]);
    world.variables = json!({ "PI_CHALIN_MEMORY_PROVIDER": "pi-chalin" });
    let vue = tool(&mut world, "search", json!({ "query": "Vue" })).details()["results"][0]["record"]["id"].clone();
    world.variables = json!({});
    world.command(&format!("memory delete {} --yes", vue.as_str().unwrap()));
    assert_eq!(find(&mut world, "Vue"), [""; 0]);
}

#[test]
fn the_server_and_the_project_are_found_as_pi_chalin_finds_them() {
    let first_search = |version, settings: Value, variables: Value, marked: bool| {
        let world = if marked {
            World::new().file("/work/.engram/config.json", "\u{feff}{\"project_name\": \"Marked\",}")
        } else {
            World::new()
        };
        let (mut world, _) = world.with_engram(version, json!({ "engram": settings }));
        (world.variables, world.facts["cwd"]) = (variables, "/work/app/Web UI".into());
        find(&mut world, "42");
        world
            .inputs("http.json")
            .iter()
            .find_map(|it| it["url"].as_str().filter(|url| url.contains("/search")))
            .unwrap()
            .replace("search?q=42&", "")
            .replace("&limit=20", "")
    };
    let (own, port) = (json!({ "baseUrl": "http://own:1/" }), json!({ "ENGRAM_PORT": "2" }));
    assert_eq!(first_search(Version::First, json!({}), port.clone(), false), "http://127.0.0.1:2/project=web%20ui");
    assert_eq!(first_search(Version::First, own.clone(), port.clone(), true), "http://own:1/project=Marked");
    assert_eq!(
        first_search(Version::Second, own, with(port.clone(), "ENGRAM_URL", "http://named:3"), true),
        "http://named:3/project=app"
    );
    assert_eq!(
        first_search(Version::Second, json!({ "project": "mine" }), port, true),
        "http://127.0.0.1:2/project=mine"
    );
}

#[test]
fn the_server_is_started_only_where_that_is_wanted() {
    let started = |world: World, memory: Value, variables: Value| {
        let (mut world, server) = world.with_engram(Version::First, memory);
        (server.borrow_mut().health, world.variables) = (Health::Down, with(variables, "ENGRAM_PORT", "2"));
        let said = tool(&mut world, "search", json!({ "query": "x" })).text().to_owned();
        (
            world
                .inputs("process.launch")
                .iter()
                .map(|it| format!("{} {}", it["program"], it["environment"]))
                .collect::<String>(),
            said,
        )
    };
    let (auto_start, engram) = (json!({ "engram": { "autoStart": true } }), json!({ "provider": "engram" }));
    assert_eq!(started(World::new(), auto_start.clone(), json!({})).0, r#""engram" {"ENGRAM_PORT":"2"}"#);
    assert_eq!(started(World::new(), engram.clone(), json!({})).1, "Nothing is remembered about that.");
    assert_has(
        started(World::new(), engram, json!({ "ENGRAM_BIN": "missing" })).1,
        "`missing serve` could not be started: ENOENT",
    );
    assert_eq!(started(World::new(), json!({}), json!({})).0, "");
    let cloned = World::new().without_ui().file(".pi-chalin/config.json", json!({ "memory": auto_start }));
    assert_eq!(started(cloned, json!({}), json!({})).0, "");
}

#[test]
fn the_cloud_sync_is_throttled_off_the_prompts_path_and_its_failure_shows() {
    let syncs = |world: &World| {
        let runs = world.inputs("process.run").into_iter().filter(|run| run["program"] == "engram");
        runs.map(|run| {
            run["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect::<Vec<_>>().join(" ")
        })
        .collect::<Vec<_>>()
    };
    let cloudy = |variables: Value, has_cloud| {
        let (mut world, server) = using(Version::Second, "engram");
        server.borrow_mut().seed("discovery", "auth uses JWT");
        (server.borrow_mut().has_cloud, world.variables) = (has_cloud, variables);
        world.program = (5_000, Ok(json!({ "exitCode": 1, "stdout": "", "stderr": "cloud is unreachable" })));
        (0..3).for_each(|_| drop(recall(&mut world, "auth")));
        assert!(world.now() < 100);
        ["One fact.", "Another thing.", "Something else."]
            .into_iter()
            .for_each(|fact| drop(save(&mut world, "tooling", fact)));
        world.advance(20_000);
        world
    };
    let token = json!({ "ENGRAM_CLOUD_TOKEN": "set" });
    let mut world = cloudy(token.clone(), true);
    assert_eq!(syncs(&world), ["sync --cloud --import --project app", "sync --cloud --project app"]);
    assert_has(world.command("status"), "Engram's cloud export failed: exit 1: cloud is unreachable");
    for world in
        [cloudy(json!({}), true), cloudy(token.clone(), false), cloudy(with(token, "ENGRAM_URL", "http://far:1"), true)]
    {
        assert_eq!(syncs(&world), [""; 0]);
    }
}

fn keyed(world: &mut World, category: &str, key: &str, content: &str) -> Outcome {
    tool(world, "write", json!({ "category": category, "content": content, "topicKey": key }))
}

fn revise(world: &mut World, id: &str, content: &str) -> Outcome {
    tool(world, "revise", json!({ "id": id, "content": content, "reason": "Changed" }))
}

fn add(world: &mut World, words: &str) -> String {
    let said = world.command(&format!("memory add {words}"));
    said.split(' ').find(|word| word.starts_with("memory-")).unwrap_or_else(|| panic!("{said}")).into()
}

/// With a record of the user's in both stores.
fn pushed(words: &str) -> (World, Server, String) {
    let (mut world, server) = using(Version::First, "auto");
    server.borrow_mut().health = Health::Down;
    let id = add(&mut world, words);
    server.borrow_mut().health = Health::Up;
    world.command("memory push");
    (world, server, id)
}

#[test]
fn a_copy_is_protected_revised_and_deleted_with_its_record() {
    let (mut world, server, own) = pushed("Staging listens on port 5432.");
    assert_has(revise(&mut world, "engram-1", "Staging listens on port 1111.").text(), "(pending)");
    world.command(&format!("memory revise {own} Staging listens on port 6543."));
    assert_eq!(server.borrow().contents(), ["Staging listens on port 6543."]);

    server.borrow_mut().health = Health::Down;
    assert_has(world.command(&format!("memory revise {own} Staging listens on port 7654.")), "keeps the earlier text");
    server.borrow_mut().health = Health::Up;
    world.command(&format!("memory delete {own} --yes"));
    assert!(server.borrow().live().is_empty());
}

#[test]
fn an_approved_revision_takes_the_place_of_the_copy() {
    let (mut world, server, own) = pushed("Staging listens on port 5432.");
    let pending = id(&revise(&mut world, &own, "Staging listens on port 6543."));
    world.command(&format!("memory approve {pending}"));
    assert_eq!(server.borrow().contents(), ["Staging listens on port 6543."]);
    assert_eq!(find(&mut world, "staging"), ["Staging listens on port 6543."]);
}

#[test]
fn a_personal_record_is_pushed_once_for_all_projects() {
    let (mut world, server, _) = pushed("--user I like tabs in all my code.");
    server.borrow_mut().observations[0]["project"] = "other".into();
    assert_eq!(world.command("memory push"), "Copied 0 records to Engram; 1 already there.");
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
fn an_observations_own_title_is_shown_recalled_and_kept() {
    let (mut world, server) = using(Version::First, "engram");
    server.borrow_mut().seed("bugfix", "Added a preload call.");
    server.borrow_mut().observations[0]["title"] = "Fixed N+1 query in UserList".into();
    let recalled = recall(&mut world, "Why was the UserList query slow?");
    assert_has(recalled.as_str().unwrap(), "Fixed N+1 query in UserList: Added a preload call.");
    world.command("memory revise engram-1 Added an includes call.");
    assert_has(world.command("memory search UserList"), "Fixed N+1 query in UserList: Added an includes call.");
}

#[test]
fn a_teammates_observation_with_the_same_text_is_no_copy() {
    const TEXT: &str = "Staging listens on port 5432.";
    for is_pushed in [false, true] {
        for (verb, rest) in [("delete", "--yes"), ("reject", "--yes"), ("revise", "Staging listens on port 1.")] {
            let (mut world, server) = using(Version::First, "auto");
            server.borrow_mut().health = Health::Down;
            let own = add(&mut world, TEXT);
            server.borrow_mut().health = Health::Up;
            server.borrow_mut().seed("discovery", TEXT);
            server.borrow_mut().observations[0]["session_id"] = "pi-chalin-teammate".into();
            if is_pushed {
                assert_has(world.command("memory push"), "1 already there");
            }
            assert_has(world.command(&format!("memory {verb} {own} {rest}")).to_lowercase(), verb);
            assert_eq!(server.borrow().contents(), [TEXT], "{verb}");
        }
    }
}

#[test]
fn the_question_names_the_copy_that_would_go() {
    let (mut world, server, own) = pushed("Staging listens on port 5432.");
    world.facts["hasUi"] = true.into();
    world.answers = ["No"].into();
    world.command(&format!("memory delete {own}"));
    assert_has(world.texts("ui.ask")[0], "engram-1: Staging listens on port 5432.");
    assert_eq!(server.borrow().live().len(), 1);
}
