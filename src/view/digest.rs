//! What stands in the transcript and in the live widget: a few lines that a host cuts to its width.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::graph::Graph;
use super::{Format, Mark};
use crate::base::text;

/// More than any terminal shows of one line.
const MAX_LINE_CHARS: usize = 600;

/// Where room is short, `text` is cut or `figures` are left out.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct DigestLine {
    pub mark: Mark,
    pub label: String,
    pub text: String,
    pub figures: String,
    /// Whether it may take a few rows.
    pub wraps: bool,
    /// Whether it belongs to the line above.
    pub is_nested: bool,
}

/// A tool call, its result, a message or a card.
#[derive(Default, Serialize, TS)]
#[ts(rename = "Digested")]
pub struct Digest {
    pub heading: Option<DigestLine>,
    /// Always shown.
    pub lines: Vec<DigestLine>,
    /// Stands for the sections while it is collapsed.
    pub gist: Vec<DigestLine>,
    pub sections: Vec<DigestSection>,
    /// Below the lines, for a host that can draw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub graph: Option<Graph>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct DigestSection {
    pub heading: String,
    pub format: Format,
    pub text: String,
    /// How many of its rows show while it is collapsed. Nothing is all.
    pub collapsed_rows: Option<u32>,
}

/// What one call is busy with.
#[derive(Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct LiveWork {
    pub headline: LiveLine,
    /// Only those at work.
    pub steps: Vec<LiveLine>,
    /// Whether `/chalin background` would move it. A host may offer a key for that.
    #[serde(default)]
    pub is_foreground_run: bool,
    /// All of its steps, for a host that can draw them.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub graph: Option<Graph>,
}

#[derive(Serialize, Deserialize, TS)]
pub struct LiveLine {
    pub line: DigestLine,
    /// When its clock read zero, so that the clock runs on between two reports.
    pub since: Option<u64>,
}

fn short(words: &str) -> String {
    text::printable(&text::one_line(text::start(words, MAX_LINE_CHARS * 8), MAX_LINE_CHARS))
}

/// The parts that are not empty, with a dot between them.
pub fn dotted<T: AsRef<str>>(parts: impl IntoIterator<Item = T>) -> String {
    let parts: Vec<T> = parts.into_iter().collect();
    parts.iter().map(T::as_ref).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

impl DigestLine {
    pub fn new(mark: Mark, label: &str, text: &str) -> Self {
        Self { mark, label: short(label), text: short(text), figures: String::new(), wraps: false, is_nested: false }
    }

    pub fn plain(text: &str) -> Self {
        Self::new(Mark::Plain, "", text)
    }

    pub fn figures<T: AsRef<str>>(self, figures: impl IntoIterator<Item = T>) -> Self {
        Self { figures: short(&dotted(figures)), ..self }
    }

    pub fn wrapping(self) -> Self {
        Self { wraps: true, ..self }
    }

    pub fn nested(self) -> Self {
        Self { is_nested: true, ..self }
    }

    pub fn since(self, since: Option<u64>) -> LiveLine {
        LiveLine { line: self, since }
    }
}

impl Digest {
    pub fn heading(self, label: &str, subject: &str, figures: &[&str]) -> Self {
        Self { heading: Some(DigestLine::new(Mark::Plain, label, subject).figures(figures)), ..self }
    }

    pub fn line(mut self, line: DigestLine) -> Self {
        self.lines.push(line);
        self
    }

    /// A line without words is left out.
    pub fn gist(mut self, line: DigestLine) -> Self {
        self.gist.extend((!line.text.is_empty() || !line.label.is_empty()).then_some(line));
        self
    }

    /// Shown only while it is expanded. A blank text is left out, with its heading.
    pub fn section(self, heading: &str, format: Format, text: &str) -> Self {
        self.open_section(heading, format, text, Some(0))
    }

    pub fn open_section(mut self, heading: &str, format: Format, text: &str, collapsed_rows: Option<u32>) -> Self {
        let text = text::printable(text.trim_end().trim_start_matches('\n'));
        if !text.is_empty() {
            self.sections.push(DigestSection { heading: short(heading), format, text, collapsed_rows });
        }
        self
    }
}
