//! A run as boxes and arrows, in the live widget and on its result.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World};

/// Attempts write their number, the picker takes the second, and the reviewer approves after one fix round.
pub fn team(asked: &Asked) -> Reply {
    let opening = asked.opening();
    if let Some(candidate) = opening.split("# Candidate ").skip(1).find(|it| it.contains("+by 2")) {
        return say(&format!("It is the plainest.\nPick: {}\nStep: done", &candidate[..1]));
    }
    if opening.contains("# Your verdict") {
        return say(if asked.has_heard("+mended") {
            "Good now.\nVerdict: approve"
        } else {
            "It ignores None.\nVerdict: changes"
        });
    }
    let has_written = asked.messages().last().unwrap()["role"] == "toolResult" && !asked.last().contains("unknown");
    match opening.split_once("You are attempt ") {
        Some(_) if !has_written && asked.has_heard("It ignores None.") => {
            write("a.txt", "first\nmended\nagain\nlast\n")
        }
        Some((_, rest)) if !has_written => write("a.txt", &format!("first\nby {}\nlast\n", &rest[..1])),
        _ => say(&format!("## Handoff\nDid {}.", asked.task())),
    }
}

pub fn world() -> World {
    World::ungated().without_processes().file("a.txt", "first\nold\nlast\n").script(team)
}

pub fn attempts_and_review() -> Value {
    let writer = with(step("fix", "worker", &[]), "attempts", 3);
    route("chain", &[step("find", "scout", &[]), writer, step("check", "reviewer", &[])])
}

fn graph_on_result(world: &mut World, details: &Value) -> Value {
    let shown = json!({
        "type": "result", "tool": "chalin_route", "text": "", "details": details, "isError": false, "isPartial": false,
    });
    world.call("digest", shown)["graph"].clone()
}

fn boxes(graph: &Value) -> &[Value] {
    graph["boxes"].as_array().unwrap()
}

#[test]
fn attempts_and_fix_rounds_are_drawn_alike_while_it_runs_and_on_its_result() {
    let mut world = world();
    let outcome: Outcome = world.route(attempts_and_review());
    let graph = graph_on_result(&mut world, outcome.details());
    let words = |it: &Value| ["label", "state", "note", "links"].map(|field| it[field].as_str().unwrap()).join(" | ");
    assert_eq!(
        boxes(&graph).iter().map(words).collect::<Vec<_>>(),
        [
            "find | complete | scout | ",
            "fix#1 | not-chosen | attempt · worker | After find.",
            "fix#2 | complete | chosen · worker | After find.",
            "fix#3 | not-chosen | attempt · worker | After find.",
            "fix#pick | complete | reviewer | After fix#1, fix#2, fix#3.",
            "check | verdict: approve | 1 fix round · reviewer | After fix#pick. Sent work back to fix#2.",
        ]
    );
    let kinds: Vec<&Value> = graph["arrows"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["unused", "leading", "returning"]);
    assert_eq!(world.inputs("ui.progress").last().unwrap()["live"]["graph"]["arrows"], graph["arrows"]);
}

/// The details of a result whose steps wait for these others.
fn details(inputs: &[Vec<usize>]) -> Value {
    let steps: Value = (0..inputs.len()).map(|at| json!({ "id": format!("s{at}"), "status": "complete" })).collect();
    let ids = |inputs: &[usize]| inputs.iter().map(|at| format!("s{at}")).collect::<Value>();
    let tasks: Value =
        inputs.iter().enumerate().map(|(at, it)| json!({ "id": format!("s{at}"), "after": ids(it) })).collect();
    json!({ "run": { "status": "complete", "steps": steps }, "route": { "plan": { "stages": [{ "tasks": tasks }] } } })
}

#[test]
fn with_64_steps_no_box_covers_another_and_no_arrow_goes_behind_one() {
    let shapes: [fn(usize) -> Vec<usize>; 4] = [
        |at| Vec::from_iter(at.checked_sub(1)),
        |at| if at == 63 { (1..63).collect() } else { Vec::from_iter((at > 0).then_some(0)) },
        |at| (0..at).filter(|earlier| (at * 7 + earlier * 13) % 23 == 0).collect(),
        |at| if at < 32 { Vec::new() } else { (0..32).collect() },
    ];
    let mut world = World::new();
    for shape in shapes {
        let inputs: Vec<Vec<usize>> = (0..64).map(shape).collect();
        let graph = graph_on_result(&mut world, &details(&inputs));
        let [width, height, box_width, box_height] =
            ["width", "height", "boxWidth", "boxHeight"].map(|field| graph[field].as_i64().unwrap());
        let corner = |at: usize| {
            let found = boxes(&graph).iter().find(|it| it["label"] == format!("s{at}")).unwrap();
            (found["x"].as_i64().unwrap(), found["y"].as_i64().unwrap())
        };
        let corners: Vec<(i64, i64)> = (0..64).map(corner).collect();
        let count_touched = |(left, top): (i64, i64), (right, bottom): (i64, i64)| {
            corners
                .iter()
                .filter(|(x, y)| left < x + box_width && right > *x && top < y + box_height && bottom > *y)
                .count()
        };
        for (&(x, y), inputs) in corners.iter().zip(&inputs) {
            assert!(x >= 0 && x + box_width <= width && y + box_height <= height && width < 400);
            assert_eq!(count_touched((x, y), (x + box_width, y + box_height)), 1);
            assert!(inputs.iter().all(|&input| corners[input].1 < y));
        }
        for stroke in graph["arrows"][0]["path"].as_str().unwrap().split('M').skip(1) {
            let numbers: Vec<i64> = stroke.split([' ', 'L', 'C']).map(|it| it.parse().unwrap()).collect();
            let [x0, y0, .., x1, y1] = numbers[..] else { panic!("{stroke}") };
            assert_eq!(count_touched((x0.min(x1), y0), (x0.max(x1), y1)), 0, "{stroke}");
        }
    }
}

#[test]
fn a_stored_circle_is_still_drawn_and_a_plan_without_links_is_not() {
    let mut world = World::new();
    let mut stored = details(&[vec![1], vec![0], vec![2, 9]]);
    assert_eq!(boxes(&graph_on_result(&mut world, &stored)).len(), 3);
    stored["route"]["plan"]["stages"][0]["tasks"][1] = json!({ "id": "s1" });
    assert_eq!(graph_on_result(&mut world, &stored), Value::Null);
}
