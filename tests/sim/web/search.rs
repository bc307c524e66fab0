//! Searching with Exa and SearXNG.

use serde_json::{Value, json};

use super::sites::*;
use crate::harness::script::with;
use crate::harness::world::assert_has;

#[test]
fn exa_answers_in_json_or_in_events() {
    let events = format!(
        ": ping\r\n\r\nevent: message\r\ndata: {{\"method\":\"notifications/progress\"}}\r\n\r\nevent: message\r\ndata: {}\r\n\r\n",
        exa_says(EXA_TEXT)
    );
    for body in [format!("{:#}", exa_says(EXA_TEXT)), events] {
        let (mut world, net) = online(json!({}));
        net.answers(EXA, 200, json!({}), body);
        let result = world.web(json!({ "query": "rust wasm" }));
        let sources = json!([
            { "title": "One", "url": "https://one.test/a", "content": "First.\nTitle: not a result" },
            { "title": "Two", "url": "https://two.test/b", "content": "Second." },
        ]);
        assert_eq!(result.details()["sources"], sources);
        assert_eq!(
            result.details()["cache"],
            json!({ "hit": false, "key": "search-ddc4ff8f377960bd4bf653af", "ttlMs": 6 * HOUR })
        );
        let sent: Value = serde_json::from_str(world.inputs("web.request")[0]["body"].as_str().unwrap()).unwrap();
        assert_eq!(sent["params"]["arguments"], json!({ "query": "rust wasm", "numResults": 5 }));
    }
}

#[test]
fn depth_and_freshness_read_the_pages_that_were_found() {
    let (mut world, net) = online(json!({}));
    let filler = "<p>Something else entirely.".repeat(2_000);
    net.page("https://one.test/a", &format!("{filler}<p>Rust builds wasm today."));
    let mut search = |more: Value| {
        let result = world.web(with(more, "query", "rust wasm"));
        let contents = [0, 1].map(|at| result.details()["sources"][at]["content"].as_str().unwrap().trim().to_owned());
        (contents, result.text().to_owned())
    };
    for more in [json!({ "depth": "content" }), json!({ "freshness": "prefer-fresh" })] {
        let (contents, told) = search(more);
        assert_eq!(contents, ["…\nRust builds wasm today.", "Second."]);
        assert_has(&told, "the search service's excerpt, which may be old: 2.");
    }
    net.page("https://one.test/a", "<p>Newer.");
    assert_has(&search(json!({ "depth": "content" })).0[0], "today");
    assert_eq!(search(json!({ "freshness": "must-be-fresh" })).0, ["Newer.", ""]);
}

#[test]
fn a_search_that_fails_is_never_one_without_results() {
    let failed = |text| json!({ "result": { "isError": true, "content": [{ "type": "text", "text": text }] } });
    for (status, body, outcome, told) in [
        (200, exa_says("No search results found. Please try a different query."), "no-results", "found no results"),
        (429, json!({}), "rate-limited", "Exa is limiting requests. Try again in 30s."),
        (200, exa_says("You've hit Exa's free MCP rate limit."), "rate-limited", "EXA_API_KEY raises the limit"),
        (200, failed("Search error (429): slow down"), "rate-limited", "Exa is limiting requests."),
        (200, failed("Search error (500): broken"), "failed", "\">\nSearch error (500): broken\n</web-text"),
        (200, json!({ "error": { "code": -32602, "message": "Bad tool" } }), "failed", "Bad tool"),
        (200, exa_says(""), "failed", "in a form that Chalin does not know"),
        (401, json!({}), "failed", "Check EXA_API_KEY"),
        (503, json!({}), "failed", "Exa answered with status 503."),
    ] {
        let (mut world, net) = online(json!({}));
        net.answers(EXA, status, json!({ "retry-after": "30" }), body.to_string());
        let result = world.web(json!({ "query": "q" }));
        assert_has(result.text(), told);
        assert_eq!(
            (world.audit("outcome"), &result.0["isError"]),
            (vec![outcome.into()], &json!(outcome != "no-results"))
        );
        assert_eq!(world.files_in("cache/webfetch"), []);
    }
}

#[test]
fn the_key_and_the_trust_in_a_service_end_at_its_origin() {
    let (mut world, net) = online(json!({}));
    net.redirects(EXA, "https://exa.test/v2")
        .redirects("https://exa.test/v2", "https://other.test/")
        .redirects("https://other.test/", "https://exa.test/v3")
        .redirects("https://exa.test/v3", "http://wiki.corp/");
    assert_has(world.web(json!({ "query": "q" })).text(), "wiki.corp is at a private address");
    let keys: Value = world.inputs("web.request").iter().map(|it| it["secretHeaders"]["x-api-key"].clone()).collect();
    assert_eq!(keys, json!(["EXA_API_KEY", "EXA_API_KEY", null, null]));
}

#[test]
fn a_searxng_instance_may_be_private_and_its_failures_are_told() {
    let (mut world, net) = online(json!({ "searxngUrl": "http://search.corp/" }));
    let mut search = |status, body: Value| {
        net.answers("http://search.corp/search?q=a%26%C3%A9&format=json", status, json!({}), body.to_string());
        world.web(json!({ "query": "a&é", "maxSources": 1 }))
    };
    assert_has(search(403, json!({})).text(), "must list json under search.formats");
    assert_has(
        search(200, json!({ "results": [], "unresponsive_engines": [["brave", "timeout"]] })).text(),
        "failed: SearXNG reported",
    );
    assert_has(search(200, json!({ "results": [], "unresponsive_engines": [] })).text(), "found no results");
    let results = json!([{ "title": "A", "url": "https://a.test/", "content": null }, { "url": "https://b.test/" }]);
    let found = search(200, json!({ "results": results }));
    assert_eq!(found.details()["sources"], json!([{ "title": "A", "url": "https://a.test/", "content": "" }]));
}
