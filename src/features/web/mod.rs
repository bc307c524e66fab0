//! Searches and pages for agents: judged by host and address, cached, logged, and marked as untrusted.
//!
//! This module knows nothing of steps or memory. `WebResult` says whether it holds text from the web.

mod address;
pub mod audit;
pub mod bundle;
pub mod cache;
mod egress;
pub mod failure;
mod health;
mod html;
mod page;
pub mod request;
mod result;
mod result_pages;
mod rules;
mod search;
pub mod settings;
pub(crate) mod surface;
mod transport;

use futures::future::join_all;
use serde_json::Value;

use self::audit::{Log, Outcome};
use self::bundle::{Bundle, Caching, State};
pub use self::egress::{Egress, GivenAddresses};
use self::failure::Failure;
use self::request::{Freshness, MAX_URLS, Request, Subject};
pub use self::request::{TOOL, spec};
pub use self::result::WebResult;
use self::rules::Rules;
pub use self::rules::host_problems;
use self::settings::WebConfig;
use crate::base::url::{self, Url};
use crate::base::{text, time};
use crate::features::guard::secrets::MASK;
use crate::host::Host;
use crate::kernel::layout::Layout;

/// For this long, a call with an offset reads the cached copy, so that the parts of a page fit together.
const CONTINUATION_MS: u64 = 3_600_000;

pub struct Web<'a> {
    pub host: &'a Host,
    pub layout: &'a Layout,
    pub config: &'a WebConfig,
    pub is_offline: bool,
    /// The limits on a step's requests. The user and the primary agent have none.
    pub egress: Option<Egress<'a>>,
}

/// What the searches or pages of one call share.
struct Visit<'a> {
    log: Log<'a>,
    rules: Rules,
    freshness: Freshness,
    is_continuation: bool,
    /// pi-chalin's bundle of all the call's pages.
    joint: Option<Bundle>,
}

struct Served {
    bundle: Bundle,
    /// Whether it is an old copy, served because the request failed.
    is_fallback: bool,
    /// Warnings about this use of the bundle, which are not stored with it.
    notes: Vec<String>,
}

impl Web<'_> {
    /// `who` is for the log.
    pub async fn call_tool(&self, arguments: &Value, who: &str) -> WebResult {
        self.answer(arguments, who).await.unwrap_or_else(|failure| WebResult::of_failure(&failure))
    }

    async fn answer(&self, arguments: &Value, who: &str) -> Result<WebResult, Failure> {
        let log = self.open_log(who).await?;
        let request = Request::read(arguments).inspect_err(|failure| {
            log.begin("call", &arguments.to_string()).end(Outcome::Refused, &failure.to_string());
        })?;
        if let Some(egress) = self.egress {
            // Neither the log nor the answer may quote it.
            let refused = |failure: &Failure| log.begin("call", MASK).end(Outcome::Refused, &failure.to_string());
            egress.check_secrets(self.host, self.layout, &request).await.inspect_err(refused)?;
        }
        let mut urls = request.urls();
        for surplus in urls.split_off(urls.len().min(MAX_URLS)) {
            log.begin("fetch", &surplus).end(Outcome::Refused, "the call has too many URLs");
        }
        // pi-chalin keeps the pages of a call in one bundle, and has fragments in its keys.
        let has_other_key = urls.len() > 1 || urls.iter().any(|url| url.contains('#'));
        let joint = if has_other_key { self.load(&request::key_of_pages(&urls)).await } else { None };
        let visit = Visit {
            log,
            rules: self.rules(),
            freshness: request.freshness,
            is_continuation: request.offset() > 0,
            joint: joint.and_then(Result::ok),
        };
        let subjects = request.subjects();
        let mut results = join_all(subjects.iter().map(|subject| self.serve(subject, &visit))).await;
        if let ([Subject::Search(search)], [Ok(served)]) = (&subjects[..], &mut results[..]) {
            self.read_result_pages(search, served, &visit).await;
        }
        Ok(WebResult::new(&request, subjects.iter().zip(results).collect(), self.host.now()))
    }

    /// Asks again for what one of `keys` holds. If that fails, the bundle stays.
    pub async fn refresh(&self, key: &str, who: &str) -> Result<(), String> {
        let bundle = self.load(key).await.ok_or("it is gone")?.map_err(|why| why.to_string())?;
        let log = self.open_log(who).await.map_err(|failure| failure.to_string())?;
        let rules = self.rules();
        let visit = Visit { log, rules, freshness: Freshness::PreferFresh, is_continuation: false, joint: None };
        let subjects = bundle.subjects(key);
        if subjects.is_empty() {
            return Err("it does not say what was asked".into());
        }
        for subject in &subjects {
            let served = self.serve(subject, &visit).await.map_err(|failure| failure.to_string())?;
            match served.outcome() {
                Outcome::Fetched => {}
                Outcome::NoResults => return Err("the search now finds nothing".into()),
                _ => return Err(served.notes.join(" ")),
            }
        }
        // Each of its pages now has a bundle of its own.
        if subjects.iter().all(|subject| subject.key() != key) { self.drop_bundle(key).await } else { Ok(()) }
    }

    async fn serve(&self, subject: &Subject, visit: &Visit<'_>) -> Result<Served, Failure> {
        let entry = visit.log.begin(if subject.is_search() { "search" } else { "fetch" }, subject.text());
        let mut result = Box::pin(self.obtain(subject, visit)).await;
        match &mut result {
            Ok(served) => {
                served.drop_denied_sources(&visit.rules);
                self.egress.inspect(|egress| egress.learn(subject, &served.bundle));
                let led_to = served.bundle.hops.iter().skip(1).map(|hop| format!("Redirected to {}", hop.url));
                let detail: Vec<String> = served.notes.iter().cloned().chain(led_to).collect();
                entry.end(served.outcome(), &detail.join(" "));
            }
            Err(failure) => entry.end(failure.outcome(), &failure.cause()),
        }
        result
    }

    async fn obtain(&self, subject: &Subject, visit: &Visit<'_>) -> Result<Served, Failure> {
        subject.check()?;
        let url = if subject.is_search() { None } else { Some(transport::requestable(Url::read(subject.text()))?) };
        url.iter().try_for_each(|url| visit.rules.check(url, &[]))?;
        let stored = self.load(&subject.key()).await;
        let obstacle = stored.as_ref().and_then(|stored| stored.as_ref().err().copied());
        let copy = stored.and_then(Result::ok).or_else(|| visit.joint.clone()?.narrowed_to(subject.text()));
        // A page that the rules would not let in now is asked for again, and judged on its way.
        let copy = copy.filter(|copy| subject.is_search() || may_be_kept(copy, &visit.rules));
        if let Some(copy) = copy.as_ref().filter(|copy| visit.is_content_with(copy, self.host.now())) {
            return Ok(Served::from_cache(copy.clone(), None));
        }

        if let (Some(egress), Some(url), false) = (self.egress, &url, self.is_offline) {
            egress.check_address(self.host, self.layout, subject.text(), url).await?;
        }
        let fetched = match (subject, url) {
            _ if self.is_offline && copy.is_none() => Err(Failure::Offline("it has no copy")),
            _ if self.is_offline => Err(Failure::Offline("nothing fresh can be had")),
            (Subject::Search(search), _) => self.search(search, &visit.rules).await,
            (Subject::Page(_), url) => self.fetch(url.ok_or(Failure::BadUrl)?, &visit.rules).await,
        };
        let bundle = match (fetched, copy) {
            (Ok(bundle), _) => self.stamp(bundle, subject, visit.freshness),
            (Err(failure), Some(copy))
                if visit.freshness != Freshness::MustBeFresh && failure.outcome() != Outcome::Refused =>
            {
                return Ok(Served::from_cache(copy, Some(format!("It was not fetched again: {failure}."))));
            }
            (Err(failure), _) => return Err(failure),
        };
        let problem = match obstacle {
            Some(why) => Some(format!("The file {} is in the way: {why}.", bundle.cache.key)),
            None if bundle.sources.is_empty() => None,
            None => self.store(&bundle).await.err(),
        };
        let notes = problem.map(|why| format!("It was not cached. {why}")).into_iter().collect();
        Ok(Served { bundle, is_fallback: false, notes })
    }

    fn stamp(&self, mut bundle: Bundle, subject: &Subject, freshness: Freshness) -> Bundle {
        match subject {
            Subject::Search(search) => bundle.query.clone_from(&search.query),
            Subject::Page(url) => bundle.urls.push(url::without_fragment(url).into()),
        }
        let ttl_ms = if freshness == Freshness::MustBeFresh { 0 } else { subject.ttl_ms() };
        bundle.cache = Caching { hit: false, key: subject.key(), ttl_ms };
        bundle.observed_at = time::timestamp(self.host.now());
        bundle.summary = text::count(bundle.sources.len(), "source");
        bundle
    }
}

fn may_be_kept(page: &Bundle, rules: &Rules) -> bool {
    page.hops.iter().all(|hop| hop.check(rules).is_ok())
        && page.sources.iter().filter_map(|source| Url::read(&source.url)).all(|url| rules.check(&url, &[]).is_ok())
}

impl Visit<'_> {
    fn is_content_with(&self, copy: &Bundle, now: u64) -> bool {
        (self.freshness == Freshness::CacheOk && copy.state(now) == State::Fresh)
            || (self.is_continuation && copy.age_ms(now).is_some_and(|age| age < CONTINUATION_MS))
    }
}

impl Served {
    fn from_cache(mut bundle: Bundle, why: Option<String>) -> Self {
        bundle.cache.hit = true;
        // pi-chalin's warnings may quote a server, and warnings are shown outside the tags for untrusted text.
        bundle.warnings.retain(|_| bundle.version > 0);
        Self { bundle, is_fallback: why.is_some(), notes: why.into_iter().collect() }
    }

    fn drop_denied_sources(&mut self, rules: &Rules) {
        let before = self.bundle.sources.len();
        self.bundle.sources.retain(|source| Url::read(&source.url).is_none_or(|url| !rules.denies(&url)));
        let dropped = before - self.bundle.sources.len();
        self.notes.extend((dropped > 0).then(|| format!("web.denyHosts hides {}.", text::count(dropped, "source"))));
    }

    fn outcome(&self) -> Outcome {
        match self.bundle.cache.hit {
            _ if self.is_fallback => Outcome::Stale,
            true => Outcome::Cached,
            false if self.bundle.sources.is_empty() => Outcome::NoResults,
            false => Outcome::Fetched,
        }
    }
}
