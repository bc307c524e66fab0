//! Asking the user on a step's behalf, and the answers that hold for the rest of a run.

use std::cell::RefCell;
use std::collections::BTreeSet;

use futures::lock::Mutex;

use super::Refusal;
use crate::base::text;
use crate::host::Host;
use crate::view::Screen;

const FOR_THE_RUN: &str = "Allow for the rest of this run";

/// What a yes allows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grant {
    /// A file or a folder, by its real path.
    Reading(String),
    /// Seeing the secrets among the environment variables.
    Environment,
    /// Requests to a host on the web.
    Host(String),
    /// Whatever raises this very concern again.
    Repeating(String),
}

/// One reason to ask.
#[derive(Clone, PartialEq)]
pub struct Concern {
    pub grant: Grant,
    /// A clause that follows "because".
    pub text: String,
}

impl Concern {
    pub fn new(text: String) -> Self {
        Self { grant: Grant::Repeating(text.clone()), text }
    }
}

pub struct Question<'a> {
    pub title: String,
    /// The command, path or address.
    pub subject: &'a str,
    pub concerns: &'a [Concern],
    /// What else the user should know before they answer.
    pub note: Option<&'a str>,
    /// The label of a yes that is not for the whole run, if there is one.
    pub narrow_yes: Option<&'static str>,
}

#[derive(Default)]
pub struct Consents {
    granted: RefCell<BTreeSet<Grant>>,
    /// The hosts that were refused. Nothing else is remembered, since the next command may deserve a yes.
    refused: RefCell<BTreeSet<Grant>>,
    /// Held through a question, so that its answer counts for a step that is waiting to ask the same.
    asking: Mutex<()>,
}

impl Consents {
    pub fn granted(&self) -> BTreeSet<Grant> {
        self.granted.borrow().clone()
    }

    /// Asks about those concerns that no earlier answer has settled.
    pub async fn obtain(&self, host: &Host, has_ui: bool, question: Question<'_>) -> Result<(), Refusal> {
        #[derive(Clone, Copy)]
        enum Choice {
            No,
            Narrow,
            ForRun,
        }
        let Question { title, subject, concerns, note, narrow_yes } = question;
        let is_open = |concern: &&Concern| !self.granted.borrow().contains(&concern.grant);
        if !concerns.iter().any(|concern| is_open(&concern)) {
            return Ok(());
        }
        let _turn = self.asking.lock().await;
        let open: Vec<&Concern> = concerns.iter().filter(is_open).collect();
        if open.is_empty() {
            return Ok(());
        }
        let because = text::short_list(open.iter().map(|concern| &concern.text), 5);
        if !has_ui {
            return Err(Refusal::NoUser { because });
        }
        let screen = Screen::warning(title).text(subject).text(format!("You are asked because {because}."));
        let narrow = narrow_yes.map(|label| (label, Choice::Narrow));
        let choices: Vec<_> =
            [("Refuse", Choice::No)].into_iter().chain(narrow).chain([(FOR_THE_RUN, Choice::ForRun)]).collect();
        let was_refused = open.iter().any(|concern| self.refused.borrow().contains(&concern.grant));
        let answer =
            if was_refused { None } else { host.ask(note.into_iter().fold(screen, Screen::text), &choices).await };
        let grants = open.iter().map(|concern| concern.grant.clone());
        match answer.unwrap_or(Choice::No) {
            Choice::Narrow => Ok(()),
            Choice::ForRun => {
                self.granted.borrow_mut().extend(grants);
                Ok(())
            }
            Choice::No => {
                self.refused.borrow_mut().extend(grants.filter(|grant| matches!(grant, Grant::Host(_))));
                Err(Refusal::Declined { because })
            }
        }
    }
}
