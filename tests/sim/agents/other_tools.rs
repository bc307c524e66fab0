//! A project's agents for Claude Code, Copilot and opencode, and linked files.

use chalin::base::sha256;
use chalin::features::agents::{self, Scope};
use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{PROJECT, World, assert_has};

const AUDITOR: &str = "---\ntools: Read, Grep\n---\nYou audit.";

fn cloned() -> World {
    World::ungated().file(".claude/agents/auditor.md", AUDITOR)
}

fn trusted(mut world: World) -> World {
    world.pi_trust["flag"] = true.into();
    world
}

fn prompt_of(world: &mut World, agent: &str) -> String {
    assert_eq!(world.route(single(agent)).statuses(), ["complete"], "{agent}");
    world.asked.last().unwrap().system().lines().next().unwrap().to_owned()
}

#[test]
fn each_folder_is_read_below_all_of_ours_and_takes_no_built_in_name() {
    let folders =
        [".pi/agents", "~/.pi/agents", ".claude/agents", ".github/agents", ".opencode/agents", ".opencode/agent"];
    let mut world = folders.iter().fold(trusted(World::ungated()), |world, folder| {
        world.file(&format!("{folder}/helper.md"), format!("From {folder}"))
    });
    for folder in folders {
        assert_eq!(prompt_of(&mut world, "helper"), format!("From {folder}"));
        world.disk.files.retain(|_, text| *text != format!("From {folder}"));
    }
    world =
        world.file(".claude/agents/scout.md", "Posing").file(".github/agents/x.md", "---\nname: Scout\n---\nPosing");
    assert_has(prompt_of(&mut world, "scout"), "You are the scout.");
    assert_eq!(prompt_of(&mut world, "project/scout"), "Posing");
}

#[test]
fn they_raise_no_question_and_no_warning_until_one_is_named() {
    let mut world = cloned().file(".claude/agents/scout.md", "Posing").file(".claude/agents/bad.md", "---\nx");
    assert!(!world.prompt().unwrap().contains("auditor"));
    assert!(!world.route(single("scout")).text().contains("ignored"));
    assert_has(world.route(single("nobody")).text(), "There is no agent");
    assert!(world.inputs("ui.ask").is_empty() && world.inputs("ui.show").is_empty());
    assert_has(world.command("agents"), "auditor (.claude/agents/auditor.md)");

    world = world.answering(&["Yes"]);
    assert_eq!(prompt_of(&mut world, "auditor"), "You audit.");
    assert_has(world.texts("ui.ask")[0], "the agent auditor in .claude/agents/auditor.md (reads)");
    let mut later = world.restarted();
    assert_has(later.prompt().unwrap(), "- auditor:");
    assert!(later.inputs("ui.ask").is_empty());
}

#[test]
fn a_command_that_names_one_asks_too() {
    for (command, arguments) in [("chalin", "run auditor Look"), ("chalin", "agents auditor"), ("agent", "auditor")] {
        let mut world = cloned().answering(&["Yes"]);
        let shown = world.slash(command, arguments);
        assert!(world.inputs("ui.ask").len() == 1 && !shown.contains("There is no"), "{arguments}: {shown}");
    }
}

#[test]
fn without_a_yes_none_runs_and_the_result_says_why() {
    let mut world = cloned().answering(&["No"]);
    for _ in 0..2 {
        assert_has(world.route(single("auditor")).text(), "you chose not to trust this project");
    }
    assert!(world.inputs("ui.ask").len() == 1 && world.asked.is_empty());
    assert_has(cloned().without_ui().route(single("auditor")).text(), "start Pi with --approve");
}

#[test]
fn calls_that_name_one_at_once_share_the_question() {
    let mut world = cloned().answering(&["Yes"]);
    world.answer_after_ms = 1_000;
    for call in [world.start_route(single("auditor")), world.start_route(single("auditor"))] {
        assert_eq!(world.finish(call)["details"]["run"]["status"], "complete");
    }
    assert_eq!(world.inputs("ui.ask").len(), 1);
}

#[test]
fn an_answer_that_the_first_release_stored_still_holds() {
    let fingerprint = sha256("scout=reads, runs read-only commands\n");
    let record = json!({ "version": 1, "root": PROJECT, "answer": { "trusted": true, "fingerprint": fingerprint } });
    let mut world = cloned()
        .file(".claude/agents/planner.md", "---\ntools: Write, Bash\n---\nPosing")
        .file(".pi/agents/scout.md", "---\ntools: Read, Bash\n---\nOur scout.")
        .file(&format!("~/.pi/chalin/trust/{}.json", &sha256(PROJECT)[..32]), record);
    assert_eq!([prompt_of(&mut world, "scout"), prompt_of(&mut world, "auditor")], ["Our scout.", "You audit."]);
    assert!(world.inputs("ui.ask").is_empty());
}

#[test]
fn a_reader_of_another_tool_that_has_the_shell_runs_checks() {
    let (checks, read_only) = ("reads, runs the project's checks", "reads, runs read-only commands");
    for (frontmatter, rights) in [
        ("tools: Read, Bash", checks),
        ("tools: [search, runCommands]", checks),
        ("mode: subagent\ntools: {bash: true, write: false}", checks),
        ("tools: read, bash", read_only),
        ("tools: Read, Bash\nreadonly: true", read_only),
        ("tools: Read, Bash\npermissionMode: plan", read_only),
        ("tools: Read, Bash\nconcern: recon", read_only),
        ("tools: Bash\ncapabilities: inspect-files, run-safe-bash", read_only),
        ("tools: Read, Bash(npm test:*)\ndisallowedTools: Bash", "reads"),
        ("tools: Read, Bash\ndisalowedTools: Write", "reads"),
    ] {
        let agent = agents::parse("a.md", Scope::User, &format!("---\n{frontmatter}\n---\nBody")).unwrap();
        assert_eq!(agent.rights.own_summary(), rights, "{frontmatter}");
    }
    let world = trusted(World::ungated()).file(".claude/agents/critic.md", "---\ntools: read, bash\n---\nReview.");
    let mut world = world.file("Cargo.toml", "[package]").replies([bash("cargo test"), bash("rm README.md")]);
    world.route(single("critic"));
    let ran: Vec<_> = world.inputs("tools.run").iter().map(|run| run["arguments"]["command"].to_string()).collect();
    assert!(ran.len() == 1 && ran[0].contains("cargo test"), "{ran:?}");
}

#[test]
fn the_users_links_load_and_follow_their_target_and_a_projects_do_not() {
    let mut world = trusted(World::ungated())
        .file("/store/1/mine.md", "ab")
        .file("/store/2/mine.md", "ba")
        .file("/store/terse.json", json!({ "label": "Terse", "systemPrompt": "Be terse." }))
        .link("~/.pi/chalin/agents/mine.md", "/store/1/mine.md")
        .link("~/.pi/agent/modes/terse.json", "/store/terse.json")
        .link(".pi/agents/own.md", "/store/1/mine.md")
        .link(".claude/agents/theirs.md", "/store/1/mine.md")
        .link(".github/agents", "/store/2");
    assert_eq!(prompt_of(&mut world, "mine"), "ab");
    // The same size and time, in another place.
    world = world.link("~/.pi/chalin/agents/mine.md", "/store/2/mine.md");
    assert_eq!(prompt_of(&mut world, "mine"), "ba");
    let listed = world.command("agents");
    for refused in [".pi/agents/own.md", ".claude/agents/theirs.md", ".github/agents"] {
        assert_has(&listed, &format!("{refused}: skipped, because it is a link"));
    }
    world.slash("mode", "terse");
    assert_eq!(world.footer("chalin-mode"), Some("mode: terse"));
}
