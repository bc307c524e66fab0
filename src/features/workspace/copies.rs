//! The versions of files on a host without git: plain copies of texts, named by their hash.

use std::collections::BTreeMap;

use super::Workspace;
use super::apply::Announce;
use super::changes::{Change, Changes};
use super::git::Failure;
use super::merge::Outcome;
use super::patch::{Patch, Patches, Version};
use crate::base::{path, sha256};
use crate::host::files::{Contents, Read, Remove, WriteMode};
use crate::host::{Host, HostErrorKind};
use crate::kernel::layout::Layout;

const MAX_BYTES: u64 = 2 << 20;
/// The version of a plain copy starts with this, where git's has the file's mode.
const KIND: &str = "text ";
/// Comparing costs up to the square of the lines that differ.
const MOST_LINES_COMPARED: usize = 10_000;

pub(super) struct Copies<'a> {
    host: &'a Host,
    layout: &'a Layout,
    workspace: &'a Workspace<'a>,
}

impl Workspace<'_> {
    /// The store of plain copies. Nothing where git keeps the versions.
    pub(super) fn copies(&self) -> Option<Copies<'_>> {
        self.layout.facts.lacks_processes.then_some(Copies { host: self.host, layout: self.layout, workspace: self })
    }
}

/// The lines between what both texts start and end with.
fn differing_lines(before: &str, after: &str) -> [usize; 2] {
    let same = |(a, b): &(&str, &str)| a == b;
    let start = before.lines().zip(after.lines()).take_while(same).count();
    let end = before.lines().rev().zip(after.lines().rev()).take_while(same).count();
    [after, before].map(|text| text.lines().count().saturating_sub(start + end))
}

fn is_comparable(before: &str, after: &str) -> bool {
    differing_lines(before, after).iter().sum::<usize>() <= MOST_LINES_COMPARED
}

impl Copies<'_> {
    /// A file's exact contents. Nothing for a missing file.
    pub async fn read(&self, file: &str) -> Result<Option<String>, Failure> {
        let name = self.layout.display(file);
        match self.host.request(Read { path: file.into(), max_bytes: MAX_BYTES }).await {
            Ok(Contents::Text(text)) => Ok(Some(text)),
            Ok(Contents::Base64(_)) => Err(Failure(format!("{name} is not UTF-8, and without git only that is kept"))),
            Err(error) if error.kind == HostErrorKind::NotFound => Ok(None),
            Err(error) if error.kind == HostErrorKind::TooLarge => {
                Err(Failure(format!("{name} is over the {} MB that are kept without git", MAX_BYTES >> 20)))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn in_cache(&self, name: &str) -> String {
        path::join(&self.layout.cache_folder(), name)
    }

    pub async fn keep(&self, text: Option<&str>) -> Result<Version, Failure> {
        let Some(text) = text else { return Ok(None) };
        let id = sha256(text);
        self.host.write(&self.in_cache(&format!("copies/{id}")), text.into(), WriteMode::Replace).await?;
        self.workspace.mark_store_as_used().await?;
        Ok(Some(format!("{KIND}{id}")))
    }

    pub async fn text_of(&self, version: &Version) -> Result<Option<String>, Failure> {
        let Some(version) = version else { return Ok(None) };
        let id = version.strip_prefix(KIND).filter(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let id = id.ok_or_else(|| Failure("its files were kept by git, which this host does not have".into()))?;
        let text = self.read(&self.in_cache(&format!("copies/{id}"))).await?;
        text.map(Some).ok_or_else(|| Failure("the copy of a file is gone".into()))
    }

    /// A journal can come with a repository, so the paths in it are checked.
    async fn in_tree(&self, file: &str) -> Result<String, Failure> {
        let real = self.host.resolve(&path::resolve(&self.layout.tree, file)).await?.path;
        let is_inside = path::is_within(&self.layout.tree, &real);
        is_inside.then_some(real).ok_or_else(|| Failure(format!("{file} is outside the project")))
    }

    /// Keeps the file as it is now.
    pub async fn version_of(&self, file: &str) -> Result<Version, Failure> {
        self.keep(self.read(&self.in_tree(file).await?).await?.as_deref()).await
    }

    /// The hunks of one file, with how many lines they add and remove.
    async fn hunks(&self, (before, after): &(Version, Version)) -> Result<(String, [u64; 2]), Failure> {
        let before = self.text_of(before).await?;
        let after = self.text_of(after).await?;
        let before = before.unwrap_or_default();
        let after = after.unwrap_or_default();
        if !is_comparable(&before, &after) {
            let counts = differing_lines(&before, &after).map(|count| count as u64);
            return Ok(("@@ too many lines differ to be shown @@\n".into(), counts));
        }
        let patch = diffy::create_patch(&before, &after).to_string();
        let hunks = patch.splitn(3, '\n').nth(2).unwrap_or_default();
        Ok((hunks.into(), ['+', '-'].map(|sign| hunks.lines().filter(|line| line.starts_with(sign)).count() as u64)))
    }

    pub async fn diff(&self, patch: &Patch) -> Result<String, Failure> {
        let mut diff = String::new();
        for (file, versions) in &patch.0 {
            let name = |side: &str, version: &Version| {
                version.as_ref().map_or("/dev/null".into(), |_| format!("{side}/{file}"))
            };
            let from = name("a", &versions.0);
            let to = name("b", &versions.1);
            diff += &format!("diff --git a/{file} b/{file}\n--- {from}\n+++ {to}\n{}", self.hunks(versions).await?.0);
        }
        Ok(diff)
    }

    pub async fn summarize(&self, patches: &Patches) -> Changes {
        let mut all = Changes::default();
        for (file, versions) in patches.each().iter().flat_map(|patch| &patch.0) {
            let mut one = Changes::default();
            one.files.extend(Change::between(&versions.0, &versions.1).map(|change| (file.clone(), change)));
            one.lines.extend(self.hunks(versions).await.ok().map(|(_, counts)| (file.clone(), counts)));
            all.add(&one);
        }
        all
    }

    /// Nothing is written unless every file can be taken back.
    pub async fn revert(&self, patches: &Patches, announce: Announce<'_>) -> Result<Outcome<Vec<String>>, Failure> {
        // Each file as it is, and as it is to be.
        let mut texts: BTreeMap<&str, [Option<String>; 2]> = BTreeMap::new();
        let mut conflicts = Vec::new();
        for (file, (before, after)) in patches.each().iter().rev().flat_map(|patch| &patch.0) {
            let [now, so_far] = match texts.remove(file.as_str()) {
                Some(known) => known,
                None => self.read(&self.in_tree(file).await?).await.map(|now| [now.clone(), now])?,
            };
            let reverted = match (self.text_of(after).await?, so_far, self.text_of(before).await?) {
                (done, so_far, undone) if so_far == done || so_far == undone => Some(undone),
                (Some(done), Some(so_far), Some(undone))
                    if is_comparable(&done, &so_far) && is_comparable(&done, &undone) =>
                {
                    diffy::merge(&done, &so_far, &undone).ok().map(Some)
                }
                _ => None,
            };
            match reverted {
                Some(reverted) => drop(texts.insert(file, [now, reverted])),
                None => conflicts.push(file.clone()),
            }
        }
        if !conflicts.is_empty() {
            conflicts.dedup();
            return Ok(Outcome::Conflict(conflicts));
        }
        texts.retain(|_, [now, reverted]| now != reverted);
        let mut patch = Patch::default();
        for (file, [now, reverted]) in &texts {
            patch.0.insert(file.to_string(), (self.keep(now.as_deref()).await?, self.keep(reverted.as_deref()).await?));
        }
        announce(patch.clone()).await?;
        for (at, (file, [_, reverted])) in texts.iter().enumerate() {
            if let Err(failure) = self.put(file, reverted).await {
                for (file, [now, _]) in texts.iter().take(at) {
                    self.put(file, now).await.ok();
                }
                return Err(failure);
            }
        }
        Ok(Outcome::Applied(patch))
    }

    /// Completes a change that was cut short, and returns the part of it that the tree then has.
    pub async fn finish_applying(&self, begun: &Patch) -> Result<Patch, Failure> {
        let mut done = Patch::default();
        for (file, (before, after)) in &begun.0 {
            let now = self.version_of(file).await?;
            if now == *before {
                self.put(file, &self.text_of(after).await?).await?;
            }
            if now == *before || now == *after {
                done.0.insert(file.clone(), (before.clone(), after.clone()));
            }
        }
        Ok(done)
    }

    async fn put(&self, file: &str, text: &Option<String>) -> Result<(), Failure> {
        let path = self.in_tree(file).await?;
        let done = match text {
            Some(text) => self.host.write(&path, text.clone(), WriteMode::Replace).await,
            None => self.host.request(Remove { path }).await,
        };
        Ok(done?)
    }
}
