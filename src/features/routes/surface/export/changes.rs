//! The part of an export that shows what a run has changed.

use super::redaction::Redactor;
use crate::base::text;
use crate::features::guard::is_credential_file;
use crate::features::routes::run::diffs;
use crate::features::routes::run::state::RunState;
use crate::features::routes::surface::diff::{headed_work, interruptions, lost};
use crate::features::workspace::Workspace;
use crate::features::workspace::patch::Patches;
use crate::kernel::context::fit;
use crate::view::{Format, Screen};

/// For all diffs together.
const MOST_DIFF_BYTES: usize = 1_000_000;
const MOST_NAMED_FILES: usize = 200;

pub async fn section(workspace: &Workspace<'_>, run: &RunState, redactor: &Redactor<'_>) -> Screen {
    let mut notes: Vec<String> = interruptions(run).collect();
    notes.extend(run.unrecorded.iter().map(|cause| format!("Some changes have no diff, because {cause}.")));
    let mut work = headed_work(run);
    if run.is_pruned {
        notes.push("There is no diff any more: the run's versions of files were pruned from Chalin's cache.".into());
        work.clear();
    }
    let mut parts = Vec::new();
    for (heading, patches) in &work {
        for file in patches.paths().filter(|file| is_credential_file(file)) {
            let diff = diff_of(workspace, &patches.of_files(|other, _| other == file)).await;
            redactor.learn_from_diff(file, &diff.unwrap_or_default());
            notes.push(format!("{file} holds credentials, so its diff is left out."));
        }
        match diff_of(workspace, &patches.of_files(|file, _| !is_credential_file(file))).await {
            Ok(diff) => parts.push((heading, diffs::by_file(&diff))),
            Err(why) => notes.push(format!("There is no diff of {}: {why}", text::short_list(patches.paths(), 20))),
        }
    }
    if fit_to_limit(parts.iter_mut().flat_map(|(_, files)| files).collect()) {
        notes.push("The diff is over 1 MB, so its largest files are cut short.".into());
    }
    notes.sort();
    notes.dedup();
    let screen = Screen::info("Changes").text(files(workspace, run).await).bullets("", notes);
    parts.iter().fold(screen, |screen, (heading, files)| screen.passage(heading, Format::Diff, &files.concat()))
}

/// The counts of lines are those of the diff, in which a line that two steps wrote is there once.
async fn files(workspace: &Workspace<'_>, run: &RunState) -> String {
    let mut changes = run.changes.clone();
    if run.unrecorded.is_none() && !run.is_pruned && !run.patches.is_empty() {
        let net = workspace.summarize(&run.patches).await;
        changes.files = net.files;
        changes.lines = net.lines;
    }
    changes.describe(MOST_NAMED_FILES)
}

async fn diff_of(workspace: &Workspace<'_>, patches: &Patches) -> Result<String, String> {
    let mut diff = String::new();
    for patch in patches.each() {
        diff += &workspace.diff(patch).await.map_err(lost)?;
    }
    Ok(diff)
}

/// Returns whether any file was cut. Each keeps whole lines from its start, so a secret is still known by its shape.
fn fit_to_limit(files: Vec<&mut String>) -> bool {
    let sizes: Vec<_> = files.iter().map(|file| (0, file.len())).collect();
    let mut was_cut = false;
    for (file, room) in files.into_iter().zip(fit::share(&sizes, MOST_DIFF_BYTES)) {
        let name_end = file.find('\n').unwrap_or(file.len());
        let end = text::start(file, room).rfind('\n').unwrap_or(name_end) + 1;
        if room < file.len() && end < file.len() {
            let left_out = file[end..].lines().count();
            file.replace_range(end.., &format!("[… {} left out]\n", text::count(left_out, "more line")));
            was_cut = true;
        }
    }
    was_cut
}
