use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

#[test]
fn a_step_is_told_everything_it_needs() {
    let mut world = World::ungated().replies([write("a.txt", "a"), say("## Handoff\nI wrote b.txt.")]);
    world.route(route("chain", &[step("make", "worker", &[]), step("check", "reviewer", &[])]));
    insta::assert_snapshot!(format!("{}\n\n====\n\n{}", world.asked[2].system(), world.asked[2].opening()));
}

#[test]
fn the_built_in_agents_have_their_tools_thinking_and_tiers() {
    let mut world = World::new().answering(&["Approve such"]);
    world.variables = json!({ "PI_CHALIN_FAST_MODEL": "p/small", "PI_CHALIN_STRONG_MODEL": "p/other" });
    let reads = "read ls grep find";
    for (agent, more_tools, thinking, model) in [
        ("worker", " bash edit write", "high", "other"),
        ("conflict-resolver", " bash edit", "high", "main"),
        ("reviewer", " bash", "high", "main"),
        ("scout", "", "low", "small"),
        ("planner", "", "high", "main"),
        ("researcher", "", "medium", "main"),
        ("delegate", "", "low", "small"),
        ("oracle", "", "high", "other"),
        ("context-builder", "", "medium", "small"),
    ] {
        assert!(!world.route(single(agent)).text().contains("Warning"));
        let asked = world.asked.last().unwrap();
        assert_eq!(
            (
                asked.tools().join(" ").split(" chalin_").next().unwrap().to_owned(),
                &asked.input["thinking"],
                &asked.input["model"]
            ),
            (format!("{reads}{more_tools}"), &json!(thinking), &json!(model))
        );
    }
}

#[test]
fn a_cut_off_or_empty_reply_is_not_complete() {
    for (reply, problem) in [
        (blocks(json!([{ "type": "text", "text": "## Handoff\nAll do" }]), "length"), "cut off"),
        (write("a.txt", "half").cut_off(), "cut off"),
        (say(" \n"), "was empty"),
        (blocks(json!([{ "type": "thinking", "thinking": "Hmm." }]), "stop"), "was empty"),
        (say("Step: unfinished The folder is gone."), "The folder is gone."),
    ] {
        let mut world = World::ungated().script(move |_| reply.clone());
        let outcome = world.route(single("worker"));
        assert_eq!((outcome.statuses(), world.read("a.txt")), (vec!["failed"], None));
        assert_has(outcome.run()["steps"][0]["error"].as_str().unwrap(), problem);
    }
}

#[test]
fn a_call_that_was_cut_off_is_not_run_and_the_model_is_told() {
    let cut = || write("a.txt", "half").cut_off();
    let mut world = World::ungated().replies([cut(), cut(), write("a.txt", "whole"), cut()]);
    assert_eq!((world.route(single("worker")).statuses(), world.read("a.txt")), (vec!["complete"], Some("whole")));
    assert_has(world.asked[1].last(), "Not run: your reply reached the output limit");
}

#[test]
fn calls_that_only_read_run_at_once_and_never_pass_one_that_writes() {
    let commands = ["cat a", "git log", "grep x b", "touch c", "cat c", "wc c", "sleep 1", "cat d"];
    let mut world = World::ungated().replies([all_of(commands.map(bash)).after(0), say("Done.").after(0)]);
    world.services = Box::new(|port, input| {
        if port != "tools.run" {
            return None;
        }
        let command = input["arguments"]["command"].as_str()?;
        let output = json!({ "content": [{ "type": "text", "text": command }], "isError": false, "exitCode": 0 });
        Some((if command == "cat a" { 3_000 } else { 1_000 }, Ok(output)))
    });
    let outcome = world.route(single("worker"));
    assert_eq!(world.now(), 3_000 + 4 * 1_000);
    assert!(world.asked[1].messages()[2..].iter().map(|result| &result["content"][0]["text"]).eq(commands));
    assert!(outcome.run()["steps"][0]["commands"].as_array().unwrap().iter().map(|it| &it["command"]).eq(commands));
}

#[test]
fn what_changed_is_observed_and_not_taken_from_the_model() {
    let mut world = World::ungated().replies([write("README.md", "A project."), say("I created a.txt.")]);
    let outcome = world.route(single("worker"));
    assert_has(outcome.text(), "I created a.txt.\n[observed] No file changed.");
    assert_eq!(outcome.run()["changedFiles"], json!([]));
}

#[test]
fn a_step_cannot_route_or_use_a_tool_that_it_was_not_given() {
    let mut world = World::new()
        .user_agent("boss", "tools: read, chalin_route, Task")
        .replies([call("chalin_route", single("worker")), write("a.txt", "a")]);
    world.other_tools = vec!["chalin_route", "Task"];
    world.route(single("boss"));
    assert_eq!(world.asked[0].tools(), ["read"]);
    assert_eq!(world.asked[1].last(), "Refused: you have no tool \"chalin_route\". Your tools: read.");
    assert!(world.inputs("tools.run").is_empty());
}

#[test]
fn at_its_tool_call_limit_a_step_gets_one_turn_for_its_handoff() {
    let nth = |name: &str, number: usize| call(name, json!({ "path": number.to_string() }));
    let mut stubborn = World::new().script(move |asked| nth("nonsense", asked.turn()));
    assert_eq!((stubborn.route(single("planner")).statuses(), stubborn.asked.len()), (vec!["budget-capped"], 27));
    let mut exact = World::new().replies((0..25).map(|number| nth("ls", number)));
    assert_eq!(exact.route(single("planner")).statuses(), ["complete"]);
}

#[test]
fn a_silent_command_is_stopped_unless_the_model_gave_it_time() {
    let mut world =
        World::ungated().replies([bash("make"), call("bash", json!({ "command": "make", "timeout": 9_999 }))]);
    world.bash_takes_ms = 400_000;
    world.route(single("worker"));
    assert_eq!([world.asked[1].last(), world.asked[2].last()], ["Stopped after 3m 0s without any output.", "ok"]);
    assert!(world.inputs("tools.run").iter().all(|run| run["arguments"]["timeout"] == 600.0));
}

#[test]
fn time_spent_on_a_question_counts_against_no_time_out() {
    let mut world = World::new().answering(&["Approve once", "Allow once"]).replies([bash("rm -rf build")]);
    world.answer_after_ms = 600_000;
    assert_eq!((world.route(single("worker")).statuses(), world.asked[1].last()), (vec!["complete"], "ok".into()));

    // Here it is a permission extension that asks, in the middle of the tool call.
    let mut world = World::ungated().replies([bash("make")]);
    world.bash_takes_ms = 700_000;
    let route = world.start_route(single("worker"));
    for (open, for_ms) in [(false, 1_000), (true, 600_000), (false, 0)] {
        world.start("dialog", json!({ "open": open }));
        world.advance(for_ms);
    }
    assert_eq!((Outcome(world.finish(route)).statuses(), world.asked[1].last()), (vec!["complete"], "ok".into()));
}

#[test]
fn provider_data_goes_back_untouched() {
    let content = json!([
        { "type": "thinking", "thinking": "I saw sk-test-1234567890abcdef", "thinkingSignature": "c2ln", "redacted": false },
        { "type": "somethingNew", "weight": 0.1234567890123456 },
        { "type": "toolCall", "id": "a", "name": "ls", "arguments": { "z": 1, "a": 2 }, "thoughtSignature": "dGhv" },
    ]);
    let mut reply = blocks(content, "toolUse");
    reply.output["message"]["responseId"] = "r1".into();
    let mut world = World::new().replies([reply.clone()]);
    world.route(single("scout"));
    assert_eq!(world.asked[1].messages()[1].to_string(), reply.output["message"].to_string());
    assert_eq!(world.asked[1].messages()[2]["toolCallId"], "a");
}

#[test]
fn long_output_goes_to_a_file_that_the_result_names() {
    let mut world =
        World::new().replies([say(&format!("## Findings\n{}\n## Handoff\nThe gist.", "detail ".repeat(9_000)))]);
    let outcome = world.route(single("scout"));
    assert!(outcome.text().len() < 21_000 && outcome.text().contains("The gist."));
    let report = world.read(outcome.text().split("The whole report is in ").last().unwrap()).unwrap();
    assert_eq!(report.matches("detail").count(), 9_000);
}

#[test]
fn a_command_without_an_exit_code_is_reported_and_a_remark_is_no_handoff() {
    let remark = json!([
        { "type": "text", "text": "All tests pass." },
        { "type": "toolCall", "id": "a", "name": "bash", "arguments": { "command": "make" } },
    ]);
    let mut world = World::ungated().replies([blocks(remark, "toolUse"), error("401: bad key")]);
    world.bash_takes_ms = 400_000;
    let outcome = world.route(single("worker"));
    assert_has(outcome.text(), "Ran: `make` (no exit code");
    assert!(!outcome.0.to_string().contains("All tests pass"));
}

#[test]
fn short_answers_leave_their_room_to_a_long_one() {
    let long = format!("{}\n## Handoff\nSee above.", "finding ".repeat(2_000));
    let mut world = World::new().replies([say(&long)]);
    let outcome = world.route(route("parallel", &["a", "b", "c", "d"].map(|id| step(id, "scout", &[]))));
    assert_has(outcome.text(), &long);
}
