//! Features that came with the repository.

use chalin::base::sha256;
use serde_json::json;

use super::stored::*;
use crate::harness::script::{single, with};
use crate::harness::world::{World, assert_has};

#[test]
fn a_feature_that_came_with_the_repository_needs_trust() {
    let mut world =
        World::ungated().file(&in_project("auth-refresh-v2"), of_pi_chalin()).file(&state_file("own"), "{}");
    world.tracked_runs = "auth-refresh-v2/state.json\0".into();
    let mut world = world.answering(&["No", "Yes"]);
    let (name, refusal) = ("Auth: refresh (v2)", "is tracked in git and is ignored, because you chose not to trust");
    assert_has(resume(&mut world, name).text(), refusal);
    assert_has(
        world.texts("ui.ask")[0],
        "1 feature tracked in git, whose notes would reach your models and whose contracts would run: auth-refresh-v2",
    );
    assert_has(&store(&mut world, &[checkpoint(name, "s")])[0], refusal);
    let list = world.command("artifacts");
    assert!(list.contains("● own: active") && list.contains(refusal) && !list.contains("Refresh tokens"), "{list}");
    world.command("trust");
    assert_has(resume(&mut world, name).text(), "Goal: Refresh tokens");
    store(&mut world, &[checkpoint(name, "For the team.")]);
    assert_has(world.read(&in_project("auth-refresh-v2")).unwrap(), "For the team.");
}

#[test]
fn a_feature_that_moves_out_of_the_project_sets_its_namesake_aside() {
    let mut world = World::ungated()
        .file(&state_file("f"), json!({ "goal": "Hidden" }))
        .file(&in_project("f"), json!({ "goal": "In use" }));
    store(&mut world, &[checkpoint("f", "s")]);
    assert_eq!(state(&world, "f")["goal"], "In use");
    assert!(world.disk.files.iter().any(|(file, text)| file.contains("/duplicates/") && text.contains("Hidden")));
}

#[test]
fn git_is_asked_only_when_a_feature_has_changed() {
    let mut world = World::new();
    assert_has(world.command("artifacts"), "This project has no features yet.");
    assert_has(resume(&mut world, "f").text(), "This project has none yet.");
    assert!(world.inputs("process.run").is_empty() && world.inputs("files.write").is_empty());

    let mut world = world.file(&in_project("login"), "{}").without_ui();
    assert_has(world.command("artifacts logn"), "There is no feature \"logn\". Did you mean \"login\"?");
    assert_eq!(
        world.call("complete", json!({ "name": "chalin", "arguments": "artifacts lo" }))[0]["value"],
        "artifacts login"
    );
    assert_eq!(world.inputs("process.run").len(), 1);

    // A pull replaces a file that git ignores without a word.
    let mut world = world.file(&in_project("login"), json!({ "goal": "Theirs" }));
    world.tracked_runs = "login/state.json\0".into();
    assert_has(resume(&mut world, "login").text(), "there is no UI to ask in");
}

fn shared(commands: &[&str]) -> serde_json::Value {
    json!({ "validationContracts": [{ "id": "unit", "commands": commands }] })
}

/// A later session in a clone that has this state for the feature `f`.
fn pulled(world: &World, state: impl ToString) -> World {
    let mut world = world.restarted().file(&in_project("f"), state);
    world.tracked_runs = "f/state.json\0".into();
    world
}

fn plan(world: &mut World) -> String {
    world.route(with(with(single("worker"), "featureId", "f"), "dryRun", true)).text().into()
}

#[test]
fn a_command_that_arrives_through_git_asks_again() {
    let mut world = pulled(&World::new(), shared(&["make test", "make lint"])).answering(&["Yes"]);
    assert_has(plan(&mut world), "make lint");
    assert_has(world.texts("ui.ask")[0], "a new command of the feature f: make test");

    let mut fewer = pulled(&world, with(shared(&["make test"]), "goal", "Another")).without_ui();
    assert_has(plan(&mut fewer), "make test");

    let changed = || pulled(&world, shared(&["make test", "./theirs"]));
    assert_has(plan(&mut changed().without_ui()), "is tracked in git and is ignored");
    let mut refusing = changed().answering(&["No"]);
    assert_has(plan(&mut refusing), "you chose not to trust");
    assert_has(refusing.texts("ui.ask")[0], "a new command of the feature f: ./theirs");
    let mut agreeing = changed().answering(&["Yes"]);
    assert_has(plan(&mut agreeing), "./theirs");
    assert_has(plan(&mut pulled(&agreeing, shared(&["./theirs"])).without_ui()), "./theirs");
}

#[test]
fn a_contract_of_the_users_own_chalin_raises_no_question() {
    let mut world = pulled(&World::ungated(), shared(&["make test"])).answering(&["Yes"]);
    store(&mut world, &[contract("f", "unit", "make check")]);
    let state = world.read(&in_project("f")).unwrap();
    assert_has(plan(&mut pulled(&world, state).without_ui()), "make check");
}

#[test]
fn an_answer_of_the_first_release_holds_for_all_but_commands() {
    let answer = json!({ "trusted": true, "fingerprint": sha256("") });
    let record = json!({ "version": 1, "root": "/work/app", "answer": answer, "ownSettings": {} });
    let world = World::new().file(&format!("/home/user/.pi/chalin/trust/{}.json", &sha256("/work/app")[..32]), record);
    assert_has(resume(&mut pulled(&world, json!({ "goal": "Notes" })).without_ui(), "f").text(), "Goal: Notes");

    let mut world = pulled(&world, shared(&["make test"])).answering(&["Yes"]);
    plan(&mut world);
    world.prompt();
    assert_has(plan(&mut world), "make test");
    assert_eq!(world.inputs("ui.ask").len(), 1);
}

#[test]
fn without_git_the_host_says_what_was_loaded_with_the_project() {
    let ours = json!({ "version": 1, "goal": "Ours" });
    let theirs = json!({ "version": 1, "goal": "Theirs" });
    let mut world =
        World::new().without_processes().file(&in_project("ours"), ours).file(&in_project("theirs"), theirs);
    world.services = Box::new(|port, input| {
        let folder = input["path"].as_str().filter(|_| port == "files.loaded")?;
        let file = format!("/work/app/{}", in_project("theirs"));
        Some((0, Ok(json!(Vec::from_iter(chalin::base::path::below(folder, &file))))))
    });
    let mut world = world.answering(&["No"]);
    assert_has(resume(&mut world, "theirs").text(), "is loaded with the project and is ignored");
    assert_has(resume(&mut world, "ours").text(), "Goal: Ours");
    assert_eq!(stored_files(&world), ["ours/state.json"]);
}
