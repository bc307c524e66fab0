//! Bringing work into the main tree and taking it out again, three-way against the tree as it is
//! then. The caller holds the writer's turn.

use std::collections::BTreeSet;

use super::Workspace;
use super::apply::{Announce, blocked, unannounced};
use super::git::Failure;
use super::listing::Listing;
use super::patch::{Patch, Patches, Versions};
use super::store::{Index, Store};
use super::worktree::{Base, Work};

pub enum Outcome<Clash> {
    /// The change was made. The patch is what has changed in the main tree.
    Applied(Patch),
    /// The change clashes with the main tree, which is as it was.
    Conflict(Clash),
    /// The main tree could not be read afterwards, so it may have all, some or none of the change.
    Unchecked(Failure),
}

pub struct Conflict {
    pub files: Vec<String>,
    /// The merge with markers in it, for a worktree to start from.
    pub marked: Base,
    /// The ids of three git trees: the common base, the main tree and the step's worktree.
    pub sides: [String; 3],
}

impl Workspace<'_> {
    pub async fn merge(&self, work: &Work, announce: Announce<'_>) -> Result<Outcome<Conflict>, Failure> {
        if let Some(held) = self.held_tree() {
            return self.merge_into_held(held, work, announce).await;
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        if let Some(outcome) = self.apply_if_untouched(&store, &work.patch, announce).await {
            return outcome;
        }
        let (listing, now) = self.read_tree(&store, &index, &work.patch.paths().collect::<Vec<_>>()).await?;
        let merged = store.merge(&work.base, &now, &work.tree).await?;
        if merged.conflicts.is_empty() {
            return self.apply(&store, &index, &listing, [&now, &merged.tree], announce).await;
        }
        let marked = Base { tree: merged.tree, ignored: listing.ignored, branch: None };
        Ok(Outcome::Conflict(Conflict {
            files: merged.conflicts,
            marked,
            sides: [work.base.clone(), now, work.tree.clone()],
        }))
    }

    /// Completes a change that a killed Pi had begun, and returns the part of it that the tree then has.
    /// A file that someone else has changed since is left out. The inner failure is that of `Outcome::Unchecked`.
    pub async fn finish_applying(&self, begun: &Patch) -> Result<Result<Patch, Failure>, Failure> {
        if let Some(copies) = self.copies() {
            return copies.finish_applying(begun).await.map(Ok);
        }
        if let Some(held) = self.held_tree() {
            return self.finish_in_held(&held, begun).await.map(Ok);
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        let now = self.versions_now(&store, begun.paths().collect()).await?;
        let entries = index.stat(begun.paths()).await?;
        let mut ours = Patch::default();
        let mut rest = Patch::default();
        for ((file, (before, after)), entry) in begun.0.iter().zip(entries) {
            // Git removes a file before it writes it anew.
            let current = now.get(file).cloned();
            let is_torn = entry.is_none_or(|entry| entry.size == 0);
            if current == *after || current == *before || is_torn {
                ours.0.insert(file.clone(), (before.clone(), after.clone()));
                rest.0.extend((current != *after).then(|| (file.clone(), (current, after.clone()))));
            }
        }
        if !rest.is_empty() {
            match self.apply_if_untouched::<Conflict>(&store, &rest, &unannounced).await.transpose()? {
                None => ours.0.retain(|file, _| !rest.0.contains_key(file)),
                Some(Outcome::Unchecked(failure)) => return Ok(Err(failure)),
                Some(_) => {}
            }
        }
        Ok(Ok(ours))
    }

    /// The part of a change that was begun, and that the tree has now.
    pub async fn part_made(&self, begun: &Patch) -> Result<Patch, Failure> {
        let now = self.versions_now(&*self.store().await?, begun.paths().collect()).await?;
        let mut made = begun.clone();
        made.0.retain(|file, (_, after)| now.get(file) == after.as_ref());
        Ok(made)
    }

    pub(super) async fn versions_now(&self, store: &Store, files: Vec<&str>) -> Result<Versions, Failure> {
        let name = store.scratch_name();
        let index = store.index(&self.layout.tree, &name);
        let now = async { index.read(files).await.and(index.versions().await) }.await;
        store.forget(&name).await;
        now
    }

    /// A resolver's work as work to merge, or else the files in which the conflict still stands.
    /// `was_answered` says that the user has had their say, which may be to keep a file as it is.
    pub async fn settle(
        &self,
        conflict: &Conflict,
        resolved: &Work,
        was_answered: bool,
    ) -> Result<Result<Work, Vec<String>>, Failure> {
        let store = self.store().await?;
        let [base, ours, theirs] = &conflict.sides;
        let mut open = Vec::new();
        for file in conflict.files.iter().map(String::as_str).chain(resolved.patch.paths()).collect::<BTreeSet<_>>() {
            let count = async |tree| store.marker_count(tree, file).await;
            // A file may hold such lines of its own, as a test of git would.
            let has_markers = match count(&resolved.tree).await? {
                0 => false,
                left => {
                    let base = count(base).await?;
                    let ours = count(ours).await?;
                    let theirs = count(theirs).await?;
                    left > (ours + theirs).saturating_sub(base).max(ours).max(theirs)
                }
            };
            // Git marks no binary file and no deletion, and leaving one as it is would drop a side in silence.
            if has_markers || !(was_answered || resolved.patch.0.contains_key(file)) {
                open.push(file.to_owned());
            }
        }
        if !open.is_empty() {
            return Ok(Err(open));
        }
        let patch = store.compare(ours, &resolved.tree).await?;
        Ok(Ok(Work { base: ours.clone(), tree: resolved.tree.clone(), patch, ..Work::default() }))
    }

    /// Takes the patches back, the last first, or names the files in which later edits overlap them.
    pub async fn revert(&self, patches: &Patches, announce: Announce<'_>) -> Result<Outcome<Vec<String>>, Failure> {
        if let Some(copies) = self.copies() {
            return copies.revert(patches, announce).await;
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        let files: Vec<&str> = patches.paths().collect();
        let (listing, now) = self.read_tree(&store, &index, &files).await?;
        let reversed: Vec<Patch> = patches.each().iter().rev().map(Patch::reversed).collect();
        match store.replay(&now, &reversed).await? {
            Ok(tree) => self.apply(&store, &index, &listing, [&now, &tree], announce).await,
            Err(clashes) => Ok(Outcome::Conflict(clashes)),
        }
    }

    /// Like `revert`, but reads the whole tree only if the patches' own files do not settle it.
    pub async fn revert_in_any_tree(
        &self,
        patches: &Patches,
        announce: Announce<'_>,
    ) -> Result<Outcome<Vec<String>>, Failure> {
        if self.copies().is_some() {
            return self.revert(patches, announce).await;
        }
        let store = self.store().await?;
        let name = store.scratch_name();
        let index = store.index(&self.layout.tree, &name);
        let outcome = async {
            index.read(patches.paths().collect()).await?;
            let now = index.write_tree().await?;
            let tree = match store.replay(&now, patches.reversed().each()).await? {
                Ok(tree) => tree,
                Err(clashes) => return Ok(Outcome::Conflict(clashes)),
            };
            match blocked(&index, &store.compare(&now, &tree).await?).await? {
                Some(place) => Ok(Outcome::Conflict(vec![place])),
                None => self.apply(&store, &index, &Listing::default(), [&now, &tree], announce).await,
            }
        };
        let outcome = outcome.await;
        store.forget(&name).await;
        match outcome {
            // A file may have been renamed since, or may take the place of a folder.
            Ok(Outcome::Conflict(_)) if self.layout.in_git && !self.holds_home() => {
                self.revert(patches, announce).await
            }
            outcome => outcome,
        }
    }

    /// Where nobody else has touched the patch's files, merging is applying it, and the rest of the
    /// tree need not be read.
    async fn apply_if_untouched<T>(
        &self,
        store: &Store,
        patch: &Patch,
        announce: Announce<'_>,
    ) -> Option<Result<Outcome<T>, Failure>> {
        let name = store.scratch_name();
        let index = store.index(&self.layout.tree, &name);
        let outcome = async {
            let (before, after) = store.sides(patch).await.ok()?;
            index.read(patch.paths().collect()).await.ok()?;
            let is_untouched = index.write_tree().await.ok()? == before && blocked(&index, patch).await.ok()?.is_none();
            is_untouched.then_some(())?;
            Some(self.apply(store, &index, &Listing::default(), [&before, &after], announce).await)
        };
        let outcome = outcome.await;
        store.forget(&name).await;
        outcome
    }

    async fn apply<T>(
        &self,
        store: &Store,
        index: &Index,
        listing: &Listing,
        [from, to]: [&str; 2],
        announce: Announce<'_>,
    ) -> Result<Outcome<T>, Failure> {
        let applied = store.apply(index, listing, [from, to], announce).await?;
        applied.iter().for_each(|patch| self.shared.take_note(patch));
        Ok(applied.map_or_else(Outcome::Unchecked, Outcome::Applied))
    }
}
