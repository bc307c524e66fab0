//! Taking turns at something, across routes and across Pi processes.

use futures::lock::{Mutex, MutexGuard};

use crate::host::files::{HeldLock, Holder, Lock};
use crate::host::{Host, HostErrorKind};
use crate::kernel::layout::StateError;

const POLL_MS: u64 = 200;
/// A holder that cannot be seen may be long dead, so it is not waited for without end.
const UNSEEN_HOLDER_WAIT_MS: u64 = 60_000;

#[derive(Default)]
pub struct Turns {
    turn: Mutex<()>,
}

/// One holder's exclusive use of something, which ends when this is dropped.
pub struct Turn<'a> {
    _across_processes: Option<HeldLock>,
    _in_this_process: MutexGuard<'a, ()>,
}

impl Turns {
    /// Calls `on_wait` if another has to finish first.
    pub async fn take(&self, host: &Host, path: String, on_wait: impl FnOnce()) -> Result<Turn<'_>, StateError> {
        let mut on_wait = Some(on_wait);
        let mut wait = || on_wait.take().into_iter().for_each(|on_wait| on_wait());
        let turn = match self.turn.try_lock() {
            Some(turn) => turn,
            None => {
                wait();
                self.turn.lock().await
            }
        };
        let give_up_at = host.now() + UNSEEN_HOLDER_WAIT_MS;
        let lock = loop {
            match host.hold(Lock { path: path.clone() }).await {
                Ok(Ok(lock)) => break Some(lock),
                Ok(Err(Holder::Elsewhere)) if host.now() >= give_up_at => {
                    return Err(StateError::LockedElsewhere(path));
                }
                Ok(Err(_)) => wait(),
                // A host without locks has no other processes to keep out.
                Err(error) if error.kind == HostErrorKind::Unsupported => break None,
                Err(cause) => return Err(StateError::Unwritable { path, cause }),
            }
            host.sleep(POLL_MS).await;
        };
        Ok(Turn { _across_processes: lock, _in_this_process: turn })
    }
}
