//! The mode and the profile of the current branch, on their way into each request.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;
use ts_rs::TS;

use super::{ProjectModes, PromptsFeature};
use crate::base::text;
use crate::features::agents::surface::ROUTE_TOOL;
use crate::features::agents::{Agent, Catalog};
use crate::features::prompts::composer::{Layers, PromptEdits};
use crate::features::prompts::modes::selection::Selection;
use crate::features::prompts::modes::{Key, Mode, Modes, Strategy};
use crate::features::prompts::profiles::ToolLimits;
use crate::features::prompts::{composer, modes, profiles};
use crate::features::routes::surface::RoutesFeature;
use crate::host::HostResult;
use crate::host::primary::{Configure, IsBusy, WaitUntilIdle};
use crate::host::ui::SetStatus;
use crate::kernel::config::environment::MODE;
use crate::kernel::feature::{CallError, Context, Need, Project, offer_tools, taken_names};
use crate::kernel::trust::{Asking, Verdict};
use crate::view::Screen;

/// Every extension has had its say on the prompt, and the first request is about to go.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunStart {
    system_prompt: String,
    /// Whether an extension has put a text of its own in place of Pi's.
    is_forced: bool,
    /// The prompt with a mode's base, as the host rendered it before later extensions had their say.
    #[ts(optional)]
    early_rendering: Option<String>,
}

pub async fn modes_obstacle(cx: &Context, project: &Project) -> Option<&'static str> {
    match (project.config.features.modes, taken_names(cx).await.contains("/mode")) {
        (false, _) => Some("Modes are switched off: features.modes is false in Chalin's config."),
        (_, true) => Some("Another extension has /mode, so Chalin leaves modes to it."),
        _ => None,
    }
}

pub async fn profiles_obstacle(cx: &Context, project: &Project) -> Option<&'static str> {
    match (project.config.features.profiles, taken_names(cx).await.contains("/agent")) {
        (false, _) => Some("Profiles are switched off: features.profiles is false in Chalin's config."),
        (_, true) => Some("Another extension has /agent, so Chalin leaves profiles to it."),
        _ => None,
    }
}

pub async fn all_modes(cx: &Context, project: &Project) -> Modes {
    let mut modes = Modes::of_user(&cx.host, &project.layout).await;
    modes.files.extend(project.part::<ProjectModes>().applied.files.iter().cloned());
    modes.diagnostics.extend(project.part::<ProjectModes>().applied.diagnostics.iter().cloned());
    modes.diagnostics.iter_mut().for_each(|problem| problem.source = project.layout.display(&problem.source));
    modes
}

/// For what must not happen in the middle of a run.
pub async fn wait_until_idle(cx: &Context, what: &str) -> HostResult<()> {
    if cx.host.request(IsBusy).await? {
        cx.host.show(Screen::info(format!("{what} when the agent has finished. Esc stops it now.")));
        cx.host.request(WaitUntilIdle).await?;
    }
    Ok(())
}

/// `PI_MODE` wins over what the session has saved.
pub async fn start_with_mode_of_environment(cx: &Context, project: &Project) -> HostResult<()> {
    let Some(typed) = project.environment.get(MODE) else { return Ok(()) };
    if modes_obstacle(cx, project).await.is_some() {
        return Ok(());
    }
    let modes = all_modes(cx, project).await;
    // The question of trust comes with the first prompt.
    let may_come = project.trust == Verdict::Unanswered
        && project.part::<ProjectModes>().ignored.iter().any(|key| key.eq_ignore_ascii_case(typed));
    let key = if may_come || modes.get(typed).is_some() { Key::parse(&typed.to_lowercase()).ok() } else { None };
    if key.is_none() && !modes::means_no_mode(typed) {
        cx.host.show(
            Screen::warning(format!("{MODE} is ignored, and Pi's own prompt is used."))
                .text(why_no_mode(project, &modes, typed)),
        );
    }
    Selection::save(&cx.host, key.as_ref()).await
}

/// Brings the tools and the footer in line with the branch.
pub async fn apply_selection(cx: &Context, project: &Project) -> HostResult<Layers> {
    let (mut layers, can_route) = follow_branch(cx, project, false).await?;
    layers.guidance =
        can_route.then(|| composer::guidance(project.config.autonomy, project.part::<Catalog>(), project.part()));
    Ok(layers)
}

/// The same for a session or a branch that has just been opened, and has no prompt to compose yet.
pub async fn arrive(cx: &Context, project: &Project) -> HostResult<()> {
    follow_branch(cx, project, true).await.map(drop)
}

/// Applies the branch's selection. Returns the prompt's layers, and whether the primary agent can route.
async fn follow_branch(cx: &Context, project: &Project, is_arrival: bool) -> HostResult<(Layers, bool)> {
    let mut tools = offer_tools(cx, project).await?;
    let mode = selected_mode(cx, project).await;
    let mut state = match profiles_obstacle(cx, project).await {
        None => profiles::State::load(&cx.host).await,
        Some(_) => profiles::State::default(),
    };
    let profile = active_profile(cx, project, &mut state).await?;
    if is_arrival && let Some(unsaved) = profiles::State::unsaved_tools(&cx.host).await {
        tools = cx.host.request(Configure { tools: Some(unsaved), ..Configure::default() }).await?.active_tools;
    }
    if state.active.is_some() {
        tools = state.hold_tools(&cx.host, profile.as_deref()).await?.unwrap_or(tools);
    }
    let name = profile.as_ref().map(|agent| agent.name.clone());
    let name = name.or(state.active.as_ref().map(|active| format!("{} (unreadable)", active.name)));
    *cx.feature::<PromptsFeature>().limits.borrow_mut() = ToolLimits::of(&state, profile.as_ref()).map(Rc::new);
    *cx.feature::<PromptsFeature>().profile.borrow_mut() = state;

    let footer = [
        ("chalin-mode", mode.as_ref().map(|mode| format!("mode: {}", mode.key))),
        ("session-agent", name.map(|name| format!("agent: {}", text::printable(&name)))),
    ];
    for (shown, (key, text)) in cx.feature::<PromptsFeature>().footer.borrow_mut().iter_mut().zip(footer) {
        if *shown != text {
            cx.host.notify(SetStatus { key, text: text.clone() });
            *shown = text;
        }
    }
    let can_route = tools.iter().any(|tool| tool == ROUTE_TOOL);
    Ok((Layers { mode, profile, guidance: None }, can_route))
}

pub fn has_tool_limits(cx: &Context) -> bool {
    cx.feature::<PromptsFeature>().limits.borrow().is_some()
}

/// A host asks only while there are limits, so their absence means that a trap has taken them.
async fn tool_limits(cx: &Context) -> HostResult<Option<Rc<ToolLimits>>> {
    if !has_tool_limits(cx) {
        apply_selection(cx, &cx.project(Need::Agents, Asking::Never).await?).await?;
    }
    Ok(cx.feature::<PromptsFeature>().limits.borrow().clone())
}

/// Those of these tools that the primary agent may neither be offered nor call, each with its refusal.
pub async fn refused_tools(cx: &Context, tools: Vec<String>) -> Result<BTreeMap<String, String>, CallError> {
    let Some(limits) = tool_limits(cx).await? else { return Ok(BTreeMap::new()) };
    Ok(limits.refusals(&cx.host, tools).await?)
}

/// Between two turns. A run in the background may be using a tool that the profile lacks, so it is left active then.
pub async fn withdraw_tools(cx: &Context, (): ()) -> Result<(), CallError> {
    if let Some(limits) = tool_limits(cx).await?
        && cx.feature::<RoutesFeature>().live_ids().is_empty()
    {
        let mut state = cx.feature::<PromptsFeature>().profile.borrow().clone();
        limits.withdraw_others(&cx.host, &mut state).await?;
        *cx.feature::<PromptsFeature>().profile.borrow_mut() = state;
    }
    Ok(())
}

async fn selected_mode(cx: &Context, project: &Project) -> Option<Rc<Mode>> {
    if modes_obstacle(cx, project).await.is_some() {
        return None;
    }
    let key = Selection::load(&cx.host).await.key?;
    let modes = all_modes(cx, project).await;
    let mode = modes.get(&key).map(|(mode, _)| mode.clone());
    match &mode {
        None if project.trust == Verdict::Unanswered && project.part::<ProjectModes>().ignored.contains(&key) => {}
        None => cx.warn_once(
            "The selected mode is not in force, so Pi's own prompt is used.",
            &why_no_mode(project, &modes, &key),
        ),
        Some(mode) if mode.strategy == Strategy::ReplaceFinal => cx.warn_once(
            &format!("The mode \"{key}\" is the whole system prompt."),
            "Your profile's text and Chalin's routing guidance are left out, as is all that Pi would add.",
        ),
        Some(_) => {}
    }
    if let Some(file) = modes.file_of(&key).filter(|file| mode.is_some() && file.mode.is_none()) {
        cx.tell_once(modes.problems_of(file).map(ToString::to_string));
    }
    mode
}

/// A profile whose file is gone is cleared. One that only cannot be read keeps its limits.
async fn active_profile(cx: &Context, project: &Project, state: &mut profiles::State) -> HostResult<Option<Rc<Agent>>> {
    let Some(active) = state.active.clone() else { return Ok(None) };
    let agent = active.find(&cx.host, project.part::<Catalog>()).await;
    let file = project.layout.display(&active.path);
    if agent.is_none() && cx.host.stat(&active.path).await?.is_none() {
        *state = state.clear(&cx.host, false).await?.state;
        let screen = Screen::warning(format!("The profile \"{}\" is cleared, because {file} is gone.", active.name));
        cx.host.show(if state.tools.is_some() {
            screen.actions([("/agent reset", "restores the tools too")])
        } else {
            screen
        });
    } else if agent.is_none() {
        let cause = format!(
            "{file} is broken, not trusted or in no agent folder. /chalin status says more, and /agent reset drops it."
        );
        cx.warn_once(&format!("The text of the profile \"{}\" is not in force.", active.name), &cause);
    }
    Ok(agent)
}

pub async fn edits_for_run(cx: &Context, layers: Layers, forced: Option<String>) -> PromptEdits {
    let edits = layers.compose();
    let has_selection = layers.mode.is_some() || layers.profile.is_some();
    *cx.feature::<PromptsFeature>().starting.borrow_mut() = has_selection.then(|| edits.clone());
    match forced {
        Some(forced) => PromptEdits { system_prompt: Some(merge_edits(cx, &edits, forced).await), ..edits },
        None => edits,
    }
}

/// The prompt to send, or nothing to leave it to Pi. A prompt that is not forced yet stays so, because
/// Pi sends a changed section as a patch, whereas a change in a forced prompt loses the provider's cache.
pub async fn on_run_start(cx: &Context, run: RunStart) -> Result<Option<String>, CallError> {
    let mut edits = match cx.feature::<PromptsFeature>().starting.take() {
        Some(edits) if run.is_forced => edits,
        _ => return Ok(None),
    };
    let mut prompt = run.system_prompt;
    if let Some(early) = run.early_rendering.filter(|early| prompt.contains(early)) {
        // The early rendering lacks the sections of later extensions.
        prompt = prompt.replacen(&early, &edits.render(&cx.host).await?, 1);
    }
    // The base was put in when the prompt started, so only an extension's removal of it is left to mend.
    edits.base.take_if(|base| prompt.contains(base.as_str()));
    Ok(Some(merge_edits(cx, &edits, prompt).await))
}

async fn merge_edits(cx: &Context, edits: &PromptEdits, forced: String) -> String {
    let merged = edits.merge_into(&cx.host, forced).await;
    if !merged.is_as_meant {
        cx.warn_once(
            "Another extension has replaced the system prompt.",
            "The mode could not take the place of Pi's base, so its text is added at the end.",
        );
    }
    merged.prompt
}

pub fn why_no_mode(project: &Project, modes: &Modes, key: &str) -> String {
    let is_ignored = project.part::<ProjectModes>().ignored.iter().any(|it| it.eq_ignore_ascii_case(key));
    let distrust = if is_ignored { project.ignored_note() } else { None };
    distrust.unwrap_or_else(|| modes.why_not(key))
}

pub fn tell_of_lost_limits(cx: &Context, project: &Project, layers: &Layers) {
    if let Some(agent) = &layers.profile {
        cx.tell_once(agent.lost_limit.iter().map(|warning| format!("{}: {warning}", agent.source_in(&project.layout))));
    }
}
