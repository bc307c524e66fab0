//! Taking from the user's session what a route's steps are to know.

use serde_json::Value;

use super::masking::mask_known_secrets;
use crate::features::agents::rights::Tool;
use crate::features::routes::plan::Route;
use crate::features::routes::step::excerpt::SessionExcerpt;
use crate::host::message::Block;
use crate::host::session::{GetPictures, SessionMessage, field};
use crate::kernel::context::evidence::Evidence;
use crate::kernel::context::{fit, redact};
use crate::kernel::feature::{Context, Project};

const MAX_REQUEST_MESSAGES: usize = 5;
const EARLIER_MESSAGE_TOKENS: usize = 1_500;
const MAX_PICTURES: usize = 8;
/// Each step's pictures are in the journal, which must stay small enough to be read.
const PICTURE_BYTES_OF_RUN: usize = 48 << 20;

/// `latest` is the user's latest message, and empty for a route that a command has started.
pub async fn excerpt_for(
    cx: &Context,
    project: &Project,
    route: &Route,
    latest: &str,
    is_from_agent: bool,
) -> SessionExcerpt {
    let (host, config) = (&cx.host, &project.config);
    let is_conversation_wanted = route.steps.iter().any(|step| step.gets_conversation());
    if !is_conversation_wanted && !is_from_agent {
        return SessionExcerpt::default();
    }
    let room = if is_conversation_wanted { config.routes.conversation_tokens } else { 0 };
    let mut messages = host.request(Evidence::request(room)).await.unwrap_or_default();
    let request = if is_from_agent { request_in(&messages, latest) } else { Vec::new() };
    let mut earlier: Vec<String> = request.iter().rev().skip(1).rev().map(|message| text_of(message)).collect();

    let attached = request.iter().flat_map(|message| blocks(message)).filter(|block| block["type"] == "image").count();
    let pictures = match attached {
        0 => Vec::new(),
        _ => host.request(GetPictures { of_latest_messages: request.len() }).await.unwrap_or_default(),
    };
    let pictures =
        newest_within(pictures.into_iter().map(Block).collect(), PICTURE_BYTES_OF_RUN / (route.steps.len() + 1));
    messages.retain(|_| is_conversation_wanted);
    // Before any cut, since half of a value is no longer known.
    let texts: Vec<&mut String> = messages.iter_mut().flat_map(SessionMessage::texts_mut).chain(&mut earlier).collect();
    if !texts.is_empty() {
        mask_known_secrets(cx, &project.layout, texts).await;
    }
    let earlier_messages =
        earlier.iter().map(|text| fit::within(&redact::text(text), EARLIER_MESSAGE_TOKENS)).collect();
    let conversation = if is_conversation_wanted { Evidence::new(messages).within(room) } else { String::new() };
    SessionExcerpt {
        earlier_messages,
        surplus_pictures: attached.saturating_sub(pictures.len()),
        pictures,
        conversation,
    }
}

/// The user's messages since work was last done, oldest first. Talk, a dry run and a declined route are no work.
fn request_in<'a>(messages: &'a [SessionMessage], latest: &str) -> Vec<&'a SessionMessage> {
    let is_users = |message: &&SessionMessage| message.role == "user";
    let Some(last) = messages.iter().rposition(|message| is_users(&message)) else { return Vec::new() };
    if text_of(&messages[last]) != latest {
        return Vec::new();
    }
    let since_work = messages[..=last].iter().rev().take_while(|message| !is_work(message));
    let mut request: Vec<_> = since_work.filter(is_users).take(MAX_REQUEST_MESSAGES).collect();
    request.reverse();
    request
}

fn is_work(message: &SessionMessage) -> bool {
    let changes_a_file = |block| matches!(Tool::parse(field(block, "name")), Some(Tool::Edit | Tool::Write));
    message.details.as_ref().is_some_and(|details| details["run"]["id"].is_string())
        || (message.role == "assistant" && blocks(message).iter().any(changes_a_file))
}

fn blocks(message: &SessionMessage) -> &[Value] {
    message.content.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(message: &SessionMessage) -> String {
    let texts = blocks(message).iter().filter(|block| block["type"] == "text").map(|block| field(block, "text"));
    message.content.as_str().into_iter().chain(texts).collect::<Vec<_>>().join("\n")
}

fn newest_within(pictures: Vec<Block>, mut bytes: usize) -> Vec<Block> {
    let fits = |picture: &Block| bytes.checked_sub(field(&picture.0, "data").len()).map(|left| bytes = left).is_some();
    let mut kept: Vec<Block> =
        pictures.into_iter().rev().filter(Block::is_image).filter(fits).take(MAX_PICTURES).collect();
    kept.reverse();
    kept
}
