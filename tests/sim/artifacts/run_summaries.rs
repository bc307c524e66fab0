//! What a run leaves behind.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use chalin::features::artifacts::{Artifacts, RunSummary, StepHandoff};
use chalin::host::Host;
use chalin::host::exchange::{Exchange, Link};
use chalin::kernel::layout::Layout;
use serde_json::{Value, json};

use super::stored::*;
use crate::harness::world::{PROJECT, World, assert_has};

#[derive(Clone, Default)]
struct Outbox(Rc<RefCell<VecDeque<Value>>>);

impl Link for Outbox {
    fn send(&self, message: Value) {
        self.0.borrow_mut().push_back(message);
    }

    fn start_timer(&self, _: u32, _: u64) {}

    fn drop_timer(&self, _: u32) {}

    fn random(&self) -> u32 {
        0
    }

    fn now(&self) -> u64 {
        1_800_000_000_000
    }
}

/// Calls the module itself, on the world's disk and with no locks or timers.
fn directly<T>(world: &mut World, work: impl AsyncFnOnce(&Artifacts) -> T) -> T {
    let outbox = Outbox::default();
    let exchange = Rc::new(Exchange::new(Box::new(outbox.clone())));
    let (host, facts) =
        (Host::new(exchange.clone(), 1, Default::default()), serde_json::from_value(world.facts.clone()).unwrap());
    let key = chalin::base::path::file_name(crate::harness::world::PRIVATE);
    let keys = chalin::kernel::layout::Keys { root: key.into(), tree: key.into(), found: None };
    let layout = Layout { facts, root: PROJECT.into(), tree: PROJECT.into(), in_git: true, keys };
    let artifacts = Artifacts { host: &host, layout: &layout, ignored: &[], distrust: "", turns: Default::default() };
    let mut work = pin!(work(&artifacts));
    loop {
        if let Poll::Ready(value) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
        let request = outbox.0.borrow_mut().pop_front().expect("the work hangs");
        let reply = match request["port"].as_str() {
            None => continue,
            Some("files.lock") => Err(("unsupported", String::new())),
            Some(port) => world.disk.serve(port, &request["input"]),
        };
        let reply = reply.map_or_else(
            |(kind, message)| json!({ "error": { "kind": kind, "message": message } }),
            |ok| json!({ "ok": ok }),
        );
        exchange.reply(request["id"].as_u64().unwrap() as u32, reply.to_string());
    }
}

fn summary(status: &str, handoff: &str) -> RunSummary {
    RunSummary {
        run_id: "chalin-1".into(),
        feature_id: "billing".into(),
        goal: "Bill by seat".into(),
        route_kind: "single-agent".into(),
        status: status.into(),
        started_at: 1_000,
        ended_at: 3_500,
        handoffs: vec![StepHandoff { agent: "worker".into(), status: status.into(), summary: handoff.into() }],
        warnings: vec![format!("Saw {SECRET}")],
        metrics: json!({ "totalTokens": 110 }),
    }
}

#[test]
fn a_run_leaves_a_summary_and_its_handoffs_reach_the_features_next_route() {
    let mut world = World::ungated();
    assert_eq!(directly(&mut world, async |it| it.context_of("billing").await).unwrap().text, "");
    for run in [summary("paused", "Half done."), summary("complete", &format!("Used {SECRET} {}", "x".repeat(700)))] {
        directly(&mut world, async |it| it.save_summary(run).await).unwrap();
    }
    let saved: Value = serde_json::from_str(
        world.read(&format!("{}/artifacts/runs/chalin-1/summary.json", crate::harness::world::PRIVATE)).unwrap(),
    )
    .unwrap();
    let handoff = format!("Used [redacted] {}…", "x".repeat(583));
    assert_eq!(
        saved,
        json!({
            "version": 1, "runId": "chalin-1", "featureId": "billing", "goal": "Bill by seat", "routeKind": "single-agent",
            "agents": ["worker"], "status": "complete", "startedAt": "1970-01-01T00:00:01.000Z",
            "endedAt": "1970-01-01T00:00:03.500Z", "durationMs": 2500,
            "handoffs": [{ "agent": "worker", "status": "complete", "summary": handoff }],
            "warnings": ["Saw [redacted]"], "metrics": { "totalTokens": 110 }, "createdAt": "2027-01-15T08:00:00.000Z",
        })
    );
    assert_eq!(state(&world, "billing")["runIds"], json!(["chalin-1"]));

    store(
        &mut world,
        &[
            contract("billing", "a", "make test"),
            contract("billing", "b", "make lint"),
            contract("billing", "c", "make test"),
        ],
    );
    let context = directly(&mut world, async |it| it.context_of("billing").await).unwrap();
    assert_eq!(context.commands, ["make test", "make lint"]);
    assert_has(&context.text, "Goal: Bill by seat");
    assert_has(
        &context.text,
        &format!("Handoffs of the latest run, chalin-1 (complete):\n- worker (complete): {handoff}"),
    );
}
