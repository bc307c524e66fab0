//! Moving the conversation text that earlier versions kept in the project to its private folder.
//!
//! Each file moves whole, and a run's journal moves last, so a move that is cut short is finished by the next.
//! What came with the project, what a live Pi holds and what pi-chalin wrote stay where they are.

use std::collections::BTreeSet;

use serde_json::Value;

use super::claim::Claim;
use super::journal::{EXTENSION, FOLDER};
use super::legacy;
use super::sweep::is_file_of;
use crate::base::path;
use crate::features::artifacts::move_features_out_of_project;
use crate::features::workspace::objects;
use crate::host::files::EntryKind;
use crate::host::{Host, HostError, HostResult};
use crate::kernel::layout::{Layout, trees_in_journal};

const SUMMARIES: &str = "artifacts/runs";
const MAX_BYTES: u64 = 128 << 20;

/// Says whether it is done. If not, a later call may be able to move more.
pub async fn move_out_of_project(host: &Host, layout: &Layout) -> bool {
    let has_moved_files = move_files(host, layout).await;
    move_features_out_of_project(host, layout).await && has_moved_files
}

async fn move_files(host: &Host, layout: &Layout) -> bool {
    let mut runs = names(host, layout, FOLDER, EntryKind::File).await;
    runs.retain(|file| !file.ends_with(legacy::EXTENSION));
    let mut others = names(host, layout, "web", EntryKind::File).await;
    others.retain(|file| file.starts_with("web/audit-"));
    let mut documents = names(host, layout, "cache/webfetch", EntryKind::File).await;
    let summaries = names(host, layout, SUMMARIES, EntryKind::Folder).await;
    documents.extend(summaries.iter().map(|folder| format!("{folder}/summary.json")));
    for file in documents {
        if is_ours(host, &layout.project_file(&file)).await {
            others.push(file);
        }
    }
    if others.is_empty() && !runs.iter().any(|file| file.ends_with(EXTENSION)) {
        return true;
    }
    // Where git cannot tell, every file counts as someone else's.
    let Some(tracked) = layout.brought_files(host, "", &[]).await else { return true };
    let is_tracked = |file: &String| tracked.iter().any(|it| it.eq_ignore_ascii_case(file));

    let mut is_done = true;
    let mut gathered = BTreeSet::from([layout.cache_folder()]);
    for journal in runs.iter().filter(|file| file.ends_with(EXTENSION)) {
        let stem = journal.trim_end_matches(EXTENSION);
        let beside = runs.iter().filter(|file| *file != journal && is_file_of(stem, file));
        let files: Vec<&String> = beside.chain([journal]).collect();
        if !files.iter().copied().any(is_tracked) && !is_tracked(&format!("{stem}{}", legacy::EXTENSION)) {
            is_done &= gather_versions(host, layout, journal, &mut gathered).await.is_some()
                && move_run(host, layout, path::file_name(stem), &files).await.is_ok();
        }
    }
    others.retain(|file| !is_tracked(file));
    if !others.is_empty() && layout.open_private_folder(host, "").await.is_ok() {
        for file in others {
            is_done &= move_file(host, layout, &file).await.is_ok();
        }
    }
    is_done
}

/// The entries of one folder, by their paths in `.pi-chalin/`. Links are left out.
async fn names(host: &Host, layout: &Layout, name: &str, kind: EntryKind) -> Vec<String> {
    let folder = layout.project_file(name);
    let mut entries = host.list(&folder).await.unwrap_or_default();
    entries.retain(|entry| entry.kind == kind && !entry.is_link && !entry.name.starts_with('.'));
    if entries.is_empty() || !host.resolve(&folder).await.is_ok_and(|real| real.path == folder) {
        return Vec::new();
    }
    entries.iter().map(|entry| format!("{name}/{}", entry.name)).collect()
}

/// pi-chalin's documents have no version.
async fn is_ours(host: &Host, file: &str) -> bool {
    let text = host.read_lossy(file, MAX_BYTES).await.ok().flatten().unwrap_or_default();
    serde_json::from_str::<Value>(&text).is_ok_and(|document| document["version"] == 1)
}

/// A project inherits the cache of one earlier path at most. A run from any other needs copies of what it kept there.
async fn gather_versions(host: &Host, layout: &Layout, journal: &str, gathered: &mut BTreeSet<String>) -> Option<()> {
    for tree in trees_in_journal(host, &layout.project_file(journal)).await {
        let cache = layout.first_cache_folder(&tree);
        if !gathered.contains(&cache) {
            objects::copy_missing(host, &cache, &layout.cache_folder()).await?;
            gathered.insert(cache);
        }
    }
    Some(())
}

async fn move_run(host: &Host, layout: &Layout, id: &str, files: &[&String]) -> HostResult<()> {
    layout.open_private_folder(host, FOLDER).await.map_err(HostError::failed)?;
    let _claim = Claim::try_take(host, layout, id).await.map_err(HostError::failed)?;
    let note = format!("{FOLDER}/open/{id}");
    for file in [&note].into_iter().chain(files.iter().copied()) {
        move_file(host, layout, file).await?;
    }
    Ok(())
}

async fn move_file(host: &Host, layout: &Layout, name: &str) -> HostResult<()> {
    let from = layout.project_file(name);
    let mut to = layout.private_file(name);
    let Some(source) = host.stat(&from).await? else { return Ok(()) };
    // What has arrived before may have grown since, so it is never replaced.
    if source.size > 0 && host.stat(&to).await?.is_some() {
        to = layout.duplicate_file(name, host.now());
    }
    host.move_file(&from, &to).await
}
