//! A feature as text for a model. Each section has a size of its own, so that none crowds out another.

use super::feature::{Checkpoint, Contract, Decision, Feature, Skill};
use super::{Artifacts, StepHandoff, line, names};
use crate::base::text;

/// How many checkpoints are told, and how many interviews that have answers.
const MOST_RECENT: usize = 5;

/// What a route takes from its feature.
#[derive(Default)]
pub struct FeatureContext {
    /// For a step's first message. Empty for a feature that has nothing stored yet.
    pub text: String,
    /// The commands of its contracts.
    pub commands: Vec<String>,
}

impl Artifacts<'_> {
    pub async fn context_of(&self, feature_id: &str) -> Result<FeatureContext, String> {
        let feature = self.feature(feature_id).await.map_err(|error| error.to_string())?;
        Ok(feature.map(|it| FeatureContext { text: it.to_text(), commands: it.commands() }).unwrap_or_default())
    }
}

impl Feature {
    /// The commands of all the feature's contracts, each once.
    pub fn commands(&self) -> Vec<String> {
        let mut seen = std::collections::BTreeSet::new();
        self.contracts.iter().flat_map(|it| &it.commands).filter(|command| seen.insert(*command)).cloned().collect()
    }

    pub fn to_text(&self) -> String {
        let facts = [
            ("Goal", line(&self.goal, 600)),
            ("Status", self.status.to_string()),
            ("Chain", line(&self.chain.join(" → "), 200)),
            ("Current step", line(&self.current_step, 200)),
        ];
        let facts = facts.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}"));
        let answered = self.interviews.iter().rev().map(|it| it.decisions.len()).filter(|&count| count > 0);
        let (run, handoffs) = self.last_run.as_ref().map_or((String::new(), &[][..]), |run| {
            (line(&format!("Handoffs of the latest run, {} ({})", run.id, run.status), 120), &run.handoffs)
        });
        let sections = [
            facts.collect::<Vec<_>>().join("\n"),
            self.section(
                "The user's decisions",
                self.decisions().map(decision),
                answered.take(MOST_RECENT).sum(),
                4000,
            ),
            self.section("Validation contracts", self.contracts.iter().map(contract), usize::MAX, 3000),
            self.section("Worker skills", self.skills.iter().map(skill), usize::MAX, 3000),
            self.section("Checkpoints", self.checkpoints.iter().map(checkpoint), MOST_RECENT, 3000),
            self.section(&run, handoffs.iter().map(handoff), usize::MAX, 3000),
        ];
        let sections = sections.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n");
        text::fill(include_str!("context.md"), &[("id", &line(&self.id, names::MAX_CHARS)), ("sections", &sections)])
    }

    /// The newest entries that fit, oldest first. Each is one line, so that none can pose as a heading.
    fn section(&self, heading: &str, entries: impl Iterator<Item = String>, most: usize, bytes: usize) -> String {
        let entries: Vec<String> = entries.collect();
        let (mut lines, mut room) = (Vec::new(), bytes);
        for entry in entries.iter().rev().take(most) {
            let whole = line(entry, bytes);
            let start = text::start(&whole, bytes * 2 / 3);
            let shown = format!("- {start}{}", if start.len() < whole.len() { "…" } else { "" });
            let Some(left) = room.checked_sub(shown.len() + 1) else { break };
            room = left;
            lines.push(shown);
        }
        match entries.len() - lines.len() {
            0 if lines.is_empty() => return String::new(),
            0 => lines.push(format!("{heading}:")),
            more => lines.push(format!("{heading} ({more} earlier in {}):", line(&self.file, 300))),
        }
        lines.reverse();
        lines.join("\n")
    }
}

fn decision(Decision { question, answer }: &Decision) -> String {
    format!("{question} → {answer}")
}

fn contract(Contract { id, title, commands, success_criteria, files }: &Contract) -> String {
    let title = if title.is_empty() || title == id { String::new() } else { format!(" ({title})") };
    let files = if files.is_empty() { String::new() } else { format!(" Files: {}", text::list(files)) };
    let commands = text::list(commands.iter().map(|command| format!("`{command}`")));
    format!("{id}{title}: {commands}. Criteria: {}.{files}", success_criteria.join("; ").trim_end_matches('.'))
}

fn skill(Skill { name, summary, rules }: &Skill) -> String {
    format!("{name}: {}. Rules: {}", summary.trim_end_matches('.'), rules.join("; "))
}

fn checkpoint(Checkpoint { agent, title, summary, status, created_at }: &Checkpoint) -> String {
    let about = [agent, status, text::start(created_at, "2000-01-01".len())];
    format!("{title} ({}): {summary}", text::list(about.into_iter().filter(|it: &&str| !it.is_empty())))
}

fn handoff(StepHandoff { agent, status, summary }: &StepHandoff) -> String {
    format!("{agent} ({status}): {summary}")
}
