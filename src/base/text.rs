//! Shaping text for people and models.

use std::borrow::Cow;
use std::fmt::Display;

/// ` Did you mean "x"?` for the closest candidate, or nothing when none is close.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_NAME: usize = 100;
    let typed: String = typed.to_lowercase().chars().take(LONGEST_NAME).collect();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map_or_else(String::new, |(_, candidate)| format!(" Did you mean \"{candidate}\"?"))
}

/// Makes terminal escapes and direction overrides visible, so that outside text stays text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !matches!(character, '\n' | '\t')) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The text on one line of at most `max_chars` characters.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(max_chars).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Keeps about `keep_bytes` of the two ends, and says how much was cut between them.
pub fn clip_middle(text: &str, keep_bytes: usize) -> Cow<'_, str> {
    if text.len() <= keep_bytes {
        return text.into();
    }
    let (head, tail) = ends(text, keep_bytes);
    [head, &cut_mark(text[head.len()..text.len() - tail.len()].chars().count()), tail].concat().into()
}

/// The two ends that `clip_middle` keeps of a text longer than `keep_bytes`.
pub fn ends(text: &str, keep_bytes: usize) -> (&str, &str) {
    let tail = (text.len() - keep_bytes / 3..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    (start(text, keep_bytes * 2 / 3), &text[tail..])
}

/// At most that many bytes, and no half of a character.
pub fn start(text: &str, bytes: usize) -> &str {
    &text[..(0..=bytes.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)]
}

/// A text that ends by saying one thing over and over, with that said once. Nothing for any other.
pub fn without_loop(text: &str) -> Option<String> {
    const LONGEST_ROUND: usize = 1_000;
    const LEAST_BYTES: usize = 200;
    let bytes = text.as_bytes();
    (1..=LONGEST_ROUND.min(bytes.len() / 4)).find_map(|round| {
        let repeated = bytes.iter().rev().zip(bytes.iter().rev().skip(round)).take_while(|(a, b)| a == b).count();
        (repeated >= LEAST_BYTES.max(3 * round)).then(|| {
            format!("{}\n[… and so on, {} more times …]", start(text, text.len() - repeated), repeated / round)
        })
    })
}

pub fn cut_mark(characters: usize) -> String {
    format!("\n[… {characters} characters cut …]\n")
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The first `most` items, and how many more there are.
pub fn short_list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = list(items.by_ref().take(most));
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A number with a comma between thousands.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// A number in base 36, padded with zeros to `width` digits.
pub fn base36(number: u64, width: usize) -> String {
    let rests = std::iter::successors(Some(number), |rest| Some(rest / 36).filter(|&rest| rest > 0));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit((rest % 36) as u32, 36)).collect();
    format!("{:0>width$}", digits.iter().rev().collect::<String>())
}

/// In cents, unless they would hide most of it.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.1 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// Splits off the first word, or all that is in quotes at the start.
pub fn first_argument(text: &str) -> (&str, &str) {
    let quoted = text.trim_start().strip_prefix('"').and_then(|rest| rest.split_once('"'));
    quoted.map_or_else(|| first_word(text), |(argument, rest)| (argument, rest.trim_start()))
}

/// A name as it must be typed for `first_argument`.
pub fn as_argument(name: &str) -> String {
    if name.contains(' ') { format!("\"{name}\"") } else { name.into() }
}

pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0 => format!("{ms}ms"),
        1..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// Splits off the first word.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Fills the `{name}` holes of a prompt file in one pass, so a value is never taken for a hole.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.trim_end().split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let hole = piece.split_once('}');
        match hole.and_then(|(name, rest)| Some((values.iter().find(|(key, _)| *key == name)?.1, rest))) {
            Some((value, rest)) => filled.extend([value, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_close() {
        assert_eq!(did_you_mean("Reveiwer", ["researcher", "reviewer"]), " Did you mean \"reviewer\"?");
        assert_eq!(did_you_mean("banana", ["researcher", "reviewer"]), "");
    }

    #[test]
    fn escapes_become_visible() {
        assert_eq!(printable("a\x1b[2J\r\nb\rc\u{202e}"), "a\\u{1b}[2J\nb\\u{d}c\\u{202e}");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clip_middle(&"é".repeat(100), 10), "ééé\n[… 96 characters cut …]\né");
        assert_eq!(one_line(" 認証\n トークン ", 4), "認証 …");
    }

    #[test]
    fn a_value_that_looks_like_a_hole_stays() {
        assert_eq!(fill("{a} {b} {c}", &[("a", "{b}"), ("b", "2")]), "{b} 2 {c}");
    }
}
