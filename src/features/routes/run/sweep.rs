//! What `/chalin clean` may remove: finished runs, old checkpoints, caches, and worktrees that hold no work.

use super::claim::Claim;
use super::history::{self, Stored};
use super::journal::FOLDER;
use super::packages::may_check_again;
use super::state::RunState;
use crate::base::path;
use crate::features::routes::step::Status;
use crate::features::workspace::{Workspace, checkpoint_files};
use crate::host::files::{EntryKind, Remove, RemoveFolder};
use crate::host::{Host, HostErrorKind};
use crate::kernel::layout::{Layout, StateError};

#[derive(Default)]
pub struct Sweep {
    pub runs: Vec<OldRun>,
    /// The worktrees of steps that are merged.
    pub worktrees: Vec<String>,
    /// The journals of old checkpoints.
    pub checkpoints: Vec<String>,
    /// The cached files that are to be removed.
    pub cached: Vec<String>,
    /// Whether no run or checkpoint is left that needs the stored versions of files.
    pub has_idle_store: bool,
    pub bytes: u64,
    /// The old runs that stay, each with the reason.
    pub kept: Vec<(String, &'static str)>,
}

pub enum Wanted {
    EndedBefore(u64),
    /// Even if it is not finished.
    Run(String),
}

pub struct OldRun {
    pub id: String,
    pub task: String,
    last_at: u64,
    files: Vec<String>,
}

/// Its journal, report and patches are named after it. pi-chalin's ids have no second part, so one can start another.
pub(super) fn is_file_of(id: &str, name: &str) -> bool {
    let Some(rest) = name.strip_prefix(id) else { return false };
    let step = rest.strip_prefix('-').and_then(|it| it.strip_suffix(".patch"));
    let is_patch = step.is_some_and(|it| it.trim_end_matches("-earlier").parse::<u8>().is_ok());
    is_patch || [".jsonl", ".json", ".md"].contains(&rest)
}

pub(super) fn reason_to_keep(run: &RunState, worktrees: &[String], is_named: bool) -> Option<&'static str> {
    let is_own = |name: &&String| name.starts_with(&format!("{}-", run.header.id));
    if run.header.route.is_contender() {
        return None;
    }
    if run.ledger.has_held() {
        return Some("it holds changes; apply or drop them first");
    }
    if run.steps.iter().any(|step| step.unmerged.is_some())
        || worktrees.iter().filter(is_own).any(|name| !run.is_leftover(name))
    {
        return Some("it has unmerged work");
    }
    let is_unfinished = match run.status() {
        Status::Rejected => !run.is_undone(),
        status => matches!(status, Status::Paused | Status::Stale | Status::Blocked),
    };
    (!is_named && is_unfinished).then_some("it is not finished; name it to give it up")
}

impl Sweep {
    /// `ignored` are runs that came with the repository.
    pub async fn plan(
        host: &Host,
        workspace: &Workspace<'_>,
        ignored: &[String],
        wanted: &Wanted,
    ) -> Result<Self, StateError> {
        let layout = workspace.layout;
        let folder = own_folder(host, layout, FOLDER).await?;
        let mut sweep = Self::default();
        // What cannot be listed must not pass for empty, or the store would go with all that needs it.
        let unlisted = |path: String| move |cause| StateError::Unwritable { path, cause };
        host.list(&folder).await.map_err(unlisted(folder.clone()))?;
        let files = history::files(host, layout).await.map_err(unlisted(layout.private_file(FOLDER)))?;
        let worktrees = workspace.worktree_names().await.map_err(unlisted(layout.cache_folder()))?;
        let mut is_store_needed = false;
        for id in history::ids_among(&files) {
            let run = history::load(host, layout, &id)
                .await
                .ok()
                .filter(|run| run.status() != Status::Running && !ignored.contains(&id));
            let Some(run) = run else {
                is_store_needed = true;
                continue;
            };
            let (is_old, reason) = match wanted {
                Wanted::EndedBefore(time) => (run.last_at <= *time, reason_to_keep(&run, &worktrees, false)),
                Wanted::Run(named) => (id == *named, reason_to_keep(&run, &worktrees, id == *named)),
            };
            let stays = !is_old || reason.is_some();
            if !stays || !may_check_again(&run) {
                sweep.worktrees.extend(worktrees.iter().filter(|name| run.is_leftover(name)).cloned());
            }
            if stays {
                is_store_needed |= run.has_changes() || reason.is_some();
                if is_old && let Some(reason) = reason {
                    sweep.kept.push((id, reason));
                }
                continue;
            }
            let first = files.partition_point(|file| file.name < id);
            let own = files[first..]
                .iter()
                .take_while(|file| file.name.starts_with(&id))
                .filter(|file| is_file_of(&id, &file.name));
            sweep.bytes += own.clone().map(|file| file.size).sum::<u64>();
            let places = [folder.clone(), layout.private_file(FOLDER)];
            let files = own.flat_map(|file| places.each_ref().map(|place| path::join(place, &file.name))).collect();
            sweep.runs.push(OldRun { id, task: run.header.route.task, last_at: run.last_at, files });
        }
        let cache = layout.cache_folder();
        for file in checkpoint_files::list(host, &cache).await.map_err(unlisted(cache.clone()))? {
            if matches!(wanted, Wanted::EndedBefore(time) if file.changed_at as u64 <= *time) {
                sweep.bytes += file.size;
                sweep.checkpoints.push(checkpoint_files::path_of(&cache, &file.name));
            } else {
                is_store_needed = true;
            }
        }
        if let Wanted::EndedBefore(_) = wanted {
            sweep.find_cached(host, own_folder(host, layout, "cache").await?).await;
            sweep.find_cached(host, layout.private_file("cache")).await;
        }
        sweep.has_idle_store =
            !is_store_needed && worktrees.len() == sweep.worktrees.len() && workspace.has_store_of_its_own().await;
        Ok(sweep)
    }

    async fn find_cached(&mut self, host: &Host, top: String) {
        let mut folders = vec![top];
        while let Some(folder) = folders.pop() {
            for entry in host
                .list(&folder)
                .await
                .unwrap_or_default()
                .into_iter()
                .filter(|it| !it.is_link && !it.name.starts_with('.'))
            {
                match entry.kind {
                    EntryKind::Folder => folders.push(path::join(&folder, &entry.name)),
                    _ => {
                        self.cached.push(path::join(&folder, &entry.name));
                        self.bytes += entry.size;
                    }
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        let has_files = !self.cached.is_empty() || !self.checkpoints.is_empty();
        self.runs.is_empty() && self.worktrees.is_empty() && !has_files && !self.has_idle_store
    }

    /// Returns what stayed after all, with the reason. The user may have taken long over the question.
    pub async fn carry_out(&self, host: &Host, workspace: &Workspace<'_>, known_runs: &[String]) -> Vec<String> {
        let layout = workspace.layout;
        let mut stayed = Vec::new();
        let remove = async |file: &String| {
            let failure = host.request(Remove { path: file.clone() }).await.err();
            failure.filter(|error| error.kind != HostErrorKind::NotFound).map(|error| error.to_string())
        };
        for name in &self.worktrees {
            stayed.extend(workspace.discard_worktree(name).await.err().map(|failure| format!("{name}: {failure}")));
        }
        for run in &self.runs {
            let claim = Claim::try_take(host, layout, &run.id).await;
            let is_unchanged =
                Stored::read(host, layout, &run.id).await.is_ok_and(|now| now.state().last_at == run.last_at);
            let (Ok(claim), true) = (claim, is_unchanged) else {
                stayed.push(format!("{}: it has been resumed", run.id));
                continue;
            };
            for file in &run.files {
                stayed.extend(remove(file).await);
            }
            claim.close(host).await;
        }
        for file in self.cached.iter().chain(&self.checkpoints) {
            stayed.extend(remove(file).await);
        }
        if self.has_idle_store {
            let is_new = |id: &String| !known_runs.contains(id);
            let files = history::files(host, layout).await;
            let is_idle = stayed.is_empty()
                && files.is_ok_and(|files| !history::ids_among(&files).iter().any(is_new))
                && workspace.worktree_names().await.is_ok_and(|names| names.is_empty())
                && checkpoint_files::list(host, &layout.cache_folder()).await.is_ok_and(|files| files.is_empty());
            stayed.extend(match is_idle {
                true => host
                    .request(RemoveFolder { path: layout.cache_folder() })
                    .await
                    .err()
                    .map(|error| error.to_string()),
                false => Some("the stored versions of files: a run or a checkpoint needs them".into()),
            });
        }
        stayed
    }
}

/// Nothing is removed through a link.
async fn own_folder(host: &Host, layout: &Layout, name: &str) -> Result<String, StateError> {
    let path = layout.project_file(name);
    match host.resolve(&path).await {
        Ok(real) if real.path == path => Ok(path),
        Ok(real) => Err(StateError::Linked { path, target: real.path }),
        Err(cause) => Err(StateError::Unwritable { path, cause }),
    }
}
