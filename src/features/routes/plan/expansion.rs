//! From a checked plan to a route's steps. A step with `attempts` becomes one step for each, and one that picks.

use super::checked::{MAX_STEPS, PlanError, PlanStep};
use super::{Role, RouteStep};
use crate::base::ids::StepId;

const DEFAULT_FIX_ROUNDS: u32 = 2;
const PICKING_AGENT: &str = "reviewer";

/// The steps have no agents' files, rights or models yet.
pub fn expand(plan: &[PlanStep]) -> Result<Vec<RouteStep>, PlanError> {
    // The position of the last step that each becomes, which is the one that others wait for.
    let mut count = 0;
    let mut lasts = Vec::new();
    for step in plan {
        count += if step.attempts > 1 { step.attempts as usize + 1 } else { 1 };
        lasts.push(count - 1);
    }
    if count > MAX_STEPS {
        return Err(PlanError::TooLarge(count));
    }
    let mut steps = Vec::new();
    for planned in plan {
        let plain = RouteStep {
            id: planned.id.clone(),
            agent: planned.agent.clone(),
            task: planned.task.clone(),
            budget: planned.budget,
            withholds_verdict: planned.withholds_verdict,
            verify: planned.verify.clone(),
            inputs: planned.inputs.iter().map(|&input| lasts[input]).collect(),
            expects_changes: planned.expect_changes.unwrap_or(true),
            fix_rounds: planned.fix_rounds.unwrap_or(DEFAULT_FIX_ROUNDS),
            wanted_model: planned.models.first().cloned(),
            context: planned.context,
            continues: planned.continues.clone(),
            ..RouteStep::default()
        };
        if planned.attempts == 1 {
            steps.push(plain);
            continue;
        }
        let first = steps.len();
        let mut models = planned.models.iter().cycle();
        steps.extend((1..=planned.attempts).map(|number| RouteStep {
            id: StepId::new(format!("{}#{number}", planned.id)),
            role: Role::Attempt { of: planned.id.clone(), number },
            wanted_model: models.next().cloned(),
            ..plain.clone()
        }));
        steps.push(RouteStep {
            id: StepId::new(format!("{}#pick", planned.id)),
            agent: PICKING_AGENT.into(),
            task: planned.task.clone(),
            inputs: (first..steps.len()).collect(),
            role: Role::Picker,
            ..RouteStep::default()
        });
    }
    let is_repeated = |at: &usize| steps[..*at].iter().any(|earlier| earlier.id == steps[*at].id);
    match (0..steps.len()).find(is_repeated) {
        Some(at) => Err(PlanError::DuplicateId(steps[at].id.clone())),
        None => Ok(steps),
    }
}
