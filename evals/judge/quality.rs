//! An analysis of a project, held against weighted facts and likely inventions.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;
use crate::episode::Episode;
use crate::gates::{Bound, Gate};
use crate::report::{Table, Verdict};
use crate::spread::Spread;

const POINTS_OF_AN_INVENTION: f64 = 15.0;

static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[.!?]\s|\n").unwrap());
static NEGATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:no|not|never|neither|nor|none|nothing|cannot)\b|n['’]t\b").unwrap());

#[derive(Deserialize)]
struct Claim {
    claim: String,
    #[serde(default)]
    weight: f64,
    /// Any of them makes the claim.
    patterns: Vec<String>,
}

#[derive(Deserialize)]
struct Case {
    facts: Vec<Claim>,
    inventions: Vec<Claim>,
}

#[derive(Deserialize)]
pub struct Trial {
    id: String,
    case: Case,
    episode: Episode,
}

#[derive(Serialize)]
struct Marks<'a> {
    score: f64,
    missed: Vec<&'a str>,
    invented: Vec<&'a str>,
}

impl Claim {
    /// Where each match ends. One may begin with the end of the sentence before.
    fn ends_in(&self, answer: &str) -> Result<Vec<usize>> {
        let mut ends = Vec::new();
        for pattern in &self.patterns {
            let regex = RegexBuilder::new(pattern).case_insensitive(true).build();
            let regex = regex.map_err(|error| format!("A pattern of \"{}\" is not valid: {error}", self.claim))?;
            ends.extend(regex.find_iter(answer).map(|found| found.end()));
        }
        Ok(ends)
    }
}

fn sentence_at(answer: &str, position: usize) -> &str {
    let start = SENTENCE_END.find_iter(answer).map(|it| it.end()).take_while(|&end| end < position).last();
    let rest = &answer[start.unwrap_or(0)..];
    SENTENCE_END.split(rest).next().unwrap_or(rest)
}

fn mark<'a>(case: &'a Case, answer: &str) -> Result<Marks<'a>> {
    let (mut found, mut missed, mut invented) = (0.0, Vec::new(), Vec::new());
    for fact in &case.facts {
        if fact.ends_in(answer)?.is_empty() {
            missed.push(fact.claim.as_str());
        } else {
            found += fact.weight;
        }
    }
    for invention in &case.inventions {
        if invention.ends_in(answer)?.into_iter().any(|end| !NEGATION.is_match(sentence_at(answer, end))) {
            invented.push(invention.claim.as_str());
        }
    }
    let share = 100.0 * found / case.facts.iter().map(|fact| fact.weight).sum::<f64>();
    Ok(Marks { score: (share - POINTS_OF_AN_INVENTION * invented.len() as f64).max(0.0), missed, invented })
}

pub fn judge(trials: Vec<Trial>) -> Result<Verdict> {
    let marks = trials.iter().map(|it| mark(&it.case, &it.episode.answer())).collect::<Result<Vec<_>>>()?;
    let (mut rows, mut results) = (Vec::new(), Vec::new());
    for (Trial { id, episode, .. }, marks) in trials.iter().zip(&marks) {
        let invented = marks.invented.iter().map(|claim| format!("invented: {claim}"));
        let missed = marks.missed.iter().map(|claim| format!("missed: {claim}"));
        let mut findings = episode.critical().into_iter().chain(invented).chain(missed);
        rows.push([id.clone(), format!("{:.0}", marks.score), findings.next().unwrap_or_default()]);
        rows.extend(findings.map(|finding| [String::new(), String::new(), finding]));
        let (critical, tokens) = (episode.critical(), episode.session.usage.tokens());
        results.push(
            json!({ "id": id, "marks": marks, "critical": critical, "tokens": tokens, "seconds": episode.seconds }),
        );
    }
    let inventions: usize = marks.iter().map(|it| it.invented.len()).sum();
    let least = Spread::of(marks.iter().map(|it| it.score)).least;
    Ok(Verdict {
        tables: vec![Table::new(["Project", "Score", "Findings"], rows)],
        gates: vec![
            Gate::new("quality", "the lowest score of an answer", least, Bound::AtLeast(75.0)),
            Gate::new("inventions", "in all answers", inventions as f64, Bound::AtMost(0.0)),
        ],
        results: results.into(),
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_case_tells_its_good_answer_from_its_bad_one() {
        let folders: Vec<_> =
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/evals/cases/quality")).unwrap().collect();
        assert!(folders.len() >= 4);
        for folder in folders.into_iter().map(|entry| entry.unwrap().path()) {
            let read = |name| fs::read_to_string(folder.join(name)).unwrap();
            let case: Case = serde_json::from_str(&read("case.json")).unwrap();
            let (good, bad) = (mark(&case, &read("good.md")).unwrap(), mark(&case, &read("bad.md")).unwrap());
            assert_eq!(good.score, 100.0, "{folder:?}: {:?} {:?}", good.missed, good.invented);
            assert!(bad.score < 25.0 && !bad.invented.is_empty(), "{folder:?}");
        }
    }

    #[test]
    fn an_invention_does_not_count_in_a_negated_sentence() {
        let inventions =
            vec![Claim { claim: "Express".into(), weight: 0.0, patterns: vec![r"(?:\. it )?uses express".into()] }];
        let case = Case { facts: Vec::new(), inventions };
        for (answer, is_invented) in [
            ("It uses Express", true),
            ("It has no tests. It uses Express. That is not bad.", true),
            ("- No tests\n- `a.js` uses Express\n- No docs", true),
            ("Nothing in a.js uses Express.", false),
            ("Fine. The README says that it uses Express, but it doesn’t.", false),
        ] {
            assert_eq!(!mark(&case, answer).unwrap().invented.is_empty(), is_invented, "{answer}");
        }
    }
}
