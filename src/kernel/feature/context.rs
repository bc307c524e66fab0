//! What one call has to work with, and what all the calls of a session share.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use serde::Serialize;
use serde_json::json;

use super::Feature;
use super::command::{Command, Verb};
use super::panel::PanelRequests;
use super::project::{Need, Project};
use super::tool::Tool;
use crate::base::text;
use crate::host::cancel::Cancel;
use crate::host::session::{Delivery, GetFacts, Post};
use crate::host::{Host, HostError, HostResult};
use crate::kernel::config::{Config, Format, Layer, file};
use crate::kernel::layout::Layout;
use crate::kernel::model::Door;
use crate::kernel::trust;
use crate::kernel::trust::{Asking, Verdict};
use crate::view::Screen;

const MAX_PROBLEMS_SHOWN: usize = 5;

/// Everything that lasts from one call to the next. It ends with the Pi session.
pub struct Session {
    features: Vec<Box<dyn Feature>>,
    pub(super) config_format: &'static Format<Config>,
    pub(super) config_files: file::Loader<Config>,
    /// Built once, since making the schemas is most of the work of a prompt.
    tools: OnceCell<Vec<Tool>>,
    door: Door,
    pub(super) trust: trust::Gate,
    pub(super) panels: PanelRequests,
    /// What the user has set for this Pi session only.
    pub(super) settings: RefCell<Layer<Config>>,
    /// The names of our tools, and after a slash of our commands, that another extension has taken.
    pub(super) taken: RefCell<Option<BTreeSet<String>>>,
    /// The problems that the user has been told of.
    told: RefCell<BTreeSet<String>>,
}

impl Session {
    pub fn new(features: Vec<Box<dyn Feature>>, config_format: &'static Format<Config>) -> Self {
        Self {
            features,
            config_format,
            config_files: file::Loader::default(),
            tools: OnceCell::new(),
            door: Door::default(),
            trust: trust::Gate::default(),
            panels: PanelRequests::default(),
            settings: RefCell::default(),
            taken: RefCell::default(),
            told: RefCell::default(),
        }
    }

    pub fn features(&self) -> impl Iterator<Item = &dyn Feature> {
        self.features.iter().map(Box::as_ref)
    }

    pub fn tools(&self) -> &[Tool] {
        self.tools.get_or_init(|| {
            let mut tools: Vec<Tool> = self.features().flat_map(|feature| feature.tools()).collect();
            tools.sort_by_key(|tool| tool.rank);
            tools
        })
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools().iter().find(|tool| tool.spec().name == name)
    }

    pub fn verbs(&self) -> impl Iterator<Item = Verb> {
        self.features().flat_map(|feature| feature.verbs())
    }

    pub fn verb(&self, word: &str) -> Option<Verb> {
        self.verbs().find(|verb| verb.names.iter().any(|name| name.eq_ignore_ascii_case(word)))
    }

    pub fn commands(&self) -> impl Iterator<Item = Command> {
        self.features().flat_map(|feature| feature.commands())
    }
}

/// One call's way to the host and to the session.
pub struct Context {
    pub host: Host,
    pub cancel: Cancel,
    pub session: Rc<Session>,
}

impl Context {
    /// A feature's own value. Its private fields keep the others out of its state.
    pub fn feature<T: Feature>(&self) -> &T {
        let found = self.session.features().find_map(|feature| (feature as &dyn Any).downcast_ref());
        found.expect("the app lists every feature")
    }

    pub fn door(&self) -> &Door {
        &self.session.door
    }

    pub async fn layout(&self) -> HostResult<Layout> {
        Layout::find(&self.host, self.host.request(GetFacts).await?).await
    }

    pub async fn project(&self, need: Need, asking: Asking) -> HostResult<Project> {
        Box::pin(Project::load(self, need, asking)).await
    }

    /// Adds a message to the conversation. `kind` names the `MessageKind` that shows it.
    pub async fn post(&self, kind: &str, text: String, details: impl Serialize, delivery: Delivery) -> HostResult<()> {
        let mut details = json!(details);
        details["kind"] = kind.into();
        self.host.request(Post { text, details, delivery }).await
    }

    /// Each problem is told once a session. `/chalin status` always has them all.
    pub fn tell_new_problems(&self, project: &Project) {
        // The user knows of their own answer, and is about to be asked where there is none.
        let is_news = matches!(project.trust, Verdict::NobodyToAsk | Verdict::PiSaysNo);
        let ignored = if is_news { project.ignored_note() } else { None };
        self.tell_once(ignored.into_iter().chain(project.diagnostics.iter().map(ToString::to_string)));
    }

    pub fn tell_once(&self, problems: impl Iterator<Item = String>) {
        let new: Vec<String> = problems.filter(|problem| self.is_untold(problem.clone())).collect();
        if new.is_empty() {
            return;
        }
        let screen = Screen::warning(format!("Chalin found {}", text::count(new.len(), "problem")))
            .bullets("", new.iter().take(MAX_PROBLEMS_SHOWN));
        let has_more = new.len() > MAX_PROBLEMS_SHOWN;
        self.host.show(if has_more { screen.actions([("/chalin status", "lists them all")]) } else { screen });
    }

    pub fn warn_once(&self, title: &str, text: &str) {
        if self.is_untold(format!("{title} {text}")) {
            self.host.show(Screen::warning(title).text(text));
        }
    }

    /// True only the first time.
    fn is_untold(&self, problem: String) -> bool {
        self.session.told.borrow_mut().insert(problem)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("Chalin has no {kind} named \"{name}\".")]
    Unknown { kind: &'static str, name: String },
    #[error("The input is not valid: {0}.")]
    Input(#[from] serde_json::Error),
    #[error("{0}")]
    Invalid(String),
    #[error("Chalin could not get what it needs from its host: {0}")]
    Host(#[from] HostError),
}
