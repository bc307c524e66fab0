//! The items of a Rust source file, found by their brackets alone. Any text can be read.

use std::ops::Range;

const MAX_NESTING: usize = 16;

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    start: usize,
}

pub struct Item<'a> {
    /// From its first attribute to its end.
    pub range: Range<usize>,
    /// Each with its tokens joined, as in `cfg(test)`.
    pub attributes: Vec<String>,
    /// The tokens after its attributes, so without spaces and comments.
    pub words: Vec<&'a str>,
    /// The items of a module that is written out.
    pub members: Option<Vec<Item<'a>>>,
}

impl<'a> Item<'a> {
    /// The keyword and name of a function or a module.
    pub fn name(&self) -> Option<(&'a str, &'a str)> {
        let head = self.words.windows(2).take_while(|pair| !matches!(pair[0], "{" | "=" | ":"));
        head.map(|pair| (pair[0], pair[1])).find(|(keyword, _)| matches!(*keyword, "fn" | "mod"))
    }
}

pub fn items(source: &str) -> Vec<Item<'_>> {
    items_in(&tokens(source), 0)
}

fn items_in<'a>(mut tokens: &[Token<'a>], nesting: usize) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    let words_of = |tokens: &[Token<'a>]| tokens.iter().map(|token| token.text).collect::<Vec<_>>();
    while let Some(first) = tokens.first() {
        let mut attributes = Vec::new();
        let mut rest = tokens;
        while let [Token { text: "#", .. }, Token { text: "[", .. }, ..] = rest {
            let (attribute, after) = rest.split_at(length_until(rest, &["]"]));
            attributes.push(words_of(attribute.get(2..attribute.len() - 1).unwrap_or_default()).concat());
            rest = after;
        }
        // An inner attribute, such as `#![cfg(unix)]`, is an item by itself.
        let is_inner_attribute = rest.first().is_some_and(|token| token.text == "#");
        let (own, after) = rest.split_at(length_until(rest, if is_inner_attribute { &["]"] } else { &[";", "}"] }));
        let last = tokens[tokens.len() - after.len() - 1];
        let range = first.start..last.start + last.text.len();
        let mut item = Item { range, attributes, words: words_of(own), members: None };
        if matches!(item.name(), Some(("mod", _))) && last.text == "}" && nesting < MAX_NESTING {
            let open = own.iter().position(|token| token.text == "{");
            item.members = open.map(|open| items_in(&own[open + 1..own.len() - 1], nesting + 1));
        }
        items.push(item);
        tokens = after;
    }
    items
}

/// How many tokens there are up to and with the first of `ends` that leaves no bracket open.
fn length_until(tokens: &[Token], ends: &[&str]) -> usize {
    let mut depth = 0_usize;
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && ends.contains(&token.text) {
            return at + 1;
        }
    }
    tokens.len()
}

fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let comment = comment_length(rest);
        let word = || rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        let length = comment.or_else(|| literal_length(rest)).unwrap_or_else(|| word().max(first.len_utf8()));
        if comment.is_none() {
            tokens.push(Token { text: &rest[..length], start: source.len() - rest.len() });
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    text.starts_with("/*").then_some(())?;
    let mut depth = 1;
    let mut at = 2;
    while depth > 0 && at < text.len() {
        match &text.as_bytes()[at..] {
            [b'/', b'*', ..] => depth += 1,
            [b'*', b'/', ..] => depth -= 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
    Some(at)
}

/// The length of the string or character that the text begins with. One that never ends takes the rest.
fn literal_length(text: &str) -> Option<usize> {
    if let Some(fenced) = ["r", "br", "cr"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        let hashes = &fenced[..fenced.len() - fenced.trim_start_matches('#').len()];
        let inside = fenced[hashes.len()..].strip_prefix('"')?;
        let end = format!("\"{hashes}");
        return Some(inside.find(&end).map_or(text.len(), |at| text.len() - inside.len() + at + end.len()));
    }
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let is_lifetime = quote == '\'' && !text[1..].starts_with('\\') && text.chars().nth(2) != Some('\'');
    if is_lifetime {
        return None;
    }
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return Some(at + 1);
        }
        if character == '\\' {
            characters.next();
        }
    }
    Some(text.len())
}
