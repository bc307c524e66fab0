//! Writing the checkpoint of the prompt that the primary agent is working on.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::journal::{self, Event, Header, Record, VERSION};
use crate::base::text;
use crate::features::workspace::patch::{Patch, Version};
use crate::host::files::{MakeFolder, Remove, WriteMode};
use crate::host::session::{AddEntry, SessionPrompt};
use crate::host::{Host, HostErrorKind, HostResult};
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

/// The custom entry by which a session knows that it had a checkpoint, even once that is gone from the cache.
pub const CHECKPOINT_ENTRY: &str = "chalin-checkpoint";
const PROMPT_CHARACTERS: usize = 200;

pub struct Recorder {
    pub prompt: SessionPrompt,
    header: Header,
    cache: String,
    name: String,
    path: String,
    /// Whether the session has been told that it exists.
    is_announced: Cell<bool>,
    calls: Cell<usize>,
    open_calls: Cell<usize>,
    /// Whether the journal tells of more than that calls began and ended.
    has_news: Cell<bool>,
    /// Each file that the prompt has changed, and whether it has made it.
    pub history: RefCell<BTreeMap<String, bool>>,
    /// The last recorded version of each of those files, with how many calls had begun when it came to be.
    latest: RefCell<BTreeMap<String, (usize, Version)>>,
}

/// One call, from its `Began` to its `Ended`.
#[derive(Clone, Copy)]
pub struct Call {
    number: usize,
    at: u64,
    /// How many calls had begun when it ended.
    begun_by_end: usize,
}

impl Recorder {
    pub fn new(layout: &Layout, prompt: SessionPrompt, now: u64) -> Self {
        let text = text::one_line(&redact::text(&prompt.text), PROMPT_CHARACTERS);
        let name = journal::name_for(now, &prompt.id);
        let (calls, open_calls, has_news, history, latest) = Default::default();
        Self {
            header: Header { version: VERSION, at: now, text },
            cache: layout.cache_folder(),
            path: journal::path_of(layout, &name),
            name,
            is_announced: Cell::default(),
            prompt,
            calls,
            open_calls,
            has_news,
            history,
            latest,
        }
    }

    pub fn is_for(&self, layout: &Layout, prompt: &SessionPrompt) -> bool {
        self.prompt.id == prompt.id && self.cache == layout.cache_folder()
    }

    pub fn has_news(&self) -> bool {
        self.has_news.get()
    }

    /// It is journaled before it runs, so that a call during which Pi is killed can be named.
    pub async fn begin(&self, host: &Host, what: String) -> HostResult<Call> {
        let call = Call { number: self.calls.get(), at: host.now().max(self.prompt.at + 1), begun_by_end: 0 };
        self.calls.set(call.number + 1);
        self.open_calls.set(self.open_calls.get() + 1);
        self.write(host, call, vec![Event::Began(what)]).await.map(|()| call)
    }

    /// Its changes are journaled later, when other calls may have begun.
    pub fn note_end(&self, call: Call) -> Call {
        Call { begun_by_end: self.calls.get(), ..call }
    }

    /// A prompt that has changed nothing leaves no file.
    pub async fn end(&self, host: &Host, call: Call, mut events: Vec<Event>) -> HostResult<()> {
        self.open_calls.set(self.open_calls.get() - 1);
        self.has_news.set(self.has_news.get() || !events.is_empty());
        if !self.has_news.get() && self.open_calls.get() == 0 {
            return host.request(Remove { path: self.path.clone() }).await;
        }
        for event in &events {
            if let Event::Changed(patch) = event {
                self.remember(call, patch);
            }
        }
        let can_be_undone = events.iter().any(|event| matches!(event, Event::Changed(_) | Event::Ran(_)));
        if can_be_undone && !self.is_announced.replace(true) {
            let data = serde_json::json!({ "v": VERSION, "name": self.name });
            host.notify(AddEntry { custom_type: CHECKPOINT_ENTRY, data });
        }
        events.push(Event::Ended);
        self.write(host, call, events).await
    }

    fn remember(&self, call: Call, patch: &Patch) {
        for (file, (before, after)) in &patch.0 {
            self.history.borrow_mut().entry(file.clone()).or_insert(before.is_none());
            self.latest.borrow_mut().insert(file.clone(), (call.begun_by_end, after.clone()));
        }
    }

    /// The version that another call has left of this file since this one began. Calls of one reply all begin first.
    pub fn version_since(&self, call: Call, file: &str) -> Option<Version> {
        let latest = self.latest.borrow();
        latest.get(file).filter(|(begun, _)| *begun > call.number).map(|(_, version)| version.clone())
    }

    async fn write(&self, host: &Host, Call { number, at, .. }: Call, events: Vec<Event>) -> HostResult<()> {
        if host.stat(&self.path).await?.is_none() {
            match host.request(MakeFolder { path: self.cache.clone(), private: true }).await {
                Err(error) if error.kind != HostErrorKind::Unsupported => return Err(error),
                _ => {}
            }
            match host.write(&self.path, serde_json::json!(self.header).to_string(), WriteMode::Create).await {
                Err(error) if error.kind != HostErrorKind::Exists => return Err(error),
                _ => {}
            }
        }
        journal::append(host, &self.path, events.into_iter().map(|event| Record { at, call: number, event })).await
    }
}
