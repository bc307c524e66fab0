use serde_json::{Value, json};

use crate::harness::disk::PortResult;
use crate::harness::engram_server::Version;
use crate::harness::world::{World, assert_has, model};

/// With search tools that work.
fn with_git(mut world: World, version: &'static str) -> World {
    world.services = Box::new(move |port, input| {
        if port == "tools.run" {
            return Some((0, tool_output("needle")));
        }
        if port == "process.run" && input["program"] != "git" {
            let name = input["program"].as_str().unwrap().rsplit('/').next().unwrap();
            return Some((0, Ok(json!({ "exitCode": 0, "stdout": format!("{name} 10.0.0\n") }))));
        }
        let has = |word: &str| input["args"].as_array().is_some_and(|args| args.contains(&json!(word)));
        (port == "process.run" && (has("version") || has("--verify")))
            .then(|| (0, Ok(json!({ "exitCode": 0, "stdout": format!("git version {version}\n") }))))
    });
    world
}

fn program(command: &str) -> Value {
    json!({ "backend": { "type": "cli", "command": command } })
}

#[test]
fn a_sound_set_up_is_said_to_be_so_and_nothing_is_made_or_sent() {
    let mut world = with_git(World::new(), "2.45.0");
    let before = world.disk.files.clone();
    insta::assert_snapshot!(world.command("doctor"));
    assert!(world.disk.files == before && world.asked.is_empty() && world.inputs("http.json").is_empty());
    assert!(!world.database(".pi-chalin/memory.sqlite").exists());
}

#[test]
fn each_finding_comes_with_its_fix() {
    let refusal = Err(("failed", "error: Found argument '--no-require-git'".into()));
    let mut world = with_search_program("fdfind", "fdfind 8.6.0", 0, refusal)
        .user_config(json!({ "autonomie": "high", "agents": { "modelOverrides": { "scout": "q/gone" } } }))
        .file("~/.pi/chalin/agents/broken.md", "---\nname: broken\nText")
        .advisors(json!({ "modes": { "solo": program("codex"), "gutCheck": { "model": "p/smal" } } }));
    std::fs::write(world.database(".pi-chalin/memory.sqlite"), "not a database".repeat(100)).unwrap();
    insta::assert_snapshot!(world.command("doctor"));
}

#[test]
fn an_advisors_program_is_looked_for_and_never_run() {
    let modes = json!({ "solo": program("codex"), "gutCheck": program("/opt/advise") });
    let mut world = World::new().advisors(json!({ "modes": modes })).file("/bin/codex", "").file("/opt/advise", "");
    world.variables["PATH"] = "/usr/bin:/bin".into();
    assert_has(world.command("doctor"), "advisor seats are filled");
    assert!(world.inputs("process.run").iter().all(|run| {
        let program = run["program"].as_str().unwrap();
        !program.contains("codex") && !program.contains("advise")
    }));
}

#[test]
fn an_old_git_is_a_warning() {
    assert_has(with_git(World::new(), "2.30.1").command("doctor"), "! git version 2.30.1 is too old");
}

#[test]
fn only_services_on_this_machine_are_contacted() {
    let embeddings = |url: &str| json!({ "memory": { "embeddings": { "baseUrl": url, "model": "m" } } });
    let mut far = World::new().user_config(embeddings("https://embedder.example/v1"));
    assert_has(far.command("doctor"), "not on this machine, so not contacted");
    assert!(far.inputs("http.json").is_empty());

    let mut near = World::new().user_config(embeddings("http://127.0.0.1:1/v1"));
    assert_has(near.command("doctor"), "✗ The embeddings endpoint http://127.0.0.1:1/v1/embeddings failed");

    let engram = json!({ "provider": "engram", "engram": { "baseUrl": "http://127.0.0.1:1" } });
    let (mut world, _server) = World::new().with_engram(Version::Second, engram);
    assert_has(world.command("doctor"), "✓ Engram at http://127.0.0.1:1 answers");
    assert!(world.inputs("process.launch").is_empty());
}

#[test]
fn a_search_provider_on_this_machine_is_asked_for_no_search() {
    let mut world = World::new().user_config(json!({ "web": { "searxngUrl": "http://127.0.0.1:1/search?q=x" } }));
    world.services = Box::new(|port, _| (port == "http.json").then(|| (0, Err(("failed", "refused".into())))));
    assert_has(world.command("doctor"), "✗ SearXNG at http://127.0.0.1:1/search does not answer");
    assert_eq!(world.inputs("http.json")[0]["url"], "http://127.0.0.1:1/search");
}

/// Only `program` is installed, and the tool that runs it answers after so many milliseconds.
fn with_search_program(program: &'static str, version: &'static str, after_ms: u64, answer: PortResult) -> World {
    let mut world = World::new();
    world.services = Box::new(move |port, input| match port {
        "process.run" if input["program"].as_str().unwrap().ends_with(program) => {
            Some((0, Ok(json!({ "exitCode": 0, "stdout": format!("{version}\nmore\n") }))))
        }
        "process.run" if input["program"] != "git" => Some((0, Err(("notFound", "ENOENT".into())))),
        "tools.run" => Some((after_ms, answer.clone())),
        _ => None,
    });
    world
}

fn tool_output(text: &str) -> PortResult {
    Ok(json!({ "content": [{ "type": "text", "text": text }], "isError": false, "exitCode": null }))
}

#[test]
fn a_search_tool_is_tried_in_a_folder_that_is_then_removed() {
    let mut world = with_search_program("/.pi/agent/bin/fd", "fd 10.3.0", 0, tool_output("needle"));
    let before = world.disk.files.clone();
    assert_has(world.command("doctor"), "✓ The find tool works, with fd 10.3.0\n");
    let [run] = world.inputs("tools.run")[..] else { panic!("grep has no program, so only find is run") };
    let needle = format!("{}/needle", run["arguments"]["path"].as_str().unwrap());
    assert!(needle.starts_with("/tmp/") && world.inputs("files.write")[0]["path"] == needle);
    assert_eq!(world.disk.files, before);
}

#[test]
fn a_search_tool_that_fails_is_a_problem_with_its_cause_and_fix() {
    let refusal = Err(("failed", "error: Found argument '--no-require-git'\n\nUsage: fdfind".into()));
    for (after_ms, answer, cause) in [
        (0, refusal, "error: Found argument '--no-require-git'"),
        (0, tool_output("No files found matching pattern"), "it missed a file that is there"),
        (3_600_000, tool_output("needle"), "no answer in 10s"),
    ] {
        let report = with_search_program("fdfind", "fdfind 8.6.0", after_ms, answer).command("doctor");
        assert_has(&report, &format!("✗ The find tool fails in a test folder, with fdfind 8.6.0: {cause}\n"));
        assert_has(&report, "Put a current fd at ~/.pi/agent/bin/fd");
    }
}

#[test]
fn a_search_tool_without_its_program_is_never_run_since_pi_would_download_it() {
    let mut world = with_search_program("fd", "fd 10.3.0", 0, tool_output("needle"));
    assert_has(world.command("doctor"), "– The grep tool was not tried, because rg is not installed");
    world.variables["PI_OFFLINE"] = "1".into();
    assert_has(world.command("doctor"), "✗ The grep tool lacks rg, and Pi cannot download it while offline");
    assert!(world.inputs("tools.run").iter().all(|run| run["name"] == "find"));
}

#[test]
fn each_answer_of_a_models_server_is_told_with_its_address_cause_and_fix() {
    let address = "https://models.example/v1/chat/completions";
    let answer = |status: u16, message: &str, is_page: bool| json!({ "type": "answered", "status": status, "message": message, "isPage": is_page, "omitted": "messages" });
    let reports = [
        answer(400, "'messages' is required", false),
        answer(400, "API key not valid", false),
        answer(401, "Incorrect key sk-ab***yz for messages", false),
        answer(403, "Not in your region", false),
        answer(404, "No such model", false),
        answer(429, "Slow down", false),
        answer(503, "Loading model", false),
        answer(200, "", false),
        answer(200, "", true),
        json!({ "type": "blocked", "origin": "https://page.example" }),
        json!({ "type": "unreachable" }),
        json!({ "type": "silent" }),
    ]
    .map(|mut probed| {
        probed["address"] = address.into();
        let mut world = World::new().without_processes();
        world.services = Box::new(move |port, _| (port == "models.probe").then(|| (0, Ok(probed.clone()))));
        let report = world.command("doctor");
        assert!(world.asked.is_empty());
        let lines: Vec<&str> = report.lines().collect();
        let at = lines.iter().position(|line| line.contains(address)).unwrap();
        [lines[0], lines[at], lines[at + 1]].join("\n")
    });
    insta::assert_snapshot!(reports.join("\n\n"));
}

#[test]
fn the_models_of_agents_and_advisors_are_tried_once_each() {
    let mut world = World::new()
        .user_config(json!({ "agents": { "modelOverrides": { "scout": "q/scout" } } }))
        .advisors(json!({ "modes": { "solo": { "model": "q/solo" } } }));
    world.models["available"] = json!(["p/main", "q/scout", "q/solo", "q/unused"].map(|key| model(key, 100_000)));
    world.command("doctor");
    let tried: Vec<&Value> = world.inputs("models.probe").iter().map(|probe| &probe["model"]).collect();
    assert_eq!(tried, ["p/main", "q/scout", "q/solo"]);
}
