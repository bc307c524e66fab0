//! A feature as plain data, read from its `state.json`. Whatever is missing there is empty here.
//!
//! This is a view. Changes are made to the JSON itself, so that fields unknown to us survive them.

use serde_json::Value;

use crate::named_enum;

pub const CHECKPOINTS: &str = "checkpoints";
pub const CONTRACTS: &str = "validationContracts";
pub const SKILLS: &str = "workerSkills";
pub const INTERVIEWS: &str = "interviewDecisions";
pub const RUN_IDS: &str = "runIds";
/// The lists that changes add to.
pub const LISTS: [&str; 5] = [CHECKPOINTS, CONTRACTS, SKILLS, INTERVIEWS, RUN_IDS];

named_enum! {
    #[derive(Default)]
    pub enum Status { #[default] Active = "active", Complete = "complete", Failed = "failed", Paused = "paused" }
}

/// Each list has its newest entry last.
pub struct Feature {
    /// The name that finds it.
    pub id: String,
    /// Its `state.json`, as the user would type it.
    pub file: String,
    pub goal: String,
    pub status: Status,
    pub chain: Vec<String>,
    pub current_step: String,
    pub checkpoints: Vec<Checkpoint>,
    pub contracts: Vec<Contract>,
    pub skills: Vec<Skill>,
    pub interviews: Vec<Interview>,
    pub run_ids: Vec<String>,
    pub last_run: Option<LastRun>,
    pub updated_at: String,
}

pub struct Checkpoint {
    pub agent: String,
    pub title: String,
    pub summary: String,
    pub status: String,
    pub created_at: String,
}

pub struct Contract {
    pub id: String,
    pub title: String,
    pub commands: Vec<String>,
    pub success_criteria: Vec<String>,
    pub files: Vec<String>,
}

pub struct Skill {
    pub name: String,
    pub summary: String,
    pub rules: Vec<String>,
}

pub struct Interview {
    pub decisions: Vec<Decision>,
}

pub struct Decision {
    pub question: String,
    pub answer: String,
}

pub struct LastRun {
    pub id: String,
    pub status: String,
    pub handoffs: Vec<super::StepHandoff>,
}

impl Feature {
    pub(super) fn read(id: String, file: String, state: &Value) -> Self {
        let run = &state["lastRun"];
        Self {
            id,
            file,
            goal: string(&state["goal"]),
            status: Status::parse(&string(&state["status"])).unwrap_or_default(),
            chain: strings(&state["chain"]),
            current_step: string(&state["currentStep"]),
            checkpoints: each(&state[CHECKPOINTS], |it| Checkpoint {
                agent: string(&it["agent"]),
                title: string(&it["title"]),
                summary: string(&it["summary"]),
                status: string(&it["status"]),
                created_at: string(&it["createdAt"]),
            }),
            contracts: by_age(&state[CONTRACTS])
                .map(|it| Contract {
                    id: string(&it["id"]),
                    title: string(&it["title"]),
                    commands: strings(&it["commands"]),
                    success_criteria: strings(&it["successCriteria"]),
                    files: strings(&it["files"]),
                })
                .collect(),
            skills: by_age(&state[SKILLS])
                .map(|it| Skill {
                    name: string(&it["name"]),
                    summary: string(&it["summary"]),
                    rules: strings(&it["rules"]),
                })
                .collect(),
            interviews: each(&state[INTERVIEWS], |it| Interview {
                decisions: each(&it["answers"], |it| Decision {
                    question: string(&it["question"]),
                    answer: string(&it["answer"]),
                }),
            }),
            run_ids: strings(&state[RUN_IDS]),
            last_run: run.is_object().then(|| LastRun {
                id: string(&run["runId"]),
                status: string(&run["status"]),
                handoffs: each(&run["handoffs"], |it| super::StepHandoff {
                    agent: string(&it["agent"]),
                    status: string(&it["status"]),
                    summary: string(&it["summary"]),
                }),
            }),
            updated_at: string(&state["updatedAt"]),
        }
    }

    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.interviews.iter().flat_map(|interview| &interview.decisions)
    }
}

pub(super) fn string(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        other => other.to_string(),
    }
}

/// A lone value stands for a list of one.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        lone => std::slice::from_ref(lone),
    }
}

fn strings(value: &Value) -> Vec<String> {
    items(value).iter().map(string).filter(|text| !text.is_empty()).collect()
}

fn each<T>(list: &Value, read: impl Fn(&Value) -> T) -> Vec<T> {
    items(list).iter().filter(|entry| entry.is_object()).map(read).collect()
}

/// An entry that is replaced keeps its place in the file, but is new.
fn by_age(list: &Value) -> impl Iterator<Item = &Value> {
    let mut entries: Vec<&Value> = items(list).iter().filter(|entry| entry.is_object()).collect();
    entries.sort_by_key(|entry| entry["createdAt"].as_str());
    entries.into_iter()
}
