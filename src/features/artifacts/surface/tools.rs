//! The primary agent's tools for loading a feature and for an interview.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ArtifactsFeature, open_artifacts};
use crate::base::{json, text};
use crate::features::agents::surface::{has_routing, routing_refusal};
use crate::features::artifacts::FEATURES;
use crate::features::artifacts::feature::Feature;
use crate::features::artifacts::interview::Ending;
use crate::features::artifacts::{ArtifactError, ResumeRequest, primary_specs};
use crate::kernel::feature::{CallError, Context, Need, Project, Tool, ToolResult};
use crate::view::digest::{Digest, DigestLine};
use crate::view::{Format, Mark};

pub const FEATURE_MESSAGE: &str = "feature";

#[derive(Serialize, Deserialize)]
pub struct Loaded {
    feature: LoadedFeature,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LoadedFeature {
    feature_id: String,
    status: String,
    path: String,
    goal: Option<String>,
}

/// The part of an interview's details that is shown.
#[derive(Deserialize)]
struct Interviewed {
    interview: InterviewRecord,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InterviewRecord {
    status: Ending,
    #[serde(default)]
    answers: Vec<ShownAnswer>,
}

#[derive(Deserialize)]
struct ShownAnswer {
    answer: String,
}

pub fn all() -> Vec<Tool> {
    let [(load_spec, load_label), (interview_spec, interview_label)] = primary_specs();
    let tools = [
        Tool::new(load_spec, load_label, has_routing, load)
            .declared_once(async |cx, project| project.layout.has_stored(&cx.host, FEATURES).await)
            .headed("load feature", &["featureId"], &[])
            .rendered_by(render_loaded),
        Tool::new(interview_spec, interview_label, has_routing, interview)
            .headed("interview", &["task"], &[])
            .rendered_by(render_interview),
    ];
    tools.map(|tool| tool.needing(Need::Artifacts)).into()
}

async fn load(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    if let Some(refusal) = routing_refusal(&project) {
        return Ok(refusal);
    }
    let found = match json::read::<ResumeRequest>(arguments) {
        Ok(request) => open_artifacts(cx, &project).existing(&request.feature_id).await,
        Err(error) => Err(ArtifactError::from(error)),
    };
    Ok(found.map_or_else(
        |error| ToolResult::error(error.to_string()),
        |feature| {
            let (text, details) = loaded(&feature);
            ToolResult::new(text, details)
        },
    ))
}

async fn interview(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    if let Some(refusal) = routing_refusal(&project) {
        return Ok(refusal);
    }
    let (text, details) = match open_artifacts(cx, &project).interview(arguments, &cx.cancel).await {
        Ok(result) => result,
        Err(error) => return Ok(ToolResult::error(error.to_string())),
    };
    if !details.interview.answers.is_empty() {
        cx.feature::<ArtifactsFeature>().interviewed.replace(details.interview.feature_id.clone());
    }
    Ok(ToolResult::new(text, details))
}

/// What brings a feature into the primary agent's conversation.
pub fn loaded(feature: &Feature) -> (String, Loaded) {
    let text = format!("{}\n\n{}", feature.to_text(), include_str!("../loaded.md").trim_end());
    let feature = LoadedFeature {
        feature_id: feature.id.clone(),
        status: feature.status.to_string(),
        path: feature.file.clone(),
        goal: Some(feature.goal.clone()),
    };
    (text, Loaded { feature })
}

fn render_loaded(text: &str, Loaded { feature }: Loaded) -> Digest {
    let goal = feature.goal.as_deref().or_else(|| first_release::goal(text)).unwrap_or(&feature.feature_id);
    let line = DigestLine::new(Mark::Done, "loaded", goal).figures([feature.status]);
    Digest::default().gist(line).section("", Format::Markdown, text)
}

pub fn render_message(text: &str, loaded: Loaded) -> Digest {
    let id = loaded.feature.feature_id.clone();
    render_loaded(text, loaded).heading("feature", &id, &[])
}

fn render_interview(text: &str, Interviewed { interview }: Interviewed) -> Digest {
    let answers: Vec<&str> = interview.answers.iter().map(|it| it.answer.as_str()).collect();
    let count = text::count(answers.len(), "answer");
    let (mark, label) = match interview.status {
        Ending::Answered => (Mark::Done, count),
        Ending::Cancelled => (Mark::Attention, format!("cancelled after {count}")),
        Ending::NonInteractive => (Mark::Attention, "not asked".into()),
    };
    Digest::default().gist(DigestLine::new(mark, &label, &answers.join(" · "))).section("", Format::Plain, text)
}

/// The first release stored these only as a part of the text, in words that can no longer change.
mod first_release {
    pub fn goal(text: &str) -> Option<&str> {
        text.lines().find_map(|line| line.strip_prefix("Goal: "))
    }
}
