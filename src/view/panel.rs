//! A panel: a screen that stays open, and whose keys act.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::graph::Graph;
use super::{Mark, Screen, line};
use crate::base::text;

const LONGEST_CELL: usize = 160;

#[derive(Clone, Debug, Serialize, TS)]
pub struct Panel {
    /// While it stays the same, or when it comes back, a host keeps the cursor, the search and the scroll.
    pub(super) id: String,
    /// The titles of the panels that Esc leads back through, then its own.
    pub(super) trail: Vec<String>,
    /// A summary in one line.
    pub(super) summary: String,
    pub(super) tabs: Vec<Tab>,
    /// The result of the last action.
    pub(super) notice: Option<Screen>,
    pub(super) body: Body,
    pub(super) keys: Vec<Key>,
    #[serde(skip)]
    has_same_rows_in_each_tab: bool,
}

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tab {
    pub label: String,
    pub is_current: bool,
}

#[derive(Clone, Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Body {
    List {
        rows: Vec<Row>,
        /// The rows of the other tabs, which only a search shows.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        elsewhere: Option<Vec<Row>>,
        /// A host that can draw it shows its boxes in place of the rows and their leads.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        graph: Option<Graph>,
        /// Shown in place of the rows when there are none.
        empty: String,
        /// What Enter does to a row.
        opens: String,
        /// Whether the core wants to hear of the row under the cursor, to send its preview.
        has_previews: bool,
        is_searchable: bool,
    },
    Page {
        screen: Screen,
        /// Whether it starts at its end, and stays there while it grows.
        follows: bool,
    },
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct Row {
    pub(super) id: String,
    /// Rows that follow each other with the same group stand under it as a heading.
    pub(super) group: String,
    pub(super) mark: Mark,
    /// The lines of a graph, before the mark.
    pub(super) lead: String,
    pub(super) label: String,
    /// Aligned in columns. Where there is no room, the last go first.
    pub(super) cells: Vec<String>,
    /// A letter that opens this row from anywhere in the list.
    pub(super) shortcut: Option<char>,
    /// The letters of the keys for rows that do not apply to this one.
    pub(super) without: String,
}

crate::named_enum! {
    pub enum Target {
        Panel = "panel",
        /// The row under the cursor.
        Row = "row",
        /// The rows that are ticked, or else the one under the cursor.
        Rows = "rows",
    }
}

#[derive(Clone, Debug, Serialize, TS)]
pub(super) struct Key {
    pub letter: char,
    pub label: &'static str,
    pub target: Target,
}

/// What the user did in a panel. Moving, scrolling, searching and ticking are the host's own business.
#[derive(Clone, Debug, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Gesture {
    Back,
    /// Leaves all panels at once.
    Close,
    Open {
        row: String,
    },
    Key {
        letter: char,
        rows: Vec<String>,
    },
    Tab {
        index: usize,
    },
    /// The cursor is on a row for which no preview was sent since the panel was.
    Focus {
        row: String,
    },
}

fn cell(words: impl AsRef<str>) -> String {
    line(text::one_line(words.as_ref(), LONGEST_CELL))
}

impl Panel {
    fn new(title: &str, body: Body) -> Self {
        let (id, summary, tabs, notice, keys, has_same_rows_in_each_tab) = Default::default();
        Self { id, trail: vec![cell(title)], summary, tabs, notice, body, keys, has_same_rows_in_each_tab }
    }

    pub fn list(title: &str, rows: impl IntoIterator<Item = Row>, opens: &str, empty: &str) -> Self {
        let (rows, opens, empty) = (rows.into_iter().collect(), line(opens), text::printable(empty));
        Self::new(
            title,
            Body::List { rows, elsewhere: None, graph: None, empty, opens, has_previews: true, is_searchable: true },
        )
    }

    /// A short list whose rows need no preview.
    pub fn menu(title: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        let (rows, opens, empty) = (rows.into_iter().collect(), "open".into(), String::new());
        Self::new(
            title,
            Body::List { rows, elsewhere: None, graph: None, empty, opens, has_previews: false, is_searchable: false },
        )
    }

    pub fn page(title: &str, screen: Screen) -> Self {
        Self::new(title, Body::Page { screen, follows: false })
    }

    pub fn log(title: &str, screen: Screen) -> Self {
        Self::new(title, Body::Page { screen, follows: true })
    }

    pub fn summary(self, summary: impl AsRef<str>) -> Self {
        Self { summary: line(summary), ..self }
    }

    pub fn tabs(self, labels: impl IntoIterator<Item = impl AsRef<str>>, current: usize) -> Self {
        let tabs = labels.into_iter().enumerate();
        Self { tabs: tabs.map(|(at, label)| Tab { label: cell(label), is_current: at == current }).collect(), ..self }
    }

    /// Has a list's search find these rows too. None may have the id of one of its own.
    pub fn searching_also(mut self, rows: Vec<Row>) -> Self {
        if let Body::List { elsewhere, .. } = &mut self.body {
            *elsewhere = Some(rows).filter(|rows| !rows.is_empty());
        }
        self
    }

    /// The graph must have a box for each row of the list.
    pub fn drawn_as(mut self, drawing: Graph) -> Self {
        if let Body::List { graph, .. } = &mut self.body {
            *graph = Some(drawing);
        }
        self
    }

    /// The cursor then stays on its row from tab to tab.
    pub fn same_rows_in_each_tab(self) -> Self {
        Self { has_same_rows_in_each_tab: true, ..self }
    }

    pub fn key(mut self, letter: char, label: &'static str, target: Target) -> Self {
        self.keys.push(Key { letter, label, target });
        self
    }

    pub fn key_if(self, applies: bool, letter: char, label: &'static str, target: Target) -> Self {
        if applies { self.key(letter, label, target) } else { self }
    }

    pub fn title(&self) -> &str {
        self.trail.last().map_or("", String::as_str)
    }

    pub fn current_tab(&self) -> usize {
        self.tabs.iter().position(|tab| tab.is_current).unwrap_or(0)
    }

    /// `subject` tells it apart from other panels with its title.
    pub fn placed(mut self, subject: &str, above: Vec<String>, notice: Option<Screen>) -> Self {
        let tab = if self.has_same_rows_in_each_tab { 0 } else { self.current_tab() };
        let id = format!("{}/{subject}/{tab}", self.title());
        self.trail.splice(..0, above);
        Self { id, notice, ..self }
    }
}

impl Row {
    pub fn new(id: impl Into<String>, mark: Mark, label: impl AsRef<str>) -> Self {
        let (group, lead, cells, without) = Default::default();
        Self { id: id.into(), group, mark, lead, label: cell(label), cells, shortcut: None, without }
    }

    pub fn group(self, group: impl AsRef<str>) -> Self {
        Self { group: cell(group), ..self }
    }

    pub fn lead(self, lead: impl AsRef<str>) -> Self {
        Self { lead: line(lead), ..self }
    }

    pub fn cell(mut self, words: impl AsRef<str>) -> Self {
        self.cells.push(cell(words));
        self
    }

    pub fn shortcut(self, letter: char) -> Self {
        Self { shortcut: Some(letter), ..self }
    }

    /// Takes the keys with these letters away from the row, unless they apply.
    pub fn only_if(mut self, applies: bool, letters: &str) -> Self {
        if !applies {
            self.without.push_str(letters);
        }
        self
    }
}
