//! Which of the main tree's ignored files a worktree gets.

use std::collections::BTreeSet;

use crate::base::{glob, path};
use crate::features::workspace::listing::with_folders;
use crate::features::workspace::rebuilt::is_named_like_output;
use crate::host::files::{Entry, EntryKind};
use crate::host::{Host, HostResult};
use crate::kernel::layout::{Layout, STATE_FOLDER};

const MAX_FILE_BYTES: u64 = 5 << 20;
const MAX_FOLDER_ENTRIES: usize = 500;
const MAX_FILES: usize = 2000;
const MAX_TOTAL_BYTES: u64 = 100 << 20;
/// Left out like dependency and build folders, since stale output could pass for the step's code.
const LEFT_OUT: &str = ".*cache .idea .DS_Store .coverage *.pyc *.o *.class *.log *.tsbuildinfo";

/// Whether the path, or its last name, fits a pattern of `worktrees.link`.
pub fn is_named(patterns: &[String], file: &str) -> bool {
    let mut patterns = patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'));
    patterns.any(|pattern| glob::matches(pattern, file) || glob::matches(pattern, path::file_name(file)))
}

/// The named paths that git ignores, each with where it really is.
/// A folder that ignores its own contents, as a venv does, is taken whole unless it `has_sources`.
pub async fn dependencies(
    host: &Host,
    tree: &str,
    ignored: &BTreeSet<String>,
    patterns: &[String],
    has_sources: impl AsyncFn(&str) -> bool,
) -> HostResult<Vec<(String, String)>> {
    let mut names = BTreeSet::new();
    for entry in ignored {
        let mut named = None;
        for folder in with_folders(entry).filter(|folder| is_named(patterns, folder)) {
            named = Some(entry.as_str());
            if names.contains(folder) || !has_sources(folder).await {
                named = Some(folder);
                break;
            }
        }
        names.extend(named);
    }
    let mut found = Vec::new();
    for &name in &names {
        let real = host.resolve(&path::join(tree, name)).await?;
        // A link to something that the worktree has anyway stays a link.
        let is_there_anyway = path::below(tree, &real.path).is_some_and(|inner| {
            let is_in_dependency = with_folders(inner).any(|it| names.contains(it));
            inner != name && (is_in_dependency || !with_folders(inner).any(|it| ignored.contains(it)))
        });
        if real.exists && !is_there_anyway {
            found.push((name.to_owned(), real.path));
        }
    }
    Ok(found)
}

/// Small ignored files, such as generated sources and `.env`, by path in the tree.
pub async fn small_files(
    host: &Host,
    layout: &Layout,
    ignored: &BTreeSet<String>,
    dependencies: &[(String, String)],
) -> HostResult<Vec<String>> {
    // In a home folder, what git ignores is everything else that the user has.
    if path::is_within(&layout.tree, &layout.facts.home) {
        return Ok(Vec::new());
    }
    let mut groups = Vec::new();
    for name in ignored {
        let original = path::join(&layout.tree, name);
        let is_elsewhere = dependencies.iter().any(|(folder, _)| path::is_within(folder, name))
            || with_folders(name).any(|it| path::file_name(it) == STATE_FOLDER)
            || path::is_within(&original, &layout.cache_folder());
        if is_elsewhere {
            continue;
        }
        let Some(entry) = host.stat(&original).await? else { continue };
        let is_in_left_out = with_folders(name).any(|folder| {
            folder != name
                && is_left_out(path::file_name(folder))
                && ignored.contains(&path::join(folder, ".gitignore"))
        });
        let is_link_within = entry.is_link && path::is_within(&layout.tree, &host.resolve(&original).await?.path);
        if !is_in_left_out && (is_link_within || !is_left_out(&entry.name)) {
            groups.extend(small_group(host, &layout.tree, name, entry).await);
        }
    }
    // Single files first, so that folders of data do not use up the room.
    let (single, several): (Vec<_>, Vec<_>) = groups.into_iter().partition(|(files, _)| files.len() == 1);
    let mut taken = Vec::new();
    let mut total_bytes = 0;
    for (files, bytes) in single.into_iter().chain(several) {
        if taken.len() + files.len() <= MAX_FILES && total_bytes + bytes <= MAX_TOTAL_BYTES {
            taken.extend(files);
            total_bytes += bytes;
        }
    }
    Ok(taken)
}

fn is_left_out(name: &str) -> bool {
    is_named_like_output(name) || glob::matches_any(LEFT_OUT, name)
}

/// The files at or below `name` and their size. Nothing for a large folder, an environment or a repository.
async fn small_group(host: &Host, tree: &str, name: &str, entry: Entry) -> Option<(Vec<String>, u64)> {
    let mut queue = vec![(name.to_owned(), entry)];
    let mut files = Vec::new();
    let mut bytes = 0;
    let mut seen = 0;
    while let Some((file, entry)) = queue.pop() {
        if entry.is_link {
            files.push(file);
        } else if entry.kind == EntryKind::File && entry.size <= MAX_FILE_BYTES {
            files.push(file);
            bytes += entry.size;
        } else if entry.kind == EntryKind::Folder {
            let entries = host.list(&path::join(tree, &file)).await.ok()?;
            seen += entries.len();
            let is_foreign = |it: &Entry| matches!(it.name.as_str(), ".git" | "pyvenv.cfg" | "CACHEDIR.TAG");
            if seen > MAX_FOLDER_ENTRIES || entries.iter().any(is_foreign) {
                return None;
            }
            queue.extend(
                entries.into_iter().filter(|it| !is_left_out(&it.name)).map(|it| (path::join(&file, &it.name), it)),
            );
        }
    }
    Some((files, bytes))
}
