//! The files in which a tree's cache folder keeps its objects, for pruning and copying them. Whatever fails gives nothing.

use std::collections::BTreeSet;

use base64::Engine;

use super::git::Git;
use super::preparation::programs;
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Contents, Entry, EntryKind, MakeFolder, Read, Remove};

const MAX_PACK_INDEX_BYTES: u64 = 64 << 20;
/// A pack's index starts with this, then has 256 counts of which the last is the total, and then the ids.
const PACK_INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
const PACK_INDEX_IDS_AT: usize = PACK_INDEX_HEADER.len() + 256 * 4;

/// A loose object, a pack or a plain copy.
pub struct ObjectFile {
    path: String,
    /// The object's id, or the pack's.
    id: String,
    pub bytes: u64,
    pub changed_at: f64,
}

pub async fn files(host: &Host, cache: &str) -> Vec<ObjectFile> {
    let objects = path::join(cache, "store/objects");
    let mut folders = vec![(path::join(cache, "copies"), String::new()), (path::join(&objects, "pack"), String::new())];
    let fanned =
        host.list(&objects).await.unwrap_or_default().into_iter().filter(|it| it.name.len() == 2 && !it.is_link);
    folders.extend(fanned.map(|entry| (path::join(&objects, &entry.name), entry.name)));
    let mut files = Vec::new();
    for (folder, prefix) in folders {
        for entry in host.list(&folder).await.unwrap_or_default() {
            let id = format!("{prefix}{}", entry.name.trim_start_matches("pack-").trim_end_matches(".pack"));
            if entry.kind == EntryKind::File && id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                let path = path::join(&folder, &entry.name);
                files.push(ObjectFile { path, id, bytes: entry.size, changed_at: entry.changed_at });
            }
        }
    }
    files
}

/// Gives the cache folder `to` the objects of the cache folder `from`.
pub async fn copy_missing(host: &Host, from: &str, to: &str) -> Option<()> {
    let folders = host.list(&path::join(from, "store/objects")).await.ok()?;
    for folder in folders.iter().filter(|it| it.kind == EntryKind::Folder && it.name != "info") {
        let [source, target] = [from, to].map(|cache| path::join(cache, &format!("store/objects/{}", folder.name)));
        let present = host.list(&target).await.ok()?;
        let mut missing = Vec::new();
        for file in host.list(&source).await.ok()? {
            match present.iter().find(|it| it.name == file.name) {
                Some(copy) if copy.size == file.size => continue,
                // An earlier copy may have been cut short.
                Some(_) => host.request(Remove { path: path::join(&target, &file.name) }).await.ok()?,
                None => {}
            }
            missing.push(path::join(&source, &file.name));
        }
        if !missing.is_empty() {
            host.request(MakeFolder { path: to.into(), private: true }).await.ok()?;
            programs::copy_into(host, &missing, &target).await.ok()?;
        }
    }
    Some(())
}

impl ObjectFile {
    /// The objects in it. A pack without an index has none that git could find.
    pub async fn ids(&self, host: &Host) -> Option<Vec<String>> {
        let Some(pack) = self.path.strip_suffix(".pack") else { return Some(vec![self.id.clone()]) };
        let path = format!("{pack}.idx");
        if host.stat(&path).await.ok()?.is_none() {
            return Some(Vec::new());
        }
        let Contents::Base64(index) = host.request(Read { path, max_bytes: MAX_PACK_INDEX_BYTES }).await.ok()? else {
            return None;
        };
        let index = base64::prelude::BASE64_STANDARD.decode(index).ok()?;
        let (counts, ids) = index.split_at_checked(PACK_INDEX_IDS_AT)?;
        let count = u32::from_be_bytes(*counts.strip_prefix(PACK_INDEX_HEADER)?.last_chunk()?) as usize;
        let ids = ids.chunks_exact((self.id.len() / 2).max(1)).take(count);
        Some(ids.map(|id| id.iter().fold(String::new(), |hex, byte| hex + &format!("{byte:02x}"))).collect())
    }

    pub async fn remove(&self, host: &Host) -> Option<()> {
        if let Some(pack) = self.path.strip_suffix(".pack") {
            for extension in ["idx", "rev"] {
                host.request(Remove { path: format!("{pack}.{extension}") }).await.ok();
            }
        }
        host.request(Remove { path: self.path.clone() }).await.ok()
    }
}

async fn indexes(host: &Host, folder: &str) -> Option<Vec<String>> {
    let is_index = |it: &Entry| it.kind == EntryKind::File && it.name.contains("index") && !it.name.ends_with(".lock");
    Some(host.list(folder).await.ok()?.into_iter().filter(is_index).map(|it| path::join(folder, &it.name)).collect())
}

/// The main tree's indexes are made again when they are needed.
pub async fn forget_indexes(host: &Host, cache: &str) -> Option<()> {
    for path in indexes(host, cache).await? {
        host.request(Remove { path }).await.ok()?;
    }
    Some(())
}

/// Adds what is in the trees among `ids` and in the indexes of worktrees, and with `keeps_index` in the main tree's.
pub async fn with_all_needed(
    host: &Host,
    cache: &str,
    mut ids: BTreeSet<String>,
    keeps_index: bool,
) -> Option<BTreeSet<String>> {
    let store = path::join(cache, "store");
    if host.stat(&store).await.ok()?.is_none() {
        return Some(ids);
    }
    let git = Git::new(host, cache).with("GIT_DIR", &store);
    let lines = ids.iter().fold(String::new(), |all, id| all + id + "\n");
    let kinds = git.feed(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], lines).await.ok()?;
    let trees =
        kinds.lines().filter_map(|line| line.strip_suffix(" tree")).fold(String::new(), |all, id| all + id + "\n");
    if !trees.is_empty() {
        let args = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"];
        ids.extend(git.feed(&args, trees).await.ok()?.lines().map(str::to_owned));
    }
    let mut kept = indexes(host, &path::join(cache, "worktrees")).await?;
    if keeps_index {
        kept.extend(indexes(host, cache).await?);
    }
    for index in kept {
        let staged = git.clone().with("GIT_INDEX_FILE", &index).run(&["ls-files", "-z", "--stage"]).await.ok()?;
        ids.extend(staged.split('\0').filter_map(|entry| entry.split(' ').nth(1)).map(str::to_owned));
    }
    Some(ids)
}
