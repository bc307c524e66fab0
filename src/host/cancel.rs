//! A token that asks work to stop, while leaving it time to record how it ended.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Either, Shared, select};

#[derive(Clone)]
pub struct Cancel {
    trigger: Rc<RefCell<Option<oneshot::Sender<()>>>>,
    triggered: Shared<oneshot::Receiver<()>>,
}

#[derive(Debug)]
pub struct Cancelled;

impl Default for Cancel {
    fn default() -> Self {
        let (trigger, triggered) = oneshot::channel();
        Self { trigger: Rc::new(RefCell::new(Some(trigger))), triggered: triggered.shared() }
    }
}

impl Cancel {
    pub fn cancel(&self) {
        // Dropping the sender wakes every waiter.
        self.trigger.take();
    }

    pub fn is_cancelled(&self) -> bool {
        self.trigger.borrow().is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.trigger, &other.trigger)
    }

    /// Runs `work` until the token fires, then drops it, which aborts its requests.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T, Cancelled> {
        match select(self.triggered.clone(), pin!(work)).await {
            Either::Left(_) => Err(Cancelled),
            Either::Right((value, _)) => Ok(value),
        }
    }
}
