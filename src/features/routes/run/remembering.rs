//! What a run gives back to memory: its steps' word on possibly stale records, and what it has observed.

use super::Run;
use super::lessons::{self, Observation};
use crate::base::path;
use crate::features::agents::rights::Capability;
use crate::features::guard;
use crate::features::memory::proving::Witness;
use crate::features::routes::step::{Progress, StepEvent};
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

const MOST_LESSONS: usize = 3;

impl Run<'_> {
    /// For a step that has just given its answer. `own` is the layout of the tree that it works in.
    pub(super) async fn prove_records(&self, at: usize, own: &Layout, progress: &Progress) {
        let given = self.journal.state.borrow().steps[at].stale_records.clone();
        let (false, Some(memory)) = (given.is_empty(), self.job.memory) else { return };
        let section = self.journal.state.borrow().steps[at].final_message().memory_candidates;
        let files = progress.own_reads().iter().filter_map(|typed| guard::absolute_path(typed, own).ok());
        let files_read =
            files.map(|file| path::resolve(&self.job.layout.tree, path::shorten(&own.tree, &file))).collect();
        let planned = &self.route.steps[at];
        let may_write = planned.rights.capabilities.contains(&Capability::MemoryWrite);
        let outcomes = memory
            .prove(&given, &section, &Witness { agent: &planned.agent, files_read: &files_read, may_write })
            .await;
        if !outcomes.is_empty() {
            self.journal.of_step(at).note(StepEvent::Remembered { outcomes, is_lesson: false });
        }
    }

    /// The limit holds for the whole run, however often it is resumed.
    pub(super) async fn propose_lessons(&self) {
        let Some(memory) = self.job.memory else { return };
        let observations = lessons::observations(&self.journal.state.borrow(), &self.job.layout.tree);
        for Observation { step, lesson, source } in observations {
            if self.journal.state.borrow().steps.iter().map(|step| step.lessons).sum::<usize>() >= MOST_LESSONS {
                return;
            }
            if !self.has_secret(&source).await
                && let Some(outcome) = memory.propose(lesson).await
            {
                self.journal.of_step(step).note(StepEvent::Remembered { outcomes: vec![outcome], is_lesson: true });
            }
        }
    }

    async fn has_secret(&self, text: &str) -> bool {
        let super::Job { host, layout, safeguards, .. } = self.job;
        safeguards.learn_secrets(host, layout).await;
        [redact::MARKER, redact::MASK].iter().any(|mark| redact::text(text).contains(mark))
            || safeguards.secrets.mask(host, layout, text, &[]).await.is_some()
    }
}
