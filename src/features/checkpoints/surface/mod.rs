//! Checkpoints as the user and the primary agent meet them: diff, undo and rewind, for prompts and runs alike.

mod diff;
mod finding;
mod following;
mod panel;
mod prompts;
mod rewind;
mod telling;
mod tool;
mod undo;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use serde_json::json;

pub use self::following::{Destination, on_navigation};
use super::journal::Event;
pub use super::watching::PrimaryCall;
use super::watching::{COMMAND_ENTRY, Watcher};
use crate::features::routes::surface::{stored_ids, workspace_for_checkpoints};
use crate::host::HostResult;
use crate::host::primary::IsBusy;
use crate::host::session::AddEntry;
use crate::kernel::feature::{CallError, Context, Feature, HomeEntry, MessageKind, Need, Project, Prompt, Tool, Verb};
use crate::kernel::layout::Layout;
use crate::kernel::trust::Asking;

#[derive(Default)]
pub struct CheckpointsFeature {
    watcher: Watcher,
    /// The project as it was when the prompt began, and whether checkpoints are on. Loading it would slow each call.
    known: RefCell<Option<(Rc<Layout>, bool)>>,
    /// Whether a rewind is moving the conversation, and so has seen to the files.
    is_going_back: Cell<bool>,
}

impl CheckpointsFeature {
    fn learn(&self, project: &Project) -> (Rc<Layout>, bool) {
        let known = (Rc::new(project.layout.clone()), project.config.features.checkpoints);
        self.known.borrow_mut().insert(known).clone()
    }
}

/// The project, once the last call's changes are journaled.
async fn settled_project(cx: &Context) -> HostResult<Project> {
    wait_for_journal(cx).await;
    cx.project(Need::Runs, Asking::IfUnanswered).await
}

pub async fn wait_for_journal(cx: &Context) {
    cx.cancel.guard(cx.feature::<CheckpointsFeature>().watcher.settle()).await.ok();
}

pub async fn watch_call(cx: &Context, call: PrimaryCall) -> Result<(), CallError> {
    let Some(action) = call.action(cx) else { return Ok(()) };
    let feature = cx.feature::<CheckpointsFeature>();
    let known = feature.known.borrow().clone();
    let (layout, is_on) = match known {
        Some(known) => known,
        None => feature.learn(&cx.project(Need::Agents, Asking::Never).await?),
    };
    if is_on && let Err(why) = feature.watcher.watch(cx, &workspace_for_checkpoints(cx, &layout), action).await {
        let advice = "Make Chalin's cache writable, or switch `features.checkpoints` off.";
        cx.warn_once("The primary agent's changes may not be undone.", &format!("The cause: {why}. {advice}"));
    }
    Ok(())
}

#[async_trait(?Send)]
impl Feature for CheckpointsFeature {
    fn tools(&self) -> Vec<Tool> {
        vec![tool::changes()]
    }

    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(&["diff"], " [run]", "Show the latest change, or a run's", diff::diff_command)
                .completed_from(stored_ids),
            Verb::new(
                &["undo"],
                " [run] [part…]",
                "Take back the latest change, a run, or a part, or redo that",
                undo::undo_command,
            )
            .completed_from(stored_ids),
            Verb::new(&["redo"], " [run] [part…]", "Bring back what undo has taken back", undo::redo_command)
                .completed_from(stored_ids),
            Verb::new(
                &["rewind"],
                " [n] [option]",
                "Go back n prompts, or only their --files or --conversation",
                rewind::rewind_command,
            )
            .opening(|| Box::<panel::Prompts>::default()),
        ]
    }

    fn messages(&self) -> Vec<MessageKind> {
        vec![telling::message_kind()]
    }

    async fn home_entry(&self, _cx: &Context, project: &Project) -> Option<HomeEntry> {
        let state = "go back to before a prompt".into();
        let entry = HomeEntry::new("Rewind", 'z', || Box::<panel::Prompts>::default(), state);
        project.config.features.checkpoints.then_some(entry)
    }

    async fn on_prompt_start(&self, _cx: &Context, project: &Project, _prompt: &mut Prompt<'_>) {
        self.learn(project);
    }

    async fn on_settings_saved(&self, _cx: &Context, project: &Project) -> HostResult<()> {
        self.learn(project);
        Ok(())
    }

    async fn on_writing_run(&self, cx: &Context, project: &Project, id: &str, title: Option<&str>) {
        let Context { host, .. } = cx;
        let link = async {
            let mut recorder = self.watcher.recorder(host, &project.layout).await?;
            // While the primary agent works, the run counts as a part of its prompt.
            if let Some(title) = title
                && !host.request(IsBusy).await?
            {
                host.request(AddEntry { custom_type: COMMAND_ENTRY, data: json!({ "v": 1, "text": title }) }).await?;
                recorder = self.watcher.recorder(host, &project.layout).await?;
            }
            let call = recorder.begin(host, format!("The start of run {id}")).await?;
            recorder.end(host, call, vec![Event::Ran(id.into())]).await
        };
        if project.config.features.checkpoints {
            // The run has a journal of its own, from which it can be undone by its name.
            let _: HostResult<()> = link.await;
        }
    }
}
