//! A consult with options.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn choosing(mode: &str) -> Value {
    json!({ "mode": mode, "options": ["Redis", "Postgres", "SQLite"] })
}

#[test]
fn seats_that_choose_the_same_agree_whatever_their_verdicts() {
    let replies =
        ["Verdict: stop\nChoice: Postgres - it is there", "Choice: 2\nVerdict: proceed", "Choice: SQLite", "So."];
    let mut world = World::new().replies(replies.map(say));
    let outcome = world.consult(choosing("council"));
    assert!(outcome.text().starts_with("Recommendation: Postgres. Council: 2 of 3 seats for Postgres, 1 for SQLite."));
    assert_has(outcome.text(), "split: Postgres (architect, critic) against SQLite (simplifier).");
    assert!(!outcome.text().contains("Confidence") && outcome.details()["confidence"] == 0.88);
    assert!(world.asked.iter().all(|asked| asked.plays("2. Postgres") && !asked.plays("`proceed`")));
    let output = &outcome.0["structuredContent"];
    assert_eq!(
        json!([output["recommendation"], output["choice"], output["verdict"], output["choices"], output["hasAdvice"]]),
        json!(["Postgres", null, null, ["Postgres", "Postgres", "SQLite"], true])
    );
}

#[test]
fn a_tie_recommends_nothing_unless_the_synthesizer_does_and_its_dissent_is_said() {
    for (choices, lead) in [
        (["1", "2", "3", "both"], "No recommendation was declared. Council: 1 of 3 seats for Redis, 1 for Postgres, 1"),
        (["1", "2", "?", "2"], "Recommendation: Postgres. Council: 1 of 3 seats for Redis, 1 for Postgres, 1 took no"),
        (["1", "1", "1", "3"], "Recommendation: SQLite. That is the synthesizer's, and differs from the seats' vote."),
    ] {
        let mut world = World::new().replies(choices.map(|choice| say(&format!("Choice: {choice}"))));
        assert_has(world.consult(choosing("council")).text(), lead);
    }
}

#[test]
fn every_mode_and_a_program_can_choose() {
    for mode in ["solo", "gut-check", "council", "debate"] {
        let outcome = World::new().script(|_| say("Choice: sqlite")).consult(choosing(mode));
        assert!(outcome.text().starts_with("Recommendation: SQLite."), "{}", outcome.text());
        assert_eq!(outcome.0["structuredContent"]["choice"], "SQLite");
    }
    let mut world = World::new().advisors(json!({ "modes.solo.backend": { "type": "cli", "command": "ask" } }));
    world.program = (0, Ok(json!({ "exitCode": 0, "stdout": "Choice: Redis\n", "stderr": "" })));
    assert_eq!(world.consult(choosing("solo")).details()["choice"], "Redis");
}

#[test]
fn a_choice_is_read_as_models_write_it_and_never_from_prose() {
    let letters = ["A", "B", "C"];
    let labelled = ["Option A: keep the cron job", "Option B: a queue", "C) both."];
    let languages = ["C", "C++", "C#"];
    let sizes = ["2 replicas", "3 replicas", "1 replica"];
    for (options, reply, read) in [
        (letters, "**Choice:** `B` — A loses data\r\n", Some("B")),
        (letters, "## My final choice\n\n**Option b**. It is small.", Some("B")),
        (letters, "Choice: A\nOn second thought:\n- Choice：\"C\" because it lasts\nGood luck!", Some("C")),
        (letters, "Verdict: B", Some("B")),
        (letters, "Choice: 2 (B)", Some("B")),
        (letters, "Choice: Neither - ask the user", Some("none")),
        (letters, "Choice: 1. B", None),
        (letters, "Choice: A or B", None),
        (letters, "Choice: A, B or C", None),
        (letters, "Choice: A, or B", None),
        (letters, "Choice: a queue would be best", None),
        (letters, "Choice: not A", None),
        (letters, "Choice: <option> - <your main reason in one sentence>", None),
        (letters, "B is best. There is one bad choice: A", None),
        (letters, "> Choice: A\n```\nChoice: B\n```", None),
        (labelled, "Choice: B", Some("Option B: a queue")),
        (labelled, "Choice: Keep the cron job.", Some("Option A: keep the cron job")),
        (labelled, "Choice: (C) both", Some("C) both.")),
        (languages, "Choice: C++ - fast", Some("C++")),
        (languages, "Choice: c#", Some("C#")),
        (languages, "Choice: C.", Some("C")),
        (sizes, "Choice: 3 replicas", Some("3 replicas")),
        (sizes, "Choice: 3", None),
    ] {
        let outcome = World::new().replies([say(reply)]).consult(json!({ "options": options }));
        assert_eq!(outcome.details()["choice"].as_str(), read, "{reply}");
    }
}

#[test]
fn one_option_is_refused_before_anything_is_spent_and_empty_ones_are_ignored() {
    let mut world = World::new().replies([say("Fine.")]);
    assert_has(world.consult(json!({ "options": ["Redis", " redis "] })).text(), "2 to 12 different");
    assert!(world.asked.is_empty());
    assert!(world.consult(json!({ "options": [""] })).text().starts_with("Advice from"));
}
