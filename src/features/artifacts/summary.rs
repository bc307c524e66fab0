//! What a run leaves: its `summary.json`, and its id with its feature.

use serde_json::{Value, json};

use super::feature::{RUN_IDS, items, string};
use super::store::Draft;
use super::{ArtifactError, Artifacts, FOLDER, VERSION, line, names};
use crate::base::time;
use crate::kernel::context::redact;

const HANDOFF_CHARS: usize = 600;

pub struct RunSummary {
    pub run_id: String,
    /// Empty for a route without a feature.
    pub feature_id: String,
    pub goal: String,
    /// As in `details.route.kind`.
    pub route_kind: String,
    pub status: String,
    pub started_at: u64,
    pub ended_at: u64,
    pub handoffs: Vec<StepHandoff>,
    pub warnings: Vec<String>,
    pub metrics: Value,
}

pub struct StepHandoff {
    pub agent: String,
    pub status: String,
    pub summary: String,
}

impl Artifacts<'_> {
    /// Saving a run again replaces its summary. If one of the two files cannot be written, the other still is.
    pub async fn save_summary(&self, summary: RunSummary) -> Result<(), String> {
        let document = summary.to_json(self.host.now());
        let mut saved = self.write_summary(&summary.run_id, &document).await;
        if !summary.feature_id.trim().is_empty() {
            let noted = self.update(&summary.feature_id, |draft| {
                note_run(draft, &document);
                Ok(())
            });
            saved = saved.and(noted.await.map(drop));
        }
        saved.map_err(|error| error.to_string())
    }

    async fn summary_file(&self, run_id: &str) -> String {
        self.private_file(&format!("runs/{}/summary.json", names::place(run_id, false))).await
    }

    /// Completes a state that has been read with the handoffs of its latest run, unless it holds them itself.
    pub(super) async fn add_handoffs(&self, state: &mut Value) {
        if state["lastRun"].is_object() && state["lastRun"]["handoffs"].is_null() {
            let file = self.summary_file(&string(&state["lastRun"]["runId"])).await;
            if let Ok(Some(summary)) = self.read_document(&file).await {
                state["lastRun"]["handoffs"] = summary["handoffs"].clone();
            }
        }
    }

    async fn write_summary(&self, run_id: &str, document: &Value) -> Result<(), ArtifactError> {
        self.layout.open_private_folder(self.host, FOLDER).await?;
        let file = self.summary_file(run_id).await;
        self.read_document(&file).await?;
        self.replace(&file, document).await
    }
}

fn note_run(draft: &mut Draft, summary: &Value) {
    let id = &summary["runId"];
    if !items(&draft.state[RUN_IDS]).contains(id) {
        draft.push(RUN_IDS, id.clone());
    }
    draft.state["lastRun"] = json!({ "runId": id, "status": summary["status"] });
    draft.suggest_goal(summary["goal"].as_str().unwrap_or_default());
}

impl RunSummary {
    fn to_json(&self, now: u64) -> Value {
        let handoff = |it: &StepHandoff| json!({ "agent": it.agent, "status": it.status, "summary": line(&it.summary, HANDOFF_CHARS) });
        let mut document = json!({
            "version": VERSION,
            "runId": self.run_id,
            "goal": line(&self.goal, HANDOFF_CHARS),
            "routeKind": self.route_kind,
            "agents": self.handoffs.iter().map(|it| it.agent.as_str()).collect::<Value>(),
            "status": self.status,
            "startedAt": time::timestamp(self.started_at),
            "endedAt": time::timestamp(self.ended_at),
            "durationMs": self.ended_at.saturating_sub(self.started_at),
            "handoffs": self.handoffs.iter().map(handoff).collect::<Value>(),
            "warnings": self.warnings,
            "metrics": self.metrics,
            "createdAt": time::timestamp(now),
        });
        if !self.feature_id.trim().is_empty() {
            document["featureId"] = self.feature_id.trim().into();
        }
        redact::json(&mut document);
        document
    }
}
