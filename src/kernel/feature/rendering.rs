//! How calls, results and messages are shown in the conversation.
//!
//! All of it is a pure function of what the session stores. Nothing is taken for granted: arguments
//! may be half streamed, and details may be another extension's, or missing.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::context::Session;
use super::tool::Refused;
use super::tool_call;
use super::tool_call::CallHeading;
use crate::base::json;
use crate::view::digest::{Digest, DigestLine};
use crate::view::{Format, Mark};

/// The custom type of every message that is posted. Its details name its kind.
pub const POSTED_TYPE: &str = "chalin";

/// Gives nothing for details that it cannot read.
pub(super) type Renderer = Box<dyn Fn(&str, &Value) -> Option<Digest>>;

pub(super) fn renderer<Details: DeserializeOwned + 'static>(render: fn(&str, Details) -> Digest) -> Renderer {
    Box::new(move |text, details| Some(render(text, json::read(details).ok()?)))
}

pub struct MessageKind {
    pub custom_type: &'static str,
    /// Tells apart the messages that are posted.
    kind: Option<&'static str>,
    render: Renderer,
}

impl MessageKind {
    pub fn posted<Details: DeserializeOwned + 'static>(
        kind: &'static str,
        render: fn(&str, Details) -> Digest,
    ) -> Self {
        Self { custom_type: POSTED_TYPE, kind: Some(kind), render: renderer(render) }
    }

    /// A message that goes with a prompt has a custom type of its own.
    pub fn with_prompt<Details: DeserializeOwned + 'static>(
        custom_type: &'static str,
        render: fn(&str, Details) -> Digest,
    ) -> Self {
        Self { custom_type, kind: None, render: renderer(render) }
    }
}

pub fn call_digest(session: &Session, tool: &str, arguments: &Value) -> Digest {
    let unknown = CallHeading { label: tool, subjects: &[], notes: &[] };
    tool_call::digest(session.tool(tool).map_or(&unknown, |tool| &tool.heading), arguments)
}

pub fn result_digest(session: &Session, tool: &str, text: &str, details: &Value) -> Digest {
    session.tool(tool).and_then(|tool| (tool.render)(text, details)).unwrap_or_else(|| {
        let is_refusal = json::read::<Refused>(details).is_ok_and(|refused| !refused.diagnostics.is_empty());
        told(if is_refusal { Mark::Attention } else { Mark::Plain }, text)
    })
}

/// The first release stored no kind. Such a message goes to the first kind that can read its details.
pub fn message_digest(session: &Session, custom_type: &str, text: &str, details: &Value) -> Digest {
    let stored_kind = details["kind"].as_str();
    let mut kinds = session.features().flat_map(|feature| feature.messages());
    let rendered = kinds.find_map(|it| {
        let is_meant = it.custom_type == custom_type && (stored_kind.is_none() || it.kind == stored_kind);
        if is_meant { (it.render)(text, details) } else { None }
    });
    rendered
        .unwrap_or_else(|| Digest::default().heading("chalin", "", &[]).open_section("", Format::Markdown, text, None))
}

/// For a result whose text says it best.
pub fn told(mark: Mark, text: &str) -> Digest {
    const SHORT_CHARS: usize = 100;
    let line = DigestLine::new(mark, "", first_line(text).0).wrapping();
    match text.trim() {
        "" => Digest::default(),
        text if !text.contains('\n') && text.chars().count() <= SHORT_CHARS => Digest::default().line(line),
        text => Digest::default().gist(line).section("", Format::Plain, text),
    }
}

/// For the result of a search. `count` is how many were found, in words.
pub fn found_digest(text: &str, count: &str, names: &[&str]) -> Digest {
    if names.is_empty() {
        return told(Mark::Skipped, text);
    }
    Digest::default().gist(DigestLine::new(Mark::Done, count, &names.join(" · "))).section("", Format::Plain, text)
}

pub fn warning_line(text: &str) -> DigestLine {
    DigestLine::new(Mark::Attention, "", text)
}

/// A posted message is a lead for the model and then a result. Returns the two.
pub fn split_lead(text: &str) -> (&str, &str) {
    text.split_once("\n\n").unwrap_or(("", text))
}

/// No reply of the primary agent may follow to tell the user, so more of it is shown.
pub fn wrapping(mut digest: Digest) -> Digest {
    digest.gist.iter_mut().for_each(|line| line.wraps = true);
    digest
}

pub fn first_line(text: &str) -> (&str, &str) {
    text.trim_start().split_once('\n').unwrap_or((text.trim_start(), ""))
}

/// The start of a text in Markdown, without its headings and emphasis.
pub fn prose(markdown: &str) -> String {
    let lines = markdown.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '`']));
    lines.take(8).collect::<Vec<_>>().join(" ").replace("**", "")
}
