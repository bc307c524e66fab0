//! The dialogs in which the user reads a plan whole, and changes it.

use crate::base::text;
use crate::features::agents::Tier;
use crate::features::routes::plan::Route;
use crate::features::routes::plan::revision::Revision;
use crate::host::Host;
use crate::host::models::Models;
use crate::host::ui::Choice;
use crate::kernel::feature::describe_model;
use crate::view::{Format, Screen};

#[derive(Clone, Copy)]
enum Change {
    Task,
    OverallTask,
    Model,
    Drop,
}

/// Shows every task whole, and gives the plan after one change. Nothing when the user is done with it.
/// `problem` says why the change before was not taken.
pub async fn revise(
    host: &Host,
    revision: &Revision,
    route: &Route,
    models: &Models,
    problem: Option<&str>,
) -> Option<Revision> {
    let steps = &revision.request.steps;
    let mut choices = vec![
        ("Back to the approval", None),
        ("Edit a task", Some(Change::Task)),
        ("Change a model", Some(Change::Model)),
    ];
    choices.extend(has_overall_task(revision).then_some(("Edit the overall task", Some(Change::OverallTask))));
    choices.extend((steps.len() > 1).then_some(("Drop a step", Some(Change::Drop))));
    let change = host.ask(whole_plan(revision, route, problem), &choices).await??;
    let row = |at: usize| (Choice::new(&format!("{} ({})", steps[at].id, steps[at].agent), &steps[at].task, false), at);
    let pick_step = async || match steps.len() {
        1 => Some(0),
        count => host.pick("Which step?", (0..count).map(row).collect()).await,
    };
    let changed = async {
        let mut revised = revision.clone();
        match change {
            Change::Task => {
                let at = pick_step().await?;
                let title = format!("The task of {}", steps[at].id);
                revised.set_task(at, &host.edit(&title, text::printable(&steps[at].task)).await?);
            }
            Change::OverallTask => {
                revised
                    .set_overall_task(&host.edit("The overall task", text::printable(&revision.request.task)).await?);
            }
            Change::Model => {
                let at = pick_step().await?;
                revised.set_model(at, pick_model(host, &steps[at].id, &steps[at].model, models).await?);
            }
            Change::Drop => revised.drop_step(pick_step().await?),
        }
        Some(revised)
    };
    Some(changed.await.unwrap_or_else(|| revision.clone()))
}

fn has_overall_task(Revision { request, .. }: &Revision) -> bool {
    request.steps.iter().any(|step| step.task != request.task)
}

fn whole_plan(revision: &Revision, route: &Route, problem: Option<&str>) -> Screen {
    let request = &revision.request;
    let mut screen = Screen::info(format!("The plan: {}", text::count(request.steps.len(), "step")));
    if let Some(problem) = problem {
        screen = screen.text(format!("Your change was not taken. {problem}"));
    }
    if has_overall_task(revision) {
        screen = screen.passage("The overall task", Format::Plain, &request.task);
    }
    request.steps.iter().fold(screen, |screen, step| {
        let staffed = route.steps.iter().filter(|it| *it.attempt_of().unwrap_or(&it.id) == step.id.as_str());
        let models = text::list(staffed.map(|it| it.model.to_string()));
        screen.passage(&format!("{} ({}) · {models}", step.id, step.agent), Format::Plain, &step.task)
    })
}

async fn pick_model(host: &Host, step: &str, current: &[String], models: &Models) -> Option<Option<String>> {
    let named = |name: String, about: &str| (Choice::new(&name, about, current.contains(&name)), Some(name));
    let own = (Choice::new("default", "The agent's own model", current.is_empty()), None);
    let tiers = Tier::NAMES.iter().map(|tier| named(tier.to_string(), "The model of this tier"));
    let available = models.available.iter().map(|model| named(model.key().into(), &describe_model(model)));
    host.pick(&format!("The model of {step}"), [own].into_iter().chain(tiers).chain(available).collect()).await
}
