//! The options of a consult, and the line on which a seat chooses one. No other line of a reply is looked at.

use super::ConsultError;
use super::verdict::own_lines;
use crate::base::text;

const MOST_OPTIONS: usize = 12;
const MOST_CHARACTERS: usize = 500;
/// What a seat declares if no option will do.
const NONE: &str = "none";
/// What may stand before the label. After any other word it is part of a sentence.
const QUALIFIERS: [&str; 4] = ["my", "our", "final", "recommended"];
const SEPARATORS: &str = "-–—:：.。,，;()!";

/// At least two, all different.
pub struct Options(Vec<String>);

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// As the caller wrote it, or `none`.
    pub option: String,
    pub reason: String,
}

/// An option whose name begins a text.
struct Named<'a> {
    option: &'a str,
    is_by_number: bool,
    rest: &'a str,
}

impl Options {
    /// Nothing if none are given. Models often fill an optional list with empty texts.
    pub(super) fn new(given: &[String]) -> Result<Option<Self>, ConsultError> {
        let mut options: Vec<String> = Vec::new();
        for option in given.iter().filter(|option| !option.trim().is_empty()) {
            let is_repeated = options.iter().any(|other| plain(other).to_lowercase() == plain(option).to_lowercase());
            if !is_repeated && options.len() <= MOST_OPTIONS {
                options.push(option.clone());
            }
        }
        let are_short = options.iter().all(|option| option.chars().count() <= MOST_CHARACTERS);
        match options.len() {
            0 => Ok(None),
            2..=MOST_OPTIONS if are_short => Ok(Some(Self(options))),
            _ => Err(ConsultError::Options { most: MOST_OPTIONS, characters: MOST_CHARACTERS }),
        }
    }

    /// Beside "2 replicas" and "3 replicas", a number of ours could be taken for either.
    fn are_numbered(&self) -> bool {
        !self.0.iter().any(|option| plain(option).split([' ', '(']).any(|word| word.starts_with(char::is_numeric)))
    }

    /// The list, for a system prompt.
    pub fn listed(&self) -> String {
        let line = |(at, option): (usize, &String)| {
            let bullet = if self.are_numbered() { format!("{}.", at + 1) } else { "-".into() };
            format!("\n{bullet} {}", text::one_line(option, MOST_CHARACTERS))
        };
        format!(
            "The request is a choice between these options:\n{}",
            self.0.iter().enumerate().map(line).collect::<String>()
        )
    }

    /// Reads the last line that declares a choice. A line that hedges, or names no option, is no choice.
    pub fn read(&self, reply: &str) -> Option<Choice> {
        let lines: Vec<String> = own_lines(reply).into_iter().map(plain).collect();
        let declared = ["choice", "verdict"].into_iter().find_map(|label| {
            lines.iter().enumerate().rev().find_map(|(at, line)| match after_label(line, label)? {
                // As a heading, it has its option on the next line.
                "" => lines.get(at + 1).map(String::as_str),
                rest => Some(rest),
            })
        })?;
        let first = self.named_by(declared)?;
        let mut reason = without_separators(first.rest);
        let goes_on_listing = first.rest.trim_start().starts_with([',', '，']);
        let after_conjunction = ["or ", "and "].into_iter().find_map(|word| after(reason, word));
        if after_conjunction.is_some_and(|rest| self.named_by(rest).is_some()) {
            return None;
        }
        match self.named_by(reason) {
            Some(second) if second.option == first.option => reason = without_separators(second.rest),
            Some(_) if first.is_by_number || goes_on_listing => return None,
            _ => {}
        }
        let lists_more = |(_, last): (&str, &str)| self.named_by(last).is_some_and(|it| it.rest.len() <= 1);
        if goes_on_listing && reason.rsplit_once(" or ").is_some_and(lists_more) {
            return None;
        }
        Some(Choice { option: first.option.into(), reason: text::one_line(reason, 300) })
    }

    /// The option with the longest name that begins the text, unless that name is another's too.
    fn named_by<'a>(&'a self, said: &'a str) -> Option<Named<'a>> {
        let bare = said.trim_start_matches([' ', '(', '#', '-']);
        let starts = [Some(said), Some(bare), after(bare, "option ").map(|rest| rest.trim_start_matches('#'))];
        let mut found = Vec::new();
        for (at, option) in self.0.iter().enumerate() {
            let whole = plain(option);
            let number = (at + 1).to_string();
            let numbered = [format!("{number} {whole}"), number].into_iter().filter(|_| self.are_numbered());
            for (rank, name) in names(&whole).into_iter().chain(numbered).enumerate() {
                let is_by_number = name.chars().all(|it| it.is_ascii_digit()) && self.are_numbered();
                let rests = starts.iter().flatten().filter_map(|start| after(start, &name)).filter(|it| ends_name(it));
                // An option's whole text goes before the same words as a part of another.
                found.extend(rests.map(|rest| ((rest.len(), rank > 0), Named { option, is_by_number, rest })));
            }
        }
        let Some(best) = found.iter().map(|(fit, _)| *fit).min() else {
            let rest = ["none of the options", "none of these", "none of them", "none of the above", "neither", NONE]
                .into_iter()
                .find_map(|words| after(bare, words).filter(|rest| ends_name(rest)))?;
            return Some(Named { option: NONE, is_by_number: false, rest });
        };
        let mut fitting = found.into_iter().filter(|(fit, _)| *fit == best).map(|(_, named)| named);
        let first = fitting.next()?;
        fitting.all(|other| other.option == first.option).then_some(first)
    }
}

/// What an option may be called, its whole text first. "Option B: a queue" is also "B" and "a queue".
fn names(whole: &str) -> Vec<String> {
    let whole = whole.trim_end_matches('.');
    let short = after(whole, "option ").unwrap_or(whole).trim_start_matches('(');
    let parts = [": ", ") ", ". ", " - ", " – ", " — ", " ("].into_iter().filter_map(|mark| short.split_once(mark));
    let (head, tail) = parts.min_by_key(|(head, _)| head.len()).unwrap_or_default();
    let after_letter = if head.chars().count() == 1 { tail } else { "" };
    [whole, short, head, after_letter].into_iter().filter(|name| !name.is_empty()).map(String::from).collect()
}

/// Without emphasis, quotation marks and extra spaces.
fn plain(line: &str) -> String {
    let line = line.replace(['*', '`', '"', '“', '”', '„', '«', '»', '「', '」', '[', ']'], "");
    let words = line.split_whitespace().map(|word| word.trim_matches(['_', '\'', '‘', '’']));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What follows the label, if the line is a declaration or a heading with that label.
fn after_label<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let mut rest = line.trim_start_matches(|it: char| !it.is_alphabetic());
    while let Some(shorter) = QUALIFIERS.iter().find_map(|word| after(rest, word)?.strip_prefix(' ')) {
        rest = shorter;
    }
    let rest = after(rest, label)?.trim_start_matches('_');
    let declared = rest.trim_start().strip_prefix([':', '：', '=', '–', '—']).or(rest.strip_prefix(" - "));
    declared.map(str::trim).or(rest.is_empty().then_some(""))
}

/// What follows `start`, in whatever case it is written.
fn after<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    let mut rest = line.chars();
    let is_same = start.chars().all(|wanted| rest.next().is_some_and(|it| it.to_lowercase().eq(wanted.to_lowercase())));
    is_same.then_some(rest.as_str())
}

/// Whether a name is complete before this rest. "C" is not before "++", nor "A" before " or B".
fn ends_name(rest: &str) -> bool {
    let is_joined = rest.strip_prefix(['-', '.']).is_some_and(|it| it.starts_with(char::is_alphanumeric));
    let gives_reason = [" because ", " since "].into_iter().any(|word| after(rest, word).is_some());
    gives_reason || (!is_joined && rest.trim_start().chars().next().is_none_or(|it| SEPARATORS.contains(it)))
}

fn without_separators(rest: &str) -> &str {
    let reason = rest.trim_start_matches(|it: char| it == ' ' || SEPARATORS.contains(it));
    if reason.contains('(') { reason } else { reason.trim_end_matches(')') }
}
