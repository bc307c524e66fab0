//! Settings and agents are kept from call to call, and each change to their files shows at the next one.

use serde_json::json;

use crate::harness::script::single;
use crate::harness::world::{HOME, START, World, assert_has};

fn reads_of(world: &World, name: &str) -> usize {
    world.inputs("files.read").iter().filter(|input| input["path"].as_str().unwrap().ends_with(name)).count()
}

#[test]
fn an_edit_of_an_agent_shows_even_if_it_leaves_size_and_time_as_they_were() {
    for time in [0, START] {
        let mut world = World::new().user_agent("expert", "description: Knows cats");
        world.disk.changed_at = Some(time);
        assert_has(world.command("agents expert"), "Knows cats");
        world = world.user_agent("expert", "description: Knows dogs");
        world.advance(60_000);
        assert_has(world.command("agents expert"), "Knows dogs");
    }
}

#[test]
fn an_unchanged_agent_is_read_once_while_others_come_and_go() {
    let mut world = World::new().user_agent("expert", "description: Knows cats");
    assert!(!world.command("agents").contains("newcomer"));
    world = world.user_agent("newcomer", "description: Knows dogs");
    assert_has(world.command("agents"), "newcomer");
    world.disk.files.remove(&format!("{HOME}/.pi/chalin/agents/newcomer.md"));
    assert!(!world.command("agents").contains("newcomer"));
    assert_eq!(reads_of(&world, "/expert.md"), 1);
}

#[test]
fn each_edit_of_the_settings_shows_whatever_the_files_size_and_time() {
    let choosing = |model: &str| json!({ "agents": { "modelOverrides": { "scout": model } } });
    let mut world = World::new();
    world.disk.changed_at = Some(1);
    for model in ["p/other", "p/other", "p/small"] {
        world = world.user_config(choosing(model));
        world.route(single("scout"));
    }
    world.disk.files.remove(&format!("{HOME}/.pi/chalin/config.json"));
    world.route(single("scout"));
    assert_eq!(world.models_asked(), ["p/other", "p/other", "p/small", "p/main"]);
}
