//! What the stories about Engram share.

use serde_json::{Value, json};

use crate::harness::engram_server::{Health, Server, Version};
use crate::harness::world::{Outcome, World};

pub const VERSIONS: [Version; 2] = [Version::First, Version::Second];

pub fn using(version: Version, provider: &str) -> (World, Server) {
    World::new()
        .without_ui()
        .with_engram(version, json!({ "provider": provider, "engram": { "baseUrl": "http://127.0.0.1:1" } }))
}

pub fn tool(world: &mut World, name: &str, arguments: Value) -> Outcome {
    let call = world.start("tool", json!({ "name": format!("chalin_memory_{name}"), "arguments": arguments }));
    Outcome(world.finish(call))
}

pub fn save(world: &mut World, category: &str, content: &str) -> Outcome {
    tool(world, "write", json!({ "category": category, "content": content }))
}

pub fn find(world: &mut World, query: &str) -> Vec<String> {
    let found = tool(world, "search", json!({ "query": query }));
    let results = found.details()["results"].as_array().unwrap_or_else(|| panic!("{}", found.text()));
    results.iter().map(|it| it["record"]["content"].as_str().unwrap().to_owned()).collect()
}

pub fn id(saved: &Outcome) -> String {
    saved.details()["record"]["id"].as_str().unwrap().into()
}

pub fn recall(world: &mut World, prompt: &str) -> Value {
    let call = world.start("promptStart", json!({ "prompt": prompt }));
    world.finish(call)["message"]["content"].clone()
}

pub fn keyed(world: &mut World, category: &str, key: &str, content: &str) -> Outcome {
    tool(world, "write", json!({ "category": category, "content": content, "topicKey": key }))
}

pub fn revise(world: &mut World, id: &str, content: &str) -> Outcome {
    tool(world, "revise", json!({ "id": id, "content": content, "reason": "Changed" }))
}

pub fn add(world: &mut World, words: &str) -> String {
    let said = world.command(&format!("memory add {words}"));
    said.split(' ').find(|word| word.starts_with("memory-")).unwrap_or_else(|| panic!("{said}")).into()
}

/// With a record of the user's in both stores.
pub fn pushed(words: &str) -> (World, Server, String) {
    let (mut world, server) = using(Version::First, "auto");
    server.borrow_mut().health = Health::Down;
    let id = add(&mut world, words);
    server.borrow_mut().health = Health::Up;
    world.command("memory push");
    (world, server, id)
}
