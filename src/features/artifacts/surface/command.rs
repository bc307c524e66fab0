//! `/chalin artifacts`.

use super::open_artifacts;
use super::tools::{FEATURE_MESSAGE, loaded};
use crate::base::text;
use crate::features::artifacts::Listing;
use crate::features::artifacts::feature::{Feature, Status};
use crate::host::HostResult;
use crate::host::session::Delivery;
use crate::kernel::feature::{Context, Need};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

const MAX_LISTED: usize = 20;
pub const ABOUT_FEATURES: &str = "A feature keeps the checkpoints, checks and decisions of long work for later sessions. \
    To start one, ask the agent to interview you about a task, or to route it as a feature.";

pub async fn artifacts_command(cx: &Context, feature: &str) -> HostResult<Option<Screen>> {
    let project = cx.project(Need::Artifacts, Asking::IfUnanswered).await?;
    let artifacts = open_artifacts(cx, &project);
    if feature.is_empty() {
        return Ok(Some(list_screen(&artifacts.list().await)));
    }
    let name = feature.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(feature);
    match artifacts.existing(name).await {
        Ok(feature) => {
            let (text, details) = loaded(&feature);
            cx.post(FEATURE_MESSAGE, text, details, Delivery::Quiet).await.map(|()| None)
        }
        Err(error) => Ok(Some(Screen::error(error.to_string()).actions([("/chalin artifacts", "lists the features")]))),
    }
}

/// Each feature's id with its goal.
pub async fn feature_names(cx: &Context) -> HostResult<Vec<(String, String)>> {
    let project = cx.project(Need::Artifacts, Asking::Never).await?;
    Ok(open_artifacts(cx, &project).list().await.features.into_iter().map(|it| (it.id, it.goal)).collect())
}

fn list_screen(Listing { features, problems }: &Listing) -> Screen {
    if features.is_empty() && problems.is_empty() {
        return Screen::info("This project has no features yet.").text(ABOUT_FEATURES);
    }
    let older = features.iter().skip(MAX_LISTED).map(|it| text::one_line(&it.id, 60));
    let older = (features.len() > MAX_LISTED).then(|| format!("Older: {}", text::short_list(older, 50)));
    Screen::info(text::count(features.len(), "feature"))
        .list("", features.iter().take(MAX_LISTED).map(item))
        .bullets("", older)
        .list("Not available", problems.iter().map(|problem| Item::new(Mark::Attention, problem.to_string())))
        .actions([("/chalin artifacts <feature>", "loads one into the conversation")])
}

pub fn mark(feature: &Feature) -> Mark {
    match feature.status {
        Status::Active => Mark::Active,
        Status::Complete => Mark::Done,
        Status::Failed => Mark::Failed,
        Status::Paused => Mark::Waiting,
    }
}

/// How much it holds of each kind, and when it last changed.
pub fn contents(feature: &Feature) -> String {
    let counts = [
        (feature.checkpoints.len(), "checkpoint"),
        (feature.contracts.len(), "contract"),
        (feature.skills.len(), "skill"),
        (feature.decisions().count(), "decision"),
        (feature.run_ids.len(), "run"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun));
    let day = feature.updated_at.get(.."2000-01-01".len()).map(|day| format!("changed {day}"));
    text::list(counts.chain(day))
}

fn item(feature: &Feature) -> Item {
    Item::new(mark(feature), format!("{}: {}", text::one_line(&feature.id, 100), feature.status))
        .detail(text::one_line(&feature.goal, 120))
        .detail(contents(feature))
}
