//! Artifacts and interviews for one call.

use serde_json::{Value, json};

use super::Call;
use super::project::Project;
use super::tools::ToolResult;
use crate::base::json;
use crate::features::artifacts::feature::Feature;
use crate::features::artifacts::interview::Outcome;
use crate::features::artifacts::{ArtifactError, Artifacts, INTERVIEW, ResumeRequest};

impl Call<'_> {
    /// Takes a project that was loaded with at least `Need::Artifacts`.
    pub(super) fn artifacts<'a>(&'a self, project: &'a Project) -> Artifacts<'a> {
        Artifacts {
            host: &self.host,
            layout: &project.layout,
            ignored: &project.ignored_features,
            distrust: project.trust.explanation(),
            turns: Default::default(),
        }
    }

    pub(super) async fn artifact_tool(&self, project: &Project, name: &str, arguments: &Value) -> ToolResult {
        let artifacts = self.artifacts(project);
        let answer = async {
            if name == INTERVIEW {
                let Outcome { text, details } = artifacts.interview(arguments, &self.cancel).await?;
                let stored = details["interview"]["featureId"]
                    .as_str()
                    .filter(|_| details["interview"]["answers"][0].is_object());
                stored.into_iter().for_each(|id| drop(self.app.dispatch.interviewed.replace(id.into())));
                return Ok((text, details));
            }
            let feature = artifacts.existing(&json::read::<ResumeRequest>(arguments)?.feature_id).await?;
            Ok::<_, ArtifactError>(loaded(&feature))
        };
        match answer.await {
            Ok((text, details)) => ToolResult { text, details, is_error: false },
            Err(error) => ToolResult::error(error.to_string()),
        }
    }
}

/// The text and the details that bring a feature into the primary agent's conversation.
pub(super) fn loaded(feature: &Feature) -> (String, Value) {
    let text = format!("{}\n\n{}", feature.to_text(), include_str!("../features/artifacts/loaded.md").trim_end());
    (text, json!({ "feature": { "featureId": feature.id, "status": feature.status, "path": feature.file } }))
}
