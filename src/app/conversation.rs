//! The call `digest`: what a tool call, a result, a message, a card or work in progress looks like.

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::live;
use crate::base::json;
use crate::kernel::feature::{CallError, Context, call_digest, first_line, message_digest, result_digest, told};
use crate::view::digest::{Digest, DigestLine, LiveWork};
use crate::view::{Format, Mark};

const COLLAPSED_DIFF_ROWS: u32 = 40;

#[derive(Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Shown {
    Call {
        tool: String,
        #[ts(type = "unknown")]
        arguments: Value,
    },
    Result {
        tool: String,
        text: String,
        #[ts(type = "unknown")]
        details: Value,
        is_error: bool,
        is_partial: bool,
    },
    Message {
        custom_type: String,
        text: String,
        #[ts(type = "unknown")]
        details: Value,
    },
    Card {
        #[ts(type = "unknown")]
        card: Value,
    },
    /// All that is running, oldest first.
    Live { work: Vec<LiveWork> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredCard {
    text: String,
    more: String,
    diff: String,
    markdown: bool,
}

/// It makes no request, so a host has the result at once and can call it while it draws.
pub async fn digest_of(cx: &Context, shown: Shown) -> Result<Digest, CallError> {
    Ok(match shown {
        Shown::Call { tool, arguments } => call_digest(&cx.session, &tool, &arguments),
        // The live widget has the rest.
        Shown::Result { is_partial: true, .. } => Digest::default().line(DigestLine::new(Mark::Active, "running", "")),
        Shown::Result { text, is_error: true, .. } => told(Mark::Failed, &text),
        Shown::Result { tool, text, details, .. } => result_digest(&cx.session, &tool, &text, &details),
        Shown::Message { custom_type, text, details } => message_digest(&cx.session, &custom_type, &text, &details),
        Shown::Card { card } => card_digest(&json::read(&card).unwrap_or_default()),
        Shown::Live { work } => live::digest(work, cx.host.now()),
    })
}

fn card_digest(card: &StoredCard) -> Digest {
    if card.markdown {
        return Digest::default().heading("consult", "", &[]).open_section("", Format::Markdown, &card.text, None);
    }
    let (title, rest) = first_line(&card.text);
    Digest::default()
        .line(DigestLine::new(Mark::Plain, title, "").wrapping())
        .open_section("", Format::Plain, rest, None)
        .section("", Format::Plain, &card.more)
        .open_section("", Format::Diff, &card.diff, Some(COLLAPSED_DIFF_ROWS))
}
