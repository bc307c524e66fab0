//! A run as the live widget shows it.

use super::drawing;
use super::state::{RunState, StepState};
use crate::base::text;
use crate::features::routes::plan::RouteStep;
use crate::features::routes::step::Status;
use crate::host::message::Usage;
use crate::view::Mark;
use crate::view::digest::{DigestLine, LiveWork};

pub fn of(state: &RunState) -> LiveWork {
    let route = &state.header.route;
    let is_at_work = |step: &StepState| !step.has_ended() && step.activity.is_some();
    let line = |(planned, step): (&RouteStep, &StepState)| {
        let has_twin = route.steps.iter().filter(|other| other.agent == planned.agent).count() > 1;
        let name = if has_twin { planned.label() } else { planned.agent.clone() };
        let mark = if step.status == Status::Running && !step.is_finished { Mark::Active } else { Mark::Waiting };
        let since = step.active_at.map(|at| at.saturating_sub(step.worked_ms));
        DigestLine::new(mark, &name, &step.doing()).figures([cost(step.usage)]).since(since)
    };
    let count =
        |wanted: Status| state.steps.iter().filter(|step| step.status == wanted && step.spare.is_none()).count();
    let mut label = match &route.contender {
        Some(contender) => format!("comparing: {}", contender.name),
        None => String::from(if state.is_in_background() { "background" } else { "route" }),
    };
    let [complete, all] = state.progress();
    if all > 1 {
        label += &format!(" {complete}/{all}");
    }
    if let Some(round) = state.steps.iter().map(|step| step.review.rounds).max().filter(|&round| round > 0) {
        label += &format!(", fix round {round}");
    }
    let troubles = [Status::Failed, Status::Blocked, Status::BudgetCapped].into_iter().filter(|&it| count(it) > 0);
    let troubles: Vec<String> = troubles.map(|status| format!("{} {status}", count(status))).collect();
    let mark = if troubles.is_empty() { Mark::Active } else { Mark::Attention };
    let headline = DigestLine::new(mark, &text::list([label].into_iter().chain(troubles)), &route.task);
    LiveWork {
        is_foreground_run: !state.is_in_background() && !route.is_contender(),
        headline: headline
            .figures([cost(state.usage())])
            .since(Some(state.last_at.saturating_sub(state.duration_ms()))),
        steps: state.each_step().filter(|(_, step)| is_at_work(step)).map(line).collect(),
        graph: (state.steps.len() > 1).then(|| drawing::of_run(state)),
    }
}

fn cost(usage: Usage) -> String {
    if usage.cost.total > 0.0 { text::dollars(usage.cost.total) } else { String::new() }
}
