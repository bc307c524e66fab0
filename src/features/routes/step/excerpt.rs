//! What a run's steps get from the user's session, besides the latest message.

use serde::{Deserialize, Serialize};

use crate::host::message::Block;

/// It is journaled for the steps that begin after a resume, so this is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionExcerpt {
    /// The user's messages that led up to the latest one, oldest first.
    pub earlier_messages: Vec<String>,
    /// The pictures that the user attached to those messages and to the latest one.
    pub pictures: Vec<Block>,
    /// How many more pictures there were than a run takes.
    pub surplus_pictures: usize,
    /// The conversation as text. Empty if no step gets it.
    pub conversation: String,
}
