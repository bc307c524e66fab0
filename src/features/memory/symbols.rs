//! The spellings that code and versions are made of: `C++`, `node.js`, `>=3.9`, `===`, `--force`.
//!
//! They stand beside a text's plain words, never in their place. The punctuation of prose makes none.

use super::terms::{fold, is_word_character};

const CLOSERS: [char; 4] = ['.', ':', '!', '?'];
const QUOTES: [char; 3] = ['`', '"', '\''];

/// In the order of the text.
pub fn of(text: &str) -> Vec<String> {
    // Before folding, which would take the stroke off `≠`.
    let text = fold(&text.replace('≥', ">=").replace('≤', "<=").replace('≠', "!="));
    let (mut symbols, mut at, mut word_before) = (Vec::new(), 0, "");
    while let Some(first) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let word = leading_word(rest, ".");
        let sign = &rest[..rest.find(|character| !is_sign(character)).unwrap_or(rest.len())];
        if !word.is_empty() {
            symbols.extend(word.contains(['.', '_']).then(|| without_name_of_version(word).to_lowercase()));
        } else if !sign.is_empty() {
            let after = &rest[sign.len()..];
            read_sign(word_before, without_prose(before, sign, after), after, &mut symbols);
        } else if ",;'\"".contains(first) && stands_alone(before, &rest[1..]) {
            symbols.push(first.into());
        }
        at += word.len().max(sign.len()).max(first.len_utf8());
        word_before = word;
    }
    symbols
}

/// Whether a term is one of these, and no plain word.
pub fn is_symbol(term: &str) -> bool {
    term.contains(|character: char| character.is_ascii_punctuation() || is_sign(character))
}

/// Those that someone would search for. The mere glue of code only tells two texts apart.
pub fn searchable(text: &str) -> impl Iterator<Item = String> {
    let is_glue = |symbol: &str| {
        (symbol.len() == 1 && "/\\=:.,;'\"|_".contains(symbol))
            || (symbol.contains(['[', ']', '{', '}']) && symbol.contains(is_word_character))
            || matches!(symbol, "[" | "]" | "{" | "}")
            || symbol.chars().all(is_name_character)
    };
    of(text).into_iter().filter(move |symbol| !is_glue(symbol))
}

fn is_name_character(character: char) -> bool {
    character == '_' || is_word_character(character)
}

fn is_sign(character: char) -> bool {
    "!#$%&*+-./:<=>?@[\\]^{|}~€£¥±→←".contains(character)
}

/// The name that a text starts with. A joiner is part of it only between two of its characters.
fn leading_word<'a>(text: &'a str, joiners: &str) -> &'a str {
    let joins = |at: usize, character: char| {
        at > 0 && joiners.contains(character) && text[at + 1..].starts_with(is_name_character)
    };
    let end = text.char_indices().find(|&(at, character)| !is_name_character(character) && !joins(at, character));
    &text[..end.map_or(text.len(), |(at, _)| at)]
}

/// `3.9` of `v3.9` and `python3.9`.
fn without_name_of_version(word: &str) -> &str {
    let number = word.trim_start_matches(char::is_alphabetic);
    let after_digits = number.trim_start_matches(char::is_numeric);
    let has_minor = after_digits.strip_prefix('.').is_some_and(|minor| minor.starts_with(char::is_numeric));
    if after_digits.len() < number.len() && has_minor { number } else { word }
}

/// Whether what lies between the two has spaces, or the same quote, on both sides.
fn stands_alone(before: &str, after: &str) -> bool {
    before.chars().next_back().is_some_and(|edge| (edge == ' ' || QUOTES.contains(&edge)) && after.starts_with(edge))
}

/// A run of signs without what only closes a sentence or joins words.
fn without_prose<'a>(before: &str, sign: &'a str, after: &str) -> &'a str {
    let is_free = before.is_empty() || before.ends_with(char::is_whitespace);
    let follows_word = before.ends_with(is_name_character);
    if after.starts_with(is_name_character) {
        let is_hyphen = sign == "-" && (follows_word || before.ends_with(')'));
        let follows_unspaced_text = before.ends_with(|last: char| last.is_alphabetic() && !is_name_character(last));
        return if is_hyphen || (follows_unspaced_text && matches!(sign, ":" | "!" | "?")) { "" } else { sign };
    }
    let is_quoted = after.starts_with('`') || (!is_free && stands_alone(before, after));
    let sentence_goes_on = after.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_lowercase));
    match sign {
        _ if is_quoted && !before.ends_with(')') => sign,
        "-" | ":" => "",
        // As in `save!` and `String?`.
        "!" | "?" if follows_word && sentence_goes_on => sign,
        "." | "!" | "?" if after.trim().is_empty() => "",
        _ if !is_free => sign.trim_end_matches(CLOSERS),
        // The ends of `?.`, `$?` and `./...` close nothing.
        _ => sign
            .strip_suffix(CLOSERS)
            .filter(|rest| !rest.is_empty() && !rest.ends_with(CLOSERS) && !rest.ends_with(['$', '/']))
            .unwrap_or(sign),
    }
}

/// Adds a run of signs, with the word or the version that it belongs to.
fn read_sign(word_before: &str, sign: &str, after: &str, symbols: &mut Vec<String>) {
    if sign.is_empty() {
        return;
    }
    let suffix = ["++", "#"].into_iter().find(|suffix| sign.starts_with(suffix));
    if let Some(suffix) = suffix.filter(|_| !word_before.is_empty()) {
        symbols.push(word_before.to_lowercase() + suffix);
        return read_sign("", sign[suffix.len()..].trim_start_matches(['-', '/']), after, symbols);
    }
    // `*.ts` of `src/*.ts`, and `$HOME` of `dir=$HOME`.
    let last_part = sign.rfind('/').map(|at| at + 1).max(sign.rfind('$')).filter(|at| (1..sign.len()).contains(at));
    if let Some(at) = last_part
        && after.starts_with(is_name_character)
    {
        symbols.push(sign[..at].into());
        return read_sign("", &sign[at..], after, symbols);
    }
    let is_comparison = sign != "=" && sign != "!" && sign.chars().all(|character| "<>=!^~".contains(character));
    let version = without_name_of_version(leading_word(after.trim_start_matches(' '), "."));
    let joiners = match sign {
        "-" | "--" => ".-",
        "@" => "./-",
        _ => ".",
    };
    let word_after = leading_word(after, joiners);
    match (word_before, word_after) {
        _ if is_comparison && version.starts_with(char::is_numeric) => {
            symbols.extend([sign.into(), format!("{sign}{}", version.to_lowercase())]);
        }
        ("", "") => symbols.push(sign.into()),
        // `-r` is not `-R`, and `$path` is not `$PATH`.
        ("", word) if matches!(sign, "-" | "$" | "${") => symbols.push(format!("{sign}{word}")),
        ("", word) => symbols.push(format!("{sign}{}", word.to_lowercase())),
        (word, "") if !is_comparison => symbols.push(word.to_lowercase() + sign),
        _ => symbols.push(sign.into()),
    }
}
