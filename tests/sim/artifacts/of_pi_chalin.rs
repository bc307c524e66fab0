//! Features that pi-chalin stored.

use serde_json::json;

use super::stored::*;
use crate::harness::world::{World, assert_has};

#[test]
fn a_feature_of_pi_chalin_opens_whole_and_loses_nothing_when_it_grows() {
    let saved = format!("\u{feff}{:#}\n", of_pi_chalin()).replace('\n', "\r\n");
    let mut world = World::ungated().file(&in_project("auth-refresh-v2"), &saved);
    insta::assert_snapshot!(resume(&mut world, "Auth: refresh (v2)").text());
    assert_eq!(world.read(&in_project("auth-refresh-v2")), Some(&*saved));
    store(&mut world, &[checkpoint("Auth: refresh (v2)", "Rotated.")]);
    assert_eq!(world.read(&in_project("auth-refresh-v2")), None);
    let after = state(&world, "auth-refresh-v2");
    for field in [
        "featureId",
        "goal",
        "chain",
        "designToken",
        "validationContracts",
        "workerSkills",
        "interviewDecisions",
        "createdAt",
    ] {
        assert_eq!(after[field], of_pi_chalin()[field]);
    }
    assert_eq!(after["checkpoints"][0], of_pi_chalin()["checkpoints"][0]);
    assert_eq!(after["checkpoints"][1]["summary"], "Rotated.");
}

#[test]
fn an_old_folder_is_found_by_its_old_name_however_little_it_says() {
    let mut world = World::ungated()
        .file(&in_project("artifact"), json!({ "featureId": "認証", "goal": "Sign in", "checkpoints": null }))
        .file(&in_project("a-b"), "{}")
        .file(&in_project("My Copy"), json!({ "featureId": "original", "goal": "Copied", "status": "Complete" }));
    assert_has(resume(&mut world, "認証").text(), "Goal: Sign in");
    assert_has(resume(&mut world, "a/b").text(), "Status: active");
    assert_has(resume(&mut world, "My Copy").text(), "Goal: Copied\nStatus: complete");
    assert_has(resume(&mut world, "検索").text(), "There is no feature \"検索\".");
    store(&mut world, &[checkpoint("認証", "Kept."), checkpoint("検索", "Apart.")]);
    assert_eq!(state(&world, "artifact")["checkpoints"].as_array().unwrap().len(), 1);
}
