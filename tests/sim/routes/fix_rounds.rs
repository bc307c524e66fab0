//! A reviewer's verdict, and the rounds in which its findings are fixed.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

const FINDING: &str = "It ignores None.";

fn is_reviewer(asked: &Asked) -> bool {
    asked.opening().contains("# Your verdict")
}

/// A writer puts the number of its round into its file. A reviewer approves once it is shown `good`.
fn team(good: usize) -> impl FnMut(&Asked) -> Reply + Clone {
    move |asked| {
        let round = asked.messages().iter().filter(|it| it.to_string().contains("# What to do now")).count();
        let has_written = asked.messages().last().unwrap()["role"] == "toolResult" && !asked.last().contains("unknown");
        match (is_reviewer(asked), asked.tools().contains(&"write")) {
            (true, _) if asked.has_heard(&format!("+round {good}")) => say("Good now.\nVerdict: approve\nStep: done"),
            (true, _) => say(&format!("{FINDING}\nVerdict: changes\nStep: done")),
            (_, true) if !has_written => write(&format!("{}.txt", asked.task()), &format!("round {round}\n")),
            _ => say(&format!("## Handoff\nDid round {round}.")),
        }
    }
}

fn world(good: usize) -> World {
    World::ungated().without_processes().script(team(good))
}

fn reviewed(fix_rounds: Option<u32>) -> Value {
    let review =
        fix_rounds.into_iter().fold(step("check", "reviewer", &[]), |it, rounds| with(it, "fixRounds", rounds));
    route("chain", &[step("fix", "worker", &[]), review, step("later", "scout", &[])])
}

fn tasks(world: &World) -> String {
    let mut tasks: Vec<String> = world.asked.iter().map(Asked::task).collect();
    tasks.dedup();
    tasks.join(" ")
}

fn verdict(outcome: &Outcome) -> &Value {
    &outcome.run()["steps"][1]["verdict"]
}

#[test]
fn findings_go_back_to_the_writers_own_conversation_and_the_reviewer_sees_what_changed_since() {
    let mut world = world(1).file("mine.txt", "the user's edit");
    let outcome = world.route(reviewed(None));
    assert_eq!(tasks(&world), "fix check fix check later");
    assert_eq!((&outcome.run()["status"], verdict(&outcome)), (&json!("complete"), &json!("approve")));
    assert_has(outcome.text().lines().next().unwrap(), "Verdict: approve, from check (reviewer) after 1 fix round.");
    assert_eq!(world.read("fix.txt"), Some("round 1\n"));

    let [_, done, first_look, recalled, _, second_look, _] = &world.asked[..] else { panic!("{}", tasks(&world)) };
    assert_has(first_look.opening(), "+++ b/fix.txt\n@@ -0,0 +1 @@\n+round 0");
    assert!(!first_look.opening().contains("mine.txt"));
    for (before, after) in [(done, recalled), (first_look, second_look)] {
        assert_eq!(
            (before.system(), before.messages()),
            (after.system(), &after.messages()[..before.messages().len()])
        );
    }
    assert_has(recalled.last(), &format!("# Findings of check (reviewer)\n\n{FINDING}"));
    assert_has(second_look.last(), "Did round 1.");
    assert_has(second_look.last(), "-round 0\n+round 1");

    world.command("undo");
    assert_eq!(world.read("fix.txt"), None);
}

#[test]
fn the_writers_checks_run_again_in_each_round() {
    let mut world =
        World::ungated().replies([write("a", "a"), say("Done."), say("Verdict: changes"), say("Disputed.")]);
    world.exit_codes = [0, 1, 1, 1].into();
    let writer = with(step("fix", "worker", &[]), "verify", json!(["./check"]));
    let outcome = world.route(route("chain", &[writer, step("check", "reviewer", &[])]));
    assert_eq!((outcome.statuses(), verdict(&outcome)), (vec!["failed", "skipped"], &json!("changes")));
    assert_has(world.asked[2].opening(), "Read the files that the steps before you have changed: a.");
}

#[test]
fn a_run_whose_rounds_are_used_up_is_rejected_and_leads_with_the_findings() {
    for (fix_rounds, looks) in [(None, 3), (Some(0), 1), (Some(5), 6)] {
        let mut world = world(9);
        let outcome = world.route(reviewed(fix_rounds));
        assert_eq!(world.asked.iter().filter(|it| is_reviewer(it)).count(), looks);
        assert_eq!(outcome.run()["status"], "rejected");
        assert_eq!(
            (outcome.statuses(), verdict(&outcome)),
            (vec!["complete", "complete", "skipped"], &json!("changes"))
        );
        assert!(outcome.text().find(FINDING) < outcome.text().find("# fix (worker)"), "{}", outcome.text());
    }
    let refusal = world(9).route(reviewed(Some(6)));
    assert_has(refusal.text(), "Step \"check\" has `fixRounds` 6. Give a number from 0 to 5.");
}

#[test]
fn a_rejected_run_is_resumed_accepted_or_undone() {
    let rejected = || {
        let mut world = world(1);
        world.route(reviewed(Some(0)));
        world.restarted().without_processes().script(team(1))
    };
    let mut world = rejected();
    assert_eq!(world.resume(json!({ "answer": "Use a default." })).run()["status"], "complete");
    assert_eq!(tasks(&world), "fix check later");
    assert!(world.asked.iter().all(|asked| asked.has_heard("Use a default.")));

    let mut world = rejected();
    assert_has(world.command("accept"), "Route complete: 3 of 3 steps complete.");
    assert_eq!((tasks(&world).as_str(), world.read("fix.txt")), ("later", Some("round 0\n")));
    assert_has(world.command("activity"), "changes, from check (reviewer), which the user has overruled");

    let mut world = rejected();
    world.command("undo");
    assert_eq!(world.read("fix.txt"), None);
    assert_has(world.command("accept"), "No recent run is rejected.");
}

#[test]
fn a_review_of_code_that_the_run_did_not_write_is_complete_and_leads_with_its_verdict() {
    let mut world = world(9);
    let outcome = world.route(route("chain", &[step("check", "reviewer", &[]), step("fix", "worker", &[])]));
    assert_eq!((&outcome.run()["status"], tasks(&world).as_str()), (&json!("complete"), "check fix"));
    assert!(outcome.text().starts_with("Verdict: changes, from check (reviewer)."), "{}", outcome.text());
}

#[test]
fn no_verdict_is_no_approval() {
    let play = |reviews: &[&str]| {
        let mut replies = vec![write("a", "a"), say("Done.")];
        replies.extend(reviews.iter().map(|text| say(text)));
        let mut world = World::ungated().without_processes().replies(replies);
        (world.route(reviewed(None)), world)
    };
    let (outcome, _) = play(&["Looks good to me."]);
    assert_eq!((&outcome.run()["status"], verdict(&outcome)), (&json!("complete"), &Value::Null));
    assert_has(outcome.text().lines().next().unwrap(), "Verdict: none, from check (reviewer).");

    let (outcome, world) = play(&["Verdict: LGTM", "Verdict: approve"]);
    assert_has(world.asked[3].last(), "Your verdict could not be read.");
    assert_eq!(verdict(&outcome), "approve");

    // Findings stay open until the reviewer withdraws them.
    let (outcome, _) = play(&["Wrong.\nVerdict: changes", "Fixed.", "Fine.", "Fine, as I said."]);
    assert_eq!((&outcome.run()["status"], verdict(&outcome)), (&json!("rejected"), &Value::Null));
}

#[test]
fn the_findings_of_several_reviewers_go_back_together_and_no_approval_outlasts_a_change() {
    let mut script = team(1);
    let mut world = World::ungated().without_processes().script(move |asked| match asked.task().as_str() {
        "pleased" => say("Verdict: approve"),
        "slow" => script(asked).after(5_000),
        _ => script(asked),
    });
    let reviewers = ["quick", "slow", "pleased"].map(|id| step(id, "reviewer", &["look"]));
    let steps = [&[step("fix", "worker", &[]), step("look", "scout", &["fix"])], &reviewers[..]].concat();
    let outcome = world.route(route("dag", &steps));
    assert_has(outcome.text(), "Route complete");
    let mut turns: Vec<String> = tasks(&world).split(' ').map(str::to_owned).collect();
    turns[6..].sort();
    assert_eq!(turns.join(" "), "fix look quick slow pleased fix pleased quick slow");
    let recalled = world.asked.iter().find(|it| it.last().contains("# Findings of")).unwrap();
    assert_eq!(recalled.last().matches(FINDING).count(), 2);
}

#[test]
fn answers_and_steering_reach_every_later_step() {
    let mut world = World::ungated().replies([say("Step: blocked Postgres or SQLite?")]);
    world.route(reviewed(None));
    world.resume(json!({ "answer": "SQLite" }));
    for asked in &world.asked[2..] {
        assert_has(
            asked.opening(),
            "fix (worker) asked: Postgres or SQLite?\n  The primary agent, for the user, answers: SQLite",
        );
    }
    assert_eq!(world.asked.len(), 4);

    let mut world = World::ungated().replies([say("Done.").after(5_000)]);
    let call = world.start_route(reviewed(None));
    world.advance(1_000);
    world.command("steer fix keep the old name");
    world.finish(call);
    assert_has(world.asked.last().unwrap().opening(), "To fix (worker): The user says: keep the old name");
}

#[test]
fn the_approval_shows_the_rounds_and_the_runs_limit_ends_them() {
    let config = json!({ "budget": { "maxUsd": 0.05 } });
    let mut script = team(9);
    let mut world =
        World::new().without_processes().user_config(config).answering(&["Approve once"]).script(move |asked| {
            let mut reply = script(asked);
            reply.output["message"]["usage"]["cost"]["total"] = 0.008.into();
            reply
        });
    let outcome = world.route(reviewed(Some(5)));
    assert_has(world.texts("ui.ask")[0], "check sends its findings back to the writers in up to 5 fix rounds");
    assert_eq!(outcome.run()["status"], "budget-capped", "{}", outcome.text());
    assert!(outcome.run()["metrics"]["usage"]["cost"]["total"].as_f64().unwrap() <= 0.05);
}

#[test]
fn a_run_that_is_killed_at_any_record_of_its_rounds_ends_as_the_whole_one_did() {
    for (good, status) in [(2, "complete"), (9, "rejected")] {
        let mut whole = world(good);
        whole.disk.moments = Some(Vec::new());
        assert_eq!(whole.route(reviewed(None)).run()["status"], status);
        let mut moments = whole.disk.moments.take().unwrap();
        // Its lines are counted again only after it has ended.
        moments.retain(|files| !files.values().any(|text| text.contains("\"recounted\"")));
        for files in &moments[..moments.len() - 1] {
            let mut world = whole.restarted().without_processes().script(team(good));
            world.disk.files = files.clone();
            let resumed = world.resume(json!({}));
            assert_eq!(resumed.run()["status"], status, "{}", resumed.text());
            assert_eq!(world.read("fix.txt"), Some("round 2\n"), "{}", resumed.text());
            world.command("undo");
            assert_eq!(world.read("fix.txt"), None);
        }
    }
}
