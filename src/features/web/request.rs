//! The tool's parameters, and the searches and pages that they ask for.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::transport::MAX_URL_BYTES;
use super::{Failure, url};
use crate::base::json;
use crate::base::{sha256, text};
use crate::host::tools::ToolSpec;
use crate::kernel::context::redact;
use crate::named_enum;

pub const TOOL: &str = "chalin_web_search";
pub const MAX_SOURCES: usize = 10;
pub const MAX_URLS: usize = 5;
const MAX_QUERY_BYTES: usize = 1_000;
const HOUR_MS: u64 = 3_600_000;

named_enum! {
    pub enum Depth { Snippets = "snippets", Content = "content" }
}

named_enum! {
    pub enum Freshness { CacheOk = "cache-ok", PreferFresh = "prefer-fresh", MustBeFresh = "must-be-fresh" }
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    query: String,
    url: String,
    urls: Vec<String>,
    /// Most search results, 1 to 10
    max_sources: f64,
    /// content reads each result's page
    pub depth: Depth,
    pub freshness: Freshness,
    /// Where to go on in a page that was cut
    offset: f64,
}

pub struct Search {
    pub query: String,
    pub max_sources: usize,
    pub depth: Depth,
}

/// What one bundle answers.
pub enum Subject {
    Search(Search),
    Page(String),
}

pub fn spec() -> ToolSpec {
    ToolSpec::taking::<Request>(TOOL, "Search the web (query), or read pages (url, urls).")
}

impl Depth {
    /// What all the sources of one call share.
    pub fn bytes(self, is_search: bool) -> usize {
        match (self, is_search) {
            (Self::Snippets, true) => 6_000,
            (Self::Snippets, false) => 16_000,
            (Self::Content, _) => 32_000,
        }
    }
}

impl Default for Request {
    fn default() -> Self {
        Self {
            query: String::new(),
            url: String::new(),
            urls: Vec::new(),
            max_sources: 5.0,
            depth: Depth::Snippets,
            freshness: Freshness::CacheOk,
            offset: 0.0,
        }
    }
}

impl Request {
    pub fn read(arguments: &Value) -> Result<Self, Failure> {
        let request: Self = json::read(arguments).map_err(|it| Failure::BadRequest(it.to_string()))?;
        let is_empty = request.query.trim().is_empty() && request.urls().is_empty();
        if is_empty { Err(Failure::BadRequest("give a query or a url".into())) } else { Ok(request) }
    }

    pub fn urls(&self) -> Vec<String> {
        let mut urls = Vec::new();
        for url in self.urls.iter().chain([&self.url]).map(|url| url.trim().to_owned()) {
            if !url.is_empty() && !urls.contains(&url) {
                urls.push(url);
            }
        }
        urls
    }

    pub fn subjects(&self) -> Vec<Subject> {
        let pages: Vec<Subject> = self.urls().into_iter().take(MAX_URLS).map(Subject::Page).collect();
        let max_sources = (self.max_sources as usize).clamp(1, MAX_SOURCES);
        let search = Search { query: self.query.trim().into(), max_sources, depth: self.depth };
        if pages.is_empty() { vec![Subject::Search(search)] } else { pages }
    }

    /// In bytes of a page's text.
    pub fn offset(&self) -> usize {
        if self.urls().is_empty() { 0 } else { self.offset as usize }
    }
}

impl Subject {
    pub fn text(&self) -> &str {
        match self {
            Self::Search(search) => &search.query,
            Self::Page(url) => url,
        }
    }

    pub fn is_search(&self) -> bool {
        matches!(self, Self::Search(_))
    }

    pub fn check(&self) -> Result<(), Failure> {
        let longest = if self.is_search() { MAX_QUERY_BYTES } else { MAX_URL_BYTES };
        match self.text() {
            text if holds_secret(text) => Err(Failure::Secret),
            text if text.len() > longest => Err(Failure::BadRequest(format!("it is longer than {longest} bytes"))),
            _ => Ok(()),
        }
    }

    pub fn key(&self) -> String {
        match self {
            Self::Search(Search { query, max_sources, depth }) => {
                key("search", &json!({ "query": query, "maxSources": max_sources, "depth": depth }))
            }
            Self::Page(url) => key_of_pages(&[url::without_fragment(url).into()]),
        }
    }

    pub fn ttl_ms(&self) -> u64 {
        HOUR_MS * if self.is_search() { 6 } else { 24 }
    }
}

pub fn key_of_pages(urls: &[String]) -> String {
    key("fetch", &json!({ "urls": urls }))
}

fn key(kind: &str, request: &Value) -> String {
    format!("{kind}-{}", &sha256(&request.to_string())[..24])
}

/// A secret also counts if it is percent-encoded, or split by characters that a URL parser drops.
fn holds_secret(text: &str) -> bool {
    [text, &plain(text)].into_iter().any(|text| redact::text(text) != text)
}

fn plain(text: &str) -> String {
    url::decode(&text.replace(['\t', '\n', '\r'], ""))
}

/// A query or a URL as messages and the log have it.
pub fn shown(text: &str) -> String {
    const MAX_CHARS: usize = 500;
    let redacted = redact::text(text);
    let safe = if holds_secret(&redacted) { redact::text(&plain(&redacted)).into_owned() } else { redacted.into() };
    text::one_line(&safe, MAX_CHARS)
}
