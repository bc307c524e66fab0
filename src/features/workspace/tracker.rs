//! What one step has changed. It looks only when a call is about to change something, so a step
//! that only reads starts no process.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::rc::Rc;

use futures::future::{Either, select};
use futures::lock::Mutex;

use super::Workspace;
use super::attribution::Evidence;
use super::changes::{Change, Changes};
use super::comparison::Comparison;
use super::git::Failure;
use super::patch::{Patch, Patches, Version};
use super::sampling::Sampler;
use super::watch::{Subject, Watched};
use super::worktree::Worktree;
use crate::base::path;
use crate::features::guard::Reach;

/// What a step had changed before its run was resumed.
#[derive(Clone, Default)]
pub struct EarlierChanges {
    /// The changes that no `Ended` event has listed yet: as patches, or by name where there are no patches.
    pub recorded: Patches,
    pub unpinned: Patches,
    pub compared: Changes,
    /// The file of an edit that was in flight, as it was before.
    pub open_edit: Option<(String, Version)>,
    /// Whether a call was in flight whose changes cannot be told from the user's any more.
    pub has_unseen_call: bool,
    has_told_changes: bool,
}

impl EarlierChanges {
    /// What is left once an `Ended` event has listed these changes.
    pub fn after(&self, told: &Changes) -> Self {
        Self { has_told_changes: self.has_told_changes || told.partial || !told.files.is_empty(), ..Self::default() }
    }
}

/// What has changed during a call, or during one part of it.
#[derive(Default)]
pub struct CallChanges {
    /// In their order, each with whether it is pinned on the call.
    pub changes: Vec<(bool, Patch)>,
    /// The commits that came into HEAD, each as its short id and subject.
    pub commits: Vec<String>,
    /// The files whose entries in the user's index have changed.
    pub staged: BTreeSet<String>,
}

pub struct Tracker<'a> {
    workspace: &'a Workspace<'a>,
    /// Every change in a worktree is the step's, so calls there need no watching.
    worktree: Option<&'a Worktree>,
    is_writer: bool,
    in_flight: Option<Rc<Watched>>,
    /// For the command in flight, or the part of it that runs now.
    sampler: Mutex<Option<Sampler<'a>>>,
    recorded: Patches,
    /// Each file that the step has changed, even if it changed it back, and whether the step created it.
    history: BTreeMap<String, bool>,
    unpinned: Patches,
    unkept: BTreeSet<String>,
    has_changed_unkept: bool,
    compared: Comparison,
    carried: EarlierChanges,
    /// Why some changes could not be recorded, and so cannot be shown or undone.
    pub unrecorded: Option<Failure>,
    has_run_commands: bool,
    is_partial: bool,
}

impl<'a> Tracker<'a> {
    pub fn new(workspace: &'a Workspace<'a>, worktree: Option<&'a Worktree>, is_writer: bool) -> Self {
        Self {
            workspace,
            worktree,
            is_writer,
            in_flight: None,
            sampler: Mutex::default(),
            recorded: Patches::default(),
            history: BTreeMap::new(),
            unpinned: Patches::default(),
            unkept: BTreeSet::new(),
            has_changed_unkept: false,
            compared: Comparison::default(),
            carried: EarlierChanges::default(),
            unrecorded: None,
            has_run_commands: false,
            is_partial: false,
        }
    }

    /// Goes on from where an earlier Pi stopped. `after_call` then tells what its last edit did.
    pub fn carry_on(&mut self, mut carried: EarlierChanges) {
        if self.worktree.is_none() {
            std::mem::take(&mut carried.recorded).each().iter().for_each(|patch| self.record(patch));
            self.unpinned = std::mem::take(&mut carried.unpinned);
            self.is_partial = carried.has_unseen_call && self.is_writer;
            self.in_flight = carried.open_edit.take().map(|edit| Rc::new(Watched::of_edit(edit)));
            self.carried = carried;
        }
    }

    /// Takes the real path of the one file that the call can change. Where that is watched, it is
    /// returned by its path in the tree, with the version that it has in the main tree.
    pub async fn before_edit(&mut self, file: &str) -> Option<(String, Version)> {
        if let Some(worktree) = self.worktree {
            let in_tree = path::shorten(&worktree.layout.tree, file);
            worktree.will_change(Some(in_tree));
            return Some((in_tree.into(), None));
        }
        if !self.watch(Subject::Edit(path::shorten(&self.workspace.layout.tree, file))).await {
            self.compared.before_edit(self.workspace.host, file).await;
        }
        self.in_flight.as_ref()?.file.clone()
    }

    pub async fn before_command(&mut self, reach: &Reach) {
        let Workspace { host, layout, .. } = self.workspace;
        self.has_run_commands = true;
        if let Some(worktree) = self.worktree {
            return worktree.will_change(None);
        }
        let evidence = Evidence::gather(host, &layout.tree, reach.clone(), &self.history).await;
        if self.watch(Subject::Command(Box::new(evidence.clone()))).await {
            *self.sampler.get_mut() = Some(Sampler::of_command(self.workspace, evidence, Vec::new()).await);
        } else {
            self.compared.before_command(host, &layout.tree).await;
        }
    }

    /// Samples the files that the command in flight may write at any moment, until `work` has ended.
    pub async fn sample_during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut sampler = self.sampler.lock().await;
        let sampling = async {
            while let Some((interval, sampler)) = sampler.as_mut().and_then(|it| Some((it.interval_ms()?, it))) {
                self.workspace.host.sleep(interval).await;
                sampler.sample().await;
            }
        };
        match select(pin!(work), pin!(sampling)).await {
            Either::Left((value, _)) => value,
            Either::Right(((), work)) => work.await,
        }
    }

    fn record(&mut self, patch: &Patch) {
        self.recorded.add(patch);
        for (file, (before, _)) in &patch.0 {
            self.history.entry(file.clone()).or_insert(before.is_none());
        }
    }

    /// Starts to watch a call. Returns whether the store can follow it.
    async fn watch(&mut self, subject: Subject<'_>) -> bool {
        if self.unrecorded.is_none() {
            match self.workspace.begin_call(subject, self.is_writer).await {
                Ok(call) => self.in_flight = Some(call),
                Err(failure) => self.unrecorded = Some(failure),
            }
        }
        self.unrecorded.is_none()
    }

    /// What has changed in the main tree during the call in flight. It can be asked again if this is dropped.
    pub async fn after_call(&mut self) -> CallChanges {
        let findings = self.findings_so_far().await;
        if self.in_flight.take().is_some() {
            self.workspace.shared.watch.borrow_mut().tidy();
        }
        findings
    }

    /// From now on, a change is pinned on the command in flight only if this part of it accounts for it.
    pub async fn before_part(&self, reach: Reach) {
        let Workspace { host, layout, .. } = self.workspace;
        if let Some(call) = &self.in_flight {
            let evidence = Evidence::gather(host, &layout.tree, reach, &self.history).await;
            call.part.replace(Some(evidence.clone()));
            *self.sampler.lock().await = Some(Sampler::of_command(self.workspace, evidence, Vec::new()).await);
        }
    }

    pub fn is_watching(&self) -> bool {
        self.in_flight.is_some()
    }

    /// What has changed during the call in flight, since this was last asked.
    pub async fn findings_so_far(&mut self) -> CallChanges {
        let Some(call) = &self.in_flight else { return CallChanges::default() };
        if let Some(sampler) = self.sampler.get_mut() {
            sampler.finish().await;
        }
        if let Err(failure) = self.workspace.find_changes_of(call).await {
            self.unrecorded = Some(failure);
            self.is_partial = true;
        }
        let pinned = call.findings.borrow().pinned.clone();
        let mut changes = match self.sampler.get_mut() {
            Some(sampler) => sampler.split(&pinned).await,
            None => pinned.iter().map(|patch| (true, patch.clone())).collect(),
        };
        *self.sampler.get_mut() = None;
        let mut findings = call.findings.take();
        // Another step's look may have added to the findings meanwhile.
        changes.extend(findings.pinned.drain(..).skip(pinned.len()).map(|patch| (true, patch)));
        changes.extend(findings.unpinned.drain(..).map(|patch| (false, patch)));
        for (is_own, patch) in &changes {
            if *is_own {
                self.record(patch);
            } else {
                self.unpinned.add(patch);
            }
        }
        pinned.iter().for_each(|patch| self.workspace.shared.lookout.watch.borrow_mut().take_note(patch));
        self.unkept.extend(findings.unkept.iter().cloned());
        self.has_changed_unkept |= findings.has_changed_unkept;
        CallChanges { changes, commits: findings.commits, staged: findings.staged }
    }

    /// The files that changed while its commands ran, and that could not be pinned on them.
    pub fn unpinned(&self) -> Changes {
        let mut changes = Changes::default();
        for (file, (before, after)) in self.unpinned.each().iter().flat_map(|patch| &patch.0) {
            Change::between(before, after).into_iter().for_each(|it| it.add_to(&mut changes.unpinned, file.clone()));
        }
        changes
    }

    /// False only if it is known to have changed nothing.
    pub async fn may_have_changed(&self) -> bool {
        if let Some(worktree) = self.worktree {
            return worktree.collect().await.map_or(true, |work| !work.patch.is_empty());
        }
        if !self.recorded.is_empty() || self.has_changed_unkept || self.is_partial || self.carried.has_told_changes {
            return true;
        }
        let compared = self.compared().await;
        compared.partial || !compared.files.is_empty()
    }

    /// The changes that have no patch.
    pub async fn compared(&self) -> Changes {
        let mut changes = self.carried.compared.clone();
        changes.add(&self.compared.changes(self.workspace.host, &self.workspace.layout.tree).await);
        changes
    }

    /// What it has changed in the main tree.
    pub async fn finish(&mut self) -> Changes {
        let mut changes = Changes {
            partial: self.is_partial,
            after_commands: self.has_run_commands,
            unkept: self.unkept.clone(),
            ..self.unpinned()
        };
        if let Some(copies) = self.workspace.copies() {
            changes.add(&copies.summarize(&self.recorded).await);
        } else if !(self.recorded.is_empty() && self.unpinned.is_empty())
            && let Ok(store) = self.workspace.store().await
        {
            self.unrecorded = self
                .unrecorded
                .take()
                .or(store.keep(&[self.recorded.each(), self.unpinned.each()].concat()).await.err());
            changes.add(&store.summarize(&self.recorded).await);
        }
        changes.add(&self.compared().await);
        changes
    }
}
