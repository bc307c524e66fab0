//! A step's own limits, and the record of costs.

use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn busy(asked: &Asked) -> Reply {
    call("ls", json!({ "path": format!("folder-{}", asked.turn()) }))
}

#[test]
fn near_each_limit_a_step_is_told_to_wrap_up_and_at_it_is_capped() {
    type Shape = fn(Reply) -> Reply;
    let cases: [(Shape, &str, usize); 2] =
        [(|reply| reply, "all 20 tool calls", 16), (|reply| reply.after(100_000), "all 7m 30s of working time", 4)];
    for (shape, used, warned_at) in cases {
        let mut world = World::new().script(move |asked| match asked.last() {
            last if last.contains("Not run") => say("Half is done."),
            last if last.contains("fresh budget") => call("ls", json!({})),
            _ if asked.has_heard("fresh budget") => say("All is done."),
            _ => shape(busy(asked)),
        });
        let outcome = world.route(route("chain", &[with(step("a", "scout", &[]), "budget", "tight")]));
        assert_eq!(
            (outcome.statuses(), &outcome.run()["steps"][0]["handoff"]),
            (vec!["budget-capped"], &json!("Half is done."))
        );
        assert_has(outcome.text(), &format!("it used {used}"));
        let warnings = world.asked.iter().filter(|asked| asked.last().contains(&format!("nearly used {used}")));
        assert_eq!(warnings.map(Asked::turn).collect::<Vec<_>>(), [warned_at]);

        assert_eq!(world.resume(json!({ "budget": "deep" })).statuses(), ["complete"]);
        assert_eq!(world.asked.last().unwrap().last(), "ok");
        assert!(world.asked.last().unwrap().has_heard("fresh budget of 80 tool calls"));
    }
}

#[test]
fn a_default_writer_makes_150_calls_undisturbed() {
    let mut world =
        World::ungated().script(|asked| if asked.turn() < 150 { busy(asked).after(20_000) } else { say("Done.") });
    assert_eq!(world.route(single("worker")).statuses(), ["complete"]);
    assert!(!world.asked[150].has_heard("nearly used"));
}

#[test]
fn cost_sums_by_run_agent_advisor_and_model() {
    let mut world = World::new().user_config(json!({ "agents.modelOverrides": { "planner": "p/other" } }));
    assert_has(world.command("cost"), "No step or advisor has spent anything");
    world.route(route("chain", &[step("a", "scout", &[]), step("b", "planner", &[])]));
    let id = world.route(single("scout")).run()["id"].as_str().unwrap().to_owned();
    world.consult(json!({}));
    insta::assert_snapshot!(world.restarted().command("cost"));
    assert_has(world.command(&format!("cost {id}")), ": $0.0025, 110 tokens, 1 request");
    world.advance(31 * 86_400_000);
    assert_has(world.command("cost"), "No step or advisor has spent anything");
}
