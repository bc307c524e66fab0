//! Earlier runs, and those of other Pis, read back from their journals.

use serde_json::Value;

use super::event::{Event, RunEvent};
use super::journal::{EXTENSION, FOLDER, Header, Line, Record, VERSION};
use super::state::RunState;
use super::{claim, legacy};
use crate::base::ids::RunId;
use crate::base::json;
use crate::base::path;
use crate::features::routes::step::Status;
use crate::host::files::{Entry, EntryKind, ReadError, WriteMode};
use crate::host::{Host, HostResult};
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

pub(super) const CONTENDER_ENDING: &str = "-vs";
pub(super) const MAX_JOURNAL_BYTES: u64 = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("a newer Chalin wrote it")]
    Newer,
    #[error("its first line is damaged")]
    Damaged,
    #[error("it is not a run file of pi-chalin's")]
    NotARun,
}

/// A journal as it is on disk.
pub struct Stored {
    pub(super) header: Header,
    pub(super) lines: Vec<Line>,
    pub(super) path: String,
    /// Whether it was read from pi-chalin's file, and has no journal yet.
    pub(super) is_legacy: bool,
    /// Whether a marker stands for a secret anywhere in it.
    pub(super) has_lost_secrets: bool,
}

/// Whether the run is a part of a comparison. Its id says so, which spares a list the reading of each journal.
pub fn is_contender(id: &str) -> bool {
    id.ends_with(CONTENDER_ENDING)
}

fn id_of(file: &str) -> Option<&str> {
    file.strip_suffix(EXTENSION).or(file.strip_suffix(legacy::EXTENSION))
}

/// The ids of the stored runs, newest first.
pub async fn ids(host: &Host, layout: &Layout) -> Vec<String> {
    ids_among(&files(host, layout).await.unwrap_or_default())
}

/// The files of all runs, by name. Those that git tracks and those of pi-chalin are in the project.
pub(super) async fn files(host: &Host, layout: &Layout) -> HostResult<Vec<Entry>> {
    // In this order, a file that another Pi is moving is not missed.
    let mut files = host.list(&layout.project_file(FOLDER)).await.unwrap_or_default();
    files.extend(host.list(&layout.private_file(FOLDER)).await?);
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}

pub(super) fn ids_among(entries: &[Entry]) -> Vec<String> {
    let files = entries.iter().rev().filter(|entry| entry.kind == EntryKind::File && !entry.is_link);
    let mut ids: Vec<String> = files.filter_map(|entry| id_of(&entry.name).map(str::to_owned)).collect();
    ids.dedup();
    ids
}

/// The ids of the runs that came with the project, which someone else may have written.
pub async fn tracked_ids(host: &Host, layout: &Layout) -> Vec<String> {
    let stored = ids_among(&host.list(&layout.project_file(FOLDER)).await.unwrap_or_default());
    if stored.is_empty() || !layout.can_tell_origin() {
        return Vec::new();
    }
    let folder = layout.project_file(FOLDER);
    let is_linked = host.resolve(&folder).await.is_ok_and(|real| real.path != folder);
    // Where git cannot tell, or a link hides the answer, every run counts as someone else's.
    match layout.brought_files(host, FOLDER, &[]).await {
        Some(files) if !is_linked => files.iter().filter_map(|file| id_of(file)).map(str::to_owned).collect(),
        _ => stored,
    }
}

/// Takes an id from `ids`, for a run that is not live in this Pi.
pub async fn load(host: &Host, layout: &Layout, id: &str) -> Result<RunState, HistoryError> {
    // Asked first, or a run that ends just after it was read would seem cut short.
    let is_taken = claim::is_taken(host, layout, id).await;
    let stored = Stored::read(host, layout, id).await?;
    Ok(if is_taken { stored.state() } else { stored.state_at_rest() })
}

/// Adds to the journal of a run that has ended. The line before may be torn.
pub async fn append(host: &Host, run: &RunState, event: RunEvent) -> HostResult<()> {
    append_of_step(host, run, 0, event).await
}

pub async fn append_of_step(host: &Host, run: &RunState, step: usize, event: RunEvent) -> HostResult<()> {
    let record = Record { at: host.now(), step, event: event.into() };
    host.write(&run.path, format!("\n{}", redact::json_line(&record)), WriteMode::Append).await
}

impl Stored {
    pub async fn read(host: &Host, layout: &Layout, id: &str) -> Result<Self, HistoryError> {
        let name = format!("{FOLDER}/{id}{EXTENSION}");
        for path in [layout.private_file(&name), layout.project_file(&name)] {
            if let Some(journal) = host.read_lossy(&path, MAX_JOURNAL_BYTES).await? {
                return Ok(Self::parse(id, path, &journal, false)?.located_in(layout));
            }
        }
        let old_file = layout.project_file(&format!("{FOLDER}/{id}{}", legacy::EXTENSION));
        let text = host.read_lossy(&old_file, MAX_JOURNAL_BYTES).await?.unwrap_or_default();
        Self::parse(id, layout.project_file(&name), &text, true)
    }

    /// The project and the run's own files may have moved since their paths were journaled.
    fn located_in(mut self, layout: &Layout) -> Self {
        let folder = path::parent(&self.path).unwrap_or_default();
        for line in &mut self.lines {
            let Line::Record(Record { event: Event::Run(event), .. }) = line else { continue };
            match event {
                RunEvent::Isolated { tree, .. } => tree.clone_from(&layout.tree),
                RunEvent::Unmerged(work) | RunEvent::TakenBack { work, .. } => {
                    if let Some(file) = &mut work.patch_file {
                        *file = path::join(folder, path::file_name(file));
                    }
                }
                RunEvent::Waiting
                | RunEvent::LimitRaised { .. }
                | RunEvent::Recalled { .. }
                | RunEvent::Steered { .. }
                | RunEvent::NotIsolated { .. }
                | RunEvent::Finished
                | RunEvent::Relocating { .. }
                | RunEvent::Merging { .. }
                | RunEvent::Conflict { .. }
                | RunEvent::Resolver { .. }
                | RunEvent::Warning { .. }
                | RunEvent::Rechecked(_)
                | RunEvent::Moving { .. }
                | RunEvent::NotMoved
                | RunEvent::Undoing { .. }
                | RunEvent::SetAside { .. }
                | RunEvent::Examining
                | RunEvent::Recounted { .. }
                | RunEvent::Doubted { .. }
                | RunEvent::FixRound { .. }
                | RunEvent::Accepted
                | RunEvent::Chosen { .. }
                | RunEvent::BeganOn { .. }
                | RunEvent::Holding { .. }
                | RunEvent::Held
                | RunEvent::Dropped
                | RunEvent::NotUndone
                | RunEvent::Undone { .. } => {}
            }
        }
        self
    }

    /// `path` is where its journal is, or would be.
    pub fn parse(id: &str, path: String, text: &str, is_legacy: bool) -> Result<Self, HistoryError> {
        let (mut header, lines) = if is_legacy {
            let read = serde_json::from_str(text).ok().and_then(|file| legacy::read(id, &file));
            read.filter(|(header, _)| header.route.is_well_formed()).ok_or(HistoryError::NotARun)?
        } else {
            parse(text)?
        };
        // Its files and worktrees are named after it, so a copy must not answer to the original's name.
        header.id = RunId::new(id);
        Ok(Self { header, lines, path, is_legacy, has_lost_secrets: !is_legacy && text.contains(redact::MARKER) })
    }

    pub(super) fn state(&self) -> RunState {
        let mut state = RunState::new(self.header.clone(), self.path.clone());
        self.lines.iter().for_each(|line| state.apply(line));
        if state.patches.is_empty() && !state.changes.files.is_empty() {
            state.unrecorded.get_or_insert_with(|| "its journal holds no versions of the files".into());
        }
        state
    }

    /// For a run that no Pi is working on. What has not ended then was cut short.
    pub fn state_at_rest(&self) -> RunState {
        let mut state = self.state();
        if self.is_legacy {
            state.path = state.file_ending_in(legacy::EXTENSION);
        }
        for at in state.unchecked_steps() {
            let step = &mut state.steps[at];
            if step.status == Status::Complete {
                step.status = Status::Stale;
                step.problem = Some("interrupted before its checks ran on the merged tree".into());
            }
        }
        for at in state.reviewers_before_a_round() {
            state.steps[at].status = Status::Stale;
            state.steps[at].problem = Some("interrupted before its findings went back".into());
        }
        for step in state.steps.iter_mut().filter(|step| step.open_move.is_some()) {
            step.status = Status::Stale;
            step.problem =
                Some("interrupted while its work was taken back or put back, which a resume finishes".into());
        }
        let has_failed =
            self.is_legacy && state.steps.iter().any(|step| step.has_ended() && step.status != Status::Complete);
        for step in state.steps.iter_mut().filter(|step| !step.has_ended()) {
            let (status, problem) = match (&step.worktree, &step.unmerged) {
                _ if has_failed => (Status::Skipped, "pi-chalin did not finish it".into()),
                (Some(worktree), None) => {
                    (Status::Stale, format!("interrupted before it ended; any unmerged work is in {worktree}"))
                }
                _ => (Status::Stale, "interrupted before it ended".into()),
            };
            step.status = status;
            step.problem = Some(problem);
            step.activity = None;
        }
        if state.status() == Status::Running
            && let Some(last) = state.steps.iter_mut().rfind(|step| step.spare.is_none())
        {
            last.status = Status::Stale;
            last.problem = Some("interrupted before the run's changes were taken out of the tree".into());
        }
        // A step that was cut short never recorded what it had changed.
        let cut_a_writer = state.unended_writers().next().is_some();
        state.changes.partial |= cut_a_writer;
        state
    }
}

/// A line that cannot be read, such as the last one after a crash, is passed over.
fn parse(journal: &str) -> Result<(Header, Vec<Line>), HistoryError> {
    let mut lines = journal.lines();
    let header: Value = serde_json::from_str(lines.next().unwrap_or_default()).map_err(|_| HistoryError::Damaged)?;
    if header["version"].as_u64() > Some(VERSION) {
        return Err(HistoryError::Newer);
    }
    let header =
        json::read::<Header>(&header).ok().filter(|it| it.route.is_well_formed()).ok_or(HistoryError::Damaged)?;
    let fits = |line: &Line| match line {
        Line::Record(_) | Line::Mark(_) => true,
        Line::Resumption(it) => it.route.is_well_formed() && it.route.steps.len() == header.route.steps.len(),
    };
    let lines = lines.filter_map(Line::parse).filter(fits).collect();
    Ok((header, lines))
}
