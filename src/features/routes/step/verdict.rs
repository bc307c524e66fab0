//! What a reviewer declares of the work: on a line of its own, and never read from its wording.

use super::final_message::declarations;
use crate::named_enum;

named_enum! {
    pub enum Verdict { Approve = "approve", Changes = "changes" }
}

impl Verdict {
    /// Nothing unless the message declares one. Of two that differ, `changes` counts.
    pub fn read(message: &str) -> Option<Self> {
        let verdicts: Vec<Option<Self>> = declarations(message, "verdict").map(Self::of_line).collect();
        if verdicts.contains(&Some(Self::Changes)) {
            return Some(Self::Changes);
        }
        verdicts.into_iter().collect::<Option<Vec<_>>>()?.pop()
    }

    /// Whether the message has the line, but says something else in it.
    pub fn is_garbled(message: &str) -> bool {
        declarations(message, "verdict").next().is_some() && Self::read(message).is_none()
    }

    fn of_line(declared: &str) -> Option<Self> {
        let (word, rest) = declared.split_at(declared.bytes().take_while(u8::is_ascii_alphabetic).count());
        let rest = rest.trim_start_matches([' ', '*', '_', '`']);
        // `approve | changes` only lists the choices, and `approve once it is fixed` is no approval.
        match word.to_lowercase().as_str() {
            _ if rest.starts_with(['|', '/']) => None,
            "changes" => Some(Self::Changes),
            "approve" | "approved" if !rest.starts_with(|it: char| it.is_alphanumeric() || it == ',') => {
                Some(Self::Approve)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{self, Approve, Changes};

    #[test]
    fn only_the_fixed_line_is_a_verdict() {
        for (message, verdict) in [
            ("Fine.\nVerdict: approve\nStep: done", Some(Approve)),
            ("**Verdict:** Approved.\r\n", Some(Approve)),
            ("## Verdict: changes requested", Some(Changes)),
            ("`Verdict: changes` — a null is not handled", Some(Changes)),
            ("Verdict: approve\nVerdict: changes", Some(Changes)),
            ("I approve. Do not merge as is.", None),
            ("My verdict: approve", None),
            ("> Verdict: approve\n```\nVerdict: approve\n```", None),
            ("Verdict: approve | changes", None),
            ("Verdict: approve once the test is fixed", None),
            ("Verdict: approve, if the test is fixed", None),
            ("Verdict: LGTM", None),
        ] {
            assert_eq!(Verdict::read(message), verdict, "{message}");
        }
    }
}
