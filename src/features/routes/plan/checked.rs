//! Every topology becomes one checked graph of steps.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::EarlierStep;
use super::request::{Budget, RouteRequest, StepRequest, Topology};
use crate::base::ids::StepId;
use crate::base::text;
use crate::features::agents::StartingPoint;

pub const MAX_STEPS: usize = 64;
const MAX_ID_CHARS: usize = 200;
/// The user has to read them all at the approval.
const MAX_CHECKS: usize = 10;
const MAX_CHECK_BYTES: usize = 1_000;
const FIX_ROUNDS: RangeInclusive<u32> = 0..=5;
const ATTEMPTS: RangeInclusive<u32> = 1..=4;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    #[error("`task` is empty. Say what the route is for.")]
    NoTask,
    #[error("There is no parameter `{0}`.{1}")]
    Misspelt(String, String),
    #[error("The plan has no steps. Give `steps`, each with an `agent` and a `task`.")]
    Empty,
    #[error("`stages` works only with the topology \"dag\". Use that, or give `steps`.")]
    StagesNeedDag,
    #[error("The plan has {0} steps, and the most is {MAX_STEPS}. Merge some, or split the work over several routes.")]
    TooLarge(usize),
    #[error("The stage \"{0}\" has no tasks. Give it some, or remove it.")]
    EmptyStage(String),
    #[error("Step \"{0}\" has an empty `task`. Say what its agent should do.")]
    NoStepTask(StepId),
    #[error(
        "Step \"{0}\" has too much in `verify`. Give at most {MAX_CHECKS} commands of {MAX_CHECK_BYTES} bytes each."
    )]
    TooManyChecks(StepId),
    #[error("Step \"{step}\" has `{name}` {given}. Give a number from {least} to {most}.")]
    OutOfRange { step: StepId, name: &'static str, given: i64, least: u32, most: u32 },
    #[error("Step \"{0}\" has more models in `model` than it has `attempts`. Give one model, or more attempts.")]
    TooManyModels(StepId),
    #[error("Step \"{0}\" has `attempts`, but its agent cannot change files. Use parallel steps for several opinions.")]
    AttemptsOfReader(StepId),
    #[error(
        "Step \"{step}\" continues {earlier}, whose agent is {agent}. Give it that agent, or leave `continues` out."
    )]
    OtherAgent { step: StepId, earlier: String, agent: String },
    #[error(
        "Step \"{0}\" continues \"{1}\", which it waits for. `continues` takes a step of an earlier run: write <run>/<id>, or leave it out, since `after` passes the answer on."
    )]
    ContinuesOwnRoute(StepId, String),
    #[error("Two steps have the id \"{0}\". Give each its own.")]
    DuplicateId(StepId),
    #[error("Step \"{step}\" is `after` \"{wanted}\", but no step has that id.{suggestion} Ids: {ids}.")]
    UnknownId { step: StepId, wanted: String, suggestion: String, ids: String },
    #[error("These steps wait for each other in a cycle: {0}. Remove one of those waits.")]
    Cycle(String),
}

#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<PlanStep>,
    pub warnings: Vec<String>,
    pub uses_stages: bool,
}

#[derive(Debug)]
pub struct PlanStep {
    pub id: StepId,
    pub agent: String,
    pub task: String,
    pub budget: Budget,
    pub withholds_verdict: bool,
    pub verify: Vec<String>,
    pub expect_changes: Option<bool>,
    pub inputs: Vec<usize>,
    pub fix_rounds: Option<u32>,
    pub attempts: u32,
    pub models: Vec<String>,
    pub context: Option<StartingPoint>,
    pub continues: Option<EarlierStep>,
}

/// A step with its id, and the inputs that its place in the topology gives it.
struct Placed<'a> {
    request: &'a StepRequest,
    id: StepId,
    inputs: Vec<usize>,
}

impl Plan {
    pub fn check(request: &RouteRequest) -> Result<Self, PlanError> {
        if request.task.trim().is_empty() {
            return Err(PlanError::NoTask);
        }
        let mut warnings = unknown_parameters(request)?;
        let staged = request.stages.iter().map(|stage| stage.tasks.len()).sum();
        let uses_stages = request.topology == Topology::Dag && staged > 0;
        let (used, unused) = if uses_stages { (staged, request.steps.len()) } else { (request.steps.len(), staged) };
        let unused_name = if uses_stages { "steps" } else { "stages" };
        let placed = match (used, unused) {
            _ if request.topology == Topology::MemoryOnly => {
                return Ok(Self { steps: Vec::new(), warnings, uses_stages });
            }
            (0, 0) => return Err(PlanError::Empty),
            (0, _) => return Err(PlanError::StagesNeedDag),
            _ if used > MAX_STEPS => return Err(PlanError::TooLarge(used)),
            _ if uses_stages => place_stages(request)?,
            _ => place_steps(request),
        };
        let steps: Vec<PlanStep> = (0..placed.len()).map(|at| connect(&placed, at)).collect::<Result<_, _>>()?;
        if let Some(cycle) = find_cycle(&steps) {
            return Err(PlanError::Cycle(
                cycle.iter().map(|&at| steps[at].id.as_str()).collect::<Vec<_>>().join(" → "),
            ));
        }
        let warning = (unused > 0)
            .then(|| format!("`{unused_name}` was ignored, since a route takes either `steps` or `stages`."));
        warnings.extend(warning);
        Ok(Self { steps, warnings, uses_stages })
    }

    /// The ids that the steps get, in their order, also if the plan is wrong.
    pub fn ids(request: &RouteRequest) -> Vec<StepId> {
        let staged = if request.topology == Topology::Dag { place_stages(request).ok() } else { None };
        let placed = staged.filter(|steps| !steps.is_empty()).unwrap_or_else(|| place_steps(request));
        placed.into_iter().map(|step| step.id).collect()
    }
}

/// A near miss such as `dry_run` is an error, since ignoring it would do what was not meant.
fn unknown_parameters(request: &RouteRequest) -> Result<Vec<String>, PlanError> {
    const OF_ROUTES: &str = "steps stages risk needsMemory needsArtifacts featureId background hold reason dryRun";
    const OF_STEPS: &str = "after budget verify expectChanges fixRounds attempts model context continues";
    let steps = request.steps.iter().chain(request.stages.iter().flat_map(|stage| &stage.tasks));
    let of_steps = steps.flat_map(|step| step.unknown.keys()).map(|name| (name, OF_STEPS));
    let mut names = BTreeSet::new();
    for (name, known) in request.unknown.keys().map(|name| (name, OF_ROUTES)).chain(of_steps) {
        let (name, suggestion) = (text::one_line(name, 40), text::did_you_mean(name, known.split(' ')));
        if !suggestion.is_empty() {
            return Err(PlanError::Misspelt(name, suggestion));
        }
        names.insert(name);
    }
    let names = text::short_list(names, 8);
    Ok(Vec::from_iter((!names.is_empty()).then(|| format!("These are not parameters, and were ignored: {names}."))))
}

fn id_or(typed: &str, default: impl FnOnce() -> String) -> String {
    Some(text::one_line(typed, MAX_ID_CHARS)).filter(|id| !id.is_empty()).unwrap_or_else(default)
}

fn place_steps(request: &RouteRequest) -> Vec<Placed<'_>> {
    let is_chain = matches!(request.topology, Topology::Single | Topology::Chain | Topology::Sequential);
    let place = |(at, step): (usize, _)| {
        let step: &StepRequest = step;
        Placed {
            request: step,
            id: StepId::new(id_or(&step.id, || format!("step-{}", at + 1))),
            inputs: if is_chain && at > 0 { vec![at - 1] } else { Vec::new() },
        }
    };
    request.steps.iter().enumerate().map(place).collect()
}

fn place_stages(request: &RouteRequest) -> Result<Vec<Placed<'_>>, PlanError> {
    let mut placed = Vec::new();
    let mut previous = 0..0;
    for (number, stage) in (1..).zip(&request.stages) {
        let stage_id = id_or(&stage.id, || id_or(&stage.name, || format!("stage-{number}")));
        if stage.tasks.is_empty() {
            return Err(PlanError::EmptyStage(stage_id));
        }
        for (number, step) in (1..).zip(&stage.tasks) {
            // A step that names its inputs does not wait for the whole stage before it.
            let inputs = if step.after.is_empty() { previous.clone().collect() } else { Vec::new() };
            placed.push(Placed {
                request: step,
                id: StepId::new(id_or(&step.id, || format!("{stage_id}:step-{number}"))),
                inputs,
            });
        }
        previous = previous.end..placed.len();
    }
    Ok(placed)
}

fn connect(placed: &[Placed], at: usize) -> Result<PlanStep, PlanError> {
    let Placed { request, id, inputs } = &placed[at];
    let ids = || placed.iter().map(|step| step.id.as_str());
    if ids().take(at).any(|earlier| *id == earlier) {
        return Err(PlanError::DuplicateId(id.clone()));
    }
    if request.task.trim().is_empty() {
        return Err(PlanError::NoStepTask(id.clone()));
    }
    if request.verify.len() > MAX_CHECKS || request.verify.iter().any(|command| command.len() > MAX_CHECK_BYTES) {
        return Err(PlanError::TooManyChecks(id.clone()));
    }
    let mut inputs = inputs.clone();
    for wanted in request.after.iter().map(|typed| text::one_line(typed, MAX_ID_CHARS)) {
        let suggestion = || text::did_you_mean(&wanted, ids().filter(|other| id != other));
        let unknown = || PlanError::UnknownId {
            step: id.clone(),
            wanted: wanted.clone(),
            suggestion: suggestion(),
            ids: text::list(ids()),
        };
        inputs.push(ids().position(|id| id == wanted).ok_or_else(unknown)?);
    }
    inputs.sort();
    inputs.dedup();
    if inputs.iter().any(|&input| placed[input].request.id.trim() == request.continues.trim())
        && !request.continues.trim().is_empty()
    {
        return Err(PlanError::ContinuesOwnRoute(id.clone(), text::one_line(&request.continues, MAX_ID_CHARS)));
    }
    let within = |name, given: Option<i64>, range: RangeInclusive<u32>| {
        let checked = |given: i64| {
            let (least, most) = (*range.start(), *range.end());
            let number = u32::try_from(given).ok().filter(|number| range.contains(number));
            number.ok_or_else(|| PlanError::OutOfRange { step: id.clone(), name, given, least, most })
        };
        given.map(checked).transpose()
    };
    let attempts = within("attempts", request.attempts, ATTEMPTS)?.unwrap_or(1);
    let models: Vec<String> = request.model.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect();
    if models.len() > attempts as usize {
        return Err(PlanError::TooManyModels(id.clone()));
    }
    Ok(PlanStep {
        fix_rounds: within("fixRounds", request.fix_rounds, FIX_ROUNDS)?,
        attempts,
        models,
        context: request.context,
        continues: request.earlier.clone(),
        id: id.clone(),
        agent: request.agent.trim().into(),
        task: request.task.clone(),
        budget: request.budget,
        withholds_verdict: request.verdict == Some(false),
        verify: request
            .verify
            .iter()
            .map(|command| command.trim().to_owned())
            .filter(|command| !command.is_empty())
            .collect(),
        expect_changes: request.expect_changes,
        inputs,
    })
}

/// One cycle, with its first step again at the end.
fn find_cycle(steps: &[PlanStep]) -> Option<Vec<usize>> {
    let mut can_run = vec![false; steps.len()];
    while let Some(next) =
        (0..steps.len()).find(|&at| !can_run[at] && steps[at].inputs.iter().all(|&input| can_run[input]))
    {
        can_run[next] = true;
    }
    // Every step that is left waits for another that is left, so following them must come round.
    let mut trail = vec![can_run.iter().position(|runs| !runs)?];
    loop {
        let next = *steps[*trail.last()?].inputs.iter().find(|&&input| !can_run[input])?;
        let start = trail.iter().position(|&seen| seen == next);
        trail.push(next);
        if let Some(start) = start {
            return Some(trail.split_off(start));
        }
    }
}
