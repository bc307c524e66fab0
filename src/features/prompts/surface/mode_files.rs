//! `/mode-new`, `/mode-edit` and `/mode-delete`. Only a checked key or a file that was found becomes a path.

use super::own_mode_setting;
use super::prompting::{all_modes, apply_selection, why_no_mode};
use crate::base::{path, sha256, text};
use crate::features::prompts::modes::selection::Selection;
use crate::features::prompts::modes::{Key, ModeFile, Modes, Origin, file, folders};
use crate::host::HostResult;
use crate::host::files::Remove;
use crate::host::ui::Choice;
use crate::kernel::config::file::{self as config_file, FileError};
use crate::kernel::feature::{Context, Need, Project, edit_until_saved};
use crate::kernel::trust::{Asking, Record};
use crate::view::Screen;

const NO_UI: &str =
    "This needs Pi's terminal or an RPC client. A mode is a JSON file, which you can also change by hand.";

/// A file that is open in the editor.
struct Draft<'a> {
    path: &'a str,
    origin: Origin,
    /// The key that it must keep. A broken file has none yet.
    key: Option<&'a str>,
    /// What is on disk, or nothing for a new file.
    on_disk: Option<String>,
}

pub async fn new_mode(cx: &Context, project: &Project, modes: &Modes, arguments: &str) -> HostResult<Option<Screen>> {
    let (flags, words): (Vec<&str>, Vec<&str>) = arguments.split_whitespace().partition(|word| word.starts_with("--"));
    let (origin, folder, typed) = match (flags.as_slice(), words.as_slice()) {
        ([], [key]) => (Origin::Global, folders::global_folder(&project.layout), key),
        (["--project"], [key]) => (Origin::Project, folders::project_folder(&project.layout.facts.cwd), key),
        _ => {
            return Ok(Some(Screen::error("Name one key for the new mode.").actions([
                ("/mode-new <key>", "for all your projects"),
                ("/mode-new --project <key>", "for this folder and those below it"),
            ])));
        }
    };
    let key = match Key::parse(typed) {
        Ok(key) => key,
        Err(cause) => return Ok(Some(Screen::error(format!("{cause}.")))),
    };
    let path = path::join(&folder, &format!("{key}.json"));
    if let Err(error) = config_file::check_links(&cx.host, &path, origin.links()).await {
        return Ok(Some(Screen::error(format!(
            "{} cannot be written, because {error}.",
            project.layout.display(&path)
        ))));
    }
    let holder =
        modes.files.iter().find(|file| file.origin == origin && file.name == key.as_str()).map(|file| &file.path);
    if let Some(taken) = holder.or(cx.host.stat(&path).await?.map(|_| &path)) {
        let screen =
            Screen::error(format!("{} is already there, and is left as it is.", project.layout.display(taken)));
        let next = if holder.is_some() {
            (format!("/mode-edit {key}"), "changes it")
        } else {
            ("/mode-status".into(), "says why it is not in use")
        };
        return Ok(Some(screen.actions([next])));
    }
    let template = file::template(&key, modes.get(key.as_str()).map(|(mode, _)| mode.as_ref()));
    edit_mode_draft(cx, project, Draft { path: &path, origin, key: Some(key.as_str()), on_disk: None }, template).await
}

pub async fn edit_mode(cx: &Context, project: &Project, modes: &Modes, typed: &str) -> HostResult<Option<Screen>> {
    let file = match own_mode_file(cx, project, modes, typed, "Edit a mode").await {
        Ok(file) => file,
        Err(instead) => return Ok(instead),
    };
    let text = match config_file::read(&cx.host, &file.path, file.origin.links()).await {
        Ok(text) => text,
        Err(error) => {
            return Ok(Some(Screen::error(format!(
                "{} cannot be edited, because {error}.",
                project.layout.display(&file.path)
            ))));
        }
    };
    let key = file.mode.as_ref().map(|mode| mode.key.as_str());
    edit_mode_draft(
        cx,
        project,
        Draft { path: &file.path, origin: file.origin, key, on_disk: text.clone() },
        text.unwrap_or_default(),
    )
    .await
}

pub async fn delete_mode(cx: &Context, project: &Project, modes: &Modes, typed: &str) -> HostResult<Option<Screen>> {
    let file = match own_mode_file(cx, project, modes, typed, "Delete a mode").await {
        Ok(file) => file,
        Err(instead) => return Ok(instead),
    };
    let shown = project.layout.display(&file.path);
    let question = Screen::warning(format!("Delete the mode \"{}\"?", file.name)).text(&shown);
    if cx.host.ask(question, &[("No, keep it", false), ("Yes, delete it", true)]).await != Some(true) {
        return Ok(Some(if project.layout.facts.has_ui {
            Screen::info("Nothing was deleted.")
        } else {
            Screen::error(NO_UI)
        }));
    }
    let removed = async {
        config_file::check_links(&cx.host, &file.path, file.origin.links()).await?;
        Ok::<_, FileError>(cx.host.request(Remove { path: file.path.clone() }).await?)
    };
    if let Err(error) = removed.await {
        return Ok(Some(Screen::error(format!("{shown} was not deleted, because {error}."))));
    }
    let project = cx.project(Need::Memory, Asking::Never).await?;
    let mut screen = Screen::info(format!("Deleted {shown}."));
    match all_modes(cx, &project).await.get(&file.name) {
        Some((_, next)) => screen = screen.text(format!("The {} mode \"{}\" takes its place.", next.origin, file.name)),
        None if Selection::load(&cx.host).await.key.as_ref() == Some(&file.name) => {
            Selection::save(&cx.host, None).await?;
            screen = screen.text("Pi's own prompt is used from your next prompt on.");
        }
        None => {}
    }
    apply_selection(cx, &project).await.map(|_| Some(screen))
}

/// A file that may be changed from here, or else what to show instead.
async fn own_mode_file<'a>(
    cx: &Context,
    project: &Project,
    modes: &'a Modes,
    typed: &str,
    title: &str,
) -> Result<&'a ModeFile, Option<Screen>> {
    if typed.is_empty() {
        let own = modes.files.iter().filter(|file| matches!(file.origin, Origin::Global | Origin::Project));
        let choices: Vec<_> = own
            .map(|file| (Choice::new(&file.name, &project.layout.display(&file.path), false), file.as_ref()))
            .collect();
        if choices.is_empty() || !project.layout.facts.has_ui {
            return Err(Some(Screen::error("Name a mode of your own.").actions([("/mode-new <key>", "makes one")])));
        }
        return cx.host.pick(title, choices).await.ok_or(None);
    }
    let file = modes.file_of(typed).ok_or_else(|| Some(Screen::error(why_no_mode(project, modes, typed))))?;
    let key = &file.name;
    match file.origin {
        Origin::Global | Origin::Project => Ok(file),
        Origin::BuiltIn => Err(Some(
            Screen::error(format!("\"{key}\" is built in, and so read-only."))
                .actions([(format!("/mode-new {key}"), "starts from a copy, which then takes its place")]),
        )),
        Origin::Inherited => {
            let owner = path::ancestors(&file.path).nth(3).unwrap_or_default();
            let screen = Screen::error(format!("\"{key}\" is inherited from a parent folder, and so read-only here."))
                .text(format!("To change {}, start Pi in {owner}.", project.layout.display(&file.path)));
            Err(Some(
                screen.actions([(
                    format!("/mode-new --project {key}"),
                    "starts from a copy, which takes its place here",
                )]),
            ))
        }
    }
}

async fn edit_mode_draft(
    cx: &Context,
    project: &Project,
    mut draft: Draft<'_>,
    text: String,
) -> HostResult<Option<Screen>> {
    if !project.layout.facts.has_ui {
        return Ok(Some(Screen::error(NO_UI)));
    }
    let shown = project.layout.display(draft.path);
    let hint = " (promptStrategy: append, replace_base or replace_final)";
    let save = async |text: &str| save_draft(cx, &mut draft, text).await;
    let Some((key, text)) = edit_until_saved(cx, &shown, hint, text, save).await else {
        return Ok(Some(Screen::info("Nothing was saved.")));
    };
    let mut screen = Screen::info(format!("Saved {shown}."));
    if draft.origin == Origin::Project {
        let remember =
            |record: &mut Record| drop(record.own_settings.insert(own_mode_setting(draft.path), sha256(&text).into()));
        if let Err(error) = Record::update(&cx.host, &project.layout, remember).await {
            screen = screen.text(format!("It applies only once the project is trusted: {error}"));
        }
    }
    let project = cx.project(Need::Memory, Asking::Never).await?;
    let modes = all_modes(cx, &project).await;
    if let Some((_, winner)) = modes.get(key.as_str()).filter(|(_, winner)| winner.path != draft.path) {
        screen = screen.text(format!("Here the {} mode of that key overrides it.", winner.origin));
    }
    let problems = modes.files.iter().filter(|file| file.path == draft.path).flat_map(|file| modes.problems_of(file));
    let is_active = apply_selection(cx, &project).await?.mode.is_some_and(|mode| mode.key == key);
    let screen = screen.bullets("Problems", problems);
    Ok(Some(if is_active { screen } else { screen.actions([(format!("/mode {key}"), "activates it")]) }))
}

async fn save_draft(cx: &Context, draft: &mut Draft<'_>, text: &str) -> Result<Key, String> {
    let stem = path::file_name(draft.path).rsplit_once('.').map_or("", |(stem, _)| stem);
    let (mode, _) = file::parse(text, stem).map_err(|problem| problem.to_string())?;
    if let Some(key) = draft.key.filter(|key| *key != mode.key.as_str()) {
        return Err(format!(
            "its key must stay \"{}\". /mode-new makes a mode with another key",
            text::one_line(key, 70)
        ));
    }
    config_file::save_edited(&cx.host, draft.path, draft.origin.links(), &mut draft.on_disk, text).await?;
    Ok(mode.key)
}
