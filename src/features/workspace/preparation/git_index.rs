//! Giving a worktree the user's index, so that git says there what it says in the main tree.

use futures::future::try_join;

use crate::features::workspace::Failure;
use crate::features::workspace::git::{Git, null_ended};

/// Entries are passed one by one, since the index file may be split, or sparse, or name the main tree.
/// Returns the files that are only meant to be added.
pub async fn mirror(users: &Git, own: &Git) -> Result<Vec<String>, Failure> {
    let (listed, intended) = try_join(
        users.run(&["ls-files", "-z", "--stage", "-v"]),
        users.run(&["diff-files", "-z", "--name-only", "--diff-filter=A"]),
    )
    .await?;
    let intended: std::collections::BTreeSet<&str> = intended.split_terminator('\0').collect();
    let mut entries = Vec::new();
    let mut skipped = Vec::new();
    let mut assumed = Vec::new();
    for (tag, entry) in listed.split_terminator('\0').filter_map(|line| line.split_once(' ')) {
        let file = entry.split_once('\t').map_or("", |(_, file)| file);
        if intended.contains(file) {
            continue;
        }
        entries.push(entry);
        if tag.eq_ignore_ascii_case("S") {
            skipped.push(file);
        }
        if tag == "h" || tag == "s" {
            assumed.push(file);
        }
    }
    // Names that are not UTF-8 do not survive the way through here.
    if listed.contains(char::REPLACEMENT_CHARACTER) {
        own.run(&["read-tree", "HEAD"]).await?;
        entries.retain(|entry| !entry.contains(char::REPLACEMENT_CHARACTER));
    }
    own.feed(&["update-index", "-z", "--index-info"], null_ended(entries)).await?;
    for (flag, files) in [("--skip-worktree", skipped), ("--assume-unchanged", assumed)] {
        if !files.is_empty() {
            own.feed(&["update-index", flag, "-z", "--stdin"], null_ended(files)).await?;
        }
    }
    Ok(intended.into_iter().map(str::to_owned).collect())
}

/// Marks files as `git add -N` did, once they are there. One may be missing from the worktree's base.
pub async fn intend(own: &Git, files: Vec<String>) {
    if !files.is_empty() {
        let add = ["add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"];
        own.clone().with("GIT_LITERAL_PATHSPECS", "1").feed(&add, null_ended(files)).await.ok();
    }
}
