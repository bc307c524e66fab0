//! Setting one step to work: its briefing, its tools and its place.

use super::event::RunEvent;
use super::spending::User;
use super::{Job, Run, observed};
use crate::base::text;
use crate::features::agents::Agent;
use crate::features::agents::rights::Capability;
use crate::features::routes::plan::RouteStep;
use crate::features::routes::step::briefing::{self, Briefing, Handoff};
use crate::features::routes::step::proof::Demands;
use crate::features::routes::step::{Bench, Ending, Progress, Status, Step};
use crate::features::workspace::worktree::Worktree;

impl Run<'_> {
    pub(super) async fn work(&self, at: usize, worktree: Option<&Worktree>, progress: Progress) -> Ending {
        let Job { cancel, staff, conversation, toolbox, .. } = self.job;
        let (planned, observer) = (&self.route.steps[at], self.journal.of_step(at));
        let Some(agent) = staff.steps.get(&at) else { return Ending::unfinished(Status::Failed, "it has no agent") };
        let (bench, mut opening) = (self.bench(at, worktree, &observer), Vec::new());
        if !progress.has_begun {
            let mut handoffs: Vec<Handoff> = planned.inputs.iter().map(|&input| self.handoff(input)).collect();
            for handoff in &mut handoffs {
                bench.withhold_from(handoff).await;
            }
            let stored = async { (self.recall(at).await, toolbox.feature_notes().await) };
            let (recalled, feature) = cancel.guard(stored).await.unwrap_or_default();
            let (overall_task, own_task, verify) = (&self.route.task, &planned.task, &planned.verify);
            let briefing = Briefing {
                overall_task,
                own_task,
                handoffs: &handoffs,
                recalled: &recalled,
                feature: &feature,
                verify,
                on_commands: &briefing::on_commands(&planned.rights, &self.job.safeguards.sandbox),
                max_tool_calls: planned.limits.max_tool_calls,
            };
            opening = briefing::opening(conversation, briefing);
        }
        let demands = Demands { verify: &planned.verify, expects_changes: planned.expects_changes };
        self.step(at, at.to_string(), bench, planned, agent, demands).run(opening, progress, cancel).await
    }

    pub(super) fn bench<'b, O>(&'b self, at: usize, worktree: Option<&'b Worktree>, observer: &'b O) -> Bench<'b, O> {
        let (planned, Job { host, config, tools, safeguards, .. }) = (&self.route.steps[at], &self.job);
        Bench {
            host,
            workspace: &self.workspace,
            worktree,
            config,
            observer,
            label: planned.label(),
            rights: &planned.rights,
            safeguards,
            tools,
            has_lost_secrets: self.has_lost_secrets,
        }
    }

    pub(super) fn step<'b, O>(
        &'b self,
        at: usize,
        key: String,
        bench: Bench<'b, O>,
        planned: &'b RouteStep,
        agent: &'b Agent,
        demands: Demands<'b>,
    ) -> Step<'b, O> {
        let Job { door, tools, memory, toolbox, conversation, .. } = self.job;
        let (rights, own_tools) = (bench.rights, toolbox.specs(bench.rights));
        Step {
            knows_project: !(rights.tools.is_empty() && rights.other_tools.is_empty() && planned.inputs.is_empty())
                || rights.capabilities.contains(&Capability::MemoryRead),
            tools: tools
                .available
                .iter()
                .filter(|tool| bench.rights.grants(&tool.name))
                .cloned()
                .chain(own_tools)
                .collect(),
            toolbox,
            bench,
            door,
            purse: &self.purse,
            sponsor: Box::new(User { run: self, step: at }),
            exhaustions: &self.exhaustions,
            appended_prompt: &conversation.appended_prompt,
            run: &self.id,
            cache_key: format!("{}-{key}", self.id),
            agent,
            memory,
            model: &planned.model,
            fallbacks: &planned.fallbacks,
            limits: planned.limits,
            demands,
        }
    }

    async fn recall(&self, at: usize) -> String {
        let planned = &self.route.steps[at];
        let may_recall = self.route.needs_memory && planned.rights.capabilities.contains(&Capability::MemoryRead);
        let Some(memory) = self.job.memory.filter(|_| may_recall) else { return String::new() };
        let recalled = memory.recall_for_route(&format!("{}\n{}", planned.task, self.route.task)).await;
        self.journal
            .of_step(at)
            .note(RunEvent::Recalled { ids: recalled.hits.iter().map(|hit| hit.record.id.clone()).collect() });
        for text in recalled.notes.into_iter().filter(|_| recalled.has_failed) {
            self.journal.of_step(at).note(RunEvent::Warning { text });
        }
        recalled.text
    }

    pub(super) fn handoff(&self, from: usize) -> Handoff {
        let (planned, state) = (&self.route.steps[from], &self.journal.state.borrow().steps[from]);
        let (answer, facts) =
            (observed::as_claim(&state.answer().text), observed::facts(planned, state, self.job.layout, 100));
        let facts =
            (!facts.is_empty()).then(|| text::fill(include_str!("observed.md"), &[("facts", &facts.join("\n"))]));
        let text = [answer].into_iter().chain(facts).collect::<Vec<_>>().join("\n\n");
        Handoff { from: planned.label(), text }
    }
}
