//! Engram's HTTP API, in both of its versions.

use serde_json::{Value, json};

use super::Link;
use super::observation::{self, Observation};
use crate::base::json;
use crate::base::text;
use crate::features::memory::record::{self, Record};
use crate::host::Host;
use crate::host::system::JsonRequest;
use crate::kernel::context::redact;

/// A server that was started with it asks for it before a deletion.
const TOKEN: &str = "ENGRAM_HTTP_TOKEN";
/// The most that a search returns.
pub const PAGE: usize = 20;
/// Engram has no paging, but takes any limit.
const ALL: &str = "1000000";
/// The least time that a whole list is given.
const WHOLE_LIST_MS: u64 = 5_000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum EngramError {
    #[error("Engram cannot be reached at {url} ({cause}). Start it with `engram serve`, or change memory.provider.", url = redact::text(.url))]
    Unreachable { url: String, cause: String },
    #[error("Engram at {url} does not answer in time. Restart it, or raise memory.engram.timeoutMs.", url = redact::text(.0))]
    Silent(String),
    #[error("What answers at {url} is not Engram. Check memory.engram.baseUrl.", url = redact::text(.0))]
    Stranger(String),
    #[error("Engram refused ({status}: {message}).{advice}", advice = if *.status == 401 { " Set ENGRAM_HTTP_TOKEN to the server's token." } else { "" })]
    Refused { status: u16, code: String, message: String },
}

impl EngramError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { status: 404, .. })
    }
}

pub struct Client<'a> {
    pub(super) host: &'a Host,
    pub(super) link: &'a Link,
    pub(super) url: String,
    pub(super) project: String,
    pub(super) cwd: &'a str,
    pub(super) timeout_ms: u64,
}

impl Client<'_> {
    pub(super) fn fail(&self, error: EngramError) -> EngramError {
        self.link.fail(&error, self.host.now());
        error
    }

    async fn send(&self, method: &'static str, path: &str, body: Option<Value>) -> Result<Value, EngramError> {
        let (url, body) = (format!("{}{path}", self.url), body.map(|body| body.to_string()));
        let request = self.host.request(JsonRequest::new(method, url, body, TOKEN));
        let response = match self.host.unless_idle(request, self.timeout_ms).await {
            Some(Ok(response)) => response,
            Some(Err(error)) => {
                return Err(self.fail(EngramError::Unreachable { url: self.url.clone(), cause: line(&error.message) }));
            }
            None => return Err(self.fail(EngramError::Silent(self.url.clone()))),
        };
        match (serde_json::from_str::<Value>(&response.body), response.status) {
            (Ok(value), 200..300) => Ok(value),
            (Err(_), 200..300) => Err(self.fail(EngramError::Stranger(self.url.clone()))),
            (value, status) => {
                let value = value.unwrap_or_default();
                let message = line(value["error"].as_str().unwrap_or(&response.body));
                Err(EngramError::Refused { status, code: value["code"].as_str().unwrap_or_default().into(), message })
            }
        }
    }

    pub(super) async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, EngramError> {
        let pairs: Vec<String> = query.iter().map(|(name, value)| format!("{name}={}", escaped(value))).collect();
        self.send("GET", format!("{path}?{}", pairs.join("&")).trim_end_matches('?'), None).await
    }

    pub(super) async fn check_health(&self) -> Result<(), EngramError> {
        match self.get("/health", &[]).await {
            Ok(health) if health["service"] == "engram" => Ok(()),
            Ok(_) | Err(EngramError::Refused { status: 404, .. }) => {
                Err(self.fail(EngramError::Stranger(self.url.clone())))
            }
            Err(error) => Err(self.fail(error)),
        }
    }

    /// An empty list comes as `null`, or as an error for a project that has nothing yet.
    pub(super) async fn list(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<Observation>, EngramError> {
        match self.get(path, query).await {
            Ok(Value::Array(items)) => {
                Ok(items.iter().filter_map(|item| json::read::<Observation>(item).ok()).collect())
            }
            Ok(Value::Null) => Ok(Vec::new()),
            Ok(_) => Err(self.fail(EngramError::Stranger(self.url.clone()))),
            Err(EngramError::Refused { code, .. }) if code == "unknown_project" => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Newest first.
    pub async fn recent(&self, limit: usize) -> Result<Vec<Observation>, EngramError> {
        self.list("/observations/recent", &[("project", &self.project), ("limit", &limit.to_string())]).await
    }

    async fn all(&self, filter: (&str, &str)) -> Result<Vec<Observation>, EngramError> {
        let timeout_ms = self.timeout_ms.max(WHOLE_LIST_MS);
        let patient = Client { url: self.url.clone(), project: self.project.clone(), timeout_ms, ..*self };
        patient.list("/observations/recent", &[filter, ("limit", ALL)]).await
    }

    pub(super) async fn all_of_project(&self) -> Result<Vec<Observation>, EngramError> {
        self.all(("project", &self.project)).await
    }

    /// The personal observations of every project. A server that wants a project named gives none.
    pub(super) async fn all_personal(&self) -> Result<Vec<Observation>, EngramError> {
        match self.all(("scope", "personal")).await {
            Err(EngramError::Refused { status: 400..500, .. }) => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// The one that `add` would overwrite. No search is sure to find it.
    pub(super) async fn holder_of_topic(&self, record: &Record) -> Result<Option<Observation>, EngramError> {
        let Some(topic) = observation::topic_of(record) else { return Ok(None) };
        Ok(self.all_of_project().await?.into_iter().find(|it| it.topic().as_ref() == Some(&topic)))
    }

    /// Adds without overwriting.
    pub(super) async fn add_beside(&self, record: &Record) -> Result<u64, EngramError> {
        let taken = self.holder_of_topic(record).await?.iter().filter_map(Observation::topic).collect();
        self.add(&observation::beside(&taken, record)).await
    }

    /// The observations that have every one of the words.
    pub(super) async fn search(&self, words: &str) -> Result<Vec<Observation>, EngramError> {
        self.list("/search", &[("q", words), ("project", &self.project), ("limit", &PAGE.to_string())]).await
    }

    pub(super) async fn fetch(&self, id: u64) -> Result<Observation, EngramError> {
        self.read(&self.get(&format!("/observations/{id}"), &[]).await?)
    }

    fn read(&self, value: &Value) -> Result<Observation, EngramError> {
        json::read::<Observation>(value).map_err(|_| EngramError::Stranger(self.url.clone()))
    }

    /// The one in which this working folder saves its observations.
    pub(super) fn session(&self) -> String {
        format!("{}{}", observation::SESSION_PREFIX, record::hash(&format!("{}:{}", self.project, self.cwd)))
    }

    /// Returns the id, which is an older one's if Engram has merged the two.
    pub(super) async fn add(&self, record: &Record) -> Result<u64, EngramError> {
        let session = self.session();
        let mut body = observation::fields(record);
        body["session_id"] = session.as_str().into();
        body["project"] = self.project.as_str().into();
        loop {
            let was_known = self.link.has_session.get();
            if !was_known {
                self.send(
                    "POST",
                    "/sessions",
                    Some(json!({ "id": session, "project": self.project, "directory": self.cwd })),
                )
                .await?;
                self.link.has_session.set(true);
            }
            match self.send("POST", "/observations", Some(body.clone())).await {
                // Each version says in its own way that the session is gone.
                Err(EngramError::Refused { status: 404 | 500, .. }) if was_known => self.link.has_session.set(false),
                saved => return saved?["id"].as_u64().ok_or_else(|| EngramError::Stranger(self.url.clone())),
            }
        }
    }

    /// The observation keeps its topic key, and a title of its own.
    pub(super) async fn update(&self, old: &Observation, record: &Record) -> Result<Observation, EngramError> {
        let topic_key = old.topic().map(|(_, key)| key);
        let mut body = observation::fields(&Record { topic_key, ..record.clone() });
        if let Some(title) = old.own_title() {
            body["title"] = title.into();
        }
        self.read(&self.send("PATCH", &format!("/observations/{}", old.id), Some(body)).await?)
    }

    /// Engram keeps a deleted observation out of sight. One that is gone already is no failure.
    pub(super) async fn delete(&self, id: u64) -> Result<(), EngramError> {
        match self.send("DELETE", &format!("/observations/{id}"), None).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}

fn line(words: &str) -> String {
    text::printable(&text::one_line(&redact::text(words), 200))
}

fn escaped(value: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    value.bytes().map(escape).collect()
}
