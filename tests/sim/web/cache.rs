//! The cache and the audit log.

use serde_json::json;

use super::sites::*;
use crate::harness::script::with;
use crate::harness::world::{World, assert_has};

#[test]
fn freshness_decides_between_the_cache_and_the_site() {
    let (mut world, net) = online(json!({}));
    let ask =
        |world: &mut World, freshness| world.web(json!({ "url": PAGE, "freshness": freshness })).text().to_owned();
    world.fetch(PAGE);
    net.page(PAGE, "New text.");
    assert_has(ask(&mut world, "cache-ok"), "Old text.");
    assert_has(ask(&mut world, "prefer-fresh"), "New text.");
    net.page(PAGE, "Newest text.");
    world.advance(25 * HOUR);
    assert_has(ask(&mut world, "cache-ok"), "Newest text.");
    net.goes_down();
    world.advance(HOUR);
    assert_has(
        ask(&mut world, "prefer-fresh"),
        "(fetched 1h 0m ago, a stale copy from the cache).\nIt was not fetched again: the connection to docs.test failed (ECONNREFUSED).",
    );
    assert_eq!(
        ask(&mut world, "must-be-fresh"),
        format!("The page {PAGE} failed: the connection to docs.test failed (ECONNREFUSED).")
    );
    assert_eq!(world.audit("outcome"), ["fetched", "cached", "fetched", "fetched", "stale", "failed"]);
}

#[test]
fn offline_there_is_only_the_cache() {
    let (mut world, _) = online(json!({}));
    world.fetch(PAGE);
    world.variables = json!({ "PI_OFFLINE": "1" });
    world.advance(48 * HOUR);
    assert_has(world.fetch(PAGE), "fetched 2d 0h ago, a stale copy");
    assert_has(world.web(json!({ "url": PAGE, "freshness": "must-be-fresh" })).text(), "failed: PI_OFFLINE is set");
    assert_has(world.web(json!({ "query": "rust" })).text(), "only the cache is used, and it has no copy.");
    assert_eq!((world.requested().len(), world.inputs("web.lookUp").len()), (1, 1));
}

#[test]
fn the_bundles_of_pi_chalin_are_served_unless_they_are_not_ours_to_use() {
    let both = ["https://a.test/", "https://b.test/"];
    let search = with(old_bundle(&both), "query", "rust wasm");
    let mut world = online(json!({}))
        .0
        .file(&bundle_file(&both), old_bundle(&both))
        .file(&format!("{CACHE}/search-ddc4ff8f377960bd4bf653af.json"), search);
    assert_has(world.web(json!({ "urls": both })).text(), "Stored https://b.test/");
    assert_has(
        world.web(json!({ "query": "rust wasm" })).text(),
        "found 2 sources (fetched 1h 0m ago, from the cache)",
    );
    assert_eq!(world.requested(), [""; 0]);

    let file = bundle_file(&[PAGE]);
    for (stored, tracked, why) in [
        (old_bundle(&[PAGE]), file.rsplit('/').next().unwrap(), "git tracks it"),
        (with(old_bundle(&[PAGE]), "version", 2), "", "not a bundle that this version can read"),
    ] {
        let mut world = online(json!({})).0.file(&file, &stored);
        world.tracked_runs = tracked.into();
        let text = world.fetch(PAGE);
        ["Old text.", why].into_iter().for_each(|part| assert_has(&text, part));
        assert_eq!(world.read(&file).unwrap(), stored.to_string());
    }
    let mut linked = online(json!({})).0.file(&file.replace(CACHE, "docs"), old_bundle(&[PAGE])).link(CACHE, "docs");
    assert_has(linked.fetch(PAGE), "Old text.");
}

#[test]
fn the_rules_of_today_apply_to_what_was_cached_yesterday() {
    let (mut world, net) = online(json!({ "allowHosts": ["wiki.corp"] }));
    net.page("http://wiki.corp/", "Internal.").redirects("https://short.test/", PAGE);
    assert_has(world.fetch("http://wiki.corp/"), "Internal.");
    world.fetch("https://short.test/");
    world.web(json!({ "query": "q" }));
    let mut world = configured(world, json!({ "denyHosts": ["docs.test", "one.test"] }));
    assert_has(world.fetch("http://wiki.corp/"), "was refused: wiki.corp is at a private address");
    assert_has(world.fetch("https://short.test/"), "was refused: web.denyHosts blocks docs.test");
    let search = world.web(json!({ "query": "q" }));
    assert_eq!(
        search.details()["sources"],
        json!([{ "title": "Two", "url": "https://two.test/b", "content": "Second." }])
    );
    assert!(!search.0.to_string().contains("one.test"));
}

#[test]
fn the_cache_and_the_log_stay_within_their_sizes() {
    let (world, net) = online(json!({ "maxCacheMb": 0.01 }));
    let full = format!("{}\n", " ".repeat(600_000));
    let mut world =
        world.file(".pi-chalin/web/audit-000001.jsonl", &full).file(".pi-chalin/web/audit-000002.jsonl", &full);
    // On this disk, a file with later letters counts as newer.
    for letter in ["a", "m", "z"] {
        net.page(&format!("https://{letter}.test/"), &letter.repeat(4_000));
        world.fetch(&format!("https://{letter}.test/"));
    }
    let is_kept = |letter| world.read(&own_bundle_file(&[&format!("https://{letter}.test/")])).is_some();
    assert_eq!(["a", "m", "z"].map(is_kept), [false, true, true]);
    let logs: Vec<&str> = world.files_in("web").into_iter().map(|(name, _)| name).collect();
    assert_eq!(logs, ["audit-000002.jsonl", "audit-000003.jsonl"]);
    world.command("clean 0 --yes");
    assert_eq!(world.files_in("cache/webfetch"), []);
    assert_has(world.command("web log"), "3 requests");
}

#[test]
fn nothing_is_requested_without_a_log_or_without_the_ports() {
    let (mut world, _) = online(json!({}));
    world.disk.writes_left = Some(0);
    assert_has(world.fetch(PAGE), "Nothing was requested: the audit log cannot be written.");
    world.disk.writes_left = None;
    assert_eq!(world.requested(), [""; 0]);
    world.services = Box::new(|port, _| port.starts_with("web.").then(|| (0, Err(("unsupported", "no port".into())))));
    assert_has(world.fetch(PAGE), "the web is not available here");
    assert_has(world.web(json!({ "query": "q" })).text(), "the web is not available here");
}

#[test]
fn the_user_sees_refreshes_and_drops_bundles() {
    let (mut world, net) = online(json!({ "denyHosts": ["bad.test"] }));
    let mut shown = vec![world.command("webfetch")];
    world.web(json!({ "query": "rust wasm", "maxSources": 3, "depth": "content" }));
    world.advance(7 * HOUR);
    world.web(json!({ "urls": [PAGE, "https://bad.test/"] }));
    shown.extend(["web", "web refresh search", "web drop", "web drop fetch"].map(|command| world.command(command)));
    let sent = world.inputs("web.request");
    assert_eq!(sent[0]["body"], sent.last().unwrap()["body"]);
    net.goes_down();
    shown.extend(["web refresh search", "web log 2"].map(|command| world.command(command)));
    assert_eq!(world.files_in("cache/webfetch").len(), 1);
    insta::assert_snapshot!(shown.join("\n\n=====\n\n"));
}

#[test]
fn a_page_is_cached_as_it_came_and_only_in_the_private_folder() {
    let (mut world, net) = online(json!({}));
    let signed = format!("https://files.test/?token={SECRET}");
    net.redirects(PAGE, &signed).page(&signed, "Example: password = hunter2hunter2");
    for how in ["fetched just now", "from the cache"] {
        let text = world.fetch(PAGE);
        [how, "password = hunter2hunter2"].into_iter().for_each(|part| assert_has(&text, part));
    }
    let holding = |part| Vec::from_iter(world.disk.files.iter().filter(|(_, text)| text.contains(part)).map(|it| it.0));
    assert_eq!(holding("hunter2"), [&own_bundle_file(&[PAGE])]);
    assert!(holding(SECRET).is_empty());
}
