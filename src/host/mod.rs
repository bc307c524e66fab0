//! The core's only way to the outside: typed requests that a host answers when it can.
//!
//! Each request is plain data with one reply. Dropping an unanswered request tells the host to
//! abort it, so ending a future ends its model calls, processes, timers, dialogs and locks.

pub(crate) mod cancel;
pub(crate) mod database;
pub(crate) mod events;
pub mod exchange;
pub(crate) mod files;
pub(crate) mod kept_request;
pub mod message;
pub(crate) mod models;
pub mod ports;
pub(crate) mod primary;
pub mod session;
pub(crate) mod system;
pub(crate) mod tools;
pub(crate) mod ui;
pub(crate) mod web;

use std::pin::pin;
use std::rc::Rc;

use futures::future::{Either, select};
use serde::Deserialize;
use ts_rs::TS;

use self::cancel::Cancel;
use self::exchange::{CallId, Exchange, Pending};
use self::ports::Port;
use crate::named_enum;

named_enum! {
    pub enum HostErrorKind {
        NotFound = "notFound",
        Exists = "exists",
        TooLarge = "tooLarge",
        /// The host has no such port.
        Unsupported = "unsupported",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
pub struct HostError {
    pub kind: HostErrorKind,
    pub message: String,
}

impl HostError {
    pub fn failed(message: impl ToString) -> Self {
        Self { kind: HostErrorKind::Failed, message: message.to_string() }
    }
}

pub type HostResult<T> = Result<T, HostError>;

/// The host, as seen from one call. Its requests name that call, so that the host knows whose
/// dialogs and progress they are.
#[derive(Clone)]
pub struct Host {
    exchange: Rc<Exchange>,
    call: CallId,
    /// The call's own. Its dialogs close when it fires.
    cancel: Cancel,
    /// Whether its dialogs wait for their turn, and make others wait.
    takes_turns: bool,
}

impl Host {
    pub fn new(exchange: Rc<Exchange>, call: CallId, cancel: Cancel) -> Self {
        Self { exchange, call, cancel, takes_turns: true }
    }

    /// Sends the request now. The result is awaited, or dropped to abort it.
    pub fn request<P: Port>(&self, input: P) -> Pending<P::Output> {
        self.exchange.open(self.call, input)
    }

    /// Sends a request whose reply does not matter.
    pub fn notify<P: Port>(&self, input: P) {
        self.exchange.send_request(self.call, input);
    }

    /// Milliseconds since 1970.
    pub fn now(&self) -> u64 {
        self.exchange.now()
    }

    /// 32 random bits, for identifiers and jitter.
    pub fn random(&self) -> u32 {
        self.exchange.random()
    }

    pub async fn sleep(&self, ms: u64) {
        self.exchange.start_timer(ms).await.ok();
    }

    /// Waits for the reply, but aborts the request once it has shown no sign of life for
    /// `limit_ms`. Time in which the user is being asked something does not count.
    pub async fn unless_idle<T>(&self, mut pending: Pending<T>, limit_ms: u64) -> Option<HostResult<T>>
    where
        T: serde::de::DeserializeOwned,
    {
        loop {
            let left = limit_ms.checked_sub(pending.idle_ms()).filter(|&left| left > 0)?;
            if let Either::Left((reply, _)) = select(&mut pending, pin!(self.sleep(left))).await {
                return Some(reply);
            }
        }
    }

    /// A clock for deadlines, which stands still while the user is being asked something.
    pub fn working_time(&self) -> u64 {
        self.now().saturating_sub(self.exchange.dialogs_ms())
    }

    /// Drops `work` once `working_time` has reached the deadline, which aborts its requests.
    pub async fn before<T>(&self, deadline: Option<u64>, work: impl Future<Output = T>) -> Option<T> {
        const SHORTEST_WAIT_MS: u64 = 20;
        const LONGEST_WAIT_MS: u64 = 3_600_000;
        let Some(deadline) = deadline else { return Some(work.await) };
        let mut work = pin!(work);
        loop {
            let left = deadline.checked_sub(self.working_time()).filter(|&left| left > 0)?;
            let timer = pin!(self.sleep(left.clamp(SHORTEST_WAIT_MS, LONGEST_WAIT_MS)));
            if let Either::Left((value, _)) = select(&mut work, timer).await {
                return Some(value);
            }
        }
    }

    /// Records that a dialog, ours or another extension's, has opened or closed.
    pub fn set_dialog_open(&self, open: bool) {
        self.exchange.set_dialog_open(open);
    }
}
