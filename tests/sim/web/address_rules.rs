//! Which addresses may be requested.

use serde_json::{Value, json};

use super::sites::*;
use crate::harness::world::{World, assert_has};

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

/// Behind a proxy, on a machine whose resolver knows only these names.
fn proxied(web: Value, known: Value) -> (World, Net) {
    let (mut world, net) = online(web);
    world.variables = json!({ "HTTPS_PROXY": "set", "NO_PROXY": "docs.test" });
    let mut sites = world.services;
    world.services = Box::new(move |port, input| match port {
        "web.lookUp" => Some((0, known.get(input["name"].as_str()?).cloned().ok_or(("failed", "ENOTFOUND".into())))),
        _ => sites(port, input),
    });
    (world, net)
}

#[test]
fn behind_a_proxy_a_public_name_need_not_resolve_but_must_not_resolve_inside() {
    let known = json!({ "example.com": ["10.0.0.7"], "docs.test": ["8.8.8.8"] });
    let (mut world, net) = proxied(json!({}), known);
    for url in ["https://www.example.com/", "https://example.org/", "https://example.xn--p1ai/"] {
        net.page(url, "Through.");
        assert_has(world.fetch(url), "Through.");
    }
    assert_has(world.fetch("https://example.com/"), "was refused");
    world.fetch(PAGE);
    let proxies: Value = world.inputs("web.request").iter().map(|it| it["proxyVariable"].clone()).collect();
    assert_eq!(proxies, json!(["HTTPS_PROXY", "HTTPS_PROXY", "HTTPS_PROXY", null]));
}

#[test]
fn behind_a_proxy_an_intranets_name_needs_to_be_allowed() {
    let known = json!({ "example.com": ["8.8.8.8"] });
    let names = "wiki dev wiki.internal nas.local nas.lan wiki.corp. nas.home.arpa wiki.acme wiki.hq.example.com";
    for name in names.split(' ') {
        let (url, host) = (format!("https://{name}/"), name.trim_end_matches('.'));
        let (mut world, net) = proxied(json!({}), known.clone());
        net.redirects("https://example.org/", &url);
        for url in [&url, "https://example.org/"] {
            assert_has(world.fetch(url), &format!("was refused: {host} is not a public name"));
        }
        assert_eq!(world.requested(), ["https://example.org/"]);
    }
    let (mut world, net) = proxied(json!({ "allowHosts": ["wiki", "*.example.com"] }), known);
    for url in ["https://wiki/", "https://wiki.hq.example.com/"] {
        net.page(url, "Inside.");
        assert_has(world.fetch(url), "Inside.");
    }
    assert_has(configured(world, json!({})).fetch("https://wiki/"), "was refused");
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
