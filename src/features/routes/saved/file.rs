//! From the text of one route file to a template, or to the line that is wrong.

use std::collections::BTreeSet;

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{HOLE, lacks_a_secret};
use crate::base::schema::{self, Reader};
use crate::base::{arguments, sha256, text};
use crate::features::routes::plan::checked::{Plan, PlanError};
use crate::features::routes::plan::request::{RouteRequest, StepRequest, Topology};
use crate::kernel::config::file as config_file;

thread_local! {
    static SCHEMA: Value = schema::of::<RouteRequest>(Reader::Model);
}

/// A request whose tasks may still lack what the user will type.
pub struct Template {
    pub description: String,
    pub needs_task: bool,
    /// Each step's agent, with the line that names it.
    pub agents: Vec<(String, usize)>,
    /// The commands in `verify`, of all steps.
    pub commands: Vec<String>,
    /// It does not change with the file's comments, spacing or encoding.
    pub hash: String,
    pub(super) parameters: Value,
}

#[derive(Clone)]
pub struct Problem {
    /// Nothing if the file could not be read at all.
    pub line: Option<usize>,
    pub cause: String,
}

impl Problem {
    pub fn new(line: Option<usize>, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self { line, cause: if cause.ends_with(['.', '?']) { cause } else { format!("{cause}.") } }
    }

    pub fn place_in(&self, file: &str) -> String {
        self.line.map_or_else(|| file.into(), |line| format!("{file}:{line}"))
    }
}

struct Document<'a> {
    text: &'a str,
    root: &'a Node<'a>,
}

/// A step of the request, with where it is written.
struct Written<'a> {
    step: &'a StepRequest,
    /// Where the step starts, or else what holds it.
    node: &'a Node<'a>,
}

/// The template, and what is odd about it.
pub fn parse(text: &str) -> Result<(Template, Vec<Problem>), Problem> {
    let at_line = |line, cause: String| Problem::new(Some(line), cause);
    let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())
        .map_err(|error| at_line(error.line_display(), format!("it is not valid JSON ({})", error.kind())))?;
    let Some(root @ Node::Object(_)) = &parsed.value else {
        return Err(at_line(1, "it must hold one JSON object, in braces".into()));
    };
    let document = Document { text, root };
    document.check_repeats(root)?;

    let mut members = config_file::parse(text).map_err(|error| at_line(1, error.to_string()))?;
    members.shift_remove("$schema");
    let description = match members.shift_remove("description") {
        Some(Value::String(description)) => description,
        None | Some(Value::Null) => String::new(),
        Some(_) => return Err(document.problem(member(root, "description"), "`description` must be a text")),
    };
    let mut parameters = Value::Object(members);
    SCHEMA.with(|schema| arguments::mend(schema, &mut parameters));
    if parameters.get("task").is_none() && !description.trim().is_empty() {
        parameters["task"] = description.as_str().into();
    }
    let request = document.request(&parameters)?;
    let steps = document.steps(&request);
    let plan = Plan::check(&request).map_err(|error| document.problem(document.place_of(&error, &request), error))?;

    let unknown =
        document.first_member(&steps, |name, step| step.map_or(&request.unknown, |it| &it.unknown).contains_key(name));
    let mut warnings: Vec<Problem> = plan.warnings.iter().map(|warning| document.problem(unknown, warning)).collect();
    warnings.extend(steps.iter().filter_map(|step| document.odd_check(step)));
    let template = Template {
        description: text::one_line(if description.trim().is_empty() { &request.task } else { &description }, 200),
        needs_task: request.task.contains(HOLE) || steps.iter().any(|it| it.step.task.contains(HOLE)),
        agents: steps.iter().map(|it| (it.step.agent.trim().into(), document.line(member(it.node, "agent")))).collect(),
        commands: plan.steps.into_iter().flat_map(|step| step.verify).collect(),
        hash: sha256(&format!("{description}\n{parameters}")),
        parameters,
    };
    Ok((template, warnings))
}

/// The value under this name, or else the node itself.
fn member<'a>(node: &'a Node<'a>, name: &str) -> &'a Node<'a> {
    node.as_object().and_then(|object| object.get(name)).map_or(node, |property| &property.value)
}

/// The item at this position, or else the node itself.
fn item<'a>(node: &'a Node<'a>, at: usize) -> &'a Node<'a> {
    node.as_array().and_then(|list| list.elements.get(at)).unwrap_or(node)
}

impl<'a> Document<'a> {
    fn line(&self, node: &Node) -> usize {
        1 + self.text[..node.start()].matches('\n').count()
    }

    fn problem(&self, node: &Node, cause: impl ToString) -> Problem {
        Problem::new(Some(self.line(node)), cause)
    }

    /// Parsing keeps only the last of two equal keys, which would lose a step's checks in silence.
    fn check_repeats(&self, node: &Node) -> Result<(), Problem> {
        match node {
            Node::Array(list) => list.elements.iter().try_for_each(|item| self.check_repeats(item)),
            Node::Object(Object { properties, .. }) => {
                let mut seen = BTreeSet::new();
                properties.iter().try_for_each(|property| match property.name.as_str() {
                    name if seen.insert(name) => self.check_repeats(&property.value),
                    name => Err(self.problem(&property.value, format!("`{}` stands twice", text::one_line(name, 40)))),
                })
            }
            _ => Ok(()),
        }
    }

    fn request(&self, parameters: &Value) -> Result<RouteRequest, Problem> {
        serde_path_to_error::deserialize(parameters.clone()).map_err(|error| {
            let node = error.path().iter().fold(self.root, |node, segment| match segment {
                Segment::Seq { index } => item(node, *index),
                Segment::Map { key } => member(node, key),
                _ => node,
            });
            let field = error.path().iter().next().map(|_| format!("`{}`: ", error.path()));
            self.problem(node, text::one_line(&format!("{}{}", field.unwrap_or_default(), error.inner()), 300))
        })
    }

    /// The steps that the topology uses, in the order of the plan.
    fn steps<'b>(&self, request: &'b RouteRequest) -> Vec<Written<'b>>
    where
        'a: 'b,
    {
        let listed = |steps: &'b [StepRequest], list: &'b Node<'b>| {
            steps.iter().enumerate().map(move |(at, step)| Written { step, node: item(list, at) })
        };
        let stages = request.stages.iter().enumerate();
        let tasks_of = |at| member(item(member(self.root, "stages"), at), "tasks");
        let staged: Vec<_> = stages.flat_map(|(at, stage)| listed(&stage.tasks, tasks_of(at))).collect();
        match request.topology {
            Topology::MemoryOnly => Vec::new(),
            Topology::Dag if !staged.is_empty() => staged,
            _ => listed(&request.steps, member(self.root, "steps")).collect(),
        }
    }

    /// The first value, of the route or else of a step, whose name `fits`.
    fn first_member<'b>(
        &self,
        steps: &[Written<'b>],
        fits: impl Fn(&str, Option<&'b StepRequest>) -> bool,
    ) -> &'b Node<'b>
    where
        'a: 'b,
    {
        let root: &'b Node<'b> = self.root;
        let mut holders = [(root, None)].into_iter().chain(steps.iter().map(|it| (it.node, Some(it.step))));
        let found = holders.find_map(|(node, step)| {
            node.as_object()?.properties.iter().find(|property| fits(property.name.as_str(), step))
        });
        found.map_or(root, |property| &property.value)
    }

    fn place_of<'b>(&self, error: &PlanError, request: &'b RouteRequest) -> &'b Node<'b>
    where
        'a: 'b,
    {
        let steps = self.steps(request);
        let (id, field) = match error {
            PlanError::NoTask => return member(self.root, "task"),
            PlanError::Misspelt(wrong, _) => return self.first_member(&steps, |name, _| name == wrong),
            PlanError::StagesNeedDag | PlanError::EmptyStage(_) => return member(self.root, "stages"),
            PlanError::NoStepTask(id) => (id.as_str(), "task"),
            PlanError::TooManyChecks(id) => (id.as_str(), "verify"),
            PlanError::OutOfRange { step, name, .. } => (step.as_str(), *name),
            PlanError::TooManyModels(id) => (id.as_str(), "model"),
            PlanError::DuplicateId(id) => (id.as_str(), "id"),
            PlanError::UnknownId { step, .. } => (step.as_str(), "after"),
            PlanError::Cycle(ids) => (ids.split(" → ").next().unwrap_or_default(), "after"),
            _ => return member(self.root, "steps"),
        };
        let at = Plan::ids(request).iter().rposition(|other| *other == id);
        at.and_then(|at| steps.get(at)).map_or(self.root, |step| member(step.node, field))
    }

    fn odd_check(&self, Written { step, node }: &Written) -> Option<Problem> {
        let cause = if step.verify.iter().any(|command| command.contains(HOLE)) {
            format!("{HOLE} is filled in tasks only, so `verify` runs as it is written")
        } else if step.verify.iter().any(|command| lacks_a_secret(command)) {
            "a secret was left out of `verify`. Have the command take it from a variable".into()
        } else {
            return None;
        };
        Some(self.problem(member(node, "verify"), cause))
    }
}
