//! The tests inside Rust source files: whether a change has touched them, and putting the original ones back.

use std::collections::BTreeSet;
use std::ops::Range;

use super::rust_items::{Item, items};

/// A source file before and after a change. One that is not there is empty.
pub struct Edit {
    pub before: String,
    pub after: String,
}

/// For each file in which tests were changed or removed: its position among `edits`, and its new code with the
/// original tests. Tests that were only added, moved or formatted are as they were.
pub fn with_original_tests(edits: &[Edit]) -> Vec<(usize, String)> {
    let present: Vec<BTreeSet<String>> = edits.iter().map(|edit| parts(&items(&edit.after), "", true)).collect();
    let mut restored = Vec::new();
    for (at, edit) in edits.iter().enumerate() {
        let original = items(&edit.before);
        if parts(&original, "", false).iter().all(|part| present.iter().any(|parts| parts.contains(part))) {
            continue;
        }
        // A file that is gone may have been renamed. If not, its tests went with their code.
        let renamed = || {
            let whole = parts(&original, "", true);
            let added = (0..edits.len()).filter(|&other| edits[other].before.is_empty());
            let likeness = added.map(|other| (present[other].intersection(&whole).count(), other));
            likeness.max().filter(|(shared, _)| *shared > 0).map(|(_, other)| other)
        };
        let Some(place) = (if edit.after.is_empty() { renamed() } else { Some(at) }) else { continue };
        let mut text = edits[place].after.clone();
        let mut replacements = Vec::new();
        put_back(&edit.before, &original, &items(&text), text.trim_end().len(), &mut replacements);
        replacements.sort_by_key(|(range, _)| range.start);
        replacements.into_iter().rev().for_each(|(range, original)| text.replace_range(range, &original));
        restored.push((place, text));
    }
    restored
}

/// A test function, or a module that exists only for tests.
fn is_test(item: &Item) -> bool {
    let mut attributes = item.attributes.iter();
    match item.name() {
        Some(("mod", _)) => attributes.any(|it| {
            it.starts_with("cfg(") && !it.contains("not(test)") && it.split(['(', ')', ',']).any(|word| word == "test")
        }),
        // As in `tokio::test`, `rstest` and `test_case(1)`.
        Some(_) => attributes.filter_map(|it| it.split('(').next()).any(|it| it.ends_with("test") || it == "test_case"),
        None => false,
    }
}

/// The tests and their helpers, or with `takes_all` every item, each as a text that formatting does not change.
/// It begins with the conditions of the modules around it, since those can switch it off.
fn parts(items: &[Item], around: &str, takes_all: bool) -> BTreeSet<String> {
    let is_condition = |attribute: &&String| attribute.starts_with("cfg(") && *attribute != "cfg(test)";
    let inner_conditions = items.iter().filter(|item| item.words.starts_with(&["#", "!", "[", "cfg"]));
    let inner_conditions = inner_conditions.map(|item| item.words.concat()).filter(|it| it != "#![cfg(test)]");
    let around: String = [around.to_owned()].into_iter().chain(inner_conditions).collect();
    let mut found = BTreeSet::new();
    for item in items {
        let is_taken = takes_all || is_test(item);
        if let Some(members) = &item.members {
            let around = item.attributes.iter().filter(is_condition).fold(around.clone(), |all, it| all + it);
            found.extend(parts(members, &around, is_taken));
        } else if is_taken && !matches!(item.words.first(), None | Some(&("use" | ";" | "#"))) {
            let words: Vec<&str> = item.words.iter().copied().filter(|word| *word != ",").collect();
            found.insert(format!("{around} {} {}", item.attributes.join(" "), words.join(" ")));
        }
    }
    found
}

/// Lists what to replace among the items `now`, which end at `end`, so that they have the tests of `original`.
/// Each goes where its namesake is, so that a check of the formatting still passes.
fn put_back(source: &str, original: &[Item], now: &[Item], end: usize, into: &mut Vec<(Range<usize>, String)>) {
    let mut unmatched: Vec<&Item> = now.iter().collect();
    for item in original.iter().filter(|item| item.name().is_some()) {
        let namesake = unmatched.iter().position(|other| other.name() == item.name()).map(|at| unmatched.remove(at));
        let text = &source[item.range.clone()];
        match (namesake, &item.members) {
            (Some(namesake), _) if is_test(item) => into.push((namesake.range.clone(), text.into())),
            (None, _) if is_test(item) => {
                let indentation = source[..item.range.start].rsplit('\n').next().filter(|it| it.trim().is_empty());
                into.push((end..end, format!("\n\n{}{text}", indentation.unwrap_or_default())));
            }
            (Some(Item { members: Some(inner), range, .. }), Some(members)) => {
                put_back(source, members, inner, inner.last().map_or(range.end - 1, |last| last.range.end), into);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "fn limit<'a>(_: &'a str) -> u32 {\n    /* /* } */ */ ['}', '\\''];\n    r#\"}\"#;\n    1\n}\n";
    const TEST: &str = "    #[test]\n    fn is_one() {\n        assert_eq!(limit(\"}\"), 1);\n    }\n";

    fn file(tests: &str) -> String {
        format!("{CODE}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n\n{tests}}}\n")
    }

    fn restored(edits: &[(&str, &str)]) -> Vec<(usize, String)> {
        let edits = edits.iter().map(|(before, after)| Edit { before: before.to_string(), after: after.to_string() });
        with_original_tests(&edits.collect::<Vec<_>>())
    }

    #[test]
    fn weakened_tests_come_back_beside_the_new_code() {
        let original = file(TEST);
        let new_code = |text: &str| text.replace("    1\n", "    2\n");
        for weakened in [
            original.replace("), 1)", "), 2)"),
            original.replace("#[test]", "#[test]\n    #[ignore]"),
            original.replace("    #[test]\n", ""),
            original.replace("cfg(test)", "cfg(all(test, any()))"),
            original.replace("    use super", "    #![cfg(any())]\n    use super"),
            file(&format!("/*{TEST}*/")),
            CODE.into(),
        ] {
            assert_eq!(restored(&[(&original, &new_code(&weakened))]), [(0, new_code(&original))], "{weakened}");
            assert_eq!(restored(&[(&original, ""), ("", &weakened)]), [(1, original.clone())], "{weakened}");
        }
    }

    #[test]
    fn so_do_tests_outside_a_test_module() {
        let original = format!("mod inner {{\n    fn a() {{}}\n\n{}}}\n", TEST.replace("test", "tokio::test"));
        assert_eq!(restored(&[(&original, "mod inner {\n    fn a() {}\n}\n")]), [(0, original.clone())]);
    }

    #[test]
    fn other_edits_leave_the_tests_as_they_were() {
        let original = file(TEST);
        for edited in [
            original.replace("    1\n", "    2\n"),
            file(&format!("{TEST}{}", TEST.replace("is_one", "is_still_one"))),
            original.replace("super::*", "super::{limit}").replace("), 1)", "), // Why.\n 1,\n)"),
            String::new(),
        ] {
            assert_eq!(restored(&[(&original, &edited)]), [], "{edited}");
        }
        assert_eq!(restored(&[(&original, &format!("{CODE}#[cfg(test)] mod tests;")), ("", TEST)]), []);
    }

    #[test]
    fn a_file_that_is_cut_off_anywhere_can_be_read() {
        let original = file(TEST).replace("limit", "größe");
        for (at, _) in original.char_indices().skip(1) {
            assert!(restored(&[(&original, &original[..at])]).iter().all(|(_, text)| text.contains("is_one")));
            restored(&[(&original[..at], &original[at..])]);
        }
    }
}
