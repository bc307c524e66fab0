use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn refusal(request: Value) -> String {
    let mut world = World::ungated();
    let outcome = world.route(request);
    assert_eq!((world.asked.len(), world.inputs("files.write").len(), &outcome.0["isError"]), (0, 0, &json!(true)));
    outcome.text().replace("The route was not started. ", "")
}

#[test]
fn a_wrong_plan_is_explained_and_nothing_runs() {
    let scout = |id, after| step(id, "scout", after);
    let many: Vec<Value> = (0..65).map(|_| scout("", &[])).collect();
    let stages = json!([{ "tasks": [scout("a", &[])] }, { "name": "later", "tasks": [] }]);
    let messages = [
        route("dag", &[scout("tail", &["a"]), scout("a", &["c"]), scout("b", &["a"]), scout("c", &["b"])]),
        route("chain", &[scout("a", &["b"]), scout("b", &[])]),
        route("dag", &[scout("a", &["a"])]),
        route("dag", &[scout("build", &[]), scout("b", &["biuld"])]),
        route("parallel", &[scout("a", &[]), scout("a", &[])]),
        route("single", &[]),
        route("single", &[scout("", &[])]),
        route("parallel", &many),
        with(route("chain", &[]), "stages", stages.clone()),
        with(route("dag", &[]), "stages", stages),
        with(single("scout"), "task", " "),
        with(single("worker"), "dry_run", true),
        route("chain", &[scout("a", &[]), step("b", "reveiwer", &[])]),
        single("project/scout"),
    ];
    insta::assert_snapshot!(messages.map(refusal).join("\n"));
}

#[test]
fn without_a_model_there_is_an_error_and_no_findings() {
    let mut world = World::ungated();
    world.models = json!({ "available": [], "current": null, "thinking": "off" });
    let outcome = world.route(single("scout"));
    assert_has(outcome.text(), "No model is available for scout");
    assert!(outcome.run().is_null() && world.asked.is_empty());
}

#[test]
fn each_topology_orders_its_steps() {
    for (topology, kind, starts) in [
        ("single", "multi-agent-chain", [0, 10]),
        ("chain", "multi-agent-chain", [0, 10]),
        ("sequential", "multi-agent-chain", [0, 10]),
        ("parallel", "multi-agent-parallel", [0, 0]),
        ("dag", "multi-agent-dag", [0, 0]),
    ] {
        let mut world = World::ungated();
        let outcome = world.route(route(topology, &[step("a", "scout", &[]), step("b", "built-in/Scout", &[])]));
        assert_eq!(outcome.0["details"]["route"]["kind"], kind);
        assert_eq!(world.asked.iter().map(|asked| asked.at).collect::<Vec<_>>(), starts, "{topology}");
    }
}

#[test]
fn a_stage_waits_for_all_of_the_one_before_and_names_its_steps() {
    let task = |task| json!({ "agent": "scout", "task": task });
    let stages = json!([{ "name": "look", "tasks": [task("quick"), task("slow")] }, { "tasks": [task("last")] }]);
    let mut world = World::ungated()
        .script(|asked| say(&asked.task().to_uppercase()).after(if asked.task() == "slow" { 500 } else { 10 }));
    let outcome = world.route(with(route("dag", &[]), "stages", stages));
    let ids: Vec<_> = outcome.run()["steps"].as_array().unwrap().iter().map(|step| &step["id"]).collect();
    assert_eq!(ids, ["look:step-1", "look:step-2", "stage-2:step-1"]);
    assert_eq!(world.asked[2].at, 500);
    assert!(world.asked[2].opening().contains("QUICK") && world.asked[2].opening().contains("SLOW"));
}

#[test]
fn a_dry_run_shows_everything_and_does_nothing() {
    let mut world = World::new();
    let outcome =
        world.route(with(route("chain", &[step("look", "scout", &[]), step("change", "worker", &[])]), "dryRun", true));
    insta::assert_snapshot!(outcome.text());
    for port in ["models.complete", "tools.run", "ui.ask", "files.write"] {
        assert!(world.inputs(port).is_empty(), "{port}");
    }
    // It lists the files, to say what undo would not cover, and sees whether git could hold the changes.
    for process in world.inputs("process.run") {
        let args = process["args"].as_array().unwrap();
        assert!(args.contains(&json!("ls-files")) || args.contains(&json!("version")), "{process}");
    }
}

#[test]
fn memory_only_runs_no_agent() {
    let mut world = World::new();
    let outcome = world.route(route("memory-only", &[]));
    assert_eq!((outcome.approval(), &outcome.0["details"]["route"]["kind"]), ("allow", &json!("memory-only")));
    assert!(world.asked.is_empty());
}

#[test]
fn models_and_thinking_follow_their_order() {
    let chosen = |frontmatter: &str, agents: Value, variables: Value| {
        let mut world = World::new().user_agent("mine", frontmatter).user_config(json!({ "agents": agents }));
        world.variables = variables;
        let outcome = world.route(single("mine"));
        let sent = &world.asked[0].input;
        assert_eq!(outcome.run()["steps"][0]["thinkingLevel"], sent["thinking"]);
        format!(
            "{}:{}{}",
            sent["model"].as_str().unwrap(),
            sent["thinking"].as_str().unwrap(),
            if outcome.text().contains("Warning") { "!" } else { "" }
        )
    };
    let (none, from_environment) = (|| json!({}), || json!({ "PI_CHALIN_BALANCED_MODEL": "p/small" }));
    assert_eq!(chosen("", none(), none()), "main:medium");
    assert_eq!(chosen("", none(), from_environment()), "small:medium");
    assert_eq!(
        chosen("", json!({ "modelOverrides": { "tier/balanced": "p/other:low" } }), from_environment()),
        "other:low"
    );
    assert_eq!(chosen("model: p/other:low\nthinking: high", none(), from_environment()), "other:high");
    assert_eq!(
        chosen(
            "model: p/other\nthinking: high",
            json!({ "modelOverrides": { "mine": "p/main", "user/mine": "p/small:low" } }),
            none()
        ),
        "small:low"
    );
    assert_eq!(
        chosen(
            "thinking: low",
            json!({ "modelOverrides": { "mine": "p/small:high" }, "thinkingOverrides": { "mine": "off" } }),
            none()
        ),
        "small:off"
    );
    assert_eq!(
        chosen("model: p/other\nthinking: xhigh", json!({ "modelOverrides": { "mine": "gone/model" } }), none()),
        "other:high!"
    );
}

#[test]
fn a_parameter_of_another_tool_is_understood_or_reported() {
    let mut world = World::new();
    let second = json!({ "agent": "scout", "task": "b", "depends_on": ["a"], "output": "x" });
    assert_has(world.route(route("dag", &[step("a", "scout", &[]), second])).text(), "were ignored: output.");
    assert_eq!(world.asked[1].at, 10);
}

#[test]
fn a_later_source_wins_however_each_names_the_agent() {
    let mut world = World::new()
        .answering(&["Yes"])
        .user_config(json!({ "agents.modelOverrides": { "built-in/scout": "p/small" } }))
        .file(".pi-chalin/config.json", json!({ "agents.modelOverrides": { "scout": "p/other" } }));
    world.route(single("scout"));
    assert_eq!(world.models_asked(), ["p/other"]);
    assert_has(world.command("agent model --user scout p/main"), "Here it stays p/other, from: project.");
    world.command("agent model --session scout p/small");
    world.route(single("scout"));
    assert_eq!(world.models_asked()[1], "p/small");
}
