//! Records as a model gets them: within a token budget, and marked as data.

use super::Memory;
use super::engram::Urgency;
use super::search::{Found, Hit};
use super::terms;
use crate::base::text;
use crate::kernel::context::estimate;

const RECALLED_ON_PROMPT: usize = 3;
const PROMPT_BUDGET: usize = 500;
const STEP_BUDGET: usize = 900;
const SHORT_PROMPT_TERMS: usize = 8;
const CLEAR_SIMILARITY: f64 = 0.55;
/// Only the ends of a longer prompt are looked at, where the request usually is.
const MAX_PROMPT_BYTES: usize = 4_000;

#[derive(Default)]
pub struct Recalled {
    /// Empty when there is no record.
    pub text: String,
    pub hits: Vec<Hit>,
    pub omitted: usize,
    pub notes: Vec<String>,
    /// Whether a store could not be read.
    pub has_failed: bool,
}

impl Hit {
    /// Changes when the record's text does.
    pub fn version(&self) -> String {
        format!("{}@{}", self.record.id, self.record.revision_count)
    }

    pub fn warning(&self) -> String {
        let stale = (!self.changed_files.is_empty())
            .then(|| format!("possibly stale: {} changed", text::short_list(&self.changed_files, 3)));
        let conflict = self.record.conflicts_with.as_ref().map(|other| format!("may conflict with {other}"));
        stale.into_iter().chain(conflict).collect::<Vec<_>>().join("; ")
    }

    fn line(&self, with_evidence: bool, max_chars: usize) -> String {
        let record = &self.record;
        let evidence = if with_evidence { record.evidence.as_ref() } else { None };
        let evidence = evidence.map(|evidence| format!("evidence: {}", text::one_line(evidence, 200)));
        let remarks: Vec<String> =
            evidence.into_iter().chain([self.warning()]).filter(|remark| !remark.is_empty()).collect();
        let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
        // On one line, so that no record can pose as the end of the notes.
        text::printable(&text::one_line(
            &format!("- [{}, {}] {}{remarks}", record.id, record.category, text::one_line(&record.titled(), max_chars)),
            usize::MAX,
        ))
    }

    /// One shared word is enough only when it is much of what was asked, or the record's subject.
    fn clearly_bears_on(&self, query_terms: usize) -> bool {
        let said = self.record.titled();
        let own = terms::of_content(&said);
        let matched: Vec<&String> =
            self.highlights.iter().filter(|term| own.contains(*term) && !is_generic(term)).collect();
        let is_on_subject = || terms::subject(&said).is_some_and(|subject| matched.contains(&&subject));
        self.similarity >= CLEAR_SIMILARITY
            || match matched.len() {
                0 => false,
                1 => self.highlights.len() * 2 >= query_terms || (query_terms <= SHORT_PROMPT_TERMS && is_on_subject()),
                count => self.highlights.len() * 10 >= query_terms * 3 || count * 5 >= own.len() * 2,
            }
    }
}

/// The stems of words with which any request to a coding agent begins.
fn is_generic(term: &str) -> bool {
    const STEMS: &str = "add ahead chang check continu fix get go keep let look make need now ok run show start thank tri updat use want work write yes";
    STEMS.split(' ').any(|stem| stem == term)
}

impl Recalled {
    /// The best record is shortened if it must be. The others come whole or not at all.
    fn within(found: Found, budget: usize, with_evidence: bool) -> Self {
        let template = include_str!("recall.md");
        let mut left = budget.saturating_sub(estimate::text(template));
        let (all, mut lines, mut hits) = (found.hits.len(), Vec::new(), Vec::new());
        for hit in found.hits {
            let lengths =
                [usize::MAX, 800, 400, 200, 100, 50, 20].into_iter().take(if hits.is_empty() { usize::MAX } else { 1 });
            if let Some(line) =
                lengths.map(|length| hit.line(with_evidence, length)).find(|line| estimate::text(line) < left)
            {
                left -= estimate::text(&line) + 1;
                lines.push(line);
                hits.push(hit);
            }
        }
        let text =
            if lines.is_empty() { String::new() } else { text::fill(template, &[("records", &lines.join("\n"))]) };
        Self {
            text,
            omitted: all - hits.len(),
            hits,
            has_failed: found.has_failed,
            notes: found.notes.into_iter().chain(found.outage).collect(),
        }
    }
}

impl Memory<'_> {
    /// What a model is to be given. Each of its records counts as recalled.
    pub(super) async fn hand_out(&self, found: Found, budget: usize, with_evidence: bool) -> Recalled {
        let recalled = Recalled::within(found, budget, with_evidence);
        self.count_recalls(&recalled.hits).await;
        recalled
    }

    pub async fn recall_for_prompt(&self, found: Found) -> Recalled {
        self.hand_out(found, PROMPT_BUDGET, false).await
    }

    /// The few records that clearly bear on a prompt.
    pub async fn bearing_on(&self, prompt: &str) -> Found {
        self.clearly_bearing_on(prompt, Urgency::Prompt).await
    }

    /// The records that clearly bear on a step's own task, and then those on the route's.
    pub async fn recall_for_step(&self, own_task: &str, overall_task: &str) -> Recalled {
        let mut found = self.clearly_bearing_on(own_task, Urgency::Agent).await;
        if overall_task != own_task && !found.has_failed {
            let mut more = self.clearly_bearing_on(overall_task, Urgency::Agent).await;
            more.hits.retain(|hit| found.hits.iter().all(|known| known.record.id != hit.record.id));
            more.hits.splice(..0, std::mem::take(&mut found.hits));
            found = more;
        }
        self.hand_out(found, STEP_BUDGET, true).await
    }

    async fn clearly_bearing_on(&self, words: &str, urgency: Urgency) -> Found {
        let words = text::clip_middle(words, MAX_PROMPT_BYTES);
        // "Do it" is about nothing that a record could bear on.
        if terms::of_content(&words).is_empty() {
            return Found::default();
        }
        let mut found = self.search(&words, RECALLED_ON_PROMPT, urgency).await;
        found.hits.retain(|hit| hit.clearly_bears_on(found.query_terms));
        found
    }

    pub async fn recall_for_route(&self, task: &str) -> Recalled {
        let found = self.search(&text::clip_middle(task, MAX_PROMPT_BYTES), 5, Urgency::Agent).await;
        self.hand_out(found, STEP_BUDGET, true).await
    }
}
