//! Respelling a line of an ignore file, so that the `ignore` crate takes it to mean what git does.

use std::ops::RangeInclusive;

/// Nothing for a line that matches nothing in git, as a comment or a malformed one does.
pub fn for_library(line: &str) -> Option<String> {
    if line.starts_with('#') {
        return None;
    }
    let line = without_final_spaces(line.strip_suffix('\r').unwrap_or(line));
    let (negation, line) = line.strip_prefix('!').map_or(("", line), |rest| ("!", rest));
    let (line, folders_only) = line.strip_suffix('/').map_or((line, ""), |rest| (rest, "/"));
    // Spelt out, because the library would also count a slash that is added to brackets below.
    let anchor = if line.contains('/') { "/" } else { "**/" };
    let mut rest = line.strip_prefix('/').unwrap_or(line);
    if rest.is_empty() {
        return None;
    }
    let mut glob = String::new();
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' => glob.extend(['\\', take(&mut rest)?]),
            // The library would see a group of alternatives, or trim the space.
            '{' | '}' | ' ' => glob.extend(['\\', character]),
            '*' if rest.starts_with('*') => {
                rest = rest.trim_start_matches('*');
                glob += "**";
            }
            '[' => glob += &brackets(&mut rest)?,
            _ => glob.push(character),
        }
    }
    Some(format!("{negation}{anchor}{glob}{folders_only}"))
}

fn without_final_spaces(line: &str) -> &str {
    let trimmed = line.trim_end_matches(' ');
    let is_escaped = (trimmed.len() - trimmed.trim_end_matches('\\').len()) % 2 == 1;
    line.get(..trimmed.len() + usize::from(is_escaped)).unwrap_or(line)
}

fn take(rest: &mut &str) -> Option<char> {
    let first = rest.chars().next()?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

/// Reads from after a `[` to its `]`. The library's brackets have no escapes, refuse a reversed range
/// and can match a slash.
fn brackets(rest: &mut &str) -> Option<String> {
    let is_negated = rest.starts_with(['!', '^']);
    *rest = &rest[usize::from(is_negated)..];
    let mut ranges: Vec<RangeInclusive<char>> = Vec::new();
    let member = |rest: &mut &str| match take(rest)? {
        '\\' => take(rest),
        other => Some(other),
    };
    while !rest.starts_with(']') || ranges.is_empty() {
        if let Some((name, after)) = class_at(rest) {
            ranges.extend(members_of(name)?.chunks(2).map(|ends| char::from(ends[0])..=char::from(ends[1])));
            *rest = after;
            continue;
        }
        let first = member(rest)?;
        let mut last = first;
        if rest.starts_with('-') && !rest.starts_with("-]") {
            take(rest);
            last = member(rest)?.max(first);
        }
        ranges.push(first..=last);
    }
    take(rest);

    let is_listed = |it: &char| if *it == '/' { is_negated } else { ranges.iter().any(|range| range.contains(it)) };
    // A `]` must come first and a `-` last. No name has a NUL, which keeps a `!` from coming first.
    let mut listed: String = [']'].into_iter().filter(is_listed).chain(['\0']).collect();
    for range in ranges.iter().filter(|range| !range.end().is_ascii()) {
        listed.push('\u{80}'.max(*range.start()));
        if range.start() != range.end() {
            listed.extend(['-', *range.end()]);
        }
    }
    listed.extend(('\u{1}'..='\u{7f}').filter(|it| !"]-".contains(*it)).chain(['-']).filter(is_listed));
    Some(format!("[{}{listed}]", if is_negated { "!" } else { "" }))
}

/// The name in a leading `[:name:]`, and what follows that.
fn class_at(text: &str) -> Option<(&str, &str)> {
    let (inside, after) = text.strip_prefix("[:")?.split_once(']')?;
    Some((inside.strip_suffix(':')?, after))
}

/// The first and the last character of each range.
fn members_of(class: &str) -> Option<&'static [u8]> {
    Some(match class {
        "alnum" => b"09AZaz",
        "alpha" => b"AZaz",
        "blank" => b"  \t\t",
        "cntrl" => b"\x01\x1f\x7f\x7f",
        "digit" => b"09",
        "graph" => b"!~",
        "lower" => b"az",
        "print" => b" ~",
        "punct" => b"!/:@[`{~",
        "space" => b"  \t\n\r\r",
        "upper" => b"AZ",
        "xdigit" => b"09AFaf",
        _ => return None,
    })
}
