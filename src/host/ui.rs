//! Ports for the user. Each screen travels with its plain text, for hosts that draw nothing richer.

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ts_rs::TS;

use super::Host;
use super::exchange::Exchange;
use super::ports::Port;
use crate::base::text;
use crate::view::digest::{DigestLine, LiveWork};
use crate::view::panel::Panel;
use crate::view::{Mark, Screen};

#[derive(Serialize, TS)]
pub struct Show {
    pub screen: Screen,
    pub text: String,
}

/// Stays in the transcript, for the user alone: no model ever sees it.
#[derive(Default, Serialize, TS)]
pub struct Card {
    pub text: String,
    /// Shown below it while it is expanded.
    pub more: String,
    /// A unified diff, shown below it.
    pub diff: String,
    /// Whether a model wrote it, in Markdown.
    pub markdown: bool,
}

/// Hands the user a file, where they cannot reach those that the host keeps.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Download {
    pub name: String,
    pub media_type: &'static str,
    pub text: String,
}

/// Answered with the index of the choice, or null when the user dismisses it.
#[derive(Serialize, TS)]
pub struct Ask {
    pub screen: Screen,
    pub text: String,
    pub choices: Vec<&'static str>,
}

/// A list to search and choose from. Answered like `Ask`.
#[derive(Serialize, TS)]
pub struct Pick {
    pub title: String,
    pub choices: Vec<Choice>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    label: String,
    description: String,
    is_current: bool,
}

impl Choice {
    pub fn new(label: &str, description: &str, is_current: bool) -> Self {
        let line = |words| text::printable(&text::one_line(words, 200));
        Self { label: line(label), description: line(description), is_current }
    }
}

/// Answered with a line of text, or null when the user gives up.
#[derive(Serialize, TS)]
pub struct Input {
    pub title: String,
}

/// Answered with the edited text, or null when the user gives up.
#[derive(Serialize, TS)]
pub struct Edit {
    pub title: String,
    pub text: String,
}

/// Several questions at once, for hosts that draw panels. Answered with whether the user finished it.
#[derive(Serialize, TS)]
pub struct ShowForm {
    pub title: String,
    pub summary: String,
    pub questions: Vec<FormQuestion>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FormQuestion {
    pub text: String,
    pub choices: Vec<FormChoice>,
    pub allows_typing: bool,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FormChoice {
    pub label: String,
    pub detail: String,
    /// The cursor starts on this choice.
    pub is_recommended: bool,
}

/// What was answered in this call's last form, by question. A request of its own, since a form may be aborted.
#[derive(Serialize, TS)]
pub struct FormReplies;

#[derive(Clone, PartialEq, Deserialize, TS)]
#[serde(untagged)]
pub enum FormReply {
    /// An index into the question's choices.
    Chosen(usize),
    Typed(String),
}

/// Replaces what is shown for this call while it runs.
#[derive(Serialize, TS)]
pub struct Progress {
    pub screen: Screen,
    pub text: String,
    pub details: Value,
    /// The progress for the widget that all calls share.
    pub live: LiveWork,
}

/// A few words in the footer, or null for none.
#[derive(Serialize, TS)]
pub struct SetStatus {
    /// Each key has a place of its own.
    pub key: &'static str,
    pub text: Option<String>,
}

/// Keeps a place for panels on the screen until it is aborted. It is answered if the host has to close it.
#[derive(Serialize, TS)]
pub struct OpenPanels;

/// Changes what is in that place, and is answered with the user's next gesture. If it is aborted, all
/// stays as it is. What the user does between two requests is kept for the next.
#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ShowPanel {
    Panel { panel: Box<Panel> },
    Preview { row: String, screen: Screen },
}

/// Counts as one of a kind of dialog until it is dropped.
pub struct Counted<'a>(&'a Exchange, &'a Cell<usize>);

impl<'a> Counted<'a> {
    fn new(exchange: &'a Exchange, count: &'a Cell<usize>) -> Self {
        count.update(|count| count + 1);
        exchange.settle_clock();
        Self(exchange, count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.1.update(|count| count - 1);
        self.0.settle_clock();
    }
}

impl Host {
    /// Held while panels are open.
    pub fn browsing(&self) -> Counted<'_> {
        Counted::new(&self.exchange, &self.exchange.browsing)
    }

    /// For dialogs that may stay unanswered for good, and so must hold up no approval.
    pub fn out_of_turn(&self) -> Self {
        Self { takes_turns: false, ..self.clone() }
    }

    pub fn is_asking(&self) -> bool {
        self.exchange.asking.get() > 0
    }

    pub fn show(&self, screen: Screen) {
        self.notify(Show { text: screen.to_text(), screen });
    }

    pub fn progress(&self, screen: Screen) {
        let headline = DigestLine::new(Mark::Active, "", &screen.to_text()).since(None);
        let live = LiveWork { headline, steps: Vec::new(), is_foreground_run: false, graph: None };
        self.live_progress(screen, Map::new(), live);
    }

    pub fn live_progress(&self, screen: Screen, details: impl Serialize, live: LiveWork) {
        self.notify(Progress { text: screen.to_text(), screen, details: json!(details), live });
    }

    /// One dialog at a time. There is no reply to one that fails, or whose call is cancelled.
    async fn dialog<P: Port>(&self, dialog: P, holds_up_work: bool) -> Option<P::Output> {
        let asked = async {
            let _turn = if self.takes_turns { Some(self.exchange.dialog_turn.lock().await) } else { None };
            let _asking = holds_up_work.then(|| Counted::new(&self.exchange, &self.exchange.asking));
            self.request(dialog).await.ok()
        };
        self.cancel.guard(asked).await.ok()?
    }

    pub async fn pick<T>(&self, title: &str, choices: Vec<(Choice, T)>) -> Option<T> {
        let (choices, values): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
        values.into_iter().nth(self.dialog(Pick { title: title.into(), choices }, false).await??)
    }

    pub async fn input(&self, title: &str) -> Option<String> {
        self.dialog(Input { title: text::printable(title) }, false).await?
    }

    pub async fn edit(&self, title: &str, text: String) -> Option<String> {
        self.dialog(Edit { title: text::printable(title), text }, false).await?
    }

    pub async fn form(&self, form: ShowForm) -> bool {
        self.dialog(form, false).await.unwrap_or(false)
    }

    /// A dismissed dialog gives no answer.
    pub async fn ask<T: Copy>(&self, screen: Screen, choices: &[(&'static str, T)]) -> Option<T> {
        let labels = choices.iter().map(|(label, _)| *label).collect();
        let chosen = self.dialog(Ask { text: screen.to_text(), screen, choices: labels }, true).await??;
        choices.get(chosen).map(|(_, value)| *value)
    }
}
