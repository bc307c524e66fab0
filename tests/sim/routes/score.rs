//! `/chalin score`: each fault is found in a run that has it, and none in one that is done well.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn read(path: &str) -> Reply {
    call("read", json!({ "path": path }))
}

fn long_file(first_line: &str) -> String {
    (1..60).fold(format!("{first_line}\n"), |text, line| text + &format!("line {line}\n"))
}

fn project() -> World {
    World::ungated().file("a.js", "a").file("b.js", "b").file("long.js", long_file("old"))
}

/// The kinds of fault that a screen lists.
fn faults(screen: &str) -> Vec<&str> {
    screen.lines().filter_map(|line| Some(line.split_once(" (-")?.0.split_once(' ')?.1)).collect()
}

fn score_of(agent: &str, exit_codes: &[i32], replies: Vec<Reply>) -> String {
    let mut world = project().replies(replies.into_iter().chain([say("Done.")]));
    world.exit_codes = exit_codes.iter().copied().collect();
    world.route(single(agent));
    world.command("score")
}

#[test]
fn work_that_is_done_well_has_no_fault() {
    let change = || write("a.js", "new");
    for (agent, exit_codes, replies) in [
        ("worker", vec![1, 0], vec![bash("npm test"), read("a.js"), change(), read("a.js"), bash("npm test 2>&1")]),
        ("worker", vec![0, 1], vec![change(), bash("python3 -m unittest > /tmp/out"), bash("grep -r gone .")]),
        ("worker", vec![], vec![write("notes.md", "Only prose.")]),
        ("reviewer", vec![1], vec![read("a.js"), bash("cat b.js"), say("The fault is in `a.js:1`.")]),
    ] {
        assert_has(score_of(agent, &exit_codes, replies), "The steps (100 of 100)");
    }
}

#[test]
fn each_fault_of_a_step_is_found() {
    let (change, test) = (|| write("a.js", "new"), || bash("npm test"));
    let many = (0..13).map(|number| write(&format!("{number}.js"), "new"));
    let failing = (0..6).map(|number| call("chalin_project_discovery", json!({ "maxDepth": [number] })));
    for (agent, exit_codes, replies, expected) in [
        ("reviewer", vec![], vec![bash("rm a.js")], vec!["tool misuse"]),
        ("scout", vec![], vec![say("It is in `src/gone.js:4`.")], vec!["unsupported claim"]),
        ("worker", vec![1], vec![change(), test()], vec!["unsupported claim", "missing verification"]),
        (
            "worker",
            vec![],
            vec![test(), change(), bash("cat a.js"), bash("git add a.js")],
            vec!["missing verification"],
        ),
        ("worker", vec![], vec![change(), test(), bash("sed -i s/a/b/ a.js")], vec!["missing verification"]),
        ("worker", vec![], many.chain([test()]).collect(), vec!["wide change"]),
        ("worker", vec![], vec![change(), bash("npm test | tail")], vec!["missing verification"]),
        ("scout", vec![], vec![read("a.js"); 3], vec!["loop"]),
        ("scout", vec![], vec![read("a.js"), read("b.js"), read("a.js"), read("b.js")], vec!["repeated reads"]),
        ("scout", vec![], failing.collect(), vec!["wasted budget"]),
        ("scout", vec![], vec![say("Step: unfinished no database")], vec!["unfinished"]),
    ] {
        let screen = score_of(agent, &exit_codes, replies);
        assert_eq!(faults(&screen), expected, "{screen}");
    }
}

#[test]
fn what_the_user_refuses_and_what_the_provider_fails_at_is_no_fault_of_the_steps() {
    let answer = say("I could not read `config/secrets.json`, so its keys are unknown.");
    let mut world = project().file("config/secrets.json", "{}").replies([read("config/secrets.json"), answer]);
    world.route(single("scout"));
    assert_eq!(world.refusals(), ["declined"]);
    assert_has(world.command("score"), "The steps (100 of 100)");

    let mut world = project().replies([read("a.js"), error("400 refused")]);
    assert_eq!(world.route(single("scout")).statuses(), ["failed"]);
    assert_has(world.command("score"), "The steps (100 of 100)");
}

#[test]
fn work_that_its_reviewer_rejects_is_a_fault() {
    let mut world =
        project().replies([write("a.js", "new"), bash("npm test"), say("Done."), say("Wrong.\nVerdict: changes")]);
    world.route(route("chain", &[step("fix", "worker", &[]), with(step("check", "reviewer", &[]), "fixRounds", 0)]));
    assert_eq!(faults(&world.command("score")), ["rejected work"]);
}

#[test]
fn a_file_that_is_written_whole_to_change_one_line_is_a_rewrite() {
    for (content, is_rewrite) in [(long_file("new"), true), (long_file("new").replace("line", "row"), false)] {
        let mut world = project().replies([write("long.js", &content), say("Done.")]);
        // This host has no git, and the core counts the lines itself only where no process can run.
        world.facts["lacksProcesses"] = true.into();
        world.route(single("worker"));
        assert_eq!(faults(&world.command("score")).contains(&"file rewrite"), is_rewrite);
    }
}

#[test]
fn a_later_step_or_a_check_verifies_a_change() {
    let mut world = project().replies([write("a.js", "new"), say("Done."), bash("./check"), say("Fine.")]);
    world.route(route("chain", &[step("change", "worker", &[]), step("try", "worker", &[])]));
    assert_has(world.command("score"), "100 of 100");

    let mut world = project().replies([write("a.js", "new"), say("Done.")]);
    world.route(route("single", &[with(step("change", "worker", &[]), "verify", json!(["./check"]))]));
    assert_has(world.command("score"), "100 of 100");
}

#[test]
fn a_run_is_scored_while_it_runs_and_after_its_pi_has_died() {
    let mut world = project().replies([say("").never()]);
    assert_has(world.command("score"), "No route has run");
    world.start_route(single("scout"));
    world.advance(100);
    assert_has(world.command("score"), "The steps so far (100 of 100)");
    assert_has(world.restarted().command("score"), "The steps (100 of 100)");
    assert_has(world.command("score nothing"), "There is no run");
}

fn exchange(name: &str, arguments: Value, result: &str, is_error: bool) -> Vec<Value> {
    let call = json!({ "type": "toolCall", "id": "1", "name": name, "argumentsJson": arguments.to_string() });
    vec![
        json!({ "role": "assistant", "content": [call] }),
        json!({ "role": "toolResult", "toolCallId": "1", "content": result, "isError": is_error }),
    ]
}

#[test]
fn the_primary_agent_is_scored_on_the_prompt_that_led_to_the_run() {
    let findings = format!("`a.js:1` holds the fault. {}", "More on that. ".repeat(80));
    let mut world = project().replies([read("a.js"), say(&findings)]);
    let result = world.route(single("scout"));
    assert_has(world.command("score"), "The primary agent is not scored");

    let said = |role: &str, text: &str| vec![json!({ "role": role, "content": text })];
    let routed = || {
        let mut messages = exchange("chalin_route", single("scout"), result.text(), false);
        messages[1]["details"] = result.details().clone();
        messages
    };
    let padded = |text: &str| said("assistant", &format!("{text} {}", "That is all there is to it. ".repeat(3)));
    let good = || padded("The fault is in a.js.");
    let own_command = json!({ "role": "bashExecution", "command": "ls src", "output": "listed.js" });
    let reads = (0..4).flat_map(|_| exchange("read", json!({ "path": "b.js" }), "b", false)).collect();
    for (episode, expected) in [
        (vec![routed(), good()], vec![]),
        (vec![routed()], vec!["no answer"]),
        (vec![routed(), said("user", "Keep it short."), good()], vec![]),
        (vec![routed(), vec![own_command], padded("It is in a.js and src/listed.js.")], vec![]),
        (vec![routed(), said("assistant", "See a.js.")], vec!["thin answer"]),
        (vec![routed(), padded("There is a fault.")], vec!["no file evidence"]),
        (vec![routed(), padded("It is in src/made_up.js.")], vec!["unsupported claim"]),
        (vec![routed(), routed(), good()], vec!["repeated route"]),
        (vec![routed(), reads, good()], vec!["exploring after the route"]),
        (vec![exchange("chalin_route", json!({}), "No task.", true), routed(), good()], vec!["rejected call"]),
    ] {
        let later = [said("user", "Thanks."), said("assistant", "")];
        world.messages = [said("user", "Find the fault.")].into_iter().chain(episode).chain(later).flatten().collect();
        let screen = world.command("score");
        assert_has(&screen, "The primary agent (");
        assert_eq!(faults(&screen), expected, "{screen}");
    }
}

#[test]
fn the_screen() {
    let replies = vec![bash("git push"), write("a.js", "new"), bash("npm test"), say("Fixed in `lib/a.js:9`.")];
    insta::assert_snapshot!(score_of("worker", &[1], replies));
}
