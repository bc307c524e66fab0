//! HTML as a stream of tags and text. Any text is valid, and each byte is passed a few times at most.

/// Elements whose content is not markup.
const RAW: [&str; 7] = ["script", "style", "title", "textarea", "iframe", "noembed", "noframes"];

pub enum Token<'a> {
    Text(&'a str),
    Open(Tag<'a>),
    Close(&'a str),
    /// An element's name, and all that is in it.
    Raw(&'a str, &'a str),
}

pub struct Tag<'a> {
    pub name: &'a str,
    attributes: Vec<(&'a str, &'a str)>,
    pub closes_itself: bool,
}

impl<'a> Tag<'a> {
    /// With its character references still in it.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }
}

pub struct Tokens<'a> {
    html: &'a str,
    /// The same in lower case, from which names are taken.
    lower: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(html: &'a str, lower: &'a str) -> Self {
        Self { html, lower, at: 0 }
    }

    fn rest(&self) -> &'a str {
        &self.lower[self.at..]
    }

    /// Moves on to the first byte that `stops`, and returns where it was before.
    fn skip(&mut self, stops: fn(u8) -> bool) -> usize {
        let from = self.at;
        self.at += self.rest().bytes().position(stops).unwrap_or(self.rest().len());
        from
    }

    /// Moves past `end`, and returns what was before it.
    fn through(&mut self, end: &str) -> &'a str {
        let (from, length) = (self.at, self.rest().find(end).unwrap_or(self.rest().len()));
        self.at = self.html.len().min(from + length + end.len());
        &self.html[from..from + length]
    }

    fn eat(&mut self, start: &str) -> bool {
        let is_there = self.rest().starts_with(start);
        self.at += if is_there { start.len() } else { 0 };
        is_there
    }

    fn name(&mut self) -> &'a str {
        let from = self.skip(|byte| byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>' | b'='));
        &self.lower[from..self.at]
    }

    fn value(&mut self) -> &'a str {
        self.skip(|byte| !byte.is_ascii_whitespace());
        if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) {
            return self.through(quote);
        }
        let from = self.skip(|byte| byte.is_ascii_whitespace() || byte == b'>');
        &self.html[from..self.at]
    }

    fn tag(&mut self) -> Tag<'a> {
        const MOST_ATTRIBUTES: usize = 64;
        let mut tag = Tag { name: self.name(), attributes: Vec::new(), closes_itself: false };
        loop {
            let from = self.skip(|byte| !byte.is_ascii_whitespace() && byte != b'/');
            tag.closes_itself = self.lower[from..self.at].ends_with('/');
            if self.eat(">") || self.rest().is_empty() {
                return tag;
            }
            let name = self.name();
            self.skip(|byte| !byte.is_ascii_whitespace());
            let value = if self.eat("=") { self.value() } else { "" };
            if tag.attributes.len() < MOST_ATTRIBUTES {
                tag.attributes.push((name, value));
            }
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            match self.rest().as_bytes() {
                [] => return None,
                [b'<', b'a'..=b'z', ..] => {
                    self.at += 1;
                    let tag = self.tag();
                    if !RAW.contains(&tag.name) || tag.closes_itself {
                        return Some(Token::Open(tag));
                    }
                    let content = self.through(&format!("</{}", tag.name));
                    self.through(">");
                    return Some(Token::Raw(tag.name, content));
                }
                [b'<', b'/', b'a'..=b'z', ..] => {
                    self.at += 2;
                    return Some(Token::Close(self.tag().name));
                }
                [b'<', b'!', b'-', b'-', ..] => drop(self.through("-->")),
                [b'<', b'!' | b'?' | b'/', ..] => drop(self.through(">")),
                _ => {
                    let from = self.at;
                    self.eat("<");
                    self.skip(|byte| byte == b'<');
                    return Some(Token::Text(&self.html[from..self.at]));
                }
            }
        }
    }
}
