//! `/chalin diff`.

use super::finding::{self, Latest};
use super::settled_project;
use crate::base::text;
use crate::features::checkpoints::change::Change;
use crate::features::checkpoints::source::Source;
use crate::features::routes::run::state::RunState;
use crate::features::routes::surface::{
    MAX_PAGED_DIFF_BYTES, UNPINNED_HEADING, run_diff_command, show_diff, workspace_for_checkpoints,
};
use crate::features::workspace::patch::Patches;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Project};
use crate::view::Screen;

pub async fn diff_command(cx: &Context, wanted: &str) -> HostResult<Option<Screen>> {
    let project = settled_project(cx).await?;
    let found = match finding::named(cx, &project, wanted).await {
        Some(named) => named.map(|change| Latest { change: Some(change), later_notes: Vec::new() }),
        None if wanted.is_empty() => finding::latest(cx, &project, RunState::has_diff).await,
        None => return run_diff_command(cx, &project, wanted, &[]).await,
    };
    Ok(match found {
        Ok(Latest { change: None, later_notes }) => run_diff_command(cx, &project, "", &later_notes).await?,
        Ok(Latest { change: Some(change), later_notes }) => match diff_of(cx, &project, &change, |_| true).await {
            Ok(diff) => {
                show_diff(cx, &summary_of(cx, &project, &change).await.bullets("", later_notes), &diff);
                None
            }
            Err(screen) => Some(screen),
        },
        Err(why) => Some(Screen::error(why)),
    })
}

/// Whose change it is, its files, and what is not covered.
pub async fn summary_of(cx: &Context, project: &Project, change: &Change) -> Screen {
    let workspace = workspace_for_checkpoints(cx, &project.layout);
    let mut changes = workspace.summarize(&change.patches(true)).await;
    changes.unpinned = workspace.summarize(&change.patches(false)).await.files;
    let notes = change.notes();
    let mut title = change.title.clone();
    title[..1].make_ascii_uppercase();
    let id =
        if change.id.is_empty() || title.contains(&change.id) { String::new() } else { format!(" ({})", change.id) };
    let state = if change.state().is_empty() { String::new() } else { format!(", now {}", change.state()) };
    let screen = Screen::info(format!("{title}{id}{state}"));
    // "No file changed" would not be true beside what is not covered.
    let has_only_notes = change.files().is_empty() && !notes.is_empty();
    let screen = if has_only_notes { screen } else { screen.text(changes.describe(30)) };
    screen.bullets("", notes)
}

/// `is_shown` gets each file, and whether its change is pinned on an agent.
pub async fn diff_of(
    cx: &Context,
    project: &Project,
    change: &Change,
    is_shown: impl Fn((&str, bool)) -> bool,
) -> Result<String, Screen> {
    let unshown = |why: String| Screen::error(format!("The diff of {} cannot be shown.", change.title)).text(why);
    let is_pruned = |source: &&Source| source.checkpoint().is_some_and(|it| it.is_pruned);
    if let Some(why) = change.shares.iter().map(|(source, _)| source).find(is_pruned).and_then(Source::obstacle) {
        return Err(unshown(why));
    }
    let workspace = workspace_for_checkpoints(cx, &project.layout);
    let mut diff = String::new();
    for (pinned, heading) in [(true, String::new()), (false, format!("{UNPINNED_HEADING}:\n"))] {
        let patches: Patches = change.patches(pinned).of_files(|file, _| is_shown((file, pinned)));
        for patch in patches.each() {
            let lost = |why| {
                unshown(format!("{why}. Its files are kept in Chalin's cache, so this fails if that was cleared."))
            };
            diff.extend([heading.clone(), workspace.diff(patch).await.map_err(lost)?]);
        }
    }
    Ok(text::clip_middle(&diff, MAX_PAGED_DIFF_BYTES).into_owned())
}
