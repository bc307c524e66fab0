//! The handoffs of a feature's latest run. They are conversation text, so they are kept in the run's
//! summary in the private folder, where no search of the project meets them.

use serde_json::{Value, json};

use super::feature::string;
use super::store::{folders, state_file};
use super::tracking::Tracking;
use super::{ArtifactError, Artifacts, VERSION};
use crate::host::Host;
use crate::kernel::layout::Layout;

fn holds_handoffs(state: &Value) -> bool {
    !state["lastRun"]["handoffs"].is_null()
}

impl Artifacts<'_> {
    /// Completes a state that has been read. One that git tracks may still hold its own.
    pub(super) async fn add_handoffs(&self, state: &mut Value) {
        if state["lastRun"].is_object() && !holds_handoffs(state) {
            let file = self.summary_file(&string(&state["lastRun"]["runId"])).await;
            if let Ok(Some(summary)) = self.read_document(&file).await {
                state["lastRun"]["handoffs"] = summary["handoffs"].clone();
            }
        }
    }

    /// The summary is written first, so a move that is cut short loses nothing.
    async fn move_handoffs(&self, file: &str) -> Result<(), ArtifactError> {
        let _turn = self.take_turn().await?;
        let Some(mut state) = self.read_document(file).await?.filter(holds_handoffs) else { return Ok(()) };
        let run = &mut state["lastRun"];
        let id = string(&run["runId"]);
        let stored = self.read_document(&self.summary_file(&id).await).await?;
        let mut summary = stored.unwrap_or_else(|| json!({ "version": VERSION, "runId": id, "status": run["status"] }));
        summary["handoffs"] = run.as_object_mut().and_then(|run| run.remove("handoffs")).unwrap_or_default();
        self.write_summary(&id, &summary).await?;
        self.replace(file, &state).await
    }
}

/// Takes the handoffs out of the states that earlier versions wrote. A feature that git tracks, or that
/// cannot be changed, keeps them and is read as before.
pub async fn move_handoffs_out_of_project(host: &Host, layout: &Layout) {
    let artifacts = Artifacts { host, layout, ignored: &[], distrust: "", turns: Default::default() };
    let tracking = Tracking::default();
    for folder in folders(host, layout).await.unwrap_or_default() {
        let file = state_file(layout, &folder);
        let is_old = matches!(artifacts.read_document(&file).await, Ok(Some(state)) if holds_handoffs(&state));
        if is_old && !tracking.tracked(host, layout).await.contains(&folder) {
            artifacts.move_handoffs(&file).await.ok();
        }
    }
}
