//! Where a host meets the core: four ways in, one way out.
//!
//! The core has no promises. It runs only inside `call`, `reply`, `pulse` and `cancel`, until every
//! task waits on the host again, and a timer that fires comes in as a reply too. So a host that
//! catches a trap around those four has caught every trap, and a test host controls time.

#[cfg(target_arch = "wasm32")]
mod js_value;
#[cfg(target_arch = "wasm32")]
mod sqlite_system;
#[cfg(target_arch = "wasm32")]
mod vfs;
#[cfg(target_arch = "wasm32")]
mod wasm;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;

use crate::app::App;
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::exchange::{CallId, Exchange, Link, Outgoing, RequestId};

pub struct Core {
    app: Rc<App>,
    exchange: Rc<Exchange>,
    tasks: LocalPool,
    calls: Rc<RefCell<HashMap<CallId, Cancel>>>,
}

impl Core {
    pub fn new(link: impl Link + 'static) -> Self {
        let exchange = Rc::new(Exchange::new(Box::new(link)));
        Self { app: Rc::default(), exchange, tasks: LocalPool::new(), calls: Rc::default() }
    }

    /// Starts a row of the table in `app::calls`. It ends with one `result` or `failure`.
    pub fn call(&mut self, call: CallId, name: String, input: String) {
        let (app, exchange, calls) = (self.app.clone(), self.exchange.clone(), self.calls.clone());
        let cancel = Cancel::default();
        calls.borrow_mut().insert(call, cancel.clone());
        let task = async move {
            let outcome = app.handle(Host::new(exchange.clone(), call, cancel.clone()), cancel, &name, &input).await;
            calls.borrow_mut().remove(&call);
            exchange.send(&match outcome {
                Ok(value) => Outgoing::Result { call, value },
                Err(error) => Outgoing::Failure { call, message: error.to_string() },
            });
        };
        self.tasks.spawner().spawn_local(task).expect("the pool lives as long as the core");
        self.tasks.run_until_stalled();
    }

    pub fn reply(&mut self, request: RequestId, reply: String) {
        self.exchange.reply(request, reply);
        self.tasks.run_until_stalled();
    }

    /// Tells the core that an open request has made progress.
    pub fn pulse(&mut self, request: RequestId) {
        self.exchange.pulse(request);
        self.tasks.run_until_stalled();
    }

    /// Asks a call to stop. It still ends with a result.
    pub fn cancel(&mut self, call: CallId) {
        if let Some(cancel) = self.calls.borrow().get(&call) {
            cancel.cancel();
        }
        self.tasks.run_until_stalled();
    }
}
