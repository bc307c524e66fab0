//! Engram as the store of active records. What waits for review, and every record's history, stays in the built-in one.
//!
//! A server that has failed is not waited for again on a prompt: a call in the background looks for its return.

mod client;
mod copies;
mod health;
mod observation;
mod project;
mod push;
mod review;
mod search;
mod sync;
mod write;

use std::cell::{Cell, RefCell};

use futures::lock::Mutex;

pub(super) use self::client::Client;
pub use self::client::EngramError;
pub use self::observation::is_id;
pub use self::push::Pushed;
use super::{Memory, MemoryError};
use crate::base::path;
use crate::features::memory::settings::{Engram, MemoryProvider};
use crate::host::files::Stat;
use crate::host::system::{Launch, StartCall, loopback_port};
use crate::kernel::config::environment::{ENGRAM_PORT, ENGRAM_URL};
use crate::kernel::context::redact;

/// The call that looks for a server that was down, and runs the cloud sync.
const UPKEEP_CALL: &str = "engramUpkeep";
/// Engram keeps its database in such a folder at home, and what it shares in one in the project.
const DATA_FOLDER: &str = ".engram";
const REST_MS: u64 = 30_000;
/// A prompt gives up on memory after two seconds, and the failure must be known by then.
const LONGEST_ON_PROMPT_MS: u64 = 900;
const STARTUP_PAUSES_MS: [u64; 4] = [150, 250, 250, 1_000];

/// Who is waiting.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    Prompt,
    Agent,
    /// The user asks, and may just have started the server.
    User,
}

/// What is known of the server. It lasts from one call to the next.
#[derive(Default)]
pub struct Link {
    /// The address and the settings that the rest is about.
    key: RefCell<String>,
    /// Nothing until the server has answered.
    project: RefCell<Option<String>>,
    failure: RefCell<Option<(EngramError, u64)>>,
    has_answered: Cell<bool>,
    has_session: Cell<bool>,
    connecting: Mutex<()>,
    sync: sync::State,
}

impl Link {
    fn fail(&self, error: &EngramError, now: u64) {
        self.failure.replace(Some((error.clone(), now)));
        self.project.take();
        self.has_session.set(false);
    }

    fn reset(&self) {
        self.failure.take();
        self.project.take();
        self.has_session.set(false);
        self.has_answered.set(false);
    }
}

/// Which store is in force, for the user.
pub struct Standing {
    pub store: String,
    pub problems: Vec<String>,
}

impl Memory<'_> {
    fn engram_url(&self) -> String {
        let port = self.environment.get(ENGRAM_PORT).and_then(|port| port.parse::<u16>().ok());
        let settings = &self.config.engram;
        match (settings.base_url.trim_end_matches('/'), port) {
            (_, Some(port)) if settings.has_default_url() && self.environment.get(ENGRAM_URL).is_none() => {
                format!("http://127.0.0.1:{port}")
            }
            (url, _) if url.contains("://") => url.into(),
            (address, _) => format!("http://{address}"),
        }
    }

    /// Whether the built-in store's active records count.
    pub fn uses_built_in(&self) -> bool {
        self.config.provider != MemoryProvider::Engram
    }

    pub(super) fn may_use_engram(&self) -> bool {
        self.config.provider != MemoryProvider::BuiltIn
    }

    /// Whether anything shows that the user has an Engram. A prompt looks for none otherwise.
    async fn expects_engram(&self) -> bool {
        let is_set_up = self.config.provider == MemoryProvider::Engram
            || self.config.engram != Engram::default()
            || [ENGRAM_URL, ENGRAM_PORT].iter().any(|name| self.environment.get(name).is_some());
        let has_folder = async || {
            let paths = [&self.layout.facts.home, &self.layout.tree].map(|folder| path::join(folder, DATA_FOLDER));
            self.host.request(Stat { paths: paths.into() }).await.is_ok_and(|found| found.iter().any(Option::is_some))
        };
        self.may_use_engram() && (is_set_up || self.stores.engram.has_answered.get() || has_folder().await)
    }

    /// The server is only asked where the prompt's recall is about to ask it anyway.
    pub(super) async fn may_have_engram(&self) -> bool {
        match self.config.auto_recall && self.uses_built_in() && !self.config.engram.auto_start {
            true => matches!(self.engram(Urgency::Prompt).await, Ok(Some(_))),
            false => self.expects_engram().await,
        }
    }

    /// Engram, or nothing where the built-in store is to take its place.
    pub(super) async fn engram(&self, urgency: Urgency) -> Result<Option<Client<'_>>, MemoryError> {
        if !self.may_use_engram() || (urgency == Urgency::Prompt && !self.expects_engram().await) {
            return Ok(None);
        }
        self.or_built_in(self.connect(urgency).await)
    }

    /// Under `auto` a failure of Engram's is none of the caller's.
    pub(super) fn or_built_in<T>(&self, outcome: Result<T, EngramError>) -> Result<Option<T>, MemoryError> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(_) if self.uses_built_in() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Whatever the provider, for what only Engram can do.
    pub(super) async fn connect(&self, urgency: Urgency) -> Result<Client<'_>, EngramError> {
        let (link, settings, url) = (&self.stores.engram, &self.config.engram, self.engram_url());
        let key = format!("{url} {} {} {}", settings.project, self.layout.facts.cwd, self.may_start(&url));
        if link.key.replace(key.clone()) != key {
            link.reset();
        }
        let timeout_ms =
            settings.timeout_ms.min(if urgency == Urgency::Prompt { LONGEST_ON_PROMPT_MS } else { u64::MAX });
        let mut client =
            Client { host: self.host, link, url, project: String::new(), cwd: &self.layout.facts.cwd, timeout_ms };
        if urgency == Urgency::Prompt {
            self.check_rest(urgency)?;
        }
        let _alone = link.connecting.lock().await;
        self.check_rest(urgency)?;
        let known = link.project.borrow().clone();
        client.project = match known {
            Some(project) => project,
            None => {
                self.reach(&client).await?;
                let project = project::name(&client, &settings.project).await?;
                link.failure.take();
                link.has_answered.set(true);
                link.project.borrow_mut().insert(project).clone()
            }
        };
        Ok(client)
    }

    /// The last failure, unless it is time to try again.
    fn check_rest(&self, urgency: Urgency) -> Result<(), EngramError> {
        let link = &self.stores.engram;
        let Some((error, at)) = link.failure.borrow().clone() else { return Ok(()) };
        match (urgency, self.host.now() >= at + REST_MS) {
            (Urgency::User, _) | (Urgency::Agent, true) => Ok(()),
            (Urgency::Prompt, true) => {
                link.fail(&error, self.host.now());
                self.start_upkeep();
                Err(error)
            }
            _ => Err(error),
        }
    }

    fn start_upkeep(&self) {
        self.host.notify(StartCall { name: UPKEEP_CALL, interruptible: false });
    }

    fn may_start(&self, url: &str) -> bool {
        let is_wanted = self.config.provider == MemoryProvider::Engram || self.config.engram.auto_start;
        is_wanted && self.environment.get(ENGRAM_URL).is_none() && loopback_port(url).is_some()
    }

    /// A server that hangs has the port already, so none is started for it.
    async fn reach(&self, client: &Client<'_>) -> Result<(), EngramError> {
        let mut health = client.check_health().await;
        let (Err(EngramError::Unreachable { url, cause }), true) = (&health, self.may_start(&client.url)) else {
            return health;
        };
        let program = self.config.engram.command.clone();
        let environment = loopback_port(url).map(|port| (ENGRAM_PORT, port.to_string())).into_iter().collect();
        let launch =
            Launch { program: program.clone(), args: vec!["serve".into()], cwd: client.cwd.into(), environment };
        if let Err(error) = self.host.request(launch).await {
            let cause = format!("{cause}; `{program} serve` could not be started: {error}");
            return Err(client.fail(EngramError::Unreachable { url: url.clone(), cause }));
        }
        for pause in STARTUP_PAUSES_MS {
            self.host.sleep(pause).await;
            health = client.check_health().await;
            if health.is_ok() {
                break;
            }
        }
        health
    }

    /// For the call in the background.
    pub async fn keep_engram_up(&self) {
        if let Ok(Some(client)) = self.engram(Urgency::User).await {
            self.sync_with_cloud(&client).await;
        }
    }

    /// A sentence on Engram's absence, unless the user never had an Engram.
    pub(super) fn outage(&self) -> Option<String> {
        let link = &self.stores.engram;
        let (error, _) = link.failure.borrow().clone()?;
        let is_news = link.has_answered.get() || self.config.engram.auto_start;
        (is_news && self.config.provider == MemoryProvider::Auto)
            .then(|| format!("The built-in store stands in. {error}"))
    }

    pub async fn standing(&self) -> Standing {
        let url = redact::text(&self.engram_url()).into_owned();
        let connected = match self.engram(Urgency::User).await {
            Ok(Some(client)) => client.check_health().await.map(|()| Some(client.project)).map_err(MemoryError::from),
            other => other.map(|_| None),
        };
        let (store, problem) = match (connected, self.config.provider) {
            (Ok(Some(project)), MemoryProvider::Auto) => {
                (format!("Engram at {url}, project {project}, and built-in (auto)"), None)
            }
            (Ok(Some(project)), _) => (format!("Engram at {url}, project {project}"), None),
            (_, MemoryProvider::Auto) => (format!("built-in (auto: no Engram at {url})"), self.outage()),
            (Err(error), _) => (format!("Engram at {url}, which is down"), Some(error.to_string())),
            (Ok(None), _) => ("built-in".into(), None),
        };
        Standing { store, problems: problem.into_iter().chain(self.stores.engram.sync.problems()).collect() }
    }
}
