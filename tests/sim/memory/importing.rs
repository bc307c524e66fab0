use serde_json::json;

use crate::harness::world::{World, assert_has};

#[test]
fn records_are_read_as_people_save_them() {
    let record = |confidence| json!({ "content": "A fact", "confidence": confidence, "useCount": " 3", "scope": null });
    let exported = json!({
        "id": "m1", "content": "A fact", "confidence": 85.0,
        "duplicateCount": 1, "revisionCount": 1, "useCount": 0, "tokenCostEstimate": 2,
    });
    for (text, confidence) in [
        (format!("{}\n{}", json!({ "chalinMemory": 1 }), json!({ "record": exported })), 1.0),
        (json!([{ "chalinMemory": "1" }, { "record": record(json!(0.5)) }]).to_string(), 0.5),
        (format!("\u{feff}// Ours\n{:#}", json!([record(json!("0.5"))])).replace('\n', "\r\n"), 0.5),
        (format!("{:#}", json!({ "record": record(json!("0,5")) })), 0.5),
        (format!("[\n{},\n]", record(json!("50 %"))), 0.5),
        (format!("{},", record(json!(0))), 0.0),
        (record(json!(null)).to_string(), 0.85),
        (record(json!("")).to_string(), 0.85),
        (json!({ "record": { "content": "A fact" } }).to_string(), 0.85),
    ] {
        let mut world = World::new().file("in.json", text.clone());
        assert_has(world.command("memory import in.json"), "Imported 1 record");
        let found = world.memory_tool("search", json!({ "query": "fact" }));
        assert_eq!(found["details"]["results"][0]["record"]["confidence"], confidence, "{text}");
    }
}

#[test]
fn a_wrong_number_is_refused_with_its_line() {
    let good = json!({ "content": "A fact" });
    let bad = |field: &str, value| json!({ "record": { "content": "Another", field: value } });
    for (text, problem) in [
        (format!("{good}\n\n{}", bad("confidence", json!(85))), "line 3 gives confidence as 85. Write a number from 0"),
        (format!("{:#}", json!([good, bad("confidence", json!("85"))])), "line 8 (entry 2) gives confidence as 85"),
        (bad("confidence", json!(-0.1)).to_string(), "line 1 gives confidence"),
        (bad("importance", json!("NaN")).to_string(), "line 1 gives importance as NaN"),
        (bad("useCount", json!("1,5")).to_string(), "Write a whole number"),
        (format!("[\n{good},\n7]"), "line 3 (entry 2) is not an object"),
        (format!("[\n{good},\n{{\"content\" 1}}]"), "line 3 is not JSON"),
    ] {
        let mut world = World::new().file("in.json", text);
        assert_has(world.command("memory import in.json"), problem);
        assert!(world.found("fact").is_empty());
    }
}
