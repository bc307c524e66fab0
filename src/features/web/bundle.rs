//! What one search or page gave, in pi-chalin's format.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::request::{Depth, MAX_SOURCES, Search, Subject};
use super::transport::Hop;
use crate::base::text;
use crate::named_enum;

pub const VERSION: u64 = 1;

named_enum! {
    pub enum State { Fresh = "fresh", Stale = "stale", NoTtl = "no-ttl" }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bundle {
    /// Bundles that pi-chalin wrote lack this field.
    pub version: u64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub query: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    pub provider: String,
    pub observed_at: String,
    pub cache: Caching,
    pub sources: Vec<Source>,
    pub summary: String,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hops: Vec<Hop>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Caching {
    pub hit: bool,
    pub key: String,
    pub ttl_ms: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    pub title: String,
    pub url: String,
    pub content: String,
}

impl Bundle {
    pub fn of(provider: &str, sources: Vec<Source>) -> Self {
        Self { version: VERSION, provider: provider.into(), sources, ..Self::default() }
    }

    /// Nothing if its time cannot be read, or is still to come.
    pub fn age_ms(&self, now: u64) -> Option<u64> {
        let observed = humantime::parse_rfc3339(&self.observed_at).ok()?.duration_since(UNIX_EPOCH).ok()?;
        now.checked_sub(observed.as_millis() as u64)
    }

    pub fn age(&self, now: u64) -> String {
        match self.age_ms(now) {
            None => "at an unknown time".into(),
            Some(..1000) => "just now".into(),
            Some(ms) => format!("{} ago", text::duration(ms)),
        }
    }

    pub fn state(&self, now: u64) -> State {
        match self.cache.ttl_ms {
            0 => State::NoTtl,
            ttl_ms if self.age_ms(now).is_some_and(|age| age < ttl_ms) => State::Fresh,
            _ => State::Stale,
        }
    }

    /// What was asked for. Of a search only the query is stored, so the rest is found from the key.
    pub fn subjects(&self, key: &str) -> Vec<Subject> {
        let search = |max_sources, depth| Subject::Search(Search { query: self.query.clone(), max_sources, depth });
        let searches = (1..=MAX_SOURCES).flat_map(|most| Depth::ALL.iter().map(move |&depth| search(most, depth)));
        searches.filter(|search| search.key() == key).chain(self.urls.iter().cloned().map(Subject::Page)).collect()
    }

    /// One page out of a bundle of several, as pi-chalin stores them.
    pub fn narrowed_to(mut self, url: &str) -> Option<Self> {
        self.sources.retain(|source| source.url.trim_end_matches('/') == url.trim_end_matches('/'));
        (!self.sources.is_empty()).then_some(self)
    }
}
