use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

fn limited(concurrency: usize) -> World {
    World::new().user_config(
        json!({ "safety": { "approvalRiskThreshold": "none" }, "routes": { "maxConcurrency": concurrency } }),
    )
}

fn starts(world: &World) -> Vec<(String, u64)> {
    world.asked.iter().map(|asked| (asked.task(), asked.at)).collect()
}

#[test]
fn a_step_starts_as_soon_as_its_own_inputs_are_done() {
    let mut world = World::ungated().script(|asked| say("ok").after(if asked.task() == "slow" { 9_000 } else { 10 }));
    world.route(route(
        "dag",
        &[step("next", "scout", &["quick"]), step("slow", "scout", &[]), step("quick", "scout", &[])],
    ));
    assert_eq!(starts(&world), [("slow".into(), 0), ("quick".into(), 0), ("next".into(), 10)]);
}

#[test]
fn eight_steps_run_at_once_by_default() {
    let mut world = World::ungated();
    world.route(route("parallel", &(0..9).map(|id| step(&format!("s{id}"), "scout", &[])).collect::<Vec<_>>()));
    assert_eq!(world.asked.iter().map(|asked| asked.at).collect::<Vec<_>>(), [0, 0, 0, 0, 0, 0, 0, 0, 10]);
}

#[test]
fn a_failure_skips_what_depends_on_it_and_leads_the_result() {
    let mut world = World::ungated().script(|asked| match asked.task().as_str() {
        "first" => error("401: bad key"),
        "ask" => say("I looked at both.\nStep: blocked Which database should it use?"),
        _ => say("## Findings\nAll is well.\n## Memory Candidates\n- tooling: none of this is shown"),
    });
    let steps = [
        step("aside", "scout", &[]),
        step("second", "worker", &["first"]),
        step("first", "scout", &[]),
        step("third", "reviewer", &["second"]),
        step("ask", "planner", &[]),
    ];
    let outcome = world.route(route("dag", &steps));
    assert_eq!(outcome.statuses(), ["complete", "skipped", "failed", "skipped", "blocked"]);
    insta::assert_snapshot!(outcome.text().split(" Run chalin-").next().unwrap());
}

#[test]
fn one_writer_at_a_time_across_routes_and_processes() {
    let mut world = World::ungated();
    world.locked_elsewhere_until = 1_000;
    let first = world.start_route(route(
        "parallel",
        &[step("w1", "worker", &[]), step("w2", "worker", &[]), step("reader", "scout", &[])],
    ));
    let second = world.start_route(single("worker"));
    world.advance(500);
    assert_has(world.command("activity"), "waiting for the writer that holds");
    assert_eq!(
        [first, second].map(|call| Outcome(world.finish(call)).run()["status"].clone()),
        ["complete", "complete"]
    );
    assert_eq!(world.asked.iter().map(|asked| asked.at).collect::<Vec<_>>(), [0, 1_000, 1_010, 1_020]);
}

#[test]
fn a_lock_whose_holder_cannot_be_seen_is_not_waited_for_without_end() {
    let mut world = World::ungated();
    world.locked_elsewhere_until = u64::MAX;
    world.other_lock_holder = "elsewhere";
    assert_has(world.route(single("worker")).text(), "locks/writer. If none is running, delete that folder.");
}

#[test]
fn cancelling_aborts_everything_at_once_and_keeps_what_was_done() {
    let mut world = World::ungated().script(|asked| match (asked.task().as_str(), asked.turn()) {
        ("done", _) => say("ok"),
        ("writes", 0) => write("a.txt", "half"),
        ("writes", _) => bash("make"),
        ("retries", _) => error("429: slow down"),
        _ => say("").never(),
    });
    world.bash_takes_ms = 100_000;
    let steps = [
        step("done", "scout", &[]),
        step("thinks", "scout", &[]),
        step("writes", "worker", &[]),
        step("retries", "scout", &[]),
        step("later", "scout", &["thinks"]),
    ];
    let call = world.start_route(route("dag", &steps));
    world.advance(500);
    world.cancel(call);
    let outcome = Outcome(world.finish(call));
    world.assert_idle();
    assert_eq!((world.now(), &outcome.run()["status"]), (500, &json!("paused")));
    assert_eq!(outcome.statuses(), ["complete", "paused", "paused", "paused", "paused"]);
    assert_has(outcome.text(), "Files changed: a.txt (added)");
}

#[test]
fn progress_is_shown_while_it_runs_but_not_for_every_event() {
    let mut world = World::ungated()
        .script(|asked| if asked.turn() < 30 { call("ls", json!({ "limit": asked.turn() })) } else { say("ok") });
    world.route(single("scout"));
    let frames = world.texts("ui.progress");
    assert!((2..=5).contains(&frames.len()), "{}", frames.len());
    assert_has(frames[1], "● only (scout): ");
}

#[derive(Clone, Debug)]
struct Node {
    inputs: Vec<usize>,
    is_writer: bool,
    takes_ms: u64,
    ends: &'static str,
}

/// Steps in an order in which inputs come first, and the order in which the plan lists them.
fn graphs() -> impl Strategy<Value = (Vec<Node>, Vec<usize>)> {
    let ends = prop::sample::select(vec!["complete", "complete", "complete", "complete", "failed", "blocked"]);
    let node = (prop::collection::vec(any::<prop::sample::Index>(), 0..3), prop::bool::weighted(0.3), 1..200_u64, ends);
    prop::collection::vec(node, 1..14).prop_flat_map(|nodes| {
        let node = |(at, (inputs, is_writer, takes_ms, ends)): (usize, (Vec<prop::sample::Index>, _, _, _))| Node {
            inputs: if at == 0 { Vec::new() } else { inputs.iter().map(|input| input.index(at)).collect() },
            is_writer,
            takes_ms,
            ends,
        };
        let order = Just((0..nodes.len()).collect::<Vec<_>>()).prop_shuffle();
        (Just(nodes.into_iter().enumerate().map(node).collect()), order)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_graph_with_any_failures_is_run_by_the_rules((nodes, order) in graphs(), limit in 1..5_usize) {
        let scripted = nodes.clone();
        let mut world = limited(limit).script(move |asked| {
            let node = &scripted[asked.task().parse::<usize>().unwrap()];
            match node.ends {
                "failed" => error("400: no"),
                "blocked" => say("Step: blocked Which?"),
                _ => say(&format!("<from {}>", asked.task())),
            }.after(node.takes_ms)
        });
        let request = |&at: &usize| {
            let after: Vec<String> = nodes[at].inputs.iter().map(usize::to_string).collect();
            json!({ "id": at.to_string(), "task": at.to_string(), "agent": if nodes[at].is_writer { "worker" } else { "scout" }, "after": after, "expectChanges": false })
        };
        let outcome = world.route(route("dag", &order.iter().map(request).collect::<Vec<Value>>()));

        let mut expected: Vec<&str> = Vec::new();
        for node in &nodes {
            expected.push(if node.inputs.iter().all(|&input| expected[input] == "complete") { node.ends } else { "skipped" });
        }
        prop_assert_eq!(outcome.statuses(), order.iter().map(|&at| expected[at]).collect::<Vec<_>>());
        prop_assert_eq!(outcome.run()["status"] == "complete", expected.iter().all(|status| *status == "complete"));
        prop_assert_eq!(world.asked.len(), expected.iter().filter(|status| **status != "skipped").count());

        let spans: Vec<(usize, u64, u64)> = world.asked.iter().map(|asked| (asked.task().parse().unwrap(), asked.at, asked.until.unwrap())).collect();
        let running_at = |time: u64| spans.iter().filter(move |(_, start, end)| (*start..*end).contains(&time)).map(|(at, ..)| &nodes[*at]);
        for (asked, &(at, start, _)) in world.asked.iter().zip(&spans) {
            let ready_at = spans.iter().filter(|(other, ..)| nodes[at].inputs.contains(other)).map(|(.., end)| *end).max().unwrap_or(0);
            prop_assert!(start >= ready_at);
            prop_assert!(running_at(start).count() <= limit);
            prop_assert!(running_at(start).filter(|node| node.is_writer).count() <= 1);
            // A step that is ready waits only for a free place, or for the tree.
            for time in ready_at..start {
                prop_assert!(running_at(time).count() == limit || (nodes[at].is_writer && running_at(time).any(|node| node.is_writer)));
            }
            for other in 0..nodes.len() {
                prop_assert_eq!(asked.opening().contains(&format!("<from {other}>")), nodes[at].inputs.contains(&other));
            }
        }
    }
}
