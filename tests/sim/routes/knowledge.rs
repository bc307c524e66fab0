//! What a step knows besides its task.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
const SKILLS: &str = "/opt/skills";

fn said(role: &str, text: &str) -> Value {
    json!({ "role": role, "content": [{ "type": "text", "text": text }] })
}

fn after_talk(world: World) -> World {
    let mut world = world;
    world.messages = vec![
        said("user", "Rename the parser"),
        json!({ "role": "toolResult", "content": [], "details": { "run": { "id": "chalin-old" } } }),
        said("user", &format!("Add a cache. My token is {TOKEN}")),
        said("assistant", "We agreed on LRU eviction."),
        said("user", "Please help."),
    ];
    world
}

#[test]
fn a_step_gets_the_users_messages_since_work_was_last_done() {
    let mut world = after_talk(World::new());
    world.route(single("scout"));
    let heard = ["\n\nAdd a cache. My token is [redacted]\n", "Please help.", "Rename the parser", "LRU", TOKEN]
        .map(|it| world.asked[0].has_heard(it));
    assert_eq!(heard, [true, true, false, false, false]);
}

#[test]
fn who_gets_the_conversation() {
    let asking = |agent, context: &str| route("single", &[with(step("only", agent, &[]), "context", context)]);
    let mut world = after_talk(World::new())
        .user_agent("curious", "tools: read\ncontext: conversation")
        .user_agent("forked", "tools: read\ndefaultContext: fork")
        .user_agent("aloof", "tools: read\ncontext: fresh");
    for request in [single("oracle"), single("curious"), single("forked"), asking("scout", "conversation")] {
        world.route(request);
    }
    world.command("run scout look");
    assert!(world.asked.len() == 5 && world.asked.iter().all(|it| it.has_heard("LRU") && !it.has_heard(TOKEN)));
    world.asked.clear();
    world.route(asking("oracle", "fresh"));
    world.command("run --fresh oracle look");
    world.command("run aloof look");
    assert!(world.asked.len() == 3 && !world.asked.iter().any(|it| it.has_heard("LRU")));
}

#[test]
fn the_reviewer_of_a_writer_that_gets_the_conversation_gets_it_too() {
    let mut world = after_talk(World::ungated());
    let writer = with(step("b", "worker", &[]), "context", "conversation");
    world.route(route("chain", &[step("a", "reviewer", &[]), writer, step("c", "reviewer", &[])]));
    assert_eq!(world.asked.iter().map(|it| it.has_heard("LRU")).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn a_value_from_a_credential_file_leaves_the_conversation_and_the_journal() {
    let mut world = World::new().file(".env", "DB_PASSWORD=correct9horse7battery");
    world.messages.insert(0, said("assistant", "It logs in with correct9horse7battery here."));
    world.route(single("oracle"));
    assert!(world.asked[0].has_heard("It logs in with") && !world.asked[0].has_heard("horse"));
    assert_eq!(world.disk.files.values().filter(|text| text.contains("horse")).count(), 1);
}

#[test]
fn such_a_value_leaves_an_earlier_message_before_that_is_cut_or_journaled() {
    let mut world = World::new().file(".env", "DB_PASSWORD=correct9horse7battery");
    world.messages.insert(0, said("user", &"Try correct9horse7battery again. ".repeat(1_000)));
    world.route(single("scout"));
    assert!(world.asked[0].has_heard("characters cut") && !world.asked[0].has_heard("horse"));
    assert_eq!(world.disk.files.values().filter(|text| text.contains("horse")).count(), 1);
}

#[test]
fn a_long_conversation_is_fitted_to_its_budget_and_outlasts_a_restart() {
    let config = json!({ "routes": { "conversationTokens": 2_000 } });
    let mut first = after_talk(World::new().user_config(config)).replies([say("Step: blocked Which?")]);
    first
        .messages
        .splice(3..3, (0..200).map(|at| said("assistant", &format!("Thought {at}: {}", "word ".repeat(200)))));
    first.route(route("chain", &[step("a", "scout", &[]), step("b", "oracle", &[])]));
    let mut world = first.restarted();
    world.resume(json!({ "answer": "That one" }));
    let opening = world.asked.last().unwrap().opening();
    assert!(opening.contains("LRU") && opening.contains("left out here to fit") && opening.len() < 14_000, "{opening}");
}

fn with_picture() -> World {
    let mut world = World::new();
    let picture = json!({ "type": "image", "data": "AAAA", "mimeType": "image/png" });
    world.messages = vec![json!({ "role": "user", "content": [{ "type": "image" }] }), said("user", "Please help.")];
    world.services = Box::new(move |port, input| {
        (port == "session.pictures" && input["ofLatestMessages"] == 2).then(|| (0, Ok(json!([picture]))))
    });
    world
}

fn pictures(asked: &Asked) -> usize {
    asked.messages()[0]["content"].as_array().unwrap().iter().filter(|block| block["data"] == "AAAA").count()
}

#[test]
fn pictures_reach_the_models_that_see_and_the_others_say_so() {
    let mut world = with_picture();
    world.models["available"][1]["isTextOnly"] = true.into();
    let blind = with(step("b", "scout", &[]), "model", "p/other");
    let result = world.route(route("chain", &[step("a", "scout", &[]), blind]));
    assert_eq!(world.asked.iter().map(pictures).collect::<Vec<_>>(), [1, 0]);
    assert_has(world.asked[1].opening(), "Left out here: 1 picture, because p/other takes no pictures.");
    assert_has(result.text(), "b (scout) did not see 1 picture of the user's");
}

#[test]
fn a_picture_of_the_users_that_the_provider_refuses_fails_no_step() {
    let mut world = with_picture().script(|asked| match pictures(asked) {
        0 => say("Done."),
        _ => error("400 Could not process image"),
    });
    let result = world.route(single("scout"));
    assert_eq!(result.statuses(), ["complete"]);
    assert_has(result.text(), "1 picture that its provider refused");
}

fn with_skills() -> World {
    let mut world = World::new().without_ui();
    for (file, text) in [
        ("pdf/SKILL.md", "---\r\nname: pdf\r\n---\r\nUse qpdf."),
        ("pdf/forms.md", "Forms."),
        ("pdf/.env", "KEY=1"),
        ("lone.md", "Alone."),
        ("diary.md", "Private."),
    ] {
        world.disk.files.insert(format!("{SKILLS}/{file}"), text.into());
    }
    let skills = json!([
        { "name": "pdf", "description": "Fills in forms", "filePath": format!("{SKILLS}/pdf/SKILL.md") },
        { "name": "lone", "description": "Hidden", "filePath": format!("{SKILLS}/lone.md"), "disableModelInvocation": true },
    ]);
    let conversation = json!({ "userMessage": "", "contextFiles": [], "skills": skills });
    world.services = Box::new(move |port, _| (port == "session.conversation").then(|| (0, Ok(conversation.clone()))));
    world
}

#[test]
fn steps_are_told_of_skills_and_read_their_files_and_no_others() {
    let read = |file: &str| call("read", json!({ "path": format!("{SKILLS}/{file}") }));
    let files = ["pdf/SKILL.md", "pdf/forms.md", "lone.md", "pdf/.env", "diary.md"];
    let mut world = with_skills().replies([all_of(files.map(read)), say("Done.")]);
    world.route(single("scout"));
    assert_has(world.asked[0].opening(), "- pdf (/opt/skills/pdf/SKILL.md): Fills in forms");
    assert!(!world.asked[0].has_heard("Hidden"));
    let failed: Vec<bool> = world.asked[1].messages()[2..].iter().map(|result| result["isError"] == true).collect();
    assert_eq!(failed, [false, false, false, true, true]);
}

#[test]
fn an_agents_own_skills_come_whole_and_a_missing_one_is_a_warning() {
    let mut world = with_skills().user_agent("clerk", "tools: read\nskills: pdf, lonee");
    let result = world.route(single("clerk"));
    assert!(world.asked[0].has_heard("Use qpdf.") && !world.asked[0].has_heard("name: pdf"));
    assert_has(result.text(), "It names the skill \"lonee\", which Pi does not have. Did you mean \"lone\"?");
}

fn is_summary(asked: &Asked) -> bool {
    asked.last().contains("Write the notes that will stand")
}

/// A step on a small window, whose first result is the only one with a fact.
fn long_step(summarize: fn(&Asked) -> Reply) -> World {
    let mut turn = 0;
    let mut world = World::ungated().script(move |asked| {
        if is_summary(asked) {
            return summarize(asked);
        }
        turn += 1;
        match turn {
            1 => bash("echo the port is 8123"),
            2..14 => bash(&format!("echo {turn}")),
            14 => say("Step: blocked Which?"),
            _ => say("Done."),
        }
    });
    world.models["available"][1]["contextWindow"] = 16_000.into();
    world.bash_output = "word ".repeat(1_500);
    world.route(route("single", &[with(step("only", "worker", &[]), "model", "p/other")]));
    world
}

fn knows_port(asked: &Asked) -> bool {
    json!(asked.messages()).to_string().contains("8123")
}

fn take_notes(asked: &Asked) -> Reply {
    say(if knows_port(asked) { "The port is 8123." } else { "Nothing." })
}

#[test]
fn a_model_that_goes_on_working_is_asked_for_its_notes_without_tools() {
    let world = long_step(|asked| if asked.tools().is_empty() { take_notes(asked) } else { bash("echo never") });
    assert!(knows_port(world.asked.last().unwrap()) && !json!(world.inputs("tools.run")).to_string().contains("never"));
}

#[test]
fn what_a_step_has_learned_outlasts_its_window_and_a_resume() {
    let first = long_step(take_notes);
    let (summaries, turns): (Vec<&Asked>, Vec<&Asked>) = first.asked.iter().partition(|it| is_summary(it));
    assert!((2..5).contains(&summaries.len()), "{}", summaries.len());
    assert!(turns[1..].iter().all(|asked| knows_port(asked)));
    let at = first.asked.iter().position(is_summary).unwrap();
    assert_eq!(first.asked[at - 1].messages(), first.asked[at].messages().split_last().unwrap().1);
    let mut world = first.restarted();
    world.models = first.models.clone();
    let result = world.resume(json!({ "answer": "That one" }));
    assert_has(world.asked[0].opening(), "The port is 8123.");
    assert_eq!(result.statuses(), ["complete"]);
}

#[test]
fn a_summary_that_fails_stops_nothing_and_is_not_asked_for_at_each_turn() {
    let world = long_step(|_| error("400 No"));
    let summaries = world.asked.iter().filter(|it| is_summary(it)).count();
    assert_eq!((world.asked.len() - summaries, (2..9).contains(&summaries)), (14, true));
}
