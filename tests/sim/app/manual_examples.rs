//! The manual's examples, as they stand there. `tests/repo/manual.test.ts` fails for one that no test asks for.

use serde_json::{Value, json};

use crate::harness::manual::{example, page};
use crate::harness::script::*;
use crate::harness::world::{World, assert_has, model};

fn parsed(text: String) -> Value {
    serde_json::from_str(&text).unwrap()
}

impl World {
    /// Types each line, a second apart, and expects its answer to hold the words for it.
    #[track_caller]
    fn types(&mut self, lines: String, answers: &[&str]) {
        assert_eq!(lines.lines().count(), answers.len());
        for (line, answer) in lines.lines().zip(answers) {
            let (name, arguments) = line[1..].split_once(' ').unwrap_or((&line[1..], ""));
            let from = self.requests.len();
            self.slash(name, arguments);
            self.advance(1_000);
            let shown =
                self.requests[from..].iter().filter(|(port, _)| port.starts_with("ui.") || port == "session.post");
            assert_has(shown.filter_map(|(_, input)| input["text"].as_str()).collect::<String>(), answer);
        }
    }
}

#[test]
fn the_first_five_minutes() {
    let answers = ["Did Map this project", "(active)", "Council", "Plan", "Doctor"];
    World::new().types(example("first-commands"), &answers);
}

#[test]
fn the_route_asks_once_and_runs_its_readers_together() {
    let mut world = World::new().answering(&["Approve"]).script(|asked| match asked.turn() {
        0 if asked.tools().contains(&"write") => write("limit.js", ""),
        _ => say("## Handoff\nDone."),
    });
    assert_eq!(world.route(parsed(example("route"))).statuses(), ["complete"; 4]);
    assert_eq!((world.inputs("ui.ask").len(), world.asked[0].at), (1, world.asked[1].at));
}

#[test]
fn the_verified_step_is_done_only_when_the_tests_pass() {
    for (exit_code, status) in [(0, "complete"), (1, "failed")] {
        let mut world = World::ungated().replies([write("date.js", "")]);
        world.exit_codes = [exit_code; 3].into();
        assert_eq!(world.route(route("single", &[parsed(example("verified-step"))])).statuses(), [status]);
    }
}

#[test]
fn the_reviewed_route_sends_findings_back_twice() {
    let mut world = World::ungated().script(|asked| match asked.turn() {
        _ if asked.opening().contains("# Your verdict") => say("Verdict: changes"),
        0 => write("date.js", ""),
        _ => say("Done."),
    });
    let outcome = world.route(parsed(example("reviewed-route")));
    assert_eq!((&outcome.run()["status"], &outcome.run()["steps"][1]["fixRounds"]), (&"rejected".into(), &2.into()));
}

#[test]
fn the_attempted_step_takes_its_models_in_turn() {
    let mut world = World::ungated().without_processes();
    world.variables["PI_CHALIN_STRONG_MODEL"] = "p/other".into();
    let outcome = world.route(route("single", &[parsed(example("attempted-step"))]));
    let models = outcome.run()["steps"].as_array().unwrap().iter().map(|step| step["model"].as_str().unwrap());
    assert_eq!(Vec::from_iter(models), ["p/other", "p/main", "p/other", "p/main"]);
}

#[test]
fn the_agent_file_runs_with_a_read_only_shell() {
    let mut world = World::new().file("~/.pi/chalin/agents/auditor.md", example("agent-file"));
    world.types(example("agent-commands"), &["Did Audit the login code"]);
    assert_has(world.asked[0].system(), "You audit code");
    assert!(world.asked[0].tools().contains(&"bash") && world.inputs("ui.ask").is_empty());
    assert!(!world.command("status").contains("Problems"));
}

#[test]
fn the_config_picks_the_models() {
    let mut world = World::new().file("~/.pi/chalin/config.json", example("config")).answering(&["Approve"]);
    let models = ["anthropic/claude-haiku-4-5", "anthropic/claude-opus-4-6"];
    world.models["available"].as_array_mut().unwrap().extend(models.map(|key| model(key, 200_000)));
    world.route(route("chain", &[step("a", "scout", &[]), step("b", "worker", &[])]));
    assert_eq!(world.models_asked(), models);
    let status = world.command("status");
    assert!(status.contains("docker") && !status.contains("Problems"), "{status}");
}

#[test]
fn settings_are_set_and_unset() {
    let answers = ["budget.maxUsd = 2. Saved in ~", "autonomy = low. Saved in .pi-chalin", "budget.maxUsd is unset"];
    World::new().types(example("settings-commands"), &answers);
}

#[test]
fn a_run_in_the_background_is_steered_stopped_and_resumed() {
    let mut world = World::new().replies([say("").never()]);
    world.types(example("background-commands"), &["in the background", "hears it", "Paused 1 run", "Route complete"]);
    assert!(world.asked.last().unwrap().has_heard("Leave out the tests"));
}

#[test]
fn a_fallback_is_named_and_used() {
    let mut world = World::new().replies([error("402 Payment Required")]);
    world.models["available"][1] = crate::harness::world::model("openai/gpt-5.5", 128_000);
    world.types(example("fallback-command"), &["agents.fallbackModels"]);
    assert_eq!(world.route(single("scout")).run()["steps"][0]["model"], "openai/gpt-5.5");
}

#[test]
fn memory_is_added_to_imported_and_searched_by_meaning() {
    let mut world = World::new().file("records.jsonl", example("memory-line"));
    world.types(example("memory-commands"), &["(active)", "(active)", "stored in UTC"]);
    world.command("memory import records.jsonl");
    assert_has(world.command("memory search versioned"), "The API is versioned by date.");

    let mut world = world.restarted().user_config(parsed(example("embeddings")));
    world.embed = |_| Some(vec![1.0, 0.0]);
    world.command("memory search time zones");
    world.advance(1_000);
    assert_has(world.command("memory search time zones"), "stored in UTC");
}

#[test]
fn advisors_answer_to_commands_and_from_other_back_ends() {
    let mut world = World::new().script(|_| say("It is fine.\nVerdict: proceed"));
    world.types(example("consult-commands"), &["It is fine.", "simplifier", "Advisors are on"]);

    let mut world = World::new().advisors(parsed(example("backends")));
    world.other_tools.push("mcp__wise__ask");
    let council = world.consult(json!({ "mode": "council" }));
    let answered = council.details()["members"].as_array().unwrap().iter().filter(|it| it["status"] == "ok");
    assert_eq!(answered.map(|it| &it["model"]).collect::<Vec<_>>(), ["p/main", "cli:codex", "tool:mcp__wise__ask"]);
}

#[test]
fn modes_and_profiles_are_switched() {
    let mut world = World::new();
    world.types(example("mode-commands"), &["Plan", "PI'S BASE", "Pi's own prompt", "reviewer", "reviewer"]);
    assert_eq!(world.footer("session-agent"), None);
}

#[test]
fn each_command_in_the_table_of_classes_meets_the_fate_of_its_row() {
    let safety = page("docs/reference/safety.md").replace("\\|", "¦");
    let rows: Vec<_> = safety.lines().skip_while(|line| !line.starts_with("| Class")).skip(2).take(6).collect();
    assert_eq!(rows.len(), 6);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        for command in cells[2].split('`').skip(1).step_by(2) {
            let command = command.replace('¦', "|").replace('…', "x");
            for (agent, fate) in ["looker", "reviewer", "worker"].into_iter().zip(&cells[3..]) {
                let manifests =
                    [("Cargo.toml", "[package]"), ("Makefile", "test:"), ("pyproject.toml", "[tool.pytest]")];
                let world = manifests.into_iter().fold(World::ungated(), |world, (name, text)| world.file(name, text));
                let mut world = world
                    .file("package.json", json!({ "scripts": { "test": "node --test" } }))
                    .user_agent("looker", "tools: read, bash")
                    .replies([bash(&command)]);
                world.services = Box::new(|port, input| {
                    let is_status = port == "process.run" && input["args"].as_array()?.contains(&json!("--porcelain"));
                    is_status.then(|| (0, Ok(json!({ "exitCode": 0, "stdout": "" }))))
                });
                world.route(single(agent));
                let met = match (world.inputs("ui.ask").len(), world.inputs("tools.run").len()) {
                    (0, 0) => "refused",
                    (0, _) => "runs",
                    _ => "asks",
                };
                assert_eq!(met, *fate, "{agent}: {command}");
            }
        }
    }
}
