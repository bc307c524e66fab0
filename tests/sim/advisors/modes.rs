//! Solo, gut-check, council and debate.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const ARCHITECT: &str = "You are an architect";
const CRITIC: &str = "You are a critic";
const SYNTHESIZER: &str = "Several advisors";
const JUDGE: &str = "have debated";

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn council() -> Value {
    json!({ "mode": "council" })
}

fn debate() -> Value {
    json!({ "mode": "debate" })
}

#[test]
fn with_no_arguments_one_advisor_answers_and_is_paid_for_once() {
    let mut world = World::new().replies([say("Add a test.\x1b[2J")]);
    let outcome = world.consult(json!({}));
    insta::assert_snapshot!(format!("{}\n{:#}", outcome.text(), outcome.details()));
    assert_eq!(world.inputs("models.recordUsage").len(), 1);
}

#[test]
fn the_default_mode_the_question_and_the_persona_all_take_effect() {
    let mut world =
        World::new().advisors(json!({ "defaultMode": "debate", "personas.tester.defaultModel": "p/other" }));
    assert_eq!(world.consult(json!({ "question": "", "persona": "" })).details()["mode"], "debate");
    world.consult(json!({ "mode": "solo", "question": "Tabs or spaces?", "persona": "Tester" }));
    let asked = world.asked.last().unwrap();
    assert!(asked.plays("You are a tester") && asked.model() == "p/other");
    assert!(asked.last().ends_with("=== Request ===\nTabs or spaces?\n\n"));

    world.prompt();
    let seated = world.consult(json!({ "mode": "council", "persona": "security" }));
    assert_eq!(
        column(&seated.details()["members"], "persona"),
        json!(["architect", "critic", "simplifier", "security"])
    );
    assert_eq!(world.consult(json!({ "persona": "security" })).details()["critic"], "security");
    assert_has(world.consult(json!({ "persona": "secruity" })).text(), "Did you mean \"security\"?");
}

#[test]
fn a_gut_check_has_its_own_model_and_is_terse() {
    let models = json!({ "modes": { "solo": { "model": "p/other" }, "gutCheck": { "model": "p/small" } } });
    let mut world = World::new().advisors(models);
    world.models["available"][2]["leastThinkingTokens"] = 1_024.into();
    assert_eq!(world.consult(json!({ "mode": "gut-check" })).details()["mode"], "solo");
    let asked = &world.asked[0];
    assert!(asked.model() == "p/small" && asked.plays("three sentences"));
    let number = |field: &str| asked.input[field].as_u64().unwrap();
    assert_eq!((&asked.input["thinking"], number("maxTokens") - number("thinkingTokens")), (&json!("low"), 1_024));
}

#[test]
fn reasoning_gets_room_on_top_of_the_answer_at_a_level_that_the_model_has() {
    for (levels, longest, mode, level, limit) in [
        (json!(["low", "high"]), 128_000, "gut-check", "low", 1_024 + 4_096),
        (json!(["low", "high"]), 1_500, "gut-check", "low", 1_500),
        (json!(["high"]), 128_000, "solo", "high", 4_096 + 32_768),
        (json!(["off"]), 128_000, "solo", "off", 4_096),
    ] {
        let mut world =
            World::new().advisors(json!({ "modes.solo.model": "p/other", "modes.gutCheck.model": "p/other" }));
        let model = &mut world.models["available"][1];
        model["thinkingLevels"] = levels;
        model["maxTokens"] = json!(longest);
        model["contextWindow"] = json!(400_000);
        world.consult(json!({ "mode": mode }));
        assert_eq!(
            (&world.asked[0].input["thinking"], &world.asked[0].input["maxTokens"]),
            (&json!(level), &json!(limit))
        );
    }
}

#[test]
fn reasoning_alone_is_an_answer_but_half_a_failed_reply_and_an_empty_one_are_not() {
    let thinking = blocks(json!([{ "type": "thinking", "thinking": "Use a lock." }]), "stop");
    assert_has(World::new().replies([thinking]).consult(json!({})).text(), "Use a lock.");
    let partial = |reason| blocks(json!([{ "type": "text", "text": "HALF" }]), reason);
    for reply in [partial("error"), partial("aborted"), say(" ")] {
        let outcome = World::new().replies([reply]).consult(json!({}));
        assert!(
            outcome.text().contains("gave no answer")
                && !outcome.text().contains("HALF")
                && outcome.0["isError"] == false
        );
    }
    assert_has(World::new().replies([partial("length")]).consult(json!({})).text(), "HALF\n\n[Cut off");
}

#[test]
fn a_split_council_is_shown_as_split_whatever_the_synthesizer_says() {
    let mut world = World::new().script(|asked| match () {
        _ if asked.plays(SYNTHESIZER) => say("Everyone agrees."),
        _ if asked.plays(CRITIC) => say("Great, I love it!\nVerdict: stop - it loses data"),
        _ => say("Terrible, risky, wrong.\n**Verdict:** proceed - it is small"),
    });
    let outcome = world.consult(council());
    insta::assert_snapshot!(outcome.text());
    assert!(world.asked[3].plays("The council is split"));
    assert_eq!((&outcome.details()["confidence"], &outcome.details()["usage"]["total"]), (&json!(0.88), &json!(440)));
    assert_eq!(column(&outcome.details()["members"], "verdict"), json!(["proceed", "stop", "proceed"]));
    assert_has(world.texts("ui.progress").join("\n"), "✓ architect · p/main · proceed\n● critic · p/main");
}

#[test]
fn seats_are_blind_to_each_other_at_once_or_one_at_a_time() {
    for (parallel, starts) in [(true, [0, 0, 0, 10]), (false, [0, 10, 20, 30])] {
        let mut world = World::new().advisors(json!({ "modes.council.parallel": parallel })).script(|_| say("MARKER"));
        world.consult(council());
        let heard: Vec<_> = world.asked.iter().map(|asked| asked.input.to_string().matches("MARKER").count()).collect();
        assert_eq!(heard, [0, 0, 0, 3]);
        assert_eq!(world.asked.iter().map(|asked| asked.at).collect::<Vec<_>>(), starts);
    }
}

#[test]
fn a_seat_that_hangs_or_fails_drops_out_alone() {
    let mut world = World::new().script(|asked| match () {
        _ if asked.plays(ARCHITECT) => Reply { pulse_every_ms: Some(1_000), ..say("LATE").after(500_000) },
        _ if asked.plays(CRITIC) => error("401: bad key"),
        _ => say("Verdict: proceed"),
    });
    let outcome = world.consult(council());
    assert_eq!(column(&outcome.details()["members"], "status"), json!(["error", "error", "ok"]));
    assert_eq!((world.asked[0].until, &outcome.details()["confidence"]), (Some(120_000), &json!(0.56)));
    assert!(outcome.text().contains("timed out after 2m 0s") && outcome.text().contains("401: bad key"));
    assert!(world.asked[3].plays("No answer came from: architect, critic."));
}

#[test]
fn a_council_in_which_nobody_answers_pays_for_no_synthesis() {
    let mut world = World::new().script(|_| error("400: no"));
    let outcome = world.consult(council());
    assert_eq!((world.asked.len(), &outcome.details()["confidence"]), (3, &json!(0.0)));
}

#[test]
fn a_failed_or_hung_synthesis_still_returns_what_the_seats_said() {
    for synthesis in [error("400: no"), say("").never()] {
        let mut world = World::new().replies([say("ONE"), say("TWO"), say("THREE"), synthesis]);
        let outcome = world.consult(council());
        assert!(
            ["synthesizer (p/main) gave no answer", "ONE", "TWO", "THREE"].iter().all(|it| outcome.text().contains(it))
        );
    }
}

#[test]
fn stopping_returns_what_was_paid_for_and_asks_nobody_else() {
    let mut world = World::new().replies([say("ONE"), say("").never(), say("").never()]);
    let call = world.start("tool", json!({ "name": "consult", "arguments": council() }));
    world.advance(1_000);
    assert_has(world.command("stop"), "Stopped 1 consult.");
    let result = world.finish(call);
    world.assert_idle();
    assert_has(result["text"].as_str().unwrap(), "ONE");
    assert_eq!((world.asked.len(), &result["details"]["stopReason"]), (3, &json!("aborted")));
}

#[test]
fn a_bad_roster_fails_before_anything_is_spent() {
    for (members, message) in [
        (json!([]), "1 to 16 seats"),
        (json!(["critic", "nobody"]), "no persona \"nobody\""),
        (json!(["mute"]), "has no prompt"),
    ] {
        let mut world =
            World::new().advisors(json!({ "modes.council.members": members, "personas.mute.stance": "for" }));
        assert_has(world.consult(council()).text(), message);
        assert!(world.asked.is_empty());
    }
}

#[test]
fn a_debate_takes_turns_and_its_verdict_has_seen_them_all() {
    for (rounds, turns) in [(0, 2), (2, 4), (9, 8)] {
        let mut world = World::new().advisors(json!({ "modes.debate.rounds": rounds }));
        world = world.replies((0..=turns).map(|turn| say(&format!("TURN-{turn};"))));
        let outcome = world.consult(debate());
        assert_eq!(world.asked.len(), turns + 1);
        for (at, asked) in world.asked.iter().enumerate() {
            assert!(asked.plays(if at == turns { JUDGE } else { [ARCHITECT, CRITIC][at % 2] }));
            assert!(asked.opening().matches("TURN-").count() == at && asked.input["maxTokens"] == 4_096);
        }
        assert_eq!(outcome.details()["steps"][turns - 1]["round"], turns / 2);
        assert_has(outcome.text(), &format!("TURN-{turns};"));
    }
}

#[test]
fn a_debate_that_runs_out_of_time_or_fails_returns_its_finished_turns() {
    let mut late = World::new().replies(["ONE", "TWO", "LATE", "LATE"].map(|text| say(text).after(70_000)));
    let outcome = late.consult(debate());
    assert_eq!((late.now(), late.asked.len()), (180_000, 4));
    assert_eq!(column(&outcome.details()["steps"], "status"), json!(["ok", "ok", "error"]));
    insta::assert_snapshot!(outcome.text());
    assert_has(World::new().replies([say("ONE"), error("400: no")]).consult(debate()).text(), "ONE");
}

#[test]
fn each_mode_has_its_time_out_and_a_dialog_counts_against_none() {
    for (config, mode, ends_at) in [
        (json!({}), "solo", 120_000),
        (json!({}), "gut-check", 60_000),
        (json!({ "modes.solo.timeoutMs": 500 }), "gut-check", 500),
    ] {
        let mut world = World::new().advisors(config).script(|_| say("").never());
        assert_has(world.consult(json!({ "mode": mode })).text(), "timed out");
        assert_eq!(world.now(), ends_at);
    }
    let mut world = World::new().replies([say("IN TIME").after(700_000)]);
    let call = world.start("tool", json!({ "name": "consult", "arguments": {} }));
    for open in [true, false] {
        let dialog = world.start("dialog", json!({ "open": open }));
        world.finish(dialog);
        world.advance(if open { 600_000 } else { 0 });
    }
    assert_has(world.finish(call)["text"].as_str().unwrap(), "IN TIME");
}
