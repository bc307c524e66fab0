//! Finding, reading and changing a feature's folder. No link is followed, for reading or writing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::feature::{self, Feature, items, string};
use super::location::{folders_in, state_in_project};
use super::tracking::Tracking;
use super::{ArtifactError, Artifacts, FEATURES, FOLDER, VERSION, comments, line, names};
use crate::base::{path, text, time};
use crate::features::workspace::Turn;
use crate::host::files::WriteMode;
use crate::kernel::config::file::{self, FileError};
use crate::kernel::layout::StateError;
use crate::kernel::trust::Record;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// A change takes milliseconds, so a holder that needs this long is stuck.
const LOCK_PATIENCE_MS: u64 = 30_000;

#[derive(Default)]
pub struct Listing {
    /// The one that changed last comes first.
    pub features: Vec<Feature>,
    /// One for each feature that is damaged or not trusted.
    pub problems: Vec<ArtifactError>,
}

/// A feature's state while it is being changed.
pub(super) struct Draft {
    /// Always an object.
    pub state: Value,
    /// Its absolute path.
    pub folder: String,
    pub now: u64,
    /// The file that repeats the change: its path in the folder, and what to write there.
    pub mirror: Option<(String, String, WriteMode)>,
    /// The commands that this change adds. They need no trust when the feature is shared.
    pub own_commands: Vec<String>,
}

pub(super) struct Saved<T> {
    pub value: T,
    pub feature_id: String,
    /// Why the mirror was not written. The state was, so the change must not be made again.
    pub warning: Option<String>,
}

struct Place {
    folder: String,
    state: Option<Value>,
}

/// Whose folder it is. Nothing if the state does not say, or the folder was renamed by hand.
fn owner(folder: &str, state: &Value) -> Option<String> {
    let id = string(&state["featureId"]);
    (!id.is_empty() && (names::slug(&id) == folder || names::hashed(&id) == folder)).then_some(id)
}

pub(super) fn pretty(document: &Value) -> String {
    format!("{document:#}\n")
}

impl Artifacts<'_> {
    pub async fn list(&self) -> Listing {
        let mut listing = Listing::default();
        for folder in self.folders().await.map_err(|error| listing.problems.push(error)).unwrap_or_default() {
            match self.check_trust(&folder).and(self.read_state(&folder).await) {
                Ok(state) => listing.features.extend(self.view(&folder, state).await),
                Err(problem) => listing.problems.push(problem),
            }
        }
        listing.features.sort_by(|a, b| b.updated_at.cmp(&a.updated_at));
        listing
    }

    /// Nothing if nothing is stored under that name.
    pub async fn feature(&self, name: &str) -> Result<Option<Feature>, ArtifactError> {
        let Place { folder, state } = self.locate(&names::checked(name, "featureId")?).await?;
        Ok(self.view(&folder, state).await)
    }

    /// Like `feature`, but a name that finds nothing is an error that names the nearest ones.
    pub async fn existing(&self, name: &str) -> Result<Feature, ArtifactError> {
        if let Some(feature) = self.feature(name).await? {
            return Ok(feature);
        }
        let ids: Vec<String> = self.list().await.features.iter().map(|it| line(&it.id, names::MAX_CHARS)).collect();
        let hint = match text::did_you_mean(name, ids.iter().map(String::as_str)) {
            _ if ids.is_empty() => " This project has none yet.".into(),
            guess if guess.is_empty() => format!(" This project has: {}.", text::short_list(&ids, 10)),
            guess => guess,
        };
        Err(ArtifactError::Invalid(format!("There is no feature \"{}\".{hint}", line(name, 80))))
    }

    /// Reads, changes and replaces a feature's state while no other writer can. A new name makes a feature.
    pub(super) async fn update<T>(
        &self,
        name: &str,
        change: impl FnOnce(&mut Draft) -> Result<T, ArtifactError>,
    ) -> Result<Saved<T>, ArtifactError> {
        let (host, layout, name) = (self.host, self.layout, names::checked(name, "featureId")?);
        let _turn = self.take_turn().await?;
        let Place { folder, state } = self.locate(&name).await?;
        self.move_out(&folder, &Tracking::default()).await?;
        let file = self.state_file(&folder).await;
        let mut draft = Draft::new(state, &name, path::parent(&file).unwrap_or_default(), host.now());
        let value = change(&mut draft)?;
        let mirror = draft.mirror.map(|(name, text, mode)| (path::join(&draft.folder, &name), text, mode));
        if let Some((file, ..)) = &mirror {
            self.refuse_links(file).await?;
        }
        if !draft.own_commands.is_empty() {
            // If this fails, the user is only asked once more.
            Record::update(host, layout, |record| record.add_commands(&draft.own_commands)).await.ok();
        }
        self.replace(&file, &draft.state).await?;
        let mut warning = None;
        if let Some((file, text, mode)) = mirror {
            let failure = host.write(&file, text, mode).await.err();
            warning = failure.map(|cause| format!("Its copy in {} was not written ({cause}).", layout.display(&file)));
        }
        Ok(Saved { value, feature_id: owner(&folder, &draft.state).unwrap_or(folder), warning })
    }

    pub(super) async fn take_turn(&self) -> Result<Turn<'_>, ArtifactError> {
        let (host, layout) = (self.host, self.layout);
        layout.open_private_folder(host, FOLDER).await?;
        let lock = path::join(&layout.open_lock_folder(host).await?, FOLDER);
        let turn =
            host.before(Some(host.working_time() + LOCK_PATIENCE_MS), self.turns.take(host, lock.clone(), || ()));
        Ok(turn.await.ok_or(ArtifactError::Busy(lock))??)
    }

    /// Nothing if there is no such file.
    pub(super) async fn read_document(&self, path: &str) -> Result<Option<Value>, ArtifactError> {
        let file = self.layout.display(path);
        let damaged = |error: FileError| ArtifactError::Damaged { file: file.clone(), problem: error.to_string() };
        let Some(text) = self.host.read_text(path, MAX_FILE_BYTES).await.map_err(|error| damaged(error.into()))? else {
            return Ok(None);
        };
        self.refuse_links(path).await?;
        // An empty config is a choice, but empty state is what a failed copy leaves.
        if text.trim().is_empty() {
            return Err(ArtifactError::Damaged { file, problem: "it is empty".into() });
        }
        let document = Value::Object(file::parse(&text).map_err(damaged)?);
        match string(&document["version"]) {
            version if version.is_empty() || version.parse().is_ok_and(|it: f64| it <= VERSION.into()) => {
                Ok(Some(document))
            }
            _ => Err(ArtifactError::Newer(file)),
        }
    }

    /// Never writes a file that could not be read back.
    pub(super) async fn replace(&self, path: &str, document: &Value) -> Result<(), ArtifactError> {
        let before = self.host.read_text(path, MAX_FILE_BYTES).await.ok().flatten();
        let text = before.and_then(|before| comments::kept(&before, document)).unwrap_or_else(|| pretty(document));
        if text.len() as u64 > MAX_FILE_BYTES {
            let (file, limit) = (self.layout.display(path), MAX_FILE_BYTES >> 20);
            let problem = format!("{file} would be over {limit} MB. Remove old entries, or go on in a new feature.");
            return Err(ArtifactError::Invalid(problem));
        }
        self.refuse_links(path).await?;
        let written = self.host.write(path, text, WriteMode::Replace).await;
        Ok(written.map_err(|cause| StateError::Unwritable { path: path.into(), cause })?)
    }

    pub(super) async fn refuse_links(&self, path: &str) -> Result<(), StateError> {
        let real =
            self.host.resolve(path).await.map_err(|cause| StateError::Unwritable { path: path.into(), cause })?;
        if real.path == path { Ok(()) } else { Err(StateError::Linked { path: path.into(), target: real.path }) }
    }

    /// The folder that a name has, or would get. Only folders that are listed are looked into, so no name escapes.
    async fn locate(&self, name: &str) -> Result<Place, ArtifactError> {
        let (folders, slug) = (self.folders().await?, names::slug(name));
        let mut is_slug_taken = false;
        for folder in [names::hashed(name), slug.clone(), name.into()].into_iter().filter(|it| folders.contains(it)) {
            match self.read_state(&folder).await {
                Ok(Some(state)) if owner(&folder, &state).is_some_and(|id| !names::is_same(&id, name)) => {
                    is_slug_taken = true;
                }
                Ok(None) => {}
                // All names in other scripts share one slug, so damage there must not stop them all.
                Err(_) if folder == slug && !name.is_ascii() => {}
                state => return self.check_trust(&folder).and(state).map(|state| Place { folder, state }),
            }
        }
        Ok(Place { folder: names::place(name, is_slug_taken), state: None })
    }

    async fn folders(&self) -> Result<Vec<String>, ArtifactError> {
        let mut folders = BTreeSet::new();
        // In this order, a feature that another Pi is moving is not missed.
        for features in [self.layout.project_file(FEATURES), self.layout.private_file(FEATURES)] {
            folders.extend(folders_in(self.host, &features).await.map_err(|cause| ArtifactError::Damaged {
                file: self.layout.display(&features),
                problem: format!("it could not be listed ({cause})"),
            })?);
        }
        Ok(folders.into_iter().collect())
    }

    async fn read_state(&self, folder: &str) -> Result<Option<Value>, ArtifactError> {
        self.read_document(&self.state_file(folder).await).await
    }

    fn check_trust(&self, folder: &str) -> Result<(), ArtifactError> {
        if !self.ignored.iter().any(|ignored| ignored == folder) {
            return Ok(());
        }
        let file = self.layout.display(&state_in_project(self.layout, folder));
        Err(ArtifactError::Distrusted { file, origin: self.layout.origin(), reason: self.distrust.into() })
    }

    async fn view(&self, folder: &str, state: Option<Value>) -> Option<Feature> {
        let mut state = state?;
        self.add_handoffs(&mut state).await;
        let id = owner(folder, &state).unwrap_or_else(|| folder.into());
        Some(Feature::read(id, self.layout.display(&self.state_file(folder).await), &state))
    }
}

impl Draft {
    fn new(state: Option<Value>, name: &str, folder: &str, now: u64) -> Self {
        let (mut state, stamp) = (state.unwrap_or_else(|| json!({})), time::timestamp(now));
        let defaults = json!({ "version": VERSION, "featureId": name, "goal": "", "status": "active", "chain": [], "createdAt": stamp });
        for (field, default) in defaults.as_object().into_iter().flatten() {
            if state[field].is_null() {
                state[field] = default.clone();
            }
        }
        for list in feature::LISTS {
            if !state[list].is_array() {
                state[list] = items(&state[list]).into();
            }
        }
        state["updatedAt"] = stamp.into();
        Self { state, folder: folder.into(), now, mirror: None, own_commands: Vec::new() }
    }

    pub fn push(&mut self, list: &str, entry: Value) {
        if let Some(entries) = self.state[list].as_array_mut() {
            entries.push(entry);
        }
    }

    /// An id that no entry of the list has in that field.
    pub fn new_id(&self, list: &str, field: &str, prefix: &str) -> String {
        names::new_id(prefix, self.now, |id| items(&self.state[list]).iter().any(|entry| entry[field] == id))
    }

    /// Adds to a list, and to the JSON lines file that mirrors it.
    pub fn log(&mut self, list: &str, file: &str, mut entry: Value) {
        entry["createdAt"] = time::timestamp(self.now).into();
        self.mirror = Some((file.into(), format!("{entry}\n"), WriteMode::Append));
        self.push(list, entry);
    }

    /// For work that knows what it is for, but must not replace a goal that was set on purpose.
    pub fn suggest_goal(&mut self, goal: &str) {
        if string(&self.state["goal"]).is_empty() {
            self.state["goal"] = goal.into();
        }
    }
}
