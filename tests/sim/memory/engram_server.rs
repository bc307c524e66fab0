//! Finding, starting and syncing Engram's server.

use serde_json::{Value, json};

use super::engram_calls::*;
use crate::harness::engram_server::{Health, Version};
use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

#[test]
fn the_server_and_the_project_are_found_as_pi_chalin_finds_them() {
    let first_search = |version, settings: Value, variables: Value, marked: bool| {
        let world = if marked {
            World::new().file("/work/.engram/config.json", "\u{feff}{\"project_name\": \"Marked\",}")
        } else {
            World::new()
        };
        let (mut world, _) = world.with_engram(version, json!({ "engram": settings }));
        world.variables = variables;
        world.facts["cwd"] = "/work/app/Web UI".into();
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
        server.borrow_mut().health = Health::Down;
        world.variables = with(variables, "ENGRAM_PORT", "2");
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
        server.borrow_mut().has_cloud = has_cloud;
        world.variables = variables;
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
