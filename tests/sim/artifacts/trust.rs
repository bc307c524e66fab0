//! Features that came with the repository.

use serde_json::json;

use super::stored::*;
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
