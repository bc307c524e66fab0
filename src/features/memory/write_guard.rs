//! Whether a text is worth keeping, and whether a person should see it first. It looks at structure
//! and at what was declared, never at wording or at length in words.

use crate::kernel::context::redact;

pub const MAX_CONTENT_CHARS: usize = 2_000;
const MAX_LINES: usize = 12;
const LEAST_CONFIDENCE: f64 = 0.35;
const SURE: f64 = 0.85;
const SENSITIVE: [&str; 6] = ["decision", "preference", "security", "safety", "architecture", "agent-note"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    User,
    PrimaryAgent,
    /// A step, with whether it really read a file that it cites.
    Step {
        has_evidence: bool,
    },
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Keep,
    /// The record waits for review. Holds the reason, and pi-chalin's `trigger`.
    Hold(&'static str, String),
    Reject(&'static str, &'static str),
}

/// Variants of a category count too, such as `decisions` and `security-note`.
pub fn is_sensitive(category: &str) -> bool {
    SENSITIVE.iter().any(|sensitive| category.contains(sensitive))
}

/// `content` is already redacted.
pub fn judge(content: &str, category: &str, confidence: f64, author: Author) -> Verdict {
    if let Some(reason) = noise(content, author) {
        return Verdict::Reject(reason, "noise-rejected");
    }
    match author {
        Author::User => Verdict::Keep,
        _ if confidence < LEAST_CONFIDENCE => Verdict::Reject("its confidence is too low", "low-confidence"),
        _ if is_sensitive(category) => Verdict::Hold("its category is sensitive", format!("{category}-review")),
        _ if confidence < SURE => Verdict::Hold("its confidence is middling", "needs-confidence-review".into()),
        Author::Step { has_evidence: false } => {
            Verdict::Hold("it cites no file that the step read", "manual-review".into())
        }
        _ => Verdict::Keep,
    }
}

fn noise(content: &str, author: Author) -> Option<&'static str> {
    // Code between backticks is being talked about.
    let visible = || content.split('`').step_by(2).flat_map(str::chars).filter(|character| !character.is_whitespace());
    let lines: Vec<&str> = content.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let symbols = visible().filter(|character| "{}()[];=<>|&$\\\"".contains(*character)).count();
    Some(match () {
        _ if content.replace(redact::MARKER, "").chars().filter(|character| character.is_alphabetic()).count() < 2 => {
            "it says nothing"
        }
        _ if content.chars().count() > MAX_CONTENT_CHARS => {
            "it is longer than 2,000 characters; keep one fact to a record"
        }
        _ if author == Author::User => return None,
        _ if lines.len() > MAX_LINES => "it has too many lines for one fact",
        _ if is_log(&lines) => "it is a log or a stack trace; say what was learned from it",
        _ if content.starts_with("```") || (symbols >= 6 && symbols * 6 > visible().count()) => {
            "it is code or data; say what it means"
        }
        _ => return None,
    })
}

/// Whether most lines are stamped with a date and time, are stack frames, or start alike.
fn is_log(lines: &[&str]) -> bool {
    let shape = |line: &str| -> String {
        line.chars().map(|character| if character.is_ascii_digit() { '0' } else { character }).collect()
    };
    let is_stamped = |line: &str| {
        let start: String = shape(line).chars().take(32).collect();
        let stamp = ["00-00 00:00:00", "00-00T00:00:00", "[00:00:00"].iter().find_map(|stamp| start.find(stamp));
        stamp.is_some_and(|at| !start[..at].contains(char::is_lowercase))
    };
    let is_frame = |line: &str| {
        let is_number = |part: &&str| part.parse::<u32>().is_ok();
        let ends_in_position = line.trim_end_matches(')').rsplit(':').take(2).filter(is_number).count() == 2;
        lines.len() > 1
            && ((ends_in_position && line.split_whitespace().count() <= 4) || shape(line).contains("\", line 0"))
    };
    let start = |line: &&str| line.split_whitespace().take(2).collect::<String>();
    let all_start_alike = lines.len() >= 3
        && !lines[0].starts_with(['-', '*'])
        && lines.iter().all(|line| start(line) == start(&lines[0]));
    all_start_alike || lines.iter().filter(|line| is_stamped(line) || is_frame(line)).count() * 4 >= lines.len()
}
