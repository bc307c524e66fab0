//! `/chalin compare`: a finished run's task once more, as a plain agent and as the route, side by side.
//!
//! Each contender is an ordinary run whose changes are held, on the tree on which the original began.
//! They work one after another, so that none slows another down or sees its files.

mod lineup;
mod original;
mod outcome;
mod screens;

use std::cell::RefCell;

use self::lineup::{Entrant, Lineup};
use self::original::Original;
use self::outcome::Outcome;
use super::RoutesFeature;
use super::carrying_out::{Work, carry_out};
use super::commands::project_to_run;
use crate::features::agents::surface::with_agents_named;
use crate::features::routes::plan::gate::{Action, Approval, Policy};
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{Launch, pruning};
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::host::models::ListModels;
use crate::host::system::StartCall;
use crate::kernel::feature::{Context, Need, Project};
use crate::view::Screen;

#[derive(Default)]
pub struct Comparisons {
    /// The approved comparisons that wait for calls of their own.
    queue: RefCell<Vec<Comparison>>,
    running: RefCell<Vec<Cancel>>,
}

struct Comparison {
    project: Project,
    original: Original,
    lineup: Lineup,
    approval: Approval,
}

impl Comparisons {
    /// Says whether there was one to stop. Between two contenders, no live run stands for a comparison.
    pub fn stop(&self) -> bool {
        self.running.borrow().iter().map(Cancel::cancel).count() > 0
    }
}

fn refusal(why: impl AsRef<str>) -> Screen {
    Screen::error("Nothing was compared.").text(why)
}

pub async fn compare_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let project = match project_to_run(cx, Need::Runs).await? {
        Ok(project) => project,
        Err(screen) => return Ok(Some(screen)),
    };
    let comparison = match Box::pin(prepare(cx, project, arguments)).await? {
        Ok(comparison) => comparison,
        Err(screen) => return Ok(Some(screen)),
    };
    // Or the user could not stop it by a command.
    if comparison.project.layout.facts.commands_hold_input {
        cx.feature::<RoutesFeature>().comparisons.queue.borrow_mut().push(comparison);
        if cx.host.request(StartCall { name: "runInBackground", interruptible: true }).await.is_err() {
            run_queued(cx).await;
        }
        return Ok(None);
    }
    Ok(Some(Box::pin(run(cx, comparison)).await))
}

pub async fn run_queued(cx: &Context) {
    let queued = cx.feature::<RoutesFeature>().comparisons.queue.borrow_mut().pop();
    if let Some(comparison) = queued {
        cx.host.show(Box::pin(run(cx, comparison)).await);
    }
}

/// All that can be wrong is found here, before anything is paid.
async fn prepare(cx: &Context, project: Project, arguments: &str) -> HostResult<Result<Comparison, Screen>> {
    let models = cx.host.request(ListModels).await?;
    let found = async {
        let (wanted, named_models) = lineup::read_arguments(cx, &project, &models, arguments).await?;
        Ok::<_, String>((Original::find(cx, &project, &wanted).await?, named_models))
    };
    let (original, named_models) = match found.await {
        Ok(found) => found,
        Err(why) => return Ok(Err(refusal(why))),
    };
    let agents: Vec<&str> = original.run.header.route.steps.iter().map(|step| step.agent.as_str()).collect();
    let project = with_agents_named(cx, project, &agents).await?;
    let lineup = match Lineup::new(cx, &project, &models, &original, &named_models).await {
        Ok(lineup) => lineup,
        Err(why) => return Ok(Err(refusal(why))),
    };
    Ok(approve(cx, &project, &original, &lineup).await.map(|approval| Comparison {
        project,
        original,
        lineup,
        approval,
    }))
}

/// The gate judges each contender. A user who can be asked always is, once for all of them.
async fn approve(cx: &Context, project: &Project, original: &Original, lineup: &Lineup) -> Result<Approval, Screen> {
    let has_ui = project.layout.facts.has_ui;
    let mut reasons = Vec::new();
    for entrant in &lineup.entrants {
        let preview = cx.feature::<RoutesFeature>().gate.preview(&entrant.route, project.part::<Policy>());
        match preview.action {
            Action::Allow => {}
            Action::Ask if has_ui => reasons.extend(Some(preview.reason).filter(|it| !reasons.contains(it))),
            _ => return Err(refusal(preview.reason)),
        }
    }
    if !has_ui {
        return Ok(Approval::new(Action::Allow, "No contender of its comparison needed approval."));
    }
    let question = screens::approval(project, original, lineup, &reasons);
    match cx.cancel.guard(cx.host.ask(question, &[("Compare", true), ("Decline", false)])).await {
        Ok(Some(true)) => Ok(Approval::new(Action::Allow, "The user approved its comparison.")),
        _ => Err(Screen::info("Nothing was started.")),
    }
}

async fn run(cx: &Context, Comparison { project, original, lineup, approval }: Comparison) -> Screen {
    let running = &cx.feature::<RoutesFeature>().comparisons.running;
    running.borrow_mut().push(cx.cancel.clone());
    let mut outcomes = Vec::new();
    for entrant in lineup.entrants {
        let name = entrant.name.clone();
        outcomes.push(match contend(cx, &project, &original, entrant, &approval).await {
            Ok(run) => Outcome::of_run(name, &run),
            Err(why) => Outcome::unstarted(name, why),
        });
    }
    running.borrow_mut().retain(|other| !other.is_same(&cx.cancel));
    cx.cancel.guard(pruning::prune_if_due(&cx.host, &project.layout)).await.ok();
    screens::result(&original, &outcomes)
}

/// Runs one contender to its end, or says why it did not start.
async fn contend(
    cx: &Context,
    project: &Project,
    original: &Original,
    entrant: Entrant,
    approval: &Approval,
) -> Result<RunState, String> {
    if cx.cancel.is_cancelled() {
        return Err(String::new());
    }
    let Entrant { route, staff, tools, .. } = entrant;
    let header = &original.run.header;
    let conversation = original.conversation(cx, project).await?;
    let (message, excerpt) = (header.user_message.clone(), header.excerpt.clone());
    let launch = Launch::begin(&cx.host, &project.layout, route, approval.clone(), message, excerpt).await;
    let launch = launch.map_err(|error| error.to_string())?;
    Ok(carry_out(cx, project, Work { staff, tools, conversation, launch }).await.state)
}
