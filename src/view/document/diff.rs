//! A unified diff as HTML, which the style sheet puts side by side where there is room.

use maud::{Markup, html};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Note,
    Same,
    Removed,
    Added,
}

struct Line<'a> {
    kind: Kind,
    text: &'a str,
    /// Whether its hunk has both an old and a new side.
    has_sides: bool,
}

impl Line<'_> {
    fn is_paired(&self) -> bool {
        self.has_sides && matches!(self.kind, Kind::Removed | Kind::Added)
    }
}

pub fn draw(diff: &str) -> Markup {
    let lines = read(diff);
    html! {
        div.diff {
            @for group in lines.chunk_by(|a, b| a.is_paired() && b.is_paired()) {
                @if group[0].is_paired() {
                    div.sides { @for it in group { (line(it)) } }
                } @else if group[0].kind == Kind::Same {
                    div.sides { (line(&group[0])) div.copy aria-hidden="true" { (group[0].text) } }
                } @else {
                    (line(&group[0]))
                }
            }
        }
    }
}

fn line(line: &Line) -> Markup {
    let class = match line.kind {
        Kind::File => "file",
        Kind::Note => "muted",
        Kind::Same => "same",
        Kind::Removed => "removed",
        Kind::Added => "added",
    };
    html! { div class=(class) { (line.text) } }
}

fn read(diff: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut is_in_hunk = false;
    let mut has_sides = false;
    for text in diff.lines() {
        let kind = match text.chars().next() {
            _ if text.starts_with("diff ") => {
                is_in_hunk = false;
                Kind::File
            }
            Some('@') => {
                is_in_hunk = true;
                has_sides = !text.starts_with("@@ -0,0 ") && !text.contains(" +0,0 @@");
                Kind::Note
            }
            _ if !is_in_hunk => Kind::Note,
            Some('-') => Kind::Removed,
            Some('+') => Kind::Added,
            Some(' ') | None => Kind::Same,
            // That a file ends without a newline is said of the line before.
            Some('\\') => lines.last().map_or(Kind::Note, |before| before.kind),
            Some(_) => Kind::Note,
        };
        lines.push(Line { kind, text, has_sides });
    }
    lines
}
