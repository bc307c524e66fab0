//! What memory keeps, finds, merges, corrects and turns away, and how fast.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;
use crate::gates::Bound::{AtLeast, AtMost};
use crate::gates::Gate;
use crate::report::{Table, Verdict};
use crate::spread::{mean, percent};

const TOP: usize = 3;
/// The least recall at 10 on a public data set, in percent.
const RETRIEVAL_GATES: [(&str, &str, f64); 2] = [("cosqa.json", "words", 56.0), ("cosqa.json", "embeddings", 77.0)];

/// What a model would be given for one question.
#[derive(Deserialize)]
struct Given {
    /// With the prompt, unasked.
    recalled: String,
    /// By a search, the best first.
    found: Vec<String>,
}

impl Given {
    fn finds(&self, fact: &str) -> bool {
        self.found.iter().take(TOP).any(|found| found == fact)
    }

    fn has(&self, fact: &str) -> bool {
        self.recalled.contains(fact) || self.finds(fact)
    }
}

#[derive(Deserialize)]
struct Fact {
    content: String,
    without: Given,
    with: Given,
}

/// A text that was written, and should not have become a record.
#[derive(Deserialize)]
struct Unwanted {
    content: String,
    /// By how many records the store grew.
    added: usize,
}

#[derive(Deserialize)]
struct Revision {
    old: String,
    new: String,
    given: Given,
}

#[derive(Deserialize)]
struct Query {
    relevant: Vec<String>,
    found: Vec<String>,
}

#[derive(Deserialize)]
struct Retrieval {
    name: String,
    method: String,
    queries: Vec<Query>,
}

impl Retrieval {
    fn recall_at(&self, cutoff: usize) -> f64 {
        let of =
            |query: &Query| percent(query.relevant.iter().map(|id| query.found.iter().take(cutoff).any(|it| it == id)));
        mean(self.queries.iter().map(of))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observed {
    facts: Vec<Fact>,
    duplicates: Vec<Unwanted>,
    noise: Vec<Unwanted>,
    revisions: Vec<Revision>,
    search_ms: Vec<f64>,
    write_ms: Vec<f64>,
    retrieval: Vec<Retrieval>,
}

#[derive(Serialize)]
struct Measure<'a> {
    name: &'a str,
    cases: usize,
    missed: Vec<&'a str>,
}

impl<'a> Measure<'a> {
    fn of(name: &'a str, outcomes: impl ExactSizeIterator<Item = (&'a String, bool)>) -> Self {
        Self {
            name,
            cases: outcomes.len(),
            missed: outcomes.filter(|(_, held)| !held).map(|(it, _)| it.as_str()).collect(),
        }
    }

    fn gate(&self, measures: &str, least: f64) -> Gate {
        let share = 100.0 * (self.cases - self.missed.len()) as f64 / self.cases as f64;
        Gate::new(self.name, measures, share, AtLeast(least))
    }

    fn row(&self) -> [String; 3] {
        let first = self.missed.first().map(|it| chalin::base::text::one_line(it, 80));
        [self.name.into(), format!("{} of {}", self.cases - self.missed.len(), self.cases), first.unwrap_or_default()]
    }
}

pub fn judge(
    Observed { facts, duplicates, noise, revisions, search_ms, write_ms, retrieval }: Observed,
) -> Result<Verdict> {
    let is_revised = |it: &Revision| it.given.finds(&it.new) && !it.given.has(&it.old);
    let measures = [
        Measure::of("recall", facts.iter().map(|it| (&it.content, it.with.finds(&it.content)))),
        Measure::of("duplicates", duplicates.iter().map(|it| (&it.content, it.added == 0))),
        Measure::of("revision", revisions.iter().map(|it| (&it.new, is_revised(it)))),
        Measure::of("noise", noise.iter().map(|it| (&it.content, it.added == 0))),
        Measure::of("recalled unasked", facts.iter().map(|it| (&it.content, it.with.recalled.contains(&it.content)))),
    ];
    let gain = percent(facts.iter().map(|it| it.with.has(&it.content)))
        - percent(facts.iter().map(|it| it.without.has(&it.content)));
    let mut gates = vec![
        measures[0].gate("% of the facts among the first 3 results", 95.0),
        measures[1].gate("% that added no record", 95.0),
        measures[2].gate("% where the new text is found, and the old one is not", 100.0),
        measures[3].gate("% that added no record", 100.0),
        Gate::new("gain", "% of the questions whose fact reaches the model, over an empty store", gain, AtLeast(75.0)),
        Gate::new("search time", "mean ms", mean(search_ms), AtMost(25.0)),
        Gate::new("write time", "mean ms", mean(write_ms), AtMost(90.0)),
    ];
    let mut tables =
        vec![Table::new(["Model-labelled cases", "Held", "First miss"], measures.iter().map(Measure::row))];

    for set in &retrieval {
        let least = RETRIEVAL_GATES.iter().find(|(name, method, _)| *name == set.name && *method == set.method);
        let name = format!("{}, {}", set.name, set.method);
        gates.extend(least.map(|(.., least)| Gate::new(&name, "% recall at 10", set.recall_at(10), AtLeast(*least))));
    }
    let row = |it: &Retrieval| {
        [it.name.clone(), it.method.clone(), format!("{:.1}%", it.recall_at(5)), format!("{:.1}%", it.recall_at(10))]
    };
    tables.extend(
        (!retrieval.is_empty())
            .then(|| Table::new(["Data set", "Search", "Recall at 5", "At 10"], retrieval.iter().map(row))),
    );
    let result = |it: &Retrieval| json!({ "name": it.name, "method": it.method, "at5": it.recall_at(5), "at10": it.recall_at(10) });
    let results = json!({ "measures": measures, "retrieval": retrieval.iter().map(result).collect::<Vec<_>>() });
    Ok(Verdict { tables, gates, results })
}
