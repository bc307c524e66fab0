//! What a branch of the session says about its profile. The entries are pi-agent-selector's, with
//! more fields for the tools.

use serde_json::{Value, json};

use crate::base::json;
use crate::host::models::Thinking;
use crate::host::session::{AddEntry, GetEntries};
use crate::host::{Host, HostResult};

const ENTRY_TYPE: &str = "session-agent-selector";

/// What there was before any profile, and what the profile made of it.
#[derive(Clone, PartialEq)]
pub struct Change<T> {
    pub before: T,
    pub applied: T,
}

#[derive(Clone, PartialEq)]
pub struct Active {
    /// Without links. That of a built-in agent is only a file's name.
    pub path: String,
    pub name: String,
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub active: Option<Active>,
    /// As `provider/id`.
    pub model: Option<Change<String>>,
    pub thinking: Option<Change<Thinking>>,
    /// Outlasts `/agent clear`.
    pub tools: Option<Change<Vec<String>>>,
    /// Whether pi-agent-selector wrote the latest entry, which then says nothing of the tools.
    pub is_foreign: bool,
}

impl State {
    pub async fn load(host: &Host) -> Self {
        let entries =
            host.request(GetEntries { custom_type: ENTRY_TYPE, since_last_reply: false }).await.unwrap_or_default();
        entries.iter().fold(Self::default(), |state, entry| state.after(entry).unwrap_or(state))
    }

    /// The tools that the latest switch left, unless Pi has saved them itself, which it does with a request.
    pub async fn unsaved_tools(host: &Host) -> Option<Vec<String>> {
        let entries = host.request(GetEntries { custom_type: ENTRY_TYPE, since_last_reply: true }).await.ok()?;
        json::read(&entries.last()?["activeTools"]).ok()
    }

    pub async fn save(&self, host: &Host, active_tools: &[String]) -> HostResult<()> {
        let (active, model, thinking, tools) = (&self.active, &self.model, &self.thinking, &self.tools);
        let mut data = json!({
            "action": if active.is_some() { "set" } else { "clear" },
            "path": active.as_ref().map(|it| &it.path),
            "name": active.as_ref().map(|it| &it.name),
            "previousModel": model.as_ref().map(|it| &it.before),
            "agentAppliedModel": model.as_ref().map(|it| &it.applied),
            "previousThinking": thinking.as_ref().map(|it| it.before),
            "agentAppliedThinking": thinking.as_ref().map(|it| it.applied),
            "previousTools": tools.as_ref().map(|it| &it.before),
            "agentAppliedTools": tools.as_ref().map(|it| &it.applied),
            "activeTools": active_tools,
            "timestamp": host.now(),
            "version": 1,
        });
        data.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        host.request(AddEntry { custom_type: ENTRY_TYPE, data }).await
    }

    /// Nothing for an entry that is not valid.
    fn after(&self, entry: &Value) -> Option<Self> {
        let tools = change(entry, "Tools", |names| json::read(names).ok());
        let path = match entry["action"].as_str()? {
            "clear" => return Some(Self { tools, ..Self::default() }),
            "set" => entry["path"].as_str()?,
            _ => return None,
        };
        let active = Active { path: path.replace('\\', "/"), name: entry["name"].as_str().unwrap_or(path).into() };
        let mut model = change(entry, "Model", model_key);
        let mut thinking = change(entry, "Thinking", |level| Thinking::parse(level.as_str()?));
        let is_foreign = entry.get("version").is_none();
        if is_foreign {
            model = chained(&self.model, model);
            thinking = chained(&self.thinking, thinking);
        }
        Some(Self { active: Some(active), model, thinking, tools, is_foreign })
    }
}

fn change<T>(entry: &Value, what: &str, read: impl Fn(&Value) -> Option<T>) -> Option<Change<T>> {
    Some(Change {
        before: read(&entry[format!("previous{what}")])?,
        applied: read(&entry[format!("agentApplied{what}")])?,
    })
}

fn model_key(model: &Value) -> Option<String> {
    let of_object =
        || Some(format!("{}/{}", model["provider"].as_str()?, model["id"].as_str().or(model["modelId"].as_str())?));
    model.as_str().map(str::to_owned).or_else(of_object)
}

/// pi-agent-selector takes what one profile applied for what there was before the next.
fn chained<T: Clone + PartialEq>(earlier: &Option<Change<T>>, later: Option<Change<T>>) -> Option<Change<T>> {
    match (earlier, later) {
        (Some(earlier), Some(later)) if earlier.applied == later.before => {
            Some(Change { before: earlier.before.clone(), ..later })
        }
        (earlier, later) => later.or(earlier.clone()),
    }
}
