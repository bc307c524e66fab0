//! Making the main tree's ignored dependency folders reachable from a worktree.
//!
//! Each is a real folder of links. One link for all of it would not match `node_modules/` in
//! .gitignore, and emptying it would empty the user's.

use std::collections::BTreeSet;

use super::git::Failure;
use super::listing::with_folders;
use crate::base::{glob, path};
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, Link, MakeLinks};

/// Links the ignored paths whose name or whole path fits a pattern, and returns where they really are.
pub async fn link(
    host: &Host,
    [main, worktree]: [&str; 2],
    ignored: &BTreeSet<String>,
    patterns: &[String],
) -> Result<Vec<(String, String)>, Failure> {
    let fits = |name: &&String| {
        let fits = |pattern: &str| glob::matches(pattern, name) || glob::matches(pattern, path::file_name(name));
        patterns.iter().any(|pattern| fits(pattern.trim_start_matches("./").trim_end_matches('/')))
    };
    let (mut links, mut linked) = (Vec::new(), Vec::new());
    for name in ignored.iter().filter(fits) {
        let mut queue: Vec<(String, Entry)> =
            Vec::from_iter(host.stat(&path::join(main, name)).await?.map(|it| (name.clone(), it)));
        while let Some((inner, entry)) = queue.pop() {
            let original = path::join(main, &inner);
            if entry.kind == EntryKind::Folder
                && (inner == *name || ((entry.name.starts_with('@') || entry.name == ".bin") && !entry.is_link))
            {
                queue.extend(host.list(&original).await?.into_iter().map(|it| (path::join(&inner, &it.name), it)));
                continue;
            }
            // An installer's own records, which it would rewrite in the user's folder.
            if entry.kind == EntryKind::File && entry.name.starts_with('.') && inner != *name {
                continue;
            }
            // A workspace's own package must lead to the step's copy, or its checks would test the user's.
            let real = if entry.is_link { host.resolve(&original).await?.path } else { original.clone() };
            let is_source = |inner: &&str| !with_folders(inner).any(|path| ignored.contains(path));
            let target =
                path::below(main, &real).filter(is_source).map_or(original, |source| path::join(worktree, source));
            links.push(Link { path: path::join(worktree, &inner), target, is_folder: entry.kind == EntryKind::Folder });
        }
        linked.push((name.clone(), host.resolve(&path::join(main, name)).await?.path));
    }
    if !links.is_empty() {
        host.request(MakeLinks { links }).await?;
    }
    Ok(linked)
}
