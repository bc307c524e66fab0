//! The vocabulary of screens: plain data that any host can draw.
//!
//! Every string passes through a constructor here, which makes terminal escapes visible and keeps
//! labels on one line. So text from a file or a model cannot pose as part of a dialog.

pub mod dialogs;
pub mod digest;
pub mod document;
mod finding;
pub mod graph;
pub mod panel;
mod plain;

use serde::Serialize;
use ts_rs::TS;

pub use self::finding::Finding;
use crate::base::text::printable;
use crate::named_enum;

named_enum! {
    pub enum Tone { Info = "info", Warning = "warning", Error = "error" }
}

named_enum! {
    pub enum Mark {
        Plain = "plain",
        Waiting = "waiting",
        Active = "active",
        Done = "done",
        Failed = "failed",
        Attention = "attention",
        Skipped = "skipped",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Screen {
    title: String,
    tone: Tone,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Part {
    Text {
        text: String,
    },
    Fields {
        fields: Vec<Field>,
    },
    List {
        heading: String,
        items: Vec<Item>,
    },
    Actions {
        actions: Vec<Action>,
    },
    Passage {
        format: Format,
        passage: Passage,
    },
    /// Side by side, where there is room.
    Comparison {
        sides: Vec<Passage>,
    },
}

named_enum! {
    pub enum Format { Plain = "plain", Markdown = "markdown", Diff = "diff" }
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
struct Passage {
    heading: String,
    text: String,
}

impl Passage {
    fn new(heading: &str, text: &str) -> Self {
        Self { heading: line(heading), text: printable(text.trim_end()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
struct Field {
    label: String,
    value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Item {
    mark: Mark,
    label: String,
    details: Vec<String>,
}

/// Something that the user can do next, and the command that does it.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
struct Action {
    command: String,
    label: String,
}

fn line(text: impl AsRef<str>) -> String {
    printable(text.as_ref()).replace('\n', " ")
}

impl Screen {
    pub fn new(tone: Tone, title: impl AsRef<str>) -> Self {
        Self { title: line(title), tone, parts: Vec::new() }
    }

    pub fn info(title: impl AsRef<str>) -> Self {
        Self::new(Tone::Info, title)
    }

    pub fn warning(title: impl AsRef<str>) -> Self {
        Self::new(Tone::Warning, title)
    }

    pub fn error(title: impl AsRef<str>) -> Self {
        Self::new(Tone::Error, title)
    }

    /// The title, unless all went well.
    pub fn complaint(&self) -> Option<&str> {
        (self.tone != Tone::Info).then_some(&self.title)
    }

    /// An empty text is left out.
    pub fn text(mut self, text: impl AsRef<str>) -> Self {
        self.parts.extend((!text.as_ref().is_empty()).then(|| Part::Text { text: printable(text.as_ref()) }));
        self
    }

    /// A blank text is left out, with its heading.
    pub fn passage(mut self, heading: &str, format: Format, text: &str) -> Self {
        if !text.trim().is_empty() {
            self.parts.push(Part::Passage { format, passage: Passage::new(heading, text) });
        }
        self
    }

    /// Takes pairs of a heading and a text.
    pub fn comparison(mut self, sides: [(&str, &str); 2]) -> Self {
        self.parts.push(Part::Comparison { sides: sides.map(|(heading, text)| Passage::new(heading, text)).into() });
        self
    }

    pub fn fields<'a>(mut self, fields: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let fields = fields.into_iter().map(|(label, value)| Field { label: line(label), value: line(value) });
        let fields: Vec<Field> = fields.collect();
        self.parts.extend((!fields.is_empty()).then_some(Part::Fields { fields }));
        self
    }

    /// An empty list is left out, with its heading.
    pub fn list(mut self, heading: &str, items: impl IntoIterator<Item = Item>) -> Self {
        let items: Vec<Item> = items.into_iter().collect();
        if !items.is_empty() {
            self.parts.push(Part::List { heading: line(heading), items });
        }
        self
    }

    pub fn bullets<T: ToString>(self, heading: &str, lines: impl IntoIterator<Item = T>) -> Self {
        self.list(heading, lines.into_iter().map(|text| Item::new(Mark::Plain, text.to_string())))
    }

    /// Takes pairs of a command and what it does.
    pub fn actions<'a>(mut self, actions: impl IntoIterator<Item = (impl AsRef<str>, &'a str)>) -> Self {
        let actions = actions.into_iter().map(|(command, label)| Action { command: line(command), label: line(label) });
        let actions: Vec<Action> = actions.collect();
        self.parts.extend((!actions.is_empty()).then_some(Part::Actions { actions }));
        self
    }
}

impl Item {
    pub fn new(mark: Mark, label: impl AsRef<str>) -> Self {
        Self { mark, label: line(label), details: Vec::new() }
    }

    /// An empty detail is left out.
    pub fn detail(mut self, detail: impl AsRef<str>) -> Self {
        if !detail.as_ref().is_empty() {
            self.details.push(line(detail));
        }
        self
    }
}
