//! Makes requests to models whole, as `js/core/kept-requests.ts` does for the real hosts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Default)]
pub struct KeptRequests(BTreeMap<u64, Value>);

impl KeptRequests {
    pub fn make_whole(&mut self, difference: &Value) -> Value {
        let mut whole = difference.clone();
        let mut take_number = |field| whole.as_object_mut().unwrap().shift_remove(field).unwrap().as_u64().unwrap();
        let conversation = take_number("conversation");
        let kept = take_number("kept") as usize;
        let last = self.0.entry(conversation).or_insert(json!({ "messages": [] }));
        for field in ["systemPrompt", "tools"] {
            if whole[field].is_null() {
                whole[field] = last[field].take();
            }
        }
        let messages = [&last["messages"].as_array().unwrap()[..kept], whole["messages"].as_array().unwrap()].concat();
        whole["messages"] = messages.into();
        last.clone_from(&whole);
        whole
    }

    pub fn forget(&mut self, conversation: &Value) {
        self.0.remove(&conversation.as_u64().unwrap()).expect("only what is kept is forgotten");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
