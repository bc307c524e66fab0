//! Sampling the files that a call may write while it runs, so that each change is seen by itself.
//!
//! A tick costs one stat for each file. A file is read only when that shows a change.

use std::collections::BTreeSet;

use super::Workspace;
use super::attribution::Evidence;
use super::authorship::{Motion, Writer};
use super::glance::Glance;
use super::patch::Version;
use crate::base::path;
use crate::features::guard::Reach;
use crate::host::files::{Entry, Stat};

pub(super) const INTERVAL_MS: u64 = 25;
/// Changes that follow each other more closely may be one.
const QUIET_MS: u64 = 70;
const MAX_FILES: usize = 500;
const MAX_BURSTS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    pub size: u64,
    pub changed_at: f64,
    inode: Option<f64>,
}

/// One change of a file.
pub(super) struct Burst {
    pub motion: Motion,
    /// Nothing if the file could not be read quickly.
    pub seen: Option<Glance>,
    /// By the disk's clock.
    pub written_at: f64,
    /// Whether it came while the call was waiting for a dialog.
    pub is_early: bool,
}

pub(super) struct Sampled {
    pub file: String,
    pub stamp: Option<Stamp>,
    pub bursts: Vec<Burst>,
    /// Whether a program's output is sent to it.
    is_output: bool,
    /// Whether writes in quick succession count as one, because their contents would not tell them apart.
    joins_writes: bool,
}

pub struct Sampler<'a> {
    pub(super) workspace: &'a Workspace<'a>,
    pub(super) evidence: Evidence,
    /// The parts of the command that run without a pause between them. An edit has none.
    pub(super) parts: Vec<Reach>,
    pub(super) files: Vec<Sampled>,
    pub(super) started_at: u64,
    /// How long the command ran, once it has ended.
    pub(super) duration_ms: Option<u64>,
}

impl<'a> Sampler<'a> {
    /// `file` is a path in the tree.
    pub async fn of_edit(workspace: &'a Workspace<'a>, file: Option<&str>) -> Self {
        let files = file.into_iter().map(str::to_owned).collect();
        Self::begin(workspace, Evidence::default(), Vec::new(), files, Vec::new()).await
    }

    /// `parts` is empty for a command that is one part.
    pub async fn of_command(workspace: &'a Workspace<'a>, evidence: Evidence, mut parts: Vec<Reach>) -> Self {
        if parts.is_empty() {
            parts.push(evidence.reach.clone());
        }
        let in_tree = evidence.reach.targets.iter().filter_map(|it| path::below(&workspace.layout.tree, &it.path));
        let targets: BTreeSet<String> = in_tree.take(MAX_FILES).map(str::to_owned).collect();
        let others = evidence.loosely_named().into_iter().filter(|file| !targets.contains(file)).take(MAX_FILES);
        let others = others.collect();
        Self::begin(workspace, evidence, parts, targets, others).await
    }

    async fn begin(
        workspace: &'a Workspace<'a>,
        evidence: Evidence,
        parts: Vec<Reach>,
        targets: BTreeSet<String>,
        others: Vec<String>,
    ) -> Self {
        let stamps = workspace.stamps_of(targets.iter().chain(&others)).await;
        let sampled = |(file, stamp): (&String, _)| {
            let writers = evidence.writers_of(file, &parts);
            let is_output = writers.iter().any(|writer| matches!(writer, Writer::Redirect { .. }));
            let joins_writes = !writers.is_empty() && writers.iter().all(|it| matches!(it, Writer::Editor { .. }));
            Sampled { file: file.clone(), stamp, bursts: Vec::new(), is_output, joins_writes }
        };
        let files = targets.iter().chain(&others).zip(stamps).map(sampled).collect();
        Self { workspace, evidence, parts, files, started_at: workspace.host.now(), duration_ms: None }
    }

    /// Nothing if no file needs regular samples.
    pub fn interval_ms(&self) -> Option<u64> {
        (!self.files.is_empty() && !self.parts.is_empty()).then_some(INTERVAL_MS + self.files.len() as u64 / 4)
    }

    /// It may be dropped halfway.
    pub async fn sample(&mut self) {
        self.take_sample(false).await;
    }

    /// The call has waited for a dialog, and starts only now. What has changed so far is not its work.
    pub async fn start_again(&mut self) {
        self.files.iter_mut().flat_map(|sampled| &mut sampled.bursts).for_each(|burst| burst.is_early = true);
        self.take_sample(true).await;
        self.started_at = self.workspace.host.now();
    }

    /// Sees the files as the command has left them, since the look at the tree takes a while.
    pub async fn finish(&mut self) {
        if self.duration_ms.is_none() {
            let duration_ms = self.elapsed_ms();
            self.take_sample(false).await;
            self.duration_ms = Some(duration_ms);
        }
    }

    fn elapsed_ms(&self) -> u64 {
        self.workspace.host.now().saturating_sub(self.started_at)
    }

    async fn take_sample(&mut self, is_early: bool) {
        let (workspace, now_ms) = (self.workspace, self.elapsed_ms());
        let stamps = workspace.stamps_of(self.files.iter().map(|sampled| &sampled.file)).await;
        for (stamp, sampled) in stamps.into_iter().zip(&mut self.files).filter(|(stamp, it)| *stamp != it.stamp) {
            let seen = match is_early {
                true => workspace.glance(&sampled.file).await.ok(),
                false => workspace.quick_glance(&sampled.file).await,
            };
            sampled.add(stamp, seen, now_ms, is_early);
        }
    }

    /// The version that the command has left of a file that had the version `before`, if that is known.
    pub async fn version_at_end(&self, file: &str, before: &Version) -> Option<Version> {
        match self.files.iter().find(|sampled| sampled.file == file)?.bursts.last() {
            Some(burst) => self.workspace.version_of(burst.seen.clone()?).await.ok(),
            None => Some(before.clone()),
        }
    }
}

impl Burst {
    /// A missing file is an empty text.
    pub fn text(&self) -> Option<&str> {
        match self.seen.as_ref()? {
            Glance::Text { text, .. } => Some(text),
            Glance::Kept(version) => version.is_none().then_some(""),
        }
    }

    pub fn is_missing(&self) -> bool {
        self.seen == Some(Glance::Kept(None))
    }
}

impl Sampled {
    fn add(&mut self, stamp: Option<Stamp>, seen: Option<Glance>, now_ms: u64, is_early: bool) {
        let stamps = std::mem::replace(&mut self.stamp, stamp).zip(stamp);
        let is_in_place = stamps.is_some_and(|(old, new)| old.inode == new.inode);
        let grows = is_in_place && stamps.is_some_and(|(old, new)| old.size <= new.size);
        let was_empty = stamp.is_some_and(|stamp| stamp.size == 0);
        let motion = Motion { from_ms: now_ms, to_ms: now_ms, is_in_place, grows, was_empty };
        let mut burst = Burst { motion, seen, written_at: stamp.map_or(0.0, |stamp| stamp.changed_at), is_early };

        let is_full = self.bursts.len() >= MAX_BURSTS;
        if let Some(last) = self.bursts.last() {
            burst.motion.grows &= last.text().zip(burst.text()).is_none_or(|(old, new)| new.starts_with(old));
            let is_soon = now_ms.saturating_sub(last.motion.to_ms) < QUIET_MS;
            let goes_on = is_soon && (burst.motion.grows || self.joins_writes || last.is_missing());
            // An empty file was caught between being opened and being written.
            let is_unfinished = !self.is_output && last.text() == Some("") && !last.is_missing();
            if last.is_early == is_early && (goes_on || is_unfinished || is_full) {
                burst.motion = Motion {
                    from_ms: last.motion.from_ms,
                    to_ms: now_ms,
                    is_in_place: last.motion.is_in_place && is_in_place,
                    grows: last.motion.grows && burst.motion.grows,
                    was_empty: last.motion.was_empty,
                };
                self.bursts.pop();
            }
        }
        self.bursts.push(burst);
    }
}

impl Workspace<'_> {
    /// `files` are paths in the tree. The list is empty if the disk does not answer.
    pub(super) async fn stamps_of(&self, files: impl Iterator<Item = &String>) -> Vec<Option<Stamp>> {
        let paths: Vec<String> = files.map(|file| path::join(&self.layout.tree, file)).collect();
        if paths.is_empty() {
            return Vec::new();
        }
        let stamp = |Entry { size, changed_at, inode, .. }| Stamp { size, changed_at, inode };
        self.host.request(Stat { paths }).await.unwrap_or_default().into_iter().map(|entry| entry.map(stamp)).collect()
    }
}
