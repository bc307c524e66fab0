//! The walk through a page's tags: which elements are open, and what each of them writes.

use std::collections::BTreeMap;

use super::Page;
use super::content::Content;
use super::elements::{LINES, PARAGRAPHS, UNREAD, VOID, family, is_hidden, is_in};
use super::markdown::{Cell, Gap, MAX_TEXT_BYTES, Markdown};
use super::tokens::{Tag, Token, Tokens};
use crate::base::text;
use crate::base::url::Url;
use crate::features::web::transport::MAX_URL_BYTES;

const MAX_DEPTH: usize = 4_096;
const MAX_CELLS: usize = 200_000;

/// What is to be done when an element ends.
enum Role {
    Plain,
    Indented {
        before: usize,
    },
    List {
        next_number: Option<u32>,
    },
    Code,
    Table {
        rows: Vec<Vec<Cell>>,
        is_layout: bool,
        has_headings: bool,
        has_code: bool,
    },
    /// A title or a warning, which belongs to the articles although it stands outside them.
    Notice {
        start: usize,
    },
    Formula,
    /// The TeX of a formula.
    Tex,
    /// An image whose `title` is to stand for it.
    Drawing,
    Content {
        start: usize,
        is_main: bool,
    },
}

struct Element {
    name: String,
    role: Role,
    gap: Gap,
    /// The depth of the next open element of this name, and of the innermost block so far. Zero for none.
    namesake: usize,
    block: usize,
}

#[derive(Default)]
pub struct Reader {
    base: Option<Url>,
    content: Content,
    out: Markdown,
    title: String,
    /// An element's depth is its index plus one.
    open: Vec<Element>,
    /// By name, so that a stray end tag costs no walk through `open`.
    depths: BTreeMap<String, usize>,
    /// The depth of the element that is being passed over.
    dropped: Option<usize>,
    /// The language and the text of the open `pre`.
    code: Option<(String, String)>,
    /// How long that text was when a `code` in it last ended.
    code_ended_at: Option<usize>,
    /// The text and the TeX of the open `math`.
    formula: Option<(String, String)>,
    /// Where a `meta` tag sends the browser.
    refresh: Option<String>,
    cells: usize,
    /// How much of the base has gone into links, also into those that have no text and are never written.
    joined_bytes: std::cell::Cell<usize>,
}

impl Reader {
    pub fn new(url: &Url, content: Content) -> Self {
        Self { base: Some(url.clone()), content, ..Self::default() }
    }

    pub fn read(mut self, tokens: Tokens) -> Page {
        for token in tokens {
            match token {
                _ if self.out.is_full() => break,
                Token::Open(tag) => self.begin(&tag),
                Token::Close(name) => self.end(family(&name)),
                Token::Text(text) if matches!(self.open.last(), Some(Element { role: Role::Tex, .. })) => {
                    self.formula.iter_mut().for_each(|(_, tex)| tex.push_str(&text))
                }
                Token::Raw { name, content }
                    if name == "title" && matches!(self.open.last(), Some(Element { role: Role::Drawing, .. })) =>
                {
                    self.label(&content)
                }
                _ if self.dropped.is_some() => {}
                Token::Text(text) => self.write(&text),
                Token::Raw { name, content } if name == "title" && self.title.is_empty() => {
                    self.title = text::one_line(&content, 300)
                }
                Token::Raw { .. } => {}
            }
        }
        self.close_from(1);
        let text = self.content.within(&self.out.text);
        // Told in the text, since a failure's message must not quote a page.
        let refresh = match self.refresh {
            Some(url) if self.content.keeps_frame || !text.is_empty() => format!("\n\nThis page redirects to {url}"),
            _ => String::new(),
        };
        let text = format!("{}{refresh}", text.trim_end_matches('\n'));
        Page { title: self.title, text: text.trim_matches('\n').into(), is_cut: self.out.is_full() }
    }

    fn write(&mut self, text: &str) {
        match (&mut self.formula, &mut self.code) {
            (Some((written, _)), _) | (_, Some((_, written))) => written.push_str(text),
            _ => self.out.words(text),
        }
    }

    /// What an image says. In a code block it is a button's icon.
    fn label(&mut self, label: &str) {
        if self.code.is_none() {
            self.write(&format!(" {label} "));
        }
    }

    fn gap(&mut self, gap: Gap) {
        match &mut self.code {
            _ if self.dropped.is_some() => {}
            Some((_, code)) => code.extend((gap >= Gap::Line && !code.ends_with('\n')).then_some('\n')),
            None => self.out.gap(gap),
        }
    }

    fn depth(&self, name: &str) -> usize {
        self.depths.get(name).copied().unwrap_or(0)
    }

    fn role(&mut self, name: &str) -> Option<&mut Role> {
        let at = self.depth(name).checked_sub(1)?;
        Some(&mut self.open.get_mut(at)?.role)
    }

    /// Ends the open element of that name, unless a table or a `limit` has begun within it.
    fn close(&mut self, name: &str, limit: &str) {
        let depth = self.depth(name);
        if depth > 0 && depth >= self.depth(limit).max(self.depth("table")) {
            self.close_from(depth);
        }
    }

    fn end(&mut self, name: &str) {
        let depth = self.depth(name);
        let is_inline = depth > 0 && self.open[depth - 1].gap < Gap::Line && self.dropped != Some(depth);
        match self.open.last() {
            Some(top) if is_inline && top.block > depth => self.out.end_mark(depth),
            _ if depth == 0 && name == "p" => self.gap(Gap::Paragraph),
            _ => self.close(name, if name == "li" { "ul" } else { "" }),
        }
    }

    fn begin(&mut self, tag: &Tag) {
        let name = family(&tag.name);
        let gap = match name {
            "html" | "head" | "body" => return,
            "ul" if self.depth("li") > 0 => Gap::Line,
            "button" | "label" => Gap::Space,
            _ if is_in(PARAGRAPHS, name) => Gap::Paragraph,
            _ if is_in(LINES, name) => Gap::Line,
            _ => Gap::None,
        };
        self.close_implied(name, gap);
        self.content.headers += usize::from(name == "header");
        let is_drawing = name == "svg" && self.dropped.is_none() && !is_hidden(tag);
        let label = if is_drawing { tag.get("aria-label") } else { None };
        label.into_iter().for_each(|label| self.label(label));
        let is_dropped = self.dropped.is_some()
            || is_in(UNREAD, name)
            || is_hidden(tag)
            || self.content.is_frame(tag, self.depth("h") > 0);
        if !is_dropped {
            self.gap(gap);
        }
        if is_in(VOID, name) || tag.closes_itself {
            if !is_dropped {
                self.void(tag);
            }
            return;
        }
        if self.open.len() >= MAX_DEPTH && self.dropped != Some(self.open.len()) {
            self.close_from(self.open.len());
        }
        let depth = self.open.len() + 1;
        self.dropped = self.dropped.or(is_dropped.then_some(depth));
        let role = match name {
            "svg" if is_drawing && label.is_none() => Role::Drawing,
            "annotation" if tag.get("encoding") == Some("application/x-tex") => Role::Tex,
            _ if is_dropped => Role::Plain,
            _ => self.enter(tag, depth),
        };
        let block = if gap >= Gap::Line { depth } else { self.open.last().map_or(0, |parent| parent.block) };
        let namesake = self.depths.insert(name.into(), depth).unwrap_or(0);
        self.open.push(Element { name: name.into(), role, gap, namesake, block });
    }

    fn close_implied(&mut self, name: &str, gap: Gap) {
        if gap >= Gap::Line {
            self.close("p", "");
        }
        match name {
            "li" => self.close("li", "ul"),
            "dd" => self.close("dd", "dl"),
            "td" | "h" | "a" => self.close(name, ""),
            "tr" => ["td", "tr"].into_iter().for_each(|name| self.close(name, "")),
            "main" => ["nav", "header"].into_iter().for_each(|name| self.close(name, "")),
            _ => {}
        }
    }

    fn link(&self, tag: &Tag, attribute: &str) -> Option<String> {
        self.absolute(tag.get(attribute)?)
    }

    /// The target in a value such as `0; url='/next'`.
    fn refresh_target(&self, tag: &Tag) -> Option<String> {
        tag.get("http-equiv").filter(|name| name.eq_ignore_ascii_case("refresh") && self.depth("noscript") == 0)?;
        let target = tag.get("content")?.split_once([';', ','])?.1;
        let named = target.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("url"));
        self.absolute(named.map_or(target, |(_, url)| url).trim_matches([' ', '\'', '"']))
    }

    fn absolute(&self, link: &str) -> Option<String> {
        let link = link.trim();
        let base = self.base.as_ref()?;
        let is_over_budget = self.joined_bytes.get() > 2 * MAX_TEXT_BYTES;
        if link.is_empty() || link.starts_with('#') || link.len() > MAX_URL_BYTES || is_over_budget {
            return None;
        }
        if link.starts_with("mailto:") {
            return Some(link.replace(['\t', '\r', '\n'], "").replace(' ', "%20"));
        }
        self.joined_bytes.set(self.joined_bytes.get() + base.text.len());
        Some(base.join(link)?.text)
    }

    fn void(&mut self, tag: &Tag) {
        match (tag.name.as_str(), tag.get("alt").map(str::trim).filter(|alt| !alt.is_empty())) {
            ("br", _) if self.code.is_some() => self.write("\n"),
            ("br", _) => self.out.line_break(),
            ("base", _) => {
                let base = self.link(tag, "href").filter(|url| url.len() <= MAX_URL_BYTES);
                self.base = base.as_deref().and_then(Url::read).or(self.base.take());
            }
            ("meta", _) if self.refresh.is_none() => self.refresh = self.refresh_target(tag),
            ("input", _)
                if self.code.is_none() && tag.get("type").is_some_and(|it| it.eq_ignore_ascii_case("checkbox")) =>
            {
                match tag.get("checked") {
                    Some(_) => self.write("[x] "),
                    // Elsewhere an empty box is the switch of a menu.
                    None if ["li", "td", "p", "label"].iter().any(|name| self.depth(name) > 0) => self.write("[ ] "),
                    None => {}
                }
            }
            ("img", Some(alt)) => {
                self.write(&self.link(tag, "src").map_or_else(|| alt.to_string(), |url| format!("![{alt}]({url})")));
            }
            _ => {}
        }
    }

    fn enter(&mut self, tag: &Tag, depth: usize) -> Role {
        let language = || {
            let mut classes = tag.get("class").unwrap_or_default().split(' ');
            classes.find_map(|it| it.strip_prefix("language-").or(it.strip_prefix("lang-"))).unwrap_or_default()
        };
        if let Some((known, code)) = &mut self.code {
            let since = if tag.name == "code" { self.code_ended_at.take().and_then(|at| code.get(at..)) } else { None };
            match since {
                // The same example in another language.
                Some(between) if !language().is_empty() && between.trim().is_empty() && !code.ends_with('\n') => {
                    self.out.code_block(&std::mem::take(known), &std::mem::take(code));
                }
                Some("") if !code.ends_with(char::is_whitespace) => code.push('\n'),
                _ => {}
            }
            if known.is_empty() {
                *known = language().into();
            }
            return Role::Plain;
        }
        let (name, start) = (family(&tag.name), self.out.text.len());
        let is_main = name == "main" || tag.get("role") == Some("main");
        if let Some(Role::Table { is_layout, has_headings, has_code, .. }) = self.role("table") {
            *is_layout |= is_main || is_in("article table", name);
            *has_headings |= tag.name == "th";
            *has_code |= name == "pre";
        }
        match name {
            _ if is_main || name == "article" => {
                self.content.begin();
                return Role::Content { start, is_main };
            }
            _ if self.content.stands_out(tag) => return Role::Notice { start },
            "math" if self.formula.is_none() => {
                self.formula = Some(Default::default());
                return Role::Formula;
            }
            "pre" => {
                self.code_ended_at = None;
                self.code = Some((language().into(), String::new()));
                return Role::Code;
            }
            "table" => {
                let is_layout = tag.get("role") == Some("presentation");
                return Role::Table { rows: vec![Vec::new()], is_layout, has_headings: false, has_code: false };
            }
            "ul" => {
                let first = tag.get("start").and_then(|number| number.parse().ok()).unwrap_or(1);
                return Role::List { next_number: (tag.name == "ol").then_some(first) };
            }
            "li" => {
                let bullet = match self.role("ul") {
                    Some(Role::List { next_number: Some(number) }) => {
                        format!("{}. ", std::mem::replace(number, number.saturating_add(1)))
                    }
                    _ => "- ".into(),
                };
                return Role::Indented { before: self.out.item(bullet) };
            }
            "blockquote" => return Role::Indented { before: self.out.indent("> ") },
            "tr" | "td" => self.note_cell(tag, start),
            "h" => self.out.heading = tag.name[1..].parse().unwrap_or(0),
            "a" => {
                self.link(tag, "href").into_iter().for_each(|url| self.out.begin_mark(depth, "[", format!("]({url})")))
            }
            "b" | "strong" => self.out.begin_mark(depth, "**", "**".into()),
            "i" | "em" => self.out.begin_mark(depth, "*", "*".into()),
            "s" | "del" => self.out.begin_mark(depth, "~~", "~~".into()),
            "sup" => self.out.begin_mark(depth, "^", String::new()),
            "sub" => self.out.begin_mark(depth, "_{", "}".into()),
            "code" | "kbd" | "samp" | "tt" => self.out.begin_mark(depth, "`", "`".into()),
            _ => {}
        }
        Role::Plain
    }

    fn note_cell(&mut self, tag: &Tag, start: usize) {
        const WIDEST_SPAN: usize = 20;
        let span = tag.get("colspan").and_then(|span| span.parse().ok()).unwrap_or(1).clamp(1, WIDEST_SPAN);
        // Zero means all that are left.
        let height = match tag.get("rowspan").and_then(|span| span.trim().parse().ok()).unwrap_or(1) {
            0 => MAX_CELLS,
            height => MAX_CELLS.min(height),
        };
        self.cells += span;
        let is_over = self.cells > MAX_CELLS;
        match self.role("table") {
            Some(Role::Table { is_layout, .. }) if is_over => *is_layout = true,
            Some(Role::Table { rows, .. }) if tag.name == "tr" => rows.push(Vec::new()),
            Some(Role::Table { rows, .. }) => {
                rows.last_mut().into_iter().for_each(|row| row.push(Cell { start, span, height }))
            }
            _ => {}
        }
    }

    /// Ends the element at that depth, and all within it.
    fn close_from(&mut self, depth: usize) {
        while self.open.len() >= depth
            && let Some(Element { name, role, gap, namesake, .. }) = self.open.pop()
        {
            let own_depth = self.open.len() + 1;
            if namesake > 0 {
                self.depths.insert(name.clone(), namesake);
            } else {
                self.depths.remove(&name);
            }
            self.out.end_mark(own_depth);
            self.gap(gap);
            self.dropped = self.dropped.filter(|&dropped| dropped < own_depth);
            match role {
                Role::Indented { before } => self.out.unindent(before),
                Role::Code => {
                    let (language, code) = self.code.take().unwrap_or_default();
                    self.out.code_block(&language, &code);
                }
                // Code in a table without headings stands beside its line numbers.
                Role::Table { rows, is_layout: false, has_headings, has_code } if has_headings || !has_code => {
                    self.out.table(&rows)
                }
                Role::Content { start, is_main } => self.content.end(start..self.out.text.len(), is_main),
                Role::Notice { start } => self.content.add_notice(start..self.out.text.len()),
                Role::Formula => match self.formula.take().unwrap_or_default() {
                    (text, tex) if tex.trim().is_empty() => self.write(&text),
                    (_, tex) => self.write(&format!("${}$", tex.trim())),
                },
                _ if name == "code" => self.code_ended_at = self.code.as_ref().map(|(_, code)| code.len()),
                _ if name == "h" => self.out.heading = 0,
                _ => {}
            }
        }
    }
}
