//! The primary agent's side of conversations, one prompt at a time.

use chalin::base::text;
use chalin::features::routes::score::{Fault, Score, trace};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::episode::{Episode, File};
use crate::gates::{Bound, Gate};
use crate::report::{Table, Verdict};
use crate::session::{Session, Stop};

#[derive(Deserialize)]
pub struct Trace {
    file: File,
    /// The Pi that printed it, unless it is the user's own file.
    episode: Option<Episode>,
}

pub fn judge(traces: Vec<Trace>) -> Result<Verdict> {
    let mut scored = Vec::new();
    for trace in &traces {
        scored.extend(scores(trace)?);
    }
    let least = scored.iter().map(|(_, score)| score.points()).min().map_or(f64::NAN, f64::from);
    let critical = scored.iter().flat_map(|(_, score)| score.faults()).filter(|fault| fault.is_critical()).count();
    let gates = vec![
        Gate::new("trace", "the lowest score of a prompt", least, Bound::AtLeast(80.0)),
        Gate::new("unanswered", "faults that left the user without a result", critical as f64, Bound::AtMost(0.0)),
    ];
    Ok(listing("Prompt", &scored, gates))
}

fn scores(Trace { file, episode }: &Trace) -> Result<Vec<(String, Score)>> {
    let session = Session::parse(&file.text);
    let mut scored = Vec::new();
    for (number, own) in (1..).zip(session.prompts()) {
        let mut score = trace::score(&session.messages[..own.start], &session.messages[own.clone()]);
        match session.stop(own.clone()) {
            // It is no fault of the agent's that the user stopped it.
            Some(Stop::Aborted) => continue,
            Some(Stop::Error(why)) => score.add(Fault::BadExit, why.clone()),
            None => {}
        }
        let prompt = text::one_line(&trace::text_of(&session.messages[own.start]), 40);
        scored.push((format!("{} #{number} {prompt}", file.name), score));
    }
    let Some((_, last)) = scored.last_mut() else {
        let name = &file.name;
        return Err(format!(
            "{name} has no prompt to score. Name a session file of Pi's, or the output of `pi --mode json`."
        )
        .into());
    };
    episode.iter().for_each(|episode| episode.add_ending(last));
    Ok(scored)
}

/// A row for each finding, and for each subject that has none.
pub fn listing(heading: &str, scored: &[(String, Score)], gates: Vec<Gate>) -> Verdict {
    let mut rows = Vec::new();
    for (subject, score) in scored {
        let mut findings = score.findings.iter().map(|(fault, seen)| format!("{fault} (-{}): {seen}", fault.points()));
        rows.push([subject.clone(), score.points().to_string(), findings.next().unwrap_or_default()]);
        rows.extend(findings.map(|finding| [String::new(), String::new(), finding]));
    }
    let result = |(subject, score): &(String, Score)| {
        let findings: Value =
            score.findings.iter().map(|(fault, seen)| json!({ "fault": fault, "seen": seen })).collect();
        json!({ "subject": subject, "score": score.points(), "findings": findings })
    };
    Verdict {
        tables: vec![Table::new([heading, "Score", "Findings"], rows)],
        gates,
        results: scored.iter().map(result).collect(),
    }
}
