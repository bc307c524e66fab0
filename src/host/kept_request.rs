//! The host's copy of a conversation's last request, so that only what is new in the next one crosses the bridge.
//!
//! `js/core/kept-requests.ts` is the other end. It makes each request whole again before a port sees it.

use std::rc::Rc;

use serde::Serialize;
use ts_rs::TS;

use super::Host;
use super::exchange::{Exchange, Outgoing, RequestId};
use super::message::Message;
use super::tools::ToolSpec;

/// The host forgets its copy when this is dropped.
pub struct KeptRequest {
    exchange: Rc<Exchange>,
    conversation: RequestId,
    system_prompt: Option<String>,
    tools: Option<Vec<ToolSpec>>,
    messages: Vec<Rc<Message>>,
}

// Only the difference from the last request is sent. The TypeScript type is that of the whole, which ports get.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RequestContent {
    #[ts(skip)]
    conversation: RequestId,
    // These two are nothing if they are unchanged.
    #[ts(as = "String")]
    system_prompt: Option<String>,
    #[ts(as = "Vec<ToolSpec>")]
    tools: Option<Vec<ToolSpec>>,
    // How many of the last request's messages come before `messages`.
    #[ts(skip)]
    kept: usize,
    #[ts(type = "unknown[]")]
    messages: Vec<Rc<Message>>,
}

impl KeptRequest {
    pub fn new(host: &Host) -> Self {
        let exchange = host.exchange.clone();
        Self { conversation: exchange.next_id(), exchange, system_prompt: None, tools: None, messages: Vec::new() }
    }

    /// Takes this as the host's copy from now on, so what is returned must be sent at once.
    pub fn change_to(&mut self, system_prompt: &str, tools: &[ToolSpec], messages: Vec<Rc<Message>>) -> RequestContent {
        let kept = self.messages.iter().zip(&messages).take_while(|(old, new)| Rc::ptr_eq(old, new)).count();
        self.messages = messages;
        RequestContent {
            conversation: self.conversation,
            system_prompt: replace_if_changed(&mut self.system_prompt, system_prompt),
            tools: replace_if_changed(&mut self.tools, tools),
            kept,
            messages: self.messages[kept..].to_vec(),
        }
    }
}

/// Returns the new value, or nothing if `last` has it already.
fn replace_if_changed<T>(last: &mut Option<T::Owned>, now: &T) -> Option<T::Owned>
where
    T: ToOwned + PartialEq + ?Sized,
{
    if last.as_ref().map(std::borrow::Borrow::<T>::borrow) == Some(now) {
        return None;
    }
    *last = Some(now.to_owned());
    Some(now.to_owned())
}

impl Drop for KeptRequest {
    fn drop(&mut self) {
        if self.system_prompt.is_some() {
            self.exchange.send(&Outgoing::<()>::Forget { conversation: self.conversation });
        }
    }
}
