//! The run's limit on money and tokens.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

const INPUT: f64 = 4.0;
const OUTPUT: f64 = 20.0;
const CACHE_READ: f64 = 0.2;
const CACHE_WRITE: f64 = 5.0;

fn busy(asked: &Asked) -> Reply {
    call("ls", json!({ "path": format!("folder-{}", asked.turn()) }))
}

fn limited(budget: Value) -> World {
    World::new().user_config(json!({ "budget": budget }))
}

fn spent(outcome: &Outcome) -> f64 {
    outcome.run()["metrics"]["usage"]["cost"]["total"].as_f64().unwrap()
}

/// How a provider bills.
#[derive(Clone, Copy, Debug)]
struct Billing {
    /// Its count of tokens, over a usual one.
    density: f64,
    /// Every so many requests miss the cache, and have a reply that is as long as it may be.
    worst_every: usize,
}

const USUAL: Billing = Billing { density: 1.0, worst_every: usize::MAX };

/// Steps on a dear model, which read a file in each turn until they are told to hand off or to go on afresh.
fn reading(world: World, billing: Billing) -> World {
    let (mut count, mut last_sizes) = (0, std::collections::HashMap::new());
    let mut world = world.file("a.txt", "word ".repeat(2_000)).script(move |asked| {
        count += 1;
        let blocks = asked.messages().iter().flat_map(|message| message["content"].as_array().unwrap());
        let characters: usize = blocks.map(|block| block["text"].as_str().map_or(50, str::len)).sum();
        let input = ((1_000 + characters / 5) as f64 * billing.density).floor();
        let (is_worst, limit) = (count % billing.worst_every == 0, asked.input["maxTokens"].as_f64().unwrap());
        let cached = last_sizes.insert(asked.task(), input).filter(|&last| last <= input && !is_worst).unwrap_or(0.0);
        let output = if is_worst { limit } else { 700.0 };
        let usd = ((input - cached) * CACHE_WRITE + cached * CACHE_READ + output * OUTPUT) / 1e6;
        let mut reply = match asked.last() {
            last if last.contains("Write your last message now") => say("## Handoff\nHalf is done."),
            last if last.contains("fresh budget") => say("Done."),
            _ => call("read", json!({ "path": "a.txt", "offset": count })),
        };
        reply.output["message"]["usage"] = json!({
            "cacheWrite": (input - cached) as u64, "cacheRead": cached as u64, "output": output as u64, "cost": { "total": usd },
        });
        reply.after(1 + count as u64 % 7)
    });
    let model = &mut world.models["current"];
    model["maxTokens"] = json!(64_000);
    model["contextWindow"] = json!(1_000_000);
    model["prices"] = json!([{ "input": INPUT, "output": OUTPUT, "cacheRead": CACHE_READ, "cacheWrite": CACHE_WRITE }]);
    world
}

fn scouts(count: usize) -> Value {
    route("parallel", &Vec::from_iter((0..count).map(|at| step(&format!("s{at}"), "scout", &[]))))
}

/// A step that the money did not let begin has nothing to hand off.
fn assert_handed_off(world: &World, outcome: &Outcome) {
    for step in outcome.run()["steps"].as_array().unwrap() {
        let handoff = if world.asked.iter().any(|asked| step["id"] == asked.task()) { "Half is done." } else { "" };
        assert_eq!((&step["status"], &step["handoff"]), (&json!("budget-capped"), &json!(handoff)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_limit_is_firm_most_of_it_is_spent_and_every_step_hands_off(
        cents in 100..300_u32,
        steps in 1..9_usize,
        density in 0.8..1.5_f64,
        worst_every in prop::sample::select(vec![1, 5, 23, usize::MAX]),
        has_thinking_budget in any::<bool>(),
    ) {
        let limit = f64::from(cents) / 100.0;
        let mut world = reading(limited(json!({ "maxUsd": limit, "stepScale": 10 })), Billing { density, worst_every });
        world.models["current"]["leastThinkingTokens"] = if has_thinking_budget { 1_024 } else { 0 }.into();
        let outcome = world.route(scouts(steps));
        prop_assert!(spent(&outcome) <= limit && spent(&outcome) >= 0.85 * limit, "{} of {limit}", spent(&outcome));
        assert_handed_off(&world, &outcome);
    }
}

#[test]
fn one_long_step_spends_most_of_the_default_limit_and_is_told_to_wrap_up_late() {
    let mut world = reading(limited(json!({ "stepScale": 10 })).without_ui(), USUAL);
    let outcome = world.route(single("scout"));
    assert!((4.25..=5.0).contains(&spent(&outcome)), "{}", spent(&outcome));
    assert_handed_off(&world, &outcome);
    let told_at = world.asked.iter().position(|asked| asked.has_heard("nearly used what was left")).unwrap();
    let charges = world.inputs("models.recordUsage");
    assert!(charges[..told_at].iter().map(|it| it["usage"]["cost"]["total"].as_f64().unwrap()).sum::<f64>() > 4.25);
}

#[test]
fn the_user_is_asked_before_any_step_gives_anything_up_and_a_no_is_not_asked_again() {
    let mut world = reading(limited(json!({ "maxUsd": 1, "stepScale": 10 })).answering(&["Allow", "Decline"]), USUAL);
    let outcome = world.route(scouts(3));
    assert_eq!(world.inputs("ui.ask").len(), 2);
    assert!((1.7..=2.0).contains(&spent(&outcome)), "{}", spent(&outcome));
    assert_handed_off(&world, &outcome);
    let last_question = world.requests.iter().rposition(|(port, _)| port == "ui.ask").unwrap();
    let requests = world.requests[..last_question].iter().filter(|(port, _)| port == "models.complete");
    let sent: String = requests.map(|(_, input)| input["messages"].to_string()).collect();
    assert!(!sent.contains("left out to fit") && !sent.contains("limit on spending") && !sent.contains("run's limit"));
    assert_has(
        world.restarted().without_ui().user_config(json!({ "budget.maxUsd": 1.5 })).resume(json!({})).text(),
        "the user has not allowed more",
    );
}

#[test]
fn only_the_user_lets_a_capped_run_spend_more() {
    let capped = |world: World| {
        let mut world = reading(world, USUAL);
        let outcome = world.route(single("scout"));
        assert_handed_off(&world, &outcome);
        world
    };
    let small = || limited(json!({ "maxUsd": "$0.40" }));
    let mut world = capped(small()).answering(&["Decline", "Allow"]);
    assert_has(world.resume(json!({ "budget": "extended" })).text(), "the user has not allowed more");
    assert_eq!(world.resume(json!({})).statuses(), ["complete"]);

    let mut world = capped(small().without_ui());
    assert_has(world.resume(json!({})).text(), "the user has not allowed more");
    assert_has(world.command("resume"), "Route complete");
    assert_eq!(capped(small()).user_config(json!({ "budget.maxUsd": 1 })).resume(json!({})).statuses(), ["complete"]);
}

#[test]
fn a_reply_limit_that_moves_leaves_the_budget_for_thinking_alone() {
    let mut world = reading(World::new().without_ui(), USUAL)
        .user_config(json!({ "agents.thinkingOverrides": { "scout": "high" } }));
    world.models["current"]["leastThinkingTokens"] = 1_024.into();
    world.route(route(
        "parallel",
        &Vec::from_iter((0..6).map(|at| with(step(&format!("s{at}"), "scout", &[]), "budget", "tight"))),
    ));
    let number = |asked: &Asked, field: &str| asked.input[field].as_u64().unwrap();
    assert!(world.asked.windows(2).any(|pair| number(&pair[0], "maxTokens") != number(&pair[1], "maxTokens")));
    assert!(
        world
            .asked
            .iter()
            .all(|it| number(it, "thinkingTokens") == 16_384 && number(it, "maxTokens") >= 16_384 + 1_024)
    );
}

#[test]
fn a_reply_that_was_cut_off_for_other_steps_sake_is_asked_for_again_in_full() {
    let mut world = reading(World::new(), USUAL).script(|asked| match asked.input["maxTokens"].as_u64().unwrap() {
        ..32_000 if asked.task() == "s0" => say("Half a thou").cut_off(),
        _ => say("Done."),
    });
    assert_eq!((world.route(scouts(8)).statuses(), world.asked.len()), (vec!["complete"; 8], 9));
    assert!(world.asked[8].turn() == 0 && world.inputs("ui.ask").is_empty());
}

#[test]
fn a_limit_too_small_for_the_usual_thinking_is_mostly_spent_too() {
    let config = json!({ "budget.maxUsd": 0.45, "agents.thinkingOverrides": { "scout": "high" } });
    let mut world = reading(World::new().user_config(config), USUAL);
    let model = &mut world.models["current"];
    model["leastThinkingTokens"] = 1_024.into();
    model["prices"][0]["output"] = 25.into();
    let outcome = world.route(single("scout"));
    assert!((0.85 * 0.45..=0.45).contains(&spent(&outcome)), "{}", spent(&outcome));
}

#[test]
fn a_flat_rate_plan_is_held_by_tokens_in_which_cache_reads_count_as_they_are_priced() {
    for (provider, is_flat_rate) in [("openai-codex", true), ("anthropic", false), ("github-copilot", false)] {
        let mut world = reading(limited(json!({ "maxUsd": 0.5, "maxTokens": 400_000 })).without_ui(), USUAL);
        let model = &mut world.models["current"];
        model["provider"] = json!(provider);
        model["hasSubscription"] = json!(true);
        let shown = if is_flat_rate { "at most 400,000 tokens" } else { "at most $0.50" };
        assert_has(world.route(with(single("scout"), "dryRun", true)).text(), shown);
        let outcome = world.route(single("scout"));
        assert_has(outcome.text(), if is_flat_rate { "it used all 40 tool calls" } else { "the run's limit" });
        let cache_reads = outcome.run()["metrics"]["usage"]["cacheRead"].as_u64().unwrap();
        assert_eq!(spent(&outcome) > 0.5 && cache_reads > 400_000, is_flat_rate);
    }
}

#[test]
fn a_cache_that_lasts_an_hour_is_reserved_at_its_higher_price() {
    let first_reply_limit = |settings| {
        let mut world = reading(limited(json!({ "maxUsd": 0.3 })), USUAL);
        world.model_settings = settings;
        world.route(single("scout"));
        world.asked[0].input["maxTokens"].as_u64().unwrap()
    };
    assert!(first_reply_limit(json!({ "keepsCacheLong": true })) < first_reply_limit(json!({})));
}

#[test]
fn dear_steps_still_run_at_once_with_shorter_replies() {
    let mut world = World::new().script(|_| say("Done.").after(1_000));
    let main = &mut world.models["current"];
    main["maxTokens"] = json!(64_000);
    main["contextWindow"] = json!(400_000);
    main["prices"] = json!([{ "input": 5, "output": 25 }]);
    world.route(route("parallel", &["a", "b", "c", "d", "e", "f", "g", "h"].map(|id| step(id, "planner", &[]))));
    assert!(
        world
            .asked
            .iter()
            .all(|asked| asked.at == 0 && (16_384..25_000).contains(&asked.input["maxTokens"].as_u64().unwrap()))
    );
}

#[test]
fn a_model_without_prices_is_held_by_tokens_even_if_it_reports_none() {
    for usage in [json!({ "input": 2_000, "output": 500 }), Value::Null] {
        let mut world = limited(json!({ "maxTokens": 12_000 })).script(move |asked| {
            let mut reply = busy(asked);
            reply.output["message"]["usage"] = usage.clone();
            reply
        });
        world.models["current"]["prices"] = json!([]);
        assert_has(world.route(with(single("planner"), "dryRun", true)).text(), "at most 12,000 tokens");
        assert_has(world.route(single("planner")).text(), "what was left of the run's limit could not pay for more");
        assert!((3..12).contains(&world.asked.len()));
    }
}

#[test]
fn a_reply_that_the_limit_cut_short_caps_its_step() {
    let mut world =
        limited(json!({ "maxUsd": 0.07 })).replies([blocks(json!([{ "type": "text", "text": "So far" }]), "length")]);
    assert_eq!(world.route(single("scout")).statuses(), ["budget-capped"]);
}

#[test]
fn a_project_can_lower_the_limit_without_trust_but_not_raise_it() {
    for (wanted, shown) in [(1, "at most $1.00"), (50, "at most $5.00")] {
        let mut world =
            World::new().without_ui().file(".pi-chalin/config.json", json!({ "budget": { "maxUsd": wanted } }));
        assert_has(world.route(with(single("scout"), "dryRun", true)).text(), shown);
    }
}

#[test]
fn a_router_is_held_to_the_limit_by_what_its_replies_have_cost() {
    for (steps, worst_every) in [(1, usize::MAX), (8, usize::MAX), (8, 5)] {
        let world = limited(json!({ "maxUsd": 2, "stepScale": 10 })).without_ui();
        let mut world = reading(world, Billing { worst_every, ..USUAL });
        world.models["current"]["prices"] = json!([]);
        let outcome = world.route(scouts(steps));
        assert!((1.6..=2.0).contains(&spent(&outcome)), "{}", spent(&outcome));
        assert_handed_off(&world, &outcome);
    }
}

#[test]
fn one_request_goes_ahead_to_learn_the_cost_unless_the_model_is_local() {
    for (is_local, starts) in [(false, [0, 1_000, 1_000]), (true, [0, 0, 0])] {
        let mut world = World::new().script(|_| {
            let mut reply = say("Done.").after(1_000);
            reply.output["message"]["usage"]["cost"]["total"] = 0.into();
            reply
        });
        world.models["current"]["prices"] = json!([]);
        world.models["current"]["isLocal"] = is_local.into();
        world.route(scouts(3));
        assert_eq!(Vec::from_iter(world.asked.iter().map(|asked| asked.at)), starts);
    }
}

#[test]
fn requests_that_time_out_or_break_off_use_up_the_limit() {
    let broken = |_: &Asked| {
        let mut reply = blocks(json!([{ "type": "text", "text": "Half a" }]), "error").with("transient", true.into());
        reply.output["message"]["usage"] = Value::Null;
        reply
    };
    for script in [broken, |_: &Asked| say("Late.").after(3_600_000)] {
        let config = json!({ "budget.maxUsd": 0.2, "routes.maxRetries": 10 });
        let mut world = World::new().user_config(config).without_ui().script(script);
        let outcome = world.route(single("scout"));
        assert_eq!((outcome.statuses(), spent(&outcome)), (vec!["budget-capped"], 0.0));
        assert!((3..12).contains(&world.asked.len()), "{}", world.asked.len());
    }
}

#[test]
fn a_request_that_the_user_aborts_counts_after_a_resume() {
    let mut world = limited(json!({ "maxUsd": 0.1 })).without_ui().script(|_| say("Late.").after(60_000));
    let call = world.start_route(single("scout"));
    world.advance(1_000);
    world.cancel(call);
    world.finish(call);
    let mut world = world.script(|_| say("Done."));
    world.resume(json!({}));
    let reply_limit = |at: usize| world.asked[at].input["maxTokens"].as_u64().unwrap();
    assert!(reply_limit(1) + 1_000 < reply_limit(0), "{} and {}", reply_limit(0), reply_limit(1));
}
