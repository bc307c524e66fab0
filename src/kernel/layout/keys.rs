//! The key under which a folder's runs, costs and versions of files are kept outside it.
//!
//! The folder has a marker with its key, and the user's home has a record of which folder owns that key. So the key
//! follows a folder that is renamed, while a copy, which has the marker too, gets a key of its own.

use serde::{Deserialize, Serialize};

use super::{STATE_FOLDER, former, trees_folder, user_file};
use crate::base::{json, path, sha256};
use crate::host::files::{EntryKind, FolderId, IdentifyFolders, Stat, WriteMode};
use crate::host::session::Facts;
use crate::host::{Host, HostResult};

const KEY_LENGTH: usize = 16;
const MAX_RECORD_BYTES: u64 = 16 * 1024;

#[derive(Clone, Default)]
pub struct Keys {
    pub root: String,
    pub tree: String,
    /// The tree's path and id when it was found. Nothing on a host that cannot tell folders apart.
    pub found: Option<(String, FolderId)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    folder: String,
    id: Option<FolderId>,
}

impl Keys {
    pub(super) async fn find(host: &Host, facts: &Facts, root: &str, tree: &str, has_state: bool) -> Self {
        let tree_id = identify(host, tree).await;
        let is_unmarked = has_state && marker(host, root).await.is_none();
        let left = if is_unmarked { former::place_left(host, root, tree).await } else { None };
        let (old_root, old_tree) = left.unzip();
        let of_tree = key_of(host, facts, &Owner { folder: tree.into(), id: tree_id.clone() }, old_tree).await;
        let of_root = match root == tree {
            true => of_tree.clone(),
            false => {
                key_of(host, facts, &Owner { folder: root.into(), id: identify(host, root).await }, old_root).await
            }
        };
        Self { root: of_root, tree: of_tree, found: tree_id.map(|id| (tree.into(), id)) }
    }

    /// For reading the runs of another project.
    pub(super) fn of_root(root: String) -> Self {
        Self { root, ..Self::default() }
    }
}

fn marker_file(folder: &str) -> String {
    path::join(folder, &format!("{STATE_FOLDER}/runs/key"))
}

fn owner_file(facts: &Facts, key: &str) -> String {
    user_file(facts, &format!("projects/{key}/project.json"))
}

async fn identify(host: &Host, folder: &str) -> Option<FolderId> {
    host.request(IdentifyFolders { paths: vec![folder.into()] }).await.ok()?.pop()?
}

/// Reads a folder's key. It is checked, because it can come with a repository and becomes part of a path.
async fn marker(host: &Host, folder: &str) -> Option<String> {
    let key = host.read_text(&marker_file(folder), MAX_RECORD_BYTES).await.ok()??.trim().to_owned();
    (key.len() == KEY_LENGTH && key.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(key)
}

async fn owner(host: &Host, facts: &Facts, key: &str) -> Option<Owner> {
    json::parse(&host.read_text(&owner_file(facts, key), MAX_RECORD_BYTES).await.ok()??).ok()
}

/// Where the folder with this key was last seen.
pub(super) async fn folder_of(host: &Host, facts: &Facts, key: &str) -> Option<String> {
    Some(owner(host, facts, key).await?.folder)
}

/// The hash of the path, under which earlier versions kept the costs and the store.
pub(super) fn first_key(folder: &str) -> String {
    sha256(folder)[..KEY_LENGTH].into()
}

/// Whether this user has something under the key that no other folder has claimed.
async fn can_inherit(host: &Host, facts: &Facts, key: &str, here: &Owner) -> bool {
    let paths = vec![path::join(&trees_folder(facts), key), user_file(facts, &format!("costs/{key}"))];
    let is_used = host.request(Stat { paths }).await.is_ok_and(|found| found.iter().any(Option::is_some));
    is_used && owner(host, facts, key).await.is_none_or(|known| known == *here)
}

/// `old_folder` is where it was before a rename that no marker has seen.
async fn key_of(host: &Host, facts: &Facts, here: &Owner, old_folder: Option<String>) -> String {
    if let Some(key) = marker(host, &here.folder).await {
        match owner(host, facts, &key).await {
            Some(known) if !is_same_folder(host, &key, &known, here).await => {}
            _ => return key,
        }
    }
    if let Some(key) = old_folder.as_deref().map(first_key)
        && can_inherit(host, facts, &key, here).await
    {
        return key;
    }
    let mut key = first_key(&here.folder);
    // A folder that has only lost its marker, as to `git clean`, is still known by its id.
    while owner(host, facts, &key).await.is_some_and(|known| here.id.is_none() || known != *here) {
        key = sha256(&key)[..KEY_LENGTH].into();
    }
    key
}

/// Whether a folder that has the marker is the key's owner, and not a copy of it.
async fn is_same_folder(host: &Host, key: &str, known: &Owner, here: &Owner) -> bool {
    let has_marker = async |folder: &str| marker(host, folder).await.is_some_and(|found| found == key);
    let is_in_place = known.folder == here.folder;
    let (Some(then), Some(now)) = (&known.id, &here.id) else { return is_in_place || !has_marker(&known.folder).await };
    if then == now || (is_in_place && then.inode == now.inode) {
        return true;
    }
    // A disk's number can change at a restart.
    if then.inode == now.inode {
        return !has_marker(&known.folder).await;
    }
    // A rename on one disk keeps the inode.
    if !is_in_place && (then.device == now.device || has_marker(&known.folder).await) {
        return false;
    }
    // It was restored from a backup or moved to another disk, unless the owner is still there under another name.
    let parent = path::parent(&known.folder).unwrap_or_default();
    let entries = host.list(parent).await.unwrap_or_default().into_iter();
    let paths = entries.filter(|it| it.kind == EntryKind::Folder).map(|it| path::join(parent, &it.name)).collect();
    !host.request(IdentifyFolders { paths }).await.unwrap_or_default().contains(&known.id)
}

/// Records that the key is this folder's. Writes only what has changed.
pub(super) async fn settle(host: &Host, facts: &Facts, folder: &str, key: &str, can_mark: bool) -> HostResult<()> {
    let here = Owner { folder: folder.into(), id: identify(host, folder).await };
    let is_marked = marker(host, folder).await.as_deref() == Some(key)
        || (can_mark && host.write(&marker_file(folder), format!("{key}\n"), WriteMode::Replace).await.is_ok());
    // With neither a marker nor an id, the folder would take its own record for another's, and lose its key.
    if (is_marked || here.id.is_some()) && owner(host, facts, key).await.as_ref() != Some(&here) {
        host.write(&owner_file(facts, key), format!("{}\n", serde_json::json!(here)), WriteMode::Replace).await?;
    }
    Ok(())
}
