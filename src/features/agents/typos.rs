//! Misspellings in an agent file. One that would have taken rights away must not leave them in place.

use super::frontmatter::{Fields, same_field};
use super::grant::{denials, is_no, is_yes};
use super::tool_names::{Meaning, meaning};
use super::yaml::Node;
use crate::base::spelling::{resembles, slips};
use crate::base::text;

/// The fields that can take rights away.
const LIMITING_FIELDS: &[&str] = &[
    "capabilities",
    "tools",
    "allowed-tools",
    "disallowed-tools",
    "permission",
    "permissions",
    "permission-mode",
    "read-only",
    "memory-read",
    "memory-write",
    "web",
    "disable",
    "disabled",
];
/// The other fields that mean something here. The rest belong to other tools, and are passed over.
const OTHER_FIELDS: &[&str] = &[
    "name",
    "description",
    "concern",
    "model",
    "thinking",
    "thinking-level",
    "tier",
    "context",
    "default-context",
    "skills",
];
/// Fields of other tools that are one typo away from ours.
const LOOK_ALIKES: &[&str] = &["mode", "content", "skill"];
/// What people write for `disallowed-tools` from memory.
const GUESSED_DENIALS: &[&str] =
    &["disallowed", "deny-tools", "denied-tools", "blocked-tools", "excluded-tools", "forbidden-tools"];
/// What a denial is likely to name. `deny` is the key of a list in `permission`.
const DENIED_NAMES: &[&str] = &["bash", "shell", "edit", "multiedit", "write", "read", "webfetch", "websearch", "deny"];

/// A sentence for each.
#[derive(Default)]
pub struct Typos {
    pub lost_limits: Vec<String>,
    pub harmless: Vec<String>,
}

/// `denied` has the names that the file takes away.
pub fn find(fields: &Fields, denied: &[String]) -> Typos {
    let mut typos = Typos::default();
    let is_known = |name| [LIMITING_FIELDS, OTHER_FIELDS, LOOK_ALIKES].concat().iter().any(|it| same_field(name, it));
    for (name, value) in fields.entries().filter(|(name, _)| !is_known(name)) {
        let Some(meant) = meant_field(name) else { continue };
        let list = if would_limit(meant, value) { &mut typos.lost_limits } else { &mut typos.harmless };
        list.push(format!(
            "\"{}\" is not a field, so it has no effect. Did you mean \"{meant}\"?",
            text::one_line(name, 60)
        ));
    }
    for name in denied.iter().map(|rule| rule.split('(').next().unwrap_or(rule).trim()) {
        let meant = DENIED_NAMES.iter().find(|known| slips(name, known) <= 1 && name != **known);
        if let (Meaning::Unknown, Some(meant)) = (meaning(name, false), meant) {
            let name = text::one_line(name, 60);
            typos.lost_limits.push(format!("It takes away \"{name}\", which is no tool. Did you mean \"{meant}\"?"));
        }
    }
    typos.lost_limits.extend(fields.entries().filter_map(|(name, value)| unclear_value(name, value)));
    typos
}

fn meant_field(typed: &str) -> Option<&'static str> {
    let limiting = LIMITING_FIELDS.iter().filter(|field| resembles(typed, field));
    let others = OTHER_FIELDS.iter().filter(|field| slips(typed, field) <= 1);
    let closest = limiting.chain(others).min_by_key(|field| slips(typed, field)).copied();
    closest.or_else(|| GUESSED_DENIALS.iter().any(|guess| slips(typed, guess) <= 1).then_some("disallowed-tools"))
}

fn would_limit(field: &str, value: &Node) -> bool {
    match field {
        "tools" | "allowed-tools" | "capabilities" => true,
        "disable" | "disabled" => !is_no(value),
        _ => !denials(&Fields::of_one(field, value.clone())).is_empty() || unclear_value(field, value).is_some(),
    }
}

/// A sentence on a value that may be a misspelling of the one that limits.
fn unclear_value(field: &str, value: &Node) -> Option<String> {
    let typed = value.as_text().filter(|typed| !typed.is_empty() && !is_yes(value) && !is_no(value))?;
    let is_among = |names: &[&str]| names.iter().any(|name| same_field(field, name));
    let meant = if is_among(&["read-only", "disable", "disabled"]) {
        "true"
    } else if is_among(&["permission-mode"]) && slips(typed, "plan") == 1 {
        "plan"
    } else if is_among(&["memory-read", "memory-write", "web"]) {
        ["false", "never"].into_iter().find(|no| resembles(typed, no))?
    } else {
        return None;
    };
    Some(format!("Its {field} \"{}\" is not understood. Did you mean \"{meant}\"?", text::one_line(typed, 60)))
}
