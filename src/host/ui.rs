//! Ports for the user. Each screen travels with its plain text, for hosts that draw nothing richer.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::Host;
use crate::view::Screen;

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
    /// Whether a model wrote it, in Markdown.
    pub markdown: bool,
}

/// Answered with the index of the choice, or null when the user dismisses it.
#[derive(Serialize, TS)]
pub struct Ask {
    pub screen: Screen,
    pub text: String,
    pub choices: Vec<&'static str>,
}

/// Replaces what is shown for this call while it runs.
#[derive(Serialize, TS)]
pub struct Progress {
    pub screen: Screen,
    pub text: String,
    pub details: Value,
}

/// A few words in the footer, or null for none.
#[derive(Serialize, TS)]
pub struct SetStatus {
    pub text: Option<String>,
}

impl Host {
    pub fn show(&self, screen: Screen) {
        self.notify(Show { text: screen.to_text(), screen });
    }

    pub fn progress(&self, screen: Screen, details: Value) {
        self.notify(Progress { text: screen.to_text(), screen, details });
    }

    /// Asks one question at a time. A dismissed or failed dialog gives no answer.
    pub async fn ask<T: Copy>(&self, screen: Screen, choices: &[(&'static str, T)]) -> Option<T> {
        let _turn = self.exchange.dialog_turn.lock().await;
        let labels = choices.iter().map(|(label, _)| *label).collect();
        let chosen = self.request(Ask { text: screen.to_text(), screen, choices: labels }).await.ok()??;
        choices.get(chosen).map(|(_, value)| *value)
    }
}
