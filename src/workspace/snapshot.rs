//! Enough of the tree's state to tell later which files changed. It writes nothing, to git or elsewhere.

use std::collections::BTreeMap;

use super::changes::Change;
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Digest, EntryKind};
use crate::layout::{Layout, STATE_FOLDER};

/// The most entries that are compared in a folder without git.
const MAX_WALKED: usize = 20_000;

/// Something that changes with the file, by its path in the tree. Nothing for a missing file.
type Stamps = BTreeMap<String, Option<String>>;

pub enum Snapshot {
    /// Only the files that differ from `head` are stamped; git knows the rest.
    Git {
        head: String,
        dirty: Stamps,
    },
    Walked(Stamps),
}

impl Snapshot {
    pub async fn take(host: &Host, layout: &Layout) -> Option<Self> {
        match git_status(host, layout).await {
            Some((head, dirty)) => {
                Some(Self::Git { head, dirty: digests(host, layout, dirty.into_keys().collect()).await? })
            }
            None => walk(host, &layout.tree).await.map(Self::Walked),
        }
    }

    /// Nothing if the tree cannot be compared any more.
    pub async fn changes(&self, host: &Host, layout: &Layout) -> Option<BTreeMap<String, Change>> {
        let (mut changes, before, after) = match self {
            Self::Walked(before) => {
                let after = walk(host, &layout.tree).await?;
                (after.keys().map(|file| (file.clone(), Change::Added)).collect(), before, after)
            }
            Self::Git { head, dirty } => {
                let (new_head, uncommitted) = git_status(host, layout).await?;
                let mut changes =
                    if new_head == *head { BTreeMap::new() } else { committed(host, layout, head).await? };
                uncommitted.into_iter().for_each(|(file, change)| change.add_to(&mut changes, file));
                (changes, dirty, digests(host, layout, dirty.keys().cloned().collect()).await?)
            }
        };
        for (file, stamp) in before {
            changes.remove(file);
            changes
                .extend(Change::between(stamp, after.get(file).unwrap_or(&None)).map(|change| (file.clone(), change)));
        }
        Some(changes)
    }
}

async fn digests(host: &Host, layout: &Layout, files: Vec<String>) -> Option<Stamps> {
    let paths = files.iter().map(|file| path::join(&layout.tree, file)).collect();
    Some(files.into_iter().zip(host.request(Digest { paths }).await.ok()?).collect())
}

/// The commit that is checked out, and how each file differs from it.
async fn git_status(host: &Host, layout: &Layout) -> Option<(String, BTreeMap<String, Change>)> {
    layout.in_git.then_some(())?;
    let args =
        ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "-z"];
    let (mut head, mut files) = (String::new(), BTreeMap::new());
    for line in host.git(&layout.tree, &args).await?.split('\0') {
        let (states, file) = match line.split_once(' ') {
            Some(("?", file)) => ("A", file),
            Some(("1", rest)) => (rest.get(..2)?, rest.splitn(8, ' ').last()?),
            Some(("u", rest)) => ("M", rest.splitn(10, ' ').last()?),
            _ => {
                head.extend(line.strip_prefix("# branch.oid "));
                continue;
            }
        };
        states
            .chars()
            .filter(|state| *state != '.')
            .for_each(|state| change_of(state).add_to(&mut files, file.to_owned()));
    }
    Some((head, files))
}

async fn committed(host: &Host, layout: &Layout, since: &str) -> Option<BTreeMap<String, Change>> {
    if since == "(initial)" {
        let files = host.git(&layout.tree, &["ls-tree", "-r", "--name-only", "-z", "HEAD"]).await?;
        return Some(files.split_terminator('\0').map(|file| (file.to_owned(), Change::Added)).collect());
    }
    let output =
        host.git(&layout.tree, &["diff-tree", "-r", "--name-status", "--no-renames", "-z", since, "HEAD"]).await?;
    let mut fields = output.split_terminator('\0');
    Some(
        std::iter::from_fn(|| Some((change_of(fields.next()?.chars().next()?), fields.next()?)))
            .map(|(change, file)| (file.to_owned(), change))
            .collect(),
    )
}

fn change_of(git_state: char) -> Change {
    match git_state {
        'A' => Change::Added,
        'D' => Change::Deleted,
        _ => Change::Modified,
    }
}

async fn walk(host: &Host, tree: &str) -> Option<Stamps> {
    let (mut stamps, mut folders, mut seen) = (Stamps::new(), vec![tree.to_owned()], 0);
    while let Some(folder) = folders.pop() {
        let entries = host.list(&folder).await.ok()?;
        seen += entries.len();
        (seen <= MAX_WALKED).then_some(())?;
        for entry in
            entries.into_iter().filter(|entry| !matches!(entry.name.as_str(), ".git" | "node_modules" | STATE_FOLDER))
        {
            let path = path::join(&folder, &entry.name);
            match (entry.is_link, entry.kind) {
                (false, EntryKind::Folder) => folders.push(path),
                (true, _) => drop(stamps.insert(path::shorten(tree, &path).into(), Some("link".into()))),
                _ => {
                    drop(stamps.insert(
                        path::shorten(tree, &path).into(),
                        Some(format!("{} {}", entry.size, entry.changed_at)),
                    ))
                }
            }
        }
    }
    Some(stamps)
}
