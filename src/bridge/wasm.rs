//! The module's exports and imports.

use std::cell::RefCell;

use wasm_bindgen::prelude::wasm_bindgen;

use super::Core;
use crate::host::exchange::Link;

#[wasm_bindgen(js_namespace = chalinHost)]
extern "C" {
    fn send(message: &str);
    pub(super) fn now() -> f64;
    pub(super) fn random() -> f64;
    fn panicked(message: &str);
}

struct Imports;

impl Link for Imports {
    fn send(&self, message: &str) {
        send(message);
    }

    fn now(&self) -> u64 {
        now() as u64
    }
}

thread_local! {
    static CORE: RefCell<Core> = {
        // A trap carries no message, so it has to leave by another way first.
        std::panic::set_hook(Box::new(|panic| panicked(&panic.to_string())));
        super::vfs::register();
        RefCell::new(Core::new(Imports))
    };
}

#[wasm_bindgen]
pub fn call(call: u32, name: String, input: String) {
    CORE.with_borrow_mut(|core| core.call(call, name, input));
}

#[wasm_bindgen]
pub fn reply(request: u32, answer: String) {
    CORE.with_borrow_mut(|core| core.reply(request, answer));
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
    format!("{:#}", <crate::kernel::config::Config as crate::kernel::config::Settings>::schema())
}
