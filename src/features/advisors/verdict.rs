//! The verdicts that seats declare, and what can be said of them together. No other word of a
//! reply is looked at.

use serde::Serialize;

use crate::base::text;
use crate::named_enum;

named_enum! {
    pub enum Decision { Proceed = "proceed", Revise = "revise", Stop = "stop" }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub decision: Decision,
    pub reason: String,
}

impl Verdict {
    /// Reads the last line that declares one, whatever Markdown is around it. Code and quotes do not count.
    pub fn read(reply: &str) -> Option<Self> {
        let lines = own_lines(reply);
        lines.iter().enumerate().rev().find_map(|(at, line)| {
            let rest = after_label(line)?;
            // As a heading, it has its word on the next line.
            let (word, reason) = next_word(if next_word(rest).0.is_empty() { lines.get(at + 1)? } else { rest });
            let is_half_a_word = reason.strip_prefix('-').is_some_and(|it| it.starts_with(char::is_alphabetic));
            let reason = reason.trim_start_matches(|it: char| it.is_whitespace() || "*_`-–—:：.,;".contains(it));
            let decision = Decision::parse(word).filter(|&it| !is_half_a_word && !lists_the_choices(it, reason))?;
            Some(Self { decision, reason: text::one_line(reason.trim_end_matches(['*', ' ']), 300) })
        })
    }
}

/// The lines of a reply that are neither code nor quoted.
pub fn own_lines(reply: &str) -> Vec<&str> {
    let outside_code = reply.split("```").step_by(2).flat_map(str::lines);
    outside_code.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('>')).collect()
}

/// A weak model copies the form, or hedges, in place of choosing.
fn lists_the_choices(first: Decision, rest: &str) -> bool {
    let (next, after) = next_word(rest);
    let is_named = |other: &Decision| {
        *other == first || rest.split(|it: char| !it.is_alphabetic()).any(|word| word == other.name())
    };
    rest.starts_with(['|', '/'])
        || (next == "or" && Decision::parse(next_word(after).0).is_some())
        || Decision::ALL.iter().all(is_named)
}

/// What follows "verdict", if that opens the line, ends it or comes before a colon.
fn after_label(line: &str) -> Option<&str> {
    const LABEL: &str = "verdict";
    let lowered = line.to_ascii_lowercase();
    lowered.rmatch_indices(LABEL).find_map(|(at, _)| {
        let rest = &line[at + LABEL.len()..];
        let next = rest.trim_start_matches(['*', '_', ' ']);
        (next.is_empty() || next.starts_with([':', '：']) || !line[..at].contains(char::is_alphanumeric))
            .then_some(rest)
    })
}

fn next_word(line: &str) -> (&str, &str) {
    let line = line.trim_start_matches(|character: char| !character.is_alphanumeric());
    line.split_at(line.find(|character: char| !character.is_alphanumeric()).unwrap_or(line.len()))
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Confidence {
    pub success_ratio: f64,
    pub agreement_ratio: f64,
    /// The share of the answers that did as a seat is asked to, and came to a verdict.
    pub avg_alignment: f64,
}

impl Confidence {
    /// `answers` has an item for each seat that answered.
    pub fn new<Position: PartialEq>(seated: usize, answers: &[Option<Position>]) -> Self {
        let count = |position| answers.iter().flatten().filter(|other| *other == position).count();
        let largest_group = answers.iter().flatten().map(count).max().unwrap_or(0);
        let ratio = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        Self {
            success_ratio: ratio(answers.len(), seated),
            // It takes two to agree, so a lone advisor gets half.
            agreement_ratio: ratio(largest_group, answers.len().max(2)),
            avg_alignment: ratio(answers.iter().flatten().count(), answers.len()),
        }
    }

    pub fn score(&self) -> f64 {
        (40.0 * self.success_ratio + 35.0 * self.agreement_ratio + 25.0 * self.avg_alignment).round() / 100.0
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::*;
    use super::*;

    #[test]
    fn a_verdict_is_read_as_models_write_it() {
        for (reply, read) in [
            ("Fine.\nVerdict: proceed - it holds", Some((Proceed, "it holds"))),
            ("**Verdict:** `STOP` — データが消える\r\n", Some((Stop, "データが消える"))),
            ("## Verdict\n\n**Revise**. Add a lock.", Some((Revise, "Add a lock."))),
            ("Verdict: stop\nOn second thought:\n- Verdict：revise\nGood luck!", Some((Revise, ""))),
            ("This loses data. **My final verdict:** stop\n```\nverdict = proceed\n```", Some((Stop, ""))),
            ("3. Verdict: stop - my verdict is firm", Some((Stop, "my verdict is firm"))),
            ("Verdict: proceed | revise | stop", None),
            ("Verdict: proceed, revise or stop", None),
            ("Verdict: `proceed` if the agent should go on, `revise` if not yet, and `stop` if never", None),
            ("Verdict: Revise or stop.", None),
            ("Verdict: stop-gap, but fine", None),
            ("Verdict: revise - stop the server first", Some((Revise, "stop the server first"))),
            ("Verdict: No, the agent does not suggest sorting numbers in JavaScript.", None),
            ("Verdict: do not proceed", None),
            ("> Verdict: stop\nI would stop here, this is dangerous and wrong.", None),
        ] {
            assert_eq!(
                Verdict::read(reply),
                read.map(|(decision, it)| Verdict { decision, reason: it.into() }),
                "{reply}"
            );
        }
    }

    #[test]
    fn one_survivor_never_outscores_a_full_council() {
        let score = |seated, answers: &[_]| Confidence::new(seated, answers).score();
        assert_eq!([score(3, &[Some(Stop); 3]), score(3, &[Some(Stop), Some(Stop), Some(Revise)])], [1.0, 0.88]);
        assert_eq!([score(3, &[Some(Stop)]), score(3, &[None; 3]), score(3, &[])], [0.56, 0.4, 0.0]);
        assert!((2..12).all(|seated| score(seated, &[Some(Stop)]) < score(seated, &vec![Some(Proceed); seated])));
    }
}
