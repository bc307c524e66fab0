//! Finding files by glob, for a host whose `find` and `grep` tools have no program to run.

use std::rc::Rc;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::ignore::Rules;
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::files::{EntryKind, HAND_WRITTEN_LIMIT};

const MAX_GLOB_CHARACTERS: usize = 4096;

#[derive(Deserialize, TS)]
pub struct FileSearch {
    /// An absolute path. If it is a file's, only that file is considered.
    pub start: String,
    /// A glob without a slash matches names at any depth. With none, everything matches.
    pub glob: Option<String>,
    /// Whether what the glob does not match is wanted instead.
    pub inverts: bool,
    /// The search ends after this many results.
    pub most: Option<u32>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FoundFile {
    /// Relative to the start, or the name of the start if that is a file.
    pub path: String,
    pub is_folder: bool,
    pub size: u64,
}

/// The files and folders that match and that git would not ignore, depth first and by name.
pub async fn find_files(host: &Host, cancel: &Cancel, search: FileSearch) -> Result<Vec<FoundFile>, String> {
    let glob = search.glob.as_deref().map(compile).transpose()?;
    let is_wanted = |path: &str| glob.as_ref().is_none_or(|glob| glob.is_match(path) != search.inverts);
    let start = host.stat(&search.start).await.map_err(|error| error.to_string())?;
    if let Some(file) = start.filter(|entry| entry.kind != EntryKind::Folder) {
        let found = FoundFile { path: file.name, is_folder: false, size: file.size };
        return Ok(is_wanted(&found.path).then_some(found).into_iter().collect());
    }

    let start = format!("{}/", search.start.trim_end_matches('/'));
    let mut rules = Rules::read(None, "", "");
    for (end, _) in start.trim_end_matches('/').match_indices('/') {
        rules = with_ignore_file(host, &start[..=end], rules).await;
    }
    let mut waiting = children(host, &start, "", rules).await?;
    let mut found = Vec::new();
    while let Some((file, rules)) = waiting.pop() {
        if cancel.is_cancelled() || search.most.is_some_and(|most| found.len() >= most as usize) {
            break;
        }
        if file.is_folder {
            waiting.extend(children(host, &start, &format!("{}/", file.path), rules).await?);
        }
        if is_wanted(&file.path) {
            found.push(file);
        }
    }
    Ok(found)
}

/// The entries of a folder that are not ignored, last first, each with the rules that apply to it.
async fn children(
    host: &Host,
    start: &str,
    folder: &str,
    mut rules: Rc<Rules>,
) -> Result<Vec<(FoundFile, Rc<Rules>)>, String> {
    let absolute = format!("{start}{folder}");
    let entries = host.list(&absolute).await.map_err(|error| error.to_string())?;
    if entries.iter().any(|entry| entry.name == ".gitignore") {
        rules = with_ignore_file(host, &absolute, rules).await;
    }
    let mut children = Vec::new();
    for entry in entries.into_iter().rev() {
        let is_folder = entry.kind == EntryKind::Folder && !entry.is_link;
        if entry.name != ".git" && !rules.ignore(&format!("{absolute}{}", entry.name), is_folder) {
            let file = FoundFile { path: format!("{folder}{}", entry.name), is_folder, size: entry.size };
            children.push((file, rules.clone()));
        }
    }
    Ok(children)
}

async fn with_ignore_file(host: &Host, folder: &str, above: Rc<Rules>) -> Rc<Rules> {
    match host.read_lossy(&format!("{folder}.gitignore"), HAND_WRITTEN_LIMIT).await {
        Ok(Some(text)) => Rules::read(Some(above), folder, &text),
        _ => above,
    }
}

fn compile(glob: &str) -> Result<GlobSet, String> {
    if glob.chars().count() > MAX_GLOB_CHARACTERS {
        return Err(format!("A glob may have {MAX_GLOB_CHARACTERS} characters at most."));
    }
    let anchored = if glob.contains('/') {
        glob.trim_start_matches("./").trim_start_matches('/').into()
    } else {
        format!("**/{glob}")
    };
    let mut builder = GlobBuilder::new(&anchored);
    builder.literal_separator(true).backslash_escape(true).empty_alternates(true).allow_unclosed_class(true);
    // A set reports a pattern that is too large, where a single matcher would panic.
    let set = builder.build().and_then(|glob| GlobSet::new([glob]));
    set.map_err(|error| format!("The glob is not valid: {}.", error.kind()))
}
