use serde_json::{Value, json};

use crate::harness::world::{World, assert_has};

/// With an endpoint that answers `status` to any request that has a text that it `refuses`.
fn refusing(world: World, status: u16, refuses: fn(&str) -> bool) -> World {
    let mut world =
        world.user_config(json!({ "memory": { "embeddings": { "baseUrl": "http://embedder/v1", "model": "m" } } }));
    world.embed =
        |text| Some(if text.contains("login") || text.contains("JWT") { vec![1.0, 0.1] } else { vec![-0.2, 1.0] });
    world.services = Box::new(move |_, request| {
        let body: Value = serde_json::from_str(request["body"].as_str()?).ok()?;
        let is_refused = body["input"].as_array()?.iter().any(|text| refuses(text.as_str().unwrap()));
        is_refused.then(|| (0, Ok(json!({ "status": status, "body": "no" }))))
    });
    world
}

fn search(world: &mut World, query: &str) -> String {
    let answer = world.memory_tool("search", json!({ "query": query }))["text"].to_string();
    world.advance(0);
    answer
}

#[test]
fn a_text_that_is_too_long_is_shortened() {
    for status in [400, 403, 413, 500, 502] {
        let mut world = World::new();
        world.remember(&format!("JWT {}", "is checked at the gate ".repeat(70)));
        world.remember("auth uses JWT");
        let mut world = refusing(world, status, |text| text.len() > 1_000);
        search(&mut world, "anything");
        assert_eq!(world.found(&"login ".repeat(300)).len(), 2, "{status}");
    }
}

#[test]
fn a_text_that_is_always_refused_is_set_aside_for_good() {
    let is_odd = |text: &str| text.contains("Odd");
    let mut world = World::new();
    world.remember("Odd bytes break the parser");
    world.remember("auth uses JWT");
    let mut world = refusing(world, 400, is_odd);
    assert_has(search(&mut world, "Odd"), "refused this query");
    assert_eq!(world.found("login"), ["auth uses JWT"]);

    let mut world = refusing(world.restarted(), 400, is_odd);
    let earlier = world.inputs("http.json").len();
    assert_has(search(&mut world, "parser"), "Odd bytes");
    assert_eq!(world.inputs("http.json").len(), earlier + 1);
}

#[test]
fn an_endpoint_that_refuses_everything_is_left_alone_and_sets_nothing_aside() {
    for (status, requests) in [(401, 1), (429, 1), (400, 2), (500, 2)] {
        let mut world = refusing(World::new(), status, |_| true);
        for fact in ["auth uses JWT", "Images are resized nightly"] {
            world.remember(fact);
            assert_has(search(&mut world, fact), "searched by words only");
        }
        assert_eq!(world.inputs("http.json").len(), requests, "{status}");

        let mut world = refusing(world, status, |_| false);
        world.advance(60_000);
        search(&mut world, "anything");
        assert_eq!(world.found("login"), ["auth uses JWT"]);
    }
}
