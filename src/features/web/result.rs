//! What a model is told. All that a server wrote, titles and URLs too, stands inside the marking.

use serde::Serialize;

use super::audit::Outcome;
use super::bundle::{Bundle, Source};
use super::request::{self, MAX_URLS, Request, Subject};
use super::{Failure, Served};
use crate::base::{sha256, text};

#[derive(Default)]
pub struct WebResult {
    pub text: String,
    pub details: WebDetails,
    /// True when there is no source and something went wrong. A refusal is an ordinary result.
    pub is_error: bool,
    pub has_web_text: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum WebDetails {
    /// The bundle, with as much of its sources as the text has.
    Served(Box<Bundle>),
    Failed {
        diagnostics: Vec<String>,
    },
}

impl Default for WebDetails {
    fn default() -> Self {
        Self::Failed { diagnostics: Vec::new() }
    }
}

impl WebResult {
    pub(super) fn of_failure(failure: &Failure) -> Self {
        let text = text::printable(&format!("Nothing was requested: {}.", request::shown(&failure.to_string())));
        Self {
            details: WebDetails::Failed { diagnostics: vec![text.clone()] },
            text,
            is_error: true,
            has_web_text: false,
        }
    }

    pub(super) fn new(request: &Request, results: Vec<(&Subject, Result<Served, Failure>)>, now: u64) -> Self {
        let (mut reply, mut whole, shares) = (Self::default(), None::<Bundle>, results.len());
        let mut notes = Vec::new();
        for (subject, result) in results {
            match result {
                Ok(served) => {
                    let bundle = reply.tell_of(subject, served, request, shares, now);
                    match &mut whole {
                        Some(whole) => {
                            whole.cache.hit &= bundle.cache.hit;
                            whole.urls.extend(bundle.urls);
                            whole.sources.extend(bundle.sources);
                            whole.warnings.extend(bundle.warnings);
                        }
                        None => whole = Some(bundle),
                    }
                }
                Err(failure) => notes.push(reply.tell_why_not(subject, &failure)),
            }
        }
        if request.urls().len() > MAX_URLS {
            reply.say(&format!("Only the first {MAX_URLS} URLs of a call are read."));
        }
        reply.is_error &= whole.is_none();
        reply.details = match whole {
            Some(whole) => WebDetails::Served(Box::new(Bundle {
                warnings: [whole.warnings, notes].concat(),
                hops: Vec::new(),
                ..whole
            })),
            None => WebDetails::Failed { diagnostics: notes },
        };
        reply
    }

    fn say(&mut self, paragraph: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { "\n\n" }, &text::printable(paragraph)]);
    }

    /// The id is a hash of the text and of all before it, which the text cannot hold.
    fn quote(&mut self, quoted: &str) {
        // Unicode's tag characters are text that a model reads and a person does not see.
        let visible: String = quoted.chars().filter(|it| !matches!(it, '\u{e0000}'..='\u{e007f}')).collect();
        let quoted = visible.replace("</web-text", "<\\/web-text");
        let id = sha256(&format!("{}{quoted}", self.text));
        self.say(&text::fill(include_str!("untrusted.md"), &[("id", &id[..16]), ("text", &quoted)]));
        self.has_web_text = true;
    }

    fn tell_why_not(&mut self, subject: &Subject, failure: &Failure) -> String {
        let is_refusal = failure.outcome() == Outcome::Refused;
        let note = format!("{} {}: {failure}.", named(subject), if is_refusal { "was refused" } else { "failed" });
        self.say(&note);
        if let Failure::Service { said, .. } = failure {
            self.quote(&request::shown(said));
        }
        self.is_error |= !is_refusal;
        note
    }

    /// Returns the bundle as it was told.
    fn tell_of(&mut self, subject: &Subject, served: Served, request: &Request, shares: usize, now: u64) -> Bundle {
        let Served { mut bundle, is_fallback, notes } = served;
        let copy = match bundle.cache.hit {
            _ if is_fallback => ", a stale copy from the cache",
            true => ", from the cache",
            false => "",
        };
        let found = match bundle.sources.len() {
            _ if !subject.is_search() => String::new(),
            0 => " found no results".into(),
            count => format!(" found {}", text::count(count, "source")),
        };
        let heading = format!("{}{found} (fetched {}{copy}).", named(subject), bundle.age(now));
        bundle.warnings.extend(notes);
        self.say(&bundle.warnings.iter().fold(heading, |all, note| all + "\n" + &text::one_line(note, 400)));

        let budget = request.depth.bytes(subject.is_search()) / (shares * bundle.sources.len().max(1));
        let (mut blocks, mut rest) = (Vec::new(), None);
        for Source { title, url, content } in &mut bundle.sources {
            let (from, all) = (text::start(content, request.offset()).len(), content.len());
            *content = portion(&content[from..], budget).into();
            let to = from + content.len();
            if subject.is_search() {
                content.extend((to < all).then_some('…'));
            } else if to < all {
                let [from, to, all] = [from, to, all].map(|number| number.to_string());
                let values = [("from", &*from), ("to", &*to), ("all", &*all), ("url", subject.text())];
                rest = Some(text::fill(include_str!("rest.md"), &values));
            } else if from == all {
                rest = Some(format!("The page ends at offset {all}."));
            }
            let title =
                if title.is_empty() { String::new() } else { format!("Title: {}\n", text::one_line(title, 200)) };
            blocks.push(format!("{title}Source: {}\n\n{}", text::one_line(url, 500), content.trim_end()));
        }
        if !blocks.is_empty() {
            self.quote(&blocks.join("\n\n---\n\n"));
        }
        rest.into_iter().for_each(|rest| self.say(&rest));
        bundle
    }
}

fn named(subject: &Subject) -> String {
    let shown = request::shown(subject.text());
    if subject.is_search() { format!("The search for \"{shown}\"") } else { format!("The page {shown}") }
}

/// The start of a text, up to the end of a line if one is near the budget.
fn portion(text: &str, budget: usize) -> &str {
    let start = text::start(text, budget);
    let line_end = start.rfind('\n').filter(|&at| start.len() < text.len() && at > budget * 3 / 4);
    line_end.map_or(start, |at| &start[..=at])
}
