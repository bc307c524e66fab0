//! A checkpoint or a run: something with a ledger of changes to the user's files.

use super::journal::{self, Checkpoint, Event, ID_PREFIX, Record};
use crate::base::path;
use crate::features::routes::run::event::RunEvent;
use crate::features::routes::run::history::{self, HistoryError};
use crate::features::routes::run::state::RunState;
use crate::features::routes::step::Status;
use crate::features::routes::surface::{find_relocations, interruptions, run_ids, run_state};
use crate::features::workspace::Workspace;
use crate::features::workspace::ledger::{Ledger, Part, Turnover};
use crate::features::workspace::patch::Patch;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Project};

#[derive(Clone)]
pub enum Source {
    Prompt(Box<Checkpoint>),
    Run(Box<RunState>),
}

/// Those that are still there, in the order of their names, each once. The error is a sentence.
pub async fn load(cx: &Context, project: &Project, names: &[String]) -> Result<Vec<Source>, String> {
    let has_runs = names.iter().any(|name| !name.starts_with(ID_PREFIX));
    let runs = if has_runs { run_ids(cx, project).await } else { Vec::new() };
    let mut sources: Vec<Source> = Vec::new();
    for name in names {
        if sources.iter().any(|known| known.name() == name) {
            continue;
        }
        if name.starts_with(ID_PREFIX) {
            sources.extend(Checkpoint::load(&cx.host, &project.layout, name).await?.map(Box::new).map(Source::Prompt));
        } else if runs.contains(name) {
            match run_state(cx, project, name).await {
                Ok(run) => sources.push(Source::Run(Box::new(run))),
                Err(HistoryError::Damaged | HistoryError::NotARun) => {}
                Err(error) => return Err(format!("Run {name} cannot be read, because {error}.")),
            }
        }
    }
    Ok(sources)
}

/// These checkpoints, and then the runs that they have started or resumed.
pub async fn load_with_runs(cx: &Context, project: &Project, names: &[String]) -> Result<Vec<Source>, String> {
    let mut sources = load(cx, project, names).await?;
    let runs = sources.iter().filter_map(Source::checkpoint).flat_map(|it| &it.runs).map(|(_, id)| id.clone());
    let runs: Vec<String> = runs.collect();
    sources.extend(load(cx, project, &runs).await?);
    Ok(sources)
}

impl Source {
    pub fn name(&self) -> &str {
        match self {
            Self::Prompt(checkpoint) => checkpoint.name(),
            Self::Run(run) => &run.header.id,
        }
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Prompt(checkpoint) => Some(checkpoint),
            Self::Run(_) => None,
        }
    }

    pub fn ledger(&self) -> &Ledger {
        match self {
            Self::Prompt(checkpoint) => &checkpoint.ledger,
            Self::Run(run) => &run.ledger,
        }
    }

    /// What diff and undo do not cover of it, as sentences.
    pub fn notes(&self) -> Vec<String> {
        match self {
            Self::Prompt(checkpoint) => checkpoint.notes.clone(),
            Self::Run(run) => {
                let id = &run.header.id;
                let has_more = run.unrecorded.is_some() || !run.changes.unkept.is_empty() || !run.commits.is_empty();
                let more =
                    has_more.then(|| format!("Not all that run {id} did is covered. /chalin diff {id} says more."));
                interruptions(run).chain(more).collect()
            }
        }
    }

    /// Why its changes cannot be moved now, as a sentence.
    pub fn obstacle(&self) -> Option<String> {
        match self {
            Self::Prompt(it) => {
                it.is_pruned.then(|| format!("The files of \"{}\" were pruned from Chalin's cache.", it.header.text))
            }
            Self::Run(run) => {
                let id = &run.header.id;
                if run.status() == Status::Running {
                    return Some(format!("Run {id} is still running. /chalin stop pauses it."));
                }
                if run.ledger.begun.is_some() {
                    return Some(format!("An undo of run {id} was cut short. /chalin undo {id} finishes it."));
                }
                run.unrecorded.as_ref().map(|cause| format!("Run {id} cannot be undone, because {cause}."))
            }
        }
    }

    /// Journals what has gone along with the folders that it has moved, so that this can go back with them.
    pub async fn find_relocations(
        &mut self,
        cx: &Context,
        workspace: &Workspace<'_>,
        turnover: &Turnover,
    ) -> HostResult<()> {
        let checkpoint = match self {
            Self::Run(run) => return find_relocations(cx, workspace, run, &turnover.out).await,
            Self::Prompt(checkpoint) => checkpoint,
        };
        let changes = checkpoint.ledger.patches_of(|piece| piece.pinned && turnover.out.contains(piece));
        let seen = checkpoint.ledger.pieces().into_iter().map(|piece| piece.file).collect();
        for found in workspace.relocations_behind(&changes, &seen, checkpoint.header.at).await {
            let mover = turnover.out.iter().find(|piece| found.goes_with([piece.file.as_str()].into_iter()));
            let Some(call) = mover.map(|piece| piece.step) else { continue };
            let mut relocations = checkpoint.ledger.relocations_of(call).to_vec();
            if relocations.iter().all(|known| !path::is_within(&known.to, &found.to)) {
                relocations.push(found);
                checkpoint.ledger.set_relocations(call, &relocations);
                let record = Record { at: cx.host.now(), call, event: Event::Relocating(relocations) };
                journal::append(&cx.host, &journal::path_of(workspace.layout, checkpoint.name()), [record]).await?;
            }
        }
        Ok(())
    }

    pub async fn record_undone(&self, cx: &Context, project: &Project, patch: Patch, part: Part) -> HostResult<()> {
        match self {
            Self::Run(run) => history::append(&cx.host, run, RunEvent::Undone { patch, part: Some(part) }).await,
            Self::Prompt(checkpoint) => {
                let record = Record { at: cx.host.now(), call: 0, event: Event::Undone(patch, part) };
                journal::append(&cx.host, &journal::path_of(&project.layout, checkpoint.name()), [record]).await
            }
        }
    }
}
