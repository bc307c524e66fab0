//! Getting `.pi-chalin/` and the private folder ready to be written to. Every write below them starts here.

use super::{Layout, STATE_FOLDER, keys};
use crate::base::path;
use crate::host::files::{HAND_WRITTEN_LIMIT, MakeFolder, WriteMode};
use crate::host::{Host, HostError, HostErrorKind};

const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const IGNORE_STATE: &str = "\
# Chalin's state stays out of git. Its config, your agents and your routes can be committed.
/*
!/config.json
!/agents/
!/routes/
";
/// What the first release wrote. It hides saved routes from git.
const FIRST_IGNORE_STATE: &str = "\
# Chalin's state stays out of git. Its config and your agents can be committed.
/*
!/config.json
!/agents/
";

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(
        "{path} is a link to {target}, and Chalin never writes its state through a link. Replace it with a folder."
    )]
    Linked { path: String, target: String },
    #[error("Chalin cannot write to {path} ({cause}). Make that folder writable, or free some space.")]
    Unwritable { path: String, cause: HostError },
    #[error("A writer on another machine or in another container holds {0}. If none is running, delete that folder.")]
    LockedElsewhere(String),
    #[error("The project's folder is no longer at {0}. Start Pi where it is now.")]
    Moved(String),
}

impl Layout {
    /// Whether the user's folder for this project, or the project's own, has something of this name.
    pub async fn has_stored(&self, host: &Host, name: &str) -> bool {
        let paths = vec![self.private_file(name), self.project_file(name)];
        host.request(crate::host::files::Stat { paths }).await.map_or(true, |found| found.iter().any(Option::is_some))
    }

    /// Readies `.pi-chalin/` itself.
    pub async fn open_state(&self, host: &Host) -> Result<(), StateError> {
        if self.has_moved(host).await {
            return Err(StateError::Moved(self.tree.clone()));
        }
        open_folder(host, path::join(&self.root, STATE_FOLDER), IGNORE_STATE).await.map(drop)
    }

    /// Lets git see saved routes, where the ignore files are still the first release's. The user's own stay as they are.
    pub async fn renew_ignore_files(&self, host: &Host) {
        for file in IGNORE_FILES.map(|name| self.project_file(name)) {
            let text = host.read_text(&file, HAND_WRITTEN_LIMIT).await.ok().flatten();
            if text.as_deref() == Some(FIRST_IGNORE_STATE) && host.resolve(&file).await.is_ok_and(|it| it.path == file)
            {
                // A read-only project has nothing to commit.
                host.write(&file, IGNORE_STATE.into(), WriteMode::Replace).await.ok();
            }
        }
    }

    /// Readies a folder in `.pi-chalin/`, and returns its path.
    pub async fn open_state_folder(&self, host: &Host, name: &str) -> Result<String, StateError> {
        self.open_state(host).await?;
        // It ignores itself too, in case `.pi-chalin/.gitignore` is one that the user wrote.
        open_folder(host, self.project_file(name), "*\n").await
    }

    /// Readies the private folder, and returns the path of `name` in it. From then on the keys are this project's.
    pub async fn open_private_folder(&self, host: &Host, name: &str) -> Result<String, StateError> {
        let projects = self.user_file("projects");
        let unwritable = |cause| StateError::Unwritable { path: projects.clone(), cause };
        let of_tree = (self.root != self.tree).then_some((&self.tree, &self.keys.tree));
        for (folder, key) in [(&self.root, &self.keys.root)].into_iter().chain(of_tree) {
            // A read-only project goes without the marker of its key.
            let can_mark = match (Self { root: folder.clone(), ..self.clone() }).open_state_folder(host, "runs").await {
                Ok(_) => true,
                Err(StateError::Unwritable { .. }) => false,
                Err(error) => return Err(error),
            };
            match host.request(MakeFolder { path: projects.clone(), private: true }).await {
                Err(cause) if cause.kind != HostErrorKind::Unsupported => return Err(unwritable(cause)),
                _ => keys::settle(host, &self.facts, folder, key, can_mark).await.map_err(unwritable)?,
            }
        }
        // The home folder can be a checkout.
        hide(host, &projects, "*\n").await.map_err(unwritable)?;
        Ok(self.private_file(name))
    }

    /// Readies the folder for locks, which is the same for every root in the tree.
    pub async fn open_lock_folder(&self, host: &Host) -> Result<String, StateError> {
        Self { root: self.tree.clone(), ..self.clone() }.open_state_folder(host, "locks").await
    }
}

async fn open_folder(host: &Host, folder: String, ignore: &str) -> Result<String, StateError> {
    let unwritable = |cause| StateError::Unwritable { path: folder.clone(), cause };
    let target = host.resolve(&folder).await.map_err(unwritable)?.path;
    if target != folder {
        return Err(StateError::Linked { path: folder, target });
    }
    hide(host, &folder, ignore).await.map_err(unwritable)?;
    Ok(folder)
}

async fn hide(host: &Host, folder: &str, ignore: &str) -> Result<(), HostError> {
    // Outside a git checkout, ripgrep and fd heed only `.ignore`.
    for name in IGNORE_FILES {
        match host.write(&path::join(folder, name), ignore.into(), WriteMode::Create).await {
            Err(cause) if cause.kind != HostErrorKind::Exists => return Err(cause),
            _ => {}
        }
    }
    Ok(())
}
