//! Telling a page's content from the frame that its site puts around it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::elements::is_in;
use super::tokens::{Tag, Token, Tokens};

/// The roles and the words in a class that tell an aside in the text from a sidebar.
const NOTICES: &str = "alert admonition callout caution danger deprecated important info note notice tip warning";

/// Its ranges are places in the text that has been written.
#[derive(Default)]
pub struct Content {
    /// Whether navigation, banners and footers are read too.
    pub keeps_frame: bool,
    /// How many headers have begun.
    pub headers: usize,
    title_headers: BTreeSet<usize>,
    /// How many articles and main parts are open.
    depth: usize,
    main: Range<usize>,
    articles: Range<usize>,
    notices: Range<usize>,
}

impl Content {
    pub fn new(tokens: Tokens, keeps_frame: bool) -> Self {
        Self { keeps_frame, title_headers: title_headers(tokens), ..Self::default() }
    }

    /// Whether it is part of what surrounds the content on every page of a site.
    pub fn is_frame(&self, tag: &Tag, is_in_heading: bool) -> bool {
        !self.keeps_frame
            && !self.stands_out(tag)
            && (tag.name == "nav"
                || (tag.name == "button" && !is_in_heading && tag.get("role") != Some("tab"))
                || (self.depth == 0 && is_in("header footer aside", &tag.name))
                || tag.get("role").is_some_and(|role| is_in("navigation banner contentinfo search menu", role)))
    }

    /// Whether it is the header with the page's title, or an aside that warns.
    pub fn stands_out(&self, tag: &Tag) -> bool {
        match tag.name.as_str() {
            "header" => self.title_headers.contains(&self.headers),
            name => name == "aside" && is_notice(tag),
        }
    }

    /// An article or a main part begins.
    pub fn begin(&mut self) {
        self.depth += 1;
    }

    pub fn end(&mut self, own: Range<usize>, is_main: bool) {
        self.depth -= 1;
        if is_main {
            self.main = std::cmp::max_by_key(self.main.clone(), own, Range::len);
        } else {
            self.articles = spanning(self.articles.clone(), own);
        }
    }

    pub fn add_notice(&mut self, own: Range<usize>) {
        self.notices = spanning(self.notices.clone(), own);
    }

    /// The main part or the articles, if they hold enough of the text. Otherwise all of it.
    pub fn within<'a>(&self, text: &'a str) -> &'a str {
        let (all, main, article) = (text.len(), self.main.len(), self.articles.len());
        let part = match () {
            _ if main > 500 || main * 5 > all => self.main.clone(),
            _ if article * 2 > all => spanning(self.articles.clone(), self.notices.clone()),
            _ => 0..all,
        };
        text.get(part).unwrap_or(text)
    }
}

/// The headers that have an `h1`, counted from 1.
fn title_headers(tokens: Tokens) -> BTreeSet<usize> {
    let (mut count, mut open, mut found) = (0, Vec::new(), BTreeSet::new());
    for token in tokens {
        match token {
            Token::Open(tag) if tag.name == "header" => {
                count += 1;
                open.push(count);
            }
            Token::Open(tag) if tag.name == "h1" => found.extend(open.drain(..)),
            Token::Close(name) if name == "header" => drop(open.pop()),
            _ => {}
        }
    }
    found
}

fn is_notice(tag: &Tag) -> bool {
    let names = [tag.get("role"), tag.get("class")].into_iter().flatten();
    names.flat_map(|names| names.split([' ', '-', '_'])).any(|word| is_in(NOTICES, word))
}

/// From the start of the first to the end of the last.
fn spanning(one: Range<usize>, other: Range<usize>) -> Range<usize> {
    match (one.is_empty(), other.is_empty()) {
        (true, _) => other,
        (_, true) => one,
        _ => one.start.min(other.start)..one.end.max(other.end),
    }
}
