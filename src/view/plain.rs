//! A screen as plain text, for hosts that draw nothing richer.

use super::{Item, Mark, Part, Passage, Screen};

impl Screen {
    pub fn to_text(&self) -> String {
        let parts: Vec<String> = self.parts.iter().map(part_text).collect();
        let separator = if parts.is_empty() || self.title.is_empty() { "" } else { "\n" };
        format!("{}{separator}{}", self.title, parts.join("\n\n"))
    }
}

fn part_text(part: &Part) -> String {
    match part {
        Part::Text { text } => text.clone(),
        Part::Fields { fields } => columns(fields.iter().map(|field| (&field.label, &field.value))),
        Part::Actions { actions } => columns(actions.iter().map(|action| (&action.command, &action.label))),
        Part::Passage { passage, .. } => passage_text(passage),
        Part::Comparison { sides } => sides.iter().map(passage_text).collect::<Vec<_>>().join("\n\n"),
        Part::List { heading, items } => {
            let heading = (!heading.is_empty()).then(|| format!("{heading}:"));
            heading.into_iter().chain(items.iter().map(item_text)).collect::<Vec<_>>().join("\n")
        }
    }
}

fn passage_text(Passage { heading, text }: &Passage) -> String {
    if heading.is_empty() { text.clone() } else { format!("{heading}:\n{text}") }
}

impl Mark {
    pub(super) fn symbol(self) -> char {
        match self {
            Self::Plain => '-',
            Self::Waiting => '○',
            Self::Active => '●',
            Self::Done => '✓',
            Self::Failed => '✗',
            Self::Attention => '!',
            Self::Skipped => '–',
        }
    }
}

fn item_text(item: &Item) -> String {
    let mark = item.mark.symbol();
    item.details.iter().fold(format!("{mark} {}", item.label), |text, detail| format!("{text}\n    {detail}"))
}

fn columns<'a>(rows: impl Iterator<Item = (&'a String, &'a String)> + Clone) -> String {
    let width = rows.clone().map(|(left, _)| left.chars().count()).max().unwrap_or(0);
    rows.map(|(left, right)| format!("{left:width$}  {right}")).collect::<Vec<_>>().join("\n")
}
