//! `/chalin rewind`.

use super::following::tell_of_missing_changes;
use super::prompts::{PromptRow, SessionChanges};
use super::telling::News;
use super::{CheckpointsFeature, settled_project};
use crate::base::text;
use crate::features::checkpoints::moving::Moved;
use crate::host::HostResult;
use crate::host::primary::IsBusy;
use crate::host::session::{GoBack, SessionPrompt};
use crate::kernel::feature::{Context, Project};
use crate::view::Screen;

const USAGE: &str = "/chalin rewind <n> [--files|--conversation]";

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Both,
    Files,
    Conversation,
}

fn read(arguments: &str) -> Result<(usize, Extent), String> {
    let (mut number, mut has_files, mut has_conversation) = (None, false, false);
    for word in arguments.split_whitespace() {
        match (word, word.parse::<usize>()) {
            ("--files", _) => has_files = true,
            ("--conversation", _) => has_conversation = true,
            (_, Ok(given)) if given > 0 && number.is_none() => number = Some(given),
            _ => {
                return Err(format!(
                    "\"{}\" is neither a number of prompts, from 1, nor a flag.",
                    text::one_line(word, 40)
                ));
            }
        }
    }
    let extent = match (has_files, has_conversation) {
        (true, false) => Extent::Files,
        (false, true) => Extent::Conversation,
        _ => Extent::Both,
    };
    Ok((number.ok_or("Say how many prompts to go back, as in /chalin rewind 1.")?, extent))
}

pub async fn rewind_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let project = settled_project(cx).await?;
    let session = match SessionChanges::load(cx, &project).await {
        Ok(session) => session,
        Err(why) => return Ok(Some(Screen::error(why))),
    };
    let mut rows = session.rows();
    rows.retain(|row| row.number.is_some());
    if rows.is_empty() {
        return Ok(Some(
            Screen::info("No prompt on this branch is known to have changed a file.").bullets("", session.leftovers(0)),
        ));
    }
    let listed = |screen: Screen| {
        screen.bullets("", rows.iter().take(50).map(line)).actions([(USAGE, "goes back to before one")])
    };
    match read(arguments) {
        _ if arguments.is_empty() => Ok(Some(listed(Screen::info("The prompts that have changed files")))),
        Ok((number, extent)) if number <= rows.len() => {
            rewind(cx, &project, &session, &rows[number - 1].prompt, extent).await
        }
        Ok(_) => {
            let count = text::count(rows.len(), "prompt");
            Ok(Some(listed(Screen::error(format!("Only {count} on this branch changed files.")))))
        }
        Err(why) => Ok(Some(listed(Screen::error(why)))),
    }
}

fn line(row: &PromptRow) -> String {
    let state = Some(row.change.state()).filter(|state| !state.is_empty()).map(|state| format!("; {state}"));
    let prompt = text::one_line(&row.prompt.text, 60);
    format!("{}. {prompt} ({}{})", row.number.unwrap_or_default(), row.files(5), state.unwrap_or_default())
}

/// The files go first, so that the conversation stays where they cannot.
pub async fn rewind(
    cx: &Context,
    project: &Project,
    session: &SessionChanges,
    prompt: &SessionPrompt,
    extent: Extent,
) -> HostResult<Option<Screen>> {
    if cx.host.request(IsBusy).await? {
        return Ok(Some(Screen::error("The primary agent is at work. Stop it or let it finish, and then rewind.")));
    }
    let point = format!("before \"{}\"", text::one_line(&prompt.text, 80));
    let mut moved = match extent {
        Extent::Conversation => Moved::default(),
        _ => match session.move_to(cx, project, prompt.at).await {
            Ok(moved) => moved,
            Err(screen) => return Ok(Some(screen)),
        },
    };
    let has_moved = moved.changes.is_some();
    let has_gone_back = extent != Extent::Files && go_back(cx, prompt).await;
    if has_gone_back {
        if extent == Extent::Conversation {
            tell_of_missing_changes(cx, session, prompt.at).await?;
        }
        let what = if extent == Extent::Both { "The files and the conversation are" } else { "The conversation is" };
        let rest = match extent {
            Extent::Both => moved.summary(),
            _ => "The files were left as they are.".into(),
        };
        let screen = Screen::info(format!("{what} back to {point}.")).text(rest).bullets("", moved.notes);
        return Ok(Some(if has_moved { screen.actions([("/chalin undo", "brings the files back")]) } else { screen }));
    }
    let stuck = (extent != Extent::Files).then_some("The conversation could not be taken back, and stays as it is.");
    if !has_moved {
        let screen = match stuck {
            Some(stuck) => Screen::error(stuck),
            None if moved.notes.is_empty() => Screen::info(format!("No file has to change to be as it was {point}.")),
            None => Screen::info(format!("No file was changed. Some may still differ from how they were {point}."))
                .actions([("/chalin undo --all", "takes back all of the latest change, even what you may have saved")]),
        };
        return Ok(Some(screen.bullets("", moved.notes)));
    }
    moved.notes.extend(stuck.into_iter().chain(["/chalin undo brings the files back."]).map(str::to_owned));
    let lead = format!("The user has put the files back as they were {point}. The conversation has not gone back.");
    News::new("rewind", &format!("files to {point}"), moved).post(cx, &lead).await.map(|()| None)
}

async fn go_back(cx: &Context, prompt: &SessionPrompt) -> bool {
    let feature = cx.feature::<CheckpointsFeature>();
    feature.is_going_back.set(true);
    let has_gone_back = cx.host.request(GoBack { id: prompt.id.clone() }).await;
    feature.is_going_back.set(false);
    has_gone_back.unwrap_or(false)
}
