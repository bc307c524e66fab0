//! Taking the changes of several checkpoints and runs out of the tree, or bringing them back: all or nothing.
//!
//! The whole move is written down in one file before it is made, so one that is cut short can be finished.

use std::cell::RefCell;

use futures::FutureExt;
use serde::{Deserialize, Serialize};

use super::journal::{self, MAX_BYTES, VERSION};
use super::source::{self, Source};
use crate::base::{json, text};
use crate::features::routes::run::claim::Claim;
use crate::features::routes::surface::workspace_for_checkpoints;
use crate::features::workspace::ledger::{Joint, JointReversal, Part, Turnover, joint_reversal};
use crate::features::workspace::merge::Outcome;
use crate::features::workspace::note_on_packages;
use crate::features::workspace::patch::{Patch, Patches};
use crate::features::workspace::relocation::Relocation;
use crate::features::workspace::{Failure, Turn, Workspace};
use crate::host::files::{Remove, WriteMode};
use crate::host::{Host, HostResult};
use crate::kernel::feature::{Context, Project};
use crate::kernel::layout::Layout;
use crate::view::Screen;

const LAST_MOVE: &str = "last-move";
const FINISH: &str = "/chalin undo finishes it.";

/// The latest move in a tree. A stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    version: u64,
    pub at: u64,
    /// Whether it went to a point in time, and was not the undo of one change.
    pub is_rewind: bool,
    pub patch: Patch,
    /// Each with the name of its source.
    pub parts: Vec<(String, Part)>,
    relocations: Vec<Relocation>,
    pub is_done: bool,
}

#[derive(Default)]
pub struct Moved {
    /// What has changed in the tree, as a sentence. Nothing if no file has.
    pub changes: Option<String>,
    /// Whether all that has moved has come back.
    pub brings_back: bool,
    pub notes: Vec<String>,
}

/// Says what is to leave the tree and to come back for each source, or in a sentence why nothing can.
pub type Plan<'a> = &'a dyn Fn(&[Source]) -> Result<Vec<Turnover>, String>;

impl Moved {
    pub fn summary(&self) -> String {
        self.changes.clone().unwrap_or_else(|| "No file had to change.".into())
    }
}

impl Move {
    pub async fn latest(host: &Host, layout: &Layout) -> Option<Self> {
        let text = host.read_lossy(&journal::path_of(layout, LAST_MOVE), MAX_BYTES).await.ok()??;
        json::parse::<Self>(text.lines().next()?).ok().filter(|it| it.version <= VERSION)
    }

    async fn save(&self, host: &Host, layout: &Layout) -> HostResult<()> {
        host.write(&journal::path_of(layout, LAST_MOVE), serde_json::json!(self).to_string(), WriteMode::Replace).await
    }

    pub fn names(&self) -> Vec<String> {
        self.parts.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Follows the change of the tree, and may be repeated.
    async fn conclude(
        mut self,
        cx: &Context,
        project: &Project,
        workspace: &Workspace<'_>,
        sources: &[Source],
    ) -> Moved {
        let relocated = workspace.relocate(&project.layout.tree, self.relocations.clone()).await;
        let mut notes = Vec::from_iter(relocated.describe_moved().into_iter().chain(relocated.describe_stuck()));
        notes.extend(note_on_packages(&self.patch));
        let recorded = async {
            for (at, (name, part)) in self.parts.iter().enumerate() {
                let source = sources.iter().find(|it| it.name() == name && !it.ledger().has_recorded(part));
                if let Some(source) = source {
                    let patch = if at == 0 { self.patch.clone() } else { Patch::default() };
                    source.record_undone(cx, project, patch, part.clone()).await?;
                }
            }
            self.is_done = true;
            self.save(&cx.host, &project.layout).await
        };
        notes.extend(recorded.await.err().map(|error| format!("Its end could not be journaled ({error}). {FINISH}")));
        let changes = workspace.summarize(&Patches::from(&self.patch)).await;
        Moved {
            changes: (!self.patch.is_empty()).then(|| format!("Doing so changed these files: {}.", changes.list(30))),
            brings_back: self.parts.iter().all(|(_, part)| part.brings_back),
            notes,
        }
    }
}

fn unchanged(why: impl AsRef<str>) -> Screen {
    Screen::error("Nothing was changed.").text(why)
}

fn unchecked(failure: Failure) -> Screen {
    Screen::error("The files may have been put back in whole or in part.")
        .text(format!("The tree could not be checked afterwards, because {failure}. {FINISH}"))
}

async fn take_turn<'a>(cx: &Context, workspace: &Workspace<'a>) -> Result<Turn<'a>, Screen> {
    let waiting = || cx.host.progress(Screen::info("Waiting for the writer that holds the tree"));
    let turn = cx.cancel.guard(workspace.writers_turn(waiting)).await.map_err(|_| unchanged("You stopped it."))?;
    turn.map_err(|error| unchanged(error.to_string()))
}

/// Completes a move whose Pi was killed. Nothing if there is none.
pub async fn finish_cut_short(cx: &Context, project: &Project) -> Result<Option<Moved>, Screen> {
    let unfinished = async || Move::latest(&cx.host, &project.layout).await.filter(|it| !it.is_done);
    if unfinished().await.is_none() {
        return Ok(None);
    }
    let workspace = workspace_for_checkpoints(cx, &project.layout);
    let _turn = take_turn(cx, &workspace).await?;
    // Another Pi may have been in the middle of it.
    let Some(begun) = unfinished().await else { return Ok(None) };
    let sources = source::load(cx, project, &begun.names()).await.map_err(unchanged)?;
    let patch = workspace.finish_applying(&begun.patch).await.map_err(unchecked)?.map_err(unchecked)?;
    let changed = text::short_list(begun.patch.paths().filter(|file| !patch.0.contains_key(*file)), 20);
    let mut moved = Move { patch, ..begun }.conclude(cx, project, &workspace, &sources).await;
    moved.notes.push("This finished an undo that was cut short.".into());
    moved.notes.extend(
        (!changed.is_empty()).then(|| format!("Left as they are, since they were changed meanwhile: {changed}.")),
    );
    Ok(Some(moved))
}

/// `plan` gets the named sources as they are once nobody else can change the tree.
pub async fn move_files(
    cx: &Context,
    project: &Project,
    names: &[String],
    plan: Plan<'_>,
    is_rewind: bool,
) -> Result<Moved, Screen> {
    let Context { host, .. } = cx;
    let layout = &project.layout;
    let workspace = workspace_for_checkpoints(cx, layout);
    let plan_now = async || {
        let sources = source::load(cx, project, names).await?;
        let turnovers = plan(&sources)?;
        let mut moving: Vec<(Source, Turnover)> = sources.into_iter().zip(turnovers).collect();
        moving.retain(|(_, turnover)| !turnover.is_empty());
        moving.iter().find_map(|(source, _)| source.obstacle()).map_or(Ok(moving), Err)
    };
    // First without the turn, which a run that is in the way would hold.
    if plan_now().await.map_err(unchanged)?.is_empty() {
        return Ok(Moved::default());
    }
    let _turn = take_turn(cx, &workspace).await?;
    let earlier = Move::latest(host, layout).await;
    if earlier.as_ref().is_some_and(|it| !it.is_done) {
        return Err(unchanged(format!("An earlier undo was cut short. {FINISH}")));
    }
    let mut moving = plan_now().await.map_err(unchanged)?;
    let mut claims = Vec::new();
    for (source, turnover) in &mut moving {
        if let Source::Run(run) = source {
            claims.push(Claim::take(host, layout, &run.header.id).await.map_err(|error| unchanged(error.to_string()))?);
        }
        let found = source.find_relocations(cx, &workspace, turnover).await;
        found.map_err(|error| unchanged(format!("A journal cannot be written ({error}).")))?;
        // What only went along with a moved folder is no longer among the pieces.
        turnover.out = &turnover.out & &source.ledger().pieces();
    }
    let (draft, patches, only_copies) = draft(&moving, host.now(), is_rewind);
    let draft = RefCell::new(draft);
    let announce = |patch: Patch| {
        draft.borrow_mut().patch = patch;
        let begun = draft.borrow().clone();
        let unwritten = |error| Failure(format!("its journal cannot be written ({error})"));
        async move { begun.save(host, layout).await.map_err(unwritten) }.boxed_local()
    };
    let why = match workspace.revert_in_any_tree(&patches, &announce).await {
        Ok(Outcome::Applied(_)) => {
            let sources: Vec<Source> = moving.into_iter().map(|(source, _)| source).collect();
            let done = draft.borrow().clone();
            let mut moved = done.conclude(cx, project, &workspace, &sources).await;
            moved.notes.extend((!only_copies.is_empty()).then(|| {
                let files = text::short_list(only_copies, 20);
                format!("Left as they are, since each is the only copy of a file that was deleted meanwhile: {files}.")
            }));
            return Ok(moved);
        }
        Ok(Outcome::Unchecked(failure)) => return Err(unchecked(failure)),
        Ok(Outcome::Conflict(files)) => {
            let other_way =
                if is_rewind { "or go back less far" } else { "or name the other files to undo only those" };
            format!(
                "Later edits, which may be yours, overlap the lines that would go back in {}. Chalin overwrites none. Set them aside for now, {other_way}.",
                text::short_list(files, 20)
            )
        }
        Err(failure) => format!("It failed, because {failure}."),
    };
    match earlier {
        Some(earlier) => earlier.save(host, layout).await.ok(),
        None => host.request(Remove { path: journal::path_of(layout, LAST_MOVE) }).await.ok(),
    };
    Err(unchanged(why))
}

/// The move without its patch, the patches that it takes back, and the files that must stay.
fn draft(moving: &[(Source, Turnover)], at: u64, is_rewind: bool) -> (Move, Patches, Vec<String>) {
    let turnovers: Vec<_> = moving.iter().map(|(source, turnover)| (source.ledger(), turnover)).collect();
    let JointReversal { parts, patches, only_copies } = joint_reversal(&turnovers);
    let joint = Some(Joint { id: at, parts: parts.len() });
    let relocations = parts.iter().flat_map(|(at, part)| turnovers[*at].0.relocations_with(part)).collect();
    let parts = parts.into_iter().map(|(at, part)| (moving[at].0.name().into(), Part { joint, ..part })).collect();
    let draft = Move { version: VERSION, at, is_rewind, patch: Patch::default(), parts, relocations, is_done: false };
    (draft, patches, only_copies)
}
