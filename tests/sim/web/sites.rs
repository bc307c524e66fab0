//! Sites and search services in memory, and a world that reaches them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chalin::base::{sha256, time};
use serde_json::{Value, json};

use crate::harness::script::with;
use crate::harness::world::{Outcome, PRIVATE, World};

pub const TOOL: &str = "chalin_web_search";
pub const EXA: &str = "https://exa.test/mcp";
pub const PAGE: &str = "https://docs.test/guide";
pub const CACHE: &str = ".pi-chalin/cache/webfetch";
pub const HOUR: u64 = 3_600_000;
pub const SECRET: &str = "sk-test-1234567890abcdef";
pub const EXA_TEXT: &str = "Title: One\nURL: https://one.test/a\nPublished: N/A\nHighlights:\nFirst.\nTitle: not a result\n\n---\n\n\
                        Title: Two\nAuthor: X\nURL: https://two.test/b\nText: Second.\n---";

/// The responses by URL, each with its delay. Every other connection is refused.
#[derive(Clone, Default)]
pub struct Net(Rc<RefCell<BTreeMap<String, (u64, Value)>>>);

impl Net {
    pub fn answers(&self, url: &str, status: u16, headers: Value, body: impl AsRef<[u8]>) -> &Self {
        let response = json!({ "status": status, "headers": headers, "body": BASE64_STANDARD.encode(body) });
        self.0.borrow_mut().insert(url.into(), (50, response));
        self
    }

    pub fn page(&self, url: &str, html: &str) -> &Self {
        self.answers(url, 200, json!({ "content-type": "text/html" }), html)
    }

    pub fn redirects(&self, url: &str, to: &str) -> &Self {
        self.answers(url, 307, json!({ "location": to }), "")
    }

    pub fn exa(&self, answer: Value) -> &Self {
        self.answers(EXA, 200, json!({}), answer.to_string())
    }

    pub fn delays(&self, url: &str, ms: u64) {
        self.0.borrow_mut().get_mut(url).unwrap().0 = ms;
    }

    pub fn goes_down(&self) {
        self.0.borrow_mut().clear();
    }

    pub fn around(&self, mut world: World) -> World {
        let net = self.clone();
        world.services = Box::new(move |port, input| {
            let field = |name: &str| input[name].as_str().unwrap_or_default();
            let value = match port {
                "web.lookUp" if field("name").ends_with(".corp") => json!(["10.0.0.7"]),
                "web.lookUp" if field("name").ends_with(".invalid") => {
                    return Some((0, Err(("failed", "ENOTFOUND".into()))));
                }
                "web.lookUp" => json!(["8.8.8.8"]),
                "web.request" => {
                    let found = net.0.borrow().get(field("url")).cloned();
                    return Some(found.map_or((0, Err(("failed", "ECONNREFUSED".into()))), |(ms, it)| (ms, Ok(it))));
                }
                _ => return None,
            };
            Some((0, Ok(value)))
        });
        world
    }
}

pub fn configured(world: World, web: Value) -> World {
    world.user_config(json!({ "web": with(web, "exaUrl", EXA) }))
}

pub fn online(web: Value) -> (World, Net) {
    let net = Net::default();
    net.page(PAGE, "<title>Guide</title><h1>Start</h1><p>Old text.").exa(exa_says(EXA_TEXT));
    (net.around(configured(World::new(), web)), net)
}

pub fn exa_says(text: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "result": { "content": [{ "type": "text", "text": text }] } })
}

pub fn bundle_file(urls: &[&str]) -> String {
    format!("{CACHE}/fetch-{}.json", &sha256(&json!({ "urls": urls }).to_string())[..24])
}

pub fn own_bundle_file(urls: &[&str]) -> String {
    bundle_file(urls).replace(".pi-chalin", PRIVATE)
}

/// As pi-chalin stores it, an hour before the world begins.
pub fn old_bundle(urls: &[&str]) -> Value {
    let sources: Value =
        urls.iter().map(|url| json!({ "title": "T", "url": url, "content": format!("Stored {url}") })).collect();
    json!({
        "urls": urls, "provider": "exa-mcp", "observedAt": time::timestamp(1_800_000_000_000 - HOUR),
        "cache": { "hit": false, "key": "k", "ttlMs": 24 * HOUR }, "sources": sources, "summary": "", "warnings": [],
    })
}

impl World {
    pub fn web(&mut self, arguments: Value) -> Outcome {
        Outcome(self.call("tool", json!({ "name": TOOL, "arguments": arguments })))
    }

    pub fn fetch(&mut self, url: &str) -> String {
        self.web(json!({ "url": url })).text().into()
    }

    pub fn requested(&self) -> Vec<&str> {
        self.inputs("web.request").into_iter().map(|input| input["url"].as_str().unwrap()).collect()
    }

    pub fn files_in(&self, folder: &str) -> Vec<(&str, &str)> {
        let folder = format!("{PRIVATE}/{folder}/");
        let files =
            self.disk.files.iter().filter_map(|(file, text)| Some((file.strip_prefix(&folder)?, text.as_str())));
        files.filter(|(name, _)| !name.starts_with('.')).collect()
    }

    pub fn audit(&self, field: &str) -> Vec<String> {
        let lines = self.files_in("web").into_iter().flat_map(|(_, text)| text.lines());
        lines.map(|line| serde_json::from_str::<Value>(line).unwrap()[field].as_str().unwrap().into()).collect()
    }

    pub fn status_of_new_memory(&mut self, content: &str) -> Value {
        let write =
            json!({ "name": "chalin_memory_write", "arguments": { "category": "project-fact", "content": content } });
        self.call("tool", write)["details"]["record"]["status"].clone()
    }
}
