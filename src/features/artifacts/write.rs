//! `chalin_artifact_write`. The comments on fields are what a step reads.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::feature::{CHECKPOINTS, CONTRACTS, SKILLS, Status, items, string};
use super::store::{Draft, Saved, pretty};
use super::{ArtifactError, Artifacts, first_of, line, names};
use crate::base::json;
use crate::base::{path, text, time};
use crate::host::files::WriteMode;
use crate::kernel::context::redact;
use crate::named_enum;

const MAX_TEXT_CHARS: usize = 4000;
const MAX_ITEMS: usize = 30;
const MAX_ITEM_CHARS: usize = 1000;
const TITLE_CHARS: usize = 200;
/// The most contracts that a feature has, and the most skills.
const MAX_NAMED: usize = 50;

named_enum! {
    pub enum Kind {
        Checkpoint = "checkpoint",
        Contract = "validation-contract",
        Skill = "worker-skill",
        State = "feature-state",
    }
}

// pi-chalin's `agent` is accepted and not used: who wrote a note is a fact.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    kind: Kind,
    feature_id: String,
    #[serde(default)]
    title: String,
    #[serde(default)]
    summary: String,
    #[serde(default)]
    stage: String,
    /// Of the whole feature
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Status")]
    status: Option<Status>,
    /// Of a contract. The same id replaces it
    #[serde(default)]
    id: String,
    /// Of a skill. The same name replaces it
    #[serde(default)]
    name: String,
    #[serde(default)]
    commands: Vec<String>,
    #[serde(default)]
    success_criteria: Vec<String>,
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    rules: Vec<String>,
    /// The agents that work on it, in order
    #[serde(default)]
    chain: Vec<String>,
}

impl Artifacts<'_> {
    pub async fn write_tool(&self, arguments: &Value, agent: &str) -> Result<String, String> {
        let saved = async {
            let request = Request::read(arguments)?;
            self.update(&request.feature_id, |draft| request.apply(draft, agent)).await
        };
        let Saved { value, feature_id, warning } =
            saved.await.map_err(|error| format!("Nothing was stored. {error}"))?;
        Ok(format!("Stored {value} of the feature \"{feature_id}\". {}", warning.unwrap_or_default()).trim_end().into())
    }
}

fn invalid<T>(problem: String) -> Result<T, ArtifactError> {
    Err(ArtifactError::Invalid(problem))
}

/// Drops the fields that say nothing, and refuses those that say too much.
fn tidied(arguments: &Value) -> Result<Value, ArtifactError> {
    let mut tidy = json!({});
    for (field, value) in arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let (limit, name) = (if value.is_array() { MAX_ITEM_CHARS } else { MAX_TEXT_CHARS }, line(field, 40));
        if items(value).len() > MAX_ITEMS {
            return invalid(format!("{name} has over {MAX_ITEMS} entries. Keep those that matter most."));
        }
        if items(value).iter().any(|item| string(item).chars().count() > limit) {
            return invalid(format!("{name} has a text of over {limit} characters. Shorten it."));
        }
        tidy[field] = match value {
            Value::Array(list) => list.iter().map(string).filter(|item| !item.is_empty()).collect(),
            other => other.clone(),
        };
    }
    Ok(tidy)
}

impl Request {
    fn read(arguments: &Value) -> Result<Self, ArtifactError> {
        let mut arguments = tidied(arguments)?;
        redact::json(&mut arguments);
        let request = json::read::<Self>(&arguments)?;
        let has_summary = !request.summary.trim().is_empty();
        let needs = match request.kind {
            Kind::Checkpoint if !has_summary => "summary",
            Kind::Contract if request.commands.is_empty() || request.success_criteria.is_empty() => {
                "commands and successCriteria"
            }
            Kind::Skill if !has_summary || request.rules.is_empty() => "summary and rules",
            // Redacted, it would be another command than the one that was meant.
            Kind::Contract if request.commands.iter().any(|command| command.contains(redact::MARKER)) => {
                "commands with no secret in them. Let the command read it from the environment"
            }
            _ => return names::checked(&request.feature_id, "featureId").map(|_| request),
        };
        invalid(format!("A {} needs {needs}.", request.kind))
    }

    /// Returns what was stored, in words.
    fn apply(&self, draft: &mut Draft, agent: &str) -> Result<String, ArtifactError> {
        match self.kind {
            Kind::Checkpoint => Ok(self.add_checkpoint(draft, agent)),
            Kind::Contract => self.put_contract(draft),
            Kind::Skill => self.put_skill(draft),
            Kind::State => Ok(self.set_state(draft)),
        }
    }

    fn add_checkpoint(&self, draft: &mut Draft, agent: &str) -> String {
        let (id, status) = (draft.new_id(CHECKPOINTS, "id", "checkpoint"), self.status.unwrap_or_default());
        let title = line(first_of(&[&self.title, &self.stage, "Checkpoint"]), TITLE_CHARS);
        let mut entry = json!({ "id": id, "agent": agent, "title": title, "summary": self.summary, "status": status });
        if !self.stage.is_empty() {
            entry["stage"] = json!(self.stage);
        }
        draft.log(CHECKPOINTS, "checkpoints.jsonl", entry);
        draft.state["status"] = json!(status);
        draft.state["currentStep"] = title.into();
        id
    }

    fn put_contract(&self, draft: &mut Draft) -> Result<String, ArtifactError> {
        let unnamed = draft.new_id(CONTRACTS, "id", "validation");
        let id = names::checked(first_of(&[&self.id, &self.name, &self.title, &unnamed]), "id")?;
        let title = line(first_of(&[&self.title, &id]), TITLE_CHARS);
        let mut entry =
            json!({ "id": id, "title": title, "commands": self.commands, "successCriteria": self.success_criteria });
        if !self.files.is_empty() {
            entry["files"] = json!(self.files);
        }
        entry["createdAt"] = time::timestamp(draft.now).into();
        let (at, place) = slot(draft, CONTRACTS, "id", &id)?;
        draft.mirror = Some((format!("validations/{place}.json"), pretty(&entry), WriteMode::Replace));
        draft.state[CONTRACTS][at] = entry;
        draft.own_commands.clone_from(&self.commands);
        Ok(format!("the contract \"{id}\""))
    }

    fn put_skill(&self, draft: &mut Draft) -> Result<String, ArtifactError> {
        let unnamed = draft.new_id(SKILLS, "name", "skill");
        let name = names::checked(first_of(&[&self.name, &self.id, &self.title, &unnamed]), "name")?;
        let (at, place) = slot(draft, SKILLS, "name", &name)?;
        let file = format!("skills/{place}/SKILL.md");
        draft.state[SKILLS][at] = json!({
            "name": name,
            "summary": self.summary,
            "rules": self.rules,
            "path": path::join(&draft.folder, &file),
            "createdAt": time::timestamp(draft.now),
        });
        let rules: Vec<String> = self.rules.iter().map(|rule| format!("- {}", line(rule, MAX_ITEM_CHARS))).collect();
        // A JSON string is a YAML string too, whatever is in it.
        let holes = [
            ("name", &*json!(name).to_string()),
            ("description", &json!(line(&self.summary, MAX_ITEM_CHARS)).to_string()),
            ("purpose", self.summary.trim()),
            ("rules", &rules.join("\n")),
        ];
        draft.mirror = Some((file, text::fill(include_str!("skill.md"), &holes) + "\n", WriteMode::Replace));
        Ok(format!("the skill \"{name}\""))
    }

    fn set_state(&self, draft: &mut Draft) -> String {
        let given = [
            ("goal", json!(first_of(&[&self.summary, &self.title]))),
            ("status", json!(self.status)),
            ("currentStep", json!(self.stage.trim())),
            ("chain", json!(self.chain)),
        ];
        for (field, value) in given.into_iter().filter(|(_, value)| !items(value).is_empty() && value != "") {
            draft.state[field] = value;
        }
        "the state".into()
    }
}

/// Where an entry of that name goes: its index in the list, and the name of its mirror. Entries never
/// move, so the first with a slug keeps it.
fn slot(draft: &mut Draft, list: &str, field: &str, name: &str) -> Result<(usize, String), ArtifactError> {
    let taken: Vec<String> = items(&draft.state[list]).iter().map(|entry| string(&entry[field])).collect();
    let at = match taken.iter().position(|other| names::is_same(other, name)) {
        Some(at) => at,
        None if taken.len() >= MAX_NAMED => {
            return invalid(format!(
                "The feature has {MAX_NAMED} of these already. Replace one, by giving its {field}."
            ));
        }
        None => {
            draft.push(list, Value::Null);
            taken.len()
        }
    };
    let slug = names::slug(name);
    Ok((at, names::place(name, taken[..at].iter().any(|other| names::slug(other) == slug))))
}
