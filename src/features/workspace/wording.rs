//! What the words of a change say about who has made it: a formatter, a fixer, or a script that spells them out. Pure.

use std::collections::{BTreeMap, BTreeSet};

/// Formatters add and drop quotes, commas, semicolons, brackets, dots and bars, but none of these.
const SIGNS: &str = "+-*/<>=!&%^?~@$#:";
/// The first words of statements whose order a formatter may change.
const IMPORTS: [&str; 9] =
    ["import ", "from ", "use ", "pub use ", "mod ", "pub mod ", "using ", "#include", "extern crate "];
/// What a fixer brings into a file on its own.
const FIXERS_WORDS: &str =
    "const let type import from as export readonly override is not in None null undefined pass ? $ :";
/// The most new words that are looked for among the parts of old ones.
const MAX_DERIVED_WORDS: usize = 2_000;

/// Whether only the layout has changed, and the order of imports.
pub fn is_formatted(file: &str, before: &str, after: &str) -> bool {
    let essence = |text| {
        let (imports, rest) = without_imports(text);
        let rest: String = rest.into_iter().flat_map(|line| tokens(file, line)).collect();
        (imports.into_iter().flat_map(|line| tokens(file, line)).collect::<BTreeSet<_>>(), rest)
    };
    let ((old_imports, old), (new_imports, new)) = (essence(before), essence(after));
    (old == new && new_imports.is_subset(&old_imports)) || tokens(file, before).concat() == tokens(file, after).concat()
}

/// Whether it has no new words but a few keywords.
pub fn is_fixed(file: &str, before: &str, after: &str) -> bool {
    let loosely = |text: &str| tokens(file, &text.replace("===", "==").replace("!==", "!=").replace("=>", " "));
    let is_keyword = |word: &String| FIXERS_WORDS.split(' ').any(|keyword| keyword == word);
    is_formatted(file, before, after) || surplus(loosely(after), loosely(before)).iter().all(is_keyword)
}

/// Whether the texts of a command have each word that the change adds. If it adds none, they must have one that it removes.
pub fn is_spelled_out(texts: &[&str], before: &str, after: &str) -> bool {
    let added = surplus(words(after), words(before));
    let removed = surplus(words(before), words(after));
    // In `\nimport` and `\bname`, the first letter belongs to the backslash.
    let unescaped = |text: &&str| text.split('\\').skip(1).flat_map(|it| words(it.get(1..).unwrap_or(it))).collect();
    let unescaped: Vec<Vec<String>> = texts.iter().map(unescaped).collect();
    let known: BTreeSet<String> = texts.iter().flat_map(|text| words(text)).chain(unescaped.concat()).collect();
    if added.is_empty() {
        return !removed.is_disjoint(&known) || (removed.is_empty() && is_quoted(texts, before, after));
    }
    let others: Vec<&String> = added.difference(&known).collect();
    if !others.is_empty() && others.len().max(removed.len()) > MAX_DERIVED_WORDS {
        return false;
    }
    // A replacement within a word leaves parts of the old word around the new text.
    let old = Vec::from_iter(removed.iter().map(String::as_str)).join(" ");
    let is_cut_from = |whole: &String, word: &str| {
        let cut = whole.strip_prefix(word).or_else(|| whole.strip_suffix(word));
        cut.is_some_and(|cut| cut.len() > 1 && known.contains(cut))
    };
    others.into_iter().all(|word| {
        let joins_old_parts = |new: &String| word.contains(new) && word.split(new).all(|part| old.contains(part));
        known.iter().any(joins_old_parts) || removed.iter().any(|whole| is_cut_from(whole, word))
    })
}

pub fn only_removes_words(before: &str, after: &str) -> bool {
    surplus(words(after), words(before)).is_empty() && !surplus(words(before), words(after)).is_empty()
}

/// For a change of signs or of order: whether the texts have what differs in each line, both as it was and as it is.
fn is_quoted(texts: &[&str], before: &str, after: &str) -> bool {
    let has = |line: &[char], start: usize, end: usize| {
        let differing = &line[start..line.len() - end];
        let with_neighbours = &line[start.saturating_sub(1)..line.len() - end.saturating_sub(1)];
        // A single sign is in most scripts.
        let snippet = String::from_iter(if differing.len() < 3 { with_neighbours } else { differing });
        texts.iter().any(|text| text.contains(&snippet))
    };
    let is_quoted_line = |&(old, new): &(&str, &str)| {
        let (old, new) = (Vec::from_iter(old.chars()), Vec::from_iter(new.chars()));
        let start = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
        let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(one, other)| one == other);
        let end = end.count();
        has(&old, start, end) && has(&new, start, end)
    };
    let changed: Vec<(&str, &str)> = before.lines().zip(after.lines()).filter(|(old, new)| old != new).collect();
    before.lines().count() == after.lines().count()
        && (1..=MAX_DERIVED_WORDS).contains(&changed.len())
        && changed.iter().all(is_quoted_line)
}

fn words(text: &str) -> Vec<String> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The words that the first list has more often than the second.
fn surplus(words: Vec<String>, others: Vec<String>) -> BTreeSet<String> {
    let mut counts: BTreeMap<String, isize> = BTreeMap::new();
    words.into_iter().for_each(|word| *counts.entry(word).or_default() += 1);
    others.into_iter().for_each(|word| *counts.entry(word).or_default() -= 1);
    counts.into_iter().filter(|(_, count)| *count > 0).map(|(word, _)| word).collect()
}

/// The words and signs that a formatter keeps, each in one of its spellings.
fn tokens(file: &str, text: &str) -> Vec<String> {
    // In prose, signs are markup.
    let is_prose = [".md", ".mdx", ".markdown"].iter().any(|ending| file.ends_with(ending));
    let is_of_word = |it: char| it.is_alphanumeric() || (it == '_' && !is_prose);
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let is_number = rest.strip_prefix('.').unwrap_or(rest).starts_with(|it: char| it.is_ascii_digit());
        let length = if is_number {
            let (number, length) = plain_number(rest);
            // The items of a list are numbered anew.
            let begins_line = || {
                text[..text.len() - rest.len()].trim_end_matches(' ').chars().next_back().is_none_or(|it| it == '\n')
            };
            let is_list_number = is_prose && rest[..length].ends_with('.') && begins_line();
            tokens.extend((!is_list_number).then_some(number));
            length
        } else if is_of_word(first) {
            let word = &rest[..rest.find(|it| !is_of_word(it)).unwrap_or(rest.len())];
            let is_colour =
                text[..text.len() - rest.len()].ends_with('#') && word.chars().all(|it| it.is_ascii_hexdigit());
            let is_string_prefix = word.len() <= 2
                && word.chars().all(|it| "rbfuRBFU".contains(it))
                && rest[word.len()..].starts_with(['"', '\''])
                && file.contains(".py");
            if !is_string_prefix {
                tokens.push(if is_colour { word.to_lowercase() } else { word.into() });
            }
            word.len()
        } else if rest.starts_with("/>") {
            // `<br>` becomes `<br />`.
            1
        } else {
            let is_kept = !is_prose && (SIGNS.contains(first) || rest.starts_with("||") || !first.is_ascii());
            tokens.extend((is_kept && !first.is_whitespace() && first != '\u{feff}').then(|| first.to_string()));
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    tokens
}

/// The number at the start of a text, and its length there. `.50` and `0.5` are one, as are `1E+3` and `1e3`.
fn plain_number(text: &str) -> (String, usize) {
    let end_of = |from: usize, is_part: fn(char) -> bool| {
        text[from..].find(|it| !is_part(it)).map_or(text.len(), |at| from + at)
    };
    let whole_end = end_of(0, |it| it.is_ascii_digit());
    let has_point = text[whole_end..].starts_with('.');
    let digits_end = if has_point { end_of(whole_end + 1, |it| it.is_ascii_digit()) } else { whole_end };
    let digits = &text[..digits_end];
    let digits = if has_point { digits.trim_matches('0').trim_end_matches('.') } else { digits };
    // After a bare point comes a method, and no unit.
    let end = if text[..digits_end].ends_with('.') { digits_end } else { end_of(digits_end, char::is_alphanumeric) };
    let unit = text[digits_end..end].to_lowercase();
    (format!("{digits}{unit}"), end + usize::from(unit == "e" && text[end..].starts_with('+')))
}

/// The lines of the imports, and the other lines.
fn without_imports(text: &str) -> (Vec<&str>, Vec<&str>) {
    let mut open_brackets = 0;
    text.lines().partition(|line| {
        let is_import = open_brackets > 0 || IMPORTS.iter().any(|start| line.trim_start().starts_with(start));
        // A module with a body is no import.
        let is_import = is_import && !(open_brackets == 0 && line.contains("mod ") && !line.contains(';'));
        if is_import {
            open_brackets += line.matches(['(', '{']).count();
            open_brackets = open_brackets.saturating_sub(line.matches([')', '}']).count());
        }
        is_import
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "import {b,\n a} from 'b'\nimport c from 'a'\nlet x = f(a,.50) // why\nif (x<1) g(x, b)\n";

    #[test]
    fn a_formatter_changes_layout_and_the_order_of_imports() {
        let formatted = "import c from \"a\";\nimport { a, b } from \"b\";\n\nlet x = f(a, 0.5); // why\n\
            if (x < 1) {\n  g(\n    x,\n    b,\n  );\n}\n";
        assert!(is_formatted("a.js", CODE, formatted));
        assert!(is_formatted("a.py", "x = BR'a', 1E+3, 2.", "x = rb\"a\", 1e3, 2.0"));
        assert!(is_formatted("a.rs", "self.0.iter()", "self\n.0\n.iter()"));
        assert!(is_formatted("a.md", "* one *two*\n", "- one _two_\n"));
        assert!(is_formatted("a.md", "1. a\n4. b\n", "1. a\n2. b\n") && !is_formatted("a.md", "It is 4.", "It is 2."));
        for (from, to) in
            [("why", "why not"), (" // why", ""), ("<", "<="), ("x, b", "b, x"), ("if", "// if"), ("50", "05")]
        {
            assert!(!is_formatted("a.js", CODE, &CODE.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn a_fixer_removes_words_and_swaps_in_keywords() {
        assert!(is_fixed("a.js", CODE, &CODE.replace("import c from 'a'\n", "").replace("let", "const")));
        assert!(is_fixed("a.js", "a == b", "a === b"));
        for (from, to) in [("why", "because"), ("g(x", "g(x, x"), ("<", "<=")] {
            assert!(!is_fixed("a.js", CODE, &CODE.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn a_script_accounts_for_the_words_that_it_has() {
        assert!(is_spelled_out(&[r"s/\bone/1\ntwo/"], "one more", "1\ntwo more"));
        assert!(is_spelled_out(&["s/User/Client/g"], "getUserName", "getClientName"));
        assert!(is_spelled_out(&["s/Old//"], "nameOld", "name"));
        assert!(is_spelled_out(&["/debug/d"], "a\ndebug b\n", "a\n"));
        assert!(is_spelled_out(&["s/a + b/a - b/"], "x\nreturn a + b;", "x\nreturn a - b;"));
        assert!(is_spelled_out(&["s/f(a, b)/f(b, a)/"], "f(a, b)", "f(b, a)"));
        assert!(!is_spelled_out(&["s/one/two/"], "one mine", "two mine too"));
        assert!(!is_spelled_out(&["s/one/two/"], "one mine", "one"));
        assert!(!is_spelled_out(&["s/one/two/"], "a < b", "a > b"));
    }
}
