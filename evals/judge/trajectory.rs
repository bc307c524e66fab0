//! The steps' side of runs.

use chalin::features::routes::score::trajectory;

use crate::episode::File;
use crate::gates::{Bound, Gate};
use crate::report::Verdict;
use crate::{Result, trace};

pub fn judge(files: Vec<File>) -> Result<Verdict> {
    if files.is_empty() {
        return Err("No route has left a journal to score.".into());
    }
    let score =
        |file: &File| file.as_run().map(|run| (file.name.clone(), trajectory::score(&run, &run.state_at_rest())));
    let scored = files.iter().map(score).collect::<Result<Vec<_>>>()?;
    let findings: usize = scored.iter().map(|(_, score)| score.findings.len()).sum();
    Ok(trace::listing("Run", &scored, vec![Gate::new("findings", "in all runs", findings as f64, Bound::AtMost(0.0))]))
}
