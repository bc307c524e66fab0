//! The three memory tools, which the primary agent and steps share. Parameters and details are pi-chalin's.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::engram::Urgency;
use super::proving::Declaration;
use super::recall::Recalled;
use super::record::{Record, Scope};
use super::write::{Candidate, Saved, Source};
use super::{Memory, MemoryError};
use crate::base::json;
use crate::base::text;
use crate::features::agents::rights::{Capability, Rights};
use crate::host::tools::ToolSpec;
use crate::kernel::context::estimate;
use crate::kernel::feature::ToolResult;

pub const SEARCH: &str = "chalin_memory_search";
pub const WRITE: &str = "chalin_memory_write";
pub const REVISE: &str = "chalin_memory_revise";

pub const NAMES: [&str; 3] = [SEARCH, WRITE, REVISE];

/// Built once, since every step asks for them.
pub static SPECS: LazyLock<[ToolSpec; 3]> = LazyLock::new(|| {
    [
        ToolSpec::taking::<Search>(SEARCH, "Search the facts remembered about this project, in plain words."),
        ToolSpec::taking::<Write>(
            WRITE,
            "Remember one lasting fact that the code does not make obvious. No logs, code or task notes.",
        ),
        ToolSpec::taking::<Revise>(REVISE, "Correct a remembered fact. Its earlier text is kept."),
    ]
});

/// The tools that these rights grant.
pub fn specs_for(rights: &Rights) -> Vec<ToolSpec> {
    let needed = |tool: &ToolSpec| if tool.name == SEARCH { Capability::MemoryRead } else { Capability::MemoryWrite };
    SPECS.iter().filter(|tool| rights.capabilities.contains(&needed(tool))).cloned().collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Search {
    query: String,
    /// Most records to return, 1 to 10
    #[serde(default = "number::<600>")]
    limit: f64,
    /// Most tokens to return, 80 to 1600
    #[serde(default = "number::<70_000>")]
    token_budget: f64,
    #[serde(default)]
    include_evidence: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Write {
    /// Such as project-fact, tooling, testing, workflow, bugfix, decision, preference
    category: String,
    content: String,
    /// How sure you are, 0 to 1
    #[serde(default = "number::<85>")]
    confidence: f64,
    /// The files or facts that show it
    #[serde(default)]
    evidence: String,
    /// A later fact with the same key replaces this one
    #[serde(default)]
    topic_key: String,
}

#[derive(Deserialize, JsonSchema)]
struct Revise {
    /// From a memory search
    id: String,
    content: String,
    reason: String,
    #[serde(default)]
    category: String,
    #[serde(default)]
    evidence: String,
    #[serde(default = "number::<90>")]
    confidence: f64,
}

/// A default, given in hundredths.
fn number<const HUNDREDTHS: u32>() -> f64 {
    f64::from(HUNDREDTHS) / 100.0
}

#[derive(Serialize)]
struct WriteDetails {
    record: Record,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SearchDetails<'a> {
    text: &'a str,
    results: Vec<FoundRecord<'a>>,
    token_budget: usize,
    estimated_tokens: usize,
    omitted: usize,
}

#[derive(Serialize)]
struct FoundRecord<'a> {
    record: &'a Record,
    score: f64,
    highlights: &'a [String],
    stale: bool,
}

impl Memory<'_> {
    /// Takes one of the three names.
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: &Value,
        source: Source<'_>,
    ) -> Result<ToolResult, MemoryError> {
        let invalid = |error| MemoryError::Invalid(format!("The arguments are not valid: {error}."));
        let Saved { record, outcome } = match name {
            SEARCH => return self.search_tool(json::read::<Search>(arguments).map_err(invalid)?).await,
            WRITE => {
                let Write { category, content, confidence, evidence, topic_key } =
                    json::read::<Write>(arguments).map_err(invalid)?;
                self.write(Candidate { category, content, confidence, evidence, topic_key }, source, Scope::Project)
                    .await?
            }
            _ => {
                let Revise { id, content, reason, category, evidence, confidence } =
                    json::read::<Revise>(arguments).map_err(invalid)?;
                self.revise(
                    &id,
                    Candidate { category, content, confidence, evidence, ..Candidate::default() },
                    &reason,
                    source,
                )
                .await?
            }
        };
        Ok(ToolResult::new(text::printable(&outcome), WriteDetails { record }))
    }

    async fn search_tool(&self, search: Search) -> Result<ToolResult, MemoryError> {
        let budget = search.token_budget.clamp(80.0, 1600.0) as usize;
        let mut found = self.search(&search.query, search.limit.clamp(1.0, 10.0) as usize, Urgency::Agent).await;
        // "Nothing found" would be a lie.
        if found.has_failed && found.hits.is_empty() {
            return Err(MemoryError::Invalid(found.notes.join(" ")));
        }
        found.notes.extend(self.distrust.clone().map(|reason| MemoryError::Distrusted(reason).to_string()));
        let recalled = self.hand_out(found, budget, search.include_evidence).await;
        let text = recalled.answer();
        let results = recalled.hits.iter().map(|hit| FoundRecord {
            record: &hit.record,
            score: hit.score,
            highlights: &hit.highlights,
            stale: !hit.changed_files.is_empty(),
        });
        let details = SearchDetails {
            text: &text,
            results: results.collect(),
            token_budget: budget,
            estimated_tokens: estimate::text(&recalled.text),
            omitted: recalled.omitted,
        };
        Ok(ToolResult::new(text.clone(), details))
    }

    /// Stores the bullets of a step's Memory Candidates, and says what became of each.
    pub async fn submit(&self, section: &str, source: Source<'_>) -> Vec<String> {
        const MAX_CANDIDATES: usize = 10;
        let lines = section.lines().filter(|line| Declaration::read(line).is_none());
        let bullets = lines.filter_map(|line| line.trim().strip_prefix(['-', '*', '•']));
        // A bullet without a category, such as "None", is no candidate.
        let pairs = bullets
            .filter_map(|bullet| bullet.split_once([':', '：']))
            .map(|(category, content)| (category.trim_matches([' ', '*', '`']), content.trim_start_matches('*')));
        let mut outcomes = Vec::new();
        for (category, content) in
            pairs.filter(|(category, _)| category.split_whitespace().count() <= 2).take(MAX_CANDIDATES)
        {
            let candidate = Candidate {
                category: category.into(),
                content: content.into(),
                confidence: number::<85>(),
                ..Candidate::default()
            };
            outcomes.push(
                self.write(candidate, source, Scope::Project)
                    .await
                    .map_or_else(|error| format!("Not saved: {error}"), |saved| saved.outcome),
            );
        }
        outcomes
    }
}

impl Recalled {
    /// For someone who asked, and so must be told when there is nothing.
    pub fn answer(&self) -> String {
        let more = (self.omitted > 0).then(|| format!("{} more did not fit the token budget.", self.omitted));
        let nothing = (self.hits.is_empty() && self.omitted == 0 && !self.has_failed)
            .then(|| "Nothing is remembered about that.".to_owned());
        let parts = [self.text.clone()].into_iter().chain(nothing).chain(more).chain(self.notes.iter().cloned());
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}
