//! Where a feature's folder is. Its goal, notes and answers are conversation text, so it is in the private
//! folder, where no search of the project meets it. One that git tracks stays in the project, and so does one of
//! pi-chalin's until it is changed. A state in the project hides a private one of the same folder name.

use super::tracking::Tracking;
use super::{ArtifactError, Artifacts, FEATURES, FOLDER, STATE_FILE};
use crate::base::path;
use crate::host::files::{EntryKind, RemoveFolder};
use crate::host::{Host, HostResult};
use crate::kernel::layout::{Layout, StateError};

pub(super) async fn folders_in(host: &Host, features: &str) -> HostResult<Vec<String>> {
    let entries = host.list(features).await?.into_iter();
    Ok(entries.filter(|entry| entry.kind == EntryKind::Folder).map(|entry| entry.name).collect())
}

pub(super) fn state_in_project(layout: &Layout, folder: &str) -> String {
    layout.project_file(&format!("{FEATURES}/{folder}/{STATE_FILE}"))
}

impl Artifacts<'_> {
    /// Takes a path in `artifacts/`. The user's own folder may be behind a link, which the files in it may not.
    pub(super) async fn private_file(&self, name: &str) -> String {
        let folder = self.layout.private_file(FOLDER);
        path::join(&self.host.resolve(&folder).await.map_or(folder, |real| real.path), name)
    }

    /// Where the state is, or will be.
    pub(super) async fn state_file(&self, folder: &str) -> String {
        let in_project = state_in_project(self.layout, folder);
        match self.host.stat(&in_project).await {
            Ok(None) => self.private_file(&format!("features/{folder}/{STATE_FILE}")).await,
            _ => in_project,
        }
    }

    /// Does nothing if the feature is not in the project, or git tracks it. The caller holds the turn.
    pub(super) async fn move_out(&self, folder: &str, tracking: &Tracking) -> Result<(), ArtifactError> {
        let state = state_in_project(self.layout, folder);
        let is_there = matches!(self.host.stat(&state).await, Ok(Some(_)));
        if !is_there || tracking.tracked(self.host, self.layout).await.iter().any(|tracked| tracked == folder) {
            return Ok(());
        }
        self.refuse_links(&state).await?;
        let name = format!("{FEATURES}/{folder}");
        let unwritable = |cause| StateError::Unwritable { path: self.layout.project_file(&name), cause };
        Ok(self.move_folder(&name).await.map_err(unwritable)?)
    }

    /// The state moves last, so a move that is cut short is finished by the next.
    async fn move_folder(&self, top: &str) -> HostResult<()> {
        let (host, layout) = (self.host, self.layout);
        let state = path::join(top, STATE_FILE);
        let mut files = Vec::new();
        let mut takes_all = true;
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in host.list(&layout.project_file(&folder)).await? {
                match entry.kind {
                    EntryKind::Folder if !entry.is_link => folders.push(path::join(&folder, &entry.name)),
                    EntryKind::File if !entry.is_link => files.push(path::join(&folder, &entry.name)),
                    _ => takes_all = false,
                }
            }
        }
        files.sort_by_key(|file| *file == state);
        for file in files {
            let to = layout.private_file(&file);
            // The project's was the one in use, so it stays so.
            if host.stat(&to).await?.is_some() {
                host.move_file(&to, &layout.duplicate_file(&file, host.now())).await?;
            }
            host.move_file(&layout.project_file(&file), &to).await?;
        }
        if takes_all {
            host.request(RemoveFolder { path: layout.project_file(top) }).await.ok();
        }
        Ok(())
    }
}

/// Moves the features that earlier versions kept in the project. Says whether none is left that should go.
pub async fn move_features_out_of_project(host: &Host, layout: &Layout) -> bool {
    let artifacts = Artifacts { host, layout, ignored: &[], distrust: "", turns: Default::default() };
    let tracking = Tracking::default();
    let mut is_done = true;
    for folder in folders_in(host, &layout.project_file(FEATURES)).await.unwrap_or_default() {
        // pi-chalin's have no version.
        let state = artifacts.read_document(&state_in_project(layout, &folder)).await;
        let is_ours = matches!(state, Ok(Some(state)) if !state["version"].is_null());
        if is_ours && !tracking.tracked(host, layout).await.contains(&folder) {
            is_done &= match artifacts.take_turn().await {
                Ok(_turn) => artifacts.move_out(&folder, &tracking).await.is_ok(),
                Err(_) => false,
            };
        }
    }
    is_done
}
