//! No request skips another extension's provider hooks without the user's word.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn beside_a_redactor(mut world: World) -> World {
    let read = json!({ "name": "read", "description": "", "parameters": {} });
    let tools = json!({ "available": [read], "inactive": [], "providerHooks": ["redactor"] });
    world.services = Box::new(move |port, _| (port == "tools.list").then(|| (0, Ok(tools.clone()))));
    world
}

#[test]
fn a_route_and_a_consult_ask_until_they_are_approved_for_the_session() {
    let starts: [fn(&mut World); 2] =
        [|world| drop(world.route(single("scout"))), |world| drop(world.consult(json!({ "question": "Well?" })))];
    for (start, for_session) in starts.into_iter().zip(["Approve such", "Approve consults"]) {
        let world = World::ungated().advisors(json!({ "maxConsultsPerTurn": 0 }));
        let mut world = beside_a_redactor(world).answering(&["Decline", "Approve once", for_session]);
        for requests in 0..4 {
            start(&mut world);
            assert_eq!(world.asked.len(), requests);
        }
        assert_eq!(world.inputs("ui.ask").len(), 3);
        assert_has(world.texts("ui.ask")[0], "(redactor) can change or redact model requests");
    }
}

#[test]
fn without_a_ui_they_need_the_flag() {
    let mut world = beside_a_redactor(World::ungated().without_ui());
    assert_has(world.route(single("scout")).text(), "--chalin-approve low");
    assert_has(world.consult(json!({})).text(), "--chalin-approve low");
    assert!(world.asked.is_empty());

    let mut world = beside_a_redactor(World::ungated().without_ui());
    world.facts["flags"] = json!({ "chalin-approve": "low" });
    world.route(single("scout"));
    world.consult(json!({}));
    assert_eq!(world.asked.len(), 2);
}
