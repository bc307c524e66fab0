use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use crate::harness::engram_server::Version;
use crate::harness::world::World;
use crate::memory::engram_calls::using;
use crate::memory::records::id;

const PAIRS: [(&str, &str); 25] = [
    ("C++", "C#"),
    ("C", "C++"),
    ("C#", "F#"),
    (".NET", "net"),
    ("node.js", "node-js"),
    (">=3.9", "<3.9"),
    ("python>=3.9", "python<=3.9"),
    ("≥ 3.9", "≠ 3.9"),
    ("3.9+", "3.9"),
    ("^1.2", "~1.2"),
    ("1.10", "1.1"),
    ("v1.2", "v2.1"),
    ("==", "==="),
    ("`a != b`", "`a == b`"),
    ("&&", "||"),
    ("??", "?."),
    ("--force", "force"),
    ("$HOME", "$home"),
    ("$?", "$!"),
    ("@scope/pkg", "scope/pkg"),
    ("src/*.ts", "src/.ts"),
    ("-O2", "-o2"),
    ("`save!`", "`save`"),
    ("./...", "./"),
    ("50%", "50"),
];

#[test]
fn records_that_differ_in_a_symbol_conflict_and_each_is_found_by_its_own() {
    for (first, second) in PAIRS.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        let fact = |symbol| format!("New plugins must use {symbol} in the core.");
        let mut world = World::new();
        let (old, new) = (world.remember(&fact(first)), world.remember(&fact(second)));
        assert_eq!(new["conflictsWith"], old["id"], "{first} and {second}");
        assert_eq!(world.found("plugins").len(), 2, "{first} and {second}");
        assert_eq!(world.found(&format!("{first} plugins"))[0], fact(first), "{first} and {second}");
    }
}

#[test]
fn a_revision_that_conflicts_marks_both_records() {
    let mut world = World::new();
    let first = world.remember("New plugins must use C++ in the core.");
    let second = world.remember("Releases are cut on Fridays.");
    let [first, second] = [&first, &second].map(|record| record["id"].as_str().unwrap());
    world.command(&format!("memory revise {second} New plugins must use C# in the core."));
    let overview = world.command("memory");
    assert!([first, second].iter().all(|id| overview.contains(&format!("may conflict with {id}"))), "{overview}");
}

#[test]
fn a_symbol_is_found_however_it_is_set_in_its_sentence() {
    let cases = [
        ("Drivers are C/C++17.", "c++"),
        ("界面用C#。", "C#?"),
        ("Always compare with `===`.", "==="),
        ("Needs python >= 3.9, at least", "(>=3.9)"),
        ("Servers run Node.js", "node"),
        ("Never push with --force", "force"),
    ];
    let mut world = World::new();
    cases.iter().for_each(|(fact, _)| drop(world.remember(fact)));
    for (fact, query) in cases {
        assert_eq!(world.found(query)[0], fact, "{query}");
    }
    for (first, second) in [("Tools are in C++", "tools are in `c++`."), ("Compare by ===", "\"Compare by ===.\"")] {
        assert_eq!(id(&world.remember(first)), id(&world.remember(second)));
    }
}

#[test]
fn topic_keys_keep_their_symbols() {
    let mut world = World::new();
    let first = world.remember_with("Format with clang-format", json!({ "topicKey": "style/C++" }));
    assert_ne!(id(&first), id(&world.remember_with("Format with csharpier", json!({ "topicKey": "style/C#" }))));
}

/// The tables of version 1, with its terms. The keys are not in the order of the records.
const VERSION_1: &str = "
    CREATE TABLE memory_records (id TEXT PRIMARY KEY, category, content, sourceAgent, confidence, evidence, scope, createdAt, status,
        reviewedAt, topicKey, importance, \"trigger\", lastSeenAt, duplicateCount, revisionCount, updatedAt, lastUsedAt, useCount,
        utilityScore, tokenCostEstimate, supersedesId, supersededBy, evidenceFiles, conflictsWith);
    CREATE TABLE memory_events (id TEXT PRIMARY KEY, recordId, type, actor, at, summary, previousContent, nextContent, metadata);
    CREATE TABLE memory_keys (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, fingerprint INTEGER NOT NULL);
    CREATE VIRTUAL TABLE memory_terms USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii');
    CREATE TABLE memory_vectors (key INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
    INSERT INTO memory_records (id, content, status) VALUES
        ('memory-1', 'Plugins use C++', 'active'), ('memory-2', 'Plugins use C#', 'active'), ('memory-3', 'Plugins use F#', 'pending');
    INSERT INTO memory_events (id, recordId, type) VALUES ('memory-event-1', 'memory-1', 'create');
    INSERT INTO memory_keys VALUES (7, 'memory-1', 1), (4, 'memory-2', 2), (5, 'memory-3', 3);
    INSERT INTO memory_terms (rowid, terms) VALUES (7, 'plugin use c'), (4, 'plugin use c');
    INSERT INTO memory_vectors VALUES (7, 'm', x'7f00'), (4, 'm', x'007f');
    PRAGMA user_version = 1;
";

#[test]
fn a_store_of_version_1_is_indexed_anew_and_loses_nothing() {
    let mut world = World::new();
    let file = world.database(".pi-chalin/memory.sqlite");
    Connection::open(&file).unwrap().execute_batch(VERSION_1).unwrap();
    let rows = |query: &str| -> Vec<Vec<Value>> {
        let sql = Connection::open(&file).unwrap();
        let mut statement = sql.prepare(query).unwrap();
        let width = statement.column_count();
        statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect()).unwrap().map(Result::unwrap).collect()
    };
    let kept = [
        "SELECT id, content, status FROM memory_records",
        "SELECT * FROM memory_events WHERE type = 'create'",
        "SELECT id, model, vector FROM memory_vectors JOIN memory_keys USING (key) ORDER BY id",
    ];
    let before = kept.map(rows);
    assert_eq!(world.found("C# plugins"), ["Plugins use C#", "Plugins use C++"]);
    assert_eq!(world.found("C++ plugins"), ["Plugins use C++", "Plugins use C#"]);
    let conflicts = rows("SELECT id || ' ' || conflictsWith FROM memory_records WHERE conflictsWith IS NOT NULL");
    assert_eq!(conflicts, [[Value::Text("memory-2 memory-1".into())]]);
    assert_eq!(id(&world.remember("plugins use F#.")), "memory-3");
    assert_eq!(kept.map(rows), before);
    assert_eq!(rows("PRAGMA user_version"), [[Value::Integer(2)]]);
}

#[test]
fn engram_is_asked_for_symbols_and_its_answers_are_ranked_by_them() {
    let (mut world, _server) = using(Version::Second, "engram");
    let facts = ["Plugins use C++", "Plugins use C#"];
    facts.iter().for_each(|fact| drop(world.remember(fact)));
    assert_eq!([world.found("C++ plugins").remove(0), world.found("C# plugins").remove(0)], facts);
    assert!(world.inputs("http.json").iter().any(|request| request["url"].as_str().unwrap().contains("c%2B%2B")));
}
