//! Turns in the order in which they were asked for, which the `futures` mutex does not keep.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::pending;

use crate::host::cancel::Cancel;

#[derive(Default)]
pub struct Queue(RefCell<VecDeque<Cancel>>);

/// A place in the queue, which is given up when this is dropped.
pub struct Place<'a> {
    queue: &'a Queue,
    /// Fires when it is the first.
    called: Cancel,
}

impl Queue {
    pub fn join(&self) -> Place<'_> {
        let called = Cancel::default();
        self.0.borrow_mut().push_back(called.clone());
        self.call_first();
        Place { queue: self, called }
    }

    fn call_first(&self) {
        self.0.borrow().front().into_iter().for_each(Cancel::cancel);
    }
}

impl Place<'_> {
    pub async fn turn(&self) {
        self.called.guard(pending::<()>()).await.ok();
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.queue.0.borrow_mut().retain(|other| !other.is_same(&self.called));
        self.queue.call_first();
    }
}
