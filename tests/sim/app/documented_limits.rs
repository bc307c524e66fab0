//! The refusals of `docs/reference/limits.md`: each limit is as the page states it, and costs no request to a model.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

/// The `nth` number in the page's row, counted from 0.
fn stated(what: &str, nth: usize) -> usize {
    let page = include_str!("../../../docs/reference/limits.md");
    let row = page.lines().find_map(|line| line.strip_prefix(&format!("| {what} |")));
    let limit = row.expect(what).split('|').next().unwrap().replace(',', "");
    limit.split(' ').filter_map(|word| word.parse().ok()).nth(nth).expect(what)
}

fn tool(world: &mut World, name: &str, arguments: Value) -> String {
    world.call("tool", json!({ "name": name, "arguments": arguments }))["text"].as_str().unwrap().into()
}

fn dry_run(world: &mut World, steps: Vec<Value>) -> String {
    tool(world, "chalin_route", with(route("parallel", &steps), "dryRun", true))
}

fn verifying(world: &mut World, commands: Vec<String>) -> String {
    dry_run(world, vec![with(step("a", "worker", &[]), "verify", commands)])
}

fn showing(world: &mut World, file: &str, text: String, command: [&str; 2]) -> String {
    *world = World::ungated().file(file, text);
    world.slash(command[0], command[1])
}

fn padded(text: &str, kilobytes: usize) -> String {
    format!("{text}{}", " ".repeat(kilobytes * 1024 - text.len()))
}

#[test]
fn each_limit_holds_at_its_figure_and_refuses_one_more() {
    const AGENT: &str = "~/.pi/chalin/agents/a.md";
    const FILE: &str = "a config, agent, route or mode file";
    const STATUS: [&str; 2] = ["chalin", "status"];
    type Attempt = fn(&mut World, usize) -> String;
    let limits: &[(&str, usize, &str, Attempt)] = &[
        ("steps of a route", 0, "the most is", |world, count| {
            dry_run(world, (0..count).map(|at| step(&at.to_string(), "scout", &[])).collect())
        }),
        ("`verify` commands of a step", 0, "too much in `verify`", |world, count| {
            verifying(world, (0..count).map(|at| format!("echo {at}")).collect())
        }),
        ("`verify` commands of a step", 1, "too much in `verify`", |world, bytes| {
            verifying(world, vec!["x".repeat(bytes)])
        }),
        (FILE, 0, "larger than", |world, size| showing(world, ".pi-chalin/config.json", padded("{}", size), STATUS)),
        (FILE, 0, "larger than", |world, size| showing(world, AGENT, padded("Look.", size), STATUS)),
        (FILE, 0, "larger than", |world, size| {
            let mode = padded(r#"{ "systemPrompt": "Go." }"#, size);
            showing(world, "~/.pi/agent/modes/a.json", mode, ["mode", "a"])
        }),
        ("frontmatter", 0, "nests too deeply", |world, depth| {
            showing(
                world,
                AGENT,
                format!("---\na: {}{}\n---\nLook.", "[".repeat(depth - 1), "]".repeat(depth - 1)),
                STATUS,
            )
        }),
        ("tools that an agent lists", 0, "so it gets none", |world, count| {
            showing(world, AGENT, format!("---\ntools: {}\n---\nLook.", "read,".repeat(count)), ["chalin", "agents a"])
        }),
        ("a folder of modes", 0, "only its first", |world, count| {
            let files = (0..count).map(|at| format!("/home/user/.pi/agent/modes/m{at}.json"));
            world.disk.files.extend(files.map(|file| (file, r#"{ "systemPrompt": "Go." }"#.into())));
            world.slash("mode-status", "");
            json!(world.requests.last()).to_string()
        }),
        ("a memory record", 0, "longer than", |world, count| {
            tool(world, "chalin_memory_write", json!({ "category": "tooling", "content": "é".repeat(count) }))
        }),
        ("a memory record", 1, "too many lines", |world, count| {
            tool(world, "chalin_memory_write", json!({ "category": "tooling", "content": "A fact\n".repeat(count) }))
        }),
        ("a search query", 0, "longer than", |world, bytes| {
            world.variables["PI_OFFLINE"] = "1".into();
            tool(world, "chalin_web_search", json!({ "query": "q".repeat(bytes) }))
        }),
        ("a URL", 0, "longer than", |world, bytes| {
            world.variables["PI_OFFLINE"] = "1".into();
            tool(world, "chalin_web_search", json!({ "url": format!("{:/<bytes$}", "https://a.test") }))
        }),
        ("seats of a council", 0, "A council has 1 to", |world, count| {
            let members: Vec<String> = (0..count).map(|at| format!("seat-{at}")).collect();
            let personas: Value = members.iter().map(|name| (name, json!({ "systemPrompt": "Doubt." }))).collect();
            *world = World::new().advisors(json!({ "modes.council.members": members, "personas": personas }));
            world.consult(json!({ "mode": "council" })).text().into()
        }),
    ];
    for &(what, nth, refusal, attempt) in limits {
        let at_the_limit = attempt(&mut World::ungated(), stated(what, nth));
        assert!(!at_the_limit.contains(refusal), "{what}: {at_the_limit}");
        let mut world = World::ungated();
        assert_has(attempt(&mut world, stated(what, nth) + 1), refusal);
        assert!(world.asked.is_empty() && world.now() == 0, "{what}");
    }
}

#[test]
fn a_large_file_is_refused_by_the_host_before_it_is_read() {
    for (what, file, command) in [
        ("a journal", ".pi-chalin/runs/chalin-a.jsonl", "activity"),
        ("a memory file to import", "in.jsonl", "memory import in.jsonl"),
    ] {
        let (mut world, megabytes) = (World::new().file(file, "{}"), stated(what, 0));
        world.services = Box::new(move |port, input| {
            let is_it = port == "files.read" && input["path"].as_str()?.ends_with(file);
            (is_it && input["maxBytes"] == megabytes << 20).then(|| (0, Err(("tooLarge", String::new()))))
        });
        assert_has(world.command(command), &format!("it is larger than {megabytes} MB"));
    }
}

#[test]
fn a_command_past_its_limit_does_not_run() {
    for (more, runs) in [(0, 1), (1, 0)] {
        let mut world = World::ungated().replies([bash(&padded("ls", stated("a shell command", 0) + more))]);
        world.route(single("worker"));
        assert_eq!(world.inputs("tools.run").len(), runs);
    }
}
