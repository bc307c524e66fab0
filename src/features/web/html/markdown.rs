//! Writing Markdown. Breaks, bullets and marks wait for the next word, so empty elements leave no trace.

/// Links and indents can make the text far longer than its HTML.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// Lists and quotes that nest deeper are indented no further.
const MAX_INDENT: usize = 24;
/// A table with a longer cell is taken for the page's layout.
const MAX_CELL_BYTES: usize = 2_000;
/// A longer cell is not repeated in each row that it spans.
const MAX_REPEATED_BYTES: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

pub struct Cell {
    /// Where it began in the text.
    pub start: usize,
    /// In columns.
    pub span: usize,
    /// In rows.
    pub height: usize,
}

/// Emphasis, code or a link.
struct Mark {
    /// The depth of its element.
    owner: usize,
    opener: &'static str,
    closer: String,
    written_at: Option<usize>,
}

#[derive(Default)]
pub struct Markdown {
    pub text: String,
    gap: Gap,
    /// What starts each line.
    indent: String,
    /// Takes the place of the end of the next line's indent.
    bullet: Option<String>,
    pub heading: usize,
    marks: Vec<Mark>,
}

impl Markdown {
    pub fn is_full(&self) -> bool {
        self.text.len() > MAX_TEXT_BYTES
    }

    pub fn gap(&mut self, gap: Gap) {
        // A mark cannot span lines.
        while let Some(owner) =
            self.marks.iter().rfind(|it| gap >= Gap::Line && it.written_at.is_some()).map(|it| it.owner)
        {
            self.end_mark(owner);
        }
        self.gap = self.gap.max(gap);
    }

    /// Two in a row end a paragraph.
    pub fn line_break(&mut self) {
        self.gap(if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line });
    }

    pub fn words(&mut self, text: &str) {
        for (at, word) in text.split(char::is_whitespace).enumerate() {
            if at > 0 {
                self.gap(Gap::Space);
            }
            if !word.is_empty() {
                self.begin_word();
                for mark in self.marks.iter_mut().filter(|mark| mark.written_at.is_none()) {
                    mark.written_at = Some(self.text.len());
                    self.text.push_str(mark.opener);
                }
                self.text.extend(word.chars().filter(|it| !matches!(it, '\u{ad}' | '\u{200b}')));
            }
        }
    }

    fn begin_word(&mut self) {
        let gap = std::mem::take(&mut self.gap);
        if gap < Gap::Line && !self.text.is_empty() {
            self.text.extend((gap == Gap::Space).then_some(' '));
            return;
        }
        let bullet = self.bullet.take().unwrap_or_default();
        if !self.text.is_empty() {
            self.text.push_str(if gap == Gap::Paragraph { "\n\n" } else { "\n" });
        }
        self.text.extend([&self.indent[..self.indent.len().saturating_sub(bullet.len())], &bullet]);
        if self.heading > 0 {
            self.text.extend([&"######"[..std::mem::take(&mut self.heading)], " "]);
        }
    }

    /// Returns what `unindent` takes.
    pub fn indent(&mut self, by: &str) -> usize {
        let before = self.indent.len();
        if before < MAX_INDENT {
            self.indent.push_str(by);
        }
        before
    }

    pub fn item(&mut self, bullet: String) -> usize {
        self.gap(Gap::Line);
        let before = self.indent(&" ".repeat(bullet.len()));
        self.bullet = Some(bullet);
        before
    }

    pub fn unindent(&mut self, to: usize) {
        self.indent.truncate(to);
        self.bullet = None;
    }

    /// Nothing is marked twice over, or within code.
    pub fn begin_mark(&mut self, owner: usize, opener: &'static str, closer: String) {
        if !self.marks.iter().any(|mark| mark.opener == opener || mark.opener == "`") {
            self.marks.push(Mark { owner, opener, closer, written_at: None });
        }
    }

    pub fn end_mark(&mut self, owner: usize) {
        let Some(at) = self.marks.iter().position(|mark| mark.owner == owner) else { return };
        for Mark { opener, closer, written_at, .. } in self.marks.drain(at..).rev() {
            match written_at {
                Some(start) if opener == "`" && self.text[start + 1..].contains('`') => {
                    self.text.replace_range(start..=start, "`` ");
                    self.text.push_str(" ``");
                }
                // Where a longer exponent ends must be plain. A footnote's brackets show that already.
                Some(start) if opener == "^" => {
                    let raised = &self.text[start + 1..];
                    if !raised.starts_with('[') && !raised.chars().all(char::is_alphanumeric) {
                        self.text.insert(start + 1, '{');
                        self.text.push('}');
                    }
                }
                Some(_) => self.text.push_str(&closer),
                None => {}
            }
        }
    }

    fn lines<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        self.gap(Gap::Paragraph);
        for line in lines {
            if self.is_full() {
                break;
            }
            self.begin_word();
            self.text.push_str(line);
            self.gap = Gap::Line;
        }
        self.gap = Gap::Paragraph;
    }

    pub fn code_block(&mut self, language: &str, code: &str) {
        let code = code.trim_start_matches(['\r', '\n']).trim_end();
        let longest_run = code.split(|it| it != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        if !code.is_empty() {
            let opening = format!("{fence}{language}");
            self.lines([opening.as_str()].into_iter().chain(code.lines()).chain([fence.as_str()]));
        }
    }

    /// The cells were written as paragraphs. If they look like data, they are written again as a table.
    pub fn table(&mut self, rows: &[Vec<Cell>]) {
        let Some(start) = rows.iter().flatten().next().map(|cell| cell.start) else { return };
        let Some(grid) = self.grid(rows, start) else { return };
        let columns = grid.iter().map(Vec::len).max().unwrap_or(0);
        let mut lines = Vec::new();
        for row in &grid {
            let cells = row.iter().map(|cell| cell.as_ref().map_or(" |".into(), |text| format!(" {text} |")));
            let is_head = lines.is_empty();
            let padding = " |".repeat(if is_head { columns - row.len() } else { 0 });
            lines.push(format!("|{}{padding}", cells.collect::<String>()));
            lines.extend(is_head.then(|| format!("|{}", " --- |".repeat(columns))));
        }
        if columns > 1 && start < self.text.len() {
            self.text.truncate(start);
            self.lines(lines.iter().map(String::as_str));
        }
    }

    /// Each cell's text in its column, and again in each row that it spans. Nothing if that is too much for data.
    fn grid(&self, rows: &[Vec<Cell>], start: usize) -> Option<Vec<Vec<Option<String>>>> {
        const ROOM_PER_CELL: usize = 256;
        const SLOT_BYTES: usize = 8;
        let mut room = 8 * self.text.len().checked_sub(start)? + ROOM_PER_CELL * rows.iter().flatten().count();
        let mut ends = rows.iter().flatten().map(|cell| cell.start).skip(1);
        // By column: the row before which a cell from above ends, and its text.
        let mut above: Vec<(usize, Option<String>)> = Vec::new();
        let mut grid = Vec::new();
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| !row.is_empty()) {
            let (mut slots, mut cells) = (Vec::new(), row.iter());
            while above.last().is_some_and(|(end, _)| *end <= at) {
                above.pop();
            }
            loop {
                let column = slots.len();
                if let Some((_, text)) = above.get(column).filter(|(end, _)| *end > at) {
                    slots.push(text.clone());
                } else if let Some(cell) = cells.next() {
                    let text = self.text.get(cell.start..ends.next().unwrap_or(self.text.len()));
                    let text = self.on_one_line(text.filter(|text| text.len() <= MAX_CELL_BYTES)?);
                    let again = if text.len() > MAX_REPEATED_BYTES { "(as above)".into() } else { text.clone() };
                    above.resize(above.len().max(column + cell.span), (0, None));
                    above[column..column + cell.span].fill((at + cell.height, None));
                    above[column].1 = Some(again);
                    slots.push(Some(text));
                    slots.resize(column + cell.span, None);
                } else if column < above.len() {
                    slots.push(None);
                } else {
                    break;
                }
            }
            room = room.checked_sub(slots.iter().map(|it| SLOT_BYTES + it.as_ref().map_or(0, String::len)).sum())?;
            grid.push(slots);
        }
        Some(grid)
    }

    /// A cell has no room for a code block, so each of its lines becomes a span of code.
    fn on_one_line(&self, cell: &str) -> String {
        let (mut parts, mut fence) = (Vec::new(), None);
        for line in cell.lines().map(|line| line.strip_prefix(&self.indent).unwrap_or(line)) {
            let words = line.trim();
            match fence {
                _ if words.is_empty() => {}
                Some(open) if words == open => fence = None,
                Some(_) if line.contains('`') => parts.push(format!("`` {line} ``")),
                Some(_) => parts.push(format!("`{line}`")),
                None if words.starts_with("```") => fence = words.split(|it| it != '`').next(),
                None => parts.push(words.into()),
            }
        }
        parts.join("<br>").replace('|', "\\|")
    }
}
