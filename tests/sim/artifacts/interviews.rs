use serde_json::{Value, json};

use super::stored::{FEATURES, SECRET, resume, state, state_file};
use crate::harness::script::with;
use crate::harness::script::*;
use crate::harness::world::{Outcome, PROJECT, World, assert_has};

fn request() -> Value {
    json!({
        "task": "Add sign-in!",
        "reason": "These change the design.",
        "questions": [
            { "question": "Which method?", "choices": [{ "label": "Cookies" }, { "label": "JWT", "value": "Signed tokens", "recommended": true }] },
            { "id": "life", "question": "How long?", "choices": [{ "label": "An hour" }, { "label": "A day" }], "allowCustom": false },
        ],
    })
}

fn tool(request: Value) -> Value {
    json!({ "name": "chalin_interview", "arguments": request })
}

fn interview(world: &mut World, request: Value) -> Outcome {
    Outcome(world.call("tool", tool(request)))
}

/// The status and the answers of the latest interview on disk.
fn stored(world: &World) -> (String, Vec<String>) {
    let state = state(world, "add-sign-in");
    let latest = state["interviewDecisions"].as_array().unwrap().last().unwrap();
    let answers = latest["answers"].as_array().unwrap().iter().map(|it| it["answer"].as_str().unwrap().into());
    (latest["status"].as_str().unwrap().into(), answers.collect())
}

#[test]
fn the_user_chooses_goes_back_and_types_and_a_later_session_knows() {
    let mut world = World::new().answering(&["JWT", "Back", "Type", " ", "Type", "Passkeys", "A day"]);
    let outcome = interview(&mut world, request());
    let dialog = |pick: &&Value| {
        let row = |it: &Value| {
            format!("  {} | {}{}\n", it["label"], it["description"], if it["isCurrent"] == true { " ✓" } else { "" })
        };
        format!(
            "{}\n{}",
            pick["title"].as_str().unwrap(),
            pick["choices"].as_array().unwrap().iter().map(row).collect::<String>()
        )
    };
    let dialogs: String = world.inputs("ui.pick")[..3].iter().map(dialog).collect();
    let mirror = world.read(&format!("{FEATURES}/add-sign-in/interviews.jsonl")).unwrap();
    insta::assert_snapshot!(format!("{dialogs}\n{}\n\n{:#}\n\n{mirror}", outcome.text(), outcome.details()));
    assert_has(
        resume(&mut world.restarted(), "add-sign-in").text(),
        "The user's decisions:\n- Which method? → Passkeys\n- How long? → A day",
    );
}

#[test]
fn cancelling_keeps_the_answers_so_far() {
    for answers in [&["JWT", "Cancel"][..], &["JWT"], &["JWT", "Back"], &["JWT", "Back", "Type"]] {
        let mut world = World::new().answering(answers);
        let outcome = interview(&mut world, request());
        assert_eq!(stored(&world), ("cancelled".into(), vec!["Signed tokens".into()]));
        assert_eq!(outcome.details()["interview"]["answers"][0]["recommended"], true);
        assert_has(outcome.text(), "The user cancelled");
        assert_has(outcome.text(), "- Not answered: How long? Choices: An hour (recommended) | A day");
    }
}

#[test]
fn a_drawn_form_that_is_stopped_keeps_the_answers_that_were_on_offer() {
    let mut world = World::new();
    world.facts["panels"] = json!("drawn");
    world.services = Box::new(|port, _| match port {
        "ui.form" => Some((60_000, Ok(json!(true)))),
        "ui.formReplies" => Some((0, Ok(json!([1, "A week"])))),
        _ => None,
    });
    let call = world.start("tool", tool(request()));
    world.advance(500);
    world.cancel(call);
    world.finish(call);
    assert_eq!(stored(&world), ("cancelled".into(), vec!["Signed tokens".into()]));
}

#[test]
fn with_no_ui_the_questions_come_back_and_nothing_is_answered() {
    let mut world = World::new().answering(&["JWT", "A day"]);
    interview(&mut world, request());
    let mut world = world.restarted().without_ui();
    let outcomes: Vec<Outcome> = (0..6).map(|_| interview(&mut world, request())).collect();
    assert_has(
        outcomes[0].text(),
        "- Not answered: Which method? Choices: Cookies | JWT (recommended) | the user's own words",
    );
    assert_eq!(stored(&world), ("non-interactive".into(), vec![]));
    assert!(world.inputs("ui.pick").is_empty());
    // Interviews without answers do not push the real ones out.
    assert_has(resume(&mut world, "add-sign-in").text(), "How long? → A day");
}

#[test]
fn a_stopped_call_does_not_wait_for_the_store_and_still_returns_the_answers() {
    let mut world = World::new().answering(&["JWT", "A day"]);
    world.foreign_locks.push(format!("{PROJECT}/.pi-chalin/locks/artifacts"));
    let call = world.start("tool", tool(request()));
    world.advance(500);
    world.cancel(call);
    let outcome = Outcome(world.finish(call));
    world.assert_idle();
    assert_eq!(world.now(), 2_500);
    assert_has(outcome.text(), "How long? → A day\nThis interview was not stored");
}

#[test]
fn questions_are_cut_to_size_and_cannot_draw_on_the_terminal() {
    let choices: Vec<Value> =
        (0..7).map(|_| json!({ "label": format!("\u{1b}[2J{}", "l".repeat(99)), "recommended": true })).collect();
    let question = json!({ "id": "q2", "question": format!("\u{1b}[2J\n{}", "q".repeat(200)), "choices": choices });
    let mut world = World::new().answering(&["2. "; 7]);
    let outcome = interview(&mut world, with(request(), "questions", vec![question; 7]));
    let answers = outcome.details()["interview"]["answers"].as_array().unwrap();
    assert_eq!(answers.iter().map(|it| &it["questionId"]).collect::<Vec<_>>(), ["q2", "q3", "q4", "q5", "q6"]);
    assert_eq!(answers[0]["question"], format!("\\u{{1b}}[2J {}…", "q".repeat(154)));
    assert_eq!(answers[0]["recommended"], false);
    assert_has(outcome.text(), "Left out: 2 more questions");
    let first = world.inputs("ui.pick")[0];
    assert!(first["choices"].as_array().unwrap().len() == 7 && !first.to_string().contains("\\u001b"));

    let outcome = interview(&mut world, with(request(), "batchSize", 1));
    assert_has(outcome.text(), "Left out: 1 more question, since this interview takes 1.");
}

#[test]
fn nobody_is_asked_when_the_answers_could_not_be_used() {
    let mut world = World::new().file(&state_file("broken"), "{");
    for (request, problem) in [
        (with(request(), "featureId", "broken"), "broken/state.json cannot be used"),
        (with(request(), "questions", json!([])), "at least one question"),
        (
            with(request(), "questions", json!([{ "question": "?", "choices": [], "allowCustom": false }])),
            "Question 1 needs",
        ),
    ] {
        let outcome = interview(&mut world, request);
        assert_has(outcome.text(), problem);
        assert_eq!(outcome.0["isError"], true);
    }
    assert!(world.inputs("ui.pick").is_empty());
}

#[test]
fn a_task_in_any_script_names_its_own_feature_and_no_secret_is_stored() {
    let mut world = World::new().answering(&["Type", SECRET, "A day", "Cookies", "An hour"]);
    for task in ["認証を追加", "検索を追加", SECRET] {
        interview(&mut world, with(request(), "task", task));
    }
    assert_has(resume(&mut world, "認証を追加").text(), "Which method? → [redacted]");
    assert_has(resume(&mut world, "検索を追加").text(), "Which method? → Cookies");
    assert!(!format!("{:?}", world.disk.files).contains(SECRET));
}

#[test]
fn the_two_tools_cost_little_in_every_request() {
    let specs: Vec<_> = chalin::features::artifacts::primary_specs().into_iter().map(|(spec, _)| spec).collect();
    let size = json!(specs).to_string().len();
    assert!(size < 1_000, "{size}");
}

#[test]
fn answers_and_contracts_reach_a_route_of_the_feature() {
    let contract = json!({ "kind": "validation-contract", "featureId": "db", "commands": ["make test"], "successCriteria": ["green"] });
    let mut world =
        World::new().answering(&["SQLite", "Approve once"]).replies([call("chalin_artifact_write", contract)]);
    let question = json!({ "question": "Which store?", "choices": [{ "label": "Postgres" }, { "label": "SQLite" }] });
    let arguments = json!({ "task": "Add a store", "reason": "Unclear", "featureId": "db", "questions": [question] });
    world.call("tool", json!({ "name": "chalin_interview", "arguments": arguments }));
    world.route(single("planner"));
    assert_has(world.asked[0].opening(), "Which store? → SQLite");

    world.prompt();
    let steps = [
        step("look", "scout", &[]),
        step("first", "worker", &[]),
        step("last", "worker", &[]),
        step("check", "reviewer", &[]),
    ];
    let outcome = world.route(with(route("chain", &steps), "featureId", "DB"));
    assert_has(world.texts("ui.ask")[0], "- make test (last)");
    assert_eq!(
        outcome.run()["steps"][2]["checks"],
        json!([{ "command": "make test", "status": "passed", "exitCode": 0 }])
    );
    assert_has(world.restarted().command("artifacts db"), "reviewer (complete): Done.");
    world.route(single("scout"));
    assert!(!world.asked.last().unwrap().has_heard("SQLite"));
}

#[test]
fn a_batch_size_is_taken_also_as_text() {
    let mut world = World::new().answering(&["JWT", "A day"]);
    interview(&mut world, with(request(), "batchSize", "1"));
    assert_eq!(stored(&world).1, ["Signed tokens"]);
}
