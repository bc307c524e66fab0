//! `chalin_changes`, by which the primary agent shows and undoes a change when the user asks in words.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::diff::{diff_of, summary_of};
use super::telling::{self, News};
use super::undo::undo_change;
use super::{finding, wait_for_journal};
use crate::base::{json, text};
use crate::features::checkpoints::change::Change;
use crate::features::checkpoints::source::Source;
use crate::features::guard::is_credential_file;
use crate::features::routes::run::RUNS_FOLDER;
use crate::features::routes::run::state::RunState;
use crate::features::routes::surface::{UndoChoice, find_run};
use crate::features::workspace::checkpoint_files;
use crate::features::workspace::ledger::Turnover;
use crate::host::session::GetPrompts;
use crate::host::tools::ToolSpec;
use crate::kernel::context::redact;
use crate::kernel::feature::{CallError, Context, Need, Project, Tool, ToolResult};
use crate::named_enum;
use crate::view::Screen;

const MAX_DIFF_BYTES: usize = 30_000;
const MAX_LISTED: usize = 8;

named_enum! {
    pub enum Action { Show = "show", Undo = "undo", Redo = "redo" }
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    action: Action,
    /// An id that show has listed, or a run's. Default: the latest change
    #[serde(default)]
    change: String,
    /// Only these files
    #[serde(default)]
    paths: Vec<String>,
}

pub fn changes() -> Tool {
    let description = "Show, undo or redo what an earlier prompt or route changed in the files, by edits or commands. \
        Use it when the user asks to take work back: it keeps their own edits, and asks them first.";
    Tool::new(ToolSpec::taking::<Request>("chalin_changes", description), "Chalin changes", is_offered, run)
        .declared_once(has_changes)
        .needing(Need::Runs)
        .on_port::<GetPrompts>()
        .headed("changes", &["action"], &["change"])
        .rendered_by(telling::render)
}

async fn has_changes(cx: &Context, Project { layout, .. }: &Project) -> bool {
    let checkpoints = checkpoint_files::list(&cx.host, &layout.cache_folder()).await;
    checkpoints.is_ok_and(|all| !all.is_empty()) || layout.has_stored(&cx.host, RUNS_FOLDER).await
}

async fn is_offered(_cx: &Context, project: &Project) -> bool {
    project.config.features.checkpoints
}

async fn run(cx: &Context, project: Project, arguments: &Value) -> Result<ToolResult, CallError> {
    let Request { action, change, paths } = json::read(arguments)?;
    if !project.config.features.checkpoints {
        return Ok(ToolResult::error("Checkpoints are switched off.".into()));
    }
    wait_for_journal(cx).await;
    let change = match find(cx, &project, change.trim()).await {
        Ok(Some(change)) => change,
        Ok(None) => return Ok(ToolResult::refusal("No recent prompt or run has changed a file.".into())),
        Err(why) => return Ok(ToolResult::error(why)),
    };
    let outcome = match action {
        Action::Show => show(cx, &project, &change, &paths).await,
        _ => undo(cx, &project, &change, paths, action == Action::Redo).await,
    };
    Ok(outcome.unwrap_or_else(|screen| ToolResult::refusal(screen.to_text())))
}

async fn find(cx: &Context, project: &Project, id: &str) -> Result<Option<Change>, String> {
    if let Some(named) = finding::named(cx, project, id).await {
        return named.map(Some);
    }
    if id.is_empty()
        && let Some(change) = finding::latest(cx, project, RunState::has_changes).await?.change
    {
        return Ok(Some(change));
    }
    Ok(find_run(cx, project, id, RunState::has_changes).await?.map(Change::of_run))
}

async fn show(cx: &Context, project: &Project, change: &Change, paths: &[String]) -> Result<ToolResult, Screen> {
    let named: Vec<&str> = paths.iter().flat_map(|typed| change.files_at(typed, &project.layout)).collect();
    // What is not pinned may be the user's own text, which they have not shown to any model.
    let is_shown = |(file, pinned): (&str, bool)| {
        pinned && !is_credential_file(file) && (paths.is_empty() || named.contains(&file))
    };
    let diff = diff_of(cx, project, change, is_shown).await?;
    let summary = summary_of(cx, project, change).await.to_text();
    let (mut others, _) = finding::recent(cx, project, MAX_LISTED).await.unwrap_or_default();
    others.retain(|other| other.id() != change.id);
    let others = others.into_iter().map(|checkpoint| {
        let other = Change::of_prompt(|_| true, &[Source::Prompt(Box::new(checkpoint.clone()))]);
        let state = if other.state().is_empty() { String::new() } else { format!("; {}", other.state()) };
        format!(
            "{}: \"{}\" ({}{state})",
            other.id,
            text::one_line(&checkpoint.header.text, 80),
            text::short_list(other.files(), 5)
        )
    });
    let others = Screen::info("").bullets("Other changes, the newest first", others).to_text();
    let diff = text::clip_middle(&redact::text(&diff), MAX_DIFF_BYTES).into_owned();
    let text = text::printable([summary.trim(), diff.trim_end(), others.trim()].join("\n\n").trim_end());
    Ok(ToolResult::new(text, News { action: "show".into(), subject: change.id.clone(), summary }))
}

async fn undo(
    cx: &Context,
    project: &Project,
    change: &Change,
    paths: Vec<String>,
    is_redo: bool,
) -> Result<ToolResult, Screen> {
    let choice = UndoChoice { words: paths, only_brings_back: is_redo, ..UndoChoice::default() };
    let sources: Vec<Source> = change.shares.iter().map(|(source, _)| source.clone()).collect();
    let turnovers = change.turnovers(&choice, &project.layout, &sources).map_err(Screen::error)?;
    let (action, verb, done) =
        if is_redo { ("redo", "Bring back", "Restored") } else { ("undo", "Take back", "Took back") };
    // The command turns round when it is used again. A model that repeats its call means no such thing.
    let would_turn_round = !is_redo && change.rewind.is_none() && turnovers.iter().all(|it| it.out.is_empty());
    if would_turn_round || turnovers.iter().all(Turnover::is_empty) {
        let what = format!("Of {}, there is nothing to {}.", change.title, verb.to_lowercase());
        let summary = summary_of(cx, project, change).await.to_text();
        return Err(Screen::info(what).text(summary).text("The action show lists the other changes."));
    }
    if !project.layout.facts.has_ui {
        let how = format!("They can type /chalin undo {}.", change.id);
        return Err(Screen::error("Nothing was changed, because the user cannot be asked here.").text(how));
    }
    let files: BTreeSet<&str> = turnovers.iter().flat_map(Turnover::files).collect();
    let question = Screen::warning(format!("{verb} {}?", change.title)).text(format!(
        "The primary agent asks for this. It would change {}. Your own edits stay.",
        text::short_list(files, 12)
    ));
    if cx
        .host
        .ask(question, &[("Leave the files as they are", false), (if is_redo { "Redo" } else { "Undo" }, true)])
        .await
        != Some(true)
    {
        return Err(Screen::info(
            "The user has declined, and nothing was changed. Do not take it back in another way.",
        ));
    }
    let news = News::new(action, &change.title, undo_change(cx, project, change, &choice).await?);
    Ok(ToolResult::new(format!("{done} {}.\n{}", news.subject, news.summary), news))
}
