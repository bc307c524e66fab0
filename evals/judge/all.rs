//! The other evaluators' reports in one table.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;
use crate::gates::{Bound, Gate};
use crate::report::{Table, Verdict, outcome};

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    evaluator: String,
    label: String,
    passed: bool,
}

pub fn judge(outcomes: Vec<Outcome>) -> Result<Verdict> {
    let rows = outcomes.iter().map(|it| [it.evaluator.clone(), outcome(it.passed), it.label.clone()]);
    let failed = outcomes.iter().filter(|it| !it.passed).count();
    Ok(Verdict {
        tables: vec![Table::new(["Evaluator", "Outcome", "What it is"], rows)],
        gates: vec![Gate::new("evaluators", "those that failed", failed as f64, Bound::AtMost(0.0))],
        results: json!(outcomes),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_fails_them_all() {
        let outcome = |passed| Outcome { evaluator: "long".into(), label: String::new(), passed };
        let met = |passed: [bool; 2]| judge(passed.map(outcome).into()).unwrap().gates[0].met;
        assert_eq!([met([true, true]), met([true, false])], [true, false]);
    }
}
