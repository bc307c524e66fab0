use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World, assert_has};

/// What shows while it is collapsed.
fn collapsed(world: &mut World, shown: Value) -> String {
    let (requests, call) = (world.requests.len(), world.start("digest", shown));
    let digest = world.finish(call);
    assert_eq!(world.requests.len(), requests, "a host that is drawing cannot wait");
    let lines = ["lines", "gist"].into_iter().flat_map(|part| digest[part].as_array().unwrap());
    let line = |line: &Value| {
        let parts = ["mark", "label", "text", "figures"].map(|part| line[part].as_str().unwrap());
        parts.into_iter().filter(|part| !matches!(*part, "" | "plain")).collect::<Vec<_>>().join(" | ")
    };
    digest.get("heading").filter(|it| it.is_object()).into_iter().chain(lines).map(line).collect::<Vec<_>>().join("\n")
}

fn result(tool: &str, text: &str, details: &Value) -> Value {
    json!({ "type": "result", "tool": tool, "text": text, "details": details, "isError": false, "isPartial": false })
}

fn of(tool: &str, outcome: Outcome) -> Value {
    result(tool, outcome.text(), outcome.details())
}

#[test]
fn every_offered_tool_has_a_label_whatever_its_arguments() {
    let mut world = World::ungated().user_agent("mine", "description: Mine");
    world.prompt();
    let drawn = world.call("describe", Value::Null)["tools"].clone();
    for tool in world.offered_tools().into_iter().map(str::to_owned).collect::<Vec<_>>() {
        assert!(drawn.as_array().unwrap().iter().any(|it| it["spec"]["name"] == tool), "{tool}");
        for arguments in [Value::Null, json!("{\"ta"), json!({ "task": 3, "steps": [null, {}], "query": [] })] {
            let shown = collapsed(&mut world, json!({ "type": "call", "tool": tool, "arguments": arguments }));
            assert!(!shown.is_empty() && !shown.contains('_'), "{shown}");
        }
    }
}

#[test]
fn only_the_model_is_told_what_to_do_about_a_route_that_may_not_run() {
    for (risk, advice, shown) in [
        ("high", "Do not do the same work", "attention | The route was not started. The user declined it."),
        ("critical", "Tell the user", "failed | The route was blocked. Critical routes never run."),
    ] {
        let mut world = World::new();
        let outcome = world.route(with(single("worker"), "risk", risk));
        assert_has(outcome.text(), advice);
        assert!(!outcome.details().to_string().contains(advice));
        assert_eq!(collapsed(&mut world, of("chalin_route", outcome)), shown);
    }
}

#[test]
fn a_failed_route_leads_with_the_step_that_failed() {
    let mut world =
        World::ungated().script(|asked| if asked.plays("planner") { error("400 refused") } else { say("ok") });
    let outcome = world.route(route("chain", &[step("a", "scout", &[]), step("b", "planner", &[])]));
    let shown = collapsed(&mut world, of("chalin_route", outcome));
    assert_has(&shown, "failed | failed | 1 of 2 steps complete");
    assert_has(&shown, "\nb (planner) | ");
}

#[test]
fn a_council_shows_each_verdict_and_the_split() {
    let mut verdicts = ["proceed", "stop", "proceed", "proceed"].into_iter();
    let mut world = World::new().script(move |_| say(&format!("Verdict: {}", verdicts.next().unwrap())));
    let outcome = world.consult(json!({ "mode": "council" }));
    assert_eq!(
        collapsed(&mut world, of("consult", outcome)),
        "attention | recommends proceed | 2 of 3 seats for proceed, 1 for stop\narchitect: proceed · critic: stop · simplifier: proceed"
    );
}

#[test]
fn results_of_the_older_extensions_and_without_details_are_shown() {
    let mut world = World::new();
    let run = json!({ "run": { "status": "complete", "steps": [{ "agent": "scout", "status": "complete", "handoff": "Found." }] } });
    assert_eq!(collapsed(&mut world, result("chalin_route", "…", &run)), "done | complete | scout\nFound.");
    let members = json!([{ "persona": "a", "status": "ok" }, { "persona": "b", "status": "error" }]);
    let council = result("consult", "…", &json!({ "mode": "council", "members": members }));
    assert_has(collapsed(&mut world, council), "incomplete | 1 of 2 answered");
    assert_eq!(collapsed(&mut world, result("consult", "a\u{1b}[2Jb", &Value::Null)), "a\\u{1b}[2Jb");
}

#[test]
fn the_live_widget_has_six_lines_at_most_however_much_runs() {
    let mut world = World::ungated().script(|_| say("ok").after(60_000));
    let steps: Vec<Value> = (0..4).map(|at| step(&format!("s{at}"), "scout", &[])).collect();
    world.start_route(route("parallel", &steps));
    world.advance(5_000);
    let work = world.inputs("ui.progress").last().unwrap()["live"].clone();
    let mut widget = |runs| collapsed(&mut world, json!({ "type": "live", "work": vec![&work; runs] }));
    assert_has(widget(1), "active | s0 (scout) | thinking | ");
    assert_eq!([1, 2, 6, 40].map(|runs| widget(runs).lines().count()), [5, 6, 6, 6]);
    assert_has(widget(2), "… 5 more at work");
    assert_has(widget(40), "… 35 more running");
}

#[test]
fn messages_of_the_first_release_are_shown_in_full() {
    let mut world = World::new();
    let mut shown = |custom_type: &str, text: &str, details: Value| {
        collapsed(&mut world, json!({ "type": "message", "customType": custom_type, "text": text, "details": details }))
    };
    let run = json!({ "id": "r1", "task": "Map it", "status": "complete", "steps": [{ "agent": "scout" }] });
    assert_eq!(shown("chalin", "Lead\n\nReport", json!({ "run": run })), "run | Map it\ndone | complete | scout");
    assert_eq!(shown("chalin", "Undone. Two files.", json!({ "run": "r1", "undone": true })), "undo | r1");

    let feature = json!({ "feature": { "featureId": "db", "status": "active", "path": "state.json" } });
    let notes = "Feature db\nGoal: Move to SQLite";
    assert_eq!(shown("chalin", notes, feature), "feature | db\ndone | loaded | Move to SQLite | active");

    let advice = json!({ "mode": "solo", "requestedMode": "gut-check", "advisorModel": "p/m" });
    for (question, subject) in [("", "Stuck."), ("Question: Is it safe?\n\n", "Is it safe?")] {
        let text =
            format!("Stuck. This consult has already run.\n\n{question}Gut-check from the advisor (p/m):\n\nWait.");
        let expected = format!("consult | {subject} | gut-check\ndone | advice | p/m\nWait.");
        assert_eq!(shown("chalin", &text, advice.clone()), expected);
    }

    let recalled = "From memory:\n- [a, decision] Use pnpm\n- [b, fact] Port 80";
    let records = json!({ "records": ["a@0", "b@0"] });
    assert_eq!(shown("chalin-memory", recalled, records), "memory | recalled 2 memories\nUse pnpm · Port 80");

    let notices = "Run r1 was paused 5s ago, with 1 of 2 steps. Its task: Map it\nIf the user wants that work continued, call chalin_resume.\n\n\
                   Run r2 was interrupted 9s ago, with 0 of 1 step. Its task: Fix it";
    assert_eq!(
        shown("chalin-runs", notices, json!({ "runs": ["r1", "r2"] })),
        "run | unfinished | /chalin resume\nattention | Map it\npaused 5s ago, with 1 of 2 steps\n\
         attention | Fix it\ninterrupted 9s ago, with 0 of 1 step"
    );
}

#[test]
fn results_of_the_first_release_are_shown_in_full() {
    let mut world = World::new();
    let mut shown = |tool: &str, text: &str, details: Value| collapsed(&mut world, result(tool, text, &details));
    let unasked = json!({ "approval": { "action": "ask", "reason": "No UI." }, "memoriesUsed": 0, "diagnostics": [] });
    let refusal = "The route was not started. No UI.";
    assert_eq!(shown("chalin_route", refusal, unasked.clone()), format!("attention | {refusal}"));
    assert_eq!(shown("chalin_route", "Dry run.", unasked), "skipped | Dry run.");

    let feature = json!({ "feature": { "featureId": "db", "status": "active", "path": "state.json" } });
    assert_eq!(shown("chalin_artifact_resume", "Goal: Move it", feature), "done | loaded | Move it | active");

    let seat = |persona, verdict| json!({ "persona": persona, "status": "ok", "verdict": verdict, "text": "So." });
    let council =
        json!({ "mode": "council", "confidence": 0.83, "members": [seat("a", "stop"), seat("b", "proceed")] });
    assert_eq!(shown("consult", "Council.", council), "attention | split | 1 proceed, 1 stop\na: stop · b: proceed");

    let turns = json!([{ "round": 1, "role": "advocate", "status": "ok", "text": "Yes." }]);
    let debate = json!({ "mode": "debate", "advocate": "a", "critic": "b", "verdict": "stop", "steps": turns });
    assert_eq!(
        shown("consult", "Debate of a and b.\n\nToo risky.", debate),
        "done | ruled stop | a against b | 1 turn\nToo risky."
    );
}
