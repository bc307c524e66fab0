//! Refusing an `edit` or `write` that would change bytes which it does not mean to change.
//!
//! Pi's tools read every file as UTF-8 and write all of it back. And where one passage of an edit matches
//! only loosely, they write each line that the edit touches in the plain form in which they compared it.

use std::ops::Range;

use base64::Engine;
use serde_json::Value;

use crate::base::text;
use crate::base::unicode::{Form, normalized};
use crate::features::agents::rights::Tool;
use crate::features::guard::{Effect, Refusal};
use crate::host::files::{Contents, Read};
use crate::host::message::ToolCall;
use crate::host::{Host, HostErrorKind};

const MAX_CHECKED_BYTES: u64 = 64 << 20;
const MAX_QUOTED_BYTES: usize = 2_000;

struct Edit {
    old: String,
    new: String,
}

pub(super) async fn check(host: &Host, call: ToolCall<'_>, effect: &Effect) -> Result<(), Refusal> {
    let Effect::WritesFile(file) = effect else { return Ok(()) };
    let edits = match Tool::parse(call.name) {
        Some(Tool::Edit) => edits_in(call.arguments),
        Some(Tool::Write) if call.arguments["content"].as_str().is_some_and(|it| lost_in(it) > 0) => Vec::new(),
        _ => return Ok(()),
    };
    match host.request(Read { path: file.clone(), max_bytes: MAX_CHECKED_BYTES }).await {
        Ok(Contents::Text(content)) => match flattened_lines(&content, &edits) {
            Some(lines) => Err(Refusal::LooseEdit { lines: text::clip_middle(&lines, MAX_QUOTED_BYTES).into_owned() }),
            None => Ok(()),
        },
        Ok(Contents::Base64(data)) => {
            let bytes = base64::prelude::BASE64_STANDARD.decode(data).unwrap_or_default();
            if replaces_all_undecodable(&bytes, &edits) {
                return Ok(());
            }
            Err(Refusal::NotUtf8)
        }
        Err(error) if error.kind == HostErrorKind::TooLarge => Err(Refusal::TooLargeToCheck),
        // The tool says itself that it cannot read the file.
        Err(_) => Ok(()),
    }
}

/// Pi also takes them as JSON text, as a lone object, and beside the path.
fn edits_in(arguments: &Value) -> Vec<Edit> {
    let parsed = arguments["edits"].as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let given = parsed.as_ref().unwrap_or(&arguments["edits"]);
    let listed = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    let edit = |it: &Value| {
        Some(Edit { old: with_line_feeds(it["oldText"].as_str()?), new: with_line_feeds(it["newText"].as_str()?) })
    };
    listed.iter().chain([arguments]).filter_map(edit).collect()
}

fn lost_in(text: &str) -> usize {
    text.matches(char::REPLACEMENT_CHARACTER).count()
}

/// Such an edit repairs the file, and changes only what it names.
fn replaces_all_undecodable(bytes: &[u8], edits: &[Edit]) -> bool {
    let named: usize = edits.iter().map(|edit| lost_in(&edit.old)).sum();
    named == lost_in(&String::from_utf8_lossy(bytes)) && edits.iter().all(|edit| lost_in(&edit.new) == 0)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The form in which Pi compares texts that do not match exactly.
fn plain(text: &str) -> String {
    let composed = normalized(text, Form::Nfkc);
    let is_space = |it: char| (it.is_whitespace() && it != '\u{85}') || it == '\u{feff}';
    let lines: Vec<&str> = composed.split('\n').map(|line| line.trim_end_matches(is_space)).collect();
    let ascii = |it| match it {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        other => other,
    };
    lines.join("\n").chars().map(ascii).collect()
}

/// The first lines, as the file has them, of which a part that the edits mean to keep would become plain.
fn flattened_lines(content: &str, edits: &[Edit]) -> Option<String> {
    let content = with_line_feeds(content.strip_prefix('\u{feff}').unwrap_or(content));
    if edits.iter().all(|edit| content.contains(&edit.old)) {
        return None;
    }
    let flat = plain(&content);
    let mut places: Vec<(Range<usize>, &str)> = Vec::new();
    for edit in edits {
        let old = if flat.contains(&edit.old) { edit.old.clone() } else { plain(&edit.old) };
        // Pi changes nothing if a passage is empty or missing.
        if old.is_empty() {
            return None;
        }
        let start = flat.find(&old)?;
        places.push((start..start + old.len(), &edit.new));
    }
    places.sort_by_key(|(place, _)| place.start);
    let lines: Vec<&str> = content.split_inclusive('\n').collect();
    places.into_iter().find_map(|(place, new)| {
        let start = flat[..place.start].rfind('\n').map_or(0, |at| at + 1);
        let end = match flat[..place.end].ends_with('\n') {
            true => place.end,
            false => flat[place.end..].find('\n').map_or(flat.len(), |at| place.end + at + 1),
        };
        let first = flat[..start].matches('\n').count();
        let real = lines.get(first..first + flat[start..end].split_inclusive('\n').count())?.concat();
        let result = [&flat[start..place.start], new, &flat[place.end..end]].concat();
        (!keeps_the_rest(&real, &flat[start..end], &result)).then_some(real)
    })
}

/// Whether all that `result` has unchanged from `flat` is the same in `real`.
fn keeps_the_rest(real: &str, flat: &str, result: &str) -> bool {
    let length = |(same, _): (char, char)| same.len_utf8();
    let start: usize = flat.chars().zip(result.chars()).take_while(|(a, b)| a == b).map(length).sum();
    let from_behind = flat[start..].chars().rev().zip(result[start..].chars().rev());
    let end: usize = from_behind.take_while(|(a, b)| a == b).map(length).sum();
    let is_flattened = |(real, flat): (&str, &str)| {
        real != flat && result.lines().any(|line| line == flat) && !result.lines().any(|line| line == real)
    };
    real.starts_with(&flat[..start])
        && real.ends_with(&flat[flat.len() - end..])
        && !real.lines().zip(flat.lines()).any(is_flattened)
}
