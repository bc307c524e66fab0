//! What a command in the main tree would do that undo cannot take back, found out before it runs.

use std::collections::BTreeSet;

use super::Workspace;
use super::coverage::Coverage;
use super::git::{Failure, Git};
use super::listing::Listing;
use super::patch::Patches;
use super::script_text::{may_write, mentions};
use crate::base::{path, text};
use crate::features::guard::Reach;

impl Workspace<'_> {
    /// Clauses for a question. `of_run` is what the run has changed so far.
    pub async fn stakes(&self, reach: &Reach, of_run: impl FnOnce() -> Patches) -> Vec<String> {
        let mut stakes = Vec::new();
        let tree = &self.layout.tree;
        let targets: Vec<&str> =
            reach.targets.iter().filter(|it| it.existed).filter_map(|it| path::below(tree, &it.path)).collect();
        if !targets.is_empty() || reach.scripts.iter().any(|script| may_write(script)) {
            // A folder that is only written into keeps what it holds.
            let takes =
                |target: &str, file: &str| reach.removes && (target.is_empty() || path::is_within(target, file));
            let is_hit = |file: &String| {
                targets.iter().any(|target| path::is_within(file, target) || takes(target, file))
                    || reach.scripts.iter().any(|script| may_write(script) && mentions(script, path::file_name(file)))
            };
            let hit: Vec<String> = self.too_large_to_keep().await.into_iter().filter(is_hit).collect();
            let hit = Some(text::short_list(hit, 5)).filter(|hit| !hit.is_empty());
            stakes.extend(hit.map(|hit| format!("it may change {hit}, which is too large for undo to keep")));
        }
        if self.layout.in_git && (reach.commits || !reach.staged.is_empty()) {
            match self.users_work_in_index(reach, &of_run()).await {
                Ok(files) if files.is_empty() => {}
                Ok(files) if reach.commits => stakes.push(format!(
                    "it would commit work that is not known to be this run's, in {}",
                    text::short_list(files, 8)
                )),
                Ok(files) => {
                    stakes.push(format!("it would replace what you have staged of {}", text::short_list(files, 8)))
                }
                Err(_) if !reach.commits => {}
                Err(failure) => {
                    stakes.push(format!("it commits, and what that would hold is not known, since {failure}"))
                }
            }
        }
        stakes
    }

    /// The files and folders whose versions are not kept, by path in the tree. What a tool can make again is not among them.
    pub async fn too_large_to_keep(&self) -> Vec<String> {
        let unkept = async {
            self.need_processes()?;
            let mut listing = Listing::of_tree(self.host, self.layout).await?;
            let mut coverage = Coverage::limit_untracked(self.host, &self.layout.tree, &mut listing).await?;
            coverage.add_ignored(self.host, self.layout, &listing).await?;
            Ok::<_, Failure>(coverage.unkept.into_keys().collect())
        };
        unkept.await.unwrap_or_default()
    }

    /// What the command would commit, or else whose staged version it would replace.
    async fn users_work_in_index(&self, reach: &Reach, of_run: &Patches) -> Result<Vec<String>, Failure> {
        let tree = &self.layout.tree;
        let added = &reach.staged;
        let is_forced = reach.forces_adding;
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"];
        let status = Git::new(self.host, tree).run(&status).await?;
        let is_added = |file: &str| added.iter().any(|place| path::is_within(place, &path::join(tree, file)));
        let is_named = |file: &str| added.iter().any(|place| path::is_within(&path::resolve(tree, file), place));
        let entries = status.split_terminator('\0').filter_map(|entry| entry.split_at_checked(3));
        let committed: Vec<&str> = entries
            .filter(|(state, file)| match *state {
                _ if !reach.commits => !state.starts_with([' ', '?', '!']) && !state.ends_with("  ") && is_added(file),
                "!! " => is_forced && (is_named(file) || is_added(file)),
                _ => !state.starts_with([' ', '?']) || is_added(file),
            })
            .map(|(_, file)| file)
            .collect();
        let own = self.wholly_the_runs(&committed, of_run).await?;
        Ok(committed.into_iter().filter(|file| !own.contains(*file)).map(str::to_owned).collect())
    }

    /// Those of the files that the run has taken from HEAD's version to the one on disk, with nobody else in between.
    pub(super) async fn wholly_the_runs(&self, files: &[&str], of_run: &Patches) -> Result<BTreeSet<String>, Failure> {
        let mut own = self.as_the_run_left(files.to_vec(), of_run).await?;
        if own.is_empty() {
            return Ok(own);
        }
        let Some(first) = of_run.each().first() else { return Ok(own) };
        // Before the first commit there is no HEAD, and every file is new.
        let head =
            Git::new(self.host, &self.layout.tree).run(&["ls-tree", "-r", "-z", "HEAD"]).await.unwrap_or_default();
        let head: std::collections::BTreeMap<&str, String> = head
            .split_terminator('\0')
            .filter_map(|entry| entry.split_once('\t'))
            .map(|(details, file)| (file, details.replace(" blob ", " ")))
            .collect();
        own.retain(|file| head.get(file.as_str()) == first.0[file].0.as_ref());
        Ok(own)
    }

    /// Those of the files that the run has changed, with nobody else in between or since.
    pub(super) async fn as_the_run_left(
        &self,
        mut files: Vec<&str>,
        of_run: &Patches,
    ) -> Result<BTreeSet<String>, Failure> {
        let Some((first, later)) = of_run.each().split_first() else { return Ok(BTreeSet::new()) };
        files.retain(|file| first.0.contains_key(*file) && later.iter().all(|patch| !patch.0.contains_key(*file)));
        if files.is_empty() {
            return Ok(BTreeSet::new());
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        index.read(files.clone()).await?;
        let now = index.versions().await?;
        Ok(files.into_iter().filter(|file| now.get(*file) == first.0[*file].1.as_ref()).map(str::to_owned).collect())
    }
}
