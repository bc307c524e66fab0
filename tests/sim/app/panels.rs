//! The panels, driven by gestures, and what their keys change.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::missing_ports::{assert_all_can_work, sandboxed};
use crate::harness::script::{call, say, single};
use crate::harness::world::{PROJECT, World, assert_has, model};

const NEVER_MS: u64 = 1_000_000_000;
const USER_CONFIG: &str = "/home/user/.pi/chalin/config.json";

/// Rows are named by a part of their label.
#[derive(Clone, Copy)]
enum Do {
    Open(&'static str),
    Look(&'static str),
    Key(char, &'static [&'static str]),
    Tab(usize),
    Back,
    /// Does nothing, until the panel is drawn again.
    Wait,
}

fn rows(panel: &Value) -> &[Value] {
    panel["body"]["rows"].as_array().map_or(&[], Vec::as_slice)
}

fn row<'a>(panel: &'a Value, label: &str) -> &'a Value {
    let found = rows(panel).iter().find(|row| row["id"] == label || row["label"].as_str().unwrap().contains(label));
    found.unwrap_or_else(|| panic!("no row \"{label}\" in {}", outline(panel)))
}

fn outline(panel: &Value) -> String {
    let words = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let all = |list: &Value, field: &str| {
        let each = list.as_array().unwrap().iter().map(|it| words(if field.is_empty() { it } else { &it[field] }));
        each.collect::<Vec<_>>().join(" | ")
    };
    let line = |row: &Value| {
        let [group, lead, mark, label] = ["group", "lead", "mark", "label"].map(|field| words(&row[field]));
        format!("  [{group}] {lead}{mark} {label} | {}", all(&row["cells"], ""))
    };
    let head = [all(&panel["trail"], ""), words(&panel["summary"]), all(&panel["tabs"], "label")];
    let lines = head.into_iter().chain([words(&panel["notice"]["title"])]).chain(rows(panel).iter().map(line));
    lines.chain([all(&panel["keys"], "label")]).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

impl World {
    /// Gives each panel and preview that was shown. After the last gesture the panels are closed.
    fn browse(&mut self, command: &str, gestures: &[Do]) -> Vec<Value> {
        let (mut gestures, mut panel) = (VecDeque::from(gestures.to_vec()), Value::Null);
        self.facts["panels"] = "drawn".into();
        self.services = Box::new(move |port, input| {
            if port == "ui.openPanels" {
                return Some((NEVER_MS, Ok(Value::Null)));
            }
            (port == "ui.panel").then_some(())?;
            if input["type"] == "panel" {
                panel = input["panel"].clone();
            }
            let gesture = match gestures.pop_front() {
                Some(Do::Open(label)) => json!({ "type": "open", "row": row(&panel, label)["id"] }),
                Some(Do::Look(label)) => json!({ "type": "focus", "row": row(&panel, label)["id"] }),
                Some(Do::Key(letter, labels)) => {
                    let is_offered = panel["keys"].as_array().unwrap().iter().any(|it| it["letter"] == json!(letter));
                    let rows: Vec<_> = labels.iter().map(|label| row(&panel, label)).collect();
                    assert!(is_offered && !rows.iter().any(|it| it["without"].as_str().unwrap().contains(letter)));
                    json!({ "type": "key", "letter": letter, "rows": rows.iter().map(|it| &it["id"]).collect::<Vec<_>>() })
                }
                Some(Do::Tab(index)) => json!({ "type": "tab", "index": index }),
                Some(Do::Back) => json!({ "type": "back" }),
                Some(Do::Wait) => return Some((NEVER_MS, Ok(Value::Null))),
                None => json!({ "type": "close" }),
            };
            Some((0, Ok(gesture)))
        });
        let before = self.inputs("ui.panel").len();
        let (name, arguments) = command.split_once(' ').unwrap_or((command, ""));
        assert_eq!(self.slash(name, arguments), "");
        self.advance(2_000);
        self.facts["panels"] = Value::Null;
        let shown = self.inputs("ui.panel").into_iter().skip(before);
        shown.map(|input| input.get("panel").unwrap_or(&input["screen"]).clone()).collect()
    }
}

fn last(shown: &[Value]) -> String {
    outline(shown.last().unwrap())
}

#[test]
fn the_smart_panel_starts_with_things_to_try_and_later_with_what_needs_the_user() {
    let mut world = World::new().replies([say("Step: blocked Which database?")]);
    let first = last(&world.browse("chalin", &[]));
    world.command("run scout pick a database");
    world.remember_with("We deploy on Fridays", json!({ "category": "decision" }));
    let mut world = world.user_config(json!({ "autonomy": "hihg" }));
    insta::assert_snapshot!(format!("{first}\n\n{}", last(&world.browse("chalin", &[]))));

    let shown = world.browse("chalin", &[Do::Open("to review"), Do::Back, Do::Back]);
    assert_eq!(shown.iter().map(|it| it["trail"].as_array().unwrap().len()).collect::<Vec<_>>(), [1, 2, 1]);
    world.assert_idle();
}

#[test]
fn a_setting_is_saved_where_the_tab_says_and_shows_where_it_comes_from() {
    let file = "{\n  // mine\n  \"later\": 1,\n  \"autonomy\": \"low\"\n}\n";
    let mut world = World::new().file(USER_CONFIG, file).answering(&["high", "abc", "$9", "balanced"]);
    let edits = [Do::Open("autonomy"), Do::Tab(1), Do::Open("Dollars"), Do::Open("Dollars"), Do::Tab(2)];
    let shown = world.browse("chalin settings", &[&edits[..], &[Do::Open("autonomy"), Do::Look("autonomy")]].concat());

    assert_eq!(world.read(USER_CONFIG).unwrap(), file.replace("low", "high"));
    assert_has(shown[3]["notice"].to_string(), "Use a number from 0 to 1000000");
    // The user's own change to the project's file needs no trust.
    assert_eq!(row(&shown[6], "Dollars")["cells"], json!(["9 (project)"]));
    assert!(world.inputs("ui.ask").is_empty());
    assert_eq!(row(&shown[6], "autonomy")["cells"], json!(["balanced (session)"]));
    assert_has(shown[7].to_string(), r#"{"label":"user","value":"high"}"#);
    assert_has(world.restarted().command("settings autonomy"), "high (user)");

    world
        .browse("chalin settings", &[Do::Tab(2), Do::Key('u', &["autonomy"]), Do::Tab(0), Do::Key('u', &["autonomy"])]);
    assert_has(world.command("settings autonomy"), "balanced (default)");
}

#[test]
fn a_change_that_something_stronger_overrides_says_so_and_a_feature_goes_at_once() {
    let mut world = World::new();
    assert_has(world.command("settings set memory.provider auto"), "stays pi-chalin, from: PI_CHALIN_MEMORY_PROVIDER");
    assert_has(world.command("settings set autonmy low"), "Did you mean \"autonomy\"?");
    assert_has(world.command("settings set budget.maxTokens 20,000"), "budget.maxTokens = 20,000.");
    assert_has(world.command("settings set budget.maxUsd 2,5"), "Use a number");
    world.command("settings set --session features.routes off");
    assert!(world.routing_tools().is_empty());
}

#[test]
fn editing_a_list_does_not_copy_the_entries_of_another_source() {
    let mut world = World::new()
        .user_config(json!({ "safety": { "denyCommands": ["git push"] } }))
        .editing(&[|text| format!("{text}\n make deploy \n")]);
    let shown = world.browse("chalin settings", &[Do::Tab(1), Do::Open("denyCommands")]);
    assert_eq!(row(&shown[2], "denyCommands")["cells"][0], "git push, make deploy (project)");
}

#[test]
fn an_agent_gets_a_model_for_this_session_and_a_built_in_one_is_copied_to_edit() {
    let mut world = World::new()
        .replies([say("Found.")])
        .answering(&["p/other", "session", "For all"])
        .editing(&[|text| text.replace("description: ", "description: Mine. ")]);
    world.models["available"].as_array_mut().unwrap().push(model("p/other", 100_000));
    let shown = world.browse("chalin agents", &[Do::Key('m', &["scout"]), Do::Key('c', &["planner"])]);
    world.command("run scout look");

    assert_eq!(world.models_asked(), ["p/other"]);
    let models = world.inputs("ui.pick")[0]["choices"].as_array().unwrap();
    assert_has(models.last().unwrap().to_string(), r#""label":"q/locked ✗","description":"no credentials"#);
    assert_eq!(world.read(USER_CONFIG), None);
    assert_has(last(&shown), "[user] plain planner | reads | Mine");
    assert_has(last(&shown), "[built-in] skipped planner | shadowed");
    assert_has(world.command("agent copy built-in/planner"), "is already there");
}

#[test]
fn a_new_agent_starts_from_a_valid_file_and_its_name_is_no_path() {
    let mut world = World::new().editing(&[str::to_owned]);
    assert_eq!(world.command("agent new mine"), "Saved ~/.pi/chalin/agents/mine.md. Rights: reads.");
    assert_has(world.command("agent new ../out"), "letters, digits");
    assert_has(world.command("agent thinking mine high"), "Saved in ~/.pi/chalin/config.json");
    world.command("settings set agents.thinkingOverrides.mine low");
    world.command("agent thinking mine");
    assert!(!world.read(USER_CONFIG).unwrap().contains("mine"));
}

#[test]
fn a_live_run_is_watched_steered_stopped_and_resumed() {
    let replies = [call("read", json!({ "path": "a" })), say("Late.").after(60_000), say("Found.\u{1b}[2J")];
    let mut world = World::new().file("a", "text").replies(replies).answering(&["look in lib/"]);
    world.facts["commandsHoldInput"] = true.into();
    world.command("run scout look");
    let shown = world.browse("chalin activity", &[Do::Wait, Do::Key('s', &["scout"]), Do::Key('x', &[])]);
    assert_has(outline(&shown[1]), "active step-1 (scout) | thinking | <1s");
    assert_has(outline(&world.browse("chalin activity", &[Do::Key('r', &[])])[0]), "paused");

    let shown = world.browse("chalin activity", &[Do::Open("scout")]);
    assert_has(outline(&shown[0]), "complete · 1 of 1 step complete");
    for part in ["→ read a", "look in lib/", r"Found.\\u{1b}[2J"] {
        assert_has(shown[1].to_string(), part);
    }
    assert_has(world.command("transcript scout"), "→ read a");
}

#[test]
fn a_cancelled_call_does_not_wait_for_its_dialog() {
    let mut world = World::new();
    world.services = Box::new(|port, _| (port == "ui.edit").then_some((NEVER_MS, Ok(Value::Null))));
    let call = world.start("command", json!({ "name": "chalin", "arguments": "agent new mine" }));
    world.advance(0);
    world.cancel(call);
    world.finish(call);
    assert_eq!((world.now(), world.texts("ui.show")), (0, vec!["Nothing was saved."]));
}

#[test]
fn time_outs_go_on_while_a_panel_is_open() {
    let mut world = World::new().user_config(json!({ "routes": { "idleTimeoutMs": 1000, "maxRetries": 0 } }));
    world = world.replies([say("Late.").after(60_000)]);
    world.facts["commandsHoldInput"] = true.into();
    world.command("run scout look");
    world.start("dialog", json!({ "open": true }));
    assert_has(last(&world.browse("chalin activity", &[Do::Wait; 9])), "failed");
}

#[test]
fn records_are_reviewed_one_by_one_or_several_at_once() {
    let mut world = World::new().editing(&[|text| text.replace("Fridays", "Mondays")]).answering(&["Yes"]);
    for fact in ["We deploy on Fridays", "Logs are kept for a year", "The queue is Redis", "Images are resized"] {
        world.remember_with(fact, json!({ "category": "decision" }));
    }
    let gestures = [
        Do::Key('a', &["deploy", "Logs"]),
        Do::Key('r', &["Redis"]),
        Do::Key('d', &["Images"]),
        Do::Tab(1),
        Do::Key('e', &["deploy"]),
        Do::Open("Mondays"),
    ];
    let shown = world.browse("chalin memory", &gestures);
    assert_has(outline(&shown[3]), "Pending | Active 2 | Stale | Rejected 1");
    assert_has(shown[6].to_string(), "Before: We deploy on Fridays");
    assert_eq!(world.found("deploy"), ["We deploy on Mondays"]);
    assert!(world.found("Redis").is_empty());
}

#[test]
fn the_search_of_memory_covers_every_tab_and_unused_records_get_their_own() {
    let mut world = World::new();
    world.remember("Logs are kept for a year");
    world.remember("The queue is Redis");
    world.remember_with("We deploy on Fridays", json!({ "category": "decision" }));
    (0..10).for_each(|_| drop(world.found("logs")));
    world.advance(31 * 86_400_000);
    let shown = world.browse("chalin memory", &[Do::Tab(4), Do::Key('a', &["Redis"])]);
    let elsewhere = shown[0]["body"]["elsewhere"].as_array().unwrap().iter();
    assert_eq!(
        json!(elsewhere.map(|row| json!([row["group"], row["cells"]])).collect::<Vec<_>>()),
        json!([["In Active", ["never recalled", ""]], ["In Active", ["project-fact", "recalled 10 times"]]])
    );
    assert_has(outline(&shown[1]), "Rejected | Unused 1");
    assert!(!outline(&shown[2]).contains("Unused"));
}

#[test]
fn many_records_share_transactions_and_a_refused_revision_opens_again() {
    let line =
        |at| format!("{}\n", json!({ "record": { "id": format!("memory-{at}"), "content": format!("Fact {at}") } }));
    let mut world = World::new().file("all.jsonl", (0..450).map(line).collect::<String>());
    world = world.editing(&[|text| text.repeat(999), |text| text[..12].into()]);
    world.command("memory import all.jsonl");
    let shown = world.browse("chalin memory", &[Do::Key('e', &["Fact 449"])]);
    assert_has(world.inputs("ui.edit")[1]["title"].to_string(), "Not saved");
    assert_has(last(&shown), "Fact 449Fact");

    let (before, ids) =
        (world.inputs("database.lock").len(), Vec::from_iter((0..449).map(|at| format!("memory-{at}"))));
    assert_has(world.command(&format!("memory reject --yes {}", ids.join(" "))), "Rejected 449 records.");
    assert!(world.inputs("database.lock").len() - before < 10);
    assert_has(world.command("memory"), "449 rejected");
}

#[test]
fn a_dialog_of_a_panel_that_nobody_answers_holds_up_no_approval() {
    let mut world = World::new().answering(&["Autonomy", "change", "Decline"]);
    world.facts["panels"] = "dialogs".into();
    world.services = Box::new(|_, input| {
        (input["title"] == "autonomy" && input["choices"][0]["label"] == "low").then_some((NEVER_MS, Ok(Value::Null)))
    });
    world.start("command", json!({ "name": "chalin", "arguments": "settings" }));
    world.advance(0);
    world.start_route(single("worker"));
    world.advance(0);
    assert_eq!((world.inputs("ui.pick").len(), world.inputs("ui.ask").len()), (3, 1));
}

#[test]
fn a_feature_is_read_and_resumed() {
    let state = json!({ "featureId": "login", "goal": "Sign in", "checkpoints": [{ "title": "Schema done" }] });
    let mut world = World::new().file(&format!("{PROJECT}/.pi-chalin/artifacts/features/login/state.json"), state);
    let shown = world.browse("chalin artifacts", &[Do::Open("login"), Do::Key('r', &[]), Do::Back]);
    assert_eq!(shown.len(), 2);
    assert_has(shown[1].to_string(), "Schema done");
    assert_has(world.texts("session.post")[0], "Schema done");
}

#[test]
fn advisors_get_models_seats_and_triggers() {
    let mut world = World::new()
        .advisors(json!({ "modes": { "solo": { "backend": { "type": "cli", "command": "codex" } } } }))
        .answering(&["p/main"]);
    let seats = [Do::Open("solo"), Do::Tab(1), Do::Key('c', &["tester"]), Do::Key('c', &["critic"])];
    let shown = world.browse("consult", &[&seats[..], &[Do::Tab(2), Do::Open("onDone")]].concat());
    assert_eq!(row(&shown[0], "solo")["cells"][0], "cli:codex");
    assert_has(row(&shown[1], "solo")["cells"].to_string(), "p/main");
    assert_eq!(row(shown.last().unwrap(), "onDone")["cells"], json!(["on", "user"]));
    assert_eq!(row(&shown[2], "critic")["id"], row(&shown[4], "critic")["id"]);
    let status = world.slash("consult", "status");
    assert!(status.contains("council, tester") && !status.contains("council, critic"), "{status}");
}

#[test]
fn with_plain_dialogs_the_text_comes_as_ever_and_the_same_actions_are_there() {
    let mut world = World::new();
    world.remember_with("We deploy on Fridays", json!({ "category": "decision" }));
    world = world.answering(&["1. We deploy", "approve", "Switch to Active"]);
    world.facts["panels"] = "dialogs".into();
    assert_has(world.command("memory"), "Waiting for your review");
    world.advance(0);
    assert_eq!(world.found("deploy"), ["We deploy on Fridays"]);
    assert_has(world.inputs("ui.pick")[2]["title"].to_string(), "Approved 1 record.");
    assert!(world.inputs("ui.panel").is_empty());
}

#[test]
fn a_saved_or_any_other_plan_is_run_again_from_its_panel() {
    let mut world = World::new();
    world.command("run scout find the entry point");
    let shown = world.browse("chalin activity", &[Do::Key('g', &[]), Do::Key('h', &[])]);
    assert_eq!(world.asked.iter().map(|asked| asked.task()).collect::<Vec<_>>(), ["find the entry point"; 2]);
    assert_has(last(&shown), "2 of 2 runs");
}

#[test]
fn panels_offer_only_what_the_host_can_do() {
    let mut world = sandboxed();
    for (command, gestures) in [
        ("chalin", &[Do::Open("Help")][..]),
        ("chalin settings", &[Do::Look("Doctor")]),
        ("chalin agents", &[Do::Look("worker")]),
        ("chalin memory", &[]),
        ("consult", &[Do::Tab(1), Do::Tab(2)]),
    ] {
        assert_all_can_work(&json!(world.browse(command, gestures)).to_string());
    }
    let in_pi = last(&World::new().browse("chalin settings", &[]));
    ["Web cache", "worktrees.link", "safety.sandbox", "engram.baseUrl"].iter().for_each(|row| assert_has(&in_pi, row));
}
