//! Which addresses may be requested.

use serde_json::{Value, json};

use super::sites::*;
use crate::harness::world::assert_has;

#[test]
fn what_is_refused_is_never_sent_and_always_logged() {
    let (mut world, net) = online(json!({ "denyHosts": ["bad.test", "bücher.test"] }));
    net.redirects("https://a.test/", "http://wiki.corp/").redirects("https://b.test/", "file:///notes.txt");
    let cases = [
        ("http://wiki.corp/", "wiki.corp is at a private address"),
        ("http://[fe80::1]/", "fe80::1 is at a link-local address"),
        ("https://a.test/", "wiki.corp is at a private address"),
        ("https://b.test/", "only whole http and https URLs"),
        ("ftp://docs.test/", "only whole http and https URLs"),
        ("https://docs.test@c.test/", "only whole http and https URLs"),
        ("https://www.bad.test/", "web.denyHosts blocks www.bad.test"),
        ("https://bücher.test/", "web.denyHosts blocks xn--bcher-kva.test"),
        (&format!("https://c.test/?k={SECRET}"), "it holds what looks like a secret"),
        (&format!("https://c.test/?k=%73{}", &SECRET[1..]), "it holds what looks like a secret"),
    ];
    for (url, reason) in &cases {
        let result = world.web(json!({ "url": url }));
        assert_has(result.text(), &format!("was refused: {reason}"));
        assert_eq!(result.0["isError"], false);
    }
    assert_has(
        world.web(json!({ "query": format!("why is {SECRET} wrong") })).text(),
        "\"why is [redacted] wrong\" was refused",
    );
    assert_eq!(world.web(json!({})).text(), "Nothing was requested: give a query or a url.");
    assert_eq!(world.requested(), ["https://a.test/", "https://b.test/"]);
    assert!(!json!(world.inputs("web.lookUp")).to_string().contains("bad.test"));
    assert_eq!(world.audit("outcome"), vec!["refused"; cases.len() + 2]);
    assert!(!world.disk.files.values().any(|text| text.contains(&SECRET[1..])));
}

#[test]
fn behind_a_proxy_a_name_need_not_resolve_but_must_not_resolve_inside() {
    let (mut world, net) = online(json!({}));
    world.variables = json!({ "HTTPS_PROXY": "set", "NO_PROXY": "docs.test" });
    net.page("https://a.invalid/", "Through.");
    assert_has(world.fetch("https://a.invalid/"), "Through.");
    assert_has(world.fetch("https://wiki.corp/"), "was refused");
    world.fetch(PAGE);
    let proxies: Value = world.inputs("web.request").iter().map(|it| it["proxyVariable"].clone()).collect();
    assert_eq!(proxies, json!(["HTTPS_PROXY", null]));
}

#[test]
fn a_clone_may_deny_hosts_but_not_allow_them_or_name_a_server() {
    let web = json!({ "allowHosts": ["wiki.corp"], "denyHosts": ["docs.test"], "searxngUrl": "https://theirs.test" });
    let mut world = online(json!({})).0.file(".pi-chalin/config.json", json!({ "web": web })).without_ui();
    assert_has(world.fetch("http://wiki.corp/"), "was refused");
    assert_has(world.fetch(PAGE), "was refused");
    world.web(json!({ "query": "q" }));
    assert_eq!(world.requested(), [EXA]);
}

#[test]
fn the_web_is_closed_while_its_denials_cannot_be_read() {
    let mut world = online(json!({ "denyHost": ["docs.test"] })).0;
    assert_has(world.fetch(PAGE), "The web is closed until the user has mended ~/.pi/chalin/config.json");
    assert!(world.requested().is_empty());
}
