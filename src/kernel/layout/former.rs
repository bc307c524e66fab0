//! Where a project was when the first release stored its runs. That release kept journals in the project, but
//! versions of files and costs under the hash of its path, so only the journals lead to those after a rename.

use serde_json::Value;

use super::STATE_FOLDER;
use crate::base::path;
use crate::host::Host;
use crate::host::files::EntryKind;

const MAX_JOURNAL_BYTES: u64 = 128 << 20;
/// The words around the working folder in that release's system prompt, which is its only record of it.
const AROUND_FOLDER: [&str; 2] = ["\nYou are one step of a larger job, working in ", ". Nobody can answer you"];

/// The paths of the journals in a root, oldest first.
async fn journals(host: &Host, root: &str) -> Vec<String> {
    let folder = path::join(root, &format!("{STATE_FOLDER}/runs"));
    let entries = host.list(&folder).await.unwrap_or_default().into_iter();
    let journals = entries.filter(|it| it.kind == EntryKind::File && !it.is_link && it.name.ends_with(".jsonl"));
    journals.map(|entry| path::join(&folder, &entry.name)).collect()
}

/// The paths that the tree had while a journal was written, in their order.
pub async fn trees_in_journal(host: &Host, file: &str) -> Vec<String> {
    let journal = host.read_lossy(file, MAX_JOURNAL_BYTES).await.ok().flatten().unwrap_or_default();
    let mut lines = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let header = lines.next().unwrap_or_default();
    let mut worktrees = Vec::new();
    let mut trees = Vec::new();
    for line in lines {
        let event = &line["event"];
        if event["type"] == "isolated" {
            worktrees.extend(event["worktree"].as_str().map(str::to_owned));
            trees.extend(event["tree"].as_str().map(str::to_owned));
        } else if let Some(folder) = event["systemPrompt"].as_str().and_then(working_folder)
            && !worktrees.iter().any(|worktree| path::is_within(worktree, folder))
        {
            trees.extend(tree_above(folder, header["folder"].as_str().unwrap_or_default()));
        }
    }
    trees.dedup();
    trees
}

fn working_folder(prompt: &str) -> Option<&str> {
    Some(prompt.rsplit_once(AROUND_FOLDER[0])?.1.split_once(AROUND_FOLDER[1])?.0)
}

fn tree_above(folder: &str, path_in_tree: &str) -> Option<String> {
    let depth = path_in_tree.split('/').filter(|part| !part.is_empty()).count();
    path::ancestors(folder).nth(depth).map(str::to_owned)
}

/// The root and the tree of the latest run, if the project has left them since. A copy's original is still there.
pub(super) async fn place_left(host: &Host, root: &str, tree: &str) -> Option<(String, String)> {
    let latest = journals(host, root).await.pop()?;
    let old_tree = trees_in_journal(host, &latest).await.pop().filter(|old_tree| old_tree != tree)?;
    let old_root = path::resolve(&old_tree, &format!("./{}", path::below(tree, root)?));
    journals(host, &old_root).await.is_empty().then_some((old_root, old_tree))
}
