//! The parameters of `chalin_route`. The comments on fields are what the model reads, in every request.

use std::collections::BTreeMap;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::EarlierStep;
use crate::features::agents::StartingPoint;
use crate::features::routes::step::excerpt::SessionExcerpt;
use crate::named_enum;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteRequest {
    /// The overall goal, which every step is told
    pub task: String,
    /// single: one step. chain or sequential: in order. parallel: all at once. dag: ordered by `after`, or by `stages`. memory-only: no step, only search memory for `task`
    pub topology: Topology,
    #[serde(default)]
    pub steps: Vec<StepRequest>,
    /// For dag, in place of `steps`: groups of steps, each after the group before
    #[serde(default)]
    pub stages: Vec<StageRequest>,
    /// Harm if it goes wrong. high: hard to undo. critical: is refused
    #[serde(default)]
    pub risk: Risk,
    /// false keeps project memory from the steps
    #[serde(default)]
    #[schemars(with = "bool")]
    pub needs_memory: Option<bool>,
    /// Let steps save notes for later routes
    #[serde(default)]
    pub needs_artifacts: bool,
    /// A name for work that spans routes. Steps get the notes, interview answers and checks saved under it
    #[serde(default)]
    pub feature_id: String,
    /// Return at once; the result comes later as a message
    #[serde(default)]
    pub background: bool,
    /// Change no file of the user's: keep the changes for them to look at and apply
    #[serde(default)]
    pub hold: bool,
    /// Why you route this, shown to the user
    #[serde(default)]
    pub reason: String,
    /// Show the plan, and run nothing
    #[serde(default)]
    pub dry_run: bool,
    /// What the steps got from the session, for a plan that is run again.
    #[serde(skip)]
    pub excerpt: Option<Rc<SessionExcerpt>>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepRequest {
    pub agent: String,
    pub task: String,
    #[serde(default)]
    pub id: String,
    /// Ids of the steps to wait for. It gets their answers
    #[serde(default, alias = "dependsOn", alias = "depends_on")]
    pub after: Vec<String>,
    /// Its limit on tool calls and time
    #[serde(default)]
    pub budget: Budget,
    /// Shell commands that must pass before the step counts as done
    #[serde(default)]
    pub verify: Vec<String>,
    /// false lets a writer finish without changing a file
    #[serde(default)]
    #[schemars(with = "bool")]
    pub expect_changes: Option<bool>,
    /// On a reviewer: how often its findings go back to the writers, 0 to 5 (default 2)
    #[serde(default)]
    #[schemars(with = "i64")]
    pub fix_rounds: Option<i64>,
    /// On a writer: run it 2 to 4 times apart, and merge the best; the user can take another. Each is told its number, so the task can give each an approach
    #[serde(default)]
    #[schemars(with = "i64")]
    pub attempts: Option<i64>,
    /// Only if the user asks: a tier (fast, balanced, strong) or provider/id. Attempts take several in turn
    #[serde(default)]
    pub model: Vec<String>,
    // For route files, so no model is told of it. With false, a reviewer hands off its findings and a later one judges.
    #[serde(default)]
    #[schemars(skip)]
    pub verdict: Option<bool>,
    /// conversation: it also reads this conversation. Use that when its task rests on what was discussed
    #[serde(default)]
    #[schemars(with = "StartingPoint")]
    pub context: Option<StartingPoint>,
    /// For a follow-up: the id of a step of an earlier run, or run/id. The same agent goes on with all that it knew
    #[serde(default)]
    pub continues: String,
    /// The step that `continues` names, once it is found.
    #[serde(skip)]
    pub earlier: Option<EarlierStep>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StageRequest {
    /// Steps, with the same fields as in `steps`
    #[serde(deserialize_with = "crate::kernel::feature::leniently")]
    #[schemars(with = "Vec<StepOutline>")]
    pub tasks: Vec<StepRequest>,
    #[serde(default)]
    pub id: String,
    // pi-chalin's other word for the id.
    #[serde(default, deserialize_with = "crate::kernel::feature::leniently")]
    #[schemars(skip)]
    pub name: String,
}

impl RouteRequest {
    /// The request as a person would write it, without the parameters that have their default.
    pub fn written(&self) -> Value {
        fn trim(object: &mut Value, defaults: &Value) {
            const REQUIRED: [&str; 4] = ["task", "topology", "agent", "tasks"];
            let Some(members) = object.as_object_mut() else { return };
            members.retain(|name, value| REQUIRED.contains(&name.as_str()) || *value != defaults[name]);
            for (name, list) in members {
                let defaults = match name.as_str() {
                    "steps" | "tasks" => json!(StepRequest::default()),
                    "stages" => json!(StageRequest::default()),
                    _ => continue,
                };
                list.as_array_mut().into_iter().flatten().for_each(|item| trim(item, &defaults));
            }
        }
        let mut written = json!(self);
        trim(&mut written, &json!(Self::default()));
        written
    }
}

// Stands for `StepRequest` in a stage's schema, so that no request spells a step out twice.
#[derive(JsonSchema)]
pub struct StepOutline {
    pub agent: String,
    pub task: String,
}

named_enum! {
    #[derive(Default)]
    pub enum Topology {
        #[default]
        Single = "single",
        Chain = "chain",
        Sequential = "sequential",
        Parallel = "parallel",
        Dag = "dag",
        MemoryOnly = "memory-only",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Risk { #[default] Low = "low", Medium = "medium", High = "high", Critical = "critical" }
}

named_enum! {
    #[derive(Default)]
    pub enum Budget { Tight = "tight", #[default] Normal = "normal", Deep = "deep", Extended = "extended" }
}

impl Budget {
    pub fn scale(self) -> f64 {
        match self {
            Self::Tight => 0.5,
            Self::Normal => 1.0,
            Self::Deep => 2.0,
            Self::Extended => 4.0,
        }
    }
}
