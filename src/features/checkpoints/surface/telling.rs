//! Telling the user and the primary agent that files have gone back, or have come again.

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::features::checkpoints::moving::Moved;
use crate::host::HostResult;
use crate::host::session::Delivery;
use crate::kernel::feature::{Context, MessageKind};
use crate::view::Format;
use crate::view::digest::Digest;

const KIND: &str = "files";

#[derive(Serialize, Deserialize)]
pub struct News {
    /// `undo`, `redo` or `rewind`.
    pub action: String,
    pub subject: String,
    pub summary: String,
}

pub fn message_kind() -> MessageKind {
    MessageKind::posted(KIND, render)
}

pub fn render(_text: &str, news: News) -> Digest {
    Digest::default().heading(&news.action, &news.subject, &[]).open_section("", Format::Plain, &news.summary, None)
}

impl News {
    pub fn new(action: &str, subject: &str, moved: Moved) -> Self {
        let summary = [moved.summary()].into_iter().chain(moved.notes).collect::<Vec<_>>().join("\n");
        Self { action: action.into(), subject: text::printable(subject), summary: text::printable(&summary) }
    }

    /// The primary agent must not go on believing what it has read and written. `lead` is a sentence for it.
    pub async fn post(self, cx: &Context, lead: &str) -> HostResult<()> {
        let text = text::fill(
            include_str!("prompts/files_moved.md").trim_end(),
            &[("lead", lead), ("summary", &self.summary)],
        );
        cx.post(KIND, text::printable(&text), self, Delivery::Quiet).await
    }
}
