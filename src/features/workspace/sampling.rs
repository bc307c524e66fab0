//! Telling a call's change to a file that it names from the user's saves of that file while the call is open.
//!
//! The files are sampled while the call runs. The order of a command's parts, the number of changes
//! or what a change does to a manifest then says which is whose.

use std::collections::BTreeSet;

use super::Workspace;
use super::attribution::Evidence;
use super::glance::Glance;
use super::manifest_edits::{accounts_for, is_lock_file};
use super::patch::{Patch, Patches, Version, content_id};
use crate::base::path;
use crate::features::guard::shell::ManifestChange;
use crate::host::files::Stat;

const INTERVAL_MS: u64 = 25;
/// Changes that follow each other more closely are one.
const QUIET_MS: u64 = 70;
const MAX_FILES: usize = 500;
const MAX_BURSTS: usize = 20;

/// Which of a file's changes are the call's.
#[derive(Clone, Copy, PartialEq)]
pub enum Share {
    All,
    /// The command writes it before anything that takes time.
    First,
    /// It does so after all that takes time.
    Last,
    /// This many parts or scripts write it, at any moment. If it changes more often, no change can be pinned.
    Some(usize),
    /// It is a manifest, and each change is judged by what it does.
    ByContents,
}

struct Burst {
    at: u64,
    /// Nothing if the file could not be read.
    seen: Option<Glance>,
    /// Whether it came while the call was waiting for a dialog.
    is_early: bool,
}

struct Sampled {
    file: String,
    share: Share,
    stamp: Option<(u64, f64)>,
    bursts: Vec<Burst>,
    /// The file as the call has left it.
    at_end: Option<Glance>,
}

pub struct Sampler<'a> {
    workspace: &'a Workspace<'a>,
    evidence: Evidence,
    files: Vec<Sampled>,
}

impl<'a> Sampler<'a> {
    /// `targets` are real paths. The files that the `evidence` names in scripts or as manifests are sampled too.
    pub async fn begin(workspace: &'a Workspace<'a>, targets: Vec<(&str, Share)>, evidence: Evidence) -> Self {
        let in_tree = |(whole, share)| Some((path::below(&workspace.layout.tree, whole)?.to_owned(), share));
        let mut shares: Vec<(String, Share)> = targets.into_iter().filter_map(in_tree).take(MAX_FILES).collect();
        let named = shares.len();
        for file in evidence.loosely_named().into_iter().take(MAX_FILES) {
            let share = match (evidence.changes_to_manifest(&file), evidence.scripts_writing(&file)) {
                (Some(_), _) => Share::ByContents,
                (None, 0) => continue,
                (None, scripts) => Share::Some(scripts),
            };
            if !evidence.targets(&path::join(&workspace.layout.tree, &file), false) {
                shares.push((file, share));
            }
        }
        let sampled = |(file, share)| Sampled { file, share, stamp: None, bursts: Vec::new(), at_end: None };
        let mut sampler = Self { workspace, evidence, files: shares.into_iter().map(sampled).collect() };
        for (at, stamp) in sampler.stamps().await.into_iter().enumerate() {
            sampler.files[at].stamp = stamp;
        }
        // The user cannot be editing what is not there.
        let loosely_named = sampler.files.split_off(named);
        sampler.files.extend(loosely_named.into_iter().filter(|it| it.stamp.is_some()));
        sampler
    }

    /// Nothing if no file needs regular samples.
    pub fn interval_ms(&self) -> Option<u64> {
        self.files.iter().any(|file| file.share != Share::All).then_some(INTERVAL_MS + self.files.len() as u64 / 4)
    }

    async fn stamps(&self) -> Vec<Option<(u64, f64)>> {
        if self.files.is_empty() {
            return Vec::new();
        }
        let paths = self.files.iter().map(|it| path::join(&self.workspace.layout.tree, &it.file)).collect();
        let entries = self.workspace.host.request(Stat { paths }).await.unwrap_or_default();
        entries.into_iter().map(|entry| entry.map(|it| (it.size, it.changed_at))).collect()
    }

    /// It may be dropped halfway.
    pub async fn sample(&mut self, is_early: bool) {
        let at = self.workspace.host.now();
        for (stamp, sampled) in self.stamps().await.into_iter().zip(&mut self.files) {
            let is_of_interest = is_early || sampled.share != Share::All;
            if sampled.stamp == stamp || !is_of_interest {
                sampled.stamp = stamp;
                continue;
            }
            let seen = self.workspace.glance(&sampled.file).await.ok();
            sampled.stamp = stamp;
            // A manifest's changes are told apart by what they do, however closely they follow each other.
            let quiet_ms = if sampled.share == Share::ByContents { 0 } else { QUIET_MS };
            let goes_on = |last: &Burst| last.is_early == is_early && at.saturating_sub(last.at) < quiet_ms;
            // An empty file was caught between being opened and being written.
            let is_empty = |last: &Burst| matches!(&last.seen, Some(Glance::Text { text, .. }) if text.is_empty());
            let is_unfinished = |last: &Burst| goes_on(last) || (sampled.share == Share::ByContents && is_empty(last));
            if sampled.bursts.last().is_some_and(is_unfinished) || sampled.bursts.len() == MAX_BURSTS {
                sampled.bursts.pop();
            }
            sampled.bursts.push(Burst { at, seen, is_early });
        }
    }

    /// Sees the files as the call has left them, since the look at the tree takes a while.
    pub async fn finish(&mut self) {
        self.sample(false).await;
        for sampled in &mut self.files {
            sampled.at_end = self.workspace.quick_glance(&sampled.file).await;
        }
    }

    /// The version that the call has left of a file, if that is known.
    pub async fn version_at_end(&self, file: &str) -> Option<Version> {
        let seen = self.files.iter().find(|sampled| sampled.file == file)?.at_end.clone()?;
        self.workspace.version_of(seen).await.ok()
    }

    /// Cuts what was pinned on the call into the changes that are its own and those that may not be, in their order.
    pub async fn split(&self, pinned: &[Patch]) -> Vec<(bool, Patch)> {
        let mut joined = Patches::default();
        pinned.iter().for_each(|patch| joined.add(patch));
        // Someone else has written between several patches, so the samples fit none of them.
        let samples = if joined.each().len() == 1 { self.files.as_slice() } else { &[] };
        let mut changes = Vec::new();
        for patch in joined.each() {
            changes.extend(self.split_patch(patch.clone(), samples).await);
        }
        changes
    }

    async fn split_patch(&self, mut pinned: Patch, samples: &[Sampled]) -> Vec<(bool, Patch)> {
        // What was moved must stay in one patch with its other half.
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let manifests = pinned.paths().filter(|file| self.evidence.changes_to_manifest(file).is_some());
        let files: BTreeSet<String> = manifests.chain(samples.iter().map(|it| &*it.file)).map(Into::into).collect();
        for file in files {
            let Some(versions) = pinned.0.remove(&file) else { continue };
            let changes = match samples.iter().find(|sampled| sampled.file == file) {
                Some(sampled) => self.changes_of(sampled, versions).await,
                None => vec![(true, versions)],
            };
            let mut has_met_own = false;
            for (is_own, change) in changes {
                let is_own = is_own && self.fits_manifest(&file, &change).await;
                let patch = || Patch([(file.clone(), change.clone())].into());
                match (is_own, has_met_own) {
                    (true, false) => drop(pinned.0.insert(file.clone(), change)),
                    (false, false) => before.push((false, patch())),
                    _ => after.push((is_own, patch())),
                }
                has_met_own |= is_own;
            }
            // Taking back the lock file alone would leave the two at odds.
            if !has_met_own && self.evidence.changes_to_manifest(&file).is_some_and(asks_for_change) {
                let (locks, rest) = pinned.0.into_iter().partition(|(it, _)| is_lock_file(it) && is_beside(it, &file));
                pinned = Patch(rest);
                after.push((false, Patch(locks)));
            }
        }
        before.into_iter().chain([(true, pinned)]).chain(after).filter(|(_, patch)| !patch.is_empty()).collect()
    }

    /// False if this is a manifest, and the change is not what the package manager was told to make.
    async fn fits_manifest(&self, file: &str, (before, after): &(Version, Version)) -> bool {
        let (Some(asked), Some(_)) = (self.evidence.changes_to_manifest(file), before) else { return true };
        let text_of = async |version: &Version| {
            self.workspace.store().await.ok()?.git().run(&["cat-file", "blob", content_id(version)?]).await.ok()
        };
        let (before, after) = futures::future::join(text_of(before), text_of(after)).await;
        before.zip(after).is_some_and(|(before, after)| accounts_for(asked, &before, &after))
    }

    /// One change for each burst. Those from before the call ran are not its own.
    async fn each_burst(
        &self,
        sampled: &Sampled,
        (first, last): (Version, Version),
    ) -> Vec<(bool, (Version, Version))> {
        let (mut changes, mut from) = (Vec::new(), first);
        for (at, burst) in sampled.bursts.iter().enumerate() {
            let is_last = at + 1 == sampled.bursts.len() && !burst.is_early;
            if let (false, Some(seen)) = (is_last, burst.seen.clone())
                && let Ok(version) = self.workspace.version_of(seen).await
            {
                changes.push((!burst.is_early, (std::mem::replace(&mut from, version.clone()), version)));
            }
        }
        changes.push((true, (from, last)));
        changes.retain(|(_, (before, after))| before != after);
        changes
    }

    async fn changes_of(
        &self,
        sampled: &Sampled,
        (first, last): (Version, Version),
    ) -> Vec<(bool, (Version, Version))> {
        let early = sampled.bursts.iter().take_while(|burst| burst.is_early).count();
        let later = sampled.bursts.len() - early;
        // How many bursts come before the call's own, and how many up to their end. Nothing means all the rest.
        let (start, end) = match sampled.share {
            Share::ByContents => return self.each_burst(sampled, (first, last)).await,
            Share::First if later > 1 => (early, Some(early + 1)),
            Share::Last if later > 1 => (early + later - 1, None),
            Share::Some(most) if later > most => return vec![(false, (first, last))],
            _ => (early, None),
        };
        let version_after = async |count: usize| match count.checked_sub(1) {
            Some(at) => self.workspace.version_of(sampled.bursts[at].seen.clone()?).await.ok(),
            None => Some(first.clone()),
        };
        let until = match end {
            Some(end) => version_after(end).await,
            None => Some(last.clone()),
        };
        let (Some(from), Some(until)) = (version_after(start).await, until) else {
            return vec![(false, (first, last))];
        };
        let changes = [(false, (first, from.clone())), (true, (from, until.clone())), (false, (until, last))];
        changes.into_iter().filter(|(_, (before, after))| before != after).collect()
    }
}

/// False for a plain install, which leaves the manifest alone.
fn asks_for_change(changes: &[ManifestChange]) -> bool {
    changes.iter().any(|change| *change != ManifestChange::Packages(Vec::new()))
}

fn is_beside(file: &str, other: &str) -> bool {
    file.rsplit_once('/').map(|(folder, _)| folder) == other.rsplit_once('/').map(|(folder, _)| folder)
}
