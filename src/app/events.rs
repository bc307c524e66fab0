//! The host's events, which each feature hears in turn.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::features::advisors::surface::{self as advisors, InputOutcome, UserInput};
use crate::features::checkpoints::surface::wait_for_journal;
use crate::features::prompts::composer::PromptEdits;
use crate::features::prompts::surface::{
    apply_selection, edits_for_run, has_tool_limits, note_reply, tell_of_lost_limits,
};
use crate::features::routes::surface::{self as routes, Settling, pass_on_typed};
use crate::kernel::feature::{CallError, Context, Need, Prompt, PromptMessage};
use crate::kernel::trust::Asking;

#[derive(Deserialize, TS)]
pub struct SessionStart {
    /// Pi's word for it: `startup`, `new`, `reload`, `resume` or `fork`.
    reason: String,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptStart {
    /// Absent for a turn that another extension started.
    prompt: Option<String>,
    /// The whole prompt, if another extension has replaced it.
    forced_prompt: Option<String>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptAdditions {
    #[serde(flatten)]
    edits: PromptEdits,
    /// What memory has on the prompt.
    message: Option<PromptMessage>,
    /// The runs that were cut short.
    notice: Option<PromptMessage>,
    /// Whether the host must ask `refusedTools` about each request and each call, until the next prompt.
    limits_tools: bool,
}

/// A dialog of any extension has opened, or the last one has closed.
#[derive(Deserialize, TS)]
pub struct Dialog {
    open: bool,
}

pub async fn on_session_start(cx: &Context, event: Option<SessionStart>) -> Result<(), CallError> {
    let project = cx.project(Need::Agents, Asking::Never).await?;
    let is_fresh = event.is_none_or(|event| matches!(event.reason.as_str(), "startup" | "new"));
    for feature in cx.session.features() {
        feature.on_session_start(cx, &project, is_fresh).await?;
    }
    cx.tell_new_problems(&project);
    Ok(())
}

/// It makes no request. The host cancels all calls next.
pub async fn on_session_end(cx: &Context, (): ()) -> Result<(), CallError> {
    cx.session.features().for_each(|feature| feature.on_session_end());
    Ok(())
}

pub async fn on_branch_change(cx: &Context, (): ()) -> Result<(), CallError> {
    for feature in cx.session.features() {
        feature.on_branch_change(cx).await?;
    }
    Ok(())
}

pub async fn on_prompt_start(cx: &Context, event: PromptStart) -> Result<PromptAdditions, CallError> {
    if event.prompt.is_some() {
        cx.session.features().for_each(|feature| feature.on_user_prompt());
    }
    let project = cx.project(Need::Memory, Asking::BeforePrompt).await?;
    let layers = apply_selection(cx, &project).await?;
    cx.tell_new_problems(&project);
    tell_of_lost_limits(cx, &project, &layers);
    let can_route = layers.guidance.is_some();
    let mut prompt = Prompt { text: event.prompt.as_deref(), can_route, recalled: None, notice: None };
    for feature in cx.session.features() {
        feature.on_prompt_start(cx, &project, &mut prompt).await;
    }
    let edits = edits_for_run(cx, layers, event.forced_prompt).await;
    Ok(PromptAdditions { edits, message: prompt.recalled, notice: prompt.notice, limits_tools: has_tool_limits(cx) })
}

/// The user gets their turn only once the agent's changes are told apart from what they do next.
pub async fn on_settling(cx: &Context, event: Settling) -> Result<bool, CallError> {
    wait_for_journal(cx).await;
    let has_replied = event.completed;
    let takes_another_turn = routes::on_settling(cx, event).await?;
    if has_replied && !takes_another_turn {
        note_reply(cx).await?;
    }
    Ok(takes_another_turn)
}

pub async fn on_dialog(cx: &Context, event: Dialog) -> Result<(), CallError> {
    cx.host.set_dialog_open(event.open);
    Ok(())
}

pub async fn on_input(cx: &Context, input: UserInput) -> Result<InputOutcome, CallError> {
    let for_steps = (!input.is_follow_up).then(|| input.text.clone());
    let outcome = advisors::on_input(cx, input).await?;
    if let Some(typed) = for_steps.filter(|_| !outcome.handled) {
        pass_on_typed(cx, &typed);
    }
    Ok(outcome)
}
