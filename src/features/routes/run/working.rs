//! Setting one step to work: its briefing, its tools and its place.

use super::event::RunEvent;
use super::spending::User;
use super::{Job, Run, observed};
use crate::base::text;
use crate::features::agents::Agent;
use crate::features::agents::rights::Capability;
use crate::features::routes::plan::RouteStep;
use crate::features::routes::step::briefing::{self, Briefing, Handoff};
use crate::features::routes::step::proof::Requirements;
use crate::features::routes::step::{Ending, Progress, Status, Step, StepContext};
use crate::features::workspace::worktree::Worktree;

impl Run<'_> {
    pub(super) async fn work(&self, at: usize, worktree: Option<&Worktree>, progress: Progress) -> Ending {
        let Job { cancel, staff, conversation, toolbox, .. } = self.job;
        let planned = &self.route.steps[at];
        let observer = self.journal.of_step(at);
        let Some(agent) = staff.steps.get(&at) else { return Ending::unfinished(Status::Failed, "it has no agent") };
        let context = self.context(at, worktree, &observer);
        let mut opening = Vec::new();
        if !progress.has_begun {
            let mut handoffs: Vec<Handoff> = planned.inputs.iter().map(|&input| self.handoff(input)).collect();
            for handoff in &mut handoffs {
                context.withhold_from(handoff).await;
            }
            let stored = async { (self.recall(at).await, toolbox.feature_notes().await) };
            let (recalled, feature) = cancel.guard(stored).await.unwrap_or_default();
            let overall_task = &self.route.task;
            let own_task = &planned.task;
            let verify = &planned.verify;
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
        let requirements = Requirements { verify: &planned.verify, expects_changes: planned.expects_changes };
        self.step(at, at.to_string(), context, planned, agent, requirements).run(opening, progress, cancel).await
    }

    pub(super) fn context<'b, O>(
        &'b self,
        at: usize,
        worktree: Option<&'b Worktree>,
        observer: &'b O,
    ) -> StepContext<'b, O> {
        let planned = &self.route.steps[at];
        let Job { host, config, tools, safeguards, .. } = &self.job;
        StepContext {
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
        context: StepContext<'b, O>,
        planned: &'b RouteStep,
        agent: &'b Agent,
        requirements: Requirements<'b>,
    ) -> Step<'b, O> {
        let Job { door, tools, memory, toolbox, conversation, .. } = self.job;
        let rights = context.rights;
        let own_tools = toolbox.specs(context.rights);
        Step {
            knows_project: !(rights.tools.is_empty() && rights.other_tools.is_empty() && planned.inputs.is_empty())
                || rights.capabilities.contains(&Capability::MemoryRead),
            tools: tools
                .available
                .iter()
                .filter(|tool| context.rights.grants(&tool.name))
                .cloned()
                .chain(own_tools)
                .collect(),
            toolbox,
            context,
            door,
            run_budget: &self.run_budget,
            limit_approver: Box::new(User { run: self, step: at }),
            exhaustions: &self.exhaustions,
            appended_prompt: &conversation.appended_prompt,
            run: &self.id,
            cache_key: format!("{}-{key}", self.id),
            agent,
            memory,
            model: &planned.model,
            fallbacks: &planned.fallbacks,
            limits: planned.limits,
            requirements,
        }
    }

    async fn recall(&self, at: usize) -> String {
        let planned = &self.route.steps[at];
        let may_recall = self.route.needs_memory && planned.rights.capabilities.contains(&Capability::MemoryRead);
        if !may_recall {
            return String::new();
        }
        let Some(memory) = self.job.memory else { return String::new() };
        let recalled = memory.recall_for_route(&format!("{}\n{}", planned.task, self.route.task)).await;
        self.journal
            .of_step(at)
            .note(RunEvent::Recalled { ids: recalled.hits.iter().map(|hit| hit.record.id.clone()).collect() });
        if recalled.has_failed {
            for text in recalled.notes {
                self.warn(at, text);
            }
        }
        recalled.text
    }

    pub(super) fn handoff(&self, from: usize) -> Handoff {
        let planned = &self.route.steps[from];
        let state = &self.journal.state.borrow().steps[from];
        let answer = observed::as_claim(&state.final_message().text);
        let facts = observed::facts(planned, state, self.job.layout, 100);
        let facts =
            (!facts.is_empty()).then(|| text::fill(include_str!("observed.md"), &[("facts", &facts.join("\n"))]));
        let text = [answer].into_iter().chain(facts).collect::<Vec<_>>().join("\n\n");
        Handoff { from: planned.label(), text }
    }
}
