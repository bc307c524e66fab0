//! Who changed what in the main tree. It is looked at just before and after each call that can
//! change it. What the user edits while a model thinks is not seen at all, and what changes while
//! a command runs is the step's only if it can be pinned on that command.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

use futures::future::join;

use super::Workspace;
use super::attribution::{Evidence, Observed};
use super::coverage::{Coverage, entries};
use super::git::{Failure, Git};
use super::listing::Listing;
use super::patch::{Patch, Version, Versions, content_id};
use super::store::{Index, Store};
use crate::base::path;
use crate::host::files::Entry;

/// A call in flight. It is no longer watched once this is dropped.
#[derive(Default)]
pub struct Watched {
    is_writer: bool,
    /// For an edit: its file, as it was. A command can change any.
    pub(super) file: Option<(String, Version)>,
    pub(super) evidence: Evidence,
    /// For the part of the command that runs now, where its parts are watched one by one.
    pub(super) part: RefCell<Option<Evidence>>,
    /// The files that it has deleted so far, each as it was.
    deleted: RefCell<BTreeMap<String, Version>>,
    pub(super) findings: RefCell<Findings>,
}

/// What has changed while a call ran.
#[derive(Default)]
pub struct Findings {
    pub pinned: Vec<Patch>,
    /// The changes that could not be pinned on the call. Anyone may have made them.
    pub unpinned: Vec<Patch>,
    /// What has changed that is too large to be kept, and whether the call is known to have changed any of it.
    pub unkept: BTreeSet<String>,
    pub has_changed_unkept: bool,
    /// The commits that came into HEAD, each as its short id and subject.
    pub commits: Vec<String>,
    /// The files whose entries in the user's index have changed.
    pub staged: BTreeSet<String>,
}

/// What a call is known to do.
pub(super) enum Subject<'a> {
    /// It changes only this file, by its path in the tree.
    Edit(&'a str),
    Command(Box<Evidence>),
}

impl Watched {
    pub(super) fn of_edit(file: (String, Version)) -> Self {
        Self { is_writer: true, file: Some(file), ..Self::default() }
    }

    pub(super) fn of_command(evidence: Evidence, is_writer: bool) -> Self {
        Self { is_writer, evidence, ..Self::default() }
    }

    /// One part may prepare what a later one creates, so for a new file the whole command's words count too.
    fn pins(&self, change: &Observed) -> bool {
        let part = self.part.borrow();
        let is_pinned_on_part = part.as_ref().unwrap_or(&self.evidence).pins(change);
        let is_made = || self.deleted.borrow().contains_key(change.file) || self.evidence.pins(change);
        is_pinned_on_part || (change.before.is_none() && is_made())
    }

    fn has_deleted(&self, version: &Version) -> bool {
        self.deleted.borrow().values().any(|deleted| content_id(deleted) == content_id(version))
    }
}

/// The tree at one look.
#[derive(Default)]
pub(super) struct Snapshot {
    pub versions: Versions,
    pub coverage: Coverage,
    pub staged: Versions,
    /// The commit that HEAD is at. Empty where there is none.
    pub head: String,
}

#[derive(Default)]
pub struct Watch {
    calls: Vec<Weak<Watched>>,
    /// The latest snapshot of the tree.
    pub(super) last: Option<Snapshot>,
}

impl Watch {
    pub(super) fn add(&mut self, call: &Rc<Watched>) {
        self.calls.retain(|call| call.strong_count() > 0);
        self.calls.push(Rc::downgrade(call));
    }

    pub(super) fn has_open_edit(&self, file: &str) -> bool {
        self.calls().any(|call| call.file.as_ref().is_some_and(|(open, _)| open == file))
    }

    fn calls(&self) -> impl Iterator<Item = Rc<Watched>> {
        self.calls.iter().filter_map(Weak::upgrade)
    }

    pub(super) fn commands(&self) -> Vec<Rc<Watched>> {
        self.calls().filter(|call| call.file.is_none()).collect()
    }

    pub(super) fn changes_up_to(&self, now: &Snapshot) -> Patch {
        self.last.as_ref().map(|last| Patch::between(&last.versions, &now.versions)).unwrap_or_default()
    }

    /// What has changed in the files that were kept at the last look and are now, and that no edit has open.
    fn comparable(&self, mut patch: Patch, now: &Snapshot) -> Patch {
        let Some(last) = &self.last else { return Patch::default() };
        // A file that was only not kept before is not new, and undoing it must not delete it.
        patch.0.retain(|file, (before, after)| {
            (before.is_some() || !last.coverage.lacks(file)) && (after.is_some() || !now.coverage.lacks(file))
        });
        for edit in self.calls() {
            edit.file.iter().for_each(|(file, _)| drop(patch.0.remove(file)));
        }
        patch
    }

    /// The versions that private files had before this patch.
    fn private_versions_in(&self, patch: &Patch) -> Vec<String> {
        let private = self.last.iter().flat_map(|last| &last.coverage.private);
        private.filter_map(|file| patch.0.get(file)?.0.clone()).collect()
    }

    /// Hands each change to a command. `old` are the added files that are older than the run.
    fn credit(&self, patch: Patch, old: &BTreeSet<String>, now: &Snapshot, tree: &str, bystander: &Rc<Watched>) {
        let Some(last) = &self.last else { return };
        let commands = self.commands();
        let known: BTreeSet<&str> = if old.is_empty() {
            BTreeSet::new()
        } else {
            last.versions.values().filter_map(|it| it.get(7..)).collect()
        };
        let holds_unkept = |place: &str| {
            let mut lacking = last.coverage.unkept.keys().chain(&last.coverage.passed_over);
            last.coverage.lacks(place) || lacking.any(|inner| place.is_empty() || path::is_within(place, inner))
        };
        let may_move: Vec<bool> =
            commands.iter().map(|it| !old.is_empty() && it.evidence.may_move_from(holds_unkept)).collect();
        let mut pinned = vec![Patch::default(); commands.len()];
        let mut unpinned = Patch::default();
        for (file, (before, after)) in patch.0 {
            let staged = now.staged.get(&file);
            let follows_index = staged != last.staged.get(&file) || staged == after.as_ref();
            let change =
                Observed { file: &file, before: &before, after: &after, follows_index, earlier: &last.versions };
            // It was moved here, and undoing that would delete the only copy.
            let is_only_copy = old.contains(&file) && content_id(&after).is_some_and(|id| !known.contains(id));
            match commands.iter().position(|command| command.pins(&change)) {
                Some(at) if !(is_only_copy && may_move[at]) || commands[at].has_deleted(&after) => {
                    pinned[at].0.insert(file, (before, after))
                }
                // Tools leave logs and caches about, and git is told to ignore them for that reason.
                _ if before.is_none() && now.coverage.kept_ignored.contains(&file) => None,
                _ => unpinned.0.insert(file, (before, after)),
            };
        }
        let unkept = Patch::between(&last.coverage.unkept, &now.coverage.unkept);
        for (command, patch) in commands.iter().zip(pinned) {
            let deleted = patch.0.iter().filter(|(_, (_, after))| after.is_none());
            command.deleted.borrow_mut().extend(deleted.map(|(file, (before, _))| (file.clone(), before.clone())));
            let mut findings = command.findings.borrow_mut();
            findings.pinned.extend(Some(patch).filter(|patch| !patch.is_empty()));
            for (file, (before, after)) in &unkept.0 {
                let is_target = command.evidence.targets(&path::join(tree, file), after.is_none());
                findings.has_changed_unkept |= is_target;
                // The earlier contents are gone for good, so the change is reported no matter who made it.
                findings.unkept.extend((is_target || before.is_some()).then(|| file.clone()));
            }
        }
        let mut findings = bystander.findings.borrow_mut();
        findings.unpinned.extend(Some(unpinned).filter(|patch| !patch.is_empty()));
        findings.staged.extend(Patch::between(&last.staged, &now.staged).0.into_keys());
    }

    /// Lets go of the snapshot once no command needs it.
    pub fn tidy(&mut self) {
        if self.commands().is_empty() {
            self.last = None;
        }
    }

    /// Adds a change whose author is known to the snapshot, so that no command is credited with it.
    pub fn take_note(&mut self, patch: &Patch) {
        self.last.iter_mut().for_each(|last| patch.apply_to(&mut last.versions));
    }
}

impl Workspace<'_> {
    pub(super) async fn begin_call(&self, subject: Subject<'_>, is_writer: bool) -> Result<Rc<Watched>, Failure> {
        if let (Some(copies), Subject::Edit(file)) = (self.copies(), &subject) {
            return Ok(Rc::new(Watched::of_edit((file.to_string(), copies.version_of(file).await?))));
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        let call = Rc::new(match subject {
            Subject::Edit(file) => Watched::of_edit((file.into(), index.version_of(file).await?)),
            Subject::Command(evidence) => {
                self.look(&store, &index).await?;
                Watched::of_command(*evidence, is_writer)
            }
        });
        self.shared.watch.borrow_mut().add(&call);
        Ok(call)
    }

    /// Brings the call's findings up to now.
    pub(super) async fn find_changes_of(&self, call: &Rc<Watched>) -> Result<(), Failure> {
        if let (Some(copies), Some((file, before))) = (self.copies(), &call.file) {
            call.findings.replace(self.edited(file, before, copies.version_of(file).await?));
            return Ok(());
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        let Some((file, before)) = &call.file else { return self.look(&store, &index).await };
        call.findings.replace(self.edited(file, before, index.version_of(file).await?));
        Ok(())
    }

    fn edited(&self, file: &str, before: &Version, after: Version) -> Findings {
        let patch = (after != *before).then(|| Patch([(file.into(), (before.clone(), after))].into_iter().collect()));
        let pinned = patch.into_iter().inspect(|patch| self.shared.take_note(patch)).collect();
        Findings { pinned, ..Findings::default() }
    }

    async fn look(&self, store: &Store, index: &Index) -> Result<(), Failure> {
        let now = self.snapshot(store, index).await?;
        let patch = self.shared.watch.borrow().changes_up_to(&now);
        self.hand_out(store, &self.shared.watch, patch, &now).await?;
        self.shared.watch.borrow_mut().last = Some(now);
        Ok(())
    }

    /// Adds what has changed since the watch's last look to the findings of its commands. `now` needs no versions.
    pub(super) async fn hand_out(
        &self,
        store: &Store,
        watch: &RefCell<Watch>,
        patch: Patch,
        now: &Snapshot,
    ) -> Result<(), Failure> {
        let patch = watch.borrow().comparable(patch, now);
        let commands = watch.borrow().commands();
        // What no command accounts for is shown with a writer, if one is at work.
        let Some(bystander) = commands.iter().find(|call| call.is_writer).or(commands.first()) else { return Ok(()) };
        let private = watch.borrow().private_versions_in(&patch);
        for version in private {
            store.remember_as_private(&version).await;
        }
        let added: Vec<&String> = patch.0.iter().filter(|(_, (before, _))| before.is_none()).map(|it| it.0).collect();
        let entries = entries(self.host, &self.layout.tree, added.iter().copied()).await?;
        let is_new = |entry: &Entry| entry.dates_from.is_some_and(|time| time >= self.opened_at as f64);
        let new: BTreeSet<&String> = entries.iter().filter(|(_, entry)| is_new(entry)).map(|(file, _)| file).collect();
        let old = added.into_iter().filter(|file| !new.contains(file)).cloned().collect();
        let last_head = watch.borrow().last.as_ref().map(|last| last.head.clone()).unwrap_or_default();
        let commits = self.commits_between(&last_head, &now.head).await;
        bystander.findings.borrow_mut().commits.extend(commits);
        watch.borrow().credit(patch, &old, now, &self.layout.tree, bystander);
        Ok(())
    }

    /// The commit that HEAD is at. Empty where there is none.
    pub(super) async fn head(&self) -> String {
        if !self.layout.in_git {
            return String::new();
        }
        Git::new(self.host, &self.layout.tree).word(&["rev-parse", "--verify", "HEAD"]).await.unwrap_or_default()
    }

    async fn snapshot(&self, store: &Store, index: &Index) -> Result<Snapshot, Failure> {
        let (refreshed, head) = join(self.refresh(index), self.head()).await;
        let (listing, mut coverage) = refreshed?;
        coverage.add_ignored(self.host, self.layout, &listing).await?;
        let (versions, ignored) = join(index.versions(), store.read_ignored(&coverage.kept_ignored)).await;
        let mut versions = versions?;
        match ignored {
            Ok(ignored) => versions.extend(ignored),
            // One that cannot be read must not keep the rest of the tree from being watched.
            Err(_) => coverage
                .unkept
                .extend(std::mem::take(&mut coverage.kept_ignored).into_iter().map(|file| (file, String::new()))),
        }
        Ok(Snapshot { versions, coverage, staged: listing.staged, head })
    }

    /// Where HEAD has moved without a new commit, it is the one that HEAD is at now.
    async fn commits_between(&self, before: &str, after: &str) -> Vec<String> {
        if before == after || after.is_empty() {
            return Vec::new();
        }
        let git = Git::new(self.host, &self.layout.tree);
        let log = async |most: &str, range: &str| {
            let args = ["log", "--no-show-signature", "--format=%h %s", most, range, "--"];
            git.run(&args).await.unwrap_or_default().lines().map(str::to_owned).collect::<Vec<_>>()
        };
        let new = log("-20", &if before.is_empty() { after.into() } else { format!("{before}..{after}") }).await;
        if new.is_empty() { log("-1", after).await } else { new }
    }

    /// Reads the whole main tree. While a command runs, a file that it has git ignore must not seem deleted.
    pub(super) async fn refresh(&self, index: &Index) -> Result<(Listing, Coverage), Failure> {
        let mut listing = Listing::of_tree(self.host, self.layout).await?;
        let coverage = Coverage::limit_untracked(self.host, &self.layout.tree, &mut listing).await?;
        let prunes = self.shared.watch.borrow().commands().is_empty();
        index.refresh(&listing, prunes).await?;
        Ok((listing, coverage))
    }
}
