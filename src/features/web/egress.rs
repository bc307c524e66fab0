//! Keeps a step that has seen the project from sending it to the web inside an address.
//!
//! An address is harmless if the step did not make it up: if the user, a task, a search result or a
//! page has given it. Another step's handoff is no such source, since that step has seen the project too.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use super::bundle::Bundle;
use super::failure::Failure;
use super::request::{self, Request, Subject};
use crate::base::url::{self, Url};
use crate::features::guard::Safeguards;
use crate::features::guard::consents::{Concern, Grant, Question};
use crate::features::guard::secrets::MASK;
use crate::host::Host;
use crate::host::session::{GetMessages, field};
use crate::kernel::layout::Layout;

/// The addresses that the steps of one run were given.
#[derive(Default)]
pub struct GivenAddresses {
    keys: RefCell<HashSet<String>>,
    has_read_conversation: Cell<bool>,
}

/// The limits on one step's requests.
#[derive(Clone, Copy)]
pub struct Egress<'a> {
    pub given: &'a GivenAddresses,
    pub safeguards: &'a Safeguards,
    /// The step, as the user knows it.
    pub asker: &'a str,
    pub knows_project: bool,
}

impl GivenAddresses {
    /// Takes the addresses in a text of the user's or a task, where they may lack their scheme.
    pub fn hear(&self, text: &str) {
        self.add(text, |word| word.contains(['.', ':']));
    }

    fn add(&self, text: &str, is_address: impl Fn(&str) -> bool) {
        let words = text.split("](").flat_map(|part| part.split(|it: char| it.is_whitespace() || "<>\"`".contains(it)));
        let mut keys = self.keys.borrow_mut();
        for word in words.filter(|word| is_address(word)) {
            let start = [word.find("http://"), word.find("https://")].into_iter().flatten().min();
            let mut address = start.map_or(word.trim_start_matches(['(', '[', '\'', '*']), |start| &word[start..]);
            // A link in Markdown ends at its bracket, whatever follows.
            keys.extend(address.match_indices(')').take(3).map(|(end, _)| key(&address[..end])));
            // Whether a closing mark belongs to the address cannot be told, so both count.
            for _ in 0..4 {
                keys.insert(key(address));
                address = address.strip_suffix(|it: char| ".,;:!?)]'*".contains(it)).unwrap_or(address);
            }
        }
    }

    async fn has(&self, host: &Host, address: &str) -> bool {
        let is_known = || self.keys.borrow().contains(&key(address));
        if !is_known() && !self.has_read_conversation.get() {
            let wanted = GetMessages { whole_characters: 0, most_of_one: 0, start_characters: 0 };
            for message in host.request(wanted).await.unwrap_or_default().iter().filter(|it| it.role == "user") {
                self.hear(message.content.as_str().unwrap_or_default());
                message.content.as_array().into_iter().flatten().for_each(|block| self.hear(field(block, "text")));
            }
            self.has_read_conversation.set(true);
        }
        is_known()
    }
}

/// The address without the parts that can carry nothing to its server.
pub(super) fn key(address: &str) -> String {
    let rest = address.strip_prefix("https://").or(address.strip_prefix("http://")).unwrap_or(address);
    let rest = url::without_fragment(rest);
    rest.strip_suffix('/').unwrap_or(rest).into()
}

impl Egress<'_> {
    /// No query and no address takes a secret along, not even one that the step was allowed to see.
    pub(super) async fn check_secrets(&self, host: &Host, layout: &Layout, request: &Request) -> Result<(), Failure> {
        self.safeguards.learn_secrets(host, layout).await;
        let typed: Vec<String> =
            request.subjects().iter().map(|it| it.text().to_owned()).chain(request.urls()).collect();
        let text = format!("{}\n{}", typed.join("\n"), url::decode(&typed.join("\n")));
        let has_secret = text.contains(MASK) || self.safeguards.secrets.mask(host, layout, &text, &[]).await.is_some();
        if has_secret { Err(Failure::Secret) } else { Ok(()) }
    }

    /// `typed` is the address as the step wrote it.
    pub(super) async fn check_address(
        &self,
        host: &Host,
        layout: &Layout,
        typed: &str,
        url: &Url,
    ) -> Result<(), Failure> {
        if !self.knows_project || self.given.has(host, typed).await || self.given.has(host, &url.text).await {
            return Ok(());
        }
        let text = "that address is from no message of the user's, task, search result or page, and could carry a part of the project";
        let question = Question {
            title: format!("Let {} send requests to {}?", self.asker, url.host),
            subject: &request::shown(&url.text),
            concerns: &[Concern { grant: Grant::Host(url.host.clone()), text: text.into() }],
            note: None,
            narrow_yes: None,
        };
        let answer = self.safeguards.consents.obtain(host, layout.facts.has_ui, question).await;
        answer.map_err(Failure::Unasked)
    }

    /// Takes note of the addresses in what a step is about to read.
    pub(super) fn learn(&self, subject: &Subject, bundle: &Bundle) {
        // A search service may answer an address in a query with that very address.
        let is_link =
            |word: &str| word.contains("://") && !(subject.is_search() && subject.text().contains(&key(word)));
        for source in &bundle.sources {
            [&source.url, &source.content].into_iter().for_each(|text| self.given.add(text, is_link));
            // A Markdown file is served as it is, with its links relative.
            if subject.is_search() {
                continue;
            }
            let Some(page) = Url::read(&source.url) else { continue };
            let links = source.content.split("](").skip(1).filter_map(|rest| rest.split([')', ' ']).next());
            for url in links.filter(|link| !link.contains("://")).filter_map(|link| page.join(link)) {
                self.given.add(&url.text, is_link);
            }
        }
    }
}
