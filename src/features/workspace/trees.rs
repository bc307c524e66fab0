//! Work on trees in the store. None of it touches a working file.

use std::collections::BTreeSet;

use futures::future::{join, try_join};

use super::changes::{Change, Changes};
use super::git::{Failure, null_ended};
use super::patch::{Patch, Patches, Version, content_id};
use super::store::Store;

pub struct Merged {
    /// The id of the merged tree, which has markers in the files that conflict.
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Store {
    /// `tree` with these changes made in order, three-way, or the files in which one clashes with it.
    pub(super) async fn replay(&self, tree: &str, patches: &[Patch]) -> Result<Result<String, Vec<String>>, Failure> {
        let mut tree = tree.to_owned();
        for patch in patches {
            let before = self.overlay(Some(&tree), &patch.reversed()).await?;
            let after = self.overlay(Some(&before), patch).await?;
            let merged = self.merge(&before, &tree, &after).await?;
            if !merged.conflicts.is_empty() {
                return Ok(Err(merged.conflicts));
            }
            tree = merged.tree;
        }
        Ok(Ok(tree))
    }

    /// `tree`, or an empty one, with each file of the patch as that leaves it.
    pub(super) async fn overlay(&self, tree: Option<&str>, patch: &Patch) -> Result<String, Failure> {
        let name = self.scratch_name();
        let index = self.index(&self.folder, &name);
        // Removals first, since a file may give way to a folder of its name.
        let (kept, removed): (Vec<_>, Vec<_>) = patch.0.iter().partition(|(_, (_, after))| after.is_some());
        let line = |(path, (before, after)): (&String, &(Version, Version))| match (before, after) {
            (_, Some(version)) => format!("{version}\t{path}"),
            (gone, None) => format!("0 {}\t{path}", content_id(gone).unwrap_or_default()),
        };
        let built = async {
            if let Some(tree) = tree {
                index.git.run(&["read-tree", tree]).await?;
            }
            let lines = null_ended(removed.into_iter().chain(kept).map(line));
            index.git.feed(&["update-index", "--replace", "-z", "--index-info"], lines).await?;
            index.write_tree().await
        };
        let built = built.await;
        self.forget(&name).await;
        built
    }

    pub(super) async fn compare(&self, before: &str, after: &str) -> Result<Patch, Failure> {
        let raw = self.git().run(&["diff-tree", "-r", "-z", "--no-renames", before, after]).await?;
        let fields: Vec<&str> = raw.split_terminator('\0').collect();
        let version = |mode: &str, id: &str| (mode != "000000").then(|| format!("{mode} {id}"));
        let change = |pair: &[&str]| match pair[0].trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] {
            [old_mode, new_mode, old, new, _] => {
                Some((pair[1].to_owned(), (version(old_mode, old), version(new_mode, new))))
            }
            _ => None,
        };
        Ok(Patch(fields.chunks_exact(2).filter_map(change).collect()))
    }

    /// Three-way, and following renames.
    pub(super) async fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Merged, Failure> {
        if base == ours {
            return Ok(Merged { tree: theirs.into(), conflicts: Vec::new() });
        }
        let identity = ["AUTHOR", "COMMITTER"].iter().fold(self.git(), |git, who| {
            git.with(&format!("GIT_{who}_NAME"), "Chalin").with(&format!("GIT_{who}_EMAIL"), "chalin@localhost")
        });
        let commit = async |tree: &str, rest: &[&str]| {
            identity.word(&[&["commit-tree", "--no-gpg-sign", tree], rest].concat()).await
        };
        let base = commit(base, &["-m", "base"]).await?;
        let (ours, theirs) =
            try_join(commit(ours, &["-m", "ours", "-p", &base]), commit(theirs, &["-m", "theirs", "-p", &base]))
                .await?;
        let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &ours, &theirs];
        let output = self
            .git()
            .allowing(&args, String::new(), 1)
            .await
            .map_err(|failure| Failure(format!("{failure}; merging needs git 2.38 or later")))?;
        let mut fields = output.stdout.split('\0').take_while(|field| !field.is_empty()).map(str::to_owned);
        let merged = Merged { tree: fields.next().unwrap_or_default(), conflicts: fields.collect() };
        if merged.tree.is_empty() || (output.exit_code == Some(1) && merged.conflicts.is_empty()) {
            return Err(Failure(format!("git could not merge ({})", output.stderr.trim())));
        }
        Ok(merged)
    }

    /// Two trees that hold only the files of the patch.
    pub(super) async fn sides(&self, patch: &Patch) -> Result<(String, String), Failure> {
        // Both are awaited, because dropping one when the other fails would kill a git that holds a lock.
        let (before, after) = join(self.overlay(None, &patch.reversed()), self.overlay(None, patch)).await;
        Ok((before?, after?))
    }

    pub async fn diff(&self, patch: &Patch) -> Result<String, Failure> {
        let (before, after) = self.sides(patch).await?;
        self.git().run(&["diff-tree", "-p", "--find-renames", &before, &after]).await
    }

    /// A file that `git apply` takes.
    pub async fn save_patch(&self, patch: &Patch, path: &str) -> Result<(), Failure> {
        let (before, after) = self.sides(patch).await?;
        self.git().run(&["diff-tree", "-p", "--binary", &format!("--output={path}"), &before, &after]).await.map(drop)
    }

    /// The files with their counts of lines. A count that cannot be had is left out.
    pub async fn summarize(&self, patches: &Patches) -> Changes {
        let mut changes = Changes::default();
        for patch in patches.each() {
            let files = patch
                .0
                .iter()
                .filter_map(|(path, (before, after))| Some((path.clone(), Change::between(before, after)?)));
            let counts = async {
                let (before, after) = self.sides(patch).await?;
                self.git().run(&["diff-tree", "-r", "-z", "--numstat", "--no-renames", &before, &after]).await
            };
            let count = |line: &str| match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
                [added, removed, path] => Some((path.to_owned(), [added.parse().ok()?, removed.parse().ok()?])),
                _ => None,
            };
            let lines = counts.await.unwrap_or_default().split('\0').filter_map(count).collect();
            changes.add(&Changes { files: files.collect(), lines, ..Changes::default() });
        }
        changes
    }

    /// Copies both versions of each file into the store itself, since the user's git may discard what was borrowed.
    pub(super) async fn keep(&self, patches: &[Patch]) -> Result<(), Failure> {
        let versions = patches.iter().flat_map(|patch| patch.0.values()).flat_map(|(before, after)| [before, after]);
        self.pack(versions.filter_map(content_id).collect()).await
    }

    pub(super) async fn pack(&self, ids: BTreeSet<&str>) -> Result<(), Failure> {
        if ids.is_empty() {
            return Ok(());
        }
        let input = ids.iter().fold(String::new(), |all, id| all + id + "\n");
        self.git().feed(&["pack-objects", "--quiet", &self.file("store/objects/pack/pack")], input).await.map(drop)
    }

    /// How many lines of this file in this tree look like conflict markers.
    pub(super) async fn marker_count(&self, tree: &str, file: &str) -> Result<u64, Failure> {
        let args =
            ["grep", "--no-color", "-h", "-c", "-a", "-E", "^(<{7}|[|]{7}|={7}|>{7})([[:space:]]|$)", tree, "--", file];
        let counted = self.git().allowing(&args, String::new(), 1).await?.stdout;
        Ok(counted.lines().filter_map(|line| line.rsplit(':').next()?.parse::<u64>().ok()).sum())
    }
}
