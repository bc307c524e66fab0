//! What an evaluator found, as JSON and as text. Each report says first what its figures are worth.

use std::fmt::{self, Display, Formatter};

use chalin::base::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::gates::{Bound, Gate};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Source {
    Scripted { bad: bool },
    Live { models: Vec<String> },
    Recorded,
    NoModel,
    Summary,
}

impl Display for Source {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Scripted { bad: false } => write!(out, "HARNESS CHECK, scripted: no measure of quality"),
            Self::Scripted { bad: true } => write!(out, "HARNESS CHECK, scripted to be bad: no measure of quality"),
            Self::Live { models } => write!(out, "live: {}, on model-labelled cases", models.join(", ")),
            Self::Recorded => write!(out, "recorded work: how it was done, not whether it is right"),
            Self::NoModel => write!(out, "the module alone, with no chat model"),
            Self::Summary => write!(out, "a summary: each row says what it is worth"),
        }
    }
}

pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        let cells = |row: [String; N]| row.iter().map(|cell| text::one_line(cell, 400)).collect();
        Self([headings.map(str::to_owned)].into_iter().chain(rows).map(cells).collect())
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let widest = |column: usize| self.0.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.0[0].len()).map(widest).collect();
        let rule: Vec<String> = self.0[0].iter().map(|heading| "-".repeat(heading.len())).collect();
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            writeln!(out, "{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}

pub struct Verdict {
    pub tables: Vec<Table>,
    pub gates: Vec<Gate>,
    /// What the tables show, with numbers as numbers.
    pub results: Value,
}

impl Verdict {
    /// Of an evaluator all of whose checks must hold.
    pub fn of_checks(checks: &[(&str, &str, bool)]) -> Self {
        let rows = checks.iter().map(|&(name, means, held)| [name.into(), outcome(held), means.into()]);
        let failed = checks.iter().filter(|(_, _, held)| !held).count();
        Self {
            tables: vec![Table::new(["Check", "Outcome", "It holds if"], rows)],
            gates: vec![Gate::new("checks", "checks that failed", failed as f64, Bound::AtMost(0.0))],
            results: checks.iter().map(|(name, _, held)| json!({ "check": name, "held": held })).collect(),
        }
    }
}

pub fn outcome(passed: bool) -> String {
    if passed { "passed" } else { "FAILED" }.into()
}

#[derive(Serialize)]
pub struct Report {
    evaluator: String,
    label: String,
    source: Source,
    pub passed: bool,
    gates: Vec<Gate>,
    results: Value,
    #[serde(skip)]
    tables: Vec<Table>,
}

impl Report {
    pub fn new(evaluator: String, source: Source, Verdict { tables, gates, results }: Verdict) -> Self {
        let passed = gates.iter().all(|gate| gate.met);
        Self { evaluator, label: source.to_string(), source, passed, gates, results, tables }
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let row = |gate: &Gate| {
            let (bound, outcome) = match gate.bound {
                Bound::AtLeast(least) => (format!("at least {least}"), outcome(gate.met)),
                Bound::AtMost(most) => (format!("at most {most}"), outcome(gate.met)),
                Bound::Off => ("off".into(), String::new()),
            };
            [gate.name.clone(), ((gate.value * 10.0).round() / 10.0).to_string(), bound, outcome, gate.measures.clone()]
        };
        writeln!(out, "{} ({})\n", self.evaluator, self.label)?;
        self.tables.iter().try_for_each(|table| writeln!(out, "{table}"))?;
        writeln!(out, "{}", Table::new(["Gate", "Value", "Bound", "Outcome", "Measures"], self.gates.iter().map(row)))?;
        writeln!(out, "{} {} ({})", self.evaluator, outcome(self.passed), self.label)
    }
}
