//! From the name of a feature, a contract or a skill to its place on disk.
//!
//! A name gets pi-chalin's slug where that is safe and free, and a name with a hash otherwise.

use super::ArtifactError;
use crate::base::unicode::{Form, normalized};
use crate::base::{sha256, text};
use crate::kernel::context::redact;

pub const MAX_CHARS: usize = 500;

/// A name as it is stored.
pub fn checked(name: &str, field: &str) -> Result<String, ArtifactError> {
    match name.trim().chars().count() {
        0 => Err(ArtifactError::Invalid(format!("{field} is empty. Give a short name."))),
        1..=MAX_CHARS => Ok(text::printable(&text::one_line(&redact::text(name), usize::MAX))),
        _ => Err(ArtifactError::Invalid(format!("{field} has over {MAX_CHARS} characters. Give a shorter name."))),
    }
}

/// `Auth Refresh` is `auth-refresh`, since neither people nor models keep to one spelling.
fn key(name: &str) -> String {
    normalized(&name.to_lowercase(), Form::Nfc).split_whitespace().collect::<Vec<_>>().join("-")
}

pub fn is_same(a: &str, b: &str) -> bool {
    key(a) == key(b)
}

/// What pi-chalin makes of a name. It can be `..`, and many names share one.
pub fn slug(name: &str) -> String {
    const MAX_BYTES: usize = 96;
    let lower = name.to_lowercase();
    let kept = lower.split(|it: char| !it.is_ascii_alphanumeric() && !"._-".contains(it));
    match kept.filter(|run| !run.is_empty()).collect::<Vec<_>>().join("-").trim_matches('-') {
        "" => "artifact".into(),
        slug => text::start(slug, MAX_BYTES).into(),
    }
}

/// No slug has a `+`, so this is never another name's slug.
pub fn hashed(name: &str) -> String {
    let key = key(name);
    format!("{}+{}", text::start(&slug(&key.replace('.', "-")), 40), &sha256(&key)[..16])
}

/// The place for a new name, given whether another name has its slug.
pub fn place(name: &str, is_slug_taken: bool) -> String {
    let slug = slug(name);
    if name.is_ascii() && is_portable(&slug) && !is_slug_taken { slug } else { hashed(name) }
}

/// Windows drops a final dot and keeps some names for devices. A first dot would allow `.git`.
fn is_portable(slug: &str) -> bool {
    let stem = slug.split('.').next().unwrap_or_default();
    let is_port = stem.len() == 4
        && (stem.starts_with("com") || stem.starts_with("lpt"))
        && stem.ends_with(|it: char| it.is_ascii_digit());
    !(is_port || ["", "con", "prn", "aux", "nul"].contains(&stem) || slug.ends_with('.'))
}

/// A prefix and the time in base 36, moved on by a millisecond for as long as that is taken.
pub fn new_id(prefix: &str, now: u64, is_taken: impl Fn(&str) -> bool) -> String {
    (now..).map(|ms| format!("{prefix}-{}", text::base36(ms, 0))).find(|id| !is_taken(id)).unwrap_or_default()
}
