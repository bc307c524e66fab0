//! Giving a run the features that its steps use, and running it to its end.

use serde_json::json;

use super::RoutesFeature;
use super::routing::sandbox_for;
use super::step_tools::StepTools;
use crate::features::artifacts::surface::open_artifacts;
use crate::features::artifacts::{RunSummary, StepHandoff};
use crate::features::guard::{Safeguards, SkillFiles};
use crate::features::memory::surface::open_memory;
use crate::features::routes::plan::{Route, RouteStep, Staff};
use crate::features::routes::run::claim::Claim;
use crate::features::routes::run::details::Metrics;
use crate::features::routes::run::report::Report;
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{Job, Launch, report};
use crate::features::web::GivenAddresses;
use crate::features::web::surface::track_web_text;
use crate::host::session::Conversation;
use crate::host::tools::Tools;
use crate::kernel::feature::{Context, Project};

pub struct Work {
    pub staff: Staff,
    pub tools: Tools,
    pub conversation: Conversation,
    pub launch: Launch,
}

pub struct Ended {
    pub report: Report,
    pub state: RunState,
    pub claim: Claim,
}

pub async fn carry_out(cx: &Context, project: &Project, work: Work) -> Ended {
    let Work { staff, tools, conversation, launch } = work;
    cx.feature::<RoutesFeature>().runs.admit(&cx.host, &cx.cancel, &launch);
    let so_far = launch.state();
    // A run from an earlier session brings along what its steps have read.
    let has_read_web = |step: &RouteStep| step.rights.web && (so_far.was_resumed || step.continues.is_some());
    track_web_text(cx, so_far.header.route.steps.iter().any(has_read_web)).await;
    let sandbox = sandbox_for(cx, project, &so_far.header.route, &tools).await;
    let skill_files = SkillFiles::of(&cx.host, &project.layout, &conversation.skills).await;
    let safeguards = Safeguards::new(&cx.host, sandbox, skill_files);
    // Memory may hold the answer to a contender's task, and must not learn from a repetition.
    let is_contender = so_far.header.route.is_contender();
    let Route { needs_artifacts, feature_id, task, steps, .. } = so_far.header.route;
    let given = GivenAddresses::default();
    if steps.iter().any(|step| step.rights.web) {
        let instructions = conversation.context_files.iter().map(|file| &file.content);
        let tasks = steps.iter().map(|step| &step.task).chain([&task, &conversation.user_message]);
        tasks.chain(&so_far.header.excerpt.earlier_messages).chain(instructions).for_each(|text| given.hear(text));
    }
    let memory = if is_contender { None } else { open_memory(cx, project).await };
    let artifacts = open_artifacts(cx, project);
    let toolbox = StepTools {
        cx,
        project,
        run_id: &so_far.header.id,
        memory: memory.as_ref(),
        artifacts: needs_artifacts.then_some(&artifacts),
        feature_id: &feature_id,
        safeguards: &safeguards,
        given,
    };
    let job = Job {
        host: &cx.host,
        door: cx.door(),
        cancel: &cx.cancel,
        layout: &project.layout,
        config: &project.config,
        staff: &staff,
        tools: &tools,
        safeguards: &safeguards,
        conversation: &conversation,
        memory: memory.as_ref(),
        toolbox: &toolbox,
    };
    let (mut state, claim) = cx.feature::<RoutesFeature>().runs.run(job, launch).await;
    safeguards.sandbox.close(&cx.host, &project.layout).await;
    if !is_contender
        && (needs_artifacts || state.steps.len() > 1 || state.was_resumed)
        && let Err(why) = artifacts.save_summary(summary_of(&state)).await
    {
        state.header.route.warnings.push(format!("The run's summary was not saved. {why}"));
    }
    Ended { report: Report::write(&cx.host, &project.layout, &state).await, state, claim }
}

fn summary_of(run: &RunState) -> RunSummary {
    let handoffs = run.each_step().map(|(planned, step)| StepHandoff {
        agent: planned.agent.clone(),
        status: step.status.to_string(),
        summary: Some(step.final_message().handoff)
            .filter(|it| !it.is_empty())
            .or(step.problem.clone())
            .unwrap_or_default(),
    });
    let route = &run.header.route;
    RunSummary {
        run_id: run.header.id.to_string(),
        feature_id: route.feature_id.clone(),
        goal: route.task.clone(),
        route_kind: route.kind().to_string(),
        status: run.status().to_string(),
        started_at: run.header.at,
        ended_at: run.last_at,
        handoffs: handoffs.collect(),
        warnings: report::warnings(run),
        metrics: json!(Metrics::new(run)),
    }
}
