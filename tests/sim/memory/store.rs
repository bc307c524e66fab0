use rusqlite::Connection;
use serde_json::{Value, json};

use crate::harness::world::{PRIVATE, World, assert_has};
use crate::memory::records::id;

const STORE: &str = ".pi-chalin/memory.sqlite";

/// A file of pi-chalin's oldest shape, with a column and a status that we do not know.
const INHERITED: &str = "
    CREATE TABLE memory_records (id TEXT PRIMARY KEY, category TEXT NOT NULL, content TEXT NOT NULL, sourceAgent TEXT NOT NULL,
        confidence REAL NOT NULL, evidence TEXT, scope TEXT NOT NULL, createdAt TEXT NOT NULL, status TEXT NOT NULL, reviewedAt TEXT, extra TEXT);
    CREATE VIRTUAL TABLE memory_fts USING fts5 (id UNINDEXED, category, content, evidence, sourceAgent);
    CREATE TABLE memory_events (id TEXT PRIMARY KEY, recordId TEXT NOT NULL, type TEXT NOT NULL, actor TEXT NOT NULL, at TEXT NOT NULL,
        summary TEXT NOT NULL, previousContent TEXT, nextContent TEXT, metadata TEXT);
    INSERT INTO memory_records VALUES
        ('memory-1', 'decision', 'Deploys go through Spinnaker', 'scout', 0.4, NULL, 'project', '2026-01-01T00:00:00.000Z', 'active', NULL, 'kept'),
        ('memory-2', 'tooling', 'Deploys are manual', 'scout', 0.9, 'x', 'project', '2026-01-02T00:00:00.000Z', 'pending', NULL, NULL),
        ('memory-3', 'tooling', 'Deploys are never done', 'scout', 0.9, 'x', 'user', '2026-01-03T00:00:00.000Z', 'rejected', NULL, NULL),
        ('memory-4', 'tooling', 'Nightly deploys skip tests', 'scout', 0.9, 'x', 'odd', '2026-01-04T00:00:00.000Z', 'odd', NULL, NULL);
    INSERT INTO memory_events VALUES ('memory-event-1', 'memory-1', 'create', 'scout', '2026-01-01T00:00:00.000Z', 'Made.', NULL, 'x', '{}');
";

fn world_with(sql: &str) -> World {
    let world = World::new();
    Connection::open(world.database(STORE)).unwrap().execute_batch(sql).unwrap();
    world
}

fn ask(file: impl AsRef<std::path::Path>, query: &str) -> String {
    Connection::open(file).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
}

fn backups(world: &World) -> Vec<std::path::PathBuf> {
    let files = std::fs::read_dir(world.database(STORE).parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "backup")).collect()
}

#[test]
fn without_a_store_nothing_is_opened_or_made() {
    let mut world = World::new();
    assert_eq!((world.recalled("how does auth work?"), world.found("auth").len()), (String::new(), 0));
    assert!(["database.lock", "files.write", "process.run"].iter().all(|port| world.inputs(port).is_empty()));
}

#[test]
fn pi_chalins_file_opens_whole_after_a_backup() {
    let mut world = world_with(INHERITED);
    let rows =
        "SELECT group_concat(id || status || scope || confidence || coalesce(extra, ''), ' ') FROM memory_records";
    let before = ask(world.database(STORE), rows);
    assert_eq!(world.found("spinnaker deploys"), ["Deploys go through Spinnaker", "Nightly deploys skip tests"]);
    assert_eq!(world.remember("Deploys go through Spinnaker")["id"], "memory-1");
    assert_eq!(world.remember("Deploys are never done")["status"], "rejected");
    assert_has(world.command("memory history 1"), "create memory-1 by scout: Made.");
    assert_eq!([ask(world.database(STORE), rows), ask(&backups(&world)[0], rows)], [before.clone(), before]);

    // pi-chalin, still installed elsewhere, adds a record.
    let again = "CREATE VIRTUAL TABLE memory_fts USING fts5 (id); INSERT INTO memory_records (id, category, content, sourceAgent, confidence, scope, createdAt, status)
        VALUES ('memory-5', 'tooling', 'Lint with Biome', 'scout', 1, 'project', '', 'active')";
    Connection::open(world.database(STORE)).unwrap().execute_batch(again).unwrap();
    assert_eq!((world.found("biome").len(), backups(&world).len()), (1, 1));
}

#[test]
fn a_corrupt_or_newer_file_is_left_untouched_and_the_rest_works() {
    let garbled = World::new();
    std::fs::write(garbled.database(STORE), "not a database, but long enough to be looked at".repeat(40)).unwrap();
    let torn = world_with(INHERITED);
    let bytes = std::fs::read(torn.database(STORE)).unwrap();
    std::fs::write(torn.database(STORE), &bytes[..bytes.len() / 2]).unwrap();
    for (mut world, problem) in [
        (garbled, "is damaged"),
        (torn, "is damaged"),
        (world_with("CREATE TABLE invoices (id)"), "is not a memory store"),
        (world_with(&format!("{INHERITED} PRAGMA user_version = 3")), "A newer Chalin"),
    ] {
        let before = std::fs::read(world.database(STORE)).unwrap();
        for (verb, arguments) in
            [("search", json!({ "query": "deploys" })), ("write", json!({ "category": "a", "content": "A fact" }))]
        {
            let result = world.memory_tool(verb, arguments);
            assert_eq!(result["isError"], true);
            assert_has(result["text"].as_str().unwrap(), problem);
        }
        assert_eq!([world.recalled("deploys"), world.recalled("deploys")], ["", ""]);
        assert_eq!(world.texts("ui.show").len(), 1);
        assert_eq!(world.route(crate::harness::script::single("scout")).statuses(), ["complete"]);
        assert_eq!(std::fs::read(world.database(STORE)).unwrap(), before);
    }
}

#[test]
fn a_lock_is_waited_for_without_blocking_and_not_for_ever() {
    let mut world = World::new();
    world.database_busy_until = 5_000;
    let write = world
        .start("tool", json!({ "name": "chalin_memory_write", "arguments": { "category": "a", "content": "A fact" } }));
    world.advance(1_000);
    assert_has(world.command("agents"), "9 agents");
    assert_eq!(world.finish(write)["details"]["record"]["status"], "active");

    world.database_busy_until = u64::MAX;
    let before = world.now();
    assert_eq!(world.recalled("a fact"), "");
    assert!(world.now() - before <= 2_000, "a prompt must not wait long for memory");
    assert_has(
        world.memory_tool("write", json!({ "category": "a", "content": "Another" }))["text"].as_str().unwrap(),
        "stayed locked",
    );
}

#[test]
fn a_linked_worktree_shares_the_main_checkouts_memory() {
    let mut world = World::new()
        .file("/work/branch/.git", "gitdir: /work/app/.git/worktrees/branch\n")
        .file(".git/worktrees/branch/commondir", "../..\n");
    world.facts["cwd"] = "/work/branch".into();
    world.remember("auth uses JWT");
    assert_eq!(world.restarted().found("auth"), ["auth uses JWT"]);
}

#[test]
fn a_store_that_came_with_the_repository_needs_trust() {
    for (answer, is_used) in [("No", false), ("Yes", true)] {
        let mut world = world_with(INHERITED).answering(&[answer]);
        world.tracks_memory = true;
        assert_eq!(world.recalled("spinnaker deploys").contains("Spinnaker"), is_used);
        assert_has(world.texts("ui.ask")[0], "a memory store tracked in git");
        assert_eq!((world.remember("A new fact").is_object(), backups(&world).len()), (is_used, usize::from(is_used)));
        assert_eq!(world.inputs("process.run").len(), 1);
    }
}

#[test]
fn export_and_import_lose_nothing() {
    let mut source = world_with(INHERITED).file("a.md", "x");
    let record = source.remember_with("Línea uno\n\"two\" \u{2028}", json!({ "evidence": "a.md", "topicKey": "t" }));
    source.command(&format!("memory revise {} Changed", id(&record)));
    source.command("memory add --user I like tabs");
    source.command("memory delete 2 --yes");
    let file = format!("{PRIVATE}/chalin-memory.jsonl");
    assert_has(source.command("memory export"), "Exported 5 records to ~/.pi/chalin/projects/");
    let holding = source.disk.files.iter().filter(|(_, text)| text.contains("I like tabs"));
    assert_eq!(Vec::from_iter(holding.map(|(name, _)| name)), [&file]);
    assert_eq!(source.command("memory export all.jsonl"), "Exported 5 records to all.jsonl.");
    let exported = source.read("all.jsonl").unwrap();

    let mut target = World::new().file("in.jsonl", format!("\u{feff}{}\r\n", exported.replace('\n', "\r\n")));
    assert_eq!(
        [(); 2].map(|()| target.command("memory import in.jsonl")),
        ["Imported 5 records; 0 already there.", "Imported 0 records; 5 already there."]
    );
    target.command("memory export");
    assert_eq!(target.read(&file), Some(exported));
    assert_eq!(target.found("tabs"), ["I like tabs"]);
    assert_eq!(target.command("memory export"), "Nothing was written.");
}

#[test]
fn a_page_gets_the_export_as_a_download() {
    let mut world = World::new().without_processes();
    world.services = Box::new(|port, _| (port == "ui.download").then_some((0, Ok(Value::Null))));
    world.command("memory add --user I like tabs");
    assert_eq!(world.command("memory export"), "Exported 1 record as the download chalin-memory.jsonl.");
    assert_has(world.texts("ui.download")[0], "I like tabs");
    assert!(!world.disk.files.values().any(|text| text.contains("I like tabs")));
}

#[test]
fn a_bad_line_imports_nothing() {
    for (line, problem) in [
        ("{", "line 2 is not JSON"),
        ("{\"record\":{}}", "without content"),
        ("{\"chalinMemory\":2}", "a newer Chalin"),
        ("{}", "holds neither"),
    ] {
        let mut world =
            World::new().file("in.jsonl", format!("{}\n{line}", json!({ "record": { "content": "A fact" } })));
        assert_has(world.command("memory import in.jsonl"), problem);
        assert_eq!(
            world.memory_tool("search", json!({ "query": "fact" }))["details"]["results"],
            Value::Array(Vec::new())
        );
    }
}

#[test]
fn an_inherited_record_keeps_its_secret_and_its_place() {
    let more = "ALTER TABLE memory_records ADD topicKey; UPDATE memory_records SET topicKey = 'architecture',
        content = 'Nightly deploys use API_KEY=sk-test-1234567890abcdef' WHERE id = 'memory-4'";
    let mut world = world_with(&format!("{INHERITED} {more}"));
    assert_eq!(world.remember_with("Jobs wait in a queue", json!({ "topicKey": "architecture" }))["status"], "pending");
    assert_has(world.recalled("nightly deploys"), "API_KEY=[redacted]");
    world.command("memory export chalin-memory.jsonl");
    assert!(!world.read("chalin-memory.jsonl").unwrap().contains("sk-test"));
    assert_eq!(world.command("memory import chalin-memory.jsonl"), "Imported 0 records; 5 already there.");
    assert_has(world.command("memory export .pi-chalin/memory.sqlite --yes"), "is the name of a store");
}

#[test]
fn a_file_to_import_may_have_comments_trailing_commas_and_any_case() {
    let text = "// Ours\n{ \"store\": \" User\", \"record\": { \"content\": \"I indent with tabs\", }, } // mine\n";
    let mut world = World::new().file("in.jsonl", text);
    assert_has(world.command("memory import in.jsonl"), "Imported 1 record");
    world.facts["cwd"] = "/work/another".into();
    assert_eq!(world.found("indent"), ["I indent with tabs"]);
}

#[test]
fn lines_written_by_hand_get_ids_and_events() {
    let line = |content| json!({ "record": { "content": content } });
    let mut world = World::new().file("in.jsonl", format!("{}\r{}\r\n", line("Use C++ v1.2"), line("Use C++ v12")));
    let imports = [(); 2].map(|()| world.command("memory import in.jsonl"));
    assert_eq!(imports, ["Imported 2 records; 0 already there.", "Imported 0 records; 2 already there."]);
    assert_has(world.command("memory history"), "2 events");
}
