//! What the stories about artifacts share.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{Outcome, World};

pub const FEATURES: &str = "/home/user/.pi/chalin/projects/70467eff2e0a2364/artifacts/features";
pub const SECRET: &str = "sk-test-1234567890abcdef";

pub fn state_file(folder: &str) -> String {
    format!("{FEATURES}/{folder}/state.json")
}

pub fn in_project(folder: &str) -> String {
    format!(".pi-chalin/artifacts/features/{folder}/state.json")
}

pub fn state(world: &World, folder: &str) -> Value {
    serde_json::from_str(world.read(&state_file(folder)).expect("no such feature")).unwrap()
}

pub fn resume(world: &mut World, feature: &str) -> Outcome {
    Outcome(world.call("tool", json!({ "name": "chalin_artifact_resume", "arguments": { "featureId": feature } })))
}

pub fn checkpoint(feature: &str, summary: &str) -> Value {
    json!({ "kind": "checkpoint", "featureId": feature, "summary": summary })
}

pub fn contract(feature: &str, id: &str, command: &str) -> Value {
    json!({ "kind": "validation-contract", "featureId": feature, "id": id, "commands": [command], "successCriteria": ["It passes"] })
}

pub fn skill(feature: &str, name: &str) -> Value {
    json!({ "kind": "worker-skill", "featureId": feature, "name": name, "summary": "Use when: migrating", "rules": ["Never drop a column"] })
}

pub fn keeping(request: Value) -> Value {
    with(request, "needsArtifacts", true)
}

/// Has a step make these calls, and returns what it is told to each.
pub fn store(world: &mut World, requests: &[Value]) -> Vec<String> {
    let replies: Vec<Reply> = requests.iter().map(|it| call("chalin_artifact_write", it.clone())).collect();
    *world = std::mem::replace(world, World::new()).replies(replies);
    let from = world.asked.len();
    world.route(keeping(single("context-builder")));
    world.asked[from + 1..].iter().map(Asked::last).collect()
}

pub fn stored_files(world: &World) -> Vec<&str> {
    world.disk.files.keys().filter_map(|file| file.strip_prefix(&format!("{FEATURES}/"))).collect()
}

pub fn of_pi_chalin() -> Value {
    json!({
        "featureId": "Auth: refresh (v2)", "goal": "Refresh tokens", "status": "paused", "chain": ["scout", "worker"],
        "currentStep": "Mapped", "designToken": "blue",
        "checkpoints": [{ "id": "checkpoint-m1", "agent": "scout", "title": "Mapped", "summary": "It is in auth.ts.", "status": "paused", "validationRefs": ["unit"], "createdAt": "2026-05-01T10:00:00.000Z" }],
        "validationContracts": [{ "id": "unit", "title": "Unit tests", "commands": ["npm test"], "successCriteria": ["All pass"], "files": ["auth.ts"] }],
        "workerSkills": [{ "name": "tokens", "summary": "Handling tokens", "rules": ["Never log one"], "path": "/old/place/SKILL.md" }],
        "interviewDecisions": [{ "id": "interview-m1", "status": "answered", "answers": [{ "questionId": "q1", "question": "How long?", "answer": "An hour" }] }],
        "createdAt": "2026-05-01T09:00:00.000Z", "updatedAt": "2026-05-01T10:00:00.000Z",
    })
}
