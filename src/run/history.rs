//! Earlier runs, and those of other Pis, read back from their journals.

use serde::Deserialize;
use serde_json::Value;

use super::journal::{EXTENSION, FOLDER, Header, Record, VERSION};
use super::state::RunState;
use crate::base::path;
use crate::context::redact;
use crate::host::files::{EntryKind, ReadError, WriteMode};
use crate::host::system::IsAlive;
use crate::host::{Host, HostResult};
use crate::layout::Layout;
use crate::step::{Event, Status};

const MAX_JOURNAL_BYTES: u64 = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("a newer Chalin wrote it")]
    Newer,
    #[error("its first line is damaged")]
    Damaged,
}

/// The ids of the stored runs, newest first.
pub async fn ids(host: &Host, layout: &Layout) -> Vec<String> {
    let entries = host.list(&layout.project_file(FOLDER)).await.unwrap_or_default().into_iter().rev();
    let files = entries.filter(|entry| entry.kind == EntryKind::File && !entry.is_link);
    files.filter_map(|entry| entry.name.strip_suffix(EXTENSION).map(str::to_owned)).collect()
}

/// The ids of the runs that git tracks, which someone else may have written.
pub async fn tracked_ids(host: &Host, layout: &Layout) -> Vec<String> {
    let stored = ids(host, layout).await;
    if stored.is_empty() || !layout.in_git {
        return Vec::new();
    }
    let folder = layout.project_file(FOLDER);
    let is_linked = host.resolve(&folder).await.is_ok_and(|real| real.path != folder);
    // Where git cannot tell, or a link hides the answer, every run counts as someone else's.
    match host.git(&folder, &["ls-files", "-z"]).await.filter(|_| !is_linked) {
        Some(files) => files.split('\0').filter_map(|file| file.strip_suffix(EXTENSION)).map(str::to_owned).collect(),
        None => stored,
    }
}

/// Takes an id from `ids`, for a run that is not live in this Pi.
pub async fn load(host: &Host, layout: &Layout, id: &str) -> Result<RunState, HistoryError> {
    let path = path::join(&layout.project_file(FOLDER), &format!("{id}{EXTENSION}"));
    let text = host.read_text(&path, MAX_JOURNAL_BYTES).await?.unwrap_or_default();
    let mut state = fold(&text, path)?;
    let (owner, own) = (&state.header.process, &layout.facts.process);
    // A process on another machine cannot be seen from here, so it gets the benefit of the doubt.
    let is_alive = async || {
        owner.machine != own.machine
            || (owner != own && host.request(IsAlive { pid: owner.pid }).await.unwrap_or(false))
    };
    if state.status() == Status::Running && !is_alive().await {
        for step in state.steps.iter_mut().filter(|step| !step.has_ended()) {
            (step.status, step.problem) = (Status::Paused, Some("interrupted before it ended".into()));
            if let (Some((worktree, _)), None) = (&step.worktree, &step.unmerged) {
                step.problem = Some(format!("interrupted before it ended; any unmerged work is in {worktree}"));
            }
        }
        // A step that was cut short never recorded what it had changed.
        let cut_a_writer = state.unended_writers().next().is_some();
        state.changes.partial |= cut_a_writer;
    }
    Ok(state)
}

/// Adds to the journal of a run that has ended. The line before may be torn.
pub async fn append(host: &Host, run: &RunState, event: Event) -> HostResult<()> {
    let record = Record { at: host.now(), step: 0, event };
    host.write(&run.path, format!("\n{}", redact::json_line(&record)), WriteMode::Append).await
}

/// A line that cannot be read, such as the last one after a crash, is passed over.
fn fold(journal: &str, path: String) -> Result<RunState, HistoryError> {
    let mut lines = journal.lines();
    let header: Value = serde_json::from_str(lines.next().unwrap_or_default()).map_err(|_| HistoryError::Damaged)?;
    if header["version"].as_u64() > Some(VERSION) {
        return Err(HistoryError::Newer);
    }
    let mut state = RunState::new(Header::deserialize(&header).map_err(|_| HistoryError::Damaged)?, path);
    lines.filter_map(|line| serde_json::from_str(line).ok()).for_each(|record| state.apply(&record));
    if state.patches.is_empty() && !state.changes.files.is_empty() {
        state.unrecorded.get_or_insert_with(|| "its journal holds no versions of the files".into());
    }
    Ok(state)
}
