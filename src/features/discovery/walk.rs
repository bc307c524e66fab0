//! Listing a tree through the file ports, where there is no git to ask.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::ignore::Rules;
use crate::base::{path, text};
use crate::host::files::{EntryKind, HAND_WRITTEN_LIMIT};
use crate::host::{Host, HostResult};

const MAX_FOLDERS: usize = 2_000;
const MAX_ENTRIES: usize = 200_000;
/// What few projects would want listed, also if they have no ignore file to say so.
const IGNORED_BY_DEFAULT: &str = "node_modules/\n__pycache__/\n.venv/";

/// The lines and the note of a `Listing`.
pub async fn files(host: &Host, tree: &str) -> HostResult<(String, String)> {
    let read = async |file: &str| host.read_lossy(&path::join(tree, file), HAND_WRITTEN_LIMIT).await;
    let excluded = read(".git/info/exclude").await.ok().flatten().unwrap_or_default();
    let rules = Rules::read(None, "", &format!("{IGNORED_BY_DEFAULT}\n{excluded}"));
    // A folder ranks behind its parent by the number of its siblings, so a wide branch is the one that is cut short.
    let mut queue = BTreeMap::new();
    queue.insert((1_usize, String::new()), rules);
    let (mut lines, mut note, mut folders_seen, mut entries_seen) = (String::new(), String::new(), 0, 0);
    let mut add = |file: &str| lines.extend(["? ", &escaped(file), "\n"]);
    while let Some(((rank, folder), mut rules)) = queue.pop_first() {
        folders_seen += 1;
        if folders_seen > MAX_FOLDERS || entries_seen > MAX_ENTRIES {
            note += &format!(
                "Without git, the search ends after {MAX_FOLDERS} folders or {MAX_ENTRIES} entries: {} not looked into.\n",
                text::count(queue.len() + 1, "folder")
            );
            add(&folder);
            queue.keys().for_each(|(_, folder)| add(folder));
            break;
        }
        let entries = match host.list(&path::resolve(tree, &format!("./{folder}"))).await {
            Ok(entries) => entries,
            Err(error) if folder.is_empty() => return Err(error),
            Err(_) => {
                add(&folder);
                continue;
            }
        };
        entries_seen += entries.len();
        if entries.iter().any(|entry| entry.name == ".gitignore" && !entry.is_link) {
            match read(&format!("{folder}.gitignore")).await {
                Ok(text) => rules = Rules::read(Some(rules), &folder, &text.unwrap_or_default()),
                Err(error) => note += &format!("{}.gitignore is not applied: {error}.\n", escaped(&folder)),
            }
        }
        let mut folders = Vec::new();
        for entry in entries.iter().filter(|entry| entry.name != ".git") {
            let (file, is_folder) =
                (format!("{folder}{}", entry.name), entry.kind == EntryKind::Folder && !entry.is_link);
            match (rules.ignore(&file, is_folder), is_folder) {
                (true, _) => {}
                (false, true) => folders.push(file + "/"),
                (false, false) => add(&file),
            }
        }
        let rank = rank.saturating_mul(folders.len() + 1);
        queue.extend(folders.into_iter().map(|folder| ((rank, folder), Rc::clone(&rules))));
    }
    Ok((lines, note))
}

/// Escapes a path as git would, so that it takes one line.
fn escaped(file: &str) -> String {
    let mut shown = String::new();
    for character in file.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if character.is_ascii_control() => shown += &format!("\\{:03o}", u32::from(character)),
            _ => shown.push(character),
        }
    }
    shown
}
