//! What a turn sends over the bridge does not grow with the turns before it.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, model};

const TURNS: usize = 120;

/// A step that has read a new file of this many words in each turn.
fn after_a_long_step(window: u32, words: usize) -> World {
    let mut world = World::new().user_config(json!({ "budget": { "stepScale": 20 } }));
    for at in 0..TURNS {
        world = world.file(&format!("{at:03}.txt"), "word ".repeat(words));
    }
    world.models["current"] = model("p/main", window);
    world.models["available"] = json!([model("p/main", window)]);
    let mut files = 0..TURNS;
    let mut world = world.script(move |asked| {
        let is_at_work = asked.last().starts_with("word ") || asked.messages().len() == 1;
        if asked.tools().is_empty() || !is_at_work {
            return say("Notes.");
        }
        files.next().map_or(say("Done."), |at| call("read", json!({ "path": format!("{at:03}.txt") })))
    });
    assert_eq!(world.route(single("scout")).statuses(), ["complete"]);
    assert_eq!(world.inputs("tools.run").len(), TURNS);
    world
}

/// The bytes of all requests from each tool call to the next. Progress is left out, since it goes by the clock.
fn bytes_of_turns(world: &World) -> Vec<usize> {
    let turns = world.traffic.split(|(port, _)| port == "tools.run").skip(1).take(TURNS - 1);
    turns.map(|turn| turn.iter().filter(|(port, _)| port != "ui.progress").map(|(_, bytes)| bytes).sum()).collect()
}

#[test]
fn a_late_turn_sends_no_more_than_an_early_one() {
    let world = after_a_long_step(128_000, 20);
    assert_eq!(world.asked.last().unwrap().messages().len(), 1 + 2 * TURNS);
    let bytes = bytes_of_turns(&world);
    assert!(bytes.iter().all(|&turn| turn <= bytes[0] + bytes[0] / 20), "{bytes:?}");
}

#[test]
fn a_full_window_is_sent_again_only_when_turns_are_dropped() {
    let world = after_a_long_step(16_000, 200);
    let summaries = world.asked.len() - 1 - TURNS;
    assert!((2..TURNS / 10).contains(&summaries), "{summaries}");
    let bytes = bytes_of_turns(&world);
    let larger = bytes.iter().filter(|&&turn| turn > bytes[0] + bytes[0] / 5).count();
    assert!(larger <= summaries, "{summaries} summaries: {bytes:?}");
}

#[test]
fn a_request_that_is_tried_again_is_whole_and_is_not_sent_again() {
    let mut world = World::new().replies([error("overloaded").with("transient", true.into())]);
    assert_eq!(world.route(single("scout")).statuses(), ["complete"]);
    assert_eq!(world.asked[0].input, world.asked[1].input);
    let sent: Vec<_> = world.traffic.iter().filter(|(port, _)| port == "models.complete").collect();
    assert!(sent[1].1 < sent[0].1 / 10, "{sent:?}");
}

#[test]
fn the_host_forgets_the_conversation_of_a_step_that_is_stopped() {
    let mut world = World::new().replies([say("").never()]);
    let call = world.start_route(single("scout"));
    world.advance(1_000);
    assert_eq!(world.asked.len(), 1);
    world.cancel(call);
    world.finish(call);
    world.assert_idle();
}
