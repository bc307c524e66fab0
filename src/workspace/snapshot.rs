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
    const MAX_REPOSITORIES: usize = 50;
    const STATUS: [&str; 7] =
        ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "-z"];
    layout.in_git.then_some(())?;
    let (mut head, mut files) = (None, BTreeMap::new());
    // git shows a submodule or a nested repository as one entry, so each of those is asked in turn.
    let mut repositories = vec![String::new()];
    for _ in 0..MAX_REPOSITORIES {
        let Some(prefix) = repositories.pop() else { return Some((head?, files)) };
        for line in host.git(&path::join(&layout.tree, &prefix), &STATUS).await?.split('\0') {
            let fields = |count| line.splitn(count, ' ').collect::<Vec<_>>();
            let (states, file) = match (line.split(' ').next()?, fields(9).as_slice()) {
                ("#", ["#", "branch.oid", commit]) => {
                    head.get_or_insert(commit.to_string());
                    continue;
                }
                ("?", _) => ("A", &line[2..]),
                ("u", _) => ("M", *fields(11).last()?),
                ("1", [_, states, submodule, .., file]) if submodule.starts_with('S') && !states.contains('D') => {
                    repositories.push(format!("{prefix}{file}/"));
                    (if submodule.starts_with("SC") { "M" } else { "" }, *file)
                }
                ("1", [_, states, .., file]) => (*states, *file),
                _ => continue,
            };
            if file.ends_with('/') {
                repositories.push(format!("{prefix}{file}"));
            }
            for state in states.chars().filter(|state| *state != '.') {
                change_of(state).add_to(&mut files, format!("{prefix}{file}"));
            }
        }
    }
    None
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
