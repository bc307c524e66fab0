//! The module's exports and imports.

use std::cell::RefCell;
use std::collections::HashMap;

use gloo_timers::callback::Timeout;
use serde_json::Value;
use wasm_bindgen::JsValue;
use wasm_bindgen::prelude::wasm_bindgen;

use super::{Core, js_value};
use crate::host::exchange::{Link, RequestId};

/// `setTimeout` fires at once for a longer delay.
const LONGEST_TIMER_MS: u64 = i32::MAX as u64;

#[wasm_bindgen(js_namespace = chalinHost)]
extern "C" {
    fn send(message: JsValue);
    #[wasm_bindgen(js_name = timerFired)]
    fn timer_fired(request: RequestId);
    fn panicked(message: &str);
}

#[derive(Default)]
struct Imports {
    timers: RefCell<HashMap<RequestId, Timeout>>,
}

impl Link for Imports {
    fn send(&self, message: Value) {
        send(js_value::of(&message));
    }

    fn now(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn random(&self) -> u32 {
        getrandom::u32().expect("every supported runtime has Web Crypto")
    }

    fn start_timer(&self, id: RequestId, ms: u64) {
        // The callback runs no task, since nobody would catch a trap in it. The host replies instead.
        let timer = Timeout::new(ms.min(LONGEST_TIMER_MS) as u32, move || timer_fired(id));
        self.timers.borrow_mut().insert(id, timer);
    }

    fn drop_timer(&self, id: RequestId) {
        self.timers.borrow_mut().remove(&id);
    }
}

thread_local! {
    static CORE: RefCell<Core> = {
        // A trap carries no message, so it has to leave by another way first.
        std::panic::set_hook(Box::new(|panic| panicked(&panic.to_string())));
        super::vfs::register();
        RefCell::new(Core::new(Imports::default()))
    };
}

#[wasm_bindgen]
pub fn call(call: u32, name: String, input: String) {
    CORE.with_borrow_mut(|core| core.call(call, name, input));
}

#[wasm_bindgen]
pub fn reply(request: u32, reply: String) {
    CORE.with_borrow_mut(|core| core.reply(request, reply));
}

#[wasm_bindgen]
pub fn pulse(request: u32) {
    CORE.with_borrow_mut(|core| core.pulse(request));
}

#[wasm_bindgen]
pub fn cancel(call: u32) {
    CORE.with_borrow_mut(|core| core.cancel(call));
}

#[wasm_bindgen]
pub fn config_schema() -> String {
    format!("{:#}", crate::app::config::FORMAT.schema())
}

#[wasm_bindgen]
pub fn manifest() -> String {
    crate::app::App::default().manifest().to_string()
}
