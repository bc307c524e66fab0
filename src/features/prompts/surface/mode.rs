//! `/mode`, `/mode-status` and `/mode-preview`.

use std::rc::Rc;

use super::ProjectModes;
use super::prompting::{all_modes, apply_selection, modes_obstacle, wait_until_idle, why_no_mode};
use crate::base::text;
use crate::features::prompts::composer::{Layers, MODE_SECTION, PROFILE_SECTION};
use crate::features::prompts::modes;
use crate::features::prompts::modes::selection::Selection;
use crate::features::prompts::modes::{Mode, ModeFile, Modes, Origin, Strategy};
use crate::host::HostResult;
use crate::host::primary::IsBusy;
use crate::host::ui::{Card, Choice};
use crate::kernel::context::estimate;
use crate::kernel::feature::{Completion, Context, Need, Project, completions};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

const OFF: (&str, &str) = ("off", "Pi's own prompt");

/// A mode or none, or else what to show instead.
type Chosen = Result<Option<Rc<Mode>>, Option<Screen>>;

fn source(project: &Project, file: &ModeFile) -> String {
    if file.origin == Origin::BuiltIn { file.origin.to_string() } else { project.layout.display(&file.path) }
}

fn summary(mode: &Mode, file: &ModeFile) -> String {
    let words = if mode.description.is_empty() { &mode.label } else { &mode.description };
    format!("{words} ({}, {})", mode.strategy, file.origin)
}

fn items(modes: &Modes, active: Option<&str>) -> Vec<Item> {
    let mark = |key| if active == Some(key) { Mark::Active } else { Mark::Plain };
    modes
        .available()
        .into_iter()
        .map(|(key, (mode, file))| Item::new(mark(key), format!("{key}: {}", summary(mode, file))))
        .collect()
}

/// The project and its modes, or why there are none.
pub async fn open_modes(cx: &Context, asking: Asking) -> HostResult<Result<(Project, Modes), Screen>> {
    let project = cx.project(Need::Memory, asking).await?;
    Ok(match modes_obstacle(cx, &project).await {
        Some(obstacle) => Err(Screen::error(obstacle)),
        None => {
            let modes = all_modes(cx, &project).await;
            Ok((project, modes))
        }
    })
}

pub async fn mode_command(cx: &Context, project: &Project, modes: &Modes, typed: &str) -> HostResult<Option<Screen>> {
    let mode = match choose_mode(cx, project, modes, typed, "Switch to a mode").await {
        Ok(mode) => mode,
        Err(instead) => return Ok(instead),
    };
    Selection::save(&cx.host, mode.as_ref().map(|mode| &mode.key)).await?;
    // Pi composes the prompt once for a run, and queued messages are part of that.
    let is_busy = cx.host.request(IsBusy).await?;
    let when = if is_busy { "once this run and its queued messages have ended" } else { "from your next prompt on" };
    // Before the selection's own warnings, which would otherwise scroll away.
    cx.host.show(Screen::info(match mode {
        Some(mode) => format!("Mode: {} ({}), {when}.", mode.label, mode.strategy),
        None => format!("No mode: Pi's own prompt is used {when}."),
    }));
    apply_selection(cx, project).await.map(|_| None)
}

async fn choose_mode(cx: &Context, project: &Project, modes: &Modes, typed: &str, title: &str) -> Chosen {
    if modes::means_no_mode(typed) {
        return Ok(None);
    }
    if !typed.is_empty() {
        let unknown = || Some(Screen::error(why_no_mode(project, modes, typed)));
        return modes.get(typed).map(|(mode, _)| Some(mode.clone())).ok_or_else(unknown);
    }
    let active = Selection::load(&cx.host).await.key;
    if !project.layout.facts.has_ui {
        let list =
            Screen::info("Modes").list("", items(modes, active.as_deref())).bullets("Problems", &modes.diagnostics);
        return Err(Some(
            list.actions([("/mode <key>", "activates one"), ("/mode-preview <key>", "shows its prompt")]),
        ));
    }
    cx.tell_once(modes.diagnostics.iter().map(ToString::to_string));
    let available = modes.available();
    let is_active = |key: &str| active.as_deref().unwrap_or(OFF.0) == key;
    let choices = available
        .iter()
        .map(|(key, (mode, file))| (Choice::new(key, &summary(mode, file), is_active(key)), Some(Rc::clone(mode))));
    let choices = choices.chain([(Choice::new(OFF.0, OFF.1, is_active(OFF.0)), None)]);
    cx.host.pick(title, choices.collect()).await.ok_or(None)
}

pub async fn mode_status(cx: &Context, project: &Project, modes: &Modes, _typed: &str) -> HostResult<Option<Screen>> {
    let key = Selection::load(&cx.host).await.key;
    let active = key.as_deref().and_then(|key| modes.get(key));
    let selection = match (&key, active) {
        (_, Some((mode, _))) => format!("{} ({})", mode.label, mode.key),
        (Some(key), None) => format!("none ({key} is selected, but not available)"),
        (None, None) => "none".into(),
    };
    let (available, problems) = (modes.available().len(), modes.diagnostics.len());
    let headline = format!("Mode: {selection} · {available} available · {}", text::count(problems, "problem"));
    let fields = active.map(|(mode, file)| {
        [("Strategy", mode.strategy.to_string()), ("Scope", file.origin.to_string()), ("Source", source(project, file))]
    });
    let more = Screen::info(if active.is_some() { "In force" } else { "Pi's own prompt is in force" })
        .fields(fields.into_iter().flatten())
        .list("Available", items(modes, key.as_deref()))
        .bullets("Ignored until trusted", &project.part::<ProjectModes>().ignored)
        .bullets("Problems", &modes.diagnostics);
    cx.host.notify(Card { text: Screen::info(headline).to_text(), more: more.to_text(), ..Card::default() });
    Ok(None)
}

pub async fn mode_preview(cx: &Context, project: &Project, modes: &Modes, typed: &str) -> HostResult<Option<Screen>> {
    wait_until_idle(cx, "The preview comes").await?;
    let selected = apply_selection(cx, project).await?;
    let mode = match choose_mode(cx, project, modes, typed, "Preview a mode").await {
        Ok(mode) => mode,
        // With nobody to pick, it is the one in force.
        Err(_) if typed.is_empty() && !project.layout.facts.has_ui => selected.mode.clone(),
        Err(instead) => return Ok(instead),
    };
    let layers = Layers { mode, ..selected };
    let edits = layers.compose();
    let prompt = edits.render(&cx.host).await?;

    let mode_source =
        layers.mode.as_ref().and_then(|mode| modes.get(mode.key.as_str())).map(|(_, file)| source(project, file));
    let of_mode = format!("mode ({})", mode_source.unwrap_or_default());
    let replacement = edits.system_prompt.iter().chain(&edits.base).map(|text| (of_mode.clone(), estimate::text(text)));
    let sections = edits.blocks().map(|(name, block)| {
        let source = match (name, &layers.profile) {
            (MODE_SECTION, _) => of_mode.clone(),
            (PROFILE_SECTION, Some(agent)) => format!("profile ({})", agent.source_in(&project.layout)),
            _ => "routing guidance (Chalin)".into(),
        };
        (source, estimate::text(&block))
    });
    let mut parts: Vec<(String, usize)> = replacement.chain(sections).collect();
    let total = estimate::text(&prompt);
    let of_pi = total.saturating_sub(parts.iter().map(|(_, tokens)| tokens).sum());
    match layers.mode.as_ref().map(|mode| mode.strategy) {
        Some(Strategy::ReplaceFinal) => {}
        Some(Strategy::ReplaceBase) => {
            parts.insert(1, ("appended prompt, context files, skills, working folder (Pi)".into(), of_pi))
        }
        _ => parts.insert(0, ("base prompt, context files, skills, working folder (Pi)".into(), of_pi)),
    }
    let name = layers.mode.as_ref().map_or("no mode".into(), |mode| format!("{} ({})", mode.key, mode.strategy));
    // The table comes last, where a long prompt does not push it out of sight.
    let heading = format!("About {total} tokens, before other extensions add to it");
    let screen = Screen::info(format!("The system prompt with {name}:"))
        .text(prompt)
        .bullets(&heading, parts.iter().map(|(source, tokens)| format!("{source}: {tokens} tokens")));
    cx.host.notify(Card { text: screen.to_text(), ..Card::default() });
    Ok(None)
}

/// With nothing typed, Enter must open the picker and not take the first key.
pub async fn complete_mode(cx: &Context, typed: &str, only_own_files: bool) -> HostResult<Vec<Completion>> {
    let Ok((_, modes)) = open_modes(cx, Asking::Never).await? else { return Ok(Vec::new()) };
    let is_offered = |file: &ModeFile| !only_own_files || matches!(file.origin, Origin::Global | Origin::Project);
    let available = modes.available().into_iter().filter(|(_, (_, file))| is_offered(file));
    let keys = available.map(|(key, (mode, file))| (key.to_owned(), summary(mode, file)));
    let off = (!only_own_files).then(|| (OFF.0.into(), OFF.1.into()));
    Ok(if typed.is_empty() { Vec::new() } else { completions("", typed, keys.chain(off)) })
}
