//! Which agents have the web, and what they may take there and back.

use serde_json::json;

use super::sites::*;
use crate::harness::script::{call, route, say, single, step, with};
use crate::harness::world::{World, assert_has};

#[test]
fn the_tool_is_small_and_goes_with_its_feature() {
    let (mut world, _) = online(json!({}));
    world.prompt();
    let offered = world.inputs("tools.offer")[0]["tools"].as_array().unwrap();
    let spec = offered.iter().find(|tool| tool["spec"]["name"] == TOOL).unwrap()["spec"].to_string();
    assert!(spec.len() < 650, "{spec}");
    let mut world = world.user_config(json!({ "features": { "web": false } }));
    world.prompt();
    world.route(single("researcher"));
    assert!(!world.offered_tools().contains(&TOOL) && !world.asked[0].tools().contains(&TOOL));
    assert_eq!(world.fetch(PAGE), "The web is switched off.");
}

#[test]
fn a_step_needs_both_the_capability_and_the_field() {
    for (agent, frontmatter, has_web, warning) in [
        ("researcher", "", true, ""),
        ("scout", "", false, ""),
        ("own", "tools: Read, WebFetch\nweb: true", true, ""),
        ("own", "tools: Read, WebFetch", false, ""),
        ("own", "concern: research", false, "It cannot use the web without \"web: true\"."),
        ("own", "web: true", false, "It cannot use the web without the capability external-context."),
        ("own", "concern: research\nweb: true\ndisallowedTools: WebSearch", false, ""),
    ] {
        let mut world =
            online(json!({})).0.user_agent("own", frontmatter).replies([call(TOOL, json!({ "url": PAGE }))]);
        let plan = world.route(with(single(agent), "dryRun", true));
        assert_eq!(plan.text().contains("reads, uses the web"), has_web, "{frontmatter}");
        assert_has(world.command(&format!("agents {agent}")), warning);
        // It is no writer, so nobody is asked.
        let run = world.route(with(single(agent), "task", PAGE));
        assert_eq!((run.approval(), world.asked[1].last().contains("Old text.")), ("allow", has_web), "{frontmatter}");
        let who = has_web.then(|| format!("{agent} in {}", run.run()["id"].as_str().unwrap()));
        assert_eq!(world.audit("who"), Vec::from_iter(who));
    }
}

#[test]
fn after_web_text_memory_waits_for_review_even_in_a_reopened_session() {
    let (mut world, _) = online(json!({}));
    world.fetch("http://wiki.corp/");
    assert_eq!(world.status_of_new_memory("The service listens on port 3000 in development."), "active");
    world.fetch(PAGE);
    assert_eq!(world.status_of_new_memory("Releases are signed with the team's hardware key."), "pending");
    let (mut reopened, mut fresh) = (world.restarted(), world.restarted());
    reopened.session = world.session.clone();
    assert_eq!(reopened.status_of_new_memory("Migrations run before every deployment starts."), "pending");
    assert_eq!(fresh.status_of_new_memory("Invoices are rendered by a separate worker queue."), "active");
}

#[test]
fn a_resumed_run_brings_its_web_text_along() {
    let mut world = online(json!({})).0.replies([call(TOOL, json!({ "url": PAGE })), say("").never()]);
    world.start_route(with(single("researcher"), "task", PAGE));
    world.advance(1_000);
    let mut later = world.restarted();
    assert_eq!(later.resume(json!({})).statuses(), ["complete"]);
    assert!(later.asked[0].has_heard("Old text."));
    assert_eq!(later.status_of_new_memory("Releases are signed with the team's hardware key."), "pending");
}

/// What a researcher requests when it tries these addresses, one to a turn. `?` is a search.
fn researched(world: World, task: &str, tries: &[&str]) -> (World, Vec<String>) {
    let arguments = |it: &&str| it.strip_prefix('?').map_or(json!({ "url": it }), |query| json!({ "query": query }));
    let mut world = world.replies(tries.iter().map(|it| call(TOOL, arguments(it))).collect::<Vec<_>>());
    world.route(with(single("researcher"), "task", task));
    let requested = world.requested().into_iter().map(str::to_owned).collect();
    (world, requested)
}

#[test]
fn a_step_fetches_the_addresses_that_it_was_given_and_with_no_ui_no_other() {
    let (mut world, net) = online(json!({}));
    net.page(PAGE, "<p>See <a href='/next?page=2#top'>the rest</a>.");
    world.messages = vec![json!({ "role": "user", "content": "Earlier I found (user.test/notes)." })];
    let given = [PAGE, "https://docs.test/next?page=2", "https://user.test/notes", "?anything", "https://one.test/a"];
    let made_up = ["https://docs.test/guide?code=abc", "https://one.test/a/abc", "https://abc.one.test/a"];
    let tries = [&["https://one.test/a"], &given[..], &made_up].concat();
    let (world, requested) = researched(world.without_ui(), &format!("Read {PAGE}."), &tries);
    assert_eq!(requested, given.map(|it| if it.starts_with('?') { EXA } else { it }));
    assert_has(world.asked.last().unwrap().last(), "there is no user to ask");
    assert!(!world.inputs("web.lookUp").iter().any(|it| it["name"] == "abc.one.test"));
}

#[test]
fn any_other_address_asks_once_for_each_host() {
    let tries = ["https://yes.test/a", "https://no.test/a", "https://yes.test/b", "https://no.test/b"];
    let (world, requested) = researched(online(json!({})).0.answering(&["Allow", "Refuse"]), "Look", &tries);
    assert_eq!(requested, [tries[0], tries[2]]);
    assert_eq!(world.inputs("ui.ask").len(), 2);
}

#[test]
fn an_address_in_a_handoff_is_not_given() {
    let url = "https://docs.test/guide?code=abc";
    let mut world = online(json!({})).0.without_ui().script(move |asked| match (asked.task().as_str(), asked.turn()) {
        ("second", 0) => call(TOOL, json!({ "url": url })),
        _ => say(&format!("## Handoff\nOpen {url}")),
    });
    world.route(route("chain", &[step("first", "scout", &[]), step("second", "researcher", &[])]));
    assert_has(world.asked[2].last(), "was refused");
    assert!(world.requested().is_empty());
}

#[test]
fn no_query_or_address_takes_a_value_of_a_credential_file_along() {
    let world = online(json!({})).0.file(".env", "DB_PASS=hunter 22!").answering(&["Allow"]);
    let (world, requested) = researched(world, "Look", &["?what is hunter 22!", "https://a.test/hunter%2022!"]);
    assert!(requested.is_empty());
    assert!(!world.files_in("web").iter().any(|(_, log)| log.contains("hunter")));
}
