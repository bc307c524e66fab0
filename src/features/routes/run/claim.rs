//! Which Pi a run belongs to, and which runs the primary agent has yet to hear of.
//!
//! Both are in `runs/open/`: a lock that ends with its process, and a note that does not.

use super::journal::{EXTENSION, FOLDER};
use crate::base::path;
use crate::host::files::{Entry, EntryKind, HeldLock, Holder, Remove, Stat, WriteMode};
use crate::host::{Host, HostErrorKind};
use crate::kernel::layout::{Layout, StateError};

/// Another Pi that only looks holds the lock for a moment too.
const TRIES: u32 = 3;
const RETRY_MS: u64 = 50;
/// A run shows as ended while this Pi still clears up after it and writes its report.
const OWN_HOLDER_WAIT_MS: u64 = 60_000;

#[derive(Debug, thiserror::Error)]
pub enum ClaimError {
    #[error("It is running in another Pi.")]
    Live,
    #[error("This Pi is still working on it. Try again when it has finished.")]
    Busy,
    #[error("A Pi on another machine or in another container has it. If that one is gone, delete the folder {0}.")]
    Elsewhere(String),
    #[error(transparent)]
    State(#[from] StateError),
}

/// No other Pi runs this run for as long as this is held.
pub struct Claim {
    _locks: [Option<HeldLock>; 2],
    note: String,
}

fn note_of(layout: &Layout, id: &str) -> String {
    layout.private_file(&format!("{FOLDER}/open/{id}"))
}

/// The lock that a Pi of an earlier version takes, for a run that is still in the project.
async fn lock_in_project(host: &Host, layout: &Layout, id: &str) -> Option<String> {
    let lock = layout.project_file(&format!("{FOLDER}/open/{id}.lock"));
    let paths = vec![lock.clone(), layout.project_file(&format!("{FOLDER}/{id}{EXTENSION}"))];
    host.request(Stat { paths }).await.ok()?.iter().any(Option::is_some).then_some(lock)
}

async fn hold(host: &Host, path: String) -> Result<Option<HeldLock>, ClaimError> {
    match host.hold_path(&path).await {
        Ok(Ok(lock)) => Ok(Some(lock)),
        Ok(Err(Holder::LiveProcess)) => Err(ClaimError::Live),
        Ok(Err(Holder::Elsewhere)) => Err(ClaimError::Elsewhere(path)),
        // A host without locks has no other processes to keep out.
        Err(error) if error.kind == HostErrorKind::Unsupported => Ok(None),
        Err(cause) => Err(StateError::Unwritable { path, cause }.into()),
    }
}

impl Claim {
    /// Tries once.
    pub async fn try_take(host: &Host, layout: &Layout, id: &str) -> Result<Self, ClaimError> {
        let note = note_of(layout, id);
        let mut locks = [hold(host, format!("{note}.lock")).await?, None];
        if let Some(lock) = lock_in_project(host, layout, id).await {
            let folder = path::parent(&lock).unwrap_or_default();
            let unwritable = |cause| StateError::Unwritable { path: folder.into(), cause };
            let target = host.resolve(folder).await.map_err(unwritable)?.path;
            if target != folder {
                return Err(StateError::Linked { path: folder.into(), target }.into());
            }
            locks[1] = hold(host, lock).await?;
        }
        Ok(Self { _locks: locks, note })
    }

    /// Waits for a run that has ended in this Pi to be let go.
    pub async fn take(host: &Host, layout: &Layout, id: &str) -> Result<Self, ClaimError> {
        layout.open_private_folder(host, FOLDER).await?;
        let lock = format!("{}.lock", note_of(layout, id));
        let give_up_at = host.now() + OWN_HOLDER_WAIT_MS;
        while host.has_lock(&lock) {
            if host.now() >= give_up_at {
                return Err(ClaimError::Busy);
            }
            host.sleep(RETRY_MS).await;
        }
        for _ in 1..TRIES {
            match Self::try_take(host, layout, id).await {
                Err(ClaimError::Live) => host.sleep(RETRY_MS).await,
                taken => return taken,
            }
        }
        Self::try_take(host, layout, id).await
    }

    pub(super) async fn leave_note(&self, host: &Host) -> Result<(), StateError> {
        let written = host.write(&self.note, String::new(), WriteMode::Create).await;
        written.or_else(|cause| match cause.kind {
            HostErrorKind::Exists => Ok(()),
            _ => Err(StateError::Unwritable { path: self.note.clone(), cause }),
        })
    }

    /// Nobody needs to be told of the run any more.
    pub async fn close(self, host: &Host) {
        host.request(Remove { path: self.note }).await.ok();
    }
}

/// Whether some Pi has the run. Where no lock can be made, none can have it.
pub async fn is_taken(host: &Host, layout: &Layout, id: &str) -> bool {
    let lock = format!("{FOLDER}/open/{id}.lock");
    let paths = vec![layout.private_file(&lock), layout.project_file(&lock)];
    let is_there = host.request(Stat { paths }).await.is_ok_and(|locks| locks.iter().any(Option::is_some));
    is_there && matches!(Claim::try_take(host, layout, id).await, Err(ClaimError::Live | ClaimError::Elsewhere(_)))
}

/// The notes, each named after its run, newest first.
pub async fn notes(host: &Host, layout: &Layout) -> Vec<Entry> {
    let entries = host.list(&layout.private_file(&format!("{FOLDER}/open"))).await.unwrap_or_default();
    entries.into_iter().rev().filter(|entry| entry.kind == EntryKind::File).collect()
}
