//! Pictures that a provider refuses, or that the user keeps from models.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::World;

/// Reading any file gives a picture whose data is its name.
fn gallery(names: &[&str]) -> World {
    let mut world = names.iter().fold(World::new(), |world, name| world.file(name, ""));
    world.services = Box::new(|port, input| {
        if port != "tools.run" {
            return None;
        }
        let name = input["arguments"]["path"].as_str()?.rsplit('/').next();
        Some((0, Ok(json!({ "content": [{ "type": "image", "data": name }], "isError": false }))))
    });
    world
}

fn look_at(names: &[&str]) -> Reply {
    all_of(names.iter().map(|name| call("read", json!({ "path": name }))))
}

fn pictures(asked: &Asked) -> Vec<&str> {
    let blocks = asked.messages().iter().flat_map(|message| message["content"].as_array().unwrap());
    blocks.filter_map(|block| block["data"].as_str()).collect()
}

#[test]
fn a_step_goes_on_without_the_picture_that_was_refused_also_after_a_resume() {
    for (second, kept) in [(["bad", "b"], vec!["a", "b"]), (["b", "bad"], vec!["a", "b"]), (["bad", "bad"], vec!["a"])]
    {
        let mut has_failed = false;
        let mut world = gallery(&["a", "b", "bad"]).script(move |asked| match asked.turn() {
            _ if pictures(asked).contains(&"bad") => error("400 Could not process image"),
            0 => look_at(&["a"]),
            1 => look_at(&second),
            2 => call("chalin_project_snapshot", json!({})),
            _ if !std::mem::replace(&mut has_failed, true) => error("401 signed out"),
            _ => say("Done."),
        });
        assert!(world.route(single("scout")).text().contains("that its provider refused"));
        let before = world.asked.len();
        assert_eq!((world.resume(json!({})).statuses(), world.asked.len()), (vec!["complete"], before + 1));
        assert_eq!(pictures(&world.asked[before]), kept);
        assert!(world.asked[before].has_heard("refused the request with it: 400 Could not process image"));
    }
}

#[test]
fn a_refusal_for_another_reason_costs_no_picture() {
    let mut world = gallery(&["a"]).replies([look_at(&["a"]), error("400 first cause"), error("400 second cause")]);
    assert!(world.route(single("scout")).text().contains("400 first cause"));
    world.resume(json!({}));
    assert_eq!(pictures(&world.asked[3]), ["a"]);
}

#[test]
fn no_picture_is_sent_while_the_user_blocks_them() {
    let mut world = gallery(&["a"]).replies([look_at(&["a"]), error("401 signed out")]);
    world.route(single("scout"));
    world.model_settings = json!({ "blocksImages": true });
    world.resume(json!({}));
    assert_eq!((pictures(&world.asked[1]), pictures(&world.asked[2])), (vec!["a"], vec![]));
    assert!(world.asked[2].has_heard("settings keep pictures from models"));
}
