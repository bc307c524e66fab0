//! One request and its redirects. Each hop is judged, looked up, judged again by its addresses, and
//! sent to those very addresses, so no second look-up can lead elsewhere.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::rules::{self, Forbidden, NO_PROXY_VARIABLES, PROXY_VARIABLES, Rules};
use super::{Failure, Web, address};
use crate::base::text;
use crate::base::url::Url;
use crate::host::session::Variables;
use crate::host::web::{LookUp, WebRequest};
use crate::kernel::context::redact;

const MAX_REDIRECTS: usize = 5;
const MAX_BODY_MB: usize = 5;
pub const MAX_URL_BYTES: usize = 4096;
/// Behind a proxy there may be no resolver that answers.
const LOOK_UP_BEHIND_PROXY_MS: u64 = 3_000;
const USER_AGENT: &str = concat!("Mozilla/5.0 (compatible; Chalin/", env!("CARGO_PKG_VERSION"), ")");

/// What to send to a URL.
#[derive(Default)]
pub struct RequestOptions {
    pub accept: &'static str,
    pub json: Option<String>,
    /// Whether the user's settings name its server, which may then be anywhere.
    pub is_configured: bool,
    /// A header and its environment variable, for the first origin only.
    pub key: Option<(&'static str, &'static str)>,
}

/// Kept with a page, so that later rules can judge the way that it came.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hop {
    pub url: String,
    pub addresses: Vec<String>,
}

pub struct Reply {
    pub url: Url,
    pub hops: Vec<Hop>,
    pub status: u16,
    headers: BTreeMap<String, String>,
    /// In base64. Nothing if it was too large.
    pub body: Option<String>,
}

impl Hop {
    pub fn check(&self, rules: &Rules) -> Result<(), Failure> {
        let addresses: Vec<IpAddr> = self.addresses.iter().filter_map(|text| address::parse(text)).collect();
        let url = Url::read(&self.url).ok_or(Failure::BadUrl)?;
        if addresses.is_empty() {
            rules.check_unresolved(&url)?;
        }
        Ok(rules.check(&url, &addresses)?)
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn bytes(&self) -> Result<Vec<u8>, Failure> {
        let bytes = self.body.as_ref().and_then(|body| BASE64_STANDARD.decode(body).ok());
        bytes.ok_or_else(|| Failure::Failed(format!("it is larger than {MAX_BODY_MB} MB")))
    }

    pub fn check_status(&self, server: &str) -> Result<(), Failure> {
        match self.status {
            200..300 => Ok(()),
            429 => {
                let seconds = self.header("retry-after").parse::<u32>();
                let when = seconds.map_or("later".into(), |it| format!("in {}", text::duration(u64::from(it) * 1000)));
                Err(Failure::RateLimited(server.into(), format!("Try again {when}")))
            }
            status => Err(Failure::Failed(format!("{server} answered with status {status}"))),
        }
    }
}

/// The URL, if it is one that may be requested.
pub fn requestable(url: Option<Url>) -> Result<Url, Failure> {
    url.filter(|url| url.text.len() <= MAX_URL_BYTES).ok_or(Failure::BadUrl)
}

impl Web<'_> {
    pub(super) fn rules(&self) -> Rules {
        Rules::new(&self.config.allow_hosts, &self.config.deny_hosts)
    }

    pub(super) async fn send(&self, url: Url, options: RequestOptions, rules: &Rules) -> Result<Reply, Failure> {
        let limit_ms = self.config.timeout_ms;
        let reply = self.host.before(Some(self.host.working_time() + limit_ms), self.follow(url, options, rules)).await;
        reply.unwrap_or_else(|| Err(Failure::Failed(format!("it took longer than {}", text::duration(limit_ms)))))
    }

    async fn follow(&self, mut url: Url, mut options: RequestOptions, rules: &Rules) -> Result<Reply, Failure> {
        let variables = Variables { names: NO_PROXY_VARIABLES.into(), secrets: PROXY_VARIABLES.into() };
        let variables = self.host.request(variables).await?;
        let mut hops = Vec::new();
        while hops.len() <= MAX_REDIRECTS {
            let proxy_variable = rules::proxy_variable(&url, &variables);
            let addresses = self.approve(&url, (!options.is_configured).then_some(rules), proxy_variable).await?;
            hops.push(Hop { url: redact::text(&url.text).into(), addresses: addresses.clone() });
            let content_type = options.json.as_ref().map(|_| ("content-type", "application/json"));
            let headers = [("accept", options.accept), ("accept-language", "en, *;q=0.5"), ("user-agent", USER_AGENT)];
            let request = WebRequest {
                url: url.text.clone(),
                body: options.json.clone(),
                headers: headers.into_iter().chain(content_type).collect(),
                secret_headers: options.key.into_iter().collect(),
                addresses,
                proxy_variable,
                max_bytes: MAX_BODY_MB << 20,
            };
            let response = self.host.request(request).await.map_err(|error| {
                let way = proxy_variable.map(|name| format!(" through the proxy in {name}")).unwrap_or_default();
                described(error.into(), format!("the connection to {}{way} failed", url.host))
            })?;
            let (301..=303 | 307 | 308, Some(location)) = (response.status, response.headers.get("location")) else {
                return Ok(Reply {
                    url,
                    hops,
                    status: response.status,
                    headers: response.headers,
                    body: response.body,
                });
            };
            let next = requestable(url.join(location))?;
            if !next.has_origin_of(&url) {
                options.is_configured = false;
                options.key = None;
            }
            // Only 307 and 308 repeat a POST.
            if response.status < 307 {
                options.json = None;
            }
            url = next;
        }
        Err(Failure::Failed(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    /// The addresses that may be connected to. A name that is refused as it stands is not even looked up.
    async fn approve(&self, url: &Url, rules: Option<&Rules>, proxy: Option<&str>) -> Result<Vec<String>, Failure> {
        if url.has_login && rules.is_some() {
            return Err(Failure::BadUrl);
        }
        let check = |addresses: &[IpAddr]| rules.map_or(Ok(()), |rules| rules.check(url, addresses));
        check(&[])?;
        if url.address().is_some() {
            return Ok(vec![url.host.clone()]);
        }
        let lookup = self.host.request(LookUp { name: url.host.clone() });
        let mut found = match proxy {
            Some(_) => {
                let answer = self.host.unless_idle(lookup, LOOK_UP_BEHIND_PROXY_MS).await;
                let was_answered = answer.is_some();
                let found = answer.and_then(Result::ok).unwrap_or_default();
                if let Some(rules) = rules.filter(|rules| found.is_empty() && !rules.allows_by_name(url)) {
                    rules.check_unresolved(url)?;
                    if was_answered && self.has_public_domain(&url.host).await {
                        return Err(Forbidden::NotPublicName(url.host.clone()).into());
                    }
                }
                found
            }
            None => lookup.await.map_err(|error| described(error.into(), format!("{} was not found", url.host)))?,
        };
        found.retain(|text| address::parse(text).is_some());
        check(&found.iter().filter_map(|text| address::parse(text)).collect::<Vec<_>>())?;
        Ok(found)
    }

    /// Whether the name's domain, such as `a.com` or `a.co.uk`, resolves to public addresses. Then this machine
    /// sees the internet's names, and one that only the proxy can find is an intranet's.
    async fn has_public_domain(&self, name: &str) -> bool {
        for (dot, _) in name.rmatch_indices('.').skip(1).take(2) {
            let lookup = self.host.request(LookUp { name: name[dot + 1..].into() });
            let Some(answer) = self.host.unless_idle(lookup, LOOK_UP_BEHIND_PROXY_MS).await else { return false };
            let found: Vec<IpAddr> = answer.iter().flatten().filter_map(|text| address::parse(text)).collect();
            if !found.is_empty() {
                return found.into_iter().all(|it| address::inside(it).is_none());
            }
        }
        false
    }
}

fn described(failure: Failure, what: String) -> Failure {
    let Failure::Failed(cause) = failure else { return failure };
    Failure::Failed(format!("{what} ({})", text::one_line(&cause, 100)))
}
