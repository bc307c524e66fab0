//! A panel as plain questions, for hosts that can only ask the user to choose.

use super::Screen;
use super::panel::{Body, Gesture, Panel, Row, Target};

/// More than this many rows are reached by searching.
const MOST_ROWS: usize = 100;

#[derive(Clone)]
pub enum Selection {
    Gesture(Gesture),
    /// Leads to the question about this row.
    Row(String),
    Search,
    /// Leads back to the question about the panel.
    Panel,
}

pub struct Question {
    pub text: String,
    /// Each with its label and its description.
    pub answers: Vec<(String, String, Selection)>,
}

fn answer(label: &str, gesture: Gesture) -> (String, String, Selection) {
    (label.into(), String::new(), Selection::Gesture(gesture))
}

impl Panel {
    /// Only rows that hold every word of `search` are offered.
    pub fn question(&self, search: &str) -> Question {
        let notice = self.notice.as_ref().map(Screen::to_text).unwrap_or_default();
        let mut lines = vec![self.trail.join(" › "), self.summary.clone(), notice];
        let mut answers = Vec::new();
        match &self.body {
            Body::Page { screen, .. } => lines.push(screen.to_text()),
            Body::List { rows, elsewhere, empty, has_previews, .. } => {
                let elsewhere = elsewhere.as_deref().unwrap_or_default();
                let searched_too = if search.trim().is_empty() { &[] } else { elsewhere };
                lines.extend((rows.is_empty() && searched_too.is_empty()).then(|| empty.clone()));
                let search = search.to_lowercase();
                let fits = |row: &&Row| {
                    let all = format!("{} {}", row.label, row.cells.join(" ")).to_lowercase();
                    search.split_whitespace().all(|word| all.contains(word))
                };
                for (at, row) in rows.iter().chain(searched_too).filter(fits).take(MOST_ROWS).enumerate() {
                    let id = row.id.clone();
                    let answer =
                        if *has_previews { Selection::Row(id) } else { Selection::Gesture(Gesture::Open { row: id }) };
                    let cells: Vec<&str> = row.cells.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
                    answers.push((format!("{}. {}", at + 1, row.label), cells.join(" · "), answer));
                }
                if rows.len() > MOST_ROWS || !elsewhere.is_empty() {
                    let all = format!("all {}", rows.len() + elsewhere.len());
                    answers.insert(0, ("Search".into(), all, Selection::Search));
                }
            }
        }
        let others = self.tabs.iter().enumerate().filter(|(_, tab)| !tab.is_current);
        answers.extend(others.map(|(index, tab)| answer(&format!("Switch to {}", tab.label), Gesture::Tab { index })));
        let keys = self.keys.iter().filter(|key| key.target == Target::Panel);
        answers.extend(keys.map(|key| answer(key.label, Gesture::Key { letter: key.letter, rows: Vec::new() })));
        answers.push(answer(if self.trail.len() > 1 { "back" } else { "close" }, Gesture::Back));
        lines.retain(|line| !line.is_empty());
        Question { text: lines.join("\n"), answers }
    }

    pub fn question_about(&self, id: &str, preview: &Screen) -> Question {
        let mut answers = Vec::new();
        if let Body::List { rows, elsewhere, opens, .. } = &self.body {
            answers.push(answer(opens, Gesture::Open { row: id.into() }));
            let row = rows.iter().chain(elsewhere.iter().flatten()).find(|row| row.id == id);
            let without = row.map_or("", |row| &row.without);
            let keys = self.keys.iter().filter(|key| key.target != Target::Panel && !without.contains(key.letter));
            answers
                .extend(keys.map(|key| answer(key.label, Gesture::Key { letter: key.letter, rows: vec![id.into()] })));
        }
        answers.push(("back".into(), String::new(), Selection::Panel));
        Question { text: preview.to_text(), answers }
    }
}
