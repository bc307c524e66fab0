//! Setting one step to work: its briefing, its tools and its place.

use std::rc::Rc;

use super::spending::User;
use super::trials::Trials;
use super::{Job, Run, observed};
use crate::base::text;
use crate::features::agents::Agent;
use crate::features::agents::rights::Capability;
use crate::features::routes::plan::{Role, RouteStep};
use crate::features::routes::step::briefing::{self, Briefing, Handoff};
use crate::features::routes::step::proof::{Requirements, Wanted};
use crate::features::routes::step::{Ending, Owner, Progress, Status, Step, StepContext};
use crate::features::workspace::worktree::Worktree;
use crate::host::message::Block;

impl Run<'_> {
    pub(super) async fn work(&self, at: usize, worktree: Option<&Worktree>, progress: Progress) -> Ending {
        let Job { cancel, staff, .. } = self.job;
        let planned = &self.route.steps[at];
        let observer = self.journal.of_step(at);
        let Some(agent) = staff.steps.get(&at) else { return Ending::unfinished(Status::Failed, "it has no agent") };
        let context = self.context(at, worktree, &observer);
        let (earlier_work, going_on) = match planned.continues.as_ref().filter(|_| !progress.has_begun) {
            Some(earlier) => match self.take_over(earlier, &context).await {
                Ok((work, going_on)) => (Some(Rc::new(work)), going_on),
                Err(problem) => return Ending::unfinished(Status::Failed, problem),
            },
            None => (None, None),
        };
        let opening = match (progress.has_begun, progress.is_recalled) {
            (false, _) => self.opening(at, agent, going_on, &context).await,
            (true, true) if self.has_nothing_new_for(at) => {
                self.replays.borrow_mut()[at].own.progress = progress;
                return Ending::complete();
            }
            (true, true) => self.recall_message(at, &context).await,
            (true, false) => Vec::new(),
        };
        let trials = Trials::new(self, at, worktree);
        let requirements = Requirements {
            verify: &planned.verify,
            expects_changes: planned.expects_changes,
            verdict: if planned.is_review { Wanted::IfGarbled } else { Wanted::Never },
            is_final: self.route.is_plain_agent(),
            examiner: planned.rights.is_writer().then_some(&trials),
        };
        let step = Step { earlier_work, ..self.step(at, at.to_string(), context, planned, agent, requirements) };
        let (ending, progress) = step.run(opening, progress, cancel).await;
        if matches!(ending.status, Status::Complete | Status::Blocked) {
            cancel.guard(Box::pin(self.prove_records(at, step.context.layout(), &progress))).await.ok();
        }
        drop(step);
        trials.clear_away().await;
        if self.may_be_recalled(at) {
            self.replays.borrow_mut()[at].own.progress = progress;
        }
        ending
    }

    async fn opening<O>(
        &self,
        at: usize,
        agent: &Agent,
        going_on: Option<Block>,
        context: &StepContext<'_, O>,
    ) -> Vec<Block> {
        let Job { cancel, conversation, toolbox, .. } = self.job;
        let planned = &self.route.steps[at];
        let handoffs = self.handoffs(&planned.inputs, context).await;
        let stored = async { (self.recall(at).await, toolbox.feature_notes().await) };
        let (recalled, feature) = cancel.guard(stored).await.unwrap_or_default();
        let for_role = match &planned.role {
            Role::Attempt { number, .. } => {
                let count = (self.route.rivals_of(at).count() + 1).to_string();
                let number = number.to_string();
                let values = [("number", number.as_str()), ("count", &count)];
                Vec::from_iter(briefing::section("Attempts", &text::fill(include_str!("prompts/attempt.md"), &values)))
            }
            _ if planned.is_review => self.to_review(at, context).await,
            _ => Vec::new(),
        };
        let skills = if going_on.is_some() { Vec::new() } else { self.skills(at, agent).await };
        let lead_up = self.lead_up(at, context).await;
        let briefing = Briefing {
            going_on: going_on.as_ref(),
            skills: &skills,
            lead_up: lead_up.as_ref(),
            pictures: &self.pictures(at),
            overall_task: &self.route.task,
            own_task: &planned.task,
            handoffs: &handoffs,
            recalled: &recalled,
            feature: &feature,
            instructions: &self.instructions_for(at),
            for_role: &for_role,
            verify: &planned.verify,
            on_commands: &briefing::on_commands(&planned.rights, &self.job.safeguards.sandbox),
            max_tool_calls: planned.limits.max_tool_calls,
        };
        briefing::opening(conversation, briefing)
    }

    /// In the place of a picker's, that of the attempt which has won.
    pub(super) async fn handoffs<O>(&self, from: &[usize], reader: &StepContext<'_, O>) -> Vec<Handoff> {
        let mut handoffs = Vec::new();
        for &input in from {
            let choice = self.journal.state.borrow().steps[input].choice;
            let mut handoff = self.handoff(choice.map_or(input, |choice| choice.winner));
            reader.withhold_from(&mut handoff.text).await;
            handoffs.push(handoff);
        }
        handoffs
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
            has_lost_secrets: self.has_lost_secrets || planned.continues.as_ref().is_some_and(|it| it.has_lost_secrets),
            former_trees: planned.continues.as_ref().map_or(&[], |it| &it.former_trees),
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
        let earlier = planned.continues.as_ref();
        Step {
            prompt_folder: earlier.and_then(|it| it.prompt_folder.as_ref()).unwrap_or(&context.layout().facts.cwd),
            earlier_work: None,
            is_plain: self.route.is_plain_agent(),
            knows_project: !(rights.tools.is_empty() && rights.other_tools.is_empty() && planned.inputs.is_empty())
                || rights.capabilities.contains(&Capability::MemoryRead)
                || planned.gets_conversation()
                || earlier.is_some(),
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
            owner: Owner::Run(&self.id),
            cache_key: earlier.map_or_else(|| format!("{}-{key}", self.id), |it| it.cache_key.clone()),
            agent,
            memory,
            model: &planned.model,
            fallbacks: &planned.fallbacks,
            limits: planned.limits,
            requirements,
        }
    }

    pub(super) fn handoff(&self, from: usize) -> Handoff {
        let planned = &self.route.steps[from];
        let state = self.journal.state.borrow();
        let answer = observed::as_claim(&state.steps[from].final_message().text);
        let facts = observed::facts(&state, from, self.job.layout, 100);
        let facts =
            (!facts.is_empty()).then(|| text::fill(include_str!("observed.md"), &[("facts", &facts.join("\n"))]));
        let text = [answer].into_iter().chain(facts).collect::<Vec<_>>().join("\n\n");
        Handoff { from: planned.label(), text }
    }
}
