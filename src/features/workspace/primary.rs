//! Watching the primary agent's calls, which must never wait long for it.
//!
//! A command is watched in the whole tree where a look at that ends in time, and else in the files that it names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, join};

use super::Workspace;
use super::attribution::Evidence;
use super::coverage::{self, Coverage, MAX_UNTRACKED_BYTES};
use super::git::Failure;
use super::patch::Patch;
use super::walker::Walker;
use super::watch::{Findings, Snapshot, Watch, Watched};
use crate::base::path;
use crate::features::guard::Reach;

/// The most entries that are read in the folders that a command names, where the whole tree is not watched.
const MAX_NAMED: usize = 2_000;

/// While it exists, no command is credited with what happens to its file.
pub struct OpenEdit {
    _call: Rc<Watched>,
}

/// What is known of a command before it runs.
pub struct Command<'a> {
    pub reach: Reach,
    /// Each file that its prompt has changed so far, and whether it has made it.
    pub history: &'a BTreeMap<String, bool>,
    pub writes_git: bool,
    /// What `looks_so_far` gave when the call arrived.
    pub looks_before: u64,
    /// The `working_time` at which it must be let go.
    pub deadline: u64,
}

pub struct OpenCommand {
    call: Rc<Watched>,
    /// Nothing if the whole tree is watched.
    named: Option<Named>,
}

struct Named {
    places: Vec<String>,
    watch: RefCell<Watch>,
    /// Why not the whole tree is watched.
    cause: Failure,
}

impl OpenCommand {
    pub fn evidence(&self) -> Evidence {
        self.call.evidence.clone()
    }

    /// Why not the whole tree is watched, and whether the files that the command names are.
    pub fn limit(&self) -> Option<(&Failure, bool)> {
        self.named.as_ref().map(|named| (&named.cause, named.watch.borrow().last.is_some()))
    }
}

impl Workspace<'_> {
    pub fn open_edit(&self, file: &str) -> OpenEdit {
        let call = Rc::new(Watched::of_edit((file.into(), None)));
        self.shared.watch.borrow_mut().add(&call);
        self.shared.lookout.watch.borrow_mut().add(&call);
        OpenEdit { _call: call }
    }

    pub fn close_edit(&self, _edit: OpenEdit, patch: &Patch) {
        self.shared.take_note(patch);
    }

    pub fn looks_so_far(&self) -> u64 {
        self.shared.lookout.count.get()
    }

    /// Also gives the rest of a look that has not ended in time. It prepares the next command's.
    pub async fn open_command(&self, command: Command<'_>) -> (OpenCommand, LocalBoxFuture<'_, ()>) {
        let Command { reach, history, writes_git, looks_before, deadline } = command;
        let Self { host, layout, .. } = *self;
        let lookout = &self.shared.lookout;
        let in_tree = reach.targets.iter().filter_map(|target| path::below(&layout.tree, &target.path));
        let places: Vec<String> = in_tree.map(str::to_owned).collect();
        // A look that has ended while the call waited is as recent as a new one would be.
        let is_recent = lookout.is_warm() && self.looks_so_far() != looks_before && !writes_git;
        let is_cold = !lookout.is_warm();
        let mut look = async move { if is_recent { Ok(()) } else { self.look_out(writes_git).await } }.boxed_local();
        let named_now = async || host.before(Some(deadline), self.snapshot_at(&places)).await?.ok();
        let (looked, named) =
            join(host.before(Some(deadline), &mut look), async { if is_cold { named_now().await } else { None } })
                .await;
        let call = Rc::new(Watched::of_command(Evidence::gather(host, &layout.tree, reach, history).await, true));
        let rest = if looked.is_none() { look.map(drop).boxed_local() } else { async {}.boxed_local() };
        let cause = match looked {
            Some(Ok(())) => {
                lookout.watch.borrow_mut().add(&call);
                return (OpenCommand { call, named: None }, rest);
            }
            Some(Err(failure)) => failure,
            None => Failure("the project had not been read in time".into()),
        };
        let mut watch = Watch::default();
        watch.last = if is_cold { named } else { named_now().await };
        watch.add(&call);
        (OpenCommand { call, named: Some(Named { places, watch: RefCell::new(watch), cause }) }, rest)
    }

    pub async fn close_command(&self, OpenCommand { call, named }: OpenCommand) -> Result<Findings, Failure> {
        match named {
            None => self.look_out(false).await?,
            Some(Named { places, watch, .. }) if !places.is_empty() && watch.borrow().last.is_some() => {
                let now = self.snapshot_at(&places).await?;
                let patch = watch.borrow().changes_up_to(&now);
                self.hand_out(&*self.store().await?, &watch, patch, &now).await?;
            }
            Some(_) => {}
        }
        let findings = call.findings.take();
        findings.pinned.iter().for_each(|patch| self.shared.take_note(patch));
        Ok(findings)
    }

    /// Only the files at or below these paths in the tree.
    async fn snapshot_at(&self, places: &[String]) -> Result<Snapshot, Failure> {
        let Self { host, layout, .. } = *self;
        let mut coverage = Coverage::default();
        coverage.passed_over.extend(path::below(&layout.tree, &layout.trees_folder()).map(str::to_owned));
        let places = coverage::entries(host, &layout.tree, places.iter()).await?;
        let walker = Walker {
            host,
            tree: &layout.tree,
            coverage: &mut coverage,
            most_entries: MAX_NAMED,
            needs_git: &|_| false,
        };
        let found = walker.files_at(places).await.ok_or_else(|| Failure("it names too many files".into()))?;
        let files = coverage.keep_smallest(found, MAX_UNTRACKED_BYTES);
        if files.is_empty() {
            return Ok(Snapshot { coverage, ..Snapshot::default() });
        }
        let versions = self.versions_now(&*self.store().await?, files.iter().map(String::as_str).collect()).await?;
        Ok(Snapshot { versions, coverage, ..Snapshot::default() })
    }
}
