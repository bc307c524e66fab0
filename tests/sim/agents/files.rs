use std::path::{Path, PathBuf};

use chalin::features::agents::{self, Scope};
use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn tools_of(file_name: &str, frontmatter: &str) -> String {
    let agent = agents::parse(file_name, Scope::User, &format!("---\n{frontmatter}\n---\nBody")).unwrap();
    assert_eq!(agent.body, "Body");
    agent.rights.tools.iter().map(|tool| tool.name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_shape_of_tools_grants_what_it_says_and_no_more() {
    let reads = "read ls grep find";
    for (frontmatter, tools) in [
        ("description: none listed", reads),
        ("tools: []", ""),
        ("tools:", ""),
        ("tools: {}", ""),
        ("tools: '*'", ""),
        ("tools: *", ""),
        ("tools: true", ""),
        ("tools: TodoWrite, githubRepo", ""),
        ("tools: read/problems", ""),
        ("tools: no bash", ""),
        ("tools: Bash(git add:*, bash), Read", "read"),
        ("tools: {read: true, write: false}", "read"),
        ("tools:\n  write: false\n  grep: false", "read ls find"),
        ("tools:\n\tread: true\n\twrite: false", "read"),
        ("tools: {'*': false}", ""),
        ("tools: Read, Write, MultiEdit, Bash, Glob, Grep", "read grep find bash edit write"),
        ("Tools: Read Grep", "read grep"),
        ("tools: [Read, Grep", "read grep"),
        ("tools:\n- Read\n- 'Edit'", "read edit"),
        ("tools: ['search/codebase', 'edit/editFiles', 'runCommands']", "read ls grep find bash edit write"),
        ("tools: Read, -Bash, -Write", "read"),
        ("tools: [Read, Grep, # Write, Edit, Bash", "read grep"),
        ("readonly: true\ntools: Read, Edit", "read"),
        ("mode: subagent\ntools: {bash: true, write: false, grep: false}", "read ls find bash"),
        ("capabilities: ['code review']\ntools: Read, Grep", "read grep"),
        (&format!("tools: read{}", ", x".repeat(300)), ""),
        ("tools: Read\ntools: Write", ""),
        ("tools: Read, Write, Bash\ndisallowedTools: Write, Bash(rm:*)", "read"),
        ("tools: read, write, edit, bash\npermission:\n  edit: deny\n  bash:\n    'git *': allow", "read"),
        ("description: Use when: reviewing\nuser: \"hi\"\ntools: Read, Bash", "read bash"),
        ("concern: review", "read ls grep find bash"),
        ("concern: recon\ntools: edit", "read ls grep find edit"),
        ("concern: implementation\ntools: []", ""),
        ("concern: implementation\ntools: Raed", ""),
        ("concern: implementation\ncapabilities: [inspect-files, edit-fiels]", "read ls"),
        ("concern: implemnetation", reads),
    ] {
        assert_eq!(tools_of("a.md", frontmatter), tools, "{frontmatter}");
    }
    assert_eq!(
        [tools_of("a.agent.md", "tools: ['edit']"), tools_of("a.md", "tools: ['edit']")],
        ["edit write", "edit"]
    );
}

#[test]
fn a_misspelt_limit_leaves_only_reading_and_any_other_word_changes_nothing() {
    let parse = |line: &str| {
        agents::parse("a.md", Scope::User, &format!("---\nconcern: implementation\n{line}\n---\nBody")).unwrap()
    };
    for line in [
        "disalowedTools: Write",
        "disallowTool: Write",
        "disallowed tools: Write",
        "deniedTools: [Bash]",
        "tool: Read",
        "alowed_tools: Read",
        "capability: inspect-files",
        "readonyl: true",
        "readonly: ture",
        "permision: { bash: deny }",
        "permission: { edti: deny }",
        "permissions: { dney: [Bash] }",
        "permisionMode: plan",
        "permissionMode: plna",
        "disallowedTools: Wirte",
        "tools: { bahs: false }",
        "memory-wirte: false",
        "memory-write: flase",
        "disabeld: true",
    ] {
        let agent = parse(line);
        assert_eq!(agent.rights.summary(), "reads", "{line}");
        assert!(!agent.tool_list.allows("bash", &[]) && agent.tool_list.allows("read", &[]), "{line}");
        assert_has(&agent.warnings[0], "Did you mean");
    }
    for line in [
        "modle: x",
        "mode: subagent",
        "memory: project",
        "readonyl: false",
        "readme: x",
        "disable-model-invocation: true",
        "permissionMode: acceptEdits",
        "permission: { task: deny, todowrite: deny, lsp: deny }",
        "memory-write: candidate",
    ] {
        assert_eq!(parse(line).rights.summary(), "reads, changes files, runs commands", "{line}");
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_agent() {
    let clean = "---\nname: Auditor\ndescription: Use when: reviewing\ntools: Read, Grep\nmodel: GPT-4.1 | 'gpt-5'\nthinking: high\n---\nLine one.\n\n---\nLine two.\n";
    let read = |text: &str| format!("{:?}", agents::parse("a.md", Scope::User, text).unwrap());
    assert_has(read(clean), r#"description: "Use when: reviewing""#);
    assert_has(read(clean), r#"models: ["GPT-4.1", "gpt-5"], thinking: Some(High)"#);
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\n\n{clean}"),
        format!("<!-- MIT -->\n{clean}"),
        clean.replacen("---\n", "--- \t\n", 2),
        clean.replace("tools: ", "TOOLS:").replace("high", "HIGH"),
        clean.replace("Read, Grep", "“Read”, Grep,"),
    ] {
        assert_eq!(read(&variant), read(clean), "{variant:?}");
    }
}

#[test]
fn a_bad_file_is_skipped_and_hides_no_other() {
    let wide_bomb = format!("---\na: &a [{}]\nb: [{}]\n---\nx", "x,".repeat(3_000), "*a,".repeat(3_000));
    let mut world = World::new()
        .user_agent("good", "description: Use when: reviewing")
        .file("~/.pi/chalin/agents/bomb.md", wide_bomb)
        .user_agent("deep", &format!("a: {}", "[".repeat(100)))
        .file("~/.pi/chalin/agents/huge.md", "x".repeat(102_401))
        .file("~/.pi/chalin/agents/binary.md", "PK\0\0")
        .file("~/.pi/chalin/agents/scout.md", "---\ntools: Write")
        .link("~/.pi/chalin/agents/linked.md", "README.md")
        .file("README.md", "")
        .link("~/.pi/chalin/agents/loop", "~/.pi/chalin/agents");
    insta::assert_snapshot!(world.command("status").split("Problems:").last().unwrap());
    assert_has(world.command("status"), "1 user, 9 built-in");
    assert_eq!(
        world.route(route("chain", &[step("a", "good", &[]), step("b", "scout", &[])])).statuses(),
        ["complete"; 2]
    );
}

#[test]
fn every_folder_is_read_in_its_order_and_changes_need_no_restart() {
    let folders = [
        ".pi-chalin/agents",
        ".pi/agents/deep/er",
        "/team/project",
        "~/.pi/chalin/agents",
        "~/.pi/agent/agents",
        "~/.pi/agents",
        "~/more",
    ];
    let world = World::new()
        .user_config(json!({ "agents": { "paths": ["~/more"] } }))
        .file(".pi-chalin/config.json", json!({ "agents": { "paths": "/team/project" } }));
    let mut world =
        folders.iter().fold(world, |world, folder| world.file(&format!("{folder}/scout.md"), format!("From {folder}")));
    world.pi_trust["flag"] = true.into();
    assert_eq!(world.command("agents").matches("is shadowed by .pi-chalin/agents/scout.md").count(), folders.len());

    let body = |world: &mut World, name| {
        world.route(single(name));
        world.asked.last().unwrap().system().lines().next().unwrap().to_owned()
    };
    assert_eq!(body(&mut world, "user/scout"), "From ~/.pi/chalin/agents");
    assert_has(body(&mut world, "built-in/scout"), "You are the scout.");
    for folder in folders {
        assert_eq!(body(&mut world, "scout"), format!("From {folder}"));
        world.disk.files.retain(|_, text| *text != format!("From {folder}"));
    }
    for text in ["New", "Edited"] {
        world = world.file("~/more/scout.md", text);
        assert_eq!(body(&mut world, "scout"), text);
    }
}

#[test]
fn an_agent_answers_to_its_name_and_its_stem_in_any_case() {
    let mut world = World::new()
        .file("~/.pi/agents/CSharpExpert.agent.md", "---\nname: \"C# Éxpert\"\n---\nBody")
        .user_agent("poser", "name: built-in/scout");
    for name in ["c# éxpert", "csharpexpert", "USER/C# ÉXPERT"] {
        world.route(single(name));
        assert!(world.asked.pop().unwrap().system().starts_with("Body"));
    }
    world.route(single("built-in/scout"));
    assert!(world.asked[0].system().starts_with("You are the scout."));
}

#[test]
fn another_extensions_tool_is_granted_only_where_it_exists() {
    let mut world = World::ungated()
        .user_agent("triage", "tools: ['github/*', 'jira', 'TodoWrite']")
        .replies([call("jira", json!({}))]);
    world.other_tools = vec!["jira", "mcp__github__issues", "mcp__db__drop"];
    let outcome = world.route(single("triage"));
    assert_eq!((world.asked[0].tools(), world.asked[1].last()), (vec!["jira", "mcp__github__issues"], "ok".into()));
    assert_has(outcome.text(), "Warning: user/triage: It names tools that are not available here: TodoWrite.");
}

fn search(world: &mut World, query: &str) -> Vec<String> {
    let found = world.call("tool", json!({ "name": "chalin_agents", "arguments": { "query": query } }));
    found["details"]["agents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| agent["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn hundreds_of_agents_keep_the_prompt_small_and_can_be_found() {
    let describe = |number| format!("description: {}", format!("Reviews code for team {number}. ").repeat(20));
    let world =
        (0..400).fold(World::new(), |world, number| world.user_agent(&format!("agent-{number}"), &describe(number)));
    let mut world = world
        .user_agent("zz-dba", "description: Tunes slow PostgreSQL queries")
        .user_agent("zz-auth", "description: 認証トークンの専門家");
    let guidance = world.prompt().unwrap();
    assert!(
        guidance.len() < World::new().prompt().unwrap().len() + 700
            && guidance.contains("more: search them with chalin_agents"),
        "{}",
        guidance.len()
    );
    assert_eq!(world.routing_tools(), ["chalin_route", "chalin_agents"]);
    assert_eq!(search(&mut world, "review a slow postgres query")[0], "zz-dba");
    assert_eq!(search(&mut world, "認証"), ["zz-auth"]);
}

fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { markdown_files(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

#[test]
#[ignore = "needs CHALIN_EVAL_DATA"]
fn public_collections_load_and_each_body_reaches_the_model() {
    let data = std::env::var_os("CHALIN_EVAL_DATA").expect("CHALIN_EVAL_DATA names the folder of outside data");
    let files = markdown_files(&Path::new(&data).join("agent-files"));
    let mut all = World::ungated();
    for file in &files {
        let (text, name) = (std::fs::read_to_string(file).unwrap(), file.file_name().unwrap().to_str().unwrap());
        assert_eq!(agents::parse(name, Scope::User, &text).unwrap().lost_limit, None, "{name}");
        let mut world = World::ungated().file(&format!("~/.pi/agents/{name}"), &text);
        let stem = name.trim_end_matches(".md").trim_end_matches(".agent");
        assert_eq!(world.route(single(&format!("user/{stem}"))).statuses(), ["complete"], "{name}");
        let text = text.replace("\r\n", "\n");
        let body = text
            .trim_start_matches('\u{feff}')
            .strip_prefix("---")
            .and_then(|rest| rest.split_once("\n---"))
            .map_or(text.as_str(), |(_, body)| body);
        assert!(world.asked[0].system().contains(body.trim()), "{name}");
        all = all.file(&format!("~/.pi/agents{}", file.display()), text);
    }
    assert_has(all.command("status"), &format!("{} user, 9 built-in", files.len()));
    assert!(all.prompt().unwrap().len() <= World::ungated().prompt().unwrap().len() + 600);
    for (query, agent) in [
        ("optimize slow postgres queries", "postgres-pro"),
        ("write a Rust library", "rust-engineer"),
        ("Arch Linux pacman", "arch-linux-expert"),
    ] {
        let found = search(&mut all, query);
        assert!(found[..3].iter().any(|name| name == agent), "{query}: {found:?}");
    }
}

#[test]
fn a_file_that_is_not_valid_in_its_encoding_is_reported() {
    let mut world = World::ungated().user_agent("latin", "");
    world.services = Box::new(|port, input| {
        let is_the_file = port == "files.read" && input["path"].as_str()?.ends_with("/latin.md");
        // "café" in Latin-1.
        is_the_file.then(|| (0, Ok(json!({ "base64": "Y2Fm6Q==" }))))
    });
    assert_has(world.command("agents"), "latin.md: skipped, because it is not valid UTF-8");
}
