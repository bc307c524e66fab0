//! Pairs the requests that go to the host with the replies and pulses that come back.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::ports::Port;
use super::{HostError, HostResult};
use crate::base::json;

pub type CallId = u32;
pub type RequestId = u32;

/// What the core needs of its surroundings. No method may call back into the core.
pub trait Link {
    fn send(&self, message: Value);
    /// Milliseconds since 1970.
    fn now(&self) -> u64;
    fn random(&self) -> u32;
    /// Has the host reply to this request after so many milliseconds.
    fn start_timer(&self, id: RequestId, ms: u64);
    /// Called once for each timer, whether it has fired or not.
    fn drop_timer(&self, id: RequestId);
}

/// Everything that the core says to a host.
#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Outgoing<T> {
    Request { id: RequestId, call: CallId, port: &'static str, input: T },
    Abort { id: RequestId },
    // No more requests will build on the last one of this conversation.
    Forget { conversation: RequestId },
    Result { call: CallId, value: T },
    Failure { call: CallId, message: String },
}

/// A host's answer to a request.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Answer<T> {
    Ok(T),
    Error(HostError),
}

#[derive(Default)]
struct Slot {
    reply: Option<String>,
    is_timer: bool,
    pulsed: bool,
    alive_at: u64,
    waker: Option<Waker>,
}

pub struct Exchange {
    link: Box<dyn Link>,
    last_id: Cell<RequestId>,
    slots: RefCell<HashMap<RequestId, Slot>>,
    /// Whether the host shows any dialog, which for it includes our panels.
    host_has_dialog: Cell<bool>,
    /// How many calls have panels open, and how many are asking for an approval.
    pub(super) browsing: Cell<usize>,
    pub(super) asking: Cell<usize>,
    /// Whether work may be waiting for the user.
    dialog_open: Cell<bool>,
    dialog_changed_at: Cell<u64>,
    closed_dialogs_ms: Cell<u64>,
    /// Held while one of our dialogs is up, because a user can answer only one at a time.
    pub(super) dialog_turn: futures::lock::Mutex<()>,
    /// The paths of the locks that this core has taken. One that is released has no strong reference.
    pub(super) own_locks: RefCell<Vec<std::rc::Weak<str>>>,
}

impl Exchange {
    pub fn new(link: Box<dyn Link>) -> Self {
        Self {
            link,
            last_id: Cell::default(),
            slots: RefCell::default(),
            host_has_dialog: Cell::default(),
            browsing: Cell::default(),
            asking: Cell::default(),
            dialog_open: Cell::default(),
            dialog_changed_at: Cell::default(),
            closed_dialogs_ms: Cell::default(),
            dialog_turn: futures::lock::Mutex::default(),
            own_locks: RefCell::default(),
        }
    }

    pub fn now(&self) -> u64 {
        self.link.now()
    }

    pub fn random(&self) -> u32 {
        self.link.random()
    }

    pub fn send<T: Serialize>(&self, message: &Outgoing<T>) {
        self.link.send(serde_json::to_value(message).expect("protocol types have string keys only"));
    }

    pub(super) fn next_id(&self) -> RequestId {
        self.last_id.set(self.last_id.get().wrapping_add(1));
        self.last_id.get()
    }

    pub(super) fn send_request<P: Port>(&self, call: CallId, input: P) -> RequestId {
        let id = self.next_id();
        self.send(&Outgoing::Request { id, call, port: P::NAME, input });
        id
    }

    pub(super) fn open<P: Port>(self: &Rc<Self>, call: CallId, input: P) -> Pending<P::Output> {
        let id = self.send_request(call, input);
        self.slots.borrow_mut().insert(id, Slot { alive_at: self.now(), ..Slot::default() });
        Pending { exchange: self.clone(), id, output: PhantomData }
    }

    pub(super) fn start_timer(self: &Rc<Self>, ms: u64) -> Pending<()> {
        let id = self.next_id();
        self.link.start_timer(id, ms);
        self.slots.borrow_mut().insert(id, Slot { is_timer: true, ..Slot::default() });
        Pending { exchange: self.clone(), id, output: PhantomData }
    }

    /// Forgets a request, and aborts it if it has no reply.
    fn close(&self, id: RequestId, has_reply: bool) {
        let Some(slot) = self.slots.borrow_mut().remove(&id) else { return };
        if slot.is_timer {
            self.link.drop_timer(id);
        } else if !has_reply && slot.reply.is_none() {
            self.send(&Outgoing::<()>::Abort { id });
        }
    }

    /// A reply to a request that nobody waits for any more is dropped.
    pub fn reply(&self, id: RequestId, json: String) {
        self.wake(id, |slot| slot.reply = Some(json));
    }

    pub fn pulse(&self, id: RequestId) {
        self.wake(id, |slot| {
            slot.pulsed = true;
            slot.alive_at = self.now();
        });
    }

    fn wake(&self, id: RequestId, update: impl FnOnce(&mut Slot)) {
        if let Some(slot) = self.slots.borrow_mut().get_mut(&id) {
            update(slot);
            if let Some(waker) = slot.waker.take() {
                waker.wake();
            }
        }
    }

    pub(super) fn set_dialog_open(&self, open: bool) {
        self.host_has_dialog.set(open);
        self.settle_clock();
    }

    /// Nothing waits for a user who only looks at a panel, so time-outs go on.
    pub(super) fn settle_clock(&self) {
        let open = self.host_has_dialog.get() && (self.browsing.get() == 0 || self.asking.get() > 0);
        if open == self.dialog_open.get() {
            return;
        }
        self.closed_dialogs_ms.set(self.dialogs_ms());
        self.dialog_open.set(open);
        self.dialog_changed_at.set(self.now());
    }

    /// How long dialogs have been open, in all.
    pub(super) fn dialogs_ms(&self) -> u64 {
        let open_ms = self.dialog_open.get().then(|| self.now().saturating_sub(self.dialog_changed_at.get()));
        self.closed_dialogs_ms.get() + open_ms.unwrap_or(0)
    }

    /// Ready with what `take` finds in the slot; until then the task is parked there.
    fn poll_slot<T>(&self, id: RequestId, context: &Context, take: impl FnOnce(&mut Slot) -> Option<T>) -> Poll<T> {
        let mut slots = self.slots.borrow_mut();
        let Some(slot) = slots.get_mut(&id) else { return Poll::Pending };
        take(slot).map_or_else(
            || {
                slot.waker = Some(context.waker().clone());
                Poll::Pending
            },
            Poll::Ready,
        )
    }
}

/// A request in flight.
#[must_use = "dropping a request aborts it"]
pub struct Pending<T> {
    exchange: Rc<Exchange>,
    id: RequestId,
    output: PhantomData<fn() -> T>,
}

impl<T> Pending<T> {
    /// Waits for the first pulse or the reply, and says whether the request is still open.
    pub(super) async fn first_pulse(&self) -> bool {
        let open = |slot: &mut Slot| (slot.pulsed || slot.reply.is_some()).then_some(slot.reply.is_none());
        std::future::poll_fn(|context| self.exchange.poll_slot(self.id, context, open)).await
    }

    pub(super) fn idle_ms(&self) -> u64 {
        let exchange = &self.exchange;
        if exchange.dialog_open.get() {
            return 0;
        }
        let alive_at = exchange.slots.borrow().get(&self.id).map_or(0, |slot| slot.alive_at);
        exchange.now().saturating_sub(alive_at.max(exchange.dialog_changed_at.get()))
    }
}

impl<T: DeserializeOwned> Future for Pending<T> {
    type Output = HostResult<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let json = std::task::ready!(self.exchange.poll_slot(self.id, context, |slot| slot.reply.take()));
        self.exchange.close(self.id, true);
        Poll::Ready(answer_in(&json).and_then(|value| json::take(value).map_err(unreadable)))
    }
}

fn answer_in(reply: &str) -> HostResult<Value> {
    let mut answer: Value = serde_json::from_str(reply).map_err(unreadable)?;
    // Reading it as an `Answer` would rebuild the whole value.
    if let Some(value) = answer.get_mut("ok") {
        return Ok(value.take());
    }
    match json::take(answer).map_err(unreadable)? {
        Answer::Ok(value) => Ok(value),
        Answer::Error(error) => Err(error),
    }
}

fn unreadable(error: serde_json::Error) -> HostError {
    HostError::failed(format!("the host's reply could not be read: {error}"))
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.exchange.close(self.id, false);
    }
}
