//! The walls around a git repository. Its hooks and config name programs that run later, outside any sandbox.

use super::walls::{Rule, ScratchFolders, Site, Walls};
use crate::base::path;
use crate::host::Host;
use crate::host::files::HAND_WRITTEN_LIMIT;

/// Each names hooks or config, or says where those are.
const SETTINGS: [&str; 6] = ["config", "config.worktree", "commondir", "gitdir", "modules", "worktrees"];

/// `may_write` is for a command that has git change the repository. Any other only reads it.
pub async fn protect(
    walls: &mut Walls,
    host: &Host,
    site: &Site<'_>,
    checkout: &str,
    may_write: bool,
    scratch_folders: &ScratchFolders,
) {
    let entry = path::join(checkout, ".git");
    if !matches!(host.stat(&entry).await, Ok(Some(_))) {
        return;
    }
    let own = pointed_to(host, &entry, "gitdir: ").await.unwrap_or(entry.clone());
    let common = pointed_to(host, &path::join(&own, "commondir"), "").await.unwrap_or(own.clone());
    let inside = |names: &[&str]| -> Vec<String> {
        names.iter().flat_map(|name| [path::join(&common, name), path::join(&own, name)]).collect()
    };
    // In a layer, even `git stash` does no harm.
    if scratch_folders.layer.is_some() && !walls.has_network && own == entry {
        return;
    }
    walls.add_existing(host, vec![entry.clone(), own.clone(), common.clone()], Rule::Read).await;
    if walls.has_network {
        // Git LFS writes there even for `git status`.
        walls.add_existing(host, vec![path::join(&common, "lfs")], Rule::WriteInside).await;
    }
    // A step can write a `.git` file in a folder of its own, which must not open another project's repository.
    if may_write && (checkout == site.layout.tree || path::is_within(&site.layout.tree, &common)) {
        // A worktree shares the user's branches, which are not its step's to change.
        let shared = if site.beside_worktree.is_some() { path::join(&common, "objects") } else { common.clone() };
        walls.add_existing(host, vec![shared, own.clone()], Rule::WriteInside).await;
        walls.add_existing(host, inside(&SETTINGS), Rule::Read).await;
        walls.seal(host, &path::join(&common, "hooks"), scratch_folders).await;
        if own == common {
            walls.rules.entry(path::join(&own, "commondir")).or_insert(Rule::AbsentFile);
        }
    }
}

/// The folder that a file of git's names.
async fn pointed_to(host: &Host, file: &str, prefix: &str) -> Option<String> {
    let text = host.read_lossy(file, HAND_WRITTEN_LIMIT).await.ok()??;
    let folder = path::resolve(path::parent(file)?, text.strip_prefix(prefix)?.trim_end());
    host.stat(&path::join(&folder, "HEAD")).await.ok()??;
    Some(host.resolve(&folder).await.ok()?.path)
}
