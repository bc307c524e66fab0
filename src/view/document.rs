//! Screens and a graph as one HTML file, which runs nothing and loads nothing.

mod diff;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::graph::{Graph, GraphBox};
use super::{Format, Item, Mark, Part, Passage, Screen};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

pub struct Document {
    pub summary: Screen,
    pub graph: Graph,
    /// What each box of the graph leads to, in the order of its nodes.
    pub nodes: Vec<Screen>,
    pub closing: Vec<Screen>,
}

impl Document {
    /// Every text that it shows, to be redacted.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let boxes = self.graph.boxes.iter_mut();
        let mut texts: Vec<_> =
            boxes.flat_map(|it| [&mut it.label, &mut it.state, &mut it.note, &mut it.links]).collect();
        for screen in [&mut self.summary].into_iter().chain(&mut self.nodes).chain(&mut self.closing) {
            texts.push(&mut screen.title);
            texts.extend(screen.parts.iter_mut().flat_map(texts_of));
        }
        texts
    }

    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.summary.title) }
                    style { (PreEscaped(include_str!("document/style.css"))) }
                }
                body {
                    main {
                        header { h1 { (self.summary.title) } (parts(&self.summary)) }
                        nav aria-labelledby="steps" { h2 #steps { "Steps" } (graph(&self.graph)) }
                        @for node in &self.graph.boxes {
                            @if let Some(screen) = node.id.parse().ok().and_then(|at: usize| self.nodes.get(at)) {
                                section.step id={ "step-" (node.id) } {
                                    h2 { (mark(node.mark)) (screen.title) }
                                    (parts(screen))
                                }
                            }
                        }
                        @for screen in &self.closing {
                            section { h2 { (screen.title) } (parts(screen)) }
                        }
                    }
                }
            }
        };
        with_unseen_shown(&page.into_string())
    }
}

fn texts_of(part: &mut Part) -> Vec<&mut String> {
    match part {
        Part::Text { text } => vec![text],
        Part::Fields { fields } => fields.iter_mut().flat_map(|it| [&mut it.label, &mut it.value]).collect(),
        Part::Actions { actions } => actions.iter_mut().flat_map(|it| [&mut it.command, &mut it.label]).collect(),
        Part::Passage { passage, .. } => vec![&mut passage.heading, &mut passage.text],
        Part::Comparison { sides } => sides.iter_mut().flat_map(|it| [&mut it.heading, &mut it.text]).collect(),
        Part::List { heading, items } => {
            let of_items = items.iter_mut().flat_map(|it| it.details.iter_mut().chain([&mut it.label]));
            of_items.chain([heading]).collect()
        }
    }
}

/// A screen spells out what a terminal would obey. A browser also hides these, or turns text around at them.
fn with_unseen_shown(html: &str) -> String {
    let mut shown = String::with_capacity(html.len());
    for character in html.chars() {
        match character {
            '\u{61c}'
            | '\u{200b}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{2060}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

fn parts(screen: &Screen) -> Markup {
    html! {
        @for part in &screen.parts {
            @match part {
                Part::Text { text } => { p { (text) } }
                Part::Fields { fields } => { dl { @for it in fields { dt { (it.label) } dd { (it.value) } } } }
                Part::Actions { actions } => { dl { @for it in actions { dt { (it.command) } dd { (it.label) } } } }
                Part::List { heading, items } => { (subheading(heading)) ul { @for it in items { (item(it)) } } }
                Part::Passage { format, passage: it } => { (passage(*format, it)) }
                Part::Comparison { sides } => { @for it in sides { (passage(Format::Plain, it)) } }
            }
        }
    }
}

fn subheading(heading: &str) -> Markup {
    html! { @if !heading.is_empty() { h3 { (heading) } } }
}

fn item(item: &Item) -> Markup {
    html! { li { (mark(item.mark)) div { (item.label) @for detail in &item.details { div.muted { (detail) } } } } }
}

/// Markdown stays as it was written, so that a reader sees all of it and it can bring no link or picture.
fn passage(format: Format, Passage { heading, text }: &Passage) -> Markup {
    html! {
        (subheading(heading))
        @match format {
            Format::Diff => { (diff::draw(text)) }
            Format::Markdown => { blockquote { (text) } }
            Format::Plain => { pre { (text) } }
        }
    }
}

fn mark(mark: Mark) -> Markup {
    html! {
        @if mark == Mark::Plain {
            span.mark aria-hidden="true" { "•" }
        } @else {
            span class={ "mark " (mark.name()) } role="img" aria-label=(mark.name()) { (mark.symbol()) }
        }
    }
}

fn graph(graph: &Graph) -> Markup {
    let Graph { width, height, box_width, box_height, .. } = graph;
    html! {
        div.graph style=(format!("--w:{width};--h:{height};--box-w:{box_width};--box-h:{box_height}")) {
            svg viewBox=(format!("0 0 {width} {height}")) preserveAspectRatio="none" aria-hidden="true" {
                @for arrows in &graph.arrows { path class=(arrows.kind.name()) d=(arrows.path) {} }
            }
            @for it in &graph.boxes { (graph_box(it)) }
        }
    }
}

fn graph_box(it: &GraphBox) -> Markup {
    html! {
        a.node.led-to[it.is_led_to].returned-to[it.is_returned_to]
            href={ "#step-" (it.id) } data-mark=(it.mark.name()) style=(format!("--x:{};--y:{}", it.x, it.y)) {
            b { (mark(it.mark)) (it.label) }
            span { (it.state) }
            span.muted { (it.note) }
            span.unseen { (it.links) }
        }
    }
}
