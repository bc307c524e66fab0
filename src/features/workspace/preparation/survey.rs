//! What must be repointed in a clone of a dependency folder. The original is searched once for all
//! of a run's worktrees, while they are cloned.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures::future::try_join;
use futures::lock::Mutex;

use super::environments::EDITABLE_RECORDS;
use super::programs;
use super::repointing::{Moves, paths_in};
use crate::base::path;
use crate::features::workspace::Failure;
use crate::features::workspace::git::Git;
use crate::host::Host;
use crate::host::files::{EntryKind, HAND_WRITTEN_LIMIT, Stat};

/// What in a dependency folder may lead to the main tree. `links` and `files` lack the folder's own path.
#[derive(Default)]
pub struct Survey {
    links: Vec<String>,
    /// The paths in installers' records, which may lead to the project through a link.
    recorded: Vec<String>,
    /// The text files that name the main tree.
    files: Vec<String>,
    /// How many paths the folder has.
    pub count: usize,
}

/// By the folder's real path, each with a file that was written before the survey began.
#[derive(Default)]
pub struct Surveys(Mutex<BTreeMap<String, (Rc<Survey>, String)>>);

impl Survey {
    pub async fn take(host: &Host, folder: &str, moves: &mut Moves) -> Result<Self, Failure> {
        if host.stat(folder).await?.is_some_and(|it| it.kind != EntryKind::Folder) {
            return Ok(Self { files: vec![String::new()], count: 1, ..Self::default() });
        }
        let records = EDITABLE_RECORDS.iter().chain(&["activate"]).flat_map(|name| ["-o", "-name", name]);
        let tests: Vec<&str> = ["(", "-type", "l"].into_iter().chain(records).chain([")"]).collect();
        let (paths, count) = try_join(programs::find(host, folder, &tests), programs::count(host, folder)).await?;
        let mut survey = Self { count, ..Self::default() };
        for (file, entry) in paths.iter().zip(host.request(Stat { paths: paths.clone() }).await?) {
            if entry.is_some_and(|it| it.is_link) {
                survey.links.push(file[folder.len()..].into());
            } else {
                let record = host.read_lossy(file, HAND_WRITTEN_LIMIT).await.ok().flatten().unwrap_or_default();
                survey.recorded.extend(paths_in(&record).map(str::to_owned));
            }
        }
        survey.teach(host, moves).await;
        let spellings = moves.spellings();
        let mut search = vec!["grep", "--no-index", "--no-color", "--no-full-name", "-IlzF"];
        search.extend(spellings.iter().flat_map(|(from, _)| ["-e", from]));
        let found = Git::new(host, folder).allowing(&search, String::new(), 1).await?.stdout;
        survey.files = found.split_terminator('\0').map(|file| path::join("/", file)).collect();
        Ok(survey)
    }

    async fn teach(&self, host: &Host, moves: &mut Moves) {
        for named in &self.recorded {
            moves.learn(host, named).await;
        }
    }

    pub async fn repoint(&self, host: &Host, real: &str, clone: &str, moves: &mut Moves) -> Result<(), Failure> {
        self.teach(host, moves).await;
        for link in &self.links {
            moves.repoint_link(host, &format!("{real}{link}"), &format!("{clone}{link}")).await?;
        }
        for file in &self.files {
            moves.repoint_file(host, &format!("{clone}{file}")).await?;
        }
        Ok(())
    }
}

impl Surveys {
    /// Surveys those of the folders that no other worktree has. `mark` is a file that has just been written.
    pub async fn take_missing(&self, host: &Host, folders: &[&str], mut moves: Moves, mark: &str) {
        let mut surveys = self.0.lock().await;
        for &folder in folders {
            if let Some((known, _)) = surveys.get(folder) {
                known.teach(host, &mut moves).await;
            } else if let Ok(survey) = Survey::take(host, folder, &mut moves).await {
                surveys.insert(folder.into(), (Rc::new(survey), mark.into()));
            }
        }
    }

    /// For a clone that is complete. Nothing if the original may have changed since its survey began.
    pub async fn if_still_true(&self, host: &Host, folder: &str) -> Option<Rc<Survey>> {
        let (survey, mark) = self.0.lock().await.get(folder)?.clone();
        if programs::has_changed_since(host, folder, &mark).await {
            self.0.lock().await.remove(folder);
            return None;
        }
        Some(survey)
    }
}
