//! Providers that are busy, silent or used up.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn gaps(world: &World) -> Vec<u64> {
    world.asked.windows(2).map(|pair| pair[1].at - pair[0].until.unwrap()).collect()
}

fn eight_scouts() -> Value {
    route("parallel", &["a", "b", "c", "d", "e", "f", "g", "h"].map(|id| step(id, "scout", &[])))
}

fn with_body(reply: Reply, body: Value) -> Reply {
    reply.with("errorBody", body.to_string().into())
}

fn no_credit() -> Reply {
    error("429 insufficient_quota").with("exhausted", json!(true))
}

#[test]
fn passing_faults_are_retried_with_growing_delays() {
    let reset = error("Connection reset").with("transient", json!(true));
    let mut world = World::new().replies([error("429: slow down"), error("503 busy"), reset]);
    assert_eq!(world.route(single("scout")).statuses(), ["complete"]);
    let gaps = gaps(&world);
    assert!(
        gaps.len() == 3 && gaps.iter().zip([2_000, 4_000, 8_000]).all(|(gap, base)| (base..base * 5 / 4).contains(gap)),
        "{gaps:?}"
    );
}

#[test]
fn a_fault_gets_a_minute_and_a_busy_provider_three() {
    for (message, seconds) in [("500: down", 60), ("529 overloaded", 180)] {
        let mut world = World::new().script(move |_| error(message));
        let outcome = world.route(eight_scouts());
        assert_eq!(outcome.statuses(), ["failed"; 8]);
        assert_has(outcome.text(), &format!(" times: {message}"));
        assert!((seconds..seconds * 2).contains(&(world.now() / 1_000)), "{}", world.now());
    }
}

#[test]
fn a_storm_of_two_minutes_is_ridden_out_with_few_requests_and_the_wait_is_shown() {
    let in_stream = error(r#"{"type":"error","error":{"type":"overloaded_error"}}"#).with("status", json!(200));
    let on_socket = with_body(error("Codex error: later"), json!({ "type": "error", "status": 429 }));
    for refusal in [error("429 slow down"), error("529 overloaded"), in_stream, on_socket] {
        let mut world = World::new()
            .script(move |asked| if asked.at < 120_000 { refusal.clone() } else { say("Done.").after(1_000) });
        assert_eq!(world.route(eight_scouts()).statuses(), ["complete"; 8]);
        assert!(world.asked.len() < 50 && world.now() < 165_000, "{} in {}", world.asked.len(), world.now());
        let shown = world.texts("ui.progress").concat();
        assert_has(&shown, "retrying in 2s: ");
        assert_has(&shown, "waiting for p, which is busy");
    }
}

#[test]
fn the_user_can_end_the_wait() {
    let mut world = World::new().script(|_| error("429 slow down"));
    let call = world.start_route(eight_scouts());
    world.advance(30_000);
    world.cancel(call);
    assert_eq!((&world.finish(call)["details"]["run"]["status"], world.now()), (&json!("paused"), 30_000));
    world.assert_idle();
}

#[test]
fn eight_steps_finish_on_a_provider_that_serves_two_at_once() {
    const REPLY_MS: u64 = 5_000;
    let refusals = Rc::new(RefCell::new(0));
    let (mut ends, counted) = (Vec::new(), refusals.clone());
    let mut world = World::new().script(move |asked| {
        ends.retain(|&end| end > asked.at);
        if ends.len() >= 2 {
            *counted.borrow_mut() += 1;
            return error("429 too many at once");
        }
        ends.push(asked.at + REPLY_MS);
        if asked.turn() < 9 { bash(&format!("cat {}", asked.turn())) } else { say("Done.") }.after(REPLY_MS)
    });
    assert_eq!(world.route(eight_scouts()).statuses(), ["complete"; 8]);
    let least_ms = 8 * 10 * REPLY_MS / 2;
    assert!(*refusals.borrow() < 25 && world.now() < least_ms * 11 / 10, "{refusals:?} in {}", world.now());
}

#[test]
fn waiting_for_a_provider_uses_none_of_a_steps_time() {
    let mut world = World::new().user_config(json!({ "budget.stepScale": 0.1 })).script(|asked| match asked.turn() {
        _ if asked.at < 120_000 => error("429 slow down"),
        0 => bash("cat a"),
        _ => say("Done."),
    });
    assert_eq!(world.route(single("scout")).statuses(), ["complete"]);
}

#[test]
fn one_refusal_does_not_make_a_step_wait_for_anothers_long_reply() {
    let mut world = World::new().replies([say("Done.").after(200_000), error("429 slow down")]);
    world.route(route("parallel", &[step("a", "scout", &[]), step("b", "scout", &[])]));
    assert!(world.asked[2].at < 3_000, "{}", world.asked[2].at);
}

#[test]
fn a_busy_provider_holds_up_no_other() {
    let mut world = World::new().user_config(json!({ "agents.modelOverrides": { "planner": "q/far" } })).script(
        |asked| match asked.model().as_str() {
            "p/main" if asked.at < 60_000 => error("429 slow down"),
            "q/far" if asked.turn() < 3 => bash(&format!("cat {}", asked.turn())).after(1_000),
            _ => say("Done."),
        },
    );
    world.models["available"][1] = crate::harness::world::model("q/far", 128_000);
    world.route(route("parallel", &[step("a", "scout", &[]), step("b", "planner", &[])]));
    assert_eq!(world.asked.iter().rfind(|asked| asked.model() == "q/far").unwrap().at, 3_000);
}

#[test]
fn a_number_of_retries_that_the_user_has_set_is_final() {
    for (in_pi, in_chalin, requests) in [
        (json!({ "maxRetries": 8 }), json!({}), 9),
        (json!({ "maxRetries": 1, "maxClientRetries": 2 }), json!({}), 6),
        (json!({ "retriesEnabled": false }), json!({}), 1),
        (json!({ "retriesEnabled": false }), json!({ "maxRetries": 2 }), 3),
        (json!({ "maxRetries": 8 }), json!({ "maxRetries": 0 }), 1),
    ] {
        let mut world = World::new().user_config(json!({ "routes": in_chalin })).script(|_| error("429 slow down"));
        world.model_settings = in_pi;
        assert_eq!((world.route(single("scout")).statuses(), world.asked.len()), (vec!["failed"], requests));
    }
    let mut world = World::new().replies(vec![error("500"); 3]);
    world.model_settings = json!({ "firstDelayMs": 2, "longestDelayMs": 3 });
    world.route(single("scout"));
    assert_eq!(gaps(&world), [2, 3, 3]);
}

#[test]
fn other_errors_are_not_retried_whatever_their_wording() {
    for reply in [
        error("400: the timeout parameter is invalid").with("transient", json!(true)),
        error("401: bad key"),
        error("No API key"),
    ] {
        let mut world = World::new().replies([reply]);
        assert_eq!((world.route(single("scout")).statuses(), world.asked.len()), (vec!["failed"], 1));
    }
}

#[test]
fn the_wait_that_a_provider_asks_for_is_kept() {
    let by_the_minute = json!({ "error": { "details": [{ "retryDelay": "23s" }] } });
    for (refusal, wait_ms) in [
        (error("429: wait").with("retryAfter", json!("20")), 20_000),
        (error("429: wait").with("retryAfter", json!("120")), 120_000),
        (with_body(no_credit(), by_the_minute), 23_000),
        (
            error("429 rate_limit_exceeded, see billing").with("exhausted", json!(true)).with("retryAfter", json!("5")),
            5_000,
        ),
    ] {
        let mut world = World::new().replies([refusal]);
        assert_eq!((world.route(single("scout")).statuses(), gaps(&world)), (vec!["complete"], vec![wait_ms]));
    }
}

#[test]
fn silence_times_out_but_a_slow_stream_does_not() {
    for (in_pi, variables, limit_ms) in [
        (json!({}), json!({}), 300_000),
        (json!({ "idleTimeoutMs": 30_000 }), json!({}), 30_000),
        (json!({ "idleTimeoutMs": 30_000 }), json!({ "PI_CHALIN_SDK_STEP_IDLE_TIMEOUT_MS": "5000" }), 5_000),
    ] {
        let streaming = Reply { pulse_every_ms: Some(4_000), ..say("ok").after(400_000) };
        let mut world = World::new().replies([say("").never(), streaming]);
        world.model_settings = in_pi;
        world.variables = variables;
        assert_eq!(world.route(single("scout")).statuses(), ["complete"]);
        assert!(world.asked.iter().map(|asked| asked.until.unwrap() - asked.at).eq([limit_ms, 400_000]));
    }
    let mut world = World::new().replies([say("ok").after(3_600_000)]);
    world.model_settings = json!({ "idleTimeoutMs": 0 });
    assert_eq!((world.route(single("scout")).statuses(), world.asked.len()), (vec!["complete"], 1));
}

#[test]
fn what_cannot_pass_soon_is_asked_once_and_the_run_says_when_it_can_go_on() {
    const IN_THREE_HOURS: &str = "can go on in 3h 0m, at 2027-01-15 11:00 UTC";
    const UNKNOWN: &str = "has no credit or allowance left";
    let plan = json!({ "error": { "type": "usage_limit_reached", "resets_in_seconds": 10_800 } });
    let daily = json!({ "error": { "details": [{ "quotaId": "RequestsPerDay" }, { "retryDelay": "9s" }] } });
    for (refusal, said) in [
        (no_credit(), UNKNOWN),
        (error("402 Payment Required"), UNKNOWN),
        (error("400 Your credit balance is too low. See Billing.").with("exhausted", json!(true)), UNKNOWN),
        (with_body(error("429 RESOURCE_EXHAUSTED"), daily), UNKNOWN),
        (error("429 rate_limit_error").with("retryAfter", json!("10800")), IN_THREE_HOURS),
        (with_body(error("Codex error: The usage limit has been reached"), plan), IN_THREE_HOURS),
    ] {
        let one_at_a_time = json!({ "routes.maxConcurrency": 1 });
        let mut world = World::new().user_config(one_at_a_time).replies([bash("cat a"), refusal]);
        let outcome = world.route(eight_scouts());
        assert_eq!((outcome.statuses(), world.asked.len()), (vec!["paused"; 8], 2));
        assert_has(outcome.text(), said);
        assert_has(outcome.text(), "is of no use before");

        assert_eq!(world.resume(json!({})).statuses(), ["complete"; 8]);
        assert_eq!(world.asked[2].input, world.asked[1].input);
    }
}

#[test]
fn a_step_goes_on_with_a_fallback_only_when_its_model_is_used_up() {
    let named = json!({ "agents.fallbackModels": ["q/unknown", "p/main", "p/small", "p/other:low"] });
    let mut world = World::new().user_config(named.clone()).script(|asked| match asked.turn() {
        0 if asked.task() == "a" => bash("cat a"),
        _ if asked.model() != "p/other" => no_credit(),
        _ => say("Done."),
    });
    let plan = route("chain", &[step("a", "scout", &[]), step("b", "scout", &[])]);
    assert_has(world.route(with(plan.clone(), "dryRun", true)).text(), "p/other, p/small");
    let outcome = world.route(plan);
    assert_eq!(outcome.statuses(), ["complete"; 2]);
    assert_eq!(world.models_asked(), ["p/main", "p/main", "p/small", "p/other", "p/other"]);
    assert!(
        world.asked[3].messages().starts_with(world.asked[1].messages()) && world.asked[3].input["thinking"] == "low"
    );
    assert_eq!(outcome.run()["steps"][0]["model"], "p/other");
    assert_has(outcome.text(), "It went on with p/other:low from agents.fallbackModels, because p/small has no credit");
    assert_has(outcome.text(), "\"q/unknown\" is unknown or has no credentials");

    for refusal in [error("529 overloaded"), error("500 down"), error("400 bad"), error("401 bad key")] {
        let mut world = World::new().user_config(named.clone()).script(move |_| refusal.clone());
        assert_eq!(world.route(single("scout")).statuses(), ["failed"]);
        assert!(world.models_asked().iter().all(|model| model == "p/main"));
    }
}

#[test]
fn a_project_names_no_fallback_without_trust() {
    let config = json!({ "agents": { "fallbackModels": ["p/other"] } });
    let mut world = World::new().without_ui().file(".pi-chalin/config.json", config).replies([no_credit()]);
    assert_eq!((world.route(single("scout")).statuses(), world.asked.len()), (vec!["paused"], 1));
}
